"""The two loops that play games, and telling a bug in a game from a bot's fault."""

import inspect
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import FrameType
from typing import Any

import msgspec

from arena.compiled import compiled
from arena.engine.seats import LiveGame, Seat
from arena.errors import ArenaError
from arena.games.core import GameRules, GameState, View
from arena.games.objects import empty, holds, prefetch
from arena.games.packing import Packer
from arena.sandbox.faults import Cause, Forfeit
from arena.sandbox.loading import Chooser

_BASES = ("arena.games.core", "arena.games.cards")
_NO_MOVE = Cause("garbled", "answered with no move of this game")


def play_all(
    games: Iterator[LiveGame],
    seats: Sequence[Seat],
    most: int,
    finish: Callable[[LiveGame], None],
    threads: int = 1,
) -> None:
    """Play `games`, up to `most` of them in step, and `finish` each as it ends.

    A game with a seat that takes its games one by one is played through as soon as it comes up.
    With several `threads`, so many seats are asked at once, and all must be remote.
    """
    ask = compiled(_ask_each)
    if threads == 1:
        compiled(_play_in_step)(games, seats, most, finish, ask)
        return
    from concurrent.futures import ThreadPoolExecutor

    def ask_at_once(questions: list[_Question]) -> None:
        list(pool.map(ask, (questions[first::threads] for first in range(threads))))

    with ThreadPoolExecutor(threads) as pool:
        compiled(_play_in_step)(games, seats, most, finish, ask_at_once)


def play_out(game: LiveGame) -> None:
    """Play one game to its end. Its seats do not leave it."""
    compiled(_play_out)(game, [""] * len(game.seats), None)


def _play_in_step(
    games: Iterator[LiveGame],
    seats: Sequence[Seat],
    most: int,
    finish: Callable[[LiveGame], None],
    ask: Callable[[list["_Question"]], None],
) -> None:
    """At each step, every seat is asked one question, about all its games at every table."""
    questions = {player: _Question(player) for player in seats}
    asking = list(questions.values())
    # Games share all the lists that they can, as few of their own stay in the processor's cache.
    by_table: dict[tuple[Seat, ...], list[_Question]] = {}
    step: list[str] = []
    unanswered: list[int] = []
    live: list[LiveGame] = []
    while True:
        going = []
        for at, game in enumerate(live):
            if game.built is not None and not at % 16:
                _prefetch(live[at : at + 16])
            is_answered = True
            for seat, question in enumerate(game.questions):
                if not question.give_answer(game, seat, step, unanswered):
                    is_answered = False
            if is_answered and game.built is not None:
                GameState.advance(game.built, step)
            elif is_answered:
                game.state.advance(step[:])
            elif unanswered:
                _play_out(game, step, unanswered)
                empty(unanswered)
            else:
                game.forfeit()
            if _put(game):
                going.append(game)
            else:
                _end(game, finish)
        live = going
        while len(live) < most and (game := next(games, None)) is not None:  # type: ignore[assignment]
            if (table := tuple(game.seats)) not in by_table:
                by_table[table] = [questions[player] for player in table]
                step = [""] * len(table)
                for question in by_table[table]:
                    question.prepare(game)
            game.questions = by_table[table]
            for player in table:
                if player.one_by_one:
                    _play_out(game, step, None)
                    break
            if _put(game):
                live.append(game)
            else:
                _end(game, finish)
        if not live:
            return
        ask(asking)


def _prefetch(games: list[LiveGame]) -> None:
    """The hosts' turn has pushed them out of the cache, and many are fetched as quickly as one."""
    for game in games:
        if game.built is not None:
            prefetch(game.moves)
            game.built._prefetch()


def _ask_each(questions: list["_Question"]) -> None:
    for question in questions:
        question.ask()


