"""Counting one variant's results, in a byte or two a game or from running sums.

A table is the bots that sit down together. It plays each deal once for each rotation of the seats.
"""

import zlib
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import combinations, compress
from operator import add
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from arena.results.estimates import student
from arena.stats import Z

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Faults = defaultdict[str, Counter[str]]
"""Forfeited games, by bot and kind."""
DealPlaces = Sequence[Sequence[int]]
"""For each game of a deal, each bot's place. The bots are in the same order in all."""

_BLOCK_SEATS = 1 << 14
_BLOCK_CELLS = 1 << 17  # of a block's table of deals by bots
_GRAIN = 2.0**28


class Block(NamedTuple):
    """Every game of some deals, a row a game."""

    deals: int
    deal: Ints
    """Numbered from 0 within the block."""
    bots: Ints
    places: Ints

    def meetings(self) -> tuple[Ints, Ints, Ints]:
        """For each game and each two of its seats: one bot, the other, and the first one's
        result as 1, 0 or -1.
        """
        one, other = np.triu_indices(self.bots.shape[1], 1)
        result = np.sign(self.places[:, other] - self.places[:, one])
        return self.bots[:, one], self.bots[:, other], result

    def by_pairing(self) -> Ints:
        """For each game, a number that it shares with its table's other games of that deal."""
        return _numbered(np.column_stack([self.deal, np.sort(self.bots)]))


