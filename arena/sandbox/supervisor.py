"""Waiting for a bot's reply while holding it to its limits, all from outside its process.

Every few milliseconds of waiting, the supervisor looks at the process, as a sampling profiler
would, and charges the game that it is working on. A bot pays for the processor time it used and
the time it spent asleep, but not for time spent waiting for a core. A process that is found working
while nobody waits for it is paused between its moves from then on.
"""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from time import monotonic

from arena.bot import Limits
from arena.compiled import compiled
from arena.sandbox.faults import Cause, from_exit, last_stack, own_line, without_paths
from arena.sandbox.messages import MARK_BYTES, MARK_FILE, MAX_REPLY, OUT_OF_MEMORY
from arena.sandbox.process import Process

_SCRATCH_BYTES = 32_000_000
_MOST_EXCUSED = 1.0
"""Seconds that a process may spend, uncharged, waiting for its printing to be read."""
_MESSAGE_SECONDS = 40e-6
"""What a message may cost a process that does nothing but answer."""
_LONGEST_UNSEEN, _MOST_UNASKED = 0.25, 0.05
"""Seconds by the clock between two looks, and of work in that time that nobody waited for."""
_INTERPRETER_MB = 64
"""What a runtime needs before the bot has done anything; it comes on top of `memory_mb`."""
_NO_MEMORY = re.compile(rb"out of memory|java\.lang\.OutOfMemoryError")
_NO_FORK = re.compile(rb"Cannot fork|fork: Operation not permitted")
_HELD, _FREE = 2000, 6
"""Messages on one core, and then on any, so that the system can move them off a busy one."""
_PROCESSOR = 36
"""The field of /proc/PID/stat, counted from after the name."""


class ProcessLost(Exception):
    """The process is of no more use. `game` is the one it was in, if that is clear."""

    def __init__(self, cause: Cause, game: int | None = None) -> None:
        self.cause = cause
        self.game = game


class OneCore:
    """Keeps a referee's thread and its hosts on one core, within `shared`.

    They take turns, so they lose nothing by it, and waking another core costs more than a message.
    """

    def __init__(self) -> None:
        self.cores: set[int] | None = None
        """Where hosts should run. None leaves them as they are."""
        self._allowed: set[int] = set()
        self.messages_left = 0
        """Whoever sends one counts this down, and at 0 calls `change_over`."""

    @contextmanager
    def shared(self) -> Iterator[None]:
        if sys.platform == "linux" and len(allowed := os.sched_getaffinity(0)) > 1:
            self._allowed = allowed
            self._hold()
        try:
            yield
        finally:
            self.let_go()
            self._allowed = set()

    def change_over(self) -> None:
        if self._allowed and self.cores is self._allowed:
            self._hold()
        else:
            self.let_go()

    def let_go(self) -> None:
        """Use every core again, as when a bot takes its time and may have use for them."""
        self.messages_left = _FREE
        if self._allowed and self.cores is not self._allowed:
            self._bind(self._allowed)

    def _hold(self) -> None:
        self.messages_left = _HELD
        with suppress(OSError), open("/proc/thread-self/stat", "rb", buffering=0) as stat:
            self._bind({int(stat.read(1024).rpartition(b") ")[2].split()[_PROCESSOR])})

    def _bind(self, cores: set[int]) -> None:
        self.cores = cores
        if sys.platform == "linux":
            with suppress(OSError):
                os.sched_setaffinity(0, cores)


