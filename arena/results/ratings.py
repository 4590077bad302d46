"""Bradley-Terry ratings, their ranges and rank ranges, and cycles.

No bots follow their ratings exactly: each pair's result is off by something of its own, and in a
cycle by a lot. A round-robin weighs all those misfits alike, and any other schedule does not. They
are taken as random effects on the log-odds, as in a network meta-analysis.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import cache
from itertools import combinations
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arena.results.estimates import student
from arena.results.tally import Floats, Ints, Tally, laplacian
from arena.stats import CONFIDENCE, ELO_PER_NAT, Z

PRIOR_ELO = 400.0
PRIOR = (ELO_PER_NAT / PRIOR_ELO) ** 2
"""The precision of the Gaussian prior on a strength."""

_LEAST_SPREAD = 15 / ELO_PER_NAT  # smaller spreads are mostly noise, and are not compared
_LEAST_EVIDENCE = 10.0  # 40 even games' worth, so that a few pairs' luck is not taken for misfit
_MOST_MISFIT = 16.0  # a standard deviation of 700 Elo; an upset at long odds could give any figure
_SPARE = 4  # the padding steadies a variance about as much as this many observations would
_HOPELESS = 1000  # times the deals played so far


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


def allow_for_schedule(
    ratings: Ratings, bots: Sequence[str], tallies: Sequence[Tally], broken: Collection[str] = ()
) -> Ratings:
    """`ratings`, with intervals for the ratings that a round-robin would give.

    They rest on a fit in which a pair's games count for less once its misfit outweighs its luck.
    Each deal must have been played by one pairing, as in a format that pairs by results.
    """
    size = len(bots)
    number = {bot: index for index, bot in enumerate(bots)}
    linked = np.zeros((size, size))
    for group in ratings.groups:
        linked[np.ix_(group, group)] = 1 - np.eye(len(group))

    # Index 0 is the schedule as it is counted, and 1 is the same games spread over every pair.
    curvature, products = np.zeros((2, size, size)), np.zeros((2, 2, size, size))
    worth: dict[Tally, Floats] = {}
    for tally in tallies:
        if not tally.total_games:
            continue
        at = [number[bot] for bot in tally.book.bots]
        here = np.ix_(at, at)
        games = tally.points + tally.points.T
        expected = chances(bradley_terry(tally.points))
        pairs = linked[here] * np.outer(tally.games > 0, tally.games > 0)
        evenness = expected * expected.T
        misfit = _misfit(tally, expected, games * evenness)
        counted = 1 / (1 + misfit * games * evenness) if tally.worth is None else tally.worth
        worth[tally] = counted * games.sum() / (counted * games).sum()
        weights = np.array([worth[tally] * games, pairs * games.sum() / pairs.sum()]) * evenness
        for one in 0, 1:
            curvature[one][here] += laplacian(weights[one])
            for other in 0, 1:
                products[one, other][here] += laplacian(misfit * weights[one] * weights[other])

    played, even = np.linalg.inv(curvature + PRIOR * np.eye(size))
    shared = played @ products[0, 1] @ even
    apart = played @ products[0, 0] @ played + even @ products[1, 1] @ even - shared - shared.T
    evened = rate(bots, tallies, broken=broken, worth=worth)
    return evened._replace(elo=ratings.elo, covariance=evened.covariance + apart * ELO_PER_NAT**2)


def _misfit(tally: Tally, expected: Floats, weights: Floats) -> Floats:
    """By pair, the variance of its own log-odds about those that the ratings give it.

    Some bots stray from their ratings far more than others. So a pair's variance is the mean of
    its two bots', unless that of the whole field is greater.
    """
    seats, met = tally.book.seats, weights > 1e-9  # a foregone result has no log-odds
    inverse = np.linalg.inv(laplacian(weights) + PRIOR * np.eye(len(weights)))
    leverage = weights * (inverse.diagonal()[:, None] + inverse.diagonal() - 2 * inverse)
    free, lead = met * (1 - leverage), expected - expected.T
    surprise = (tally.net - tally.met * lead) ** 2
    luck = tally.net_squares - seats * lead * (2 * tally.net - tally.met * lead)
    luck = np.maximum(luck, 0)  # as it is anyway, unless a deal lacks some of its rotations
    excess = (surprise - free * luck) / (2 * (seats - 1)) ** 2 / np.where(met, weights, np.inf)
    evidence = free * weights * np.maximum(1 - seats / np.maximum(tally.met, 1), 0)
    field = _variance(*(np.triu(each).ravel() for each in (excess, evidence, free)))
    own = np.array(list(map(_variance, excess, evidence, free)))
    return np.asarray(np.maximum(field, (own[:, None] + own) / 2))


def _variance(excess: Floats, evidence: Floats, free: Floats) -> float:
    """DerSimonian and Laird's moment estimate from some pairs, widened if they are few."""
    if excess.sum() <= 0 or not evidence.any():
        return 0.0
    pairs = max(1.0, min(free.sum(), evidence.sum() ** 2 / (evidence @ evidence)))
    widening = student(Z, pairs) / Z
    return min(float(excess.sum() / (evidence.sum() + _LEAST_EVIDENCE)) * widening**2, _MOST_MISFIT)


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
    """Work out one group's 95% ranges of rating and of rank."""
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
