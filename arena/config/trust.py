"""What the user has vouched for on this machine: plugin files, her own bots, and weak isolation.

A run folder may come from anyone, so its own word never makes code run outside the sandbox. Each
fact is a file in the user's state folder, named by a digest of the fact.
"""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import platformdirs

_MOST_BYTES = 10_000_000


def remember_plugin(path: Path, source: bytes) -> None:
    """Note that the user has named a plugin file with this content."""
    _write(source, os.fsencode(path))


def plugin_named_before(path: Path) -> tuple[Path, bytes] | None:
    """Where the user had this plugin file, and its content, if she has named that very content.

    It is run as if from there, so that it cannot be led to load a stranger's files beside a copy.
    """
    with suppress(OSError, ValueError):
        if path.is_file() and path.stat().st_size <= _MOST_BYTES:
            source = path.read_bytes()
            if named_at := _record(source).read_bytes():
                return Path(os.fsdecode(named_at)), source
    return None


def remember_entered(bots: Mapping[str, str]) -> None:
    """Note that this user began a run of `bots`, which gives each one's path by its name."""
    _write(_encoded(bots))


def were_entered(bots: Mapping[str, str]) -> bool:
    return os.path.exists(_record(_encoded(bots)))


def remember_own(use: str) -> None:
    """Note that the user has entered the bot at this path as her own."""
    _write(_encoded(["own", use]))


def is_own(use: str) -> bool:
    return os.path.exists(_record(_encoded(["own", use])))


def remember_asked(isolation: str, run: Sequence[str]) -> None:
    """Note that the user has asked for `isolation` in the run that these words tell from others."""
    _write(_encoded(["asked", isolation, *run]))


def was_asked(isolation: str, run: Sequence[str]) -> bool:
    return os.path.exists(_record(_encoded(["asked", isolation, *run])))


def _encoded(fact: Mapping[str, str] | Sequence[str]) -> bytes:
    return b"\0" + json.dumps(fact, sort_keys=True).encode()  # no plugin's source has a NUL


def _record(content: bytes) -> Path:
    return platformdirs.user_state_path("war-arena") / "trusted" / sha256(content).hexdigest()


def _write(content: bytes, note: bytes = b"") -> None:
    with suppress(OSError):  # the user will have to name it again, and is told so
        record = _record(content)
        record.parent.mkdir(parents=True, exist_ok=True)
        record.write_bytes(note)
