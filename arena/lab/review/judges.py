"""What each legal move is worth. A judge is given a view, and so cannot use hindsight."""

from collections.abc import Iterator
from functools import cached_property
from math import prod
from random import Random
from typing import Any, Literal, NamedTuple

from arena.games.core import GameRules, GameState, RankBy, View
from arena.games.presentation import presentation_of
from arena.games.search import Search, chances_of, is_won_by_capture, random_game
from arena.lab.estimates import span_of
from arena.lab.review.choices import rival_of
from arena.lab.solver.matrix import Matrix, against, sound_replies, value
from arena.lab.solver.payoffs import Solved, solved
from arena.stats import score

Method = Literal["table", "network", "search", "mcts"]
Replies = tuple[str, ...]

_PLAYOUTS = 60
"""For one estimate, shared among the moves."""
_WORLDS = 3
_SEARCHED_ROUNDS = 2
_DEEPEST_SEARCH, _WIDEST_SEARCH = 10, 4
_SEARCH_STEPS_IN_A_STEP = 2
"""A search also counts the views and copies that it makes."""
_TRIAL_GAMES, _TRIAL_STEPS = 8, 500


class _World(NamedTuple):
    """One guess at what is hidden, and what each move and reply come to in it."""

    replies: Replies
    payoffs: Matrix
    rival_losses: Matrix
    """What the rival keeps low. They are the payoffs, unless it has points of its own to earn."""


class MoveValues:
    """What each move is worth, as the mean of several sampled worlds' payoffs.

    Worlds in which the rival has other moves stay apart, since it knows which moves it has.
    """

    def __init__(self, worlds: list[_World]) -> None:
        groups: dict[Replies, list[_World]] = {}
        for world in worlds:
            groups.setdefault(world.replies, []).append(world)
        self.shares = {replies: len(group) / len(worlds) for replies, group in groups.items()}
        self.payoffs = {r: _mean([w.payoffs for w in group]) for r, group in groups.items()}
        self.rival_losses = {
            r: _mean([w.rival_losses for w in group]) for r, group in groups.items()
        }

    @cached_property
    def by_replies(self) -> dict[Replies, list[float]]:
        """Each move's score against a rival that chooses soundly."""
        return {
            replies: against(payoffs, _rivals_mix(payoffs, self.rival_losses[replies]))
            for replies, payoffs in self.payoffs.items()
        }

    @cached_property
    def scores(self) -> list[float]:
        parts = ([self.shares[r] * s for s in scores] for r, scores in self.by_replies.items())
        return list(map(sum, zip(*parts)))


def _mean(matrices: list[Matrix]) -> Matrix:
    if all(payoffs == matrices[0] for payoffs in matrices):
        return matrices[0]
    return [[sum(cell) / len(cell) for cell in zip(*rows)] for rows in zip(*matrices)]


def _rivals_mix(payoffs: Matrix, losses: Matrix) -> list[float]:
    """How a sound rival replies. With points of its own to earn, it takes its favourite among the
    pairs of moves that neither seat would leave. Otherwise it assures itself of the most."""
    best = list(map(max, zip(*payoffs)))
    stable = [
        (loss, sum(others[reply] for others in losses), reply)
        for own, row in zip(payoffs, losses)
        for reply, loss in enumerate(row)
        if loss == min(row) and own[reply] == best[reply]
    ]
    if stable and losses != payoffs:
        *_, favourite = min(stable)
        return [float(reply == favourite) for reply in range(len(best))]
    least, width = span_of([loss for row in losses for loss in row])
    return sound_replies([[(loss - least) / width for loss in row] for row in losses])


class MoveJudge:
    """Estimates what a seat's moves are worth. A subclass gives one sampled world's payoffs."""

    method: Method
    doubt: float
    """A mean loss below this may be the judge's own fault."""
    rank_by: RankBy = "wins"
    """Whether its values are shares of a win, or the game's points."""

    def __init__(self, rules: GameRules) -> None:
        self.rules = rules
        self.last_round = rules.max_rounds
        self._worth = presentation_of(rules).worth
        self.steps = 0
        """The work done so far. A clock would make two reviews of one run differ."""

    def estimate(self, view: View, rng: Random, further: int = 0) -> MoveValues:
        """Value the moves on fresh hidden cards, looking `further` rounds past any horizon."""
        worlds: list[_World] = []
        for seed in self._seeds(view, rng, worlds):
            state = self.rules.sample(view, Random(seed))
            if state.choices[view.seat] != view.legal:
                raise ValueError("sample() gave a state in which the seat has other moves")
            rival = rival_of(state, view.seat)
            replies = ("",) if rival is None else state.choices[rival]
            worlds.append(self._world(replies, state, view, seed, further))
        return MoveValues(worlds)

    def _seeds(self, view: View, rng: Random, worlds: list[_World]) -> Iterator[int]:
        """Two worlds that agree show that little or nothing is hidden."""
        while len(worlds) < _WORLDS and (len(worlds) != 2 or worlds[0] != worlds[1]):
            yield rng.getrandbits(60)

    def _world(
        self, replies: Replies, state: GameState[Any], view: View, seed: int, further: int
    ) -> _World:
        payoffs = self._payoffs(state, view, seed, further)
        return _World(replies, payoffs, payoffs)

    def _payoffs(self, state: GameState[Any], view: View, seed: int, further: int) -> Matrix:
        raise NotImplementedError


