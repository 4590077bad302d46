"""Ratings from running sums, for games that keep coming. Every pairing weighs the same.

Each deal must have been played at one table only, once for each rotation of the seats.
"""

from collections.abc import Mapping, Sequence
from itertools import combinations
from operator import add

import numpy as np
from msgspec import Struct

from arena.ratings.scorebook import Floats, Scorebook
from arena.ratings.tally import Tally

Deal = Sequence[Sequence[int]]
"""For each game of a deal, each bot's place. The bots are in the same order in all."""


def leads(deal: Deal) -> list[int]:
    """For each two bots, how often the first was ahead, less how often it was behind."""
    return [
        sum((game[one] < game[other]) - (game[one] > game[other]) for game in deal)
        for one, other in combinations(range(len(deal)), 2)
    ]


class Sums(Struct, frozen=True, array_like=True, gc=False):
    """What one table's deals add up to."""

    deals: int
    wins: list[int]
    draws: list[int]
    leads: list[int]
    products: list[int]
    """Of every two of a deal's `leads`, row by row."""

    @classmethod
    def of(cls, deals: Sequence[Deal]) -> "Sums":
        by_deal, places = np.array(list(map(leads, deals))), np.concatenate(deals)
        first = places == places.min(axis=1, keepdims=True)
        alone = first.sum(axis=1, keepdims=True) == 1
        wins, draws = ((first & which).sum(axis=0).tolist() for which in (alone, ~alone))
        products = (by_deal.T @ by_deal).ravel().tolist()
        return cls(len(deals), wins, draws, by_deal.sum(axis=0).tolist(), products)

    def __add__(self, other: "Sums") -> "Sums":
        lists = self.wins, self.draws, self.leads, self.products
        others = other.wins, other.draws, other.leads, other.products
        return Sums(
            self.deals + other.deals, *(list(map(add, a, b)) for a, b in zip(lists, others))
        )


class EvenTally(Tally):
    def __init__(
        self, bots: Sequence[str], seats: int, tables: Mapping[tuple[str, ...], Sums]
    ) -> None:
        super().__init__(Scorebook(bots, seats), by_pairing=True)
        if not tables:
            return
        number = {bot: index for index, bot in enumerate(bots)}
        sums = tables.values()
        self._seated = seated = np.array([[number[bot] for bot in table] for table in tables])
        self._sizes = sizes = np.array([table.deals for table in sums])[:, None]
        self._leads = np.array([table.leads for table in sums], np.float64)
        pairs = self._leads.shape[1]
        self._products = np.array([table.products for table in sums]).reshape(-1, pairs, pairs)
        self._pairs = one, other = np.triu_indices(seats, 1)

        self.total_deals = int(sizes.sum())
        self.total_games = self.total_deals * seats
        np.add.at(self.games, seated, sizes * seats)
        np.add.at(self.wins, seated, [table.wins for table in sums])
        np.add.at(self.draws, seated, [table.draws for table in sums])
        for matrix, values, mirrored in (
            (self.pair_deals, sizes, 1),
            (self.net, self._leads, -1),
            (self.net_squares, self._products.diagonal(axis1=1, axis2=2), 1),
        ):
            np.add.at(matrix, (seated[:, one], seated[:, other]), values)
            np.add.at(matrix, (seated[:, other], seated[:, one]), mirrored * values)
        self.met = self.pair_deals * seats

        met = self.pair_deals > 0
        per_deal = met / np.maximum(self.pair_deals, 1)
        self.worth = per_deal * self.pair_deals[met].mean()
        # As many deals for each opponent would give a bot's rating the same precision.
        self.deals = met.sum(axis=1) / np.maximum(per_deal.sum(axis=1), 1e-9)

    @property
    def observations(self) -> Floats:
        return self.games / self.book.seats

    def scatter(self, expected: Floats, weight: Floats) -> Floats:
        if self.by_pairing:
            return super().scatter(expected, weight)
        seats, seated, (one, other) = self.book.seats, self._seated, self._pairs
        at = seated[:, one], seated[:, other]
        mean = seats * (expected - expected.T)[at]
        misfit, sizes = self._leads - self._sizes * mean, self._sizes[:, :, None]
        squares = self._products + (_outer(misfit) - _outer(self._leads)) / sizes
        shares = (np.eye(seats)[:, one] - np.eye(seats)[:, other]) * weight[at][:, None]
        by_table = shares @ squares @ shares.swapaxes(1, 2)
        total = np.zeros_like(expected)
        np.add.at(total, (seated[:, :, None], seated[:, None]), by_table)
        # The company at a table can suit a bot or not. Where whole tables stray more than the
        # luck of their deals explains, all of the scatter is scaled up by as much.
        strayed = float(((shares @ misfit[:, :, None]) ** 2).sum())
        scale = max(1.0, strayed / max(float(total.trace()), 1e-9))
        return total * scale / (2 * (seats - 1)) ** 2


def _outer(rows: Floats) -> Floats:
    return rows[:, :, None] * rows[:, None]
