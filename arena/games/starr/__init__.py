"""Starr: flip from either end of your pile, and surrender the wars not worth fighting."""

from collections.abc import Mapping, Sequence
from itertools import product
from random import Random
from typing import Any, ClassVar, Self, cast

from arena.games.cards import RANKS
from arena.games.cards.piles import PileRules, PileState, PileView, shown
from arena.games.chance import Chance
from arena.games.core import Deal, Event, RoundLimit, View, state_type
from arena.games.objects import joined, made_of_6

FIGHT_OR_SURRENDER = ("fight", "surrender")
# A pair for the two seats is at twice seat 0's number plus seat 1's, and is not made each round.
_ENDS = tuple(product(["top", "bottom"], repeat=2))
_MAY_DRAW_BOTTOM = tuple(product([True, False], repeat=2))
_CHOICES = tuple(product([("top",), ("top", "bottom")], repeat=2))


class StarrView(PileView, frozen=True):
    may_draw_bottom: bool
    """Whether the ban allows `bottom` at the next flip."""
    opponent_may_draw_bottom: bool


class StarrRules(PileRules, frozen=True, kw_only=True):
    """Starr. Flip the top or the bottom of your pile, and fight or surrender each war."""

    game: ClassVar[str] = "starr"
    view_type: ClassVar[type[View]] = StarrView
    presentation_type: ClassVar[Any] = "arena.games.starr.presentation:StarrPresentation"
    variants: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "starr-open": {"open_wars": True},
        "starr-free": {"free_draw": True},
    }

    open_wars: bool = False
    free_draw: bool = False
    max_rounds: RoundLimit = 5000

    def lay_out(self, deal: Deal, chance: Chance) -> "StarrState":
        return state_type(self, StarrRules, StarrState)(self, deal, chance)

    def sample(self, view: StarrView, rng: Random) -> "StarrState":
        return cast(StarrState, super().sample(view, rng))


class StarrState(PileState[StarrRules]):
    def __init__(self, rules: StarrRules, deal: Deal, chance: Chance) -> None:
        super().__init__(rules, deal, chance)
        self.may_draw_bottom: tuple[bool, ...] = (True, True)

    def start_round(self) -> None:
        self._offer_draw()

    def _offer_draw(self) -> None:
        self.decision = "draw"
        self.choices = _CHOICES[2 * self._has_bottom(0) + self._has_bottom(1)]

    def _has_bottom(self, seat: int) -> bool:
        return len(self.piles[seat]) > 1 if self.may_draw_bottom[seat] else False

    def play(self, moves: Sequence[str]) -> None:
        if self.decision == "draw":
            self._draw(moves)
        else:
            self._war(moves)

    def _draw(self, ends: Sequence[str]) -> None:
        drawn = (0 if ends[0] == "top" else 2) + (0 if ends[1] == "top" else 1)
        if not self.rules.free_draw:
            self.may_draw_bottom = _MAY_DRAW_BOTTOM[drawn]
        winner = self.flip(_ENDS[drawn])
        if winner is None:
            if self.stake(2):
                self.decision, self.choices = "war", (FIGHT_OR_SURRENDER, FIGHT_OR_SURRENDER)
        elif len(self.tables[0]) == 1:
            self.take(winner)
        else:
            self._take_war(winner)

    def _war(self, moves: Sequence[str]) -> None:
        self.tell(made_of_6(Event, "choice", self.round, None, (), tuple(moves), ""))
        if "surrender" not in moves:
            if self.stake(1) and self.can_lay():
                self._offer_draw()
        elif "fight" in moves:
            self._take_war(moves.index("fight"))
        else:
            heads = self.chance.coin()
            self.tell(Event("coin", self.round, note="heads" if heads else "tails"))
            self._take_war(0 if heads else 1)

    def _take_war(self, taker: int) -> None:
        own, other, face_up, face_down = self.tables[taker], self.tables[1 - taker], "", ""
        for index in range(len(own)):
            pair = joined(own[index], other[index])
            if index % 4:  # three face-down pairs lie between one flip and the next
                face_down = joined(face_down, pair)
            else:
                face_up = joined(face_up, pair)
        cards = joined(face_up, face_down)
        if self.rules.open_wars:
            cards = "".join(sorted(shown(cards), key=RANKS.index, reverse=True))
        self.take(taker, cards)

    def view(self, seat: int) -> StarrView:
        bans = self.may_draw_bottom[seat], self.may_draw_bottom[1 - seat]
        return StarrView(*(self.view_fields(seat) + bans))

    def restore(self, view: StarrView) -> None:
        own, other = view.may_draw_bottom, view.opponent_may_draw_bottom
        self.may_draw_bottom = (other, own) if view.seat else (own, other)
        if view.decision == "draw":
            self._offer_draw()
        else:
            super().restore(view)

    def copy(self) -> Self:
        clone = self.shallow_copy()
        clone.piles, clone.tables = self.piles[:], self.tables[:]
        return clone
