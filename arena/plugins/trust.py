"""What this user has named or asked for before. Nothing in a run.json is permission."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import platformdirs

_MOST_BYTES = 10_000_000


def _record(content: bytes) -> Path:
    return platformdirs.user_state_path("war-arena") / "trusted" / sha256(content).hexdigest()


def _write(content: bytes, note: bytes) -> None:
    with suppress(OSError):  # the user will have to name it again, and is told so
        record = _record(content)
        record.parent.mkdir(parents=True, exist_ok=True)
        record.write_bytes(note)


def remember_entered(bots: Mapping[str, str]) -> None:
    """`bots` has the name and the path of each bot of a run that this user began."""
    _write(_listed(bots), b"")


def were_entered(bots: Mapping[str, str]) -> bool:
    return os.path.exists(_record(_listed(bots)))


def _listed(fact: Mapping[str, str] | Sequence[str]) -> bytes:
    return b"\0" + json.dumps(fact, sort_keys=True).encode()  # no plugin's source has a NUL


def remember_own(use: str) -> None:
    """The user has entered the bot at this path as her own."""
    _write(_listed(["own", use]), b"")


def is_own(use: str) -> bool:
    return os.path.exists(_record(_listed(["own", use])))


def remember_asked(isolation: str, run: Sequence[str]) -> None:
    """The user has asked for `isolation` in the run that these words tell from any other."""
    _write(_listed(["asked", isolation, *run]), b"")


def was_asked(isolation: str, run: Sequence[str]) -> bool:
    return os.path.exists(_record(_listed(["asked", isolation, *run])))


def remember(path: Path, source: bytes) -> None:
    _write(source, os.fsencode(path))


def if_named_before(path: Path) -> tuple[Path, bytes] | None:
    """The file's content, and where the user had it.

    It is run as if from there, so that it cannot be led to load a stranger's files beside a copy.
    """
    with suppress(OSError, ValueError):
        if path.is_file() and path.stat().st_size <= _MOST_BYTES:
            source = path.read_bytes()
            if named_at := _record(source).read_bytes():
                return Path(os.fsdecode(named_at)), source
    return None
