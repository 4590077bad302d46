"""From the command line's variants, rules and sweeps to the columns of a study."""

import re
from collections.abc import Sequence
from itertools import product

from msgspec import structs

from arena.config.flags import variant_from
from arena.errors import InputError, unknown
from arena.plugins.catalog import Catalog
from arena.plugins.origin import Variant
from arena.text import keyword

MAX_COLUMNS = 24


def columns(
    catalog: Catalog, names: Sequence[str], rules: Sequence[str], sweeps: Sequence[str]
) -> list[Variant]:
    """Each variant with each mix of swept values. An option goes to the games that have it."""
    games = [catalog.variant(name) for name in names]
    offered = {option for _, named in games for option in named.game.__struct_fields__}
    axes = [_values(sweep) for sweep in sweeps]
    swept = [_key(axis[0]) for axis in axes]
    for flag, written in [("--rule", r) for r in rules] + [("--sweep", s) for s in sweeps]:
        if "=" not in written:
            raise InputError(f"{flag} {written}: write it as KEY=VALUE")
        if _key(written) not in map(keyword, offered):
            raise InputError(f"{flag}: {unknown('option', written.partition('=')[0], offered)}")
    for key in swept:
        if [*swept, *map(_key, rules)].count(key) > 1:
            raise InputError(f"--sweep: {key.replace('-', '_')} is set twice")

    found: dict[str, Variant] = {}
    for name, named in games:
        own = set(map(keyword, named.game.__struct_fields__))
        fixed = [rule for rule in rules if _key(rule) in own]
        for flags in product(*[axis for axis in axes if _key(axis[0]) in own]):
            label = " ".join([name, *flags])
            variant = variant_from(catalog, name, fixed, flags)
            found[label] = structs.replace(variant, name=label)
            if len(found) > MAX_COLUMNS:
                raise InputError(f"a study compares at most {MAX_COLUMNS} sets of rules at once")
    return list(found.values())


def _key(flag: str) -> str:
    return keyword(flag.partition("=")[0])


def _values(sweep: str) -> list[str]:
    """`a=1,[2,3]` as `a=1` and `a=[2,3]`."""
    key, _, listed = sweep.partition("=")
    values = [value.strip() for value in re.split(r",(?![^\[]*\])", listed)]
    if not all(values):
        raise InputError(f"--sweep {sweep}: list the values to compare, as in face_down=1,2,3")
    return [f"{key.strip()}={value}" for value in values]
