"""The three hooks, and plugins, variants and entrants in a form that any process can load."""

import importlib.util
import linecache
import pickle
import pkgutil
import re
import sys
from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from hashlib import blake2b
from pathlib import Path
from types import ModuleType
from typing import Any, Self
from uuid import uuid4
from weakref import WeakValueDictionary

import msgspec
import pluggy
from msgspec import Struct

from arena.bot import Bot
from arena.errors import ArenaError, InputError
from arena.formats.base import Format
from arena.games.core import GameRules, RankBy
from arena.games.openspiel import OpenSpielRules
from arena.submissions.files import DropIn, Program, as_path, as_text

hookspec = pluggy.HookspecMarker("arena")
hookimpl = pluggy.HookimplMarker("arena")

_CLASSES: WeakValueDictionary[str, type] = WeakValueDictionary()
"""By token, the classes that the calling program has passed."""
_unpickled = cache(pickle.loads)


@hookspec
def arena_bots() -> Iterable[type[Bot] | Path]:
    """`Bot` subclasses, or the paths of drop-ins."""
    raise NotImplementedError


@hookspec
def arena_games() -> Iterable[type[GameRules]]:
    """`Rules` subclasses."""
    raise NotImplementedError


@hookspec
def arena_formats() -> Iterable[type[Format]]:
    """`Format` subclasses."""
    raise NotImplementedError


class Origin(Struct, frozen=True):
    """Where a bot, a game or a format comes from: a package, a plugin file or a class."""

    label: str
    """How people know it: a distribution or a file."""
    target: str
    """`module` or `module:attribute` of an installed plugin; the path of a file, `as_text`."""
    text: str | None = None
    """A file's source, which travels along as hosts and cluster workers cannot read the file.

    For a class, a digest that stands in for its source.
    """
    token: str = ""
    """For a class of the calling program, its key in `_CLASSES`."""
    copy: bytes = b""
    """That class pickled, if another process will need it."""

    @classmethod
    def of_file(cls, path: Path, source: bytes) -> Self:
        try:
            return cls(as_text(path.name), as_text(path), importlib.util.decode_source(source))
        except (SyntaxError, ValueError) as error:
            raise InputError(f"the plugin {path} cannot be read: {error}") from None

    @classmethod
    def of_class(cls, kind: type, digest: str = "", copy: bytes = b"") -> Self:
        """A `Bot` or `Rules` class that has no hook, and perhaps no file."""
        _CLASSES[token := uuid4().hex] = kind
        return cls(f"class {kind.__name__}", as_text(file_of(kind)), digest, token, copy)

    def supplied(self, hook: str) -> list[Any]:
        """What the plugin's `hook` returns. Raises whatever the plugin does."""
        if not self.token:
            return _supplied(self, hook)
        kind = _CLASSES.get(self.token) or _unpickled(self.copy)
        return [kind] if hook == ("arena_bots" if issubclass(kind, Bot) else "arena_games") else []

    @property
    def package(self) -> str | None:
        """The top-level module of an installed plugin."""
        return None if self.text is not None else re.split("[.:]", self.target)[0]


SHIPPED = Origin("shipped", "arena.config.shipped")


def file_of(kind: type) -> str:
    """Where a class was written. That of a notebook's cell is known only to its methods."""
    codes = (getattr(member, "__code__", None) for member in vars(kind).values())
    module = getattr(sys.modules.get(kind.__module__), "__file__", None)
    return str(module or next((code.co_filename for code in codes if code), ""))


@cache
def _manager(origin: Origin) -> pluggy.PluginManager:
    # pluggy gives up at the first plugin that fails, so each gets a manager of its own.
    manager = pluggy.PluginManager("arena")
    manager.add_hookspecs(sys.modules[__name__])
    if origin.text is None:
        manager.register(pkgutil.resolve_name(origin.target))
    else:
        manager.register(_run_file(as_path(origin.target), origin.text))
    manager.check_pending()
    return manager


@cache
def _supplied(origin: Origin, hook: str) -> list[Any]:
    return [thing for things in getattr(_manager(origin).hook, hook)() for thing in things]


