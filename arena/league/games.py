"""Playing a league's matches. A match is stored only when it is whole, so none can be stuck."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

from msgspec import structs

from arena.config.plan import Plan, new_seed
from arena.errors import ArenaError
from arena.formats.seating import seated
from arena.league import matches, practice, versions
from arena.league.code import read_upload
from arena.league.failures import Failures
from arena.league.matches import Match
from arena.league.pairing import MATCH_SECONDS, Booking, Schedule
from arena.league.store import League
from arena.league.versions import Player
from arena.plugins.entrant import Entrant
from arena.submissions.code import Unusable
from arena.submissions.folders import unused_name
from arena.tournament.runner import Runner
from arena.tournament.tasks import Chunk, PlayedChunk

_ASIDE_SECONDS = 60
_MOST_TRIES = 3
_LOADED = 64

Key = tuple[str, frozenset[tuple[str, str]]]
"""A variant, and the bots' names and hashes, which is how a finished chunk is known."""


class _Unreadable(ArenaError):
    pass


class Games:
    """For one thread."""

    def __init__(self, league: League, plan: Plan, failures: Failures) -> None:
        self._league, self._plan, self._failures = league, plan, failures
        self._variants = {variant.name: variant for variant in plan.variants}
        self._seats = {variant.name: variant.rules.seats for variant in plan.variants}
        self._house = {entrant.name: entrant for entrant in plan.entrants}
        self._entrant = lru_cache(_LOADED)(self._load)
        self._field: tuple[object, ...] | None = None
        self._schedule = Schedule([], {}, plan.deals, ())
        self._under_way: dict[Key, tuple[Match, Booking]] = {}
        self._aside: dict[tuple[str, tuple[int, ...]], float] = {}
        """Tables that the arena failed to play, and when to try them again."""
        self._unreadable: dict[int, float] = {}
        self._tries = Counter[int]()
        self._game_seconds: dict[int, float] = {}
        self._credit = 0.0
        """The time given to quick matches, less that given to slow ones."""

    def has_work(self) -> bool:
        self._refresh()
        if practice.waiting(self._league):
            return True
        return not self._league.is_frozen and self._schedule.next(self._busy()) is not None

    def play(self, runner: Runner, go_on: Callable[[], bool]) -> None:
        """Until the league rests, or no longer `go_on()`."""
        try:
            for played in runner.play(self._chunks(runner, go_on)):
                self._keep(played)
        except ArenaError:
            for match, _ in self._under_way.values():
                self._set_aside(match)
            raise
        finally:
            if self._under_way:  # their deals were counted, and will not be played
                self._under_way.clear()
                self._field = None

    def _chunks(self, runner: Runner, go_on: Callable[[], bool]) -> Iterator[Chunk[Entrant]]:
        while go_on():
            try:
                self._refresh()
                if not (match := self._next_practice() or self._next_match(runner.workers)):
                    return
            except _Unreadable as error:
                self._failures.note("an entry cannot play", error)
                continue
            for player, entrant in zip(match.players, match.entrants):
                runner.recall(entrant, match.variant, player.variants[match.variant.name])
            yield match.chunk()

    def _refresh(self) -> None:
        now, league = time.monotonic(), self._league
        self._aside = {table: until for table, until in self._aside.items() if until > now}
        self._unreadable = {v: until for v, until in self._unreadable.items() if until > now}
        query = "SELECT group_concat(playing || name) FROM members WHERE playing"
        field = league.value(query), *self._unreadable
        if field == self._field:
            return
        players = [p for p in versions.playing(league) if p.version not in self._unreadable]
        tables = matches.tables_among(league, (player.id for player in players))
        played = ((variant, table, totals.sums.deals) for variant, table, totals in tables)
        self._schedule = Schedule(players, self._seats, self._plan.deals, played)
        for match, booking in self._under_way.values():
            if match.practice is None:
                self._schedule.count(booking.variant, _ids(booking.players), booking.deals)
        for player, seconds in self._game_seconds.items():
            self._schedule.time(player, seconds)
        self._field = field

    def _busy(self) -> list[tuple[str, Sequence[int]]]:
        bookings = (booking for _, booking in self._under_way.values())
        return [*self._aside, *((booking.variant, _ids(booking.players)) for booking in bookings)]

    def _next_match(self, workers: int) -> Match | None:
        """Slow bots get half of the workers and half of the time, and more only if it is spare."""
        if self._league.is_frozen:
            return None
        slow = sum(booking.is_slow for _, booking in self._under_way.values())
        their_turn = self._credit >= 0 and slow < max(1, workers // 2)
        booking = self._schedule.next(self._busy(), slow=their_turn)
        if booking is None and slow < workers:
            booking = self._schedule.next(self._busy())
        if booking is None:
            return None
        match = self._begin(booking)
        self._schedule.count(booking.variant, _ids(booking.players), booking.deals)
        credit = self._credit + (-booking.seconds if booking.is_slow else booking.seconds)
        self._credit = max(-_ASIDE_SECONDS, min(credit, MATCH_SECONDS))
        return match

    def _next_practice(self) -> Match | None:
        begun = {match.practice for match, _ in self._under_way.values()}
        for asked in practice.waiting(self._league):
            if asked.id in begun:
                continue
            own, house = (versions.as_player(self._league, v) for v in (asked.version, asked.house))
            seats = self._seats[asked.variant]
            players = own, *[house] * (seats - 1)
            if any(asked.variant == v and {own.id, house.id} <= set(t) for v, t in self._busy()):
                continue
            seconds = seats * sum(player.game_seconds for player in players)
            deals = max(1, min(practice.DEALS, int(MATCH_SECONDS / max(seconds, 1e-6))))
            try:
                return self._begin(
                    Booking(asked.variant, players, deals, deals * seconds), asked.id
                )
            except _Unreadable:
                practice.give_up(self._league, asked.id)
        return None

    def _begin(self, booking: Booking, practice: int | None = None) -> Match:
        """The seed is new, so no deal that anyone could have seen is ever played again."""
        named: dict[str, Player] = {}
        for player in booking.players:  # in practice, one house bot fills every other seat
            named[unused_name(player.name, named)] = player
        names = seated(tuple(named))
        entrants = [structs.replace(self._entrant(named[name]), name=name) for name in names]
        players, variant = [named[name] for name in names], self._variants[booking.variant]
        match = Match(variant, players, entrants, new_seed(), booking.deals, practice)
        bots = frozenset((entrant.name, entrant.hash) for entrant in entrants)
        self._under_way[variant.name, bots] = match, booking
        return match

    def _load(self, player: Player) -> Entrant:
        if not player.file:
            return self._house[player.name]
        path = versions.path_of(self._league, player.version, player.file)
        try:
            return read_upload(path, player.name, player.hash)
        except Unusable as cause:
            self._unreadable[player.version] = time.monotonic() + _ASIDE_SECONDS
            raise _Unreadable(
                f"{path}, the entry of {player.name}: {cause}. Restore it, or remove the entry"
            ) from None

    def _keep(self, played: PlayedChunk) -> None:
        first = played.results()[0]
        key = first.variant, frozenset(zip(first.bots, first.hashes))
        match, _ = self._under_way[key]
        matches.keep(self._league, self._plan, match, played)
        del self._under_way[key]
        for player, entrant in zip(match.players, match.entrants):
            seconds = sum(seat.usage.seconds for seat in played.seats if seat.bot == entrant.name)
            self._game_seconds[player.id] = seconds / (match.deals * len(match.players))
            self._schedule.time(player.id, self._game_seconds[player.id])

    def _set_aside(self, match: Match) -> None:
        """One of the matches under way may be the cause, so the others are played first."""
        if match.practice is None:
            until = time.monotonic() + _ASIDE_SECONDS
            self._aside[match.variant.name, _ids(match.players)] = until
            return
        self._tries[match.practice] += 1
        if self._tries[match.practice] >= _MOST_TRIES:
            practice.give_up(self._league, match.practice)


def _ids(players: Sequence[Player]) -> tuple[int, ...]:
    return tuple(player.id for player in players)
