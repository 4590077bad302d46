"""Finding the rules and the format that a run names, without running a stranger's code."""

import shlex
from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path

import msgspec

from arena.errors import InputError
from arena.formats.base import Format
from arena.games.core import Rules
from arena.plugins.catalog import Catalog
from arena.plugins.origin import SHIPPED, Origin, Variant
from arena.runs.manifest import BY_HAND, Manifest, VariantEntry
from arena.submissions.files import as_path
from arena.text import listed

Plugin = str | PathLike[str] | type[Rules] | Rules
"""A plugin's file, or the rules that a program passed to `arena.run`."""


class MissingPlugin(InputError):
    """The run needs a plugin that is neither installed nor named."""


class RunPlugins:
    """Plugins that the user names are loaded at once, and any other only when it is needed."""

    def __init__(self, manifest: Manifest, plugins: Sequence[Plugin]) -> None:
        self._manifest = manifest
        self._files = [Path(p) for p in plugins if isinstance(p, str | PathLike)]
        given = [p for p in plugins if not isinstance(p, str | PathLike)]
        self._classes = [p if isinstance(p, type) else type(p) for p in given]
        if self._files:
            _ = self.catalog

    @cached_property
    def catalog(self) -> Catalog:
        catalog = Catalog(self._files, drop_ins=None)
        for path in self._manifest.config.plugins:
            catalog.add_if_trusted(Path(as_path(path)))
        return catalog

    def variant(self, entry: VariantEntry) -> Variant:
        game, origin = self._game(entry)
        if game.version != entry.rules_version:
            raise InputError(
                f"this run was played under version {entry.rules_version} of the rules of "
                f"{entry.game}, and version {game.version} is installed"
            )
        try:
            return Variant.of(entry.name, msgspec.convert(entry.rules, game), origin)
        except msgspec.ValidationError as error:
            raise InputError(f"this run's rules of {entry.name} do not fit: {error}") from None

    def _game(self, entry: VariantEntry) -> tuple[type[Rules], Origin]:
        def fits(game: type[Rules]) -> bool:
            return game.game == entry.game and entry.rules_class in ("", game.__name__)

        for game in filter(fits, self._classes if entry.rules_class else ()):
            return game, Origin.of_class(game, copied=False)
        for game in filter(fits, () if entry.rules_class else SHIPPED.supplied("arena_games")):
            return game, SHIPPED
        for named in self.catalog.variants.values():
            if fits(named.game) and named.origin != SHIPPED:
                return named.game, named.origin
        if entry.rules_class:
            raise MissingPlugin(
                f"the rules of {entry.name} are the class {entry.rules_class} of the program that "
                f"played them; open the run with arena.open_run(RUN, plugins=[{entry.rules_class}])"
            )
        raise self._missing(f"the game {entry.game!r}")

    def format(self) -> Format | None:
        """None for a run that has no schedule."""
        options = dict(self._manifest.config.format)
        name = options.pop("use")
        if name == BY_HAND:
            return None
        kind = shipped_format(name) or self.catalog.formats.get(name)
        if kind is None:
            raise self._missing(f"the format {name!r}")
        try:
            return msgspec.convert(options, kind)
        except msgspec.ValidationError as error:
            raise InputError(f"this run's options of {name} do not fit: {error}") from None

    def _missing(self, what: str) -> MissingPlugin:
        advice = "install it, or name its file with --plugin"
        if files := [shlex.quote(file) for file in self._manifest.config.plugins[:5]]:
            advice = (
                f"the run used {listed(files)}. A plugin runs with your rights: if you trust it, "
                "name its file with --plugin"
            )
        causes = "".join(f"\nIt may be missing because {f}" for f in self.catalog.failures)
        return MissingPlugin(f"{what} came from a plugin that is not loaded; {advice}{causes}")


def shipped_format(name: str) -> type[Format] | None:
    return next((kind for kind in SHIPPED.supplied("arena_formats") if kind.name == name), None)
