"""The lines of games.jsonl, and ledgers of which games a run has and which only repeat."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from enum import StrEnum
from hashlib import blake2b
from typing import Annotated

import msgspec
from msgspec import Meta, Raw, Struct, json
from msgspec.structs import replace

from arena.formats.base import Places, Seating

MAX_DEALS = 100_000_000
MAX_SEATS = 64

Seat = Annotated[int, Meta(ge=0, lt=MAX_SEATS)]
_Ending = tuple[Seating, Places, tuple[float, ...]]


class Fault(Struct, frozen=True, omit_defaults=True, gc=False):
    """Why a seat forfeited."""

    seat: Seat
    kind: str
    message: str
    round: int
    where: str = ""
    """The place in the bot's own code, as `bot.py:12`."""
    code: str = ""
    """The text of that line."""
    output: str = ""
    """The end of what the bot printed in that game. It is stored beside the log, not in it."""

    def __str__(self) -> str:
        return f"{self.kind}: {self.message}" + (f" ({self.where})" if self.where else "")


class Result(Struct, omit_defaults=True, gc=False):
    """A game without its cards and moves, which is quicker to read. Tuples are by seat."""

    id: str
    variant: str
    deal: Annotated[int, Meta(ge=0, lt=MAX_DEALS)]
    rotation: Seat
    bots: tuple[str, ...]
    hashes: tuple[str, ...]
    places: tuple[Annotated[int, Meta(ge=1, le=MAX_SEATS)], ...]
    winner: Seat | None
    rounds: int
    end: str
    faults: tuple[Fault, ...]
    points: tuple[int | float, ...] = ()
    """The game's own, or else each seat's share of a win. Lines of format 1 have none."""

    def __post_init__(self) -> None:
        seats = len(self.bots)
        if not (1 < seats == len(self.hashes) == len(self.places) > self.rotation):
            raise ValueError("bots, hashes and places must have one entry for each seat")
        if self.points and len(self.points) != seats:
            raise ValueError("points must have one entry for each seat")
        if self.faults and max(fault.seat for fault in self.faults) >= seats:
            raise ValueError("a fault names a seat that is not at the table")


class Game(Result, omit_defaults=True, gc=False):
    """A whole line. Under `log: results` it has no `start` and no `moves`."""

    start: Sequence[str | Sequence[str]] | None = None
    moves: Sequence[Sequence[str]] | None = None
    check: str = ""
    """A digest of the rest of the line."""


class FaultOutput(Struct, gc=False):
    """One line of output/faults.jsonl. Prints may differ from run to run, and the log must not."""

    game: str
    seat: Seat
    output: str


def outputs_of(games: Iterable[Game]) -> list[FaultOutput]:
    return [FaultOutput(g.id, f.seat, f.output) for g in games for f in g.faults if f.output]


def add_outputs(games: Iterable[Game], outputs: Iterable[FaultOutput]) -> None:
    """Give the faults of `games` what their bots printed."""
    faulty = {game.id: game for game in games if game.faults}
    for kept in outputs if faulty else ():
        if game := faulty.get(kept.game):
            game.faults = tuple(
                replace(fault, output=kept.output) if fault.seat == kept.seat else fault
                for fault in game.faults
            )


_encode = msgspec.json.Encoder().encode


def game_id(
    variant: str, deal: int, rotation: int, bots: Sequence[str], hashes: Sequence[str]
) -> str:
    return blake2b(_encode((variant, deal, rotation, bots, hashes)), digest_size=7).hexdigest()


def winner_of(places: Sequence[int]) -> int | None:
    return places.index(1) if places.count(1) == 1 else None


def encode_line(game: Game) -> bytes:
    """The line for a game that has no `check` yet, sealed with one."""
    body = _encode(_as_logged(game) if game.faults else game)
    return b'%s,"check":"%s"}\n' % (body[:-1], _digest(body).encode())


def is_intact(game: Game) -> bool:
    return game.check == _digest(_encode(_as_logged(game)))


def _as_logged(game: Game) -> Game:
    return replace(game, faults=tuple(replace(f, output="") for f in game.faults), check="")


def _digest(body: bytes) -> str:
    return blake2b(body, digest_size=6).hexdigest()


class GameOutcome(StrEnum):
    WIN = "win"
    DRAW = "draw"
    LOSS = "loss"


def outcome_for(places: Sequence[int], seat: int) -> GameOutcome:
    """First place alone is a win, and first place shared is a draw."""
    if places[seat] > 1:
        return GameOutcome.LOSS
    return GameOutcome.WIN if places.count(1) == 1 else GameOutcome.DRAW


