"""Monte Carlo tree search for any game that has `sample`: the `mcts` bot, and a review's judge.

Each seat learns a move for each view that it meets (UCB), so hidden cards, moves made at once and
any number of seats need no code of their own. The moves being compared meet the same hidden cards
and the same luck, so that most of the noise cancels.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from functools import lru_cache
from itertools import tee
from math import ceil, inf, log, log2, sqrt
from random import Random
from typing import Any

from msgspec.msgpack import decode, encode

from arena.games.cards import Rules
from arena.games.core import GameRules, GameState, View, result_points
from arena.games.presentation import presentation_of

_EXPLORATION = 0.3
_HALF_WEIGHT_STEPS = 3
"""A win or loss after so many steps counts half. A long random game says little of its start."""
_SCORED_ROUNDS = 20
"""How far a playout goes in a game that keeps a score as it goes."""
_LONGEST_PLAYOUT = 1000
_TRIAL_GAMES = 3
_STEPS_IN_A_COPY = 2
_QUICK_STEPS_IN_A_STEP = 4
_MOVES_IN_A_STEP = 10
"""Listing this many legal moves counts as one more step."""


class _Node:
    """How each move has done for a seat that has one view."""

    def __init__(self, moves: int) -> None:
        self.visits = 0
        self.tries = [0] * moves
        self.totals = [0.0] * moves

    def pick(self, start: int, spread: float) -> int:
        """The next untried move from `start`, or else the one whose result could be best."""
        if 0 in self.tries:
            return self.tries.index(0, start if 0 in self.tries[start:] else 0)
        reach = _EXPLORATION * spread * sqrt(log(self.visits))
        hopes = [total / n + reach / sqrt(n) for total, n in zip(self.totals, self.tries)]
        return hopes.index(max(hopes))


_Path = list[tuple[_Node, int, int]]
"""Each node that a playout passed, with its seat and the move picked."""


class Search:
    """The search for one decision. A result is a seat's points, or else its share of a win."""

    def __init__(
        self, rules: GameRules, view: View, *, for_points: bool = False, further: int = 0
    ) -> None:
        """A playout that stops before the game does goes `further` rounds more than usual."""
        self.rules, self.view, self.for_points, self.further = rules, view, for_points, further
        self.steps = 0
        """The work done so far: steps played, and views and states made."""
        self._by_capture = is_won_by_capture(rules)
        self._worth = presentation_of(rules).worth
        self._nodes: dict[bytes, _Node] = {}
        self._worst, self._best = inf, -inf
        self._weighs_length = False

    def best_move(self, steps: float, rng: Random) -> str:
        """Spend about so many `steps`, dropping the worse half of the moves again and again."""
        self._weighs_length = not (self._by_capture or self.for_points)
        moves = rng.sample(self.view.legal, len(self.view.legal))
        totals: dict[str, float] = {}
        while len(moves) > 1 and self.steps < steps:
            halve_at = self.steps + (steps - self.steps) / ceil(log2(len(moves)))
            while self.steps < halve_at:
                openings = self._openings(moves, inf if totals else steps)
                world = self.rules.sample(self.view, rng)
                for move, result in zip(moves, self.compare(world, openings, rng)):
                    totals[move] = totals.get(move, 0) + result
            moves = sorted(moves[: len(totals)], key=totals.__getitem__, reverse=True)
            del moves[ceil(len(moves) / 2) :]
        return moves[0]

    def _openings(self, moves: Sequence[str], most_steps: float) -> Iterator[dict[int, str]]:
        """As many of `moves` as there is work left for."""
        return ({self.view.seat: move} for move in moves if self.steps < most_steps)

    def compare(
        self, world: GameState[Any], openings: Iterable[Mapping[int, str]], rng: Random
    ) -> list[float]:
        """This seat's result in one playout of `world` for each opening: first moves, by seat."""
        [luck] = tee(iter(rng.random, None), 1)  # each copy of it gives the same draws
        points = _points(world)
        playouts = [self._play_out(world.copy(), moves, copy(luck), points) for moves in openings]
        for path, results in playouts:  # only now, so that all of them met the same replies
            self._worst, self._best = min(self._worst, *results), max(self._best, *results)
            for node, seat, move in path:
                node.visits += 1
                node.tries[move] += 1
                node.totals[move] += results[seat]
        return [results[self.view.seat] for _, results in playouts]

    def _play_out(
        self,
        state: GameState[Any],
        opening: Mapping[int, str],
        draws: Iterator[float],
        points: tuple[float, ...],
    ) -> tuple[_Path, Sequence[float]]:
        """Play down the tree and on at random, from a state in which the seats have `points`."""
        path: _Path = []
        in_tree, by_capture = True, self._by_capture
        horizon = inf if by_capture else state.round + _SCORED_ROUNDS + self.further
        quicker = getattr(state, "play_at_random", None)
        for steps in range(1, _LONGEST_PLAYOUT + 1):
            if quicker and not in_tree:
                quick_steps = quicker(draws, _LONGEST_PLAYOUT)
                self.steps += quick_steps // _QUICK_STEPS_IN_A_STEP
                steps += quick_steps - 1
                break
            choices = state.choices
            moves = [own[int(draw * len(own))] if own else "" for own, draw in zip(choices, draws)]
            if in_tree and max(map(len, choices)) > 1:
                in_tree = self._follow_tree(state, moves, opening if steps == 1 else {}, path)
                if by_capture:
                    horizon = state.round + (2 if in_tree else 1) + self.further
            state.play(moves)
            self.steps += 1 + sum(map(len, state.choices)) // _MOVES_IN_A_STEP
            if state.places is not None:
                break
            if state.round >= horizon and (by_capture or _points(state) != points):
                break
        self.steps += _STEPS_IN_A_COPY
        if self._weighs_length:
            weight = _HALF_WEIGHT_STEPS / (_HALF_WEIGHT_STEPS + steps)
            return path, [0.5 + (result - 0.5) * weight for result in self._results(state)]
        return path, self._results(state)

    def _follow_tree(
        self, state: GameState[Any], moves: list[str], opening: Mapping[int, str], path: _Path
    ) -> bool:
        """Put each seat's pick in place of its random move. False if a pick had not been tried."""
        all_tried = True
        for seat, legal in enumerate(state.choices):
            if seat in opening:
                moves[seat] = opening[seat]
            elif len(legal) > 1:
                self.steps += 1
                key = encode(state.view(seat))
                node = self._nodes.get(key) or self._nodes.setdefault(key, _Node(len(legal)))
                move = node.pick(legal.index(moves[seat]), self._best - self._worst)
                moves[seat] = legal[move]
                path.append((node, seat, move))
                all_tried &= node.tries[move] > 0
        return all_tried

    def _results(self, state: GameState[Any]) -> Sequence[float]:
        """Each seat's result, or for an unfinished game a guess at it."""
        if state.places is not None:
            if self.for_points:
                return result_points(state)
            return _outplaced([-place for place in state.places])
        if self._by_capture:
            return chances_of(self._worth(state))
        return _points(state) if self.for_points else _outplaced(_points(state))


