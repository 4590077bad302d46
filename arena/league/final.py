"""The final, a round-robin of the entries as they stand on a new secret seed, and its grades."""

import shlex
from pathlib import Path

from msgspec import structs

from arena.config.catalog import Catalog, Listing
from arena.config.plan import Plan, read_plan
from arena.engine.runner import Runner, Warn
from arena.engine.tournament import OnProgress, run_plan
from arena.errors import ArenaError, InputError
from arena.formats.round_robin import RoundRobin
from arena.league import members, versions
from arena.league.members import Member
from arena.league.opening import require_same_game, require_sandbox, terms_of
from arena.league.store import FINAL, League, Refused
from arena.league.uploads import check, read_entry
from arena.results.folder import MANIFEST, STANDINGS, read_manifest
from arena.results.grades import Grade, Mark, give_places, marks_of, summed
from arena.results.manifest import LeftOut
from arena.results.public_run import PublicRun
from arena.results.run import Run
from arena.submissions.files import OnDisk
from arena.submissions.people import Person
from arena.submissions.submission import Submission


def play_final(
    league: League, workers: int | None, cluster: str | None, progress: OnProgress, warn: Warn
) -> Run:
    """Called again, it goes on where it stopped."""
    plan = read_plan(Path(league.terms.config))
    require_sandbox(plan, league.path)
    require_same_game(league, terms_of(plan))
    folder = league.path / FINAL
    with league.alone("final", "the final is being played already; wait for it"):
        with league.transaction():  # an upload is wholly before this, or is refused
            versions.queue_unchecked(league)
            folder.mkdir(exist_ok=True)
        try:
            _check_the_last(league, plan, warn)
            return run_plan(
                _plan(league, plan),
                out=folder,
                workers=workers,
                resume=(folder / MANIFEST).exists(),
                cluster=cluster,
                progress=progress,
                warn=warn,
            )
        except InputError:
            if not any(folder.iterdir()):  # it could not begin, so entries stay open
                folder.rmdir()
            raise
        except ArenaError as error:  # a run's own advice is --resume, which this command lacks
            raise ArenaError(
                f"the final could not finish: {error.__cause__ or error}\n"
                "Entries are closed, and the games so far are safe; give the same command to go on"
            ) from error


def _check_the_last(league: League, plan: Plan, warn: Warn) -> None:
    if waiting := versions.waiting(league):
        catalog = Catalog(plan.plugins, drop_ins=None)
        with Runner("sandbox", warn, plan.limits) as runner:
            for version in waiting:
                try:
                    check(league, plan, catalog, runner, version)
                except Exception as error:
                    name = league.value("SELECT name FROM members WHERE id = ?", version.member)
                    raise InputError(
                        f"the arena failed to check version {version.number} of {name}: {error!r}. "
                        "Try again, or remove that entry"
                    ) from error


class _Entry(Listing, frozen=True):
    """As a member's, it is left out if it does not load, and the grades know whose it is."""

    id: str = ""

    @property
    def people(self) -> list[Person]:
        return [Person(name=self.name, ids={"sid": self.id})]


def _plan(league: League, plan: Plan) -> Plan:
    house = {entrant.name: entrant for entrant in plan.entrants}
    everyone = members.everyone(league)
    entrants, left_out, entries = [], [], dict[str, Listing]()
    for member in everyone:
        name = member.name
        if member.role == "house" and member.playing and name in house:
            entrants.append(house[name])
        own = versions.versions_of(league, member.id) if member.role == "member" else []
        if not own:
            continue
        version = next((version for version in own if version.id == member.playing), own[0])
        path = versions.path_of(league, version.id, version.file)
        source = f"{name}, version {version.number}"
        entries[name] = _Entry(name, source, Submission.of(OnDisk(path)), id=member.on_roster.id)
        if not member.playing:
            left_out.append(LeftOut(name, source, versions.why_out(league, member)))
            continue
        entrant = read_entry(league, versions.as_player(league, version.id))
        entrants.append(structs.replace(entrant, source=source))
    return Plan(
        name=f"{league.terms.title}: final",
        format=plan.format if isinstance(plan.format, RoundRobin) else RoundRobin(),
        variants=plan.variants,
        entrants=entrants,
        deals=plan.deals,
        limits=plan.limits,
        isolation="sandbox",
        plugins=plan.plugins,
        from_folders=entries,
        left_out=left_out,
        closed=True,
        roster=[member.on_roster for member in everyone if member.role == "member"],
    )


def refuse_after_final(league: League, change: str) -> None:
    """For a change that could not reach a final which has begun."""
    if league.is_frozen:
        raise Refused(
            f"The final has begun, so it is too late to {change}. To reopen the entries, move "
            f"the folder `{FINAL}` out of the league's folder; then play the final again."
        )


def finished_final(league: League) -> Run | None:
    """Open the final, if it has been played to its end."""
    folder = league.path / FINAL
    if not (folder / STANDINGS).exists():
        return None
    # Release 0.2.0 did not record that a final is closed.
    return Run(folder, manifest=structs.replace(read_manifest(folder), closed=True))


def members_in(league: League, final: Run) -> dict[str, Member]:
    """Who is behind each bot of the final, by the name that the bot had there."""
    return {member.name: member for member in members.everyone(league)}


def public_final(league: League, final: Run) -> PublicRun:
    """Put the final under the names that spectators see today."""
    public = members.public_names(league)
    return PublicRun(final, {bot: public[m.id] for bot, m in members_in(league, final).items()})


_RUN = "league"


def league_grades(league: League) -> list[Grade]:
    """A row for every member. The final names each bot after its member, so none is guessed."""
    final = finished_final(league)
    if final is None:
        if league.is_frozen:
            advice = "which is not finished. Finish it"
        else:
            advice = "which has not been played. Close the entries and play it"
        raise InputError(
            f"grades come from the league's final, {advice} with: "
            f"arena league final --data {shlex.quote(str(league.path))}"
        )
    marks = marks_of(final, _RUN)
    grades = [
        summed(member.on_roster, [marks.get(member.name, Mark(_RUN))])
        for member in members.everyone(league)
        if member.role == "member"
    ]
    give_places(grades)
    return grades
