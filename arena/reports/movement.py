"""How each bot has moved since an earlier run."""

from collections.abc import Collection, Mapping, Sequence
from itertools import permutations
from math import hypot, sqrt
from statistics import fmean
from typing import NamedTuple, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from arena.reports.tables import Cell, TextTable
from arena.results.run import Run
from arena.results.standings import Analysis, Meeting, Overall, Standings, StandingsRow
from arena.stats import ELO_PER_NAT
from arena.submissions.people import Ids, same_by_id

T = TypeVar("T")


class Move(Struct):
    """How one bot has moved. A new one has no earlier figures, and one that has gone no others."""

    bot: str
    place: int | None = None
    earlier_place: int | None = None
    elo: float | None = None
    earlier_elo: float | None = None
    elo_change: float | None = None
    """On the pairings that both runs played, so that a newcomer moves nobody."""
    clear_change: bool = False
    """Whether the change is beyond the noise of the two ratings, or of the two means."""
    points: float | None = None
    """This and the next two are only for a table that goes by points."""
    earlier_points: float | None = None
    points_change: float | None = None


class Movement(Struct):
    """Every bot's move, in each variant and overall."""

    name: str
    """Of the earlier run."""
    variants: dict[str, list[Move]]
    overall: list[Move]


def movement(now: Standings, earlier: Standings) -> Movement:
    """Compare two runs' standings, in which an entrant has one name: see `named_as_in`."""

    def side(run: Standings, name: str) -> _Side:
        return _Side.of(run.variants[name], run.analysis[name]) if name in run.variants else _NONE

    variants = {name: _moves(side(now, name), side(earlier, name)) for name in now.variants}
    present, past = (_Side.of(run.overall, run.overall_analysis) for run in (now, earlier))
    return Movement(earlier.name, variants, _moves(present, past))


def ranking_moves(now: Overall, earlier: Standings) -> list[Move]:
    """The moves in an overall ranking, which has only the bots that played every variant."""
    old = earlier.overall_ranking
    past = _NONE if isinstance(old, str) else _Side.of(old.rows, old.analysis)
    return _moves(_Side.of(now.rows, now.analysis), past)


def named_as_in(now: Ids, earlier: Run) -> Standings:
    """The `earlier` rows and crosstables, with each entrant under the name that it has `now`."""
    names = same_by_id(earlier.manifest.ids, now)
    # One who has gone must not pass for another who has her name now.
    names |= {bot: f"{bot} (earlier)" for bot in now if bot not in names}

    def keyed(by_bot: Mapping[str, T]) -> dict[str, T]:
        return {names.get(bot, bot): value for bot, value in by_bot.items()}

    def both(table: Mapping[str, Mapping[str, T]]) -> dict[str, dict[str, T]]:
        return {bot: keyed(own) for bot, own in keyed(table).items()}

    def renamed(table: Overall, variants: Collection[str]) -> Overall:
        rows = [replace(row, bot=names.get(row.bot, row.bot)) for row in table.rows]
        met, points = both(table.analysis.crosstable), both(table.analysis.points_against)
        return Overall(rows, replace(table.analysis, crosstable=met, points_against=points))

    return earlier.standings.with_tables(renamed)


class _Side(NamedTuple):
    """One table of one run."""

    rows: dict[str, StandingsRow]
    crosstable: dict[str, dict[str, Meeting]]
    distinct: float = 1.0
    """The share of its games that are not copies of others."""
    points: Mapping[str, Mapping[str, float]] = {}

    @classmethod
    def of(cls, rows: Sequence[StandingsRow], analysis: Analysis) -> "_Side":
        distinct = 1 - analysis.repeated_games / max(analysis.games, 1)
        played = {row.bot: row for row in rows if row.games}
        return cls(played, analysis.crosstable, distinct, analysis.points_against)

    def reach(self, bot: str, games: float) -> float:
        """Half the width that the bot's interval would have after only so many of its games."""
        row, played = self.rows[bot], sum(met.games for met in self.crosstable[bot].values())
        return (row.merit.high - row.merit.low) / 2 * sqrt(played / games)


_NONE = _Side({}, {})


