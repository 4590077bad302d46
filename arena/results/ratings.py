"""Bradley-Terry ratings, their ranges and rank ranges, and cycles."""

from collections.abc import Collection, Sequence
from itertools import combinations
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arena.results.allowance import Allowance, company
from arena.results.ranges import (
    Floats,
    Ints,
    Ranking,
    chances,
    laplacian,
    resistances,
    sure_gaps,
    widened,
)
from arena.results.tally import Tally
from arena.stats import CONFIDENCE, ELO_PER_NAT, Z

PRIOR_ELO = 400.0
PRIOR = (ELO_PER_NAT / PRIOR_ELO) ** 2
"""The precision of the Gaussian prior on a strength."""

_LEAST_SPREAD = 15 / ELO_PER_NAT  # smaller spreads are mostly noise, and are not compared
_WEAKER = 16  # times the prior, for a fit that the padding already keeps finite
_WEAKER_IF_UNEVEN = 4  # errors add up along a chain of pairings, which the padding cannot stop
_SPARE = 6  # the padding steadies a variance about as much as this many observations would
_WILSON = 2 * ELO_PER_NAT  # Wilson's interval, in Elo, grows as the arcsinh of errors over this


class Ratings(NamedTuple):
    """Elo above the mean of each bot's group."""

    elo: Floats
    centres: Floats
    """The fits on which ranges and comparisons rest. What is said must hold of each."""
    covariance: Floats
    deals: Floats
    freedom: Floats
    """The degrees of freedom of each bot's variance."""
    groups: list[Ints]
    """Bots linked by games, directly or through others. A bot with no games is in none."""
    by_schedule: float = 0.0
    """The share of the variance that more of the same pairings would not take away."""

    def ranges(self) -> tuple[Floats, Floats]:
        """The ends of the 95% ranges."""
        errors = widened(Z, self.freedom) * np.sqrt(np.maximum(self.covariance.diagonal(), 0))
        reach = _WILSON * np.arcsinh(errors / _WILSON)
        low, high = self.centres.min(axis=0) - reach, self.centres.max(axis=0) + reach
        return np.minimum(low, self.elo), np.maximum(high, self.elo)

    def rank(self, group: Ints) -> Ranking:
        """Compare every two ratings of one group."""
        elo, centres = self.elo[group], self.centres[:, group]
        needed = sure_gaps(self.covariance[np.ix_(group, group)], self.freedom[group])
        leads = _WILSON * np.sinh((centres[:, :, None] - centres[:, None]) / _WILSON)
        clearness = np.clip(0, leads.min(axis=0), leads.max(axis=0)) / needed
        # A lead is no clear one if the ratings themselves disagree about whose it is.
        clearness[(abs(clearness) > 1) & (clearness * (elo[:, None] - elo) <= 0)] = 0
        return Ranking(group, clearness, self.deals[group])


def bradley_terry(points: Floats, prior: float = PRIOR, stretch: Floats | float = 1.0) -> Floats:
    """The strengths, as log-odds with mean 0, at which each bot is expected to score what it did.

    `points` is what each bot took from each. It may be a stack with a layer for each variant,
    in which a gap in strength counts `stretch` times.
    """
    points = points.reshape(-1, *points.shape[-2:])
    games = points + _mirrored(points)
    strength = np.zeros(points.shape[1])

    def cost(trial: Floats) -> float:
        misfit = points / stretch * np.logaddexp(0, stretch * (trial - trial[:, None]))
        return float(misfit.sum() + prior * (trial @ trial) / 2)

    for _ in range(200):
        expected = chances(strength, stretch)
        slope = (points - games * expected).sum(axis=(0, 2)) - prior * strength
        # The constant holds the mean at 0 when there is no prior to do so.
        curvature = laplacian(_information(games * stretch, expected).sum(axis=0)) + 1
        step = np.linalg.solve(curvature + prior * np.eye(len(slope)), slope)
        now = cost(strength)
        while np.abs(step).max() > 1e-3 and cost(strength + step) > now:
            step /= 2
        strength = strength + step
        if np.abs(step).max() < 1e-10:
            break
    return strength


