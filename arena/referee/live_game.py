"""One game in the referee's hands."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from arena.games.core import Rules, View, result_points
from arena.isolation.faults import Cause
from arena.runs.lines import Fault, Game, game_id, winner_of
from arena.runs.replay import ReplayError, bot_seed, retrace, set_up


class LiveGame:
    __slots__ = (
        *("number", "rules", "seed", "variant", "deal", "bots", "start", "state"),
        *("moves", "step", "faults", "failing"),
    )

    def __init__(
        self, number: int, rules: Rules, seed: str, variant: str, deal: int, bots: tuple[str, ...]
    ) -> None:
        self.number = number
        """What hosts know it by, from 1."""
        self.rules, self.seed, self.variant, self.deal, self.bots = rules, seed, variant, deal, bots
        self.start, self.state = set_up(rules, seed, variant, deal)
        self.moves: list[list[str]] = [[] for _ in bots]
        self.step = [""] * len(bots)
        """The answers gathered so far for this step."""
        self.faults: list[Fault] = []
        self.failing: list[int] = []

    def seed_for(self, seat: int) -> bytes:
        return bot_seed(self.seed, self.variant, self.deal, self.bots, seat)

    def blame(self, seat: int, cause: Cause) -> None:
        """The seat forfeits once every other has answered at this step."""
        self.faults.append(cause.as_fault(seat, self.state.round))
        self.failing.append(seat)

    def forfeit(self) -> None:
        failing, self.failing = self.failing, []
        self.state.forfeit(failing)

    def past_views(self, seat: int) -> Iterator[View]:
        """The views that `seat` has answered, worked out again so that none need be kept."""
        if not self.moves[seat]:
            return
        _, state = set_up(self.rules, self.seed, self.variant, self.deal)
        turns = retrace(state, self.moves, {fault.seat for fault in self.faults})
        with suppress(ReplayError):  # the moves end where the game stands now
            yield from islice((v for v, _ in turns if v.seat == seat), len(self.moves[seat]))

    def record(self, rotation: int, hashes: Sequence[str]) -> Game:
        state = self.state
        assert state.places is not None and state.end is not None
        return Game(
            game_id(self.variant, self.deal, rotation, self.bots, hashes),
            self.variant,
            self.deal,
            rotation,
            self.bots,
            tuple(hashes),
            state.places,
            winner_of(state.places),
            state.round,
            state.end,
            tuple(self.faults),
            result_points(state),
            self.start,
            self.moves,
        )
