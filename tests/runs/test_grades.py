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
from arena.submissions.people import Person, match
from arena.text import listed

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
    assert rows["c"]["score"] == round(standing["c"], 6) and rows["d"]["status"] == "left out"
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


def copies(kinds, each):
    for kind in kinds:
        for number in range(each):
            write(f"in/{kind}-{number}.py", (ROOT / f"bots/{kind}.py").read_text())


def refusal(run):
    result = invoke("grades", run, "--format", "csv")
    assert (result.exit_code, result.stdout) == (2, "")
    return result.stderr


@pytest.mark.parametrize("format", ["swiss", "knockout", "elo"])
def test_no_grade_depends_on_who_was_paired_with_whom(here, format):
    copies(["highest", "thrifty"], 4)
    said = refusal(week("run", ["in"], format=format))
    assert "a score depends on whom a bot was paired with" in said and "round-robin" in said


def test_a_plugins_format_is_graded_only_if_all_met_the_same_field(here):
    copies(["highest", "thrifty"], 2)
    plugin = """
        from itertools import combinations
        import arena

        class Some(arena.Format, frozen=True):
            name = "some"
            skip: int = 0

            def schedule(self, field):
                yield [field.pair(pair) for pair in combinations(field.bots, 2)][self.skip :]

        @arena.hookimpl
        def arena_formats():
            return [Some]
    """
    plugins = [str(write("some.py", plugin))]
    assert len(grades(week("all", ["in"], format="some", plugins=plugins))) == 4
    uneven = week("most", ["in"], format={"use": "some", "skip": 1}, plugins=plugins)
    assert "played none" in refusal(uneven)


def test_a_duel_and_an_unfinished_run_are_not_graded(here):
    copies(["highest"], 2)
    assert "a duel stops" in refusal(week("duel", ["in"], format={"use": "duel", "budget": 2}))
    log = week("run", ["in", "random"]) / "games.jsonl"
    log.write_bytes(b"".join(log.read_bytes().splitlines(keepends=True)[:-1]))
    assert "is not finished" in refusal("run")


def test_a_gauntlet_that_does_not_say_which_side_is_the_class_needs_a_roster(here):
    copies(["highest"], 3)
    write("teachers.py", (ROOT / "bots/counter.py").read_text())
    run = week(
        "run", ["teachers.py", "in"], format={"use": "gauntlet", "challengers": ["teachers"]}
    )
    refused = invoke("grades", run)
    assert refused.exit_code == 2 and "--roster" in refused.stderr
    roster = write("r.csv", "name\nhighest-0\nhighest-1\nhighest-2\n")
    assert "3 played" in invoke("grades", run, "--roster", roster).stdout


def test_a_gauntlets_field_is_not_graded_though_it_outnumbers_the_class(here):
    copies(["highest"], 1)
    field = [write(f"{name}.py", (ROOT / "bots/counter.py").read_text()) for name in "ab"]
    run = week("run", [*field, "in"], format={"use": "gauntlet", "field": ["a", "b"]})
    assert list(grades(run)) == ["highest-0"]


def test_a_gauntlet_grades_the_class_and_not_the_teachers_own_bot(here):
    format = {"use": "gauntlet", "field": ["teachers"]}
    copies(["highest"], 3)
    write("teachers.py", (ROOT / "bots/counter.py").read_text())
    run = week("run", ["teachers.py", "in"], format=format)
    rows = grades(run)
    assert list(rows) == ["highest-0", "highest-1", "highest-2"]
    assert len({row["score"] for row in rows.values()}) == 1
    assert "not graded, as the others' opponents: teachers" in invoke("grades", run).stderr


def test_a_warning_names_only_the_first_of_many(here):
    write_bot("in/ann.py")
    write("r.csv", "id,name\n" + "".join(f"{n},Student {n}\n" for n in range(1, 5001)))
    with pytest.warns(UserWarning) as heard:
        week("run", ["in", "random"], roster="r.csv")
    [absent] = [str(each.message) for each in heard if "with no entry" in str(each.message)]
    assert absent.endswith("Student 20 and 4,980 more")
    assert listed([f"bot{n}" for n in range(1, 5001)]).endswith("bot19, bot20 and 4,980 more")


