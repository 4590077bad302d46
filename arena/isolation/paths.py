"""A bot's process reads file names as UTF-8, whatever the locale of the referee's."""

import os


def to_host(path: str) -> str:
    """What a bot's process calls this process's `path`."""
    return os.fsencode(path).decode(errors="surrogateescape")


def from_host(path: str) -> str:
    """What this process calls a `path` that a bot's process knows."""
    return os.fsdecode(path.encode(errors="surrogateescape"))
