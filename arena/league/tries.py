"""The queue of members' tries. A try counts for nothing, and is kept only in memory."""

import secrets
import threading
import time
from collections import defaultdict
from contextlib import ExitStack, closing

from msgspec import Struct, field

from arena.league.store import Failures, Refused
from arena.league.try_worker import Outcome, Task, Worker
from arena.league.versions import HOUR
from arena.text import duration

MOST_AN_HOUR = 120
WORKERS, QUICK_WORKERS, _QUICK_SECONDS = 4, 2, 3.0
"""A try that is no longer quick makes room for another, so a slow bot holds nobody up."""
_IDLE_SECONDS = 300
_SLOWED = 4
"""How many times longer a worker, with its low priority, can take on a busy core."""


class Try(Struct):
    """A member's latest try."""

    task: Task
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    turn: float = 0.0
    """The earliest is played first."""
    began: float | None = None
    seconds: float = 0.0
    outcome: Outcome | None = None


class Tries:
    """The queue of a whole league's tries. Its threads and workers exist only while it is used."""

    def __init__(self, failures: Failures) -> None:
        self._failures = failures
        self._news = threading.Condition()
        self._latest: dict[int, Try] = {}
        self._asked: dict[int, list[float]] = defaultdict(list)
        self._threads = 0
        self._is_closed = False

    def close(self) -> None:
        """Let the workers go, each once it has finished its try."""
        with self._news:
            self._is_closed = True
            self._news.notify_all()

    def add(self, member: int, task: Task) -> Try:
        """Queue a try, or refuse it. One that is still waiting gives up its place to it."""
        with self._news:
            now, last = time.monotonic(), self._latest.get(member)
            if last and last.began is None:
                last.task = task
                return last
            if last and not last.outcome:
                raise Refused("Your last try is still being played; wait for it.", 429)
            if not self.left(member):
                wait = duration(self._asked[member][0] + HOUR - now)
                raise Refused(
                    f"The limit is {MOST_AN_HOUR} tries an hour. You can try again in {wait}.", 429
                )
            self._asked[member].append(now)
            # Whoever kept a worker for long lets others go first, for as long again.
            self._latest[member] = new = Try(task, turn=now + (last.seconds if last else 0))
            unfinished = sum(not each.outcome for each in self._latest.values())
            if self._threads < min(WORKERS, unfinished):
                self._threads += 1
                threading.Thread(target=self._work, daemon=True).start()
            self._news.notify_all()
            return new

    def left(self, member: int) -> int:
        """How many more tries this hour allows."""
        with self._news:
            lately = time.monotonic() - HOUR
            self._asked[member] = [asked for asked in self._asked[member] if asked > lately]
            return MOST_AN_HOUR - len(self._asked[member])

    def latest(self, member: int) -> Try | None:
        return self._latest.get(member)

    def ahead_of(self, own: Try) -> int:
        with self._news:
            return sum(each.turn < own.turn for each in self._waiting()) if not own.began else 0

    def quick(self) -> int:
        """How many are being played, and began only lately."""
        with self._news:
            lately = time.monotonic() - _QUICK_SECONDS
            return sum((t.began or lately) > lately for t in self._latest.values() if not t.outcome)

    def _waiting(self) -> list[Try]:
        return [each for each in self._latest.values() if each.began is None]

    def _claim(self) -> Try | None:
        """Wait for a try that may begin. Gives None, and the thread ends, if none comes."""
        with self._news:
            until = time.monotonic() + _IDLE_SECONDS
            while not self._is_closed:
                now, waiting = time.monotonic(), self._waiting()
                if now > until and not waiting:
                    break
                if waiting and self.quick() < QUICK_WORKERS:
                    first = min(waiting, key=lambda each: each.turn)
                    first.began = now
                    return first
                self._news.wait(0.5 if waiting else until - now)
            self._threads -= 1
            return None

    def _work(self) -> None:
        with ExitStack() as stack:
            worker = stack.enter_context(closing(Worker()))
            while claimed := self._claim():
                if not self._play(worker, claimed):
                    stack.close()
                    worker = stack.enter_context(closing(Worker()))

    def _play(self, worker: Worker, claimed: Try) -> bool:
        """Give a try its outcome. Returns whether the worker can be used again."""
        task, began = claimed.task, time.monotonic()
        most = task.limits.startup_seconds + 2 * task.variant.rules.seats * task.limits.game_seconds
        most *= _SLOWED
        try:
            [claimed.outcome] = worker.run([task], most)
            return True
        except Exception as error:
            problem = f"The try was stopped after {duration(most)}. Make your bot quicker."
            if time.monotonic() < began + most:
                self._failures.note("trying a bot", error)
                problem = "The arena could not play it, and has told the organiser. Try again."
            claimed.outcome = Outcome(problem)
            return False
        finally:
            claimed.seconds = time.monotonic() - began
