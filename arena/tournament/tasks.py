"""The units of work. Each carries all that it needs, so it can be done on any machine."""

from collections.abc import Mapping, Sequence
from typing import Generic, TypeVar

import msgspec
from msgspec import Struct

from arena.plugins.entrant import Entrant
from arena.plugins.origin import Variant
from arena.referee.probe import Trial, probe
from arena.referee.referee import Referee, Sitting
from arena.referee.seats import Guest, Usage
from arena.runs.lines import FaultOutput, Game, Result, add_outputs, encode_line, outputs_of
from arena.runs.manifest import Finding
from arena.submissions.reading import Unusable

Player = TypeVar("Player", bound=Entrant | Guest, covariant=True)

_decode_results = msgspec.json.Decoder(Result).decode_lines
_decode_games = msgspec.json.Decoder(Game).decode_lines


class Probed(Struct, tag=True):
    """What loading a bot, and perhaps probing it, showed."""

    bot: str
    about: str = ""
    games: list[str] | None = None
    trials: dict[str, Trial] = {}
    """For each variant that it plays."""
    cause: str = ""
    """Why it did not load."""


class Probe(Struct, tag=True):
    players: tuple[Entrant]
    variants: Sequence[Variant]
    known: Mapping[str, Trial] = {}
    """By variant. Where there is one, the bot is only loaded."""

    def perform(self, referee: Referee) -> Probed:
        [entrant] = self.players
        try:
            description = referee.describe(entrant, self.variants)
        except Unusable as cause:
            return Probed(entrant.name, cause=str(cause))
        trials = {
            variant.name: self.known.get(variant.name) or probe(referee, entrant, variant)
            for variant, plays in zip(self.variants, description.plays)
            if plays
        }
        return Probed(entrant.name, description.about, description.games, trials)


class SeatUsage(Struct, array_like=True):
    bot: str
    moves: int
    usage: Usage


class PlayedChunk(Struct, tag=True):
    variant: str
    lines: bytes
    """As they go into games.jsonl, a rotation at a time."""
    seats: list[SeatUsage]
    """For each rotation that had deals, and then by seat."""
    outputs: list[FaultOutput] = []

    def results(self) -> list[Result]:
        return _decode_results(self.lines)

    def games(self) -> list[Game]:
        """Their faults have their `output`."""
        games = _decode_games(self.lines)
        add_outputs(games, self.outputs)
        return games


class Chunk(Struct, Generic[Player], tag=True):
    """Some deals of one variant, for one table of players."""

    variant: Variant
    players: Sequence[Player]
    """By seat in rotation 0. Each later rotation moves them one seat towards seat 0."""
    seed: str
    deals: Sequence[Sequence[int]]
    """For each rotation."""
    keep_moves: bool = True
    one_by_one: bool = False
    """If so, the bots are not probed, and so none is retired."""
    findings: Mapping[str, Finding] = {}
    """The runner probes the players that have none here."""

    def perform(self, referee: Referee) -> PlayedChunk:
        lines: list[bytes] = []
        seats: list[SeatUsage] = []
        outputs: list[FaultOutput] = []
        for rotation, deals in enumerate(self.deals):
            if not deals:
                continue
            players = [*self.players[rotation:], *self.players[:rotation]]
            # Games that are asked for one by one are being checked, so they get new hosts.
            sitting = Sitting(
                *(self.variant, players, self.seed, rotation, self.findings, self.one_by_one),
                reuse=not self.one_by_one,
            )
            played = referee.play(sitting, deals)
            for seat, (player, usage) in enumerate(zip(players, played.usage)):
                moves = sum(len(game.moves[seat]) for game in played.games if game.moves)
                seats.append(SeatUsage(player.name, moves, usage))
            if not self.keep_moves:
                for game in played.games:
                    game.start = game.moves = None
            lines += map(encode_line, played.games)
            outputs += outputs_of(played.games)
        return PlayedChunk(self.variant.name, b"".join(lines), seats, outputs)


class Failed(Struct, tag=True):
    """The task could not be done, through no fault of a bot's."""

    message: str


Task = Probe | Chunk[Entrant]
"""What can be sent to a worker."""
Done = Probed | PlayedChunk | Failed
