"""The arena's own failures. None counts against a bot, and the organiser sees them all."""

import sqlite3
import threading
import time
from contextlib import suppress

from msgspec import Struct

from arena.errors import ArenaError
from arena.league.store import League
from arena.text import printable, shorten
from arena.tournament.runner import Warn

_MOST = 50
_QUIET_SECONDS = 60


class Failure(Struct, frozen=True):
    message: str
    latest: float
    times: int


class Failures:
    """Held in memory too, since a full disk is among the things to tell."""

    def __init__(self, league: League, warn: Warn) -> None:
        self._league, self._warn = league, warn
        self._lock = threading.Lock()
        stored = league.read(Failure, "SELECT * FROM failures ORDER BY latest")
        self._known = {failure.message: failure for failure in stored}
        self._said: dict[str, float] = {}

    def note(self, doing: str, error: BaseException | str) -> None:
        plain = isinstance(error, ArenaError | OSError | sqlite3.Error | str)
        message = printable(f"{doing}: {error if plain else repr(error)}", lines=True)
        message, now = shorten(message, 2_000), time.time()
        with self._lock:
            earlier = self._known.pop(message, Failure(message, 0, 0))
            self._known[message] = failure = Failure(message, now, earlier.times + 1)
            for old in list(self._known)[:-_MOST]:
                del self._known[old]
                self._said.pop(old, None)
            oldest = next(iter(self._known.values())).latest
            if now - self._said.get(message, 0) > _QUIET_SECONDS:
                self._said[message] = now
                with suppress(OSError):
                    self._warn(message)
        with suppress(sqlite3.Error), self._league.transaction():
            self._league.sql("REPLACE INTO failures VALUES (?, ?, ?)", message, now, failure.times)
            self._league.sql("DELETE FROM failures WHERE latest < ?", oldest)

    def latest_first(self) -> list[Failure]:
        with self._lock:
            return list(reversed(self._known.values()))

    def clear(self) -> None:
        with self._lock:
            self._known.clear()
            self._said.clear()
        self._league.sql("DELETE FROM failures")
