"""Telling a bug in a game from a bot's fault. Nothing here runs until something has gone wrong."""

import inspect
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

import msgspec

from arena.errors import ArenaError
from arena.games.core import Rules, State, View

_BASES = ("arena.games.core", "arena.games.cards")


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


def check_view(state: State[Any], seat: int, view: object, *, sent: bool, failure: str) -> None:
    """Raise ArenaError if `view` is to blame for the `failure` of the bot that was given it."""
    if problem := _view_problem(state, seat, view, sent, failure):
        raise _bug(state.rules, problem, _place(type(state).view))


def _view_problem(state: State[Any], seat: int, view: object, sent: bool, failure: str) -> str:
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


def _bug(rules: Rules, problem: str, place: str) -> ArenaError:
    return ArenaError(f"the game {rules.game} has a bug, at {place}: {problem}")


def _part_of_game(frame: FrameType) -> Rules | State[Any] | None:
    owner = frame.f_locals.get("self")
    return owner if isinstance(owner, Rules) or _is_laid_out(owner) else None


def _is_laid_out(owner: object) -> bool:
    return isinstance(owner, State) and hasattr(owner, "rules")


def _rules_of(part: Rules | State[Any]) -> Rules:
    return part if isinstance(part, Rules) else part.rules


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
