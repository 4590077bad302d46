"""Bots' processes on any system, confined: each is Python in WebAssembly, run by Deno."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

import psutil
from msgspec import structs

from arena.config.plugins import package_paths
from arena.sandbox.messages import MARK_BYTES
from arena.sandbox.process import ENTRY_IN_WASM, Launch, Reading
from arena.sandbox.spawned import PolledPipes, SpawnedProcess, Spawner, ThreadedPipes
from arena.sandbox.wasm_runtime import deno_variables, runtime

_CRASHED = 214
"""The exit status after a trap, which is WebAssembly's segmentation fault."""
_STOP_FILE = ".stop"
_BUSY_SECONDS = 2
"""A host that has worked for so long would have been done sooner in optimised code."""
_COMPILER_BYTES = 40 << 20
"""What Deno goes on to take as it compiles Python's busiest code, which is not the bot's doing."""


class WasmSpawner(Spawner):
    """A `Launcher` of Python hosts in WebAssembly."""

    def __init__(self) -> None:
        super().__init__()
        self.busy: set[bytes] = set()
        """The entries whose hosts get optimised code, which takes longer than a quick bot plays."""

    def start(self, launch: Launch) -> "WasmProcess":
        assert launch.command is None  # it would not be confined
        return WasmProcess(self, launch)


class WasmProcess(SpawnedProcess):
    """A `Process` that may read its own entry and the libraries, and write only its mark."""

    _empty = 0
    """The memory that it took before it had a bot."""

    def __init__(self, spawner: WasmSpawner, launch: Launch) -> None:
        self._busy = spawner.busy
        super().__init__(spawner, launch)

    def _command(self, launch: Launch) -> tuple[list[str], dict[str, str]]:
        self._entry = launch.folder
        entry = os.fsdecode(launch.folder)
        packages = (path for name in launch.packages for path in package_paths(name))
        folders = {f"/packages/{path.name}": str(path) for path in packages}
        # This only saves time: numpy can be imported in the plain image too.
        sources = Path(entry).rglob("*.py") if entry else ()
        uses_numpy = any(b"numpy" in path.read_bytes() for path in sources if path.is_file())
        self._is_optimised = uses_numpy or self._entry in self._busy
        command = runtime().command(
            runtime().images / ("numpy" if uses_numpy else "plain"),
            folders | ({ENTRY_IN_WASM: entry} if entry else {}),
            Path(self.scratch),
            optimised=self._is_optimised,
            source=f"import os; os.chdir({ENTRY_IN_WASM if entry else '/tmp'!r}); host.serve",
            mark=str(self._mark),
            markBytes=MARK_BYTES,
            stop=os.path.join(self.scratch, _STOP_FILE),
            memoryBytes=launch.memory_mb << 20,
            crashStatus=_CRASHED,
        )
        return command, deno_variables(self._spawner.folder)

    def _open_pipes(self) -> ThreadedPipes | PolledPipes:
        return (ThreadedPipes if sys.platform == "win32" else PolledPipes)(self._child)

    def _printed(self, data: bytes) -> None:
        """The referee knows the entry by its real folder."""
        inside = f"{ENTRY_IN_WASM}/".encode()
        self.output.add(data.replace(inside, self._entry + b"/") if self._entry else data)

    def measure(self) -> Reading | None:
        if (reading := super().measure()) is None:
            return None
        if reading.cpu > _BUSY_SECONDS:
            self._busy.add(self._entry)
        if self._heard and not self._empty:
            self._empty = reading.memory
        own = max(0, reading.memory - self._empty - _COMPILER_BYTES) if self._empty else 0
        return structs.replace(reading, memory=own)

    def terminate(self) -> None:
        with suppress(OSError):
            Path(self.scratch, _STOP_FILE).touch()

    def run_on(self, cores: set[int]) -> None:
        if sys.platform == "linux":
            with suppress(OSError):
                os.sched_setaffinity(self.pid, cores)

    def freeze(self) -> bool:
        if self._entry in self._busy and not self._is_optimised:
            return False  # it makes way for one that is
        try:
            self._handles[0].suspend()
        except psutil.Error:
            return False
        return True

    def thaw(self) -> None:
        with suppress(psutil.Error):
            self._handles[0].resume()

    def stop(self, patience: float = 0) -> int | None:
        status = super().stop(4 * patience)  # it is slower to write its stack, too
        return -signal.SIGSEGV if status == _CRASHED else status
