"""Zero-sum matrix games, solved by the simplex method.

This is plain Python, which a review runs on lists. `positions` has numba compile `simplex` and
`solve_all`, for arrays. They share a file as numba's cache watches only the caller's.
"""

from collections.abc import Sequence
from functools import lru_cache
from math import inf
from operator import mul
from typing import Any

Matrix = Sequence[Sequence[float]]
"""Our score for each of our moves, against each reply."""

_SLIP = 1e-4
_TOLERANCE = 1e-12
_SMALLEST_PIVOT = 1e-10


def value(payoffs: Matrix) -> float:
    """Our score when both sides mix their moves as well as they can."""
    assured = max(map(min, payoffs))
    if assured >= min(map(max, zip(*payoffs))):
        return assured
    if len(payoffs) == 2 == len(payoffs[0]):
        (a, b), (c, d) = payoffs
        return (a * d - b * c) / (a + d - b - c)
    return equilibrium(payoffs)[0]


def against(payoffs: Matrix, mix: Sequence[float]) -> list[float]:
    """What each of our moves scores against a mix of replies."""
    return [sum(map(mul, row, mix)) for row in payoffs]


def sound_replies(payoffs: Matrix) -> list[float]:
    """The rival's equilibrium mix. Of several, it is the one that does best if we slip: a rival
    that is lost against our best move would otherwise forgive our worst."""
    if len(payoffs[0]) == 1:
        return [1.0]
    return _sound_replies(tuple(map(tuple, payoffs)))


@lru_cache(256)  # a position with nothing hidden gives the same game at each look
def _sound_replies(payoffs: Matrix) -> list[float]:
    slips = [_SLIP * sum(column) / len(column) for column in zip(*payoffs)]
    return equilibrium([[score + slip for score, slip in zip(row, slips)] for row in payoffs])[2]


def equilibrium(payoffs: Any) -> tuple[float, list[float], list[float]]:
    """Our score, our mix and the rival's, in a `Matrix` or an array."""
    rows, columns = len(payoffs), len(payoffs[0])
    table = [[*row, 0.0] for row in payoffs] + [[0.0] * (columns + 1)]
    mix = [0.0] * (rows + columns)
    score = simplex(table, [0] * (rows + columns), rows, columns, mix)
    return score, mix[:rows], mix[rows:]


def solve_all(hands: Any, payoffs: Any, values: Any, mixes: Any, room: Any) -> None:
    """Fill in `values` and `mixes` for a game between each pair of `hands`, which are bags.

    `payoffs` has the games one after another, and `room` is the arrays to work in.
    """
    table, labels, mix, moves = room
    at = 0
    for n in range(len(hands)):
        rows, columns = list_moves(hands[n, 0], moves[0]), list_moves(hands[n, 1], moves[1])
        for i in range(rows):
            for j in range(columns):
                table[i, j] = payoffs[at]
                at += 1
        values[n] = simplex(table, labels, rows, columns, mix)
        for i in range(rows):
            mixes[n, 0, moves[0, i]] = mix[i]
        for j in range(columns):
            mixes[n, 1, moves[1, j]] = mix[rows + j]


def list_moves(hand: int, moves: Any) -> int:
    """Write the ranks of the bag `hand` into `moves`, and say how many there are."""
    legal = 0
    for move in range(6):
        if hand >> 4 * move & 15:
            moves[legal] = move
            legal += 1
    return legal


def simplex(table: Any, labels: Any, rows: int, columns: int, mix: Any) -> float:
    """The value of the game in the corner of `table`, whose payoffs lie between 0 and 1.

    `mix` receives the row player's weights and then the column player's. This is the pivot method
    for games: maximise sum(y) subject to (payoffs + 1) y <= 1.
    """
    goal = table[rows]
    for i in range(rows):
        row = table[i]
        for j in range(columns):
            row[j] += 1.0
        row[columns] = 1.0
    for j in range(columns):
        goal[j] = -1.0
    goal[columns] = 0.0
    for k in range(rows + columns):
        labels[k], mix[k] = k, 0.0

    for _ in range(50 * (rows + columns)):
        q = 0
        for j in range(columns):
            if goal[j] < goal[q]:
                q = j
        if goal[q] > -_TOLERANCE:
            break
        # Harris's ratio test: of the rows that all but tie, the largest pivot is the safest.
        bound, p, pivot = inf, 0, _SMALLEST_PIVOT
        for i in range(rows):
            entry, spare = table[i][q], table[i][columns]
            if entry > _SMALLEST_PIVOT and spare + _TOLERANCE < bound * entry:
                bound = min(bound, (max(spare, 0.0) + _TOLERANCE) / entry)
        for i in range(rows):
            entry = table[i][q]
            if entry > pivot and table[i][columns] <= bound * entry:
                p, pivot = i, entry
        chosen, across = table[p], range(columns + 1)
        chosen[q], chosen[columns] = 1.0, max(chosen[columns], 0.0)
        for j in across:
            chosen[j] /= pivot
        for i in range(rows + 1):
            if i != p:
                row = table[i]
                factor, row[q] = row[q], 0.0
                for j in across:
                    row[j] -= factor * chosen[j]
        labels[p], labels[rows + q] = labels[rows + q], labels[p]

    scale: float = 1 / goal[columns]
    for i in range(rows):
        if labels[i] >= rows:
            mix[labels[i]] = max(table[i][columns], 0.0) * scale
    for j in range(columns):
        if labels[rows + j] < rows:
            mix[labels[rows + j]] = max(goal[j], 0.0) * scale
    return scale - 1
