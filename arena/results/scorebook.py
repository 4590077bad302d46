"""Keeping one variant's games from a run's log in a few bytes each, and adding them up."""

import zlib
from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from math import nan
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from arena.results.ranges import Floats, Ints, student
from arena.results.standings import SeatResult
from arena.results.tally import Tables, Tally, added, numbered, outer, sums_by
from arena.stats import Z

_BLOCK_SEATS = 1 << 14
_BLOCK_CELLS = 1 << 17  # of a block's table of deals by bots
_GRAIN = 2.0**28


class Block(NamedTuple):
    """Every game of some deals, a row a game. The deals of a match count here as one."""

    deal: Ints
    """Numbered from 0 within the block."""
    bots: Ints
    places: Ints
    points: Floats
    """NaN where the log has none."""

    def meetings(self) -> tuple[Ints, Ints, Ints]:
        """For each game and each two of its seats: one bot, the other, and the first one's
        result as 1, 0 or -1.
        """
        one, other = np.triu_indices(self.bots.shape[1], 1)
        result = np.sign(self.places[:, other] - self.places[:, one])
        return self.bots[:, one], self.bots[:, other], result

    def by_table(self) -> tuple[Tables, Ints]:
        """Add up each table's games of each deal. Also give each game's row."""
        order = np.argsort(self.bots, kind="stable")
        by_bot = np.arange(len(order))[:, None], order
        block = Block(self.deal, self.bots[by_bot], self.places[by_bot], self.points[by_bot])
        row, first_games = numbered(np.column_stack([block.deal, block.bots]))
        first = block.places == block.places.min(axis=1, keepdims=True)
        alone = first.sum(axis=1, keepdims=True) == 1
        games, leads = sums_by(row, 0), added(row, block.meetings()[2])
        means = added(row, block.points) / games[:, None]
        return Tables(
            *(block.bots[first_games], games, np.ones(len(games))),
            *(added(row, first & alone), added(row, first & ~alone), leads, outer(leads)),
            *(means, outer(means), added(row, block.points**2)),
        ), row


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

    def blocks(self, among: Sequence[str], once: Collection[Sequence[str]] = ()) -> Iterator[Block]:
        """The games at which only bots `among` these sat, numbered as they are there.

        Of each seating in `once`, only the first observation is given.
        """
        self._put_away()
        if self._unsorted:
            self._sort()
        number = {bot: index for index, bot in enumerate(among)}
        numbers = np.array([number.get(bot, -1) for bot in self.bots])
        firsts = dict.fromkeys((tuple(map(self._number, seating)) for seating in once), -1)
        for pieces in self._sorted:
            rows = np.concatenate([self._unpack(piece) for piece in pieces])
            rows = rows[np.argsort(rows[:, 0], kind="stable")]
            seatings = rows[:, 1 : 1 + self.seats]
            wanted = (numbers[seatings] >= 0).all(axis=1)
            for row, seating in enumerate(map(tuple, seatings.tolist()) if once else ()):
                if firsts.get(seating) == -1:
                    firsts[seating] = rows[row, 0]
                wanted[row] &= firsts.get(seating, rows[row, 0]) == rows[row, 0]
            if len(rows := rows[wanted]):
                seated, points = np.hsplit(rows[:, 1:], 2)
                bots, places = np.hsplit(seated.astype(np.int64), 2)
                deal = np.unique(rows[:, 0], return_inverse=True)[1]
                yield Block(deal, numbers[bots], places, points.copy().view(np.float64))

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


