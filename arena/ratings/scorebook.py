"""One variant's results, kept in a byte or two a game and read back in blocks of whole deals."""

import zlib
from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]

_BLOCK_SEATS = 1 << 14
_BLOCK_CELLS = 1 << 17  # of a block's table of deals by bots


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


class Scorebook:
    """Takes games in any order, and gives the same blocks whatever that order was."""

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
    """Steps between deals, and like bytes side by side, leave zlib little to store."""
    rows = rows.copy()
    rows[1:, 0] = np.diff(rows[:, 0])
    return zlib.compress(rows.view(np.uint8).T.tobytes(), 1)
