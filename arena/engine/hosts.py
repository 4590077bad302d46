"""Unpacking bots, starting their processes, and keeping those that can be used again."""

import os
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from functools import cached_property
from hashlib import blake2b
from pathlib import Path
from time import monotonic

import msgspec
from msgspec import Struct, structs

from arena.bot import Limits
from arena.compiled import compiled
from arena.config.plugins import SHIPPED, Entrant, Origin, Packaged, Variant
from arena.errors import ArenaError
from arena.sandbox.choice import allowance_of, new_launcher, new_wasm_launcher
from arena.sandbox.faults import LOAD, Cause, Forfeit, from_host, not_in_wasm
from arena.sandbox.loading import Description, Unpacked, code_root
from arena.sandbox.messages import Setup
from arena.sandbox.process import ENTRY_IN_WASM, Launch, Launcher
from arena.sandbox.protocols import Connection, HostConnection, ProgramConnection, command_for
from arena.sandbox.supervisor import OneCore, ProcessLost, Supervisor
from arena.sandbox.wasm_runtime import PYTHON, hosts_that_fit, is_memory_short
from arena.submissions.files import DropIn, Program

MOST_HOSTS = 96
"""For each referee, with those that are playing."""
MOST_BYTES = 1 << 30
"""What those that wait may hold in all, and what those of a batch are planned to."""
_LIFE_SECONDS = 600
_QUICK_START = 0.1
_YEAR = 365 * 86_400


class Host(Struct):
    """A bot's process, and what it has been shown."""

    connection: Connection
    load_seconds: float
    games: int = 0
    deals: dict[str, range] = {}
    """By pairing's seed, from the first deal that it was given to the last."""

    def knows_any(self, deals: Mapping[str, range]) -> bool:
        """Whether it may have been shown one of `deals`."""
        spans = ((self.deals[seed], deals[seed]) for seed in deals if seed in self.deals)
        return any(old.start < new.stop and new.start < old.stop for old, new in spans)


def add_deals(spans: dict[str, range], more: Mapping[str, range]) -> None:
    """Widen the span of each pairing's deals to take in `more`."""
    for seed, new in more.items():
        old = spans.get(seed, new)
        spans[seed] = range(min(old.start, new.start), max(old.stop, new.stop))


