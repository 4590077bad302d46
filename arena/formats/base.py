"""What a format is given, and what it gives back."""

from collections.abc import Callable, Iterator, Sequence
from random import Random
from typing import Any, ClassVar

from msgspec import Struct

from arena.ratings.scale import half_points

Seating = tuple[str, ...]
Places = tuple[int, ...]


class Pairing(Struct, frozen=True):
    """Bots that meet over a run of deals, each deal played once for each rotation of the seats."""

    bots: Seating
    deals: range

    def seating(self, rotation: int) -> Seating:
        return self.bots[rotation:] + self.bots[:rotation]


class Outcome(Struct):
    """What a format has to tell beyond the games. It fills this in as it goes."""

    places: dict[str, int] = {}
    """Set by a format whose own rules, not the ratings, decide the order. 1 is first."""
    columns: dict[str, dict[str, float]] = {}
    """Figures to show beside the ratings: for each heading, a value by bot."""
    verdict: str = ""
    """Set by a format with a test of its own, to stand in place of the ratings' sentence."""
    notes: list[str] = []
    details: dict[str, Any] = {}
    """Plain data for standings.json, such as a ladder's `course` or a knockout's `bracket`."""


class Field:
    """The bots that play one variant, and their results so far."""

    def __init__(
        self,
        bots: Sequence[str],
        seats: int,
        deals: int,
        rng: Random,
        *,
        adaptive: bool,
        places: Callable[[Seating, int, int], Places | None],
        entered: Sequence[str] = (),
        variant: str = "",
    ) -> None:
        self.variant = variant
        """Its name."""
        self.bots = tuple(bots)
        """In the config's order."""
        self.entered = tuple(entered or bots)
        """Every bot of the run, also those that sit this variant out."""
        self.seats = seats
        self.deals = deals
        """The config's `deals`."""
        self.rng = rng
        """Seeded from the run's seed. Only its `random()` is the same in every Python."""
        self.outcome = Outcome()
        self._adaptive = adaptive
        self._places = places
        self._dealt = 0

    def pair(self, bots: Sequence[str], deals: int | None = None) -> Pairing:
        """Seat `bots` for `deals` deals: new ones in an adaptive format, else the shared ones."""
        count = self.deals if deals is None else deals
        if len(bots) != self.seats or len(set(bots).intersection(self.bots)) != self.seats:
            raise ValueError(f"a pairing needs {self.seats} different bots of the field: {bots}")
        if count < 1:
            raise ValueError("a pairing needs at least one deal")
        first = self._dealt
        if self._adaptive:
            self._dealt += count
        return Pairing(tuple(bots), range(first, first + count))

    def games(self, pairing: Pairing) -> Iterator[tuple[Seating, Places]]:
        """The seating and places of each game of a pairing from an earlier round, deal by deal."""
        seatings = [pairing.seating(rotation) for rotation in range(self.seats)]
        for deal in pairing.deals:
            for rotation, seating in enumerate(seatings):
                places = self._places(seating, rotation, deal)
                if places is None:
                    raise LookupError(f"{pairing.bots} have not played yet: yield the round first")
                yield seating, places

    def points(self, pairing: Pairing) -> dict[str, float]:
        """What each bot scored: in each game, its share of opponents outplaced, a tie a half."""
        halves = dict.fromkeys(pairing.bots, 0)
        for seating, places in self.games(pairing):
            for seat, bot in enumerate(seating):
                halves[bot] += half_points(places, seat)
        return {bot: total / (2 * (self.seats - 1)) for bot, total in halves.items()}


class Format(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A way to run a tournament. A subclass's fields are the options that a config can set."""

    name: ClassVar[str]
    adaptive: ClassVar[bool] = False
    """Whether it reads results. If so, every pairing gets deals that no other has played."""

    def check(self, field: Field) -> None:
        """Raise ValueError, with the reason, if this format cannot run on `field`."""

    def schedule(self, field: Field) -> Iterator[Sequence[Pairing]]:
        """Yield a round of pairings at a time; each is played before the next is asked for.

        It is run again to resume, verify or show a run, so it must depend on `field` alone.
        """
        raise NotImplementedError

    def most_deals(self, field: Field) -> int | None:
        """For an adaptive format, how many deals it may spend, if it can tell."""
        return None