def _put(game: LiveGame) -> bool:
    """Add `game` to the question of each seat that has a choice in it. False if it is over."""
    if (game.state.places if game.built is None else game.built.places) is not None:
        return False
    choices = game.state.choices if game.built is None else game.built.choices
    for seat, question in enumerate(game.questions):
        if len(legal := choices[seat]) < 2:
            continue
        question.games.append(game)
        question.numbers.append(game.number)
        if not game.moves[seat]:
            question.new.append(game)
        if question.packer is None:
            view = game.state.view(seat)
            question.views.append(view)
            question.legal.append(getattr(view, "legal", ()))
        else:
            question.packer.add(game.built, seat)
            question.legal.append(legal)
    return True


def _end(game: LiveGame, finish: Callable[[LiveGame], None]) -> None:
    for player in game.seats:
        player.leave(game)
    finish(game)


class _Question:
    """All that one seat is asked at one step, and its answers at the step before.

    A game takes its answers just before it moves on, so it is fetched from memory once a step.
    """

    __slots__ = (
        *("player", "put", "amend", "games", "new", "numbers", "legal", "views", "packer"),
        *("asked", "offered", "answers", "causes", "given"),
    )

    def __init__(self, player: Seat) -> None:
        self.player, self.put, self.amend = player, player.ask, player.amend
        self.packer: Packer | None = None
        """If the game has one, it takes the place of `views`."""
        self.asked: list[LiveGame] = []
        self.offered: list[Sequence[str]] = []
        self.answers: list[int] | None = None
        """None if they were lost."""
        self.causes: dict[int, Cause] = {}
        self.given = 0
        self.games: list[LiveGame] = []
        self.new: list[LiveGame] = []
        self.numbers: list[int] = []
        self.legal: list[Sequence[str]] = []
        self.views: list[View] = []

    def prepare(self, game: LiveGame) -> None:
        if self.player.takes_packed and self.packer is None:
            self.packer = game.state._packer()

    def ask(self) -> None:
        """Put the question to the player."""
        empty(self.asked)
        empty(self.offered)
        self.asked, self.games = self.games, self.asked
        self.offered, self.legal = self.legal, self.offered
        self.given = 0
        if self.asked:
            views = self.views if self.packer is None else self.packer.packed()
            try:
                reply = self.put(self.asked, self.new, self.numbers, views)
            except Exception:
                for game in self.asked:
                    self.check_view(game, "")
                raise
            self.answers, self.causes = reply or (None, {})
            empty(self.new)
            empty(self.numbers)
            empty(self.views)

    def give_answer(self, game: LiveGame, seat: int, step: list[str], lost: list[int]) -> bool:
        """Put its move in `step`, if `game` was asked about next. False if lost, or a fault."""
        position = self.given
        if position == len(self.asked) or self.asked[position] is not game:
            return True
        self.given += 1
        if self.answers is None:
            lost.append(seat)
            return False
        answer, legal = self.answers[position], self.offered[position]
        if answer >= len(legal) or (self.causes and position in self.causes):
            cause = self.causes.get(position, _NO_MOVE)
            self.check_view(game, cause.message)
            game.blame(seat, cause)
            return False
        move = legal[answer]
        if self.amend is not None:
            move = self.amend(game, game.state.view(seat), move)
        step[seat] = move
        moves = game.moves[seat]
        moves.append(move)
        return True

    def check_view(self, game: LiveGame, failure: str) -> None:
        seat = game.seats.index(self.player)
        view = game.state.view(seat)
        check_view(game.state, seat, view, sent=self.player.is_remote, failure=failure)


def _play_out(game: LiveGame, step: list[str], unanswered: list[int] | None) -> None:
    """Finish one game. If some seats are `unanswered`, the others' moves are in `step` already."""
    state, moves, seats = game.state, game.moves, game.seats
    view_of, built = state.view, game.built
    choosers: list[Chooser | None] = [None] * len(seats)
    amends = [player.amend for player in seats]
    while (state.places if built is None else built.places) is None:
        for seat, legal in enumerate(state.choices if built is None else built.choices):
            if len(legal) < 2 or (unanswered and seat not in unanswered):
                continue
            view = view_of(seat)
            try:
                choose = choosers[seat]
                if choose is None:
                    choose = choosers[seat] = seats[seat].chooser(game, seat)
                move = choose(view)
                if type(move) is not str or not holds(legal, move):
                    move = legal[seats[seat].index(move, legal)]
            except BaseException as error:
                check_view(state, seat, view, sent=seats[seat].is_remote, failure=_message(error))
                game.blame(seat, seats[seat].cause_of(error))
            else:
                if (amend := amends[seat]) is not None:
                    move = amend(game, view, move)
                step[seat] = move
                made = moves[seat]
                made.append(move)
        unanswered = None
        if game.failing:
            game.forfeit()
        elif built is None:
            state.advance(step[:])
        else:
            GameState.advance(built, step)


