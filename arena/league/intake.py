"""Taking in a course system's download: each entry becomes its owner's next version.

An entry that fits no one member is kept as a leftover, until the organiser says whose it is.
"""

import time
from hashlib import sha256
from pathlib import Path
from random import SystemRandom

import msgspec
from msgspec import Struct, structs

from arena.config.catalog import Listing
from arena.engine.check import BotCheck
from arena.errors import InputError, Warn
from arena.league import contests, enrolment, entrants, members, versions
from arena.league.contests import Contest
from arena.league.final import refuse_after_final, reopen
from arena.league.members import Member
from arena.league.store import Refused, as_json
from arena.league.uploads import packed, safe_name
from arena.league.versions import Version
from arena.submissions.files import OnDisk, Unusable, blame
from arena.submissions.folders import as_download, one_for_each_team, submissions_in
from arena.submissions.people import MOODLE, Person, match
from arena.submissions.submission import Submission
from arena.text import alphabetical, listed, some_of

MOST_MB = 200
_CAUSE = "cause.txt"
"""Stands in for an entry that did not load, so that its owner and the grades can tell why."""


class TakenIn(Struct, frozen=True):
    """Which version an entry became, or already was."""

    entry: str
    version: int
    is_new: bool


class Intake(Struct):
    """What became of a download."""

    outcomes: list[TakenIn] = []
    remarks: list[str] = []


class Leftover(Struct, frozen=True):
    """An entry that fitted no one member."""

    id: int
    contest: int
    name: str
    key: str
    """What it is known by in a later download."""
    sender: str
    could_be: str
    file: str
    is_settled: bool
    member: int | None
    """Whose the organiser said it is. None if it is nobody's."""
    version: int | None

    @property
    def person(self) -> Person:
        return msgspec.json.decode(self.sender, type=Person)

    @property
    def candidates(self) -> list[int]:
        return msgspec.json.decode(self.could_be, type=list[int])


def leftovers(contest: Contest) -> list[Leftover]:
    found = contest.league.read(Leftover, "SELECT * FROM leftovers WHERE contest = ?", contest.id)
    return sorted(found, key=lambda leftover: alphabetical(leftover.name))


def data_of(contest: Contest, leftover: Leftover) -> bytes:
    data: bytes = contest.league.value("SELECT data FROM leftovers WHERE id = ?", leftover.id)
    return data


def latest(contest: Contest) -> Intake:
    """What became of the latest download, with the leftovers that have been settled since."""
    intake = msgspec.json.decode(contest.get("intake") or "{}", type=Intake)
    known = {outcome.version for outcome in intake.outcomes}
    for leftover in leftovers(contest):
        if leftover.version and leftover.version not in known:
            intake.outcomes.append(TakenIn(leftover.name, leftover.version, is_new=True))
    return intake


def take_in(contest: Contest, download: Path, *, reopening: bool = False) -> None:
    """Make each entry of a download its owner's next version, or else a leftover.

    Without a roster, whoever is not yet a member becomes one. With `reopening`, a final is set
    aside, and `auto_final` plays another.
    """
    if not reopening:
        refuse_after_final(contest, "take in a download")
    league, intake = contest.league, Intake()
    warn = intake.remarks.append
    found = _read(download, warn)
    if reopening := reopening and contest.final_has_begun:
        reopen(contest)
        again = "The next plays itself" if league.settings.options.auto_final else "Play it again"
        warn(f"The final is set aside. {again} once every entry has its owner.")
    known = {m.on_roster.id: m for m in members.everyone(league) if m.role == "member"}
    query = "SELECT key, id, member FROM leftovers WHERE member ORDER BY id"
    said = {key: (id, member) for key, id, member in league.sql(query)}
    settled = {entry.name: said.get(_key(contest, entry), (None, None)) for entry in found}
    roster = _as_settled(contest, list(known.values()), {e: m for e, (_, m) in settled.items()})
    found = one_for_each_team(roster, found, warn)
    matched = match(roster, {entry.name: entry.people for entry in found})
    owners: dict[str, list[Member]] = {entry.name: [] for entry in found}
    for id, names in matched.entries.items():
        for name in names[-1:]:
            owners[name].append(known[id])
        if len(names) > 1:
            warn(f"{known[id].name} has several entries, and the last plays: {listed(names)}")

    has_roster = league.get("has_roster", bool)
    # Matches follow the order of the versions, which must not tell whose alias is whose.
    files = [(entry, *_as_file(entry, warn)) for entry in SystemRandom().sample(found, len(found))]
    with league.transaction():  # so that no final can begin with half of the class
        uploads = _uploaded_here(contest)
        for entry, file, data in files:
            could_be, own = matched.strangers.get(entry.name), owners[entry.name]
            if could_be == [] and not (own or has_roster):
                own.append(enrolment.add_sender(league, _sender(entry)))
            elif could_be is not None:
                _leave_over(contest, entry, [known[id].id for id in could_be], file, data)
            if could_be is None:
                where, key = "WHERE (contest, key) = (?, ?)", (contest.id, _key(contest, entry))
                league.sql(f"DELETE FROM leftovers {where} AND NOT is_settled", *key)
                query = f"UPDATE leftovers SET (file, data, version) = (?, ?, NULL) {where}"
                league.sql(query, file, data, *key)
            leftover, _ = settled[entry.name]
            for member in _one_of_each_entrant(contest, own, entry, warn):
                version, is_new = _enter(contest, member, file, data, _sender(entry), leftover)
                intake.outcomes.append(TakenIn(entry.name, version.id, is_new))
        if names := sorted(uploads - _uploaded_here(contest), key=alphabetical):
            warn(f"This download takes the place of what was uploaded here by {some_of(names)}.")
        contest.set(intake=as_json(intake), downloaded=time.time())
        if reopening:
            contest.set(final_wanted_after=None)


