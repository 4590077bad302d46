"""Putting a bot's failure, and what it printed, into words that name no folder of this machine."""

import linecache
import os
import re
import reprlib
import signal
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Self
from urllib.parse import quote

from msgspec import Struct

from arena.compiled import as_uncompiled
from arena.isolation.paths import from_host, to_host
from arena.isolation.process import import_path
from arena.runs.lines import Fault
from arena.text import printable, shorten

LOAD = "startup"
"""The kind of fault of a bot that could not be loaded."""
CUT = "[earlier output is cut]\n"
_LONGEST_TRACE, _LONGEST_OUTPUT = 30_000, 2_000

_FRAME = re.compile(r'^([ |]*  )File "(.*)", line \d+(,?) in .*\n?(?:\1  .*\n?)*', re.M)
"""One call in a traceback, with its source; or, with no comma, in faulthandler's stack."""


class Cause(Struct, frozen=True, array_like=True):
    """A fault that has not yet been given its seat and round."""

    kind: str
    message: str
    where: str = ""
    code: str = ""
    trace: str = ""
    """An exception's whole traceback, if one was wanted. It never goes into the log."""
    output: str = ""
    """The end of what the bot printed in that game."""

    def __str__(self) -> str:
        return self.message + (f" ({self.where})" if self.where else "")

    def as_fault(self, seat: int, round: int) -> Fault:
        return Fault(seat, self.kind, self.message, round, self.where, self.code, self.output)

    def tidied(self, root: str = "", scratch: str = "") -> Self:
        """Without this machine's paths and addresses, and short enough for a log."""
        message = without_paths(self.message[:5000], root, scratch)
        message = re.sub(r" at 0x[0-9a-fA-F]+", "", message)
        message = re.sub(r"(?<=['/])tmp[a-z0-9_]{8}\b", "tmp…", message)  # tempfile's random names
        parts = (self.kind, 20), (message, 500), (self.where, 200), (self.code, 200)
        kind, message, where, code = (shorten(printable(t, lines=True), most) for t, most in parts)
        trace = printable(self.trace[-_LONGEST_TRACE:], lines=True)
        return type(self)(kind, message, where, code, trace, self.output)


class Forfeit(Exception):
    """Raised in place of a move."""

    def __init__(self, cause: Cause) -> None:
        self.cause = cause


class Resign(Forfeit):
    """A guest gives the game up."""

    def __init__(self, message: str) -> None:
        super().__init__(Cause("resigned", message))


def own_line(frames: Sequence[tuple[str, int | None]], root: str) -> tuple[str, str]:
    """The innermost of `frames` that is under `root`, as `bot.py:12`, and its text."""
    for file, line in reversed(frames):
        path = Path(file)
        # A host's stack is text that the bot could have printed itself.
        is_own = root and path.is_relative_to(root) and ".." not in path.parts
        if line and is_own and (file == root or os.path.isfile(file)):
            name = path.name if file == root else path.relative_to(root).as_posix()
            return f"{to_host(name)}:{line}", linecache.getline(file, line).strip()
    return "", ""


