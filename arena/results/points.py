"""Mean points for a game, with their ranges and rank ranges."""

from collections.abc import Sequence
from math import comb
from typing import NamedTuple

import numpy as np

from arena.results.ranges import Floats, Ints, Ranking, sure_gaps, widened
from arena.results.tally import Tally, outer
from arena.stats import Z

_PADDING = 8  # a bot's steadiness is half believed once it has so many observations
_UNSEEN = 0.02  # of the variance of the field's games, as luck that no deal has shown yet
_BY_PAIRS = 0.75  # the share of what a table does to a bot that is down to single opponents
_IN_COMMON = 0.5  # the share of a table's variance that the tables left out may all stray by


class MeanPoints(NamedTuple):
    """Each bot's mean points, and how far they may be from those of an endless round-robin."""

    mean: Floats
    luck: Floats
    """The covariance that more deals would take away."""
    schedule: Floats
    """By bot, the variance that comes of whom it met."""
    freedom: Floats
    deals: Floats
    against: Floats
    """By bot and opponent, the mean at the tables that had both. NaN if there were none."""

    @classmethod
    def of(cls, tally: Tally, uneven: bool) -> "MeanPoints":
        """Unless the schedule may be `uneven`, its tables are all there are, or a fair sample."""
        tables, size, seats, by_bot = tally.tables, len(tally.bots), tally.seats, tally.by_bot
        bots, deals = tables.bots, tables.deals[:, None]
        usual_points = tables.points.sum() / deals.sum() / seats
        of_a_game = max(tables.point_squares.sum() / tally.games.sum() - usual_points**2, 0)

        # A bot that plays itself has every seat, and that table counts no more than another.
        copies = np.where(bots[:, :1] == bots[:, 1:2], seats, 1.0)
        counted = (deals if tally.worth is None else 1) / copies
        weight = counted / by_bot(counted)[bots]
        means = tables.points / deals
        mean = by_bot(weight * means)

        # One deal cannot show its luck, so it is taken to have as much as any game of the field.
        squares = tables.point_products - outer(tables.points) / deals[:, None]
        each = squares / np.maximum(deals - 1, 1)[:, None]
        each[tables.deals == 1] = of_a_game * np.eye(seats)
        of_means = each / deals[:, None]
        luck = tables.by_pair(outer(weight) * of_means, size)
        own = np.maximum(of_means.diagonal(axis1=1, axis2=2), 0)
        # Rare mishaps skew points, and a bot that has had none yet would look too certain.
        usual = float((own * deals).mean()) + _UNSEEN * of_a_game
        for_one_deal = usual * by_bot(weight * (weight * copies / deals) ** 2)
        shortfall = np.maximum(usual * by_bot(copies * weight**2 / deals) - luck.diagonal(), 0)
        luck += np.diag(for_one_deal + shortfall * _PADDING / (_PADDING + tally.observations))
        doubt = by_bot(copies * (weight**2 * own) ** 2 / (deals + 1))  # Welch and Satterthwaite
        freedom = np.clip(luck.diagonal() ** 2 / np.maximum(doubt, 1e-300), 2, 1000).round()

        playing = int(np.count_nonzero(tally.games))
        fair = 1 / (comb(playing - 1, seats - 1) + int(copies.max() > 1))
        left_out = 1 - by_bot(np.minimum(weight, fair / copies))
        by_chance = np.maximum(by_bot(copies * weight**2) - fair, 0)
        spread = by_bot(weight * (means - mean[bots]) ** 2)
        if uneven:
            spread = np.maximum(spread, max(means.var(), of_a_game / playing))
            schedule = spread * (by_chance + _IN_COMMON * left_out**2)
        else:
            # A fair sample evens out the opponents far better than it does the tables.
            shares = tables.by_pair(weight / (seats - 1) * (copies == 1), size) * (1 - np.eye(size))
            by_pairs = (shares**2).sum(axis=1) - shares.sum(axis=1) ** 2 / max(playing - 1, 1)
            by_chance = _BY_PAIRS * (seats - 1) * by_pairs + (1 - _BY_PAIRS) * by_chance
            schedule = np.maximum(spread - by_bot(weight * own), 0) * np.maximum(by_chance, 0)

        met, won = (tables.by_pair(deals * values, size) for values in (np.ones_like(means), means))
        alone = (by_bot((copies > 1) * deals * of) for of in (means**0, means))
        for matrix, diagonal in zip((met, won), alone):
            np.fill_diagonal(matrix, diagonal)
        against = np.divide(won, met, out=np.full_like(met, np.nan), where=met > 0)
        return cls(mean, luck, schedule, freedom, tally.deals, against)

    @classmethod
    def over(cls, bots: Sequence[str], tallies: Sequence[Tally], uneven: bool) -> "MeanPoints":
        """The mean over the variants that each of `bots` played, each weighing alike."""
        size, number = len(bots), {bot: index for index, bot in enumerate(bots)}
        mean, schedule, deals, played = np.zeros((4, size))
        luck, against, met = np.zeros((3, size, size))
        freedom = np.full(size, 1000.0)
        for tally in tallies:
            own, at = cls.of(tally, uneven), np.array([number[bot] for bot in tally.bots])
            here, has_games = np.ix_(at, at), tally.games > 0
            played[at] += has_games
            mean[at] += own.mean
            luck[here] += own.luck
            schedule[at] += own.schedule * has_games
            deals[at] += own.deals
            freedom[at] = np.where(has_games, np.minimum(freedom[at], own.freedom), freedom[at])
            against[here] += np.nan_to_num(own.against)
            met[here] += ~np.isnan(own.against)
        share = 1 / np.maximum(played, 1)
        against = np.divide(against, met, out=np.full_like(met, np.nan), where=met > 0)
        luck *= np.outer(share, share)
        return cls(mean * share, luck, schedule * share**2, freedom, deals, against)

    @property
    def by_schedule(self) -> float:
        """The share of the variance that more of the same pairings would not take away."""
        return float(self.schedule.sum() / max(self.schedule.sum() + self.luck.trace(), 1e-300))

    def as_played(self) -> "MeanPoints":
        return self._replace(schedule=np.zeros_like(self.schedule))

    def ranges(self) -> tuple[Floats, Floats]:
        """The ends of the 95% ranges."""
        variance = np.maximum(self.luck.diagonal() + self.schedule, 0)
        reach = widened(Z, self.freedom) * np.sqrt(variance)
        return self.mean - reach, self.mean + reach

    def rank(self, group: Ints) -> Ranking:
        """Compare the means of every two bots of one group."""
        mean, freedom = self.mean[group], self.freedom[group]
        covariance = self.luck[np.ix_(group, group)] + np.diag(self.schedule[group])
        clearness = (mean[:, None] - mean) / sure_gaps(covariance, freedom)
        return Ranking(group, clearness, self.deals[group])
