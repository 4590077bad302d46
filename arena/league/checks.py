"""The check that an upload must pass before it plays. It is that of `arena check`."""

from contextlib import suppress

from arena.config.plan import Plan
from arena.league import versions
from arena.league.code import fingerprint_of, read_upload
from arena.league.store import League
from arena.league.versions import Version
from arena.plugins.catalog import Catalog
from arena.reports.checks import BotCheck
from arena.submissions.code import Unusable
from arena.tools.check import DEALS, check_all
from arena.tournament.runner import Runner

_SECONDS = 5.0
"""A slow bot is checked on fewer deals, so that its answer comes in about this time."""


def check(league: League, plan: Plan, catalog: Catalog, runner: Runner, version: Version) -> None:
    name = league.value("SELECT name FROM members WHERE id = ?", version.member)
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
    deal_seconds = sum(trial.game_seconds * seats[v] for v, trial in probed.trials.items())
    deals = max(2, min(DEALS, int(_SECONDS / max(deal_seconds, 1e-6))))
    [report] = check_all(runner, catalog, [entrant], plan.variants, deals)
    if not report.passed:
        return versions.fail(league, version, report)
    _fill_fingerprints(league, version.member)
    return versions.admit(
        league, version, entrant.hash, fingerprint_of(entrant), probed.trials, report
    )


def _fill_fingerprints(league: League, member: int) -> None:
    """Work out again those that a migration cleared, because it changed how they are made."""
    query = "SELECT id, file FROM versions WHERE member = ? AND player AND fingerprint = ''"
    for id, file in league.sql(query, member).fetchall():
        with suppress(Unusable):
            found = fingerprint_of(read_upload(versions.path_of(league, id, file), ""))
            league.sql("UPDATE versions SET fingerprint = ? WHERE id = ?", found, id)
