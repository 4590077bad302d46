"""Confine this process, and print why that does not work here, if it does not.

A kernel can have Landlock and still fail on some file systems, such as WSL's /mnt/c.
"""

import os
import sys
from pathlib import Path

from arena.isolation import sandbox


def obstacle(scratch: Path) -> str:
    if missing := sandbox.unavailable():
        return missing
    try:
        sandbox.confine([], str(scratch), None)
    except Exception as error:
        return f"a process could not be confined: {error}"
    try:
        for path in os.__file__, __file__:
            Path(path).read_bytes()
        (scratch / "file").touch()
    except PermissionError as error:
        return (
            f"Landlock does not work where {error.filename} is kept; "
            "put Python, the arena and TMPDIR on a Linux file system"
        )
    except FileNotFoundError:
        pass  # this Python's library is not kept as files
    return ""


if __name__ == "__main__":
    print(obstacle(Path(sys.argv[1])), end="", flush=True)
    os._exit(0)
