"""A game of release 0.2.0 that takes a card out of its deal before the first choice."""

from typing import ClassVar

import arena


class BurnRules(arena.StarrRules, frozen=True, kw_only=True):
    """Starr, with the bottom card of each pile put away."""

    game: ClassVar[str] = "burn"
    variants: ClassVar = {}

    def deal(self, chance):
        return [list(pile) for pile in super().deal(chance)]

    def lay_out(self, deal, chance):
        for pile in deal:
            pile.pop()
        return super().lay_out(deal, chance)


@arena.hookimpl
def arena_games():
    return [BurnRules]
