"""Views of Sporadic Missile Fire as a few bytes each, for the way from the referee to a host.

Only a compiled state uses this. A test holds every unpacked view to `SmfState.view`.
"""

from typing import Any

from arena.games.core import Event, View
from arena.games.smf.sides import DISTINCT, KINDS, SIZE, spelled

_WORDS = ("flip", "", "stake", "upset", "pickup", "take")
"""Every decision, and every kind and note of an event that comes before a view."""
_SEATS = (0, 1, None)
_ROOM = 128
"""Enough bytes for an event, or for a view without its events."""


class Packer:
    __slots__ = ("_at", "_data")

    def __init__(self) -> None:
        self._data, self._at = bytearray(4 * _ROOM), 0

    def add(self, state: Any, seat: int) -> None:
        own, other, events = state.sides[seat], state.sides[1 - seat], state.seen[seat]
        while self._at + (len(events) + 1) * _ROOM > len(self._data):
            self._data *= 2
        self._word(state.decision)
        self._number(state.round)
        self._number(len(events))
        for event in events:
            self._word(event.kind)
            self._number(event.round)
            whose = event.seat
            self._byte(2 if whose is None else whose)
            cards = event.cards
            self._byte(len(cards))
            for card in cards:
                self._byte(ord(card))
            self._word(event.note)
        self._number(own.hand)
        self._number(own.reserve)
        self._number(other.may_hold)
        self._number(other.hand + other.reserve + other.unseen)
        self._byte(SIZE[other.hand])
        self._byte(SIZE[other.reserve])
        self._text(own.table)
        self._text(other.shown)

    def packed(self) -> bytes:
        return bytes(self._data[: self._at])

    def _byte(self, byte: int) -> None:
        self._data[self._at] = byte
        self._at += 1

    def _number(self, number: int) -> None:
        self._byte(number & 255)
        self._byte(number >> 8 & 255)
        self._byte(number >> 16)

    def _word(self, word: str) -> None:
        for index, known in enumerate(_WORDS):
            if known is word:  # as it is whenever Python has interned both
                self._byte(index)
                return
        self._byte(_WORDS.index(word))

    def _text(self, cards: str) -> None:
        self._byte(len(cards))
        for card in cards:
            self._byte(ord(card))


class Unpacker:
    """Yields the views that were packed, one at a time, so that few need be in memory."""

    __slots__ = ("_at", "_data", "_seat", "_view_type")

    def __init__(self, view_type: type[View], seat: int, data: bytes) -> None:
        self._view_type: Any = view_type
        self._seat, self._data, self._at = seat, data, 0

    def __iter__(self) -> "Unpacker":
        return self

    def __next__(self) -> Any:
        if self._at == len(self._data):
            raise StopIteration
        decision, round = _WORDS[self._byte()], self._number()
        count = self._number()
        events = (self._event(),) if count == 1 else tuple([self._event() for _ in range(count)])
        hand = self._number()
        return self._view_type(
            self._seat,
            decision,
            DISTINCT[KINDS[hand]],
            round,
            events,
            spelled(hand),
            spelled(self._number()),
            spelled(self._number()),
            spelled(self._number()),
            self._byte(),
            self._byte(),
            self._text(self._byte()),
            self._text(self._byte()),
        )

    def _event(self) -> Event:
        kind, round, seat = _WORDS[self._byte()], self._number(), _SEATS[self._byte()]
        count = self._byte()
        cards = (chr(self._byte()), chr(self._byte())) if count == 2 else tuple(self._text(count))
        return Event(kind, round, seat, cards, (), _WORDS[self._byte()])

    def _byte(self) -> int:
        self._at += 1
        return self._data[self._at - 1]

    def _number(self) -> int:
        low, middle = self._byte(), self._byte()
        return low | middle << 8 | self._byte() << 16

    def _text(self, size: int) -> str:
        self._at += size
        return self._data[self._at - size : self._at].decode("ascii") if size else ""
