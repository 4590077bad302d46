"""A league's grade sheet, from the finals and the milestones of its contests."""

from collections.abc import Callable, Sequence

from msgspec import structs

from arena.errors import InputError, Warn, ignore_warning
from arena.league import contests, entrants, intake, members, milestones, versions
from arena.league.contests import Contest
from arena.league.entrants import Entrant
from arena.league.final import entrants_in, finished_final
from arena.league.members import Member
from arena.league.store import League
from arena.league.versions import UNCHECKED
from arena.results.grades import Grade, Mark, grade_sheet, marks_of
from arena.results.milestones import excuse_in
from arena.submissions.files import NOT_IN_WASM
from arena.submissions.people import Person
from arena.text import listed, some_of


def default_item(league: League, name: str | None) -> str:
    """The heading of the marks in a gradebook, unless another is asked for."""
    return contests.called(contests.listed(league), name).name if name else league.settings.title


def league_grades(
    league: League,
    name: str | None = None,
    points: float | None = None,
    item: str = "",
    warn: Warn = ignore_warning,
    how_to_play: Callable[[Contest], str] = lambda contest: "on the organiser's page",
) -> tuple[list[Grade], list[Person]]:
    """Grade every member by the contest with this `name`, or else by all that have opened.

    Raises InputError if one has neither milestones nor a finished final.
    """
    found, graded = contests.listed(league), members.competing(league)
    chosen = [contests.called(found, name)] if name else [c for c in found if c.has_opened] or found
    marks, most, ranked = [], [], True
    for contest in chosen:
        own, out_of = _milestone_marks(contest)
        if left := contest.unsettled:
            warn(f"these entries earn nothing until you say whose they are: {some_of(left)}")
        if (scored := _final_marks(contest)) is None:
            if not out_of or points:
                raise InputError(f"{_why_no_final(contest)} {how_to_play(contest)}")
            warn(f"{contest.title} has no final yet, so these marks may still change")
            ranked = False
        for id, mark in (scored or {}).items():
            earned = own.get(id, mark)
            status = "unsettled" if earned.status == "unsettled" else mark.status
            cause = earned.cause if status == "unsettled" else mark.cause
            own[id] = structs.replace(
                mark, status=status, cause=cause, met=earned.met, points=earned.points
            )
        marks.append(_by_member(contest, graded, own))
        most.append(out_of)
    people, names = [member.on_roster for member in graded], list(map(_heading, chosen))
    sheet = grade_sheet(
        people, names, marks, milestones=most, points=points, item=item, ranked=ranked
    )
    return sheet, people


def _heading(contest: Contest) -> str:
    return contest.name or "league"


def _why_no_final(contest: Contest) -> str:
    if contest.final_has_begun:
        advice = "which is not finished. Finish it"
    else:
        advice = "which has not been played. Close the entries and play it"
    whose = f"the final of {contest.name}" if contest.name else "the league's final"
    return f"grades come from {whose}, {advice}"


def _final_marks(contest: Contest) -> dict[int, Mark] | None:
    """By entrant, its score in the final. None until that is finished."""
    if (final := finished_final(contest)) is None:
        return None
    found = entrants_in(contest, final.manifest)
    entries = {entrant.id: [bot] for bot, entrant in found.items() if not entrant.house}
    return marks_of(final, _heading(contest), entries)


def _milestone_marks(contest: Contest) -> tuple[dict[int, Mark], float]:
    """By entrant, what its milestones earn; and the most that they can."""
    if not contest.milestones:
        return {}, 0
    league, verdicts, marks = contest.league, milestones.by_entrant(contest), {}
    waiting = {version.entrant for version in versions.waiting(league)}
    if not contest.final_has_begun:  # which checks them again
        latest = versions.latest_of_each(contest).values()
        waiting |= {v.entrant for v in latest if v.status == "failed" and v.check == UNCHECKED}
    for entrant in entrants.of_contest(contest):
        mark = Mark(_heading(contest), "played", "", bot=entrant.name)
        own = verdicts.get(entrant.id, [])
        if entrant.id in waiting or not all(verdict.is_settled for verdict in own):
            mark.status, mark.cause = "unsettled", "its milestones are not all judged yet"
        elif excuse := excuse_in(own):
            mark.status, mark.cause = "unsettled", excuse
        elif own:
            mark.met = [verdict.milestone for verdict in own if verdict.is_met]
            mark.points = sum(verdict.points for verdict in own)
        elif cause := versions.why_out(league, entrant):
            mark.status, mark.cause = "unsettled" if NOT_IN_WASM in cause else "left out", cause
        else:
            continue
        marks[entrant.id] = mark
    return marks, sum(milestone.points for milestone in contest.milestones)


def _by_member(
    contest: Contest, graded: Sequence[Member], marks: dict[int, Mark]
) -> dict[int, Mark]:
    """By their index in `graded`, each member's mark, which is their entrant's."""
    unsettled = [leftover for leftover in intake.leftovers(contest) if not leftover.is_settled]
    teams, found = entrants.teams(contest), {}
    for index, member in enumerate(graded):
        entrant = entrants.of_member(contest, member)
        team = {other.id for other in teams[entrant.id]}
        mark = marks.get(entrant.id, Mark(_heading(contest)))
        if names := [one.name for one in unsettled if team.intersection(one.candidates)]:
            cause = f"say on the organiser's page whose entry this is: {listed(names)}"
            mark = structs.replace(mark, status="unsettled", cause=cause)
        name = entrant.name if entrant.is_team else ""
        found[index] = structs.replace(mark, team=name, late=_is_late(contest.league, entrant))
    return found


def _is_late(league: League, entrant: Entrant) -> bool:
    """Whether a course system says so of the version that plays, or else of the latest."""
    own = versions.versions_of(league, entrant.id)
    return next((v.late for v in own if entrant.playing in (v.id, None)), False)
