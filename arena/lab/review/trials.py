"""Finding advice that works: the bot plays fresh deals with one change imposed on its moves.

Changes race, and the worse half drop out at each round. The best of many is partly lucky, so the
last few are measured on other deals, which the unchanged bot plays too.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import product
from math import ceil, inf, log2
from statistics import fmean
from time import monotonic, process_time

from msgspec import Struct, structs

from arena.bot import Limits
from arena.config.plugins import Entrant, Variant
from arena.engine.referee import Batch
from arena.engine.runner import Runner
from arena.engine.seats import Amended, LiveGame
from arena.engine.workers import seatings_of
from arena.errors import ArenaError
from arena.games.chance import derive
from arena.games.core import View
from arena.games.presentation import presentation_of
from arena.lab.estimates import paired_gain
from arena.lab.review.choices import Choice
from arena.lab.review.findings import Change, Trials, Tried
from arena.results.manifest import Finding
from arena.stats import score

MOST_OPPONENTS = 8
_MOST_CHANGES, _FINALISTS = 48, 3
_PARTS, _RACING_PARTS = 8, 4
"""Of a budget. The unchanged bot and each finalist have one part."""
_FEWEST_DEALS = 20
_MOVES_IN_A_DEAL = 100
"""Longer games get fewer deals."""
_OVERRUN = 4
"""A change can make games far longer. After so many times their seconds, the trials stop."""
_TOO_SLOW = "its games are too slow, unless `arena review` is given a larger --budget"


class Request(Struct, frozen=True):
    """Who plays in the trials, and what may be spent on them."""

    players: Sequence[Entrant]
    """The bot, and then its opponents."""
    findings: dict[str, Finding]
    limits: Limits
    deals: int
    seconds: float
    """Slow bots get the deals that fit in this much processor time."""
    patience: float = inf
    """The most seconds by the clock, however busy the machine is."""


class _OutOfTime(ArenaError):
    pass


def try_changes(variant: Variant, request: Request, choices: Iterable[Choice], seed: str) -> Trials:
    """Try the changes that would have altered some of the bot's `choices`."""
    with Runner(None, lambda _: None, request.limits) as runner:
        return _Trials(runner, variant, request, seed).run(choices)


