"""From a roster and downloads to a row for each person."""

import csv
import io
import json
import shutil
import warnings

import pytest
from downloads import SYSTEMS, bot, save
from support import ROOT, invoke, play, write, write_bot

import arena
from arena.runs.people import aliases, match
from arena.submissions.people import Person
from arena.submissions.roster import Student

BROKEN = b"import arena\nclass B(arena.Bot):\n    def choose(self, view): return 1 / 0\n"
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def week(out, bots, **config):
    return play(out, bots, deals=2, isolation="none", **config).path


def grades(*words):
    result = invoke("grades", *words, "--format", "json")
    assert result.exit_code == 0, result.stderr
    return {row["id"]: row for row in json.loads(result.stdout)}


@pytest.mark.parametrize("system", SYSTEMS)
def test_everyone_on_the_roster_has_a_row(here, system):
    people = {
        "Student A": {"bot.py": bot("a")},
        "Student B": {"essay.docx": b"x"},
        "Student X": {"bot.py": bot("x")},
    }
    save("in.zip", SYSTEMS[system](people))
    write(
        "r.csv", 'id,name,login\n7,"A, Student",studenta\n8,"B, Student",studentb\n9,Student C,c\n'
    )
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always")
        run = week("run", ["in.zip", "random"], roster="r.csv")
    said = [str(warning.message).lower() for warning in heard]
    assert [
        s for s in said if s.startswith("not on the roster") and "studentx" in s.replace(" ", "")
    ]
    assert "on the roster, with no entry: student c" in said

    (here / "r.csv").unlink()
    rows = grades(run)
    assert [(id, row["status"], row["place"]) for id, row in rows.items()] == [
        ("7", "played", 1),
        ("8", "left out", None),
        ("9", "missing", None),
    ]
    assert "essay.docx" in rows["8"]["cause"] and rows["8"]["score"] == rows["9"]["score"] == 0


def test_a_forfeited_game_earns_nothing(here):
    save("in", {"a.py": BROKEN, "b.py": BROKEN, "c.py": bot(), "d.py": b"def ("})
    run = week("run", ["in", "random"])
    standing = {row.bot: row.score for row in arena.open_run(run).standings.overall}
    rows = grades(run)
    assert standing["a"] == pytest.approx(1 / 6) and rows.keys() == set("abcd")
    assert [(rows[id]["score"], rows[id]["place"]) for id in "ab"] == [(0, 2), (0, 2)]
    assert rows["c"]["score"] == standing["c"] and rows["d"]["status"] == "left out"
    assert "forfeited 12 of 12 games" in rows["a"]["cause"] and "ZeroDivision" in rows["a"]["cause"]


@pytest.mark.parametrize("system", ["canvas", "moodle"])
def test_weeks_add_up_by_person_and_a_missed_one_counts_as_nothing(here, system):
    both = {"Student A": {"bot.py": bot()}, "Student B": {"bot.py": bot("b")}}
    runs = [
        week(f"week-{n}", [save(f"{n}.zip", SYSTEMS[system](people, n)), "random"])
        for n, people in [(1, both), (2, {"Student A": {"bot.py": bot("again")}})]
    ]
    first, second = (list(grades(run).values()) for run in runs)
    a, b = csv.DictReader(io.StringIO(invoke("grades", *runs, "--format", "csv").stdout))
    assert float(a["score"]) == pytest.approx((first[0]["score"] + second[0]["score"]) / 2)
    assert float(b["score"]) == pytest.approx(first[1]["score"] / 2) != 0
    assert (b["status"], b["cause"], b["score week-2"]) == ("played", "week-2: no entry", "0.0")
    assert invoke("grades", runs[0], runs[0]).exit_code == 2


@pytest.mark.parametrize(
    "first",
    [
        "id,name\n007,Student A\n008,Student B\n",
        'name\n"A, Student"\nStudent B\n',
        "login,sis user id,name\nsa,,Student A\nsb,,Student B\n",
    ],
)
def test_a_person_has_one_row_however_each_weeks_roster_was_saved(here, first):
    write_bot("in/student_a.py")
    rosters = first, "id,name,login\n7,Student A,sa\n9,Student C,sc\n"
    runs = [
        week(f"week-{n}", ["in", "random"], roster=write(f"{n}.csv", text))
        for n, text in enumerate(rosters)
    ]
    rows = grades(*runs)
    assert [row["name"] for row in rows.values()] == ["Student A", "Student B", "Student C"]
    assert [mark["status"] for mark in rows["7"]["runs"]] == ["played", "played"]


