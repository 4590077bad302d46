"""Bots imported into the referee's own process: `isolation: none`, and the caller's classes.

Each is lent, for one call at a time, what it would have had to itself in a host.
"""

import ast
import linecache
import os
import random
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from arena.bot import Limits
from arena.config.plugins import Packaged
from arena.engine.seats import LiveGame, Seat
from arena.games.core import GameRules, View
from arena.sandbox.faults import Cause, Forfeit
from arena.sandbox.loading import Chooser, LoadedBot, Unpacked, add_to_path, seed_generators
from arena.sandbox.memory import MemorySnapshot
from arena.submissions.files import DropIn

_DRAWING = r"random|numpy|scipy|pandas|sklearn"
"""Libraries that draw from a global generator. Lending one is slow, so only their users get it."""
_IMPORTS = re.compile(rf"\b(?:import\b[^\n#]*?|from\s+)\b({_DRAWING})\b(?! import Random\n)")
_ORDER_BLIND = {"sorted", "len", "sum", "any", "all", "bool"}


class LocalBot:
    """A bot imported into this process, with its helper modules kept apart from other bots'."""

    def __init__(self, code: Unpacked | Packaged, params: dict[str, Any], limits: Limits) -> None:
        self._snapshot: MemorySnapshot | None = None
        self.folder = code.folder if isinstance(code, Unpacked) and code.has_helpers else ""
        self._argv = [code.script] if isinstance(code, Unpacked) else []
        self._path: list[str] = []
        self._modules: dict[str, Any] = {}
        self._main: ModuleType | None = None
        sources = _sources(code) if isinstance(code, Unpacked) else []
        self.draws = _prepare_to_draw(set(_IMPORTS.findall("\n".join(sources))))
        try:
            with self.at_home(), _Generators(bytes(16)).lent():
                self.loaded = LoadedBot(code, deepcopy(params), limits, hosted=False)
        except BaseException:
            self.close()
            raise
        if isinstance(code, Packaged):
            self.draws = _prepare_to_draw(_libraries_of(self.loaded.kind))

    def watch(self) -> None:
        """Note its params and a drop-in's own modules. Nothing else can be loaded afresh here."""
        self._snapshot = MemorySnapshot(self._own_modules, self.loaded.params, libraries=False)

    def _own_modules(self) -> list[ModuleType]:
        return [module for module in (self._main, *self._modules.values()) if module]

    def is_unchanged(self) -> bool:
        return self._snapshot is None or self._snapshot.is_unchanged()

    def has_cached(self) -> bool:
        return self._snapshot is not None and self._snapshot.has_cached()

    @contextmanager
    def at_home(self) -> Iterator[None]:
        """Give a drop-in the arguments, main module, folder and imports that a host would."""
        if not self._argv:
            yield
            return
        argv, main = sys.argv, sys.modules["__main__"]
        sys.argv, sys.modules["__main__"] = self._argv, self._main or main
        try:
            with ExitStack() as stack:
                if self.folder or self._main is None:
                    stack.enter_context(self._in_folder())
                yield
        finally:
            self._main = sys.modules["__main__"]
            sys.argv, sys.modules["__main__"] = argv, main

    @contextmanager
    def _in_folder(self) -> Iterator[None]:
        before, path, modules = os.getcwd(), sys.path[:], sys.modules
        displaced = {name: modules[name] for name in self._modules if name in modules}
        modules.update(self._modules)
        known = len(modules)
        if self.folder:
            os.chdir(self.folder)
            if self._path:
                sys.path[:] = self._path
            else:
                add_to_path(self.folder)
        caching, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        try:
            yield
        finally:
            sys.dont_write_bytecode = caching
            self._path, sys.path[:] = sys.path[:], path
            os.chdir(before)
            for name in list(modules)[known:] if self.folder and len(modules) > known else ():
                found = getattr(modules[name], "__dict__", {})
                place = found.get("__file__") or next(iter(found.get("__path__", ())), "")
                if str(place).startswith(self.folder + os.sep):
                    self._modules[name] = modules[name]
            for name in self._modules:
                modules.pop(name, None)
            modules.update(displaced)

    def close(self) -> None:
        if self._main and self._main is not sys.modules["__main__"]:
            sys.modules.pop(self._main.__name__, None)
        sys.path_importer_cache.pop(self.folder, None)


