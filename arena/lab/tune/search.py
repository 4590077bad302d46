"""Which params to try next, which to recommend, and how the score changes with each.

The search follows the idea of Rémi Coulom's CLOP. A quadratic is fitted to the trials. Those where
it is confidently below average lose weight, and it is fitted again, so that it need only be true
near the top. New trials are drawn by that weight.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from msgspec import Struct

from arena.lab.tune.output import Effect, Level
from arena.lab.tune.request import Param, Point
from arena.stats import CONFIDENCE

_MOST_STEPS = 50

# Coulom's H: a place that is this many standard errors below average has 1/e of the weight.
_WHILE_SEARCHING, _AT_THE_END = 3.0, 1.5
_SD_MEAN, _SD_ALONE, _SD_PAIR = 3.0, 2.0, 1.0  # the priors, in logits
_MOST_FITS = 30
_SETTLED = 0.99
_STEPS = 40
_CANDIDATES = 1000
_SHORT_LIST = 4

_MOST_KNOTS = 17
_BENDS = 1.5
_SIZES = 0.001, 0.15, 0.4, 1.0, 3.0  # of a curve, in logits. The first stands for no effect
_CLEAR = 2.0  # the trials must be e² times likelier with an effect than with none
_DRAWS = 1000  # of the curves that the trials allow
_TAILS = (1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2
_NEGLIGIBLE = 0.05  # of the score


class _Fit(Struct, frozen=True):
    coefficients: np.ndarray
    covariance: np.ndarray
    evidence: float
    """The log of how likely the scores are under this prior, by Laplace's approximation."""


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))


def _fit_logistic(
    terms: np.ndarray, scores: np.ndarray, games: np.ndarray, precision: np.ndarray
) -> _Fit:
    """Fit a Bayesian logistic regression by Newton's method.

    Each row of `terms` has a score from 0 to 1 in its `games`. `precision` is the prior's.
    """

    def cost(coefficients: np.ndarray) -> float:
        logits = terms @ coefficients
        misfit = games @ (np.logaddexp(0, logits) - scores * logits)
        return float(misfit + coefficients @ precision @ coefficients / 2)

    found = np.zeros(terms.shape[1])
    for _ in range(_MOST_STEPS):
        expected = sigmoid(terms @ found)
        curvature = (terms.T * (games * expected * (1 - expected))) @ terms + precision
        slope = terms.T @ (games * (scores - expected)) - precision @ found
        step = np.linalg.solve(curvature, slope)
        if step @ slope < 1e-6:
            break
        while cost(found + step) > cost(found):  # Newton's step can overshoot
            step /= 2
        found += step
    narrowing = np.linalg.slogdet(curvature)[1] - np.linalg.slogdet(precision)[1]
    return _Fit(found, np.linalg.inv(curvature), -cost(found) - narrowing / 2)


class Trials(Struct, frozen=True):
    """The points tried so far, and their scores."""

    params: Sequence[Param]
    games: int
    """In each trial."""
    points: list[Point] = []
    scores: list[float] = []


def propose(trials: Trials, count: int, rng: np.random.Generator) -> list[Point]:
    """Draw the next points to try: evenly at first, and then from the good region."""
    if trials.points:
        return list(_Region(trials, _WHILE_SEARCHING).draw(count, rng).tolist())
    spread_out = [
        (rng.permutation(count) + rng.random(count)) / count * len(param.values)
        for param in trials.params
    ]
    return list(np.column_stack(spread_out).astype(int).tolist())


def recommend(trials: Trials, rng: np.random.Generator) -> Point:
    """The centre of the good region, which luck moves far less than it moves the fit's top."""
    region = _Region(trials, _AT_THE_END)
    points = region.draw(_CANDIDATES, rng)
    coded = region.coded(points)
    centre = [
        int(((code - drawn.mean(axis=0)) ** 2).sum(axis=1).argmin())
        for code, drawn in zip(region.codes, coded)
    ]
    heights = region.log_weights(points)
    good = heights >= np.median(heights)
    if region.log_weights(np.array([centre]))[0] >= heights[good].min() - 1:
        return centre
    # The centre of two hills is the valley between them.
    distances = np.hstack([drawn - drawn.mean(axis=0) for drawn in coded]) ** 2
    return list(points[good][distances[good].sum(axis=1).argmin()].tolist())


