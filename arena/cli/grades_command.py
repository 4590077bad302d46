"""`arena grades`: a row for each person, to read or to import into a gradebook."""

from pathlib import Path
from typing import Annotated

import typer

from arena.errors import InputError
from arena.reports.tables import Style
from arena.terminal import (
    FormatFlag,
    PluginFlag,
    warn,
)


def grades(
    runs: Annotated[
        list[Path],
        typer.Argument(metavar="RUN...", help="A run's folder, one for each week, or a league's."),
    ],
    roster: Annotated[
        Path | None,
        typer.Option(
            "--roster",
            metavar="FILE",
            help="A class list, as CSV, to use in place of the runs' own.",
        ),
    ] = None,
    plugins: PluginFlag = None,
    style: FormatFlag = Style.TABLE,
) -> None:
    """Print a score for each person, whether or not they played."""
    from arena.league.store import is_league, opened
    from arena.reports.grades import render_grades
    from arena.results.grades import grade
    from arena.results.run import Run
    from arena.submissions.roster import read_roster

    if league := next(filter(is_league, runs), None):
        from arena.league.grades import league_grades

        if roster or len(runs) > 1:
            raise InputError(f"a league is graded by itself; with others, name {league / 'final'}")
        with opened(league) as own:
            print(render_grades(league_grades(own), style))
        return
    weeks = [Run(run, plugins or ()) for run in runs]
    if len({run.path.resolve() for run in weeks}) < len(weeks):
        raise InputError("a run is named twice, and would count double")
    found = grade(weeks, read_roster(roster) if roster else None, warn)
    if not found:
        raise InputError("there is nobody to grade: no submission was entered, and no roster")
    print(render_grades(found, style))
