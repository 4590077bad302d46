"""What each pair of moves is worth in a game of smf. This needs no numba, so any install has it."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from importlib.util import find_spec
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from arena.config.shipped import BOTS_FOLDER
from arena.games.core import Event, GameRules, GameState
from arena.games.smf import SmfRules, SmfView
from arena.games.smf.sides import RANKS
from arena.lab.solver.network import Network, estimate, nash_network
from arena.lab.solver.positions import (
    FULL,
    ONE,
    SMALL,
    STAGE,
    Floats,
    Indexes,
    Positions,
    bag,
    can_be_solved,
    counts,
    keys,
    plays_like,
    ranks_in,
)

SMALL_SCORES = Path(__file__).with_name("small_scores.npz")
"""The score of each position of smf-small, in the order of the keys in `nash`'s table."""
UNIT = 2**24
_ROUNDS_NEEDED = 200
"""The scores ignore the round limit, so they hold only while it is at least this far off."""

_LARGEST_WAR = 1300
"""In pairs of plans. A larger war is judged as if its stakes were shown, which matters less when
the hands are large."""

_Side = tuple[int, int, int]
"""A hand and a reserve as bags, and how many cards are to be laid."""
_Scorer = Callable[[Positions], Floats]


class MatrixGame(NamedTuple):
    scores: list[list[float]]
    """A seat's, for each of its moves or plans against each of the other's."""
    plans: list[list[int]] | None
    """For each move, the rows that go on from it. None if the rows are just the moves."""


class Solved(NamedTuple):
    """How positions are scored under some rules, and up to which round that holds."""

    exact: bool
    last_round: int
    payoffs: Callable[[GameState[Any], int], MatrixGame]


def solved(rules: GameRules) -> Solved | None:
    """How to score positions under `rules`; None if neither a table nor the network covers them."""
    if type(rules) is not SmfRules or rules.max_rounds < FULL.max_rounds:
        return None
    exact = can_be_solved(rules)
    if exact and plays_like(rules, SMALL):
        scorer = _looked_up(*shipped_table())
    elif exact and find_spec("numba"):
        from arena.lab.solver.solutions import solution

        scorer = _looked_up(*solution(rules)[:2])
    elif plays_like(rules, FULL):
        # In single precision the last bits depend on the processor, and a review would too.
        network = Network([layer.astype(float) for layer in nash_network().layers])
        scorer = partial(estimate, network, both_ways=True)
    else:
        return None
    return Solved(exact, rules.max_rounds - _ROUNDS_NEEDED, _Matrices(rules, scorer).payoffs)


class _Plans(NamedTuple):
    """The distinct ways for one seat to lay some cards."""

    rows: dict[str, int]
    """For the cards in the order of laying, an index into `left`."""
    left: Indexes
    """The hand, the reserve and the last card's rank."""


@lru_cache(20_000)
def _plans(hand: int, reserve: int, cards: int) -> _Plans:
    ways = {"": (hand, reserve)}
    for _ in range(cards):
        ways = {
            laid + card: (held - ONE[card], spare)
            for laid, piles in ways.items()
            for held, spare in [piles if piles[0] else piles[::-1]]
            for card in ranks_in(held)
        }
    ends: dict[tuple[int, ...], int] = {}
    rows = {
        laid: ends.setdefault((*piles, RANKS.index(laid[-1])), len(ends))
        for laid, piles in ways.items()
    }
    return _Plans(rows, np.array(list(ends), np.int64))


class _Matrices:
    """Works out a position's matrix game, from the scores of the positions that follow it."""

    def __init__(self, rules: SmfRules, scorer: _Scorer) -> None:
        self._rules, self._scorer = rules, scorer
        self._beats = np.array([[rules.beats(a, b) for b in RANKS] for a in RANKS])
        self._deck = bag(RANKS) * 2 * rules.copies
        self._matrix = lru_cache(20_000)(self._work_out)

    def payoffs(self, state: GameState[Any], seat: int) -> MatrixGame:
        views: list[Any] = [state.view(seat), state.view(1 - seat)]
        due = -len(views[0].table) % (self._rules.stakes + 1)
        if hidden := due and not self._rules.open_wars:
            # Face-down stakes tell the rival nothing, so the whole war is one choice.
            (own, laid), (other, _) = (self._at_the_tie(v, views[0].events, due) for v in views)
            rows = _plans(*own).rows
            if len(_plans(*own).left) * len(_plans(*other).left) <= _LARGEST_WAR:
                starts = [laid + move for move in views[0].legal]
                moves = [[n for way, n in rows.items() if way.startswith(s)] for s in starts]
                return MatrixGame(self._matrix(own, other, 0), moves)
        own, other = ((bag(view.hand), bag(view.reserve), 1) for view in views)
        scores = self._matrix(own, other, due)
        return MatrixGame(scores, [[row] for row in range(len(scores))] if hidden else None)

    def _at_the_tie(self, view: SmfView, events: Sequence[Event], due: int) -> tuple[_Side, str]:
        """A seat before it staked, and what it has staked since. A pickup cannot be undone."""
        lately = takewhile(lambda event: event.kind != "stake", reversed(events))
        picked_up = any(event.kind == "pickup" and event.seat == view.seat for event in lately)
        laid = "" if picked_up else view.table[len(view.table) - self._rules.stakes + due :]
        return (bag(view.hand + laid), bag(view.reserve), len(laid) + due + 1), laid

    def _work_out(self, own: _Side, other: _Side, due: int) -> list[list[float]]:
        """Each plan against each. Their last cards are stakes if any are `due`, and else flips."""
        first, second = _plans(*own).left, _plans(*other).left
        hand, reserve, a = first.repeat(len(second), axis=0).T
        other_hand, other_reserve, b = np.tile(second, (len(first), 1)).T
        table = self._deck - hand - reserve - other_hand - other_reserve
        if due:
            stage, needed = np.full(len(a), due - 1), np.ones(len(a), int)
        else:
            reserve = reserve + table * self._beats[a, b]
            other_reserve = other_reserve + table * self._beats[b, a]
            stage = self._rules.stakes * (a == b)
            needed = stage + 1
        after = np.column_stack([hand, reserve, other_hand, other_reserve, stage])
        for piles in after[:, 0:2], after[:, 2:4]:
            piles[piles[:, 0] == 0] = piles[piles[:, 0] == 0, ::-1]
        is_out = counts(after[:, :STAGE]).reshape(-1, 2, 12).sum(axis=2) < needed[:, None]
        scores, going = (1.0 - is_out[:, 0] + is_out[:, 1]) / 2, ~is_out.any(axis=1)
        if going.any():  # in a war, many pairs of plans end alike
            ends: dict[tuple[int, ...], int] = {}
            links = [ends.setdefault(tuple(row), len(ends)) for row in after[going].tolist()]
            scores[going] = self._scorer(np.array(list(ends), np.int32))[links]
        matrix: list[list[float]] = scores.reshape(len(first), -1).tolist()
        return matrix


@cache
def shipped_table() -> tuple[Indexes, Floats]:
    """The key and the score of each position of smf-small."""
    with np.load(BOTS_FOLDER / "nash" / "small.npz") as mixes, np.load(SMALL_SCORES) as scores:
        return mixes["key_gaps"].cumsum(), scores["scores"] / UNIT


def _looked_up(known: Indexes, scores: Floats) -> _Scorer:
    return lambda positions: scores[known.searchsorted(keys(positions))]
