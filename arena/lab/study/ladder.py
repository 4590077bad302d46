"""What thinking buys in a game: `mcts` at doubling strengths, each playing each other."""

from collections.abc import Callable, Sequence
from itertools import combinations
from math import hypot

import numpy as np
from msgspec import Struct

from arena.lab.estimates import Estimate
from arena.lab.line_up import LineUp
from arena.results.manifest import Finding
from arena.results.ranges import Floats, chances, laplacian
from arena.results.ratings import PRIOR, bradley_terry
from arena.stats import ELO_PER_NAT, Z

FOOT = 8
"""The steps of the weakest, which is hardly better than chance."""
_PRIOR = PRIOR / 25
"""Just enough to keep a sweep finite. A ladder may be far longer than a field of entrants."""


class Rung(Struct, frozen=True):
    steps: int
    rating: Estimate
    """In Elo above the foot."""


def climb(line_up: LineUp, rungs: int, deals: int, tick: Callable[[], None]) -> list[Rung]:
    """Play so many `deals` between each two rungs."""
    listing = line_up.catalog.bot("mcts")
    bots = [listing.enter(f"mcts-{FOOT << n}", {"steps": FOOT << n}) for n in range(rungs)]
    for bot in bots:  # it is known to play, and its probes would cost as much as a small ladder
        line_up.runner.set_probe_result(bot, line_up.variant, Finding())
    points, games = np.zeros((rungs, rungs)), deals * line_up.variant.rules.seats
    pairs = list(combinations(reversed(range(rungs)), 2))  # the slowest first, for the workers
    scores = line_up.scores([(bots[high], bots[low]) for high, low in pairs], deals, tick=tick)
    for (high, low), score in zip(pairs, scores):
        points[high, low], points[low, high] = score.value * games, (1 - score.value) * games
    return rate(points)


def rate(points: Floats) -> list[Rung]:
    """The rungs, from what each took from each. The ranges take every game as a coin."""
    strength = bradley_terry(points, _PRIOR)
    expected, each = chances(strength), np.eye(len(points))
    precision = laplacian((points + points.T) * expected * expected.T) + _PRIOR * each
    leads = each - each[0]
    margins = Z * np.sqrt((leads @ np.linalg.solve(precision, leads.T)).diagonal())
    figures = ELO_PER_NAT * np.column_stack([leads @ strength, margins])
    return [Rung(FOOT << n, _around(*figure)) for n, figure in enumerate(figures.tolist())]


def difference(ladder: Sequence[Rung], other: Sequence[Rung]) -> Estimate:
    """How much higher the top of one ladder is than that of another."""
    tops = ladder[-1].rating, other[-1].rating
    margin = hypot(*[(top.high or 0) - top.value for top in tops])
    return _around(tops[0].value - tops[1].value, margin)


def _around(elo: float, margin: float) -> Estimate:
    return Estimate(round(elo), round(elo - margin), round(elo + margin))
