"""A config, or a command's flags, as a plan: every name is looked up, and no bot is loaded."""

import os
import re
import secrets
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from msgspec import Struct, structs

from arena import settings
from arena.bot import Limits
from arena.config.catalog import Catalog, Listing
from arena.config.entries import WrittenAt, claim_name, enter_named, find_bots, locate, read_entries
from arena.config.keys import Config, ContestSpec, LeagueSpec, VariantSpec
from arena.config.milestones import Milestones, read_milestones
from arena.config.plugins import Entrant, Variant
from arena.errors import InputError
from arena.formats.base import Format
from arena.formats.knockout import SEEDINGS, Knockout
from arena.settings import Setting, convert, convert_options, parse_flag
from arena.submissions.files import LeftOut
from arena.submissions.folders import unused_name
from arena.submissions.people import Ids, Person, entrant_ids
from arena.submissions.roster import read_roster
from arena.text import keyword, listed

ConfigSource = str | PathLike[str] | Mapping[str, Any]

_NOWHERE = Setting(None, "")


class Plan(Struct, frozen=True, kw_only=True):
    """What to play, as a config or a command's flags ask for it."""

    name: str
    format: Format
    seeding_run: Path | None = None
    """The earlier run whose places are to be a knockout's `seeds`."""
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
    people: dict[str, list[Person]] = {}
    """By name, who handed an entry in, where a course system said."""
    renamed: dict[str, str] = {}
    """For each entrant that keeps an earlier name in a resumed run, the name of its entry now."""
    left_out: list[LeftOut] = []
    warnings: list[str] = []
    roster: list[Person] = []
    milestones: Milestones = {}
    closed: bool = False
    """Whether no deals can be added later, as in a league's final."""
    league: LeagueSpec = LeagueSpec()
    contest: ContestSpec = ContestSpec("")
    """Which of the league's contests this is, with its deadline."""
    file: Path | None = None
    written_at: WrittenAt = {}
    """Where the config names each `bot`, `variant` and `milestone`, its `format` and `seeding`."""

    def place_of(self, what: str, name: str = "") -> Setting:
        return self.written_at.get((what, name), _NOWHERE)

    def ids(self) -> Ids:
        """What each entrant, and each entry that is left out, is known by in any run."""
        sources = {bot.name: bot.source for bot in self.entrants}
        sources |= {entry.bot: entry.source for entry in self.left_out}
        house = {bot.name for bot in self.entrants if bot.trusted}
        own = {name: self.renamed.get(name, name) for name in sources}
        entries = {own[name]: self.people.get(name, []) for name in sources if name not in house}
        ids = entrant_ids({own[name]: sources[name] for name in sources}, entries, self.roster)
        return {name: ids[own[name]] for name in sources}


def read_plan(
    source: ConfigSource,
    *,
    seed: int | str | None = None,
    isolation: str | None = None,
    spread: bool = False,
) -> Plan:
    """Read a config's file, or a program's dict. Any mistake is an InputError, with its line.

    `seed` and `isolation` override the config's. `spread`: whether workers were asked for.
    """
    if isinstance(source, Mapping):
        file = None
        root, catalog = _from_program(source, isolation, spread)
    else:
        file = Path(source)
        root, catalog = _from_file(file)
    plan = _plan_of(root, catalog, file)
    return structs.replace(
        plan, seed=normal_seed(seed) or plan.seed, isolation=isolation or plan.isolation
    )


def read_contests(file: Path) -> list[Plan]:
    """Read a league's config: a plan for each contest, or only one if it lists none."""
    root, catalog = _from_file(file)
    league = convert(root, Config).league
    plans: list[Plan] = []
    places: WrittenAt = {}
    for spec, own in zip(league.contests, root.get("league").get("contests").items()):
        if not spec.name.strip():
            raise own.get("name").error("must not be empty")
        claim_name(places, "contest", spec.name.casefold(), own)
        keys = {key: root.get(key) for key in Config.__struct_fields__}
        keys |= {key: own.get(key) for key in keys if key != "name" and not own.get(key).is_empty}
        keys = {key: setting for key, setting in keys.items() if setting.value is not None}
        plan = _plan_of(Setting(keys, own.place), catalog, file)
        terms = structs.asdict(spec)
        terms["deadline"] = spec.deadline or league.deadline
        try:
            plans.append(structs.replace(plan, contest=ContestSpec(**terms)))
        except ValueError as error:
            raise own.error(str(error)) from None
    if plans:
        return plans
    only = ContestSpec("", deadline=league.deadline)
    return [structs.replace(_plan_of(root, catalog, file), contest=only)]


