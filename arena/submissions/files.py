"""An entry's files: listing them within its limits, and copying them out of reach of edits."""

import errno
import os
import re
import tempfile
import threading
import weakref
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

from msgspec import Struct

from arena.errors import ArenaError
from arena.text import printable, shorten

MAX_BYTES = 100_000_000
MAX_FILES = 5_000
MAX_PATH = 1_000
MAX_PART = 255
MAX_DEPTH = 50

CHUNK = 1 << 18
_HEAD = 1_000_000
_IN_MEMORY = 1_000_000

ENTRIES = ("bot.yaml", "bot.yml", "bot.py")
LANGUAGES = {
    **dict.fromkeys((".py", ".rb"), "#"),
    **dict.fromkeys((".js", ".mjs", ".ts", ".java", ".c", ".cpp", ".rs", ".go"), "//"),
}
"""The suffixes of programs, each with what starts a comment there."""
CODE = {*LANGUAGES, ".ipynb", ".zip", ".tar", ".tgz", ".rar", ".7z"}
"""What somebody meant as an entry. If it cannot be used, they must hear of it."""
NOT_IN_WASM = "the wasm sandbox cannot run it, which is no fault of the bot's"
CELL = "# %% cell "
"""In a script that was made from a notebook, this and its number come before each cell."""
_LITTER = {"__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini"}
OUR_TROUBLE = {errno.EMFILE, errno.ENFILE, errno.ENOMEM}


class Unusable(Exception):
    """A submission cannot be read or loaded. The message is the cause."""


class LeftOut(Struct, frozen=True):
    """A submission that did not load."""

    bot: str
    source: str
    cause: str

    @property
    def is_excused(self) -> bool:
        """Whether it lacked something of this machine's, through no fault of its author's."""
        return NOT_IN_WASM in self.cause


class DropIn(Struct, frozen=True, tag=True):
    """Python files, of which `entry` defines the bot."""

    files: Mapping[str, bytes]
    entry: str
    home: bytes = b""
    """The folder that they were read from, for a debugger. Not every path is valid as text."""


class Program(Struct, frozen=True, tag=True):
    """An outside program that speaks JSON lines."""

    files: Mapping[str, bytes]
    command: list[str]
    games: list[str] | None
    about: str = ""


class File(Struct, frozen=True):
    """A file that has been listed, and is read only on demand."""

    size: int
    chunks: Callable[[], Iterator[bytes]]
    path: Path | None = None
    """Where it is, unless it is in a zip."""
    upload: int = 0
    """Larger for a later upload, where the course system tells."""

    def head(self) -> bytes:
        """Enough of its start to tell what it is."""
        data = b""
        for chunk in self.chunks():
            data += chunk
            if len(data) >= _HEAD:
                break
        return data


Files = dict[str, File]
"""By path, with `/` between folders."""


class Item(ABC):
    """A file or a folder, on disk or in a zip."""

    name: str
    is_folder: bool
    path: Path | None = None

    @abstractmethod
    def children(self) -> "list[Item]":
        """What is directly in a folder, litter too, in order of name."""

    @abstractmethod
    def files(self) -> Files:
        """All that is in a folder, but for litter; or else this one file. Raises `Unusable`."""


class OnDisk(Item):
    path: Path

    def __init__(self, path: Path) -> None:
        self.path, self.name, self.is_folder = path, as_text(path.name), os.path.isdir(path)

    def children(self) -> list[Item]:
        return sorted(map(OnDisk, self.path.iterdir()), key=lambda item: item.name)

    def files(self) -> Files:
        root = Path(os.path.realpath(self.path if self.is_folder else self.path.parent))
        files: Files = {}
        size = 0
        for path in _walk(root) if self.is_folder else [root / self.path.name]:
            name = as_text(path.relative_to(root).as_posix())
            # A link could carry the config, with its seed, into the bot's sandbox.
            if path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(root):
                raise Unusable(f"{name} is a link to a file outside the submission")
            if path.is_file():
                files[name] = File(path.stat().st_size, partial(_chunks, path), path)
                size += files[name].size
                if self.is_folder:  # a lone zip may be a whole download
                    _check_size(size, len(files))
        return files


def followed(item: Item) -> Item:
    """What a link points to, as the organiser may keep an entry or a download elsewhere."""
    if item.path and item.path.is_symlink():
        return OnDisk(Path(os.path.realpath(item.path)))
    return item


def _chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(partial(file.read, CHUNK), b"")


def _walk(root: Path) -> Iterator[Path]:
    def failed(error: OSError) -> None:
        if error.errno != errno.EACCES or error.filename == str(root):
            raise error

    for parent, folders, files in os.walk(root, onerror=failed):
        if len(Path(parent).parts) - len(root.parts) > MAX_DEPTH:
            raise Unusable(f"its folders are nested more than {MAX_DEPTH} deep")
        if is_workspace(files):
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if not is_litter(name))
        yield from (Path(parent, name) for name in sorted(files) if not is_litter(name))


def as_text(path: str | Path) -> str:
    """The same text in every locale. A byte that is not UTF-8 is spelled out, as in `\\xfc`."""
    return os.fsencode(path).decode(errors="backslashreplace")


