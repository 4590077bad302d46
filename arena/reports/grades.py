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
        headers = ["id", "name", "status", "cause", "place", "score", "games", "forfeits"]
        rows: list[list[Cell]] = [
            [
                *(grade.id, grade.name, grade.status, grade.cause, grade.place, grade.score),
                sum(mark.games for mark in grade.runs),
                sum(mark.forfeits for mark in grade.runs),
                *(mark.score for mark in grade.runs[: len(runs)]),
            ]
            for grade in grades
        ]
        return render([TextTable([*headers, *(f"score {run}" for run in runs)], rows)], style)

    runs = runs if len(runs) <= _MOST_RUN_COLUMNS or style is Style.MARKDOWN else []
    in_order = sorted(grades, key=lambda grade: (grade.place is None, grade.place, grade.status))
    rows = [
        [
            *(grade.place, grade.name, grade.id, grade.status, f"{grade.score:.1%}"),
            *(f"{m.score:.1%}" if m.games else "–" for m in grade.runs[: len(runs)]),
        ]
        for grade in in_order
    ]
    statuses = Counter(grade.status for grade in in_order)
    notes = [
        ", ".join(f"{number:,} {status}" for status, number in statuses.items()) + ".",
        "A score is the share of games won. A draw counts half, and a forfeited game nothing.",
    ]
    if grades and len(grades[0].runs) > 1:
        notes.append("It is the mean over the runs, and a run without games counts as 0.")
    headers = ["Place", "Name", "Id", "Status", "Score", *(shorten(run, 10) for run in runs)]
    tables = [TextTable(headers, rows, notes=notes, left=(1, 2, 3), whole=(3,))]
    if causes := [[grade.name, grade.cause] for grade in in_order if grade.cause]:
        tables.append(TextTable(["Name", "Cause"], causes, left=(0, 1)))
    return render(tables, style, grades)
