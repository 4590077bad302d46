"""A roster: a CSV of ids and names, or a course system's gradebook as it was exported."""

import csv
import io
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from arena.errors import InputError
from arena.submissions.people import Person, squashed

MAX_BYTES = 5_000_000
MAX_ROWS = 10_000

# Headings as `squashed` leaves them. The first id column that everyone has gives the grades' ids.
_HEADINGS = {
    "id": """id username studentid sid idnumber studentnumber studentno sisuserid userid identifier
        matrikelnummer idnummer numerodidentification numerodeid sisloginid loginid login netid
        email emailaddress emailadresse adressedecourriel direcciondecorreo
        githubusername github""",
    "name": "name student studentname fullname vollstandigername nomcomplet nombrecompleto",
    "first": """firstname firstnames givenname givennames forename forenames first vorname prenom
        nombre""",
    "last": "lastname surname familyname last nachname nom nomdefamille apellidos",
    "alias": "alias aliases nickname pseudonym",
}
_NOT_PEOPLE = {"pointspossible", "studenttest", "teststudent"}  # Canvas adds these rows
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 30
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d+", re.I)

_Line = tuple[int, list[str]]
"""A line's number, and its cells."""


def read_roster(path: Path) -> list[Person]:
    try:
        with path.open("rb") as file:
            return parse_roster(file.read(MAX_BYTES + 1), str(path))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def parse_roster(data: bytes, file: str) -> list[Person]:
    """The people in a roster's bytes. Anything that could be misread is an error, with its line."""
    if len(data) > MAX_BYTES:
        raise InputError(f"{file}: larger than the limit of {MAX_BYTES // 10**6} MB")
    import charset_normalizer  # late, as most runs have no roster

    text = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS).best()
    if text is None or "\0" in str(text):
        raise InputError(f"{file}: this is not CSV in a known encoding; save it as CSV UTF-8")
    header, rows = _table(str(text), file)
    columns = {
        part: [header.index(heading) for heading in headings.split() if heading in header]
        for part, headings in _HEADINGS.items()
    }

    def cells(row: _Line, part: str) -> list[str]:
        return [row[1][column] for column in columns[part]]

    def name(row: _Line) -> str:
        halves = [next(filter(None, cells(row, part)), "") for part in ("first", "last")]
        whole = next(filter(None, cells(row, "name")), "")
        # In a German export, Name beside Vorname is the family name.
        if halves[0] and not columns["last"] and halves[0] not in whole:
            return f"{halves[0]} {whole}".strip()
        return whole or " ".join(filter(None, halves))

    rows = [row for row in rows if squashed(name(row) + "".join(cells(row, "id")))]
    if "sisuserid" in header or "section" in header:
        rows = [row for row in rows if squashed(name(row)) not in _NOT_PEOPLE]
    if not rows:
        raise InputError(f"{file}: there is nobody under its headings")
    main = _id_column(rows, columns["id"], file)
    people: dict[int, Person] = {}
    for row in rows:
        own = name(row) if main is None else row[1][main]
        others = tuple(dict.fromkeys(cell for cell in cells(row, "id") if cell and cell != own))
        alias = next(filter(None, cells(row, "alias")), "")
        people[row[0]] = Person(own, name(row) or own, alias, others)
    return _each_once(people, file)


def _table(text: str, file: str) -> tuple[list[str], list[_Line]]:
    """The header and the rows. The line with the most known headings tells the separator too."""
    known = {heading for headings in _HEADINGS.values() for heading in headings.split()}
    lines = io.StringIO(text, newline=None).readlines()

    def headings(start: int, separator: str) -> list[str]:
        return list(map(squashed, lines[start][:20_000].split(separator)))

    tries = [(start, sep) for start in range(len(lines[:_HEADER_WITHIN])) for sep in _SEPARATORS]
    best = max(tries, key=lambda at: len(known.intersection(headings(*at))), default=None)
    if best is None or known.isdisjoint(headings(*best)):
        raise InputError(f"{file}:1: a roster needs a line of headings, such as: id,name,alias")
    start, separator = best
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    rows: list[_Line] = []
    try:
        header = list(map(squashed, next(reader)))
        width = max(i for i, heading in enumerate(header, 1) if heading in known)
        for cells in reader:
            line = start + reader.line_num
            if not any(cells):  # a spreadsheet can add a million such rows
                continue
            if len(rows) == MAX_ROWS:
                raise InputError(
                    f"{file}:{line}: more than the limit of {MAX_ROWS:,} rows; "
                    "export only the class that takes part"
                )
            if any("\n" in cell.strip() and separator in cell for cell in cells[:width]):
                raise InputError(f'{file}:{line}: a " is opened on an earlier line and not closed')
            if any(map(str.strip, cells[len(header) :])):
                raise InputError(
                    f"{file}:{line}: more cells than headings; put a name with a {separator!r} "
                    'in "quotes"'
                )
            if list(map(squashed, cells[:width])) != header[:width]:
                rows.append((line, [*map(_cell, cells[:width]), *[""] * (width - len(cells))]))
    except (csv.Error, ValueError) as error:
        raise InputError(f"{file}:{start + reader.line_num}: this is not CSV: {error}") from None
    return header, rows


def _cell(text: str) -> str:
    """Without what a spreadsheet adds: `="007"`, `'007`, `7.0`, and `-` or `#N/A` for nothing."""
    text = " ".join(unicodedata.normalize("NFC", re.sub("[\u200b\ufeff\x1a]", "", text)).split())
    if re.fullmatch(r"[-\u2013\u2014]+|#?n/a|#(ref|value)!", text, re.I):
        return ""
    found = re.fullmatch(r"""="(.*)"|'(\d+)|(\d+)[.,]00?""", text)
    return found[found.lastindex or 0] if found else text


def _id_column(rows: Sequence[_Line], candidates: Sequence[int], file: str) -> int | None:
    """The column that the most rows fill in; None for a roster of names alone."""
    used = [column for column in candidates if any(cells[column] for _, cells in rows)]
    if not used:
        return None
    main = max(used, key=lambda column: sum(bool(cells[column]) for _, cells in rows))
    for line, cells in rows:
        if not cells[main]:
            raise InputError(f"{file}:{line}: this row has no id; give it one, or remove the row")
        if _ROUNDED.fullmatch(cells[main]):
            raise InputError(
                f"{file}:{line}: a spreadsheet has rounded the id to {cells[main]}; export the "
                "roster again, and keep that column as text"
            )
    return main


def _each_once(people: dict[int, Person], file: str) -> list[Person]:
    """Drop repeated rows, as of someone in two sections, and refuse a shared id or alias."""
    first: dict[tuple[str, str], int] = {}
    for line, person in people.items():
        for what, value in ("id", person.id), ("alias", person.alias):
            other = first.setdefault((what, value.casefold()), line)
            if value and people[other] != person:
                raise InputError(f"{file}:{line}: the {what} {value!r} is also on line {other}")
    return list({person.id: person for person in people.values()}.values())
