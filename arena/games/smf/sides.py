"""One seat's cards in Sporadic Missile Fire, and how much of them its opponent can work out.

A handful of cards is a bag: an int with one base-9 digit for each rank's count. So cards are moved
with `+` and `-`, and what a bag holds is found by indexing a table.
"""

from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from itertools import product
from operator import getitem
from random import Random
from typing import Any

from arena.compiled import compiled
from arena.games.cards import UNSEEN
from arena.games.objects import joined

RANKS = "9TJQKA"
ONE: dict[str, int] = {rank: 9**index for index, rank in enumerate(RANKS)}
"""The bag that holds just this card."""

_COUNTS = [counts[::-1] for counts in product(range(9), repeat=3)]
"""For half a bag, how many it has of each of its three ranks."""


def _spellings(ranks: str) -> list[str]:
    return [ranks[0] * a + ranks[1] * b + ranks[2] * c for a, b, c in _COUNTS]


def _table(low: list[int], high: list[int]) -> bytes:
    """For every bag, a figure for its low half plus one for its high half."""
    rows = {plus: bytes([figure + plus for figure in low]) for plus in set(high)}
    return b"".join([rows[plus] for plus in high])


_LOW, _HIGH = _spellings(RANKS[:3]), _spellings(RANKS[3:])
_SPELLED: list[str | None] = [None] * 729**2
"""By bag, for the plain Python. A dict or `lru_cache` is slower than spelling it again."""
_SIZES = [a + b + c for a, b, c in _COUNTS]
_BITS = [(a > 0) + 2 * (b > 0) + 4 * (c > 0) for a, b, c in _COUNTS]
_BARS = [(2**a - 1) | (2**b - 1) << 8 | (2**c - 1) << 16 for a, b, c in _COUNTS]
"""Each count as a row of that many bits, so that `|` gives the greater of two."""
_HALF_OF = {bars: half for half, bars in enumerate(_BARS)}

_entry: Callable[[bytes, int], int] = getitem
size_of = partial(_entry, _table(_SIZES, _SIZES))
"""How many cards a bag has."""
kinds_of = partial(_entry, _table(_BITS, [8 * bits for bits in _BITS]))
"""A bit for each rank that a bag has."""
DISTINCT = [tuple(r for i, r in enumerate(RANKS) if kinds >> i & 1) for kinds in range(64)]
"""Those ranks, lowest first."""


def bag(cards: Iterable[str]) -> int:
    total = 0
    for card in cards:
        total += ONE[card]
    return total


