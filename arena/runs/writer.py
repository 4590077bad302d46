"""Writing a run folder so that a crash at any moment leaves one that can be resumed."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from hashlib import blake2b
from itertools import count
from pathlib import Path
from typing import BinaryIO

import msgspec

from arena.errors import InputError
from arena.plugins import trust
from arena.runs.folder import (
    CODE,
    FAULT_OUTPUT,
    GAMES,
    MANIFEST,
    OUTPUT,
    STANDINGS,
    TIMING,
    read_timings,
)
from arena.runs.lines import FaultOutput, Result
from arena.runs.manifest import Manifest, Timing
from arena.text import printable

_LOCK = ".lock"
_SYNC_SECONDS = 2.0


def file_name(text: str) -> str:
    """`text` as a name that every file system takes, with the same bytes in any locale."""
    return os.fsdecode((re.sub(r"[^\w-]+", "-", text).strip("-")[:50] or "run").encode())


def output_file(run: Path, bot: str) -> Path:
    name = file_name(bot)
    if name != bot or not bot.islower():  # some file systems ignore case
        name += "-" + blake2b(bot.encode(), digest_size=3).hexdigest()
    return run / OUTPUT / f"{name}.txt"


def new_folder(results: Path, name: str) -> Path:
    """Make `results/NAME-TIMESTAMP`, with a number after it if that is taken."""
    stem = f"{file_name(name)}-{time.strftime('%Y%m%d-%H%M%S')}"
    for number in count(1):
        path = results / (stem if number == 1 else f"{stem}-{number}")
        with suppress(FileExistsError):
            path.mkdir(parents=True)
            break
        if not results.is_dir():
            raise InputError(f"{results} is not a folder; choose another with --out")
    return path


def runs_named(results: Path, name: str) -> list[Path]:
    """The runs that `new_folder` made for `name`, oldest first."""
    pattern = re.compile(re.escape(file_name(name)) + r"-(\d{8}-\d{6})(?:-(\d+))?")
    found = [
        (match[1], int(match[2] or 1), path.parent)
        for path in results.glob(f"*/{MANIFEST}")
        if (match := pattern.fullmatch(path.parent.name))
    ]
    return [path for *_, path in sorted(found)]


def is_unused(path: Path) -> bool:
    """Whether a new run could start in `path` without touching anything of value."""
    leftovers = {_LOCK, f".{MANIFEST}.part"}
    return not path.exists() or (path.is_dir() and set(os.listdir(path)) <= leftovers)


def write_whole(path: Path, data: bytes) -> None:
    """Replace `path` in one step: a reader finds the old content or the new."""
    part = path.with_name(f".{path.name}.part")
    part.unlink(missing_ok=True)  # in a folder from someone else it could be a link
    with part.open("xb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    part.replace(path)


def json_bytes(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value)) + b"\n"


def write_json(path: Path, value: object) -> None:
    write_whole(path, json_bytes(value))


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold the folder against other runs. The system lets go if this process dies."""
    from filelock import FileLock, Timeout

    for name in _LOCK, GAMES, OUTPUT, FAULT_OUTPUT, CODE:
        if (path / name).is_symlink():
            raise InputError(f"{path / name} is a link, so writing there could change other files")
    lock = FileLock(path / _LOCK, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"another run is writing to {path}; wait for it or stop it") from None
    try:
        yield
    finally:
        lock.release()


class RunWriter:
    """Adds to a folder that the caller has `locked`."""

    def __init__(self, path: Path, manifest: Manifest) -> None:
        self.path = path
        (path / STANDINGS).unlink(missing_ok=True)  # it would not match the games to come
        write_json(path / MANIFEST, manifest)
        trust.remember_entered({bot.name: bot.use for bot in manifest.bots})
        self._games = (path / GAMES).open("a+b", buffering=0)
        _mend_last_line(self._games, Result)
        self._synced = time.monotonic()
        self._timings = {(t.bot, t.hash, t.variant): t for t in read_timings(path)}
        self._hashes = {bot.name: bot.hash for bot in manifest.bots}

    def append(self, lines: bytes, outputs: Sequence[FaultOutput] = ()) -> None:
        """Add games, and first what their faults printed, so that no logged game lacks that."""
        if outputs:
            (self.path / OUTPUT).mkdir(exist_ok=True)
            with (self.path / FAULT_OUTPUT).open("a+b") as file:
                _mend_last_line(file, FaultOutput)
                file.write(msgspec.json.Encoder().encode_lines(outputs))
        left = memoryview(lines)
        while left:
            left = left[self._games.write(left) :]
        if time.monotonic() - self._synced > _SYNC_SECONDS:
            os.fsync(self._games.fileno())
            self._synced = time.monotonic()

    def keep_output(self, bot: str, text: str) -> None:
        """Save the first that is heard from `bot`."""
        path = output_file(self.path, bot)
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            write_whole(path, printable(text, lines=True).encode())

    def add_time(self, bot: str, variant: str, moves: int, seconds: float) -> None:
        key = bot, self._hashes[bot], variant
        timing = self._timings.setdefault(key, Timing(*key))
        timing.moves += moves
        timing.seconds += seconds

    def close(self) -> None:
        with self._games:
            os.fsync(self._games.fileno())
        if self._timings:
            write_json(self.path / TIMING, list(self._timings.values()))


def _mend_last_line(file: BinaryIO, kind: type) -> None:
    """Drop a last line that was cut off, or end one that lacks only its newline."""
    start = file.seek(0, os.SEEK_END)
    tail = b""
    while start and b"\n" not in tail:
        size = min(start, 1 << 16)
        start = file.seek(start - size)
        tail = file.read(size) + tail
    if last := tail.rpartition(b"\n")[2]:
        try:
            msgspec.json.decode(last, type=kind)
        except (ValueError, RecursionError):
            file.truncate(start + len(tail) - len(last))
        else:
            file.write(b"\n")
