"""An upload's code: packing it into one file, and reading it back. Nothing here runs it."""

import io
import zipfile
from pathlib import Path

from arena.errors import InputError
from arena.league.store import League
from arena.league.versions import Player, path_of
from arena.plugins.entrant import Entrant
from arena.plugins.listing import Listing
from arena.submissions.code import DropIn, Program, Unusable
from arena.submissions.files import ENTRIES, OnDisk, blame
from arena.submissions.likeness import fingerprint
from arena.submissions.submission import Submission


def read_upload(path: Path, name: str) -> Entrant:
    """Within the limits of any submission. Raises `Unusable`."""
    with blame():
        return Listing(name, path.name, Submission.of(OnDisk(path))).enter()


def read_entry(league: League, player: Player) -> Entrant:
    """An upload that has passed its check."""
    path = path_of(league, player.version, player.file)
    try:
        if (entrant := read_upload(path, player.name)).hash != player.hash:
            raise Unusable("it is no longer the code that was checked")
    except Unusable as cause:
        raise InputError(
            f"{path}, the entry of {player.name}: {cause}. Restore it, or remove the entry"
        ) from None
    return entrant


def packed(entrant: Entrant) -> tuple[str, bytes]:
    """A file's name and content. The same code always gives the same bytes."""
    code = entrant.code
    assert isinstance(code, DropIn | Program)
    entry = code.entry if isinstance(code, DropIn) else ENTRIES[0]
    if list(code.files) == [entry] and entry.endswith(".py"):
        return entry, code.files[entry]
    # A course system can tell which of several files is the bot, and a zip cannot.
    others = [name for name in code.files if name.endswith(".py") and "/" not in name]
    renamed = {entry: "bot.py"} if entry not in ENTRIES and len(others) > 1 else {}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in sorted(code.files):
            member = zipfile.ZipInfo(renamed.get(name, name))
            archive.writestr(member, code.files[name], zipfile.ZIP_DEFLATED)
    return "bot.zip", buffer.getvalue()


def fingerprint_of(entrant: Entrant) -> str:
    assert isinstance(entrant.code, DropIn | Program)
    return fingerprint(entrant.code)
