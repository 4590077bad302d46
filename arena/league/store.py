"""A league's folder, and the database in it.

Files are synced before the transaction that names them commits. So after a crash the database
names nothing that is missing, and the most that is left over is one folder that nothing names.
"""

import os
import shutil
import sqlite3
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from filelock import FileLock, Timeout
from msgspec import Struct

from arena.config.keys import LeagueSpec
from arena.errors import ArenaError, InputError, Warn
from arena.results.folder import write_whole
from arena.submissions.files import as_path
from arena.text import printable, shorten

DATABASE, ENTRIES, RUNS = "league.db", "entries", "runs"
BACKUP = ".backup"
"""The file that marks a copy which the next backup may write over."""
LARGEST_ID = 2**63 - 1
"""SQLite raises an error if it is asked about a larger number."""
_WAIT_SECONDS = 30
_MOST_FAILURES = 50
_QUIET_SECONDS = 60

T = TypeVar("T")


class Refused(ArenaError):
    """A request that the league's rules turn down. `status` is how HTTP says so."""

    def __init__(self, message: str, status: int = 409) -> None:
        super().__init__(message)
        self.status = status


class LeagueSettings(Struct, frozen=True):
    """The config, as it was at the latest start."""

    config: str
    title: str
    options: LeagueSpec


def is_league(path: Path) -> bool:
    return os.path.isfile(path / DATABASE)


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


class League:
    """An open league. Any number of threads and processes may use it; one writes at a time."""

    def __init__(self, path: Path, *, create: bool = False) -> None:
        if not is_league(path):
            if not create:
                raise InputError(
                    f"{path} holds no league; start one with: arena league serve CONFIG --data DIR"
                )
            _make_folder(path)
        self.path = Path(os.path.abspath(path))
        self._local = threading.local()
        self._turn = threading.RLock()
        """Threads wait here, and not at the file's lock, which they would have to poll."""
        self._writer = FileLock(self.path / ".write.lock", timeout=_WAIT_SECONDS)
        try:
            self._migrate()
        except sqlite3.Error as error:
            raise InputError(f"{path / DATABASE} cannot be opened: {error}") from None

    @property
    def _db(self) -> sqlite3.Connection:
        if not hasattr(self._local, "db"):
            db = sqlite3.connect(self.path / DATABASE, timeout=_WAIT_SECONDS, isolation_level=None)
            db.row_factory = sqlite3.Row
            for pragma in "journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON":
                db.execute(f"PRAGMA {pragma}")
            self._local.db = db
        connection: sqlite3.Connection = self._local.db
        return connection

    def close(self) -> None:
        """Close this thread's connection."""
        if db := self._local.__dict__.pop("db", None):
            db.close()

    def sql(self, statement: str, *values: object) -> sqlite3.Cursor:
        if statement.lstrip().startswith("SELECT"):
            return self._db.execute(statement, values)
        with self._writing():
            return self._db.execute(statement, values)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Hold the lock that every write needs, among all threads and processes.

        SQLite's own lock ends before the checkpoint that follows a commit. Before 3.51.3, a
        commit during that checkpoint can corrupt the file: sqlite.org/wal.html#walresetbug.
        """
        locked = sqlite3.OperationalError("database is locked")
        if not self._turn.acquire(timeout=_WAIT_SECONDS):
            raise locked
        with ExitStack() as held:
            held.callback(self._turn.release)
            try:
                held.enter_context(self._writer.acquire(poll_interval=0.005))
            except Timeout:
                raise locked from None
            yield

    def value(self, query: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.sql(query, *values).fetchall()
        return rows[0][0] if rows else None

    def read(self, kind: type[T], query: str, *values: object) -> list[T]:
        """Run a query, and make a `kind` of each row.

        The rows come as one value: between any two, a busy thread could take Python's lock.
        """
        row = ", ".join(f"'{name}', [{name}]" for name in kind.__struct_fields__)  # type: ignore[attr-defined]
        rows = self.value(f"SELECT json_group_array(json_object({row})) FROM ({query})", *values)
        return msgspec.json.decode(rows, type=list[kind], strict=False)  # type: ignore[valid-type]

    def first(self, kind: type[T], query: str, *values: object) -> T | None:
        return next(iter(self.read(kind, query, *values)), None)

    def insert(self, table: str, **row: object) -> int:
        marks = ", ".join("?" * len(row))
        cursor = self.sql(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks})", *row.values())
        return cursor.lastrowid or 0

    def update(self, table: str, where: int | Mapping[str, object], **row: object) -> int:
        """Change the row with this id, or those with these values. Returns how many."""
        where = {"id": where} if isinstance(where, int) else where
        changes, tests = " = ?, ".join(row), " = ? AND ".join(where)
        query = f"UPDATE {table} SET {changes} = ? WHERE {tests} = ?"
        return self.sql(query, *row.values(), *where.values()).rowcount

    @contextmanager
    def transaction(self, *, writes: bool = True) -> Iterator[None]:
        """All or nothing, and one view of the data. Within another it is part of that one."""
        db = self._db
        if db.in_transaction:
            yield
            return
        with self._writing() if writes else nullcontext():
            db.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            try:
                yield
                db.execute("COMMIT")
            finally:
                db.rollback()

    @contextmanager
    def exclusive_lock(self, job: str, refusal: str, wait: float = 0) -> Iterator[None]:
        """Let one process at a time do `job`. The lock ends with the process, however it ends."""
        try:
            held = FileLock(self.path / f".{job}.lock", timeout=wait).acquire()
        except Timeout:
            raise InputError(refusal) from None
        with held:
            yield

    def snapshot(self, file: Path) -> None:
        """Write the database, as it is at one moment, to a new file. No writer has to wait."""
        self._db.execute("VACUUM INTO ?", [os.fspath(file)])

    def get(self, key: str, kind: type[T]) -> T | None:
        """Read a value that `set` stored."""
        text = self.value("SELECT value FROM settings WHERE key = ?", key)
        return None if text in (None, "null") else msgspec.json.decode(text, type=kind)

    def set(self, key: str, value: object) -> None:
        self.sql("REPLACE INTO settings VALUES (?, ?)", key, as_json(value))

    @cached_property
    def settings(self) -> LeagueSettings:
        if settings := self.get("terms", LeagueSettings):
            return settings
        raise InputError(f"the league in {self.path} has never started; run `arena league serve`")

    def entry_folder(self, version: int) -> Path:
        return self.path / ENTRIES / str(version)

    def run_folder(self, match: int) -> Path:
        return self.path / RUNS / str(match // 1000) / str(match)

    def write_folder(self, folder: Path, contents: Mapping[str, bytes]) -> None:
        """Write and sync a folder. Call it within the transaction that names the folder."""
        shutil.rmtree(folder, ignore_errors=True)
        try:
            for name, data in contents.items():
                path = folder / as_path(name)
                path.parent.mkdir(parents=True, exist_ok=True)
                write_whole(path, data)
            for parent in folder, *folder.parents:
                if parent.is_relative_to(self.path):
                    _sync(parent)
        except OSError:
            shutil.rmtree(folder, ignore_errors=True)
            raise

    def remove_stray_folders(self) -> None:
        """Delete any folder that a crash left before the database named it."""
        with self.transaction():
            for table, folder in ("versions", self.entry_folder), ("matches", self.run_folder):
                last = self.value(f"SELECT max(id) FROM {table}") or 0
                shutil.rmtree(folder(last + 1), ignore_errors=True)

    def _migrate(self) -> None:
        scripts = sorted((files(__package__) / "migrations").iterdir(), key=lambda file: file.name)
        query = "SELECT user_version FROM pragma_user_version"
        if (done := self.value(query)) > len(scripts):
            raise InputError(
                f"{self.path} was written by a later release of war-arena; upgrade to open it"
            )
        for number, script in enumerate(scripts[done:], done + 1):
            text = script.read_text(encoding="utf-8")
            with self._writing():
                if self.value(query) < number:  # or another process has just done it
                    steps = f"BEGIN;\n{text}\nPRAGMA user_version = {number};\nCOMMIT;"
                    # With foreign keys on, a table could not be replaced by one of a new shape.
                    self._db.executescript(
                        f"PRAGMA foreign_keys = OFF;\n{steps}\nPRAGMA foreign_keys = ON;"
                    )


@contextmanager
def opened(path: Path, *, create: bool = False) -> Iterator[League]:
    """Open a league for a command, which tells of a database's failure in one line."""
    try:
        with closing(League(path, create=create)) as league:
            yield league
    except sqlite3.Error as error:
        raise ArenaError(f"{path / DATABASE}: {error}") from None


