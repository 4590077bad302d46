"""From the `bots` of a config to entrants, and to those who are left out."""

import os
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from arena.config.keys import MAX_BOTS, MAX_NAME, BotSpec
from arena.errors import InputError, unknown
from arena.plugins.catalog import Catalog
from arena.plugins.entrant import Entrant
from arena.plugins.listing import Listing
from arena.runs.manifest import LeftOut
from arena.settings.setting import Setting
from arena.submissions.reading import Unusable, is_submission, strays_in, submissions_in


class Entries(Struct, frozen=True):
    entrants: list[Entrant]
    optional: frozenset[str]
    left_out: list[LeftOut]
    warnings: list[str]


def read_entries(
    catalog: Catalog,
    bots: Sequence[str | BotSpec],
    written: Setting,
    base: Path,
    file: Path | None,
    written_at: dict[tuple[str, str], Setting],
) -> Entries:
    warnings = []
    entrants: list[Entrant] = []
    optional, left_out = set(), []
    for entry, setting in zip(bots, written.items()):
        bot = BotSpec(entry) if isinstance(entry, str) else entry
        with setting.blamed():
            listings, many = find_bots(catalog, bot.use, base)
        if not listings:
            warnings.append(f"{bot.use} holds no submission")
        if many and bot.name:
            raise setting.error(f"{bot.use} is a folder of bots, so it cannot be given one name")
        for listing in listings:
            name = bot.name or listing.name
            claim_name(written_at, "bot", name, setting)
            if len(entrants) >= MAX_BOTS:
                raise setting.error(f"more than the limit of {MAX_BOTS:,} bots")
            try:
                entrants.append(listing.enter(name, bot.params, without=file))
            except Unusable as cause:
                if not many:
                    raise setting.error(f"{listing.source} did not load: {cause}") from None
                left_out.append(LeftOut(name, listing.source, str(cause)))
            if many:
                optional.add(name)

    return Entries(entrants, frozenset(optional), left_out, warnings)


def claim_name(
    known: dict[tuple[str, str], Setting], what: str, name: str, setting: Setting
) -> None:
    if len(name) > MAX_NAME and not isinstance(setting.value, str):
        raise setting.error(f"a name can have at most {MAX_NAME} characters")
    if (what, name) in known:
        other = known[what, name]
        where = (
            "in this folder, by a file, a folder or a zip"
            if other is setting
            else f"(also at {other.place})"
        )
        raise setting.error(
            f"the {what} name {name!r} is used twice {where}; give one of them another name"
        )
    known[what, name] = setting


def locate(text: str, base: Path) -> Path:
    """The path that `text` means, on whichever system it was typed."""
    slashed = text.replace("\\", "/")
    forms = text, slashed, *(unicodedata.normalize(form, slashed) for form in ("NFC", "NFD"))
    paths = [base / os.path.expanduser(form) for form in forms if "\0" not in form]
    if not paths:
        raise InputError(f"{text!r} is not a path")
    return next((path for path in paths if os.path.exists(path)), paths[1])


def find_bots(catalog: Catalog, use: str, base: Path) -> tuple[list[Listing], bool]:
    """The bots that a name or path stands for, and whether it is a folder of many."""
    if use in catalog.bots:
        return [catalog.bots[use]], False
    path = locate(use, base)
    is_path = bool(re.search(r"[/\\]|^[~.]|\.(py|zip)$", use))
    if not is_path:
        try:
            return [catalog.bot(use)], False
        except InputError:
            # A config's own bots/ serves too when it is run from elsewhere.
            nearby = path, path.with_name(f"{use}.py"), base / "bots" / use, base / f"bots/{use}.py"
            if (found := next(filter(os.path.exists, nearby), None)) is None:
                raise
            path = found
    if not os.path.exists(path):
        near = os.listdir(path.parent) if os.path.isdir(path.parent) else []
        advice = unknown("path", path.name, near).partition("; ")[2]
        hint = f"; {advice}" if advice.startswith("did") else ""
        raise InputError(f"there is no file or folder {use!r} in {base}{hint}")
    try:
        if is_submission(path):
            if path.is_dir() and (strays := strays_in(path)):
                raise InputError(
                    f"{use} has a bot.py or bot.yaml, which makes it one bot, but also other bots "
                    f"({', '.join(strays[:5])}). If it is a folder of submissions, rename that "
                    "file after its author; if it is one bot, move the others out"
                )
            return [catalog.drop_ins.at(path, base)], False
        return [catalog.drop_ins.at(entry, base) for entry in submissions_in(path)], True
    except OSError as error:
        raise InputError(f"{use} cannot be read: {error.strerror}") from None
