"""A game in the referee's hands, and what the referee needs of whoever sits in a seat."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from operator import attrgetter
from typing import Any

from msgspec import Struct

from arena.bot import Bot, Limits, new_chooser
from arena.clock import Timekeeper
from arena.compiled import is_compiled
from arena.config.plugins import Entrant
from arena.games.core import GameRules, View, result_points
from arena.results.log import Fault, Game, game_id, winner_of
from arena.results.replay import ReplayError, bot_seed, retrace, set_up
from arena.sandbox.faults import Cause, Forfeit, illegal
from arena.sandbox.loading import Chooser
from arena.sandbox.messages import Views
from arena.sandbox.process import KEPT_OUTPUT
from arena.sandbox.protocols import Answers
from arena.sandbox.streams import stream


class Guest(Struct, frozen=True):
    """A trusted bot, or a person, seated in the referee's own process."""

    name: str
    bot: type[Bot]
    params: dict[str, Any] = {}
    hash: str = "guest"


class Amended(Entrant, frozen=True, kw_only=True):
    """A bot whose moves the referee changes. It cannot be sent to a worker."""

    amend: Callable[[Any, View, str], str]
    """From the `LiveGame`, a view and the bot's move, the legal move that is played."""


class Usage(Struct):
    """What one seat took, by the clock. None of this goes into a game's line."""

    seconds: float = 0.0
    thinking: float = 0.0
    """`seconds`, less waits for a core, and less the messages if games can share them."""
    slowest: float = 0.0
    """The longest move, if games were played one by one."""
    startup: float = 0.0
    output: str = ""
    """The first of what it printed."""
    uses_global_random: bool = False
    keeps_notes: bool = False
    """Whether its moves were found to depend on its other games, so that all were played again."""
    memory: int = 0
    asks_the_time: bool = False

    def add(self, later: "Usage") -> None:
        """Count in what it took in another match."""
        self.seconds += later.seconds
        self.thinking += later.thinking
        self.slowest, self.memory = max(self.slowest, later.slowest), max(self.memory, later.memory)
        self.startup = later.startup or self.startup
        self.output = (self.output + later.output)[:KEPT_OUTPUT]
        self.asks_the_time |= later.asks_the_time


class LiveGame:
    """A game that is being played, with the moves and faults so far."""

    __slots__ = (
        *("number", "rules", "seed", "variant", "deal", "bots", "start", "state", "built"),
        *("moves", "faults", "failing", "seats", "questions"),
    )

    def __init__(
        self,
        number: int,
        rules: GameRules,
        seed: str,
        variant: str,
        deal: int,
        bots: tuple[str, ...],
    ) -> None:
        self.number = number
        """What hosts know it by, from 1."""
        self.rules, self.seed, self.variant, self.deal, self.bots = rules, seed, variant, deal, bots
        self.start, self.state = set_up(rules, seed, variant, deal)
        self.built = self.state if is_compiled(self.state) else None
        """The state again if it is compiled, as C reaches it far quicker under its own type."""
        self.moves: list[list[str]] = [[] for _ in bots]
        self.faults: list[Fault] = []
        self.failing: list[int] = []
        self.seats: list[Seat] = []
        self.questions: list[Any] = []
        """Those of its seats, if it is played in step with others."""

    def seed_for(self, seat: int) -> bytes:
        return bot_seed(self.seed, self.variant, self.deal, self.bots, seat)

    def blame(self, seat: int, cause: Cause) -> None:
        """Note a fault. The seat forfeits once every other has answered at this step."""
        self.faults.append(cause.as_fault(seat, self.state.round))
        self.failing.append(seat)

    def forfeit(self) -> None:
        failing, self.failing = sorted(self.failing), []
        self.faults[-len(failing) :] = sorted(self.faults[-len(failing) :], key=attrgetter("seat"))
        self.state.forfeit(failing)

    def past_views(self, seat: int, count: int) -> Iterator[View]:
        """The first views that `seat` was shown, worked out again so that none need be kept."""
        if not count:
            return
        _, state = set_up(self.rules, self.seed, self.variant, self.deal)
        turns = retrace(state, self.moves, {fault.seat for fault in self.faults}, seat)
        with suppress(ReplayError):  # the moves end where the game stands now
            yield from islice((view for view, _ in turns), count)

    def record(self, rotation: int, hashes: Sequence[str]) -> Game:
        """The finished game, as the log holds it."""
        state = self.state
        assert state.places is not None and state.end is not None
        return Game(
            game_id(self.variant, self.deal, rotation, self.bots, hashes),
            self.variant,
            self.deal,
            rotation,
            self.bots,
            tuple(hashes),
            state.places,
            winner_of(state.places),
            state.round,
            state.end,
            tuple(self.faults),
            result_points(state),
            self.start,
            self.moves,
        )


