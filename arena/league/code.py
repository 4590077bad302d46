"""An upload's code: packing it into one file, and reading it back. Nothing here runs it."""

import io
import tokenize
import zipfile
from contextlib import suppress
from pathlib import Path

from arena.errors import InputError
from arena.league.store import League
from arena.league.versions import Player, path_of
from arena.plugins.entrant import Entrant, content_hash
from arena.plugins.listing import Listing
from arena.submissions.code import DropIn, Program, Unusable
from arena.submissions.files import ENTRIES, OnDisk, blame
from arena.submissions.submission import Submission

_MOST_TOKENISED = 500_000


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


def fingerprint(entrant: Entrant) -> str:
    """Like its hash, but blind to Python's comments and spacing, and to the main file's name."""
    code = entrant.code
    assert isinstance(code, DropIn | Program)
    entry = code.entry if isinstance(code, DropIn) else None
    files, room = {}, _MOST_TOKENISED
    for name in sorted(code.files):
        data = code.files[name]
        if name.endswith(".py") and len(data) <= room:
            room -= len(data)
            data = _tokens(data)
        files["" if name == entry else name] = content_hash({"": data}, {}).encode()
    return content_hash(files, {})


def _tokens(source: bytes) -> bytes:
    ignored = tokenize.COMMENT, tokenize.NL, tokenize.ENCODING
    layout = tokenize.INDENT, tokenize.DEDENT, tokenize.NEWLINE
    with suppress(tokenize.TokenError, SyntaxError, ValueError, LookupError):
        words = [
            tokenize.tok_name[token.type].lower() + "!" if token.type in layout else token.string
            for token in tokenize.tokenize(io.BytesIO(source).readline)
            if token.type not in ignored
        ]
        return "\0".join(words).encode()
    return source
