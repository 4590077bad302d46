"""Reviewing the bots of a run from their logged games, here or in other processes."""

import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import chain, islice, zip_longest
from math import inf
from operator import mul
from random import Random
from statistics import fmean
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from arena.bot import Limits
from arena.config.plugins import Variant
from arena.engine.rerun import as_it_played
from arena.engine.workers import Failed, Processes, serve, with_files
from arena.errors import InputError
from arena.games.chance import derive
from arena.games.core import GameRules
from arena.games.presentation import presentation_of
from arena.lab.review.choices import Choice, Choices, SeatedGame, games_of, most_games, replayed
from arena.lab.review.findings import NO_BUDGET, Kind, Moment, Reading, Review, Trials
from arena.lab.review.habits import Observer, Verdict, habits_of, is_real, is_seen, margin
from arena.lab.review.judges import Judge, MoveValues, judge_of
from arena.lab.review.trials import MOST_OPPONENTS, Request, try_changes
from arena.results.manifest import Finding
from arena.results.replay import ReplayError, seed_of
from arena.results.run import Run
from arena.text import prints_aside

_MOST_MOMENTS = 5
_CANDIDATES = 10
_SECOND_LOOKS, _SURE_OF_A_MOMENT = 8, 2.6
_STEPS_FOR_A_DECISION = 200
_SEEN_FOR_A_DECISION = 2
_ROUNDING = 1e-5
_LEAST_READING_COST, _LEAST_ESTIMATED_MOMENT = 0.002, 0.02
UNREAD = "its rules could not be loaded"
_NOT_AT_HAND = "not in the run's folder or where it was, or needs a sandbox that this machine lacks"
_CHOICES_SEEN = 300
_SLOW_MOVE = 0.002
"""In seconds. A slower opponent is left out of the trials, unless all are."""
_GIVE_WAY = "--give-way"
_FEW_REVIEWS = 5
"""So many reviews are not worth starting processes for."""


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


def review(variant: str, rules: GameRules, games: Sequence[SeatedGame], decisions: int) -> Review:
    """Judge about so many `decisions`, or fewer if they are slow. It is the same every time."""
    if obstacle := _obstacle_to(rules, all(seated.game.moves is not None for seated in games)):
        return Review(variant, obstacle)
    try:
        return _Coach(variant, rules, games, decisions).review()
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
        self, variant: str, rules: GameRules, games: Sequence[SeatedGame], decisions: int
    ) -> None:
        self._variant, self._rules, self._games, self._decisions = variant, rules, games, decisions
        self._presentation = presentation_of(rules)
        self._judge: Judge = judge_of(rules)
        self._rng = Random(0)

    def review(self) -> Review:
        judge, decisions = self._judge, self._decisions
        found: Choices = replayed(self._rules, self._games, decisions, judge.last_round)
        seen = {
            kind: made[: _SEEN_FOR_A_DECISION * decisions] for kind, made in found.by_kind.items()
        }
        observers = {kind: self._observer(choices, found.games) for kind, choices in seen.items()}

        verdicts: dict[str, list[Verdict]] = defaultdict(list)
        guesses: dict[str, list[_Guess]] = defaultdict(list)
        # The kinds take turns, so that a rare one is judged as well as a common one.
        in_turn = filter(None, chain.from_iterable(zip_longest(*seen.values())))
        for number, choice in enumerate(islice(in_turn, max(decisions, len(seen)))):
            if judge.steps > _STEPS_FOR_A_DECISION * decisions and number >= len(seen):
                break
            verdict, guess = self._weigh(choice, observers[choice.view.decision])
            verdicts[choice.view.decision].append(verdict)
            guesses[choice.view.decision] += [guess] if guess else []

        kinds, habits = [], []
        for name, judged in verdicts.items():
            losses = [verdict.loss for verdict in judged]
            kind = Kind(
                name,
                len(found.by_kind[name]) / found.games,
                len(judged),
                max(fmean(losses), 0.0),
                margin(losses),
                is_real(losses, judge.doubt),
                self._reading(guesses[name]),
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
        )

    def _observer(self, choices: Sequence[Choice], games: int) -> Observer | None:
        at_once = [choice for choice in choices if choice.rival_view]
        if games > 1 and at_once and is_seen(self._rules, at_once, self._rng):
            return Observer(self._rules, at_once, self._rng)
        return None

    def _weigh(self, choice: Choice, observer: Observer | None) -> tuple[Verdict, _Guess | None]:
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
        verdict = Verdict(choice, self._presentation.habits(view), view.legal[best], loss)
        if not watched:
            return verdict, None
        return verdict, _reply_to_guess(choice, watched.guess(choice), first, second)

    def _reading(self, guesses: Sequence[_Guess]) -> Reading | None:
        if not guesses:
            return None
        right, by_chance, cost = map(fmean, zip(*guesses))
        costly = is_real([g.cost for g in guesses], max(self._judge.doubt, _LEAST_READING_COST))
        costly &= is_real([guess.is_right - guess.by_chance for guess in guesses], 0)
        return Reading(len(guesses), right, by_chance, max(cost, 0.0), costly)

    def _worst(self, verdicts: Sequence[Verdict]) -> list[Moment]:
        """The costliest moments. The highest losses are partly luck, so each is measured again."""
        moments = []
        least = self._judge.doubt if self._judge.method == "table" else _LEAST_ESTIMATED_MOMENT
        for verdict, position in islice(self._distinct(verdicts), _CANDIDATES):
            choice, view = verdict.choice, verdict.choice.view
            made, better = map(view.legal.index, (choice.move, verdict.better))
            looks = (self._judge.estimate(view, self._rng, n % 2) for n in range(_SECOND_LOOKS))
            losses = [look.scores[better] - look.scores[made] for look in looks]
            if fmean(losses) - margin(losses, _SURE_OF_A_MOMENT) > least:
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
        self, verdicts: Sequence[Verdict]
    ) -> Iterator[tuple[Verdict, list[tuple[str, str]]]]:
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
        expected = [sum(map(mul, mix, column)) for column in zip(*first.payoffs[replies])]
        answered = second.payoffs[replies][made][expected.index(min(expected))]
        cost += second.shares[replies] * (second.by_replies[replies][made] - answered)
    return _Guess(max(chances, key=chances.__getitem__) == choice.move, 1 / len(legal), cost)


