"""Who may use each route and how often, and signing in and out."""

import re
import secrets
import time
from collections.abc import Callable
from enum import Enum, auto
from typing import Any, TypeVar
from urllib.parse import urlsplit

from flask import (
    Blueprint,
    Response,
    current_app,
    flash,
    g,
    redirect,
    request,
    session,
    url_for,
)
from flask.typing import ResponseReturnValue
from limits import RateLimitItemPerMinute

from arena.league import members
from arena.league.members import Member
from arena.league.site.context import (
    OF_NO_CONTEST,
    FormResult,
    choose_contest,
    here,
    is_staff,
    may_send,
    me,
    page,
    visitor,
)
from arena.league.store import Refused

TOKEN = "token"
"""The cookie's key for its session's token. The database has only its hash, so cannot forge one."""
ANSWER_SECONDS = 600

RATES = {"requests": (1_200, 12_000), "replays": (240, 1_200), "bad links": (30, 30)}
"""A minute: for a member, and for a stranger's address, which a whole class may share."""

_LOOPBACK = re.compile(r"(localhost|127(\.\d+){3}|\[::1\])(:\d+)?", re.IGNORECASE)

View = TypeVar("View", bound=Callable[..., Any])


class Who(Enum):
    """Who may use a route."""

    ANYONE = auto()
    SPECTATOR = auto()
    """Anyone, or only those with a link, as the config says."""
    SIGNED_IN = auto()
    MEMBER = auto()
    ORGANISER = auto()
    """An assistant too, but only to look."""


class Routes(Blueprint):
    """Some routes, and who may use them. `only` makes an exception. Any other route is closed."""

    def __init__(self, name: str, who: Who, prefix: str | None = None) -> None:
        super().__init__(name, __name__, url_prefix=prefix)
        self.who = who


routes = Routes("access", Who.SIGNED_IN)


def only(who: Who) -> Callable[[View], View]:
    """Mark a route with who may use it, in place of those who may use its neighbours."""

    def mark(view: View) -> View:
        view.who = who  # type: ignore[attr-defined]
        return view

    return mark


def refuse_other_hosts() -> Response | None:
    """Refuse another host name for a local league: any site can point its own at 127.0.0.1."""
    address = here().league.get("address", str) or ""
    if _LOOPBACK.fullmatch(urlsplit(address).netloc) and not _LOOPBACK.fullmatch(request.host):
        advice = "To serve it under another name, set `url` under `league` in its config."
        return Response(f"This league is at {address}. {advice}\n", 421, mimetype="text/plain")
    return None


def admit() -> None:
    """Find out who is asking, and refuse what they may not do. It runs before every request."""
    context, by_program = here(), request.path.startswith("/api/")
    if by_program:  # never by cookie, so no other site can make a browser ask
        secret = request.authorization.token if request.authorization else None
        asker = members.with_secret(context.league, secret) if secret else None
    else:
        secret, asker = None, members.signed_in(context.league, session.get(TOKEN, ""))
        session.pop("link", None)  # a cookie from release 0.2.0 holds the link itself
    g.visitor = asker
    # A stranger who has used up a shared address's limit must not keep the others from signing in.
    if request.endpoint not in OF_NO_CONTEST:
        limit("requests", asker)
    if request.endpoint is None:
        return

    usual = getattr(current_app.blueprints.get(request.blueprint or ""), "who", None)
    who = getattr(current_app.view_functions[request.endpoint], "who", usual)
    if who is Who.SPECTATOR and (asker or context.league.settings.options.spectators == "anyone"):
        who = Who.ANYONE
    if who is not Who.ANYONE:
        if asker is None and secret:
            raise _bad_link()
        if asker is None:
            raise Refused(
                "Follow your personal link to see this, or ask the organiser for one.", 403
            )
        if who is Who.MEMBER and asker.role != "member":
            raise Refused(f"This is for members, and yours is an {asker.role}'s link.", 403)
        if who not in (Who.MEMBER, Who.SIGNED_IN) and not (who is Who.ORGANISER and is_staff()):
            raise Refused("This is for the organiser.", 403)
    if request.method not in ("GET", "HEAD") and not may_send(request.endpoint):
        raise Refused("An assistant can see everything, and change nothing.", 403)
    if "contest" in request.args:
        choose_contest(request.args["contest"])
    if request.method == "POST" and not by_program:
        context.csrf.protect()


