"""Submissions' files, copied out of the reach of later edits, and kept out of memory."""

import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import IO, Any

from arena.errors import ArenaError

_IN_MEMORY = 1_000_000


@contextmanager
def temporary_space() -> Iterator[None]:
    """Around the use of a temporary file, whose failure is never a submission's fault."""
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
