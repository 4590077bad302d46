"""From the `bots` of a config to entrants, and to those who are left out."""

import os
import re
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from arena.config.catalog import WITHIN, Catalog, Listing, qualified
from arena.config.keys import MAX_BOTS, MAX_NAME, BotSpec
from arena.config.plugins import Entrant
from arena.errors import InputError, Warn, ignore_warning, unknown
from arena.settings import Setting
from arena.submissions.files import LeftOut, OnDisk, Unusable, as_path, as_text, blame
from arena.submissions.folders import as_class, as_download, as_played, spare_entries, unused_name
from arena.submissions.people import Person, match
from arena.submissions.submission import Submission
from arena.text import printable

WrittenAt = dict[tuple[str, str], Setting]
"""Where a config names a thing, by its kind and its name."""
_Found = tuple[Listing, BotSpec, Setting, bool]
"""A bot, how and where the config names it, and whether it is one of a folder of many."""


class Entries(Struct, frozen=True):
    """What the `bots` of a config come to."""

    entrants: list[Entrant] = []
    from_folders: dict[str, Listing] = {}
    """By name, those who are left out too."""
    people: dict[str, list[Person]] = {}
    left_out: list[LeftOut] = []
    warnings: list[str] = []
    written_at: WrittenAt = {}
    roster: list[Person] = []
    """As the run is to keep it."""


def read_entries(
    catalog: Catalog,
    bots: Sequence[str | BotSpec],
    written: Setting,
    base: Path,
    file: Path | None,
    roster: Sequence[Person] = (),
) -> Entries:
    """Find, name and snapshot every bot. `file` is the config, which no entry may take along."""
    entries = Entries()
    warn = entries.warnings.append
    found: list[_Found] = []
    for entry, setting in zip(bots, written.items()):
        bot = BotSpec(entry) if isinstance(entry, str) else entry
        with setting.blamed():
            listings, many = find_bots(catalog, bot.use, base, warn, () if bot.name else roster)
        if not listings:
            warn(f"{bot.use} holds no submission")
        if many and bot.name:
            raise setting.error(f"{bot.use} is a folder of bots, so it cannot be given one name")
        found += [(listing, bot, setting, many) for listing in listings]
        if len(found) > MAX_BOTS:
            raise setting.error(f"more than the limit of {MAX_BOTS:,} bots")

    named = _named(found, base, warn)
    if any(person.team or person.groups for person in roster):
        named, roster = _by_team(named, roster, warn)
    entries.roster.extend(roster)
    for name, (listing, bot, setting, many) in named:
        claim_name(entries.written_at, "bot", name, setting, limited=not many)
        try:
            entries.entrants.append(listing.enter(name, bot.params, file, warn))
        except Unusable as cause:
            if not many:
                raise setting.error(f"{listing.source} did not load: {cause}") from None
            entries.left_out.append(LeftOut(name, listing.source, str(cause)))
        if listing.people:
            entries.people[name] = listing.people
        if many:
            entries.from_folders[name] = listing
    return entries


def enter_named(
    listing: Listing, name: str | None, params: Mapping[str, Any] | None, file: Path | None = None
) -> Entrant:
    """Enter a bot that was asked for by itself, so that its not loading is an InputError."""
    try:
        return listing.enter(name, params, file)
    except Unusable as cause:
        raise InputError(f"{listing.source} did not load: {cause}") from None


def _named(found: Sequence[_Found], base: Path, warn: Warn) -> list[tuple[str, _Found]]:
    """Name each bot. The organiser's own names go first, so that no entry can take one."""
    sources = {bot.name or one.name: one.source for one, bot, _, many in found if not many}
    names = []
    for listing, bot, _, many in found:
        name = bot.name or listing.name
        if many and sources.setdefault(name, listing.source) != listing.source:
            name = unused_name(qualified(name, listing.folder or base), sources)
            warn(f"{listing.source} enters as {name}, since {listing.name} is another bot's name")
            sources[name] = listing.source
        names.append(name)
    return list(zip(names, found))


def _by_team(
    named: list[tuple[str, _Found]], roster: Sequence[Person], warn: Warn
) -> tuple[list[tuple[str, _Found]], Sequence[Person]]:
    """Keep one entry of each team, under the team's name, and note that in the roster."""
    handed_in = {
        name: listing.code
        for name, (listing, bot, _, _) in named
        if not (bot.name or listing.trusted) and isinstance(listing.code, Submission)
    }
    matched = match(roster, {name: entry.people for name, entry in handed_in.items()})
    spare = spare_entries(roster, matched, handed_in, warn)
    names = {name: name for name, _ in named if name not in spare}
    taken = set(names) - set(matched.teams)
    for entry, team in matched.teams.items():
        if entry in names:
            names[entry] = unused_name(printable(team), taken)
            taken.add(names[entry])
    playing = [(names[name], found) for name, found in named if name in names]
    return playing, as_played(roster, matched, names)


