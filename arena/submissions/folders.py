"""Dividing a folder, or a class's download, into one submission for each person or team."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, count
from pathlib import Path

from msgspec import structs

from arena.errors import Warn, ignore_warning
from arena.submissions.bot_files import bots_on_top, has_bot
from arena.submissions.files import (
    ENTRIES,
    Files,
    Item,
    OnDisk,
    Unusable,
    blame,
    check_limits,
    followed,
    has_code,
    is_code,
    is_litter,
    may_be_code,
    suffix,
    visible,
)
from arena.submissions.people import Matched, Person, match
from arena.submissions.submission import LONE, Submission, data_by_stem, stem
from arena.submissions.systems import GRADESCOPE, METADATA, Upload, is_repository, recognise
from arena.submissions.zips import open_zip
from arena.text import listed, printable, shorten, some_of

MAX_NAME = 100
MAX_ENTRIES = 1_000
MAX_DOWNLOAD_BYTES = 10_000_000_000

_NOTES = re.compile(r"(readme|license)\b.*|.*\.ya?ml|index\.html", re.I)
_WRAPPERS = 4

_Download = tuple[str, list[Upload], list[Item]]
"""The path to it, with a final `/`; the uploads in it; and its other items."""


def drop_ins(folder: Path) -> list[Submission]:
    """What holds code in a folder such as ./bots, each under its own name."""
    items = visible(OnDisk(folder).children())
    data = data_by_stem(items)
    return [Submission.of(item, data[stem(item.name)]) for item in items if has_code(item)]


def submissions_in(folder: Item, warn: Warn) -> list[Submission]:
    """A submission for each person, under distinct names. What is nobody's is warned of."""
    uploads, others = recognise(folder.name, folder.children())
    _check_total(uploads)
    downloads = {item: one for item in visible(others) if (one := _download_within(item))}
    loose = {"": [item for item in visible(others) if item not in downloads]}
    alone: list[Submission] = []
    # Anyone can make a zip look like a download, so one that is too large costs only itself.
    room = MAX_ENTRIES - _head_count(uploads, loose[""])
    for item, (within, found, rest) in sorted(downloads.items(), key=lambda d: len(d[1][1])):
        try:
            if (size := _head_count(found, rest)) > room:
                raise Unusable(f"it would take the class past the limit of {MAX_ENTRIES:,} bots")
            _check_total(found)
        except Unusable as cause:
            alone.append(structs.replace(Submission.of(item), refusal=str(cause)))
        else:
            room -= size
            uploads += [structs.replace(upload, download=within) for upload in found]
            loose[within] = visible(rest)
    uploads.sort(key=lambda upload: upload.download)
    for within, items in loose.items():
        alone += _unowned(within, items, warn)
    entries = [*_one_of_each_name(alone, warn), *_by_owner(uploads)]
    return _distinct(sorted(entries, key=lambda e: e.name if e.uploads else e.source))


def as_class(item: Item, warn: Warn) -> Item | None:
    """The folder of submissions that a named folder or zip is; None if it is one bot."""
    if not item.is_folder:
        with suppress(Unusable), blame():
            folders = [folder for _, folder in _openings(item)]
            if download := next(filter(_uploads_and_others, folders), None):
                return download
            if folders and (bots := _several_bots(folders[-1])):
                warn(printable(f"it holds several bots ({some_of(bots)}), so each is an entrant"))
                return folders[-1]
        return None

    if _is_one_persons(item):
        return None
    children = item.children()
    if not _has_entry(children):
        return None if _is_project(item) else item
    if not (strays := _strays(item, children)):
        return None
    warn(
        printable(
            f"it has a bot.py or bot.yaml but also other bots ({some_of(strays)}), so it is read "
            "as a folder of submissions. If it is one bot, move the others out"
        )
    )
    return item


def as_download(item: Item, warn: Warn) -> Item | None:
    """Like `as_class`, for what others handed in. It may hold only one `Cai Chen.py`."""
    if folder := as_class(item, warn):
        return folder
    openings = [folder for _, folder in _openings(item) if not _has_entry(folder.children())]
    return next((one for one in reversed(openings) if any(map(has_code, one.children()))), None)


