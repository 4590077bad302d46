"""What the referee needs of a connection to a bot, and the one to a Python host."""

from collections.abc import Sequence
from typing import Protocol

import msgspec
from msgspec import structs

from arena.errors import ArenaError
from arena.isolation.faults import LOAD, Cause
from arena.isolation.loading import Description
from arena.isolation.messages import HEADER, MAX_REPLY, Batch, Reply, Setup, Views, frame
from arena.isolation.supervisor import ProcessLost, Supervisor
from arena.plugins.origin import Variant

SHARING = {
    "random": Cause("garbled", "it uses the global random generator, not self.rng"),
    "notes": Cause("garbled", "it changes global or class data; keep a game's notes on self"),
}
"""Why a bot's games cannot be interleaved. These are faults only if a bot forges them."""
_UNTIMED = Cause("garbled", "it asked for the time in a game that was not being timed")
"""Nor is this: the game goes to a new host, which times its first game."""

Answers = tuple[list[int], dict[int, Cause]]
"""An index into each view's `legal`, and by position the games that were forfeited instead."""


class Connection(Protocol):
    supervisor: Supervisor
    has_played: bool
    asks_the_time: bool

    def open(self, game: int, seed: bytes) -> None: ...

    def close(self, game: int) -> None: ...

    def ask(self, games: list[int], views: Views) -> Answers:
        """Raises `ProcessLost`."""


_decode_reply = msgspec.msgpack.Decoder(Reply).decode


def _is_frame(data: bytes) -> bool:
    if len(data) < HEADER:
        return False
    size = data[0] | data[1] << 8 | data[2] << 16
    return len(data) >= HEADER + size or size > MAX_REPLY or data[3] > 0


class HostConnection:
    def __init__(self, supervisor: Supervisor, variants: list[Variant], setup: Setup) -> None:
        self.supervisor = supervisor
        self._turn = 0
        self.has_played = False
        """Whether it was shown a game in an earlier sitting."""
        self.asks_the_time = False
        try:
            self._greet(variants)
            self.description = self._sit(setup)
        except ProcessLost as lost:
            raise ProcessLost(structs.replace(lost.cause, kind=LOAD)) from None
        supervisor.note_loaded()
        self.load_seconds = supervisor.startup

    def _sit(self, setup: Setup) -> Description:
        self._seeds: list[tuple[int, bytes]] = []
        self._finished: list[int] = []
        reply = self._exchange(setup, [0])
        if reply.description is None:
            raise ProcessLost(reply.causes.get(0, Cause(LOAD, "it did not load")))
        return reply.description

    def is_as_loaded(self) -> bool:
        """End the sitting. This is the host's own word, which a bot could forge."""
        self.has_played |= self._turn > 0
        self._turn += 1
        self.supervisor.start_again()  # the look through its data is no part of any game
        try:
            return not self._exchange(Batch(self._turn, [], [], [], []), [0]).shares
        except ProcessLost:
            return False

    def sit_again(self, setup: Setup) -> None:
        """Raises `ProcessLost`."""
        self._turn = 0
        self.supervisor.thaw()
        self._sit(setup)

    def _greet(self, variants: list[Variant]) -> None:
        """No line of the bot's has run yet, so what goes wrong is not the bot's doing."""
        try:
            cause = self._exchange(variants, [0]).causes.get(0)
        except ProcessLost as lost:
            if lost.cause.kind != "exit":  # a limit, or a kill from outside
                raise
            cause = lost.cause
        if cause:
            raise ArenaError(f"a process for a bot could not be started: {cause}")
        self.supervisor.starting = True

    def open(self, game: int, seed: bytes) -> None:
        self._seeds.append((game, seed))

    def close(self, game: int) -> None:
        self._finished.append(game)
        self.supervisor.spent.pop(game, None)

    def ask(self, games: list[int], views: Views) -> Answers:
        self._turn += 1
        seeds, finished = self._seeds, self._finished
        if seeds or finished:
            self._seeds, self._finished = [], []
        reply = self._exchange(Batch(self._turn, games, views, seeds, finished), games)
        if reply.shares or reply.causes or reply.asks_the_time or len(reply.answers) != len(games):
            self._check(reply, len(games))
        return reply.answers, reply.causes

    def _check(self, reply: Reply, asked: int) -> None:
        self.asks_the_time |= reply.asks_the_time
        if reply.shares:
            raise ProcessLost(SHARING.get(reply.shares, _UNTIMED))
        for cause in reply.causes.values():
            if cause.kind == "memory":
                limit = f"used more than {self.supervisor.limits.memory_mb} MB (memory_mb)"
                raise ProcessLost(structs.replace(cause, message=limit))
        if len(reply.answers) != asked or not all(0 <= i < asked for i in reply.causes):
            raise self.supervisor.garbled("sent a reply that does not fit the question")

    def _exchange(self, message: object, games: Sequence[int]) -> Reply:
        data = self.supervisor.exchange(frame(message), games, _is_frame)
        try:
            reply = _decode_reply(data[HEADER:])
        except (ValueError, RecursionError):
            reply = None
        if reply is None or reply.turn != self._turn:
            raise self.supervisor.garbled("wrote to the referee's connection")
        if reply.causes:
            folders = self.supervisor.folders
            reply.causes = {i: cause.tidied(*folders) for i, cause in reply.causes.items()}
        return reply
