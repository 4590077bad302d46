import pytest

from arena import InputError
from arena.submissions.people import Person, merge_into
from arena.submissions.roster import parse_roster

PLAIN = 'id,name,alias\n1001,Student Åsa,Red Fox\n0072,"Student B, Jr",\n'
STUDENTS = [Person("1001", "Student Åsa", "Red Fox"), Person("0072", "Student B, Jr")]


def read(text, encoding="utf-8"):
    return parse_roster(text.encode(encoding), "r.csv")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        "Class list, spring\n\n" + PLAIN + ",,\n\n",
        "sep=;\nID;Name;Alias\n1001,0;Student Åsa;Red Fox\n'0072;Student B, Jr;\n",
        'Alias\t Name \tId\t\nRed Fox\t Student\xa0Åsa\t1001.0\t\n\tStudent B, Jr\t="0072"\n',
        PLAIN + PLAIN,
        PLAIN.replace('Jr",', 'Jr",-'),
        'ID,Given names,Surname,Alias\n1001,Student,Åsa,Red Fox\n0072,Student,"B, Jr",N/A\n',
    ],
)
def test_a_roster_is_the_same_after_a_trip_through_a_spreadsheet(text, encoding):
    assert read(text, encoding) == STUDENTS


GRADEBOOKS = {
    "canvas": (
        "Student,ID,SIS User ID,SIS Login ID,Section,Week 1 (771)\n,,,,,Manual Posting\n"
        '    Points Possible,,,,,10.00\n"A, Student",101,2026001,sa,One,9.50\n'
        '"Student, Test",999,,f00,One,\n',
        Person("101", "A, Student", other_ids=("2026001", "sa")),
    ),
    "moodle": (
        '"First name","Last name","ID number",Institution,"Email address","Course total (Real)"\n'
        "Student,A,,,sa@example.org,-\n",
        Person("sa@example.org", "Student A"),
    ),
    "moodle-worksheet": (
        'Identifier,"Full name","Email address",Status\n'
        '"Participant 13","Student A",sa@example.org,"No submission"\n',
        Person("Participant 13", "Student A", other_ids=("sa@example.org",)),
    ),
    "blackboard": (
        '"Last Name"\t"First Name"\t"Username"\t"Student ID"\t"Week 1 [Total Pts: 10] |66"\n'
        '"A"\t"Student"\t"sa"\t"2026001"\t""\n',
        Person("sa", "Student A", other_ids=("2026001",)),
    ),
    "gradescope": (
        "Name,SID,Email,Total Score\nStudent A,2026001,sa@example.org,\n",
        Person("2026001", "Student A", other_ids=("sa@example.org",)),
    ),
    "github-classroom": (
        '"identifier","github_username","github_id","name"\n"2026001","student-a","7",""\n',
        Person("2026001", "2026001", other_ids=("student-a",)),
    ),
    "names-alone": ("Name\nStudent A\n", Person("Student A", "Student A")),
}


@pytest.mark.parametrize("system", GRADEBOOKS)
def test_a_gradebook_is_read_as_it_was_exported(system):
    text, student = GRADEBOOKS[system]
    [found] = read(text)
    assert Person(found.id, found.name, other_ids=found.other_ids) == student


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1,Student A\n", "r.csv:1: a roster needs a line of headings"),
        ("id,name\n", "nobody"),
        ("id,name\n1,Student A\n1,Student B\n", "r.csv:3: the id '1' is also on line 2"),
        ("id,name,alias\n1,A,Fox\n2,B,fox\n", "r.csv:3: the alias 'fox' is also on line 2"),
        ("id,name\n1,Student A\n,Student B\n", "r.csv:3: this row has no id"),
        ("id,name\n1,Student A\n#N/A,Student B\n", "r.csv:3: this row has no id"),
        ("id,name\n2.026E+11,Student A\n", "r.csv:2: a spreadsheet has rounded the id"),
        ("id,name\n1,A, Student\n", "r.csv:2: more cells than headings"),
        ('id,name\n1,"Student A\n2,Student B\n', "not closed"),
        ("PK\3\4\0\0", "save it as CSV UTF-8"),
    ],
)
def test_what_could_be_misread_is_refused_with_its_line(text, words):
    with pytest.raises(InputError, match=words):
        read(text)


def test_a_roster_has_at_most_10000_rows_not_counting_empty_ones():
    rows = ["id,name\n", *(f"{n},S {n}\n" for n in range(300_000))]
    assert len(read("".join(rows[:10_001]) + ",\n" * 20_000)) == 10_000
    with pytest.raises(InputError, match=r"r.csv:10002: more than the limit of 10,000 rows"):
        read("".join(rows))
    with pytest.raises(InputError, match="larger than the limit of 5 MB"):
        read("".join(rows * 2))


