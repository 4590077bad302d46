"""Giving each team, and each member who is alone, an entrant, also when the teams change.

No version is ever deleted. An entrant that everyone has left stops playing until they come back.
A bot goes only with its authors, who were in its team at the upload, so any change can be undone.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping

from msgspec import structs

from arena.config.keys import MAX_NAME
from arena.errors import Warn
from arena.league import contests, entrants, members, versions
from arena.league.contests import Contest
from arena.league.members import Member
from arena.league.store import League, as_json
from arena.league.versions import Version
from arena.submissions.folders import unused_name
from arena.text import printable, shorten, some_of


def set_team(contest: Contest, member: Member, team: str, warn: Warn) -> None:
    """Put a member in a team, or with an empty `team` in none.

    In a contest whose deadline has passed, that holds only there. In any other, it holds for
    all such others, and for contests that are added later.
    """
    with contest.league.transaction():
        if not contest.is_over:
            person = structs.replace(member.on_roster, team=team)
            contest.league.update("members", member.id, student=as_json(person))
        place_in_teams(contest, {member.id: team}, warn)


def place_in_teams(contest: Contest, teams: Mapping[int, str], warn: Warn) -> None:
    """Put members, by their ids, in `teams`, in the contests that `set_team` describes."""
    league = contest.league
    still_open = [one for one in contests.stored(league) if not one.is_over]
    for one in [contest] if contest.is_over else still_open:
        query = "SELECT member, team FROM places WHERE contest = ?"
        changed = [id for id, was in league.sql(query, one.id) if teams.get(id, was) != was]
        if changed and one.final_has_begun:
            warn(f"the final of {one.title} has begun, so its teams stay as they were")
            continue
        for id in changed:
            one.set_place(id, team=teams[id])
    query = (
        "SELECT contest, name FROM taking_part JOIN members ON id = member "
        "WHERE entrant IN (SELECT entrant FROM versions)"
    )
    before = set(map(tuple, league.sql(query)))
    regroup(league)
    if lost := sorted({name for _, name in before.difference(map(tuple, league.sql(query)))}):
        warn(
            "a bot goes only with those who were in its team when it was uploaded, so these have "
            f"no bot now: {some_of(lost)}"
        )


def regroup(league: League) -> None:
    """Bring every contest's entrants up to date with the members. Call it after any change."""
    with league.transaction():
        everyone = {m.id: m for m in members.everyone(league) if m.role == "member"}
        for contest in contests.stored(league):
            _add_places(contest, everyone)
            if not contest.final_has_begun:
                _move_members(contest)
                _detach_absent_members(contest)
            _name_entrants(contest)


def _add_places(contest: Contest, everyone: Mapping[int, Member]) -> None:
    """Give each new member a place. One who comes after the entries are in has no team there."""
    league = contest.league
    placed = league.sql("SELECT member FROM places WHERE contest = ?", contest.id)
    is_late = contest.is_over and contest.has_uploads
    for id in sorted(everyone.keys() - {member for (member,) in placed}):
        alone = _add_entrant(contest, f"member {id}")
        team = "" if is_late else everyone[id].on_roster.team
        league.insert("places", member=id, contest=contest.id, team=team, entrant=alone)


def _add_entrant(contest: Contest, key: str) -> int:
    return contest.league.insert("entrants", contest=contest.id, key=key, name="", alias="")


def _key(contest: Contest, member: int, team: str) -> str:
    return f"team {team}" if team and contest.settings.teams else f"member {member}"


def _move_members(contest: Contest) -> None:
    """Give each team, and each member who is alone, the entrant that it has best claim to."""
    league, groups, had = contest.league, defaultdict(set), defaultdict(set)
    query = "SELECT member, team, entrant FROM taking_part WHERE contest = ? ORDER BY member"
    for member, team, entrant in league.sql(query, contest.id).fetchall():
        groups[_key(contest, member, team)].add(member)
        had[entrant].add(member)
    keys, authors = {e.id: e.key for e in entrants.of_contest(contest)}, defaultdict(set)
    for entrant, member in league.sql("SELECT entrant, member FROM authors"):
        if entrant in keys:
            authors[entrant].add(member)
    # The first claim that a group has decides which entrant it goes on with.
    claims: list[Callable[[str, int], object]] = [
        lambda key, id: had[id] == groups[key] and (authors[id] or keys[id] == key),
        lambda key, id: authors[id] == groups[key],
        lambda key, id: authors[id] & groups[key] and keys[id] == key,
        lambda key, id: authors[id] & groups[key],
        lambda key, id: not authors[id] and keys[id] == key,
    ]
    chosen = _choose_entrants(league, list(groups), set(keys), claims)
    for key, group in groups.items():
        id = chosen.get(key) or _add_entrant(contest, key)
        is_new = keys.get(id) != key or not had[id] & group or not authors[id]
        if is_new and had[id] != group:
            _carry_over(league, id, {e: own & group for e, own in authors.items() if own & group})
        if keys.get(id, key) != key:
            league.update("entrants", id, key=key)
        for member in group - had[id]:
            contest.set_place(member, entrant=id)
    versions.choose_playing(league, "contest = ?", contest.id)


def _detach_absent_members(contest: Contest) -> None:
    """Part a removed member from an entrant that has become another team's, with another bot.

    Once a final has begun nobody is moved, so one who is restored then would come back into it.
    """
    query = """
        SELECT member, team, key FROM places JOIN entrants ON entrants.id = entrant
        WHERE places.contest = ?1
            AND member NOT IN (SELECT member FROM taking_part WHERE contest = ?1)
            AND entrant IN (SELECT entrant FROM taking_part WHERE contest = ?1)
            AND (entrant, member) NOT IN (SELECT entrant, member FROM authors)
    """
    for member, team, key in contest.league.sql(query, contest.id).fetchall():
        if key != _key(contest, member, team):
            contest.set_place(member, entrant=_add_entrant(contest, ""))


def _choose_entrants(
    league: League, keys: list[str], free: set[int], claims: list[Callable[[str, int], object]]
) -> dict[str, int]:
    """By key, the entrant that each group goes on with: of several, that with the latest bot."""
    chosen: dict[str, int] = {}
    for has_claim in claims:
        for key in (key for key in keys if key not in chosen):
            if fitting := [id for id in sorted(free) if has_claim(key, id)]:
                chosen[key] = _with_latest_bot(league, fitting)
                free.remove(chosen[key])
    return chosen


def _bots(league: League, entrant: int) -> list[Version]:
    """The version that plays, or would, and then any that wait for their check."""
    found: list[Version] = []
    for version in versions.versions_of(league, entrant):
        if version.status in ("waiting", "passed"):
            found.insert(0, version)
        if version.status in ("passed", "removed"):
            break
    return found


def _with_latest_bot(league: League, ids: list[int]) -> int:
    """Of entrants whose bots are equally late, the first in `ids`."""
    if len(ids) == 1:
        return ids[0]
    return max(ids, key=lambda id: [version.uploaded for version in _bots(league, id)[-1:]])


def _carry_over(league: League, id: int, authors: Mapping[int, set[int]]) -> None:
    """Start an entrant from the latest bot of its members, who are `authors` of other entrants."""
    source = _with_latest_bot(league, [id, *authors])
    for version in _bots(league, source) if source != id else ():
        versions.copy(league, version, id, authors[source])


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
