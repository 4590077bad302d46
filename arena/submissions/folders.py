"""Dividing a folder, or a class's download, into one submission for each person."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from contextlib import suppress
from itertools import chain, count
from pathlib import Path

from msgspec import structs

from arena.submissions.code import Unusable
from arena.submissions.files import (
    ENTRIES,
    Item,
    OnDisk,
    blame,
    check_limits,
    is_code,
    is_litter,
    may_be_code,
    suffix,
    visible,
)
from arena.submissions.layout import as_download, has_code
from arena.submissions.reading import Warn, some
from arena.submissions.submission import Submission, data_by_stem, stem
from arena.submissions.systems import Upload, is_repository, recognise
from arena.text import listed, printable, shorten

MAX_NAME = 100
MAX_ENTRIES = 1_000
MAX_DOWNLOAD_BYTES = 10_000_000_000

_NOTES = re.compile(r"(readme|license)\b.*|.*\.ya?ml", re.I)


def drop_ins(folder: Path) -> list[Submission]:
    """What holds code in a folder such as ./bots, each under its own name."""
    items = visible(OnDisk(folder).children())
    data = data_by_stem(items)
    return [Submission.of(item, data[stem(item.name)]) for item in items if has_code(item)]


def submissions_in(folder: Item, warn: Warn) -> list[Submission]:
    """One for each person, under distinct names. What belongs to nobody is warned of."""
    uploads, others = recognise(folder.name, folder.children())
    _check_total(uploads)
    downloads = {item: one for item in visible(others) if (one := as_download(item))}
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


def _head_count(uploads: list[Upload], others: list[Item]) -> int:
    return len({upload.owner for upload in uploads}) + sum(map(may_be_code, others))


def _unowned(within: str, items: list[Item], warn: Warn) -> Iterator[Submission]:
    """The entries that no course system has named."""
    data = data_by_stem(items)
    owned = {part for item in items if suffix(item.name) == ".py" for part in data[stem(item.name)]}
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
    """What is past an entry's own limit is never unpacked, so it does not count."""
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
            unused = some([other.source for other in others], "or")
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
    """People of one name are told apart by their ids, so neither passes for the other."""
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


def unused_name(name: str, taken: Container[str]) -> str:
    numbered = (f"{shorten(name, MAX_NAME - 6)}-{number}" for number in count(2))
    return next(free for free in chain([shorten(name, MAX_NAME)], numbered) if free not in taken)
