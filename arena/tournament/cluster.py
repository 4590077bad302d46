"""Tasks on a Dask cluster. Each carries its submissions, so the workers need share no disk."""

import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

import msgspec

from arena.bot import Limits
from arena.errors import ArenaError, InputError, missing_extra
from arena.referee.referee import Referee, sandbox_unavailable
from arena.tournament.tasks import Done, Failed, Task
from arena.tournament.worker import decode_done, packed, perform
from arena.version import __version__

_CONNECT_SECONDS = 10
_WAIT_SECONDS = 60
_IDLE_SECONDS = 2.0


class _Shelf:
    """On a Dask worker: referees between tasks. One left idle is closed, with its template."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[tuple[Referee, threading.Timer]] = []

    def take(self, isolation: str, limits: Limits) -> Referee:
        with self._lock:
            for referee, timer in self._idle:
                if (referee.isolation, referee.limits) == (isolation, limits):
                    self._idle.remove((referee, timer))
                    timer.cancel()
                    return referee
        return Referee(isolation, limits)

    def put(self, referee: Referee) -> None:
        def expire() -> None:
            with self._lock:
                if (referee, timer) not in self._idle:
                    return
                self._idle.remove((referee, timer))
            referee.close()

        timer = threading.Timer(_IDLE_SECONDS, expire)
        timer.daemon = True
        with self._lock:
            self._idle.append((referee, timer))
        timer.start()


_shelf = _Shelf()
_in_process = threading.Lock()


def _perform(message: bytes, isolation: str, limits: Limits, version: str) -> bytes:
    if version != __version__:
        return msgspec.msgpack.encode(
            Failed(f"a worker has war-arena {__version__}, not {version}")
        )
    if isolation == "sandbox" and (obstacle := sandbox_unavailable()):
        return msgspec.msgpack.encode(Failed(f"a worker has no sandbox: {obstacle}"))
    referee = _shelf.take(isolation, limits)
    # Unhosted bots share the worker's modules and working directory, so they take turns.
    with _in_process if isolation == "none" else threading.Lock():
        done = perform(message, referee)
    if isinstance(done, Failed):
        referee.close()
    else:
        _shelf.put(referee)
    return msgspec.msgpack.encode(done)


class Cluster:
    def __init__(self, address: str, warn: Callable[[str], None]) -> None:
        try:
            import distributed
        except ImportError:
            raise missing_extra("--cluster", "cluster") from None
        self._dask: Any = distributed
        try:
            self._client = self._dask.Client(
                address, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise InputError(
                f"--cluster: no Dask scheduler answers at {address}: {error}"
            ) from None
        try:
            self._client.wait_for_workers(1, timeout=_WAIT_SECONDS)
        except TimeoutError:
            self.close()
            raise ArenaError(f"the cluster at {address} has no workers") from None
        self.size = self._threads()

    def _threads(self) -> int:
        return max(1, sum(self._client.nthreads().values()))

    def sandbox_obstacle(self) -> str:
        try:
            return max(self._client.run(sandbox_unavailable).values(), default="")
        except Exception as error:
            raise ArenaError(f"is war-arena installed on every worker? {error!r}") from None

    def start(self, isolation: str, limits: Limits) -> None:
        self._settings = isolation, limits, __version__

    def run(self, tasks: Iterable[Task]) -> Iterator[Done]:
        waiting = iter(tasks)
        running: set[Any] = set()
        while True:
            try:
                for task in islice(waiting, max(0, 2 * self.size - len(running))):
                    running.add(self._submit(task))
                if not running:
                    return
                with self._client.as_current():
                    finished, running = self._dask.wait(running, return_when="FIRST_COMPLETED")
                replies = self._client.gather(list(finished))
                self.size = self._threads()
            except Exception as error:
                raise ArenaError(f"the cluster failed: {error!r}") from error
            for done in map(decode_done, replies):
                if isinstance(done, Failed):
                    raise ArenaError(done.message)
                yield done

    def _submit(self, task: Task) -> Any:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # a large submission
            message = msgspec.msgpack.encode(packed(task))
            return self._client.submit(_perform, message, *self._settings, pure=False)

    def close(self) -> None:
        self._client.close(timeout=1)
