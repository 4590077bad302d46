"""Entrants' versions. Every one is kept, and the latest that passed its check plays."""

import time
from collections.abc import Iterable, Mapping
from hashlib import sha256
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from arena.engine.check import BotCheck
from arena.engine.probe import ProbeResult
from arena.league import entrants
from arena.league.contests import Contest
from arena.league.entrants import Entrant
from arena.league.members import Member
from arena.league.store import League, Refused, as_json
from arena.results.manifest import Finding
from arena.submissions.files import as_path

UNCHECKED = BotCheck(
    "", "", problems=["the arena failed to check it, and has told the organiser; upload it again"]
)
_PLAYERS = """
    SELECT v.player AS id, entrant, name, v.id AS version, number, file, hash, findings,
        game_seconds
    FROM entrants e JOIN versions v ON
"""


class Version(Struct, frozen=True):
    """One upload, or one edition of a house bot."""

    id: int
    entrant: int
    number: int
    uploaded: float
    file: str
    digest: str
    status: Literal["waiting", "passed", "failed", "removed"]
    hash: str
    player: int | None
    """The id of the entrant's first version with the same code. They share their games."""
    findings: str
    report: str
    uploader: int | None
    """The id of the member who uploaded it, or in whose name a course system has it."""
    by_organiser: bool
    late: bool
    leftover: int | None

    @property
    def variants(self) -> dict[str, Finding]:
        return msgspec.json.decode(self.findings, type=dict[str, Finding])

    @property
    def check(self) -> BotCheck | None:
        check: BotCheck | None = msgspec.json.decode(self.report, type=BotCheck | None)
        return check


class Player(Struct, frozen=True):
    """A version, as it is seated at a table."""

    id: int
    """Its `Version.player`."""
    entrant: int
    name: str
    version: int
    number: int
    file: str
    hash: str
    findings: str
    game_seconds: float

    @property
    def variants(self) -> dict[str, Finding]:
        return msgspec.json.decode(self.findings, type=dict[str, Finding])


def playing(contest: Contest) -> list[Player]:
    """The versions in the standings, the oldest first."""
    query = _PLAYERS + "v.id = e.playing WHERE contest = ? ORDER BY v.player"
    return contest.league.read(Player, query, contest.id)


def as_player(league: League, version: int) -> Player:
    return league.read(Player, _PLAYERS + "e.id = v.entrant WHERE v.id = ?", version)[0]


def with_id(league: League, id: int) -> Version:
    return league.read(Version, "SELECT * FROM versions WHERE id = ?", id)[0]


def entrant_of(league: League, version: int) -> int:
    """Whose a version is now. A merge or `take_back` can move it while it is checked or plays."""
    return with_id(league, version).entrant


def versions_of(league: League, entrant: int, most: int = -1) -> list[Version]:
    """An entrant's versions, the latest first."""
    query = "SELECT * FROM versions WHERE entrant = ? ORDER BY number DESC LIMIT ?"
    return league.read(Version, query, entrant, most)


def latest_of_each(contest: Contest) -> dict[int, Version]:
    """By entrant, its latest version."""
    query = (
        "SELECT versions.*, max(number) FROM versions JOIN entrants ON entrants.id = entrant "
        "WHERE contest = ? GROUP BY entrant"
    )
    return {version.entrant: version for version in contest.league.read(Version, query, contest.id)}


def numbered(league: League, entrant: int, number: int) -> Version | None:
    query = "SELECT * FROM versions WHERE entrant = ? AND number = ?"
    return league.first(Version, query, entrant, number)


def left_behind(contest: Contest, member: Member) -> list[Version]:
    """What a member uploaded for entrants that they have since left."""
    query = (
        "SELECT versions.* FROM versions JOIN entrants ON entrants.id = entrant "
        "WHERE (contest, uploader) = (?, ?) AND entrant != ? ORDER BY versions.id DESC"
    )
    own = entrants.of_member(contest, member)
    return contest.league.read(Version, query, contest.id, member.id, own.id)


def waiting(league: League) -> list[Version]:
    return league.read(Version, "SELECT * FROM versions WHERE status = 'waiting' ORDER BY id")


def path_of(league: League, version: int, file: str) -> Path:
    return league.entry_folder(version) / as_path(file)


def why_out(league: League, entrant: Entrant) -> str:
    """Why an entrant that has uploaded has no bot in the standings. Empty for any other."""
    latest = versions_of(league, entrant.id, 1)
    if entrant.playing or not latest or latest[0].status == "waiting":
        return ""
    if latest[0].status == "failed" and (check := latest[0].check):
        return check.problems[0]
    return "the organiser removed it"


def stored_file(league: League, version: Version) -> bytes:
    try:
        return path_of(league, version.id, version.file).read_bytes()
    except FileNotFoundError:
        raise Refused(f"The file of version {version.number} is missing.", 410) from None


def keep(league: League, entrant: int, file: str, data: bytes, **about: object) -> Version:
    """Store a file as an entrant's next version. Call it within a transaction."""
    digest = sha256(data).hexdigest()
    version = add(league, entrant, file=file, digest=digest, size=len(data), **about)
    _set_authors(league, entrant, [member.id for member in entrants.members_of(league, entrant)])
    league.write_folder(league.entry_folder(version.id), {file: data})
    return version


def copy(league: League, old: Version, entrant: int, authors: Iterable[int]) -> None:
    """Make a version's file the next version of another entrant too."""
    kept = "uploaded", "uploader", "late", "by_organiser", "leftover"
    about = {column: getattr(old, column) for column in kept}
    keep(league, entrant, old.file, stored_file(league, old), **about)
    _set_authors(league, entrant, authors)


