"""Finding the bots that play the very same games on every deal.

Bots that use no luck do so in a game with no shuffle. However many deals they are given, they have
shown what one deal shows. A game that comes up again by chance, among others, is no such repeat.
"""

from collections import Counter, defaultdict

from msgspec import Raw, json

from arena.formats.base import Seating
from arena.runs.lines import Game, Result


class RawGame(Result, gc=False):
    """A line whose cards and moves are left as text, which is enough to compare them."""

    start: Raw = Raw()
    moves: Raw = Raw()


class Repeats:
    """Is shown each game of one variant, in any order."""

    def __init__(self, has_no_chance: bool) -> None:
        self._has_no_chance = has_no_chance
        self._varied: set[Seating] = set()
        self._digests: dict[Seating, int] = {}
        self._copies: Counter[Seating] = Counter()

    def add(self, game: Result) -> None:
        if game.bots in self._varied:
            return
        digest = self._digest(game)
        if digest is None or self._digests.setdefault(game.bots, digest) != digest:
            self._varied.add(game.bots)
            self._digests.pop(game.bots, None)
            self._copies.pop(game.bots, None)
        else:
            self._copies[game.bots] += 1

    def seatings(self) -> set[Seating]:
        """Every seating of the bots that met again, and never varied however they sat."""
        tables = defaultdict(list)
        for seating in self._copies:
            tables[frozenset(seating)].append(seating)
        for seating in self._varied if tables else ():
            tables.pop(frozenset(seating), None)
        repeated = (own for own in tables.values() if max(map(self._copies.__getitem__, own)) > 1)
        return {seating for own in repeated for seating in own}

    def _digest(self, game: Result) -> int | None:
        """What two copies of a game share. None if this one is not to be taken for a copy."""
        if any(fault.kind == "retired" for fault in game.faults):
            return None  # the probe has shown that it would lose any other game too
        ending = game.places, game.rounds, game.end
        if isinstance(game, RawGame | Game) and game.moves:
            return hash((ending, json.encode((game.start, game.moves))))
        # With no moves, shuffled games could end alike and differ all the same.
        return hash(ending) if self._has_no_chance else None
