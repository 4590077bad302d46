"""Putting the report together."""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup
from msgspec import structs

from arena.games.wording import whose
from arena.reports import standings as words
from arena.reports.html import charts
from arena.reports.html.embedded_games import EmbeddedGames, embed_chosen, embed_named
from arena.reports.html.highlights import NAMED, Highlights, Pick
from arena.reports.tables import to_json
from arena.runs.manifest import BY_HAND
from arena.runs.run import Run
from arena.runs.standings import Analysis, Standings, groups_of
from arena.text import count, printable, shorten

MOST_BYTES = 10_000_000
_ROOM_FOR_GAMES = 5_000_000
"""Mail adds a third to an attachment, so the page stays well short of the limit if it can."""
_STYLES = ("page.css", "charts.css", "viewer.css")
_SCRIPTS = ("cards.js", "graph.js", "viewer.js", "page.js")


def report_page(
    run: Run,
    games: Sequence[str] = (),
    warn: Callable[[str], None] = lambda message: None,
) -> bytes:
    """The report. It embeds the `games` with these ids, or else a choice of each bot's."""
    embedded = embed_named(run, [run.find(game) for game in games])
    standings = run.standings
    ratings = {name: {r.bot: r.elo for r in rows} for name, rows in standings.variants.items()}
    highlights = Highlights(run, ratings)
    if not games:
        spare = MOST_BYTES - 200_000 - len(_render(run, standings, highlights, embedded))
        wishes = highlights.picks([row.bot for row in standings.overall], list(standings.variants))
        if standings.format == BY_HAND:  # one game is nobody's best or worst
            wishes = iter({p.offset: Pick(p.offset, p.game, "", NAMED) for p in wishes}.values())
        embedded = embed_chosen(run, wishes, min(spare, _ROOM_FOR_GAMES), warn)
    page = _render(run, standings, highlights, embedded)
    if len(page) > MOST_BYTES:
        warn(f"the report takes {len(page) / 1e6:.1f} MB, which may be too much to mail")
    return page


def _render(
    run: Run, standings: Standings, highlights: Highlights, embedded: EmbeddedGames
) -> bytes:
    picks: defaultdict[str, list[Pick]] = defaultdict(list)
    for pick in embedded.picks:
        picks[pick.bot].append(pick)
    rank = {row.bot: number for number, row in enumerate(standings.overall)}
    script = '"use strict";\n' + _static(_SCRIPTS)
    page = _templates().get_template("report.html")
    return page.render(
        manifest=run.manifest,
        bots=sorted(run.manifest.bots, key=lambda bot: rank.get(bot.name, len(rank))),
        standings=standings,
        by_hand=standings.format == BY_HAND,
        highlights=highlights,
        lengths={name: charts.Lengths.of(games) for name, games in highlights.lengths.items()},
        faults=sorted(highlights.faults.values(), key=lambda group: -group.count),
        embedded=embedded,
        picks=picks,
        playlist=list(picks.items()),
        style=Markup(_static(_STYLES)),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    ).encode()


def _remarks(analysis: Analysis) -> list[str]:
    """Without those on forfeits, which have a section of their own."""
    return words.remarks(structs.replace(analysis, faults={}, retired={}))


def _static(names: Sequence[str]) -> str:
    folder = files(__package__) / "static"
    return "\n".join((folder / name).read_text(encoding="utf-8") for name in names)


def _as_text(value: Any) -> Any:
    """Escaping leaves controls alone, and one of those can turn the rest of a line around."""
    return printable(value) if type(value) is str else value


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        finalize=_as_text,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(charts=charts, words=words, groups_of=groups_of, remarks_on=_remarks)
    templates.filters.update(
        counted=count,
        whose=whose,
        shorten=shorten,
        number="{:,.0f}".format,
        figure=words.figure_text,
        percent="{:.1%}".format,
        printable=printable,
        setting=lambda value: value if isinstance(value, str) else to_json(value, indent=0),
    )
    return templates
