"""An upload: the limits on it, packing and reading its code, and the check that it must pass."""

import io
import os
import re
import time
import zipfile
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from arena.config.catalog import Catalog, Listing
from arena.config.plan import Plan
from arena.config.plugins import Entrant
from arena.engine.check import DEALS, BotCheck, check_all
from arena.engine.runner import Runner
from arena.errors import InputError, Warn
from arena.league import entrants, versions
from arena.league.contests import Contest
from arena.league.members import Member
from arena.league.store import League, Refused
from arena.league.versions import Player, Version, path_of
from arena.sandbox.choice import choose_sandbox
from arena.submissions.files import ENTRIES, DropIn, OnDisk, Program, Unusable, blame
from arena.submissions.likeness import fingerprint
from arena.submissions.submission import Submission
from arena.text import count, duration

DAY, HOUR = 86_400, 3_600
MOST_WAITING = 3
MOST_TRIES_AN_HOUR = 30
MOST_STORED = 50
"""Of an entrant's uploads together, in times the limit on one."""
_CHECK_SECONDS = 5.0
"""A slow bot is checked on fewer deals, so that its answer comes in about this time."""


def upload(contest: Contest, member: Member, file: str, data: bytes) -> tuple[Version, bool]:
    """Keep an upload for its check. Returns its version, and whether that is a new one."""
    league = contest.league
    most = league.settings.options.upload_mb
    if len(data) > most * 10**6:
        raise Refused(f"The upload is larger than the limit of {most} MB.", 413)
    if not data:
        raise Refused("The file is empty. Choose your bot's .py file, or a zip of its folder.", 400)
    file, digest = safe_name(file), sha256(data).hexdigest()
    with league.transaction():
        entrant = entrants.of_member(contest, member)
        if closed := entrants.why_closed(contest, entrant):
            raise Refused(closed)
        for latest in versions.versions_of(league, entrant.id, 1):
            is_live = latest.status in ("waiting", "passed")
            if is_live and (latest.file, latest.digest) == (file, digest):
                return latest, False
        passed = "SELECT 1 FROM versions WHERE (entrant, file, digest) = (?, ?, ?) AND player"
        is_going_back = bool(league.value(passed, entrant.id, file, digest))
        _require_allowance(league, entrant.id, is_free=is_going_back)
        stored = league.value("SELECT total(size) FROM versions WHERE entrant = ?", entrant.id)
        if stored + len(data) > MOST_STORED * most * 10**6:
            raise Refused(
                f"Your uploads together would pass the limit of {MOST_STORED * most:,} MB. "
                "Send a smaller one, or ask the organiser to raise upload_mb.",
                413,
            )
        about = {"uploader": member.id, "by_organiser": False, "charged": True}
        return versions.keep(league, entrant.id, file, data, **about), True


def _require_allowance(league: League, entrant: int, *, is_free: bool) -> None:
    """Refuse an upload beyond the limits. Going back to an earlier file `is_free`."""
    now, quota = time.time(), league.settings.options.uploads_per_day
    recent = versions.versions_of(league, entrant, MOST_TRIES_AN_HOUR)
    unchecked = sum(version.status == "waiting" for version in recent)
    charged = [] if is_free else _charged(league, entrant)
    # One that is waiting may yet fail, and so give its share of the quota back.
    if unchecked >= MOST_WAITING or (unchecked and len(charged) >= quota):
        raise Refused("Your last upload is still being checked; wait for it.", 429)
    if len(charged) >= quota:
        raise Refused(
            f"The limit is {count(quota, 'new version')} in 24 hours. "
            f"You can upload again in {duration(charged[-quota] + DAY - now)}.",
            429,
        )
    if len(recent) == MOST_TRIES_AN_HOUR and recent[-1].uploaded > now - HOUR:
        raise Refused(
            f"The limit is {MOST_TRIES_AN_HOUR} uploads an hour, passed or not. Try it in the "
            f"editor first, and upload again in {duration(recent[-1].uploaded + HOUR - now)}.",
            429,
        )


def uploads_left(league: League, entrant: int) -> int:
    return max(0, league.settings.options.uploads_per_day - len(_charged(league, entrant)))


def _charged(league: League, entrant: int) -> list[float]:
    query = (
        "SELECT uploaded FROM versions WHERE entrant = ? AND charged AND uploaded > ? ORDER BY 1"
    )
    return [row[0] for row in league.sql(query, entrant, time.time() - DAY)]


def safe_name(file: str) -> str:
    """Clear a file's name of what a file system could refuse or misread."""
    stem, suffix = os.path.splitext(re.split(r"[/\\]", file)[-1])
    stem = "".join(c if c.isprintable() and c not in '<>:"|?*' else "_" for c in stem)
    stem = stem.lstrip(". ").encode()[:150].decode(errors="ignore") or "bot"
    return stem + re.sub(r"[^a-z0-9.]", "", suffix.lower())[:10]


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
        entrant = read_upload(path_of(league, version.id, version.file), name)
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
