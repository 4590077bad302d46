"""Who is who: people, whose each entry is, and knowing a person or an entrant again.

A name is only shown. People and entrants are known by ids of the form `KIND:VALUE`, and each has
several, since no one id lasts through everything: Moodle's number changes with the assignment, a
name when a namesake arrives, and a roster's id with the column that was exported.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Literal, TypeVar

from msgspec import Struct, field, structs

from arena.text import listed

CANVAS, GITHUB, MOODLE = "canvas", "github", "moodle"
NO_ENTRY = "none"
"""In a roster's `entry` column: nothing that was handed in is this person's."""

Senders = Mapping[str, Sequence["Person"]]
"""By each entry's name, who handed it in. That is nobody, where no course system said."""
Ids = dict[str, list[str]]
"""By each entrant's name, its ids."""

_OPTIONAL = ("team", "groups", "deadline", "role")
"""What one list of a class may say, and another leave out."""
_WEAK_KINDS = ("path", "file", "name")
"""The kinds of id that another person could come to have, the surest first."""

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
    """A course system's own: by its name, or under Gradescope's `sid` and `email`."""
    email: str = ""
    team: str = ""
    """Those with the same team share one entry."""
    groups: tuple[str, ...] = ()
    """The course system's, of which any may be a whole tutorial."""
    deadline: str = ""
    """A personal one, as it was typed. Only a league has deadlines."""
    role: Literal["", "assistant", "organiser"] = ""
    """Someone with a role is never graded."""
    entries: tuple[str, ...] = ()
    """The names of the entries that the organiser has said are this person's."""
    cells: dict[str, tuple[str, str]] = {}
    """What a gradebook needs back to know them: by kind of column, its heading and their cell."""
    items: dict[str, float] = {}
    """That gradebook's columns of marks: by whole heading, the points possible, or 0."""
    late: bool = False
    """Whether the course system says that they handed in late."""

    @property
    def every_id(self) -> list[str]:
        """All of them, as a roster would spell them. Only a grading worksheet has Moodle's."""
        given = (f"participant {id}" if kind == MOODLE else id for kind, id in self.ids.items())
        return list(filter(None, (self.id, *self.other_ids, *given)))

    @property
    def label(self) -> str:
        return self.name if self.id == self.name else f"{self.name} ({self.id})"


class Matched(Struct, frozen=True):
    """Whose each entry is, among the people of a roster."""

    entries: dict[str, list[str]]
    """For each person's id, the names of what they or their team handed in."""
    strangers: dict[str, list[str]] = {}
    """The entries that fit no one person, each with the ids of those that it could be."""
    teams: dict[str, str] = {}
    """For each entry that is a team's, the team's name."""
    labels: dict[str, str] = {}
    """What names each entry in a person's `entries`. No namesake's can have that label later."""


class _Index:
    """The ids of a roster's people, by each way in which a file may name them."""

    def __init__(self, roster: Sequence[Person]) -> None:
        self.people = {person.id: person for person in roster}
        self._found: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        for person in roster:
            ids = (form for id in person.every_id for form in (id, id.partition("@")[0]))
            keys = {
                "id": map(_plain_id, ids),
                "name": _name_forms(person.name) | _name_forms(person.alias),
                "group": map(team_key, (person.team, *person.groups)),
                "entry": map(_spaced, person.entries),
            }
            for kind, forms in keys.items():
                for form in filter(None, forms):
                    self._found[kind, form].add(person.id)

    def _with(self, kind: str, forms: Iterable[str]) -> set[str]:
        return {id for form in forms for id in self._found.get((kind, form), ())}

    def by_id(self, ids: Iterable[str]) -> set[str]:
        return self._with("id", map(_plain_id, ids))

    def by_ids_of(self, sender: Person) -> set[str]:
        found = self.by_id(sender.every_id)
        if not found and GITHUB in sender.ids:  # Classroom numbers a second repository
            return self.by_id([re.sub(r"(-\d)+$", "", sender.ids[GITHUB])])
        # A team's folder has the group's number, which can be some participant's too.
        if MOODLE in sender.ids and not self.by_id([f"{sender.name} {sender.ids[MOODLE]}"]):
            return found & self.by_name(sender.name)
        return found

    def by_name(self, name: str) -> set[str]:
        return self._with("name", _name_forms(name))

    def by_entry(self, entry: str) -> set[str]:
        return self._with("entry", [_spaced(entry)])

    def group(self, name: str) -> tuple[str, set[str]]:
        """The team or group of that name, and its members. Moodle may add `-MEMBER` to it."""
        for end in reversed([found.start() for found in re.finditer("-|$", name)]):
            key, member = team_key(name[:end]), name[end + 1 :].strip()
            members = self._with("group", [key])
            if members and (not member or members & self.by_name(member)):
                one = self.people[min(members)]
                return next(g for g in (one.team, *one.groups) if team_key(g) == key), members
        return "", set()


