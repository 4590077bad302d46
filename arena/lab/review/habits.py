"""The habits that explain a bot's losses, and how well an opponent could guess its moves."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from random import Random
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from arena.games.core import GameRules, View
from arena.games.presentation import presentation_of
from arena.lab.estimates import Mean
from arena.lab.review.choices import Choice

Habits = Mapping[str, Collection[str]]

_SURE = 3.1
"""In standard errors. A review tries some dozens of habits, so each must be far beyond chance."""
_FEWEST = 5
_NEARLY_ALWAYS = 0.9
_MOST_HABITS = 2
_WORLDS = 3
_TRIALS = 20
_STEPS, _RATE, _SHRINK = 60, 1.0, 0.5


class Predictability(Struct, frozen=True):
    """How well an opponent could guess one kind of move, in games that it had not learned from."""

    guesses: int
    right: float
    by_chance: float
    cost: float
    """What answering the guess gains for each decision, beyond what sound play gains."""
    is_costly: bool
    """Whether the cost is both large and more than noise."""


class DecisionKind(Struct, frozen=True):
    """One kind of decision."""

    decision: str
    per_game: float
    judged: int
    loss: float
    margin: float
    """Half the width of the loss's 95% interval."""
    is_costly: bool
    reading: Predictability | None
    """None if no opponent chooses at the same time, or if it does not see the move."""


class Habit(Struct, frozen=True):
    """Something that the bot does, and pays for."""

    decision: str
    habit: str
    """As in `stakes Aces`; empty for a loss that follows no known pattern."""
    times: int
    chances: int
    loss: float
    """For each time. It is 0 if the habit costs only by being predictable."""
    per_game: float
    reading: Predictability | None = None

    @property
    def is_rule(self) -> bool:
        return bool(self.habit) and self.times >= _NEARLY_ALWAYS * self.chances


class JudgedChoice(NamedTuple):
    """One choice, judged."""

    choice: Choice
    habits: Habits
    better: str
    """The move that looked best in one estimate. It may be the move that was made."""
    loss: float
    """What that gained in another estimate. Noise can make it negative."""


def is_real(losses: Sequence[float], doubt: float) -> bool:
    """Whether the mean is more than noise, and more than the judge's own `doubt`."""
    return len(losses) >= _FEWEST and fmean(losses) > max(doubt, Mean(losses).margin(_SURE))


def habits_of(kind: DecisionKind, verdicts: Sequence[JudgedChoice], doubt: float) -> list[Habit]:
    """Find the few habits that explain most of the loss in one kind of decision."""
    times, chances, surprise = Counter[str](), Counter[str](), defaultdict[str, float](float)
    for choice, habits, *_ in verdicts:
        for habit, moves in habits.items():
            if 0 < len(moves) < len(choice.view.legal):
                chances[habit] += 1
                if choice.move in moves:
                    times[habit] += 1
                    surprise[habit] -= math.log(len(moves) / len(choice.view.legal))

    def made(habit: str) -> Habit:
        return Habit(kind.decision, habit, times[habit], chances[habit], 0.0, 0.0)

    losses = {habit: _losses(habit, verdicts) for habit in times}
    costly = {h: found for h, found in losses.items() if is_real(list(found.values()), doubt)}
    rules = [h for h in times if times[h] >= _FEWEST and made(h).is_rule]
    rule = max(rules, key=surprise.__getitem__, default=None)
    reading = kind.reading if kind.reading and kind.reading.is_costly else None

    # A rule that the bot keeps is the plainest account. Then come those that explain the most.
    found: list[Habit] = []
    explained: set[int] = set()
    for habit in sorted(costly, key=lambda h: (h != rule, -round(sum(costly[h].values()), 9))):
        own = costly[habit]
        total = sum(own.values())
        if len(found) == _MOST_HABITS or sum(own[n] for n in own.keys() & explained) > total / 2:
            continue
        explained |= own.keys()
        per_game = kind.per_game * total / len(verdicts)
        found.append(replace(made(habit), loss=total / len(own), per_game=per_game))
    if kind.is_costly and not found:
        found.append(replace(made(""), loss=kind.loss, per_game=kind.loss * kind.per_game))
    if reading:
        habit = rule or ""
        first = found.pop(0) if rule and found and found[0].habit == rule else made(habit)
        cost = first.per_game + reading.cost * kind.per_game
        found.insert(0, replace(first, reading=reading, per_game=cost))
    return found


