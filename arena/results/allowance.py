"""How far the ratings from an uneven schedule may be from those of a round-robin.

No bots follow their ratings exactly: each pair's true score is off by something of its own, and in
a cycle by a lot. A round-robin weighs all those misfits alike, and any other schedule does not.
A pair's *misfit* here is the variance of that error over the variance of one game. So it is at
most 1, and no number of games between two bots says more of their ratings than 1 / misfit would.
"""

from math import comb
from typing import NamedTuple

import numpy as np

from arena.results.ranges import Floats, chances, laplacian, resistances
from arena.results.tally import Tables, Tally, outer

_STEPS = 6
_FIRST_MISFIT = 0.2
_PRIOR_MISFIT = 0.5  # one made-up pair has it, which decides where the schedule can show none
_PRIOR_SPREAD = 0.5  # in log-odds; one made-up bot is so far from the mean
_WIDEST_SPREAD = 4.6  # 800 Elo
_LEAST_EVENNESS = 1e-3  # an upset at longer odds could give any figure

# What no schedule can show of the pairs that it leaves out. tests/benchmarks/calibration.py
# measures these together.
_FURTHER_APART = 1.5  # times as much misfit again, since near rivals play alike
_LEAST_STRETCH = 0.02  # the variance of the factor by which near rivals' gaps add up to far ones
_LEAST_COMPANY = 0.04  # the share of a table's misfit that is not down to its pairs


class Allowance(NamedTuple):
    """What one variant's games show of its misfits. Strengths are log-odds."""

    misfit: Floats
    """By pair."""
    worth: Floats
    """By pair, what a game counts for: less, once the pair's misfit outweighs its luck."""
    cautious: Floats
    """Strengths that are drawn towards the mean, as far as the field's own spread calls for.

    A format that pairs winners with winners spreads the usual fit out, and does not this one.
    """

    @classmethod
    def of(cls, tally: Tally, least: float = 0) -> "Allowance":
        """Fit the strengths, their spread and the misfits in turn, a step of each at a time."""
        points, size = tally.points, len(tally.met)
        games = points + points.T
        misfit = np.full_like(games, _FIRST_MISFIT)
        strength, prior = np.zeros(size), 1.0
        for _ in range(_STEPS):
            worth, expected = 1 / (1 + misfit * games), chances(strength)
            weights = worth * games * expected * expected.T
            inverse = np.linalg.inv(laplacian(weights) + prior * np.eye(size))
            slope = (worth * (points - games * expected)).sum(axis=1) - prior * strength
            strength = strength + inverse @ slope
            fitted = size - prior * inverse.trace()
            prior = (fitted + 1) / (strength @ strength + _PRIOR_SPREAD**2)
            prior = max(prior, _WIDEST_SPREAD**-2)
            free = 1 - weights * resistances(inverse)
            misfit = np.clip(_misfit(tally, chances(strength), free, (1 - worth) ** 2), least, 1)
        return cls(misfit, 1 / (1 + misfit * games), strength)

    def covariance(self, strength: Floats, games: Floats, linked: Floats) -> Floats:
        """Of `strength`, fitted to `games`, about a fit to every pair that is `linked`."""
        expected = chances(strength)
        evenness = expected * expected.T
        errors = self.misfit * evenness
        played, even = (
            np.linalg.inv(laplacian(pairs * evenness) + 1e-9 * np.eye(len(pairs)) + _means(linked))
            for pairs in (games, linked)
        )
        seen = games / np.maximum(games.max(axis=1, keepdims=True), 1e-9)
        unseen_pairs = linked * (1 + _FURTHER_APART * (1 - seen) * (1 - seen.T))
        shared = played @ laplacian(errors * games) @ even
        apart = played @ laplacian(errors * games**2) @ played - shared - shared.T
        apart += even @ laplacian(errors * unseen_pairs) @ even

        # Bots come in kinds, so the errors of the pairs that are left out do not cancel.
        unseen = _mean_by_row(1 - seen, linked * evenness)
        stretched = unseen * (strength - _means(linked) @ strength)
        usual = _mean_by_row(self.misfit, linked).mean()
        return np.asarray(apart + np.outer(stretched, stretched) * (usual + _LEAST_STRETCH))


