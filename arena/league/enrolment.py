"""Adding members, by name or from a roster, and removing, restoring and merging them."""

import re
import secrets
import unicodedata
from collections.abc import Sequence
from itertools import count
from math import inf

from msgspec import structs

from arena.config.keys import MAX_BOTS, MAX_NAME, read_deadline, split_zone
from arena.errors import InputError, Warn, ignore_warning
from arena.league import contests, entrants, members, versions
from arena.league.contests import Contest
from arena.league.members import Member, Role
from arena.league.store import League, Refused, as_json
from arena.league.teams import place_in_teams, regroup
from arena.submissions.people import Person, look_the_same, merge_into, merged
from arena.text import listed, printable, shorten, some_of

_LOCAL_DATE = re.compile(
    r"(\d{4}|\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d?)(?: (\d\d?)((?::\d\d){1,2})(?:\s?([AP]M)\b)?)?",
    re.I,
)


def add(league: League, name: str, role: Role = "member", person: Person | None = None) -> Member:
    """Add someone who is on no roster."""
    with league.transaction():
        member = _insert(league, name, role, person)
        regroup(league)
    return member


def add_sender(league: League, person: Person) -> Member:
    """Add someone of whom only a download tells. A later roster knows them by its ids."""
    name = free_name(league, person)
    return add(league, name, "member", structs.replace(person, id=name, name=name, late=False))


def _insert(league: League, name: str, role: Role, person: Person | None = None) -> Member:
    if league.value("SELECT count(*) FROM members") >= MAX_BOTS:
        raise InputError(f"a league has room for {MAX_BOTS:,} members")
    alias = _free_alias(league, person.alias if person else "")
    id = league.insert(
        "members", name=name, alias=alias, role=role, student=person and as_json(person)
    )
    member = members.find(league, id=id)
    assert member
    return member


def _is_house_bot(league: League, name: str) -> bool:
    return bool(league.value("SELECT 1 FROM entrants WHERE (key, name) = ('house', ?)", name))


def _free_alias(league: League, wanted: str) -> str:
    """`wanted` if it is free; else one by lot, which tells nothing of who joined when."""
    alias = shorten(printable(wanted), MAX_NAME)
    while not alias or members.find(league, alias=alias) or _is_house_bot(league, alias):
        alias = f"Player {1000 + secrets.randbelow(9000)}"
    return alias


def free_name(league: League, person: Person, member: Member | None = None) -> str:
    """A name that nobody but `member` has. Namesakes are told apart by their ids."""
    name, tag = shorten(printable(person.name), MAX_NAME), shorten(printable(person.id), 30)
    for number in count(1):
        holder = members.named(league, name)
        if (holder is None or holder == member) and not _is_house_bot(league, name):
            break
        name = f"{shorten(printable(person.name), MAX_NAME - 40)} ({tag})"
        name += f" {number}" * (number > 1)
    return name


def invite(league: League, name: str, role: Role = "member", *, again: bool = False) -> str:
    """Add someone and return their link. Only with `again` is a link replaced."""
    name = " ".join(unicodedata.normalize("NFC", name).split())
    if not (name and name.isprintable() and len(name) <= MAX_NAME):
        raise InputError(f"a name needs from 1 to {MAX_NAME} characters, and no controls")
    with league.transaction():
        if _is_house_bot(league, name):
            raise InputError(f"{name} is a house bot; choose another name")
        member = members.named(league, name)
        if again and not member:
            raise InputError(f"nobody is called {name}; to add them, leave out --renew")
        member = member or add(league, name, role)
        if member.removed:
            raise InputError(f"{name} was removed; restore them on the organiser's page")
        if member.role != "member" and role == "member":
            raise InputError(
                f"{name} is an {member.role}; to replace their link, add --{member.role} too"
            )
        if (member.link or member.revoked) and not again:
            has = "has a link already" if member.link else "had a link, which was revoked"
            raise InputError(f"{name} {has}; to replace it, add --renew")
        if role != member.role:
            if _has_uploaded(league, member):
                raise InputError(f"{name} has entered a bot; give the {role} another name")
            league.update("members", member.id, role=role)
            regroup(league)
        return members.renew(league, member)


