"""A roster: a CSV of ids and names, or a course system's gradebook as it was exported."""

import csv
import io
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Literal

from msgspec import structs

from arena.errors import InputError, Warn, ignore_warning
from arena.submissions.people import CANVAS, MOODLE, Person, squashed, team_key
from arena.text import shorten, some_of

# Of several id columns that everyone fills in, the first here gives the grade sheet's ids.
_HEADINGS = {
    "id": "ID",
    "orgdefinedid": "OrgDefinedId",
    "username": """Username, Anmeldename, Benutzername, Nom d'utilisateur, Nombre de usuario,
        Nom d'usuari, Nome utente, Nome de usuário, Nome do usuário, Nome de utilizador,
        Identificação de usuário, Gebruikersnaam, Nazwa użytkownika, Uživatelské jméno,
        Användarnamn, Brugernavn, Brukernavn, Käyttäjätunnus, Kullanıcı adı, Логин,
        Имя пользователя, اسم المستخدم, ユーザ名, 用户名""",
    "studentid": "Student ID, SID, Student number, Student no, Canvas user ID",
    "idnumber": """ID number, ID-Nummer, Matrikelnummer, Numéro d'identification, Número de ID,
        Número ID, Codice identificativo, Número de identificação, Numer ID, Tunnistenumero,
        Индивидуальный номер, IDナンバー, 学号""",
    "sisuserid": "SIS User ID",
    "identifier": "User ID, Identifier, Identifiant, Identificador, Identificativo",
    "sisloginid": "SIS Login ID",
    "login": "Login ID, Login, NetID",
    "email": """Email, Email address, E-Mail-Adresse, Adresse de courriel, Courriel,
        Dirección de correo, Correo electrónico, Adreça electrònica, Indirizzo email,
        Endereço de email, E-mailadres, E-mailová adresa, E-postadress, E-postadresse,
        Sähköpostiosoite, E-posta adresi, Адрес электронной почты, メールアドレス""",
    "github": "GitHub username, GitHub",
    "name": """Name, Student, Student name, Full name, Vollständiger Name, Nom complet,
        Nombre completo, Nome completo, Naam, Volledige naam, Imię i nazwisko, Celý název""",
    "first": """First name, First names, Given name, Given names, Forename, Forenames, First,
        Vorname, Prénom, Nombre, Nome, Voornaam, Imię, Jméno, Křestní jméno, Förnamn, Fornavn,
        Etunimi, Ad, Adı, Имя, الاسم الأول, 名""",
    # Nom comes last: beside Cognoms it is the first name.
    "last": """Last name, Surname, Family name, Last, Nachname, Nom de famille, Apellidos,
        Apellido, Cognoms, Cognome, Sobrenome, Apelido, Achternaam, Nazwisko, Příjmení, Efternamn,
        Efternavn, Etternavn, Sukunimi, Soyad, Soyadı, Фамилия, اسم العائلة, 姓, Nom""",
    "alias": "Alias, Aliases, Nickname, Pseudonym",
    "team": "Team, Team name, Pair, Équipe, Equipo",
    "group": """Group, Groups, Group name, Gruppe, Gruppen, Groupe, Groupes, Grupo, Grupos, Grup,
        Grups, Gruppo, Gruppi, Groep, Groepen, Grupa, Skupina, Grupp, Ryhmä, Группа, グループ""",
    "deadline": "Deadline",
    "role": "Role, Roles",
    "entry": "Entry",
    "section": "Section",
}
_KINDS = {squashed(word): kind for kind, words in _HEADINGS.items() for word in words.split(",")}
_ID_KINDS = tuple(_HEADINGS)[: list(_HEADINGS).index("name")]

_NUMBER = r"(?P<points>\d+(?:[.,]\d+)?)"
_ITEMS = (
    re.compile(r"(?P<name>.+) \(\d+\)"),  # Canvas
    re.compile(rf"(?P<name>.+?)(?: \[[^\[\d]*{_NUMBER}?[^\[]*\])? ?\|\d+"),  # Blackboard
    re.compile(rf"(?P<name>.+) Points Grade(?: <\D*{_NUMBER}.*>)?"),  # Brightspace
)

