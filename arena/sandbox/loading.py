"""Importing a Python bot, and giving it its random streams."""

import importlib.util
import inspect
import os
import random
import re
import sys
from collections.abc import Callable, Sequence
from importlib import machinery
from importlib.machinery import ModuleSpec
from itertools import count
from pathlib import Path
from types import ModuleType
from typing import Any

from msgspec import Struct, structs

from arena.bot import Bot, Limits, games_of, new_chooser, takes_part
from arena.clock import Timekeeper
from arena.config.plugins import Origin, Packaged, bot_name, package_paths
from arena.games.core import GameRules, View
from arena.sandbox.faults import (
    LOAD,
    Cause,
    Forfeit,
    from_exception,
    from_host,
    own_line,
    trace_of,
    with_cure,
)
from arena.sandbox.streams import stream
from arena.submissions.files import as_path

Chooser = Callable[[View], str]

_module_numbers = count()
_INDENTED_BOT = re.compile(rb"^[ \t]+class \w+\(.*Bot\b", re.M)


class Description(Struct, frozen=True):
    """What a bot says of itself once it has loaded."""

    about: str
    games: list[str] | None
    plays: list[bool]
    """For each variant asked about."""
    uses_numpy: bool = False


class Unpacked(Struct, frozen=True, tag=True):
    """A drop-in's files on disk."""

    path: bytes
    """Their folder. A name that is not UTF-8 could not travel as text."""
    entry: str
    has_helpers: bool

    @property
    def folder(self) -> str:
        return os.fsdecode(self.path)

    @property
    def script(self) -> str:
        return os.path.join(self.folder, from_host(self.entry))


class LoadedBot:
    """A bot's class, imported and checked. A failure to load is raised as a `Forfeit`."""

    def __init__(
        self,
        code: Unpacked | Packaged,
        params: dict[str, Any],
        limits: Limits,
        *,
        hosted: bool = True,
    ) -> None:
        self.code = code
        self.root = code_root(code)
        self.params = params
        self.limits = limits
        self.traces = not hosted
        """Whether a cause has its traceback, which takes time that a host's bot would pay for."""
        try:
            self.kind = _import(code) if isinstance(code, Unpacked) else _supplied(code)
            _check(self.kind, params)
        except (Forfeit, KeyboardInterrupt):
            raise
        except BaseException as error:
            raise self._failure(error) from None
        self.timekeeper = Timekeeper(hosted=hosted)

    def _failure(self, error: BaseException) -> Forfeit:
        return Forfeit(structs.replace(self.cause_of(error), kind=LOAD))

    def cause_of(self, error: BaseException) -> Cause:
        cause = from_exception(error, self.root)
        code = self.code
        folder, entry = (code.folder, code.entry) if isinstance(code, Unpacked) else ("", "")
        message = with_cure(cause.message, error, cause.code, folder, entry)
        trace = trace_of(error, self.root) if self.traces else ""
        return structs.replace(cause, message=message, trace=trace)

    def describe(self, variants: Sequence[GameRules]) -> Description:
        kind = self.kind
        try:
            doc = kind.__doc__ or ""
            if not doc or doc.startswith(f"{kind.__name__}("):  # a dataclass makes one up
                doc = getattr(sys.modules.get(kind.__module__), "__doc__", "") or ""
            return Description(
                " ".join(doc.strip().split("\n\n")[0].split())[:300]
                .encode(errors="replace")
                .decode(),
                games_of(kind),
                [takes_part(kind, rules) for rules in variants],
                "numpy" in sys.modules,
            )
        except (Exception, SystemExit) as error:
            raise self._failure(error) from None

    def chooser(
        self, rules: GameRules, seat: int, seed: bytes, memory: dict[Any, Any] | None = None
    ) -> Chooser:
        """The `choose` of a new instance."""
        rng = stream(seed)
        return new_chooser(
            self.kind, self.params, rules, seat, self.limits, rng, self.timekeeper, memory
        )

    def choose_line(self) -> tuple[str, str]:
        """Where to point when a move is illegal, as the line that returned it is past."""
        code = getattr(self.kind.choose, "__code__", None)
        return own_line([(code.co_filename, code.co_firstlineno)] if code else [], self.root)


def _import(code: Unpacked) -> type[Bot]:
    # A name of its own lets the file be random.py; being a package allows `from . import utils`.
    name = f"_arena_bot_{next(_module_numbers)}"
    path = os.path.normpath(code.script)
    loader = machinery.SourceFileLoader(name, path)
    spec = importlib.util.spec_from_file_location(
        name, path, loader=loader, submodule_search_locations=[code.folder]
    )
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    # A pickle that `python bot.py` wrote looks for its classes there.
    sys.modules["__main__"] = module
    exec(compile(loader.get_data(path), path, "exec", dont_inherit=True), vars(module))
    return _the_bot(module, code.entry)


def _public_classes(module: ModuleType) -> dict[str, type]:
    return {k: v for k, v in vars(module).items() if isinstance(v, type) and k[:1] != "_"}


