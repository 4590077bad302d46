"""Unpacking bots, starting their processes, and keeping those that can be used again."""

import os
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from functools import cached_property
from hashlib import blake2b
from pathlib import Path
from random import Random
from time import monotonic

import msgspec
from msgspec import Struct

from arena.bot import Limits
from arena.compiled import compiled
from arena.config.plugins import SHIPPED, Entrant, Packaged, Variant
from arena.errors import ArenaError
from arena.games.core import GameRules
from arena.results.replay import set_up
from arena.sandbox.choice import new_launcher
from arena.sandbox.faults import LOAD, Cause, Forfeit, from_host
from arena.sandbox.loading import Description, Unpacked, code_root
from arena.sandbox.messages import Setup
from arena.sandbox.process import Launch, Launcher
from arena.sandbox.protocols import HostConnection, command_for
from arena.sandbox.supervisor import OneCore, ProcessLost, Supervisor
from arena.submissions.files import DropIn, Program

MOST_HOSTS = 8
"""For each referee, with those that are playing."""
_MOST_BYTES = 1 << 30
_LIFE_SECONDS = 600
_QUICK_START = 0.1
_COMPARED_GAMES, _COMPARED_STEPS = 10, 200

_YEAR = 365 * 86_400


class Hosts:
    """Starts one referee's processes, for Python bots and for programs."""

    def __init__(self, sandbox: bool, limits: Limits) -> None:
        self._sandbox, self.limits = sandbox, limits
        self.unpacked = UnpackedBots(lambda: self._launcher.folder)
        self.kept = KeptHosts()
        self._cleanup = ExitStack()
        self._core = OneCore()
        self._uses_numpy = False
        self._hides_nothing: dict[bytes, bool] = {}

    def close(self) -> None:
        self._cleanup.close()

    @cached_property
    def _launcher(self) -> Launcher:
        launcher = new_launcher()
        self._cleanup.callback(launcher.close)
        self._cleanup.callback(self._let_kept_go)
        return launcher

    def _let_kept_go(self) -> None:
        with suppress(ArenaError):  # they died with the fork server
            self.kept.close()

    def on_one_core(self) -> AbstractContextManager[None]:
        _ = self._launcher  # it must not inherit the one core
        return self._core.shared()

    def key(self, entrant: Entrant, variant: Variant) -> bytes:
        """What the bot's host is kept under. Empty if it is not to be kept."""
        code = entrant.code
        if isinstance(code, Program) or sys.platform != "linux" or variant.rules.shuffles:
            return b""
        rules = _digest(variant)
        if rules not in self._hides_nothing:
            self._hides_nothing[rules] = variant.origin == SHIPPED or hides_nothing(variant.rules)
        which = code if isinstance(code, Packaged) else (code.entry, entrant.trusted)
        key = _digest((rules, entrant.hash, entrant.params, which))
        return key if self._hides_nothing[rules] and key not in self.kept.changeable else b""

    def describe(self, entrant: Entrant, variants: Sequence[Variant]) -> Description:
        """Load a Python bot in a host, which is kept if it can be. Raises `ProcessLost`."""
        key = self.key(entrant, variants[0]) if len(variants) == 1 else b""
        key = b"" if self.kept.has(key) else key  # one that waits is enough
        self.kept.make_room([b""])
        supervisor = self.start(entrant, variants)
        with ExitStack() as stack:
            stack.callback(supervisor.stop)
            host = self.connect(variants, supervisor, self.setup(entrant, may_be_kept=bool(key)))
            if key and self.kept.offer(key, host):
                stack.pop_all()
        return host.description

    def start(self, entrant: Entrant, variants: Sequence[Variant]) -> Supervisor:
        """Start a process for the bot. A Python bot is not loaded until `connect`."""
        code = entrant.code
        origins = [variant.origin for variant in variants]
        if isinstance(code, Packaged):
            origins.append(code.origin)
        folder = "" if isinstance(code, Packaged) else self.unpacked.folder(entrant, code)
        launch = Launch(
            os.fsencode(folder),
            self.limits.memory_mb,
            sandbox=self._sandbox,
            command=self.unpacked.command(entrant, code) if isinstance(code, Program) else None,
            packages=sorted({origin.package for origin in origins if origin.package} - {"arena"}),
            uses_numpy=self._uses_numpy,
        )
        try:
            process = self._launcher.start(launch)
        except OSError as error:
            if launch.command is None:
                raise
            raise ProcessLost(Cause(LOAD, f"could not start: {error.strerror}")) from None
        root = code_root(code) if isinstance(code, Packaged) else folder
        return compiled(Supervisor)(
            process, self.limits, root, None if launch.command else self._core
        )

    def setup(
        self, entrant: Entrant, seat: int = 0, one_by_one: bool = False, **flags: bool
    ) -> Setup:
        """The message that tells a host to load this bot."""
        code = entrant.code
        assert not isinstance(code, Program)
        found = code if isinstance(code, Packaged) else self.unpacked.for_host(entrant, code)
        return Setup(found, entrant.params, self.limits, seat, one_by_one, **flags)

    def connect(
        self, variants: Sequence[Variant], supervisor: Supervisor, setup: Setup
    ) -> HostConnection:
        connection = compiled(HostConnection)(
            supervisor, [variant.public() for variant in variants], setup
        )
        self._uses_numpy |= connection.description.uses_numpy  # the fork server will import it
        return connection


