"""Classic War: a baseline with no choices."""

from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from arena.games.cards.piles import PileRules, PileState
from arena.games.chance import Chance
from arena.games.core import Deal


class WarRules(PileRules, frozen=True, kw_only=True):
    """Classic War. The higher card takes the table, and nobody has a choice."""

    game: ClassVar[str] = "war"

    face_down: Annotated[int, Meta(ge=0, le=10)] = 3
    pickup: Literal["shuffled", "winner_first", "seat_order"] = "shuffled"
    short_war: Literal["lose", "draw"] = "lose"

    @property
    def has_choices(self) -> bool:
        return False

    def lay_out(self, deal: Deal, chance: Chance) -> "WarState":
        return WarState(self, deal, chance)


class WarState(PileState[WarRules]):
    def start_round(self) -> None:
        self.decision, self.choices = "draw", (("top",), ("top",))

    def play(self, moves: Sequence[str]) -> None:
        while (winner := self.flip()) is None:
            if not (self.stake(self.rules.face_down) and self.can_lay()):
                return
        self.take(winner, self._picked_up(winner))

    def _picked_up(self, winner: int) -> str:
        first = winner if self.rules.pickup == "winner_first" else 0
        cards = self.tables[first] + self.tables[1 - first]
        return "".join(self.chance.shuffled(cards)) if self.rules.pickup == "shuffled" else cards

    def run_out(self, seats: Sequence[int]) -> None:
        if self.rules.short_war == "draw":
            self.finish("short_war")
        else:
            super().run_out(seats)
