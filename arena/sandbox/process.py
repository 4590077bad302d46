"""A bot's process as the referee holds it, however it was started, and what it inherits."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from arena.compiled import SWITCH

KEPT_OUTPUT = 32_768
PIPE_BYTES = 65_536
ENTRY_IN_WASM, INSTALLED_IN_WASM = "/entry", "/installed"
"""Where a wasm host finds its bot and installed packages. A Windows path means nothing to it."""
_BESIDE_THE_HEAP_MB = 64
_JAVA_NOTICE = b"Picked up JAVA_TOOL_OPTIONS"


class Launch(Struct, frozen=True):
    """What to start. It names no bot's params, seed or deal."""

    folder: bytes
    """The working directory; if empty, the scratch folder. Not every path is valid as text."""
    memory_mb: int
    sandbox: bool
    command: list[bytes] | None = None
    """An outside program; by default, a Python host."""
    packages: list[str] = []
    """The installed plugins that the host must be able to import."""
    uses_numpy: bool = False


class Output:
    """The first and the last of what a process has printed."""

    def __init__(self) -> None:
        self.head = bytearray()
        self.tail = b""
        self.flooded = False
        """Set when its pipe was full, so that it may have been waiting for the referee."""

    def add(self, data: bytes) -> None:
        if data.startswith(_JAVA_NOTICE):  # it is about the arena's options, and not the bot's
            data = data.partition(b"\n")[2]
        self.head += data[: KEPT_OUTPUT - len(self.head)]
        self.tail = (self.tail + data)[-KEPT_OUTPUT:]
        self.flooded |= len(data) > PIPE_BYTES - 4096


class Reading(Struct, frozen=True):
    """A process at one moment."""

    cpu: float
    memory: int
    running: bool
    """Whether any of its threads is on a core, or waiting for one."""


class Process(Protocol):
    """A running bot: a `ForkedProcess` on Linux, and elsewhere a `SpawnedProcess`."""

    pid: int
    scratch: str
    output: Output

    def ask(self, data: bytes, timeout: float) -> bytes | None:
        """Send `data`, whether or not the process reads, and then `receive`."""

    def receive(self, timeout: float) -> bytes | None:
        """What it has answered: None if nothing yet, and empty if it has hung up."""

    def drain(self) -> None:
        """Bring `output` up to date."""

    def has_read(self) -> bool:
        """Whether it is known to have read all that was sent."""

    def mark(self) -> int:
        """The game that a host last said it was thinking about."""

    def measure(self) -> Reading | None:
        """None if it has died."""

    def terminate(self) -> None:
        """Ask it to end. A host answers this with its stack."""

    def run_on(self, cores: set[int]) -> None:
        """Move it to these cores, if that can be done."""

    def freeze(self) -> bool:
        """Keep it from running. False if it cannot be, or has a timer that could wake it."""

    def thaw(self) -> None: ...

    def stop(self, patience: float = 0) -> int | None:
        """Kill it and all it started. Returns its status if it ended within `patience` seconds."""


class Launcher(Protocol):
    """What starts processes."""

    folder: str
    """For snapshots and scratch. It is removed even if the referee is killed."""

    def start(self, launch: Launch) -> Process: ...

    def close(self) -> None: ...


def has_running_thread(pid: int) -> bool:
    """Whether any of its threads is on a core or waiting for one. Linux only."""
    for stat in Path(f"/proc/{pid}/task").glob("*/stat"):
        with suppress(OSError):
            if stat.read_bytes().rpartition(b") ")[2].startswith(b"R"):
                return True
    return False


def environment() -> dict[str, str]:
    """The little that a bot's process inherits: an organiser's variables may hold secrets."""
    needed = ("PATH", "LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONUSERBASE", "SYSTEMROOT", "PATHEXT")
    kept = {
        k: v for k, v in os.environ.items() if k in needed or k.startswith(("OPENBLAS_", SWITCH))
    }
    one_thread = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    python = dict.fromkeys(("PYTHONUTF8", "PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE"), "1")
    fixed = {"PYTHONHASHSEED": "0", "PYTHONIOENCODING": "utf-8:backslashreplace", "LANG": "C.UTF-8"}
    return kept | one_thread | python | fixed | {"PYTHONPATH": import_path()}


def own_variables(launch: Launch, scratch: str) -> dict[str, str]:
    """What one process is told besides."""
    folders = dict.fromkeys(("TMPDIR", "TEMP", "TMP", "HOME", "USERPROFILE"), scratch)
    user = dict.fromkeys(("USER", "LOGNAME", "USERNAME"), "bot")
    return (
        folders | user | (_runtime_variables(launch.memory_mb, scratch) if launch.command else {})
    )


def _runtime_variables(memory_mb: int, scratch: str) -> dict[str, str]:
    """Heap sizes for Node and the JVM, which would go by the machine and collect too late.

    These are variables and not flags so that they pass through a wrapper script, and so that the
    bot's own flags override them.
    """
    heap = max(memory_mb - _BESIDE_THE_HEAP_MB, memory_mb // 2)
    young = max(1, min(16, memory_mb // 32))
    quote = "'" if '"' in scratch else '"'
    java = (
        f"-Xmx{heap}m",
        "-XX:ActiveProcessorCount=1",  # a bot pays for all its threads, the collector's included
        "-XX:-UsePerfData",
        "-XX:+DisplayVMOutputToStderr",
        *(f"-D{key}={quote}{scratch}{quote}" for key in ("java.io.tmpdir", "user.home")),
    )
    return {
        "JAVA_TOOL_OPTIONS": " ".join(java),
        "NODE_OPTIONS": f"--max-old-space-size={heap} --max-semi-space-size={young}",
    }


def import_path() -> str:
    """This process's `sys.path`, less the script's or the current folder, where bots may lie."""
    paths = sys.path if sys.flags.safe_path else sys.path[1:]
    arena = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    return os.pathsep.join(dict.fromkeys([*(os.path.abspath(p) for p in paths if p), arena]))


def python_command(module: str, *arguments: str) -> list[str]:
    return [sys.executable, "-P", "-m", module, *arguments]
