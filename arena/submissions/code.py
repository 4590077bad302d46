"""A submission as it was when it was read. None of it has been imported."""

from collections.abc import Mapping

from msgspec import Struct


class Unusable(Exception):
    """A submission cannot be read or loaded. The message is the cause."""


class DropIn(Struct, frozen=True, tag=True):
    """Python files, of which `entry` defines the bot."""

    files: Mapping[str, bytes]
    entry: str
    home: bytes = b""
    """The folder that they were read from, for a debugger. Not every path is valid as text."""


class Program(Struct, frozen=True, tag=True):
    """An outside program that speaks JSON lines."""

    files: Mapping[str, bytes]
    command: list[str]
    games: list[str] | None
    about: str = ""
