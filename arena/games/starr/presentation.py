"""How Starr is shown and encoded."""

from array import array
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from math import fsum
from typing import Any

from arena.games.cards import DECK, RANKS, UNSEEN
from arena.games.cards.piles import shown
from arena.games.presentation import Group, PilePresentation
from arena.games.starr import StarrRules, StarrView

_STARTER = '''\
from arena import Bot, StarrView

LOW_TO_HIGH = "234567?89TJQKA"  # ? is a card that nobody has seen yet


class $class_name(Bot):
    """Flips the higher end of its pile, and fights every war."""

    games = $games

    def choose(self, view: StarrView) -> str:
        # Return one of view.legal: top or bottom at a draw, fight or surrender at a war.
        # Also see view.opponent_pile, .table, .opponent_may_draw_bottom and .events.
        if view.decision == "war":
            return "fight"
        top, bottom = view.pile[0], view.pile[-1]
        return "bottom" if LOW_TO_HIGH.index(bottom) > LOW_TO_HIGH.index(top) else "top"
'''

_WORTH = (0.1, 0.1, 0.1, 0.2, 0.3, 0.4, 0.6, 0.8, 1.1, 1.6, 2.3, 3.6, 7.0)
"""By how many ranks a card beats. No flip can take the best, so it is worth far more."""
_BOTTOM_WORTH = 0.7
_UNSEEN_HEIGHT = 5.5

_NEAR_TOP = 4  # a war that is fought reaches the fourth card
_FACES, _NO_CARD = RANKS + UNSEEN, " "
# Each card's numbers as bytes, so that a whole pile is one join.
_ONE_HOT = {c: array("f", [c == face for face in _FACES]).tobytes() for c in _FACES + _NO_CARD}
_BRIEF = {
    card: array("f", [(RANKS.find(card) + 1) / len(RANKS), card == UNSEEN]).tobytes()
    for card in _FACES + _NO_CARD
}


class StarrPresentation(PilePresentation[StarrRules]):
    best_bots = ("seer",)
    simple_bots = ("top",)
    starter = _STARTER

    def more(self, view: StarrView) -> Iterable[Group]:
        if not view.opponent_may_draw_bottom:
            yield Group("next flip", 1 - view.seat, text="must be the top")
        if not view.may_draw_bottom:
            yield Group("next flip", view.seat, text="must be the top")
        yield from self.added_to(StarrView, view)

    def habits(self, view: StarrView) -> Mapping[str, Collection[str]]:
        if view.legal == ("fight", "surrender"):
            return {"surrenders wars": ["surrender"], "fights wars": ["fight"]}
        if view.legal != ("top", "bottom"):  # a decision that a subclass has added
            return super().habits(view)
        ends = {"top": view.pile[0], "bottom": view.pile[-1]}
        heights = {end: self._heights[card] for end, card in ends.items()}
        target = self._heights[view.opponent_pile[0]]
        return {
            "flips the top of its pile": ["top"],
            "flips the bottom of its pile": ["bottom"],
            "flips its higher end": [e for e in ends if heights[e] == max(heights.values())],
            "flips its lower end": [e for e in ends if heights[e] == min(heights.values())],
            "flips the end that beats the opponent's top": [e for e in ends if heights[e] > target],
        }

    def worth(self, state: Any) -> Sequence[float]:
        ban_counts = not self.rules.free_draw
        return [
            fsum(map(self._worths.__getitem__, shown(pile))) + _BOTTOM_WORTH * (ban_counts and free)
            for pile, free in zip(state.piles, state.may_draw_bottom)
        ]

    @cached_property
    def _heights(self) -> dict[str, float]:
        """How many ranks each card beats."""
        beaten = {a: sum(self.rules.beats(a, b) for b in RANKS) for a in RANKS}
        return beaten | {UNSEEN: _UNSEEN_HEIGHT}

    @cached_property
    def _worths(self) -> dict[str, float]:
        return {card: _WORTH[min(int(self._heights[card]), len(_WORTH) - 1)] for card in RANKS}

    def actions(self) -> Sequence[str]:
        return "top", "bottom", "fight", "surrender"

    def encode(self, view: StarrView) -> Sequence[float]:
        """Trained weights depend on this layout, so it must never change."""
        piles, tables = (view.pile, view.opponent_pile), (view.table, view.opponent_table)
        deck = len(DECK)
        head = [
            view.decision == "draw",
            view.decision == "war",
            view.round / self.rules.max_rounds,
            view.may_draw_bottom,
            view.opponent_may_draw_bottom,
            *[min(len(place) / deck, 1) for place in piles + tables],  # a `start` can be longer
        ]
        ends = [_slots(pile, _NEAR_TOP) + _slots(pile[-1:], 1) for pile in piles]
        whole = [_slots(pile, deck) for pile in piles] + [_slots(t, deck // 2) for t in tables]
        numbers = array("f", head)
        for rows, places in (_ONE_HOT, ends), (_BRIEF, whole):
            numbers.frombytes(b"".join(map(rows.__getitem__, "".join(places))))
        return numbers


def _slots(pile: str, count: int) -> str:
    return pile[:count].ljust(count, _NO_CARD)