class Ledger:
    """For deals that each pairing numbers from 0: one bit a game, and no places."""

    def __init__(self) -> None:
        self.sizes: defaultdict[str, int] = defaultdict(int)
        """By variant."""
        self._bits: defaultdict[tuple[str, Seating, int], bytearray] = defaultdict(bytearray)

    @property
    def size(self) -> int:
        return sum(self.sizes.values())

    def add(self, game: Result) -> bool:
        """Note `game`. False if it was there already."""
        bits = self._bits[game.variant, game.bots, game.rotation]
        byte, bit = game.deal >> 3, 1 << (game.deal & 7)
        if byte >= len(bits):
            bits.extend(bytes(byte + 64 - len(bits)))
        if bits[byte] & bit:
            return False
        bits[byte] |= bit
        self.sizes[game.variant] += 1
        return True

    def missing(self, variant: str, seating: Seating, rotation: int, deals: range) -> list[int]:
        bits = self._bits.get((variant, seating, rotation), b"")
        known = 8 * len(bits)
        return [deal for deal in deals if deal >= known or not bits[deal >> 3] >> (deal & 7) & 1]

    def places(self, variant: str, seating: Seating, rotation: int, deal: int) -> Places | None:
        raise LookupError("only a format with `adaptive = True` can read results")


class FreshLedger(Ledger):
    """For deals that are each played by one pairing: keeps the places too, and perhaps points."""

    def __init__(self, with_points: bool = False) -> None:
        super().__init__()
        self.with_points = with_points
        self._codes: defaultdict[tuple[str, int], array[int]] = defaultdict(lambda: array("I"))
        self._endings: list[_Ending] = [((), (), ())]
        self._code_of: dict[_Ending, int] = {}

    def add(self, game: Result) -> bool:
        codes = self._codes[game.variant, game.rotation]
        if game.deal >= len(codes):
            codes.frombytes(bytes(codes.itemsize * (game.deal + 64 - len(codes))))
        if codes[game.deal]:
            return False
        ending = game.bots, game.places, game.points if self.with_points else ()
        if ending not in self._code_of:
            self._code_of[ending] = len(self._endings)
            self._endings.append(ending)
        codes[game.deal] = self._code_of[ending]
        self.sizes[game.variant] += 1
        return True

    def missing(self, variant: str, seating: Seating, rotation: int, deals: range) -> list[int]:
        return [deal for deal in deals if self.places(variant, seating, rotation, deal) is None]

    def places(self, variant: str, seating: Seating, rotation: int, deal: int) -> Places | None:
        codes = self._codes[variant, rotation]
        bots, places, _ = self._endings[codes[deal] if deal < len(codes) else 0]
        return places if bots == seating else None

    def points(self, variant: str, rotation: int, deal: int) -> Sequence[float]:
        """Of a game that has been played."""
        return self._endings[self._codes[variant, rotation][deal]][2]


class RawGame(Result, gc=False):
    """A line whose cards and moves are left as text, which is enough to compare them."""

    start: Raw = Raw()
    moves: Raw = Raw()


class Repeats:
    """Finds the bots that play the very same games on every deal of one variant.

    Bots that use no luck do so in a game with no shuffle. However many deals they are given, they
    have shown what one deal shows. A game that comes up again by chance is no such repeat.
    """

    def __init__(self, has_no_chance: bool, match: int = 1) -> None:
        """In matches, a game is compared with those at its own place in the others."""
        self._has_no_chance, self._match = has_no_chance, match
        self._varied: set[Seating] = set()
        self._digests: defaultdict[Seating, dict[int, int]] = defaultdict(dict)
        self._copies: Counter[Seating] = Counter()

    def add(self, game: Result) -> None:
        if game.bots in self._varied:
            return
        digest, known = self._digest(game), self._digests[game.bots]
        if digest is None or known.setdefault(game.deal % self._match, digest) != digest:
            self._varied.add(game.bots)
            del self._digests[game.bots]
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
        copies = self._copies.__getitem__
        repeated = (own for own in tables.values() if max(map(copies, own)) > self._match)
        return {seating for own in repeated for seating in own}

    def _digest(self, game: Result) -> int | None:
        """What two copies of a game share. None if this one is not to be taken for a copy."""
        if any(fault.kind == "retired" for fault in game.faults):
            return None  # the probe has shown that it would lose any other game too
        ending = game.places, game.points, game.rounds, game.end
        if isinstance(game, RawGame | Game) and game.moves:
            return hash((ending, json.encode((game.start, game.moves))))
        # With no moves, shuffled games could end alike and differ all the same.
        return hash(ending) if self._has_no_chance else None