def limit(what: str, asker: Member | None) -> None:
    """Count a request towards one of `RATES`, and refuse it if that is used up."""
    a_minute = RATES[what][asker is None]
    key = f"member {asker.id}" if asker else request.remote_addr or ""
    if not here().limiter.hit(RateLimitItemPerMinute(a_minute), what, key):
        raise Refused(f"The limit is {a_minute:,} {what} a minute. Try again shortly.", 429)


def _bad_link() -> Refused:
    limit("bad links", visitor())
    return Refused(
        "This link does not work. It may be cut short, or have been renewed or revoked; "
        "ask the organiser for a new one.",
        403,
    )


@routes.get(members.JOIN, strict_slashes=False)
@routes.get(f"{members.JOIN}<secret>", strict_slashes=False)
@only(Who.ANYONE)
def join(secret: str = "") -> ResponseReturnValue:
    """The page that a link opens. Its script takes the secret out of the address, and signs in.

    The status is an error's, since a browser does not suggest an address that gave one.
    """
    return page("join.html", secret=secret), 403


@routes.post(members.JOIN.rstrip("/"))
@only(Who.ANYONE)
def sign_in() -> ResponseReturnValue:
    """The form has a whole link, or only its secret."""
    league, present = here().league, visitor()
    secret = re.split(r"[/#]|%23", request.form.get("link", "").strip().rstrip("/"))[-1]
    member = members.with_secret(league, secret)
    if member is None:
        raise _bad_link()
    limit("requests", member)
    if member != present:  # else the forms in their other tabs stay good
        # One stray click must not send a member's next upload to a rival's page.
        if present and "switch" not in request.form:
            return page("switch.html", other=member, secret=secret)
        _end_session()
        session[TOKEN], session.permanent = members.sign_in(league, member), True
    home = "member.home" if member.role == "member" else "organiser.home"
    return redirect(url_for(home, contest=None), 303)


@routes.post("/leave")
@only(Who.ANYONE)
def leave() -> ResponseReturnValue:
    _end_session()
    flash("You are signed out.")
    return redirect(url_for("public.standings", contest=None), 303)


def _end_session() -> None:
    if token := session.get(TOKEN):
        members.sign_out(here().league, token)
    session.clear()


@routes.get("/link")
def own_link() -> str:
    return page("own_link.html")


@routes.post("/link")
def replace_own_link() -> ResponseReturnValue:
    return replace_link(me())


def replace_link(member: Member) -> ResponseReturnValue:
    """Give `member` a new link, but only in place of the one that the form was made for."""
    league = here().league
    with league.transaction():
        now = members.find(league, id=member.id)
        if not now or request.form.get("was") != now.link_mark:
            raise Refused(
                f"The link of {member.name} has changed since that page was loaded, so it is left "
                "as it is. To replace it once more, load the page again."
            )
        link = members.renew(league, member, keep=session[TOKEN])
    return answer("link.html", owner=member, link=link)


def answer(template: str, **values: Any) -> ResponseReturnValue:
    """Lead on to a page that tells what a form did, so that reloading it does nothing twice."""
    made = FormResult(secrets.token_hex(8), session[TOKEN], time.time(), template, values)
    here().answers[me().id] = made
    return redirect(url_for("access.show_answer", id=made.id), 303)


@routes.get("/answer")
def show_answer() -> str:
    found = here().answers.get(me().id)
    is_asked_for = found and (found.id, found.token) == (request.args.get("id"), session[TOKEN])
    if not (found and is_asked_for) or time.time() > found.made + ANSWER_SECONDS:
        raise Refused("That page is no longer kept. What it told of still holds.", 410)
    return page(found.template, **found.values)
