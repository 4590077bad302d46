"""Operations on small objects that every move needs. objects.pxd has a quicker form of each."""

import re
import struct
from collections.abc import Callable, Container, Iterable, Sequence
from functools import lru_cache
from operator import add, call, contains, indexOf, itemgetter, mod, setitem
from typing import Any

from msgspec.structs import astuple

joined: Callable[[str, str], str] = add
but_first: Callable[[str], str] = itemgetter(slice(1, None))
but_last: Callable[[str], str] = itemgetter(slice(None, -1))
letters: Callable[[str], tuple[str, ...]] = tuple
holds: Callable[[Container[Any], object], bool] = contains
index_in: Callable[[Sequence[Any], object], int] = indexOf
all_true: Callable[[Iterable[object]], bool] = all
empty: Callable[[list[Any]], None] = list.clear
bit_length: Callable[[int], int] = int.bit_length
set_number: Callable[[Any, int, int], None] = setitem
"""In a memoryview of format `I`."""
made_of_6 = made_of_11 = made_of_13 = call
"""A `Struct` from its class and all its fields. It must have `gc=False` and no `__post_init__`."""


def prefetch(items: list[Any]) -> None:
    """Bring each item, or the end of one that is a list, into the processor's cache. Only C can."""


def field_of_6(record: Any, place: int) -> Any:
    return astuple(record)[place]


def popped(items: list[Any], words: tuple[int, ...]) -> list[Any]:
    """Pop from `items` at each of `words`, modulo how many are left."""
    return list(map(items.pop, map(mod, words, _countdown(len(items)))))


@lru_cache(256)
def _countdown(start: int) -> tuple[int, ...]:
    return tuple(range(start, 0, -1))


def letter(word: str) -> int:
    """The code of a word that is one ASCII letter, and 0 for any other."""
    return ord(word) if len(word) == 1 and word.isascii() else 0


def write_masked(data: Any, at: int, text: str) -> None:
    """Put ASCII `text` into `data`, which has the room, with `?` for each lower-case letter."""
    data[at : at + len(text)] = re.sub(b"[a-\x7f]", b"?", text.encode("ascii"))


def read_text(data: Any, at: int, size: int) -> str:
    """What `write_masked` put there."""
    return str(data[at : at + size], "ascii")


def as_words(a: int, b: int, c: int, d: int, others: list[int], tail: bytes) -> bytes:
    """Each number as a word, which is four bytes with the lowest first; and then `tail`."""
    return struct.pack(f"<{4 + len(others)}I", a, b, c, d, *others) + tail


def between(data: bytes | bytearray, start: int, stop: int) -> bytes:
    """Both must lie within `data`."""
    return bytes(data[start:stop])


def word_at(data: bytes, at: int) -> int:
    return int.from_bytes(data[at : at + 4], "little")


def words_at(data: bytes, at: int, count: int) -> list[int]:
    return list(struct.unpack_from(f"<{count}I", data, at))
