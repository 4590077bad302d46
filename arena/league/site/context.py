"""What a route works with: the league, the visitor, their contest, and the making of pages."""

import io
import re
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cache
from typing import Any

import jinja2
from flask import (
    Response,
    abort,
    current_app,
    g,
    get_flashed_messages,
    make_response,
    request,
    send_file,
    url_for,
)
from flask_wtf.csrf import CSRFProtect, generate_csrf
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter
from markupsafe import Markup
from msgspec import Struct, field

from arena.league import contests, entrants
from arena.league.contests import Contest
from arena.league.engine import Engine
from arena.league.entrants import Entrant
from arena.league.live import LiveContest
from arena.league.members import Member
from arena.league.store import League
from arena.reports.html import page as report
from arena.text import time_left

EXTENSION = "league"
OF_NO_CONTEST = ("access.join", "access.sign_in", "public.assets")
_ASSISTANTS_MAY = ("access.sign_in", "access.leave", "access.replace_own_link")
"""The only forms that an assistant may send. They are about their own link and nothing else."""

_BOTS_FOLDER = re.compile(r"""(file://)?(?<![\w/])/(?! )[^"'\n:]{0,200}?/arena-\w{8}(/[\w-]+/?)?""")
_ARENAS_CALL = re.compile(r'^  File "(/.*/)?arena/.*", line .*\n?(    .*\n?)*', re.M)
_OTHER_FOLDER = re.compile(r'(?<=File ")/[^"\n]*(/|…\Z)|^/[^\s:]*(/(?=[^/\s]+\.py:)|…\Z)', re.M)


class FormResult(Struct, frozen=True):
    """A page that tells what a form did. It may have a link on it, so it is never stored."""

    id: str
    token: str
    """Of the one session that may see it."""
    made: float
    template: str
    values: dict[str, Any]


class Context(Struct, frozen=True):
    """What every request to the site can reach."""

    league: League
    engine: Engine
    starters: Mapping[str, str]
    csrf: CSRFProtect
    limiter: FixedWindowRateLimiter = field(
        default_factory=lambda: FixedWindowRateLimiter(MemoryStorage())
    )
    answers: dict[int, FormResult] = {}
    """The latest of each member."""


def here() -> Context:
    context: Context = current_app.extensions[EXTENSION]
    return context


def visitor() -> Member | None:
    """Who is asking; None for a stranger."""
    member: Member | None = g.get("visitor")
    return member


def me() -> Member:
    """The visitor, in a route that strangers cannot reach."""
    member = visitor()
    assert member
    return member


def is_staff() -> bool:
    """Whether the visitor is an organiser or an assistant."""
    member = visitor()
    return member is not None and member.role != "member"


def may_send(endpoint: str) -> bool:
    """Whether the visitor's role lets them send a form to `endpoint`."""
    member = visitor()
    return member is None or member.role != "assistant" or endpoint in _ASSISTANTS_MAY


def visible_contests() -> list[Contest]:
    """One that has not opened is for the staff alone, unless there is no other."""
    listed = [own.contest for own in here().engine.contests.values()]
    return [own for own in listed if own.has_opened or is_staff()] or listed[:1]


def open_to(member: Member) -> list[Contest]:
    """The contests that take this member's uploads now."""
    found = visible_contests()
    return [c for c in found if not entrants.why_closed(c, entrants.of_member(c, member))]


def contest() -> Contest:
    """The contest that the address names, or else the one that the visitor is most likely at."""
    if "contest" not in g:
        found, asker = visible_contests(), visitor()
        if len(found) > 1 and asker and not is_staff():
            found = open_to(asker)[:1] or found
        g.contest = contests.current(found) if len(found) > 1 else found[0]
    chosen: Contest = g.contest
    return chosen


def choose_contest(id: object) -> None:
    """Make this request one about the contest with this id."""
    g.contest = next((c for c in visible_contests() if str(c.id) == str(id)), None) or abort(404)


def name_contest(endpoint: str, values: dict[str, Any]) -> None:
    """Keep every address that is made for a page within that page's contest."""
    if len(here().engine.contests) > 1 and endpoint not in OF_NO_CONTEST:
        values.setdefault("contest", contest().id)


def live() -> LiveContest:
    return here().engine.contests[contest().id]


def my_entrant() -> Entrant:
    """The visitor's entrant, in a route for members."""
    return entrants.of_member(contest(), me())


def own_entrant() -> Entrant | None:
    """The visitor's entrant, if they are a member."""
    return my_entrant() if visitor() and not is_staff() else None


def contest_starters() -> dict[str, str]:
    games = [variant.game for variant in live().plan.variants if contest().has_opened]
    return {game: source for game, source in here().starters.items() if game in games}


def page(template: str, **values: Any) -> str:
    """Render a whole page, with what its header shows."""
    shown, entrant = contest(), own_entrant()
    deadline, closed = entrants.deadline_of(shown, entrant), entrants.why_closed(shown, entrant)
    if closed and not shown.has_opened:
        closed = Markup("Entries open on {}.").format(_moment(shown.settings.opens or 0))
    elif closed and deadline and not shown.final_has_begun:
        closed = Markup("Entries closed on {}.").format(_moment(deadline))
    return fragment(
        template,
        settings=here().league.settings,
        contest=shown,
        contests=visible_contests(),
        visitor=visitor(),
        is_staff=is_staff(),
        endpoint=request.endpoint,
        messages=get_flashed_messages(),
        score=live().shown,
        deadline=deadline,
        time_left=deadline and time_left(max(0, deadline - time.time())),
        closed=closed,
        final_has_begun=shown.final_has_begun,
        has_milestones=bool(live().plan.milestones),
        has_result=live().final is not None,
        **values,
    )


def _moment(seconds: float) -> Markup:
    """A time in UTC, which the page's script turns into the reader's own."""
    when = datetime.fromtimestamp(seconds, UTC)
    text = f"{when.day} {when:%b %Y, %H:%M} UTC"
    return Markup('<time datetime="{}">{}</time>').format(when.isoformat(timespec="seconds"), text)


def _in_utc(seconds: float | None) -> str:
    """A time as a form's field takes it."""
    return f"{datetime.fromtimestamp(seconds, UTC):%FT%H:%M}" if seconds else ""


def fragment(template: str, **values: Any) -> str:
    """Render a template with only these values."""
    return _templates().get_template(template).render(values)


def attachment(name: str, data: bytes, kind: str = "application/octet-stream") -> Response:
    response = send_file(io.BytesIO(data), kind, as_attachment=True, download_name=name)
    response.headers["Cache-Control"] = "no-store"
    return response


def unless_unchanged(content: str | Response) -> Response:
    """Respond with `content`, or with 304 if the browser has it already."""
    response = make_response(content)
    response.headers["Cache-Control"] = "private, no-cache"
    response.add_etag()
    response.make_conditional(request)
    return response


def without_server_paths(text: str) -> str:
    """A bot's output or error as its author may see it. Version 0.2.0 stored these with paths."""
    text = _BOTS_FOLDER.sub("", text)
    return _OTHER_FOLDER.sub("", _ARENAS_CALL.sub("", text))


@cache
def _templates() -> jinja2.Environment:
    shared = report.templates()
    own = jinja2.PackageLoader(__package__)
    assert shared.loader
    templates = shared.overlay(loader=jinja2.ChoiceLoader([own, shared.loader]))
    templates.globals = shared.globals | {
        "may_send": may_send,
        "url_for": url_for,
        "without_paths": without_server_paths,
        "csrf_token": generate_csrf,
    }
    templates.filters = shared.filters | {"moment": _moment, "in_utc": _in_utc}
    return templates
