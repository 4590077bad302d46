"""Dividing a folder, or a class's download, into one submission for each person."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from itertools import chain, count
from pathlib import Path

from msgspec import Struct, structs

from arena.errors import InputError
from arena.submissions.attempts import put_together
from arena.submissions.code import DropIn, Program, Unusable
from arena.submissions.files import (
    CODE,
    ENTRIES,
    Files,
    Item,
    OnDisk,
    blame,
    check_limits,
    is_code,
    is_litter,
    suffix,
)
from arena.submissions.layout import as_download, has_code, visible
from arena.submissions.people import Person
from arena.submissions.reading import Choice, Warn, choose, some
from arena.submissions.snapshot import Store
from arena.submissions.systems import Upload, is_repository, recognise, tidy
from arena.text import printable, shorten

MAX_NAME = 100
MAX_DOWNLOAD_BYTES = 10_000_000_000

_MOODLE_FILES = re.compile(r"(.+)_assignsubmission_file_?(.*)")
_NOTES = re.compile(r"(readme|license)\b.*|.*\.ya?ml", re.I)


class Submission(Struct, frozen=True, kw_only=True):
    """All that one person, or one group, handed in."""

    name: str
    source: str
    """Its main file or its folder, within the folder that was read."""
    item: Item
    data: Sequence[Item] | None = None
    """Beside a lone file, the files of its own name. None if they have not been looked for."""
    uploads: Sequence[Upload] = ()
    """If it came through a course system, these stand in place of `item`."""
    as_before: bool = False

    @classmethod
    def of(cls, item: Item, data: Sequence[Item] | None = None, within: str = "") -> "Submission":
        """A file, a folder or a zip, taken by itself and named after itself."""
        name = item.name if item.is_folder else _stem(item.name)
        name = match[1] if (match := _MOODLE_FILES.fullmatch(name)) else name
        return cls(name=tidy(name), source=within + item.name, item=item, data=data)

    @property
    def people(self) -> list[Person]:
        return max(self.uploads, key=lambda upload: upload.order).people if self.uploads else []

    def former(self) -> "list[Submission]":
        """The entries that version 0.1.0 made of it: one of each file or folder."""
        if not self.uploads:
            return [structs.replace(Submission.of(self.item, self.data), as_before=True)]
        data = _data_by_stem([upload.item for upload in self.uploads])
        return [
            structs.replace(
                Submission.of(upload.item, data[_stem(upload.item.name)], upload.download),
                as_before=True,
            )
            for upload in self.uploads
            if upload.item.is_folder or is_code(upload.item.name)
        ]

    def read(self, store: Store, without: Path | None, warn: Warn) -> DropIn | Program:
        """Take a snapshot, `without` a config that lies among its files. Nothing is imported."""
        with blame():
            if self.uploads:
                files, home = put_together(self.uploads, warn)
            elif self.item.is_folder or suffix(self.item.name) != ".py":
                files, home = _followed(self.item).files(), self.item.path
            else:
                return self._lone_file().snapshot(store)
            config = without and Path(os.path.realpath(without))
            files = {name: f for name, f in files.items() if not config or f.path != config}
            home = home and Path(os.path.realpath(home))
            return choose(check_limits(files), home, warn, as_before=self.as_before).snapshot(store)

    def _lone_file(self) -> Choice:
        """Its folder is shared, so only data of its own name is taken to be its own."""
        item, data = _followed(self.item), self.data
        if item.path and (data is None or item is not self.item):
            stem = _stem(item.name)
            beside = [
                OnDisk(p) for p in sorted(item.path.parent.iterdir()) if p.stem == item.path.stem
            ]
            data = _data_by_stem(beside)[stem]
        files: Files = {}
        for part in item, *(data or ()):
            files |= part.files()
        if item.name not in files:
            raise Unusable(f"{item.name} is not a file that can be read")
        return Choice(check_limits(files), item.name, item.path and item.path.parent.resolve())


def _followed(item: Item) -> Item:
    """The organiser may link to an entry that is kept elsewhere."""
    if item.path and item.path.is_symlink():
        return OnDisk(Path(os.path.realpath(item.path)))
    return item


def _stem(name: str) -> str:
    return os.path.splitext(name)[0]


def _data_by_stem(items: Sequence[Item]) -> defaultdict[str, list[Item]]:
    data = defaultdict(list)
    for item in items:
        # A config often has the name of the bot that it tries out, and it holds the seed.
        if not item.is_folder and suffix(item.name) not in {*CODE, ".yaml", ".yml"}:
            data[_stem(item.name)].append(item)
    return data


def drop_ins(folder: Path) -> list[Submission]:
    """What holds code in a folder such as ./bots, each under its own name."""
    items = visible(OnDisk(folder).children())
    data = _data_by_stem(items)
    return [Submission.of(item, data[_stem(item.name)]) for item in items if has_code(item)]


def submissions_in(folder: Item, warn: Warn) -> list[Submission]:
    """One for each person, under distinct names. What belongs to nobody is warned of."""
    uploads: list[Upload] = []
    alone: list[Submission] = []
    passed_over: list[str] = []
    for within, found, others in _parts(folder):
        uploads += found
        data = _data_by_stem(others)
        owned = {i for o in others if suffix(o.name) == ".py" for i in data[_stem(o.name)]}
        for item in others:
            if is_code(item.name) or (item.is_folder and _is_an_entry(item)):
                alone.append(Submission.of(item, data[_stem(item.name)], within))
            elif item not in owned and (item.name in ENTRIES or not _NOTES.fullmatch(item.name)):
                passed_over.append(within + item.name)
    if passed_over:
        warn(printable(f"passed over, as no code is in them: {some(passed_over)}"))
    _check_total(folder, uploads)
    entries = [*_one_of_each_name(alone, warn), *_by_owner(uploads)]
    return _distinct(sorted(entries, key=lambda e: e.name if e.uploads else e.source))


def _parts(folder: Item) -> Iterator[tuple[str, list[Upload], list[Item]]]:
    """Each download that lies in the folder, and then the folder itself."""
    uploads, others = recognise(folder.name, folder.children())
    own = []
    for item in visible(others):
        if download := as_download(item):
            within, found, rest = download
            yield within, [structs.replace(u, download=within) for u in found], visible(rest)
        else:
            own.append(item)
    yield "", uploads, own


def _is_an_entry(folder: Item) -> bool:
    """A folder of runs or a Python environment is none, but a lone README is a failed one."""
    with suppress(Unusable), blame():
        return bool(folder.files()) or is_repository(folder)
    return True


def _check_total(folder: Item, uploads: list[Upload]) -> None:
    """What is past an entry's own limit is never unpacked, so it does not count."""
    size = 0
    for upload in uploads:
        if not upload.item.path:
            with suppress(Unusable):
                size += sum(file.size for file in check_limits(upload.item.files()).values())
    if size > MAX_DOWNLOAD_BYTES:
        raise InputError(
            f"{printable(folder.name)} unzips to more than the limit of "
            f"{MAX_DOWNLOAD_BYTES // 10**9} GB; split the class into smaller contests"
        )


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


def _likeness_to_a_bot(upload: Upload) -> tuple[bool, bool, int]:
    name = upload.name
    is_file = name is not None and not is_litter(name)
    return is_file and (not name or is_code(name)), (name or "").startswith("bot"), upload.order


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
