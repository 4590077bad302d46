"""The doubt that comes of who happened to meet whom.

No bots follow their ratings exactly: each pair's result is off by something of its own, and in a
cycle by a lot. A round-robin weighs all those misfits alike, and any other schedule does not. They
are taken as random effects on the log-odds, as in a network meta-analysis.
"""

from collections.abc import Collection, Sequence

import numpy as np

from arena.ratings.fit import PRIOR, Ratings, bradley_terry, chances, rate
from arena.ratings.head_to_head import Z
from arena.ratings.scale import ELO_PER_NAT
from arena.ratings.scorebook import Floats
from arena.ratings.student import student
from arena.ratings.tally import Tally, laplacian

_LEAST_EVIDENCE = 10.0  # 40 even games' worth, so that a few pairs' luck is not taken for misfit
_MOST_MISFIT = 16.0  # a standard deviation of 700 Elo; an upset at long odds could give any figure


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
