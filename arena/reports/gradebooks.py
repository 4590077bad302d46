"""Grades as a file: plain CSV, or what a course system's gradebook imports."""

import csv
import io
import re
from collections.abc import Sequence

from arena.errors import InputError, Warn, ignore_warning
from arena.reports.grades import render_grades
from arena.reports.tables import Style, csv_cell
from arena.results.grades import Grade, existing_item
from arena.submissions.headings import item_in
from arena.submissions.people import Person
from arena.text import listed, some_of

GRADEBOOKS = {
    "canvas": {"id": "ID"},
    "moodle": {"email": "Email address", "idnumber": "ID number", "username": "Username"},
    "blackboard": {"username": "Username"},
    "brightspace": {"orgdefinedid": "OrgDefinedId", "username": "Username"},
}
"""The kinds of column by which each knows a person, with their English headings. One will do."""

_MOODLES_MOST = 100
# Canvas takes a column with such a heading for one of its own, and imports nothing from it.
_CANVAS_KEEPS = re.compile(
    r"(Current|Final) (Score|Points|Grade)|Override (Score|Grade)|^(Student|ID|Section)$"
)

_Table = list[list[str]]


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
    if blank := [grade.name for grade in grades if grade.points is None]:
        warn(f"left blank, until you say whose each entry is: {some_of(blank)}")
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
    column = listed(list(wanted.values()), "or") + " (beside Student and Section)" * (
        "id" in wanted
    )
    lack = "no such column" if len(fewest) == len(people) else f"none for {some_of(fewest)}"
    raise InputError(
        f"{format.title()} knows people by {column}, and the roster has {lack}. Export the "
        f"gradebook from {format.title()}, and use that file as the roster"
        + ". Remove anyone who is not in it"
        * (len(fewest) < len(people))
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
