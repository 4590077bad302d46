"""Everyone meets everyone."""

from collections.abc import Iterator, Sequence
from math import comb
from typing import Annotated, ClassVar

from msgspec import Meta

from arena.formats.base import Field, Format, Pairing
from arena.formats.seating import balanced_tables, check_cap, seated, usual_cap


class RoundRobin(Format, frozen=True, kw_only=True):
    """Every bot meets every other over the same deals."""

    name: ClassVar[str] = "round-robin"

    max_tables: Annotated[int, Meta(ge=1)] | None = None
    """With three seats or more, the most tables to play. Beyond it they are sampled."""

    def check(self, field: Field) -> None:
        if field.seats > 2:
            check_cap(self.max_tables, len(field.bots), field.seats)

    def schedule(self, field: Field) -> Iterator[Sequence[Pairing]]:
        possible = comb(len(field.bots), field.seats)
        cap = possible if field.seats == 2 else self.max_tables or usual_cap(len(field.bots))
        tables = balanced_tables(field.bots, field.seats, cap, field.rng)
        if len(tables) < possible:
            field.outcome.notes.append(
                f"A sample of {len(tables):,} of the {possible:,} possible tables, "
                "with every bot seated equally often."
            )
        yield [field.pair(seated(table)) for table in tables]
