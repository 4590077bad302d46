"""The formats that ignore results: everyone meets everyone, or challengers meet a field."""

from collections.abc import Iterator, Sequence
from math import comb
from typing import Annotated, ClassVar

from msgspec import Meta

from arena.errors import unknown
from arena.formats.base import Field, Format, Pairing, balanced_tables, seated
from arena.text import some_of


class RoundRobin(Format, frozen=True, kw_only=True):
    """Every bot meets every other."""

    name: ClassVar[str] = "round-robin"

    max_tables: Annotated[int, Meta(ge=1)] | None = None
    """With three seats or more, the most tables to play. Beyond it they are sampled."""
    self_play: bool = False
    """Whether each bot also meets copies of itself."""

    def check(self, field: Field) -> None:
        if field.seats > 2:
            _check_cap(self.max_tables, len(field.bots), field.seats)

    def schedule(self, field: Field) -> Iterator[Sequence[Pairing]]:
        possible = comb(len(field.bots), field.seats)
        cap = possible if field.seats == 2 else self.max_tables or _usual_cap(len(field.bots))
        tables = balanced_tables(field.bots, field.seats, cap, field.rng)
        if len(tables) < possible:
            field.outcome.notes.append(
                f"A sample of {len(tables):,} of the {possible:,} possible tables, "
                "with every bot seated equally often."
            )
        pairings = [field.pair(seated(table, field.secret)) for table in tables]
        if self.self_play:
            field.outcome.notes.append(
                "Each bot also meets itself, as one more opponent. Such a game counts once for "
                "each seat."
            )
            pairings += [Pairing((bot,) * field.seats, range(field.deals)) for bot in field.bots]
        yield pairings


class Gauntlet(Format, frozen=True, kw_only=True):
    """Each challenger meets the same field, and never another challenger."""

    name: ClassVar[str] = "gauntlet"

    challengers: tuple[str, ...] = ()
    """By default every bot outside `field` or, without that, the config's first bot."""
    field: tuple[str, ...] = ()
    """By default every bot that is not a challenger."""
    max_tables: Annotated[int, Meta(ge=1)] | None = None
    """With three seats or more, the most tables for one challenger."""

    def check(self, field: Field) -> None:
        for bot in self.challengers + self.field:
            if bot not in field.entered:
                raise ValueError(unknown("bot", bot, field.entered))
            if bot in self.challengers and bot in self.field:
                raise ValueError(f"{bot} cannot be both a challenger and in the field")
        challengers, others = self._sides(field)
        if idle := [bot for bot in field.bots if bot not in challengers and bot not in others]:
            raise ValueError(
                f"{idle[0]} is neither a challenger nor in the field; "
                "give only one of the two lists, and every other bot takes the other side"
            )
        if not challengers:
            raise ValueError("no challenger plays this variant")
        if len(others) < field.seats - 1:
            raise ValueError(
                f"a game of {field.seats} seats needs a field of at least {field.seats - 1} "
                f"beside the challengers, and {len(others)} of the field play it"
            )
        if field.seats > 2:
            _check_cap(self.max_tables, len(others), field.seats - 1)

    def schedule(self, field: Field) -> Iterator[Sequence[Pairing]]:
        challengers, others = self._sides(field)
        cap = len(others) if field.seats == 2 else self.max_tables or _usual_cap(len(others))
        tables = balanced_tables(others, field.seats - 1, cap, field.rng)
        field.outcome.details["challengers"] = challengers
        field.outcome.notes.append(
            f"The field is {some_of(others)}. Challengers are ranked among themselves by how they "
            "do against it. The 95% ranges are wide, as they allow for the pairs that never met."
        )
        yield [
            field.pair(seated((bot, *table), field.secret))
            for bot in challengers
            for table in tables
        ]

    def _sides(self, field: Field) -> tuple[list[str], list[str]]:
        """The challengers and the field, as far as they play this variant."""
        bots = sorted(field.bots)
        named = self.challengers or (() if self.field else field.entered[:1])
        challengers = [bot for bot in bots if (bot in named if named else bot not in self.field)]
        others = [bot for bot in bots if (bot in self.field if self.field else bot not in named)]
        return challengers, others


def _usual_cap(bots: int) -> int:
    return max(100, 4 * bots)


def _check_cap(cap: int | None, bots: int, seats: int) -> None:
    least = min(bots, comb(bots, seats))
    if cap is not None and cap < least:
        raise ValueError(f"max_tables must be at least {least} to seat {bots} bots equally often")
