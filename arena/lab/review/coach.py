"""One review: a bot's choices are judged, and summed up as habits and costly moments."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest
from operator import mul
from random import Random
from statistics import fmean
from typing import NamedTuple

from msgspec import Struct

from arena.games.core import GameRules, RankBy
from arena.games.presentation import presentation_of
from arena.lab.estimates import Mean
from arena.lab.review.choices import Choice, Choices, SeatedGame, replayed
from arena.lab.review.habits import (
    DecisionKind,
    Habit,
    JudgedChoice,
    Observer,
    Predictability,
    habits_of,
    is_real,
    is_seen,
)
from arena.lab.review.judges import Method, MoveValues, judge_of
from arena.lab.review.trials import NO_BUDGET, TrialResults
from arena.results.replay import ReplayError

_MOST_MOMENTS = 5
_CANDIDATES = 10
_SECOND_LOOKS, _SURE_OF_A_MOMENT = 8, 2.6
_STEPS_FOR_A_DECISION = 200
_SEEN_FOR_A_DECISION = 2
_ROUNDING = 1e-5
_LEAST_READING_COST, _LEAST_ESTIMATED_MOMENT = 0.002, 0.02


class Moment(Struct, frozen=True):
    """One costly move, and where to find it."""

    game: str
    variant: str
    deal: int
    seat: int
    round: int
    decision: str
    move: str
    better: str
    loss: float
    position: list[tuple[str, str]]
    """Labelled lines of what the seat could see. They name no bot."""
    source: int
    """Where the game is kept: the offset of its line, or the number of a league's match."""
    step: int
    """How many events of the round came before the move."""
    shown: list[str]
    """`move` and `better` as people read them."""


class Review(Struct, frozen=True):
    """What was found of one bot in one variant."""

    variant: str
    obstacle: str = ""
    """Why nothing could be judged. It names no file."""
    method: Method | None = None
    games: int = 0
    """Those that were played through again."""
    forfeits: int = 0
    """How many of those the bot forfeited."""
    kinds: list[DecisionKind] = []
    habits: list[Habit] = []
    worst: list[Moment] = []
    trials: TrialResults = TrialResults(NO_BUDGET)
    rank_by: RankBy = "wins"
    """With `points`, every loss and cost is in the game's points, and not a share of a win."""

    @property
    def exact(self) -> bool:
        return self.method == "table"

    @property
    def judged(self) -> int:
        return sum(kind.judged for kind in self.kinds)


class _Guess(NamedTuple):
    is_right: bool
    by_chance: float
    cost: float


def _obstacle_to(rules: GameRules, keeps_moves: bool) -> str:
    if not rules.has_choices:
        return "no bot is ever asked for a move in it"
    if not keeps_moves:
        return "the run kept no moves; play it again without `log: results`"
    if not rules.has_sample:
        return "its rules have no sample(), which is how a move is judged without hindsight"
    return ""


def review(
    variant: str,
    rules: GameRules,
    games: Sequence[SeatedGame],
    decisions: int,
    rank_by: RankBy = "wins",
) -> Review:
    """Judge about so many `decisions`, or fewer if they are slow. It is the same every time."""
    if obstacle := _obstacle_to(rules, all(seated.game.moves is not None for seated in games)):
        return Review(variant, obstacle)
    try:
        return _Coach(variant, rules, games, decisions, rank_by).review()
    except ReplayError:
        return Review(variant, "one of the games does not replay, and `arena verify` says which")
    except Exception as error:
        if type(rules).__module__.startswith("arena."):
            raise
        problem = f"its code failed on a sampled game ({type(error).__name__})"
        return Review(variant, f"{problem}; arena.check_game shows its author where")


