"""A handful of smf's cards as a bag: an int with four bits for each rank's count."""

from collections.abc import Iterable
from functools import cache

from arena.games.smf import SmfRules
from arena.games.smf.sides import RANKS

FULL, SMALL = SmfRules(), SmfRules(**SmfRules.variants["smf-small"])

ONE: dict[str, int] = {rank: 1 << 4 * index for index, rank in enumerate(RANKS)}


def bag(cards: Iterable[str]) -> int:
    return sum(map(ONE.__getitem__, cards))


def cards_in(packed: int) -> str:
    """A bag's cards, lowest first."""
    return "".join(rank * (packed // one & 15) for rank, one in ONE.items())


@cache
def ranks_in(packed: int) -> tuple[str, ...]:
    """A bag's ranks, each once."""
    return tuple(dict.fromkeys(cards_in(packed)))