def test_a_roster_can_be_given_afterwards_and_stays_text(here):
    write_bot("in/20260001_bot.py")
    run = week("run", ["in", "random"])
    write("r.csv", "id,name\n20260001,=1+1\n007,Student B\n")
    sheet = invoke("grades", run, "--roster", "r.csv", "--format", "csv").stdout.splitlines()
    assert sheet[1].startswith('"20260001",\'=1+1,played') and sheet[2].startswith('"007",')


ROSTER = [
    Person("13", "Åsa Marie Student"),
    Person("0042", "Twin Student", other_ids=("twin1@example.org",)),
    Person("43", "Twin Student"),
]


@pytest.mark.parametrize(
    ("entry", "person", "owner"),
    [
        ("x", Person(name="studentasamarie", ids={"canvas": "5"}), "13"),
        ("x", Person(name="studenttwin", ids={"canvas": "42"}), "0042"),
        ("x", Person(name="a new name", ids={"canvas": "43"}), "43"),
        ("x", Person(name="", ids={"blackboard": "Twin1"}), "0042"),
        ("x", Person(name="Someone Else", ids={"moodle": "13"}), None),
        ("x", Person(name="Twin Student", ids={"moodle": "43"}), None),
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
    found = arena.open_run(run).manifest.aliases()
    assert (found.pop("student-a"), found.pop("student-b")) == ("Red Fox", "Entrant 01")
    numbers = [found[name] for name in sorted(found)]
    assert all(name.startswith("Entrant ") for name in numbers) and numbers != sorted(numbers)
    assert len({"Entrant 01", *numbers}) == len(numbers) + 1 and "top" not in found


def test_a_run_of_the_first_release_can_be_graded(tmp_path):
    run = shutil.copytree(ROOT / "results/example", tmp_path / "run")
    rows = grades(run, "--roster", write(tmp_path / "r.csv", "id,name\n1,Student A"))
    assert rows["1"]["status"] == "missing"


def test_out_saves_the_bytes_that_would_be_printed(here):
    write_bot("class/Zoë.py")
    run = week("run", ["class", "random"])
    assert invoke("grades", run, "--format", "csv", "--out", "marks.csv").exit_code == 0
    printed = invoke("grades", run, "--format", "csv").stdout_bytes
    assert (here / "marks.csv").read_bytes() == printed and "Zoë".encode() in printed
    assert "add --format csv" in invoke("grades", run, "--out", "marks.csv").stderr
    assert (here / "marks.csv").read_bytes() == printed


def test_sitting_a_variant_out_earns_what_forfeiting_it_earns(here):
    write_bot("in/sits.py", "return view.legal[0]", top="MyBot.games = ('smf',)")
    write_bot("in/fails.py", "assert isinstance(view, arena.SmfView); return view.legal[0]")
    starr = {"game": "starr", "rules": {"max_rounds": 5}}
    rows = grades(week("run", ["in", "highest", "tracker", "top"], variants=["smf", starr]))
    assert rows["fails"]["runs"][0]["forfeits"] == 4
    assert rows["sits"]["score"] == rows["fails"]["score"] > 0


def test_a_run_is_finished_though_its_milestones_had_nobody_to_judge(here):
    write("in/ann.py", "def (")
    targets = [{"beat": bot, "score": 0.5} for bot in ("random", "sniper")]
    rows = grades(week("run", ["in", "random", "sniper"], milestones=targets))
    assert (rows["ann"]["status"], rows["ann"]["points"]) == ("left out", 0)


def test_milestones_that_earn_nothing_do_not_let_a_swiss_be_graded_on_its_scores(here):
    copies(["highest", "thrifty"], 4)
    free = [{"beat": "random", "score": 0.99, "points": 0}]
    assert "whom a bot was paired" in refusal(week("run", ["in"], format="swiss", milestones=free))


def test_the_columns_of_runs_whose_names_begin_alike_can_be_told_apart(here):
    write_bot("in/ann.py")
    runs = [week(f"contest-2026010{day}-120000", ["in", "random"]) for day in (1, 8)]
    assert invoke("grades", *runs).stdout.splitlines()[0].split()[-4:] == ["Run", "1", "Run", "2"]