class _Coach:
    """Makes one review: replays the games, judges their choices, and sums them up."""

    def __init__(
        self,
        variant: str,
        rules: GameRules,
        games: Sequence[SeatedGame],
        decisions: int,
        rank_by: RankBy,
    ) -> None:
        self._variant, self._rules, self._games, self._decisions = variant, rules, games, decisions
        self._presentation = presentation_of(rules)
        self._judge = judge_of(rules, rank_by)
        self._rng = Random(0)

    def review(self) -> Review:
        judge, decisions = self._judge, self._decisions
        found: Choices = replayed(self._rules, self._games, decisions, judge.last_round)
        seen = {
            kind: made[: _SEEN_FOR_A_DECISION * decisions] for kind, made in found.by_kind.items()
        }
        observers = {kind: self._observer(choices, found.games) for kind, choices in seen.items()}

        verdicts: dict[str, list[JudgedChoice]] = defaultdict(list)
        guesses: dict[str, list[_Guess]] = defaultdict(list)
        # The kinds take turns, so that a rare one is judged as well as a common one.
        in_turn = filter(None, chain.from_iterable(zip_longest(*seen.values())))
        for number, choice in enumerate(islice(in_turn, max(decisions, len(seen)))):
            if judge.steps > _STEPS_FOR_A_DECISION * decisions and number >= len(seen):
                break
            verdict, guess = self._judge_choice(choice, observers[choice.view.decision])
            verdicts[choice.view.decision].append(verdict)
            guesses[choice.view.decision] += [guess] if guess else []

        kinds, habits = [], []
        for name, judged in verdicts.items():
            losses = [verdict.loss for verdict in judged]
            kind = DecisionKind(
                name,
                len(found.by_kind[name]) / found.games,
                len(judged),
                max(fmean(losses), 0.0),
                Mean(losses).margin() if len(losses) > 1 else 1.0,
                is_real(losses, judge.doubt),
                self._predictability(guesses[name]),
            )
            kinds.append(kind)
            habits += habits_of(kind, judged, judge.doubt)
        # In a kind that is played well on the whole, an estimated slip may well be the judge's.
        weak = {k.decision for k in kinds if k.loss > judge.doubt or judge.method == "table"}
        weak |= {habit.decision for habit in habits}
        played = self._games[: found.games]
        return Review(
            self._variant,
            method=judge.method if kinds else None,
            games=found.games,
            forfeits=sum(any(f.seat == g.seat for f in g.game.faults) for g in played),
            kinds=kinds,
            habits=sorted(habits, key=lambda h: (not h.habit, not h.is_rule, -h.per_game)),
            worst=self._worst([v for name in verdicts if name in weak for v in verdicts[name]]),
            rank_by=judge.rank_by,
        )

    def _observer(self, choices: Sequence[Choice], games: int) -> Observer | None:
        at_once = [choice for choice in choices if choice.rival_view]
        if games > 1 and at_once and is_seen(self._rules, at_once, self._rng):
            return Observer(self._rules, at_once, self._rng)
        return None

    def _judge_choice(
        self, choice: Choice, observer: Observer | None
    ) -> tuple[JudgedChoice, _Guess | None]:
        """Judge one choice, and what guessing it would gain.

        The best of several noisy scores flatters, so one estimate picks and another measures.
        """
        view, made = choice.view, choice.view.legal.index(choice.move)
        first = self._judge.estimate(view, self._rng)
        best = max(range(len(view.legal)), key=first.scores.__getitem__)
        best = best if first.scores[best] > first.scores[made] + _ROUNDING else made
        watched = observer if choice.rival_view else None
        second = self._judge.estimate(view, self._rng, 1) if best != made or watched else first
        loss = second.scores[best] - second.scores[made]
        verdict = JudgedChoice(choice, self._presentation.habits(view), view.legal[best], loss)
        if not watched:
            return verdict, None
        return verdict, _reply_to_guess(choice, watched.guess(choice), first, second)

    def _predictability(self, guesses: Sequence[_Guess]) -> Predictability | None:
        if not guesses:
            return None
        right, by_chance, cost = map(fmean, zip(*guesses))
        costly = is_real([g.cost for g in guesses], max(self._judge.doubt, _LEAST_READING_COST))
        costly &= is_real([guess.is_right - guess.by_chance for guess in guesses], 0)
        return Predictability(len(guesses), right, by_chance, max(cost, 0.0), costly)

    def _worst(self, verdicts: Sequence[JudgedChoice]) -> list[Moment]:
        """The costliest moments. The highest losses are partly luck, so each is measured again."""
        moments = []
        least = self._judge.doubt if self._judge.method == "table" else _LEAST_ESTIMATED_MOMENT
        for verdict, position in islice(self._distinct(verdicts), _CANDIDATES):
            choice, view = verdict.choice, verdict.choice.view
            made, better = map(view.legal.index, (choice.move, verdict.better))
            looks = (self._judge.estimate(view, self._rng, n % 2) for n in range(_SECOND_LOOKS))
            losses = [look.scores[better] - look.scores[made] for look in looks]
            if fmean(losses) - Mean(losses).margin(_SURE_OF_A_MOMENT) > least:
                seated = self._games[choice.game]
                game = seated.game
                where = game.id, self._variant, game.deal, seated.seat, view.round, view.decision
                what = choice.move, verdict.better, fmean(losses)
                shown = list(map(self._presentation.show_move, what[:2]))
                moments.append(Moment(*where, *what, position, seated.source, choice.step, shown))
                if len(moments) == _MOST_MOMENTS:
                    break
        return sorted(moments, key=lambda moment: -moment.loss)

    def _distinct(
        self, verdicts: Sequence[JudgedChoice]
    ) -> Iterator[tuple[JudgedChoice, list[tuple[str, str]]]]:
        """The costliest first. A bot that repeats a game would otherwise fill the list with it."""
        met: set[object] = set()
        for verdict in sorted(verdicts, key=lambda verdict: -verdict.loss):
            if verdict.loss <= self._judge.doubt:
                return
            view = verdict.choice.view
            names = [f"seat {seat}" for seat in range(self._rules.seats)]
            names = ["the opponent"] * 2 if len(names) == 2 else names
            names[view.seat] = "you"
            position = list(self._presentation.facts(view, names))
            keys = {(verdict.choice.move, *position), (verdict.choice.game, view.round)}
            if met.isdisjoint(keys):
                met |= keys
                yield verdict, position


def _reply_to_guess(
    choice: Choice, chances: dict[str, float], first: MoveValues, second: MoveValues
) -> _Guess:
    """The rival picks its best reply to the guess, which then meets the move that was made."""
    legal, cost = choice.view.legal, 0.0
    made, mix = legal.index(choice.move), [chances.get(move, 0.0) for move in legal]
    for replies in [replies for replies in second.payoffs if replies in first.payoffs]:
        expected = [sum(map(mul, mix, column)) for column in zip(*first.rival_losses[replies])]
        answered = second.payoffs[replies][made][expected.index(min(expected))]
        cost += second.shares[replies] * (second.by_replies[replies][made] - answered)
    return _Guess(max(chances, key=chances.__getitem__) == choice.move, 1 / len(legal), cost)
