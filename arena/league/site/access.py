"""Who is asking, and whether they may. A route that does not say who may use it is closed."""

import re
from collections.abc import Callable
from enum import Enum, auto
from typing import Any, TypeVar
from urllib.parse import urlsplit

from flask import Blueprint, Response, current_app, g, redirect, request, session, url_for
from flask.typing import ResponseReturnValue
from limits import RateLimitItemPerMinute

from arena.league import members
from arena.league.members import Member
from arena.league.site.context import here, visitor
from arena.league.site.rendering import page
from arena.league.store import Refused

SECRET = "link"
"""The session holds the link's own secret, so the database alone cannot forge one."""

RATES = {"requests": (1_200, 12_000), "replays": (240, 1_200), "bad links": (30, 30)}
"""A minute: for a member, and for a stranger's address, which a whole class may share."""

_LOOPBACK = re.compile(r"(localhost|127(\.\d+){3}|\[::1\])(:\d+)?", re.IGNORECASE)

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


def refuse_other_hosts() -> Response | None:
    """Any site can point its own name at 127.0.0.1, and so read a league that is kept local."""
    address = here().league.setting("address", str) or ""
    if _LOOPBACK.fullmatch(urlsplit(address).netloc) and not _LOOPBACK.fullmatch(request.host):
        advice = "To serve it under another name, set `url` under `league` in its config."
        return Response(f"This league is at {address}. {advice}\n", 421, mimetype="text/plain")
    return None


def admit() -> None:
    """Before every request. The link is looked up each time, so revoking it tells at once."""
    context, by_program = here(), request.path.startswith("/api/")
    if by_program:  # never by cookie, so no other site can make a browser ask
        secret = request.authorization.token if request.authorization else None
    else:
        secret = session.get(SECRET)
    g.visitor = asker = members.with_secret(context.league, secret) if secret else None
    if request.endpoint == "access.join":  # it counts for itself, once it knows whose link it is
        if request.method == "POST":
            context.csrf.protect()
        return
    limit("requests", asker)
    if request.endpoint is None:
        return

    who = getattr(current_app.view_functions[request.endpoint], "who", None)
    if who is Who.SPECTATOR and (asker or context.terms.options.spectators == "anyone"):
        who = Who.ANYONE
    if who is not Who.ANYONE:
        if asker is None and secret:
            session.pop(SECRET, None)
            raise _bad_link()
        if asker is None:
            raise Refused("Follow your personal link to see this. The organiser has it.", 403)
        if who is Who.MEMBER and asker.role != "member":
            raise Refused("This is for members, and yours is an organiser's link.", 403)
        if who is not Who.MEMBER and (who, asker.role) != (Who.ORGANISER, "organiser"):
            raise Refused("This is for the organiser.", 403)
    if request.method == "POST" and not by_program:
        context.csrf.protect()


def limit(what: str, asker: Member | None) -> None:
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


@routes.route(f"{members.JOIN}<secret>", methods=["GET", "POST"], strict_slashes=False)
@only(Who.ANYONE)
def join(secret: str) -> ResponseReturnValue:
    """It leads on at once, so that the link does not stay in the address bar."""
    member, present = members.with_secret(here().league, secret), visitor()
    if member is None:
        raise _bad_link()
    limit("requests", member)
    if member != present:  # else the forms in their other tabs stay good
        # One stray click must not send a member's next upload to a rival's page.
        if present and request.method != "POST":
            return page("switch.html", other=member, secret=secret)
        session.clear()
        session[SECRET], session.permanent = secret, True
    return redirect(url_for("organiser.home" if member.role == "organiser" else "member.home"), 303)


@routes.post("/leave")
@only(Who.ANYONE)
def leave() -> ResponseReturnValue:
    session.clear()
    return redirect(url_for("public.standings"), 303)
