"""What one variant's games add up to: by table, and from that by bot and by pair.

A table is the bots that sit down together. It plays each deal once for each rotation of the seats,
and those games are one observation. The deals of a match count here as one.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import combinations
from math import comb, fsum, nan, prod
from operator import add, mul
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple
from numpy.typing import NDArray

from arena.results.ranges import Floats, Ints, laplacian
from arena.results.standings import SeatResult

Faults = defaultdict[str, Counter[str]]
"""Forfeited games, by bot and kind."""
DealPlaces = Sequence[Sequence[int]]
"""For each game of a deal, each bot's place. The bots are in the same order in all."""
DealPoints = Sequence[Sequence[float]]

_SWEPT_MATCHES = 10  # made-up ones, which a field must outweigh to show that its games vary freely


def leads(deal: DealPlaces) -> list[int]:
    """For each two bots, how often the first was ahead, less how often it was behind."""
    return [
        sum((game[one] < game[other]) - (game[one] > game[other]) for game in deal)
        for one, other in combinations(range(len(deal[0])), 2)
    ]


class Sums(Struct, frozen=True, array_like=True, gc=False):
    """What one table's deals add up to. A league stores these."""

    deals: int
    wins: list[int]
    draws: list[int]
    leads: list[int]
    products: list[int]
    """Of every two of a deal's `leads`, row by row."""
    points: list[float] = []
    """Of each bot's mean points in a deal. Empty, like the next two, if any game had none."""
    point_products: list[float] = []
    point_squares: list[float] = []
    """Of each bot's points in a game."""

    @classmethod
    def of(cls, deals: Sequence[DealPlaces], points: Sequence[DealPoints] = ()) -> "Sums":
        by_deal, places = np.array(list(map(leads, deals))), np.concatenate(deals)
        first = places == places.min(axis=1, keepdims=True)
        alone = first.sum(axis=1, keepdims=True) == 1
        wins, draws = ((first & which).sum(axis=0).tolist() for which in (alone, ~alone))
        products = (by_deal.T @ by_deal).ravel().tolist()
        # `fsum` gives the same on every machine, so stored sums can be verified exactly.
        means = list(zip(*([fsum(own) / len(own) for own in zip(*deal)] for deal in points)))
        by_bot = zip(*(game for deal in points for game in deal))
        return cls(
            *(len(deals), wins, draws, by_deal.sum(axis=0).tolist(), products),
            points=list(map(fsum, means)),
            point_products=[fsum(map(mul, one, other)) for one in means for other in means],
            point_squares=[fsum(map(mul, own, own)) for own in by_bot],
        )

    def __add__(self, other: "Sums") -> "Sums":
        lists = zip(astuple(self)[1:], astuple(other)[1:])
        return Sums(self.deals + other.deals, *(list(map(add, a, b)) for a, b in lists))


class Tables(NamedTuple):
    """The `Sums` of some tables as arrays, a row a table. Missing points are NaN."""

    bots: Ints
    games: Floats
    deals: Floats
    wins: Floats
    draws: Floats
    leads: Floats
    products: Floats
    points: Floats
    point_products: Floats
    point_squares: Floats

    @classmethod
    def of(cls, tables: Mapping[tuple[int, ...], Sums], seats: int, match: int = 1) -> "Tables":
        pairs, one, two = comb(seats, 2), (seats,), (seats, seats)
        shapes = one, one, (pairs,), (pairs, pairs), one, two, one
        columns = []
        for name, shape in zip(cls._fields[3:], shapes):
            rows = [getattr(sums, name) or [nan] * prod(shape) for sums in tables.values()]
            columns.append(np.array(rows, np.float64).reshape(-1, *shape))
        bots = np.array(list(tables), np.int64).reshape(-1, seats)
        deals = np.array([sums.deals for sums in tables.values()], np.float64)
        return cls(bots, deals * seats * match, deals, *columns)

    def merged(self, other: "Tables") -> "Tables":
        """These and `other`, with one row for each table."""
        bots = np.concatenate([self.bots, other.bots])
        table, first = numbered(bots)
        sums = map(np.concatenate, zip(self[1:], other[1:]))
        return Tables(bots[first], *(added(table, each) for each in sums))

    def shares(self, weight: Floats) -> Floats:
        """By table, bot and two bots: the points that their lead is worth to that bot."""
        seats = self.bots.shape[1]
        one, other = np.triu_indices(seats, 1)
        signs = (np.eye(seats)[:, one] - np.eye(seats)[:, other]) / (2 * (seats - 1))
        return np.asarray(signs * weight[self.bots[:, one], self.bots[:, other]][:, None])

    def scatter(self, products: Floats, weight: Floats) -> Floats:
        """Turn each table's products of leads into products of the bots' points, and add up."""
        shares = self.shares(weight)
        return self.by_pair(shares @ products @ shares.swapaxes(1, 2), len(weight))

    def by_pair(self, values: Floats, size: int) -> Floats:
        """For each two of `size` bots, add up their tables' `values`: the first's, or both's."""
        cells = self.bots[:, :, None] * size + self.bots[:, None]
        values = np.broadcast_to(np.atleast_3d(values), cells.shape)
        return sums_by(cells, size * size, values).reshape(size, size)


