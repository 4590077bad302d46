"""The files of a run folder, and how their bytes are read. Only `Run` calls these."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate, takewhile
from pathlib import Path
from typing import TypeVar

import msgspec

from arena.errors import InputError
from arena.runs.lines import FaultOutput, Result
from arena.runs.manifest import FORMAT_VERSION, Manifest, Timing

MANIFEST, GAMES, STANDINGS, OUTPUT = "run.json", "games.jsonl", "standings.json", "output"
CODE, TIMING = "code", "timing.json"
FAULT_OUTPUT = f"{OUTPUT}/faults.jsonl"

Line = TypeVar("Line", bound=Result)


class DamagedLog(InputError):
    """A finished line of games.jsonl is not a game."""


class _Versioned(msgspec.Struct):
    format_version: int
    arena_version: str = "unknown"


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
                # A last line with no end is still being written, or was cut off by a crash.
                if line.isspace() or not line.endswith(b"\n"):
                    continue
                problem = f"this line is not a game: {error}"
                raise DamagedLog(f"{line_name(path, offset)}: {problem}") from None
            yield offset, game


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
        manifest = msgspec.json.decode(text, type=Manifest)
        if any(len(set(variant.bots)) < variant.seats for variant in manifest.variants):
            raise ValueError("a variant has fewer bots than seats")
        return manifest
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {error}") from None