def _has_uploaded(league: League, member: Member) -> bool:
    return bool(league.value("SELECT 1 FROM versions WHERE uploader = ?", member.id))


def enrol(
    league: League,
    roster: Sequence[Person],
    contest: Contest | None = None,
    warn: Warn = ignore_warning,
) -> None:
    """Add those who are new, and bring the others up to date.

    Its teams hold in `contest`, which is by default the current one. See `teams.set_team`.
    """
    with league.transaction():
        listed_contests = contests.listed(league)
        contest = contest or contests.current(listed_contests)
        known = [m for m in members.everyone(league) if m.role == "member" or m.student]
        people = [member.on_roster for member in known]
        enrolled = []
        for index in merge_into(people, roster):
            person = people[index]
            if index < len(known):
                member, was = known[index], known[index].on_roster
                _update(league, member, person)
            else:
                name, was = free_name(league, person), Person()
                member = _insert(league, name, person.role or "member", person)
            enrolled.append((member, was, person))
        for member, person in zip(known, people):
            if person != member.on_roster:  # a roster also changes those who are not on it
                league.update("members", member.id, student=as_json(person))
        league.set("has_roster", True)
        regroup(league)
        if any(person.team for person in roster):
            teams = {member.id: person.team for member, _, person in enrolled}
            place_in_teams(contest, teams, warn)
        if contest.settings.teams and any(person.team in person.groups for person in roster):
            warn("each of its groups is a team; if all work alone, put `teams: false` in `league`")
        for member, was, person in enrolled:
            if person.deadline != was.deadline:
                _extend(listed_contests, member, was, person, warn)
    _remark_on(known, [member for member, _, _ in enrolled], warn)


def _update(league: League, member: Member, person: Person) -> None:
    changed = person.alias and not members.find(league, alias=person.alias)
    league.update(
        "members",
        member.id,
        name=free_name(league, person, member),
        alias=_free_alias(league, person.alias) if changed else member.alias,
        role=member.role if person.role == member.on_roster.role else person.role or "member",
        student=as_json(person),
    )


def _remark_on(known: Sequence[Member], enrolled: Sequence[Member], warn: Warn) -> None:
    """Tell of members whom a roster leaves out, or has perhaps added a second time."""
    ids, old = {member.id for member in enrolled}, {member.id for member in known}
    absent = [m for m in known if m.id not in ids and m.role == "member" and not m.removed]
    new = [member for member in enrolled if member.id not in old]
    twice = [m.name for m in new if any(look_the_same(m.on_roster, a.on_roster) for a in absent)]
    if absent:
        warn(f"not on this roster, and still in the league: {some_of([m.name for m in absent])}")
    if twice:
        warn(f"new, but with the name of one of those; merge any who are one: {some_of(twice)}")
    if removed := [member.name for member in enrolled if member.removed]:
        warn(f"on this roster, but removed until you restore them: {some_of(removed)}")


def set_deadline(contest: Contest, member: Member, deadline: float | None) -> None:
    """Give a member a deadline of their own in one contest, or with None the common one."""
    extends = (deadline or 0) >= (contest.deadline or inf)
    contest.set_place(member.id, deadline=deadline, extends=extends)


def _extend(
    found: Sequence[Contest], member: Member, was: Person, person: Person, warn: Warn
) -> None:
    """Give a member a roster's deadline, in the contest whose own comes last before it."""
    zone = next(filter(None, (split_zone(c.settings.deadline or "")[1] for c in found)), "")
    try:
        old, new = (read_deadline(_as_iso(one.deadline), usual_zone=zone) for one in (was, person))
    except ValueError as error:
        typed = shorten(person.deadline, 50)
        raise InputError(f"the roster gives {person.label} the deadline {typed}: {error}") from None
    for contest in (contest for contest in found if not contest.final_has_begun):
        query = "UPDATE places SET deadline = NULL WHERE (member, contest, deadline) = (?, ?, ?)"
        contest.league.sql(query, member.id, contest.id, old)
    if new is not None:
        before = [contest for contest in found if (contest.deadline or inf) <= new]
        contest = max(before, key=lambda contest: contest.deadline or 0, default=found[0])
        if contest.final_has_begun:
            warn(f"the deadline of {person.name} comes too late for the final of {contest.title}")
        else:
            set_deadline(contest, member, new)


