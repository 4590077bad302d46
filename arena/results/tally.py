"""Counting one variant's results, in a few bytes a game or from running sums.

A table is the bots that sit down together. It plays each deal once for each rotation of the seats.
"""

import zlib
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import combinations, compress
from math import fsum, nan
from operator import add, mul
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple
from numpy.typing import NDArray

from arena.results.estimates import student
from arena.stats import Z

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Faults = defaultdict[str, Counter[str]]
"""Forfeited games, by bot and kind."""
DealPlaces = Sequence[Sequence[int]]
"""For each game of a deal, each bot's place. The bots are in the same order in all."""
DealPoints = Sequence[Sequence[float]]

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
    points: Floats
    """NaN where the log has none."""

    def only(self, games: NDArray[np.bool_]) -> "Block":
        return Block(
            self.deals, self.deal[games], self.bots[games], self.places[games], self.points[games]
        )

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
        self._width = 1 + 4 * seats  # a seat's points take two cells
        self._full = seats * (_BLOCK_SEATS // seats)
        self._rows, self._points = array("i"), array("d")
        self._unsorted: list[bytes] = []
        self._sorted: list[list[bytes]] = []
        self._games = self._deals = 0

    def add(
        self, deal: int, bots: Sequence[str], places: Sequence[int], points: Sequence[float] = ()
    ) -> None:
        self._rows.fromlist([deal, *map(self._number, bots), *places])
        self._points.extend(points or [nan] * self.seats)
        if len(self._points) >= self._full:
            self._put_away()

    def blocks(self) -> Iterator[Block]:
        self._put_away()
        if self._unsorted:
            self._sort()
        for pieces in self._sorted:
            rows = np.concatenate([self._unpack(piece) for piece in pieces])
            deals, deal = np.unique(rows[:, 0], return_inverse=True)
            seated, points = np.hsplit(rows[:, 1:], 2)
            bots, places = np.hsplit(seated.astype(np.int64), 2)
            yield Block(len(deals), deal, bots, places, points.copy().view(np.float64))

    def among(self, bots: Collection[str]) -> "Scorebook":
        """The games in which every seat was one of `bots`."""
        kept = np.array([bot in bots for bot in self.bots])
        return self._filtered(kept, lambda block: np.asarray(kept[block.bots].all(axis=1)))

    def once_each(self, seatings: Collection[Sequence[str]], match: int = 1) -> "Scorebook":
        """The same games, but of each of `seatings` only those of its first deal."""
        left = {tuple(map(self._number, seating)): match for seating in seatings}

        def wanted(block: Block) -> NDArray[np.bool_]:
            rows = np.ones(len(block.deal), bool)
            by_deal = np.argsort(block.deal)
            for row, seating in zip(by_deal.tolist(), map(tuple, block.bots[by_deal].tolist())):
                if seating in left:
                    rows[row] = left[seating] > 0
                    left[seating] -= 1
            return rows

        return self._filtered(np.ones(len(self.bots), bool), wanted)

    def _filtered(
        self, kept: NDArray[np.bool_], wanted: Callable[[Block], NDArray[np.bool_]]
    ) -> "Scorebook":
        """A book of the `kept` bots, with the `wanted` games of each block."""
        book = Scorebook(list(compress(self.bots, kept)), self.seats)
        numbers, first = kept.cumsum() - 1, 0
        for block in self.blocks():
            own = block.only(wanted(block))
            rows = np.column_stack([first + own.deal, numbers[own.bots], own.places])
            book._rows.frombytes(rows.astype(np.intc).tobytes())
            book._points.frombytes(own.points.tobytes())
            book._put_away()
            first += block.deals
        return book

    def _put_away(self) -> None:
        if self._rows:
            points = np.array(self._points).reshape(-1, self.seats).view(np.int32)
            rows = np.hstack([np.array(self._rows, np.int32).reshape(len(points), -1), points])
            self._rows, self._points = array("i"), array("d")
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


def sums_by(index: Ints, size: int, values: Ints | Floats | None = None) -> Floats:
    """For each number below `size`, add up the `values` at which `index` has it, or count them."""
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


def resistances(inverse: NDArray[np.floating]) -> Floats:
    """From the covariance of the bots' figures, the variance of each two's difference."""
    return np.asarray(inverse.diagonal()[:, None] + inverse.diagonal() - 2 * inverse)


def chances(strength: Floats, stretch: Floats | float = 1.0) -> Floats:
    """What each bot is expected to score against each other, given strengths as log-odds."""
    return 0.5 + 0.5 * np.tanh(stretch * (strength[:, None] - strength) / 2)


class TableSums(NamedTuple):
    """What the deals of some tables add up to, a row a table. See `Sums`."""

    bots: Ints
    deals: Floats
    totals: Floats
    """Of each deal's leads, or else of its mean points."""
    products: Floats

    @classmethod
    def of_leads(cls, block: Block) -> "TableSums":
        places = np.take_along_axis(block.places, np.argsort(block.bots), 1)
        observation = block.by_pairing()
        leads = _added(observation, block._replace(places=places).meetings()[2])
        return cls._of(block, observation, leads)

    @classmethod
    def of_points(cls, block: Block, observation: Ints) -> "TableSums":
        points = np.take_along_axis(block.points, np.argsort(block.bots, kind="stable"), 1)
        means = _added(observation, points) / sums_by(observation, 0)[:, None]
        return cls._of(block, observation, means)

    @classmethod
    def _of(cls, block: Block, observation: Ints, figures: Floats) -> "TableSums":
        bots = np.sort(block.bots[np.unique(observation, return_index=True)[1]])
        return cls(bots, np.ones(len(bots)), figures, outer(figures))

    def merged(self, other: "TableSums | None") -> "TableSums":
        """These and `other`, with one row for each table."""
        bots, *sums = map(np.concatenate, zip(*filter(None, (self, other))))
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
        return sums_by(cells, size * size, values).reshape(size, size)


def _added(number: Ints, rows: Ints | Floats) -> Floats:
    """The sum of the rows that have each number."""
    width = rows[0].size
    cells = number[:, None] * width + np.arange(width)
    return sums_by(cells, 0, rows).reshape(-1, *rows.shape[1:])


class Tally:
    """What one variant's games add up to. Bots are numbered as in the scorebook.

    With `by_pairing`, one observation is a table's deal with all its games. Without, the tables
    had the same cards, and one observation is a deal with the games of all of them.
    With a `match` above 1, the book has that many deals under each number.
    """

    has_seats = True
    """Whether it knows who sat where."""

    def __init__(self, book: Scorebook, by_pairing: bool = False, match: int = 1) -> None:
        self.book = book
        self.by_pairing, self.match = by_pairing, match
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
        self.point_sums: TableSums | None = None
        """None unless every game has its points."""
        self._point_squares = 0.0
        self._distinct: Tally | None = None
        self._size_squares = 0.0
        self._total_observations = 0
        has_points = by_pairing
        for block in book.blocks():
            observation = block.by_pairing() if by_pairing else block.deal
            self._count_bots(block, observation)
            self._count_seats(block, observation)
            if has_points := has_points and not np.isnan(block.points).any():
                self.point_sums = TableSums.of_points(block, observation).merged(self.point_sums)
                self._point_squares += float((block.points**2).sum())
            else:
                self.point_sums = None
            rivals = block.bots[:, 0] != block.bots[:, 1]  # self-play says nothing of a rating
            self._count_meetings(block := block.only(rivals), observation[rivals])
            if book.seats > 2 and rivals.any():
                self.tables = TableSums.of_leads(block).merged(self.tables)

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

    @property
    def point_variance(self) -> float:
        """Of a seat's points in a game, over the whole field."""
        assert self.point_sums
        mean = self.point_sums.totals.sum() / self.point_sums.deals.sum() / self.book.seats
        return max(float(self._point_squares / self.games.sum() - mean**2), 0)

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

    def luck(self, expected: Floats, weight: Floats, padded: bool = True) -> Floats:
        """The covariance of the bots' points. `expected` and `weight` are by bot and opponent."""
        # Where one deal is all there is, it is taken for as many games that share nothing.
        share = padded / np.maximum(self.pair_deals, 1)
        if not self.by_pairing:
            seen = self._scatter_of_deals(expected, weight)  # the fit has used up one deal of it
        elif self.tables:
            bots, deals, leads, products = self.tables
            each = deals[:, None, None]
            # About each table's own mean: how far that is from `expected` is no luck.
            squares = (each * products - outer(leads)) / np.maximum(each - 1, 1)
            seen = self.tables.scatter(squares, weight)
            share *= self.tables.by_pair(np.ones(bots.shape) * (each[:, 0] == 1), len(share))
        else:
            seen = laplacian(weight**2 * self.pair_luck) / 4
            share *= self.pair_deals == 1
        games = share * weight**2 * self.met / (self.book.seats - 1)
        return seen + laplacian(games * self.match * self.game_variance * expected * expected.T)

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
            by_deal = sums_by(row + one, cells, surprise) - sums_by(row + other, cells, surprise)
            table = by_deal.reshape(-1, size)
            total += table.T @ table
        return total / (2 * (self.book.seats - 1)) ** 2

    def _count_bots(self, block: Block, observation: Ints) -> None:
        size = len(self.book.bots)
        first = block.places == block.places.min(axis=1, keepdims=True)
        alone = first.sum(axis=1, keepdims=True) == 1
        self.total_games += len(block.deal)
        self.total_deals += block.deals * self.match
        self.games += sums_by(block.bots, size)
        self.wins += sums_by(block.bots[first & alone], size)
        self.draws += sums_by(block.bots[first & ~alone], size)
        self.seat_wins += (first & alone).sum(axis=0)
        present = np.zeros((block.deals, size), bool)
        present[block.deal[:, None], block.bots] = True
        self.deals += present.sum(axis=0) * self.match
        one_game_each = np.unique(observation, return_index=True)[1]
        seen = sums_by(block.bots[one_game_each], size) if self.by_pairing else present.sum(axis=0)
        self.observations += seen

    def _count_meetings(self, block: Block, observation: Ints) -> None:
        size = len(self.book.bots)
        cells = size * size
        one, other, result = block.meetings()
        pair = np.minimum(one, other) * size + np.maximum(one, other)
        keys, key = np.unique((observation[:, None] * cells + pair).ravel(), return_inverse=True)
        by_deal = sums_by(key, len(keys), result * np.sign(other - one))
        met = sums_by(pair, cells).reshape(size, size)
        net = sums_by(keys % cells, cells, by_deal).reshape(size, size)
        squares = sums_by(keys % cells, cells, by_deal**2).reshape(size, size)
        deals = sums_by(keys % cells, cells).reshape(size, size)
        self.met += met + met.T
        self.pair_deals += deals + deals.T
        self.net += net - net.T
        self.net_squares += squares + squares.T

    def _count_seats(self, block: Block, observation: Ints) -> None:
        sizes = sums_by(observation, 0)
        self._total_observations += len(sizes)
        self._size_squares += float(sizes @ sizes)
        for seat in range(self.book.seats):
            result = np.sign(block.places - block.places[:, [seat]]).sum(axis=1)
            net = sums_by(observation, len(sizes), result)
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
        for one, other in combinations(range(len(deal[0])), 2)
    ]


