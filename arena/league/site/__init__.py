"""The league's site. Its pages are rendered here, with the report's charts and viewer."""

import sqlite3
from collections.abc import Mapping
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from flask import Flask, Request, Response, request
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import CSRFError, CSRFProtect
from werkzeug.exceptions import HTTPException

from arena.errors import InputError
from arena.league import entrants, intake, members
from arena.league.engine import Engine
from arena.league.site import access, api, editor, member, organiser, public, replays
from arena.league.site.context import (
    EXTENSION,
    Context,
    contest,
    here,
    name_contest,
    own_entrant,
    page,
)
from arena.league.store import Refused
from arena.submissions import roster

_FORM_BYTES = 100_000
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "style-src 'self' 'unsafe-inline'; img-src data:; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "Referrer-Policy": "strict-origin",  # never the path, which may be a link
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}


def create_site(engine: Engine, starters: Mapping[str, str]) -> Flask:
    league = engine.league
    root = urlsplit(league.settings.options.url or "").path.rstrip("/")
    site = Flask(__name__, static_folder=None)
    site.secret_key = secret = league.get("secret", str)
    site.config.update(
        # Cookies do not tell ports apart, so two leagues on one machine need two names.
        SESSION_COOKIE_NAME=f"league-{members.digest(secret or '')[:8]}",
        APPLICATION_ROOT=root or "/",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=(league.settings.options.url or "").startswith("https:"),
        SESSION_REFRESH_EACH_REQUEST=False,
        PERMANENT_SESSION_LIFETIME=timedelta(days=180),
        WTF_CSRF_CHECK_DEFAULT=False,  # `access` does it, once it knows who is asking
        WTF_CSRF_TIME_LIMIT=None,
    )
    site.extensions[EXTENSION] = Context(league, engine, starters, CSRFProtect(site))
    for part in access, public, replays, member, editor, organiser, api:
        site.register_blueprint(part.routes)
    site.before_request(access.refuse_other_hosts)
    site.before_request(access.admit)
    site.url_defaults(name_contest)
    site.after_request(_finish)
    site.register_error_handler(Exception, _explain)
    _mount(site, root)
    return site


def _mount(site: Flask, root: str) -> None:
    """Put the site under the path `root`, which a proxy may or may not take off its requests."""
    if root and any(_within(root, rule.rule) != rule.rule for rule in site.url_map.iter_rules()):
        raise InputError(f"{root} is one of the site's own pages; give the `url` another path")
    unmounted = site.wsgi_app

    def mounted(environ: dict[str, Any], start_response: Any) -> Any:
        environ |= {"SCRIPT_NAME": root, "PATH_INFO": _within(root, environ["PATH_INFO"])}
        return unmounted(environ, start_response)

    site.wsgi_app = mounted  # type: ignore[method-assign]


def _within(root: str, path: str) -> str:
    return (path.removeprefix(root) or "/") if f"{path}/".startswith(f"{root}/") else path


def largest_body(site: Flask, path: str, cookies: str) -> int:
    """The most bytes that a request may send. Only the organiser's may far exceed an upload."""
    context: Context = site.extensions[EXTENSION]
    upload = context.league.settings.options.upload_mb * 10**6 + _FORM_BYTES
    path = _within(site.config["APPLICATION_ROOT"].rstrip("/"), path)
    if path in ("/organiser/download", "/organiser/roster"):
        session = site.session_interface.open_session(site, Request({"HTTP_COOKIE": cookies}))
        asker = members.signed_in(context.league, session.get(access.TOKEN, "") if session else "")
        if asker and asker.role == "organiser":
            return max(intake.MOST_MB * 10**6, roster.MAX_BYTES) + _FORM_BYTES
    # A little too much is taken in, so that the site can say so in its own words.
    return 2 * upload


def _finish(response: Response) -> Response:
    brings_work = request.blueprint in ("member", "organiser", "api")
    if request.method == "POST" and response.status_code < 400 and brings_work:
        here().engine.wake()
    response.headers.update(_HEADERS)
    if "Cache-Control" not in response.headers:
        response.headers["Cache-Control"] = "no-store"
    return response


def _explain(error: Exception) -> ResponseReturnValue:
    """An error's page. Only a refusal is quoted, as any other may name the server's files."""
    is_form = request.method == "POST" or request.endpoint == "organiser.grades"
    if isinstance(error, Refused):
        message, status = str(error), error.status
    elif isinstance(error, InputError) and is_form and request.blueprint == "organiser":
        message = str(error).replace(f"{here().league.path}/", "")  # it is about what they sent
        status = 400 if request.method == "POST" else 409
    elif isinstance(error, CSRFError):
        message, status = "That form is out of date. Load its page again, and try once more.", 400
    elif isinstance(error, HTTPException):
        status = error.code or 500
        message = "There is no such page." if status == 404 else f"{error.name}."
    else:
        # Never the path, which may be a link.
        here().engine.failures.note(f"serving {request.url_rule}", error)
        no_room = request.method == "POST" and isinstance(error, OSError | sqlite3.OperationalError)
        what = "could not store that, so nothing was kept" if no_room else "has failed"
        message = f"The league {what}. The organiser's page tells of it; try again later."
        status = 507 if no_room else 500
    headers = {"Retry-After": "60"} if status == 429 else {}
    if request.path.startswith("/api/") or request.accept_mimetypes.best == "application/json":
        return {"error": message}, status, headers
    is_late = message == entrants.why_closed(contest(), own_entrant())
    return page("refused.html", message=message, status=status, is_late=is_late), status, headers
