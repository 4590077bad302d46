"""A league's grades, which are those of its finished final."""

import shlex

from arena.errors import InputError
from arena.league import members
from arena.league.final import finished_final
from arena.league.store import League
from arena.runs.grades import Grade, Mark, give_places, marks_of, summed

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