def _as_iso(typed: str) -> str:
    """Undo a spreadsheet's local spelling of a date. Raises `ValueError` if it is unclear."""
    if not (found := _LOCAL_DATE.match(typed)):
        return typed
    first, mark, second, last, hour, rest, half = found.groups()
    year, month, day = (first, second, last) if len(first) == 4 else (last, second, first)
    if year == last and mark != "." and int(day) <= 12 and int(day) != int(month):
        if int(month) <= 12:
            raise ValueError("day and month could be either way round; save it as in 2031-05-17")
        month, day = day, month
    if half:
        hour = int(hour) % 12 + 12 * (half.upper() == "PM")
    time = f" {int(hour):02}{rest}" if rest else ""
    return f"{year}-{month:0>2}-{day:0>2}{time}{typed[found.end() :]}"


def set_removed(league: League, member: Member, removed: bool, warn: Warn) -> None:
    """Remove a member, or restore them. Their link, uploads and team are kept meanwhile."""
    with league.transaction():
        league.update("members", member.id, removed=removed)
        regroup(league)
    for contest in () if removed else contests.listed(league):
        entrant = entrants.of_member(contest, member)
        if contest.final_has_begun and versions.why_out(league, entrant):
            warn(f"the final of {contest.title} began without their bot; reopen it to let that in")


def merge(league: League, kept: Member, gone: Member) -> None:
    """Make two members one, with the ids and uploads of both, and `kept`'s link if it has one."""
    with league.transaction():
        for contest in contests.stored(league):
            _merge_places(contest, kept, gone)
        for table, column in (
            ("versions", "uploader"),
            ("drafts", "member"),
            ("leftovers", "member"),
            ("authors", "member"),
        ):
            query = f"UPDATE OR REPLACE {table} SET {column} = ? WHERE {column} = ?"
            league.sql(query, kept.id, gone.id)
        league.sql(
            "UPDATE leftovers SET could_be = "
            "(SELECT json_group_array(iif(value = ?2, ?1, value)) FROM json_each(could_be))",
            *(kept.id, gone.id),
        )
        league.sql("DELETE FROM members WHERE id = ?", gone.id)
        if gone.link and not (kept.link or kept.revoked):
            league.update("members", kept.id, link=gone.link)
        # A roster's name and id come before those that a file or an invitation gave.
        was, now = sorted((gone.on_roster, kept.on_roster), key=lambda one: one.id != one.name)
        files = (was.name,) if was.id == was.name and not was.ids else ()
        person = merged(structs.replace(was, entries=(*was.entries, *files)), now)
        _update(league, members.find(league, id=kept.id) or kept, person)
        regroup(league)


def _merge_places(contest: Contest, kept: Member, gone: Member) -> None:
    league = contest.league
    own, other = entrants.of_member(contest, kept), entrants.of_member(contest, gone)
    has_more = own.id != other.id and versions.versions_of(league, other.id, 1)
    if has_more and contest.final_has_begun:
        if versions.versions_of(league, own.id, 1):
            raise Refused(
                f"{listed([kept.name, gone.name])} each have a result in the final of "
                f"{contest.title}, so they cannot be merged. Remove one of them instead."
            )
        contest.set_place(kept.id, entrant=other.id)
    elif has_more and entrants.members_of(league, other.id) == [gone]:
        versions.move_all(league, other, own)
    league.sql(
        "UPDATE places SET (team, deadline, extends) = (SELECT iif(places.team = '', max(team), "
        "places.team), max(deadline), max(extends) FROM places AS two "
        "WHERE contest = ?1 AND member IN (?2, ?3)) WHERE (contest, member) = (?1, ?2)",
        *(contest.id, kept.id, gone.id),
    )
