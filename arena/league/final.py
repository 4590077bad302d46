"""The final, a round-robin of the entries as they stand on a new secret seed, and its grades."""

import shlex
from collections.abc import Mapping
from pathlib import Path

from msgspec import structs

from arena.config.catalog import Catalog, Listing
from arena.config.plan import Plan, read_plan
from arena.engine.runner import Runner, Warn
from arena.engine.tournament import OnProgress, run_plan
from arena.errors import ArenaError, InputError
from arena.formats.base import Outcome
from arena.formats.round_robin import RoundRobin
from arena.league import members, versions
from arena.league.opening import require_same_game, require_sandbox, terms_of
from arena.league.store import FINAL, League, Refused
from arena.league.uploads import check, read_entry
from arena.results.folder import MANIFEST, STANDINGS
from arena.results.grades import Grade, Mark, give_places, marks_of, summed
from arena.results.log import RawGame
from arena.results.manifest import LeftOut
from arena.results.run import Run
from arena.results.schedule import Walk
from arena.results.scoring import build_standings
from arena.results.standings import Standings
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
        return [Person(self.name, {"sid": self.id})]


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
    folder = league.path / FINAL
    return Run(folder) if (folder / STANDINGS).exists() else None


def full_standings(run: Run) -> Standings:
    """The final's standings for the organiser, with real names and the causes of faults."""
    games = (game for _, game in run.counted(RawGame))
    return build_standings(run.manifest, games, run.walk, closed=True)


def final_standings(run: Run, names: Mapping[str, str]) -> Standings:
    """Worked out again under other `names`, so that no sentence has a bot's own."""
    old = run.manifest
    manifest = structs.replace(
        old,
        left_out=[],
        bots=[structs.replace(bot, name=names[bot.name]) for bot in old.bots],
        variants=[
            structs.replace(variant, bots=[names[bot] for bot in variant.bots], probe={})
            for variant in old.variants
        ],
    )
    games = (
        structs.replace(game, bots=tuple(names[bot] for bot in game.bots))
        for _, game in run.counted(RawGame)
    )
    return build_standings(manifest, games, lambda *_: Walk(Outcome()), closed=True)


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
