"""The referee's connection to a bot: to a Python host, or to an outside program by JSON lines."""

import os
import re
import reprlib
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import msgspec
from msgspec import structs

from arena.bot import Limits
from arena.config.plugins import Variant
from arena.errors import ArenaError
from arena.sandbox.faults import LOAD, Cause, Forfeit, from_host, illegal
from arena.sandbox.loading import Description
from arena.sandbox.messages import (
    MAX_REPLY,
    Reply,
    Request,
    Setup,
    Views,
    frame,
    lacking,
    message,
    parts_of,
)
from arena.sandbox.supervisor import ProcessLost, Supervisor
from arena.submissions.files import Program

GLOBAL_RANDOM = Cause("garbled", "it uses the global random generator, not self.rng")
"""Why a bot's games cannot be interleaved. It is a fault only if a bot forges it."""
_UNTIMED = Cause("garbled", "it asked for the time in a game that was not being timed")
"""Nor is this: the game goes to a new host, which times its first game."""
UNFITTING = "sent a reply that does not fit the question"

Answers = tuple[list[int], dict[int, Cause]]
"""An index into each view's `legal`, and by position the games that were forfeited instead."""
_decode_reply = msgspec.msgpack.Decoder(Reply).decode


class Connection(Protocol):
    """Asks one process for its moves. A game is opened with its seed before it is asked about."""

    supervisor: Supervisor
    asks_the_time: bool

    def open(self, game: int, seed: bytes) -> None: ...

    def close(self, game: int) -> None: ...

    def ask(self, games: list[int], views: Views) -> Answers:
        """Raises `ProcessLost`."""

    def end_play(self) -> bool:
        """Whether the bot's memory is as it loaded, if that can be seen. Raises `ProcessLost`."""

    def resume_play(self, setup: Setup | None) -> None:
        """Get ready for new games. Raises `ProcessLost`."""


class HostConnection:
    """A connection to a Python host, which answers for many games at once."""

    def __init__(self, supervisor: Supervisor, variants: list[Variant], setup: Setup) -> None:
        self.supervisor, self._supervised = supervisor, supervisor.exchange
        self._turn = 0
        self.asks_the_time = False
        try:
            self._greet(variants)
            self.description = self._set_up(setup)
        except ProcessLost as lost:
            raise ProcessLost(structs.replace(lost.cause, kind=LOAD)) from None
        supervisor.note_loaded()

    def _set_up(self, setup: Setup) -> Description:
        self._seeds: list[tuple[int, bytes]] = []
        self._finished: list[int] = []
        reply = self._tell(frame(setup))
        if reply.description is None:
            raise ProcessLost(reply.causes.get(0, Cause(LOAD, "it did not load")))
        return reply.description

    def end_play(self) -> bool:
        self._turn += 1
        self.supervisor.start_again()  # the look through its data is no part of any game
        return not self._tell(message(self._turn, [], b"", None)).shares

    def resume_play(self, setup: Setup | None) -> None:
        assert setup is not None
        self._turn = 0
        self.supervisor.start_again()
        self._set_up(setup)

    def _greet(self, variants: list[Variant]) -> None:
        """Send the variants. No line of the bot's has run, so a failure is not its doing."""
        try:
            cause = self._tell(frame(variants)).causes.get(0)
        except ProcessLost as lost:
            if lost.cause.kind != "exit":  # a limit, or a kill from outside
                raise
            cause = lost.cause
        if cause:
            raise ArenaError(f"a process for a bot could not be started: {cause}")
        self.supervisor.starting = True
        self.supervisor.note_empty()

    def open(self, game: int, seed: bytes) -> None:
        self._seeds.append((game, seed))

    def close(self, game: int) -> None:
        self._finished.append(game)
        self.supervisor.spent.pop(game, None)

    def ask(self, games: list[int], views: Views) -> Answers:
        self._turn += 1
        packed, listed = (views, []) if isinstance(views, bytes) else (b"", views)
        request = None
        if listed or self._seeds or self._finished:
            request = Request(listed, self._seeds, self._finished)
            self._seeds, self._finished = [], []
        answers, reply = self._exchange(message(self._turn, games, packed, request), games)
        if reply is not None:
            self._check(reply, len(games))
        if len(answers) != len(games):
            raise self.supervisor.garbled(UNFITTING)
        return answers, {} if reply is None else reply.causes

    def _check(self, reply: Reply, asked: int) -> None:
        self.asks_the_time |= reply.asks_the_time
        if reply.shares:
            raise ProcessLost(GLOBAL_RANDOM if reply.shares == "random" else _UNTIMED)
        for cause in reply.causes.values():
            if cause.kind == "memory":
                limit = f"used more than {self.supervisor.limits.memory_mb} MB (memory_mb)"
                raise ProcessLost(structs.replace(cause, message=limit))
        if not all(0 <= i < asked for i in reply.causes):
            raise self.supervisor.garbled(UNFITTING)

    def _tell(self, data: bytes) -> Reply:
        """Send what is about no game."""
        return self._exchange(data, [0])[1] or Reply()

    def _exchange(self, data: bytes, games: Sequence[int]) -> tuple[list[int], Reply | None]:
        data = self._supervised(data, games, _is_whole)
        try:
            turn, answers, _, rest = parts_of(data)
            reply = _decode_reply(rest) if rest else None
        except (ValueError, RecursionError):
            turn = -1
        if turn != self._turn:
            raise self.supervisor.garbled("wrote to the referee's connection")
        if reply is not None:
            folders = self.supervisor.folders
            reply.causes = {i: cause.tidied(*folders) for i, cause in reply.causes.items()}
        return answers, reply


