"""Writing a bot in the browser: the page, and what its script asks for."""

import ast
import hmac
import inspect
import os
import textwrap
from contextlib import suppress
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path
from random import Random
from typing import Annotated, NamedTuple

import msgspec
from flask import abort, current_app, request, url_for
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import generate_csrf
from msgspec import Meta, Struct

from arena.config.plugins import Entrant, Variant, options_of
from arena.games.core import GameRules, View
from arena.league import drafts, entrants, tries, uploads, versions
from arena.league.drafts import Draft
from arena.league.live import LiveContest
from arena.league.site.access import Routes, Who
from arena.league.site.context import (
    contest,
    contest_starters,
    fragment,
    here,
    live,
    me,
    my_entrant,
    page,
    without_server_paths,
)
from arena.league.site.public import rule_texts
from arena.league.store import LARGEST_ID, Refused
from arena.league.tries import Task
from arena.league.versions import Version
from arena.results.manifest import Finding
from arena.text import shorten

routes = Routes("editor", Who.MEMBER, "/me/editor")

_STEPS, _LONGEST_EXAMPLE = 3, 160
_SCRIPT_ASKS = "home", "session", "save", "try_draft", "enter"


class _Sent(Struct):
    """A draft as the page's script sends it."""

    owner: str
    id: Annotated[str, Meta(pattern=r"\A[0-9a-f]{16}\Z")]
    base: Annotated[int, Meta(ge=0, le=LARGEST_ID)] | None
    files: Annotated[
        dict[Annotated[str, Meta(max_length=1000)], str], Meta(max_length=drafts.MOST_FILES)
    ]
    stamp: Annotated[str, Meta(pattern=r"\A\w{1,32}:[0-9]{1,9}\Z")]
    was: str = ""
    house: str = ""
    variant: str = ""


@routes.before_request
def _wait_for_the_opening() -> None:
    """Until a contest opens, its rules and house bots are not to be seen."""
    if not contest().has_opened:
        raise Refused(entrants.why_closed(contest()), 403)


@routes.get("")
def home() -> str:
    """Open what the address names; or else the latest draft, the latest version or the starter."""
    league, starters, variants = here().league, contest_starters(), live().plan.variants
    own = versions.versions_of(league, my_entrant().id)
    kept = drafts.drafts_of(league, me().id, contest().id)
    number, game = request.args.get("version", type=int), request.args.get("starter")
    draft, version, others = None, None, list[str]()
    if number is not None:
        version = next((v for v in own if v.number == number), None) or abort(404)
    elif game is None:
        draft = next((d for d in kept if d.id == request.args.get("draft")), next(iter(kept), None))
        version = _base(draft.base) if draft else next(iter(own), None)
    notice, texts = "", None
    if version:
        try:
            texts, others = drafts.text_files(_path(version))
        except Refused as refusal:
            notice, version = f"{refusal} Its file is under “My bot”, as it was.", None
    if texts is None:
        texts = {"bot.py": starters.get(game or next(iter(starters))) or abort(404)}
    return page(
        "editor.html",
        draft=draft or Draft(drafts.new_id(), version.id if version else None, texts),
        version=version,
        others=others,
        notice=notice,
        drafts=kept,
        versions=own,
        numbers={version.id: version.number for version in own},
        starters=starters,
        offers=list(_offers(live())),
        variants=[(v, options_of(v.rules.public()), view_fields(v.rules)) for v in variants],
        rules=rule_texts(variants),
        owner=_mark("owner"),
        urls={to: url_for(f".{to}", contest=contest().id) for to in _SCRIPT_ASKS},
        key=_mark("key"),
        most_drafts=drafts.MOST_DRAFTS,
        most_tries=tries.MOST_AN_HOUR,
    )


def _mark(purpose: str) -> str:
    """A value that only this member's pages are told, in this contest."""
    about = f"{purpose} of the drafts of {me().id} in {contest().id}"
    return hmac.new(str(current_app.secret_key).encode(), about.encode(), "sha256").hexdigest()


def _path(version: Version) -> Path:
    return versions.path_of(here().league, version.id, version.file)


def _base(id: int | None) -> Version | None:
    """The version that a draft began as. It stays its author's if she has changed teams since."""
    if id is None:
        return None
    query = (
        "SELECT * FROM versions WHERE id = ?1 AND (entrant = ?2 OR EXISTS "
        "(SELECT 1 FROM drafts WHERE (member, contest, base) = (?3, ?4, ?1)))"
    )
    if found := here().league.first(Version, query, id, my_entrant().id, me().id, contest().id):
        return found
    raise Refused("The version that this draft began as is not yours. Copy your code.", 422)


def _base_file(sent: _Sent) -> Path | None:
    return _path(version) if (version := _base(sent.base)) else None


