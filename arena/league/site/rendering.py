"""Filling in the site's templates, which build on the report's."""

import io
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
from flask import Response, get_flashed_messages, request, send_file, url_for
from flask_wtf.csrf import generate_csrf

from arena.league import versions
from arena.league.site.context import here, visitor
from arena.reports.html import parts as report


def page(template: str, **values: Any) -> str:
    league = here().league
    return fragment(
        template,
        terms=here().terms,
        visitor=visitor(),
        endpoint=request.endpoint,
        messages=get_flashed_messages(),
        score=here().engine.shown.score,
        deadline=league.deadline,
        closed=versions.why_closed(league),
        is_frozen=league.is_frozen,
        **values,
    )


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
    templates.filters = shared.filters | {"moment": versions.moment}
    return templates
