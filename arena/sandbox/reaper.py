"""Cleaning up after bots. Where there is no fork server, this runs as a process to do so.

It reads `+PID` and `-PID` lines, and at the end of its input kills the processes still listed.
"""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from typing import Any

DETACHED: dict[str, Any]
"""Arguments for Popen that keep the terminal's Ctrl-C from the child."""
if sys.platform == "win32":
    DETACHED = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
else:
    DETACHED = {"start_new_session": True}


def kill_tree(pid: int) -> None:
    import psutil

    with suppress(psutil.Error):
        parent = psutil.Process(pid)
        for process in [*parent.children(recursive=True), parent]:
            with suppress(psutil.Error):
                process.kill()


def remove(folder: str) -> None:
    with suppress(OSError):
        os.rmdir(folder)  # most are empty
        return
    # A bot can nest folders deeper than rmtree can recurse, and that must not stop a run.
    with suppress(RecursionError):
        shutil.rmtree(folder, ignore_errors=True)


def main(folder: str) -> None:
    alive: set[int] = set()
    for line in sys.stdin:
        (alive.add if line[0] == "+" else alive.discard)(int(line[1:]))
    for pid in alive:
        kill_tree(pid)
    remove(folder)


if __name__ == "__main__":
    main(sys.argv[1])