def rate(
    bots: Sequence[str],
    tallies: Sequence[Tally],
    broken: Collection[str] = (),
    uneven: bool = False,
    least_misfit: float = 0,
) -> Ratings:
    """One rating for each of `bots` from all `tallies`, each variant weighing alike.

    The `broken` have only bounds for ratings, whatever they drew with each other. If the schedule
    may be `uneven`, the ranges are for the ratings that a round-robin would give.
    """
    size = len(bots)
    number = {bot: index for index, bot in enumerate(bots)}
    tallies = [tally for tally in tallies if tally.total_games]
    deals, freedom = np.zeros((2, size))
    if not tallies:
        level = np.zeros(size)
        return Ratings(level, level[None], np.zeros((size, size)), deals, freedom + 1, [])
    members = [np.array([number[bot] for bot in tally.bots]) for tally in tallies]
    points, weights = np.zeros((2, len(tallies), size, size))
    for layer, (tally, at) in enumerate(zip(tallies, members)):
        points[layer][np.ix_(at, at)] = tally.points
        weights[layer][np.ix_(at, at)] = tally.weights
        deals[at] += tally.deals
        freedom[at] += tally.observations
    freedom += 1 if any(tally.shared for tally in tallies) else _SPARE
    games = points + _mirrored(points)
    weights = _alike(weights, games)
    groups = _groups(games.sum(axis=0))
    working = np.array([bot not in broken for bot in bots])
    stretch = _stretches(weights * points, working)[:, None, None]
    strength = bradley_terry(weights * points, PRIOR, stretch)

    allowances = {}
    for layer, (tally, at) in enumerate(zip(tallies, members)):
        if uneven and not tally.is_even:
            allowances[layer] = allowance = Allowance.of(tally, least_misfit)
            weights[layer][np.ix_(at, at)] = allowance.worth
    weights = _alike(weights, games)

    # Firth's padding: half a game each way for each rating, shared among the pairs that settle it.
    # It takes away the fit's bias, where a prior would pull a lopsided field together.
    information = _information(weights * games * stretch, chances(strength, stretch))
    inverse = np.linalg.inv(laplacian(information.sum(axis=0)) + PRIOR * np.eye(size))
    in_a_row = np.array([tally.streak for tally in tallies])[:, None, None]
    padding = in_a_row * information * resistances(inverse) / 2
    weak = PRIOR / (_WEAKER_IF_UNEVEN if allowances else _WEAKER)
    centre = bradley_terry(weights * (points + padding), weak, stretch)
    expected = chances(centre, stretch)
    games = weights * (games + 2 * padding)
    information = _information(games * stretch, expected)

    luck, schedule = weak * np.eye(size), np.zeros((size, size))
    pull = np.zeros(size)
    for layer, (tally, at) in enumerate(zip(tallies, members)):
        here = np.ix_(at, at)
        chance, weight = expected[layer][here], weights[layer][here]
        swept = (1 + 2 / len(at)) * tally.streak * tally.game_variance * (chance**2 + chance.T**2)
        own = tally.luck(chance, weight) + laplacian(weight**2 * padding[layer][here] * swept)
        luck[here] += own
        if tally.seats > 2 and tally.met.any():
            schedule[here] += company(tally, chance, weight, own, not uneven)
        if layer in allowances:
            fitted = stretch[layer, 0] * centre[at]
            to_points = laplacian(information[layer][here] / stretch[layer])
            apart = allowances[layer].covariance(fitted, games[layer][here], _linked(tally.met))
            schedule[here] += to_points @ apart @ to_points
            pull[at] += to_points @ (allowances[layer].cautious - fitted)

    in_group, baseline = np.zeros((2, size, size))
    measured = _is_measured(points.sum(axis=0)) & working
    for group in groups:
        # A rating that is only a bound would blur the mean, and with it every other interval.
        steady = group[measured[group]] if measured[group].sum() > 1 else group
        in_group[np.ix_(group, group)] = 1 / len(group)
        baseline[np.ix_(group, steady)] = 1 / len(steady)
    curvature = laplacian(information.sum(axis=0)) + weak * np.eye(size)
    bread = np.linalg.solve(curvature + in_group, np.eye(size) - baseline.T) * ELO_PER_NAT
    centre = (centre + baseline @ (strength - centre)) * ELO_PER_NAT
    covariance = bread.T @ (luck + schedule) @ bread
    return Ratings(
        strength * ELO_PER_NAT,
        np.array([centre, centre + pull @ bread]),
        covariance,
        deals,
        freedom,
        groups,
        float((bread * (schedule @ bread)).sum() / max(covariance.trace(), 1e-9)),
    )


def _alike(weights: Floats, games: Floats) -> Floats:
    """Scale each variant's weights, so that a bot's games count as much in each."""
    loads = (weights * games).sum(axis=(1, 2)) / games.any(axis=2).sum(axis=1)
    return np.asarray(weights * (loads.mean() / loads)[:, None, None])


def _is_measured(points: Floats) -> NDArray[np.bool_]:
    """Whether each bot has both taken and given points."""
    return np.asarray(points.any(axis=0) & points.any(axis=1))


def _stretches(points: Floats, working: NDArray[np.bool_]) -> Floats:
    """How far each variant spreads the same bots, beside the average variant.

    Without this a strong bot would gain by sitting out a game of luck, which pulls all who play
    it to the middle. Where all play everything there is nothing to allow for.
    """
    played = (points + _mirrored(points)).sum(axis=2) > 0
    if (played == played[0]).all():
        return np.ones(len(points))
    fits = [(bradley_terry(layer), _is_measured(layer) & working) for layer in points]
    links, ratios = np.zeros((2, len(points), len(points)))
    for one, other in combinations(range(len(points)), 2):
        shared = fits[one][1] & fits[other][1]
        if shared.sum() > 1:
            a, b = (np.hypot(fits[i][0][shared].std(), _LEAST_SPREAD) for i in (one, other))
            links[one, other] = links[other, one] = shared.sum() - 1
            ratios[one, other], ratios[other, one] = np.log(a / b), np.log(b / a)
    system = laplacian(links) + 1e-6 * np.eye(len(points))
    stretches: Floats = np.exp(np.linalg.solve(system, (links * ratios).sum(axis=1)))
    for linked in _groups(links):
        stretches[linked] /= stretches[linked].mean()
    return stretches


def _mirrored(stack: Floats) -> Floats:
    return stack.swapaxes(1, 2)


def _information(games: Floats, expected: Floats) -> Floats:
    return games * expected * (1 - expected)


def _groups(games: Floats) -> list[Ints]:
    groups = []
    left = games.sum(axis=1) > 0
    while left.any():
        group = np.arange(len(games)) == left.argmax()
        while (wider := group | (games[group].sum(axis=0) > 0)).sum() > group.sum():
            group = wider
        groups.append(np.flatnonzero(group))
        left &= ~group
    return groups


def _linked(games: Floats) -> Floats:
    """1 for each two bots of one group."""
    linked = np.zeros_like(games)
    for group in _groups(games):
        linked[np.ix_(group, group)] = 1 - np.eye(len(group))
    return linked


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
