"""Variants, bots, params, limits and plans for the commands that take no config."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import structs

from arena.bot import Limits
from arena.config.catalog import Catalog
from arena.config.entries import find_bots
from arena.config.plan import Plan, make_variant, normal_seed
from arena.config.plugins import Entrant, Variant
from arena.errors import InputError
from arena.formats.base import Format
from arena.settings import Setting, convert, convert_options, parse_flag
from arena.submissions.files import Unusable
from arena.submissions.folders import unused_name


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
    for flag, settings in given.items():
        for key, setting in _settings(flag, settings, "max_rounds=200").items():
            if options.setdefault(key, setting) is not setting:
                raise InputError(f"{flag}: {key} is given twice")
    place = " with ".join(flag for flag in given if given[flag]) or "--rule"
    return structs.replace(make_variant(catalog, name, Setting(options, place), None), match=match)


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
    try:
        return listings[0].enter(name, params)
    except Unusable as cause:
        raise InputError(f"{listings[0].source} did not load: {cause}") from None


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
