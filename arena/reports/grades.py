"""Grades as a table, as CSV, or as the file that a course system's gradebook imports."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence

from arena.errors import InputError, Warn, ignore_warning
from arena.reports.tables import Cell, Style, TextTable, csv_cell, render
from arena.results.grades import Grade, existing_item
from arena.submissions.people import Person
from arena.submissions.roster import item_in
from arena.text import listed, shorten, some_of

GRADEBOOKS = {
    "canvas": {"id": "ID"},
    "moodle": {"email": "Email address", "idnumber": "ID number", "username": "Username"},
    "blackboard": {"username": "Username"},
    "brightspace": {"orgdefinedid": "OrgDefinedId", "username": "Username"},
}
"""The kinds of column by which each knows a person, with their English headings. One will do."""

_MOST_RUN_COLUMNS = 4
_MOODLES_MOST = 100
# Canvas takes a column with such a heading for one of its own, and imports nothing from it.
_CANVAS_KEEPS = re.compile(
    r"(Current|Final) (Score|Points|Grade)|Override (Score|Grade)|^(Student|ID|Section)$"
)

_Table = list[list[str]]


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
        headers += _headings(runs)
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


def _headings(runs: Sequence[str]) -> list[str]:
    """Short ones for the runs' columns. Names that begin alike give way to numbers."""
    short = [shorten(run, 10) for run in runs]
    return short if len(set(short)) == len(runs) else [f"Run {n + 1}" for n in range(len(runs))]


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


def grade_file(
    grades: Sequence[Grade],
    people: Sequence[Person],
    format: str,
    item: str,
    warn: Warn = ignore_warning,
) -> bytes:
    """The file for `format`, which is `csv` or one of GRADEBOOKS. Its marks are headed `item`.

    `people` are those who were graded, in any order. Raises InputError if the gradebook could
    not know one of them.
    """
    if format == "csv":  # without the byte-order mark, Excel garbles accents
        return (render_grades(grades, Style.CSV) + "\n").encode("utf-8-sig")
    if not (grades and item.strip()):
        raise InputError("the gradebook's item needs a name" if grades else "nobody is graded")
    by_id = {person.id: person for person in people}
    people = [by_id.get(grade.id, Person(grade.id, grade.name)) for grade in grades]
    keys = _keys(people, format)
    heading, possible = existing_item(people, item)
    out_of = grades[0].out_of
    if possible and possible != out_of:
        warn(f"{heading} is out of {possible:g} in the gradebook, and these marks of {out_of:g}")
    items = [(item_in(each) or [each])[0] for each in people[0].items]
    if not heading and (items or format == "blackboard"):
        warn(
            f"the roster has no item {item!r}, so {format.title()} will add one"
            + ", as text" * (format == "blackboard")
            + (f". To fill in {some_of(items, 'or')}, give that as the item" if items else "")
        )
    if blank := [f"{grade.name} ({grade.cause})" for grade in grades if grade.points is None]:
        warn(f"left blank, as they are unsettled: {some_of(blank)}")
    marks = ["" if grade.points is None else _number(grade.points) for grade in grades]

    if format == "canvas":
        if _CANVAS_KEEPS.search(item):
            raise InputError(
                f"Canvas imports no column called {item!r}; give the item another name"
            )
        table = _canvas(people, heading or item, _number(possible or out_of), marks)
    elif format == "brightspace":
        name, _ = item_in(heading) or (item, 0)
        own = f"{name} Points Grade"
        table = _columns(people, keys, heading if heading.startswith(own) else own, marks)
        table[0][: len(keys)] = [GRADEBOOKS[format][kind] for kind in keys]
        table = [[*table[0], "End-of-Line Indicator"], *([*row, "#"] for row in table[1:])]
    elif format == "moodle":
        if out_of > _MOODLES_MOST:
            warn(f"Moodle takes no mark over {_MOODLES_MOST}, unless its administrator allows it")
        table = [row for row in _columns(people, keys, item, marks) if row[-1]]
    else:
        table = _columns(people, keys, heading or item, marks)

    text = io.StringIO()
    csv.writer(
        text, quoting=csv.QUOTE_ALL if format == "blackboard" else csv.QUOTE_MINIMAL
    ).writerows(map(csv_cell, row) for row in table)
    return text.getvalue().encode()


def _keys(people: Sequence[Person], format: str) -> list[str]:
    """The kinds of column that the gradebook goes by, and that everyone has."""
    wanted = GRADEBOOKS[format]
    without = {kind: [one.name for one in people if not _cell(one, kind)] for kind in wanted}
    if keys := [kind for kind in wanted if not without[kind]]:
        return keys
    fewest = min(without.values(), key=len)
    column = listed(list(wanted.values()), "or")
    if format == "canvas":
        column += " (beside Student and Section)"
    lack, advice = "no such column", ""
    if len(fewest) < len(people):
        lack, advice = f"none for {some_of(fewest)}", ". Remove anyone who is not in it"
    raise InputError(
        f"{format.title()} knows people by {column}, and the roster has {lack}. Export the "
        f"gradebook from {format.title()}, and use that file as the roster{advice}"
    )


def _canvas(people: Sequence[Person], heading: str, possible: str, marks: list[str]) -> _Table:
    has_sis = all({"sisuserid", "sisloginid"} <= person.cells.keys() for person in people)
    kinds = ["id", *["sisuserid", "sisloginid"] * has_sis, "section"]
    return [
        ["Student", "ID", *["SIS User ID", "SIS Login ID"] * has_sis, "Section", heading],
        ["Points Possible", *[""] * len(kinds), possible],
        *([one.name, *(_cell(one, k) for k in kinds), mark] for one, mark in zip(people, marks)),
    ]


def _columns(people: Sequence[Person], keys: list[str], heading: str, marks: list[str]) -> _Table:
    """The keys under the roster's own headings, which are in the gradebook's language."""
    return [
        [*(people[0].cells[kind][0] for kind in keys), heading],
        *([*(_cell(one, kind) for kind in keys), mark] for one, mark in zip(people, marks)),
    ]


def _cell(person: Person, kind: str) -> str:
    return person.cells[kind][1] if kind in person.cells else ""


def _number(points: float) -> str:
    return f"{points:.2f}".rstrip("0").removesuffix(".")
