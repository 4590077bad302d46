"""The final, a round-robin of the entries as they stand on a new secret seed, and its grades."""

import shlex
from pathlib import Path

from msgspec import structs

from arena.config.catalog import Catalog, Listing
from arena.config.plan import Plan, read_plan
from arena.engine.resume import require_resumable
from arena.engine.runner import Runner
from arena.engine.tournament import OnProgress, run_plan
from arena.errors import ArenaError, InputError, Warn
from arena.formats.round_robin import RoundRobin
from arena.league import members, versions
from arena.league.members import Member
from arena.league.opening import require_same_game, require_sandbox, settings_of
from arena.league.store import FINAL, League, Refused
from arena.league.uploads import check, read_entry
from arena.results.folder import MANIFEST, STANDINGS, read_manifest
from arena.results.grades import Grade, grade_sheet, marks_of
from arena.results.manifest import Manifest
from arena.results.public_run import PublicRun
from arena.results.run import Run
from arena.submissions.files import LeftOut, OnDisk
from arena.submissions.people import Person
from arena.submissions.submission import Submission

_LEAGUE = "league"
"""The kind of id that ties an entrant to its member, and the run's name on the grade sheet."""


def play_final(
    league: League, workers: int | None, cluster: str | None, progress: OnProgress, warn: Warn
) -> Run:
    """Close the entries and play the final. Called again, it goes on where it stopped."""
    folder = league.path / FINAL
    if (folder / MANIFEST).exists():
        require_resumable(Run(folder), "move that folder away and play the final again")
    plan = read_plan(Path(league.settings.config))
    require_sandbox(plan, league.path)
    require_same_game(league, settings_of(plan))
    with league.exclusive_lock("final", "the final is being played already; wait for it"):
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


def refuse_after_final(league: League, change: str) -> None:
    """Refuse a `change` that could not reach a final which has begun."""
    if league.final_has_begun:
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


def public_final(league: League, final: Run) -> PublicRun:
    """Put the final under the names that spectators see today."""
    public, found = members.public_names(league), _members_in(league, final.manifest)
    names = {bot: public[member.id] for bot, member in found.items()}
    if len(found) < len(final.manifest.ids):  # so that no real name shows for want of a member
        names = final.manifest.aliases() | names
    return PublicRun(final, names)


def league_grades(league: League) -> list[Grade]:
    """Grade every member by the final. Raises InputError unless that is finished."""
    final = finished_final(league)
    if final is None:
        if league.final_has_begun:
            advice = "which is not finished. Finish it"
        else:
            advice = "which has not been played. Close the entries and play it"
        raise InputError(
            f"grades come from the league's final, {advice} with: "
            f"arena league final --data {shlex.quote(str(league.path))}"
        )
    graded = [member for member in members.everyone(league) if member.role == "member"]
    bots = {member.id: bot for bot, member in _members_in(league, final.manifest).items()}
    entries = {index: [bots[m.id]] for index, m in enumerate(graded) if m.id in bots}
    people = [member.on_roster for member in graded]
    return grade_sheet(people, [_LEAGUE], [marks_of(final, _LEAGUE, entries)])


def _check_the_last(league: League, plan: Plan, warn: Warn) -> None:
    """Check the uploads that were still waiting when the entries closed."""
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
    """A member's entry. If it does not load it is left out, and no error."""

    owner: Person = Person()

    @property
    def people(self) -> list[Person]:
        return [self.owner]


def _plan(league: League, plan: Plan) -> Plan:
    """Plan the final. One that has begun keeps the names that its games were played under."""
    folder, everyone = league.path / FINAL, members.everyone(league)
    begun = _members_in(league, read_manifest(folder)) if (folder / MANIFEST).exists() else {}
    names = {member.id: name for name, member in begun.items()}
    house = {entrant.name: entrant for entrant in plan.entrants}
    entrants, left_out, entries = [], [], dict[str, Listing]()
    for member in everyone:
        name = names.get(member.id, member.name)
        if member.role == "house" and member.playing and name in house:
            entrants.append(house[name])
        own = versions.versions_of(league, member.id) if member.role == "member" else []
        if not own:
            continue
        version = next((version for version in own if version.id == member.playing), own[0])
        path = versions.path_of(league, version.id, version.file)
        source = f"{name}, version {version.number}"
        ids = {"sid": member.on_roster.id, _LEAGUE: _lasting_id(league, member)}
        owner = Person(name=member.on_roster.name, ids=ids)
        entries[name] = _Entry(name, source, Submission.of(OnDisk(path)), owner=owner)
        if not member.playing:
            left_out.append(LeftOut(name, source, versions.why_out(league, member)))
            continue
        entrant = read_entry(league, versions.as_player(league, version.id))
        entrants.append(structs.replace(entrant, name=name, source=source))
    return Plan(
        name=f"{league.settings.title}: final",
        format=plan.format if isinstance(plan.format, RoundRobin) else RoundRobin(),
        variants=plan.variants,
        entrants=entrants,
        deals=plan.deals,
        limits=plan.limits,
        isolation="sandbox",
        plugins=plan.plugins,
        from_folders=entries,
        people={name: entry.people for name, entry in entries.items()},
        left_out=left_out,
        closed=True,
        roster=[member.on_roster for member in everyone if member.role == "member"],
    )


def _lasting_id(league: League, member: Member) -> str:
    """An id that no roster can change, and that no member of another league has."""
    return members.digest(f"{league.get('secret', str)} {member.id}")[:16]


def _members_in(league: League, final: Manifest) -> dict[str, Member]:
    """Find who is behind each entrant of the final, by the name that it has there."""
    everyone = members.everyone(league)
    by_id = {_lasting_id(league, member): member for member in everyone}
    by_name = {m.name if m.role == "house" else m.name_at_upgrade: m for m in everyone}
    found = {}
    for name in final.ids:
        ids = (person.ids.get(_LEAGUE, "") for person in final.people.get(name, ()))
        if member := by_id.get(next(ids, "")) or by_name.get(name):
            found[name] = member
    return found
