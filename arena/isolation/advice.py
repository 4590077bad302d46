"""The cure for each mistake that comes of how a bot is handed in, or of the sandbox's rules."""

import errno
import re
import sys
import tempfile
import traceback
from pathlib import Path

_STARTS_PROCESSES = {"subprocess", "multiprocessing"}
_USES_THE_NETWORK = {"socket", "urllib", "http", "requests"}
_WELL_KNOWN = {"torch", "tensorflow", "keras", "jax", "sklearn", "scipy", "pandas", "numba", "tqdm"}
_SCRATCH = "tempfile.gettempdir()"


def advised(message: str, error: BaseException, line: str, folder: str, entry: str) -> str:
    """`message`, of an `error` at the bot's `line`, with what to do. `folder` holds its files."""
    frames = traceback.walk_tb(error.__traceback__)
    modules = {str(frame.f_globals.get("__name__")).partition(".")[0] for frame, _ in frames}
    # These are worded afresh, as what Python says of them depends on its version.
    if isinstance(error, PermissionError) and (modules & _STARTS_PROCESSES or "fork(" in line):
        return (
            "PermissionError: a bot may not start processes or use multiprocessing. Do the work "
            "in the bot itself, or in concurrent.futures.ThreadPoolExecutor"
        )
    if modules & {"bdb", "pdb"}:
        return "it stopped at a breakpoint. Remove that, or debug with --isolation none"
    if isinstance(error, OSError) and modules & _USES_THE_NETWORK:
        return "OSError: a bot may not use the network. Hand in its data as files"
    if (
        folder
        and isinstance(error, SyntaxError | ValueError)
        and (name := _not_utf8(folder, error))
    ):
        return f"SyntaxError: {name}. Save it again as UTF-8"
    cure = (folder and _for_files(message + line, error, folder, entry)) or _for_rules(
        message, error, line, modules
    )
    return f"{message}. {cure}" if cure else message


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


def _for_files(evidence: str, error: BaseException, folder: str, entry: str) -> str:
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


def _for_rules(message: str, error: BaseException, line: str, modules: set[str]) -> str:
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
