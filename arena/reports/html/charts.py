"""Where things go in a page's charts and crosstables."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import accumulate, permutations
from typing import Any

from msgspec import Struct

from arena.reports.html.replays import packed
from arena.reports.standings import points_cells, whole_percent
from arena.results.standings import Analysis, StandingsRow
from arena.text import printable

NAMED_LINES = 8
_FAINT_LINES = 40
_BARS = 40


class Axis(Struct, frozen=True):
    """A chart's scale, with round numbers for ticks."""

    low: float
    high: float
    ticks: list[float]

    @classmethod
    def over(cls, low: float, high: float, ticks: int = 7, finest: float = 1) -> "Axis":
        step = finest * _round_step((high - low) / ticks / finest)
        if high - low < step:
            low, high = low - step / 2, high + step / 2
        numbers = range(math.ceil(low / step), math.floor(high / step) + 1)
        return cls(low, high, [round(number * step, 9) for number in numbers])

    def at(self, value: float) -> float:
        return round(min(max(100 * (value - self.low) / (self.high - self.low), 0), 100), 1)


def _round_step(least: float) -> int:
    """The first of 1, 2, 5, 10, 20... that is at least `least`."""
    power: int = 10 ** math.floor(math.log10(max(least, 1)))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)


def rating_axis(rows: Sequence[StandingsRow]) -> Axis:
    low, high = min(row.merit.low for row in rows), max(row.merit.high for row in rows)
    margin = (high - low) / 25
    return Axis.over(low - margin, high + margin, finest=0.01 if high - low < 7 else 1)


def points_axis(table: Mapping[str, Mapping[str, float]]) -> Axis:
    """From the fewest mean points that one bot took against another, to the most."""
    means = [mean for own in table.values() for mean in own.values()]
    return Axis.over(min(means, default=0), max(means, default=0), finest=0.01)


class Bar(Struct, frozen=True):
    first: int
    last: int
    games: int
    height: float


class Lengths(Struct, frozen=True):
    """How long a variant's games took, in rounds."""

    median: int
    mean: float
    p95: int
    longest: int
    bars: list[Bar]
    beyond: int
    """Games too long for the histogram. A few of them would flatten the rest."""
    axis: Axis

    @classmethod
    def of(cls, games: Counter[int]) -> "Lengths":
        rounds = sorted(games)
        so_far = list(accumulate(games[length] for length in rounds))

        def percentile(percent: int) -> int:
            return rounds[bisect_left(so_far, percent * so_far[-1] / 100)]

        reach = min(rounds[-1], 3 * percentile(95), percentile(99))
        width = _round_step(reach / _BARS)
        counts = [0] * max(-(-reach // width), 1)
        for length in rounds:
            if (bar := max(length - 1, 0) // width) < len(counts):
                counts[bar] += games[length]
        return cls(
            median=percentile(50),
            mean=sum(length * games[length] for length in rounds) / so_far[-1],
            p95=percentile(95),
            longest=rounds[-1],
            bars=[
                Bar(i * width + 1, (i + 1) * width, n, round(100 * n / max(counts), 1))
                for i, n in enumerate(counts)
            ],
            beyond=so_far[-1] - sum(counts),
            axis=Axis.over(0, width * len(counts)),
        )


class RatingLine(Struct, frozen=True):
    bot: str
    last: float
    points: str


class RatingHistory(Struct, frozen=True):
    """A ladder's ratings as it went on, the best at the end first."""

    lines: list[RatingLine]
    deals: Axis
    ratings: Axis
    bots: int

    @classmethod
    def of(cls, course: Mapping[str, Any]) -> "RatingHistory | None":
        deals, ratings = course["deals"], course["ratings"]
        if len(deals) < 2 or not ratings:
            return None
        every = [rating for line in ratings.values() for rating in line]
        across, up = Axis.over(0, deals[-1]), Axis.over(min(every) - 5, max(every) + 5)
        bots = sorted(ratings, key=lambda bot: -ratings[bot][-1])
        rest = bots[NAMED_LINES:]
        lines = [
            RatingLine(
                bot,
                ratings[bot][-1],
                " ".join(
                    f"{across.at(x):g},{100 - up.at(y):.1f}" for x, y in zip(deals, ratings[bot])
                ),
            )
            for bot in bots[:NAMED_LINES] + rest[:: len(rest) // _FAINT_LINES + 1]
        ]
        return cls(lines, across, up, len(bots))


def shade(score: float) -> int:
    """The colour step of a score, from 0 to 10. Steps are finer near 50%, where most scores lie."""
    step = bisect_left((0.015, 0.05, 0.11, 0.2, 0.33), round(abs(score - 0.5), 6))
    return 5 + step if score > 0.5 else 5 - step


def own_cells(analysis: Analysis, bot: str) -> dict[str, tuple[int, str]]:
    """By opponent, the shade and the text of what a bot took: its points, or else its score."""
    if own := analysis.points_against.get(bot):
        scale, texts = points_axis({bot: own}), points_cells({bot: own})[bot]
        return {other: (shade(scale.at(mean) / 100), texts[other]) for other, mean in own.items()}
    met = analysis.crosstable.get(bot, {})
    return {other: (shade(m.score), f"{whole_percent(m.score)}%") for other, m in met.items()}


def repeating_pairs(analysis: Analysis) -> set[tuple[str, str]]:
    """The pairs of bots, both ways round, that sat at a table whose games were all repeats."""
    return {pair for table in analysis.repeats for pair in permutations(table, 2)}


def packed_crosstable(rows: Sequence[StandingsRow], analysis: Analysis) -> str:
    """Pack a crosstable for the script. A score is a whole per cent, or null if they never met.

    In a table that goes by points, it is how far those are from the fewest to the most.
    """
    met = [[analysis.crosstable[row.bot].get(other.bot) for other in rows] for row in rows]
    numbers = {row.bot: number for number, row in enumerate(rows)}
    scores, points = [[one and whole_percent(one.score) for one in row] for row in met], None
    if table := analysis.points_against:
        scale, texts = points_axis(table), points_cells(table)
        points = [list(map(texts[bot].get, numbers)) for bot in numbers]
        means = (map(table[bot].get, numbers) for bot in numbers)
        scores = [[None if m is None else round(scale.at(m)) for m in row] for row in means]
    return packed(
        {
            "bots": [printable(row.bot) for row in rows],
            "scores": scores,
            "points": points,
            "games": [[one and one.games for one in row] for row in met],
            "repeats": [[numbers.get(bot) for bot in table] for table in analysis.repeats],
            "shades": [shade(percent / 100) for percent in range(101)],
        }
    )
