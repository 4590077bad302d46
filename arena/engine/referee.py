"""The referee: given players and deals, it returns games."""

import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from math import inf
from time import monotonic
from typing import Self

from msgspec import Struct

from arena.bot import Limits
from arena.compiled import compiled
from arena.config.plugins import Entrant, Packaged, Variant
from arena.engine.batches import play_all, reporting_game_bugs
from arena.engine.hosts import Hosts
from arena.engine.local import LocalBot, LocalSeat, may_order_a_set
from arena.engine.remote import RemoteSeat
from arena.engine.seats import Guest, GuestSeat, LiveGame, RetiredSeat, Seat, Usage
from arena.errors import ArenaError
from arena.results.log import Game
from arena.results.manifest import Finding
from arena.sandbox.faults import Forfeit
from arena.sandbox.loading import Description
from arena.sandbox.messages import Setup
from arena.sandbox.protocols import Connection, ProgramConnection
from arena.sandbox.supervisor import ProcessLost, Supervisor
from arena.submissions.files import DropIn, Program, Unusable


class SeatedBatch(Struct, frozen=True):
    """Who sits where for a batch of games, and how they are to be played."""

    variant: Variant
    players: Sequence[Entrant | Guest]
    """By seat."""
    seed: str
    rotation: int = 0
    findings: Mapping[str, Finding] = {}
    one_by_one: bool = False
    probing: bool = False
    reuse: bool = False
    """Whether kept hosts may play, which they do only in a game that hides no deal."""
    traces: bool = False
    slow_game_seconds: float = inf
    """If the first game takes longer, loading aside, no other is played. For one-by-one games."""


class BatchResult(Struct, frozen=True):
    """The games of a seated batch, and what each seat used."""

    games: list[Game]
    usage: list[Usage]
    """By seat."""