def as_path(text: str) -> str:
    """The path that `as_text` gave `text` for."""
    spelled = text.encode(errors="surrogateescape")
    return os.fsdecode(re.sub(rb"\\x([89a-f][\da-f])", lambda m: bytes([int(m[1], 16)]), spelled))


def suffix(name: str) -> str:
    return os.path.splitext(name)[1].lower()


def is_code(name: str) -> bool:
    """Whether a file seems meant as an entry. `bot.py.txt` and `bot.tar.gz` count."""
    return any(f".{ending}" in CODE for ending in name.lower().split(".")[1:])


def is_litter(name: str) -> bool:
    return name.startswith(".") or name in _LITTER


def visible(items: Sequence[Item]) -> list[Item]:
    return [item for item in items if not (is_litter(item.name) or item.name.startswith("_"))]


def may_be_code(item: Item) -> bool:
    return item.is_folder or is_code(item.name)


def has_code(item: Item) -> bool:
    """Whether a file is code, or a folder holds some. One that cannot be read may."""
    if not item.is_folder:
        return is_code(item.name)
    with suppress(Unusable), blame():
        return any(is_code(name) or name in ENTRIES for name in item.files())
    return True


def is_workspace(names: Collection[str]) -> bool:
    """Whether a folder of these files is its author's Python environment, or one of their runs."""
    is_run = "run.json" in names and "games.jsonl" in names
    return (is_run or "pyvenv.cfg" in names) and not any(entry in names for entry in ENTRIES)


def check_limits(files: Files) -> Files:
    """`files`, if an entry may be that large and every name can be written to disk."""
    _check_size(sum(file.size for file in files.values()), len(files))
    names = sorted(files)
    for name in names:
        if name.count("/") > MAX_DEPTH:
            raise Unusable(f"its folders are nested more than {MAX_DEPTH} deep")
        raw = name.encode()
        if len(raw) > MAX_PATH or max(map(len, raw.split(b"/"))) > MAX_PART:
            raise Unusable(f"the file name {shorten(name, 40)} is too long")
        after = bisect_left(names, name + "/")
        if after < len(names) and names[after].startswith(name + "/"):
            raise Unusable(f"it holds {name!r} both as a file and as a folder")
    return files


def _check_size(size: int, count: int) -> None:
    if size > MAX_BYTES:
        raise Unusable(f"it is larger than the limit of {MAX_BYTES // 1_000_000} MB")
    if count > MAX_FILES:
        raise Unusable(f"it has more than the limit of {MAX_FILES:,} files")


@contextmanager
def blame() -> Iterator[None]:
    """Sort errors in reading: a submission's are `Unusable`, and this machine's `ArenaError`."""
    try:
        yield
    except MemoryError:
        raise ArenaError("there is not enough memory to read the submissions") from None
    except OSError as error:
        if error.errno in OUR_TROUBLE:
            raise ArenaError(f"the submissions cannot be read here: {error.strerror}") from None
        name = as_text(os.path.basename(error.filename or "it"))
        raise Unusable(printable(f"{name} cannot be read: {error.strerror}")) from None
    except Unusable as cause:
        raise Unusable(printable(str(cause))) from None


@contextmanager
def temporary_space() -> Iterator[None]:
    """Turn the failure of a temporary file into an `ArenaError`: it is no submission's fault."""
    try:
        yield
    except OSError as error:
        raise ArenaError(
            f"the submissions cannot be copied to the temporary folder: {error.strerror}. "
            "Make room there, or set TMPDIR to another folder"
        ) from None


def temporary_file(owner: object) -> IO[bytes]:
    """A file with no name, so that even `kill -9` leaves nothing. It is closed with `owner`."""
    file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
    weakref.finalize(owner, _discard, file)
    return file


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # closing tries again to write what a full disk refused
        file.close()


class Store:
    """One temporary file for many snapshots. It goes with the last of them."""

    def __init__(self) -> None:
        self._file = temporary_file(self)
        self._lock = threading.Lock()
        self._size = 0

    def add(self, chunks: Iterable[bytes]) -> range:
        with self._lock:
            start = end = self._size
            for chunk in chunks:
                with temporary_space():
                    self._file.seek(end)
                    self._file.write(chunk)
                    self._file.flush()
                end += len(chunk)
            self._size = end
        return range(start, end)

    def read(self, span: range) -> bytes:
        with self._lock:
            self._file.seek(span.start)
            return self._file.read(len(span))


class Snapshot(Mapping[str, bytes]):
    """Files by name. Only looking one up reads it."""

    def __init__(self, store: Store, files: Mapping[str, Iterable[bytes]]) -> None:
        self._store = store
        self._spans = {name: store.add(chunks) for name, chunks in files.items()}

    def __getitem__(self, name: str) -> bytes:
        return self._store.read(self._spans[name])

    def __contains__(self, name: object) -> bool:
        return name in self._spans

    def __iter__(self) -> Iterator[str]:
        return iter(self._spans)

    def __len__(self) -> int:
        return len(self._spans)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)
