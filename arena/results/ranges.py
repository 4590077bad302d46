"""From standard errors to ranges and rank ranges, for ratings and for points alike."""

from functools import cache, lru_cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arena.stats import CONFIDENCE, Z

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]

_STEPS = 4000
_RANK_CONFIDENCE = 0.97  # on a few deals the widest of many gaps strays more than theory says
_HOPELESS = 1000  # times the deals played so far


class Ranking(NamedTuple):
    """One group of bots. Every array is in the order of `bots`."""

    bots: Ints
    clearness: Floats
    """The lead of each bot over each other, where 1 is just enough to be sure of."""
    deals: Floats

    def places(self) -> tuple[Ints, Ints]:
        """The best and the worst place that each bot may deserve."""
        ahead = self.clearness > 1
        return 1 + ahead.sum(axis=0), len(ahead) - ahead.sum(axis=1)

    def more_deals(self, one: int, other: int) -> int | None:
        """About how many more deals would settle a race if the gap held. None if it is level."""
        squared = float(self.clearness[one, other]) ** 2
        if squared * _HOPELESS < 1:
            return None
        needed = min(self.deals[one], self.deals[other]) * (1 / squared - 1)
        return max(1, round(float(f"{needed:.2g}")))


@cache
def max_t(bots: int, confidence: float = CONFIDENCE) -> float:
    """The standard errors within which the widest gap among equal bots stays so often.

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
        low, high = (width, high) if covered < confidence else (low, width)
    return high / 2**0.5


@lru_cache(4096)
def student(normal: float, freedom: float) -> float:
    """The t that leaves as much in its upper tail as `normal` does in a normal distribution's.

    With t = sqrt(freedom) * tan(angle), the density of the angle is cos(angle) ** (freedom - 1).
    """
    edges = np.linspace(min(np.pi / 2, 9 / freedom**0.5), 0, _STEPS + 1)
    tails = np.append(0, np.cos((edges[1:] + edges[:-1]) / 2) ** (freedom - 1)).cumsum()
    angle = np.interp(2 * NormalDist().cdf(-normal), tails / tails[-1], edges)
    return float(freedom**0.5 * np.tan(angle))


def widened(normal: float, freedom: Floats) -> Floats:
    """Student's t in place of `normal`, for each bot."""
    return np.array([student(normal, each) for each in freedom.tolist()])


def sure_gaps(covariance: Floats, freedom: Floats) -> Floats:
    """For each two bots of a table, the least gap between them that is sure."""
    size = len(freedom)
    each = widened(max_t(size, _RANK_CONFIDENCE) if size > 2 else Z, freedom)
    error = np.sqrt(np.maximum(resistances(covariance), 1e-12))
    return np.asarray(error * np.maximum(each[:, None], each))


def laplacian(weights: Floats) -> Floats:
    """The matrix with each row's sum on the diagonal, less `weights`."""
    matrix: Floats = np.diag(weights.sum(axis=1)) - weights
    return matrix


def resistances(inverse: NDArray[np.floating]) -> Floats:
    """From the covariance of the bots' figures, the variance of each two's difference."""
    return np.asarray(inverse.diagonal()[:, None] + inverse.diagonal() - 2 * inverse)


def chances(strength: Floats, stretch: Floats | float = 1.0) -> Floats:
    """What each bot is expected to score against each other, given strengths as log-odds."""
    return 0.5 + 0.5 * np.tanh(stretch * (strength[:, None] - strength) / 2)
