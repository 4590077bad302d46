"""Telling one bot from a folder of them, and a student's zip from a class's download."""

from collections.abc import Sequence
from contextlib import suppress

from arena.submissions.code import Unusable
from arena.submissions.files import (
    CODE,
    ENTRIES,
    Files,
    Item,
    blame,
    followed,
    is_code,
    may_be_code,
    suffix,
    visible,
)
from arena.submissions.gradescope import METADATA
from arena.submissions.reading import Warn, some
from arena.submissions.scripts import bots_on_top
from arena.submissions.systems import GRADESCOPE, Upload, is_repository, recognise
from arena.submissions.zips import open_zip
from arena.text import printable

_WRAPPERS = 4

Download = tuple[str, list[Upload], list[Item]]
"""The path to it, with a final `/`; the uploads in it; and its other items."""


def has_code(item: Item) -> bool:
    if not item.is_folder:
        return is_code(item.name)
    with suppress(Unusable), blame():
        return any(suffix(name) in CODE or name in ENTRIES for name in item.files())
    return True


def as_class(item: Item, warn: Warn) -> Item | None:
    """The folder of submissions that a named folder or zip is; None if it is one bot."""
    if not item.is_folder:
        with suppress(Unusable), blame():
            folders = [folder for _, folder in _openings(item)]
            if download := next(filter(_download, folders), None):
                return download
            if folders and (bots := _several_bots(folders[-1])):
                warn(printable(f"it holds several bots ({some(bots)}), so each is an entrant"))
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
            f"it has a bot.py or bot.yaml but also other bots ({some(strays)}), so it is read as "
            "a folder of submissions. If it is one bot, move the others out"
        )
    )
    return item


def as_download(item: Item) -> Download | None:
    """A course system's download, if that is what this folder or zip is or wraps."""
    with suppress(Unusable), blame():
        for within, folder in _openings(item):
            if found := _download(folder):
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


def _download(folder: Item) -> tuple[list[Upload], list[Item]] | None:
    """Most of the code must be named by a course system, as a bot's data could be by chance."""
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
    found = as_download(item) if suffix(item.name) == ".zip" else None
    return bool(found and sum(is_code(u.item.name) or u.item.is_folder for u in found[1]) > 1)


def _is_one_persons(folder: Item) -> bool:
    """Whether it is one folder of Moodle's or Gradescope's download."""
    numbered = folder.name.startswith("submission_")
    listed = numbered and folder.path and (folder.path.parent / METADATA).exists()
    return bool(listed) or "_assignsubmission_file" in folder.name


def _is_project(folder: Item) -> bool:
    """A repository whose one bot is in src/, so that its tests are not a second entrant."""
    children = folder.children()
    has_tests = any(child.name in ("test", "tests") for child in children)
    return (has_tests or is_repository(folder)) and _sure_bots(children) == ["src"]


def _several_bots(folder: Item) -> list[str]:
    children = visible(folder.children())
    if _has_entry(children):
        return []
    bots = [*_sure_bots(children), *(c.name for c in children if suffix(c.name) == ".zip")]
    scripts = sum(suffix(child.name) == ".py" for child in children)
    # One script with one other bot is more likely a bot with its old version.
    return sorted(bots) if len(bots) > (2 if scripts == 1 else 1) else []