def _plan_of(root: Setting, catalog: Catalog, file: Path | None) -> Plan:
    config, base = convert(root, Config), _base(file)
    if not config.bots and root.get("league").is_empty:
        raise root.get("bots").error("needs at least 1")

    with root.get("seed").blamed():
        seed = normal_seed(config.seed)
    said = list(catalog.failures)
    with root.get("roster").blamed():
        roster = read_roster(locate(config.roster, base), said.append) if config.roster else []
    variants, places = _read_variants(catalog, config.variants, root.get("variants"))
    entries = read_entries(catalog, config.bots, root.get("bots"), base, file, roster)
    entrants = entries.entrants
    named = [bot for bot in entrants if bot.name not in entries.from_folders]
    milestones, milestone_places = read_milestones(
        catalog, config.milestones, root.get("milestones"), variants, named, base, file
    )
    if roster:  # the bots are a class's, even if the config names them one by one
        entrants = [structs.replace(bot, own=False) for bot in entrants]
    written = root.get("format")
    format, seeding_run = _read_format(catalog, written, base)
    places |= {("format", ""): written, ("seeding", ""): written.get("seeding")}

    return Plan(
        name=config.name or (file.stem.encode(errors="replace").decode() if file else "run"),
        format=format,
        seeding_run=seeding_run,
        variants=variants,
        entrants=entrants,
        deals=config.deals,
        seed=seed,
        limits=config.limits,
        isolation=config.isolation,
        log=config.log,
        plugins=catalog.plugins,
        from_folders=entries.from_folders,
        people=entries.people,
        left_out=entries.left_out,
        warnings=said + entries.warnings,
        roster=entries.roster,
        milestones=milestones,
        league=config.league,
        file=file,
        written_at=places | entries.written_at | milestone_places,
    )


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


def _make_variant(catalog: Catalog, game: str, options: Setting, name: str | None) -> Variant:
    """The game or named variant `game`, with `options` set."""
    known_as, named = catalog.variant(game)
    rules = convert_options(named.game, named.options, options)
    return Variant.of(name or known_as, rules, named.origin)


def read_variant(catalog: Catalog, spec: str | VariantSpec, setting: Setting) -> Variant:
    """One of a config's `variants`, which was written as `setting`."""
    game, name = (spec, None) if isinstance(spec, str) else (spec.game, spec.name)
    with (setting if isinstance(spec, str) else setting.get("game")).blamed():
        catalog.variant(game)
    variant = _make_variant(catalog, game, setting.get("rules"), name)
    if isinstance(spec, str):
        return variant
    return structs.replace(variant, rank_by=spec.rank_by or variant.rank_by, match=spec.match)


def _base(file: Path | None) -> Path:
    """The folder that a config's paths start from."""
    return Path(os.path.abspath(file.parent)) if file else Path.cwd()


def _from_file(file: Path) -> tuple[Setting, Catalog]:
    root = settings.read(file)
    return root, _read_plugins(root.get("plugins"), _base(file))


def _from_program(
    given: Mapping[str, Any], isolation: str | None, spread: bool
) -> tuple[Setting, Catalog]:
    """A dict as settings, and a catalog that also has the classes and objects in it."""
    from arena.config.objects import Objects  # late, as it needs cloudpickle

    needed = {key: given[key] for key in given if keyword(str(key)) in ("plugins", "isolation")}
    first = Setting.of(needed, "config")
    catalog = _read_plugins(first.get("plugins"), Path.cwd())
    asked = isolation or first.get("isolation").value
    mode = None if asked is None else keyword(str(asked))
    objects = Objects(catalog, mode, copied=spread or mode != "none")
    return Setting.of(objects.config(given), "config"), catalog


def _read_plugins(setting: Setting, base: Path) -> Catalog:
    files = [convert(item, str) for item in setting.items()]
    with setting.blamed():
        return Catalog([locate(file, base) for file in files])


def _read_variants(
    catalog: Catalog, specs: Sequence[str | VariantSpec], written: Setting
) -> tuple[list[Variant], WrittenAt]:
    variants = []
    places: WrittenAt = {}
    for spec, setting in zip(specs, written.items()):
        variants.append(variant := read_variant(catalog, spec, setting))
        claim_name(places, "variant", variant.name, setting)
    return variants, places


