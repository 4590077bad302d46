"""A league's contests. Each has its own games, deadline, entries, standings and final."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from arena.config.milestones import Milestone
from arena.errors import InputError
from arena.league.store import League
from arena.text import listed as in_words

FINAL = "final"


class ContestSettings(Struct, frozen=True):
    """What the config said of a contest at the latest start."""

    deals: int
    variants: dict[str, dict[str, Any]]
    """By name: the `game`, its `rules`, their `version`, and the `seats`."""
    limits: dict[str, Any]
    deadline: str | None = None
    """As it was written. The organiser's page may have set another since."""
    opens: float | None = None
    teams: bool = True
    milestones: list[Milestone] = []


class Contest:
    """One contest of an open league."""

    def __init__(self, league: League, id: int, name: str, settings: str) -> None:
        self.league, self.id, self.name = league, id, name
        self.settings = msgspec.json.decode(settings, type=ContestSettings)
        self.deals, self.variants = self.settings.deals, self.settings.variants
        self.limits, self.milestones = self.settings.limits, self.settings.milestones
        self.seats = {name: variant["seats"] for name, variant in self.variants.items()}
        self.in_a_row = {name: variant.get("match", 1) for name, variant in self.variants.items()}
        self.final_folder: Path = league.path / (FINAL if id == 1 else f"{FINAL}-{id}")

    @property
    def title(self) -> str:
        return ", ".join(filter(None, (self.league.settings.title, self.name)))

    @property
    def deadline(self) -> float | None:
        """That of everyone who has none of their own."""
        found: float | None = self.get("deadline")
        return found

    @property
    def last_deadline(self) -> float | None:
        """When the last extension ends, or else the deadline."""
        query = "SELECT max(deadline) FROM taking_part WHERE contest = ?"
        deadline = self.deadline
        return deadline and max(deadline, self.league.value(query, self.id) or 0)

    @property
    def has_opened(self) -> bool:
        return time.time() >= (self.settings.opens or 0)

    @property
    def final_has_begun(self) -> bool:
        return self.final_folder.exists()

    @property
    def is_over(self) -> bool:
        """Whether its entries are closed, extensions aside."""
        deadline = self.deadline
        return self.final_has_begun or (deadline is not None and time.time() > deadline)

    @property
    def has_uploads(self) -> bool:
        query = (
            "SELECT 1 FROM versions JOIN entrants ON entrants.id = entrant "
            "WHERE contest = ? AND file != '' LIMIT 1"
        )
        return bool(self.league.value(query, self.id))

    @property
    def unsettled(self) -> list[str]:
        """The names of the downloads' entries of which the organiser has yet to say whose."""
        query = "SELECT name FROM leftovers WHERE contest = ? AND NOT is_settled ORDER BY name"
        return [name for (name,) in self.league.sql(query, self.id)]

    @property
    def awaits_download(self) -> bool:
        """Whether anyone who does not upload here could hand in more than the last download had."""
        query = (
            "SELECT 1 FROM taking_part own JOIN contests ON id = contest "
            "WHERE contest = ? AND coalesce(own.deadline, contests.deadline) > downloaded AND 0 IS "
            "NOT (SELECT by_organiser FROM versions WHERE entrant = own.entrant ORDER BY id DESC)"
        )
        return bool(self.league.value(query, self.id))

    @property
    def final_remarks(self) -> list[str]:
        """What the final warned of, such as entries that are left out or alike."""
        return msgspec.json.decode(self.get("final_remarks"), type=list[str])

    def hold_back_final(self) -> bool:
        """Let no deadline that has passed start the final. Returns whether one was yet to."""
        last = self.last_deadline
        if not last or last > time.time() or last == self.get("final_wanted_after"):
            return False
        self.set(final_wanted_after=last)
        return True

    def get(self, column: str) -> Any:
        return self.league.value(f"SELECT {column} FROM contests WHERE id = ?", self.id)

    def set(self, **columns: object) -> None:
        self.league.update("contests", self.id, **columns)

    def set_place(self, member: int, **columns: object) -> None:
        """Change a member's team, entrant or deadline here."""
        self.league.update("places", {"member": member, "contest": self.id}, **columns)


def stored(league: League, where: str = "true") -> list[Contest]:
    """All of them in order, with those that were taken out of the config."""
    query = f"SELECT id, name, terms FROM contests WHERE {where} ORDER BY position NULLS LAST, id"
    return [Contest(league, *row) for row in league.sql(query).fetchall()]


def listed(league: League) -> list[Contest]:
    """Those that the config had at the latest start, in its order."""
    if found := stored(league, "position IS NOT NULL"):
        return found
    raise InputError(f"the league in {league.path} has never started; run `arena league serve`")


def current(contests: Sequence[Contest]) -> Contest:
    """The first that takes entries now; else the last that has opened; else the first."""
    opened = [contest for contest in contests if contest.has_opened] or contests[:1]
    return next((contest for contest in opened if not contest.is_over), opened[-1])


def called(contests: Sequence[Contest], name: str) -> Contest:
    """The contest with this name, in any case. Raises InputError."""
    for contest in contests:
        if contest.name.casefold() == name.strip().casefold():
            return contest
    if names := [contest.name for contest in contests if contest.name]:
        raise InputError(f"there is no contest called {name}; choose {in_words(names, 'or')}")
    raise InputError("this league has only one contest, so leave out --contest")
