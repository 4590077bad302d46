"""Which of a run's games are worth showing, found in one reading of its log."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest

from msgspec import Struct

from arena.reports.html.replays import Pick
from arena.results.log import Fault, GameOutcome, Result, outcome_for
from arena.results.standings import Meeting

FAULT, LOSS, COSTLY_MOVE = "fault", "loss", "costly move"
_REASONS = {GameOutcome.WIN: "best win", GameOutcome.LOSS: "worst loss", GameOutcome.DRAW: "draw"}
_MOST_ERRORS = 50
_WATCHABLE_ROUNDS = 30

_FEWEST_LOSSES, _MOST_LOSSES = 8, 40
"""A page has a loss to each opponent that its bot loses to overall, within these numbers."""

_Candidate = tuple[tuple[float, ...], str, int, Result]
"""Its merit, id, offset and game. Neither the log's order nor the seating breaks a tie, as both
follow the real names."""


class FaultGroup(Struct):
    """Faults of one bot that are alike, and the one in the earliest deal."""

    first: Pick
    fault: Fault
    count: int = 0
    varies: bool = False
    """Whether their messages differ."""

    def add(self, pick: Pick, fault: Fault) -> None:
        self.count += 1
        self.varies |= fault.message != self.fault.message
        if (pick.game.deal, pick.game.id) < (self.first.game.deal, self.first.game.id):
            self.first, self.fault = pick, fault


def _error_key(fault: Fault) -> tuple[str, str, str]:
    """What two faults share if they are the same error: the kind, the line and the first word."""
    return fault.kind, fault.where, re.split(r"[^\w.]", fault.message, maxsplit=1)[0]


def most_common_first(groups: Iterable[FaultGroup]) -> list[FaultGroup]:
    return sorted(groups, key=lambda g: (-g.count, g.first.bot, g.first.game.id))


class Highlights:
    """Each bot's best and worst games, its faults, and how long each variant's games took."""

    def __init__(
        self,
        games: Iterable[tuple[int, Result]],
        ratings: Mapping[str, Mapping[str, float]],
        owners: Collection[str] = (),
    ) -> None:
        """`ratings` are by variant and bot, and say which win is the best. `owners` get a page."""
        self.lengths: defaultdict[str, Counter[int]] = defaultdict(Counter)
        self.endings: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.faults: dict[tuple[str, str, str], FaultGroup] = {}
        """By bot, variant and kind."""
        self.errors: dict[str, dict[tuple[str, ...], FaultGroup]] = {bot: {} for bot in owners}
        self._best: dict[tuple[str, str, GameOutcome], _Candidate] = {}
        self._losses: dict[tuple[str, str, str], _Candidate] = {}
        for offset, game in games:
            self.lengths[game.variant][game.rounds] += 1
            self.endings[game.variant][game.end] += 1
            for fault in game.faults:
                self._note_fault(
                    Pick(offset, game, game.bots[fault.seat], FAULT, fault.kind), fault
                )
            self._note_result(offset, game, ratings.get(game.variant, {}))

    def _note_fault(self, pick: Pick, fault: Fault) -> None:
        kind = pick.bot, pick.game.variant, fault.kind
        self.faults.setdefault(kind, FaultGroup(pick, fault)).add(pick, fault)
        if (errors := self.errors.get(pick.bot)) is not None:
            key = pick.game.variant, *_error_key(fault)
            if key in errors or len(errors) < _MOST_ERRORS:
                errors.setdefault(key, FaultGroup(pick, fault)).add(pick, fault)

    def _note_result(self, offset: int, game: Result, ratings: Mapping[str, float]) -> None:
        strengths = [ratings.get(bot, 0.0) for bot in game.bots]
        table, has_rival = sum(strengths), len(set(game.bots)) > 1
        for seat, bot in enumerate(game.bots):
            result = outcome_for(game.places, seat)
            rivals = round(table - strengths[seat], 3)
            # Not against itself; played out rather than forfeit; against the strongest, or lost to
            # the weakest.
            merit = (
                has_rival,
                not game.faults,
                -rivals if result is GameOutcome.LOSS else rivals,
                -abs(game.rounds - _WATCHABLE_ROUNDS),
                -game.deal,
            )
            new = merit, game.id, offset, game
            key = bot, game.variant, result
            self._best[key] = max(self._best.get(key, new), new)
            if bot in self.errors:
                for other, place in zip(game.bots, game.places):
                    if place < game.places[seat]:
                        pair = bot, game.variant, other
                        self._losses[pair] = max(self._losses.get(pair, new), new)

    def picks(self, bots: Sequence[str], variants: Sequence[str]) -> Iterator[Pick]:
        """The games to embed, most wanted first: no bot has a second before each has a first."""
        faults = defaultdict(list)
        for group in most_common_first(self.faults.values()):
            faults[group.first.bot].append(group.first)
        wanted = []
        for rank, bot in enumerate(bots):
            # Each bot starts from another variant, so that a short list still shows them all.
            turn = rank % max(len(variants), 1)
            played = [p for v in (*variants[turn:], *variants[:turn]) for p in self.best(bot, v)]
            wanted.append(faults[bot][:1] + played + faults[bot][1:])
        return (pick for tier in zip_longest(*wanted) for pick in tier if pick)

    def best(self, bot: str, variant: str) -> list[Pick]:
        """A bot's best win and worst loss in a variant, with a draw for one that it lacks."""
        found = [
            Pick(best[2], best[3], bot, reason)
            for result, reason in _REASONS.items()
            if (best := self._best.get((bot, variant, result)))
        ]
        # A loss by its own forfeit is already there as its fault.
        return [
            pick
            for pick in found
            if all(pick.game.bots[fault.seat] != bot for fault in pick.game.faults)
        ][:2]

    def losses(self, owner: str, variant: str, meetings: Mapping[str, Meeting]) -> dict[str, Pick]:
        """A game that `owner` lost to each of the first opponents in `meetings`.

        It is one that was played out, if there is any.
        """
        found = [
            (other, Pick(lost[2], lost[3], owner, LOSS))
            for other in meetings
            if (lost := self._losses.get((owner, variant, other)))
        ]
        stronger = sum(meeting.score < 0.5 for meeting in meetings.values())
        return dict(found[: min(max(stronger, _FEWEST_LOSSES), _MOST_LOSSES)])
