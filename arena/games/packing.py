"""Views of `smf` and `starr` as a few bytes each, for the way from the referee to a host.

Only a compiled state uses this. A test holds every unpacked view to the state's own `view`.
"""

from typing import Any

from msgspec.structs import astuple

from arena.compiled import compiled
from arena.games.cards.piles import MASK
from arena.games.core import Event, View
from arena.games.objects import index_in
from arena.games.smf import SmfState, SmfView
from arena.games.smf.sides import DISTINCT, KINDS, SIZE, spelled
from arena.games.starr import StarrState

_WORDS = (
    *("", "flip", "draw", "top", "bottom", "stake", "take", "upset", "pickup"),
    *("war", "choice", "fight", "surrender", "coin", "heads", "tails"),
    *map(chr, range(16, 128)),
)
"""Every decision, move, and kind and note of an event that comes before a view; then the cards."""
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
        return bytes(self._data[:size])

    def _event(self, event: Event) -> None:
        kind, round, whose, cards, moves, note = astuple(event)
        self._word(kind)
        self._number(round)
        self._byte(2 if whose is None else whose)
        self._words(cards)
        self._words(moves)
        self._word(note)

    def _smf(self, state: SmfState, seat: int) -> None:
        own, other = state.sides[seat], state.sides[1 - seat]
        self._byte(KINDS[own.hand])
        self._number(own.hand)
        self._number(own.reserve)
        self._number(other.may_hold)
        self._number(other.hand + other.reserve + other.unseen)
        self._byte(SIZE[other.hand])
        self._byte(SIZE[other.reserve])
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
            self._buffer *= 2
            self._data, self._size = self._buffer, len(self._buffer)
        self._number(count)

    def _byte(self, byte: int) -> None:
        self._data[self._at] = byte
        self._at += 1

    def _number(self, number: int) -> None:
        """One below 2**24, as are bags, rounds and counts of cards."""
        self._byte(number & 255)
        self._byte(number >> 8 & 255)
        self._byte(number >> 16)

    def _word(self, word: str) -> None:
        self._byte(ord(word[0]) if len(word) == 1 else index_in(_WORDS, word))

    def _words(self, words: tuple[str, ...]) -> None:
        self._count(len(words))
        for word in words:
            self._word(word)

    def _cards(self, cards: str) -> None:
        """Pack them as the seats know them."""
        self._count(len(cards))
        mask = MASK
        for card in cards:
            self._byte(mask[ord(card) & 127])


class Unpacker:
    """Yields the views that were packed, one at a time, so that few need be in memory."""

    __slots__ = ("_at", "_buffer", "_data", "_seat", "_view_type")

    def __init__(self, view_type: type[View], seat: int, data: bytes) -> None:
        self._view_type: Any = view_type
        self._seat, self._buffer, self._at = seat, data, 0
        self._data = self._buffer
        """In C, a bare pointer to it."""

    def __iter__(self) -> "Unpacker":
        return self

    def __next__(self) -> Any:
        if self._at == len(self._buffer):
            raise StopIteration
        count, decision, round = self._number(), self._word(), self._number()
        events = (self._event(),) if count == 1 else tuple([self._event() for _ in range(count)])
        if self._view_type is SmfView:
            return self._smf(decision, round, events)
        return self._starr(decision, round, events)

    def _event(self) -> Event:
        kind, round, seat = self._word(), self._number(), _SEATS[self._byte()]
        return Event(kind, round, seat, self._words(), self._words(), self._word())

    def _smf(self, decision: str, round: int, events: tuple[Event, ...]) -> Any:
        return self._view_type(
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
        return self._view_type(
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
            return self._word(), self._word()
        return tuple([self._word() for _ in range(count)]) if count else ()

    def _cards(self) -> str:
        size = self._number()
        self._at += size
        return self._data[self._at - size : self._at].decode("ascii") if size else ""


def packer_for(state: object) -> Packer | None:
    """A new packer, if there is one for this state's game."""
    return compiled(Packer)() if isinstance(state, SmfState | StarrState) else None


def unpacker(view_type: type[View], seat: int, data: bytes) -> Unpacker:
    return compiled(Unpacker)(view_type, seat, data)
