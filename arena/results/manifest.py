"""run.json: everything about a run but its games."""

from collections.abc import Sequence
from pathlib import PurePosixPath, PureWindowsPath
from typing import Annotated, Any

from msgspec import Meta, Struct, structs

from arena.config.milestones import Milestone
from arena.errors import InputError, spelled
from arena.formats.base import MAX_MATCH
from arena.games.chance import derive
from arena.games.core import RankBy
from arena.results.log import MAX_DEALS, MAX_SEATS, FreshLedger, Ledger
from arena.submissions.files import LeftOut
from arena.submissions.people import Ids, Matched, Person, entrant_ids, match
from arena.text import listed

FORMAT_VERSION = 2
DEALING_VERSION = 2
"""How a seed becomes cards and seats. In version 1, every pairing had the run's own seed."""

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
    first_hashes: dict[str, str] = {}
    """In a resumed run of a shuffled game, the code that each bot began with."""
    rank_by: RankBy = "wins"
    match: Annotated[int, Meta(ge=1, le=MAX_MATCH)] = 1
    library: str = ""
    """The release of another project that had its rules, as in "OpenSpiel 2.0.2"."""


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
    roster: list[Person] = []
    pairing_version: int = 1
    """That of the format that paired it."""
    dealing_version: int = 1
    closed: bool = False
    """Whether no deals can be added, as in a league's final."""
    ids: Ids = {}
    """What each bot, and each entry that is left out, is known by in any other run."""
    renamed: dict[str, str] = {}
    """For each bot that has kept an earlier name across a resume, the name of its entry now."""
    milestones: list[Milestone] = []
    time_allowance: int = 1
    """How many real seconds counted as one of a bot's."""
    config_file: Annotated[str, Meta(pattern=r"^[^\x00]*$")] = ""
    """Its absolute path. If it lies among a bot's files, it is no part of that bot."""

    def __post_init__(self) -> None:
        if not isinstance(self.config.format.get("use"), str):
            raise ValueError("the format has no name")
        if not (self.variants and 0 < self.config.deals < MAX_DEALS):
            raise ValueError("there are no variants, or deals is out of range")
        names = {bot.name for bot in self.bots}
        for variant in self.variants:
            if not (2 <= variant.seats <= MAX_SEATS and names.issuperset(variant.bots)):
                raise ValueError(f"the seats or the bots of {variant.name} do not fit the run")
        if not self.ids:
            structs.force_setattr(self, "ids", self._derived_ids())

    def variant(self, name: str) -> VariantEntry:
        variants = {variant.name: variant for variant in self.variants}
        return variants[spelled("variant", name, variants)]

    def empty_ledger(self) -> Ledger:
        """One that keeps what the run's format will ask of it."""
        return FreshLedger(self.config.format["use"] == "duel") if self.adaptive else Ledger()

    @property
    def entries(self) -> dict[str, list[Person]]:
        """What people handed in, played or not. Shipped bots and bots to beat are nobody's."""
        targets = {milestone.use for milestone in self.milestones}
        names = [
            bot.name
            for bot in self.bots
            if PurePosixPath(bot.use).is_absolute() or PureWindowsPath(bot.use).is_absolute()
            if bot.use not in targets
        ]
        names += [entry.bot for entry in self.left_out]
        return {name: self.people.get(name, []) for name in names}

    def matched(self, roster: Sequence[Person] = ()) -> Matched:
        """Whose each entry is, by `roster` or else by the run's own."""
        return match(roster or self.roster, self.entries, self.renamed)

    def entrant_called(self, word: str) -> str:
        """Find an entrant by its name, or by the name or an id of the person who handed it in."""
        names = self._sources()
        if word in names:
            return word
        asked = match(self.roster, {word: [Person(word, word)]})
        if alike := asked.strangers.get(word):
            labels = [person.label for person in self.roster if person.id in alike]
            raise InputError(f"{word} could be {listed(labels, 'or')}; give the id")
        if person := next((one for one in self.roster if asked.entries[one.id]), None):
            found = self.matched().entries[person.id]
            if not found:
                raise InputError(f"{person.name} is on the roster, but has no entry in this run")
        else:
            found = self.matched([Person(word, word)]).entries[word]
        if len(found) > 1:
            raise InputError(f"{word} fits the entries {listed(found)}; give one of those names")
        return found[0] if found else spelled("bot", word, names)

    def aliases(self) -> dict[str, str]:
        """A name for each entry that does not tell whose it is: the roster's, or else a number.

        The numbers are shuffled by the run's seed, as alphabetical order would give them away.
        """
        entries, own = self.entries, self.matched().entries
        taken = {bot.name for bot in self.bots} - set(entries)
        found: dict[str, str] = {}
        for person in self.roster:
            for entry in own[person.id]:
                if person.alias and person.alias not in taken and entry not in found:
                    found[entry] = person.alias
                    taken.add(person.alias)
        digits = len(str(len(entries)))
        numbered = (f"Entrant {n:0{digits}}" for n in range(1, len(entries) + len(taken) + 1))
        shuffled = sorted(entries.keys() - found, key=lambda name: derive(self.seed, "alias", name))
        return found | dict(zip(shuffled, (name for name in numbered if name not in taken)))

    def _sources(self) -> dict[str, str]:
        return {b.name: b.source for b in self.bots} | {e.bot: e.source for e in self.left_out}

    def _derived_ids(self) -> Ids:
        sources, entries = self._sources(), self.entries
        if self.format_version == 1 and not self.people:  # then only the files' names tell
            from arena.submissions.systems import people_named_by

            entries = {name: people_named_by(sources[name]) for name in entries}
        return entrant_ids(sources, entries, self.roster)