def _moves(now: _Side, earlier: _Side) -> list[Move]:
    moves = {bot: Move(bot, row.place, elo=row.elo) for bot, row in now.rows.items()}
    for bot, old in earlier.rows.items():
        move = moves.setdefault(bot, Move(bot))
        move.earlier_place, move.earlier_elo = old.place, old.elo
    both = [bot for bot in now.rows if bot in earlier.rows]
    if now.points or earlier.points:
        for move in moves.values():
            _compare_points(move, now, earlier)
        return list(moves.values())
    # A bot that was broken in one of the runs would seem to move all the others.
    steady = [bot for bot in both if not (now.rows[bot].bound or earlier.rows[bot].bound)]
    bounded = {bot: c for bot, c in _changes(both, now, earlier).items() if bot not in steady}
    for bot, (change, is_clear) in (bounded | _changes(steady, now, earlier)).items():
        moves[bot].elo_change = round(change, 3) + 0.0
        moves[bot].clear_change = is_clear
    return list(moves.values())


def _compare_points(move: Move, now: _Side, earlier: _Side) -> None:
    """Fill in a bot's points, and their change against the opponents that it met in both runs."""
    bot, sides = move.bot, (now, earlier)
    move.points, move.earlier_points = (
        s.rows[bot].points if bot in s.rows else None for s in sides
    )
    present, past = (side.points.get(bot, {}) for side in sides)
    if shared := sorted(present.keys() & past.keys() - {bot}):
        move.points_change = round(fmean(present[other] - past[other] for other in shared), 9) + 0.0
        noise = (s.reach(bot, sum(s.crosstable[bot][o].games for o in shared)) for s in sides)
        move.clear_change = abs(move.points_change) > hypot(*noise)


def _changes(bots: Sequence[str], now: _Side, earlier: _Side) -> dict[str, tuple[float, bool]]:
    """Each bot's change in Elo beside the median bot's, and whether it is beyond luck.

    Both runs are rated again on the pairings that they share, each weighing the same in both.
    So neither another field nor another schedule moves a bot, even one that is in a cycle.
    """
    import numpy as np

    from arena.results.ratings import bradley_terry

    games, scores = np.zeros((2, 2, len(bots), len(bots)))
    for run, side in enumerate((now, earlier)):
        for (i, bot), (j, other) in permutations(enumerate(bots), 2):
            if met := side.crosstable[bot].get(other):
                games[run, i, j], scores[run, i, j] = met.games, met.score
    shared = games.min(axis=0) * min(now.distinct, earlier.distinct)
    if not shared.any():
        return {}
    share = shared / np.maximum(shared.sum(axis=1, keepdims=True), 1e-9)
    # The ranges rest on a fit with a deal won and a deal lost added, so it must show a change too.
    fits = np.array(
        [[bradley_terry(shared * run + added) for run in scores] for added in (0, share + share.T)]
    )
    changes = (fits[:, 0] - fits[:, 1]) * ELO_PER_NAT
    changes -= np.median(changes[:, shared.any(axis=1)], axis=1, keepdims=True)
    counted = (games * (shared > 0)).sum(axis=2)

    def is_clear(i: int, bot: str) -> bool:
        noise = hypot(now.reach(bot, counted[0, i]), earlier.reach(bot, counted[1, i]))
        return bool(abs(changes[:, i]).min() > noise)

    return {
        bot: (float(changes[0, i]), is_clear(i, bot))
        for i, bot in enumerate(bots)
        if shared[i].any()
    }


def movement_table(name: str, moves: Sequence[Move]) -> TextTable:
    by_points = any(move.points is not None for move in moves)
    unit, digits = ("points", 2) if by_points else ("Elo", 0)

    def figures(move: Move) -> list[Cell]:
        now, was, change = (
            (move.points, move.earlier_points, move.points_change)
            if by_points
            else (move.elo, move.earlier_elo, move.elo_change)
        )
        return [
            *(None if figure is None else f"{figure:z.{digits}f}" for figure in (now, was)),
            None if change is None else f"{change:+z.{digits}f}",
            None if change is None else "yes" if move.clear_change else "no",
        ]

    cells = [[m.bot, m.place, m.earlier_place, _step(m), *figures(m)] for m in moves]
    headers = ["Bot", "Place", "Was", "Moved", unit.title(), "Was", "Change", "Beyond noise"]
    note = (
        f"Change is in {unit}, on the pairings that both runs played, so a newcomer moves nobody."
    )
    if all(move.earlier_place is None for move in moves):
        note = "The earlier run has no games of this variant."
    return TextTable(headers, cells, f"{name}: since the earlier run", [note])


def _step(move: Move) -> str:
    if move.place is None or move.earlier_place is None:
        return "absent" if move.place is None else "new"
    climb = move.earlier_place - move.place
    return f"{'up' if climb > 0 else 'down'} {abs(climb)}" if climb else "same"
