"""How a game of two face-down piles is shown. It is apart from `piles`, which hosts import."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from arena.games.cards import RANKS
from arena.games.cards.piles import P, PileState, PileView, shown
from arena.games.presentation import Group, Presentation

_PILE = "pile, top first"


class PilePresentation(Presentation[P]):
    """Draws both piles and both tables, and then what `more` adds."""

    def table(self, view: Any) -> Iterable[Group]:
        if not isinstance(view, PileView):
            yield from super().table(view)
            return
        own, other = view.seat, 1 - view.seat
        yield Group(_PILE, other, view.opponent_pile)
        yield Group("table", other, view.opponent_table, played=True)
        yield Group("table", own, view.table, played=True)
        yield Group(_PILE, own, view.pile)
        yield from self.more(view)

    def more(self, view: Any) -> Iterable[Group]:
        return self.added_to(PileView, view)

    def open_table(self, state: PileState[P]) -> Iterable[Group]:
        for group in super().open_table(state):
            if group.label == _PILE and group.seat is not None:
                yield Group(_PILE, group.seat, shown(state.piles[group.seat]))
            else:
                yield group

    def worth(self, state: PileState[P]) -> Sequence[float]:
        return [sum(map(self._worths.__getitem__, shown(pile))) for pile in state.piles]

    @cached_property
    def _worths(self) -> dict[str, int]:
        return {a: 1 + sum(self.rules.beats(a, b) for b in RANKS) for a in RANKS}
