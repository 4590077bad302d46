"""What the referee needs of whoever sits in a seat, and the seats filled in this process."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from random import Random
from typing import Any

from msgspec import Struct

from arena.bot import Bot, Limits, new_bot
from arena.games.core import Rules, View
from arena.isolation.faults import Cause, Forfeit, Resign, illegal
from arena.isolation.loading import Chooser, LoadedBot, Unpacked, add_to_path
from arena.isolation.protocols import Answers
from arena.plugins.entrant import Packaged
from arena.referee.live_game import LiveGame

__all__ = ["Guest", "GuestSeat", "LocalBot", "LocalSeat", "Resign", "RetiredSeat", "Seat", "Usage"]


class Guest(Struct, frozen=True):
    """A trusted bot, or a person, seated in the referee's own process."""

    name: str
    bot: type[Bot]
    params: dict[str, Any] = {}
    hash: str = "guest"


class Usage(Struct):
    """What one seat took, by the clock. None of this goes into a game's line."""

    seconds: float = 0.0
    slowest: float = 0.0
    """The longest move, if games were played one by one."""
    startup: float = 0.0
    output: str = ""
    """The first of what it printed."""
    shares: str = ""
    """If its games were seen to have state in common, what."""


class Seat:
    """By default a seat answers a batch by asking each game's chooser in turn."""

    one_by_one = False
    """True if its games must not be interleaved. It can become so in the middle of a batch."""
    is_remote = False
    """True if its views are sent to another process."""

    def __init__(self, seat: int) -> None:
        self.seat = seat
        self.usage = Usage()
        self._choosers: dict[int, Chooser] = {}

    def chooser(self, game: LiveGame) -> Chooser:
        """What answers this seat's views in `game`, from where the game stands."""
        if game.number not in self._choosers:
            self._choosers[game.number] = self.begin(game)
        return self._choosers[game.number]

    def begin(self, game: LiveGame) -> Chooser:
        raise NotImplementedError

    def arrive(self, game: LiveGame) -> None:
        """`game` has joined the batch."""

    def leave(self, game: LiveGame) -> None:
        self._choosers.pop(game.number, None)

    def ask(self, games: list[LiveGame], views: list[View]) -> Answers | None:
        """None if the batch was lost, and each of its games must be asked again by itself."""
        answers: list[int] = []
        causes: dict[int, Cause] = {}
        for game, view in zip(games, views):
            try:
                answers.append(self.index(self.chooser(game)(view), view.legal))
            except BaseException as error:
                causes[len(answers)] = self.trouble(error)
                answers.append(0)
        return answers, causes

    def index(self, move: object, legal: tuple[str, ...]) -> int:
        if isinstance(move, str) and move in legal:
            return legal.index(move)
        raise Forfeit(illegal(move, legal, self.choose_line()))

    def choose_line(self) -> tuple[str, str]:
        return "", ""

    def trouble(self, error: BaseException) -> Cause:
        """The fault that `error` amounts to. One that is not the bot's doing is raised again."""
        if isinstance(error, Forfeit):
            return error.cause
        raise error

    def printed(self) -> str:
        """What a bot in another process has printed since this was last called."""
        return ""

    def close(self) -> None:
        """Let go of any process, and complete `usage`."""


class RetiredSeat(Seat):
    def __init__(self, seat: int, cause: str) -> None:
        super().__init__(seat)
        self._cause = Cause("retired", f"it failed every probe game: {cause}")

    def begin(self, game: LiveGame) -> Chooser:
        raise Forfeit(self._cause)


class GuestSeat(Seat):
    def __init__(self, seat: int, guest: Guest, rules: Rules, limits: Limits) -> None:
        super().__init__(seat)
        self._guest, self._rules, self._limits = guest, rules, limits

    def begin(self, game: LiveGame) -> Chooser:
        guest, rng = self._guest, Random(int.from_bytes(game.seed_for(self.seat), "big"))
        return new_bot(guest.bot, guest.params, self._rules, self.seat, self._limits, rng).choose


class LocalBot:
    """A bot imported into this process, with its helper modules kept apart from other bots'."""

    def __init__(self, code: Unpacked | Packaged, params: dict[str, Any], limits: Limits) -> None:
        self.folder = code.folder if isinstance(code, Unpacked) and code.has_helpers else ""
        self._modules: dict[str, Any] = {}
        with self.at_home():
            self.loaded = LoadedBot(code, params, limits)

    @contextmanager
    def at_home(self) -> Iterator[None]:
        """Give it, for a moment, the working directory and the imports that a host would."""
        if not self.folder:
            yield
            return
        before, modules = os.getcwd(), sys.modules
        displaced = {name: modules[name] for name in self._modules if name in modules}
        modules.update(self._modules)
        known = len(modules)
        os.chdir(self.folder)
        add_to_path(self.folder)
        caching, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        try:
            yield
        finally:
            sys.dont_write_bytecode = caching
            sys.path.remove(self.folder)
            os.chdir(before)
            for name in list(modules)[known:] if len(modules) > known else ():
                found = getattr(modules[name], "__dict__", {})
                place = found.get("__file__") or next(iter(found.get("__path__", ())), "")
                if str(place).startswith(self.folder + os.sep):
                    self._modules[name] = modules[name]
            for name in self._modules:
                modules.pop(name, None)
            modules.update(displaced)


class LocalSeat(Seat):
    """`isolation: none`: no limits, and one game after another, as a debugger expects."""

    one_by_one = True

    def __init__(self, seat: int, bot: LocalBot, rules: Rules) -> None:
        super().__init__(seat)
        self._bot, self._rules = bot, rules

    def begin(self, game: LiveGame) -> Chooser:
        bot = self._bot
        if not bot.folder:
            return bot.loaded.chooser(self._rules, self.seat, game.seed_for(self.seat))
        with bot.at_home():
            choose = bot.loaded.chooser(self._rules, self.seat, game.seed_for(self.seat))

        def choose_at_home(view: View) -> str:
            with bot.at_home():
                return choose(view)

        return choose_at_home

    def choose_line(self) -> tuple[str, str]:
        return self._bot.loaded.choose_line()

    def trouble(self, error: BaseException) -> Cause:
        if isinstance(error, KeyboardInterrupt) or type(error).__name__ == "BdbQuit":
            raise KeyboardInterrupt from None
        if isinstance(error, Forfeit):
            return error.cause
        return self._bot.loaded.cause_of(error)