def judge_of(rules: GameRules, rank_by: RankBy = "wins") -> MoveJudge:
    """Choose the best judge for a game. One that is won by capture has no points but its wins."""
    if known := solved(rules):
        return _Solver(rules, known)
    if not is_won_by_capture(rules):
        return _Mcts(rules, rank_by)
    if rules.seats == 2 and _has_few_moves(rules):
        return _Search(rules)
    return _Mcts(rules, "wins")


def _has_few_moves(rules: GameRules) -> bool:
    """Whether every way to play a few rounds can be tried, as far as some random games show."""
    rng, widest = Random(0), 0
    for _ in range(_TRIAL_GAMES):
        for state in random_game(rules, rng, _TRIAL_STEPS):
            widest = max(widest, prod(len(legal) or 1 for legal in state.choices))
    return 1 < widest <= _WIDEST_SEARCH and type(state).copy is not GameState.copy


class _Solver(MoveJudge):
    """Looks the values up in the solver's table, or asks its network."""

    def __init__(self, rules: GameRules, known: Solved) -> None:
        super().__init__(rules)
        self._known, self.last_round = known, known.last_round
        self.method, self.doubt = ("table", 1e-4) if known.exact else ("network", 0.01)

    def _payoffs(self, state: GameState[Any], view: View, seed: int, further: int) -> Matrix:
        payoffs, plans = self._known.payoffs(state, view.seat)
        if plans is None:
            return payoffs
        scores = against(payoffs, sound_replies(payoffs))
        return [[max(scores[row] for row in rows)] for rows in plans]


class _Search(MoveJudge):
    """Every way to play the next few rounds, with each step solved as a matrix game."""

    method, doubt = "search", 0.001

    def _payoffs(self, state: GameState[Any], view: View, seed: int, further: int) -> Matrix:
        return self._matrix(state, view.seat, view.round + _SEARCHED_ROUNDS + further, 0)

    def _matrix(self, state: GameState[Any], seat: int, horizon: int, depth: int) -> Matrix:
        payoffs = []
        for move in state.choices[seat] or ("",):
            row = []
            for reply in state.choices[1 - seat] or ("",):
                after = state.copy()
                after.step({seat: move or None, 1 - seat: reply or None})
                if after.places is not None or after.round >= horizon or depth >= _DEEPEST_SEARCH:
                    row.append(self._score(after, seat))
                else:
                    row.append(value(self._matrix(after, seat, horizon, depth + 1)))
            self.steps += len(row)
            payoffs.append(row)
        return payoffs

    def _score(self, state: GameState[Any], seat: int) -> float:
        if state.places is not None:
            return score(state.places, seat)
        return chances_of(self._worth(state))[seat]


class _Mcts(MoveJudge):
    """The playouts of `mcts` for every move and reply. One tree grows through all the worlds."""

    method = "mcts"

    def __init__(self, rules: GameRules, rank_by: RankBy) -> None:
        super().__init__(rules)
        self.rank_by = rank_by
        self.doubt = 0.003 if is_won_by_capture(rules) else 0.01

    def estimate(self, view: View, rng: Random, further: int = 0) -> MoveValues:
        self._search = Search(
            self.rules, view, for_points=self.rank_by == "points", further=further
        )
        values = super().estimate(view, rng)
        self.steps += self._search.steps // _SEARCH_STEPS_IN_A_STEP
        return values

    def _seeds(self, view: View, rng: Random, worlds: list[_World]) -> Iterator[int]:
        playouts = 0
        while playouts < _PLAYOUTS or len(worlds) < _WORLDS:
            yield rng.getrandbits(60)
            playouts += len(view.legal) * len(worlds[-1].replies)

    def _world(
        self, replies: Replies, state: GameState[Any], view: View, seed: int, further: int
    ) -> _World:
        rival = rival_of(state, view.seat)
        answers = [{}] if rival is None else [{rival: reply} for reply in replies]
        openings = [{view.seat: move, **answer} for move in view.legal for answer in answers]
        luck = Random(~seed << 1)  # apart from the stream that fills in the hidden cards
        results = iter(self._search.compare(state, openings, luck))
        rows = [[next(results) for _ in replies] for _ in view.legal]
        payoffs = [[by_seat[view.seat] for by_seat in row] for row in rows]
        if rival is None or self.rank_by == "wins":
            return _World(replies, payoffs, payoffs)
        return _World(replies, payoffs, [[-by_seat[rival] for by_seat in row] for row in rows])
