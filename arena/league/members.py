"""Who is in a league, the links by which they are known, and the browsers that are signed in."""

import secrets
import time
import unicodedata
from collections.abc import Sequence
from hashlib import sha256
from itertools import count
from typing import Literal

import msgspec
from msgspec import Struct

from arena.config.keys import MAX_BOTS, MAX_NAME
from arena.errors import InputError
from arena.league.store import League, as_json
from arena.submissions.people import Person, merge_into
from arena.text import printable, shorten

JOIN = "/join/"
MOST_SESSIONS = 20
"""Of one member. One more signs out the oldest."""

Role = Literal["member", "organiser", "house"]


class Member(Struct, frozen=True):
    """Someone with a link, or a house bot."""

    id: int
    name: str
    alias: str
    role: Role
    student: str | None
    link: str | None
    revoked: bool
    playing: int | None
    """The id of the version that plays."""
    name_at_upgrade: str | None = None
    """What a final of release 0.2.0 calls them."""

    @property
    def link_mark(self) -> str:
        """A few characters that change whenever their link does."""
        return (self.link or "")[:8]

    @property
    def on_roster(self) -> Person:
        """Who they are. Someone who was invited by name has that name for an id."""
        if self.student is None:
            return Person(self.name, self.name)
        return msgspec.json.decode(self.student, type=Person)


def everyone(league: League) -> list[Member]:
    return league.read(Member, "SELECT * FROM members ORDER BY id")


def find(league: League, **where: object) -> Member | None:
    """The member with this value in one column."""
    [(column, value)] = where.items()
    found = league.read(Member, f"SELECT * FROM members WHERE {column} = ?", value)
    return found[0] if found else None


def named(league: League, name: str) -> Member | None:
    """Whoever has this name, whether or not its accents are written apart from their letters."""
    composed, apart = unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)
    return find(league, name=name) or find(league, name=composed) or find(league, name=apart)


def with_secret(league: League, secret: str) -> Member | None:
    return find(league, link=digest(secret))


def digest(secret: str) -> str:
    """Hash a secret. It has 256 random bits, so a fast hash without salt is enough."""
    return sha256(secret.encode(errors="replace")).hexdigest()


def sign_in(league: League, member: Member) -> str:
    """Begin a session, and return the token for its cookie."""
    token = secrets.token_urlsafe(32)
    with league.transaction():
        league.insert("sessions", token=digest(token), member=member.id, began=time.time())
        league.sql(
            "DELETE FROM sessions WHERE token IN "
            "(SELECT token FROM sessions WHERE member = ? ORDER BY began DESC LIMIT -1 OFFSET ?)",
            member.id,
            MOST_SESSIONS,
        )
    return token


def signed_in(league: League, token: str) -> Member | None:
    query = "SELECT members.* FROM sessions JOIN members ON id = member WHERE token = ?"
    return next(iter(league.read(Member, query, digest(token))), None)


def sign_out(league: League, token: str) -> None:
    league.sql("DELETE FROM sessions WHERE token = ?", digest(token))


def public_names(league: League) -> dict[int, str]:
    """What spectators see, by member's id."""
    column = "alias" if league.settings.options.aliases else "name"
    return dict(league.sql(f"SELECT id, {column} FROM members"))


def add(league: League, name: str, role: Role, student: Person | None = None) -> Member:
    with league.transaction():
        if league.value("SELECT count(*) FROM members") >= MAX_BOTS:
            raise InputError(f"a league has room for {MAX_BOTS:,} members and house bots")
        wanted = name if role == "house" else student.alias if student else ""
        number = league.insert(
            "members",
            name=name,
            alias=_free_alias(league, wanted),
            role=role,
            student=student and as_json(student),
        )
        member = find(league, id=number)
    assert member
    return member