def test_equal_totals_over_the_weeks_get_equal_places(here):
    for name in "abcdefgh":
        write_bot(f"in/{name}.py", "self.rng.choice(view.legal)")
    runs = [play(f"week-{n}", ["in"], deals=3, isolation="none", seed=n).path for n in (2, 5)]
    rows = grades(*runs).values()
    totals = [round(2 * 42 * sum(mark["score"] for mark in row["runs"])) for row in rows]
    assert len(set(totals)) < len(totals)
    assert [row["place"] for row in rows] == [1 + sum(t > own for t in totals) for own in totals]


def test_a_knockouts_champion_is_first_whatever_its_score(here):
    for name in "highest", "random", "counter", "sniper", "tracker":
        write(f"in/my-{name}.py", (ROOT / f"bots/{name}.py").read_text())
    run = week("run", ["in"], format="knockout")
    places = {row.bot: row.place for row in arena.open_run(run).standings.overall}
    assert {id: row["place"] for id, row in grades(run).items()} == places


def test_a_roster_can_be_given_afterwards_and_stays_text(here):
    write_bot("in/20260001_bot.py")
    run = week("run", ["in", "random"])
    write("r.csv", "id,name\n20260001,=1+1\n007,Student B\n")
    sheet = invoke("grades", run, "--roster", "r.csv", "--format", "csv").stdout.splitlines()
    assert sheet[1].startswith('"20260001",\'=1+1,played') and sheet[2].startswith('"007",')


ROSTER = [
    Student("13", "Åsa Marie Student"),
    Student("0042", "Twin Student", other_ids=("twin1@example.org",)),
    Student("43", "Twin Student"),
]


@pytest.mark.parametrize(
    ("entry", "person", "owner"),
    [
        ("x", Person("studentasamarie", {"canvas": "5"}), "13"),
        ("x", Person("studenttwin", {"canvas": "42"}), "0042"),
        ("x", Person("a new name", {"canvas": "43"}), "43"),
        ("x", Person("", {"blackboard": "Twin1"}), "0042"),
        ("x", Person("Someone Else", {"moodle": "13"}), None),
        ("x", Person("Twin Student", {"moodle": "43"}), None),
        ("asa_marie_student", None, "13"),
        ("in/43", None, "43"),
        ("bot_13", None, None),
    ],
)
def test_an_entry_is_matched_by_id_or_name_and_never_by_a_guess(entry, person, owner):
    matched = match(ROSTER, {entry: [person] if person else []})
    assert [id for id, own in matched.entries.items() if own] == [owner] * bool(owner)
    assert bool(matched.strangers) == (owner is None)


def test_aliases_come_from_the_roster_or_tell_nothing(here):
    save("in", {f"student-{letter}.py": bot(letter) for letter in "abcdefghijk"} | {"z.txt": b"x"})
    write("r.csv", "id,name,alias\n1,Student A,Red Fox\n2,Student B,Entrant 01\n3,Student C,top\n")
    run = week("run", ["in", "top"], roster="r.csv", variants=["war"], format="knockout")
    found = aliases(arena.open_run(run).manifest)
    assert (found.pop("student-a"), found.pop("student-b")) == ("Red Fox", "Entrant 01")
    numbers = [found[name] for name in sorted(found)]
    assert all(name.startswith("Entrant ") for name in numbers) and numbers != sorted(numbers)
    assert len({"Entrant 01", *numbers}) == len(numbers) + 1 and "top" not in found


def test_a_run_of_the_first_release_can_be_graded(tmp_path):
    run = shutil.copytree(ROOT / "results/example", tmp_path / "run")
    rows = grades(run, "--roster", write(tmp_path / "r.csv", "id,name\n1,Student A"))
    assert rows["1"]["status"] == "missing"