class _Trials:
    """Plays one bot's trials in one variant. Where there are matches, a deal stands for one."""

    def __init__(self, runner: Runner, variant: Variant, request: Request, seed: str) -> None:
        self._runner, self._variant, self._request, self._seed = runner, variant, request, seed
        self._part = ceil(request.deals / _PARTS / variant.match)
        self._habits = presentation_of(variant.rules).habits
        self._bot, *field = request.players
        others = variant.rules.seats - 1
        self._field = field * ceil(others / len(field))  # nobody has two seats at a table
        size = len(self._field)
        self._tables = [[0, *(1 + (n + k) % size for k in range(others))] for n in range(size)]
        self._began, self._deadline = process_time(), monotonic() + request.patience
        self._moves, self._thinking = 0, 0.0

    def run(self, choices: Iterable[Choice]) -> Trials:
        before = self._baseline()
        if len(before) < min(_FEWEST_DEALS, self._part):
            return Trials(_TOO_SLOW)
        changes, tried = self._changes(choices), []
        with suppress(_OutOfTime):
            for change in self._race(changes, len(before)):
                after = self._play(change, range(len(before)))
                tried.append(Tried(change, fmean(before), fmean(after), paired_gain(after, before)))
        if changes and not tried:
            return Trials(_TOO_SLOW)
        tried.sort(key=lambda one: -one.gain.value)
        opponents = min(len(self._request.players) - 1, len(before))
        deals = len(before) * self._variant.match
        return Trials("", self._variant.rank_by, len(changes), deals, opponents, tried)

    def _has_spent(self, share: float) -> bool:
        """Whether that share of the request's seconds has gone, or all its patience."""
        spent = process_time() - self._began + self._thinking
        return spent > share * self._request.seconds or monotonic() > self._deadline

    def _baseline(self) -> list[float]:
        """Play the unchanged bot for its part of the deals, the moves or the time."""
        deals, moves = self._part, self._part * self._variant.match * _MOVES_IN_A_DEAL
        scores: list[float] = []
        while len(scores) < deals and (self._moves < moves or len(scores) < _FEWEST_DEALS):
            scores += self._play(None, range(len(scores), min(deals, 3 * len(scores) // 2 + 2)))
            if self._has_spent(1 / _PARTS):
                break
        return scores

    def _changes(self, choices: Iterable[Choice]) -> list[Change]:
        """List those that alter the most moves. Of changes that always agree, one is enough."""
        altered: dict[Change, list[object]] = defaultdict(list)
        for number, choice in enumerate(choices):
            view, habits = choice.view, self._habits(choice.view)
            for how, habit in (*product(("always", "never"), habits), ("vary", "")):
                change = Change(view.decision, how, habit)
                if instead := _instead(change, view, choice.move, habits.get(habit, ())):
                    altered[change].append((number, *instead))
        distinct: dict[tuple[object, ...], Change] = {}
        for change in sorted(altered, key=lambda change: (-len(altered[change]), change.how)):
            distinct.setdefault(tuple(altered[change]), change)
        return list(distinct.values())[:_MOST_CHANGES]

    def _race(self, changes: list[Change], part: int) -> list[Change]:
        """Find the finalists. No deal is played twice, so the bots' processes can be kept."""
        rounds = ceil(log2(max(len(changes) / _FINALISTS, 1)))
        scores: Mapping[Change, list[float]] = defaultdict(list)
        first = part
        for _ in range(rounds):
            deals = ceil(_RACING_PARTS * part / rounds / len(changes))
            for change in changes:
                scores[change].extend(self._play(change, range(first, first + deals)))
                first += deals
            changes = sorted(changes, key=lambda change: -fmean(scores[change]))
            changes = changes[: max(_FINALISTS, len(changes) // 2)]
        return changes[:_FINALISTS]

    def _play(self, change: Change | None, deals: range) -> list[float]:
        """Play each deal from every seat, at the tables in turn. Gives the bot's mean in each."""
        variant, seats = self._variant, self._variant.rules.seats

        def amend(game: LiveGame, view: View, move: str) -> str:
            if self._has_spent(_OVERRUN):
                raise _OutOfTime
            if change is None or view.decision != change.decision:
                return move
            instead = _instead(change, view, move, self._habits(view).get(change.habit, ()))
            luck = derive(game.seed, "advice", game.deal, view.seat, len(game.moves[view.seat]))
            return instead[int.from_bytes(luck, "big") % len(instead)] if instead else move

        bot = Amended(**structs.asdict(self._bot), amend=amend) if change else self._bot
        seatings, match = [], variant.match
        for n, table in enumerate(self._tables):
            own = [match * deal + k for deal in deals[n :: len(self._tables)] for k in range(match)]
            seatings += seatings_of(table, self._seed, [own] * seats)
        batch = Batch(variant, [bot, *self._field], seatings, self._request.findings)
        [played] = self._runner.play([batch])
        means = [0.0] * len(deals)
        for game in played.results():
            seat = -game.rotation % seats
            taken = game.points[seat] if variant.rank_by == "points" else score(game.places, seat)
            means[game.deal // match - deals.start] += taken / seats / match
        self._thinking += sum(seat.usage.thinking for seat in played.seats)
        self._moves += sum(seat.moves for seat in played.seats if seat.bot == bot.name)
        return means


def _instead(change: Change, view: View, move: str, doing: Iterable[str]) -> list[str]:
    """The moves to pick from in place of `move`, or none if it stands. `doing` have the habit."""
    if change.how == "vary":  # half of the time it keeps its own
        return [*view.legal, *[move] * len(view.legal)]
    allowed = [legal for legal in view.legal if (legal in doing) == (change.how == "always")]
    return [] if move in allowed else allowed