MAX_BYTES = 5_000_000
MAX_ROWS = 10_000
MAX_TEAM = 6
"""A course system's group of more people is taken for a tutorial, and not for a team."""

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_SAVE = "save it as CSV UTF-8"
_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 30
_MOST_ITEMS = 100
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d+", re.I)
_EMAIL = re.compile(r"[^@\s]+@[^@\s]+")
_PARTICIPANT = re.compile(r"([^\da-z][^\d]{5,})(\d+)")
_FOOTER = re.compile(r"(grand )?(totals?|count|sum|summe|gesamt|anzahl)(:.*| [\d ]+|)", re.I)
_NAME_KINDS = ("name", "first", "last")
_KEPT = ("id", "orgdefinedid", "username", "idnumber", "sisuserid", "sisloginid", "email")
"""The columns by which a gradebook knows a person. Canvas wants `section` back too."""
_ROLES: dict[Literal["", "assistant", "organiser"], str] = {
    "": "student member learner participant teilnehmerin estudiant etudiant estudiante studente",
    "assistant": "assistant ta teachingassistant tutor grader noneditingteacher",
    "organiser": "organiser organizer teacher instructor lecturer trainerin enseignant profesor",
}

_Line = tuple[int, list[str]]
"""A line's number, and its cells."""


def read_roster(path: Path, warn: Warn = ignore_warning) -> list[Person]:
    try:
        with path.open("rb") as file:
            return parse_roster(file.read(MAX_BYTES + 1), str(path), warn)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def parse_roster(data: bytes, file: str, warn: Warn = ignore_warning) -> list[Person]:
    """The people in a roster's bytes. Anything that could be misread is an error, with its line."""
    if len(data) > MAX_BYTES:
        raise InputError(f"{file}: larger than the limit of {MAX_BYTES // 10**6} MB")
    import charset_normalizer  # late, as most runs have no roster

    # It is given next to no sample to judge the text by: rare characters are common in names.
    text = charset_normalizer.from_bytes(
        data, cp_isolation=_ENCODINGS, threshold=math.inf, steps=1, chunk_size=1
    ).best()
    if text is None or "\0" in str(text):
        raise InputError(f"{file}: this is not CSV in UTF-8, UTF-16 or Windows-1252; {_SAVE}")
    header, rows = _table(str(text), file)
    items = _items(header, rows)
    kinds = [_kind_of(heading) for heading in header]
    if "sisuserid" in kinds or "section" in kinds:
        rows = [row for row in rows if not _is_canvass_own(kinds, row[1])]
    while rows and _is_footer(rows[-1][1], rows[0][1]):
        rows.pop()
    kinds = _by_structure(header, kinds, rows)
    own = [column for column, kind in enumerate(kinds) if kind in (*_ID_KINDS, *_NAME_KINDS)]
    if not own:
        raise InputError(
            f"{file}:1: a roster needs a line of headings, such as: id,name,email. None of "
            f"these is known as an id or a name: {some_of([shorten(h, 40) for h in header])}"
        )
    rows = [row for row in rows if any(squashed(row[1][column]) for column in own)]
    if not rows:
        raise InputError(f"{file}: there is nobody under its headings")
    columns = _Columns(header, kinds, rows, file)
    by_line = {line: columns.person(line, cells) for line, cells in rows}
    if columns.main is None:
        _refuse_namesakes(by_line, header, file)
    people = _each_once(by_line, file)
    if not text.encoding.startswith("utf"):
        _check_encoding([one.name for one in people if not one.name.isascii()], file, warn)
    teams = {} if "team" in kinds else _teams_among_groups(people)
    return [structs.replace(one, items=items, team=teams.get(one.id, one.team)) for one in people]


def _kind_of(heading: str) -> str:
    """What a column holds, such as `email`; empty if its heading is not known."""
    return _KINDS.get(squashed(heading), "")


def item_in(heading: str) -> tuple[str, float] | None:
    """The name of a gradebook's column of marks, and its points possible if the heading says."""
    plain = unicodedata.normalize("NFKC", heading)  # as without full-width brackets
    for pattern in _ITEMS if len(heading) < 500 else ():
        if found := pattern.fullmatch(heading) or pattern.fullmatch(plain):
            return found["name"], float((found.groupdict().get("points") or "0").replace(",", "."))
    return None


def _check_encoding(names: list[str], file: str, warn: Warn) -> None:
    """Other old encodings can be read as Windows-1252 too, and only the names show it."""
    for name in names:
        letters = re.sub("[\u2019\xb4\xb7]", "", name)
        has_sign = any(not (letter.isascii() or letter.isalpha()) for letter in letters)
        if has_sign or any(a.islower() and b.isupper() and b > "z" for a, b in pairwise(name)):
            raise InputError(
                f"{file}: read as Windows-1252, a name is {shorten(name, 40)!r}, so it is in "
                f"another encoding, such as Mac Roman or Windows-1250; {_SAVE}"
            )
    if names:
        warn(f"{file} is read as Windows-1252. If that misspells {some_of(names[:3])}, {_SAVE}")