def _set_authors(league: League, entrant: int, authors: Iterable[int]) -> None:
    league.sql("DELETE FROM authors WHERE entrant = ?", entrant)
    for member in authors:
        league.insert("authors", entrant=entrant, member=member)


def add(league: League, entrant: int, **columns: object) -> Version:
    """Add a waiting version. It is by the organiser, and free, unless `columns` say otherwise."""
    last = league.value("SELECT max(number) FROM versions WHERE entrant = ?", entrant) or 0
    row = {"uploaded": time.time(), "by_organiser": True, "charged": False, **columns}
    id = league.insert("versions", entrant=entrant, number=last + 1, status="waiting", **row)
    return with_id(league, id)


def fail(league: League, version: Version, check: BotCheck) -> None:
    still = {"id": version.id, "status": "waiting"}
    league.update("versions", still, status="failed", charged=False, report=as_json(check))


def queue_unchecked(contest: Contest) -> None:
    """Queue again the uploads that the arena gave up on, which may be past the deadline."""
    if not contest.final_has_begun:
        contest.league.sql(
            "UPDATE versions SET status = 'waiting', report = 'null' "
            "WHERE status = 'failed' AND report = ? "
            "AND id > (SELECT coalesce(playing, 0) FROM entrants "
            "WHERE id = entrant AND contest = ?)",
            as_json(UNCHECKED),
            contest.id,
        )


def admit(
    league: League,
    version: Version,
    hash: str,
    fingerprint: str,
    trials: Mapping[str, ProbeResult],
    check: BotCheck | None = None,
) -> None:
    """Let a waiting version play. Code that has played before takes up its old games again."""
    with league.transaction():
        entrant = entrant_of(league, version.id)
        same = league.value(
            "SELECT player FROM versions WHERE entrant = ? AND fingerprint = ? AND player "
            "ORDER BY id DESC",  # a stored league may know one code as several players
            entrant,
            fingerprint,
        )
        if league.sql(
            "UPDATE versions SET status = 'passed', charged = charged AND ?, hash = ?, "
            "fingerprint = ?, player = ?, findings = ?, game_seconds = ?, report = ? "
            "WHERE id = ? AND status = 'waiting'",
            *(same is None, hash, fingerprint, same or version.id),
            as_json({variant: trial.finding for variant, trial in trials.items()}),
            max((trial.game_seconds for trial in trials.values()), default=0),
            *(as_json(check), version.id),
        ).rowcount:
            choose_playing(league, "id = ?", entrant)


def choose_playing(league: League, where: str, *values: object) -> None:
    """Let the latest version that passed play, unless it was removed or its members have left."""
    latest = """(
        SELECT id FROM versions WHERE status = 'passed' AND id = (
            SELECT max(id) FROM versions
            WHERE entrant = entrants.id AND player AND status != 'failed'
        ) AND EXISTS (SELECT 1 FROM taking_part WHERE entrant = entrants.id)
    )"""
    query = f"UPDATE entrants SET playing = {latest} WHERE key != 'house' AND {where}"
    league.sql(f"{query} AND playing IS NOT {latest}", *values)


def update_house_bots(contest: Contest) -> None:
    """Let their latest editions play, unless the final has begun and so no new game can be."""
    latest = "(SELECT max(id) FROM versions WHERE entrant = entrants.id)"
    behind = f"WHERE key = 'house' AND contest = {contest.id} AND playing < {latest}"
    if not contest.final_has_begun and contest.league.value(f"SELECT 1 FROM entrants {behind}"):
        contest.league.sql(f"UPDATE entrants SET playing = {latest} {behind}")


def remove_entry(league: League, entrant: Entrant) -> None:
    """Take an entrant out of the standings, until it is restored or has a new upload."""
    with league.transaction():
        league.sql(
            "UPDATE versions SET status = 'removed' "
            "WHERE entrant = ?1 AND (status = 'waiting' OR report = ?2 OR id = "
            "(SELECT playing FROM entrants WHERE id = ?1))",
            entrant.id,
            as_json(UNCHECKED),
        )
        league.update("entrants", entrant.id, playing=None)


def restore_entry(league: League, entrant: Entrant) -> None:
    """Undo `remove_entry`. A version that had no check yet gets it now."""
    with league.transaction():
        league.sql(
            "UPDATE versions SET status = CASE WHEN player THEN 'passed' ELSE 'waiting' END "
            "WHERE entrant = ? AND status = 'removed'",
            entrant.id,
        )
        choose_playing(league, "id = ?", entrant.id)


def take_back(contest: Contest, leftover: int) -> None:
    """Move the versions that came by a leftover out of their entrants' sight, with their games."""
    league = contest.league
    query = (
        "SELECT versions.id FROM versions JOIN entrants ON entrants.id = entrant "
        "WHERE (contest, leftover) = (?, ?)"
    )
    for (id,) in league.sql(query, contest.id, leftover).fetchall():
        nobody = league.insert("entrants", contest=contest.id, key="", name="?", alias="?")
        league.update(
            "versions", id, entrant=nobody, status="removed", uploader=None, leftover=None
        )
        league.sql("UPDATE seats SET entrant = ? WHERE version = ?", nobody, id)
    choose_playing(league, "contest = ?", contest.id)


def move_all(league: League, old: Entrant, new: Entrant) -> None:
    """Give one entrant's versions and games to another, and number them all in order."""
    league.update("entrants", old.id, playing=None)
    league.sql("UPDATE versions SET number = -id WHERE entrant IN (?, ?)", old.id, new.id)
    for table in "versions", "seats", "authors":
        league.sql(f"UPDATE OR REPLACE {table} SET entrant = ? WHERE entrant = ?", new.id, old.id)
    for number, version in enumerate(versions_of(league, new.id), 1):
        league.update("versions", version.id, number=number)
