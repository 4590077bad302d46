"""Who is behind each entry of a run: matching entries to a roster, and aliases."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath, PureWindowsPath

from msgspec import Struct

from arena.games.chance import derive
from arena.results.manifest import Manifest
from arena.submissions.people import Person
from arena.submissions.roster import Student, squashed
from arena.text import listed

_MOST_NAMED = 20


class Matched(Struct, frozen=True):
    entries: dict[str, list[str]]
    """For each student's id, the names of what they handed in."""
    strangers: dict[str, list[str]]
    """The entries that fit no one student, each with the students that it could be."""


def entries_of(manifest: Manifest) -> dict[str, list[Person]]:
    """What people handed in, played or not. Shipped and installed bots are nobody's entry."""
    names = [
        bot.name
        for bot in manifest.bots
        if PurePosixPath(bot.use).is_absolute() or PureWindowsPath(bot.use).is_absolute()
    ]
    names += [entry.bot for entry in manifest.left_out]
    return {name: manifest.people.get(name, []) for name in names}


def match(roster: Sequence[Student], entries: Mapping[str, Sequence[Person]]) -> Matched:
    """An entry that no course system vouches for is matched by its own name."""
    by_id: defaultdict[str, set[Student]] = defaultdict(set)
    by_name: defaultdict[str, set[Student]] = defaultdict(set)
    for student in roster:
        for text in student.id, *student.other_ids:
            for form in {_id(text), _id(text.partition("@")[0])} - {""}:
                by_id[form].add(student)
        for form in _names(student.name) | _names(student.alias):
            by_name[form].add(student)

    def candidates(ids: Sequence[str], name: str) -> set[Student]:
        with_id = {student for text in ids for student in by_id.get(_id(text), ())}
        with_name = {student for form in _names(name) for student in by_name.get(form, ())}
        # Two systems' numbers can agree by chance, so a name that is someone else's overrules.
        return with_id & with_name or with_name or with_id

    matched = Matched({student.id: [] for student in roster}, {})
    for entry, people in entries.items():
        own = entry.rpartition("/")[2]
        found = [candidates(_ids(person), person.name) for person in people] or [
            candidates([own], own)
            # As in 2026001_bot.py. A short number is more likely a version.
            or candidates([word for word in re.split(r"[\W_]+", own) if len(word) > 3], "")
        ]
        for students in found:
            if len(students) == 1:
                own_entries = matched.entries[students.pop().id]
                own_entries += [entry] * (entry not in own_entries)
            else:
                matched.strangers[entry] = sorted(f"{s.name} ({s.id})" for s in students)
    return matched


def merged(rosters: Sequence[Sequence[Student]]) -> list[Student]:
    """Everyone on any of the weeks' rosters, once, as the latest roster that has them has it."""
    everyone: list[Student] = []
    for roster in rosters:
        by_id = {_id(student.id): at for at, student in enumerate(everyone)}
        by_name = {form: at for at, s in enumerate(everyone) for form in _names(s.name)}
        for student in roster:
            namesakes = (by_name[form] for form in _names(student.name) if form in by_name)
            same = (at for at in namesakes if _share_an_id(everyone[at], student))
            if (at := by_id.get(_id(student.id), next(same, None))) is None:
                everyone.append(student)
            else:
                everyone[at] = student
    return everyone


def _share_an_id(one: Student, other: Student) -> bool:
    """A roster of names alone has no id to say otherwise."""
    own, others = ({_id(text) for text in (s.id, *s.other_ids)} for s in (one, other))
    return bool(own & others) or one.id == one.name or other.id == other.name


def _ids(person: Person) -> list[str]:
    """Moodle's number is that of one assignment, and only its grading worksheet has it."""
    return [f"participant {v}" if kind == "moodle" else v for kind, v in person.ids.items()]


def _id(text: str) -> str:
    """A spreadsheet drops leading zeros, and may put in commas."""
    text = text.casefold()
    return re.sub(r"\D", "", text).lstrip("0") if re.fullmatch(r"[\d,. ]+", text) else text


def _names(name: str) -> set[str]:
    """`Lee, Ann Marie`, `Ann Marie Lee` and Canvas's `leeannmarie` have a form in common."""
    words = re.split(r"[\s,_]+", name)[:12]
    return {squashed("".join(words[i:] + words[:i])) for i in range(len(words))} - {""}


def roster_remarks(roster: Sequence[Student], matched: Matched) -> list[str]:
    """The strangers, the absentees, and anyone with two entries."""
    said = [
        f"{entry} could be {listed(students, 'or')}; put an id in its file's name"
        for entry, students in matched.strangers.items()
        if students
    ]
    if strangers := [entry for entry, students in matched.strangers.items() if not students]:
        said.append(f"not on the roster: {_people(strangers)}")
    if absent := [student.name for student in roster if not matched.entries[student.id]]:
        said.append(f"on the roster, with no entry: {_people(absent)}")
    for student in roster:
        if len(own := matched.entries[student.id]) > 1:
            said.append(
                f"{student.name} has {len(own)} entries, and the best counts: {listed(own)}"
            )
    return said


def _people(names: Sequence[str]) -> str:
    """A name may have a comma of its own, and a roster may be that of a whole school."""
    more = len(names) - _MOST_NAMED
    return "; ".join(names[:_MOST_NAMED]) + (f"; and {more:,} more" if more > 0 else "")


def aliases(manifest: Manifest) -> dict[str, str]:
    """A name for each entry that does not tell whose it is: the roster's, or else a number.

    The numbers are shuffled by the run's seed, as alphabetical order would give them away.
    """
    entries, roster = entries_of(manifest), manifest.roster
    own = match(roster, entries).entries
    taken = {bot.name for bot in manifest.bots} - set(entries)
    found: dict[str, str] = {}
    for student in roster:
        for entry in own[student.id]:
            if student.alias and student.alias not in taken and entry not in found:
                found[entry] = student.alias
                taken.add(student.alias)
    numbers = range(1, len(entries) + len(taken) + 1)
    free = (
        name for n in numbers if (name := f"Entrant {n:0{len(str(len(entries)))}}") not in taken
    )
    shuffled = sorted(entries.keys() - found, key=lambda name: derive(manifest.seed, "alias", name))
    return found | dict(zip(shuffled, free))
