"""Who is who: people, whose each entry is, and knowing a person or an entrant again.

A name is only shown. People and entrants are known by ids of the form `KIND:VALUE`, and each has
several, since no one id lasts through everything: Moodle's number changes with the assignment, a
name when a namesake arrives, and a roster's id with the column that was exported.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from pathlib import PurePosixPath
from typing import TypeVar

from msgspec import Struct, field, structs

from arena.text import listed

MOODLE = "moodle"

Entries = Mapping[str, Sequence["Person"]]
"""By each entry's name, who handed it in. That is nobody, where no course system said."""
Ids = dict[str, list[str]]
"""By each entrant's name, its ids."""

_WEAK_KINDS = ("path", "file", "name")
"""The kinds of id that another person could come to have, the surest first."""
_MOST_NAMED = 20

Now = TypeVar("Now", bound=Hashable)
Earlier = TypeVar("Earlier", bound=Hashable)


class Person(Struct, frozen=True, omit_defaults=True):
    """Someone on a roster or in a download, with every id that a file gave them."""

    id: str = ""
    """The one that the grade sheet shows. Only a roster gives it."""
    # With such factories, `name` and `ids` are written to run.json even when they are empty.
    name: str = field(default_factory=str)
    alias: str = ""
    other_ids: tuple[str, ...] = ()
    """The rest of a roster's, such as a login and an e-mail address."""
    ids: dict[str, str] = field(default_factory=lambda: {})  # noqa: PIE807
    """A download's: any of `canvas`, `moodle`, `blackboard`, `sid`, `email` and `github`."""

    @property
    def every_id(self) -> list[str]:
        """All of them, as a roster would spell them. Only a grading worksheet has Moodle's."""
        given = (f"participant {id}" if kind == MOODLE else id for kind, id in self.ids.items())
        return list(filter(None, (self.id, *self.other_ids, *given)))


class Matched(Struct, frozen=True):
    """Whose each entry is, among the people of a roster."""

    entries: dict[str, list[str]]
    """For each person's id, the names of what they handed in."""
    strangers: dict[str, list[str]]
    """The entries that fit no one person, each with the people that it could be."""


def match(roster: Sequence[Person], entries: Entries, renamed: Mapping[str, str] = {}) -> Matched:
    """Find whose each entry is. One that no course system vouches for goes by its own name.

    `renamed` has that own name, for an entry that keeps an earlier one in a resumed run.
    """
    names = {person.id: person.name for person in roster}
    by_id: defaultdict[str, set[str]] = defaultdict(set)
    by_name: defaultdict[str, set[str]] = defaultdict(set)
    for person in roster:
        for id in person.every_id:
            for form in {_plain_id(id), _plain_id(id.partition("@")[0])} - {""}:
                by_id[form].add(person.id)
        for form in _name_forms(person.name) | _name_forms(person.alias):
            by_name[form].add(person.id)

    def candidates(ids: Sequence[str], name: str) -> set[str]:
        with_id = {owner for id in ids for owner in by_id.get(_plain_id(id), ())}
        with_name = {owner for form in _name_forms(name) for owner in by_name.get(form, ())}
        # Two systems' numbers can agree by chance, so a name that is someone else's overrules.
        return with_id & with_name or with_name or with_id

    matched = Matched({person.id: [] for person in roster}, {})
    for entry, people in entries.items():
        own = _without_folder(renamed.get(entry, entry))
        found = [candidates(person.every_id, person.name) for person in people] or [
            candidates([own], own)
            # As in 2026001_bot.py. A short number is more likely a version.
            or candidates([word for word in re.split(r"[\W_]+", own) if len(word) > 3], "")
        ]
        for owners in found:
            if len(owners) != 1:
                matched.strangers[entry] = sorted(f"{names[id]} ({id})" for id in owners)
            elif entry not in (own_entries := matched.entries[owners.pop()]):
                own_entries.append(entry)
    return matched


def roster_remarks(roster: Sequence[Person], matched: Matched) -> list[str]:
    """Sentences that name the strangers, the absentees, and anyone with two entries."""
    said = [
        f"{entry} could be {listed(people, 'or')}; put an id in its file's name"
        for entry, people in matched.strangers.items()
        if people
    ]
    if strangers := [entry for entry, people in matched.strangers.items() if not people]:
        said.append(f"not on the roster: {_first_few(strangers)}")
    if absent := [person.name for person in roster if not matched.entries[person.id]]:
        said.append(f"on the roster, with no entry: {_first_few(absent)}")
    for person in roster:
        if len(own := matched.entries[person.id]) > 1:
            said.append(f"{person.name} has {len(own)} entries, and the best counts: {listed(own)}")
    return said


def entrant_ids(sources: Mapping[str, str], entries: Entries, roster: Sequence[Person]) -> Ids:
    """The ids of each entrant in `sources`. One that is not among `entries` is a house bot."""
    owners = defaultdict(list)
    matched = match(roster, entries)
    for person in roster:
        for entry in matched.entries[person.id]:
            owners[entry].append(person)
    found: Ids = {}
    for name, source in sources.items():
        if name not in entries:
            ids = [f"house:{name}"]
        elif entries[name]:
            ids = _team_ids(entries[name])
        else:
            ids = [f"file:{_plain_id(_without_folder(name))}"]
            # A bot that a config has named goes by that name, whichever file is behind it.
            if PurePosixPath(source).stem == _without_folder(name):
                ids.append(f"path:{source}")
        found[name] = list(dict.fromkeys([*ids, *_team_ids(owners[name]), f"name:{name}"]))
    return found