def _losses(habit: str, verdicts: Sequence[JudgedChoice]) -> dict[int, float]:
    """By verdict, for each time that the bot did this and need not have. The habit is not to blame
    where the better move would have been doing it too."""
    return {
        number: 0.0 if verdict.better in moves else verdict.loss
        for number, verdict in enumerate(verdicts)
        for moves in [verdict.habits.get(habit, ())]
        if verdict.choice.move in moves and len(moves) < len(verdict.choice.view.legal)
    }


def is_seen(rules: GameRules, choices: Sequence[Choice], rng: Random) -> bool:
    """Whether the rival is shown this kind of move: whether another would look different to it."""
    for choice in choices[:_TRIALS]:
        assert choice.rival_view
        view, seed, told = choice.view, rng.getrandbits(60), []
        for move in view.legal[:2]:
            state = rules.sample(view, Random(seed))
            moves = [legal[0] if legal else "" for legal in state.choices]
            moves[view.seat] = move
            state.play(moves)
            told.append(state.seen[choice.rival_view.seat])
        if told[0] == told[1]:
            return False
    return True


class Observer:
    """A logit model of the bot's move. It has only the rival's views, and the moves that were
    shown. A guess about an even-numbered game is learned from the odd ones, and the other way."""

    def __init__(self, rules: GameRules, choices: Sequence[Choice], rng: Random) -> None:
        self._rules, self._rng = rules, rng
        self._numbers: dict[Hashable, int] = {}
        halves: list[list[tuple[list[list[int]], int]]] = [[], []]
        for choice in choices:
            view = self._imagined(choice)
            if choice.move in view.legal:
                halves[choice.game % 2].append(
                    (self._features(view, choice), view.legal.index(choice.move))
                )
        self._weights = [_fit(half, len(self._numbers)).tolist() for half in reversed(halves)]

    def guess(self, choice: Choice) -> dict[str, float]:
        """The chance of each move."""
        weights = self._weights[choice.game % 2]
        chances: dict[str, float] = defaultdict(float)
        views = [self._imagined(choice) for _ in range(_WORLDS)]
        views = views[:1] if views.count(views[0]) == _WORLDS else views
        for view in views:
            features = self._features(view, choice)
            logits = [sum(weights[n] for n in numbers if n < len(weights)) for numbers in features]
            odds = np.exp(np.array(logits) - max(logits))
            for move, share in zip(view.legal, (odds / odds.sum()).tolist()):
                chances[move] += share / len(views)
        return chances

    def _imagined(self, choice: Choice) -> View:
        """The bot's view as the rival might imagine it."""
        return self._rules.sample(choice.rival_view, self._rng).view(choice.view.seat)

    def _features(self, view: Any, choice: Choice) -> list[list[int]]:
        assert choice.rival_view
        habits, (own, other) = presentation_of(self._rules).habits(view), choice.last_moves
        both = view.legal, choice.rival_view.legal
        contexts = (), ("own", own), ("other", other), view.legal, both
        numbers = self._numbers
        return [
            [
                numbers.setdefault(feature, len(numbers))
                for feature in (
                    *(habit for habit, moves in habits.items() if move in moves),
                    *((move, context) for context in contexts),
                )
            ]
            for move in view.legal
        ]


def _fit(cases: list[tuple[list[list[int]], int]], size: int) -> NDArray[np.float64]:
    """Penalised likelihood, by AdaGrad. A case is each move's features, and the move made."""
    weights, squares = np.zeros(size), np.full(size, 1.0)
    if not cases:
        return weights
    options = [numbers for features, _ in cases for numbers in features]
    feature = np.array([number for numbers in options for number in numbers])
    option = np.arange(len(options)).repeat(list(map(len, options)))
    case = np.arange(len(cases)).repeat([len(features) for features, _ in cases])
    made = np.array([n == move for features, move in cases for n in range(len(features))])
    for _ in range(_STEPS):
        odds = np.exp(np.bincount(option, weights[feature]))
        errors = made - odds / np.bincount(case, odds)[case]
        gradient = np.bincount(feature, errors[option], size) - _SHRINK * weights
        squares += gradient**2
        weights += _RATE * gradient / np.sqrt(squares)
    return weights
