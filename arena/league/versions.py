"""Members' uploads. Every one is kept, and the latest that passed its check plays."""

import os
import re
import time
from collections.abc import Mapping
from datetime import datetime
from hashlib import sha256
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from arena.engine.check import BotCheck
from arena.engine.probe import ProbeResult
from arena.league.members import Member
from arena.league.store import League, Refused, as_json
from arena.results.manifest import Finding
from arena.submissions.files import as_path
from arena.text import count, duration

DAY, HOUR = 86_400, 3_600
MOST_WAITING = 3
MOST_TRIES_AN_HOUR = 30
MOST_STORED = 50
"""Of a member's uploads together, in times the limit on one."""
UNCHECKED = BotCheck(
    "", "", problems=["the arena failed to check it, and has told the organiser; upload it again"]
)
_PLAYERS = """
    SELECT v.player AS id, member, name, v.id AS version, number, file, hash, findings, game_seconds
    FROM members m JOIN versions v ON
"""


class Version(Struct, frozen=True):
    """One upload, or one edition of a house bot."""

    id: int
    member: int
    number: int
    uploaded: float
    file: str
    digest: str
    status: Literal["waiting", "passed", "failed", "removed"]
    hash: str
    player: int | None
    """The id of the member's first version with the same code. They share their games."""
    findings: str
    report: str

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
    member: int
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


def playing(league: League) -> list[Player]:
    """The versions in the standings, the oldest first."""
    return league.read(Player, _PLAYERS + "v.id = m.playing ORDER BY v.player")


def as_player(league: League, version: int) -> Player:
    return league.read(Player, _PLAYERS + "m.id = v.member WHERE v.id = ?", version)[0]


def versions_of(league: League, member: int, most: int = -1) -> list[Version]:
    """A member's versions, the latest first."""
    query = "SELECT * FROM versions WHERE member = ? ORDER BY number DESC LIMIT ?"
    return league.read(Version, query, member, most)


def numbered(league: League, member: int, number: int) -> Version | None:
    query = "SELECT * FROM versions WHERE member = ? AND number = ?"
    return next(iter(league.read(Version, query, member, number)), None)


def waiting(league: League) -> list[Version]:
    return league.read(Version, "SELECT * FROM versions WHERE status = 'waiting' ORDER BY id")


def path_of(league: League, version: int, file: str) -> Path:
    return league.entry_folder(version) / as_path(file)


def moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds).astimezone().strftime("%d %b %Y, %H:%M %Z").lstrip("0")


def why_closed(league: League) -> str:
    """Say why entries are closed. Empty while members can upload."""
    if league.final_has_begun:
        return "Entries are closed, as the final has begun."
    if (deadline := league.deadline) is not None and time.time() > deadline:
        return f"Entries closed on {moment(deadline)}."
    return ""


def why_out(league: League, member: Member) -> str:
    """Why someone who has uploaded has no bot in the standings. Empty for anyone else."""
    latest = versions_of(league, member.id, 1)
    if member.playing or not latest or latest[0].status == "waiting":
        return ""
    if latest[0].status == "failed" and (check := latest[0].check):
        return check.problems[0]
    return "the organiser removed it"


def _charged(league: League, member: int) -> list[float]:
    query = "SELECT uploaded FROM versions WHERE member = ? AND charged AND uploaded > ? ORDER BY 1"
    return [row[0] for row in league.sql(query, member, time.time() - DAY)]


def uploads_left(league: League, member: int) -> int:
    return max(0, league.settings.options.uploads_per_day - len(_charged(league, member)))


def upload(league: League, member: Member, file: str, data: bytes) -> tuple[Version, bool]:
    """Keep an upload for its check. Returns its version, and whether that is a new one."""
    most = league.settings.options.upload_mb
    if len(data) > most * 10**6:
        raise Refused(f"The upload is larger than the limit of {most} MB.", 413)
    if not data:
        raise Refused("The file is empty. Choose your bot's .py file, or a zip of its folder.", 400)
    file, digest = safe_name(file), sha256(data).hexdigest()
    with league.transaction():
        if closed := why_closed(league):
            raise Refused(closed)
        for latest in versions_of(league, member.id, 1):
            is_live = latest.status in ("waiting", "passed")
            if is_live and (latest.file, latest.digest) == (file, digest):
                return latest, False
        passed = "SELECT 1 FROM versions WHERE (member, file, digest) = (?, ?, ?) AND player"
        _require_allowance(league, member, is_free=league.value(passed, member.id, file, digest))
        stored = league.value("SELECT total(size) FROM versions WHERE member = ?", member.id)
        if stored + len(data) > MOST_STORED * most * 10**6:
            raise Refused(
                f"Your uploads together would pass the limit of {MOST_STORED * most:,} MB. "
                "Send a smaller one, or ask the organiser to raise upload_mb.",
                413,
            )
        version = add(league, member, file, digest, len(data), by_organiser=False)
        league.write_folder(league.entry_folder(version.id), {version.file: data})
    return version, True