def match(roster: Sequence[Person], entries: Senders, renamed: Mapping[str, str] = {}) -> Matched:
    """Find whose each entry is: by the organiser's word, a team's name, an id, or else a name.

    `renamed` has an entry's own name, where it keeps an earlier one in a resumed run.
    """
    index = _Index(roster)
    matched = Matched({person.id: [] for person in roster})
    owners: dict[str, set[str]] = {}
    guesses: list[tuple[str, set[str], bool]] = []
    senders: list[tuple[str, Person]] = []
    taken: set[str] = set()
    for entry, people in entries.items():
        name = renamed.get(entry, entry)
        id = next(iter(people[0].ids.values()), "") if len(people) == 1 else ""
        matched.labels[entry] = name if id in name else f"{name} ({id})"
        said = map(index.by_entry, (matched.labels[entry], name, entry))
        owners[entry] = next(filter(None, said), set())
        own = _without_folder(name)
        if owners[entry]:
            taken |= owners[entry]
            continue
        sender = people[0] if people else Person(name=own)
        team, members = index.group(sender.name or own)
        # A team may be called after one of its members, or after anyone.
        if members and not sender.id and len(people) < 2 and index.by_name(sender.name) <= members:
            matched.teams[entry], owners[entry] = team, members
        elif people:
            senders += [(entry, person) for person in people]
        else:
            guesses.append((entry, _named_in_file(index, own), True))
    for (entry, _), found in zip(senders, _identify(index, [one for _, one in senders], taken)):
        guesses.append((entry, *found))
    for entry, ids, is_sure in guesses:
        could_be = {id for id in ids if NO_ENTRY not in index.people[id].entries}
        if is_sure and len(could_be) == 1:
            owners[entry] |= could_be
        else:
            matched.strangers.setdefault(entry, []).extend(sorted(could_be))
    _share_with_teams(roster, entries, owners, matched)
    for entry, ids in owners.items():
        for id in ids:
            matched.entries[id].append(entry)
    return matched


def _named_in_file(index: _Index, name: str) -> set[str]:
    """Who a plain file's name could mean."""
    with_name = index.by_name(name)
    if with_id := index.by_id([name]):
        return with_id
    # As in 2026001_bot.py. A short number is more likely a version.
    words = {*re.split(r"[\W_]+", name), *re.split(r"[\s_]+", name)}
    words = {word for word in words if len(word) > 3}
    with_id = index.by_id(words)
    # In `Anna Lee`, one word may happen to be another person's login.
    return with_id & with_name or with_name or with_id


def _identify(
    index: _Index, senders: Sequence[Person], taken: set[str]
) -> list[tuple[set[str], bool]]:
    """Who each of a download's people could be, and whether that is sure enough to go by.

    `taken` are those whose entry the organiser has named.
    """
    hits = [(index.by_ids_of(one), index.by_name(one.name)) for one in senders]
    # Two systems' numbers can agree by chance, so the names must bear out a kind of id.
    votes: Counter[str] = Counter()
    for sender, (with_id, with_name) in zip(senders, hits):
        if with_id and with_name:
            votes.update(dict.fromkeys(sender.ids, 1 if with_id & with_name else -1))
    listed_kinds = {kind for person in index.people.values() for kind in person.ids} - {MOODLE}
    trusted = listed_kinds.union(+votes)
    taken = taken.union(*(with_id & with_name for with_id, with_name in hits))

    found = []
    claims = defaultdict(set)
    for sender, (with_id, with_name) in zip(senders, hits):
        has_roster_id = not trusted.isdisjoint(sender.ids)
        if with_id & with_name:
            found.append((with_id & with_name, True))
        elif with_id and (has_roster_id or not with_name):
            found.append((with_id, has_roster_id or with_id.isdisjoint(taken)))
        elif with_id:
            found.append((with_id | with_name, False))
        else:
            found.append((with_name - taken, not has_roster_id))
            for id in with_name - taken:
                claims[id].add(tuple(sender.every_id))
    # Two people of one name cannot both be the roster's one.
    return [
        (ids, is_sure and all(len(claims[id]) < 2 for id in ids - with_id))
        for (ids, is_sure), (with_id, _) in zip(found, hits)
    ]


