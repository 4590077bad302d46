"""Which plugin files this user has named before. A path in a run.json is not permission."""

import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import platformdirs

_MOST_BYTES = 10_000_000


def _record(source: bytes) -> Path:
    return platformdirs.user_state_path("war-arena") / "plugins" / sha256(source).hexdigest()


def remember(path: Path, source: bytes) -> None:
    with suppress(OSError):  # the user will have to name it again, and is told so
        record = _record(source)
        record.parent.mkdir(parents=True, exist_ok=True)
        record.write_bytes(os.fsencode(path))


def if_named_before(path: Path) -> tuple[Path, bytes] | None:
    """The file's content, and where the user had it.

    It is run as if from there, so that it cannot be led to load a stranger's files beside a copy.
    """
    with suppress(OSError, ValueError):
        if path.is_file() and path.stat().st_size <= _MOST_BYTES:
            source = path.read_bytes()
            return Path(os.fsdecode(_record(source).read_bytes())), source
    return None
