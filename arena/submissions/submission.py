"""What one person handed in, and which of its uploads and copies count."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct, structs

from arena.errors import Warn, ignore_warning
from arena.submissions.bot_files import BotFiles, as_script, bot_among, has_bot, named_in
from arena.submissions.files import (
    CODE,
    ENTRIES,
    Files,
    Item,
    OnDisk,
    Unusable,
    check_limits,
    followed,
    is_code,
    is_litter,
    suffix,
)
from arena.submissions.people import CANVAS, GITHUB, Person
from arena.submissions.systems import Upload, tidy
from arena.submissions.zips import open_zip
from arena.text import some_of

LONE = (".py", ".ipynb")
"""The files that are an entry by themselves."""

_BROWSER_COPY = re.compile(r"(.+?) ?\((\d{1,3})\)(\.\w+)")
_CANVAS_COPY = re.compile(r"(.+)-(\d{1,3})(\.\w+)")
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

    @property
    def order(self) -> int:
        """Larger for a later one, where the course system tells."""
        return max((upload.order for upload in self.uploads), default=0)

    def find_bot(self, without: Path | None, warn: Warn) -> BotFiles:
        """Find its bot, `without` a config among its files. Raises `Unusable`, or OSError."""
        if self.refusal:
            raise Unusable(self.refusal)
        if self.uploads:
            files, home = _put_together(self.uploads, warn)
        elif self.item.is_folder or suffix(self.item.name) not in LONE:
            files, home = followed(self.item).files(), self.item.path
            if home and suffix(self.item.name) == ".zip" and self.item.name in files:
                # A download that does not open should not be called an entry that is too large.
                open_zip(self.item.name, files[self.item.name])
        else:
            return self._lone_file(without)
        files = check_limits(_all_but(without, files))
        return bot_among(files, home and Path(os.path.realpath(home)), warn)

    def _lone_file(self, without: Path | None) -> BotFiles:
        """The script, with only the data of its own name, since its folder is shared."""
        item, data = followed(self.item), self.data
        if item.path and (data is None or item is not self.item):
            beside = [
                OnDisk(p) for p in sorted(item.path.parent.iterdir()) if p.stem == item.path.stem
            ]
            data = data_by_stem(beside)[stem(item.name)]
        files: Files = {}
        for part in item, *(data or ()):
            files |= _all_but(without, part.files())
        if item.name not in files:
            raise Unusable(f"{item.name} is not a file that can be read")
        return as_script(check_limits(files), item.name, item.path and item.path.parent.resolve())


def _all_but(config: Path | None, files: Files) -> Files:
    """`files` without the config, which holds the seed."""
    real = config and Path(os.path.realpath(config))
    return {name: file for name, file in files.items() if not real or file.path != real}


def stem(name: str) -> str:
    return os.path.splitext(name)[0]


def data_by_stem(items: Sequence[Item]) -> defaultdict[str, list[Item]]:
    """The data files among `items`, by the name of the lone script that each would go with."""
    data = defaultdict(list)
    for item in items:
        # A config often has the name of the bot that it tries out, and it holds the seed.
        if not item.is_folder and suffix(item.name) not in {*CODE, ".yaml", ".yml"}:
            data[stem(item.name)].append(item)
    return data


def _put_together(uploads: Sequence[Upload], warn: Warn) -> tuple[Files, Path | None]:
    """One person's files under their own names, and their folder if they are in one on disk."""
    grouped = defaultdict(list)
    for upload in sorted(uploads, key=lambda upload: upload.order):
        if upload.name is not None:
            grouped[upload.download, upload.attempt].append(upload)
    attempts = sorted(grouped.values(), key=lambda attempt: attempt[-1].order)
    if not attempts:
        raise Unusable("no file was handed in, only text or a link; upload the bot as a .py file")

    files: Files = {}
    later: list[str] = []
    while attempts:  # back to the last that has a bot: a later one only adds what was forgotten
        playing = attempts.pop()
        own = _files_of(playing, warn)
        files = own | files
        if has_bot(own):
            if later:
                warn(f"{_label(playing)} plays, as no bot is in the later {some_of(later, 'or')}")
            break
        later.append(_label(playing))
    if attempts:
        earlier = some_of([_label(attempt) for attempt in attempts], "or")
        warn(f"the latest attempt, {_label(playing)}, plays, and not {earlier}")
        files = _still_needed(attempts, files) | files
    one_folder = len(grouped) == len(playing) == 1 and not playing[0].name
    return check_limits(files), playing[0].item.path if one_folder else None


def _label(attempt: list[Upload]) -> str:
    return next((upload for upload in attempt if is_code(upload.item.name)), attempt[0]).source


def _still_needed(earlier: list[list[Upload]], files: Files) -> Files:
    """The helpers and data that the bot names, and that were not uploaded again."""
    spare: Files = {}
    for attempt in earlier:
        with suppress(Unusable):
            spare |= _files_of(attempt, ignore_warning)
    spare = {name: file for name, file in spare.items() if not (name in ENTRIES or name in files)}
    needed: Files = {}
    while more := sorted(named_in(files, spare.keys() - needed.keys())):
        files = {name: spare[name] for name in more}
        needed |= files
    return needed


def _files_of(attempt: list[Upload], warn: Warn) -> Files:
    """One attempt's files, under the names that their owner gave them."""
    system = attempt[0].system
    files: Files = {}
    for upload in attempt:
        if not upload.item.is_folder and upload.item.path and upload.item.path.is_symlink():
            raise Unusable(f"{upload.source} is a link to a file outside the submission")
        if not is_litter(upload.name or ""):
            for inside, file in upload.item.files().items():
                name = upload.name or ""
                name = f"{name}/{inside}".lstrip("/") if upload.item.is_folder else name
                if name in files:
                    warn(f"of two files called {name}, the later, {upload.source}, is used")
                files[name] = (
                    structs.replace(file, upload=upload.order) if system == CANVAS else file
                )
    check_limits(files)
    if system == CANVAS:
        files = _latest_copies(files, _CANVAS_COPY, warn, always=True)
    return files if system == GITHUB else _latest_copies(files, _BROWSER_COPY, warn, always=False)


def _latest_copies(files: Files, copy: re.Pattern[str], warn: Warn, *, always: bool) -> Files:
    """Put the last numbered copy of a file in the place of its original.

    Canvas numbers every upload of a name but the first, so there it is `always` done. Elsewhere
    it is done only where the bot would otherwise be stale, or miss a file.
    """
    matches = [m for name in files if "/" not in name and (m := copy.fullmatch(name))]
    named = named_in(files, {name for m in matches for name in (m[0], m[1] + m[3])})
    copies = defaultdict(list)
    for match in sorted(matches, key=lambda match: int(match[2])):
        if match[0] not in named:
            copies[match[1] + match[3]].append(match[0])

    files = dict(files)
    has_entry = any(name in files or name in copies for name in ENTRIES)
    for original, numbered in copies.items():
        versions = [original] * (original in files) + numbered
        *older, last = sorted(versions, key=lambda name: files[name].upload)
        could_be_the_bot = original in ENTRIES or (is_code(original) and not has_entry)
        if always or original in named or (could_be_the_bot and older):
            file = files.pop(last)
            if is_code(original) or original in ENTRIES or original in named:
                for name in older:
                    del files[name]
                if older:
                    warn(f"{last} is used as the latest copy, and not {some_of(older, 'or')}")
            elif older:  # perhaps a series, such as layer-1.npy and layer-2.npy
                files[last] = file
                continue
            files[original] = file
    return files
