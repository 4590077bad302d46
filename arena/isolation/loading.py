"""Importing a Python bot. Only a host does this, or the referee under `isolation: none`."""

import importlib.machinery
import importlib.util
import inspect
import sys
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path
from random import Random
from typing import Any

from msgspec import Struct, structs

from arena.bot import Bot, Limits, new_bot, takes_part
from arena.games.core import Rules, View
from arena.isolation.faults import LOAD, Cause, Forfeit, from_exception, own_line
from arena.plugins.entrant import Packaged
from arena.plugins.origin import Origin, bot_name, package_paths

Chooser = Callable[[View], str]

_module_numbers = count()


class Description(Struct, frozen=True):
    about: str
    games: list[str] | None
    plays: list[bool]
    """For each variant asked about."""
    uses_numpy: bool = False


class Unpacked(Struct, frozen=True, tag=True):
    """A drop-in's files on disk."""

    folder: str
    entry: str
    has_helpers: bool


def code_root(code: Unpacked | Packaged) -> str:
    """The folder or file that holds the bot's own lines."""
    return code.folder if isinstance(code, Unpacked) else origin_root(code.origin)


def origin_root(origin: Origin) -> str:
    paths = package_paths(origin.package) if origin.package else []
    return str(paths[0]) if paths else origin.target


def add_to_path(folder: str) -> None:
    """Let helper modules be imported, ahead of installed packages but behind the standard library.

    Ahead of it, a helper called `queue.py` would load or not by what had been imported before.
    """
    installed = (i for i, path in enumerate(sys.path) if path.endswith("-packages"))
    sys.path.insert(next(installed, len(sys.path)), folder)


def _advice(code: Unpacked | Packaged, error: BaseException) -> str:
    """For the mistakes that come of how a bot is handed in."""
    if not isinstance(code, Unpacked):
        return ""
    if isinstance(error, ImportError | AttributeError) and code.has_helpers:
        for path in sorted(Path(code.folder).glob("*.py")):
            if path.stem in sys.stdlib_module_names and f"'{path.stem}'" in str(error):
                return f". Rename {path.name}: the standard library has a module of that name"
    if isinstance(error, ModuleNotFoundError | FileNotFoundError) and code.entry != "bot.py":
        return (
            f". A lone file brings only data called {Path(code.entry).stem}.*; "
            "for helpers or other files, hand in a folder with a bot.py"
        )
    return ""


class LoadedBot:
    """Any failure on the way to an instance is raised as a `Forfeit`."""

    def __init__(self, code: Unpacked | Packaged, params: dict[str, Any], limits: Limits) -> None:
        self.code = code
        self.root = code_root(code)
        self.params = params
        self.limits = limits
        try:
            self.kind = _import(code) if isinstance(code, Unpacked) else _supplied(code)
            _check(self.kind, params)
        except (Forfeit, KeyboardInterrupt):
            raise
        except BaseException as error:
            raise self._failure(error) from None

    def _failure(self, error: BaseException) -> Forfeit:
        return Forfeit(structs.replace(self.cause_of(error), kind=LOAD))

    def cause_of(self, error: BaseException) -> Cause:
        cause = from_exception(error, self.root)
        return structs.replace(cause, message=cause.message + _advice(self.code, error))

    def describe(self, variants: Sequence[Rules]) -> Description:
        kind = self.kind
        try:
            doc = kind.__doc__ or getattr(sys.modules.get(kind.__module__), "__doc__", "") or ""
            games = [kind.games] if isinstance(kind.games, str) else kind.games
            return Description(
                " ".join(doc.strip().split("\n\n")[0].split())[:300]
                .encode(errors="replace")
                .decode(),
                None if games is None else [str(game) for game in games],
                [takes_part(kind, rules) for rules in variants],
                "numpy" in sys.modules,
            )
        except (Exception, SystemExit) as error:
            raise self._failure(error) from None

    def chooser(self, rules: Rules, seat: int, seed: bytes) -> Chooser:
        """The `choose` of a new instance."""
        rng = Random(int.from_bytes(seed, "big"))
        return new_bot(self.kind, self.params, rules, seat, self.limits, rng).choose

    def choose_line(self) -> tuple[str, str]:
        """Where to point when a move is illegal, as the line that returned it is past."""
        code = getattr(self.kind.choose, "__code__", None)
        return own_line([(code.co_filename, code.co_firstlineno)] if code else [], self.root)


def _import(code: Unpacked) -> type[Bot]:
    # A name of its own lets the file be random.py; being a package allows `from . import utils`.
    name = f"_arena_bot_{next(_module_numbers)}"
    path = Path(code.folder, code.entry)
    loader = importlib.machinery.SourceFileLoader(name, str(path))
    spec = importlib.util.spec_from_file_location(
        name, path, loader=loader, submodule_search_locations=[code.folder]
    )
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))

    found = {
        value: None
        for key, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, Bot) and value is not Bot
        if not key.startswith("_") and not value.__name__.startswith("_")
    }
    # A base class, whether imported or not, is not the entry.
    bots = [bot for bot in found if bot.__module__ == name] or list(found)
    bots = [bot for bot in bots if not any(bot in other.__mro__[1:] for other in bots)]
    if len(bots) == 1:
        return bots[0]
    if not bots:
        raise Forfeit(Cause(LOAD, f"{code.entry} defines no subclass of arena.Bot"))
    names = ", ".join(bot.__name__ for bot in bots)
    problem = f"{code.entry} defines several bots ({names}); start the others' names with _"
    raise Forfeit(Cause(LOAD, problem))


def _supplied(code: Packaged) -> type[Bot]:
    for bot in code.origin.supplied("arena_bots"):
        if isinstance(bot, type) and issubclass(bot, Bot) and bot_name(bot) == code.name:
            return bot
    raise Forfeit(Cause(LOAD, f"{code.origin.label} no longer supplies {code.name!r}"))


def _check(bot: type[Bot], params: dict[str, Any]) -> None:
    if bot.choose is Bot.choose:
        raise Forfeit(Cause(LOAD, f"{bot.__name__} has no choose(self, view) method"))
    try:
        if bot.__init__ is not object.__init__:
            inspect.signature(bot.__init__).bind(None, **params)
        elif params:
            raise TypeError("it takes none")
    except TypeError as error:
        raise Forfeit(Cause(LOAD, f"the params do not fit {bot.__name__}: {error}")) from None
