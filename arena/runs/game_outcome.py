"""How a game went for one seat."""

from collections.abc import Sequence
from enum import StrEnum


class GameOutcome(StrEnum):
    WIN = "win"
    DRAW = "draw"
    LOSS = "loss"


def outcome_for(places: Sequence[int], seat: int) -> GameOutcome:
    """First place alone is a win, and first place shared is a draw."""
    if places[seat] > 1:
        return GameOutcome.LOSS
    return GameOutcome.WIN if places.count(1) == 1 else GameOutcome.DRAW
