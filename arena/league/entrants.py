"""Entrants: the teams, lone members and house bots of a contest, and when each may enter."""

import time
from collections import defaultdict
from datetime import datetime

from msgspec import Struct

from arena.league import members
from arena.league.contests import Contest
from arena.league.members import Member
from arena.league.store import League

HOUSE = "house"


class Entrant(Struct, frozen=True):
    """A team, a member alone or a house bot, in one contest."""

    id: int
    contest: int
    key: str
    """`team NAME`, `member ID` or `house`. Empty if nobody is to find it again."""
    name: str
    alias: str
    playing: int | None
    """The id of the version that plays."""
    name_at_upgrade: str | None
    """What a final of release 0.2.0 calls it."""

    @property
    def house(self) -> bool:
        return self.key == HOUSE

    @property
    def is_team(self) -> bool:
        return self.key.startswith("team ")

    def public_name(self, league: League) -> str:
        return self.alias if league.settings.options.aliases else self.name


def with_id(league: League, id: int) -> Entrant:
    return league.read(Entrant, "SELECT * FROM entrants WHERE id = ?", id)[0]


def of_contest(contest: Contest) -> list[Entrant]:
    """All of them, with any that its members have left. Those that play come last."""
    query = "SELECT * FROM entrants WHERE contest = ? ORDER BY playing IS NOT NULL, id"
    return contest.league.read(Entrant, query, contest.id)


def house_bots(contest: Contest) -> list[Entrant]:
    return [entrant for entrant in of_contest(contest) if entrant.house and entrant.playing]


def of_member(contest: Contest, member: Member) -> Entrant:
    """Everyone whose role is `member` has one in every contest."""
    query = "SELECT e.* FROM places JOIN entrants e ON id = entrant WHERE (member, places.contest)"
    return contest.league.read(Entrant, f"{query} = (?, ?)", member.id, contest.id)[0]


def members_of(league: League, entrant: int) -> list[Member]:
    query = "SELECT members.* FROM taking_part JOIN members ON id = member WHERE entrant = ?"
    return league.read(Member, f"{query} ORDER BY id", entrant)


def teams(contest: Contest) -> dict[int, list[Member]]:
    """By entrant's id, its members. An entrant with none is left out."""
    league, found = contest.league, defaultdict(list)
    query = "SELECT entrant, member FROM taking_part WHERE contest = ? AND entrant ORDER BY member"
    with league.transaction(writes=False):
        everyone = {member.id: member for member in members.everyone(league)}
        for entrant, member in league.sql(query, contest.id):
            found[entrant].append(everyone[member])
    return dict(found)


def public_names(contest: Contest) -> dict[int, str]:
    """What spectators see, by entrant's id."""
    return {entrant.id: entrant.public_name(contest.league) for entrant in of_contest(contest)}


def deadline_of(contest: Contest, entrant: Entrant | None) -> float | None:
    """The latest of its members' deadlines. Without an entrant, the contest's."""
    query = "SELECT deadline FROM taking_part WHERE entrant = ?"
    common, rows = contest.deadline, contest.league.sql(query, entrant and entrant.id)
    deadlines = [common if own is None else own for (own,) in rows] or [common]
    return None if None in deadlines else max(own or 0 for own in deadlines)


def local_time(seconds: float) -> str:
    """A time in words, in this machine's zone."""
    return datetime.fromtimestamp(seconds).astimezone().strftime("%d %b %Y, %H:%M %Z").lstrip("0")


def why_closed(contest: Contest, entrant: Entrant | None = None) -> str:
    """Say why entries are closed, for `entrant` if one is given. Empty while they are open."""
    if contest.final_has_begun:
        return "Entries are closed, as the final has begun."
    if not contest.has_opened:
        return f"Entries open on {local_time(contest.settings.opens or 0)}."
    if (deadline := deadline_of(contest, entrant)) is not None and time.time() > deadline:
        return f"Entries closed on {local_time(deadline)}."
    return ""
