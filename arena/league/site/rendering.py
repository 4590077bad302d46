"""Filling in the site's templates, which build on the report's."""

import io
import time
from datetime import UTC, datetime
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
from flask import Response, get_flashed_messages, request, send_file, url_for
from flask_wtf.csrf import generate_csrf
from markupsafe import Markup

from arena.league import versions
from arena.league.site.context import here, visitor
from arena.reports.html import parts as report
from arena.text import time_left


def page(template: str, **values: Any) -> str:
    league = here().league
    deadline, closed = league.deadline, versions.why_closed(league)
    if closed and deadline and not league.is_frozen:
        closed = Markup("Entries closed on {}.").format(_moment(deadline))
    return fragment(
        template,
        terms=here().terms,
        visitor=visitor(),
        endpoint=request.endpoint,
        messages=get_flashed_messages(),
        score=here().engine.shown.score,
        deadline=deadline,
        time_left=deadline and time_left(max(0, deadline - time.time())),
        closed=closed,
        is_frozen=league.is_frozen,
        has_result=here().engine.final is not None,
        **values,
    )


def _moment(seconds: float) -> Markup:
    """A time in UTC, which the page's script turns into the reader's own."""
    when = datetime.fromtimestamp(seconds, UTC)
    text = f"{when.day} {when:%b %Y, %H:%M} UTC"
    return Markup('<time datetime="{}">{}</time>').format(when.isoformat(timespec="seconds"), text)


def fragment(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)


def attachment(name: str, data: bytes, kind: str = "application/octet-stream") -> Response:
    response = send_file(io.BytesIO(data), kind, as_attachment=True, download_name=name)
    response.headers["Cache-Control"] = "no-store"
    return response


@cache
def asset(kind: str) -> str:
    """The report's styles or scripts, and then the league's own."""
    own = (files(__package__) / "static" / f"league.{kind}").read_text(encoding="utf-8")
    return f"{report.style() if kind == 'css' else report.script()}\n{own}"


@cache
def _templates() -> jinja2.Environment:
    shared = report.templates()
    own = jinja2.PackageLoader(__package__)
    assert shared.loader
    templates = shared.overlay(loader=jinja2.ChoiceLoader([own, shared.loader]))
    templates.globals = shared.globals | {"url_for": url_for, "csrf_token": generate_csrf}
    templates.filters = shared.filters | {"moment": _moment}
    return templates
