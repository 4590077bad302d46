"""A config's `format`, with any earlier run that it names read into plain options."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import structs

from arena.config.entries import locate
from arena.errors import InputError
from arena.formats.base import Format
from arena.formats.knockout import SEEDINGS, Knockout
from arena.plugins.catalog import Catalog
from arena.plugins.entrant import Entrant
from arena.plugins.origin import Variant
from arena.runs.run import Run
from arena.runs.standings import Row, Standings
from arena.settings.convert import convert, convert_options
from arena.settings.setting import Setting
from arena.submissions.renaming import earlier_names
from arena.text import keyword, listed


def read_format(
    catalog: Catalog,
    setting: Setting,
    base: Path,
    variants: Sequence[Variant],
    entrants: Sequence[Entrant],
) -> Format:
    """A knockout's `seeding` may be the folder of a run, relative to `base`."""
    options: dict[str, Setting] = {}
    use = setting
    if isinstance(setting.value, dict):
        use = setting.get("use")
        if use.is_empty:
            raise setting.error("the key 'use' is missing, as in {use: elo, budget: 5000}")
        options = {key: item for key, item in setting.value.items() if item is not use}
    name = "round-robin" if use.is_empty else convert(use, str)
    with use.blamed():
        kind = catalog.format(name)

    seeding = setting.get("seeding")
    folder = convert(seeding, str) if kind is Knockout and not seeding.is_empty else ""
    from_run = folder and keyword(folder) not in SEEDINGS
    if from_run:
        options = {key: item for key, item in options.items() if item is not seeding}
    format = convert_options(kind, {}, Setting(options, setting.place, setting.key))
    if not (from_run and isinstance(format, Knockout)):
        return format
    with seeding.blamed():
        if format.seeds:
            raise InputError("give either an earlier run here or a list of `seeds`, not both")
        standings = _standings(catalog, folder, base)
        bots = {entrant.name: entrant.source for entrant in entrants}
        seeds = {v.name: _seeds(standings, folder, v.name, bots) for v in variants}
    return structs.replace(format, seeds=seeds)


def _standings(catalog: Catalog, folder: str, base: Path) -> Standings:
    path = locate(folder, base)
    if not path.exists():
        raise InputError(
            f"give {listed([*SEEDINGS, 'the folder of an earlier run'], 'or')}; "
            f"{path} does not exist"
        )
    standings = Run(path, catalog.plugins).standings
    if not standings.finished:
        raise InputError(f"{folder} is not finished, so its order may change; --resume finishes it")
    return standings


def _seeds(
    standings: Standings, folder: str, variant: str, bots: Mapping[str, str]
) -> tuple[str, ...]:
    """The earlier order in this variant or, if that run did not have it, over all of its own."""
    rows: list[Row] | None = standings.variants.get(variant)
    if rows is None:
        overall = standings.overall_ranking
        if isinstance(overall, str):
            played = listed(list(standings.variants))
            raise InputError(f"{folder} has {played}, but not {variant}. {overall}")
        rows = overall.rows
    now = {was: name for name, was in earlier_names(bots, {r.bot: r.source for r in rows}).items()}
    seeds = tuple(name for row in rows if row.games and (name := now.get(row.bot, row.bot)) in bots)
    if not seeds:
        raise InputError(f"none of these bots has a place in {folder}; bots are matched by name")
    return seeds
