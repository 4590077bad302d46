"""Scores, the Elo scale, and the ranges and tests for two bots' games with each other.

`counts` says how many deals gave the first bot each share of the points, from 0 to 1.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, MutableMapping, Sequence

from msgspec import Struct

MEAN = 1500.0
ELO_PER_NAT = 400 / math.log(10)
CONFIDENCE = 0.95
Z = 1.9599639845400536
"""Standard errors in half a range of `CONFIDENCE`. Every host would pay to import `statistics`."""
_SUREST = 1e-6

# Small stakes find small leads and large ones find sweeps, so the purse is split between them.
_STAKES = (0.95, 0.7, 0.4, 0.2, 0.1, 0.05, 0.025)
ELO_STEPS = (5, 10, 25, 60, 150)
ENOUGH = math.log(2 / (1 - CONFIDENCE))
"""The evidence for a verdict. The two wrong verdicts share the 5%."""

_SURELY_SHORT, _SURELY_NEAR, _NEAR = math.log(100), math.log(1000), 0.02


def half_points(places: Sequence[int], seat: int) -> int:
    """Two for each opponent that a seat outplaced and one for each tie, so that sums are exact."""
    own = places[seat]
    return sum((own < other) + (own <= other) for other in places) - 1


def score(places: Sequence[int], seat: int) -> float:
    """The share of its opponents that a seat outplaced, a tie counting half."""
    return half_points(places, seat) / (2 * (len(places) - 1))


def expected_score(lead: float) -> float:
    """What a bot scores against one that is `lead` Elo below it."""
    return 0.5 + 0.5 * math.tanh(lead / ELO_PER_NAT / 2)


def elo_lead(scored: float) -> float:
    """The lead that gives this score. It stops at 2,400 Elo, so that 0 and 1 stay finite."""
    scored = min(max(scored, _SUREST), 1 - _SUREST)
    return ELO_PER_NAT * math.log(scored / (1 - scored))


def classic_update(
    ratings: MutableMapping[str, float], bots: Sequence[str], places: Sequence[int], k_factor: float
) -> None:
    """Move `ratings` by one game. With more seats than two, the opponents share `k_factor`."""
    step = k_factor / (len(bots) - 1)
    before = [ratings[bot] for bot in bots]
    for one in range(1, len(bots)):
        for other in range(one):
            scored = ((places[one] < places[other]) + (places[one] <= places[other])) / 2
            change = step * (scored - expected_score(before[one] - before[other]))
            ratings[bots[one]] += change
            ratings[bots[other]] -= change


class HeadToHead(Struct, frozen=True):
    """The first bot's score and Elo lead, each with its 95% interval."""

    deals: int
    score: float
    low: float
    high: float

    @property
    def elo(self) -> float:
        return elo_lead(self.score)

    @property
    def elo_low(self) -> float:
        return elo_lead(self.low)

    @property
    def elo_high(self) -> float:
        return elo_lead(self.high)


def summarise(scores: Iterable[float] | Mapping[float, int]) -> HeadToHead:
    """`scores` has one share from 0 to 1 for each deal, or says how many deals had each share.

    The interval is widened by one deal swept each way: a few level deals prove little.
    """
    counts = Counter(scores)
    deals, score, _ = _moments(counts)
    counts.update((0.0, 1.0))
    size, centre, deviation = _moments(counts)
    reach = Z * deviation / math.sqrt(size)
    low, high = min(centre - reach, score), max(centre + reach, score)
    return HeadToHead(deals, score, max(low, 0.0), min(high, 1.0))


def _moments(counts: Counter[float]) -> tuple[int, float, float]:
    size = counts.total()
    if not size:
        return 0, 0.5, 0.0
    mean = math.fsum(score * times for score, times in counts.items()) / size
    squares = math.fsum((score - mean) ** 2 * times for score, times in counts.items())
    return size, mean, math.sqrt(squares / size)


def betting_evidence(counts: Mapping[float, int], side: int, mean: float = 0.5) -> float:
    """The log of what a purse of 1 has become by betting on every deal that the first bot scores
    above `mean` (`side` 1) or below it (-1). Unless it truly does, the chance that the purse ever
    reaches x is at most 1/x.
    """
    return (
        _evidence_above(counts, mean) if side > 0 else _evidence_above(_reversed(counts), 1 - mean)
    )


def reaches(counts: Mapping[float, int], threshold: float) -> bool | None:
    """Whether the first bot's true score reaches `threshold`. None if more deals are needed.

    However often it is asked, a bot at the threshold is refused at most one time in 100, and one
    that is 2 points short is accepted at most one time in 1,000.
    """
    if _evidence_above(_reversed(counts), max(1 - threshold, _SUREST)) >= _SURELY_SHORT:
        return False
    if _evidence_above(counts, max(threshold - _NEAR, threshold / 2)) >= _SURELY_NEAR:
        return True
    return None


def score_range(counts: Mapping[float, int]) -> tuple[float, float]:
    """A 95% range for the first bot's score that holds whenever the games stop.

    It is a confidence sequence: every score that the same bets, at the odds of that score, have
    not ruled out. So it leaves out a half just when `betting_evidence` is enough.
    """
    return _least_score(counts), 1 - _least_score(_reversed(counts))


def _least_score(counts: Mapping[float, int]) -> float:
    low, high = 0.0, 1.0
    for _ in range(30):
        mean = (low + high) / 2
        low, high = (mean, high) if _evidence_above(counts, mean) >= ENOUGH else (low, mean)
    return low


def _evidence_above(counts: Mapping[float, int], mean: float) -> float:
    purses = [
        math.fsum(n * math.log1p(stake * (score / mean - 1)) for score, n in counts.items())
        for stake in _STAKES
    ]
    return _log_of_mean(purses)


def _reversed(counts: Mapping[float, int]) -> dict[float, int]:
    reversed_counts: Counter[float] = Counter()
    for score, times in counts.items():
        reversed_counts[1 - score] += times
    return reversed_counts


def margin_evidence(counts: Mapping[float, int], margin: float, side: int) -> float:
    """The log-likelihood ratio of a lead above `margin` (`side` 1) or below it (-1), against a
    lead of just that. Any one alternative is blind halfway to the margin, so several are averaged.
    """
    return _log_of_mean(
        [gsprt_evidence(counts, margin, margin + side * step) for step in ELO_STEPS]
    )


def gsprt_evidence(counts: Mapping[float, int], elo0: float, elo1: float) -> float:
    """The exact generalised log-likelihood ratio of a lead of `elo1` against one of `elo0`."""
    return _misfit(counts, expected_score(elo0)) - _misfit(counts, expected_score(elo1))


def _misfit(counts: Mapping[float, int], mean: float) -> float:
    """The log-likelihood lost by the likeliest distribution on 0..1 that has this mean.

    That distribution divides each frequency by 1 + tilt * (score - mean), for the tilt that
    makes the loss greatest. At either end of the tilt's range it also weighs an unseen sweep.
    """
    gaps = [(score - mean, times) for score, times in counts.items() if times]
    low, high = -1 / (1 - mean), 1 / mean
    for _ in range(45):
        tilt = (low + high) / 2
        if math.fsum(times * gap / (1 + tilt * gap) for gap, times in gaps) > 0:
            low = tilt
        else:
            high = tilt
    return math.fsum(times * math.log1p(tilt * gap) for gap, times in gaps)


def _log_of_mean(logs: Sequence[float]) -> float:
    top = max(logs)
    return top + math.log(math.fsum(math.exp(log - top) for log in logs) / len(logs))
