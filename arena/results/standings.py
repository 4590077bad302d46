"""A run's standings. `Standings` is the shape of standings.json."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import Any, Literal

from msgspec import Struct, field
from msgspec.structs import asdict, replace

from arena.formats.base import Outcome
from arena.games.core import RankBy
from arena.results.manifest import Timing
from arena.submissions.files import LeftOut


class Merit(Struct, frozen=True):
    """A rating or a mean of points, with its range."""

    heading: str
    value: float
    low: float
    high: float
    bound: Literal["lower", "upper"] | None = None


class StandingsRow(Struct):
    """One bot's line in a table of standings."""

    bot: str
    source: str
    games: int
    wins: int
    """First place alone."""
    draws: int
    """First place shared."""
    losses: int
    faults: int
    score: float
    """The share of opponents outplaced, a tie counting half."""
    elo: float
    elo_low: float
    elo_high: float
    rank_best: int
    rank_worst: int
    place: int = 1
    """By the format's own rules if it has them, else by `rank_by` within the group."""
    group: int = 1
    """Groups never met, so their ratings cannot be compared. 0 is for bots with no games."""
    bound: Literal["lower", "upper"] | None = None
    """After a perfect score `elo` is only a lower bound, and after a score of 0 an upper one."""
    points: float | None = None
    """The mean for a game. None with no games, or if the log has no points."""
    points_low: float | None = None
    points_high: float | None = None
    rank_by: RankBy = "wins"
    """Whether the rank range goes by `elo` or by `points`."""

    @property
    def merit(self) -> Merit:
        """What it is ranked by."""
        if self.rank_by == "points":
            return Merit("Points", self.points or 0, self.points_low or 0, self.points_high or 0)
        return Merit("Elo", self.elo, self.elo_low, self.elo_high, self.bound)

    @property
    def is_broken(self) -> bool:
        """Whether it forfeited every game, but for the odd one that ended before it could."""
        return self.faults > 0.99 * self.games


class TimedRow(StandingsRow):
    move_seconds: float | None = None
    """The mean; None if none of its moves was timed."""


class Meeting(Struct, gc=False):
    """A bot's record against one opponent."""

    games: int
    score: float


class SeatResult(Struct):
    """How one seat did, whoever sat in it."""

    seat: int
    wins: int
    score: float
    score_low: float
    score_high: float


class Race(Struct):
    """Two bots that cannot be told apart yet. While first place is open, one is the top bot."""

    bots: tuple[str, str]
    more_deals: int | None
    """About how many would settle it if the gap held. None if no number can be given."""


class Verdict(Struct):
    """Who is first in one group of bots, as a sentence and as data."""

    group: int
    sentence: str
    leader: str | None = None
    """The bot whose rating is clearly the best."""
    race: Race | None = None


class Analysis(Struct):
    """What stands beside one table of rows. docs/reference/formats.md has the keys of `outcome`."""

    games: int
    deals: int
    verdicts: list[Verdict]
    """One for each group."""
    crosstable: dict[str, dict[str, Meeting]]
    """Each bot's record against each that it met."""
    cycles: list[tuple[str, str, str]]
    """Each clearly beats the next, and the last the first."""
    faults: dict[str, dict[str, int]]
    """By bot and kind."""
    repeats: list[tuple[str, ...]] = []
    """The tables of bots that played the same games on every deal."""
    repeated_games: int = 0
    """How many of `games` are those tables' copies, which add nothing to the ratings' certainty."""
    seats: list[SeatResult] = []
    sat_out: list[str] = []
    retired: dict[str, str] = {}
    one_by_one: dict[str, str] = {}
    notes: list[str] = []
    """Sentences on how to read the table: bounds, groups, cycles and who sat out."""
    finished: bool = True
    outcome: Outcome = field(default_factory=Outcome)
    points_against: dict[str, dict[str, float]] = {}
    """In a table that goes by points, each bot's mean against each that it met, itself too."""

    @property
    def verdict(self) -> str:
        return " ".join(verdict.sentence for verdict in self.verdicts)


class Overall(Struct):
    """One table: its rows, and what stands beside them."""

    rows: list[StandingsRow]
    analysis: Analysis


class Standings(Struct, dict=True):
    """Every table of a run or a league."""

    name: str
    format: str
    finished: bool
    games: int
    variants: dict[str, list[StandingsRow]]
    """Best first. Where the rating decides, group by group."""
    overall: list[StandingsRow]
    analysis: dict[str, Analysis]
    """By variant."""
    overall_analysis: Analysis
    left_out: list[LeftOut]

    @cached_property
    def overall_ranking(self) -> Overall | str:
        """The overall table to show, or a sentence on why there is none.

        It has the bots that played every variant, rated on their games with each other, while
        `overall` also compares bots that never played the same game. It is not in the JSON.
        """
        bots = self.played_every_variant()
        if len(bots) < 2:
            who = f"only {bots[0]}" if bots else "no bot"
            return f"There is no overall ranking, because {who} has played every variant."
        if len(bots) < len(self.overall):  # `standings_of` has the games, and does better
            return "There is no overall ranking, because not every bot has played every variant."
        return Overall(self.overall, self.overall_analysis)

    def with_tables(self, change: Callable[[Overall, Collection[str]], Overall]) -> "Standings":
        """Make a copy with every table changed. `change` is also given the table's variants."""
        tables = {name: Overall(rows, self.analysis[name]) for name, rows in self.variants.items()}
        each = {name: change(table, [name]) for name, table in tables.items()}
        whole = change(Overall(self.overall, self.overall_analysis), self.variants)
        changed = replace(
            self,
            variants={name: table.rows for name, table in each.items()},
            analysis={name: table.analysis for name, table in each.items()},
            overall=whole.rows,
            overall_analysis=whole.analysis,
        )
        shown = self.overall_ranking
        if isinstance(shown, str):
            changed.overall_ranking = shown
        elif shown.rows is not self.overall:
            changed.overall_ranking = change(shown, self.variants)
        return changed

    def played_every_variant(self) -> list[str]:
        played = [{row.bot for row in rows if row.games} for rows in self.variants.values()]
        return sorted(set.intersection(*played))

    def rows(self) -> list[dict[str, Any]]:
        """Every variant's rows as plain data, as for `pandas.DataFrame`."""
        tables = self.variants.items()
        return [{"variant": name, **asdict(row)} for name, rows in tables for row in rows]


def groups_of(rows: Sequence[StandingsRow]) -> list[list[StandingsRow]]:
    """The rows of each group, in order. Bots with no games come last."""
    numbers = sorted({row.group for row in rows}, key=lambda number: (not number, number))
    return [[row for row in rows if row.group == number] for number in numbers]


def with_times(standings: Standings, timings: Sequence[Timing]) -> Standings:
    """Add to each row the bot's mean time for a move."""

    def timed(table: Overall, variants: Collection[str]) -> Overall:
        moves, seconds = Counter[str](), defaultdict[str, float](float)
        for timing in timings:
            if timing.variant in variants:
                moves[timing.bot] += timing.moves
                seconds[timing.bot] += timing.seconds
        means = {bot: round(seconds[bot] / made, 9) for bot, made in moves.items() if made > 0}
        rows: list[StandingsRow] = [
            TimedRow(**asdict(r), move_seconds=means.get(r.bot)) for r in table.rows
        ]
        return Overall(rows, table.analysis)

    return standings.with_tables(timed)
