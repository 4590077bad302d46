"""What members are writing in the browser. No draft is ever written over by another."""

import secrets
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from arena.config.plugins import Entrant
from arena.league.store import League, Refused, as_json
from arena.league.uploads import code_of, packed, read_upload
from arena.submissions.files import DropIn, Unusable

MOST_DRAFTS = 20
"""For each member and contest. The one that was changed longest ago makes way."""
MOST_BYTES = 200_000
"""Of the text in one draft."""
MOST_FILES = 50


class Draft(Struct, frozen=True):
    """The starter or a version, with its author's changes."""

    id: str
    base: int | None
    """The id of the version that it began as, which has any files that are not text."""
    files: dict[str, str]
    stamp: str = ""
    """The browser tab that saved it and that tab's count of edits, with a colon between."""
    saved: float = 0.0


def new_id() -> str:
    return secrets.token_hex(8)


def drafts_of(league: League, member: int, contest: int) -> list[Draft]:
    """A member's drafts, the latest first."""
    query = (
        "SELECT id, base, files, stamp, saved FROM drafts "
        "WHERE (member, contest) = (?, ?) ORDER BY saved DESC"
    )
    return [
        Draft(id, base, msgspec.json.decode(files), stamp, saved)
        for id, base, files, stamp, saved in league.sql(query, member, contest)
    ]


def require_size(files: Mapping[str, str]) -> None:
    if sum(len(text.encode()) for text in files.values()) > MOST_BYTES:
        raise Refused(
            f"A draft can hold {MOST_BYTES // 1000} kB. Shorten it, or upload it as a file.", 413
        )


def save(league: League, member: int, contest: int, draft: Draft, was: str) -> str:
    """Keep a draft, which its tab last knew by the stamp `was`. Returns the id that it has now.

    If another tab has changed it since, both are kept, and this one gets a new id.
    """
    with league.transaction():
        id, files = draft.id, as_json(draft.files)
        for held in league.sql("SELECT * FROM drafts WHERE id = ?", id).fetchall():
            is_own = (held["member"], held["contest"]) == (member, contest)
            if is_own and (held["files"] == files or _is_older(draft.stamp, held["stamp"])):
                return id
            # The tab may never have heard that its last save had arrived.
            if not (is_own and (held["stamp"] == was or _is_older(held["stamp"], draft.stamp))):
                id = new_id()
        row = id, member, contest, draft.base, files, draft.stamp, time.time()
        league.sql("REPLACE INTO drafts VALUES (?, ?, ?, ?, ?, ?, ?)", *row)
        league.sql(
            "DELETE FROM drafts WHERE id IN (SELECT id FROM drafts WHERE (member, contest) = (?, ?)"
            f" ORDER BY saved DESC LIMIT -1 OFFSET {MOST_DRAFTS})",
            member,
            contest,
        )
    return id


def _is_older(stamp: str, other: str) -> bool:
    """Whether both come from one tab, and `stamp` from an earlier edit."""
    (tab, edits), (other_tab, other_edits) = stamp.split(":"), other.split(":")
    return tab == other_tab and int(edits) < int(other_edits)


def text_files(path: Path) -> tuple[dict[str, str], list[str]]:
    """An upload's files that can be edited, the main one first; and the names of the rest."""
    code = code_of(_read(path))
    named = [code.entry] if isinstance(code, DropIn) else code.command
    texts: dict[str, str] = {}
    room = MOST_BYTES * 3 // 4  # the rest is for what its author will add
    for name in sorted(code.files, key=lambda name: (name not in named, name[-3:] != ".py", name)):
        data = code.files[name]
        if len(data) <= room and len(texts) < MOST_FILES and (text := _text(data)) is not None:
            texts[name], room = text, room - len(data)
    return texts, sorted(code.files.keys() - texts.keys())


def as_upload(base: Path | None, files: Mapping[str, str]) -> tuple[str, bytes]:
    """Pack a draft as its author would upload it: a file's name and content."""
    if base is None:
        return "bot.py", files.get("bot.py", "").encode()
    entrant = _read(base)
    code = code_of(entrant)
    changed = {
        name: text.encode()
        for name, text in files.items()
        if name in code.files and text != _text(code.files[name])
    }
    if not changed:
        return base.name, base.read_bytes()
    return packed(replace(entrant, code=replace(code, files={**code.files, **changed})))


def _read(path: Path) -> Entrant:
    try:
        return read_upload(path, "")
    except Unusable as cause:
        raise Refused(f"That version cannot be opened: {cause}.", 422) from None


def _text(data: bytes) -> str | None:
    """A file as a browser's text box holds it. None if it is not text in UTF-8."""
    with suppress(UnicodeDecodeError):
        if b"\0" not in data:
            return data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    return None
