"""Two bots' games with each other, summed up from the first one's score on each deal."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from statistics import NormalDist

from msgspec import Struct

from arena.ratings.scale import CONFIDENCE, ELO_PER_NAT, elo_lead

Z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)


class HeadToHead(Struct, frozen=True):
    """The first bot's score and Elo lead, each with its 95% interval."""

    deals: int
    score: float
    low: float
    high: float
    spread: float
    """The standard deviation of one deal's score."""

    @property
    def elo(self) -> float:
        return elo_lead(self.score)

    @property
    def elo_low(self) -> float:
        return elo_lead(self.low)

    @property
    def elo_high(self) -> float:
        return elo_lead(self.high)

    @property
    def normalised_elo(self) -> float:
        """The lead in units of the game's own noise, for comparing one game with another."""
        return (self.score - 0.5) * math.sqrt(2) * ELO_PER_NAT / self.spread if self.spread else 0.0


def summarise(scores: Iterable[float] | Mapping[float, int], *, padded: bool = True) -> HeadToHead:
    """`scores` has one share from 0 to 1 for each deal, or says how many deals had each share.

    Padding widens the interval by one deal swept each way: a few level deals prove little.
    """
    counts = Counter(scores)
    deals, score, spread = _moments(counts)
    if padded:
        counts.update((0.0, 1.0))
    size, centre, deviation = _moments(counts)
    reach = Z * deviation / math.sqrt(size) if size else 0.5
    low, high = min(centre - reach, score), max(centre + reach, score)
    return HeadToHead(deals, score, max(low, 0.0), min(high, 1.0), spread)


def _moments(counts: Counter[float]) -> tuple[int, float, float]:
    size = counts.total()
    if not size:
        return 0, 0.5, 0.0
    mean = math.fsum(score * times for score, times in counts.items()) / size
    squares = math.fsum((score - mean) ** 2 * times for score, times in counts.items())
    return size, mean, math.sqrt(squares / size)