def _is_whole(data: bytes) -> bool:
    return not 0 < lacking(data) <= MAX_REPLY


class ProgramConnection:
    """A connection to a program, which gets its games one by one, a line for each move."""

    asks_the_time = False

    def __init__(
        self, supervisor: Supervisor, variant: Variant, limits: Limits, params: object
    ) -> None:
        self.supervisor = supervisor
        supervisor.is_program = True
        rules = variant.rules.public()
        options = {"game": rules.game, **structs.asdict(rules)}
        self._fixed = {"rules": options, "limits": limits, "params": params, "match": variant.match}
        self._new: dict[int, bytes] = {}
        self._ended: list[dict[str, object]] = []
        """The last views of a match's games. A program answers every line, so they wait for one."""

    def open(self, game: int, seed: bytes) -> None:
        self._new[game] = seed

    def end_play(self) -> bool:
        return True

    def resume_play(self, setup: Setup | None) -> None:
        pass

    def close(self, game: int) -> None:
        self._new.pop(game, None)
        self.supervisor.spent.pop(game, None)

    def ask(self, games: list[int], views: Views) -> Answers:
        assert isinstance(views, list)
        [game], [view] = games, views
        request = structs.asdict(view) | {"events": list(map(structs.asdict, view.events))}
        if not view.legal:
            self._ended.append(request)
            return [0], {}
        seed, ended, self._ended = self._new.pop(game, None), self._ended, []
        request["new_game"] = seed and {"seed": seed.hex(), **self._fixed, "ended": ended}
        limits = self.supervisor.limits
        left = round(max(0.0, limits.game_seconds - self.supervisor.spent[game]), 4)
        request["move_seconds_left"] = min(limits.move_seconds, left)
        request["game_seconds_left"] = left
        line = self.supervisor.exchange(msgspec.json.encode(request) + b"\n", games, _is_line)
        try:
            move = msgspec.json.decode(line)
        except (ValueError, RecursionError):
            shown = reprlib.repr(line.strip().decode(errors="replace").partition("\n")[0])
            problem = f"wrote {shown}, which is not one line of JSON; print anything else to stderr"
            raise self.supervisor.garbled(problem) from None
        if isinstance(move, dict) and "move" in move:
            move = move["move"]
        if move in view.legal:
            return [view.legal.index(move)], {}
        return [0], {0: illegal(move, view.legal)}


def _is_line(data: bytes) -> bool:
    return b"\n" in data.lstrip()


def command_for(code: Program, folder: str) -> list[str]:
    """What to run for a program whose files are in `folder`. Raises `Forfeit`."""
    name, *arguments = code.command
    if name.removeprefix("./") in code.files:
        program: str | None = os.path.join(folder, from_host(name))
        _check_script(folder, name, is_run_itself=True)
    elif name in ("python", "python3"):  # on PATH it is often a script that a sandbox bars
        program = sys.executable
    else:
        # A path could name any file, and the sandbox lets a program read its own executable.
        program = (
            shutil.which(from_host(name)) if os.path.basename(name) == name else _on_path(name)
        )
        if name in ("sh", "bash") and arguments and arguments[0].removeprefix("./") in code.files:
            _check_script(folder, arguments[0], is_run_itself=False)
    if program is None:
        raise Forfeit(Cause(LOAD, f"its command {name!r} is not in its folder or on PATH"))
    return [program, *map(from_host, arguments)]


def _on_path(path: str) -> str | None:
    found = shutil.which(from_host(os.path.basename(path)))
    return found if found and os.path.realpath(found) == os.path.realpath(path) else None


def _check_script(folder: str, name: str, *, is_run_itself: bool) -> None:
    """Refuse a script that cannot start, in better words than "Exec format error"."""
    if sys.platform == "win32":
        return
    with Path(folder, from_host(name)).open("rb") as file:
        start = file.read(4096)
    crlf = rb"\A#!.*\r\n" if is_run_itself else rb"(?m)^[^#\s].*\S\r\n"
    interpreter = re.match(rb"#! *(\S+)", start)
    if re.search(crlf, start):
        problem = "has Windows line endings (CRLF). Save it again with Unix ones (LF)"
    elif not is_run_itself:
        return
    elif interpreter and interpreter[1].startswith(b"/") and not os.path.exists(interpreter[1]):
        shown = interpreter[1].decode(errors="replace")
        problem = (
            f"starts with #!{shown}, which is not here. Name the program in bot.yaml's command"
        )
    elif sys.platform == "linux" and not start.startswith((b"#!", b"\x7fELF")):
        problem = "is not a Linux program. Build it for Linux, or start a script with #!/bin/sh"
    else:
        return
    raise Forfeit(Cause(LOAD, f"{name} {problem}").tidied())