class Job(Struct, frozen=True):
    """One review to be made, in a form that can be sent to another process."""

    variant: Variant
    games: list[SeatedGame]
    decisions: int
    trials: Request | str
    """Or else why advice cannot be tried."""

    def perform(self) -> Review:
        variant, games = self.variant, self.games
        with prints_aside():
            found = review(variant.name, variant.rules, games, self.decisions)
            if not found.kinds:
                return found
            if isinstance(self.trials, str):
                return replace(found, trials=Trials(self.trials))
            made = replayed(variant.rules, games, _CHOICES_SEEN, variant.rules.max_rounds).by_kind
            choices = (choice for some in made.values() for choice in some[:_CHOICES_SEEN])
            seed = derive(games[0].seed, "advice").hex()
            return replace(found, trials=try_changes(variant, self.trials, choices, seed))


def _request(run: Run, games: Sequence[SeatedGame], deals: int, seconds: float) -> Request | str:
    """Gather the code of the bot, and of the first few opponents whose code is at hand."""
    if not deals:
        return NO_BUDGET
    first = games[0].game
    try:
        players = [as_it_played(run, first, games[0].seat)]
    except InputError:  # its message may name a file, and a review may go on a page
        return f"the code that played is {_NOT_AT_HAND}"
    met = {bot: (one.game, seat) for one in games for seat, bot in enumerate(one.game.bots)}
    del met[players[0].name]
    slow = {one.bot for one in run.timings() if one.seconds > _SLOW_MOVE * one.moves}
    for bot in [bot for bot in met if bot not in slow] or met:
        with suppress(InputError):
            players += [as_it_played(run, *met[bot])] if len(players) <= MOST_OPPONENTS else []
    if len(players) == 1:
        return f"its opponents' code is {_NOT_AT_HAND}"
    probe = run.manifest.variant(first.variant).probe
    findings = {bot.name: probe.get(bot.name, Finding()) for bot in players}
    limits = msgspec.convert(run.manifest.config.limits, Limits)
    return Request(list(map(with_files, players)), findings, limits, deals, seconds)


def review_run(
    run: Run,
    bots: Sequence[str],
    variants: Sequence[str],
    decisions: int,
    budget: tuple[int, float] = (0, 0),
    workers: int = 1,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> dict[str, list[Review]]:
    """For each bot, a review in each of `variants` that it has played.

    `budget` is the deals and the seconds for trying one review's advice.
    """
    kept = games_of(run, set(bots), most_games(decisions))
    found: dict[str, list[Review]] = {bot: [] for bot in bots}
    wanted = []
    for bot, name in ((bot, name) for bot in bots for name in variants if (bot, name) in kept):
        try:
            wanted.append((bot, run.variant(name)))
        except InputError:  # its message may name a file, and a review may go on a page
            found[bot].append(Review(name, UNREAD))

    def job(bot: str, variant: Variant) -> Job:
        lines = ((run.line_at(at), seat, at) for at, seat in kept[bot, variant.name])
        games = [SeatedGame(game, seed_of(run.manifest, game), s, at) for game, s, at in lines]
        return Job(variant, games, decisions, _request(run, games, *budget))

    progress(0, len(wanted))
    jobs = (job(*one) for one in wanted)
    here = workers == 1 or len(wanted) <= _FEW_REVIEWS
    made: dict[int, Review] = {}
    for number, one in enumerate(map(Job.perform, jobs)) if here else _in_processes(jobs, workers):
        made[number] = one
        progress(len(made), len(wanted))
    for number, (bot, _) in enumerate(wanted):
        found[bot].append(made[number])
    return found


def review_in_subprocess(jobs: Sequence[Job], seconds: float) -> list[Review]:
    """Review in a process that gives way to others, and is ended if a job takes over `seconds`."""
    return [made for _, made in _in_processes(jobs, 1, seconds, _GIVE_WAY)]


def _in_processes(
    jobs: Iterable[Job], workers: int, seconds: float = inf, *flags: str
) -> Iterator[tuple[int, Review]]:
    """Each review as it is finished, with the number of its job."""
    decode = msgspec.msgpack.Decoder(tuple[int, Review] | Failed).decode
    pool = Processes[tuple[int, Job], tuple[int, Review]](workers, decode, __name__, *flags)
    with closing(pool):
        yield from pool.run(enumerate(jobs), seconds)


def _answer(message: bytes) -> tuple[int, Review]:
    number, job = msgspec.msgpack.decode(message, type=tuple[int, Job])
    return number, job.perform()


if __name__ == "__main__":
    if _GIVE_WAY in sys.argv and hasattr(os, "nice"):
        os.nice(5)
    serve(_answer)
    os._exit(0)  # Python's own exit would wait for the thread that reads stdin