class _Region:
    """A weight for every point: 1, less where it is known to be poor."""

    def __init__(self, trials: Trials, caution: float) -> None:
        self._is_range = [param.scale != "listed" for param in trials.params]
        self.codes = [
            param.places()[:, None] if is_range else np.eye(len(param.values))
            for param, is_range in zip(trials.params, self._is_range)
        ]
        """For each param, a row of numbers for each of its values."""
        self._tried = np.array(trials.points)
        self._weights = np.ones(len(self._tried))
        terms, spreads = self._terms(self._tried)
        self._cuts = np.zeros((len(spreads), 1))
        """Each column is a quadratic, and a point's log weight is the least of them."""
        scores, prior = np.array(trials.scores), np.diag(spreads**-2)
        for _ in range(_MOST_FITS):
            games = trials.games * self._weights
            cut = _fit_logistic(terms, scores, games, prior).coefficients
            mean = _fit_logistic(terms[:, :1], scores, games, prior[:1, :1])
            cut[0] -= mean.coefficients[0]
            cut /= caution * mean.covariance[0, 0] ** 0.5
            weights = np.minimum(self._weights, np.exp(np.minimum(terms @ cut, 0)))
            if weights.sum() >= _SETTLED * self._weights.sum():
                break
            self._weights, self._cuts = weights, np.column_stack([self._cuts, cut])

    def coded(self, points: np.ndarray) -> list[np.ndarray]:
        return [code[column] for code, column in zip(self.codes, points.T)]

    def _terms(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The quadratic's terms at each point, and the prior's spread for each term."""
        coded = list(zip(self.coded(points), self._is_range))
        alone = np.hstack([np.hstack([x, x * x]) if is_range else x for x, is_range in coded])
        pairs = [a * b for (a, one), (b, other) in combinations(coded, 2) if one or other]
        # Two lists would need a term for every pair of their values, so only short ones get them.
        lists = [x for x, is_range in coded if not is_range and x.shape[1] <= _SHORT_LIST]
        pairs += [a * b[:, [i]] for a, b in combinations(lists, 2) for i in range(b.shape[1])]
        terms = np.hstack([np.ones((len(points), 1)), alone, *pairs])
        spreads = np.full(terms.shape[1], _SD_PAIR)
        spreads[0], spreads[1 : 1 + alone.shape[1]] = _SD_MEAN, _SD_ALONE
        return terms, spreads

    def log_weights(self, points: np.ndarray) -> np.ndarray:
        return np.asarray((self._terms(points)[0] @ self._cuts).min(axis=1))

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Points by their weight: each starts at a trial, and wanders by Metropolis's rule."""
        sizes = np.array([len(code) for code in self.codes])
        points = rng.choice(self._tried, count, p=self._weights / self._weights.sum())
        heights = self.log_weights(points)
        for _ in range(_STEPS):
            moved, column = points.copy(), rng.integers(len(sizes), size=count)
            moved[np.arange(count), column] = rng.integers(sizes[column])
            reached = self.log_weights(moved)
            taken = reached - heights > -rng.exponential(size=count)
            points[taken], heights[taken] = moved[taken], reached[taken]
        return np.asarray(points)


def effects(trials: Trials, best: Point, rng: np.random.Generator) -> list[Effect]:
    """Fit a free curve to each param, all at once.

    The search's quadratic holds only near the top, and a plain average by value would credit one
    param with what the others had reached by then.
    """
    knots = [_knots(param, own) for param, own in zip(trials.params, best)]
    ends = np.cumsum([1, *map(len, knots)])

    def terms(points: np.ndarray) -> np.ndarray:
        """Between two knots a curve is straight."""
        shares = [
            np.interp(column, own, unit)
            for own, column in zip(knots, points.T)
            for unit in np.eye(len(own))
        ]
        return np.column_stack([np.ones(len(points)), *shares])

    tried, scores = terms(np.array(trials.points)), np.array(trials.scores)

    def fit_with(sizes: Sequence[float]) -> _Fit:
        prior = np.eye(ends[-1]) / _SD_MEAN**2
        for param, own, size, start, end in zip(trials.params, knots, sizes, ends, ends[1:]):
            prior[start:end, start:end] = np.linalg.inv(_likeness(param, own)) / size**2
        return _fit_logistic(tried, scores, np.full(len(scores), trials.games), prior)

    # The trials say how large each curve is, so that luck is not drawn as hills and valleys.
    # But none is taken to be tiny: that would rule out an effect without the games to do so.
    sizes, clear = [_SIZES[2]] * len(knots), []
    for i in range(len(knots)):
        evidence = [fit_with([*sizes[:i], size, *sizes[i + 1 :]]).evidence for size in _SIZES]
        sizes[i] = _SIZES[2 + int(np.argmax(evidence[2:]))]
        clear.append(bool(max(evidence) - evidence[0] > _CLEAR))
    fit = fit_with(sizes)
    curves = rng.multivariate_normal(fit.coefficients, fit.covariance, _DRAWS, method="eigh")

    found = []
    for column, (param, own) in enumerate(zip(trials.params, knots)):
        points = np.tile(best, (len(own), 1))
        points[:, column] = own
        rows = terms(points)
        drawn = sigmoid(curves @ rows.T)
        bands = np.vstack([sigmoid(rows @ fit.coefficients), np.quantile(drawn, _TAILS, axis=0)])
        levels = [Level(param.values[i], *band) for i, band in zip(own, bands.T.round(4).tolist())]
        most = round(float(np.quantile(np.ptp(drawn, axis=1), CONFIDENCE)), 4)
        verdict = "matters" if clear[column] else "negligible" if most < _NEGLIGIBLE else "unknown"
        found.append(Effect(param.name, param.scale, clear[column], verdict, most, levels))
    return found


def _likeness(param: Param, knots: list[int]) -> np.ndarray:
    """How alike the curve is at two knots before any trial: Matérn's kernel, for a range."""
    if param.scale == "listed":
        return np.eye(len(knots))
    apart = _BENDS * abs(np.subtract.outer(param.places()[knots], param.places()[knots]))
    return np.asarray((1 + apart) * np.exp(-apart) + 1e-6 * np.eye(len(knots)))


def _knots(param: Param, best: int) -> list[int]:
    size = len(param.values)
    if param.scale == "listed" or size <= _MOST_KNOTS:
        return list(range(size))
    evenly = abs(param.places() - np.linspace(-1, 1, _MOST_KNOTS)[:, None]).argmin(axis=1)
    return sorted({best, *evenly.tolist()})
