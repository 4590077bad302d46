"""Views of `smf` and `starr` as a few bytes each, for the way from the referee to a host.

Only a compiled state uses this. A test holds every unpacked view to the state's own `view`.
"""

from collections.abc import Callable
from itertools import product
from typing import Any

from arena.compiled import compiled
from arena.games.core import Event, View
from arena.games.objects import (
    between,
    field_of_6,
    index_in,
    letter,
    made_of_6,
    made_of_11,
    made_of_13,
    read_text,
    write_masked,
)
from arena.games.smf import SmfState, SmfView
from arena.games.smf.sides import DISTINCT, kinds_of, size_of, spelled
from arena.games.starr import StarrState, StarrView

_WORDS = (
    *("", "top", "bottom", "flip", "draw", "stake", "take", "upset", "pickup"),
    *("war", "choice", "fight", "surrender", "coin", "heads", "tails"),
    *map(chr, range(16, 128)),
)
"""Every decision, move, and kind and note of an event that comes before a view; then the cards."""
_ENDS = tuple(product(_WORDS[:3], repeat=2))
"""Nearly every view of `starr` has two of these, so they are made once."""
_SEATS = (0, 1, None)
_ROOM = 128
"""Enough bytes for an event or a view, apart from a list of cards."""


class Packer:
    __slots__ = ("_at", "_buffer", "_data", "_size")

    def __init__(self) -> None:
        self._buffer, self._at = bytearray(4 * _ROOM), 0
        self._size = len(self._buffer)
        self._data = self._buffer
        """In C, a bare pointer to it. So no write may come more than `_ROOM` after a `_count`."""

    def add(self, state: Any, seat: int) -> None:
        events = state.seen[seat]
        self._count(len(events))
        self._byte(seat)
        self._word(state.decision)
        self._number(state.round)
        for event in events:
            self._event(event)
        if isinstance(state, SmfState):
            self._smf(state, seat)
        else:
            self._starr(state, seat)

    def packed(self) -> bytes:
        """Take out all that has been added."""
        size, self._at = self._at, 0
        return between(self._data, 0, size)

    def _event(self, event: Event) -> None:
        self._word(field_of_6(event, 0))
        self._number(field_of_6(event, 1))
        self._byte(index_in(_SEATS, field_of_6(event, 2)))
        self._words(field_of_6(event, 3))
        self._words(field_of_6(event, 4))
        self._word(field_of_6(event, 5))

    def _smf(self, state: SmfState, seat: int) -> None:
        own, other = state.sides[seat], state.sides[1 - seat]
        self._byte(kinds_of(own.hand))
        self._number(own.hand)
        self._number(own.reserve)
        self._number(other.may_hold)
        self._number(other.hand + other.reserve + other.unseen)
        self._byte(size_of(other.hand))
        self._byte(size_of(other.reserve))
        self._cards(own.table)
        self._cards(other.shown)

    def _starr(self, state: StarrState, seat: int) -> None:
        self._words(state.choices[seat])
        self._cards(state.piles[seat])
        self._cards(state.piles[1 - seat])
        self._cards(state.tables[seat])
        self._cards(state.tables[1 - seat])
        self._byte(state.may_draw_bottom[seat])
        self._byte(state.may_draw_bottom[1 - seat])

    def _count(self, count: int) -> None:
        """Pack how many things follow, and make room for that many bytes and a few more."""
        while self._at + count + _ROOM > self._size:
            self._grow()
        self._number(count)

    def _grow(self) -> None:
        self._buffer *= 2
        self._data, self._size = self._buffer, len(self._buffer)

    def _byte(self, byte: int) -> None:
        self._data[self._at] = byte
        self._at += 1

    def _number(self, number: int) -> None:
        """One below 2**24, as are bags, rounds and counts of cards."""
        data, at = self._data, self._at
        data[at], data[at + 1], data[at + 2] = number & 255, number >> 8 & 255, number >> 16
        self._at = at + 3

    def _word(self, word: str) -> None:
        self._byte(letter(word) or index_in(_WORDS, word))

    def _words(self, words: tuple[str, ...]) -> None:
        self._count(len(words))
        for word in words:
            self._word(word)

    def _cards(self, cards: str) -> None:
        """Pack them as the seats know them."""
        self._count(len(cards))
        write_masked(self._data, self._at, cards)
        self._at += len(cards)


class Unpacker:
    """Yields the views that were packed, one at a time, so that few need be in memory."""

    __slots__ = ("_at", "_buffer", "_data", "_seat", "_view_type")

    def __init__(self, view_type: type[View]) -> None:
        self._view_type: Any = view_type
        self._seat = 0
        self.read(b"")

    def read(self, data: bytes) -> "Unpacker":
        self._buffer, self._at = data, 0
        self._data = self._buffer
        """In C, a bare pointer to it."""
        return self

    def __iter__(self) -> "Unpacker":
        return self

    def __next__(self) -> Any:
        if self._at == len(self._buffer):
            raise StopIteration
        count, self._seat = self._number(), self._byte()
        decision, round = self._word(), self._number()
        events = (self._event(),) if count == 1 else tuple([self._event() for _ in range(count)])
        if self._view_type is SmfView:
            return self._smf(decision, round, events)
        return self._starr(decision, round, events)

    def _event(self) -> Event:
        kind, round, seat = self._word(), self._number(), _SEATS[self._byte()]
        return made_of_6(Event, kind, round, seat, self._words(), self._words(), self._word())

    def _smf(self, decision: str, round: int, events: tuple[Event, ...]) -> Any:
        return made_of_13(
            SmfView,
            self._seat,
            decision,
            DISTINCT[self._byte()],
            round,
            events,
            spelled(self._number()),
            spelled(self._number()),
            spelled(self._number()),
            spelled(self._number()),
            self._byte(),
            self._byte(),
            self._cards(),
            self._cards(),
        )

    def _starr(self, decision: str, round: int, events: tuple[Event, ...]) -> Any:
        return made_of_11(
            StarrView,
            self._seat,
            decision,
            self._words(),
            round,
            events,
            self._cards(),
            self._cards(),
            self._cards(),
            self._cards(),
            self._byte() == 1,
            self._byte() == 1,
        )

    def _byte(self) -> int:
        self._at += 1
        return self._data[self._at - 1]

    def _number(self) -> int:
        low, middle, high = self._byte(), self._byte(), self._byte()
        return low | middle << 8 | high << 16

    def _word(self) -> str:
        return _WORDS[self._byte()]

    def _words(self) -> tuple[str, ...]:
        count = self._number()
        if count == 2:
            first, second = self._byte(), self._byte()
            if first < 3 and second < 3:
                return _ENDS[3 * first + second]
            return _WORDS[first], _WORDS[second]
        return tuple([self._word() for _ in range(count)]) if count else ()

    def _cards(self) -> str:
        size = self._number()
        self._at += size
        return read_text(self._data, self._at - size, size) if size else ""


def packer_for(state: object) -> Packer | None:
    """A new packer, if there is one for this state's game."""
    return compiled(Packer)() if isinstance(state, SmfState | StarrState) else None


def unpacker_for(view_type: type[View]) -> Callable[[bytes], Unpacker]:
    return compiled(Unpacker)(view_type).read
