"""Everything that a run could name. One is built for each run; nothing here is global."""

import traceback
from collections.abc import Mapping, Sequence
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct

from arena.bot import Bot
from arena.errors import InputError, spelled
from arena.formats.base import Format
from arena.games.core import Rules
from arena.plugins import trust
from arena.plugins.entrant import Packaged
from arena.plugins.listing import DropIns, Listing
from arena.plugins.origin import SHIPPED, Origin, bot_name

T = TypeVar("T")


class NamedVariant(Struct, frozen=True):
    game: type[Rules]
    options: Mapping[str, Any]
    origin: Origin


class Failure(Struct, frozen=True):
    """A plugin that did not load."""

    plugin: str
    cause: str

    def __str__(self) -> str:
        return f"the plugin {self.plugin} did not load: {self.cause}"


class Catalog:
    def __init__(
        self, plugins: Sequence[Path | str] | None = None, drop_ins: Path | None = Path("bots")
    ) -> None:
        """`plugins` are named by the user, so one that fails is an error, not a `failure`."""
        self.bots: dict[str, Listing] = {}
        self.variants: dict[str, NamedVariant] = {}
        self.formats: dict[str, type[Format]] = {}
        self.failures: list[Failure] = []
        self.plugins = [Path(path).resolve() for path in plugins or ()]

        self._add(SHIPPED)
        for point in sorted(entry_points(group="arena"), key=lambda point: point.value):
            label = f"{point.dist.name} {point.dist.version}" if point.dist else point.name
            target = f"{point.module}:{point.attr}" if point.attr else point.module
            if failure := self._try(Origin(label, target)):
                self.failures.append(failure)
        for path in dict.fromkeys(self.plugins):
            try:
                source = path.read_bytes()
            except OSError as error:
                raise InputError(f"the plugin {path} cannot be read: {error.strerror}") from None
            if failure := self._try(Origin.of_file(path, source)):
                raise InputError(str(failure))
            trust.remember(path, source)

        self.drop_ins = DropIns(self.bots.values())
        for listing in self.drop_ins.in_folder(drop_ins, Path.cwd()) if drop_ins else ():
            self.bots.setdefault(listing.name, listing)

    def add_if_trusted(self, path: Path) -> None:
        """Load a file that a run names, if the user has named that very content before."""
        if (named := trust.if_named_before(path)) and (
            failure := self._try(Origin.of_file(*named))
        ):
            self.failures.append(failure)

    def bot(self, name: str) -> Listing:
        return self._look_up("bot", name, self.bots)[1]

    def variant(self, name: str) -> tuple[str, NamedVariant]:
        """The variant's proper name, and the variant."""
        return self._look_up("variant", name, self.variants)

    def format(self, name: str) -> type[Format]:
        return self._look_up("format", name, self.formats)[1]

    def _look_up(self, what: str, name: str, known: Mapping[str, T]) -> tuple[str, T]:
        try:
            name = spelled(what, name, known)
        except InputError as error:
            causes = "".join(f"\nIt may be missing because {failure}" for failure in self.failures)
            raise InputError(f"{error}{causes}") from None
        return name, known[name]

    def _try(self, origin: Origin) -> Failure | None:
        try:
            self._add(origin)
        except (Exception, SystemExit) as error:
            return Failure(f"{origin.label} ({origin.target})", _cause(error))
        return None

    def _add(self, origin: Origin) -> None:
        """Add all that a plugin supplies, or none of it."""
        bots, variants, formats = dict(self.bots), dict(self.variants), dict(self.formats)
        for bot in origin.supplied("arena_bots"):
            if isinstance(bot, Path):
                listing = Listing.supplied_file(bot, origin)
            else:
                name = bot_name(_subclass(bot, Bot, "arena_bots"))
                listing = Listing(name, origin.label, Packaged(origin, name), trusted=True)
            _claim(bots, "bot", listing.name, listing)
        for game in origin.supplied("arena_games"):
            _subclass(game, Rules, "arena_games")
            for name, options in {game.game: {}, **game.variants}.items():
                inherited = name != game.game and "variants" not in vars(game)
                if not (inherited and name in variants):
                    _claim(variants, "variant", name, NamedVariant(game, options, origin))
        for kind in origin.supplied("arena_formats"):
            _claim(formats, "format", _subclass(kind, Format, "arena_formats").name, kind)
        self.bots, self.variants, self.formats = bots, variants, formats


def _subclass(thing: Any, base: type[T], hook: str) -> type[T]:
    if not (isinstance(thing, type) and issubclass(thing, base)):
        raise TypeError(f"{hook} must return subclasses of arena.{base.__name__}, not {thing!r}")
    return thing


def _claim(known: dict[str, T], what: str, name: str, thing: T) -> None:
    if name in known:
        raise ValueError(f"the {what} name {name!r} is taken")
    known[name] = thing


def _cause(error: BaseException) -> str:
    """The error, with the innermost line that is the plugin's own."""
    machinery = (str(Path(__file__).parents[1]), str(Path(traceback.__file__).parent / "importlib"))
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith(("<", *machinery))
        and Path(frame.filename).parent.name != "pluggy"
        and Path(frame.filename).name != "pkgutil.py"
    ]
    where = f" ({frames[-1].filename}:{frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{where}"
