"""How sure the order is: intervals, rank ranges, close races and cycles."""

from functools import cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from arena.ratings.fit import Ratings
from arena.ratings.head_to_head import Z
from arena.ratings.scale import CONFIDENCE
from arena.ratings.scorebook import Floats, Ints
from arena.ratings.student import student

_SPARE = 4  # the padding steadies a variance about as much as this many observations would
_HOPELESS = 1000  # times the deals played so far


class Ranking(NamedTuple):
    """One group of bots. Every array is in the order of `bots`."""

    bots: Ints
    low: Floats
    high: Floats
    best: Ints
    worst: Ints
    clearness: Floats
    """The lead of each bot over each other, where 1 is just enough to be sure of."""
    deals: Floats

    def more_deals(self, one: int, other: int) -> int | None:
        """About how many more deals would settle a race if the gap held. None if it is level."""
        squared = float(self.clearness[one, other]) ** 2
        if squared * _HOPELESS < 1:
            return None
        needed = min(self.deals[one], self.deals[other]) * (1 / squared - 1)
        return max(1, round(float(f"{needed:.2g}")))


@cache
def max_t(bots: int) -> float:
    """The standard errors by which the widest gap among equal bots stays 95% of the time.

    This is Tukey and Kramer's value, from the range of normal variables. It needs no
    simulation, so it cannot depend on the bots' names or order.
    """
    grid = np.linspace(-9, 9, 3601)
    density = np.exp(-(grid**2) / 2) / np.sqrt(2 * np.pi)
    below = np.array(list(map(NormalDist().cdf, grid.tolist())))
    low, high = 0.0, 12.0
    for _ in range(30):
        width = (low + high) / 2
        within = (np.interp(grid + width, grid, below) - below) ** (bots - 1)
        covered = bots * (density * within).sum() * (grid[1] - grid[0])
        low, high = (width, high) if covered < CONFIDENCE else (low, width)
    return high / 2**0.5


def _widened(normal: float, observations: Floats) -> Floats:
    return np.array([student(normal, n + _SPARE) for n in observations.tolist()])


def rank(ratings: Ratings, group: Ints) -> Ranking:
    elo, centre, deals = ratings.elo[group], ratings.centre[group], ratings.deals[group]
    covariance = ratings.covariance[np.ix_(group, group)]
    variance = covariance.diagonal()
    reach = _widened(Z, ratings.observations[group]) * np.sqrt(variance)
    error = np.sqrt(np.maximum(variance[:, None] + variance - 2 * covariance, 1e-12))
    errors_needed = _widened(max_t(len(group)), ratings.observations[group])
    needed = error * np.maximum(errors_needed[:, None], errors_needed)
    clearness = (centre[:, None] - centre) / needed
    # A lead is no clear one if the two fits disagree about whose it is.
    clearness[(abs(clearness) > 1) & (clearness * (elo[:, None] - elo) <= 0)] = 0
    ahead = clearness > 1
    low, high = np.minimum(centre - reach, elo), np.maximum(centre + reach, elo)
    best, worst = 1 + ahead.sum(axis=0), len(group) - ahead.sum(axis=1)
    return Ranking(group, low, high, best, worst, clearness, deals)


def cycles(met: Floats, net: Floats, net_squares: Floats, most: int) -> list[tuple[int, int, int]]:
    """Up to `most` threes in which each bot surely beats the next, the surest first.

    A win is sure when it stands out from the pair's own deals, allowing for every pair that met.
    """
    pairs = np.count_nonzero(met) // 2
    if pairs < 3:
        return []
    sureness = net / np.sqrt(np.maximum(net_squares, 1))
    beats = sureness > NormalDist().inv_cdf(1 - (1 - CONFIDENCE) / (2 * pairs))
    found: list[tuple[float, tuple[int, int, int]]] = []
    for a in range(len(met)):
        prey, hunters = np.flatnonzero(beats[a, a:]) + a, np.flatnonzero(beats[a:, a]) + a
        for i, j in zip(*np.nonzero(beats[np.ix_(prey, hunters)])):
            b, c = int(prey[i]), int(hunters[j])
            found.append((-min(sureness[a, b], sureness[b, c], sureness[c, a]), (a, b, c)))
        found = sorted(found)[:most]
    return [cycle for _, cycle in found]