class Sums(Struct, frozen=True, array_like=True, gc=False):
    """What one table's deals add up to. The deals of a match count here as one."""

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


class EvenTally(Tally):
    """A tally from each table's `Sums`. Every pairing weighs alike, however many deals it has."""

    has_seats = False

    def __init__(
        self,
        bots: Sequence[str],
        seats: int,
        tables: Mapping[tuple[str, ...], Sums],
        match: int = 1,
    ) -> None:
        super().__init__(Scorebook(bots, seats), by_pairing=True, match=match)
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
        if all(table.points for table in sums):
            points = np.array([table.points for table in sums])
            paired = np.array([table.point_products for table in sums]).reshape(-1, seats, seats)
            self.point_sums = TableSums(seated, sizes[:, 0], points, paired)
            self._point_squares = sum(sum(table.point_squares) for table in sums)

        self.total_deals = int(sizes.sum()) * match
        self.total_games = self.total_deals * seats
        np.add.at(self.games, seated, sizes * seats * match)
        np.add.at(self.wins, seated, [table.wins for table in sums])
        np.add.at(self.draws, seated, [table.draws for table in sums])
        for matrix, values, mirrored in (
            (self.pair_deals, sizes, 1),
            (self.net, led, -1),
            (self.net_squares, products.diagonal(axis1=1, axis2=2), 1),
        ):
            np.add.at(matrix, (seated[:, one], seated[:, other]), values)
            np.add.at(matrix, (seated[:, other], seated[:, one]), mirrored * values)
        self.met = self.pair_deals * seats * match
        self.observations = self.games / (seats * match)

        met = self.pair_deals > 0
        per_deal = met / np.maximum(self.pair_deals, 1)
        self.worth = per_deal * self.pair_deals[met].mean()
        # As many deals for each opponent would give a bot's rating the same precision.
        self.deals = match * met.sum(axis=1) / np.maximum(per_deal.sum(axis=1), 1e-9)


def outer(rows: Floats) -> Floats:
    """For each row, the products of every two of its figures."""
    return rows[:, :, None] * rows[:, None]
