"""The bots, games and formats that a run can name: those of plugins, and drop-ins."""

import os
import traceback
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct, field

from arena.bot import Bot
from arena.config import trust
from arena.config.plugins import (
    SHIPPED,
    Code,
    Entrant,
    Origin,
    Packaged,
    bot_name,
    content_hash,
    package_paths,
)
from arena.errors import InputError, Warn, ignore_warning, spelled
from arena.formats.base import Format
from arena.games.core import GameRules
from arena.submissions.files import Item, OnDisk, Store, Unusable, as_text, blame
from arena.submissions.folders import as_class, drop_ins, submissions_in
from arena.submissions.people import Person
from arena.submissions.submission import Submission
from arena.submissions.systems import people_named_by
from arena.text import keyword, printable

WITHIN = "#"
"""In `submissions.zip#Student A`, which is one entry of a folder or a download."""

T = TypeVar("T")


class Listing(Struct, frozen=True):
    """A bot that has been found, and not yet read."""

    name: str
    source: str
    code: Submission | Packaged
    trusted: bool = False
    folder: Path | None = None
    """The folder or zip of many that it was found in."""
    store: Store = field(default_factory=Store)
    own: bool = False
    in_process: bool = False

    @property
    def people(self) -> list[Person]:
        return self.code.people if isinstance(self.code, Submission) else []

    def enter(
        self,
        name: str | None = None,
        params: Mapping[str, Any] | None = None,
        without: Path | None = None,
        warn: Warn = ignore_warning,
    ) -> Entrant:
        """Snapshot and hash it, `without` a config that lies among its files. Raises `Unusable`."""
        name, params = name or self.name, dict(params or {})
        code: Code
        if isinstance(self.code, Packaged):
            code, digest = self.code, content_hash(_plugin_files(self.code.origin), params)
            use = "" if self.code.origin.token else self.name  # a class cannot be found again
        else:
            with blame():
                found = self.code.find_bot(without, lambda m: warn(printable(f"{name}: {m}")))
                code = found.snapshot(self.store)
                digest = content_hash(code.files, params)
            use = self.name if self.trusted else self._use(self.code)
        return Entrant(
            name, self.source, use, digest, code, params, self.trusted, self.own, self.in_process
        )

    def _use(self, submission: Submission) -> str:
        """How to find it again: by its path, or else by its name within its folder."""
        item = submission.item
        with suppress(Unusable), blame():
            if item.path and not (
                self.folder and (submission.uploads or as_class(item, ignore_warning))
            ):
                return as_text(item.path)
        return f"{as_text(self.folder or '')}{WITHIN}{submission.name}"


class DropIns:
    """Names the bots that are found by their path, beside those that plugins supply."""

    def __init__(self, supplied: Collection[Listing]) -> None:
        self._supplied = {
            bot.code.item.path: bot for bot in supplied if isinstance(bot.code, Submission)
        }
        self._taken = {keyword(bot.name) for bot in supplied}
        self._store = Store()

    def in_folder(self, folder: Path, base: Path) -> list[Listing]:
        """The bots that can be named without a path, because they are in ./bots."""
        folder = Path(os.path.abspath(folder))
        found = drop_ins(folder) if folder.is_dir() else []
        return [self._listing(submission, folder, base) for submission in found]

    def at(self, path: Path, base: Path) -> Listing:
        """The bot at `path`. Its source is shown relative to `base`."""
        path = Path(os.path.abspath(path))
        return self._listing(Submission.of(OnDisk(path)), path.parent, base)

    def of_class(self, path: Path, folder: Item, base: Path, warn: Warn) -> list[Listing]:
        """The entries of the folder or zip at `path`, which has been opened as `folder`."""
        return [
            self._listing(submission, path, base, folder=path)
            for submission in submissions_in(folder, warn)
        ]

    def _listing(
        self, submission: Submission, parent: Path, base: Path, folder: Path | None = None
    ) -> Listing:
        path = submission.item.path
        if path and (supplied := self._supplied.get(Path(os.path.realpath(path)))):
            return supplied
        name = submission.name
        if keyword(name) in self._taken:
            name = qualified(name, parent)
        shown = as_text(
            (parent.relative_to(base) if parent.is_relative_to(base) else parent).as_posix()
        )
        source = submission.source if shown == "." else f"{shown.rstrip('/')}/{submission.source}"
        own = _is_users_own(submission, parent, base, one_of_many=folder is not None)
        return Listing(
            name, printable(source), submission, folder=folder, store=self._store, own=own
        )


