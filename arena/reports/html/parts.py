"""The templates, styles and scripts that any page of results is made from.

The macros are in standings.html, charts.html, bracket.html, own.html and replays.html.
A page with the viewer also includes icons.html.
"""

import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from pathlib import PureWindowsPath
from typing import Any

import jinja2
from markupsafe import Markup, escape
from msgspec import structs

from arena.games.wording import whose
from arena.reports import milestones as goals
from arena.reports import standings as words
from arena.reports.html import charts
from arena.reports.html.charts import lay_out
from arena.reports.tables import to_json
from arena.results.standings import Analysis, groups_of
from arena.text import count, duration, printable, short_names, shorten

_RIGHT_TO_LEFT = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
_RIGHT_TO_LEFT_WORDS = re.compile(
    rf"{_RIGHT_TO_LEFT}(?:[-_ \d]*{_RIGHT_TO_LEFT})*(?:[-_ ]?\d+\b)?…?"
)


@cache
def style() -> str:
    return _read_static(("page.css", "charts.css", "bracket.css", "viewer.css"))


@cache
def script() -> str:
    viewer = "cards.js", "table.js", "graph.js", "viewer.js"
    return '"use strict";\n' + _read_static((*viewer, "crosstable.js", "bracket.js", "tabs.js"))


def _read_static(names: Sequence[str]) -> str:
    folder = files(__package__) / "static"
    return "\n".join((folder / name).read_text(encoding="utf-8") for name in names)


def _public_remarks(analysis: Analysis) -> list[str]:
    """The remarks under a table, but for those on forfeits and the probe, which quote errors."""
    return words.remarks(structs.replace(analysis, faults={}, retired={}, one_by_one={}))


def _as_text(value: Any) -> Any:
    """Spell out control characters, which escaping leaves alone and which can reverse a line."""
    return printable(value) if type(value) is str else value


def _isolated(text: str) -> Markup:
    """Mark off the names that read right to left, which would swap with what stands beside them."""
    return escape(_RIGHT_TO_LEFT_WORDS.sub("\u2068\\g<0>\u2069", printable(text)))


@cache
def templates() -> jinja2.Environment:
    """The Jinja environment, with the filters and functions that the templates use."""
    found = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        finalize=_as_text,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    found.globals.update(
        charts=charts,
        words=words,
        goals=goals,
        groups_of=groups_of,
        remarks_on=_public_remarks,
        lay_out=lay_out,
    )
    found.filters.update(
        counted=count,
        duration=duration,
        isolated=_isolated,
        last_part=lambda path: PureWindowsPath(path).name,  # which splits at either slash
        short_names=short_names,
        value_in=lambda key, values: values[key],
        whose=whose,
        shorten=shorten,
        number="{:,.0f}".format,
        figure=words.figure_text,
        percent="{:.1%}".format,
        printable=printable,
        setting=lambda value: value if isinstance(value, str) else to_json(value, indent=0),
    )
    return found