def _share_with_teams(
    roster: Sequence[Person], entries: Senders, owners: dict[str, set[str]], matched: Matched
) -> None:
    """Give what one member handed in to the whole team."""
    team_of = {person.id: person.team for person in roster}
    members = defaultdict(set)
    for person in roster:
        members[person.team].add(person.id)
    handed_in = defaultdict(list)
    for entry, ids in owners.items():
        teams = {team_of[id] for id in ids}
        if entry not in matched.teams and len(teams) == 1 and (team := teams.pop()):
            handed_in[team].append(entry)
    # Where most groups hand in several entries, they are tutorials, in which each works alone.
    sizes = [len(own) for team, own in handed_in.items() if len(members[team]) > 1]
    is_alone = 2 * sum(size > 1 for size in sizes) > len(sizes)
    if is_alone and any(person.team in person.groups for person in roster):
        return
    for team, own in handed_in.items():
        for entry in own:
            matched.teams[entry] = team
            owners[entry] |= members[team]


def roster_remarks(
    roster: Sequence[Person], matched: Matched, *, is_news: bool = True
) -> list[str]:
    """Sentences that name the strangers, and anyone with two entries.

    With `is_news`, before any game is played, they name the absentees too.
    """
    labels = {person.id: person.label for person in roster}
    said = [
        f"{entry} could be {listed([labels[id] for id in ids], 'or')}. In the roster, type "
        f"`{matched.labels[entry]}` in its owner's row, in a column headed `entry`"
        + (f"; or else `{NO_ENTRY}` in that row" if len(ids) == 1 else "")
        for entry, ids in matched.strangers.items()
        if ids
    ]
    if strangers := [entry for entry, people in matched.strangers.items() if not people]:
        said.append(
            f"not on the roster: {listed(strangers)}. If one is someone's after all, type its "
            "name in that person's row, in a column headed `entry`"
        )
    students = [person for person in roster if not person.role]
    in_doubt = {id for ids in matched.strangers.values() for id in ids}
    absent = [one.name for one in students if not (matched.entries[one.id] or one.id in in_doubt)]
    if absent and is_news:
        said.append(f"on the roster, with no entry: {listed(absent)}")
    for person in students:
        if len(own := matched.entries[person.id]) > 1:
            said.append(f"{person.name} has {len(own)} entries, and the best counts: {listed(own)}")
    if is_news and any(person.deadline for person in roster):
        said.append("the roster's deadlines are for a league: a run plays all that it is given")
    return said


def entrant_ids(sources: Mapping[str, str], entries: Senders, roster: Sequence[Person]) -> Ids:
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


def merge_into(
    everyone: list[Person], people: Sequence[Person], *, by_name: bool = True
) -> list[int]:
    """Add a later list of `people` to `everyone`, and return the index that each has there.

    With `by_name`, a list that is mostly the same names under other ids is the same class.
    """
    renumbered = _give_up_ids(everyone, people)
    later, earlier = (dict(enumerate(map(person_ids, side))) for side in (people, everyone))
    indexes = same_by_id(later, earlier)
    indexes |= _from_downloads(everyone, people, indexes)
    taken = set(indexes.values())
    if by_name or renumbered:
        names = same_by_id(
            {n: _of_kind("name", ids) for n, ids in later.items() if n not in indexes},
            {n: _of_kind("name", ids) for n, ids in earlier.items() if n not in taken},
        )
        if renumbered or len(names) > max(1, min(len(people), len(everyone)) / 2):
            indexes |= names
    # An item is out of what the latest gradebook says, even for those who have left the course.
    items = people[0].items if people else {}
    for number, person in enumerate(everyone):
        current = {heading: items.get(heading, most) for heading, most in person.items.items()}
        everyone[number] = structs.replace(person, items=current)
    # A list that has no teams at all, such as a gradebook, does not dissolve them.
    given = [part for part in _OPTIONAL if any(getattr(person, part) for person in people)]
    for number, person in enumerate(people):
        if number in indexes:
            both = merged(everyone[indexes[number]], person)
            own = {part: getattr(person, part) for part in given}
            everyone[indexes[number]] = structs.replace(both, **own)
        else:
            indexes[number] = len(everyone)
            everyone.append(person)
    return [indexes[number] for number in range(len(people))]