@pytest.mark.parametrize(
    "header",
    [
        "Nom,Cognoms,Adreça electrònica",
        "Prénom,Nom,Adresse de courriel",
        "Imię,Nazwisko,E-mail",
        "名,姓,メールアドレス",
        "Eesnimi,Perekonnanimi,Meiliaadress",
    ],
)
def test_every_row_is_a_person_in_any_language(header):
    people = read(f"{header}\nAnna,Puig,ap@example.org\nAnna,Vila,av@example.org\n")
    assert [(person.name, person.email) for person in people] == [
        ("Anna Puig", "ap@example.org"),
        ("Anna Vila", "av@example.org"),
    ]


def test_a_worksheet_and_a_grade_centre_are_known_by_their_shape():
    [anna] = read("Tunniste,Koko nimi,Osoite\nOsallistuja 13,Anna Puig,ap@example.org\n")
    assert (anna.name, anna.ids) == ("Anna Puig", {"moodle": "13"})
    [anna] = read("성,이름,사용자명,1주 [총점: 10] |66\nPuig,Anna,apuig,\n")
    assert (anna.id, anna.name, list(anna.items.values())) == ("apuig", "Anna Puig", [10])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Eesnimi,Kood\nAnna,1\n", "known as an id or a name: Eesnimi and Kood"),
        ("Name,Kood\nAnna,1\nAnna,2\n", "r.csv:3: 'Anna' is also on line 2.*Name and Kood"),
        ("id,name,role\n1,Anna,captain\n", "r.csv:2: the role 'captain' is not known"),
    ],
)
def test_headings_that_leave_a_doubt_are_named(text, words):
    with pytest.raises(InputError, match=words):
        read(text)


@pytest.mark.parametrize("footer", ["Total: 2", "Total,2", ",Count: 2", "2 rows selected"])
def test_a_footer_is_no_person(footer):
    assert read(f"{PLAIN}\n{footer}\n") == STUDENTS


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Zoë Kim", "mac_roman"), ("José Díaz", "mac_roman"), ("Michał Wąs", "cp1250")],
)
def test_names_that_an_old_encoding_garbles_are_refused(name, encoding):
    with pytest.raises(InputError, match=r"Windows-1252.*save it as CSV UTF-8"):
        read(f"id,name\n1,{name}\n", encoding)


def test_utf_8_is_read_as_that_however_rare_the_characters_of_a_name():
    name = "绊脖沽躇绊脖沽躇绊脖沽躇绊脖"
    text = f"""ID,Name,Email,Team,Deadline,Role
1001,{name},jm@example.org,Owls,2031-05-17 23:59,
1002,Ann Lee,ann@example.org,Owls,,
1003,Zoë Smith,zoe@example.org,Larks,2031-05-18,
1004,Tom Ray,tom@example.org,,,assistant
"""
    assert [person.name for person in read(text)] == [name, "Ann Lee", "Zoë Smith", "Tom Ray"]


def test_an_encoding_that_cannot_be_told_from_windows_1252_is_named():
    said = []
    parse_roster("id,name\n1,Petr Dvořák\n".encode("cp1250"), "r.csv", said.append)
    assert "is read as Windows-1252. If that misspells Petr Dvoøák" in said[0]


@pytest.mark.parametrize("points", ["20", "20,00", "２０", "２０．０", "2E+01", "2.0e1"])
@pytest.mark.parametrize("heading", ["HW (7)", "HW （７）"])
def test_points_possible_are_read_however_their_digits_are_written(heading, points):
    text = f'Student,ID,Section,{heading}\nPoints Possible,,,"{points}"\nAnn,1,A,\n'
    assert read(text)[0].items == {heading: 20}


def test_an_observer_is_not_made_an_assistant_who_sees_everyones_code():
    with pytest.raises(InputError, match="the role 'Observer' is not known"):
        read("id,name,role\n1,Ann,Student\n2,Her Father,Observer\n")


@pytest.mark.parametrize(
    ("earlier", "later", "indexes"),
    [
        ("1,Ann,\n2,Bo,\n3,Cy,", "1,Al,\n2,Ann,\n3,Bo,\n4,Cy,", [3, 0, 1, 2]),
        ("1,Ann,\n2,Bo,\n3,Cy,", "2,Ann,\n1,Bo,\n3,Cy,", [0, 1, 2]),
        ("1,Al,al@x\n2,Ann,a@x\n3,Ann,b@x", "1,Ann,a@x\n2,Ann,b@x", [1, 2]),
        ("1,Ann Lee,\n2,Bo,", "1,Ann Ng,\n2,Bo,", [0, 1]),
        ("1,Ann Lee,a@x\n2,Bo,b@x", "1,Bo,a@x\n2,Bo,b@x", [0, 1]),
    ],
)
def test_an_id_that_goes_to_another_person_takes_nobody_with_it(earlier, later, indexes):
    everyone, people = (read(f"id,name,email\n{rows}") for rows in (earlier, later))
    assert merge_into(everyone, people) == indexes
    assert len({person.id for person in everyone}) == len(everyone)
