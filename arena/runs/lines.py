"""One line of games.jsonl."""

from collections.abc import Iterable, Sequence
from hashlib import blake2b
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

MAX_DEALS = 100_000_000
MAX_SEATS = 64

Seat = Annotated[int, Meta(ge=0, lt=MAX_SEATS)]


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
    """The game's own, or else each seat's share of a win. Lines before 0.3.0 have none."""

    def __post_init__(self) -> None:
        seats = len(self.bots)
        if not seats == len(self.hashes) == len(self.places) > max(self.rotation, 1):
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