def from_exception(error: BaseException, root: str) -> Cause:
    calls = [(frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    frames: list[tuple[str, int | None]] = [(code.co_filename, line) for code, line in calls]
    try:
        text = str(error)
    except Exception:
        text = ""
    if isinstance(error, SyntaxError):
        frames.append((str(error.filename), error.lineno))
        text = str(error.msg)
    if isinstance(error, ImportError):
        text = re.sub(r" \((?:/|\w:\\).*\)$", "", text)  # where this machine keeps the module
    if isinstance(error, AttributeError | ImportError):
        text = re.sub(r" \(consider renaming .*", "", text)  # only some Pythons say this
    if isinstance(error, TypeError) and calls:
        text = as_uncompiled(text, calls[-1][0])
    if isinstance(error, RecursionError):
        text = "maximum recursion depth exceeded"  # the rest depends on how deep the caller was
    if isinstance(error, SystemExit):
        kind, message = "exit", f"called sys.exit({text})"
    elif isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno == 12):
        kind, message = "memory", "ran out of memory"
    else:
        kind, message = "exception", type(error).__name__ + (f": {text}" if text else "")
    return Cause(kind, message, *own_line(frames, root)).tidied(root)


def trace_of(error: BaseException, root: str) -> str:
    """The traceback that Python would print, less the arena's own calls."""
    text = without_paths("".join(traceback.format_exception(error)), root)
    return printable(text[-_LONGEST_TRACE:], lines=True)


def without_paths(text: str, root: str, scratch: str = "") -> str:
    """`text` with the bot's files, which are at `root`, under the names that its author gave them.

    The arena's own calls are taken out of any traceback, and Python's folders become `<python>`.
    """
    text = re.sub(r"_arena_bot_\d+", "__main__", text)  # its number varies
    if "/" not in text and "\\" not in text:
        return text

    def own_call(frame: re.Match[str]) -> str:
        file = frame[2] if frame[3] else _unescaped(frame[2])
        return "" if _is_the_arenas(file, root) else frame[0].replace(frame[2], to_host(file))

    text = _FRAME.sub(own_call, text)
    pythons = {*import_path().split(os.pathsep), sys.prefix, sys.base_prefix}
    names = dict.fromkeys(pythons - {"/", "/usr", "/usr/local"}, "<python>")
    names |= {os.path.dirname(scratch): "<temporary>", scratch: "", root: ""}
    if os.path.isfile(root):
        names[root] = os.path.basename(root)
    for path in sorted(filter(None, names), key=len, reverse=True):
        text = _renamed(text, path, names[path])
    return text


def _renamed(text: str, path: str, name: str) -> str:
    """With no `name`, what is in the folder `path` is named from there."""
    hosts = to_host(path)
    as_read = os.fsencode(path).decode(errors="replace")
    as_url = quote(os.fsencode(path))  # as Node writes it
    # An OSError quotes its path, which doubles a backslash.
    for spelling in dict.fromkeys(
        [repr(path)[1:-1], repr(hosts)[1:-1], printable(hosts), hosts, path, as_read, as_url]
    ):
        if spelling in text:
            text = re.sub(
                rf"(?:file://)?{re.escape(spelling)}(?![\w-])(/|\\{{1,2}})?",
                lambda found: name + (found[1] or "") if name else "" if found[1] else ".",
                text,
            )
    return text


def last_printed(data: bytes, most: int) -> str:
    """The last `most` bytes as text. If there may have been more, it starts with `CUT`."""
    text = data[-most:].decode(errors="replace")
    # Half a path would not be known for one.
    return text if len(data) < most else CUT + re.sub(r"\A(.{0,500}\n(?=.)|\S{0,500})", "", text)


def tidied_output(text: str, root: str, scratch: str) -> str:
    """The end of `text`, as a fault keeps it."""
    text = re.sub(r"\nExtension modules: .*\n", "", text)  # faulthandler's, after a crash
    text = printable(without_paths(text, root, scratch).replace("\r\n", "\n"), lines=True)
    if len(text) <= _LONGEST_OUTPUT:
        return text
    end = text[-_LONGEST_OUTPUT:]
    return CUT + (end.partition("\n")[2] if "\n" in end[: len(end) // 2] else end)


def _is_the_arenas(file: str, root: str) -> bool:
    is_bots = root and Path(file).is_relative_to(root)
    # A compiled module's frames name their files from the top of the package.
    own = str(Path(__file__).parents[1]) + os.sep, "arena/", "<frozen runpy>"
    return not is_bots and file.startswith(own)


def illegal(move: object, legal: Sequence[str], where: tuple[str, str] = ("", "")) -> Cause:
    moves = ", ".join(legal[:12]) + (", ..." if len(legal) > 12 else "")
    if move is None:
        problem = "returned None (is a return missing?)"
    elif isinstance(move, str):
        problem = f"played {reprlib.repr(str.__str__(move))}"
    else:
        problem = f"returned {reprlib.repr(move)}, of type {type(move).__name__}, not a string"
    return Cause("illegal", f"{problem}; the legal moves were {moves}", *where).tidied()


def from_exit(status: int | None) -> Cause:
    """Why a bot's process is gone, from its exit status."""
    if status is None:
        return Cause("garbled", "closed its connection to the referee")
    if 0 <= status < 0xC0000000:  # above are Windows' codes for a crash
        return Cause("exit", f"its process exited with status {status}")
    names = {-int(number): number.name for number in signal.Signals}
    return Cause("crash", f"its process was killed by {names.get(status, f'status {status}')}")


def last_stack(output: bytes) -> list[tuple[str, int | None]]:
    """The frames, outermost first, of the last stack that faulthandler wrote to `output`."""
    dump = output.decode(errors="replace").rpartition("Stack (most recent call first):")
    found = re.findall(r'^  File "(.*)", line (\d{1,9}) in', dump[2] if dump[1] else "", re.M)
    return [(_unescaped(file), int(line)) for file, line in reversed(found)]


def _unescaped(file: str) -> str:
    """faulthandler writes ASCII only."""
    escape = r"\\(?:x([0-9a-f]{2})|u([0-9a-f]{4})|U(000[0-9a-f]{5}))"
    try:
        return from_host(re.sub(escape, lambda m: chr(int(m[1] or m[2] or m[3], 16)), file))
    except UnicodeError:
        return ""
