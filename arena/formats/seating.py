"""Drawing lots and filling tables, the same way on every Python."""

from collections import Counter
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from itertools import combinations, permutations
from math import comb
from random import Random
from typing import TypeVar

from arena.formats.base import Field, Seating

T = TypeVar("T")

_PATTERNS_TRIED = 60


def drawn(items: Iterable[T], count: int, rng: Random) -> list[T]:
    """`count` of `items`, by lot. `Random.sample` may change from one Python to the next."""
    left = list(items)
    return [left.pop(int(rng.random() * len(left))) for _ in range(count)]


def need_two_seats(name: str, field: Field) -> None:
    if field.seats != 2:
        raise ValueError(
            f"{name} needs a game of two seats, and this one has {field.seats}; "
            "round-robin, elo and gauntlet take any number"
        )


def usual_cap(bots: int) -> int:
    return max(100, 4 * bots)


def check_cap(cap: int | None, bots: int, seats: int) -> None:
    least = min(bots, comb(bots, seats))
    if cap is not None and cap < least:
        raise ValueError(f"max_tables must be at least {least} to seat {bots} bots equally often")


def balanced_tables(bots: Sequence[str], seats: int, cap: int, rng: Random) -> list[Seating]:
    """Every table of `seats` bots or, if those are more than `cap`, a balanced sample.

    The bots stand in a ring, and a pattern of places is turned once round it, so that each bot
    sits equally often. Patterns are chosen to bring each two together as evenly as can be found.
    """
    size = len(bots)
    if comb(size, seats) <= cap:
        return list(combinations(sorted(bots), seats))
    ring = drawn(sorted(bots), size, rng)
    distances: Counter[int] = Counter()
    tables: dict[frozenset[int], None] = {}

    def spans(pattern: Sequence[int]) -> Counter[int]:
        return Counter((one - other) % size for one, other in permutations(pattern, 2))

    def unevenness(pattern: Sequence[int]) -> int:
        return sum(times * (2 * distances[span] + times) for span, times in spans(pattern).items())

    while True:
        # Two neighbours in the first pattern link the whole ring.
        fixed = [0] if tables else [0, 1]
        free = range(len(fixed), size)
        tried = [fixed + drawn(free, seats - len(fixed), rng) for _ in range(_PATTERNS_TRIED)]
        fresh = [pattern for pattern in tried if frozenset(pattern) not in tables]
        if not fresh or len(tables) + size > cap:
            return [tuple(sorted(ring[place] for place in table)) for table in tables]
        pattern = min(fresh, key=unevenness)
        distances += spans(pattern)
        for turn in range(size):
            tables[frozenset((place + turn) % size for place in pattern)] = None


def seated(table: Seating) -> Seating:
    """A table's order. Rotation never changes who sits next to whom, so that is mixed from table
    to table, by the table's names alone: a late entry then leaves the others' games as they were.
    """
    if len(table) == 2:
        return tuple(sorted(table))
    names = "\0".join(sorted(table))
    return tuple(sorted(table, key=lambda bot: blake2b(f"{bot}\0{names}".encode()).digest()))
