"""Counting a scorebook. Every sum is of whole numbers, so the order of the games cannot show."""

from collections.abc import Collection, Sequence

import numpy as np

from arena.ratings.head_to_head import Z
from arena.ratings.scorebook import Block, Floats, Ints, Scorebook
from arena.ratings.student import student

_GRAIN = 2.0**28


def _sums(index: Ints, size: int, values: Ints | Floats | None = None) -> Floats:
    weights = None if values is None else values.ravel()
    return np.bincount(index.ravel(), weights, size).astype(np.float64, copy=False)


def laplacian(weights: Floats) -> Floats:
    matrix: Floats = np.diag(weights.sum(axis=1)) - weights
    return matrix


class Tally:
    """What one variant's games add up to. Bots are numbered as in the scorebook.

    One observation is a deal with all its games. But where a game of two seats has no chance,
    pairings share nothing: with `by_pairing`, each pairing's deal is an observation of its own.
    """

    def __init__(self, book: Scorebook, by_pairing: bool = False) -> None:
        self.book = book
        self.by_pairing = by_pairing and book.seats == 2
        size = len(book.bots)
        self.total_games = self.total_deals = 0
        self.games, self.wins, self.draws, self.deals = np.zeros((4, size))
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
        self.once = np.zeros((size, size), bool)
        """By bot and opponent, whether repeats of their games have been left out of this tally."""
        self._distinct: Tally | None = None
        self._size_squares = 0.0
        self._total_observations = 0
        for block in book.blocks():
            self._count_bots(block)
            self._count_meetings(block)
            self._count_seats(block)

    def count_once(
        self, seatings: Collection[Sequence[str]], distinct: "Tally", keep_weights: bool
    ) -> None:
        """Rest the ratings on `distinct`, which has only one game of each of `seatings`.

        With `keep_weights`, such a pairing still weighs as much beside the others as its deals
        were meant to. Otherwise a round-robin would be decided against the bots that use luck.
        """
        self.repeats = sorted({tuple(sorted(seating)) for seating in seatings})
        self._distinct = distinct
        distinct.once = self.met > distinct.met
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
    def observations(self) -> Floats:
        """By bot."""
        return np.asarray(self.pair_deals.sum(axis=1)) if self.by_pairing else self.deals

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

    def scatter(self, expected: Floats, weight: Floats) -> Floats:
        """The sum over the observations of the outer product of each bot's points less those
        expected. Both arguments are by bot and opponent.
        """
        if self.by_pairing:
            # About the pairing's own mean: how far that is from `expected` is the same in every
            # run, and for two bots that never vary it is all there is.
            luck = self.net_squares - self.net**2 / np.maximum(self.pair_deals, 1)
            return laplacian(weight**2 * luck) / 4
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

    def _count_bots(self, block: Block) -> None:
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

    def _count_meetings(self, block: Block) -> None:
        size = len(self.book.bots)
        cells = size * size
        one, other, result = block.meetings()
        pair = np.minimum(one, other) * size + np.maximum(one, other)
        keys, key = np.unique((block.deal[:, None] * cells + pair).ravel(), return_inverse=True)
        by_deal = _sums(key, len(keys), result * np.sign(other - one))
        met = _sums(pair, cells).reshape(size, size)
        net = _sums(keys % cells, cells, by_deal).reshape(size, size)
        squares = _sums(keys % cells, cells, by_deal**2).reshape(size, size)
        deals = _sums(keys % cells, cells).reshape(size, size)
        self.met += met + met.T
        self.pair_deals += deals + deals.T
        self.net += net - net.T
        self.net_squares += squares + squares.T

    def _count_seats(self, block: Block) -> None:
        observation = block.deal
        if self.by_pairing:
            size = len(self.book.bots)
            keys = (block.deal * size + block.bots.min(axis=1)) * size + block.bots.max(axis=1)
            observation = np.unique(keys, return_inverse=True)[1]
        sizes = _sums(observation, 0)
        self._total_observations += len(sizes)
        self._size_squares += float(sizes @ sizes)
        for seat in range(self.book.seats):
            result = np.sign(block.places - block.places[:, [seat]]).sum(axis=1)
            net = _sums(observation, len(sizes), result)
            self._seat_net[seat] += net.sum()
            self._seat_squares[seat] += net @ net
            self._seat_cross[seat] += net @ sizes
