"""Zips, listed without being unpacked."""

import copy
import io
import os
import re
import unicodedata
import weakref
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import IO, Any

from arena.errors import ArenaError
from arena.submissions.files import (
    CHUNK,
    MAX_BYTES,
    MAX_FILES,
    OUR_TROUBLE,
    File,
    Files,
    Item,
    Unusable,
    check_limits,
    is_litter,
    is_workspace,
    temporary_file,
    temporary_space,
)
from arena.text import shorten

MAX_LIST_BYTES = 30_000_000
"""Of a zip's list of its members, which is held in memory: some 200,000 files."""

_UTF_8_FLAG = 0x800
_UNIX = 3
_NOT_A_SPELLED_BYTE = r"\\(?!x[89a-f][\da-f])"
"""Windows puts a backslash between folders, but the one that `as_text` writes is part of a name."""
_LZMA_MEMORY = 300_000_000
_OUTSIDE = re.compile(r"^/|(^|/)(\.\.(/|$)|[A-Za-z]:)" + ("|:" if os.name == "nt" else ""))


class InZip(Item):
    """A file or a folder in a zip."""

    def __init__(self, name: str, content: File | Files) -> None:
        self.name, self._content, self.is_folder = name, content, isinstance(content, dict)

    def children(self) -> list[Item]:
        assert isinstance(self._content, dict)
        items: list[Item] = []
        folders: defaultdict[str, Files] = defaultdict(dict)
        for name, file in self._content.items():
            first, slash, rest = name.partition("/")
            if first in ("", ".."):  # kept whole, so that it is listed with its cause
                folders["outside the zip"][name] = file
            elif slash:
                folders[first].update({rest: file} if rest else {})
            else:
                items.append(InZip(name, file))
        items += [InZip(name, files) for name, files in folders.items()]
        return sorted(items, key=lambda item: item.name)

    def files(self) -> Files:
        if isinstance(self._content, dict):
            return _without_workspaces(_wanted(self._content))
        return {self.name: self._content}


def open_zip(name: str, file: File) -> Item:
    """The zip as a folder, however large."""
    return InZip(name[: -len(".zip")], _Archive(name, file).members())


def unzip(name: str, file: File) -> Files:
    """The files of one entry's zip, if they are within an entry's limits."""
    files = _wanted(_Archive(name, file).members())
    if len(files) > MAX_FILES or sum(file.size for file in files.values()) > MAX_BYTES:
        files = _without_workspaces(files)  # only then, as they are in the hash of a smaller zip
    return check_limits(files)


def _wanted(members: Files) -> Files:
    for name in members:
        if _OUTSIDE.search(name):
            raise Unusable(f"it holds {shorten(name, 60)!r}, which points outside the zip")
    return {
        name: file
        for name, file in members.items()
        if not name.endswith("/") and not any(map(is_litter, name.split("/")))
    }


def _without_workspaces(files: Files) -> Files:
    folders: defaultdict[str, set[str]] = defaultdict(set)
    for name in files:
        folder, slash, last = name.rpartition("/")
        folders[folder + slash].add(last)
    workspaces = {folder for folder, names in folders.items() if is_workspace(names)}
    kept, skipping = {}, None
    for name in sorted({*files, *workspaces}):  # a folder comes just before all that is in it
        if skipping is None or not name.startswith(skipping):
            skipping = name if name in workspaces else None
            if skipping is None:
                kept[name] = files[name]
    return kept


class _Guarded(io.BufferedReader):
    """Refuses a huge list of members, which zipfile reads whole before it tells the length."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size and size > MAX_LIST_BYTES:
            raise Unusable("it lists too many files for one zip; unzip it, or leave some out")
        return super().read(size)


class _Archive:
    """An open zip. It is closed when none of its members is referred to."""

    def __init__(self, name: str, file: File) -> None:
        self._name = shorten(name, 100)
        source: Any
        if file.path:
            source = io.FileIO(file.path)
            weakref.finalize(self, source.close)
        else:  # a zip within a zip cannot be read from the middle
            source = temporary_file(self)
            for chunk in file.chunks():
                with temporary_space():
                    source.write(chunk)
                    source.flush()
        with self._unzipping():
            self._zip = zipfile.ZipFile(_Guarded(source))

    def members(self) -> Files:
        """Every member by name. The name of a folder ends in `/`."""
        files = {}
        for member in self._zip.infolist():
            name = member.orig_filename.partition("\0")[0]
            # The format says code page 437, but Linux and macOS write UTF-8 and do not say so.
            if not member.flag_bits & _UTF_8_FLAG:
                with suppress(UnicodeError):
                    name = unicodedata.normalize("NFC", name.encode("cp437").decode())
            name = re.sub(
                _NOT_A_SPELLED_BYTE if member.create_system == _UNIX else r"\\", "/", name
            )
            name = re.sub(r"^(\./+)+|(?<=/)(\.?/)+", "", name)
            if name:
                files[name] = File(member.file_size, partial(self._chunks, member))
        return files

    def _chunks(self, member: zipfile.ZipInfo) -> Iterator[bytes]:
        with self._unzipping():
            if member.flag_bits & 1:
                raise ValueError("it has a password")
            if member.compress_type in (zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA):
                packed = copy.copy(member)
                packed.compress_type, packed.file_size = zipfile.ZIP_STORED, member.compress_size
                del packed.CRC
                with self._zip.open(packed) as file:
                    yield from _expand(file, member)
            else:
                with self._zip.open(member) as file:
                    yield from iter(partial(file.read, CHUNK), b"")

    @contextmanager
    def _unzipping(self) -> Iterator[None]:
        try:
            yield
        except (Unusable, ArenaError, MemoryError):
            raise
        except Exception as error:  # each compression method has errors of its own
            if isinstance(error, OSError) and error.errno in OUR_TROUBLE:
                raise
            raise Unusable(f"{self._name} cannot be unzipped: {error}") from None


def _expand(packed: IO[bytes], member: zipfile.ZipInfo) -> Iterator[bytes]:
    """Unpack bzip2 or LZMA piece by piece. Under zipfile a few kB could fill the memory."""
    import bz2
    import lzma

    expander: bz2.BZ2Decompressor | lzma.LZMADecompressor = bz2.BZ2Decompressor()
    if member.compress_type == zipfile.ZIP_LZMA:
        expander = lzma.LZMADecompressor(lzma.FORMAT_ALONE, _LZMA_MEMORY)
        expander.decompress(packed.read(9)[4:] + b"\xff" * 8)  # its settings, and "size unknown"
    left, checksum = member.file_size, 0
    while left:
        data = packed.read(CHUNK) if expander.needs_input else b""
        chunk = expander.decompress(data, min(left, CHUNK))
        if not (data or chunk):
            break
        left, checksum = left - len(chunk), zlib.crc32(chunk, checksum)
        if chunk:
            yield chunk
    if checksum != member.CRC:
        raise ValueError(f"{member.filename} is damaged")
