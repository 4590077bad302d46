"""`arena grades`: a row for each person, to read or to import into a gradebook."""

import math
import shlex
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from arena.errors import InputError
from arena.reports.tables import Style
from arena.terminal import ContestFlag, PluginFlag, argument, option, warn


class Sheet(StrEnum):
    """Every `Style`, and the gradebooks."""

    TABLE = "table"
    MARKDOWN = "markdown"
    CSV = "csv"
    JSON = "json"
    CANVAS = "canvas"
    MOODLE = "moodle"
    BLACKBOARD = "blackboard"
    BRIGHTSPACE = "brightspace"


def grades(
    runs: Annotated[
        list[Path], argument("RUN...", "A run's folder, one for each week, or a league's.")
    ],
    roster: Annotated[
        Path | None,
        option("--roster FILE", "A class list, as CSV, to use in place of the runs' own."),
    ] = None,
    points: Annotated[
        float | None,
        option(
            "--points N", "What a score of 100% earns, beside any milestones. Without those, 100."
        ),
    ] = None,
    item: Annotated[
        str | None, option("--item NAME", "The gradebook's column. By default, the run's name.")
    ] = None,
    contest: ContestFlag = None,
    plugins: PluginFlag = None,
    format: Annotated[
        Sheet,
        option(
            "--format FORMAT",
            "Print as a table, as markdown, csv or json, or as a file to import into canvas, "
            "moodle, blackboard or brightspace.",
        ),
    ] = Sheet.TABLE,
) -> None:
    """Print a mark for each person, whether or not they played."""
    from arena.league.store import is_league, opened
    from arena.reports.gradebooks import grade_file
    from arena.reports.grades import render_grades
    from arena.results.grades import grade
    from arena.results.run import Run
    from arena.submissions.roster import read_roster

    if points is not None and not (math.isfinite(points) and points >= 0):
        raise InputError(f"--points must be 0 or more, not {points:g}")
    if league := next(filter(is_league, runs), None):
        from arena.league.contests import Contest
        from arena.league.grades import default_item, league_grades

        def how_to_play(due: Contest) -> str:
            flags = ["--data", str(league), *["--contest", due.name] * bool(due.name)]
            return f"with: arena league final {shlex.join(flags)}"

        if roster or len(runs) > 1:
            raise InputError(f"a league is graded by itself; with others, name {league / 'final'}")
        with opened(league) as own:
            item = default_item(own, contest) if item is None else item
            found, people = league_grades(own, contest, points, item, warn, how_to_play)
    elif contest:
        raise InputError(f"--contest is for a league, and {runs[0]} is none")
    else:
        item = " + ".join(run.resolve().name for run in runs) if item is None else item
        weeks = [Run(run, plugins or ()) for run in runs]
        if len({run.path.resolve() for run in weeks}) < len(weeks):
            raise InputError("a run is named twice, and would count double")
        listed = read_roster(roster, warn) if roster else None
        found, people = grade(weeks, listed, warn, points, item)
        if not found:
            raise InputError("there is nobody to grade: no submission was entered, and no roster")
    if format in (Sheet.TABLE, Sheet.MARKDOWN, Sheet.JSON):
        print(render_grades(found, Style(format)))
    else:
        sys.stdout.buffer.write(grade_file(found, people, format.value, item, warn))
