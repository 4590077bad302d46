"""Processes on this machine that do tasks, and are replaced if they die."""

import os
import queue
import subprocess
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from math import inf
from time import monotonic
from typing import Generic, Protocol, TypeVar

import msgspec

from arena.bot import Limits
from arena.errors import ArenaError
from arena.isolation.messages import frame, read_frame
from arena.isolation.process import import_path, python_command
from arena.isolation.reaper import DETACHED
from arena.tournament.tasks import Done, Failed, Task
from arena.tournament.worker import decode_done, failure, packed

MOST_TRIES = 3

Asked = TypeVar("Asked")
Answer = TypeVar("Answer")


class Pool(Protocol):
    size: int

    def start(self, isolation: str, limits: Limits) -> None: ...

    def run(self, tasks: Iterable[Task]) -> Iterator[Done]:
        """Each task's result, in the order of finishing. `tasks` is read only a little ahead."""

    def close(self) -> None: ...


class Processes(Generic[Asked, Answer]):
    """Copies of a module that calls `worker.serve`. Each ends when its pipe to this one closes.

    They are started with `subprocess`. multiprocessing would import a caller's script again, and
    its workers, like loky's, outlive a parent that is killed.
    """

    def __init__(
        self, size: int, decode: Callable[[bytes], Answer | Failed], *module_and_arguments: str
    ) -> None:
        self.size, self._decode, self._arguments = size, decode, module_and_arguments
        self._waiting: queue.SimpleQueue[Asked | None] = queue.SimpleQueue()
        self._finished: queue.SimpleQueue[Answer | Failed] = queue.SimpleQueue()
        self._threads: list[threading.Thread] = []
        self._processes: set[subprocess.Popen[bytes]] = set()
        self._pending = 0
        self._closing = False

    def run(self, tasks: Iterable[Asked], seconds: float = inf) -> Iterator[Answer]:
        """In the order of finishing. A failure, or a wait of `seconds`, is an `ArenaError`."""
        for task in tasks:
            self._waiting.put(task)
            self._pending += 1
            if len(self._threads) < min(self.size, self._pending):
                thread = threading.Thread(target=self._drive, daemon=True)
                thread.start()
                self._threads.append(thread)
            if self._pending >= 2 * self.size:
                yield self._next(seconds)
        while self._pending:
            yield self._next(seconds)

    def _next(self, seconds: float) -> Answer:
        deadline = monotonic() + seconds
        while monotonic() < deadline:
            with suppress(queue.Empty):  # without a timeout, Windows would not see Ctrl-C
                done = self._finished.get(timeout=0.25)
                if isinstance(done, Failed):
                    raise ArenaError(done.message)
                self._pending -= 1
                return done
        raise ArenaError(f"a worker took more than {seconds:.0f} seconds")

    def _message(self, task: Asked, sent: set[str]) -> object:
        """What is sent for `task`. `sent` is for notes on what that worker already has."""
        return task

    def _drive(self) -> None:
        """Feed one worker. Whatever goes wrong is passed on, or `run` would wait for ever."""
        worker: subprocess.Popen[bytes] | None = None
        sent: set[str] = set()
        try:
            while (task := self._waiting.get()) is not None and not self._closing:
                for _ in range(MOST_TRIES):
                    worker = worker or self._spawn()
                    message = frame(self._message(task, sent))
                    if not self._closing and (reply := _exchange(worker, message)):
                        self._finished.put(self._decode(reply))
                        break
                    self._dismiss(worker)
                    worker, sent = None, set()
                    if self._closing:
                        return
                else:
                    raise ArenaError(
                        f"a worker died {MOST_TRIES} times on the same task. If memory is short, "
                        "use fewer --workers"
                    )
        except BaseException as error:
            self._finished.put(failure(error))
        finally:
            if worker is not None:
                _exchange(worker, frame(None))  # it cleans up, and ends without a reply
                self._dismiss(worker)

    def _spawn(self) -> subprocess.Popen[bytes]:
        variables = {"OPENBLAS_NUM_THREADS": "1"} | os.environ | {"PYTHONPATH": import_path()}
        pipe = subprocess.PIPE
        command = python_command(*self._arguments)
        worker = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=variables, **DETACHED)
        self._processes.add(worker)
        return worker

    def _dismiss(self, worker: subprocess.Popen[bytes]) -> None:
        worker.kill()
        worker.wait()
        for pipe in worker.stdin, worker.stdout:
            with suppress(OSError):
                assert pipe is not None
                pipe.close()
        self._processes.discard(worker)

    def close(self) -> None:
        self._closing = True
        if self._pending:
            for worker in list(self._processes):
                worker.kill()
        for _ in self._threads:
            self._waiting.put(None)
        for thread in self._threads:
            thread.join()


class Workers(Processes[Task, Done]):
    """The processes that play a run's games."""

    def __init__(self, size: int) -> None:
        super().__init__(size, decode_done)

    def start(self, isolation: str, limits: Limits) -> None:
        self._arguments = "arena.tournament.worker", isolation, msgspec.json.encode(limits).decode()

    def _message(self, task: Task, sent: set[str]) -> Task:
        message = packed(task, sent)
        sent.update(player.files_key for player in task.players)
        return message


def _exchange(worker: subprocess.Popen[bytes], message: bytes) -> bytes:
    assert worker.stdin is not None and worker.stdout is not None
    try:
        worker.stdin.write(message)
        worker.stdin.flush()
        return read_frame(worker.stdout)
    except OSError:
        return b""