def _give_up_ids(everyone: list[Person], people: Sequence[Person]) -> bool:
    """Take from `everyone` each id that a later list gives to another, as row numbers are given.

    Another name alone may be a correction. It is another person if either name is on both lists.
    """
    emails = {one.email for one in people if one.email}
    holders = {_plain_id(one.id): one for one in people if one.id != one.name}
    pairs = [(was, holders.get(_plain_id(was.id))) for was in everyone]
    kept = {one.id for was, now in pairs if now and look_the_same(was, now) for one in (was, now)}
    old, new = (
        {form for one in side if one.id not in kept for form in _name_forms(one.name)}
        for side in (everyone, people)
    )

    def is_another(was: Person, now: Person) -> bool:
        if was.email in emails:
            return was.email != now.email
        is_on_both = _name_forms(was.name) & new or _name_forms(now.name) & old
        return bool(is_on_both) and was.id not in kept

    for number, (was, now) in enumerate(pairs):
        if now and not was.ids.items() & now.ids.items() and is_another(was, now):
            everyone[number] = structs.replace(was, id=was.label)
    return everyone != [was for was, _ in pairs]


def merged(was: Person, now: Person) -> Person:
    """One person from two records: the later name and id, and all that either knows."""
    ids = dict.fromkeys((*now.other_ids, was.id, *was.other_ids))
    return structs.replace(
        now,
        other_ids=tuple(id for id in ids if id not in (now.id, was.name, "")),
        ids=was.ids | now.ids,
        cells=was.cells | now.cells,
        entries=tuple(dict.fromkeys((*was.entries, *now.entries))),
        **{
            part: getattr(now, part) or getattr(was, part)
            for part in (*_OPTIONAL, "alias", "email", "items")
        },
    )


def _from_downloads(
    everyone: Sequence[Person], people: Sequence[Person], indexes: Mapping[int, int]
) -> dict[int, int]:
    """Pair the rest of a roster with those whom, so far, only a download or a file has named."""
    taken = set(indexes.values())
    unlisted = {
        f"{number}/{one.name or one.id}": [structs.replace(one, id="")] if one.ids else []
        for number, one in enumerate(everyone)
        if number not in taken and one.id in ("", one.name)
    }
    alone = [structs.replace(person, team="", groups=()) for person in people]
    found = match([one for one in alone if one.id], unlisted).entries
    return {
        number: int(own[0].partition("/")[0])
        for number, person in enumerate(people)
        if number not in indexes and len(own := found.get(person.id, [])) == 1
    }


def look_the_same(one: Person, other: Person) -> bool:
    """Whether two people have one name, however it is written."""
    return not _name_forms(one.name).isdisjoint(_name_forms(other.name))


def squashed(text: str) -> str:
    """Letters and digits alone, without case or accents."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text.casefold())))


def team_key(name: str) -> str:
    """The same for each spelling of a team's name. `Team 1.12` is not `Team 11.2`."""
    return "-".join(map(squashed, re.split(r"(?<=\d)[\W_]+(?=\d)", name))) or name


def person_ids(person: Person) -> list[str]:
    """What `same_by_id` knows a person by, the surest first."""
    name = min(_name_forms(person.name), default="")
    ids = [
        f"{kind}:{name}/{id}" if kind == MOODLE else f"{kind}:{_plain_id(id)}"
        for kind, id in person.ids.items()
    ]
    if person.id and person.id != person.name:  # a roster of names alone has no real ids
        ids.append(f"person:{_plain_id(person.id)}")
        # Two columns' numbers can agree by chance, so these count only along with the name.
        ids += [f"named:{name}/{_plain_id(id)}" for id in (person.id, *person.other_ids)]
        ids += [f"email:{_plain_id(person.email)}"] * bool(person.email)
    elif person.id:
        ids.append(f"file:{_plain_id(_without_folder(person.id))}")
    return [*ids, f"name:{name}"] if name else ids


def _team_ids(people: Sequence[Person]) -> list[str]:
    """One person's own ids, or one id for several people together."""
    each = [ids for person in people if (ids := person_ids(person))]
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


def _of_kind(kind: str, ids: Iterable[str]) -> list[str]:
    return [id for id in ids if _kind(id) == kind]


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


def _spaced(name: str) -> str:
    """A name as a roster's cell keeps it."""
    return " ".join(name.split())


def _name_forms(name: str) -> set[str]:
    """`Lee, Ann Marie`, `Ann Marie Lee` and Canvas's `leeannmarie` have a form in common."""
    words = re.split(r"[\s,_]+", name)[:12]
    return {squashed("".join(words[i:] + words[:i])) for i in range(len(words))} - {""}


def _without_folder(name: str) -> str:
    """An entry whose name was taken has its folder's in front, as in `submissions/random`."""
    return name.rpartition("/")[2]