class Tally:
    """Tables' sums, by bot and by pair. Bots are numbered as in `bots`."""

    shared = False
    """Whether all tables had the same cards, as in a run from 0.2.0 or earlier."""

    def __init__(self, bots: Sequence[str], tables: Tables, match: int = 1) -> None:
        self.bots, self.match = bots, match
        self.seats: int = tables.bots.shape[1]
        self.tables = self.rivals = tables
        """All tables; and those that are not self-play, which says nothing of a rating."""
        if (is_alone := tables.bots[:, 0] == tables.bots[:, 1]).any():
            self.rivals = Tables._make(column[~is_alone] for column in tables)
        self.has_points = not np.isnan(tables.points).any()
        self.total_games = int(tables.games.sum())
        self.total_deals = int(tables.deals.sum()) * match
        self.wins, self.draws = self.by_bot(tables.wins), self.by_bot(tables.draws)
        """A win is first place alone, and a draw is first place shared."""
        self.games = self.by_bot(tables.games[:, None])
        self.observations = self.by_bot(tables.deals[:, None])
        self.deals = self.observations * match
        self.met = self._by_pair(self.rivals.games[:, None])
        self.pair_deals = self._by_pair(self.rivals.deals[:, None])
        self.net = self._by_pair(self.rivals.leads, mirrored=-1)
        """Times ahead, less times behind."""
        self.net_squares = self._by_pair(self.rivals.products.diagonal(axis1=1, axis2=2))
        """The sum over the deals of that figure squared."""
        self.worth: Floats | None = None
        """By bot and opponent, what a game counts for, where the schedule is not to decide it."""
        self.repeats: list[tuple[str, ...]] = []
        """The tables of bots that played the same games on every deal."""
        self._distinct: Tally | None = None

    def by_bot(self, values: Floats) -> Floats:
        """Add up figures that are by table and bot."""
        at = self.tables.bots
        return sums_by(at, len(self.bots), np.broadcast_to(values, at.shape))

    def _by_pair(self, values: Floats, mirrored: int = 1) -> Floats:
        size, (one, other) = len(self.bots), np.triu_indices(self.seats, 1)
        cells = self.rivals.bots[:, one] * size + self.rivals.bots[:, other]
        half = sums_by(cells, size * size, np.broadcast_to(values, cells.shape)).reshape(size, size)
        return half + mirrored * half.T

    def count_once(
        self, seatings: Collection[Sequence[str]], distinct: "Tally", keep_weights: bool
    ) -> None:
        """Rest the ratings on `distinct`, which has only one game of each of `seatings`.

        With `keep_weights`, such a pairing still weighs as much beside the others as its deals
        were meant to. Otherwise a round-robin would be decided against the bots that use luck.
        """
        self.repeats = sorted({tuple(sorted(seating)) for seating in seatings})
        self._distinct = distinct
        if keep_weights:
            copies = self.met / np.maximum(distinct.met, 1)
            distinct.worth = copies * distinct.total_games / self.total_games

    @property
    def distinct(self) -> "Tally":
        """The games without their repeats, which are all that the ratings can rest on."""
        return self._distinct or self

    @property
    def points(self) -> Floats:
        """What each bot took from each other. A game is worth one point to a bot, in all."""
        return (self.met + self.net) / (2 * (self.seats - 1))

    def seat_results(self) -> list[SeatResult]:
        """None, as sums do not say who sat where."""
        return []

    @property
    def weights(self) -> Floats:
        """By bot and opponent, what a game counts for."""
        return np.ones_like(self.met) if self.worth is None else self.worth

    @property
    def is_even(self) -> bool:
        """Whether every two bots that have played have met, and each pair counts the same."""
        playing = np.flatnonzero(self.games)
        counted = (self.weights * self.met)[np.ix_(playing, playing)]
        counted = counted[~np.eye(len(playing), dtype=bool)]
        return bool(np.allclose(counted, counted.max(initial=0)))

    def scatter(self, expected: Floats, weight: Floats) -> tuple[Floats, Floats]:
        """The covariance of the bots' points that the deals show; and by pair, how many deals
        show nothing. It is about each table's own mean, as a misfit is no luck.
        """
        tables, deals = self.rivals, self.rivals.deals[:, None, None]
        squares = (deals * tables.products - outer(tables.leads)) / np.maximum(deals - 1, 1)
        return tables.scatter(squares, weight), self._by_pair(1.0 * (deals[:, 0] == 1))

    def luck(self, expected: Floats, weight: Floats) -> Floats:
        """The covariance of the bots' points. `expected` and `weight` are by bot and opponent."""
        seen, unseen = self.scatter(expected, weight)
        # A deal that shows nothing is taken for as many games that share nothing.
        games = unseen / np.maximum(self.pair_deals, 1) * weight**2 * self.met / (self.seats - 1)
        return seen + laplacian(games * self.match * self.game_variance * expected * expected.T)

    @property
    def game_variance(self) -> float:
        """Of an even game's score, beside that of two seats. Many places make it steadier."""
        return (self.seats + 1) / (3 * (self.seats - 1))

    @property
    def pair_luck(self) -> Floats:
        """The variance of `net`, as far as each pair's deals show it."""
        squares = self.pair_deals * self.net_squares - self.net**2
        return np.asarray(squares / np.maximum(self.pair_deals - 1, 1))

    @property
    def streak(self) -> float:
        """How many games of a match go the same way together: all, until matches show fewer."""
        again = np.maximum(self.pair_deals - 1, 0)
        if_apart = (self.met - self.net**2 / np.maximum(self.met, 1)) * (again > 0)
        shown = (again * if_apart / np.maximum(self.met, 1)).sum() / 2
        together = self.pair_luck.sum() / max(if_apart.sum(), 1)
        streak = (shown * together + _SWEPT_MATCHES * self.match) / (shown + _SWEPT_MATCHES)
        return float(np.clip(streak, 1, self.match))


