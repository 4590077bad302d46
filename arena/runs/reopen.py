"""Finding again the rules and the format that a logged run names."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from arena.errors import InputError
from arena.formats.base import Format
from arena.games.core import Rules
from arena.plugins.catalog import Catalog
from arena.plugins.origin import SHIPPED, Variant
from arena.runs.folder import RunFolder


def catalog_of(folder: RunFolder, plugins: Sequence[Path] | None = None) -> Catalog:
    """With `plugins` if any are given, else with those of the run's own that are still there."""
    recorded = [Path(path) for path in folder.manifest.config.plugins]
    # A run is recorded with real, absolute paths. Any other could point into a mailed folder.
    here = [path for path in recorded if path.is_file() and path == path.resolve()]
    return Catalog(plugins or [p for p in here if not p.is_relative_to(folder.path.resolve())])


def variant_of(folder: RunFolder, name: str, plugins: Sequence[Path] | None = None) -> Variant:
    entry = folder.manifest.variant(name)
    games = {game.game: game for game in SHIPPED.supplied("arena_games")}
    game, origin = games.get(entry.game), SHIPPED
    if game is None:
        named = catalog_of(folder, plugins).variants.get(entry.game)
        if named is None:
            raise InputError(
                f"the game {entry.game!r} came from a plugin that is not here; "
                "install it, or name its file with --plugin"
            )
        game, origin = named.game, named.origin
    if game.version != entry.rules_version:
        raise InputError(
            f"{folder.path} was played under version {entry.rules_version} of the rules of "
            f"{entry.game}, and version {game.version} is installed"
        )
    try:
        return Variant.of(name, msgspec.convert(entry.rules, game), origin)
    except msgspec.ValidationError as error:
        raise InputError(f"{folder.path}: the rules of {name} do not fit: {error}") from None


def rules_of(folder: RunFolder, variant: str, plugins: Sequence[Path] | None = ()) -> Rules:
    return variant_of(folder, variant, plugins).rules


def format_of(folder: RunFolder, plugins: Sequence[Path] | None = None) -> Format | None:
    """None if it came from a plugin that is not here."""
    options = dict(folder.manifest.config.format)
    name = options.pop("use", "")
    formats: dict[str, type[Format]] = {f.name: f for f in SHIPPED.supplied("arena_formats")}
    kind = formats.get(name) or catalog_of(folder, plugins).formats.get(name)
    try:
        return None if kind is None else msgspec.convert(options, kind)
    except msgspec.ValidationError as error:
        raise InputError(f"{folder.path}: the options of {name} do not fit: {error}") from None
