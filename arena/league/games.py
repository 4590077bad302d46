"""Booking and playing a contest's matches. A match is stored only when it is whole."""

import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from random import Random
from statistics import fmean

from msgspec import structs

from arena.config.plan import Plan, new_seed
from arena.config.plugins import Entrant
from arena.engine.runner import Runner
from arena.engine.workers import Chunk, PlayedChunk
from arena.errors import ArenaError, InputError
from arena.formats.base import seated
from arena.league import matches, versions
from arena.league.contests import Contest
from arena.league.matches import BookedMatch
from arena.league.pairing import FIRST_DEALS, MATCH_SECONDS, Booking, Matchmaker, matchmaker_of
from arena.league.store import Failures
from arena.league.uploads import code_of, read_entry
from arena.league.versions import Player
from arena.results.schedule import seating_secret

_ASIDE_SECONDS, _LONGEST_ASIDE_SECONDS = 60, 3_600
_HELD_UP_SECONDS = 2 * MATCH_SECONDS
_LOADED_BYTES = 200_000_000
_NO_ROOM = OSError, sqlite3.OperationalError

_Key = tuple[str, frozenset[tuple[str, str]]]
"""A variant, and the bots' names and hashes, which is how a finished chunk is known."""


class _Unreadable(ArenaError):
    """An entry's file is missing or has changed."""


