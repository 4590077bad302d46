"""Monte Carlo tree search for any game that has `sample`: the `mcts` bot, and a review's judge.

Each seat learns a move for each view that it meets (UCB), so hidden cards, moves made at once and
any number of seats need no code of their own. The moves being compared meet the same hidden cards
and the same luck, so that most of the noise cancels. A game of turns with no luck and no secret
gets a tree of its positions instead, which replays no move and proves wins and losses.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from functools import lru_cache
from itertools import pairwise, tee
from math import ceil, inf, log, log2, sqrt
from operator import itemgetter
from random import Random
from typing import Any

from msgspec.msgpack import decode, encode

from arena.games.cards import Rules
from arena.games.core import GameRules, GameState, View, result_points, shares_of_a_win
from arena.games.presentation import presentation_of

_EXPLORATION, _OPEN_EXPLORATION = 0.3, 0.4
_HALF_WEIGHT_STEPS = 3
"""A win or loss after so many steps counts half. A long random game says little of its start."""
_SCORED_ROUNDS = 20
"""How far a playout goes in a game that keeps a score as it goes."""
_LONGEST_PLAYOUT = 1000
_TRIAL_GAMES, _OPENING_STEPS = 3, 40
_STEPS_FOR_A_TREE = 100
"""For each legal move. With fewer, it tells more to play all the moves out with the same luck."""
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
                for move, results in zip(moves, self.compare(world, openings, rng)):
                    totals[move] = totals.get(move, 0) + results[self.view.seat]
            moves = sorted(moves[: len(totals)], key=totals.__getitem__, reverse=True)
            del moves[ceil(len(moves) / 2) :]
        return moves[0]

    def _openings(self, moves: Sequence[str], most_steps: float) -> Iterator[dict[int, str]]:
        """As many of `moves` as there is work left for."""
        return ({self.view.seat: move} for move in moves if self.steps < most_steps)

    def compare(
        self, world: GameState[Any], openings: Iterable[Mapping[int, str]], rng: Random
    ) -> list[Sequence[float]]:
        """Each seat's result in one playout of `world` for each opening: first moves, by seat."""
        [luck] = tee(iter(rng.random, None), 1)  # each copy of it gives the same draws
        points = _points(world)
        playouts = [self._play_out(world.copy(), moves, copy(luck), points) for moves in openings]
        for path, results in playouts:  # only now, so that all of them met the same replies
            self._worst, self._best = min(self._worst, *results), max(self._best, *results)
            for node, seat, move in path:
                node.visits += 1
                node.tries[move] += 1
                node.totals[move] += results[seat]
        return [results for _, results in playouts]

    def _play_out(
        self,
        state: GameState[Any],
        opening: Mapping[int, str],
        draws: Iterator[float],
        points: tuple[float, ...],
    ) -> tuple[_Path, Sequence[float]]:
        """Play down the tree and on at random, or with no `opening` at random from the start.

        `points` are those that the seats had when the search began.
        """
        path: _Path = []
        in_tree, by_capture = bool(opening), self._by_capture
        horizon = inf if by_capture else self.view.round + _SCORED_ROUNDS + self.further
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
            return result_points(state) if self.for_points else shares_of_a_win(state.places)
        if self._by_capture:
            return chances_of(self._worth(state))
        points = _points(state)
        if self.for_points:
            return points
        return shares_of_a_win(tuple([1 + sum([p > own for p in points]) for own in points]))


class _Position:
    """A state in the tree of an open game, and how it has done for the seat that led to it."""

    def __init__(self, state: GameState[Any], move: str = "") -> None:
        self.state, self.move = state, move
        self.visits, self.total = 0, 0.0
        self.seat = state.choices.index(max(state.choices, key=len))
        self.untried = list(state.choices[self.seat])
        self.tried: list[_Position] = []
        self.proven: Sequence[float] | None = None
        """Each seat's result if all play perfectly, once that is known."""


