"""The JSON Schema of a config, made from the types that read it."""

from typing import Any

import msgspec

from arena.config.catalog import Catalog
from arena.config.keys import Config
from arena.formats.knockout import SEEDINGS

Schema = dict[str, Any]


def config_schema(catalog: Catalog) -> Schema:
    """The schema. It only suggests names, since plugins and drop-ins add to them."""
    games = {named.game.game: named.game for named in catalog.variants.values()}
    types = [Config, *games.values(), *catalog.formats.values()]
    _, parts = msgspec.json.schema_components(types, ref_template="#/definitions/{name}")
    config = parts.pop("Config")
    keys = config["properties"]

    def suggesting(names: Any) -> Schema:
        return {"anyOf": [{"enum": list(names)}, {"type": "string"}]}

    def reference(kind: type) -> Schema:
        return {"$ref": f"#/definitions/{kind.__name__}"}

    def when(key: str, names: list[str], then: Schema) -> Schema:
        return {"if": {"properties": {key: {"enum": names}}, "required": [key]}, "then": then}

    for kind in catalog.formats.values():
        parts[kind.__name__].setdefault("properties", {})["use"] = {"const": kind.name}
    parts["Knockout"]["properties"]["seeding"] = suggesting(SEEDINGS) | {"default": "config"}
    with_options = {
        "type": "object",
        "properties": {"use": suggesting(catalog.formats)},
        "required": ["use"],
        "allOf": [when("use", [name], reference(kind)) for name, kind in catalog.formats.items()],
    }
    keys["format"]["anyOf"] = [suggesting(catalog.formats), with_options]
    keys["seed"]["anyOf"].append({"type": "integer"})

    parts["VariantSpec"]["properties"]["game"] |= suggesting(catalog.variants)
    parts["VariantSpec"]["allOf"] = [
        when(
            "game",
            [name for name, named in catalog.variants.items() if named.game is game],
            {"properties": {"rules": reference(game)}},
        )
        for game in games.values()
    ]
    supplied = [name for name, bot in catalog.bots.items() if bot.trusted]
    for key, names in ("variants", catalog.variants), ("bots", supplied), ("plugins", ()):
        if names:
            keys[key]["items"]["anyOf"].insert(0, {"enum": list(names)})
        about = {"description": keys[key].pop("description")}
        keys[key] = about | {"anyOf": [keys[key], keys[key]["items"]]}  # one may stand for a list
    return {"$schema": "http://json-schema.org/draft-07/schema#", **config, "definitions": parts}