class Supervisor:
    """Exchanges messages with one process, and stops it when it passes a limit."""

    def __init__(
        self,
        process: Process,
        limits: Limits,
        root: str,
        core: OneCore | None = None,
        allowance: int = 1,
    ) -> None:
        """So many real seconds as `allowance` count as one of the bot's."""
        self._allowance = allowance
        self._core = core or compiled(OneCore)()
        self._cores: set[int] | None = None
        self.process, self._ask = process, process.ask
        self.limits = limits
        self.root = root
        self.folders = root, process.scratch
        """Those that nothing stored may name."""
        self.starting = True
        """While true, time counts towards `startup_seconds` only."""
        self.is_program = False
        """A program has started once it has read its first line."""
        self.stopped = False
        self.spent: defaultdict[int, float] = defaultdict(float)
        self.waited = self.slowest = self.startup = 0.0
        self._tick = min(0.01, limits.move_seconds / 10)
        self._since_look = self._cpu = self._this_move = self._since_scratch = 0.0
        self._excused = self._charged = 0.0
        self._exchanges = self._exchanges_before = 0
        self._last_seen = (0, 0)
        self.memory = self._shared_memory = 0
        """The bytes that it had to itself when last looked at."""
        self._printed_at_start = b""
        self.born = self._next_look = monotonic()
        self._is_paused_between = False

    def exchange(
        self, message: bytes, games: Sequence[int], is_whole: Callable[[bytes], bool]
    ) -> bytes:
        """Send `message`, which asks about `games`, and return the reply. Raises `ProcessLost`."""
        core = self._core
        self._exchanges += 1
        core.messages_left -= 1
        if not core.messages_left:
            core.change_over()
        if core.cores is not self._cores and not self.starting:
            self._follow_core()
        began = monotonic()
        if self._is_paused_between:
            self.process.thaw()
        data = self._ask(message, self._tick - self._since_look)
        took = monotonic() - began
        self._since_look += took
        is_due = self._since_look >= self._tick or began >= self._next_look
        if data and not (is_due or self.starting or self._is_paused_between) and is_whole(data):
            self._note(took, games)
            return data
        return self._wait(data, began, began + took, games, is_whole)

    def _follow_core(self) -> None:
        if (cores := self._core.cores) and cores is not self._cores:
            self._cores = cores
            self.process.run_on(cores)

    def _note(self, took: float, games: Sequence[int]) -> None:
        self.waited += took
        if took > self.slowest * len(games):
            self.slowest = took / len(games)

    def _wait(
        self,
        data: bytes | None,
        began: float,
        now: float,
        games: Sequence[int],
        is_whole: Callable[[bytes], bool],
    ) -> bytes:
        """The rest of an exchange that is slow, or that it is time to look at."""
        reply = b""
        while True:
            if data == b"":
                raise self._died(games)
            if data:
                reply += data
                if len(reply) > MAX_REPLY:
                    raise self.garbled(f"sent a reply of over {MAX_REPLY:,} bytes")
            done = bool(data) and is_whole(reply)
            is_due = self.starting or now >= self._next_look
            if self._since_look >= self._tick or (done and is_due):
                self._look(games, done)
            if done:
                if not self.starting:
                    self._note(now - began, games)
                self.starting = False
                if self._is_paused_between:
                    self.process.freeze()
                return reply
            if now - began >= self._tick:
                self._core.let_go()
                self._follow_core()
            data = self.process.receive(max(0.0, self._tick - self._since_look))
            last, now = now, monotonic()
            self._since_look += now - last

    def _look(self, games: Sequence[int], done: bool) -> None:
        """Measure the process, and charge it for the time since the last look."""
        waited, self._since_look = self._since_look, 0.0
        self._next_look = monotonic() + _LONGEST_UNSEEN
        if (reading := self.process.measure()) is None:
            return  # it has died, and its pipe will say so
        cpu, memory, running = reading.cpu, reading.memory, reading.running
        used, self._cpu = max(0.0, cpu - self._cpu), cpu
        asleep = not (running if sys.platform == "linux" else used)
        output = self.process.output
        if asleep and not done:
            # A long gap since the last look means that the referee itself was kept waiting.
            slept = min(waited, 2 * self._tick)
            if output.flooded and self._excused < _MOST_EXCUSED:
                self._excused += slept
            else:
                used = max(used, slept)
        output.flooded = False
        used /= self._allowance

        limits, self.memory = self.limits, memory - self._shared_memory
        if memory > (limits.memory_mb + _INTERPRETER_MB) << 20:
            raise self._halt("memory", f"used more than {limits.memory_mb} MB (memory_mb)")
        self._since_scratch += waited
        if self._since_scratch > 0.05:
            self._since_scratch = 0
            if _is_overfull(self.process):
                raise self._halt("memory", f"wrote more than {_SCRATCH_BYTES // 10**6} MB of files")
        if self.starting:
            self.startup += used
            if self.startup > limits.startup_seconds:
                seconds = f"{limits.startup_seconds:g} s"
                raise self._halt("timeout", f"took over {seconds} to start (startup_seconds)")
            self.starting = done or not (self.is_program and self.process.has_read())
        else:
            self._is_paused_between |= used > waited + _MOST_UNASKED
            self._charged += used * self._allowance
            self._charge(self._current(games) or games[0], used, asleep)

    def _charge(self, game: int, used: float, asleep: bool) -> None:
        if self._last_seen == (self._exchanges, game):
            self._this_move += used
        else:  # other moves were made since the last look, and this one may have just begun
            self._last_seen, self._this_move = (self._exchanges, game), 0.0
            used = min(used, 2 * self._tick)
        self.spent[game] += used
        limits = self.limits
        if self._this_move > limits.move_seconds + 0.01:  # a process's clock ticks in hundredths
            message = f"took over {limits.move_seconds:g} s for one move (move_seconds)"
            if self.is_program and self._exchanges == 1 and asleep:
                message += (
                    ", and was idle. Read one line at a time, end each answer with a newline, "
                    "and flush stdout"
                )
            raise self._halt("timeout", message, game)
        if self.spent[game] > limits.game_seconds + 2 * self._tick:
            message = f"took over {limits.game_seconds:g} s for one game (game_seconds)"
            raise self._halt("timeout", message, game)

    def note_empty(self) -> None:
        """Note the memory of a host that has no bot yet. A forked one shares it with the others."""
        if sys.platform == "linux":
            self._shared_memory, self.memory = self.memory, 0

    def note_loaded(self) -> None:
        self._printed_at_start = bytes(self.process.output.head)

    def start_again(self) -> None:
        """Count the next exchange towards a new `startup_seconds`."""
        self._charged += self._since_look
        self.starting, self.startup, self._since_look = True, 0.0, 0.0

    def thinking(self, *, less_messages: bool) -> float:
        """The part of `waited` that was the bot's doing, in real seconds, to within a few ticks."""
        messages = (self._exchanges - self._exchanges_before) * _MESSAGE_SECONDS
        return max(
            0.0, min(self.waited, self._charged + self._since_look) - messages * less_messages
        )

    def has_files(self) -> bool:
        """Whether the bot has left anything in its temporary folder."""
        with suppress(OSError):
            # A wasm host's files are in its memory, and it adds their size to the mark's.
            files = Path(self.process.scratch).iterdir()
            return any(f.name != MARK_FILE or f.stat().st_size > MARK_BYTES for f in files)
        return True

    def thaw(self) -> None:
        """Let a frozen process run, with no game yet charged to it."""
        self.process.thaw()
        self.process.output.head[:] = self._printed_at_start
        self.spent.clear()
        self.waited = self.slowest = self._excused = self._charged = 0.0
        self._exchanges_before = self._exchanges

    def _current(self, games: Sequence[int]) -> int | None:
        mark = games[0] if len(games) == 1 else self.process.mark()
        return mark if mark in games else None

    def _halt(self, kind: str, message: str, game: int | None = None) -> ProcessLost:
        """Stop the process for passing a limit, and say at which of its lines."""
        self.process.terminate()
        self.stop(patience=0.5)
        return ProcessLost(self._located(Cause(kind, message)), game)

    def _died(self, games: Sequence[int]) -> ProcessLost:
        game = self._current(games)
        status = self.stop(patience=1.0)
        last_words = self.process.output.tail
        if status == OUT_OF_MEMORY or (status and _NO_MEMORY.search(last_words)):
            return ProcessLost(Cause("memory", "ran out of memory"))
        cause = self._located(from_exit(status))
        if status and self.is_program and _NO_FORK.search(last_words):
            advice = "A bot may not start processes: have its script run one program, with exec"
            cause = Cause(cause.kind, f"{cause.message}. {advice}")
        elif status and not cause.where and last_words.strip():
            words = without_paths(last_words.decode(errors="replace"), *self.folders)
            cause = Cause(cause.kind, f"{cause.message}. Its last output: {words[-400:].strip()}")
        return ProcessLost(cause.tidied(*self.folders), game)

    def garbled(self, message: str) -> ProcessLost:
        return ProcessLost(Cause("garbled", message).tidied(*self.folders))

    def _located(self, cause: Cause) -> Cause:
        where = own_line(last_stack(self.process.output.tail), self.root)
        return Cause(cause.kind, cause.message, *where).tidied()

    def stop(self, patience: float = 0) -> int | None:
        if self.stopped:
            return None
        self.stopped = True
        return self.process.stop(patience)


def _is_overfull(process: Process) -> bool:
    """Whether its temporary files pass the limit, with those that it has deleted and holds open."""
    left, folders = _SCRATCH_BYTES, [process.scratch]
    with suppress(OSError), os.scandir(f"/proc/{process.pid}/fd") as handles:
        files = {file.st_ino: file for file in (handle.stat() for handle in handles)}
        left -= sum(file.st_size for file in files.values() if not file.st_nlink)
    while folders and left > 0:
        with suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                left -= max(os.lstat(entry).st_size, 32_000)  # on Windows, the entry's is stale
                if left < 0:
                    break
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
    return left < 0
