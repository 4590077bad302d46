"""What a format is given and what it gives back, with ways to draw lots and fill tables."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from hashlib import blake2b
from itertools import combinations, permutations
from math import comb
from random import Random
from typing import Any, ClassVar, TypeVar

from msgspec import Struct

from arena.stats import half_points

MAX_MATCH = 500

Seating = tuple[str, ...]
Places = tuple[int, ...]


class Pairing(Struct, frozen=True):
    """Bots that meet over a run of deals, each deal played once for each rotation of the seats."""

    bots: Seating
    deals: range

    @property
    def rotations(self) -> range:
        """A bot that plays itself has every seat in one game."""
        return range(len(set(self.bots)))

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
        secret: str = "",
        match: int = 1,
        game_points: Callable[[int, int], Sequence[float]] | None = None,
    ) -> None:
        self.variant = variant
        """Its name."""
        self.bots = tuple(bots)
        """In the config's order."""
        self.entered = tuple(entered or bots)
        """Every bot of the run, also those that sit this variant out."""
        self.seats = seats
        self.match = match
        """How many deals make a match. They are one observation, as bots learn through them."""
        self.deals = in_whole_matches(deals, match)
        """The config's `deals`."""
        self.rng = rng
        """Seeded from the run's seed. Only its `random()` is the same in every Python."""
        self.secret = secret
        """Made from the run's seed, to mix into a choice that must not depend on other choices."""
        self.game_points = game_points
        """Only in a duel by points: for a rotation and a deal, each seat's points in that game."""
        self.outcome = Outcome()
        self._adaptive = adaptive
        self._places = places
        self._dealt = 0

    def pair(self, bots: Sequence[str], deals: int | None = None) -> Pairing:
        """Seat `bots` for `deals` deals, or whole matches. In an adaptive format they run on."""
        count = self.deals if deals is None else in_whole_matches(deals, self.match)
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
        for (seating, places), times in Counter(self.games(pairing)).items():
            for seat, bot in enumerate(seating):
                halves[bot] += times * half_points(places, seat)
        return {bot: total / (2 * (self.seats - 1)) for bot, total in halves.items()}


class Format(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A way to run a tournament. A subclass's fields are the options that a config can set."""

    name: ClassVar[str]
    adaptive: ClassVar[bool] = False
    """Whether it reads results. If so, bots that meet again get new deals."""
    pairing_version: ClassVar[int] = 1
    """Raise it when the same field would be paired otherwise, so that stored runs still open."""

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


T = TypeVar("T")

_PATTERNS_TRIED = 60


def in_whole_matches(deals: int, match: int) -> int:
    """`deals`, rounded up to a multiple of `match`."""
    return deals + -deals % match


def turned(table: Sequence[T], times: int) -> tuple[T, ...]:
    """`table`, with everyone moved so many seats towards seat 0."""
    times %= len(table)
    return (*table[times:], *table[:times])


def drawn(items: Iterable[T], count: int, rng: Random) -> list[T]:
    """`count` of `items`, by lot. `Random.sample` may change from one Python to the next."""
    left = list(items)
    return [left.pop(int(rng.random() * len(left))) for _ in range(count)]


def need_two_seats(name: str, field: Field) -> None:
    if field.seats != 2:
        raise ValueError(
            f"{name} needs a game of two seats, and this one has {field.seats}; "
            "round-robin, elo and gauntlet take any number"
        )


def balanced_tables(bots: Sequence[str], seats: int, cap: int, rng: Random) -> list[Seating]:
    """Every table of `seats` bots or, if those are more than `cap`, a balanced sample.

    The bots stand in a ring, and a pattern of places is turned once round it, so that each bot
    sits equally often. Patterns are chosen to bring each two together as evenly as can be found.
    """
    size = len(bots)
    if comb(size, seats) <= cap:
        return list(combinations(sorted(bots), seats))
    ring = drawn(sorted(bots), size, rng)
    distances: Counter[int] = Counter()
    tables: dict[frozenset[int], None] = {}

    def spans(pattern: Sequence[int]) -> Counter[int]:
        return Counter((one - other) % size for one, other in permutations(pattern, 2))

    def unevenness(pattern: Sequence[int]) -> int:
        return sum(times * (2 * distances[span] + times) for span, times in spans(pattern).items())

    while True:
        # Two neighbours in the first pattern link the whole ring.
        fixed = [0] if tables else [0, 1]
        free = range(len(fixed), size)
        tried = [fixed + drawn(free, seats - len(fixed), rng) for _ in range(_PATTERNS_TRIED)]
        fresh = [pattern for pattern in tried if frozenset(pattern) not in tables]
        if not fresh or len(tables) + size > cap:
            return [tuple(sorted(ring[place] for place in table)) for table in tables]
        pattern = min(fresh, key=unevenness)
        distances += spans(pattern)
        for turn in range(size):
            tables[frozenset((place + turn) % size for place in pattern)] = None


def seated(table: Seating, secret: str = "") -> Seating:
    """Put a table's bots in their order round it.

    Rotation never changes who sits next to whom, so that is mixed from table to table. It depends
    on no other table, so a late entry leaves the others' games as they were. The `secret` keeps
    the order from giving away the names on an anonymous page.
    """
    if len(table) == 2:
        return tuple(sorted(table))
    names = "\0".join(sorted(table)) + secret
    return tuple(sorted(table, key=lambda bot: blake2b(f"{bot}\0{names}".encode()).digest()))
