"""Putting a run's pages together: the one for everyone, and each entrant's own."""

import base64
import hashlib
import re
from collections.abc import Callable, Container, Mapping, Sequence
from functools import cache
from heapq import nsmallest
from importlib.resources import files
from itertools import zip_longest
from pathlib import PureWindowsPath
from typing import Any

import jinja2
from markupsafe import Markup, escape
from msgspec import Struct, structs

from arena.errors import Warn, ignore_warning
from arena.games.wording import whose
from arena.reports import milestones as goals
from arena.reports import standings as words
from arena.reports.bracket import lay_out_bracket
from arena.reports.html import charts
from arena.reports.html.highlights import (
    COSTLY_MOVE,
    LOSS,
    FaultGroup,
    Highlights,
    most_common_first,
)
from arena.reports.html.replays import NAMED, EmbeddedGames, Pick, embed_chosen, embed_named
from arena.reports.tables import to_json
from arena.results.folder import file_name
from arena.results.log import Result
from arena.results.manifest import BY_HAND, BotEntry, Finding, Manifest, Timing
from arena.results.milestones import ENTRY, MILESTONES
from arena.results.public_run import PublicRun, find_game
from arena.results.run import Run
from arena.results.standings import Analysis, Meeting, Standings, groups_of
from arena.submissions.files import LeftOut
from arena.submissions.folders import unused_name
from arena.text import count, duration, printable, short_names, shorten

MOST_BYTES = 10_000_000
_ROOM_FOR_GAMES = 5_000_000
"""Mail adds a third to an attachment, so the page stays well short of the limit if it can."""
_ROOM_FOR_OWN_GAMES = 1_000_000

_RIGHT_TO_LEFT = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
_RIGHT_TO_LEFT_WORDS = re.compile(
    rf"{_RIGHT_TO_LEFT}(?:[-_ \d]*{_RIGHT_TO_LEFT})*(?:[-_ ]?\d+\b)?…?"
)


class Advice(Struct, frozen=True):
    """A section of an entrant's page that is written elsewhere, and links to some of its games."""

    games: list[int]
    """The offsets of their lines in the log."""
    render: Callable[[Mapping[int, str], Container[str], bool], Markup]
    """It is given the page's id for each of those games, the ids that the viewer can play, and
    whether the run has several variants."""


class EntrantDetails(Struct):
    """All that only one entrant's own page shows."""

    name: str
    bot: str
    """What the page's tables call it: its name, or its alias."""
    entry: BotEntry | None
    left_out: LeftOut | None
    findings: dict[str, Finding]
    errors: list[FaultGroup]
    other_faults: int
    """Those of errors that are too many to list."""
    printed: str
    timings: list[Timing]
    meetings: dict[str, dict[str, Meeting]]
    """By variant and opponent, the hardest first."""
    losses: dict[str, dict[str, Pick]]
    """By variant and opponent, for the opponents that it does worst against."""
    costly: dict[int, str]
    """The page's id for each game that the advice links to, by its offset."""
    wanted: list[Pick]

    @classmethod
    def of(
        cls, name: str, public: PublicRun, highlights: Highlights, linked: Sequence[int]
    ) -> "EntrantDetails":
        run, bot = public.run, public.name(name)
        errors = most_common_first(highlights.errors[bot].values())
        faults = sum(public.standings.overall_analysis.faults.get(bot, {}).values())
        meetings = {v: _hardest_first(public.standings, v, bot) for v in public.standings.variants}
        losses = {v: highlights.losses(bot, v, met) for v, met in meetings.items()}
        wanted = [pick for variant in losses for pick in highlights.best(bot, variant)]
        wanted += [group.first for group in errors]
        costly = {at: Pick(at, public.renamed(run.line_at(at)), bot, COSTLY_MOVE) for at in linked}
        wanted += [pick for pick in costly.values() if all(pick.offset != p.offset for p in wanted)]
        # The variants take turns, so that a full page leaves out the mildest losses of each.
        for tier in zip_longest(*(picks.values() for picks in losses.values())):
            wanted += [p for p in tier if p and all(p.offset != other.offset for other in wanted)]
        return cls(
            name=name,
            bot=bot,
            entry=next((entry for entry in run.manifest.bots if entry.name == name), None),
            left_out=next((entry for entry in run.manifest.left_out if entry.bot == name), None),
            findings={v.name: v.probe[name] for v in run.manifest.variants if name in v.probe},
            errors=errors,
            other_faults=faults - sum(group.count for group in errors),
            printed=run.printed(name),
            timings=[timing for timing in run.timings() if timing.bot == name and timing.moves],
            meetings=meetings,
            losses=losses,
            costly={at: pick.game.id for at, pick in costly.items()},
            wanted=wanted,
        )


def _hardest_first(standings: Standings, variant: str, bot: str) -> dict[str, Meeting]:
    """Sort a bot's opponents by what it took from them. Among equals the better placed is first."""
    analysis = standings.analysis[variant]
    met = analysis.crosstable.get(bot, {})
    took = analysis.points_against.get(bot) or {other: met[other].score for other in met}
    others = [row.bot for row in standings.variants[variant] if row.bot in met]
    return {other: met[other] for other in sorted(others, key=took.__getitem__)}


def attempt_losses(attempt: Run, bot: str, most: int, warn: Warn) -> EmbeddedGames:
    """Pack the first games that `bot` lost in its attempt at a milestone, its forfeits first."""

    def order(line: tuple[int, Result]) -> tuple[bool, int, int]:
        game = line[1]
        return all(game.bots[f.seat] != bot for f in game.faults), game.deal, game.rotation

    names = [entry.name for entry in attempt.manifest.bots]
    bot = unused_name(bot, set(names) - {ENTRY})
    public = PublicRun(attempt, {ENTRY: bot})
    lost = ((at, game) for at, game in public.games() if game.places[game.bots.index(bot)] > 1)
    picks = [Pick(at, game, bot, LOSS) for at, game in nsmallest(most, lost, key=order)]
    return embed_chosen(public, picks, _ROOM_FOR_OWN_GAMES, warn, [bot])