def _uploaded_here(contest: Contest) -> set[str]:
    """The names of the entrants whose latest version is an upload of their own."""
    latest = versions.latest_of_each(contest)
    own = (e for e in entrants.of_contest(contest) if e.id in latest)
    return {entrant.name for entrant in own if not latest[entrant.id].by_organiser}


def _read(download: Path, warn: Warn) -> list[Submission]:
    try:
        with blame():
            folder = as_download(OnDisk(download), warn)
            found = submissions_in(folder, warn) if folder else []
    except Unusable as cause:
        raise InputError(str(cause)) from None
    if not found:
        raise InputError(
            f"{download.name} is not a class's download. Choose the zip as the course system "
            "gave it, or a zip with a file or a folder for each person"
        )
    return found


def _as_settled(
    contest: Contest, known: list[Member], owners: dict[str, int | None]
) -> list[Person]:
    """The members as a roster, with this contest's teams and the `owners` that are settled."""
    teams = {m.id: e for e, own in entrants.teams(contest).items() for m in own}
    names = {e.id: e.key.removeprefix("team ") for e in entrants.of_contest(contest) if e.is_team}
    roster = []
    for member in known:
        person, team = member.on_roster, names.get(teams.get(member.id, 0), "")
        entries = (*person.entries, *(name for name in owners if owners[name] == member.id))
        # Teams are the league's by now, so no download may take them for tutorials.
        groups = tuple(group for group in person.groups if group != team)
        roster.append(structs.replace(person, entries=entries, team=team, groups=groups))
    return roster


def _sender(entry: Submission) -> Person:
    return structs.replace(next(iter(entry.people), Person()), id=entry.name, name=entry.name)


def _key(contest: Contest, entry: Submission) -> str:
    """Its sender's ids. A name, or Moodle's number, holds only within one contest."""
    ids = _sender(entry).ids
    lasting = sorted(pair for pair in ids.items() if pair[0] != MOODLE)
    return as_json(lasting or [contest.id, ids.get(MOODLE) or entry.name])


def _as_file(entry: Submission, warn: Warn) -> tuple[str, bytes]:
    try:
        return packed(Listing(entry.name, entry.source, entry).enter(warn=warn))
    except Unusable as cause:
        return _CAUSE, f"it did not load: {cause}".encode(errors="replace")


def _one_of_each_entrant(
    contest: Contest, owners: list[Member], entry: Submission, warn: Warn
) -> list[Member]:
    """Of a team's members, the one who handed the entry in, if that is known."""
    alone = [structs.replace(member.on_roster, team="", groups=()) for member in owners]
    sent = match(alone, {entry.name: entry.people}).entries
    present = [member for member in owners if not member.removed]
    if owners and not present:
        warn(f"{entry.name} is not taken in, as {owners[0].name} was removed from the league.")
    present.sort(key=lambda member: bool(sent[member.on_roster.id]))
    return list({entrants.of_member(contest, member).id: member for member in present}.values())


def _enter(
    contest: Contest, member: Member, file: str, data: bytes, sender: Person, leftover: int | None
) -> tuple[Version, bool]:
    """As `uploads.upload`, but by the organiser, whom no deadline or quota binds.

    Each download holds all that came before, which must not displace a member's later upload.
    """
    league, entrant = contest.league, entrants.of_member(contest, member)
    if contest.final_has_begun:
        raise Refused(entrants.why_closed(contest))
    query = "SELECT * FROM versions WHERE entrant = ? AND by_organiser ORDER BY number DESC LIMIT 1"
    last = league.first(Version, query, entrant.id)
    if last and last.digest == sha256(data).hexdigest():
        return last, False
    about = {"uploader": member.id, "late": sender.late, "leftover": leftover}
    version = versions.keep(league, entrant.id, safe_name(file), data, **about)
    if file == _CAUSE:
        versions.fail(league, version, BotCheck(member.name, sender.name, False, [data.decode()]))
    return version, True


def _leave_over(
    contest: Contest, entry: Submission, could_be: list[int], file: str, data: bytes
) -> None:
    """Keep an entry for the organiser. One that was said to be nobody's stays so."""
    contest.league.sql(
        "INSERT INTO leftovers (contest, key, name, sender, could_be, file, data) "
        "VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT (contest, key) "
        "DO UPDATE SET (name, sender, could_be, file, data) = (?3, ?4, ?5, ?6, ?7)",
        *(contest.id, _key(contest, entry), entry.name, as_json(_sender(entry))),
        *(as_json(could_be), file, data),
    )


def settle(contest: Contest, leftover: Leftover, owner: Member | None) -> None:
    """Give a leftover to its owner, now and in later downloads; or set it aside as nobody's."""
    league, version = contest.league, None
    with league.transaction():
        if leftover.is_settled:
            raise Refused(f"{leftover.name} is settled already. To change that, undo it first.")
        if owner:
            refuse_after_final(contest, "give anyone an entry")
            data = data_of(contest, leftover)
            version, _ = _enter(contest, owner, leftover.file, data, leftover.person, leftover.id)
        ids = {"member": owner and owner.id, "version": version and version.id}
        league.update("leftovers", leftover.id, is_settled=True, **ids)


def unsettle(contest: Contest, leftover: Leftover) -> None:
    """Undo `settle`, also in later downloads. The bot that played before it plays again."""
    league = contest.league
    with league.transaction():
        if leftover.member:
            refuse_after_final(contest, "take an entry back")
        for each in (each for each in contests.stored(league) if not each.final_has_begun):
            versions.take_back(each, leftover.id)
        league.update("leftovers", leftover.id, is_settled=False, member=None, version=None)
