"""How a run's seed becomes shuffles and coins. This is part of the run format: never change it."""

from collections.abc import Iterable
from functools import lru_cache
from hashlib import blake2b, shake_128
from random import Random
from struct import Struct
from typing import Any, TypeVar

from arena.compiled import compiled
from arena.games.objects import popped

T = TypeVar("T")


def derive(seed: str, *labels: object) -> bytes:
    """A key for one purpose. Knowing it tells nothing of the seed or of any other key."""
    hasher = _keyed(seed).copy()
    hasher.update("\0".join(map(str, labels)).encode())
    return hasher.digest()


@lru_cache(1024)
def _keyed(seed: str) -> blake2b:
    return blake2b(key=blake2b(seed.encode()).digest(), digest_size=16)


@lru_cache(1024)
def _layout(words: int) -> Struct:
    return Struct(f"<{words}I")


class Chance:
    """A stream of shuffles and coins that is cheap to copy and the same on every Python."""

    __slots__ = ("_key", "_uses")

    def __init__(self, key: bytes | tuple[Any, ...], uses: int = 0) -> None:
        """A tuple is what to `derive` the key from, as many games never use theirs."""
        self._key = key
        self._uses = uses

    @classmethod
    def from_rng(cls, rng: Random) -> "Chance":
        return cls(rng.randbytes(16))

    def copy(self) -> "Chance":
        return Chance(self._key, self._uses)

    def _words(self, count: int) -> tuple[int, ...]:
        if isinstance(self._key, tuple):
            self._key = derive(*self._key)
        self._uses += 1
        stream = shake_128(self._key + self._uses.to_bytes(8, "little"))
        return _layout(count).unpack(stream.digest(4 * count))

    def shuffled(self, cards: Iterable[T]) -> list[T]:
        left = list(cards)
        return _drawn(left, self._words(len(left)))

    def below(self, limit: int) -> int:
        """A whole number from 0 to `limit` - 1."""
        return self._words(1)[0] % limit

    def coin(self) -> bool:
        """True for heads."""
        return self.below(2) == 1


def drawn(left: list[T], words: tuple[int, ...]) -> list[T]:
    """All of `left`, taken out one at a time from where each of `words` points."""
    return popped(left, words)


_drawn = compiled(drawn)