def _read_format(catalog: Catalog, setting: Setting, base: Path) -> tuple[Format, Path | None]:
    """The format, and the folder of the run that a knockout's `seeding` names, if it names one."""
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

    seeding, run = setting.get("seeding"), None
    folder = convert(seeding, str) if kind is Knockout and not seeding.is_empty else ""
    if folder and keyword(folder) not in SEEDINGS:
        options = {key: item for key, item in options.items() if item is not seeding}
        with seeding.blamed():
            run = locate(folder, base)
    format = convert_options(kind, {}, Setting(options, setting.place, setting.key))
    if run and isinstance(format, Knockout) and format.seeds:
        raise seeding.error("give either an earlier run here or a list of `seeds`, not both")
    if run and not run.exists():
        choices = listed([*SEEDINGS, "the folder of an earlier run"], "or")
        raise seeding.error(f"give {choices}; {run} does not exist")
    return format, run


def assignments(flag: str, written: Sequence[str] | None, example: str) -> dict[str, str]:
    """The text that each `KEY=VALUE` of a repeated flag gives its key."""
    found: dict[str, str] = {}
    for one in written or ():
        key, equals, text = (part.strip() for part in one.partition("="))
        if not (key and equals):
            raise InputError(f"{flag} {one}: expected KEY=VALUE, as in {example}")
        if key in found:
            raise InputError(f"{flag}: {key} is given twice")
        found[key] = text
    return found


def _settings(flag: str, written: Sequence[str] | None, example: str) -> dict[str, Setting]:
    return {
        key: structs.replace(parse_flag(flag, text), key=key)
        for key, text in assignments(flag, written, example).items()
    }


def params_from(written: Sequence[str] | None, flag: str = "--param") -> dict[str, Any]:
    """A bot's params, with each value read as it would be in a config."""
    return convert(Setting(_settings(flag, written, "depth=3"), flag), dict[str, Any])


def limits_from(written: Sequence[str] | None, base: Limits | None = None) -> Limits:
    given = Setting(_settings("--limit", written, "move_seconds=0.1"), "--limit")
    return convert_options(Limits, structs.asdict(base or Limits()), given)


def variant_from(
    catalog: Catalog,
    name: str,
    rule_flags: Sequence[str] | None = None,
    swept: Sequence[str] = (),
    *,
    match: int = 1,
) -> Variant:
    """The variant `name`, with each `KEY=VALUE` of `rule_flags` and of `swept` set."""
    options: dict[str, Setting] = {}
    given = {"--rule": rule_flags or (), "--sweep": swept}
    for flag, written in given.items():
        for key, setting in _settings(flag, written, "max_rounds=200").items():
            if options.setdefault(key, setting) is not setting:
                raise InputError(f"{flag}: {key} is given twice")
    place = " with ".join(flag for flag in given if given[flag]) or "--rule"
    return structs.replace(_make_variant(catalog, name, Setting(options, place), None), match=match)


def entrant_from(
    catalog: Catalog,
    name_or_path: str,
    name: str | None = None,
    params: Mapping[str, Any] | None = None,
) -> Entrant:
    """The one bot that a name or a path stands for."""
    listings, many = find_bots(catalog, str(name_or_path), Path.cwd())
    if many and len(listings) != 1:
        raise InputError(f"{name_or_path} holds {len(listings)} bots; name one")
    return enter_named(listings[0], name, params)


def named_apart(entrants: Sequence[Entrant]) -> list[Entrant]:
    """Call a bot that is entered again `NAME-2`, `NAME-3` and so on."""
    named: dict[str, Entrant] = {}
    for entrant in entrants:
        name = unused_name(entrant.name, named) if entrant.name in named else entrant.name
        named[name] = structs.replace(entrant, name=name)
    return list(named.values())


def plan_from(
    catalog: Catalog,
    name: str,
    variants: Sequence[Variant],
    entrants: Sequence[Entrant],
    *,
    format: Format | None = None,
    deals: int = 100,
    seed: str | int | None = None,
    isolation: str | None = None,
    limits: Limits | None = None,
) -> Plan:
    """A plan with no config behind it: by default, a round-robin."""
    return Plan(
        name=name,
        format=format or catalog.format("round-robin")(),
        variants=list(variants),
        entrants=named_apart(entrants),
        deals=deals,
        seed=normal_seed(seed),
        limits=limits or Limits(),
        isolation=None if isolation is None else str(isolation),
        plugins=catalog.plugins,
    )
