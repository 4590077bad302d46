"""Means, shares and percentiles with 95% ranges."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean

from msgspec import Struct
from msgspec.structs import astuple

from arena.results.ranges import student
from arena.stats import Z, summarise


class Estimate(Struct, frozen=True):
    """A figure and its 95% range. A bound is None where there are too few deals to give one."""

    value: float
    low: float | None
    high: float | None

    def is_above(self, level: float) -> bool:
        """Whether the whole range is."""
        return self.low is not None and self.low > level

    def is_below(self, level: float) -> bool:
        return self.high is not None and self.high < level


class Mean:
    """A running mean of one number for each deal."""

    def __init__(self, values: Sequence[float] = ()) -> None:
        self.deals = len(values)
        self.total: float = sum(values)
        self.squares: float = sum(value * value for value in values)

    def add(self, value: float) -> None:
        self.deals += 1
        self.total += value
        self.squares += value * value

    @property
    def value(self) -> float:
        return self.total / self.deals

    @property
    def variance(self) -> float:
        """Of the mean, which needs two deals."""
        return max(self.squares - self.total * self.value, 0) / (self.deals - 1) / self.deals

    def margin(self, errors: float = Z) -> float:
        """How far off the mean may be, at so many standard `errors`. It needs two deals."""
        return student(errors, self.deals - 1) * math.sqrt(self.variance)

    def estimate(self) -> Estimate:
        """For amounts that cannot be negative and have a long upper tail, as lengths do."""
        if self.deals < 2:
            return Estimate(self.value, None, None)
        if not self.total:
            return Estimate(0, 0, share(0, self.deals).high)
        return _on_log_scale(self.value, self.variance / self.value**2, self.deals)


def score_of(deals: Iterable[float]) -> Estimate:
    """Estimate a score from each deal's share, or from a `Counter` of them."""
    summary = summarise(deals)
    return Estimate(summary.score, summary.low, summary.high)


def span_of(values: Sequence[float]) -> tuple[float, float]:
    """A least value and a width that put all `values` between 0 and 1. Scores stay as they are."""
    least = min([0, *values])
    return least, max([1, *values]) - least


def mean_of(deals: Sequence[float]) -> Estimate:
    """Estimate the mean of each deal's score or points."""
    least, width = span_of(deals)
    scaled = score_of((taken - least) / width for taken in deals)
    return Estimate(*(least + width * figure for figure in astuple(scaled)))


def total_of(parts: Iterable[tuple[float, Estimate]]) -> Estimate:
    """Estimate a sum of independent figures, each times its weight, which may be negative."""
    value = below = above = 0.0
    for weight, part in parts:
        middle, *ends = (weight * figure for figure in astuple(part))
        value += middle
        below = math.hypot(below, middle - min(ends))
        above = math.hypot(above, max(ends) - middle)
    return Estimate(value, value - below, value + above)


def paired_gain(after: Sequence[float], before: Sequence[float]) -> Estimate:
    """Estimate the mean gain in score or points on the same deals, whose luck cancels out."""
    _, width = span_of([*after, *before])
    half = summarise((1 + (a - b) / width) / 2 for a, b in zip(after, before, strict=True))
    gain = fmean(after) - fmean(before)
    return Estimate(gain, width * (2 * half.low - 1), width * (2 * half.high - 1))


def ratio(top: Mean, bottom: Mean) -> Estimate:
    """Estimate the ratio of two independent positive means."""
    value, deals = top.value / bottom.value, min(top.deals, bottom.deals)
    if deals < 2:
        return Estimate(value, None, None)
    return _on_log_scale(value, sum(m.variance / m.value**2 for m in (top, bottom)), deals)


def share(value: float, deals: int) -> Estimate:
    """Estimate a share by Wilson's interval, which allows that a deal's games all end alike."""
    weight = Z * Z / deals
    centre = (value + weight / 2) / (1 + weight)
    margin = Z * math.sqrt((value * (1 - value) + weight / 4) / deals) / (1 + weight)
    return Estimate(value, centre - margin if value else 0, centre + margin if value < 1 else 1)


def quantile(lengths: Counter[int], level: float, deals: int) -> Estimate:
    """Estimate a percentile by order statistics, which assume nothing of the shape."""

    def at(level: float) -> int:
        wanted = level * lengths.total() - 1e-9
        for length in sorted(lengths):
            wanted -= lengths[length]
            if wanted <= 0:
                break
        return length

    margin = Z * math.sqrt(level * (1 - level) / deals) + 0.5 / deals
    return Estimate(
        at(level),
        at(level - margin) if level - margin > 0 else None,
        at(level + margin) if level + margin < 1 else None,
    )


def _on_log_scale(value: float, relative_variance: float, deals: int) -> Estimate:
    factor = math.exp(student(Z, deals - 1) * math.sqrt(relative_variance))
    return Estimate(value, value / factor, value * factor)