def bots_in(module: ModuleType) -> list[type[Bot]]:
    """The classes that its file could enter as. It is an entry only if there is just one."""
    classes = dict.fromkeys(_public_classes(module).values())
    bots = [kind for kind in classes if issubclass(kind, Bot) and kind is not Bot]
    bots = [bot for bot in bots if not bot.__name__.startswith("_")] or bots
    # A base class, whether imported or not, is not the entry.
    bots = [bot for bot in bots if bot.__module__ == module.__name__] or bots
    bots = [bot for bot in bots if not any(bot in other.__mro__[1:] for other in bots)]
    return [b for b in bots if b.choose is not Bot.choose and not inspect.isabstract(b)] or bots


def _the_bot(module: ModuleType, entry: str) -> type[Bot]:
    classes, bots = _public_classes(module), bots_in(module)
    if len(bots) == 1:
        return bots[0]
    if bots:
        names = ", ".join(key for key, kind in classes.items() if kind in bots)
        problem = f"{entry} defines several bots ({names}); start the others' names with _"
    else:
        problem = f"{entry} defines no subclass of arena.Bot"
        own = (k for k, kind in classes.items() if kind.__module__ == module.__name__)
        if near := next((key for key in own if hasattr(classes[key], "choose")), None):
            problem += f"; write class {near}(arena.Bot)"
        elif _INDENTED_BOT.search(Path(module.__file__ or "").read_bytes()):
            problem += "; move the class to the top level, out of any if or def"
    raise Forfeit(Cause(LOAD, problem).tidied())


def _supplied(code: Packaged) -> type[Bot]:
    """The class that a plugin supplies."""
    for bot in code.origin.supplied("arena_bots"):
        if isinstance(bot, type) and issubclass(bot, Bot) and bot_name(bot) == code.name:
            return bot
    raise Forfeit(Cause(LOAD, f"{code.origin.label} no longer supplies {code.name!r}"))


def _check(bot: type[Bot], params: dict[str, Any]) -> None:
    """Refuse a class that has no `choose`, or does not take `params`."""
    if bot.choose is Bot.choose:
        raise Forfeit(Cause(LOAD, f"{bot.__name__} has no choose(self, view) method"))
    try:
        if bot.__init__ is not object.__init__:
            inspect.signature(bot.__init__).bind(None, **params)
        elif params and bot.__new__ is object.__new__:
            raise TypeError("it takes none")
    except TypeError as error:
        raise Forfeit(Cause(LOAD, f"the params do not fit {bot.__name__}: {error}")) from None


def code_root(code: Unpacked | Packaged) -> str:
    """The folder or file that holds the bot's own lines."""
    return code.folder if isinstance(code, Unpacked) else origin_root(code.origin)


def origin_root(origin: Origin) -> str:
    paths = package_paths(origin.package) if origin.package else []
    return str(paths[0]) if paths else as_path(origin.target)


def add_to_path(folder: str) -> None:
    """Put a bot's folder first, as `python bot.py` does."""
    sys.path.insert(0, folder)
    sys.path_importer_cache[folder] = _HelperFinder(
        folder,
        (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
        (machinery.SourceFileLoader, machinery.SOURCE_SUFFIXES),
        (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
    )


class _HelperFinder(machinery.FileFinder):
    """Leaves the standard library's names to it, unless the bot has put its folder on the path too.

    Otherwise a helper called `queue.py` would load or not by what had been imported before.
    """

    def find_spec(
        self, fullname: str, target: ModuleType | None = None
    ) -> machinery.ModuleSpec | None:
        if fullname in sys.stdlib_module_names and sys.path.count(self.path) < 2:
            return None
        return super().find_spec(fullname, target)


def seed_generators(seed: bytes, numpy_random: Any) -> None:
    """Seed the global generators of `random` and, if it is given, `numpy.random`."""
    random.seed(b"global" + seed)
    if numpy_random is not None:
        numpy_random.seed(list(seed))


class GlobalRandom:
    """Seeds both generators, numpy's as soon as it is imported, and notices when they are used."""

    def __init__(self) -> None:
        self._numpy: Any = sys.modules.get("numpy.random")
        if self._numpy is None:
            sys.meta_path.insert(0, self)
        self.watch()

    def seed(self, seed: bytes) -> None:
        self._seed = seed
        seed_generators(seed, self._numpy)

    def watch(self) -> None:
        """Start each generator beside a copy. If they later differ, the bot has drawn from it."""
        self.seed(bytes(16))
        self._witness = random.Random(b"global" + self._seed)
        self._numpy_witness = self._numpy and self._numpy.RandomState(list(self._seed))

    def was_used(self) -> bool:
        if self._numpy is not None:
            self._numpy_witness = self._numpy_witness or self._numpy.RandomState(list(self._seed))
            if self._numpy.random_sample() != self._numpy_witness.random_sample():
                return True
        return random.random() != self._witness.random()

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        """An import hook, which seeds numpy's generator as it is imported."""
        if name != "numpy.random":
            return None
        sys.meta_path.remove(self)
        spec = importlib.util.find_spec(name)
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def execute_and_seed(module: ModuleType) -> None:
                execute(module)
                self._numpy = module
                module.seed(list(self._seed))

            spec.loader.exec_module = execute_and_seed  # type: ignore[method-assign]
        return spec