class MatchQueue:
    """Books matches, has them played and stores them. One thread plays, and one may overtake."""

    def __init__(self, contest: Contest, plan: Plan, failures: Failures) -> None:
        self._contest, self._plan, self._failures = contest, plan, failures
        self._variants = {variant.name: variant for variant in plan.variants}
        self._house = {entrant.name: entrant for entrant in plan.entrants}
        self._lock = threading.Lock()
        self._loaded: dict[Player, Entrant] = {}
        self._moved: float | None = None
        """When the thread that plays last booked a match, while it is playing."""
        self._field: tuple[object, ...] | None = None
        self._matchmaker = Matchmaker([], {}, plan.deals, ())
        self._under_way: dict[_Key, tuple[BookedMatch, Booking]] = {}
        self._aside: dict[tuple[str, tuple[int, ...]], float] = {}
        """Tables that the arena failed to play, and when to try them again."""
        self._unreadable: dict[int, float] = {}
        self._times_aside, self._rng = Counter[object](), Random(0)
        self._seconds: dict[int, tuple[float, float]] = {}
        """By player, the time for a game and for a start in its latest match."""
        self._credit = 0.0
        """The time given to quick matches, less that given to slow ones."""

    def has_work(self, *, overtaking: bool = False) -> bool:
        with self._lock:
            self._refresh()
            booking = self._matchmaker.next(self._busy(), slow=not overtaking)
            return booking is not None and not self._contest.final_has_begun

    def is_held_up(self) -> bool:
        """Whether the thread that plays has been waiting on a slow match."""
        moved = self._moved
        return moved is not None and time.monotonic() > moved + _HELD_UP_SECONDS

    def play(self, runner: Runner, go_on: Callable[[], bool], *, overtaking: bool = False) -> None:
        """Play matches until the league rests, or no longer `go_on()`."""
        own: set[_Key] = set()

        def chunks() -> Iterator[Chunk[Entrant]]:
            while go_on() and (match := self._next(runner.workers, overtaking)):
                own.add(_key(match))
                for player, entrant in zip(match.players, match.entrants):
                    runner.set_probe_result(
                        entrant, match.variant, player.variants[match.variant.name]
                    )
                if not overtaking:
                    self._moved = time.monotonic()
                yield match.chunk()

        try:
            for played in runner.play(chunks()):
                first = played.results()[0]
                key = first.variant, frozenset(zip(first.bots, first.hashes))
                with self._lock:
                    self._keep(key, played)
                own.remove(key)
        except BaseException as error:
            with self._lock:
                for key in own:
                    self._drop(key, blame=not isinstance(error, _NO_ROOM))
            raise
        finally:
            if not overtaking:
                self._moved = None

    def _next(self, workers: int, overtaking: bool) -> BookedMatch | None:
        with self._lock:
            while True:
                try:
                    self._refresh()
                    return self._next_match(workers, overtaking)
                except _Unreadable as error:
                    self._failures.note("an entry cannot play", error)

    def _refresh(self) -> None:
        """Read the schedule again if the versions that play have changed."""
        now, league = time.monotonic(), self._contest.league
        self._aside = {table: until for table, until in self._aside.items() if until > now}
        self._unreadable = {v: until for v, until in self._unreadable.items() if until > now}
        versions.update_house_bots(self._contest)  # in case a final was set aside
        query = "SELECT group_concat(playing || name) FROM entrants WHERE contest = ?"
        field = league.value(query, self._contest.id), *self._unreadable
        if field == self._field:
            return
        players = [p for p in versions.playing(self._contest) if p.version not in self._unreadable]
        tables = matches.tables_among(league, (player.id for player in players))
        self._matchmaker = matchmaker_of(self._contest, players, tables)
        for _, booking in self._under_way.values():
            self._matchmaker.count(booking.variant, _ids(booking.players), booking.deals)
        for player, seconds in self._seconds.items():
            self._matchmaker.time(player, *seconds)
        self._loaded = {p: self._loaded[p] for p in players if p in self._loaded}
        self._field = field

    def _busy(self) -> list[tuple[str, Sequence[int]]]:
        """The tables that cannot be booked now, with any whose `_Key` a match under way has."""
        now = {(player.name, player.hash): player for player in self._matchmaker.players}
        busy: list[tuple[str, Sequence[int]]] = list(self._aside)
        for _, booking in self._under_way.values():
            players = [now.get((player.name, player.hash), player) for player in booking.players]
            busy.append((booking.variant, _ids(players)))
        return busy

    def _next_match(self, workers: int, overtaking: bool) -> BookedMatch | None:
        """Book a match. Slow bots get half of the workers and of the time, or what is spare."""
        if self._contest.final_has_begun:
            return None
        slow = sum(booking.is_slow for _, booking in self._under_way.values())
        their_turn = self._credit >= 0 and slow < max(1, workers // 2)
        if overtaking:  # in short matches, as the bot that has turned slow may not be known yet
            booking = self._matchmaker.next(self._busy(), slow=False, most=FIRST_DEALS)
        else:
            booking = self._matchmaker.next(self._busy(), slow=their_turn)
            if booking is None and slow < workers:
                booking = self._matchmaker.next(self._busy())
        if booking is None:
            return None
        match = self._begin(booking)
        self._matchmaker.count(booking.variant, _ids(booking.players), booking.deals)
        credit = self._credit + (-booking.seconds if booking.is_slow else booking.seconds)
        self._credit = max(-_ASIDE_SECONDS, min(credit, MATCH_SECONDS))
        return match

    def _begin(self, booking: Booking) -> BookedMatch:
        """Seat a booking on a new seed, so that no deal that anyone has seen is played again."""
        named = {player.name: player for player in booking.players}
        seed = new_seed()
        names = seated(tuple(named), seating_secret(seed))
        entrants = [structs.replace(self._entrant(named[name]), name=name) for name in names]
        players, variant = [named[name] for name in names], self._variants[booking.variant]
        match = BookedMatch(variant, players, entrants, seed, booking.deals)
        self._under_way[_key(match)] = match, booking
        return match

    def _entrant(self, player: Player) -> Entrant:
        if not player.file:
            return self._house[player.name]
        if player not in self._loaded:
            while sum(map(_size, self._loaded.values())) > _LOADED_BYTES:
                del self._loaded[next(iter(self._loaded))]
            try:
                self._loaded[player] = read_entry(self._contest.league, player)
            except InputError as error:
                self._unreadable[player.version] = time.monotonic() + _ASIDE_SECONDS
                raise _Unreadable(error) from None
        return self._loaded[player]

    def _keep(self, key: _Key, played: PlayedChunk) -> None:
        match, _ = self._under_way[key]
        try:
            matches.keep(self._contest, self._plan, match, played)
        except _NO_ROOM:
            raise
        except Exception as error:
            self._failures.note("keeping a match", error)
            self._drop(key, blame=True)
            return
        del self._under_way[key]
        late = {g.bots[f.seat] for g in played.results() for f in g.faults if f.kind == "startup"}
        for player, entrant in zip(match.players, match.entrants):
            usage = [seat.usage for seat in played.seats if seat.bot == entrant.name]
            game = sum(used.seconds for used in usage) / match.deals / len(match.players)
            never_started = self._plan.limits.startup_seconds * (entrant.name in late)
            self._seconds[player.id] = game, fmean(used.startup or never_started for used in usage)
            self._matchmaker.time(player.id, *self._seconds[player.id])

    def _drop(self, key: _Key, *, blame: bool) -> None:
        """Give up a match. A table that may be to blame waits, and longer each time."""
        match, _ = self._under_way.pop(key)
        self._field = None  # its deals were counted, and will not be played
        if blame:
            table = match.variant.name, _ids(match.players)
            self._times_aside[table] += 1
            wait = min(_ASIDE_SECONDS * self._times_aside[table] ** 2, _LONGEST_ASIDE_SECONDS)
            # By lot, or a sound table would always come back beside the one that fails.
            self._aside[table] = time.monotonic() + wait * self._rng.uniform(0.5, 1)


def _key(match: BookedMatch) -> _Key:
    return match.variant.name, frozenset((bot.name, bot.hash) for bot in match.entrants)


def _size(entrant: Entrant) -> int:
    return sum(map(len, code_of(entrant).files.values()))


def _ids(players: Sequence[Player]) -> tuple[int, ...]:
    return tuple(player.id for player in players)
