"""A league's grade sheet, from the finals of its contests."""

import shlex

from arena.errors import InputError
from arena.league import contests, entrants, members
from arena.league.contests import Contest
from arena.league.final import entrants_in, finished_final
from arena.league.store import League
from arena.results.grades import Grade, Mark, grade_sheet, marks_of


def league_grades(league: League, name: str | None = None) -> list[Grade]:
    """Grade every member by the contest with this `name`, or else by all of them.

    Raises InputError unless their finals are finished.
    """
    listed, graded = contests.listed(league), members.competing(league)
    chosen = [contests.called(listed, name)] if name else listed
    marks = [_marks(contest, graded) for contest in chosen]
    return grade_sheet([m.on_roster for m in graded], list(map(_heading, chosen)), marks)


def _heading(contest: Contest) -> str:
    return contest.name or "league"


def _marks(contest: Contest, graded: list[members.Member]) -> dict[int, Mark]:
    """By their index in `graded`, the mark of each member who has an entry."""
    final = finished_final(contest)
    if final is None:
        if contest.final_has_begun:
            advice = "which is not finished. Finish it"
        else:
            advice = "which has not been played. Close the entries and play it"
        whose = f"the final of {contest.name}" if contest.name else "the league's final"
        flags = [
            "--data",
            str(contest.league.path),
            *["--contest", contest.name] * bool(contest.name),
        ]
        raise InputError(
            f"grades come from {whose}, {advice} with: arena league final {shlex.join(flags)}"
        )
    bots = {entrant.id: bot for bot, entrant in entrants_in(contest, final.manifest).items()}
    own = (entrants.of_member(contest, member).id for member in graded)
    entries = {index: [bots[id]] for index, id in enumerate(own) if id in bots}
    return marks_of(final, _heading(contest), entries)
