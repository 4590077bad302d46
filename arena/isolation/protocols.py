"""The two protocols: batches to a Python host, and JSON lines to an outside program."""

import reprlib
from collections.abc import Sequence
from typing import Protocol

import msgspec
from msgspec import structs

from arena.bot import Limits
from arena.games.core import Rules, View
from arena.isolation.faults import LOAD, Trouble, illegal
from arena.isolation.limits import Broken, Watch
from arena.isolation.loading import Description
from arena.isolation.messages import HEADER, MAX_REPLY, Batch, Reply, Setup, frame

SHARING = {
    "random": Trouble("garbled", "it uses the global random generator, not self.rng"),
    "notes": Trouble("garbled", "it changes global or class data; keep a game's notes on self"),
}
"""Why a bot's games cannot be interleaved. These are faults only if a bot forges them."""

Answers = tuple[list[int], dict[int, Trouble]]
"""An index into each view's `legal`, and by position the games that were forfeited instead."""


class Link(Protocol):
    watch: Watch

    def open(self, game: int, seed: bytes) -> None: ...

    def close(self, game: int) -> None: ...

    def ask(self, games: list[int], views: list[View]) -> Answers:
        """Raises `Broken`."""


_decode_reply = msgspec.msgpack.Decoder(Reply).decode


def _is_frame(data: bytes) -> bool:
    size = int.from_bytes(data[:HEADER], "little")
    return len(data) >= HEADER and (len(data) >= HEADER + size or size > MAX_REPLY)


class HostLink:
    def __init__(self, watch: Watch, setup: Setup) -> None:
        self.watch = watch
        self._turn = 0
        self._seeds: list[tuple[int, bytes]] = []
        self._finished: list[int] = []
        try:
            reply = self._exchange(setup, [0])
            if reply.description is None:
                raise Broken(reply.troubles.get(0, Trouble(LOAD, "it did not load")))
        except Broken as broken:
            raise Broken(structs.replace(broken.trouble, kind=LOAD)) from None
        self.description: Description = reply.description

    def open(self, game: int, seed: bytes) -> None:
        self._seeds.append((game, seed))

    def close(self, game: int) -> None:
        self._finished.append(game)
        self.watch.spent.pop(game, None)

    def ask(self, games: list[int], views: list[View]) -> Answers:
        self._turn += 1
        batch = Batch(self._turn, games, views, self._seeds, self._finished)
        self._seeds, self._finished = [], []
        reply = self._exchange(batch, games)
        if reply.shares:
            raise Broken(SHARING[reply.shares])
        for trouble in reply.troubles.values():
            if trouble.kind == "memory":
                limit = f"used more than {self.watch.limits.memory_mb} MB (memory_mb)"
                raise Broken(structs.replace(trouble, message=limit))
        if len(reply.answers) != len(games) or not all(0 <= i < len(games) for i in reply.troubles):
            raise self.watch.garbled("sent a reply that does not fit the question")
        return reply.answers, reply.troubles

    def _exchange(self, message: object, games: Sequence[int]) -> Reply:
        data = self.watch.exchange(frame(message), games, _is_frame)
        try:
            reply = _decode_reply(data[HEADER:])
        except (ValueError, RecursionError):
            reply = None
        if reply is None or reply.turn != self._turn:
            raise self.watch.garbled("wrote to the referee's connection")
        for position, trouble in reply.troubles.items():
            reply.troubles[position] = trouble.tidied(self.watch.process.scratch)
        return reply


def _is_line(data: bytes) -> bool:
    return b"\n" in data.lstrip()


class ProgramLink:
    """A program gets its games one after another, a line for each move."""

    def __init__(self, watch: Watch, rules: Rules, limits: Limits, params: object) -> None:
        self.watch = watch
        watch.starts_by_reading = True
        options = {"game": rules.game, **structs.asdict(rules)}
        self._fixed = {"rules": options, "limits": limits, "params": params}
        self._new: dict[int, bytes] = {}

    def open(self, game: int, seed: bytes) -> None:
        self._new[game] = seed

    def close(self, game: int) -> None:
        self._new.pop(game, None)
        self.watch.spent.pop(game, None)

    def ask(self, games: list[int], views: list[View]) -> Answers:
        [game], [view] = games, views
        request = structs.asdict(view) | {"events": list(map(structs.asdict, view.events))}
        seed = self._new.pop(game, None)
        request["new_game"] = seed and {"seed": seed.hex(), **self._fixed}
        line = self.watch.exchange(msgspec.json.encode(request) + b"\n", games, _is_line)
        try:
            move = msgspec.json.decode(line)
        except (ValueError, RecursionError):
            shown = reprlib.repr(line.strip().decode(errors="replace").partition("\n")[0])
            problem = f"wrote {shown}, which is not one line of JSON; print anything else to stderr"
            raise self.watch.garbled(problem) from None
        if isinstance(move, dict) and "move" in move:
            move = move["move"]
        if move in view.legal:
            return [view.legal.index(move)], {}
        return [0], {0: illegal(move, view.legal)}
