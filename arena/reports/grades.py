"""The grade sheet."""

from collections import Counter
from collections.abc import Sequence

from arena.reports.tables import Cell, Style, TextTable, render
from arena.results.grades import Grade
from arena.text import shorten

_MOST_RUN_COLUMNS = 4


def render_grades(grades: Sequence[Grade], style: Style) -> str:
    """CSV and JSON keep the roster's order, to go beside a gradebook. A table is by place."""
    runs = [mark.run for mark in grades[0].runs] if grades and len(grades[0].runs) > 1 else []
    if style is Style.CSV:
        return render([_spreadsheet(grades, runs)], style)

    runs = runs if len(runs) <= _MOST_RUN_COLUMNS or style is Style.MARKDOWN else []
    in_order = sorted(grades, key=lambda g: (g.place is None, g.place, -(g.points or 0), _team(g)))
    met = list(dict.fromkeys(name for grade in in_order for name in _met(grade)))
    numbers = [sorted(met.index(name) + 1 for name in _met(grade)) for grade in in_order]
    columns: dict[str, list[Cell]] = {
        "Place": [grade.place for grade in in_order],
        "Name": [grade.name for grade in in_order],
        "Id": [grade.id for grade in in_order],
        "Team": [_team(grade) for grade in in_order],
        "Status": [grade.status + ", late" * _is_late(grade) for grade in in_order],
        "Score": ["" if grade.score is None else f"{grade.score:.1%}" for grade in in_order],
        "Met": [", ".join(map(str, own)) for own in numbers],
        "Points": ["" if grade.points is None else f"{grade.points:.2f}" for grade in in_order],
    }
    columns = {heading: cells for heading, cells in columns.items() if any(cells)}
    headers, cells = list(columns), list(columns.values())
    notes = _notes(in_order)
    if met:
        notes.append(f"Milestones met: {'; '.join(f'{n} is {m}' for n, m in enumerate(met, 1))}.")
    if "Score" in columns:
        headers += [shorten(run, 10) for run in runs]
        for marks in list(zip(*(grade.runs for grade in in_order)))[: len(runs)]:
            cells.append([f"{mark.score:.1%}" if mark.games else "–" for mark in marks])
    left = [i for i, heading in enumerate(columns) if heading not in ("Place", "Score", "Points")]
    whole = [i for i, heading in enumerate(columns) if heading == "Status"]
    tables = [TextTable(headers, list(zip(*cells)), notes=notes, left=left, whole=whole)]
    # A team is listed once, and each of two namesakes.
    causes = {
        (_team(g) or g.id, g.cause): [_team(g) or g.name, g.cause] for g in in_order if g.cause
    }
    if causes:
        tables.append(TextTable(["Name", "Cause"], list(causes.values()), left=(0, 1)))
    return render(tables, style, grades)


def _spreadsheet(grades: Sequence[Grade], runs: Sequence[str]) -> TextTable:
    headers = ["id", "name", "status", "cause", "place", "score", "games", "forfeits"]
    headers += [*(f"score {run}" for run in runs), "team", "late", "milestones", "points"]
    rows: list[list[Cell]] = [
        [
            *(grade.id, grade.name, grade.status, grade.cause, grade.place, grade.score),
            sum(mark.games for mark in grade.runs),
            sum(mark.forfeits for mark in grade.runs),
            *(None if grade.score is None else mark.score for mark in grade.runs[: len(runs)]),
            *(_team(grade), "late" * _is_late(grade), "; ".join(_met(grade)), grade.points),
        ]
        for grade in grades
    ]
    return TextTable(headers, rows)


def _notes(grades: Sequence[Grade]) -> list[str]:
    if not grades:
        return []
    statuses = Counter(grade.status for grade in grades)
    notes = [
        ", ".join(f"{number:,} {status}" for status, number in statuses.items())
        + f". Points are out of {grades[0].out_of:g}."
    ]
    if grades[0].score is not None:
        notes.append(
            "A score is the share of games won. A draw counts half, and a forfeited game nothing."
        )
        if any(mark.by_points for grade in grades for mark in grade.runs):
            notes[-1] = (
                "Where a variant is ranked by points, a score is a bot's mean points as a share of "
                "the best bot's. Elsewhere it is the share of games won."
            )
        if len(grades[0].runs) > 1:
            notes.append("It is the mean over the runs, and a run without games counts as 0.")
    return notes


def _team(grade: Grade) -> str:
    return "; ".join(dict.fromkeys(mark.team for mark in grade.runs if mark.team))


def _is_late(grade: Grade) -> bool:
    return any(mark.late for mark in grade.runs)


def _met(grade: Grade) -> list[str]:
    several = len(grade.runs) > 1
    return [f"{mark.run}: " * several + name for mark in grade.runs for name in mark.met]
