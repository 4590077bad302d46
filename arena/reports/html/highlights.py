"""One pass over the log for all that the standings do not hold. It keeps no more than it shows."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest

from msgspec import Struct

from arena.runs.game_outcome import GameOutcome, outcome_for
from arena.runs.lines import Fault, Result
from arena.runs.run import Run

FAULT, NAMED = "fault", "chosen"
REASONS = {GameOutcome.WIN: "best win", GameOutcome.LOSS: "worst loss", GameOutcome.DRAW: "draw"}
_WATCHABLE_ROUNDS = 30


class Pick(Struct, frozen=True):
    """A game worth showing, and whose it is."""

    offset: int
    game: Result
    bot: str
    reason: str
    fault_kind: str = ""

    @property
    def label(self) -> str:
        return f"{self.reason} ({self.fault_kind})" if self.fault_kind else self.reason


class FaultGroup(Struct):
    """One bot's faults of one kind in one variant."""

    first: Pick
    fault: Fault
    count: int = 0


class Highlights:
    def __init__(self, run: Run, ratings: Mapping[str, Mapping[str, float]]) -> None:
        """`ratings` are by variant and bot. They say which win is the best."""
        self.lengths: defaultdict[str, Counter[int]] = defaultdict(Counter)
        self.endings: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.faults: dict[tuple[str, str, str], FaultGroup] = {}
        self._best: dict[tuple[str, str, GameOutcome], tuple[tuple[float, ...], int, Result]] = {}
        for offset, game in run.counted(Result):
            self._note(offset, game, ratings.get(game.variant, {}))

    def _note(self, offset: int, game: Result, ratings: Mapping[str, float]) -> None:
        self.lengths[game.variant][game.rounds] += 1
        self.endings[game.variant][game.end] += 1
        for fault in game.faults:
            bot = game.bots[fault.seat]
            key = bot, game.variant, fault.kind
            if key not in self.faults:
                self.faults[key] = FaultGroup(Pick(offset, game, bot, FAULT, fault.kind), fault)
            self.faults[key].count += 1
        strengths = [ratings.get(bot, 0.0) for bot in game.bots]
        table = sum(strengths)
        for seat, bot in enumerate(game.bots):
            result = outcome_for(game.places, seat)
            rivals = round(table - strengths[seat], 3)
            # Played out rather than forfeit; against the strongest, or lost to the weakest.
            merit = (
                not game.faults,
                -rivals if result is GameOutcome.LOSS else rivals,
                -abs(game.rounds - _WATCHABLE_ROUNDS),
                -game.deal,
                -game.rotation,
            )
            best = self._best.get((bot, game.variant, result))
            if best is None or merit > best[0]:
                self._best[bot, game.variant, result] = merit, offset, game

    def picks(self, bots: Sequence[str], variants: Sequence[str]) -> Iterator[Pick]:
        """The games to embed, most wanted first: no bot has a second before each has a first."""
        faults = defaultdict(list)
        for group in sorted(self.faults.values(), key=lambda group: -group.count):
            faults[group.first.bot].append(group.first)
        wishes = []
        for rank, bot in enumerate(bots):
            # Each bot starts from another variant, so that a short list still shows them all.
            turn = rank % max(len(variants), 1)
            played = [p for v in (*variants[turn:], *variants[:turn]) for p in self._of(bot, v)]
            wishes.append(faults[bot][:1] + played + faults[bot][1:])
        return (pick for tier in zip_longest(*wishes) for pick in tier if pick)

    def _of(self, bot: str, variant: str) -> list[Pick]:
        found = [
            Pick(best[1], best[2], bot, reason)
            for result, reason in REASONS.items()
            if (best := self._best.get((bot, variant, result)))
        ]
        # A loss by its own forfeit is already there as its fault.
        return [
            pick
            for pick in found
            if all(pick.game.bots[fault.seat] != bot for fault in pick.game.faults)
        ][:2]