def most_hosts(isolation: str, referees: int = 1) -> int:
    """How many hosts each of so many `referees` may have."""
    return min(MOST_HOSTS, hosts_that_fit() // referees) if isolation == "wasm" else MOST_HOSTS


def is_shipped(entrant: Entrant) -> bool:
    """Whether it is one of the arena's own bots, which are tested to keep no notes."""
    return entrant.trusted and entrant.source == SHIPPED.label


class Hosts:
    """Starts one referee's processes, for Python bots and for programs."""

    def __init__(self, isolation: str, limits: Limits) -> None:
        self.isolation, self.limits = isolation, limits
        self.unpacked = UnpackedBots(lambda: self._launcher.folder)
        self.kept = KeptHosts(most_hosts(isolation))
        self._cleanup = ExitStack()
        self._core = compiled(OneCore)()
        self._uses_numpy = False
        self._starting = threading.Lock()
        """Starting is all that a seat does here as it is asked, which several may be at once."""
        self._ahead: list[tuple[object, Supervisor]] = []
        """Processes that were started before they were needed, each with its `_needs`."""

    def close(self) -> None:
        self._cleanup.close()

    @cached_property
    def _launcher(self) -> Launcher:
        launcher = new_wasm_launcher() if self.isolation == "wasm" else new_launcher()
        self._cleanup.callback(launcher.close)
        self._cleanup.callback(self.dismiss_idle)
        return launcher

    def dismiss_idle(self) -> None:
        self.start_ahead([], [])
        with suppress(ArenaError):  # they died with the fork server
            self.kept.close()

    def on_one_core(self) -> AbstractContextManager[None]:
        _ = self._launcher  # it must not inherit the one core
        return self._core.shared()

    def describe(self, entrant: Entrant, variants: Sequence[Variant]) -> Description:
        """Load a Python bot in a host, and keep that for its games. Raises `ProcessLost`."""
        self.kept.make_room(1)
        supervisor = self.start(entrant, variants)
        with ExitStack() as stack:
            stack.callback(supervisor.stop)
            host = self.connect(entrant, variants, supervisor, self.setup(entrant))
            connection, key = host.connection, key_of(entrant, variants[0])
            assert isinstance(connection, HostConnection)
            if not self.kept.has(key) and connection.end_play() and self.kept.offer(key, host):
                stack.pop_all()
        return connection.description

    def require_can_run(self, entrant: Entrant, variants: Sequence[Variant]) -> None:
        """Raise `ProcessLost` for a bot that is not Python, or not source, under `wasm`."""
        if self.isolation != "wasm":
            return
        if isinstance(entrant.code, Program):
            raise ProcessLost(Cause(LOAD, not_in_wasm("it is an outside program")))
        for origin in _origins(entrant, variants):
            if origin.copy and not sys.version.startswith(f"{PYTHON}."):
                why = f"{origin.label} can be copied to it only from Python {PYTHON}, or as a file"
                raise ProcessLost(Cause(LOAD, not_in_wasm(why)))

    def start_ahead(self, entrants: Sequence[Entrant], variants: Sequence[Variant]) -> None:
        """Under `wasm`, where that is slow, have a process starting for each of `entrants`.

        Those that were started ahead for anyone else are stopped.
        """
        if self.isolation != "wasm":
            return
        self.kept.make_room(len(entrants))
        ahead = []
        for entrant in entrants:
            with suppress(ProcessLost):  # `start` will say why
                ahead.append((_needs(entrant, variants), self.start(entrant, variants)))
        for _, unwanted in self._ahead:
            unwanted.stop()
        self._ahead = ahead

    def start(self, entrant: Entrant, variants: Sequence[Variant]) -> Supervisor:
        """Start a process for the bot. A Python bot is not loaded until `connect`."""
        with self._starting:
            for place, (needs, _) in enumerate(self._ahead):
                if needs == _needs(entrant, variants):
                    return self._ahead.pop(place)[1]
            return self._start_anew(entrant, variants)

    def _start_anew(self, entrant: Entrant, variants: Sequence[Variant]) -> Supervisor:
        self.require_can_run(entrant, variants)
        code, origins = entrant.code, _origins(entrant, variants)
        folder = "" if isinstance(code, Packaged) else self.unpacked.folder(entrant, code)
        launch = Launch(
            os.fsencode(folder),
            self.limits.memory_mb,
            sandbox=self.isolation == "sandbox",
            command=self.unpacked.command(entrant, code) if isinstance(code, Program) else None,
            packages=sorted({origin.package for origin in origins if origin.package} - {"arena"}),
            uses_numpy=self._uses_numpy,
        )
        if self.isolation == "wasm":
            self.kept.free_memory()
        try:
            process = self._launcher.start(launch)
        except OSError as error:
            if launch.command is None:
                raise
            raise ProcessLost(Cause(LOAD, f"could not start: {error.strerror}")) from None
        root = code_root(code) if isinstance(code, Packaged) else folder
        core = None if launch.command else self._core
        return compiled(Supervisor)(process, self.limits, root, core, allowance_of(self.isolation))

    def setup(
        self, entrant: Entrant, one_by_one: bool = False, traces: bool = False
    ) -> Setup | None:
        """The message that tells a host to load this bot. A program needs none."""
        if isinstance(code := entrant.code, Program):
            return None
        found = code if isinstance(code, Packaged) else self.unpacked.for_host(entrant, code)
        if self.isolation == "wasm" and isinstance(found, Unpacked):
            found = structs.replace(found, path=ENTRY_IN_WASM.encode())
        watched = not is_shipped(entrant)
        return Setup(found, entrant.params, self.limits, one_by_one, watched, traces)

    def connect(
        self,
        entrant: Entrant,
        variants: Sequence[Variant],
        supervisor: Supervisor,
        setup: Setup | None,
    ) -> Host:
        """Load the bot in the process that was started for it. Raises `ProcessLost`."""
        if setup is None:
            return Host(
                ProgramConnection(supervisor, variants[0], self.limits, entrant.params), 0.0
            )
        connection = compiled(HostConnection)(supervisor, [v.public() for v in variants], setup)
        self._uses_numpy |= connection.description.uses_numpy  # the fork server will import it
        return Host(connection, supervisor.startup)


def _origins(entrant: Entrant, variants: Sequence[Variant]) -> list[Origin]:
    """The plugins that its host needs."""
    own = [entrant.code.origin] if isinstance(entrant.code, Packaged) else []
    return [*(variant.origin for variant in variants), *own]


def _needs(entrant: Entrant, variants: Sequence[Variant]) -> object:
    """What a process is started with: a bot's files, and the plugins."""
    return entrant.files_key, {origin.package for origin in _origins(entrant, variants)}


def key_of(entrant: Entrant, variant: Variant) -> bytes:
    """What a bot's hosts are kept under. Its name is no part of that, as a host is not told it."""
    code = entrant.code
    which = code if isinstance(code, Packaged) else entrant.trusted
    entry = code.entry if isinstance(code, DropIn) else ""
    parts = variant, entrant.hash, entrant.params, which, entry
    return blake2b(msgspec.msgpack.encode(parts), digest_size=16).digest()


class UnpackedBots:
    """Entrants' files, written to disk once, in a folder for each."""

    def __init__(self, root: Callable[[], str]) -> None:
        """`root` is not called until a folder is needed."""
        self._root = root
        self._folders: dict[str, str] = {}

    def folder(self, entrant: Entrant, code: DropIn | Program) -> str:
        if entrant.files_key not in self._folders:
            folder = Path(self._root(), entrant.files_key)
            for name, data in code.files.items():
                path = folder / from_host(name)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(data)
                if isinstance(code, Program):
                    path.chmod(0o755)
            # A later host could see when a file was read. Linux leaves a future date alone.
            for path in folder, *folder.rglob("*"):
                os.utime(path, (time.time() + _YEAR, path.stat().st_mtime))
            self._folders[entrant.files_key] = str(folder)
        return self._folders[entrant.files_key]

    def command(self, entrant: Entrant, code: Program) -> list[bytes]:
        try:
            return list(map(os.fsencode, command_for(code, self.folder(entrant, code))))
        except Forfeit as failure:
            raise ProcessLost(failure.cause) from None

    def _read(self, entrant: Entrant, code: DropIn | Program, name: str) -> bytes:
        """One of the entrant's files. A worker is sent their bytes only once, to unpack."""
        folder = self._folders.get(entrant.files_key)
        return Path(folder, from_host(name)).read_bytes() if folder else code.files[name]

    def for_host(self, entrant: Entrant, code: DropIn) -> Unpacked:
        return _located(code, self.folder(entrant, code))

    def for_debugger(self, entrant: Entrant, code: DropIn) -> Unpacked:
        """The bot's real files, which is where breakpoints are set, unless they have changed."""
        home = os.fsdecode(code.home)
        try:
            is_at_home = bool(home) and all(
                Path(home, from_host(name)).read_bytes() == self._read(entrant, code, name)
                for name in code.files
            )
        except OSError:
            is_at_home = False
        return _located(code, home) if is_at_home else self.for_host(entrant, code)


def _located(code: DropIn, folder: str) -> Unpacked:
    return Unpacked(os.fsencode(folder), code.entry, len(code.files) > 1)


class _Kept(Struct, eq=False):
    key: bytes
    host: Host
    memory: int
    worth: int


class KeptHosts:
    """Hosts that wait, stopped, for their bots' next games.

    The one that has waited longest makes way, but one that was slow to load gets longer.
    """

    def __init__(self, most: int = MOST_HOSTS) -> None:
        self._most = most
        self._waiting: list[_Kept] = []
        self._floor = 0

    def make_room(self, playing: int) -> None:
        """Dismiss hosts until so many others fit beside those that wait."""
        while self._waiting and len(self._waiting) + playing > self._most:
            self._dismiss()

    def free_memory(self) -> None:
        """Dismiss a few hosts, for a wasm host to start, if the machine is short of memory."""
        for _ in range(2):  # it may be slow to show that one has gone
            if self._waiting and is_memory_short():
                self._dismiss()

    def has(self, key: bytes) -> bool:
        return any(kept.key == key for kept in self._waiting)

    def take(self, key: bytes, deals: Mapping[str, range]) -> Host | None:
        """A host that is kept under `key`, and has seen none of `deals`. It is still stopped."""
        for kept in self._waiting:
            if kept.key == key and not kept.host.knows_any(deals):
                self._waiting.remove(kept)
                return kept.host
        return None

    def offer(self, key: bytes, host: Host) -> bool:
        """Stop and keep a host whose play has ended, if it is fit to keep."""
        supervisor = host.connection.supervisor
        is_old = monotonic() - supervisor.born > _LIFE_SECONDS
        if is_old or supervisor.memory > MOST_BYTES or not supervisor.process.freeze():
            return False
        while supervisor.memory + sum(kept.memory for kept in self._waiting) > MOST_BYTES:
            self._dismiss()
        worth = self._floor + 1 + int(host.load_seconds / _QUICK_START) * MOST_HOSTS
        self._waiting.append(_Kept(key, host, supervisor.memory, worth))
        return True

    def _dismiss(self) -> None:
        kept = min(self._waiting, key=lambda kept: kept.worth)
        self._floor = kept.worth  # Young's GreedyDual: what is not used loses its lead
        self._waiting.remove(kept)
        kept.host.connection.supervisor.stop()

    def close(self) -> None:
        while self._waiting:
            self._dismiss()
