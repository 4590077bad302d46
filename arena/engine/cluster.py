"""Tasks on a Dask cluster. Each carries its submissions, so the workers need share no disk."""

import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from itertools import islice
from typing import Any

import msgspec

from arena.bot import Limits
from arena.engine.referee import Referee
from arena.engine.workers import Done, Failed, Task, decode_done, packed, perform
from arena.errors import ArenaError, InputError, missing_extra
from arena.sandbox.choice import sandbox_unavailable
from arena.text import listed
from arena.version import __version__

_CONNECT_SECONDS = 10
_WARN_SECONDS, _WAIT_SECONDS = 10, 60
"""How long a cluster may do no work before the user hears of it, and before the run stops."""
_IDLE_SECONDS = 2.0


class _IdleReferees:
    """On a Dask worker: referees between tasks. One left idle is closed, with its fork server."""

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


_idle_referees = _IdleReferees()
_in_process = threading.Lock()


def _perform(message: bytes, isolation: str, limits: Limits, wanted: str) -> bytes:
    """On a Dask worker: do one task, for a runner of the `wanted` release."""
    if wanted != __version__:
        return msgspec.msgpack.encode(Failed(f"a worker has war-arena {__version__}, not {wanted}"))
    if isolation == "sandbox" and (obstacle := sandbox_unavailable()):
        return msgspec.msgpack.encode(Failed(f"a worker has no sandbox: {obstacle}"))
    referee = _idle_referees.take(isolation, limits)
    # Unhosted bots share the worker's modules and working directory, so they take turns.
    with _in_process if isolation == "none" else threading.Lock():
        done = perform(message, referee)
    if isinstance(done, Failed):
        referee.close()
    else:
        _idle_referees.put(referee)
    return msgspec.msgpack.encode(done)


def _survey() -> tuple[str, str]:
    """On a Dask worker: why it has no sandbox, and which Dask it runs."""
    return sandbox_unavailable(), import_module("distributed").__version__


def _is_busy(dask_worker: Any) -> bool:
    return bool(dask_worker.state.executing_count)


class Cluster:
    """Runs tasks as `Workers` does. Each call has a time limit, as Dask would wait for ever."""

    def __init__(self, address: str, warn: Callable[[str], None]) -> None:
        try:
            import distributed
        except ImportError:
            raise missing_extra("--cluster", "cluster") from None
        self._dask: Any = distributed
        self._address, self._warn = address, warn
        try:
            # Dask warns of versions at length, and `sandbox_obstacle` does so briefly.
            with warnings.catch_warnings(action="ignore"):
                self._client = self._dask.Client(
                    address, timeout=_CONNECT_SECONDS, set_as_default=False
                )
        except (OSError, ValueError) as error:
            raise InputError(
                f"--cluster: no Dask scheduler answers at {address}: {error}"
            ) from None
        self.size, self._other_versions = 1, ""
        self._working()

    def sandbox_obstacle(self) -> str:
        """Why some worker has no sandbox; empty if all have. It waits for the first worker."""
        while not (found := self._on_workers(_survey)):
            self._idle()
            time.sleep(0.5)
        self._working()
        for answer in found.values():
            if isinstance(answer, Exception):
                raise ArenaError(f"is war-arena installed on every worker? {answer!r}")
        own = self._dask.__version__
        if others := sorted({theirs for _, theirs in found.values()} - {own}):
            self._other_versions = (
                f" Some workers have Dask {listed(others)} and this machine has {own}, which can "
                "kill them; install the same version everywhere."
            )
            self._warn(self._other_versions.strip())
        self._count_threads()
        return str(max(obstacle for obstacle, _ in found.values()))

    def start(self, isolation: str, limits: Limits) -> None:
        self._settings = isolation, limits, __version__

    def run(self, tasks: Iterable[Task]) -> Iterator[Done]:
        waiting = iter(tasks)
        running: set[Any] = set()
        self._working()
        while True:
            running.update(map(self._submit, islice(waiting, max(0, 2 * self.size - len(running)))))
            if not running:
                return
            for done in map(decode_done, self._collect(running)):
                if isinstance(done, Failed):
                    raise ArenaError(done.message)
                yield done

    def _submit(self, task: Task) -> Any:
        message = msgspec.msgpack.encode(packed(task))
        with self._failures(), warnings.catch_warnings(action="ignore", category=UserWarning):
            return self._client.submit(_perform, message, *self._settings, pure=False)

    def _collect(self, running: set[Any]) -> list[bytes]:
        """Take out of `running` what finishes within a moment, and return the replies."""
        client = self._client
        with self._failures(), suppress(TimeoutError):
            with client.as_current():
                finished, _ = self._dask.wait(running, 2, return_when="FIRST_COMPLETED")
            # A worker can die with a result that was never fetched.
            replies: list[bytes] = client.sync(
                client.gather, list(finished), callback_timeout=_WARN_SECONDS
            )
            running -= finished
            self._working()
            self._count_threads()
            return replies
        if True in self._on_workers(_is_busy).values():
            self._working()
        else:
            self._idle()
        return []

    def _count_threads(self) -> None:
        with suppress(TimeoutError, OSError):
            threads = self._client.nthreads(callback_timeout=_CONNECT_SECONDS)
            self.size = max(1, sum(threads.values()))

    def _on_workers(self, function: Callable[..., object]) -> dict[str, Any]:
        """What each worker returns or raises. Empty if the scheduler does not answer."""
        with self._failures(), suppress(TimeoutError):
            limit = {"callback_timeout": _WARN_SECONDS}
            return dict(self._client.run(function, on_error="return", **limit))
        return {}

    def _working(self) -> None:
        self._idle_since, self._warned = time.monotonic(), False

    def _idle(self) -> None:
        idle = time.monotonic() - self._idle_since
        problem = f"no worker of the cluster at {self._address} is taking work"
        if idle > _WARN_SECONDS and not self._warned:
            self._warned = True
            self._warn(f"{problem}; the run stops if none does within {_WAIT_SECONDS} s")
        elif idle > _WAIT_SECONDS:
            raise ArenaError(f"{problem}. Start a worker, or see its log.{self._other_versions}")

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise ArenaError(f"the cluster failed: {error!r}.{self._other_versions}") from error

    def close(self) -> None:
        with suppress(TimeoutError):
            self._client.close(timeout=1)
