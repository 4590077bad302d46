"""Reading and writing the files of a run folder, so that a crash at any moment loses no game."""

import io
import os
import re
import time
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from hashlib import blake2b
from itertools import accumulate, count, takewhile
from pathlib import Path
from typing import Any, BinaryIO, TypeVar
from urllib.parse import quote, unquote

import msgspec
from msgspec import Struct

from arena.config import trust
from arena.config.plugins import Entrant, Packaged, content_hash
from arena.errors import InputError
from arena.formats.base import Outcome
from arena.results.log import FaultOutput, Result
from arena.results.manifest import DEALING_VERSION, FORMAT_VERSION, Manifest, Timing
from arena.results.milestones import MILESTONES, VERDICTS
from arena.submissions.bot_files import BotFiles
from arena.submissions.files import ENTRIES, DropIn, OnDisk, Store, Unusable, blame
from arena.submissions.zips import unzip
from arena.text import printable

MANIFEST, GAMES, STANDINGS, OUTPUT = "run.json", "games.jsonl", "standings.json", "output"
CODE, TIMING = "code", "timing.json"
FAULT_OUTPUT = f"{OUTPUT}/faults.jsonl"

Line = TypeVar("Line", bound=Result)


class DamagedLog(InputError):
    """A finished line of games.jsonl is not a game."""


class _Versioned(msgspec.Struct):
    format_version: int
    arena_version: str = "unknown"
    dealing_version: int = 1


class _RecordedAnalysis(Struct):
    outcome: Outcome


class _RecordedStandings(Struct):
    analysis: dict[str, _RecordedAnalysis]


def read_lines(path: Path, kind: type[Line], start: int = 0) -> Iterator[tuple[int, Line]]:
    """Each finished line of a log with its offset, from the offset `start`."""
    if not path.is_file():
        return
    decode = msgspec.json.Decoder(kind).decode
    with path.open("rb") as file:
        end = file.seek(start)
        for line in file:
            offset, end = end, end + len(line)
            try:
                game = decode(line)
            except (ValueError, RecursionError) as error:
                if not line.endswith(b"\n"):  # it is still being written, or a crash cut it off
                    return
                if line.isspace():
                    continue
                problem = f"this line is not a game: {error}"
                raise DamagedLog(f"{line_name(path, offset)}: {problem}") from None
            yield offset, game


def games_to_keep(run: Path, manifest: Manifest) -> Iterator[Result]:
    """The games that will still be in the log once a `RunWriter` has opened it."""
    cut = _cut_match(run, manifest)
    return (game for _, game in takewhile(lambda at: at[0] != cut, read_lines(run / GAMES, Result)))


def _cut_match(run: Path, manifest: Manifest) -> int | None:
    """The offset of the log's last match, if a crash has cut it short.

    It must be played again whole, as a bot that goes by the clock may not repeat its first games.
    """
    lengths = {variant.name: variant.match for variant in manifest.variants}
    start = None
    for offset, game in read_lines(run / GAMES, Result) if max(lengths.values()) > 1 else ():
        length = lengths.get(game.variant, 1)
        if (game.deal + 1) % length == 0:
            start = None
        elif game.deal % length == 0:
            start = offset
    return start


def line_name(path: Path, offset: int) -> str:
    """As in `games.jsonl:12`."""
    with path.open("rb") as file:
        before = takewhile(lambda end: end <= offset, accumulate(map(len, file)))
        return f"{path}:{sum(1 for _ in before) + 1}"


def read_timings(folder: Path) -> list[Timing]:
    """No result rests on them, so a damaged file is as good as none."""
    with suppress(OSError, ValueError, RecursionError):
        if (folder / TIMING).is_file():
            return msgspec.json.decode((folder / TIMING).read_bytes(), type=list[Timing])
    return []


def read_fault_outputs(folder: Path) -> Iterator[FaultOutput]:
    """A damaged line is passed over. A link is not followed: it could lead to any file."""
    path = folder / FAULT_OUTPUT
    if path.parent.is_symlink() or path.is_symlink() or not path.is_file():
        return
    with path.open("rb") as file:
        for line in file:
            with suppress(ValueError, RecursionError):
                yield msgspec.json.decode(line, type=FaultOutput)