def every_entrant(manifest: Manifest) -> list[str]:
    """The names of all that people handed in, or else of the shipped and installed bots."""
    return list(manifest.entries) or [bot.name for bot in manifest.bots]


def page_names(manifest: Manifest, bots: Sequence[str]) -> dict[str, str]:
    """A file name for each: the bot's name, and the roster's id if there is one."""
    own = manifest.matched().entries
    names: dict[str, str] = {}
    taken = set()
    for bot in bots:
        ids = [id for id, entries in own.items() if bot in entries]
        stem = plain = "-".join(map(file_name, [bot, *ids[:3]]))
        number = 1
        # Some file systems ignore case, and one entrant's page must never replace another's.
        while stem.casefold() in taken:
            number += 1
            stem = f"{plain}-{number}"
        taken.add(stem.casefold())
        names[bot] = f"{stem}.html"
    return names


class Report:
    """Renders a run's pages. It reads the log once, however many pages are asked for."""

    def __init__(
        self,
        run: Run,
        games: Sequence[str] = (),
        warn: Warn = ignore_warning,
        anonymous: bool = False,
        owners: Sequence[str] = (),
    ) -> None:
        """Pages embed the `games` with these ids, or else a choice. `owners` may have a page."""
        self._named = [find_game(run, game) for game in games]
        self._public = public = PublicRun(run, run.manifest.aliases() if anonymous else {})
        self._warn = cache(warn)  # so that all the pages together give each warning once
        tables = public.standings.variants
        ratings = {name: {row.bot: row.elo for row in rows} for name, rows in tables.items()}
        self._highlights = Highlights(public.games(), ratings, list(map(public.name, owners)))
        if anonymous and not public.aliases:
            self._warn("no name is hidden, as every bot in this run is a shipped or installed one")

    def for_everyone(self) -> bytes:
        """Render the page that holds nothing private."""
        public, standings = self._public, self._public.standings
        if self._named:
            return self._checked(self._render_for_everyone(embed_named(public, self._named)))
        spare = MOST_BYTES - 200_000 - len(self._render_for_everyone(EmbeddedGames()))
        bots = [row.bot for row in standings.overall]
        wanted = self._highlights.picks(bots, list(standings.variants))
        if standings.format == BY_HAND:  # one game is nobody's best or worst
            wanted = iter({p.offset: Pick(p.offset, p.game, "", NAMED) for p in wanted}.values())
        embedded = embed_chosen(public, wanted, min(spare, _ROOM_FOR_GAMES), self._warn)
        return self._checked(self._render_for_everyone(embedded))

    def for_entrant(self, name: str, advice: Advice | None = None) -> bytes:
        """Render one entrant's private page. `name` must be among the `owners`."""
        public = self._public
        own = EntrantDetails.of(name, public, self._highlights, advice.games if advice else ())
        if self._named:
            embedded = embed_named(public, self._named, [own.bot])
        else:
            embedded = embed_chosen(public, own.wanted, _ROOM_FOR_OWN_GAMES, self._warn, [own.bot])
        lost: dict[str, Pick] = {}
        for verdict in public.run.milestones.get(name, ()):
            if verdict.attempt and not verdict.is_met and verdict.attempt not in lost:
                attempt = public.run.beside(public.run.path / MILESTONES / verdict.attempt)
                found = attempt_losses(attempt, own.bot, 1, self._warn)
                lost.update((verdict.attempt, pick) for pick in found.picks)
                embedded.picks += found.picks
                embedded.data |= found.data
        several = len(public.standings.variants) > 1
        review = advice and advice.render(own.costly, embedded.data, several)
        page = self._render("entrant.html", embedded, own=own, review=review, lost=lost)
        return self._checked(page)

    def _render_for_everyone(self, embedded: EmbeddedGames) -> bytes:
        public, highlights = self._public, self._highlights
        rank = {row.bot: number for number, row in enumerate(public.standings.overall)}
        return self._render(
            "report.html",
            embedded,
            bots=sorted(public.manifest.bots, key=lambda b: (rank.get(b.name, len(rank)), b.name)),
            lengths={name: charts.Lengths.of(games) for name, games in highlights.lengths.items()},
            endings=highlights.endings,
            faults=most_common_first(highlights.faults.values()),
            picks=embedded.playlist,
        )

    def _render(self, template: str, embedded: EmbeddedGames, **values: Any) -> bytes:
        code, standings = script(), self._public.standings
        page = templates().get_template(template)
        return page.render(
            manifest=self._public.manifest,
            standings=standings,
            several=len(standings.variants) > 1,
            by_hand=standings.format == BY_HAND,
            embedded=embedded,
            milestones=self._public.run.manifest.milestones,
            verdicts={self._public.name(b): v for b, v in self._public.run.milestones.items()},
            style=Markup(style()),
            script=Markup(code),
            script_hash=base64.b64encode(hashlib.sha256(code.encode()).digest()).decode(),
            **values,
        ).encode()

    def _checked(self, page: bytes) -> bytes:
        """Warn if a page is too large to mail."""
        if len(page) > MOST_BYTES:
            self._warn(f"the report takes {len(page) / 1e6:.1f} MB, which may be too much to mail")
        return page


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
        lay_out_bracket=lay_out_bracket,
        remarks_on=_public_remarks,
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