def unused_name(name: str, taken: Container[str]) -> str:
    """`name` within the limit of length, and with a number after it if it is taken."""
    numbered = (f"{shorten(name, MAX_NAME - 6)}-{number}" for number in count(2))
    return next(free for free in chain([shorten(name, MAX_NAME)], numbered) if free not in taken)


def _download_within(item: Item) -> _Download | None:
    """A course system's download, if that is what this folder or zip is or wraps."""
    with suppress(Unusable), blame():
        for within, folder in _openings(item):
            if found := _uploads_and_others(folder):
                return within, *found
    return None


def _openings(item: Item) -> list[tuple[str, Item]]:
    """The item as a folder, and then each folder that is alone in the last."""
    within = f"{item.name}/"
    if not item.is_folder:
        # A zip within a zip would have to be unpacked to be listed.
        if suffix(item.name) != ".zip" or not item.path or not (files := followed(item).files()):
            return []
        item = open_zip(item.name, *files.values())
    found = [(within, item)]
    while len(found) < _WRAPPERS:
        inside = visible(item.children())
        if len(inside) != 1 or not inside[0].is_folder:
            break
        item, within = inside[0], f"{within}{inside[0].name}/"
        found.append((within, item))
    return found


def _uploads_and_others(folder: Item) -> tuple[list[Upload], list[Item]] | None:
    """A folder's uploads and other items, if a course system has named most of its code."""
    children = folder.children()
    if _has_entry(children):
        return None
    uploads, others = recognise(folder.name, children)
    theirs = sum(may_be_code(upload.item) or upload.system == GRADESCOPE for upload in uploads)
    rest = sum(map(may_be_code, visible(others)))
    return (uploads, others) if theirs > rest or (uploads and not rest) else None


def _has_entry(children: Sequence[Item]) -> bool:
    return any(child.name in ENTRIES and not child.is_folder for child in children)


def _is_bot_folder(item: Item) -> bool:
    with suppress(Unusable), blame():
        return item.is_folder and _has_entry(item.children())
    return False


def _is_bot_notebook(item: Item) -> bool:
    with suppress(Unusable), blame():
        return suffix(item.name) == ".ipynb" and has_bot(check_limits(item.files()))
    return False


def _sure_bots(children: Sequence[Item]) -> list[str]:
    """The files that define a bot and that no other imports, and the folders with a bot.py."""
    scripts: Files = {}
    for child in children:
        if not child.is_folder and suffix(child.name) == ".py":
            with suppress(Unusable), blame():
                scripts |= {name: f for name, f in child.files().items() if f.head()}
    files = set(bots_on_top(scripts, surely=True))
    return [item.name for item in visible(children) if item.name in files or _is_bot_folder(item)]


def _strays(folder: Item, children: Sequence[Item]) -> list[str]:
    """What looks like other people's bots, beside a bot.py."""
    uploads, others = recognise(folder.name, children)
    names = [
        *(name for name in _sure_bots(children) if name not in ENTRIES),
        *(u.item.name for u in uploads if "_assignsubmission_" in u.item.name),
        *(item.name for item in visible(others) if _is_whole_download(item)),
    ]
    return list(dict.fromkeys(names))


def _is_whole_download(item: Item) -> bool:
    found = _download_within(item) if suffix(item.name) == ".zip" else None
    return bool(found and sum(is_code(u.item.name) or u.item.is_folder for u in found[1]) > 1)


def _is_one_persons(folder: Item) -> bool:
    """Whether it is one folder of Moodle's or Gradescope's download."""
    numbered = folder.name.startswith("submission_")
    is_listed = numbered and folder.path and (folder.path.parent / METADATA).exists()
    return bool(is_listed) or "_assignsubmission_file" in folder.name


def _is_project(folder: Item) -> bool:
    """Whether it is a repository with one bot in src/, whose tests are no second entrant."""
    children = folder.children()
    has_tests = any(child.name in ("test", "tests") for child in children)
    return (has_tests or is_repository(folder)) and _sure_bots(children) == ["src"]


