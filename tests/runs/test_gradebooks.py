"""Each gradebook imports the file that is written for it, from the roster that it exported."""

import csv
import io
import re

import pytest

from arena import InputError
from arena.reports.grades import GRADEBOOKS, grade_file
from arena.results.grades import Mark, grade_sheet
from arena.submissions.roster import parse_roster

EXPORTS = {
    "canvas": (
        "Student,ID,SIS User ID,SIS Login ID,Section,Week 1 (771),Current Score\n"
        "    Points Possible,,,,,10.00,(read only)\n"
        '"Lee, Zoë",5015,00301,zlee,"One, Two",,\n"Ray, Bob",5016,00302,bray,One,,\n'
        '"Student, Test",999,,f00,One,,\n'
    ),
    "moodle": (
        '"First name","Last name","ID number","Email address","Assignment: Week 1 (Real)"\n'
        "Zoë,Lee,00301,zlee@example.org,-\nBob,Ray,,bray@example.org,-\n"
    ),
    "blackboard": (
        '"Last Name","First Name","Username","Student ID","Week 1 [Total Pts: 10 Score] |66"\n'
        '"Lee","Zoë","zlee","00301",""\n"Ray","Bob","007","00302",""\n'
    ),
    "brightspace": (
        "OrgDefinedId,Username,Last Name,First Name,"
        "Week 1 Points Grade <Numeric MaxPoints:10 Weight:5>,End-of-Line Indicator\n"
        "#00301,#zlee,Lee,Zoë,,#\n#00302,#bray,Ray,Bob,,#\n"
    ),
}


def written(format, export=None, item="Week 1", second=None, **options):
    people = parse_roster((export or EXPORTS[format]).encode(), "r.csv")
    marks = {0: Mark("1", "played", "", 2 / 3, "a")} | ({1: second} if second else {})
    grades = grade_sheet(people, ["1"], [marks], item=item, **options)
    return grade_file(grades, people, format, item).decode()


def table(text):
    rows = list(csv.reader(io.StringIO(text)))
    assert len(set(map(len, rows))) == 1 and not text.startswith("\ufeff")
    return rows


@pytest.mark.parametrize("sis", [True, False])
def test_canvas_finds_its_students_its_assignment_and_the_points_possible(sis):
    """The rules are those of Canvas's lib/gradebook_importer.rb."""
    export = EXPORTS["canvas"]
    if not sis:
        export = (
            "LastName,FirstName,ID,Section,Week 1 (771)\nPoints Possible,,,,10\nLee,Zoë,5015,A,"
        )
    header, possible, zoe, *_ = table(written("canvas", export))
    assert header == [
        "Student",
        "ID",
        *["SIS User ID", "SIS Login ID"] * sis,
        "Section",
        header[-1],
    ]
    assert (header[-1], possible[0], possible[-1]) == ("Week 1 (771)", "Points Possible", "10")
    assert (zoe[1], zoe[-1]) == ("5015", "6.67")
    assert not sis or zoe[2:5] == ["00301", "zlee", "One, Two"]
    with pytest.raises(InputError, match="Canvas imports no column called 'Final Score'"):
        written("canvas", item="Final Score")


def test_moodle_gets_one_header_and_only_keys_that_everyone_has():
    """The rules are those of Moodle's grade/import/csv/classes/load_data.php."""
    assert table(written("moodle")) == [
        ["Email address", "Week 1"],
        ["zlee@example.org", "66.67"],
        ["bray@example.org", "0"],
    ]


def test_blackboard_gets_its_whole_heading_and_every_cell_quoted():
    """The rules are those of Blackboard's "Uploading External Grade Center Items"."""
    assert written("blackboard", item="week 1").splitlines() == [
        '"Username","Week 1 [Total Pts: 10 Score] |66"',
        '"zlee","6.67"',
        '"007","0"',
    ]
    german = EXPORTS["blackboard"].replace("Username", "Benutzername")
    assert table(written("blackboard", german))[0][0] == "Benutzername"


def test_brightspace_gets_its_keys_a_points_grade_and_the_end_of_each_line():
    """The rules are those of article 3538 of Brightspace's knowledge base."""
    assert table(written("brightspace", item="War", points=3)) == [
        ["OrgDefinedId", "Username", "War Points Grade", "End-of-Line Indicator"],
        ["#00301", "#zlee", "2", "#"],
        ["#00302", "#bray", "0", "#"],
    ]
    header, zoe, _ = table(written("brightspace"))
    assert header[2].startswith("Week 1 Points Grade") and zoe[2] == "6.67"


@pytest.mark.parametrize(
    ("format", "roster", "column"),
    [
        ("canvas", "moodle", "ID (beside Student and Section)"),
        ("moodle", "canvas", "Email address, ID number or Username"),
        ("blackboard", "canvas", "Username"),
        ("brightspace", "moodle", "OrgDefinedId or Username"),
    ],
)
def test_another_systems_roster_is_refused_with_the_column_that_it_lacks(format, roster, column):
    with pytest.raises(InputError, match=re.escape(f"knows people by {column}, and the roster")):
        written(format, EXPORTS[roster])


def test_a_hand_made_id_is_not_taken_for_canvass():
    with pytest.raises(InputError, match="Export the gradebook from Canvas"):
        written("canvas", "id,name\n1,Ann Lee\n")


@pytest.mark.parametrize("format", GRADEBOOKS)
def test_a_mark_is_left_blank_while_an_entry_could_be_that_persons(format):
    rows = table(written(format, second=Mark("1", "unsettled")))
    if format == "moodle":  # which would take an empty cell for a mark
        assert len(rows) == 2
    else:
        assert rows[-1][-1 - (format == "brightspace")] == ""


def test_the_warning_of_a_blank_mark_gives_its_true_cause():
    people, said = parse_roster(EXPORTS["canvas"].encode(), "r.csv"), []
    marks = {0: Mark("1", "unsettled", "the wasm sandbox cannot run it")}
    grade_file(grade_sheet(people, ["1"], [marks]), people, "canvas", "Week 1", said.append)
    assert f"{people[0].name} (the wasm sandbox cannot run it)" in said[-1]


@pytest.mark.parametrize("format", ["canvas", "blackboard", "brightspace"])
def test_an_item_that_the_gradebook_lacks_is_not_added_unsaid(format):
    people, said = parse_roster(EXPORTS[format].encode(), "r.csv"), []
    grade_file(grade_sheet(people, ["1"], [{}]), people, format, "run", said.append)
    [warning] = said
    assert "no item 'run'" in warning and "To fill in Week 1," in warning


def test_plain_csv_starts_with_a_byte_order_mark():
    assert written("csv", EXPORTS["moodle"]).startswith("\ufeffid,name,status")


def test_milestones_add_up_over_runs_and_the_score_earns_only_what_is_asked():
    people = parse_roster(b"id,name,role\n1,Ann,\n2,Tom,TA\n", "r.csv")
    marks = [{0: Mark(run, "played", "", score, points=4)} for run, score in [("a", 1), ("b", 0.5)]]

    def marked(milestones, points=None):
        [ann] = grade_sheet(people, "ab", marks, milestones=milestones, points=points)
        return ann.points, ann.out_of

    assert (marked([4, 10]), marked([4, 10], 8)) == ((8, 14), (14, 22))
    with pytest.raises(InputError, match="there are no milestones in b"):
        marked([4, 0])