class _OpenSearch(Search):
    """The search for one decision in an open game: UCT, with proofs."""

    def best_move(self, steps: float, rng: Random) -> str:
        if steps < _STEPS_FOR_A_TREE * len(self.view.legal):
            return super().best_move(steps, rng)
        root = _Position(self.rules.sample(self.view, rng))
        draws, points = iter(rng.random, None), _points(root.state)
        self._winners: list[str] = [""] * len(points)
        while self.steps < steps and not root.proven:
            self._grow(root, draws, points)

        def merit(after: _Position) -> tuple[float, int]:
            """A move that was seldom tried is doubted. If all lose, the longest fight is best."""
            mean = (after.total + self._worst) / (after.visits + 1)
            return after.proven[root.seat] if after.proven else mean, after.visits

        best = max(root.tried, key=merit, default=None)
        is_any_good = best and (merit(best)[0] > 0 or self.for_points or not root.untried)
        return best.move if best and is_any_good else rng.choice(root.untried)

    def _grow(self, root: _Position, draws: Iterator[float], points: tuple[float, ...]) -> None:
        """Add one position, play it out, and tell those that led to it."""
        path = [root]
        while not (path[-1].untried or path[-1].proven):
            path.append(self._most_hopeful(path[-1]))
        if not path[-1].proven:
            path.append(self._try_a_move(path[-1], next(draws)))
        self.steps += 1 + len(path) // _QUICK_STEPS_IN_A_STEP
        results = path[-1].proven or self._play_out(path[-1].state.copy(), {}, draws, points)[1]
        self._worst, self._best = min(self._worst, *results), max(self._best, *results)
        root.visits += 1
        for after, before in pairwise(reversed(path)):
            after.visits += 1
            after.total += results[before.seat]
            if after.proven:
                self._prove(before)

    def _most_hopeful(self, position: _Position) -> _Position:
        reach = _OPEN_EXPLORATION * (self._best - self._worst) * sqrt(log(position.visits))
        hopes = [
            after.proven[position.seat]
            if after.proven
            else after.total / after.visits + reach / sqrt(after.visits)
            for after in position.tried
        ]
        return position.tried[hopes.index(max(hopes))]

    def _try_a_move(self, position: _Position, draw: float) -> _Position:
        """The seat's last winning move comes first, as a threat mostly outlasts a move or two."""
        seat, untried, state = position.seat, position.untried, position.state.copy()
        move = self._winners[seat]
        if move not in untried:
            move = untried[int(draw * len(untried))]
        untried.remove(move)
        moves = [own[0] if own else "" for own in state.choices]
        moves[seat] = move
        state.advance(moves)
        self.steps += _STEPS_IN_A_COPY + sum(map(len, state.choices)) // _MOVES_IN_A_STEP
        position.tried.append(after := _Position(state, move))
        if state.places is not None:
            after.proven = self._results(state)
            if state.places[seat] == 1:
                self._winners[seat] = move
        return after

    def _prove(self, position: _Position) -> None:
        """A position is proven once one of its moves is a proven win, or all are proven."""
        proofs = [after.proven for after in position.tried if after.proven]
        best = max(proofs, key=itemgetter(position.seat))
        is_won = best[position.seat] == 1 and not self.for_points
        if is_won or len(proofs) == len(position.state.choices[position.seat]):
            position.proven = best


def search_for(rules: GameRules, view: View) -> Search:
    """The search that suits a game, for what its seats play for."""
    is_open = not rules.shuffles and _is_open(type(rules), encode(rules))
    kind = _OpenSearch if is_open and not is_won_by_capture(rules) else Search
    return kind(rules, view, for_points=rules.rank_by == "points")


def _points(state: GameState[Any]) -> tuple[float, ...]:
    points, seats = state.points_so_far(), len(state.choices)
    if points is None or not len(points):
        return (0,) * seats
    return tuple([points[seat] for seat in range(seats)])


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
        *_, state = random_game(rules, rng, _LONGEST_PLAYOUT)
        if state.final_points or state.points_so_far() is not None:
            return False
        if state.places and state.places.count(1) == 1:
            others = list(state.held())
            if others.pop(state.places.index(1)) <= max(others):
                return False
    return True


@lru_cache(64)
def _is_open(kind: type[GameRules], options: bytes) -> bool:
    """Whether seats choose in turn, and `sample` has nothing to guess, in a few random openings."""
    rules, rng = decode(options, type=kind), Random(0)
    for _ in range(_TRIAL_GAMES):
        for state in random_game(rules, rng, _OPENING_STEPS):
            choosing = [seat for seat, legal in enumerate(state.choices) if len(legal) > 1]
            if len(choosing) > 1:
                return False
            for seat in choosing:
                one, other = (rules.sample(state.view(seat), rng) for _ in range(2))
                if any(one.view(each) != other.view(each) for each in range(rules.seats)):
                    return False
    return True


def random_game(rules: GameRules, rng: Random, most_steps: int) -> Iterator[GameState[Any]]:
    """Play a new game at random, and yield its one state at the start and after each step."""
    state = rules.new_game(rng)
    yield state
    for _ in range(most_steps):
        if state.places is not None:
            return
        state.advance([rng.choice(legal) if legal else "" for legal in state.choices])
        yield state
