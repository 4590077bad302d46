"""run.json: everything about a run but its games."""

from typing import Any

from msgspec import Struct

from arena.errors import spelled
from arena.results.log import MAX_DEALS, MAX_SEATS
from arena.submissions.people import Person
from arena.submissions.roster import Student

FORMAT_VERSION = 2
DEALING_VERSION = 2
"""How a seed becomes cards and seats. In version 1, seats followed from the bots' names alone."""

BY_HAND = "by-hand"
"""In place of a format's name, for a run that has no schedule, such as a person's game."""


class Finding(Struct, frozen=True):
    """What the probe learnt of one bot in one variant."""

    retired: str = ""
    """If it failed every probe game, the first cause. It then forfeits whenever it is to move."""
    one_by_one: str = ""
    """If its games cannot be interleaved, why."""


class BotEntry(Struct, frozen=True):
    name: str
    source: str
    hash: str
    """Of its files and its `params`."""
    params: dict[str, Any] = {}
    about: str = ""
    use: str = ""
    """The name or absolute path by which it can be found again."""


class VariantEntry(Struct, frozen=True):
    name: str
    game: str
    rules: dict[str, Any]
    """Every option, the defaults too."""
    rules_version: int
    seats: int
    bots: list[str]
    """Those that play it, in the config's order. The run's other bots sit it out."""
    probe: dict[str, Finding] = {}
    rules_class: str = ""
    """The name of a class that a program passed in, which may share its `game` with another."""


class LeftOut(Struct, frozen=True):
    """A submission that did not load."""

    bot: str
    source: str
    cause: str


class Timing(Struct):
    """A bot's thinking time in one variant. It varies from run to run, so it is not in the log."""

    bot: str
    hash: str
    variant: str
    moves: int = 0
    seconds: float = 0.0


class RunConfig(Struct, frozen=True):
    """The config with every default filled in and every folder of submissions spelled out."""

    name: str
    format: dict[str, Any]
    """`use`, and the format's options."""
    seed: str
    deals: int
    variants: list[dict[str, Any]]
    bots: list[dict[str, Any]]
    plugins: list[str]
    limits: dict[str, float | int]
    isolation: str
    log: str


class Manifest(Struct, frozen=True):
    format_version: int
    arena_version: str
    started: str
    seed: str
    isolation: str
    """The isolation really in force."""
    config: RunConfig
    variants: list[VariantEntry]
    bots: list[BotEntry]
    left_out: list[LeftOut] = []
    adaptive: bool = False
    """Whether the format paired by results. It is here for a reader that lacks the format."""
    people: dict[str, list[Person]] = {}
    """Who handed in each bot, and each entry that is left out, where a course system said."""
    roster: list[Student] = []
    pairing_version: int = 1
    """That of the format that paired it."""
    dealing_version: int = 1
    closed: bool = False
    """Whether no deals can be added, as in a league's final."""

    def __post_init__(self) -> None:
        if not isinstance(self.config.format.get("use"), str):
            raise ValueError("the format has no name")
        if not (self.variants and 0 < self.config.deals < MAX_DEALS):
            raise ValueError("there are no variants, or deals is out of range")
        names = {bot.name for bot in self.bots}
        for variant in self.variants:
            if not (2 <= variant.seats <= MAX_SEATS and names.issuperset(variant.bots)):
                raise ValueError(f"the seats or the bots of {variant.name} do not fit the run")

    def variant(self, name: str) -> VariantEntry:
        variants = {variant.name: variant for variant in self.variants}
        return variants[spelled("variant", name, variants)]