def read_outcomes(folder: Path) -> dict[str, Outcome]:
    """By variant, what the format had to tell when the run finished. Empty if it has not."""
    path = folder / STANDINGS
    if not path.is_file():
        return {}
    try:
        recorded = msgspec.json.decode(path.read_bytes(), type=_RecordedStandings)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {error}") from None
    return {variant: analysis.outcome for variant, analysis in recorded.analysis.items()}


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    try:
        if not path.is_file():
            cause = f"it has no {MANIFEST}" if folder.exists() else "it does not exist"
            raise InputError(f"{folder} is not a run folder: {cause}")
        text = path.read_bytes()
        versions = msgspec.json.decode(text, type=_Versioned)
        if versions.format_version > FORMAT_VERSION:
            raise InputError(
                f"{folder} was written in run format {versions.format_version} by war-arena "
                f"{versions.arena_version}. This release reads up to format {FORMAT_VERSION}; "
                "upgrade war-arena to open it"
            )
        if versions.dealing_version > DEALING_VERSION:
            raise InputError(
                f"{folder} was dealt by war-arena {versions.arena_version}, in a way that this "
                "release does not know; upgrade war-arena to open it"
            )
        manifest = msgspec.json.decode(text, type=Manifest)
        if any(len(set(variant.bots)) < variant.seats for variant in manifest.variants):
            raise ValueError("a variant has fewer bots than seats")
        return manifest
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {error}") from None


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


def runs_named(results: Path, name: str, file: str = MANIFEST) -> list[Path]:
    """The folders that `new_folder` made for `name` and that hold `file`, oldest first."""
    pattern = re.compile(re.escape(file_name(name)) + r"-(\d{8}-\d{6})(?:-(\d+))?")
    found = [
        (match[1], int(match[2] or 1), path.parent)
        for path in results.glob(f"*/{file}")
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

    for name in _LOCK, GAMES, OUTPUT, FAULT_OUTPUT, CODE, MILESTONES:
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
        for name in STANDINGS, VERDICTS:  # they would not match the games to come
            (path / name).unlink(missing_ok=True)
        self._hashes = {bot.name: bot.hash for bot in manifest.bots}
        for bot in read_manifest(path).bots if (path / MANIFEST).exists() else ():
            if self._hashes.get(bot.name) != bot.hash:  # other code printed that
                output_file(path, bot.name).unlink(missing_ok=True)
        write_json(path / MANIFEST, manifest)
        trust.remember_entered({bot.name: bot.use for bot in manifest.bots})
        self._games = (path / GAMES).open("a+b", buffering=0)
        _mend_last_line(self._games, Result)
        if (cut := _cut_match(path, manifest)) is not None:
            self._games.truncate(cut)
        self._synced = time.monotonic()
        self._timings = {(t.bot, t.hash, t.variant): t for t in read_timings(path)}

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


_ESCAPE = re.compile("%(25|5C|3A)")


class _About(Struct):
    """What a bot is, besides its files."""

    entry: str
    params: dict[str, Any]


def _paths(run: Path, bot: str, digest: str) -> tuple[Path, Path]:
    stem = f"{file_name(bot)}-{file_name(digest)}"
    return run / CODE / f"{stem}.zip", run / CODE / f"{stem}.json"


def keep_code(run: Path, bot: Entrant) -> None:
    """Earlier versions stay, as their games do in the log."""
    archive, about_file = _paths(run, bot.name, bot.hash)
    code = bot.code
    if bot.trusted or isinstance(code, Packaged) or about_file.exists():
        return
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
        for name, data in code.files.items():
            # A zip's reader takes a backslash for a folder, and a colon for a drive.
            file.writestr(re.sub(r"[%\\:]", lambda found: quote(found[0]), name), data)
    archive.parent.mkdir(exist_ok=True)
    write_whole(archive, packed.getvalue())
    entry = code.entry if isinstance(code, DropIn) else next(e for e in ENTRIES if e in code.files)
    write_json(about_file, _About(entry, bot.params))


def kept_code(run: Path, bot: str, digest: str) -> Entrant | None:
    """That version of the bot, if it is there. It is a stranger's, and is read as an entry is."""
    archive, about_file = _paths(run, bot, digest)
    if not (archive.is_file() and about_file.is_file()):
        return None
    try:
        with blame():
            about = msgspec.json.decode(about_file.read_bytes(), type=_About)
            files = unzip(archive.name, OnDisk(archive).files()[archive.name])
            files = {_ESCAPE.sub(lambda m: unquote(m[0]), name): f for name, f in files.items()}
            if about.entry not in files:
                raise Unusable(f"it has no {about.entry}")
            code = BotFiles(files, about.entry).snapshot(Store())
    except (Unusable, ValueError, RecursionError) as cause:
        raise InputError(f"{archive} is damaged: {cause}") from None
    if content_hash(code.files, about.params) != digest:
        raise InputError(f"{archive} has been changed: it is not the code that played this game")
    return Entrant(bot, f"{CODE}/{archive.name}", "", digest, code, about.params)
