"""Positions of smf as rows of integers.

A handful of cards is a bag: an int with four bits for each rank's count. A move is an index into
`RANKS`. The table is the deck less the four bags. A seat with an empty hand has already picked up.
"""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arena.games.smf import SmfRules
from arena.games.smf.sides import RANKS

FULL, SMALL = SmfRules(), SmfRules(**SmfRules.variants["smf-small"])

Positions = NDArray[np.int32]
Indexes = NDArray[np.int64]
Floats = NDArray[np.float64]

HAND, RESERVE, OTHER_HAND, OTHER_RESERVE = range(4)
STAGE = 4
"""How many stakes are due before the next flip, or else how the game ended for the first seat."""
LOST, DRAWN, WON = -3, -2, -1

# The rest is memory. It changes nothing in the rules, but a bot's play may depend on it.
STAKED, BURIED = 5, 6
"""The first seat's unseen stakes since its pickup: those on the table, and those it won back."""
LAST_FLIP = 7
"""6 times the first seat's move plus the other's, or -1."""
COLUMNS = 8

SHIFTS = 4 * np.arange(6, dtype=np.int32)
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


class Law(NamedTuple):
    """The rules, in a form that compiled code can read."""

    deck: int
    stakes: int
    hidden: bool
    beats: int
    """Bit `6 * a + b` is set if a beats b."""

    @classmethod
    def of(cls, rules: SmfRules) -> "Law":
        wins = [rules.beats(a, b) for a in RANKS for b in RANKS]
        return cls(
            bag(RANKS) * 2 * rules.copies,
            rules.stakes,
            rules.stakes > 0 and not rules.open_wars,
            sum(won << bit for bit, won in enumerate(wins)),
        )


def can_be_solved(rules: SmfRules) -> bool:
    """Whether the game is small enough for a table, and hides nothing."""
    return rules.copies == 1 and not Law.of(rules).hidden


def plays_like(rules: SmfRules, other: SmfRules) -> bool:
    """Whether they have the same deck, upsets and stakes. Either may hide its stakes."""
    return (rules.copies, rules.upsets, rules.stakes) == (other.copies, other.upsets, other.stakes)


def between_rounds(bags: NDArray[np.integer]) -> Positions:
    """Positions from rows of four bags, with any empty hand replaced by its reserve."""
    positions = np.zeros((len(bags), COLUMNS), np.int32)
    positions[:, :STAGE] = bags
    positions[:, LAST_FLIP] = -1
    for hand in (HAND, OTHER_HAND):
        empty = positions[:, hand] == 0
        positions[empty, hand] = positions[empty, hand + 1]
        positions[empty, hand + 1] = 0
    return positions


def opening(law: Law, games: int = 1) -> Positions:
    """The start of a game, `games` times."""
    return between_rounds(np.tile([law.deck // 2, 0, law.deck // 2, 0], (games, 1)))


def mirrored(positions: Positions) -> Positions:
    """Unfinished positions with the seats exchanged. The memory is not turned round."""
    rest = range(STAGE, positions.shape[1])
    return positions.take([OTHER_HAND, OTHER_RESERVE, HAND, RESERVE, *rest], 1)


def counts(bags: NDArray[np.integer]) -> NDArray[np.int32]:
    """How many of each rank, along a new last axis."""
    return (bags[..., None] >> SHIFTS & 15).astype(np.int32, copy=False)


def final_scores(positions: Positions) -> Floats:
    """The first seat's score in finished positions."""
    return (positions[:, STAGE] - LOST) / 2


def draw_moves(mixes: Floats, rng: np.random.Generator) -> Indexes:
    """One move from each row of weights."""
    total = mixes.cumsum(axis=1)
    moves: Indexes = (total <= rng.random((len(mixes), 1)) * total[:, -1:]).sum(axis=1)
    return moves


def uniform(hands: NDArray[np.integer]) -> Floats:
    """The mix that plays each rank of the hand equally often."""
    legal = counts(hands) > 0
    mixes: Floats = legal / legal.sum(axis=-1, keepdims=True)
    return mixes


def keys(positions: Positions) -> Indexes:
    """One integer a position; negative if it is finished. A count takes two of its four bits."""
    p = positions[:, : STAGE + 1].astype(np.int64).T
    packed = p[HAND] | p[RESERVE] << 2 | p[OTHER_HAND] << 24 | p[OTHER_RESERVE] << 26
    return np.asarray(np.where(p[STAGE] < 0, p[STAGE], packed | p[STAGE] << 48), np.int64)