def _free_alias(league: League, wanted: str) -> str:
    """`wanted` if it is free; else one by lot, which tells nothing of who joined when."""
    alias = shorten(printable(wanted), MAX_NAME)
    while not alias or find(league, alias=alias):
        alias = f"Player {1000 + secrets.randbelow(9000)}"
    return alias


def invite(league: League, name: str, *, organiser: bool = False, again: bool = False) -> str:
    """Add someone and return their link. Only with `again` is a link replaced."""
    name = " ".join(unicodedata.normalize("NFC", name).split())
    if not (name and name.isprintable() and len(name) <= MAX_NAME):
        raise InputError(f"a name needs from 1 to {MAX_NAME} characters, and no controls")
    with league.transaction():
        member = named(league, name)
        if again and not member:
            raise InputError(f"nobody is called {name}; to add them, leave out --renew")
        member = member or add(league, name, "member")
        if member.role == "house":
            raise InputError(f"{name} is a house bot; choose another name")
        if member.role == "organiser" and not organiser:
            raise InputError(f"{name} is an organiser; to replace their link, add --organiser too")
        if (member.link or member.revoked) and not again:
            has = "has a link already" if member.link else "had a link, which was revoked"
            raise InputError(f"{name} {has}; to replace it, add --renew")
        if organiser:
            if league.value("SELECT 1 FROM versions WHERE member = ?", member.id):
                raise InputError(f"{name} has entered a bot; give the organiser another name")
            league.sql("UPDATE members SET role = 'organiser' WHERE id = ?", member.id)
        return renew(league, member)


def renew(league: League, member: Member, keep: str = "") -> str:
    """Replace a link, and end all of the member's sessions but the one whose token is `keep`."""
    address = league.get("address", str)
    if address is None:
        raise InputError(f"the league in {league.path} has no address yet; serve it first")
    secret = secrets.token_urlsafe(32)
    _set_link(league, member, digest(secret), keep)
    # A browser sends nothing that follows the #, so no proxy can log it.
    return f"{address}{JOIN}#{secret}"


def revoke(league: League, member: Member) -> None:
    _set_link(league, member, None)


def _set_link(league: League, member: Member, link: str | None, keep: str = "") -> None:
    with league.transaction():
        league.sql(
            "UPDATE members SET link = ?, revoked = ? WHERE id = ?", link, not link, member.id
        )
        league.sql("DELETE FROM sessions WHERE member = ? AND token != ?", member.id, digest(keep))


def enrol(league: League, roster: Sequence[Person]) -> None:
    """Add those who are new, and bring the others' names, ids and aliases up to date."""
    with league.transaction():
        known = [member for member in everyone(league) if member.role == "member"]
        people = [member.on_roster for member in known]
        for index in merge_into(people, roster):
            person = people[index]
            if index >= len(known):
                add(league, free_name(league, person), "member", person)
                continue
            member = known[index]
            changed = person.alias and not find(league, alias=person.alias)
            league.sql(
                "UPDATE members SET name = ?, alias = ?, student = ? WHERE id = ?",
                free_name(league, person, member),
                _free_alias(league, person.alias) if changed else member.alias,
                as_json(person),
                member.id,
            )


def free_name(league: League, student: Person, member: Member | None = None) -> str:
    """A name that nobody but `member` has. Namesakes are told apart by their ids."""
    name, tag = shorten(printable(student.name), MAX_NAME), shorten(printable(student.id), 30)
    for number in count(1):
        holder = named(league, name)
        if holder is None or holder == member:
            break
        name = f"{shorten(printable(student.name), MAX_NAME - 40)} ({tag})"
        name += f" {number}" * (number > 1)
    return name


def hand_out_links(league: League, *, renew_all: bool = False) -> list[tuple[Member, str]]:
    """Every member, with a link if they had none. A revoked member gets none."""
    with league.transaction():
        return [
            (m, renew(league, m) if not m.revoked and (renew_all or not m.link) else "")
            for m in everyone(league)
            if m.role == "member"
        ]