def same_by_id(
    now: Mapping[Now, Sequence[str]], earlier: Mapping[Earlier, Sequence[str]]
) -> dict[Now, Earlier]:
    """Pair each of `now` with its earlier self, if it has one. Both sides give each one's ids.

    Two are the same if they share an id that nobody else on either side has. A shared name or
    file name is not enough where surer ids tell the two apart.
    """
    new, old = _sole_holders(now), _sole_holders(earlier)
    found: dict[Now, Earlier] = {}
    taken = set()
    for id in sorted((id for id in new if id in old), key=_doubt):
        one, other = new[id], old[id]
        is_free = one not in found and other not in taken
        if is_free and not (_doubt(id) and _differ(now[one], earlier[other])):
            found[one] = other
            taken.add(other)
    return found


def merge_into(everyone: list[Person], people: Sequence[Person]) -> list[int]:
    """Add a later list of `people` to `everyone`, and return the index that each has there.

    Someone who is there already takes the later name and id, and keeps the other ids.
    """
    later, earlier = (dict(enumerate(map(_person_ids, side))) for side in (people, everyone))
    indexes = same_by_id(later, earlier)
    for number, person in enumerate(people):
        if number in indexes:
            was = everyone[indexes[number]]
            ids = dict.fromkeys((*person.other_ids, was.id, *was.other_ids))
            others = tuple(id for id in ids if id not in (person.id, was.name, ""))
            merged = structs.replace(person, other_ids=others, ids=was.ids | person.ids)
            everyone[indexes[number]] = merged
        else:
            indexes[number] = len(everyone)
            everyone.append(person)
    return [indexes[number] for number in range(len(people))]


def look_the_same(one: Person, other: Person) -> bool:
    """Whether two people have one name, however it is written."""
    return not _name_forms(one.name).isdisjoint(_name_forms(other.name))


def squashed(text: str) -> str:
    """Letters and digits alone, without case or accents."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text.casefold())))


def _person_ids(person: Person) -> list[str]:
    """The surest first."""
    name = min(_name_forms(person.name), default="")
    ids = [
        f"{kind}:{name}/{id}" if kind == MOODLE else f"{kind}:{_plain_id(id)}"
        for kind, id in person.ids.items()
    ]
    if person.id and person.id != person.name:  # a roster of names alone has no real ids
        ids.append(f"person:{_plain_id(person.id)}")
        # Two columns' numbers can agree by chance, so these count only along with the name.
        ids += [f"named:{name}/{_plain_id(id)}" for id in (person.id, *person.other_ids)]
    elif person.id:
        ids.append(f"file:{_plain_id(_without_folder(person.id))}")
    return [*ids, f"name:{name}"] if name else ids


def _team_ids(people: Sequence[Person]) -> list[str]:
    """One person's own ids, or one id for several people together."""
    each = [ids for person in people if (ids := _person_ids(person))]
    if len(each) > 1:
        return ["team:" + "+".join(sorted(ids[0] for ids in each))]
    return each[0] if each else []


def _sole_holders(ids: Mapping[Now, Sequence[str]]) -> dict[str, Now]:
    """By each id that only one has, that one."""
    holders = defaultdict(set)
    for holder, own in ids.items():
        for id in own:
            holders[id].add(holder)
    return {id: own.pop() for id, own in holders.items() if len(own) == 1}


def _kind(id: str) -> str:
    return id.partition(":")[0]


def _doubt(id: str) -> int:
    """0 for an id that is one person's for good."""
    return 1 + _WEAK_KINDS.index(_kind(id)) if _kind(id) in _WEAK_KINDS else 0


def _differ(one: Iterable[str], other: Iterable[str]) -> bool:
    """Whether the two have different ids of a kind that lasts."""
    both = set(map(_kind, one)) & set(map(_kind, other))
    agreed = set(map(_kind, set(one) & set(other)))
    return bool(both - agreed - {MOODLE, *_WEAK_KINDS})


def _plain_id(id: str) -> str:
    """A spreadsheet drops leading zeros, and may put in commas."""
    id = id.casefold()
    return re.sub(r"\D", "", id).lstrip("0") if re.fullmatch(r"[\d,. ]+", id) else id


def _name_forms(name: str) -> set[str]:
    """`Lee, Ann Marie`, `Ann Marie Lee` and Canvas's `leeannmarie` have a form in common."""
    words = re.split(r"[\s,_]+", name)[:12]
    return {squashed("".join(words[i:] + words[:i])) for i in range(len(words))} - {""}


def _without_folder(name: str) -> str:
    """An entry whose name was taken has its folder's in front, as in `submissions/random`."""
    return name.rpartition("/")[2]


def _first_few(names: Sequence[str]) -> str:
    """A name may have a comma of its own, and a roster may be that of a whole school."""
    more = len(names) - _MOST_NAMED
    return "; ".join(names[:_MOST_NAMED]) + (f"; and {more:,} more" if more > 0 else "")