def spelled(cards: int) -> str:
    """A bag's cards, lowest first."""
    text = _SPELLED[cards]
    if text is None:
        text = _SPELLED[cards] = _LOW[cards % 729] + _HIGH[cards // 729]
    return text


def merged(bags: Iterable[int]) -> int:
    """The smallest bag that holds each of `bags`."""
    low = high = 0
    for cards in bags:
        low |= _BARS[cards % 729]
        high |= _BARS[cards // 729]
    return _HALF_OF[low] + 729 * _HALF_OF[high]


Doubts = tuple[int, ...]


class Side:
    """One seat's hand, reserve and table. The ints are bags."""

    __slots__ = ("doubts", "hand", "laid", "may_hold", "reserve", "shown", "table", "unseen")

    def __init__(
        self,
        hand: int,
        may_hold: int,
        reserve: int = 0,
        table: str = "",
        shown: str = "",
        unseen: int = 0,
        doubts: Doubts = (),
    ) -> None:
        self.hand = hand
        self.may_hold = may_hold
        """The cards that the opponent cannot rule out of the hand."""
        self.reserve = reserve
        self.table = table
        self.laid = bag(table)
        """The table as a bag."""
        self.shown = shown
        """The table as the opponent sees it."""
        self.unseen = unseen
        """The stakes on the table that the opponent has not seen."""
        self.doubts = doubts
        """After a pickup with unseen stakes on the table, the bags that it could have been."""

    def __reduce__(self) -> tuple[object, ...]:
        cards = self.hand, self.may_hold, self.reserve, self.table, self.shown, self.unseen
        return _side, (*cards, self.doubts)

    def copy(self) -> "Side":
        return Side(
            self.hand, self.may_hold, self.reserve, self.table, self.shown, self.unseen, self.doubts
        )

    def show(self, card: str) -> int:
        """Take `card` from the hand, in the opponent's sight. Returns it as a bag."""
        one = ONE[card]
        self.hand -= one
        if self.doubts:
            self._rule_out(one)
        else:  # the same, without a call
            self.may_hold -= one
        return one

    def lay_face_up(self, card: str) -> None:
        self.laid += self.show(card)
        self.table, self.shown = joined(self.table, card), joined(self.shown, card)

    def lay_face_down(self, card: str) -> None:
        one = ONE[card]
        self.hand -= one
        self.laid += one
        self.table, self.shown = joined(self.table, card), joined(self.shown, UNSEEN)
        self.unseen += one

    def clear_table(self) -> int:
        """Returns what lay there."""
        laid = self.laid
        self.table = self.shown = ""
        self.laid = self.unseen = 0
        return laid

    def pick_up(self) -> None:
        if self.unseen and (self.doubts or self.may_hold != self.unseen):
            pools = self.doubts or (self.may_hold,)
            self._narrow_to(_pickups(self.reserve + self.unseen, pools, size_of(self.unseen)))
        else:
            self.doubts, self.may_hold = (), self.reserve
        self.hand, self.reserve = self.reserve, 0

    def show_stakes(self) -> None:
        if not self.reserve:  # then all that the opponent knows it to own is in the hand
            self.may_hold, self.doubts = self.hand, ()
        else:
            for card in spelled(self.unseen):
                self._rule_out(ONE[card])

    def _rule_out(self, one: int) -> None:
        """Let the opponent see that the card `one` has left the hand."""
        if self.doubts:
            self._narrow_to(
                tuple([hand - one for hand in self.doubts if kinds_of(hand) & kinds_of(one)])
            )
        else:
            self.may_hold -= one

    def _narrow_to(self, hands: Doubts) -> None:
        self.doubts, self.may_hold = hands if len(hands) > 1 else (), merged(hands)


def _side(*fields: Any) -> Side:
    """For pickles, which must not name the compiled class."""
    return compiled(Side)(*fields)


def own_side(view: Any, stakes: int, open_wars: bool) -> Side:
    """The side of the seat that has `view`."""
    hand, table = bag(view.hand), str(view.table)
    own = Side(hand, hand, bag(view.reserve), table, table)
    if table and not open_wars:
        own.shown = "".join([UNSEEN if i % (stakes + 1) else c for i, c in enumerate(table)])
        own.unseen = own.laid - bag(table[:: stakes + 1])
        own.may_hold += own.unseen
    return own


def guessed_side(view: Any, rng: Random) -> Side:
    """The other side, with what `view` hides of it placed at random."""
    may_hold, cards = bag(view.opponent_may_hold), bag(view.opponent_cards)
    doubtful, others = list(spelled(may_hold)), list(spelled(cards - may_hold))
    rng.shuffle(doubtful)
    rng.shuffle(others)
    hand = bag(doubtful[: view.opponent_hand_size])
    not_in_hand = iter(doubtful[view.opponent_hand_size :] + others)
    table = "".join([next(not_in_hand) if c == UNSEEN else c for c in view.opponent_table])
    reserve = bag(not_in_hand)
    return Side(hand, may_hold, reserve, table, str(view.opponent_table), cards - hand - reserve)


def _pickups(cards: int, pools: Doubts, stakes: int) -> Doubts:
    """What a seat that owns `cards` may have picked up, having staked from one of `pools`."""
    staked: set[int] = set()
    for pool in pools:
        staked.update(_parts(pool, stakes))
    return tuple([cards - part for part in staked])


@lru_cache(8192)
def _parts(cards: int, size: int) -> tuple[int, ...]:
    """Every bag of `size` cards that can be taken from `cards`."""
    if not size:
        return (0,)
    ones = [ONE[rank] for rank in DISTINCT[kinds_of(cards)]]
    return tuple({one + rest for one in ones for rest in _parts(cards - one, size - 1)})
