"""Finding the executable of an outside program, and seeing that it can be run."""

import os
import re
import shutil
import sys
from pathlib import Path

from arena.isolation.faults import LOAD, Cause, Forfeit
from arena.isolation.paths import from_host
from arena.submissions.code import Program


def command_for(code: Program, folder: str) -> list[str]:
    """What to run for a program whose files are in `folder`. Raises `Forfeit`."""
    name, *arguments = code.command
    if name.removeprefix("./") in code.files:
        program: str | None = os.path.join(folder, from_host(name))
        _check_script(folder, name, is_run_itself=True)
    elif name in ("python", "python3"):  # on PATH it is often a script that a sandbox bars
        program = sys.executable
    else:
        # A path could name any file, and the sandbox lets a program read its own executable.
        program = (
            shutil.which(from_host(name)) if os.path.basename(name) == name else _on_path(name)
        )
        if name in ("sh", "bash") and arguments and arguments[0].removeprefix("./") in code.files:
            _check_script(folder, arguments[0], is_run_itself=False)
    if program is None:
        raise Forfeit(Cause(LOAD, f"its command {name!r} is not in its folder or on PATH"))
    return [program, *map(from_host, arguments)]


def _on_path(path: str) -> str | None:
    found = shutil.which(from_host(os.path.basename(path)))
    return found if found and os.path.realpath(found) == os.path.realpath(path) else None


def _check_script(folder: str, name: str, *, is_run_itself: bool) -> None:
    """The system's own words for these are "No such file" and "Exec format error"."""
    if sys.platform == "win32":
        return
    with Path(folder, from_host(name)).open("rb") as file:
        start = file.read(4096)
    crlf = rb"\A#!.*\r\n" if is_run_itself else rb"(?m)^[^#\s].*\S\r\n"
    interpreter = re.match(rb"#! *(\S+)", start)
    if re.search(crlf, start):
        problem = "has Windows line endings (CRLF). Save it again with Unix ones (LF)"
    elif not is_run_itself:
        return
    elif interpreter and interpreter[1].startswith(b"/") and not os.path.exists(interpreter[1]):
        shown = interpreter[1].decode(errors="replace")
        problem = (
            f"starts with #!{shown}, which is not here. Name the program in bot.yaml's command"
        )
    elif sys.platform == "linux" and not start.startswith((b"#!", b"\x7fELF")):
        problem = "is not a Linux program. Build it for Linux, or start a script with #!/bin/sh"
    else:
        return
    raise Forfeit(Cause(LOAD, f"{name} {problem}").tidied())