def _make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
        if set(os.listdir(path)) - {"lost+found"}:
            raise InputError(f"{path} is neither a league nor an empty folder; choose another")
        path.chmod(0o700)
    except OSError as error:
        raise InputError(f"{path} cannot be made: {error.strerror}") from None


def _sync(folder: Path) -> None:
    if sys.platform == "win32":  # it cannot open a folder, and journals their changes itself
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class Failure(Struct, frozen=True):
    message: str
    latest: float
    times: int


class Failures:
    """The arena's own failures, for the organiser. A full disk is one, so memory holds them too."""

    def __init__(self, league: League, warn: Warn) -> None:
        self._league, self._warn = league, warn
        self._lock = threading.Lock()
        stored = league.read(Failure, "SELECT * FROM failures ORDER BY latest")
        self._known = {failure.message: failure for failure in stored}
        self._said: dict[str, float] = {}

    def note(self, doing: str, error: BaseException | str) -> None:
        plain = isinstance(error, ArenaError | OSError | sqlite3.Error | str)
        message = printable(f"{doing}: {error if plain else repr(error)}", lines=True)
        message, now = shorten(message, 2_000), time.time()
        with self._lock:
            earlier = self._known.pop(message, Failure(message, 0, 0))
            self._known[message] = failure = Failure(message, now, earlier.times + 1)
            for old in list(self._known)[:-_MOST_FAILURES]:
                del self._known[old]
                self._said.pop(old, None)
            oldest = next(iter(self._known.values())).latest
            if now - self._said.get(message, 0) > _QUIET_SECONDS:
                self._said[message] = now
                with suppress(OSError):
                    self._warn(message)
        with suppress(sqlite3.Error), self._league.transaction():
            self._league.sql("REPLACE INTO failures VALUES (?, ?, ?)", message, now, failure.times)
            self._league.sql("DELETE FROM failures WHERE latest < ?", oldest)

    def latest_first(self) -> list[Failure]:
        with self._lock:
            return list(reversed(self._known.values()))

    def clear(self) -> None:
        with self._lock:
            self._known.clear()
            self._said.clear()
        self._league.sql("DELETE FROM failures")