def _run_file(path: str, text: str) -> ModuleType:
    module = ModuleType("_arena_plugin_" + blake2b(text.encode(), digest_size=6).hexdigest())
    module.__file__ = path
    sys.modules[module.__name__] = module
    linecache.cache[path] = (len(text), None, text.splitlines(keepends=True), path)
    exec(compile(text, path, "exec"), vars(module))
    return module


def package_paths(package: str) -> list[Path]:
    """Where an installed top-level package or module is, found without running it."""
    spec = importlib.util.find_spec(package)
    if spec is None:
        return []
    paths = spec.submodule_search_locations or [spec.origin or ""]
    return [Path(path) for path in paths if path]


def bot_name(bot: type[Bot]) -> str:
    """A packaged bot's own `name`, or else its class name in kebab case."""
    return str(vars(bot).get("name") or kebab_case(bot.__name__))


def kebab_case(name: str) -> str:
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|_+", "-", name)
    return words.strip("-").lower()


def options_of(thing: Struct) -> dict[str, Any]:
    """The fields of rules or of a format, as run.json has them."""
    return msgspec.json.decode(msgspec.json.encode(thing), type=dict[str, Any])


def unset_options(game: type[GameRules], options: Mapping[str, Any] = {}) -> list[str]:
    """The options of `game` that have no default and are not among `options`."""
    return [f.name for f in msgspec.structs.fields(game) if f.required and f.name not in options]


class Variant(Struct, frozen=True, dict=True):
    """A game with its options, under a name."""

    name: str
    game: str
    options: dict[str, Any]
    origin: Origin
    rank_by: RankBy = "wins"
    match: int = 1
    """How many games in a row make a match. With 1 there are no matches."""

    @classmethod
    def of(cls, name: str, rules: GameRules, origin: Origin = SHIPPED) -> Self:
        rules.require_playable()
        return cls(name, rules.game, options_of(rules), origin, rules.rank_by)

    @cached_property
    def rules(self) -> GameRules:
        for game in self.origin.supplied("arena_games"):
            if game.game == self.game:
                rules: GameRules = msgspec.convert(self.options, game)
                return rules
        raise ArenaError(f"{self.origin.label} no longer supplies the game {self.game!r}")

    @property
    def library(self) -> str:
        """The release of another project that has its rules, if one does."""
        if (self.game, self.origin) != (OpenSpielRules.game, SHIPPED):
            return ""
        return f"OpenSpiel {importlib.import_module('pyspiel').__version__}"

    def public(self) -> "Variant":
        """This variant as a bot's process may know it."""
        return msgspec.structs.replace(self, options=options_of(self.rules.public()))


class Packaged(Struct, frozen=True, tag=True):
    """A class that a trusted plugin supplies."""

    origin: Origin
    name: str


Code = DropIn | Program | Packaged


class Entrant(Struct, frozen=True):
    """A bot that is ready to play: its name in the run, its code and its params."""

    name: str
    source: str
    use: str
    """The name or absolute path by which it can be found again."""
    hash: str
    code: Code
    params: dict[str, Any] = {}
    trusted: bool = False
    """Shipped, or installed by the organiser."""
    own: bool = False
    """The user's own: she named its file, or it is in her `bots` folder."""
    in_process: bool = False
    """It is the caller's own code, and runs in the referee whatever the others' isolation."""
    same_files_as: str = ""
    """The hash of the entrant that this one is, but for its params."""

    @property
    def is_handed_in(self) -> bool:
        """Whether it is a stranger's code, as all is that is not known to be otherwise."""
        return not (self.trusted or self.own)

    @property
    def files_key(self) -> str:
        """What entrants with the same files share, so that those are sent and unpacked once."""
        return self.same_files_as or self.hash


def content_hash(files: Mapping[str, bytes], params: Mapping[str, Any]) -> str:
    """The `hash` of a bot in a run, which changes with its files and its params."""
    content = {name: blake2b(data).hexdigest() for name, data in files.items()}
    encoded = msgspec.json.encode([content, params], order="sorted")
    return blake2b(encoded, digest_size=8).hexdigest()
