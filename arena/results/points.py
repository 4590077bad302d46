"""Mean points for a game, with their ranges and rank ranges."""

from collections.abc import Sequence
from math import comb
from typing import NamedTuple

import numpy as np

from arena.results.allowance import left_to_chance
from arena.results.ranges import Floats, Ints, Ranking, student, sure_gaps
from arena.results.tally import Tally, outer
from arena.stats import Z

# tests/benchmarks/calibration.py measures these together.
_PADDING = 12  # a bot's steadiness is half believed once it has so many observations
_UNSTEADY = 2.5  # made-up observations in the field, as unsteady as if each had one rotation fewer
_MISHAPS = 3  # the rule of three: what n observations have not shown may happen 3 times in n
_POOLED = 3  # degrees of freedom for each observation, as the padding steadies the variances
_IN_COMMON = 0.4  # the share of a table's variance that the tables left out may all stray by
_IN_COMMON_IF_ADAPTIVE = 0.85  # bots that win alike meet, and they may score quite unlike the rest


class MeanPoints(NamedTuple):
    """Each bot's mean points, and how far they may be from those of an endless round-robin."""

    mean: Floats
    luck: Floats
    """The covariance that more deals would take away."""
    schedule: Floats
    """By bot, the variance that comes of whom it met."""
    freedom: float
    deals: Floats
    against: Floats
    """By bot and opponent, the mean at the tables that had both. NaN if there were none."""

    @classmethod
    def of(cls, tally: Tally, uneven: bool, adaptive: bool = False) -> "MeanPoints":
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
        # Rare mishaps skew points, and a bot or a field that has had none would look too certain.
        seen, unit = float(deals.sum()), by_bot(copies * weight**2 / deals)
        shortfall = np.maximum((own * deals).mean() * unit - luck.diagonal(), 0)
        at_a_table = max((tables.point_squares / tables.games[:, None] - means**2).mean(), 0)
        unsteady = _UNSTEADY * at_a_table / ((seats - 1) * tally.match)
        unseen = (unsteady + _MISHAPS * of_a_game / seen) / seen
        luck += np.diag(unseen * unit + shortfall * _PADDING / (_PADDING + tally.observations))

        playing, schedule = int(np.count_nonzero(tally.games)), np.zeros(size)
        strays = means - mean[bots]
        # Once every two have met, a league's larger tables are a sample too: no result chose them.
        all_met = np.count_nonzero(tally.met) == playing * (playing - 1)
        if uneven and not (tally.worth is not None and seats > 2 and all_met):
            fair = 1 / (comb(playing - 1, seats - 1) + int(copies.max() > 1))
            left_out = 1 - by_bot(np.minimum(weight, fair / copies))
            by_chance = np.maximum(by_bot(copies * weight**2) - fair, 0)
            spread = np.maximum(by_bot(weight * strays**2), max(means.var(), of_a_game / playing))
            in_common = _IN_COMMON_IF_ADAPTIVE if adaptive else _IN_COMMON
            schedule = spread * (by_chance + in_common * left_out**2)
        elif 0 < len(tally.rivals.bots) < comb(playing, seats):
            schedule = _of_a_sample(tally, weight * (copies == 1), strays, own)

        met, won = (tables.by_pair(deals * values, size) for values in (np.ones_like(means), means))
        alone = (by_bot((copies > 1) * deals * of) for of in (means**0, means))
        for matrix, diagonal in zip((met, won), alone):
            np.fill_diagonal(matrix, diagonal)
        against = np.divide(won, met, out=np.full_like(met, np.nan), where=met > 0)
        return cls(mean, luck, schedule, min(_POOLED * seen, 1000), tally.deals, against)

    @classmethod
    def over(
        cls, bots: Sequence[str], tallies: Sequence[Tally], uneven: bool, adaptive: bool
    ) -> "MeanPoints":
        """The mean over the variants that each of `bots` played, each weighing alike."""
        size, number = len(bots), {bot: index for index, bot in enumerate(bots)}
        mean, schedule, deals, played = np.zeros((4, size))
        luck, against, met = np.zeros((3, size, size))
        freedom = 1000.0
        for tally in tallies:
            own = cls.of(tally, uneven, adaptive)
            at = np.array([number[bot] for bot in tally.bots])
            here, has_games = np.ix_(at, at), tally.games > 0
            played[at] += has_games
            mean[at] += own.mean
            luck[here] += own.luck
            schedule[at] += own.schedule * has_games
            deals[at] += own.deals
            freedom = min(freedom, own.freedom)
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
        reach = student(Z, self.freedom) * np.sqrt(variance)
        return self.mean - reach, self.mean + reach

    def rank(self, group: Ints) -> Ranking:
        """Compare the means of every two bots of one group."""
        mean, freedom = self.mean[group], np.full(len(group), self.freedom)
        covariance = self.luck[np.ix_(group, group)] + np.diag(self.schedule[group])
        clearness = (mean[:, None] - mean) / sure_gaps(covariance, freedom)
        return Ranking(group, clearness, self.deals[group])


def _of_a_sample(tally: Tally, weight: Floats, strays: Floats, luck: Floats) -> Floats:
    """By bot, the variance that comes of which tables a balanced sample has.

    The arguments are by table and bot: its `weight` in the bot's mean, how far it `strays` from
    that, and the variance that `luck` accounts for.
    """
    bots, others, by_bot = tally.tables.bots, tally.seats - 1, tally.by_bot
    playing = tally.games > 0
    count = int(playing.sum())

    def of_others(figures: Floats) -> Floats:
        return np.asarray(figures.sum(axis=1, keepdims=True) - figures)

    # What a bot does to all its opponents alike is known, and so is who met it too often.
    effect = by_bot(weight * of_others(strays)) / others
    owed = of_others(effect[bots])
    usual = by_bot(weight * owed)
    unfair = usual - by_bot(weight) * others * (effect.sum() - effect) / (count - 1)
    one_table = by_bot(weight**2)
    strays = (
        weight * (strays - owed + usual[bots]) / np.maximum(1 - 2 * one_table[bots], 0.1) ** 0.5
    )
    strayed, rivals = by_bot(strays**2), strays[bots[:, 0] != bots[:, 1]]
    excess = left_to_chance(tally.rivals, count, strayed.sum() - (weight**2 * luck).sum(), rivals)
    share = (strayed / max(strayed.sum(), 1e-300) + playing / count) / 2
    return np.asarray(excess * share + (unfair**2).sum() / count * playing)
