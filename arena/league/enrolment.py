"""Adding members, by name or from a roster, and removing, restoring and merging them."""

import secrets
import unicodedata
from collections.abc import Sequence
from itertools import count

from arena.config.keys import MAX_BOTS, MAX_NAME
from arena.errors import InputError
from arena.league import members
from arena.league.contests import Contest
from arena.league.members import Member, Role
from arena.league.store import League, as_json
from arena.league.teams import regroup
from arena.submissions.people import Person, merge_into
from arena.text import printable, shorten


def add(league: League, name: str, role: Role = "member") -> Member:
    """Add someone who is on no roster."""
    with league.transaction():
        member = _insert(league, name, role)
        regroup(league)
    return member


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


def enrol(league: League, roster: Sequence[Person], contest: Contest | None = None) -> None:
    """Add those who are new, and bring the others up to date."""
    with league.transaction():
        known = [m for m in members.everyone(league) if m.role == "member" or m.student]
        people = [member.on_roster for member in known]
        for index in merge_into(people, roster):
            person = people[index]
            if index >= len(known):
                _insert(league, free_name(league, person), "member", person)
                continue
            member = known[index]
            changed = person.alias and not members.find(league, alias=person.alias)
            league.update(
                "members",
                member.id,
                name=free_name(league, person, member),
                alias=_free_alias(league, person.alias) if changed else member.alias,
                student=as_json(person),
            )
        regroup(league)
