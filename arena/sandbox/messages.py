"""What the referee and a host say to each other: msgpack, behind a four-byte length."""

import struct
from typing import IO, Annotated, Any, Generic, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from arena.bot import Limits
from arena.config.plugins import Packaged
from arena.games.core import View
from arena.sandbox.faults import Cause
from arena.sandbox.loading import Description, Unpacked

V = TypeVar("V")

Views = list[View] | bytes
"""Bytes are packed views, which their class can `_unpack`."""

HEADER = 4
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
    seat: int
    one_by_one: bool
    watched: bool = False
    """Whether to note its memory as it has loaded. A host that is used again keeps that note."""
    traces: bool = False
    """Whether an exception's cause comes with its traceback."""


class Request(Struct, Generic[V], array_like=True):
    """A view for each of `games`, which are numbers that mean nothing outside this host.

    One with no games ends play, and asks whether the bot is still as it was loaded.
    """

    turn: int
    games: list[int]
    views: list[V] | bytes
    seeds: list[tuple[int, bytes]]
    """For the games that are new."""
    finished: list[int]


class Reply(Struct, array_like=True):
    """A host's answer to any message."""

    turn: int
    answers: list[Annotated[int, Meta(ge=0)]] = []
    """Indexes into each view's `legal`."""
    causes: dict[int, Cause] = {}
    """By position in the request."""
    shares: Literal["", "random", "notes", "clock"] = ""
    """What the games of this host turn out to have in common."""
    description: Description | None = None
    asks_the_time: bool = False


_encode = msgspec.msgpack.Encoder().encode
_pack_size = struct.Struct("<I").pack


def frame(message: object) -> bytes:
    """`message`, ready to send."""
    body = _encode(message)
    return _pack_size(len(body)) + body


def write_frame(stream: IO[bytes], message: object) -> None:
    """Send `message` on a stream that has no buffer."""
    data = frame(message)
    while data:
        data = data[stream.write(data) :]


def read_frame(stream: IO[bytes]) -> bytes:
    """The next message from a trusted sender; empty once it has hung up."""
    header = stream.read(HEADER)
    if len(header) < HEADER:
        return b""
    size = header[0] | header[1] << 8 | header[2] << 16 | header[3] << 24
    body = stream.read(size)
    return body if len(body) == size else b""
