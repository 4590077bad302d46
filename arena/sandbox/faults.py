"""Putting a bot's failure into words that are the same on every machine, with its cure."""

import errno
import linecache
import os
import re
import reprlib
import signal
import sys
import tempfile
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Self
from urllib.parse import quote

from msgspec import Struct

from arena.compiled import as_uncompiled
from arena.results.log import Fault
from arena.sandbox.process import INSTALLED_IN_WASM, import_path
from arena.submissions.files import CELL, NOT_IN_WASM
from arena.text import printable, shorten

LOAD = "startup"
"""The kind of fault of a bot that could not be loaded."""
CUT = "[earlier output is cut]\n"
_LONGEST_TRACE, _LONGEST_OUTPUT = 30_000, 2_000

_FRAME = re.compile(r'^([ |]*  )File "(.*)", line \d+(,?) in .*\n?(?:\1  .*\n?)*', re.M)
"""One call in a traceback, with its source; or, with no comma, in faulthandler's stack."""
_STARTS_PROCESSES = {"subprocess", "multiprocessing"}
_USES_THE_NETWORK = {"socket", "urllib", "http", "requests"}
_WELL_KNOWN = {"torch", "tensorflow", "keras", "jax", "sklearn", "scipy", "pandas", "numba", "tqdm"}
_IN_WASM = sys.platform == "emscripten"
_SCRATCH = "tempfile.gettempdir()"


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


def illegal(move: object, legal: Sequence[str], where: tuple[str, str] = ("", "")) -> Cause:
    """The cause for a `move` that is not `legal`."""
    moves = ", ".join(legal[:12]) + (", ..." if len(legal) > 12 else "")
    if move is None:
        problem = "returned None (is a return missing?)"
    elif isinstance(move, str):
        problem = f"played {reprlib.repr(str.__str__(move))}"
    else:
        problem = f"returned {reprlib.repr(move)}, of type {type(move).__name__}, not a string"
    return Cause("illegal", f"{problem}; the legal moves were {moves}", *where).tidied()


def not_in_wasm(why: str) -> str:
    """The cause for a bot that the wasm sandbox cannot run."""
    ways = "in Linux's sandbox or, if you trust it, under --isolation process"
    return f"{NOT_IN_WASM}: {why}. It can play {ways}"


def from_exit(status: int | None) -> Cause:
    """Why a bot's process is gone, from its exit status."""
    if status is None:
        return Cause("garbled", "closed its connection to the referee")
    if 0 <= status < 0xC0000000:  # above are Windows' codes for a crash
        return Cause("exit", f"its process exited with status {status}")
    names = {-int(number): number.name for number in signal.Signals}
    return Cause("crash", f"its process was killed by {names.get(status, f'status {status}')}")


def from_exception(error: BaseException, root: str) -> Cause:
    """The cause for an `error`, at the innermost line of the bot whose files are at `root`."""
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
    elif isinstance(error, MemoryError) or (
        isinstance(error, OSError) and error.errno == errno.ENOMEM
    ):
        kind, message = "memory", "ran out of memory"
    else:
        kind, message = "exception", type(error).__name__ + (f": {text}" if text else "")
    return Cause(kind, message, *own_line(frames, root)).tidied(root)


def trace_of(error: BaseException, root: str) -> str:
    """The traceback that Python would print, less the arena's own calls."""
    text = without_paths("".join(traceback.format_exception(error)), root)
    return printable(text[-_LONGEST_TRACE:], lines=True)


def own_line(frames: Sequence[tuple[str, int | None]], root: str) -> tuple[str, str]:
    """The innermost of `frames` that is under `root`, as `bot.py:12`, and its text."""
    for file, line in reversed(frames):
        path = Path(file)
        # A host's stack is text that the bot could have printed itself.
        is_own = root and path.is_relative_to(root) and ".." not in path.parts
        if line and is_own and (file == root or os.path.isfile(file)):
            name = path.name if file == root else path.relative_to(root).as_posix()
            where = f"{_to_host(name)}:{line}{_in_notebook(linecache.getlines(file)[:line])}"
            return where, linecache.getline(file, line).strip()
    return "", ""


