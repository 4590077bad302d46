"""The final, a round-robin of the entries as they stand on a new secret seed."""

import time
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any

from msgspec import structs

from arena.config.catalog import Catalog, Listing
from arena.config.plan import Plan, read_contests
from arena.engine.resume import require_resumable
from arena.engine.tournament import OnProgress, run_plan
from arena.errors import ArenaError, InputError, Warn
from arena.formats.round_robin import RoundRobin
from arena.league import contests, entrants, members, versions
from arena.league.contests import Contest
from arena.league.entrants import Entrant
from arena.league.opening import require_same_game, require_sandbox, settings_of
from arena.league.store import League, Refused, as_json
from arena.league.teams import regroup
from arena.league.uploads import check, read_entry, sandboxed_runner
from arena.results.folder import MANIFEST, STANDINGS, read_manifest
from arena.results.manifest import Manifest
from arena.results.public_run import PublicRun
from arena.results.run import Run
from arena.sandbox.choice import choose_sandbox
from arena.submissions.files import LeftOut, OnDisk
from arena.submissions.people import Person
from arena.submissions.submission import Submission
from arena.text import listed

_LEAGUE = "league"
"""The kind of id that ties a bot of the final to its entrant."""


def final_to_play(league: League, name: str | None) -> tuple[Contest, Plan]:
    """The contest with this `name`, or else the only one that can be meant; and its plan."""
    found = contests.listed(league)
    due = [contest for contest in found if contest.is_over and not finished_final(contest)]
    if name:
        contest = contests.called(found, name)
    elif len(found) == 1 or len(due) == 1:
        contest = (due or found)[0]
    else:
        names = listed([contest.name for contest in found], "or")
        raise InputError(f"say whose final to play, with --contest: {names}")
    _require_resumable(contest)  # which no mending of the config could change
    for plan in read_contests(Path(league.settings.config)):
        if plan.contest.name == contest.name:
            return contest, plan
    raise InputError(f"the contests in {league.settings.config} have changed; serve it again first")


def _require_resumable(contest: Contest) -> None:
    if (contest.final_folder / MANIFEST).exists():
        advice = "move that folder away and play the final again"
        require_resumable(Run(contest.final_folder), advice)


def play_final(contest: Contest, plan: Plan, progress: OnProgress, tell: Warn, **where: Any) -> Run:
    """Close the entries and play the final. Called again, it goes on where it stopped."""
    league, folder = contest.league, contest.final_folder
    remarks = contest.final_remarks if contest.final_has_begun else []

    def warn(remark: str) -> None:
        tell(remark)
        if remark not in remarks:
            remarks.append(remark)
            contest.set(final_remarks=as_json(remarks))

    _require_resumable(contest)
    require_sandbox(plan, league.path)
    require_same_game(contest, settings_of(plan))
    with league.exclusive_lock(folder.name, "the final is being played already; wait for it"):
        last = contest.last_deadline
        if not contest.final_has_begun and last and last != contest.deadline and last > time.time():
            warn(f"this ends an extension that ran until {entrants.local_time(last)}")
        if names := contest.unsettled:
            warn(f"these do not play, as nobody has said whose they are: {listed(names)}")
        with league.transaction():  # an upload is wholly before this, or is refused
            regroup(league)  # members may have come and gone under an earlier final
            versions.queue_unchecked(contest)
            contest.set(final_remarks=as_json(remarks))
            folder.mkdir(exist_ok=True)
        try:
            _check_the_last(contest, plan, warn)
            final, resume = _plan(contest, plan), (folder / MANIFEST).exists()
            return run_plan(final, out=folder, resume=resume, progress=progress, warn=warn, **where)
        except InputError:
            if not any(folder.iterdir()):  # it could not begin, so entries stay open
                folder.rmdir()
            raise
        except ArenaError as error:  # a run's own advice is --resume, which this command lacks
            raise ArenaError(
                f"the final could not finish: {error.__cause__ or error}\n"
                "Entries are closed, and the games so far are safe; begin it again to go on"
            ) from error


def want_final_if_due(contest: Contest) -> None:
    """Ask for the final once the last deadline has passed, and every entry is in.

    A deadline does so only once, so that the organiser can reopen the entries.
    """

    def due() -> float | None:
        last = contest.last_deadline
        is_new = last and last != contest.get("final_wanted_after") and contest.has_uploads
        is_due = last and is_new and time.time() > last
        return last if is_due and not (contest.unsettled or contest.awaits_download) else None

    if due():
        with contest.league.transaction():
            if last := due():
                contest.set(final_wanted=True, final_wanted_after=last)


def reopen(contest: Contest) -> None:
    """Set a final aside, in a folder beside its own, so that the entries can change again."""
    league, folder = contest.league, contest.final_folder
    with league.exclusive_lock(folder.name, "the final is being played; wait for its end"):
        if contest.final_has_begun:
            contest.set(final_wanted=False)
            contest.hold_back_final()
            names = (folder.with_name(f"{folder.name}-earlier-{number}") for number in count(1))
            folder.rename(next(name for name in names if not name.exists()))
            regroup(league)


