"""A bot's process as the referee holds it, however it was started, and the core that it is on.

They take turns, so they lose nothing by it, and waking another core costs more than a message.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from arena.compiled import SWITCH

KEPT_OUTPUT = 32_768
PIPE_BYTES = 65_536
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
        """A hint."""

    def freeze(self) -> bool:
        """Keep it from running. False if it cannot be, or has a thread, timer or file to show."""

    def thaw(self) -> None: ...

    def stop(self, patience: float = 0) -> int | None:
        """Kill it and all it started. Returns its status if it ended within `patience` seconds."""


class Launcher(Protocol):
    folder: str
    """For snapshots and scratch. It is removed even if the referee is killed."""

    def start(self, launch: Launch) -> Process: ...

    def close(self) -> None: ...


def has_running_thread(pid: int) -> bool:
    """Linux only."""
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
    """Left alone, Node and the JVM size their heaps by the machine, and collect too late.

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


_HELD, _FREE = 2000, 6
"""Messages on one core, and then on any, so that the system can move them off a busy one."""
_PROCESSOR = 36
"""The field of /proc/PID/stat, counted from after the name."""


class OneCore:
    """It binds the calling thread only, and only within `shared`."""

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
        """As when a bot takes its time, and may have use for more cores."""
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
