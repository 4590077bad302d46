"""Reading a config into a plan: every name looked up and every entry read, but no bot loaded."""

import os
import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from msgspec import Struct, structs

from arena import settings
from arena.bot import Limits
from arena.config.catalog import Catalog, Listing
from arena.config.entries import claim_name, locate, read_entries, with_names
from arena.config.keys import Config, LeagueSpec, VariantSpec
from arena.config.objects import Objects
from arena.config.plugins import Entrant, Variant
from arena.errors import InputError
from arena.formats.base import Format
from arena.formats.knockout import SEEDINGS, Knockout
from arena.results.manifest import LeftOut
from arena.results.run import Run
from arena.results.standings import Row, Standings
from arena.settings import Setting, convert, convert_options
from arena.submissions.people import Person
from arena.submissions.renaming import earlier_names
from arena.submissions.roster import read_roster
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


ConfigSource = str | PathLike[str] | Mapping[str, Any]

NOWHERE = Setting(None, "")
_TAKE_OBJECTS = {
    "bots": Objects.bot,
    "variants": Objects.variant,
    "format": Objects.format,
    "limits": Objects.limits,
}


class Plan(Struct, frozen=True, kw_only=True):
    name: str
    format: Format
    format_as_written: Format | None = None
    """Before the bots that it names by their aliases were looked up."""
    variants: list[Variant]
    entrants: list[Entrant]
    deals: int
    seed: str | None = None
    """None: draw one, or keep that of the run being resumed."""
    limits: Limits = Limits()
    isolation: str | None = None
    log: str = "moves"
    plugins: list[Path] = []
    from_folders: dict[str, Listing] = {}
    """By name, the entries of folders of many. One that does not load is left out, and no error."""
    left_out: list[LeftOut] = []
    warnings: list[str] = []
    roster: list[Person] = []
    closed: bool = False
    """Whether no deals can be added later, as in a league's final."""
    league: LeagueSpec = LeagueSpec()
    file: Path | None = None
    written_at: dict[tuple[str, str], Setting] = {}
    """Where the config names each `bot` and `variant`, and its `format`."""

    def place_of(self, what: str, name: str = "") -> Setting:
        return self.written_at.get((what, name), NOWHERE)


def normal_seed(seed: str | int | None) -> str | None:
    """`7`, `"7"` and `007` are one seed."""
    text = "" if seed is None else str(seed).strip()
    if re.fullmatch(r"\d[\d_]*", text, re.ASCII):
        return text.replace("_", "").lstrip("0") or "0"
    if text.lower() in ("none", "null", "random", "auto"):
        raise InputError(f"{text!r} would be a fixed seed; for a random one, leave the seed out")
    return text or None


def new_seed() -> str:
    return str(secrets.randbits(128))


def read_plan(
    source: ConfigSource,
    *,
    seed: int | str | None = None,
    isolation: str | None = None,
    spread: bool = False,
) -> Plan:
    """Raises InputError, with the file and line, for any mistake.

    `seed` and `isolation` override the config's. `spread`: whether workers were asked for.
    """
    file = None if isinstance(source, Mapping) else Path(source)
    base = Path(os.path.abspath(file.parent if file else "."))
    given = dict(source) if isinstance(source, Mapping) else {}
    lists = {key: given.pop(key) for key in list(given) if keyword(str(key)) in _TAKE_OBJECTS}
    root = Setting.of(given, "config") if file is None else settings.read(file)

    plugins = [convert(item, str) for item in root.get("plugins").items()]
    with root.get("plugins").blamed():
        catalog = Catalog([locate(text, base) for text in plugins])
    if file is None:
        asked = isolation or root.get("isolation").value
        mode = None if asked is None else keyword(str(asked))
        objects = Objects(catalog, mode, copied=spread or mode != "none")
        for key, items in lists.items():
            swap = _TAKE_OBJECTS[keyword(key)]
            many = isinstance(items, list | tuple | Iterator)
            given[key] = [swap(objects, item) for item in items] if many else swap(objects, items)
        root = Setting.of(given, "config")
    config = convert(root, Config)
    if not config.bots and root.get("league").is_empty:
        raise root.get("bots").error("needs at least 1")

    with root.get("seed").blamed():
        own_seed = normal_seed(config.seed)
    with root.get("roster").blamed():
        roster = read_roster(locate(config.roster, base)) if config.roster else []
    written_at = {("format", ""): root.get("format")}
    variants = []
    for spec, setting in zip(config.variants, root.get("variants").items()):
        variants.append(variant := read_variant(catalog, spec, setting))
        claim_name(written_at, "variant", variant.name, setting)

    entries = read_entries(catalog, config.bots, root.get("bots"), base, file, written_at)
    entrants = entries.entrants
    if config.roster:  # the bots are a class's, even if the config names them one by one
        entrants = [structs.replace(bot, own=False) for bot in entrants]
    format = read_format(catalog, root.get("format"), base, variants, entrants)

    return Plan(
        name=config.name or (file.stem.encode(errors="replace").decode() if file else "run"),
        format=with_names(format, entrants),
        format_as_written=format,
        variants=variants,
        entrants=entrants,
        deals=config.deals,
        seed=normal_seed(seed) or own_seed,
        limits=config.limits,
        isolation=isolation or config.isolation,
        log=config.log,
        plugins=catalog.plugins,
        from_folders=entries.from_folders,
        left_out=entries.left_out,
        warnings=[*map(str, catalog.failures), *entries.warnings],
        roster=roster,
        league=config.league,
        file=file,
        written_at=written_at,
    )


def make_variant(catalog: Catalog, game: str, options: Setting, name: str | None) -> Variant:
    known_as, named = catalog.variant(game)
    rules = convert_options(named.game, named.options, options)
    return Variant.of(name or known_as, rules, named.origin)


def read_variant(catalog: Catalog, spec: str | VariantSpec, setting: Setting) -> Variant:
    game, name = (spec, None) if isinstance(spec, str) else (spec.game, spec.name)
    with (setting if isinstance(spec, str) else setting.get("game")).blamed():
        catalog.variant(game)
    return make_variant(catalog, game, setting.get("rules"), name)
