"""What the referee needs of whoever sits in a seat, and the seats that need no bot loaded."""

from random import Random
from typing import Any

from msgspec import Struct

from arena.bot import Bot, Limits, new_chooser
from arena.clock import Timekeeper
from arena.games.core import Rules
from arena.isolation.faults import Cause, Forfeit, Resign, illegal
from arena.isolation.loading import Chooser
from arena.isolation.messages import Views
from arena.isolation.protocols import Answers
from arena.referee.live_game import LiveGame

__all__ = ["Guest", "GuestSeat", "Resign", "RetiredSeat", "Seat", "Usage"]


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
    asks_the_time: bool = False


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

    def ask(self, games: list[LiveGame], views: Views) -> Answers | None:
        """None if the batch was lost, and each of its games must be asked again by itself."""
        assert isinstance(views, list)  # only a remote seat's are packed
        answers: list[int] = []
        causes: dict[int, Cause] = {}
        for game, view in zip(games, views):
            try:
                answers.append(self.index(self.chooser(game)(view), view.legal))
            except BaseException as error:
                causes[len(answers)] = self.cause_of(error)
                answers.append(0)
        return answers, causes

    def index(self, move: object, legal: tuple[str, ...]) -> int:
        if isinstance(move, str) and move in legal:
            return legal.index(move)
        raise Forfeit(illegal(move, legal, self.choose_line()))

    def choose_line(self) -> tuple[str, str]:
        return "", ""

    def cause_of(self, error: BaseException) -> Cause:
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
        self._timekeeper = Timekeeper()

    def begin(self, game: LiveGame) -> Chooser:
        guest, rng = self._guest, Random(int.from_bytes(game.seed_for(self.seat), "big"))
        given = guest.bot, guest.params, self._rules, self.seat, self._limits, rng
        return new_chooser(*given, self._timekeeper)