class Seat:
    """A player at many tables, in any seat but only one at each. It asks each game's chooser."""

    one_by_one = False
    """True if its games must not be interleaved. It can become so in the middle of a batch."""
    alone = False
    """True if its bot is loaded afresh for each game."""
    is_remote = False
    """True if its views are sent to another process."""
    takes_packed = False
    """Whether views are sent packed, which is quicker only if compiled code unpacks them."""
    match_memory: dict[Any, Any] | None = None
    """In a match, that of a bot in this process."""

    def __init__(self) -> None:
        self.usage = Usage()
        self.amend: Callable[[Any, View, str], str] | None = None
        """That of an `Amended` bot."""
        self._choosers: dict[int, Chooser] = {}

    def chooser(self, game: LiveGame, seat: int) -> Chooser:
        """What answers the views of `seat` in `game`, from where the game stands."""
        if game.number not in self._choosers:
            self._choosers[game.number] = self.begin(game, seat)
        return self._choosers[game.number]

    def begin(self, game: LiveGame, seat: int) -> Chooser:
        """A new chooser for `game`."""
        raise NotImplementedError

    def leave(self, game: LiveGame) -> None:
        self._choosers.pop(game.number, None)

    def ask(
        self, games: list[LiveGame], new: list[LiveGame], numbers: list[int], views: Views
    ) -> Answers | None:
        """The answer to each view. None if they were lost, and each must be asked by itself.

        In the `new` ones among `games`, it has made no move yet.
        """
        assert isinstance(views, list)  # only a remote seat's are packed
        answers: list[int] = []
        causes: dict[int, Cause] = {}
        for game, view in zip(games, views):
            try:
                choose = self.chooser(game, game.seats.index(self))
                answers.append(self.index(choose(view), view.legal))
            except BaseException as error:
                causes[len(answers)] = self.cause_of(error)
                answers.append(0)
        return answers, causes

    def index(self, move: object, legal: Sequence[str]) -> int:
        """Where `move` is among the `legal` ones. Raises `Forfeit`."""
        if isinstance(move, str) and move in legal:
            return legal.index(move)
        raise Forfeit(illegal(move, tuple(legal), self.choose_line()))

    def choose_line(self) -> tuple[str, str]:
        """The place and the text of the bot's `def choose`, if they are known."""
        return "", ""

    def cause_of(self, error: BaseException) -> Cause:
        """The fault that `error` amounts to. One that is not the bot's doing is raised again."""
        if isinstance(error, Forfeit):
            return error.cause
        raise error

    def printed(self) -> str:
        """What a bot in another process has printed since this was last called."""
        return ""

    def end_play(self) -> bool:
        """Whether its games are over without a sign that they left anything behind."""
        return True

    def close(self) -> None:
        """Let go of any process, and complete `usage`."""


class ForfeitingSeat(Seat):
    """A seat that forfeits at its first move."""

    def __init__(self, cause: Cause) -> None:
        super().__init__()
        self._cause = cause

    def begin(self, game: LiveGame, seat: int) -> Chooser:
        raise Forfeit(self._cause)


class RetiredSeat(ForfeitingSeat):
    """The seat of a bot that failed the probe."""

    def __init__(self, cause: str) -> None:
        super().__init__(Cause("retired", f"it failed every probe game: {cause}"))


class GuestSeat(Seat):
    """The seat of a `Guest`. It has no limits, and what it raises is not caught."""

    def __init__(self, guest: Guest, rules: GameRules, limits: Limits) -> None:
        super().__init__()
        self._guest, self._rules, self._limits = guest, rules, limits
        self._timekeeper = Timekeeper()

    def begin(self, game: LiveGame, seat: int) -> Chooser:
        guest, rng = self._guest, stream(game.seed_for(seat))
        given = guest.bot, guest.params, self._rules, seat, self._limits, rng
        return new_chooser(*given, self._timekeeper, self.match_memory)
