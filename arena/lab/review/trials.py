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
from arena.engine.batches import Batch
from arena.engine.runner import Runner
from arena.engine.seats import Amended, LiveGame
from arena.engine.workers import seatings_of
from arena.errors import ArenaError
from arena.games.chance import derive
from arena.games.core import RankBy, View
from arena.games.presentation import presentation_of
from arena.lab.estimates import Estimate, paired_gain
from arena.lab.line_up import taken_from
from arena.lab.review.choices import Choice
from arena.results.manifest import Finding

MOST_OPPONENTS = 8
_MOST_CHANGES, _FINALISTS = 48, 3
_PARTS, _RACING_PARTS = 8, 4
"""Of a budget. The unchanged bot and each finalist have one part."""
_FEWEST_DEALS = 20
_MOVES_IN_A_DEAL = 100
"""Longer games get fewer deals."""
_OVERRUN = 4
"""A change can make games far longer. After so many times their seconds, the trials stop."""
NO_BUDGET = "the --budget for that was 0"
_TOO_SLOW = "its games are too slow, unless `arena review` is given a larger --budget"


class Change(Struct, frozen=True):
    """A rule for one kind of decision, which can be imposed on any bot's moves."""

    decision: str
    how: str
    """`always` or `never` to have the `habit`, or `vary`."""
    habit: str


class Tried(Struct, frozen=True):
    """The bot's mean score, or points, without a change and with it."""

    change: Change
    before: float
    after: float
    gain: Estimate


class TrialResults(Struct, frozen=True):
    """What came of trying changes to a bot."""

    obstacle: str = ""
    """Why none was tried. It names no file and no bot."""
    rank_by: RankBy = "wins"
    changes: int = 0
    deals: int = 0
    """Those on which each of `measured` was."""
    opponents: int = 0
    measured: list[Tried] = []
    """The largest gain first."""
    left_out: int = 0
    """The opponents that it had met, and did not play again."""

    @property
    def advice(self) -> list[Tried]:
        return [one for one in self.measured if one.gain.is_above(0)]


class TrialPlan(Struct, frozen=True):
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
    met: int = 0
    """How many opponents the bot has met, if that is known."""


class _OutOfTime(ArenaError):
    pass


def try_changes(
    variant: Variant, plan: TrialPlan, choices: Iterable[Choice], seed: str
) -> TrialResults:
    """Try the changes that would have altered some of the bot's `choices`."""
    with Runner(None, lambda _: None, plan.limits) as runner:
        return _TrialRunner(runner, variant, plan, seed).run(choices)


class _TrialRunner:
    """Plays one bot's trials in one variant. Where there are matches, a deal stands for one."""

    def __init__(self, runner: Runner, variant: Variant, plan: TrialPlan, seed: str) -> None:
        self._runner, self._variant, self._plan, self._seed = runner, variant, plan, seed
        self._part = ceil(plan.deals / _PARTS / variant.match)
        self._habits = presentation_of(variant.rules).habits
        self._bot, *field = plan.players
        others = variant.rules.seats - 1
        self._field = field * ceil(others / len(field))  # nobody has two seats at a table
        size = len(self._field)
        self._tables = [[0, *(1 + (n + k) % size for k in range(others))] for n in range(size)]
        self._began, self._deadline = process_time(), monotonic() + plan.patience
        self._moves, self._thinking = 0, 0.0

    def run(self, choices: Iterable[Choice]) -> TrialResults:
        before = self._baseline()
        if len(before) < min(_FEWEST_DEALS, self._part):
            return TrialResults(_TOO_SLOW)
        changes, tried = self._changes(choices), []
        with suppress(_OutOfTime):
            for change in self._race(changes, len(before)):
                [after] = self._play([change], 0, len(before))
                tried.append(Tried(change, fmean(before), fmean(after), paired_gain(after, before)))
        if changes and not tried:
            return TrialResults(_TOO_SLOW)
        tried.sort(key=lambda one: -one.gain.value)
        opponents = min(len(self._plan.players) - 1, len(before))
        deals = len(before) * self._variant.match
        left_out = max(self._plan.met - opponents, 0)
        return TrialResults(
            "", self._variant.rank_by, len(changes), deals, opponents, tried, left_out
        )

    def _has_spent(self, share: float) -> bool:
        """Whether that share of the plan's seconds has gone, or all its patience."""
        spent = process_time() - self._began + self._thinking
        return spent > share * self._plan.seconds or monotonic() > self._deadline

    def _baseline(self) -> list[float]:
        """Play the unchanged bot for its part of the deals, the moves or the time."""
        deals, moves = self._part, self._part * self._variant.match * _MOVES_IN_A_DEAL
        scores: list[float] = []
        while len(scores) < deals and (self._moves < moves or len(scores) < _FEWEST_DEALS):
            more = min(deals - len(scores), len(scores) + 2)
            scores += self._play([None], len(scores), more)[0]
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
            for change, more in zip(changes, self._play(changes, first, deals)):
                scores[change].extend(more)
            first += deals * len(changes)
            changes = sorted(changes, key=lambda change: -fmean(scores[change]))
            changes = changes[: max(_FINALISTS, len(changes) // 2)]
        return changes[:_FINALISTS]

    def _play(self, changes: Sequence[Change | None], first: int, deals: int) -> list[list[float]]:
        """Give each change so many deals of its own, from every seat and at the tables in turn.

        Returns the bot's mean in each. It is all one batch, as a batch has its bots to wake.
        """
        variant, seats, match = self._variant, self._variant.rules.seats, self._variant.match

        def amend(game: LiveGame, view: View, move: str) -> str:
            if self._has_spent(_OVERRUN):
                raise _OutOfTime
            change = changes[(game.deal // match - first) // deals]
            if change is None or view.decision != change.decision:
                return move
            doing = self._habits(view).get(change.habit, ()) if change.habit else ()
            if not (instead := _instead(change, view, move, doing)):
                return move
            luck = derive(game.seed, "advice", game.deal, view.seat, len(game.moves[view.seat]))
            return instead[int.from_bytes(luck, "big") % len(instead)]

        bot = Amended(**structs.asdict(self._bot), amend=amend) if changes[0] else self._bot
        by_table: list[list[int]] = [[] for _ in self._tables]
        for deal in range(first, first + deals * len(changes)):
            turn = first + (deal - first) % deals
            by_table[turn % len(by_table)] += range(match * deal, match * (deal + 1))
        seatings = [
            seating
            for table, own in zip(self._tables, by_table)
            for seating in seatings_of(table, self._seed, [own] * seats)
        ]
        batch = Batch(variant, [bot, *self._field], seatings, self._plan.findings)
        [played] = self._runner.play([batch])
        means = [[0.0] * deals for _ in changes]
        for game in played.results():
            change, deal = divmod(game.deal // match - first, deals)
            means[change][deal] += taken_from(game, variant) / seats / match
        self._thinking += sum(seat.usage.thinking for seat in played.seats)
        self._moves += sum(seat.moves for seat in played.seats if seat.bot == bot.name)
        return means


def _instead(change: Change, view: View, move: str, doing: Iterable[str]) -> list[str]:
    """The moves to pick from in place of `move`, or none if it stands. `doing` have the habit."""
    if change.how == "vary":  # half of the time it keeps its own
        return [*view.legal, *[move] * len(view.legal)]
    allowed = [legal for legal in view.legal if (legal in doing) == (change.how == "always")]
    return [] if move in allowed else allowed
