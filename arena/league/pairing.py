"""Who plays next: the two who have played each other least.

So a new version plays first, and the schedule tends to an even round-robin. No result is looked
at, and nobody chooses an opponent.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from random import Random

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from arena.formats.base import in_whole_matches
from arena.league.contests import Contest
from arena.league.matches import PlayerIds, Totals
from arena.league.versions import Player

FIRST_DEALS, MOST_DEALS, MOST_DEALS_AT_A_LARGE_TABLE = 5, 100, 10
MATCH_SECONDS = 3.0
"""The bots' time that a match should take at most, so that a newcomer never waits long."""
_SEAT_SECONDS = 0.02


class Booking(Struct, frozen=True):
    """Who is to play next, and for how many deals."""

    variant: str
    players: tuple[Player, ...]
    deals: int
    seconds: float
    """Expected."""

    @property
    def is_slow(self) -> bool:
        return self.seconds > MATCH_SECONDS


class Matchmaker:
    """Books matches, by how many deals each two players have had or are having."""

    def __init__(
        self,
        players: Sequence[Player],
        seats: Mapping[str, int],
        deals: int,
        played: Iterable[tuple[str, Sequence[int], int]],
        in_a_row: Mapping[str, int] = {},
    ) -> None:
        """`played` has a variant, players' ids and a number of deals.

        `in_a_row` has variants' `match`. A booking is a multiple of that many deals.
        """
        self._in_a_row = {variant: in_a_row.get(variant, 1) for variant in seats}
        # The newest come first, and so win every tie.
        self.players = sorted(players, key=lambda player: -player.version)
        self._seats, self._wanted = seats, deals
        self._index = {player.id: index for index, player in enumerate(self.players)}
        self._game_seconds = np.array([player.game_seconds for player in self.players])
        self._start_seconds = np.zeros(len(players))
        self._rng = Random(0)
        self._deals: dict[str, NDArray[np.int64]] = {}
        self._pairs: dict[str, NDArray[np.bool_]] = {}
        variants, size = [player.variants for player in self.players], len(players)
        for variant in seats:
            plays = np.array([variant in own for own in variants], bool)
            if plays.sum() >= seats[variant]:
                self._pairs[variant] = np.outer(plays, plays) & ~np.eye(size, dtype=bool)
                self._deals[variant] = np.zeros((size, size), np.int64)
        for variant, table, number in played:
            self.count(variant, table, number)

    def count(self, variant: str, table: Sequence[int], deals: int) -> None:
        """Add `deals` to every pair at `table`."""
        at = [self._index.get(player) for player in table]
        if variant in self._deals and None not in at:
            for one, other in combinations(at, 2):
                self._deals[variant][one, other] += deals
                self._deals[variant][other, one] += deals

    def time(self, player: int, game_seconds: float, start_seconds: float) -> None:
        """Note how long a player takes for a game, and to start, which it does for each seat."""
        if player in self._index:
            self._game_seconds[self._index[player]] = game_seconds
            self._start_seconds[self._index[player]] = start_seconds

    def progress(self) -> tuple[int, int]:
        """The deals that the pairs have had, and those that they are to have."""
        had = [self._deals[variant][pairs] for variant, pairs in self._pairs.items()]
        done = sum(int(np.minimum(deals, self._wanted).sum()) for deals in had)
        return done // 2, sum(map(len, had)) * self._wanted // 2

    def next(
        self,
        busy: Iterable[tuple[str, Sequence[int]]] = (),
        *,
        slow: bool = True,
        most: int = MOST_DEALS,
    ) -> Booking | None:
        """Book the pair that has met least: none at a `busy` table, and a slow one if `slow`."""
        open_pairs = {v: self._pairs[v] & (self._deals[v] < self._wanted) for v in self._pairs}
        for variant, table in busy:
            at = [self._index[player] for player in table if player in self._index]
            if variant in open_pairs:
                open_pairs[variant][np.ix_(at, at)] = False
        choices = []
        for variant, pairs in open_pairs.items():
            if not slow:
                least = self._game_seconds * self._in_a_row[variant] + self._start_seconds
                pairs &= (least[:, None] + least) * self._seats[variant] <= MATCH_SECONDS
            if pairs.any():
                cell = int(np.where(pairs, self._deals[variant], self._wanted).argmin())
                choices.append((self._deals[variant].flat[cell], cell, variant))
        if not choices:
            return None
        had, cell, variant = min(choices)
        return self._book(variant, list(divmod(cell, len(self.players))), int(had), most)

    def _book(self, variant: str, table: list[int], had: int, most: int) -> Booking:
        seats, deals = self._seats[variant], self._deals[variant]
        while len(table) < seats:
            others = sorted(set(np.flatnonzero(self._pairs[variant][table[0]]).tolist()) - {*table})
            table.append(min(others, key=lambda i: (deals[i, table].sum(), self._rng.random())))
        deal_seconds = seats * float(self._game_seconds[table].sum())
        most = most if seats == 2 else min(most, MOST_DEALS_AT_A_LARGE_TABLE)
        starting = seats * float(self._start_seconds[table].sum())
        if (in_a_row := self._in_a_row[variant]) > 1:  # the bots start again for each
            deal_seconds, starting = deal_seconds + starting / in_a_row, 0
        in_time = int(max(MATCH_SECONDS, starting) / max(deal_seconds, 1e-6))
        number = max(1, min(max(FIRST_DEALS, 4 * had), most, in_time, self._wanted - had))
        number = in_whole_matches(number, in_a_row)
        players = tuple(self.players[index] for index in table)
        seconds = max(number * deal_seconds, _SEAT_SECONDS * seats)
        return Booking(variant, players, number, seconds + starting * (starting > MATCH_SECONDS))


def matchmaker_of(
    contest: Contest, players: Sequence[Player], tables: Iterable[tuple[str, PlayerIds, Totals]]
) -> Matchmaker:
    """One that has counted the games of these tables."""
    played = ((v, table, totals.sums.deals * contest.in_a_row[v]) for v, table, totals in tables)
    return Matchmaker(players, contest.seats, contest.deals, played, contest.in_a_row)