class _Columns:
    """Reads a person from a row's cells."""

    def __init__(self, header: list[str], kinds: list[str], rows: list[_Line], file: str) -> None:
        self._header, self._kinds, self._file = header, kinds, file
        self._ids = [i for kind in _ID_KINDS for i, own in enumerate(kinds) if own == kind]
        self.main = _id_column(rows, self._ids, file)
        words = set(map(str.lower, header))
        self._is_canvas = {"id", "section"} <= words and bool(words & {"student", "lastname"})
        self._teams: dict[str, str] = {}
        self._is_worksheet = _is_worksheet(rows) and kinds[1:2] == ["name"]

    def person(self, line: int, row: list[str]) -> Person:
        cells: dict[str, str] = {}
        for kind, cell in zip(self._kinds, row):
            cells[kind] = cells.get(kind) or cell
        name = _name(cells)
        # Brightspace puts a # in front, to keep a spreadsheet from dropping zeros.
        ids = {column: row[column].removeprefix("#") for column in self._ids}
        id = name if self.main is None else ids[self.main]
        system = {CANVAS: cells["id"]} if self._is_canvas and cells["id"] else {}
        if self._is_worksheet:
            system[MOODLE] = re.sub(r"\D", "", row[0])
        kept = (*_KEPT, "section") if self._is_canvas else _KEPT[1:]
        groups = filter(None, map(str.strip, re.split("[,;]", cells.get("group", ""))))
        return Person(
            id=id,
            name=name or id,
            alias=cells.get("alias", ""),
            other_ids=tuple(dict.fromkeys(one for one in ids.values() if one not in ("", id))),
            ids=system,
            email=cells.get("email") or next(filter(_EMAIL.fullmatch, ids.values()), ""),
            team=self._team(cells.get("team", "")),
            groups=tuple(group for group in groups if squashed(group) != "defaultgroup"),
            deadline=cells.get("deadline", ""),
            role=self._role(line, cells.get("role", "")),
            entries=tuple(filter(None, (e.strip(" `") for e in cells.get("entry", "").split(";")))),
            cells={
                kind: (heading, cell)
                for heading, kind, cell in zip(self._header, self._kinds, row)
                if kind in kept
            },
        )

    def _team(self, cell: str) -> str:
        """As it was first spelled, so that `Owls` and `owls` are one team."""
        team = re.sub(r"^(?=\d+$)", "Team ", cell)
        return self._teams.setdefault(team_key(team), team)

    def _role(self, line: int, cell: str) -> Literal["", "assistant", "organiser"]:
        for role, words in _ROLES.items():
            if squashed(cell) in ("", *words.split()):
                return role
        raise InputError(
            f"{self._file}:{line}: the role {shorten(cell, 40)!r} is not known; write "
            "assistant or organiser, or nothing for a student"
        )


def _refuse_namesakes(people: dict[int, Person], header: list[str], file: str) -> None:
    """Two rows are two people, and a roster of names alone cannot tell them apart."""
    first: dict[str, int] = {}
    for line, person in people.items():
        if (other := first.setdefault(person.name.casefold(), line)) != line:
            raise InputError(
                f"{file}:{line}: {person.name!r} is also on line {other}, and no heading is known "
                f"as an id: {some_of(header)}. Add a column headed id or email"
            )


def _name(cells: dict[str, str]) -> str:
    whole, first, last = (cells.get(kind, "") for kind in _NAME_KINDS)
    # In a German export, Name beside Vorname is the family name.
    if first and "last" not in cells and first not in whole:
        return f"{first} {whole}".strip()
    return whole or f"{first} {last}".strip()


def _is_canvass_own(kinds: list[str], cells: list[str]) -> bool:
    """Whether a row is Canvas's test student, or its points possible."""
    name = "".join(cell for kind, cell in zip(kinds, cells) if kind in _NAME_KINDS)
    return squashed(name) in ("studenttest", "teststudent") or _has_points_possible(cells)


def _has_points_possible(cells: list[str]) -> bool:
    return "pointspossible" in map(squashed, cells)


def _items(header: list[str], rows: list[_Line]) -> dict[str, float]:
    """The gradebook's columns of marks. Canvas gives their points in a row of their own."""
    possible = next((row for _, row in rows if _has_points_possible(row)), None)
    items = {}
    for column, heading in enumerate(header):
        if item := item_in(heading):
            points = unicodedata.normalize("NFKC", possible[column] if possible else "")
            is_given = re.fullmatch(r"\d{1,9}([.,]\d+)?(e[+-]?0?\d)?", points, re.I)
            items[heading] = float(points.replace(",", ".")) if is_given else item[1]
    return dict(list(items.items())[-_MOST_ITEMS:])


def _is_footer(cells: list[str], first_row: list[str]) -> bool:
    """Whether the last row only sums up the others, as "Total: 2" does."""
    first, *others = [cell for cell in cells if cell] or [""]
    if _FOOTER.fullmatch(first) and not any(map(str.isalpha, "".join(others))):
        return True
    is_a_sentence = " " in first and any(map(str.isdigit, first)) and not others
    return is_a_sentence and sum(map(bool, first_row)) > 1


