"""The keys of a config, and the JSON Schema that is made from the same types."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

import msgspec
from msgspec import Meta, Struct

from arena.bot import Limits
from arena.config.catalog import Catalog
from arena.formats.base import MAX_MATCH
from arena.formats.knockout import SEEDINGS

MAX_BOTS = 1000
MAX_VARIANTS = 100
MAX_MILESTONES = 30
MAX_NAME = 100
FEWEST_FOR_A_VERDICT = 200
"""Deals, or matches. With fewer, a weak bot would meet a milestone by the benefit of the doubt."""
_MAX_CONTESTS = 30
_MAX_DEALS = 10_000_000
"""A tenth of what a log can number, since some formats give each pairing deals of its own."""


class VariantSpec(Struct, frozen=True, forbid_unknown_fields=True):
    """A game with house rules."""

    game: Annotated[str, Meta(description="A game or a named variant.")]
    name: Annotated[str | None, Meta(description="What the tables call it.")] = None
    rules: Annotated[dict[str, Any], Meta(description="The options to set.")] = {}
    rank_by: Annotated[
        Literal["wins", "points"] | None,
        Meta(description="What the standings go by. The game's rules give the default."),
    ] = None
    match: Annotated[
        int, Meta(ge=1, le=MAX_MATCH, description="Games in a row, through which bots remember.")
    ] = 1


class BotSpec(Struct, frozen=True, forbid_unknown_fields=True):
    """A bot under another name, or with params."""

    use: Annotated[str, Meta(description="A bot's name, or a path relative to this file.")]
    name: Annotated[str | None, Meta(description="What the tables call it.")] = None
    params: Annotated[dict[str, Any], Meta(description="Keyword arguments for the bot.")] = {}


class MilestoneSpec(Struct, frozen=True, forbid_unknown_fields=True):
    """Points for scoring at least this much against one bot."""

    beat: Annotated[str | BotSpec, Meta(description="The bot to beat. It need not be in bots.")]
    score: Annotated[float | str, Meta(description="The score to reach, as 60% or 550 points.")]
    points: Annotated[float, Meta(ge=0, le=1_000_000, description="What it earns.")] = 1.0
    variant: Annotated[str | None, Meta(description="Needed if there are several.")] = None
    name: Annotated[str | None, Meta(description="What the tables call it.")] = None
    deals: Annotated[
        int,
        Meta(ge=FEWEST_FOR_A_VERDICT, le=100_000, description="The most that its test may take."),
    ] = 5000


class ContestSpec(Struct, frozen=True, forbid_unknown_fields=True):
    """One of a league's contests. A key that it leaves out is the config's own."""

    name: Annotated[str, Meta(max_length=MAX_NAME, description="What the pages call it.")]
    was: Annotated[str | None, Meta(description="Its former name, to rename it.")] = None
    opens: Annotated[str | None, Meta(description="Members see nothing of it until then.")] = None
    deadline: Annotated[str | None, Meta(description="When its uploads end.")] = None
    teams: Annotated[bool | None, Meta(description="Whether the roster's teams hold in it.")] = None
    variants: Annotated[
        list[str | VariantSpec], Meta(max_length=MAX_VARIANTS, description="The games to play.")
    ] = []
    bots: Annotated[
        list[str | BotSpec], Meta(max_length=MAX_BOTS, description="Its house bots.")
    ] = []
    deals: Annotated[int | None, Meta(description="For each pairing and variant.")] = None
    limits: Limits = Limits()
    milestones: Annotated[
        list[MilestoneSpec], Meta(max_length=MAX_MILESTONES, description="What earns marks in it.")
    ] = []

    def __post_init__(self) -> None:
        opens, closes = read_deadline(self.opens, first=True), read_deadline(self.deadline)
        if opens and closes and opens > closes:
            raise ValueError(f"{self.name} opens after its deadline")


class LeagueSpec(Struct, frozen=True, forbid_unknown_fields=True):
    """What `arena league serve` needs besides the games."""

    title: Annotated[str | None, Meta(description="By default, the config's name.")] = None
    deadline: Annotated[
        str | None, Meta(description="When uploads end: 2031-05-17 23:59 Europe/Amsterdam.")
    ] = None
    spectators: Annotated[
        Literal["anyone", "members"], Meta(description="Who may see standings and replays.")
    ] = "anyone"
    aliases: Annotated[bool, Meta(description="Show aliases in place of members' names.")] = False
    uploads_per_day: Annotated[
        int, Meta(ge=1, le=1000, description="New versions that pass, for each member.")
    ] = 20
    upload_mb: Annotated[int, Meta(ge=1, le=100, description="The size of one upload.")] = 10
    old_games_mb: Annotated[
        int, Meta(ge=0, le=10**9, description="Room for the replays of games that do not count.")
    ] = 1000
    url: Annotated[
        str | None, Meta(description="The address that people use, if it is behind a proxy.")
    ] = None
    teams: Annotated[bool, Meta(description="With false, everyone enters alone.")] = True
    auto_final: Annotated[
        bool, Meta(description="Play each final as soon as its last deadline has passed.")
    ] = False
    contests: Annotated[
        list[ContestSpec], Meta(max_length=_MAX_CONTESTS, description="By default there is one.")
    ] = []

    def __post_init__(self) -> None:
        read_deadline(self.deadline)
        address = r"https?://[\w.:\[\]-]+(/[\w~-][\w.~-]*)*/?"
        if self.url and not re.fullmatch(address, self.url, re.ASCII):
            raise ValueError("give the url as in https://example.org or https://example.org/league")


def read_deadline(text: str | None, *, first: bool = False, usual_zone: str = "") -> float | None:
    """The last instant, or the `first`, of the day, minute or second that `text` names.

    Without an offset or the name of a zone, it is in `usual_zone`, or else this machine's time.
    Raises `ValueError`.
    """
    if not text:
        return None
    when, zone = split_zone(text)
    # Python would read 23.59 as a moment after 23:00, and 2031-05-17+02:00 as two at night.
    when = re.sub(r"(?<!:\d\d:\d\d)[.,]", ":", when)
    if day := re.match(r"[\dW-]{7,10}(?=$| ?\+| -)", when):
        when = f"{day[0]}T{'00:00' if first else '23:59'}{when[day.end() :].strip()}"
    try:
        start = datetime.fromisoformat(when)
        if not first and not re.search(r"[T ]\d\d:?\d\d:?\d\d", when):
            start = start.replace(second=59)
        if zone and start.tzinfo:
            raise ValueError("it has two zones")
        zone = zone or ("" if start.tzinfo else usual_zone)
        seconds = (start.replace(tzinfo=ZoneInfo(zone)) if zone else start).timestamp()
        if not 1 < start.year < 9999:  # in a reader's zone, it could be off the calendar
            raise OverflowError
        return seconds if first else seconds + 0.999
    except (KeyError, OSError):
        raise ValueError(f"{zone} is no time zone; name one as in Europe/Amsterdam") from None
    except (ValueError, OverflowError):
        raise ValueError("give the deadline as in 2031-05-17 23:59 Europe/Amsterdam") from None


def split_zone(text: str) -> tuple[str, str]:
    """A deadline's time, and the name of its zone, which may be empty."""
    when, _, zone = text.strip().rpartition(" ")
    return (when, zone) if re.fullmatch(r"[A-Za-z].+", zone) else (text.strip(), "")