def _in_notebook(lines: Sequence[str]) -> str:
    """Where the last of `lines` is, as in ", cell 3, line 2", if a notebook was their source."""
    if lines and lines[0].startswith(CELL):
        for above, text in enumerate(reversed(lines)):
            if found := re.fullmatch(rf"{CELL}(\d+)\n", text):
                return f", cell {found[1]}, line {above}"
    return ""


def last_stack(output: bytes) -> list[tuple[str, int | None]]:
    """The frames, outermost first, of the last stack that faulthandler wrote to `output`."""
    dump = output.decode(errors="replace").rpartition("Stack (most recent call first):")
    found = re.findall(r'^  File "(.*)", line (\d{1,9}) in', dump[2] if dump[1] else "", re.M)
    return [(_unescaped(file), int(line)) for file, line in reversed(found)]


def _unescaped(file: str) -> str:
    """A file's name as it was before faulthandler, which writes only ASCII."""
    escape = r"\\(?:x([0-9a-f]{2})|u([0-9a-f]{4})|U(000[0-9a-f]{5}))"
    try:
        return from_host(re.sub(escape, lambda m: chr(int(m[1] or m[2] or m[3], 16)), file))
    except UnicodeError:
        return ""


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


def without_paths(text: str, root: str, scratch: str = "") -> str:
    """`text` with the bot's files, which are at `root`, under the names that its author gave them.

    The arena's own calls are taken out of any traceback, and Python's folders become `<python>`.
    """
    text = re.sub(r"_arena_bot_\d+", "__main__", text)  # its number varies
    if "/" not in text and "\\" not in text:
        return text

    def own_call(frame: re.Match[str]) -> str:
        file = frame[2] if frame[3] else _unescaped(frame[2])
        return "" if _is_the_arenas(file, root) else frame[0].replace(frame[2], _to_host(file))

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
    """`text` with `name` for `path`. With no name, what is in that folder is named from there."""
    hosts = _to_host(path)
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


def _is_the_arenas(file: str, root: str) -> bool:
    is_bots = root and Path(file).is_relative_to(root)
    # A compiled module's frames name their files from the top of the package.
    own = str(Path(__file__).parents[1]) + os.sep, "arena/", "<frozen runpy>"
    return not is_bots and file.startswith(own)


def _to_host(path: str) -> str:
    """What a bot's process calls this process's `path`."""
    return os.fsencode(path).decode(errors="surrogateescape")


def from_host(path: str) -> str:
    """What this process calls a `path` that a bot's process knows."""
    return os.fsdecode(path.encode(errors="surrogateescape"))


def with_cure(message: str, error: BaseException, line: str, folder: str, entry: str) -> str:
    """`message`, of an `error` at the bot's `line`, with what to do. `folder` holds its files."""
    frames = traceback.walk_tb(error.__traceback__)
    modules = {str(frame.f_globals.get("__name__")).partition(".")[0] for frame, _ in frames}
    # These are worded afresh, as what Python says of them depends on its version.
    refusals = (OSError, ImportError) if _IN_WASM else PermissionError
    if isinstance(error, refusals) and (modules & _STARTS_PROCESSES or "fork(" in line):
        return (
            "PermissionError: a bot may not start processes or use multiprocessing. Do the work "
            "in the bot itself, or in concurrent.futures.ThreadPoolExecutor"
        )
    if modules & {"bdb", "pdb"}:
        return "it stopped at a breakpoint. Remove that, or debug with --isolation none"
    if _IN_WASM and isinstance(error, OSError) and "asyncio" in modules:
        return not_in_wasm("it uses asyncio")
    if isinstance(error, OSError) and modules & _USES_THE_NETWORK:
        return "OSError: a bot may not use the network. Hand in its data as files"
    if _IN_WASM and (lacking := _lacking_in_wasm(error, folder)):
        return not_in_wasm(lacking)
    if (
        folder
        and isinstance(error, SyntaxError | ValueError)
        and (name := _not_utf8(folder, error))
    ):
        return f"SyntaxError: {name}. Save it again as UTF-8"
    cure = (folder and _cure_for_files(message + line, error, folder, entry)) or _cure_for_rules(
        message, error, line, modules
    )
    return f"{message}. {cure}" if cure else message


