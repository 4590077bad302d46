"""Who is in a league, the links by which they are known, and the browsers that are signed in."""

import secrets
import time
import unicodedata
from hashlib import sha256
from typing import Literal

import msgspec
from msgspec import Struct

from arena.errors import InputError
from arena.league.store import League
from arena.submissions.people import Person

JOIN = "/join/"
MOST_SESSIONS = 20
"""Of one member. One more signs out the oldest."""

Role = Literal["member", "assistant", "organiser"]


class Member(Struct, frozen=True):
    """A person in the league, who has the same link in every contest."""

    id: int
    name: str
    alias: str
    role: Role
    student: str | None
    link: str | None
    revoked: bool
    removed: bool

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

    @property
    def email(self) -> str:
        """Release 0.2.0 kept it among a person's other ids."""
        person = self.on_roster
        return person.email or next((id for id in person.every_id if "@" in id), "")


def everyone(league: League) -> list[Member]:
    return league.read(Member, "SELECT * FROM members ORDER BY id")


def competing(league: League) -> list[Member]:
    """Those who enter bots and get marks."""
    return [m for m in everyone(league) if m.role == "member" and not m.removed]


def find(league: League, **where: object) -> Member | None:
    """The member with this value in one column."""
    [(column, value)] = where.items()
    return league.first(Member, f"SELECT * FROM members WHERE {column} = ?", value)


def named(league: League, name: str) -> Member | None:
    """Whoever has this name, whether or not its accents are written apart from their letters."""
    composed, apart = unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)
    return find(league, name=name) or find(league, name=composed) or find(league, name=apart)


def with_secret(league: League, secret: str) -> Member | None:
    member = find(league, link=digest(secret))
    return member if member and not member.removed else None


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
    return league.first(Member, f"{query} AND NOT removed", digest(token))


def sign_out(league: League, token: str) -> None:
    league.sql("DELETE FROM sessions WHERE token = ?", digest(token))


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
        league.update("members", member.id, link=link, revoked=not link)
        league.sql("DELETE FROM sessions WHERE member = ? AND token != ?", member.id, digest(keep))


def hand_out_links(league: League, *, renew_all: bool = False) -> list[tuple[Member, str]]:
    """Everyone, with a link if they had none. No link of an organiser is renewed here."""
    with league.transaction():
        found = []
        for member in (member for member in everyone(league) if not member.removed):
            is_due = not member.link or (renew_all and member.role != "organiser")
            if member.role != "organiser" or member.student:
                link = renew(league, member) if is_due and not member.revoked else ""
                found.append((member, link))
        return found