def stored_file(league: League, version: Version) -> bytes:
    try:
        return path_of(league, version.id, version.file).read_bytes()
    except FileNotFoundError:
        raise Refused(f"The file of version {version.number} is missing.", 410) from None


def hand_in(league: League, member: Member, file: str, data: bytes) -> tuple[Version, bool]:
    """As `upload`, but by the organiser, whom no deadline or quota binds.

    Each download holds all that came before, which must not displace a member's later upload.
    """
    digest = sha256(data).hexdigest()
    with league.transaction():
        if league.final_has_begun:
            raise Refused(why_closed(league))
        query = "SELECT * FROM versions WHERE member = ? AND by_organiser ORDER BY number DESC"
        for latest in league.read(Version, f"{query} LIMIT 1", member.id):
            if latest.digest == digest:
                return latest, False
        version = add(league, member, safe_name(file), digest, len(data))
        league.write_folder(league.entry_folder(version.id), {version.file: data})
    return version, True


def add(
    league: League, member: Member, file: str, digest: str, size: int, *, by_organiser: bool = True
) -> Version:
    last = league.value("SELECT max(number) FROM versions WHERE member = ?", member.id) or 0
    league.insert(
        "versions",
        member=member.id,
        number=last + 1,
        uploaded=time.time(),
        file=file,
        digest=digest,
        size=size,
        status="waiting",
        by_organiser=by_organiser,
        charged=not by_organiser,
    )
    return versions_of(league, member.id, 1)[0]


def safe_name(file: str) -> str:
    """Clear a file's name of what a file system could refuse or misread."""
    stem, suffix = os.path.splitext(re.split(r"[/\\]", file)[-1])
    stem = "".join(c if c.isprintable() and c not in '<>:"|?*' else "_" for c in stem)
    stem = stem.lstrip(". ").encode()[:150].decode(errors="ignore") or "bot"
    return stem + re.sub(r"[^a-z0-9.]", "", suffix.lower())[:10]


def _require_allowance(league: League, member: Member, *, is_free: bool) -> None:
    """Refuse an upload beyond the limits. Going back to an earlier file `is_free`."""
    now, quota = time.time(), league.settings.options.uploads_per_day
    recent = versions_of(league, member.id, MOST_TRIES_AN_HOUR)
    unchecked = sum(version.status == "waiting" for version in recent)
    charged = [] if is_free else _charged(league, member.id)
    # One that is waiting may yet fail, and so give its share of the quota back.
    if unchecked >= MOST_WAITING or (unchecked and len(charged) >= quota):
        raise Refused("Your last upload is still being checked; wait for it.", 429)
    if len(charged) >= quota:
        raise Refused(
            f"The limit is {count(quota, 'new version')} in 24 hours. "
            f"You can upload again in {duration(charged[-quota] + DAY - now)}.",
            429,
        )
    if len(recent) == MOST_TRIES_AN_HOUR and recent[-1].uploaded > now - HOUR:
        raise Refused(
            f"The limit is {MOST_TRIES_AN_HOUR} uploads an hour, passed or not. Try it with "
            f"`arena check`, and upload again in {duration(recent[-1].uploaded + HOUR - now)}.",
            429,
        )


def fail(league: League, version: Version, check: BotCheck) -> None:
    league.sql(
        "UPDATE versions SET status = 'failed', charged = 0, report = ? "
        "WHERE id = ? AND status = 'waiting'",
        as_json(check),
        version.id,
    )


def queue_unchecked(league: League) -> None:
    """Queue again the uploads that the arena gave up on, which may be past the deadline."""
    if not league.final_has_begun:
        league.sql(
            "UPDATE versions SET status = 'waiting', report = 'null' "
            "WHERE status = 'failed' AND report = ? "
            "AND id > (SELECT coalesce(playing, 0) FROM members WHERE id = member)",
            as_json(UNCHECKED),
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
        same = league.value(
            "SELECT player FROM versions WHERE member = ? AND fingerprint = ? AND player "
            "ORDER BY id DESC",  # a stored league may know one code as several players
            version.member,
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
            league.sql(
                "UPDATE members SET playing = max(coalesce(playing, 0), ?) WHERE id = ?",
                version.id,
                version.member,
            )


def remove_entry(league: League, member: Member) -> None:
    """Take a member out of the standings, until they upload again."""
    with league.transaction():
        league.sql(
            "UPDATE versions SET status = 'removed' "
            "WHERE member = ?1 AND (status = 'waiting' OR report = ?2 OR id = "
            "(SELECT playing FROM members WHERE id = ?1))",
            member.id,
            as_json(UNCHECKED),
        )
        league.sql("UPDATE members SET playing = NULL WHERE id = ?", member.id)