def _lacking_in_wasm(error: BaseException, folder: str) -> str:
    """What the bot needs and Linux would give it, if that is the reason for `error`."""
    if isinstance(error, RuntimeError) and "start new thread" in str(error):
        return "it starts a thread"
    for frame, _ in traceback.walk_tb(error.__traceback__):
        code = frame.f_code
        if code.co_name == "<module>" and code.co_filename.startswith(f"{INSTALLED_IN_WASM}/"):
            return f"it needs the package {frame.f_globals['__name__'].partition('.')[0]}"
    if isinstance(error, ModuleNotFoundError) and (name := (error.name or "").rpartition(".")[2]):
        files = (
            *Path(INSTALLED_IN_WASM).glob(f"*/{name}.*"),
            *Path(folder or "/tmp").rglob(f"{name}.*"),
        )
        if error.name in sys.stdlib_module_names or {".so", ".pyd"} & {f.suffix for f in files}:
            return f"it needs the compiled module {name}"
    return ""


def _not_utf8(folder: str, error: BaseException) -> str:
    if not re.search("null bytes|unicode error|UTF-8|encoding declaration", str(error)):
        return ""
    for path in sorted(Path(folder).rglob("*.py")):
        source, name = path.read_bytes(), path.relative_to(folder).as_posix()
        if b"\0" in source:
            return f"{name} is saved as UTF-16, or is not text"
        if isinstance(error, SyntaxError) and "\ufffd" in source.decode(errors="replace"):
            return f"{name} is not saved as UTF-8"
    return ""


def _cure_for_files(evidence: str, error: BaseException, folder: str, entry: str) -> str:
    if isinstance(error, ImportError | AttributeError | TypeError):
        for name in sorted(set(re.findall(r"\w+", evidence)) & sys.stdlib_module_names):
            for helper in f"{name}.py", f"{name}/__init__.py":
                if helper != entry and Path(folder, helper).is_file():
                    shown = helper.removesuffix("__init__.py")
                    return f"Rename {shown}: the standard library has a module of that name"
    if isinstance(error, ModuleNotFoundError):
        name = (error.name or "").partition(".")[0]
        if not name or name != error.name:
            return ""
        cure = f"{name} is not installed where the games are played: do without it, or ask for it"
        if name in _WELL_KNOWN or name in sys.stdlib_module_names:
            return cure
        return f"{cure}. If {name}.py is your own, hand in a folder that has it beside a bot.py"
    if (
        isinstance(error, FileNotFoundError)
        and entry != "bot.py"
        and not _is_scratch(error, folder)
    ):
        return (
            f"A lone file brings only data called {Path(entry).stem}.*; "
            "for helpers or other files, hand in a folder with a bot.py"
        )
    return ""


def _is_scratch(error: OSError, folder: str) -> bool:
    name = str(error.filename)
    return name.startswith(tempfile.gettempdir()) and not name.startswith(folder)


def _cure_for_rules(message: str, error: BaseException, line: str, modules: set[str]) -> str:
    if isinstance(error, EOFError) and "reading a line" in message:
        return "Nobody is at the keyboard: remove input(), and decide from the view"
    if isinstance(error, SystemExit) and "argparse" in modules:
        return 'A bot is given no arguments: parse them under if __name__ == "__main__":'
    number = error.errno if isinstance(error, OSError) else None
    if number == errno.EMFILE:
        return "Close each file when done with it, as `with open(...)` does"
    if number == errno.EFBIG:
        return "A scratch file is limited in size: write less"
    if number == errno.EXDEV:
        return "Move it with shutil.move"
    is_database = type(error).__module__ == "sqlite3" or bool(modules & {"dbm", "shelve"})
    if is_database and re.search("readonly|unable to open|Permission denied", message):
        return f"A bot's own files are read-only: copy the database to {_SCRATCH} and open it there"
    if number == errno.EACCES:
        return f"A bot can read only its own files, and write only in {_SCRATCH}; to log, use print"
    if number == errno.EPERM:
        return "The sandbox does not allow this"
    return ""
