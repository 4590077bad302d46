"""A bot's time as the bot sees it. `sandbox/supervisor.py` takes the same measure from outside.

Reading the processor's time costs more than a quick move. So a bot is timed in its first game, and
after that only if it has ever asked.
"""

import sys
from collections.abc import Callable
from time import monotonic, process_time
from types import FrameType
from typing import Self, TypeVar

V = TypeVar("V")

BY_THE_CLOCK = "it goes by the clock"
"""What the probe says of a bot that searches until its time is up."""
_MOST_BETWEEN_MOVES = 0.02
"""The most that the supervisor charges a game for what went on before one of its moves."""

if sys.platform == "linux":
    from resource import RUSAGE_SELF, getrusage

    def _usage() -> tuple[float, float]:
        """The processor time of all threads, and a number that changes when one has slept."""
        usage = getrusage(RUSAGE_SELF)
        return usage.ru_utime + usage.ru_stime, usage.ru_nvcsw

else:

    def _usage() -> tuple[float, float]:
        return process_time(), monotonic()  # there is no telling, so it may always have slept


class Timekeeper:
    """Decides which of one bot's games are timed, and notes whether the bot asks."""

    def __init__(self, *, hosted: bool = False) -> None:
        self.has_asked = False
        self.has_untimed_games = False
        self._is_first_game = True
        self._hosted = hosted
        self._last_move = process_time()

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def times_next_game(self) -> bool:
        if self.has_asked or self._is_first_game:
            self._is_first_game = False
            return True
        self.has_untimed_games = True
        return False

    def move_ends(self) -> None:
        self._last_move = process_time()

    def since_last_move(self) -> float:
        """The processor time that a host has used between moves, for which its games pay too."""
        return min(process_time() - self._last_move, _MOST_BETWEEN_MOVES) if self._hosted else 0.0


class Clock:
    """One bot's time in one game. It is made as the first move begins, before `__init__`."""

    def __init__(self, move_seconds: float, game_seconds: float) -> None:
        self._move_seconds, self._game_left = move_seconds, game_seconds
        self._last = 0.0, monotonic(), *_usage()
        """The move's time so far, and the readings then. One tuple, as any thread may ask."""
        self._is_first_move = True

    def __deepcopy__(self, memo: object) -> Self:
        return self  # a bot's copy of itself spends the same time

    def move_left(self) -> float:
        return max(0.0, min(self._move_seconds, self._game_left) - self._used())

    def game_left(self) -> float:
        return max(0.0, self._game_left - self._used())

    def _used(self) -> float:
        used, then, cpu_then, sleeps_then = self._last
        now, (cpu, sleeps) = monotonic(), _usage()
        # With no sleep since the last reading, any time off the processor was a wait for a core.
        used += cpu - cpu_then if sleeps == sleeps_then else max(cpu - cpu_then, now - then)
        self._last = used, now, cpu, sleeps
        return used

    def _next_move(self) -> None:
        self._game_left -= self._last[0]
        self._last = 0.0, monotonic(), *_usage()

    def timing(self, choose: Callable[[V], str], keeper: Timekeeper) -> Callable[[V], str]:
        """`choose`, with this clock running only while it does."""

        def timed(view: V) -> str:
            if self._is_first_move:
                self._is_first_move = False
            else:
                self._game_left -= keeper.since_last_move()
                self._next_move()
            try:
                return choose(view)
            finally:
                self._used()
                keeper.move_ends()

        return timed


class UnattendedClock(Clock):
    """For a bot that nobody times, as in a unit test. A move begins when it first asks in one."""

    _call: FrameType | None = None

    def _used(self) -> float:
        call = None
        frame: FrameType | None = sys._getframe(1)
        while frame:
            if frame.f_code.co_name == "choose":
                call = frame
            frame = frame.f_back
        if call and call is not self._call:
            self._call = call
            self._next_move()
        return super()._used()