class EvenTally(Tally):
    """A tally from each table's `Sums`. Every pairing weighs alike, however many deals it has."""

    def __init__(
        self,
        bots: Sequence[str],
        seats: int,
        tables: Mapping[tuple[str, ...], Sums],
        match: int = 1,
    ) -> None:
        number = {bot: index for index, bot in enumerate(bots)}.__getitem__
        by_number = {tuple(map(number, table)): sums for table, sums in tables.items()}
        super().__init__(bots, Tables.of(by_number, seats, match), match)
        met = self.pair_deals > 0
        per_deal = met / np.maximum(self.pair_deals, 1)
        self.worth = per_deal * self.pair_deals.sum() / max(met.sum(), 1)
        # As many deals for each opponent would give a bot's rating the same precision.
        self.deals = match * met.sum(axis=1) / np.maximum(per_deal.sum(axis=1), 1e-9)


class Counts(NamedTuple):
    """The results and the forfeits of some games of one variant."""

    tally: Tally
    faults: Faults


def sums_by(index: Ints, size: int, values: NDArray[Any] | None = None) -> Floats:
    """For each number below `size`, add up the `values` at which `index` has it, or count them."""
    weights = None if values is None else values.ravel()
    return np.bincount(index.ravel(), weights, size).astype(np.float64, copy=False)


def added(number: Ints, rows: NDArray[Any]) -> Floats:
    """The sum of the rows that have each number."""
    sums = [sums_by(number, 0, column) for column in rows.reshape(len(rows), -1).T]
    return np.stack(sums, axis=1).reshape(-1, *rows.shape[1:])


def numbered(rows: Ints) -> tuple[Ints, Ints]:
    """Number the different rows from 0, in order. Also say where each number first occurs."""
    keys = rows[:, 0]
    for column in rows.T[1:]:
        if keys.max() >> 40:  # it could overflow
            keys = np.unique(keys, return_inverse=True)[1]
        keys = keys * (column.max() + 1) + column
    _, first, numbers = np.unique(keys, return_index=True, return_inverse=True)
    return numbers, first


def outer(rows: Floats) -> Floats:
    """For each row, the products of every two of its figures."""
    return rows[:, :, None] * rows[:, None]