def _several_bots(folder: Item) -> list[str]:
    children = visible(folder.children())
    if _has_entry(children):
        return []
    bots = [*_sure_bots(children), *(c.name for c in children if suffix(c.name) == ".zip")]
    bots += [child.name for child in children if _is_bot_notebook(child)]
    scripts = sum(suffix(child.name) == ".py" for child in children)
    # One script with one other bot is more likely a bot with its old version.
    return sorted(bots) if len(bots) > (2 if scripts == 1 else 1) else []


def _head_count(uploads: list[Upload], others: list[Item]) -> int:
    return len({upload.owner for upload in uploads}) + sum(map(may_be_code, others))


def _unowned(within: str, items: list[Item], warn: Warn) -> Iterator[Submission]:
    """The entries that no course system has named."""
    data = data_by_stem(items)
    owned = {part for item in items if suffix(item.name) in LONE for part in data[stem(item.name)]}
    passed_over = []
    for item in items:
        if is_code(item.name) or (item.is_folder and _is_an_entry(item)):
            yield Submission.of(item, data[stem(item.name)], within)
        elif item not in owned and (item.name in ENTRIES or not _NOTES.fullmatch(item.name)):
            passed_over.append(printable(within + item.name))
    if passed_over:
        warn(f"passed over, as no code is in them: {listed(passed_over)}")


def _is_an_entry(folder: Item) -> bool:
    """A folder of runs or a Python environment is none, but a lone README is a failed one."""
    with suppress(Unusable), blame():
        return bool(folder.files()) or is_repository(folder)
    return True


def _check_total(uploads: list[Upload]) -> None:
    """Refuse a download that unzips to too much. An oversized entry is never unpacked."""
    size = 0
    for upload in uploads:
        if not upload.item.path:
            with suppress(Unusable):
                size += sum(file.size for file in check_limits(upload.item.files()).values())
    if size > MAX_DOWNLOAD_BYTES:
        raise Unusable(f"it unzips to more than the limit of {MAX_DOWNLOAD_BYTES // 10**9} GB")


def _one_of_each_name(entries: list[Submission], warn: Warn) -> Iterator[Submission]:
    def rank(entry: Submission) -> int:
        if entry.item.is_folder:
            return 1 if has_code(entry.item) else 4
        return {".py": 0, ".zip": 2}.get(suffix(entry.item.name), 3)

    alike = defaultdict(list)
    for entry in entries:
        alike[entry.name].append(entry)
    for name, (first, *others) in alike.items():
        if others:
            first, *others = sorted([first, *others], key=rank)
            unused = some_of([other.source for other in others], "or")
            warn(printable(f"{name}: {first.source} plays, and not {unused}"))
        yield first


def _by_owner(uploads: list[Upload]) -> Iterator[Submission]:
    owned = defaultdict(list)
    for upload in uploads:
        owned[upload.system, upload.owner].append(upload)
    for own in owned.values():
        main = max(own, key=_likeness_to_a_bot)
        yield Submission(name=main.entrant, source=main.source, item=main.item, uploads=own)


def _likeness_to_a_bot(upload: Upload) -> tuple[bool, bool, bool, int]:
    name = upload.name
    is_file = name is not None and not is_litter(name)
    may_play = is_file and (not name or is_code(name))
    return may_play, is_file, (name or "").startswith("bot"), upload.order


def _distinct(entries: list[Submission]) -> list[Submission]:
    """Give each entry a name of its own. People of one name each get an id after it."""
    times = Counter(shorten(entry.name, MAX_NAME) for entry in entries)
    named: dict[str, Submission] = {}
    for entry in entries:
        name = shorten(entry.name, MAX_NAME)
        ids = [value for person in entry.people for value in person.ids.values()]
        if times[name] > 1 and ids:
            name = f"{shorten(name, MAX_NAME - 34)} ({shorten(printable(ids[0]), 30)})"
        name = unused_name(name.strip() or "unnamed", named)
        named[name] = structs.replace(entry, name=name)
    return list(named.values())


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
        found = entry.find_bot(None, ignore_warning)
        return found.files[found.entry].head()
    return b""
