"""Copying a league while it is served."""

import filecmp
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from arena.errors import InputError
from arena.league import members
from arena.league.store import BACKUP, DATABASE, ENTRIES, RUNS, League
from arena.results.milestones import MILESTONES


def back_up(league: League, to: Path) -> None:
    """Make `to` a copy of the league, or bring an earlier copy up to date.

    The copy's database is replaced last, so an earlier copy stays whole if this is cut short.
    """
    _claim(league, to)
    snapshot = to / f".{DATABASE}"
    # While this lock is held, no old game is freed.
    with league.exclusive_lock("backup", "another backup is being made; wait for it", wait=60):
        # Finals rest on the database, and the database on entries and runs: hence this order.
        # A milestone's games come before their verdict and are freed after it, so they go twice.
        others = [path for path in league.path.iterdir() if path.is_dir()]
        kept = _copy(league, (path for path in others if path.name not in (ENTRIES, RUNS)), to)
        snapshot.unlink(missing_ok=True)
        league.snapshot(snapshot)
        kept |= _copy(league, [league.path / name for name in (MILESTONES, ENTRIES, RUNS)], to)
    if hasattr(os, "sync"):
        os.sync()
    for journal in to.glob(f"{DATABASE}-*"):
        journal.unlink()
    snapshot.replace(to / DATABASE)
    for path in sorted(to.rglob("*"), reverse=True):
        is_ours = path.parent != to or path.is_dir()
        if is_ours and path not in kept and not path.is_relative_to(to / ENTRIES):
            (path.rmdir if path.is_dir() else path.unlink)()


def _claim(league: League, to: Path) -> None:
    """Mark `to` as this league's backup. Serving a backup takes that mark away."""
    mark = members.digest(f"{league.get('secret', str)} backup")
    if to.resolve().is_relative_to(league.path.resolve()):
        raise InputError(f"{to} is within the league's folder; keep the backup elsewhere")
    to.mkdir(parents=True, exist_ok=True)
    is_earlier = (to / BACKUP).is_file() and (to / BACKUP).read_text() == mark
    if not is_earlier and any(to.iterdir()):
        raise InputError(
            f"{to} is neither empty nor a backup of this league, or it has been served since; "
            "choose another folder"
        )
    to.chmod(0o700)
    (to / BACKUP).write_text(mark)


def _copy(league: League, folders: Iterable[Path], to: Path) -> set[Path]:
    """Copy what is new or has changed, and return all that belongs in the copy.

    Each folder is listed first, so a final that has its standings has all of its games.
    """
    kept = set()
    for root, _, names in (found for folder in folders for found in os.walk(folder)):
        kept.add(folder := to / Path(root).relative_to(league.path))
        folder.mkdir(exist_ok=True)
        for name in names:
            with suppress(FileNotFoundError):  # it was only on its way to another name
                source, copy = Path(root, name), folder / name
                if not (copy.exists() and filecmp.cmp(source, copy)):
                    _copy_file(source, copy)
                kept.add(copy)
    return kept


def _copy_file(source: Path, copy: Path) -> None:
    shutil.copy2(source, copy)
    if not hasattr(os, "sync"):  # Windows cannot sync them all at the end
        with copy.open("r+b") as file:
            os.fsync(file.fileno())