class Referee:
    """Plays games in this process, with each bot wherever the isolation puts it."""

    def __init__(
        self,
        isolation: str,
        limits: Limits | None = None,
        warn: Callable[[str], None] = warnings.warn,
    ) -> None:
        self._warn = warn
        self.isolation = str(isolation)
        self.limits = limits or Limits()
        self._hosts = Hosts(self.isolation == "sandbox", self.limits)
        self._cleanup = ExitStack()
        self._cleanup.callback(self._hosts.close)
        self._local: dict[tuple[str, str, int], LocalBot] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._cleanup.close()

    def runs_here(self, entrant: Entrant) -> bool:
        """Whether the bot is imported into this process."""
        unhosted = self.isolation == "none" or entrant.in_process
        return unhosted and not isinstance(entrant.code, Program)

    def unpack(self, entrant: Entrant) -> None:
        """Unpack the entrant's files. From then on only their names are read, never their bytes."""
        if not isinstance(entrant.code, Packaged):
            self._hosts.unpacked.folder(entrant, entrant.code)

    @reporting_game_bugs()
    def describe(self, entrant: Entrant, variants: Sequence[Variant]) -> Description:
        """Load the bot, and ask which of `variants` it plays. Raises `Unusable`."""
        code = entrant.code
        try:
            if isinstance(code, Program):
                self._hosts.unpacked.command(entrant, code)
                plays = [code.games is None or v.game in code.games for v in variants]
                return Description(code.about, code.games, plays)
            if self.runs_here(entrant):
                bot = self._local_bot(entrant, code)
                with bot.at_home():
                    return bot.loaded.describe([variant.rules.public() for variant in variants])
            description = self._hosts.describe(entrant, variants)
        except (ProcessLost, Forfeit) as failure:
            raise Unusable(str(failure.cause)) from None
        if len(description.plays) != len(variants):
            raise Unusable("it wrote to the referee's connection")
        return description

    @reporting_game_bugs()
    def play(self, batch: SeatedBatch, deals: Iterable[int]) -> BatchResult:
        """Play each of `deals` once."""
        variant, players = batch.variant, batch.players
        names, hashes = tuple(p.name for p in players), tuple(p.hash for p in players)
        games: list[Game] = []
        unrecorded: list[LiveGame] = []
        live_game = compiled(LiveGame)

        def dealt() -> Iterator[LiveGame]:
            for number, deal in enumerate(deals, 1):
                if number == 2:
                    loading = sum(seat.usage.startup for seat in seats)
                    if monotonic() - began - loading > batch.slow_game_seconds:
                        return
                # A finished game's state can be large, so it is let go as soon as may be.
                while unrecorded and unrecorded[0].state.places is not None:
                    games.append(unrecorded.pop(0).record(batch.rotation, hashes))
                game = live_game(number, variant.rules, batch.seed, variant.name, deal, names)
                unrecorded.append(game)
                yield game

        keys = [self._host_key(batch, player) for player in players]
        self._hosts.kept.make_room(keys)
        with ExitStack() as stack:
            seats = [stack.enter_context(self.seat(batch, *each)) for each in enumerate(keys)]
            if all(seat.is_remote for seat in seats) and not any(map(_is_program, players)):
                stack.enter_context(self._hosts.on_one_core())
            began = monotonic()
            play_all(dealt(), seats, one_by_one=batch.one_by_one)
            for seat, key in zip(seats, keys):
                if key and isinstance(seat, RemoteSeat):
                    seat.hand_over(partial(self._hosts.kept.offer, key))
        games += [game.record(batch.rotation, hashes) for game in unrecorded]
        return BatchResult(games, [seat.usage for seat in seats])

    def _host_key(self, batch: SeatedBatch, player: Entrant | Guest) -> bytes:
        """What the player's host is kept under. Empty if it is not to be kept."""
        if not batch.reuse or isinstance(player, Guest) or self.runs_here(player):
            return b""
        is_sound = batch.findings.get(player.name, Finding()) == Finding()
        return self._hosts.key(player, batch.variant) if is_sound else b""

    @contextmanager
    def seat(self, batch: SeatedBatch, seat: int, key: bytes = b"") -> Iterator[Seat]:
        """The player in one seat. No process is started until it is first asked for a move."""
        player = self._new_seat(batch, seat, key)
        try:
            yield player
        except BaseException:
            with suppress(ArenaError):
                player.close()
            raise
        player.close()

    def _new_seat(self, batch: SeatedBatch, seat: int, key: bytes) -> Seat:
        player, variant = batch.players[seat], batch.variant
        rules = variant.rules.public()
        if isinstance(player, Guest):
            return GuestSeat(seat, player, rules, self.limits)
        finding = batch.findings.get(player.name, Finding())
        if finding.retired:
            return RetiredSeat(seat, finding.retired)
        code = player.code
        if self.runs_here(player) and not isinstance(code, Program):
            try:
                # A bot that plays itself must not share its globals with its opponent.
                copy = sum(other.name == player.name for other in batch.players[:seat])
                return LocalSeat(seat, self._local_bot(player, code, copy), rules)
            except Forfeit as failure:
                return RetiredSeat(seat, str(failure.cause))

        alone = batch.one_by_one or bool(finding.one_by_one) or isinstance(code, Program)

        def setup(one_by_one: bool) -> Setup:
            probing, may_be_kept = (
                batch.probing and not one_by_one,
                bool(key) and one_by_one == alone,
            )
            return self._hosts.setup(
                player,
                seat,
                one_by_one,
                probing=probing,
                may_be_kept=may_be_kept,
                traces=batch.traces,
            )

        def connect(supervisor: Supervisor, one_by_one: bool) -> Connection:
            if isinstance(code, Program):
                return ProgramConnection(supervisor, rules, self.limits, player.params)
            return self._hosts.connect([variant], supervisor, setup(one_by_one))

        start = partial(self._hosts.start, player, [variant])
        kept = partial(self._hosts.kept.take, key, setup(alone)) if key else None
        return compiled(RemoteSeat)(seat, start, connect, one_by_one=alone, kept=kept)

    def _local_bot(self, entrant: Entrant, code: DropIn | Packaged, copy: int = 0) -> LocalBot:
        key = entrant.name, entrant.hash, copy
        if key not in self._local:
            found = (
                code
                if isinstance(code, Packaged)
                else self._hosts.unpacked.for_debugger(entrant, code)
            )
            bot = self._local[key] = LocalBot(found, entrant.params, self.limits)
            self._cleanup.callback(bot.close)
            shuffled = sys.flags.hash_randomization and not (entrant.trusted or copy)
            if shuffled and any(map(may_order_a_set, bot.sources)):
                self._warn(
                    f"{entrant.name} uses sets. Without isolation their order changes from run to "
                    "run, and so may its games. Loop over sorted(...), or set PYTHONHASHSEED=0"
                )
        return self._local[key]


def _is_program(player: Entrant | Guest) -> bool:
    return isinstance(player, Entrant) and isinstance(player.code, Program)
