"""The rules of smf and its matrix games, compiled by numba to work on many positions at once."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from arena.errors import missing_extra
from arena.lab.solver import matrix
from arena.lab.solver.positions import (
    BURIED,
    COLUMNS,
    DRAWN,
    HAND,
    LAST_FLIP,
    LOST,
    OTHER_HAND,
    OTHER_RESERVE,
    RESERVE,
    STAGE,
    STAKED,
    WON,
    Floats,
    Indexes,
    Law,
    Positions,
)

try:
    import numba
except ImportError as error:
    raise missing_extra("Solving a game or exploiting a bot", "solver") from error

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    """`function` as machine code. It may call only compiled functions of its own file, because
    numba's cache does not notice a change in another."""
    try:
        return cast(F, numba.njit(cache=True)(function))
    except RuntimeError:  # nowhere to write the cache
        return cast(F, numba.njit(function))


@compiled
def _size(cards: int) -> int:
    pairs = (cards & 0x0F0F0F) + (cards >> 4 & 0x0F0F0F)
    return (pairs + (pairs >> 8) + (pairs >> 16)) & 255


@compiled
def settle(law: Law, row: Positions, a: int, b: int) -> None:
    """Judge the flip of `a` against `b`, which have left the hands."""
    first, second = row[HAND] + row[RESERVE], row[OTHER_HAND] + row[OTHER_RESERVE]
    row[LAST_FLIP] = 6 * a + b
    if a == b:
        short, other_short = _size(first) <= law.stakes, _size(second) <= law.stakes
        if short:
            row[STAGE] = DRAWN if other_short else LOST
        else:
            row[STAGE] = WON if other_short else law.stakes
        return
    if law.beats >> 6 * a + b & 1:
        row[RESERVE] += law.deck - first - second
        row[BURIED] += row[STAKED]
        row[STAGE] = 0 if second else WON
    else:
        row[OTHER_RESERVE] += law.deck - first - second
        row[STAGE] = 0 if first else LOST
    row[STAKED] = 0


@compiled
def pick_up(row: Positions) -> None:
    """A seat with an empty hand picks up its reserve."""
    if not row[HAND]:
        row[HAND] = row[RESERVE]
        row[RESERVE] = row[STAKED] = row[BURIED] = 0
    if not row[OTHER_HAND]:
        row[OTHER_HAND] = row[OTHER_RESERVE]
        row[OTHER_RESERVE] = 0


@compiled
def _lay(law: Law, before: Positions, a: int, b: int, row: Positions) -> None:
    for column in range(COLUMNS):
        row[column] = before[column]
    row[HAND] -= 1 << 4 * a
    row[OTHER_HAND] -= 1 << 4 * b
    if row[STAGE]:
        row[STAGE] -= 1
        if law.hidden:
            row[STAKED] += 1 << 4 * a
    else:
        settle(law, row, a, b)
    pick_up(row)


@compiled
def step(law: Law, positions: Positions, first: Indexes, second: Indexes) -> Positions:
    """Each position after its two moves, which must be legal."""
    after = np.empty_like(positions)
    for n in range(len(positions)):
        _lay(law, positions[n], first[n], second[n], after[n])
    return after


@compiled
def successors(law: Law, positions: Positions) -> Positions:
    """What each legal pair of moves leads to: by position, then first move, then second."""
    after = np.empty((36 * len(positions), COLUMNS), np.int32)
    used = 0
    for n in range(len(positions)):
        for a in range(6):
            for b in range(6):
                if positions[n, HAND] >> 4 * a & 15 and positions[n, OTHER_HAND] >> 4 * b & 15:
                    _lay(law, positions[n], a, b, after[used])
                    used += 1
    return after[:used]


# Inlined, `simplex` is about a tenth faster.
numba.extending.register_jitable(inline="always")(matrix.simplex)
numba.extending.register_jitable(matrix.list_moves)
_solve_all = compiled(matrix.solve_all)


def equilibria(positions: Positions, payoffs: Floats) -> tuple[Floats, Floats]:
    """Each position's value, and its mixes by seat and rank. `payoffs` follow `successors`."""
    values, mixes = np.empty(len(positions)), np.zeros((len(positions), 2, 6))
    room = np.empty((7, 7)), np.empty(12, np.int64), np.empty(12), np.empty((2, 6), np.int64)
    _solve_all(positions.take([HAND, OTHER_HAND], 1), payoffs, values, mixes, room)
    return values, mixes


@compiled
def move_scores(positions: Positions, payoffs: Floats, against: Floats) -> Floats:
    """What each move of the first seat scores `against` the other's mix; -1 if it is not legal."""
    scores = np.empty((len(positions), 6))
    at = 0
    for n in range(len(positions)):
        for move in range(6):
            score = -1.0
            if positions[n, HAND] >> 4 * move & 15:
                score = 0.0
                for reply in range(6):
                    if positions[n, OTHER_HAND] >> 4 * reply & 15:
                        score += against[n, reply] * payoffs[at]
                        at += 1
            scores[n, move] = score
    return scores