def _digest(data: object) -> bytes:
    return blake2b(msgspec.msgpack.encode(data), digest_size=16).digest()


def hides_nothing(rules: GameRules) -> bool:
    """Whether the rules say that they have no shuffle, and play the same from any seed.

    A subclass that adds a shuffle or a coin can easily inherit a `shuffles` that is wrong.
    """
    if rules.shuffles:
        return False
    rng = Random(0)
    for deal in range(_COMPARED_GAMES):
        (cards, one), (others, other) = (set_up(rules, seed, "trial", deal) for seed in "ab")
        for _ in range(_COMPARED_STEPS):
            if cards != others or (one.places, one.choices) != (other.places, other.choices):
                return False
            if one.places is not None:
                break
            asked = [seat for seat, legal in enumerate(one.choices) if len(legal) > 1]
            if any(one.view(seat) != other.view(seat) for seat in asked):
                return False
            step = [rng.choice(legal) if legal else "" for legal in one.choices]
            one.advance(step)
            other.advance(step)
    return True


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


class _Kept(Struct):
    key: bytes
    host: HostConnection
    memory: int
    worth: int


class KeptHosts:
    """Hosts that wait, stopped, for their bots' next games.

    The one that has waited longest makes way, but one that was slow to load gets longer.
    """

    def __init__(self) -> None:
        self._waiting: list[_Kept] = []
        self._floor = 0
        self.changeable: set[bytes] = set()
        """The keys of the bots that their games have left changed. They are not looked at again."""

    def make_room(self, keys: Sequence[bytes]) -> None:
        """Dismiss hosts until the bots with these keys fit. An empty key stands for a new host."""
        others = self._waiting[:]
        for key in keys:
            if wanted := _first(others, key):
                others.remove(wanted)
        for _ in range(len(others) - max(0, MOST_HOSTS - len(keys))):
            others.remove(self._dismiss(others))

    def has(self, key: bytes) -> bool:
        return _first(self._waiting, key) is not None

    def take(self, key: bytes, setup: Setup) -> HostConnection | None:
        """Wake the host that is kept under `key`, if there is one."""
        if (kept := _first(self._waiting, key)) is None:
            return None
        self._waiting.remove(kept)
        try:
            kept.host.reuse(setup)
        except ProcessLost:  # it has died meanwhile, which is nobody's fault
            kept.host.supervisor.stop()
            return None
        return kept.host

    def offer(self, key: bytes, host: HostConnection) -> bool:
        """Keep `host` if it is as it was when its bot had just loaded."""
        supervisor = host.supervisor
        if monotonic() - supervisor.born > _LIFE_SECONDS:
            return False
        if not host.is_as_loaded():
            self.changeable.add(key)
            return False
        if (memory := supervisor.freeze()) is None or memory > _MOST_BYTES:
            return False
        while memory + sum(kept.memory for kept in self._waiting) > _MOST_BYTES:
            self._dismiss(self._waiting)
        worth = self._floor + 1 + int(host.load_seconds / _QUICK_START) * MOST_HOSTS
        self._waiting.append(_Kept(key, host, memory, worth))
        return True

    def _dismiss(self, among: list[_Kept]) -> _Kept:
        kept = min(among, key=lambda kept: kept.worth)
        self._floor = kept.worth  # Young's GreedyDual: what is not used loses its lead
        self._waiting.remove(kept)
        kept.host.supervisor.stop()
        return kept

    def close(self) -> None:
        while self._waiting:
            self._dismiss(self._waiting)


def _first(among: list[_Kept], key: bytes) -> _Kept | None:
    return next((kept for kept in among if kept.key == key), None)
