"""The default table: what a view's fields mean, worked out from a few random games."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from random import Random
from typing import Any

from msgspec import Struct

from arena.games.cards import UNSEEN
from arena.games.chance import Chance
from arena.games.core import Points, Rules, View

_DEALS = 100
_GAMES = 4
_STEPS = 3000
_STEPS_LOOKED_AT = 60
_ROLES = ("leader", "dealer", "turn")
_OPPONENT = "opponent_"


class Group(Struct, frozen=True, array_like=True, omit_defaults=True):
    """One labelled thing on the table: some cards, a text, or with neither a badge."""

    label: str
    seat: int | None = None
    """Whose it is; None for the middle of the table."""
    cards: Sequence[str] | None = None
    """With `?` for a card that is not seen."""
    text: str = ""
    size: int | None = None
    """If given, the group has this many cards, from among `cards`."""
    played: bool = False
    """Whether these were laid in this round. The viewer draws those from the events if it can."""


class Layout:
    """One view cannot tell a hand of two cards from a card for each seat, but many can."""

    def __init__(self, rules: Rules) -> None:
        self._seats = rules.seats
        self._deck = {UNSEEN}
        self._moments: list[tuple[list[View], Sequence[int]]] = []
        self._endings: list[tuple[View, Points]] = []
        if rules.has_choices:
            with suppress(Exception):  # a game need not make a view for a seat that is not asked
                self._watch(rules)
        self._fields = rules.view_type.__struct_fields__[len(View.__struct_fields__) :]
        self._shared = self._where(lambda values, _: values.count(values[0]) == len(values))
        self._by_seat = self._where(
            lambda values, _: all(isinstance(v, tuple) and len(v) == rules.seats for v in values)
        )
        self._cards = self._where(
            lambda values, _: all(self._cards_in(value) is not None for value in values)
        )
        self._seat_numbers = self._where(lambda values, _: values[0] in range(rules.seats))
        self._sizes = self._where(lambda values, held: values[0] == tuple(held))
        self._hands = self._where(
            lambda values, held: [len(self._cards_in(v) or ()) for v in values] == list(held)
        )
        self._points = [
            field
            for field in self._shared
            if self._endings and all(_same(getattr(v, field), end) for v, end in self._endings)
        ]

    def _watch(self, rules: Rules) -> None:
        rng = Random(0)
        for _ in range(_DEALS):  # one deal may leave cards out
            self._deck.update(*rules.deal(Chance.from_rng(rng)))
        for _ in range(_GAMES):
            state = rules.new_game(rng)
            for step in range(_STEPS):
                if state.places is not None:
                    break
                if step < _STEPS_LOOKED_AT:
                    views = list(map(state.view, range(rules.seats)))
                    self._moments.append((views, tuple(state.held())))
                state.step([rng.choice(legal) if legal else None for legal in state.choices])
            if state.final_points:
                self._endings.append((state.view(0), state.final_points))

    def _where(self, holds: Callable[[list[Any], Sequence[int]], bool]) -> list[str]:
        """The fields of which `holds` is always true, given each seat's value and cards held."""
        return [
            field
            for field in (self._fields if self._moments else ())
            if all(holds([getattr(v, field) for v in views], held) for views, held in self._moments)
        ]

    def _cards_in(self, value: object) -> list[str] | None:
        """The cards in `value`, or None if it holds something else."""
        if value is None:
            return []
        if isinstance(value, str):
            return [value] if value in self._deck else [*value] if {*value} <= self._deck else None
        if not isinstance(value, tuple):
            return None
        parts = list(map(self._cards_in, value))
        return None if None in parts else list(chain(*filter(None, parts)))

    def points(self, view: View) -> Sequence[float] | None:
        return getattr(view, self._points[0]) if self._points else None

    def groups(self, view: Any, fields: Sequence[str]) -> Iterator[Group]:
        for field in fields:
            value, label = getattr(view, field), field.replace("_", " ")
            if field in self._sizes and self._hands:
                hand = self._hands[0].replace("_", " ")
                for seat, size in enumerate(value):
                    if seat != view.seat:
                        yield Group(hand, seat, UNSEEN * size)
            elif field in self._by_seat and field in self._shared:
                yield from (self._group(field, label, s, part) for s, part in enumerate(value))
            elif field in _ROLES and field in self._seat_numbers and value in range(self._seats):
                yield Group(label, value)
            elif field in self._shared:
                yield self._group(field, label, None, value)
            elif field.startswith(_OPPONENT) and self._seats == 2:
                yield self._group(field, label[len(_OPPONENT) :], 1 - view.seat, value)
            else:
                yield self._group(field, label, view.seat, value)

    def _group(self, field: str, label: str, seat: int | None, value: object) -> Group:
        if field in self._cards and (cards := self._cards_in(value)) is not None:
            return Group(label, seat, cards, played="table" in field)
        return Group(label, seat, text=_as_text(value))


def _same(value: object, points: Points) -> bool:
    if not (isinstance(value, tuple) and len(value) == len(points)):
        return False
    return all(final in (None, shown) for shown, final in zip(value, points))


def _as_text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, tuple | list):
        return ", ".join(map(_as_text, value)) or "none"
    return "none" if value in (None, "") else str(value)
