"""Packing an upload's code, reading it back, and the check that it must pass to play."""

import io
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from arena.config.catalog import Catalog, Listing
from arena.config.plan import Plan
from arena.config.plugins import Entrant
from arena.engine.check import DEALS, BotCheck, check_all
from arena.engine.runner import Runner
from arena.errors import InputError, Warn
from arena.league import versions
from arena.league.store import League
from arena.league.versions import Player, Version, path_of
from arena.sandbox.choice import choose_sandbox
from arena.submissions.files import ENTRIES, DropIn, OnDisk, Program, Unusable, blame
from arena.submissions.likeness import fingerprint
from arena.submissions.submission import Submission

_CHECK_SECONDS = 5.0
"""A slow bot is checked on fewer deals, so that its answer comes in about this time."""


def sandboxed_runner(plan: Plan, warn: Warn, **options: Any) -> Runner:
    return Runner(choose_sandbox(plan.isolation), warn, plan.limits, **options)


def read_upload(path: Path, name: str) -> Entrant:
    """Read an upload, within the limits of any submission. Raises `Unusable`."""
    with blame():
        return Listing(name, path.name, Submission.of(OnDisk(path))).enter()


def read_entry(league: League, player: Player) -> Entrant:
    """Read an upload that has passed its check, and make sure that it is unchanged."""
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
    """Pack a bot as one file: its name and content. The same code gives the same bytes."""
    code = code_of(entrant)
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


def code_of(entrant: Entrant) -> DropIn | Program:
    """An upload is never a plugin's bot."""
    assert isinstance(entrant.code, DropIn | Program)
    return entrant.code


def check(league: League, plan: Plan, catalog: Catalog, runner: Runner, version: Version) -> None:
    """Check a waiting version, and let it play or mark it as failed."""
    name = league.value("SELECT name FROM entrants WHERE id = ?", version.entrant)
    report = BotCheck(name, version.file)
    try:
        entrant = read_upload(versions.path_of(league, version.id, version.file), name)
    except Unusable as cause:
        report.problems.append(f"it did not load: {cause}")
        return versions.fail(league, version, report)

    probed = runner.probe([entrant], plan.variants)[name]
    if probed.cause:
        report.problems.append(f"it did not load: {probed.cause}")
        return versions.fail(league, version, report)
    seats = {variant.name: variant.rules.seats for variant in plan.variants}
    deal_seconds = sum(trial.game_seconds * seats[v] for v, trial in probed.results.items())
    deals = max(2, min(DEALS, int(_CHECK_SECONDS / max(deal_seconds, 1e-6))))
    [report] = check_all(runner, catalog, [entrant], plan.variants, deals)
    if not report.passed:
        return versions.fail(league, version, report)
    _fill_fingerprints(league, version.entrant)
    code = entrant.hash, fingerprint(code_of(entrant))
    return versions.admit(league, version, *code, probed.results, report)


def _fill_fingerprints(league: League, entrant: int) -> None:
    """Work out again those that a migration cleared, because it changed how they are made."""
    query = "SELECT id, file FROM versions WHERE entrant = ? AND player AND fingerprint = ''"
    for id, file in league.sql(query, entrant).fetchall():
        with suppress(Unusable):
            found = fingerprint(code_of(read_upload(path_of(league, id, file), "")))
            league.update("versions", id, fingerprint=found)
