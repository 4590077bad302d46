"""All that one person handed in, found and not yet read."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct, structs

from arena.submissions.attempts import put_together
from arena.submissions.code import DropIn, Program, Unusable
from arena.submissions.files import (
    CODE,
    Files,
    Item,
    OnDisk,
    blame,
    check_limits,
    followed,
    is_code,
    suffix,
)
from arena.submissions.people import Person
from arena.submissions.reading import Choice, Warn, choose
from arena.submissions.snapshot import Store
from arena.submissions.systems import Upload, tidy
from arena.submissions.zips import open_zip

_MOODLE_FILES = re.compile(r"(.+)_assignsubmission_file_?(.*)")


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
    """Whether it is read as version 0.1.0 read it."""
    refusal: str = ""
    """Why it cannot play, if that is known without reading it."""

    @classmethod
    def of(cls, item: Item, data: Sequence[Item] | None = None, within: str = "") -> "Submission":
        """A file, a folder or a zip, taken by itself and named after itself."""
        name = item.name if item.is_folder else stem(item.name)
        name = match[1] if (match := _MOODLE_FILES.fullmatch(name)) else name
        return cls(name=tidy(name), source=within + item.name, item=item, data=data)

    @property
    def people(self) -> list[Person]:
        return max(self.uploads, key=lambda upload: upload.order).people if self.uploads else []

    def former(self) -> "list[Submission]":
        """The entries that version 0.1.0 made of it: one of each file or folder."""
        if not self.uploads:
            return [structs.replace(self, name=Submission.of(self.item).name, as_before=True)]
        data = data_by_stem([upload.item for upload in self.uploads])
        return [
            structs.replace(
                Submission.of(upload.item, data[stem(upload.item.name)], upload.download),
                as_before=True,
            )
            for upload in self.uploads
            if upload.item.is_folder or is_code(upload.item.name)
        ]

    def read(self, store: Store, without: Path | None, warn: Warn) -> DropIn | Program:
        """Take a snapshot, `without` a config that lies among its files. Nothing is imported."""
        with blame():
            if self.refusal:
                raise Unusable(self.refusal)
            if self.uploads:
                files, home = put_together(self.uploads, warn)
            elif self.item.is_folder or suffix(self.item.name) != ".py":
                files, home = followed(self.item).files(), self.item.path
                if home and suffix(self.item.name) == ".zip" and self.item.name in files:
                    # A download that does not open should not be called an entry that is too large.
                    open_zip(self.item.name, files[self.item.name])
            else:
                return self._lone_file().snapshot(store)
            config = without and Path(os.path.realpath(without))
            files = {name: f for name, f in files.items() if not config or f.path != config}
            home = home and Path(os.path.realpath(home))
            return choose(check_limits(files), home, warn, as_before=self.as_before).snapshot(store)

    def _lone_file(self) -> Choice:
        """Its folder is shared, so only data of its own name is taken to be its own."""
        item, data = followed(self.item), self.data
        if item.path and (data is None or item is not self.item):
            beside = [
                OnDisk(p) for p in sorted(item.path.parent.iterdir()) if p.stem == item.path.stem
            ]
            data = data_by_stem(beside)[stem(item.name)]
        files: Files = {}
        for part in item, *(data or ()):
            files |= part.files()
        if item.name not in files:
            raise Unusable(f"{item.name} is not a file that can be read")
        return Choice(check_limits(files), item.name, item.path and item.path.parent.resolve())


def stem(name: str) -> str:
    return os.path.splitext(name)[0]


def data_by_stem(items: Sequence[Item]) -> defaultdict[str, list[Item]]:
    data = defaultdict(list)
    for item in items:
        # A config often has the name of the bot that it tries out, and it holds the seed.
        if not item.is_folder and suffix(item.name) not in {*CODE, ".yaml", ".yml"}:
            data[stem(item.name)].append(item)
    return data