def refuse_after_final(contest: Contest, change: str) -> None:
    """Refuse a `change` that could not reach a final which has begun."""
    if contest.final_has_begun:
        raise Refused(
            f"The final has begun, so it is too late to {change}. To reopen the entries, choose "
            "“Reopen the entries” on the organiser's page; then play the final again."
        )


def finished_final(contest: Contest) -> Run | None:
    """Open the final, if it has been played to its end."""
    folder = contest.final_folder
    if not (folder / STANDINGS).exists():
        return None
    # Release 0.2.0 did not record that a final is closed.
    return Run(folder, manifest=structs.replace(read_manifest(folder), closed=True))


def public_final(contest: Contest, final: Run, public: Mapping[int, str]) -> PublicRun:
    """Put the final under the `public` names, which are by entrant."""
    found = entrants_in(contest, final.manifest)
    names = {bot: public[entrant.id] for bot, entrant in found.items()}
    if len(found) < len(final.manifest.ids):  # so that no real name shows for want of an entrant
        names = final.manifest.aliases() | names
    return PublicRun(final, names)


def _check_the_last(contest: Contest, plan: Plan, warn: Warn) -> None:
    """Check the uploads that were still waiting when the entries closed."""
    league, names = contest.league, {e.id: e.name for e in entrants.of_contest(contest)}
    if waiting := [version for version in versions.waiting(league) if version.entrant in names]:
        catalog = Catalog(plan.plugins, drop_ins=None)
        with sandboxed_runner(plan, warn) as runner:
            for version in waiting:
                try:
                    check(league, plan, catalog, runner, version)
                except Exception as error:
                    name = names[version.entrant]
                    raise InputError(
                        f"the arena failed to check version {version.number} of {name}: {error!r}. "
                        "Try again, or remove that entry"
                    ) from error


class _Entry(Listing, frozen=True):
    """An entrant's entry. If it does not load it is left out, and no error."""

    owners: tuple[Person, ...] = ()

    @property
    def people(self) -> list[Person]:
        return list(self.owners)


def _plan(contest: Contest, plan: Plan) -> Plan:
    """Plan the final. One that has begun keeps the names that its games were played under."""
    league, folder, teams = contest.league, contest.final_folder, entrants.teams(contest)
    begun = entrants_in(contest, read_manifest(folder)) if (folder / MANIFEST).exists() else {}
    names = {entrant.id: name for name, entrant in begun.items()}
    house = {bot.name: bot for bot in plan.entrants}
    bots, left_out, entries = [], [], dict[str, Listing]()
    for entrant in sorted(entrants.of_contest(contest), key=lambda entrant: entrant.id):
        name = names.get(entrant.id, entrant.name)
        if entrant.house:
            bots += [house[name]] if entrant.playing and name in house else []
            continue
        own = versions.versions_of(league, entrant.id)
        if not (own and (entrant.id in teams or entrant.id in names)):
            continue
        version = next((version for version in own if version.id == entrant.playing), own[0])
        path = versions.path_of(league, version.id, version.file)
        source, id = f"{name}, version {version.number}", _lasting_id(league, entrant)
        owners = tuple(
            Person(name=m.on_roster.name, ids={"sid": m.on_roster.id, _LEAGUE: f"{id}-{m.id}"})
            for m in teams.get(entrant.id, ())
        )
        entries[name] = _Entry(name, source, Submission.of(OnDisk(path)), owners=owners)
        if not entrant.playing:
            left_out.append(LeftOut(name, source, versions.why_out(league, entrant)))
            continue
        bot = read_entry(league, versions.as_player(league, version.id))
        bots.append(structs.replace(bot, name=name, source=source))
    return Plan(
        name=f"{contest.title}: final",
        format=plan.format if isinstance(plan.format, RoundRobin) else RoundRobin(),
        variants=plan.variants,
        entrants=bots,
        deals=plan.deals,
        limits=plan.limits,
        isolation=choose_sandbox(plan.isolation),
        plugins=plan.plugins,
        from_folders=entries,
        people={name: entry.people for name, entry in entries.items()},
        left_out=left_out,
        closed=True,
        roster=[member.on_roster for member in members.competing(league)],
    )


def _lasting_id(league: League, entrant: Entrant) -> str:
    """An id that no roster can change, and that no entrant of another league has."""
    return members.digest(f"{league.get('secret', str)} {entrant.id}")[:16]


def entrants_in(contest: Contest, final: Manifest) -> dict[str, Entrant]:
    """Find the entrant behind each bot of the final, by the name that it has there."""
    everyone = entrants.of_contest(contest)
    by_id = {_lasting_id(contest.league, entrant): entrant for entrant in everyone}
    by_name = {e.name if e.house else e.name_at_upgrade: e for e in everyone}
    found = {}
    for name in final.ids:
        ids = (person.ids.get(_LEAGUE, "") for person in final.people.get(name, ()))
        if entrant := by_id.get(next(ids, "").partition("-")[0]) or by_name.get(name):
            found[name] = entrant
    return found