class Scorebook:
    """Keeps one variant's games, compressed. Its blocks are the same whatever their order."""

    def __init__(self, bots: Sequence[str], seats: int) -> None:
        self.bots = tuple(bots)
        self.seats = seats
        self._number = {bot: number for number, bot in enumerate(bots)}.__getitem__
        self._width = 1 + 2 * seats
        self._full = self._width * (_BLOCK_SEATS // seats)
        self._rows = array("i")
        self._unsorted: list[bytes] = []
        self._sorted: list[list[bytes]] = []
        self._games = self._deals = 0

    def add(self, deal: int, bots: Sequence[str], places: Sequence[int]) -> None:
        rows = self._rows
        rows.fromlist([deal, *map(self._number, bots), *places])
        if len(rows) >= self._full:
            self._put_away()

    def blocks(self) -> Iterator[Block]:
        self._put_away()
        if self._unsorted:
            self._sort()
        for pieces in self._sorted:
            rows = np.concatenate([self._unpack(piece) for piece in pieces]).astype(np.int64)
            deals, deal = np.unique(rows[:, 0], return_inverse=True)
            yield Block(len(deals), deal, rows[:, 1 : 1 + self.seats], rows[:, 1 + self.seats :])

    def among(self, bots: Collection[str]) -> "Scorebook":
        """The games in which every seat was one of `bots`."""
        kept = np.array([bot in bots for bot in self.bots])
        return self._filtered(kept, lambda block: np.asarray(kept[block.bots].all(axis=1)))

    def once_each(self, seatings: Collection[Sequence[str]]) -> "Scorebook":
        """The same games, but of each of `seatings` only that of its first deal."""
        first_seen = {tuple(map(self._number, seating)): False for seating in seatings}

        def wanted(block: Block) -> NDArray[np.bool_]:
            rows = np.ones(len(block.deal), bool)
            by_deal = np.argsort(block.deal)
            for row, seating in zip(by_deal.tolist(), map(tuple, block.bots[by_deal].tolist())):
                if seating in first_seen:
                    rows[row], first_seen[seating] = not first_seen[seating], True
            return rows

        return self._filtered(np.ones(len(self.bots), bool), wanted)

    def _filtered(
        self, kept: NDArray[np.bool_], wanted: Callable[[Block], NDArray[np.bool_]]
    ) -> "Scorebook":
        """A book of the `kept` bots, with the `wanted` games of each block."""
        book = Scorebook(list(compress(self.bots, kept)), self.seats)
        numbers, first = kept.cumsum() - 1, 0
        for block in self.blocks():
            rows = np.column_stack([first + block.deal, numbers[block.bots], block.places])
            book._rows.frombytes(rows[wanted(block)].astype(np.intc).tobytes())
            book._put_away()
            first += block.deals
        return book

    def _put_away(self) -> None:
        if self._rows:
            rows = np.array(self._rows, np.int32).reshape(-1, self._width)
            self._rows = array("i")
            self._games += len(rows)
            self._deals = max(self._deals, int(rows[:, 0].max()) + 1)
            self._unsorted.append(_pack(rows[np.argsort(rows[:, 0], kind="stable")]))

    def _sort(self) -> None:
        """Cut the pieces at every `span` deals, now that it is known how many games a deal has."""
        span = _BLOCK_SEATS * self._deals // (self._games * self.seats)
        span = max(1, min(span, _BLOCK_CELLS // len(self.bots)))
        pieces = self._unsorted + [piece for block in self._sorted for piece in block]
        self._unsorted = []
        blocks = defaultdict(list)
        while pieces:
            rows = self._unpack(pieces.pop())
            numbers, starts = np.unique(rows[:, 0] // span, return_index=True)
            for number, part in zip(numbers.tolist(), np.split(rows, starts[1:])):
                blocks[number].append(_pack(part))
        self._sorted = [blocks[number] for number in sorted(blocks)]

    def _unpack(self, piece: bytes) -> NDArray[np.int32]:
        planes = np.frombuffer(zlib.decompress(piece), np.uint8).reshape(4 * self._width, -1)
        rows = planes.T.copy().view(np.int32)
        rows[:, 0] = rows[:, 0].cumsum()
        return rows


def _pack(rows: NDArray[np.int32]) -> bytes:
    """Compress rows. Steps between deals, and like bytes side by side, leave little to store."""
    rows = rows.copy()
    rows[1:, 0] = np.diff(rows[:, 0])
    return zlib.compress(rows.view(np.uint8).T.tobytes(), 1)


def _sums(index: Ints, size: int, values: Ints | Floats | None = None) -> Floats:
    weights = None if values is None else values.ravel()
    return np.bincount(index.ravel(), weights, size).astype(np.float64, copy=False)


def _numbered(rows: Ints) -> Ints:
    """Number the different rows from 0, in order."""
    numbers = rows[:, 0]
    for column in rows.T[1:]:
        numbers = np.unique(numbers * (column.max() + 1) + column, return_inverse=True)[1]
    return numbers


def laplacian(weights: Floats) -> Floats:
    """The matrix with each row's sum on the diagonal, less `weights`."""
    matrix: Floats = np.diag(weights.sum(axis=1)) - weights
    return matrix


def resistances(inverse: Floats) -> Floats:
    """From the covariance of the bots' figures, the variance of each two's difference."""
    return np.asarray(inverse.diagonal()[:, None] + inverse.diagonal() - 2 * inverse)


def chances(strength: Floats, stretch: Floats | float = 1.0) -> Floats:
    """What each bot is expected to score against each other, given strengths as log-odds."""
    return 0.5 + 0.5 * np.tanh(stretch * (strength[:, None] - strength) / 2)


class TableSums(NamedTuple):
    """What the deals of some tables add up to, a row a table. See `Sums`."""

    bots: Ints
    deals: Floats
    leads: Floats
    products: Floats

    @classmethod
    def of(cls, block: Block) -> "TableSums":
        order, observation = np.argsort(block.bots), block.by_pairing()
        bots, places = (np.take_along_axis(of, order, 1) for of in (block.bots, block.places))
        results = block._replace(places=places).meetings()[2]
        leads = _added(observation, results)
        first = np.unique(observation, return_index=True)[1]
        return cls(bots[first], np.ones(len(leads)), leads, _outer(leads)).merged()

    def merged(self, *others: "TableSums") -> "TableSums":
        """These and `others`, with one row for each table."""
        bots, *sums = map(np.concatenate, zip(self, *others))
        table = _numbered(bots)
        first = np.unique(table, return_index=True)[1]
        return TableSums(bots[first], *(_added(table, each) for each in sums))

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
        return _sums(cells, size * size, values).reshape(size, size)


def _added(number: Ints, rows: Ints | Floats) -> Floats:
    """The sum of the rows that have each number."""
    width = rows[0].size
    cells = number[:, None] * width + np.arange(width)
    return _sums(cells, 0, rows).reshape(-1, *rows.shape[1:])


class Tally:
    """What one variant's games add up to. Bots are numbered as in the scorebook.

    With `by_pairing`, one observation is a table's deal with all its games. Without, the tables
    had the same cards, and one observation is a deal with the games of all of them.
    """

    has_seats = True
    """Whether it knows who sat where."""

    def __init__(self, book: Scorebook, by_pairing: bool = False) -> None:
        self.book = book
        self.by_pairing = by_pairing
        size = len(book.bots)
        self.total_games = self.total_deals = 0
        self.games, self.wins, self.draws, self.deals, self.observations = np.zeros((5, size))
        """By bot. A win is first place alone, and a draw is first place shared."""
        self.met, self.pair_deals, self.net, self.net_squares = np.zeros((4, size, size))
        """By bot and opponent: games together; deals together; times ahead less times behind;
        and the sum over the deals of that figure squared."""
        self.seat_wins, self._seat_net, self._seat_squares, self._seat_cross = np.zeros(
            (4, book.seats)
        )
        self.worth: Floats | None = None
        """By bot and opponent, what a game counts for, where the schedule is not to decide it."""
        self.repeats: list[tuple[str, ...]] = []
        """The tables of bots that played the same games on every deal."""
        self.tables: TableSums | None = None
        """Only with three seats or more."""
        self._distinct: Tally | None = None
        self._size_squares = 0.0
        self._total_observations = 0
        for block in book.blocks():
            observation = block.by_pairing() if by_pairing else block.deal
            self._count_bots(block, observation)
            self._count_meetings(block, observation)
            self._count_seats(block, observation)
            if book.seats > 2:
                more = TableSums.of(block)
                self.tables = self.tables.merged(more) if self.tables else more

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
        return (self.met + self.net) / (2 * (self.book.seats - 1))

    def seat_scores(self) -> tuple[Floats, Floats]:
        """Each seat's score, and how far its 95% interval reaches to either side."""
        seats, games = self.book.seats, max(self.total_games, 1)
        mean = self._seat_net / games
        squares = self._seat_squares - 2 * mean * self._seat_cross + mean**2 * self._size_squares
        scale = 2 * (seats - 1)
        # One virtual observation goes wholly to the seat and one against it.
        observations = max(self._total_observations, 1)
        padded = np.maximum(squares, 0) / scale**2 + self._size_squares / observations / 2
        return 0.5 + mean / scale, student(Z, observations) * np.sqrt(padded) / games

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

    def luck(self, expected: Floats, weight: Floats) -> Floats:
        """The covariance of the bots' points. Both arguments are by bot and opponent."""
        # Where one deal is all there is, it is taken for as many games that share nothing.
        share = 1 / np.maximum(self.pair_deals, 1)
        if not self.by_pairing:
            seen = self._scatter_of_deals(expected, weight)  # the fit has used up one deal of it
        elif self.tables:
            bots, deals, leads, products = self.tables
            each = deals[:, None, None]
            # About each table's own mean: how far that is from `expected` is no luck.
            squares = (each * products - _outer(leads)) / np.maximum(each - 1, 1)
            seen = self.tables.scatter(squares, weight)
            share *= self.tables.by_pair(np.ones(bots.shape) * (each[:, 0] == 1), len(share))
        else:
            seen = laplacian(weight**2 * self.pair_luck) / 4
            share *= self.pair_deals == 1
        games = share * weight**2 * self.met / (self.book.seats - 1)
        return seen + laplacian(games * self.game_variance * expected * expected.T)

    @property
    def game_variance(self) -> float:
        """Of an even game's score, beside that of two seats. Many places make it steadier."""
        return (self.book.seats + 1) / (3 * (self.book.seats - 1))

    @property
    def pair_luck(self) -> Floats:
        """The variance of `net`, as far as each pair's deals show it."""
        squares = self.pair_deals * self.net_squares - self.net**2
        return np.asarray(squares / np.maximum(self.pair_deals - 1, 1))

    def _scatter_of_deals(self, expected: Floats, weight: Floats) -> Floats:
        size = len(self.book.bots)
        # On this grid the sums within a deal are exact, whichever way they are added up.
        expected_net = np.round(weight * (expected - expected.T) * _GRAIN) / _GRAIN
        weight = np.round(weight * _GRAIN) / _GRAIN
        total = np.zeros((size, size))
        for block in self.book.blocks():
            one, other, result = block.meetings()
            surprise = result * weight[one, other] - expected_net[one, other]
            row, cells = block.deal[:, None] * size, block.deals * size
            by_deal = _sums(row + one, cells, surprise) - _sums(row + other, cells, surprise)
            table = by_deal.reshape(-1, size)
            total += table.T @ table
        return total / (2 * (self.book.seats - 1)) ** 2

    def _count_bots(self, block: Block, observation: Ints) -> None:
        size = len(self.book.bots)
        first = block.places == block.places.min(axis=1, keepdims=True)
        alone = first.sum(axis=1, keepdims=True) == 1
        self.total_games += len(block.deal)
        self.total_deals += block.deals
        self.games += _sums(block.bots, size)
        self.wins += _sums(block.bots[first & alone], size)
        self.draws += _sums(block.bots[first & ~alone], size)
        self.seat_wins += (first & alone).sum(axis=0)
        present = np.zeros((block.deals, size), bool)
        present[block.deal[:, None], block.bots] = True
        self.deals += present.sum(axis=0)
        one_game_each = np.unique(observation, return_index=True)[1]
        seen = _sums(block.bots[one_game_each], size) if self.by_pairing else present.sum(axis=0)
        self.observations += seen

    def _count_meetings(self, block: Block, observation: Ints) -> None:
        size = len(self.book.bots)
        cells = size * size
        one, other, result = block.meetings()
        pair = np.minimum(one, other) * size + np.maximum(one, other)
        keys, key = np.unique((observation[:, None] * cells + pair).ravel(), return_inverse=True)
        by_deal = _sums(key, len(keys), result * np.sign(other - one))
        met = _sums(pair, cells).reshape(size, size)
        net = _sums(keys % cells, cells, by_deal).reshape(size, size)
        squares = _sums(keys % cells, cells, by_deal**2).reshape(size, size)
        deals = _sums(keys % cells, cells).reshape(size, size)
        self.met += met + met.T
        self.pair_deals += deals + deals.T
        self.net += net - net.T
        self.net_squares += squares + squares.T

    def _count_seats(self, block: Block, observation: Ints) -> None:
        sizes = _sums(observation, 0)
        self._total_observations += len(sizes)
        self._size_squares += float(sizes @ sizes)
        for seat in range(self.book.seats):
            result = np.sign(block.places - block.places[:, [seat]]).sum(axis=1)
            net = _sums(observation, len(sizes), result)
            self._seat_net[seat] += net.sum()
            self._seat_squares[seat] += net @ net
            self._seat_cross[seat] += net @ sizes


class Counts(NamedTuple):
    """The results and the forfeits of some games of one variant."""

    tally: Tally
    faults: Faults


def leads(deal: DealPlaces) -> list[int]:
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
    def of(cls, deals: Sequence[DealPlaces]) -> "Sums":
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
    """A tally from each table's `Sums`. Every pairing weighs alike, however many deals it has."""

    has_seats = False

    def __init__(
        self, bots: Sequence[str], seats: int, tables: Mapping[tuple[str, ...], Sums]
    ) -> None:
        super().__init__(Scorebook(bots, seats), by_pairing=True)
        if not tables:
            return
        number = {bot: index for index, bot in enumerate(bots)}
        sums = tables.values()
        seated = np.array([[number[bot] for bot in table] for table in tables])
        sizes = np.array([table.deals for table in sums], np.float64)[:, None]
        led = np.array([table.leads for table in sums], np.float64)
        one, other = np.triu_indices(seats, 1)
        products = np.array([table.products for table in sums]).reshape(-1, len(one), len(one))
        if seats > 2:
            self.tables = TableSums(seated, sizes[:, 0], led, products)

        self.total_deals = int(sizes.sum())
        self.total_games = self.total_deals * seats
        np.add.at(self.games, seated, sizes * seats)
        np.add.at(self.wins, seated, [table.wins for table in sums])
        np.add.at(self.draws, seated, [table.draws for table in sums])
        for matrix, values, mirrored in (
            (self.pair_deals, sizes, 1),
            (self.net, led, -1),
            (self.net_squares, products.diagonal(axis1=1, axis2=2), 1),
        ):
            np.add.at(matrix, (seated[:, one], seated[:, other]), values)
            np.add.at(matrix, (seated[:, other], seated[:, one]), mirrored * values)
        self.met = self.pair_deals * seats
        self.observations = self.games / seats

        met = self.pair_deals > 0
        per_deal = met / np.maximum(self.pair_deals, 1)
        self.worth = per_deal * self.pair_deals[met].mean()
        # As many deals for each opponent would give a bot's rating the same precision.
        self.deals = met.sum(axis=1) / np.maximum(per_deal.sum(axis=1), 1e-9)


def _outer(rows: Floats) -> Floats:
    return rows[:, :, None] * rows[:, None]
