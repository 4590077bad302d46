"""Who is asking, and whether they may. A route that does not say who may use it is closed."""

from collections.abc import Callable
from enum import Enum, auto
from typing import Any, TypeVar

from flask import Blueprint, current_app, g, redirect, request, session, url_for
from flask.typing import ResponseReturnValue
from limits import RateLimitItemPerMinute

from arena.league import members
from arena.league.site.context import here, visitor
from arena.league.store import Refused

SECRET = "link"
"""The session holds the link's own secret, so the database alone cannot forge one."""

MEMBER_REQUESTS, STRANGER_REQUESTS, BAD_LINKS, REPLAYS = 1_200, 12_000, 30, 240
"""A minute. Strangers are counted by address, which a whole class may share."""

View = TypeVar("View", bound=Callable[..., Any])

routes = Blueprint("access", __name__)


class Who(Enum):
    ANYONE = auto()
    SPECTATOR = auto()
    """Anyone, or only those with a link, as the config says."""
    MEMBER = auto()
    ORGANISER = auto()


def only(who: Who) -> Callable[[View], View]:
    def mark(view: View) -> View:
        view.who = who  # type: ignore[attr-defined]
        return view

    return mark


def admit() -> None:
    """Before every request. The link is looked up each time, so revoking it tells at once."""
    context, by_program = here(), request.path.startswith("/api/")
    if by_program:  # never by cookie, so no other site can make a browser ask
        secret = request.authorization.token if request.authorization else None
    else:
        secret = session.get(SECRET)
    g.visitor = asker = members.with_secret(context.league, secret) if secret else None
    limit("requests", MEMBER_REQUESTS if asker else STRANGER_REQUESTS)
    if request.endpoint is None:
        return

    who = getattr(current_app.view_functions[request.endpoint], "who", None)
    if who is Who.SPECTATOR and (asker or context.terms.options.spectators == "anyone"):
        who = Who.ANYONE
    if who is not Who.ANYONE:
        if asker is None and secret:
            raise _bad_link()
        if asker is None:
            raise Refused("Follow your personal link to see this. The organiser has it.", 403)
        if who is Who.MEMBER and asker.role != "member":
            raise Refused("This is for members, and yours is an organiser's link.", 403)
        if who is not Who.MEMBER and (who, asker.role) != (Who.ORGANISER, "organiser"):
            raise Refused("This is for the organiser.", 403)
    if request.method == "POST" and not by_program:
        context.csrf.protect()


def limit(what: str, a_minute: int) -> None:
    asker = visitor()
    key = f"member {asker.id}" if asker else request.remote_addr or ""
    if not here().limiter.hit(RateLimitItemPerMinute(a_minute), what, key):
        raise Refused(f"The limit is {a_minute:,} {what} a minute. Try again shortly.", 429)


def _bad_link() -> Refused:
    session.pop(SECRET, None)
    limit("bad links", BAD_LINKS)
    return Refused(
        "This link does not work. It may be cut short, or have been renewed or revoked; "
        "ask the organiser for a new one.",
        403,
    )


@routes.get(f"{members.JOIN}<secret>")
@only(Who.ANYONE)
def join(secret: str) -> ResponseReturnValue:
    """It leads on at once, so that the link does not stay in the address bar."""
    member = members.with_secret(here().league, secret)
    if member is None:
        g.visitor = None
        raise _bad_link()
    session.clear()
    session[SECRET], session.permanent = secret, True
    return redirect(url_for("organiser.home" if member.role == "organiser" else "member.home"), 303)


@routes.post("/leave")
@only(Who.ANYONE)
def leave() -> ResponseReturnValue:
    session.clear()
    return redirect(url_for("public.standings"), 303)
