"""Who is in a league, and the links by which they are known."""

import secrets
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
from arena.submissions.roster import Student
from arena.text import printable, shorten

JOIN = "/join/"

Role = Literal["member", "organiser", "house"]


class Member(Struct, frozen=True):
    id: int
    name: str
    alias: str
    role: Role
    student: str | None
    link: str | None
    revoked: bool
    playing: int | None
    """The id of the version that plays."""

    @property
    def on_roster(self) -> Student:
        """Someone who was invited by name has that name for an id."""
        if self.student is None:
            return Student(self.name, self.name)
        return msgspec.json.decode(self.student, type=Student)


def everyone(league: League) -> list[Member]:
    return league.read(Member, "SELECT * FROM members ORDER BY id")


def find(league: League, **where: object) -> Member | None:
    [(column, value)] = where.items()
    found = league.read(Member, f"SELECT * FROM members WHERE {column} = ?", value)
    return found[0] if found else None


def with_secret(league: League, secret: str) -> Member | None:
    return find(league, link=digest(secret))


def digest(secret: str) -> str:
    """A link's secret is 256 random bits, so a fast hash without salt gives nothing away."""
    return sha256(secret.encode(errors="replace")).hexdigest()


def public_names(league: League) -> dict[int, str]:
    column = "alias" if league.terms.options.aliases else "name"
    return dict(league.sql(f"SELECT id, {column} FROM members"))


def add(league: League, name: str, role: Role, student: Student | None = None) -> Member:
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
    """A drawn alias tells nothing of the order in which people joined."""
    alias = shorten(printable(wanted), MAX_NAME)
    while not alias or find(league, alias=alias):
        alias = f"Player {1000 + secrets.randbelow(9000)}"
    return alias


def invite(league: League, name: str, *, organiser: bool = False) -> str:
    """Add someone, or renew their link."""
    name = " ".join(unicodedata.normalize("NFC", name).split())
    if not (name and name.isprintable() and len(name) <= MAX_NAME):
        raise InputError(f"a name needs from 1 to {MAX_NAME} characters, and no controls")
    with league.transaction():
        member = find(league, name=name) or add(league, name, "member")
        if member.role == "house":
            raise InputError(f"{name} is a house bot; choose another name")
        if member.role == "organiser" and not organiser:
            raise InputError(f"{name} is an organiser; add --organiser to renew their link")
        if organiser:
            if league.value("SELECT 1 FROM versions WHERE member = ?", member.id):
                raise InputError(f"{name} has entered a bot; give the organiser another name")
            league.sql("UPDATE members SET role = 'organiser' WHERE id = ?", member.id)
        return renew(league, member)


def renew(league: League, member: Member) -> str:
    """A new link. The old one stops working, also in a browser that has followed it."""
    address = league.setting("address", str)
    if address is None:
        raise InputError(f"the league in {league.path} has no address yet; serve it first")
    secret = secrets.token_urlsafe(32)
    league.sql("UPDATE members SET link = ?, revoked = 0 WHERE id = ?", digest(secret), member.id)
    return address + JOIN + secret


def revoke(league: League, member: Member) -> None:
    league.sql("UPDATE members SET link = NULL, revoked = 1 WHERE id = ?", member.id)


def enrol(league: League, students: Sequence[Student]) -> None:
    """Add those who are new, and bring the others' names and aliases up to date."""
    with league.transaction():
        members = [member for member in everyone(league) if member.role == "member"]
        by_id = {member.on_roster.id: member for member in members if member.student}
        invited = {member.name: member for member in members if not member.student}
        for student in students:
            member = by_id.get(student.id) or invited.pop(student.name, None)
            # The final knows its bots by the names that they had then.
            keeps_name = member and league.is_frozen
            name = member.name if member and keeps_name else free_name(league, student, member)
            if member is None:
                add(league, name, "member", student)
                continue
            changed = student.alias and not find(league, alias=student.alias)
            league.sql(
                "UPDATE members SET name = ?, alias = ?, student = ? WHERE id = ?",
                name,
                _free_alias(league, student.alias) if changed else member.alias,
                as_json(student),
                member.id,
            )


def free_name(league: League, student: Student, member: Member | None = None) -> str:
    """People of one name are told apart by their ids."""
    name, tag = shorten(printable(student.name), MAX_NAME), shorten(printable(student.id), 30)
    for number in count(1):
        holder = find(league, name=name)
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
