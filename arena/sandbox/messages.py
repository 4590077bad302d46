"""What the referee and a host say to each other, each time behind a four-byte length.

A host is set up with a `frame` of msgpack. All else is a `message`, which has what every move
needs in a form that is quick to read, and the rest, if there is any, in msgpack.
"""

import os
from typing import IO, Any, Generic, Literal, TypeVar

import msgspec
from msgspec import Struct

from arena.bot import Limits
from arena.config.plugins import Packaged
from arena.games.core import View
from arena.games.objects import as_words, between, word_at, words_at
from arena.sandbox.faults import Cause
from arena.sandbox.loading import Description, Unpacked

V = TypeVar("V")

Views = list[View] | bytes
"""Bytes are packed views, for their class's `_unpacker`."""

HEADER = 4
_FIXED, _USUAL_BYTES = 16, 16_384
MAX_REPLY = 1 << 20
MARK_FILE, MARK_BYTES = ".mark", 4
"""The shared file in which a host marks the game that it is thinking about."""
OUT_OF_MEMORY = 213
"""The exit status of a host that has no memory left even to say so."""


class Setup(Struct):
    """Which bot to load, and how it plays.

    It is the second message. The first is a list of variants, and a host plays the first of those.
    A host that is kept is sent another when next used.
    """

    code: Unpacked | Packaged
    params: dict[str, Any]
    limits: Limits
    one_by_one: bool
    watched: bool = False
    """Whether to note its memory as it has loaded. A host that is used again keeps that note."""
    traces: bool = False
    """Whether an exception's cause comes with its traceback."""


class Request(Struct, Generic[V], array_like=True):
    """The rest of a question, whose numbers are games that mean nothing outside this host.

    A question with no games ends play, and asks whether the bot is still as it was loaded.
    """

    views: list[V]
    """One for each game, unless they are packed."""
    seeds: list[tuple[int, bytes]]
    """For the games that are new."""
    finished: list[int]


class Reply(Struct, array_like=True):
    """The rest of a host's answer, whose numbers are indexes into each view's `legal`."""

    causes: dict[int, Cause] = {}
    """By position in the request."""
    shares: Literal["", "random", "notes", "clock"] = ""
    """What the games of this host turn out to have in common."""
    description: Description | None = None
    asks_the_time: bool = False


_encode = msgspec.msgpack.Encoder().encode


def frame(contents: object) -> bytes:
    """`contents`, ready to send."""
    body = _encode(contents)
    return len(body).to_bytes(HEADER, "little") + body


def read_frame(stream: IO[bytes]) -> bytes:
    """The next frame's msgpack from a trusted sender; empty once it has hung up."""
    return _completed(stream.read(HEADER), stream)[HEADER:]


def message(turn: int, numbers: list[int], packed: bytes, rest: object) -> bytes:
    """Ready to send. `rest` is None if there is none."""
    tail = packed if rest is None else packed + _encode(rest)
    size = _FIXED - HEADER + 4 * len(numbers) + len(tail)
    return as_words(size, turn, len(numbers), len(packed), numbers, tail)


def parts_of(data: bytes) -> tuple[int, list[int], bytes, bytes]:
    """The turn, numbers, packed views and msgpack of a `message`. Raises `ValueError`."""
    if len(data) >= _FIXED and not lacking(data):
        packed_at = _FIXED + 4 * word_at(data, 8)
        rest_at = packed_at + word_at(data, 12)
        if rest_at <= len(data):
            numbers = words_at(data, _FIXED, word_at(data, 8))
            packed, rest = between(data, packed_at, rest_at), between(data, rest_at, len(data))
            return word_at(data, 4), numbers, packed, rest
    raise ValueError("it is not a message")


def lacking(data: bytes) -> int:
    """How many more bytes the start of a frame or a message is known to need."""
    return HEADER - len(data) + (word_at(data, 0) if len(data) >= HEADER else 0)


def read_message(stream: IO[bytes], fd: int) -> bytes:
    """The next one, from a sender that then waits for an answer; empty once it has hung up."""
    return _completed(os.read(fd, _USUAL_BYTES), stream)  # most come whole, and need no buffer


def _completed(data: bytes, stream: IO[bytes]) -> bytes:
    while data and (size := lacking(data)) > 0:
        more = stream.read(size)
        data = data + more if more else b""
    return data


def write_message(fd: int, data: bytes) -> None:
    while (sent := os.write(fd, data)) < len(data):
        data = data[sent:]