def _outplaced(points: Sequence[float]) -> list[float]:
    """The share of its opponents that each seat is ahead of, a tie counting half."""
    halves = [sum([(own > other) + (own >= other) for other in points]) - 1 for own in points]
    return [half / (2 * len(points) - 2) for half in halves]


def _points(state: GameState[Any]) -> tuple[float, ...]:
    return tuple(state.points_so_far() or [0] * len(state.choices))


def chances_of(worth: Sequence[float]) -> list[float]:
    """The share of its opponents that each seat is likely to outplace, from its cards' worth."""
    shares = [sum([own / (own + w) if own + w else 0.5 for w in worth]) for own in worth]
    return [(share - 0.5) / (len(worth) - 1) for share in shares]


def is_won_by_capture(rules: GameRules) -> bool:
    """Whether holding cards is what wins, as far as a few random games show."""
    return isinstance(rules, Rules) and _holding_wins(type(rules), encode(rules))


@lru_cache(64)
def _holding_wins(kind: type[Rules], options: bytes) -> bool:
    """The rules come encoded, as an option may be a list, which a cache cannot take."""
    rules, rng = decode(options, type=kind), Random(0)
    for _ in range(_TRIAL_GAMES):
        state = rules.new_game(rng)
        for _ in range(_LONGEST_PLAYOUT):
            if state.places is None:
                state.play([rng.choice(legal) if legal else "" for legal in state.choices])
        if state.final_points or state.points_so_far():
            return False
        if state.places and state.places.count(1) == 1:
            others = list(state.held())
            if others.pop(state.places.index(1)) <= max(others):
                return False
    return True