def _means(linked: Floats) -> Floats:
    """The matrix that gives each bot the mean of its group."""
    members = linked + np.eye(len(linked))
    return np.asarray(members / members.sum(axis=1, keepdims=True))


def _mean_by_row(values: Floats, weights: Floats) -> Floats:
    return np.asarray((values * weights).sum(axis=1) / np.maximum(weights.sum(axis=1), 1e-12))


def _misfit(tally: Tally, expected: Floats, free: Floats, weights: Floats) -> Floats:
    """Estimate by moments. `free` is the share of a pair's error that the fit has not taken up.

    Some bots stray from their ratings far more than others. So a pair's misfit is the mean of
    its two bots', unless that of the whole field is greater.
    """
    weights = weights * (tally.pair_deals > 1)  # one deal cannot tell misfit from luck
    surprise = tally.net - tally.met * (expected - expected.T)
    excess = (surprise**2 - free * tally.pair_luck) / np.maximum(2 * tally.met, 1) ** 2
    excess *= weights / np.maximum(expected * expected.T, _LEAST_EVENNESS)
    evidence = weights * free
    field = (max(excess.sum() / 2, 0) + _PRIOR_MISFIT) / (evidence.sum() / 2 + 1)
    own = (excess.sum(axis=1) + field) / (evidence.sum(axis=1) + 1)
    return np.asarray(np.maximum(field, (own[:, None] + own) / 2))


def company(tally: Tally, expected: Floats, weight: Floats, luck: Floats, balanced: bool) -> Floats:
    """The scatter that comes of which tables were played, where there are three seats or more.

    The company at a table can suit a bot or not. That shows as tables that stray by more than
    their `luck`. A `balanced` sample brings all pairs together about equally often.
    """
    tables, seats, size = tally.rivals, tally.seats, len(expected)
    one, other = np.triu_indices(seats, 1)
    leads = (
        tally.match * seats * (expected - expected.T)[tables.bots[:, one], tables.bots[:, other]]
    )
    surprise = tables.leads - tables.deals[:, None] * leads
    free = max(1 - (size - 1) / (len(surprise) * (seats - 1)), 0.1)
    strayed = tables.scatter(outer(surprise), weight) / free
    own = (surprise[:, None] * tables.shares(weight)).sum(axis=2) / free**0.5
    excess = left_to_chance(tables, size, strayed.trace() - luck.trace(), own if balanced else None)
    # A bot's few tables say little of its own share, so half goes by the luck, which is steadier.
    return np.asarray(excess * (strayed / max(strayed.trace(), 1e-9) + luck / luck.trace()) / 2)


def left_to_chance(tables: Tables, size: int, excess: float, strays: Floats | None) -> float:
    """How much of the `excess` of the tables' squared strays another sample would change.

    What a bot owes to one opponent shows in its `strays` at all their tables, and a balanced sample
    evens it out. Where no two bots meet twice, nothing tells that from the rest.
    """
    seats = tables.bots.shape[1]
    left_out = 1 - tables.deals.sum() ** 2 / (tables.deals @ tables.deals) / comb(size, seats)
    excess = float(max(excess, 0) * max(left_out, 0))
    if strays is None or not excess:
        return excess
    present = np.unique(tables.bots)
    here, pairs = np.ix_(present, present), present[:, None] != present
    met, sums, squares = (tables.by_pair(strays**n, present[-1] + 1)[here][pairs] for n in range(3))
    in_common = (sums**2 - squares).sum() / max(float(met @ (met - 1)), 1)
    in_common *= (size - seats) / max(size - 2 * seats + 1, size / 2)  # strays add up to nothing
    evened = in_common * len(met) * (left_out * met.mean() - met.var())
    least = excess * (met.var() / met.mean() + _LEAST_COMPANY)
    return min(max(float(excess - evened), float(least)), excess)
