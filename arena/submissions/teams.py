"""A team has one entry, however many of its members hand something in."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress

from msgspec import structs

from arena.errors import Warn, ignore_warning
from arena.submissions.files import Unusable, blame
from arena.submissions.people import Matched, Person, match
from arena.submissions.submission import Submission
from arena.text import printable, some_of


def one_for_each_team(
    roster: Sequence[Person], submissions: Sequence[Submission], warn: Warn
) -> list[Submission]:
    """`submissions`, without those that give way to another of the same team."""
    matched = match(roster, {entry.name: entry.people for entry in submissions})
    spare = spare_entries(roster, matched, {entry.name: entry for entry in submissions}, warn)
    return [entry for entry in submissions if entry.name not in spare]


def spare_entries(
    roster: Sequence[Person], matched: Matched, entries: Mapping[str, Submission], warn: Warn
) -> set[str]:
    """Name the entries that do not play, as another of their team's does.

    That is the one that the roster names, or else the latest that has a bot.
    """
    typed = {entry for person in roster for entry in person.entries}
    named = {entry for entry, label in matched.labels.items() if typed & {entry, label}}
    of_team = defaultdict(list)
    for entry, team in matched.teams.items():
        of_team[team].append(entry)
    spare: set[str] = set()
    for team, own in of_team.items():
        if len(own) < 2:
            continue
        code = {entry: _code(entries[entry]) for entry in own}
        playing = max(own, key=lambda e: (e in named, bool(code[e]), entries[e].order))
        spare |= set(own) - {playing}
        others = [entry for entry in own if code[entry] not in (b"", code[playing])]
        if others and playing not in named:
            warn(
                f"{printable(team)} has several entries: {playing} plays, and not "
                f"{some_of(others, 'or')}. To change that, type `{matched.labels[others[0]]}` in "
                "its owner's row of the roster, in a column headed `entry`"
            )
    return spare


def as_played(roster: Sequence[Person], matched: Matched, names: Mapping[str, str]) -> list[Person]:
    """The roster for a run to keep: each person's team in it, and their entries' `names` there."""
    found = []
    for person in roster:
        own = [entry for entry in matched.entries[person.id] if entry in names]
        team = next((matched.teams[entry] for entry in own if entry in matched.teams), "")
        entries = tuple(names[entry] for entry in own)
        found.append(structs.replace(person, team=team, entries=entries) if own else person)
    return found


def _code(entry: Submission) -> bytes:
    """The start of its bot's main file; empty if it has no bot."""
    with suppress(Unusable), blame():
        choice = entry.choice(None, ignore_warning)
        return choice.files[choice.entry].head()
    return b""