class NamedVariant(Struct, frozen=True):
    """What a variant's name stands for: a game, and the options that the name sets."""

    game: type[GameRules]
    options: Mapping[str, Any]
    origin: Origin


class Catalog:
    """All that the shipped, installed and named plugins supply, and the bots in `drop_ins`."""

    def __init__(
        self, plugins: Sequence[Path | str] | None = None, drop_ins: Path | None = Path("bots")
    ) -> None:
        """`plugins` are named by the user, so one that fails is an error, not a `failure`."""
        self.bots: dict[str, Listing] = {}
        self.variants: dict[str, NamedVariant] = {}
        self.formats: dict[str, type[Format]] = {}
        self.failures: list[str] = []
        """A sentence for each plugin that did not load."""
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
                raise InputError(failure)
            trust.remember_plugin(path, source)

        self.drop_ins = DropIns(self.bots.values())
        for listing in self.drop_ins.in_folder(drop_ins, Path.cwd()) if drop_ins else ():
            self.bots.setdefault(listing.name, listing)

    def add_if_trusted(self, path: Path) -> None:
        """Load a file that a run names, if the user has named that very content before."""
        named = trust.plugin_named_before(path)
        if named and (failure := self._try(Origin.of_file(*named))):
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

    def _try(self, origin: Origin) -> str:
        """Add a plugin, or else say why it did not load."""
        try:
            self._add(origin)
        except (Exception, SystemExit) as error:
            return f"the plugin {origin.label} ({origin.target}) did not load: {_cause(error)}"
        return ""

    def _add(self, origin: Origin) -> None:
        """Add all that a plugin supplies, or none of it."""
        bots, variants, formats = dict(self.bots), dict(self.variants), dict(self.formats)
        for bot in origin.supplied("arena_bots"):
            if isinstance(bot, Path):
                name, code = Submission.of(OnDisk(bot)).name, Submission.of(OnDisk(bot.resolve()))
                listing = Listing(name, origin.label, code, trusted=True)
            else:
                name = bot_name(_subclass(bot, Bot, "arena_bots"))
                listing = Listing(name, origin.label, Packaged(origin, name), trusted=True)
            _claim(bots, "bot", listing.name, listing)
        for game in origin.supplied("arena_games"):
            _subclass(game, GameRules, "arena_games")
            for name, options in {game.game: {}, **game.variants}.items():
                inherited = name != game.game and "variants" not in vars(game)
                if not (inherited and name in variants):
                    _claim(variants, "variant", name, NamedVariant(game, options, origin))
        for kind in origin.supplied("arena_formats"):
            _claim(formats, "format", _subclass(kind, Format, "arena_formats").name, kind)
        self.bots, self.variants, self.formats = bots, variants, formats


def qualified(name: str, folder: Path) -> str:
    """The name with its folder's in front, for a bot whose own name is another's."""
    return f"{printable(as_text(folder.name))}/{name}"


def _is_users_own(submission: Submission, parent: Path, base: Path, *, one_of_many: bool) -> bool:
    """Whether a bot is in the user's `bots` folder, or named alone with no sign of being sent."""
    path = submission.item.path
    if path is None or submission.uploads or path.suffix.lower() == ".zip":
        return False
    if any(people_named_by(as_text(name)) for name in (path.name, parent.name)):
        return False
    if parent in (base / "bots", Path.cwd() / "bots"):
        return True
    return not one_of_many and "submissions" not in map(str.lower, parent.parts[-2:])


def _plugin_files(origin: Origin) -> dict[str, bytes]:
    if origin.package is None:
        return {"": (origin.text or "").encode()}
    return {
        path.relative_to(root.parent).as_posix(): path.read_bytes()
        for root in package_paths(origin.package)
        for path in (root.rglob("*") if root.is_dir() else [root])
        if path.is_file() and "__pycache__" not in path.parts
    }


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