def claim_name(
    known: WrittenAt, what: str, name: str, setting: Setting, *, limited: bool = True
) -> None:
    """Note where `name` is written, and refuse one that is used twice or, if `limited`, is long."""
    if limited and len(name) > MAX_NAME and not isinstance(setting.value, str):
        raise setting.error(f"a name can have at most {MAX_NAME} characters")
    if other := known.get((what, name)):
        raise setting.error(
            f"the {what} name {name!r} is used twice (also at {other.place}); "
            "give one of them another name"
        )
    known[what, name] = setting


def locate(text: str, base: Path) -> Path:
    """The path that `text` means, on whichever system it was typed."""
    if "\0" in text or not re.fullmatch("[^\ud800-\udc7f\udd00-\udfff]*", text):
        raise InputError(f"{text!r} is not a path")
    slashed = text.replace("\\", "/")
    forms = slashed, *(unicodedata.normalize(form, slashed) for form in ("NFC", "NFD"))
    paths = [base / os.path.expanduser(form) for form in (text, *map(as_path, (*forms, text)))]
    return next((path for path in paths if os.path.exists(path)), paths[1])


def find_bots(
    catalog: Catalog,
    use: str,
    base: Path,
    warn: Warn = ignore_warning,
    roster: Sequence[Person] = (),
) -> tuple[list[Listing], bool]:
    """The bots that a name or path stands for, and whether it is a folder of many."""
    if use in catalog.bots:
        return [catalog.bots[use]], False
    path = locate(use, base)
    if within := split_within(use, base):
        return [_entry_within(catalog, *within, base)], False
    is_path = bool(re.search(r"[/\\]|^[~.]|\.(py|ipynb|zip)$", use))
    if not is_path:
        try:
            return [catalog.bot(use)], False
        except InputError:
            # A config's own bots/ serves too when it is run from elsewhere.
            own = as_path(use)
            nearby = path, base / f"{own}.py", base / "bots" / own, base / f"bots/{own}.py"
            if (found := next(filter(os.path.exists, nearby), None)) is None:
                raise
            path = found
    if not os.path.exists(path):
        near = os.listdir(path.parent) if os.path.isdir(path.parent) else []
        advice = unknown("path", path.name, near).partition("; ")[2]
        hint = f"; {advice}" if advice.startswith("did") else ""
        raise InputError(f"there is no file or folder {use!r} in {base}{hint}")
    return _bots_at(catalog, Path(os.path.abspath(path)), base, warn, roster)


def split_within(use: str, base: Path) -> tuple[str, str] | None:
    """The folder and the name in `FOLDER#NAME`, unless all of it is a path."""
    for mark in re.finditer(WITHIN, use) if not os.path.exists(locate(use, base)) else ():
        folder, name = use[: mark.start()], use[mark.end() :]
        if folder and os.path.exists(locate(folder, base)):
            return folder, name
    return None


def _bots_at(
    catalog: Catalog, path: Path, base: Path, warn: Warn, roster: Sequence[Person]
) -> tuple[list[Listing], bool]:
    shown = printable(as_text(path.name))

    def remark(message: str) -> None:
        warn(f"{shown}: {message}")

    try:
        with blame():
            if opened := as_class(OnDisk(path), remark):
                return catalog.drop_ins.of_class(path, opened, base, remark), True
            if roster and (opened := as_download(OnDisk(path), ignore_warning)):
                # A zip of one late file is known by that file's being called after someone.
                found = catalog.drop_ins.of_class(path, opened, base, ignore_warning)
                if not match(roster, {one.name: one.people for one in found}).strangers:
                    return found, True
    except Unusable as cause:
        raise InputError(f"{shown} cannot be used: {cause}") from None
    return [catalog.drop_ins.at(path, base)], False


def _entry_within(catalog: Catalog, folder: str, name: str, base: Path) -> Listing:
    """The entry that `FOLDER#NAME` stands for."""
    listings, many = find_bots(catalog, folder, base)
    if not many:  # a run's roster may have shown it to be a zip of one late file
        path = Path(os.path.abspath(locate(folder, base)))
        with suppress(Unusable), blame():
            if opened := as_download(OnDisk(path), ignore_warning):
                listings += catalog.drop_ins.of_class(path, opened, base, ignore_warning)
    named = {listing.code.name: listing for listing in listings}
    named |= {listing.name: listing for listing in listings}
    if name not in named:
        raise InputError(f"{folder}: {unknown('entrant', name, (one.name for one in listings))}")
    return named[name]