class Config(Struct, frozen=True, forbid_unknown_fields=True):
    """A war-arena tournament."""

    variants: Annotated[
        list[str | VariantSpec],
        Meta(min_length=1, max_length=MAX_VARIANTS, description="The games to play."),
    ]
    bots: Annotated[
        list[str | BotSpec],
        Meta(max_length=MAX_BOTS, description="Names, or paths of drop-ins."),
    ]
    name: Annotated[str | None, Meta(description="By default, the file's name.")] = None
    format: Annotated[str | dict[str, Any], Meta(description="Who plays whom.")] = "round-robin"
    seed: Annotated[str | None, Meta(description="Leave it out for a contest.")] = None
    deals: Annotated[
        int, Meta(ge=1, le=_MAX_DEALS, description="For each pairing and variant.")
    ] = 100
    plugins: Annotated[list[str], Meta(description="Trusted .py files with hooks.")] = []
    limits: Limits = Limits()
    isolation: Annotated[
        Literal["sandbox", "wasm", "process", "none"] | None,
        Meta(
            description="By default sandbox, or else wasm. Without either, only your own bots play."
        ),
    ] = None
    log: Annotated[
        Literal["moves", "results"], Meta(description="With results, games cannot be replayed.")
    ] = "moves"
    roster: Annotated[str | None, Meta(description="A CSV file of ids, names and aliases.")] = None
    milestones: Annotated[
        list[MilestoneSpec], Meta(max_length=MAX_MILESTONES, description="What earns marks.")
    ] = []
    league: LeagueSpec = LeagueSpec()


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