class LocalSeat(Seat):
    """The seat of a `LocalBot`: no limits, and one game after another, as a debugger expects."""

    one_by_one = True

    def __init__(self, load: Callable[[], LocalBot], rules: GameRules, *, alone: bool) -> None:
        """If it is `alone`, each game calls `load`, which gives a bot that is as it loaded."""
        super().__init__()
        bot = self._bot = load()
        self._load, self._rules, self.alone = load, rules, alone
        self._cwd = os.getcwd() if isinstance(bot.loaded.code, Unpacked) else None
        """Gone back to at the end. Only a bot with a folder is brought back after each move."""
        kind = bot.loaded.kind
        self._has_constructor = (kind.__new__, kind.__init__) != (object.__new__, object.__init__)

    def begin(self, game: LiveGame, seat: int) -> Chooser:
        if self.alone:
            self._bot = self._load()
        bot, seed = self._bot, game.seed_for(seat)
        needs_home = bot.folder or bot.draws
        if not (needs_home or self._has_constructor):
            return bot.loaded.chooser(self._rules, seat, seed, self.match_memory)
        lent = _Generators(seed).lent if bot.draws else ExitStack
        with bot.at_home(), lent():
            choose = bot.loaded.chooser(self._rules, seat, seed, self.match_memory)
        if not needs_home:
            return choose

        def choose_at_home(view: View) -> str:
            with bot.at_home(), lent():
                return choose(view)

        return choose_at_home

    def makes_again(self, game: LiveGame, turns: Iterable[tuple[View, str | None]]) -> bool:
        """Whether it makes each move of a finished game again, and fails where it has none."""
        for view, move in turns:
            if (made := self._move(game, view)) != move and (move or made in view.legal):
                return False
        self.leave(game)
        return True

    def _move(self, game: LiveGame, view: View) -> str | None:
        try:
            return self.chooser(game, view.seat)(view)
        except BaseException as error:
            self.cause_of(error)  # which lets an interrupt through
            return None

    def end_play(self) -> bool:
        return self.alone or self._bot.is_unchanged()

    def has_cached(self) -> bool:
        return self._bot.has_cached()

    def close(self) -> None:
        self.usage.asks_the_time = self._bot.loaded.timekeeper.has_asked
        if self._cwd:
            os.chdir(self._cwd)

    def choose_line(self) -> tuple[str, str]:
        return self._bot.loaded.choose_line()

    def cause_of(self, error: BaseException) -> Cause:
        if isinstance(error, KeyboardInterrupt) or type(error).__name__ == "BdbQuit":
            raise KeyboardInterrupt from None
        if isinstance(error, Forfeit):
            return error.cause
        return self._bot.loaded.cause_of(error)


class _Generators:
    """The states of `random`'s and numpy's global generators, while they are not in use."""

    def __init__(self, seed: bytes) -> None:
        self._seed = seed
        self._states: tuple[Any, Any] | None = None

    @contextmanager
    def lent(self) -> Iterator[None]:
        before = _take_states()
        if self._states is None:
            seed_generators(self._seed, sys.modules.get("numpy.random"))
        else:
            _put_states(*self._states)
        try:
            yield
        finally:
            self._states = _take_states()
            _put_states(*before)


def _take_states() -> tuple[Any, Any]:
    numpy = sys.modules.get("numpy.random")
    return random.getstate(), numpy and numpy.get_state(legacy=False)


def _put_states(own: Any, numpys: Any) -> None:
    random.setstate(own)
    if numpys:
        sys.modules["numpy.random"].set_state(numpys)


def _sources(code: Unpacked) -> list[str]:
    """The text of a drop-in's Python files. A lone file's folder may hold other bots."""
    in_folder = code.has_helpers and code.entry == "bot.py"
    files = Path(code.folder).rglob("*.py") if in_folder else [Path(code.script)]
    return [file.read_text("utf-8-sig", "replace") for file in files if file.is_file()]


def may_order_a_set(code: DropIn) -> bool:
    """Whether it makes a set for more than a test, a count or a sort."""
    return any(_orders_a_set(code.files[name]) for name in code.files if name.endswith(".py"))


def _orders_a_set(source: bytes) -> bool:
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError, RecursionError):
        return False  # a file that cannot be imported
    blind = (n for n in nodes if isinstance(n, ast.Compare) or _called(n) in _ORDER_BLIND)
    harmless = {child for node in blind for child in ast.iter_child_nodes(node)}
    return any(
        isinstance(node, ast.Set | ast.SetComp) or _called(node) in ("set", "frozenset")
        for node in nodes
        if node not in harmless
    )


def _called(node: ast.AST) -> str:
    return getattr(node.func, "id", "") if isinstance(node, ast.Call) else ""


def _libraries_of(kind: type) -> set[str]:
    """Which of `_DRAWING` a class's files import. A notebook's imports are only in its globals."""
    found: set[str] = set()
    for member in (member for base in kind.__mro__[:-1] for member in vars(base).values()):
        names = getattr(member, "__globals__", {})
        if names and not str(names.get("__name__")).startswith("arena."):
            found.update(_IMPORTS.findall("".join(linecache.getlines(member.__code__.co_filename))))
            for value in map(names.get, member.__code__.co_names):
                owner = type(getattr(value, "__self__", None)).__module__
                name = value.__name__ if isinstance(value, ModuleType) else owner
                found.update(re.findall(f"^_?({_DRAWING})", name))
    return found


def _prepare_to_draw(libraries: set[str]) -> bool:
    """Whether a bot that imports `libraries` needs the global generators lent to it."""
    if libraries - {"random"}:
        import_module("numpy.random")  # so that it is there to be seeded
    return bool(libraries)
