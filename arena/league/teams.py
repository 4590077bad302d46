"""Giving each team, and each member who is alone, an entrant, also when the teams change.

No version is ever deleted. An entrant that everyone has left stops playing until they come back.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping

from arena.config.keys import MAX_NAME
from arena.league import contests, entrants, members, versions
from arena.league.contests import Contest
from arena.league.entrants import Entrant
from arena.league.members import Member
from arena.league.store import League
from arena.submissions.folders import unused_name
from arena.text import printable, shorten

_Groups = Mapping[str, set[int]]
"""By an entrant's key, its members' ids."""


def regroup(league: League) -> None:
    """Bring every contest's entrants up to date with the members. Call it after any change."""
    with league.transaction():
        everyone = {m.id: m for m in members.everyone(league) if m.role == "member"}
        for contest in contests.stored(league):
            _add_places(contest, everyone)
            if not contest.final_has_begun:
                _move_members(contest)
            _name_entrants(contest)


def _add_places(contest: Contest, everyone: Mapping[int, Member]) -> None:
    """Someone who comes after the deadline has no team in that contest."""
    league = contest.league
    placed = league.sql("SELECT member FROM places WHERE contest = ?", contest.id)
    for id in sorted(everyone.keys() - {member for (member,) in placed}):
        alone = _add_entrant(contest, f"member {id}")
        team = "" if contest.is_over else everyone[id].on_roster.team
        league.insert("places", member=id, contest=contest.id, team=team, entrant=alone)


def _add_entrant(contest: Contest, key: str) -> int:
    return contest.league.insert("entrants", contest=contest.id, key=key, name="", alias="")


def _move_members(contest: Contest) -> None:
    league, groups, was_in = contest.league, defaultdict(set), {}
    query = "SELECT member, team, entrant FROM taking_part WHERE contest = ? ORDER BY member"
    for member, team, entrant in league.sql(query, contest.id).fetchall():
        groups[f"team {team}" if team and contest.terms.teams else f"member {member}"].add(member)
        was_in[member] = entrant
    known = {e.id: e for e in entrants.of_contest(contest) if not e.house}
    chosen = _choose_entrants(league, groups, was_in, known)
    for key, group in groups.items():
        id = chosen.get(key) or _add_entrant(contest, key)
        if id in known and known[id].key != key:
            league.update("entrants", id, key=key)
        for member in (member for member in group if was_in[member] != id):
            query = "UPDATE places SET entrant = ? WHERE (member, contest) = (?, ?)"
            league.sql(query, id, member, contest.id)
        if id not in (left := {was_in[member] for member in group}) or not _last(league, id):
            _carry_over(league, id, [known[entrant] for entrant in left])
    versions.choose_playing(league, "contest = ?", contest.id)


def _last(league: League, entrant: int) -> int:
    """The id of an entrant's latest version, or 0."""
    return league.value("SELECT max(id) FROM versions WHERE entrant = ?", entrant) or 0


def _choose_entrants(
    league: League, groups: _Groups, was_in: Mapping[int, int], known: Mapping[int, Entrant]
) -> dict[str, int]:
    """By key, the entrant that each group goes on with, if there is one for it."""
    had, by_key = defaultdict(set), defaultdict(list)
    for member, id in was_in.items():
        had[id].add(member)
    for entrant in known.values():
        by_key[entrant.key].append(entrant.id)
    last = {id: _last(league, id) for id in known}
    claims: list[Callable[[str, int], bool]] = [
        lambda key, id: last[id] > 0 and had[id] == groups[key],  # the same people, by any name
        lambda key, id: last[id] > 0 and known[id].key == key,
        lambda key, id: last[id] > 0,  # one that some of them bring along
        lambda key, id: known[id].key == key,
    ]
    chosen: dict[str, int] = {}
    taken: set[int] = set()
    for has_claim in claims:
        for key in (key for key in groups if key not in chosen):
            near = {*by_key[key], *(was_in[member] for member in groups[key])} - taken
            if fitting := [id for id in near if has_claim(key, id)]:
                chosen[key] = max(fitting, key=lambda id: (known[id].playing or 0, last[id], id))
                taken.add(chosen[key])
    return chosen


def _carry_over(league: League, id: int, left: list[Entrant]) -> None:
    """Start an entrant from the latest bot that its members had, unless it has a later one."""
    playing = max(entrant.playing or 0 for entrant in left)
    if playing > _last(league, id):
        versions.copy(league, playing, id)


def _name_entrants(contest: Contest) -> None:
    """Give each entrant a name and an alias that no other in the contest has."""
    league, teams = contest.league, entrants.teams(contest)
    known = sorted(entrants.of_contest(contest), key=lambda entrant: (entrant.is_team, entrant.id))
    names = {entrant.name for entrant in known if entrant.house}
    aliases, secret = {e.alias for e in known if e.house}, league.get("secret", str)
    for entrant in (entrant for entrant in known if entrant.id in teams):
        name, alias = teams[entrant.id][0].name, teams[entrant.id][0].alias
        if entrant.is_team:
            name = shorten(printable(entrant.key.removeprefix("team ")), MAX_NAME - 10)
            name = f"Team {name}" if name.isdigit() else name
            alias = f"Team {1000 + int(members.digest(f'{secret} {name}'), 16) % 9000}"
        names.add(name := unused_name(name, names))
        aliases.add(alias := unused_name(alias, aliases))
        if (name, alias) != (entrant.name, entrant.alias):
            league.update("entrants", entrant.id, name=name, alias=alias)
