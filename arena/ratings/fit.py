"""Bradley-Terry ratings, and their covariance from independent observations."""

from collections.abc import Collection, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arena.ratings.scale import ELO_PER_NAT
from arena.ratings.scorebook import Floats, Ints
from arena.ratings.tally import Tally, laplacian

PRIOR_ELO = 400.0
PRIOR = (ELO_PER_NAT / PRIOR_ELO) ** 2
"""The precision of the Gaussian prior on a strength."""

_LEAST_SPREAD = 15 / ELO_PER_NAT  # smaller spreads are mostly noise, and are not compared


class Ratings(NamedTuple):
    """Elo above the mean of each bot's group."""

    elo: Floats
    centre: Floats
    """The fit with the virtual deals added, on which intervals and comparisons rest."""
    covariance: Floats
    deals: Floats
    observations: Floats
    groups: list[Ints]
    """Bots linked by games, directly or through others. A bot with no games is in none."""


def chances(strength: Floats, stretch: Floats | float = 1.0) -> Floats:
    """What each bot is expected to score against each other."""
    return 0.5 + 0.5 * np.tanh(stretch * (strength[:, None] - strength) / 2)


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
        step = np.linalg.solve(_curvature(games * stretch, expected, prior) + 1, slope)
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
    *,
    prior: float = PRIOR,
    padded: bool = True,
    broken: Collection[str] = (),
    worth: Mapping[Tally, Floats] | None = None,
) -> Ratings:
    """One rating for each of `bots` from all `tallies`, each variant weighing alike.

    The `broken` have only bounds for ratings, whatever they drew with each other. `worth` says
    how much a game counts, for each pair of a tally's bots. By default the tally says.
    """
    size = len(bots)
    number = {bot: index for index, bot in enumerate(bots)}
    tallies = [tally for tally in tallies if tally.total_games]
    points = np.zeros((len(tallies), size, size))
    deals, observations = np.zeros((2, size))
    if not tallies:
        level = np.zeros(size)
        return Ratings(level, level, np.zeros((size, size)), deals, observations, [])
    members = [np.array([number[bot] for bot in tally.book.bots]) for tally in tallies]
    loads = np.array([tally.games.sum() / np.count_nonzero(tally.games) for tally in tallies])
    weights = [
        weight * (worth[tally] if worth else _own_worth(tally))
        for tally, weight in zip(tallies, loads.mean() / loads)
    ]
    for layer, tally, at, weight in zip(points, tallies, members, weights):
        layer[np.ix_(at, at)] = weight * tally.points
        deals[at] += tally.deals
        observations[at] += tally.observations
    games = points + _mirrored(points)
    groups = _groups(games.sum(axis=0))
    working = np.array([bot not in broken for bot in bots])
    stretch = _stretches(points, working)[:, None, None]
    strength = bradley_terry(points, prior, stretch)

    # Each bot sweeps one virtual deal and is swept in another, shared out as its real games are.
    share = games / np.maximum(games.sum(axis=(0, 2), keepdims=True), 1e-9)
    seats = min(tally.book.seats for tally in tallies)
    sweeps = (share + _mirrored(share)) / 2 * (seats / 2 if padded else 0)
    centre = bradley_terry(points + 2 * sweeps, prior, stretch)
    expected = chances(centre, stretch)

    scatter = laplacian((4 * sweeps * (expected**2 + _mirrored(expected) ** 2)).sum(axis=0))
    scatter += prior * np.eye(size)
    for layer, tally, at, weight in zip(expected, tallies, members, weights):
        here = np.ix_(at, at)
        scatter[here] += tally.scatter(layer[here], weight)
        if padded:
            scatter[here] += _one_deal(tally, layer[here], weight)

    in_group, baseline = np.zeros((2, size, size))
    measured = _is_measured(points.sum(axis=0)) & working
    for group in groups:
        # A rating that is only a bound would blur the mean, and with it every other interval.
        steady = group[measured[group]] if measured[group].sum() > 1 else group
        in_group[np.ix_(group, group)] = 1 / len(group)
        baseline[np.ix_(group, steady)] = 1 / len(steady)
    curvature = _curvature((games + 4 * sweeps) * stretch, expected, prior)
    bread = np.linalg.solve(curvature + in_group, np.eye(size) - baseline.T)
    return Ratings(
        strength * ELO_PER_NAT,
        (centre + baseline @ (strength - centre)) * ELO_PER_NAT,
        bread.T @ scatter @ bread * ELO_PER_NAT**2,
        deals,
        observations,
        groups,
    )


def _own_worth(tally: Tally) -> Floats:
    return np.ones_like(tally.met) if tally.worth is None else tally.worth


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


def _one_deal(tally: Tally, expected: Floats, weight: Floats) -> Floats:
    """The scatter of one deal of independent games. Fitting a bot's rating uses up one deal's
    worth, so without this a field that has played a single deal would seem to have no noise.
    Nor would a pair whose one deal stands for all its repeats.
    """
    per_deal = 1 / np.maximum(tally.deals, 1)
    by_pair = (per_deal[:, None] + per_deal) / 2
    share = np.where(tally.once, 1 / np.maximum(tally.pair_deals, 1), by_pair)
    games = weight**2 * (tally.points + tally.points.T)
    return laplacian(games * expected * expected.T * share)


def _mirrored(stack: Floats) -> Floats:
    return stack.swapaxes(1, 2)


def _curvature(games: Floats, expected: Floats, prior: float) -> Floats:
    weights = (games * expected * (1 - expected)).sum(axis=0)
    return laplacian(weights) + prior * np.eye(len(weights))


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
