"""Taking in a course system's download: each person's entry becomes their next version."""

from pathlib import Path
from random import SystemRandom

from msgspec import Struct

from arena.config.catalog import Listing
from arena.engine.check import BotCheck
from arena.errors import InputError
from arena.league import enrolment, members, versions
from arena.league.contests import Contest
from arena.league.final import refuse_after_final
from arena.league.members import Member
from arena.league.uploads import packed
from arena.submissions.files import OnDisk, Unusable, blame
from arena.submissions.folders import as_class, submissions_in
from arena.submissions.people import Person, match
from arena.text import alphabetical, listed

MOST_MB = 200


class Intake(Struct):
    outcomes: list[tuple[str, str, str]] = []
    """Each entry's name, whose it is, and what became of it."""
    remarks: list[str] = []


def take_in(contest: Contest, download: Path) -> Intake:
    """Without a roster, whoever is not yet a member becomes one."""
    league = contest.league
    refuse_after_final(contest, "take in a download")
    intake = Intake()
    warn = intake.remarks.append
    try:
        with blame():
            folder = as_class(OnDisk(download), warn)
            found = submissions_in(folder, warn) if folder else []
    except Unusable as cause:
        raise InputError(str(cause)) from None
    if not found:
        raise InputError(
            f"{download.name} is not a class's download. Choose the zip as the course system "
            "gave it, or a zip with a file or a folder for each person"
        )
    people = {entry.name: entry.people for entry in found}
    known = {m.on_roster.id: m for m in members.everyone(league) if m.role == "member"}
    matched = match([member.on_roster for member in known.values()], people)
    owners: dict[str, list[Member]] = {entry.name: [] for entry in found}
    for student, entries in matched.entries.items():
        for name in entries[-1:]:
            owners[name].append(known[student])
        if len(entries) > 1:
            warn(
                f"{known[student].name} has several entries, and the last plays: {listed(entries)}"
            )
    has_roster = any(member.student for member in known.values())

    # Matches follow the order of the versions, which must not tell whose alias is whose.
    for entry in SystemRandom().sample(found, len(found)):
        could_be = matched.strangers.get(entry.name)
        if could_be == [] and not (has_roster or owners[entry.name]):
            name = enrolment.free_name(league, Person(entry.name, entry.name))
            owners[entry.name].append(enrolment.add(league, name))
        elif could_be is not None:
            why = f"it could be {listed(could_be, 'or')}" if could_be else "not on the roster"
            intake.outcomes.append((entry.name, "", f"not taken in: {why}"))
        for member in owners[entry.name]:
            outcome = _enter(contest, member, Listing(entry.name, entry.source, entry), intake)
            intake.outcomes.append((entry.name, member.name, outcome))
    if absent := [member.name for id, member in known.items() if not matched.entries[id]]:
        warn(f"Not in this download: {listed(sorted(absent, key=alphabetical))}.")
    intake.outcomes.sort(key=lambda outcome: alphabetical(outcome[1] or outcome[0]))
    return intake


def _enter(contest: Contest, member: Member, listing: Listing, intake: Intake) -> str:
    try:
        file, data = packed(listing.enter(warn=intake.remarks.append))
    except Unusable as cause:
        problem = f"it did not load: {cause}"
        with (
            contest.league.transaction()
        ):  # a failed version, so that the member and the grades tell why
            version, _ = versions.hand_in(contest, member, "cause.txt", problem.encode())
            versions.fail(
                contest.league, version, BotCheck(member.name, listing.source, False, [problem])
            )
        return problem
    version, is_new = versions.hand_in(contest, member, file, data)
    return f"version {version.number}" if is_new else f"unchanged since version {version.number}"