def _is_worksheet(rows: list[_Line]) -> bool:
    """Whether the first column is that of Moodle's grading worksheet, as in "Participant 13"."""
    words = {found and found[1] for found in (_PARTICIPANT.fullmatch(row[0]) for _, row in rows)}
    return len(words) == 1 and None not in words


def _by_structure(header: list[str], kinds: list[str], rows: list[_Line]) -> list[str]:
    """Add the kinds of column that only their cells or their order tell, in any language."""
    kinds = list(kinds)
    if any(map(_EMAIL.fullmatch, header)):  # it is a person's row
        return kinds
    filled = [[row[column] for _, row in rows if row[column]] for column in range(len(header))]
    addresses = [i for i, own in enumerate(filled) if own and all(map(_EMAIL.fullmatch, own))]
    if "email" not in kinds and len(addresses) == 1 and not kinds[addresses[0]]:
        kinds[addresses[0]] = "email"
    if kinds.count("last") == 2 and "first" not in kinds:
        kinds[kinds.index("last")] = "first"
    if len(header) < 3 or "name" in kinds or {"first", "last"} <= set(kinds):
        return kinds
    starts_with_names = all(
        kind in ("", "first", "last") and not re.search(r"[\d@]", "".join(own))
        for kind, own in zip(kinds[:2], filled)
    ) and all(3 * len(set(own)) > len(rows) for own in filled[:2])
    if _is_worksheet(rows) and not kinds[1]:
        kinds[:2] = "identifier", "name"
    elif starts_with_names and re.search(r"\|\d+$", header[-1]):  # Blackboard
        kinds[:3] = "last", "first", "username"
    elif starts_with_names and "email" in kinds:  # Moodle
        kinds[:2] = "first", "last"
    return kinds


def _teams_among_groups(people: Sequence[Person]) -> dict[str, str]:
    """By each person's id, their one group that is small enough to be a team."""
    sizes = Counter(group for person in people for group in person.groups)
    small = {one.id: [g for g in one.groups if sizes[g] <= MAX_TEAM] for one in people}
    teams = {id: own[0] for id, own in small.items() if len(own) == 1}
    # One small tutorial among large ones is no team.
    return teams if 2 * len(teams) > sum(bool(person.groups) for person in people) else {}


def _table(text: str, file: str) -> tuple[list[str], list[_Line]]:
    """The header and the rows. The line with the most known headings tells the separator too."""
    lines = io.StringIO(text, newline=None).readlines() or [""]

    def likeness_to_a_header(at: tuple[int, str]) -> tuple[int, int]:
        cells = lines[at[0]][:20_000].split(at[1])
        known = {squashed(cell) for cell in cells if _kind_of(cell)}
        return len(known), 0 if known else len(cells)

    tries = [(start, sep) for start in range(len(lines[:_HEADER_WITHIN])) for sep in _SEPARATORS]
    start, separator = max(tries, key=likeness_to_a_header)
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    rows: list[_Line] = []
    try:
        header = [heading.strip() for heading in next(reader, None) or [""]]
        width = max((i for i, heading in enumerate(header, 1) if _kind_of(heading)), default=1)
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
            if list(map(squashed, cells[:width])) != list(map(squashed, header[:width])):
                cells = list(map(_cell, cells[: len(header)]))
                rows.append((line, cells + [""] * (len(header) - len(cells))))
    except (csv.Error, ValueError) as error:
        raise InputError(f"{file}:{start + reader.line_num}: this is not CSV: {error}") from None
    return header, rows


def _cell(text: str) -> str:
    """Without what a spreadsheet adds: `="007"`, `'007`, `7.0`, and `-` or `#N/A` for nothing."""
    text = " ".join(unicodedata.normalize("NFC", re.sub("[\u200b\ufeff\x1a]", "", text)).split())
    if re.fullmatch(r"[-\u2013\u2014#]+|#?n/a|#(ref|value)!", text, re.I):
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
    """Join the rows of someone who is in two sections, and refuse a shared id or alias."""
    first: dict[tuple[str, str], int] = {}
    found: dict[str, Person] = {}
    for line, person in people.items():
        for what, value in ("id", person.id), ("alias", person.alias):
            other = first.setdefault((what, value.casefold()), line)
            if value and people[other] != structs.replace(
                person, groups=people[other].groups, cells=people[other].cells
            ):
                raise InputError(f"{file}:{line}: the {what} {value!r} is also on line {other}")
        was = found.get(person.id, person)
        groups = tuple(dict.fromkeys(was.groups + person.groups))
        found[person.id] = structs.replace(was, groups=groups)
    return list(found.values())
