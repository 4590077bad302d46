"""What a tuning keeps in its folder, so that it can go on after any stop."""

import glob
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec import Struct

from arena.errors import InputError
from arena.reports.tune.findings import Forfeits
from arena.runs import writer
from arena.text import listed
from arena.tournament.tournaments import RESULTS

FILE = "tune.json"
_SAVE_SECONDS = 2.0


class Played(Struct, array_like=True):
    half_points: list[int]
    """What the bot took from each deal."""
    forfeits: list[Forfeits]
    repeated: bool = False
    """Whether every deal had the same games. It is not asked of the search's."""


class Record(Struct):
    seed: str
    setup: dict[str, str]
    """For each thing that the answer depends on, by its name in a message, a fingerprint."""
    points: list[list[int]] = []
    """Of the trials. They are kept because another numpy might draw others."""
    played: dict[str, Played] = {}
    """Each finished chunk."""


class Journal:
    def __init__(self, folder: Path, record: Record) -> None:
        self.folder, self.record = folder, record
        self._saved = 0.0

    def save(self) -> None:
        writer.write_whole(self.folder / FILE, msgspec.json.encode(self.record))
        self._saved = time.monotonic()

    def save_if_due(self) -> None:
        if time.monotonic() - self._saved >= _SAVE_SECONDS:
            self.save()


def latest(name: str) -> Path:
    pattern = f"{glob.escape(writer.file_name(name))}-{'[0-9]' * 8}-*/{FILE}"
    if found := sorted(path.parent for path in RESULTS.glob(pattern)):
        return found[-1]
    raise InputError(f"--resume: {RESULTS}/ has no tuning of this bot; name its folder with --out")


def earlier_record(folder: Path, setup: dict[str, str], seed: str | None) -> Record | None:
    """What `folder` holds, which must have been begun in the same way."""
    path = folder / FILE
    if not path.is_file():
        return None
    try:
        record = msgspec.json.decode(path.read_bytes(), type=Record)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {error}") from None
    changed = [what for what in setup if setup[what] != record.setup.get(what)]
    changed += ["--seed"] if seed not in (None, record.seed) else []
    if changed:
        raise InputError(
            f"{folder} cannot be resumed, as {listed(changed)} changed since it began. "
            "Undo that, or start again with no --resume and another --out"
        )
    return record


def require_unused(folder: Path) -> None:
    if (folder / FILE).exists():
        raise InputError(f"{folder} already holds a tuning; choose another --out, or add --resume")
    if not (writer.is_unused(folder) or (folder / f".{FILE}.part").exists()):
        raise InputError(f"{folder} is not an empty folder; choose another --out")


@contextmanager
def kept(folder: Path, record: Record) -> Iterator[Journal]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder} cannot be made: {error.strerror}") from None
    with writer.locked(folder):
        journal = Journal(folder, record)
        journal.save()
        try:
            yield journal
        finally:
            journal.save()