class LogTally(Tally):
    """A tally of `blocks`, which also knows how each seat did.

    If the tables `shared` their cards, one observation is a deal with the games of all of them.
    """

    def __init__(
        self,
        bots: Sequence[str],
        seats: int,
        blocks: Callable[[], Iterable[Block]],
        match: int = 1,
        shared: bool = False,
    ) -> None:
        self._blocks, self.shared = blocks, shared
        self._by_seat = np.zeros((4, seats))
        self._observations, self._size_squares = 0, 0.0
        tables, deals, total_deals = Tables.of({}, seats), np.zeros(len(bots)), 0
        for block in blocks():
            own, row = block.by_table()
            tables = tables.merged(own)
            self._count_seats(block, block.deal if shared else row)
            present = np.zeros((block.deal.max() + 1, len(bots)), bool)
            present[block.deal[:, None], block.bots] = True
            deals += present.sum(axis=0)
            total_deals += len(present)
        super().__init__(bots, tables, match)
        self.deals, self.total_deals = deals * match, total_deals * match
        if shared:
            self.observations, self.has_points = deals, False
            if seats > 2:  # two bots can then meet at several tables of one deal
                self._count_pairs_by_deal()

    def seat_results(self) -> list[SeatResult]:
        """Each seat's wins, and its score with a 95% range."""
        if self._distinct:
            rated = self._distinct.seat_results()
            return [replace(seat, wins=int(wins)) for seat, wins in zip(rated, self._by_seat[0])]
        if not self.total_games:
            return []
        wins, net, squares, cross = self._by_seat
        mean, scale = net / self.total_games, 2 * (self.seats - 1)
        squares = np.maximum(squares - 2 * mean * cross + mean**2 * self._size_squares, 0)
        # One virtual observation goes wholly to the seat and one against it.
        padded = squares / scale**2 + self._size_squares / self._observations / 2
        reach = student(Z, self._observations) * np.sqrt(padded) / self.total_games
        figures = np.clip(0.5 + mean / scale + np.outer((0, -1, 1), reach), 0, 1).T.tolist()
        return [
            SeatResult(seat, int(wins[seat]), *(round(figure, 6) for figure in own))
            for seat, own in enumerate(figures)
        ]

    def scatter(self, expected: Floats, weight: Floats) -> tuple[Floats, Floats]:
        if not self.shared:
            return super().scatter(expected, weight)
        size = len(self.bots)
        # On this grid the sums within a deal are exact, whichever way they are added up.
        expected_net = np.round(weight * (expected - expected.T) * _GRAIN) / _GRAIN
        weight = np.round(weight * _GRAIN) / _GRAIN
        total = np.zeros((size, size))
        for block in self._blocks():
            one, other, result = block.meetings()
            surprise = result * weight[one, other] - expected_net[one, other]
            row, cells = block.deal[:, None] * size, (block.deal.max() + 1) * size
            by_deal = sums_by(row + one, cells, surprise) - sums_by(row + other, cells, surprise)
            table = by_deal.reshape(-1, size)
            total += table.T @ table
        # The fit has used up one deal of each pair's.
        return total / (2 * (self.seats - 1)) ** 2, np.ones_like(total)

    def _count_pairs_by_deal(self) -> None:
        size = len(self.bots)
        deals, squares = np.zeros((2, size, size))
        for block in self._blocks():
            one, other, result = block.meetings()
            pair = np.minimum(one, other) * size + np.maximum(one, other)
            keys, key = np.unique(block.deal[:, None] * size**2 + pair, return_inverse=True)
            by_deal = sums_by(key, len(keys), result * np.sign(other - one))
            deals += sums_by(keys % size**2, size**2).reshape(size, size)
            squares += sums_by(keys % size**2, size**2, by_deal**2).reshape(size, size)
        self.pair_deals, self.net_squares = deals + deals.T, squares + squares.T

    def _count_seats(self, block: Block, observation: Ints) -> None:
        sizes = sums_by(observation, 0)
        self._observations += len(sizes)
        self._size_squares += float(sizes @ sizes)
        results = np.sign(block.places[:, None] - block.places[:, :, None]).sum(axis=2)
        wins, net = (results == block.bots.shape[1] - 1).sum(axis=0), added(observation, results)
        self._by_seat += [wins, net.sum(axis=0), (net**2).sum(axis=0), sizes @ net]