def _message(error: BaseException) -> str:
    return error.cause.message if isinstance(error, Forfeit) else ""


@contextmanager
def reporting_game_bugs() -> Iterator[None]:
    """Turn an error in a game's own code into an ArenaError that names the file and the line."""
    try:
        yield
    except ArenaError:
        raise
    except Exception as error:
        frames = list(traceback.walk_tb(error.__traceback__))
        parts = [part for frame, _ in frames if (part := _part_of_game(frame)) is not None]
        if not parts:
            raise
        rules, (innermost, _) = _rules_of(parts[-1]), frames[-1]
        if isinstance(error, NotImplementedError) and _module(innermost) in _BASES:
            kind = type(parts[-1])
            problem = f"{kind.__name__} needs a {innermost.f_code.co_name} method"
            raise _bug(rules, problem, _place(kind)) from error
        packages = {type(part).__module__.partition(".")[0] for part in (rules, *parts)}
        own = [(f, line) for f, line in frames if _module(f).partition(".")[0] in packages]
        frame, line = (own or frames)[-1]
        place = f"{frame.f_code.co_filename}:{line}"
        raise _bug(rules, f"{type(error).__name__}: {error}", place) from error


def check_view(state: GameState[Any], seat: int, view: object, *, sent: bool, failure: str) -> None:
    """Raise ArenaError if `view` is to blame for the `failure` of the bot that was given it."""
    if problem := _view_problem(state, seat, view, sent, failure):
        raise _bug(state.rules, problem, _place(type(state).view))


def _view_problem(state: GameState[Any], seat: int, view: object, sent: bool, failure: str) -> str:
    name, promised = type(view).__name__, state.rules.view_type
    if not isinstance(view, View):
        return f"view() returned a {name}, not a View"
    if not view.legal or any(move not in state.choices[seat] for move in view.legal):
        return f"view() gave the moves {view.legal!r}, but the choices are {state.choices[seat]!r}"
    if not sent:
        return ""
    try:
        msgspec.msgpack.decode(msgspec.msgpack.encode(view), type=promised)
    except Exception as error:
        return f"its {name} cannot be sent to a bot as a {promised.__name__}: {error}"
    if any(f"'{field}'" in failure for field in set(dir(view)) - set(dir(promised))):
        rules = type(state.rules).__name__
        return f"bots are sent only a {promised.__name__}; set view_type = {name} in {rules}"
    return ""


def _bug(rules: GameRules, problem: str, place: str) -> ArenaError:
    return ArenaError(f"the game {rules.game} has a bug, at {place}: {problem}")


def _part_of_game(frame: FrameType) -> GameRules | GameState[Any] | None:
    owner = frame.f_locals.get("self")
    return owner if isinstance(owner, GameRules) or _is_laid_out(owner) else None


def _is_laid_out(owner: object) -> bool:
    return isinstance(owner, GameState) and hasattr(owner, "rules")


def _rules_of(part: GameRules | GameState[Any]) -> GameRules:
    return part if isinstance(part, GameRules) else part.rules


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _place(thing: Any) -> str:
    """The file and line of a function or a class."""
    if code := getattr(thing, "__code__", None):
        return f"{code.co_filename}:{code.co_firstlineno}"
    try:
        return f"{inspect.getfile(thing)}:{inspect.getsourcelines(thing)[1]}"
    except (OSError, TypeError):  # a notebook keeps no source for its classes
        return str(thing.__qualname__)
