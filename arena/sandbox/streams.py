"""A bot's `self.rng`: Python's own generator, with a quicker `choice` that gives the same items."""

from random import Random
from typing import Any

from arena.compiled import compiled
from arena.games.objects import bit_length

_Generator: Any = Random.__base__
_blank, _seed, _random_bits = _Generator.__new__, _Generator.seed, _Generator.getrandbits


class Rng:
    """The part that is compiled. In Python, `choice` is a quarter of all that a move costs."""

    __slots__ = ()

    def choice(self: Any, seq: Any) -> Any:
        """Choose a random element from a non-empty sequence."""
        size = len(seq)
        if not size:
            raise IndexError("Cannot choose from an empty sequence")
        bits = bit_length(size)
        while (index := _random_bits(self, bits)) >= size:
            pass
        return seq[index]


_Rng: Any = compiled(Rng)


class Stream(Random, _Rng):  # type: ignore[misc]
    """The generator of one bot in one game."""

    choice = _Rng.choice
    gauss_next = None


def stream(seed: bytes) -> Random:
    """The same as `Stream(number)`, without the two Python calls that sort out other seeds."""
    made: Random = _blank(Stream)
    _seed(made, int.from_bytes(seed))
    return made