@lru_cache(16)
def _offers(served: LiveContest) -> dict[tuple[str, str], tuple[Entrant, Variant, Finding]]:
    """By their names, each house bot with each variant that it plays. Only a start changes them."""
    plan = served.plan
    findings = {
        bot.name: versions.as_player(here().league, bot.playing or 0).variants
        for bot in entrants.house_bots(served.contest)
    }
    return {
        (bot.name, variant.name): (bot, variant, findings[bot.name][variant.name])
        for variant in plan.variants
        for bot in plan.entrants
        if variant.name in findings.get(bot.name, ())
    }


def _sent() -> _Sent:
    try:
        sent = msgspec.json.decode(request.get_data(), type=_Sent)
    except msgspec.DecodeError as error:
        raise Refused(f"That is not a draft: {error}.", 422) from None
    if sent.owner != _mark("owner"):
        raise Refused("Someone else has signed in on this browser.", 403)
    drafts.require_size(sent.files)
    return sent


@routes.get("/session")
def session() -> ResponseReturnValue:
    """Who is signed in now, and a form token in place of one that is out of date."""
    return {"owner": _mark("owner"), "token": generate_csrf()}


@routes.post("/draft")
def save() -> ResponseReturnValue:
    sent = _sent()
    base = _base(sent.base)
    draft = Draft(sent.id, base.id if base else None, sent.files, sent.stamp)
    return {"id": drafts.save(here().league, me().id, contest().id, draft, sent.was)}


@routes.post("/tries")
def try_draft() -> ResponseReturnValue:
    sent = _sent()
    if (offer := _offers(live()).get((sent.house, sent.variant))) is None:
        raise Refused("That house bot does not play here now. Load the page again.", 422)
    house, variant, finding = offer
    base = _base_file(sent)
    path = os.fsencode(base) if base else None
    plan = live().plan
    task = Task(path, sent.files, variant, plan.limits, house, finding, plan.isolation)
    asked = here().engine.tries.add(me().id, task)
    return {"next": url_for(".outcome", ticket=asked.id)}, 202


@routes.get("/tries/<ticket>")
def outcome(ticket: str) -> ResponseReturnValue:
    queue = here().engine.tries
    asked = queue.latest(me().id)
    if asked is None or asked.id != ticket:
        raise Refused("That try is gone, as the league has restarted or you began another.", 410)
    if (found := asked.outcome) is None:
        return {"next": url_for(".outcome", ticket=ticket), "ahead": queue.ahead_of(asked)}, 202
    html = fragment(
        "editor_outcome.html",
        outcome=found,
        task=asked.task,
        left=queue.left(me().id),
    )
    return {
        "html": html,
        "viewer": fragment("editor_viewer.html", embedded=found.replays),
        "errors": [without_server_paths(found.error)] if found.error else [],
    }


@routes.post("/versions")
def enter() -> ResponseReturnValue:
    """Upload the draft, as any file would be."""
    sent = _sent()
    name, data = drafts.as_upload(_base_file(sent), sent.files)
    version, is_new = uploads.upload(contest(), me(), name, data)
    here().engine.wake()
    return {"next": url_for(".check", number=version.number, again=None if is_new else 1)}, 202


@routes.get("/versions/<int(max=999999999):number>")
def check(number: int) -> ResponseReturnValue:
    version = versions.numbered(here().league, my_entrant().id, number) or abort(404)
    again = request.args.get("again")
    if version.status == "waiting":
        return {"next": url_for(".check", number=number, again=again)}, 202
    html = fragment(
        "editor_check.html",
        version=version,
        again=again,
        plays=my_entrant().playing,
    )
    problems = version.check.problems if version.check else []
    return {"html": html, "errors": list(map(without_server_paths, problems))}


class ViewField(NamedTuple):
    """A field of a game's view, as the editor lists it."""

    name: str
    about: str
    example: str


def view_fields(rules: GameRules) -> list[ViewField]:
    """Each field, with its docstring and its value a few moves into a game."""
    view, about = _example(rules), _docstrings(rules.view_type)
    return [
        ViewField(
            name,
            about.get(name, ""),
            shorten(repr(getattr(view, name)), _LONGEST_EXAMPLE) if view else "",
        )
        for name in rules.view_type.__struct_fields__
    ]


def _example(rules: GameRules) -> View | None:
    rng, view = Random(0), None
    state = rules.new_game(rng) if rules.has_choices else None
    for _ in range(_STEPS):
        if state is None or state.places is not None:
            break
        view = state.view(next(s for s, legal in enumerate(state.choices) if len(legal) > 1))
        state.step([rng.choice(legal) if legal else None for legal in state.choices])
    return view


@cache
def _docstrings(view_type: type[View]) -> dict[str, str]:
    """The text under each field. Python does not keep it, so it is read from the source."""
    found = {}
    for kind in reversed(view_type.__mro__):
        with suppress(OSError, TypeError):  # it has no source
            [defined] = ast.parse(textwrap.dedent(inspect.getsource(kind))).body
            for pair in pairwise(ast.iter_child_nodes(defined)):
                match pair:
                    case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                        found[name] = inspect.cleandoc(text)
    return found
