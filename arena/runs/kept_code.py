"""The code that played, kept in a run's `code` folder. A run is whole without it."""

import io
import re
import zipfile
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import msgspec
from msgspec import Struct

from arena.errors import InputError
from arena.plugins.entrant import Entrant, Packaged, content_hash
from arena.runs.folder import CODE
from arena.runs.writer import file_name, write_json, write_whole
from arena.submissions.code import DropIn, Unusable
from arena.submissions.files import ENTRIES, OnDisk, blame
from arena.submissions.reading import Choice
from arena.submissions.snapshot import Store
from arena.submissions.zips import unzip

_ESCAPE = re.compile("%(25|5C|3A)")


class _About(Struct):
    """What a bot is, besides its files."""

    entry: str
    params: dict[str, Any]


def _paths(run: Path, bot: str, digest: str) -> tuple[Path, Path]:
    stem = f"{file_name(bot)}-{file_name(digest)}"
    return run / CODE / f"{stem}.zip", run / CODE / f"{stem}.json"


def keep_code(run: Path, bot: Entrant) -> None:
    """Earlier versions stay, as their games do in the log."""
    archive, about_file = _paths(run, bot.name, bot.hash)
    code = bot.code
    if bot.trusted or isinstance(code, Packaged) or about_file.exists():
        return
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
        for name, data in code.files.items():
            # A zip's reader takes a backslash for a folder, and a colon for a drive.
            file.writestr(re.sub(r"[%\\:]", lambda found: quote(found[0]), name), data)
    archive.parent.mkdir(exist_ok=True)
    write_whole(archive, packed.getvalue())
    entry = code.entry if isinstance(code, DropIn) else next(e for e in ENTRIES if e in code.files)
    write_json(about_file, _About(entry, bot.params))


def kept_code(run: Path, bot: str, digest: str) -> Entrant | None:
    """That version of the bot, if it is there. It is a stranger's, and is read as an entry is."""
    archive, about_file = _paths(run, bot, digest)
    if not (archive.is_file() and about_file.is_file()):
        return None
    try:
        with blame():
            about = msgspec.json.decode(about_file.read_bytes(), type=_About)
            files = unzip(archive.name, OnDisk(archive).files()[archive.name])
            files = {_ESCAPE.sub(lambda m: unquote(m[0]), name): f for name, f in files.items()}
            if about.entry not in files:
                raise Unusable(f"it has no {about.entry}")
            code = Choice(files, about.entry).snapshot(Store())
    except (Unusable, ValueError, RecursionError) as cause:
        raise InputError(f"{archive} is damaged: {cause}") from None
    if content_hash(code.files, about.params) != digest:
        raise InputError(f"{archive} has been changed: it is not the code that played this game")
    return Entrant(bot, f"{CODE}/{archive.name}", "", digest, code, about.params)
