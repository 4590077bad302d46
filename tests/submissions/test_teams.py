"""Whose each file is, alone or in a team, and how the organiser settles the rest."""

import csv
import io
import json

import pytest
from downloads import bot, brightspace, canvas, github, moodle, save
from support import invoke, play, write

from arena.submissions.files import OnDisk
from arena.submissions.folders import as_download, one_for_each_team, submissions_in
from arena.submissions.people import Person, match, merge_into
from arena.submissions.roster import parse_roster

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

PAIRS = "id,name,team\n101,Ann Lee,Owls\n102,Bob Ray,Owls\n103,Cai Chen,7\n104,Dev Rao,7\n"


def roster(text):
    return parse_roster(text.encode(), "r.csv")


def entries(files):
    return submissions_in(as_download(OnDisk(save("in.zip", files)), print), print)


def owners(text, files):
    """By each id that has any, its entries."""
    people = roster(text)
    playing = one_for_each_team(people, entries(files), print)
    matched = match(people, {entry.name: entry.people for entry in playing})
    return {id: own for id, own in matched.entries.items() if own}


def work(*names):
    return {name: {"bot.py": bot(name)} for name in names}


def week(out, files, text, **config):
    config = {"deals": 2, "isolation": "none", "roster": write(f"{out}.csv", text)} | config
    return play(out, [save(f"{out}.zip", files), "random"], **config)


def grades(*words):
    result = invoke("grades", *words, "--format", "json")
    assert result.exit_code == 0, result.output
    return {row["id"]: row for row in json.loads(result.stdout)}


@pytest.mark.parametrize(
    "files",
    [
        canvas(work("Ann Lee") | {"-": {}, "Cai Chen": {"bot.py": bot()}}),
        moodle(work("Owls", "Team 7")),
        moodle(work("Owls-Ann Lee", "Owls-Bob Ray", "Team 7-Cai Chen", "Team 7-Dev Rao")),
        brightspace(work("Owls - Bob Ray", "Team 7 - Cai Chen")),
        {"102.py": bot("a"), "Dev Rao.py": bot("b")},
    ],
    ids=["canvas", "moodle", "moodle-3", "brightspace", "plain"],
)
def test_a_team_has_one_entry_under_its_name_and_one_place(here, files):
    files = {name: data for name, data in files.items() if "text.html" not in name}
    run = week("run", files, PAIRS)
    assert {bot.name for bot in run.manifest.bots} == {"Owls", "Team 7", "random"}
    ann, bob, cai, dev = grades("run").values()
    assert ann["runs"] == bob["runs"] and cai["runs"] == dev["runs"]
    assert (ann["runs"][0]["team"], cai["status"]) == ("Owls", "played")
    assert sorted([ann["place"], cai["place"]]) == [1, 1 + (ann["score"] != cai["score"])]


def test_of_two_members_entries_the_latest_with_a_bot_plays_unless_the_roster_says(here, capsys):
    files = canvas(work("Ann Lee", "Bob Ray", "Cai Chen") | {"Dev Rao": {"report.pdf": b"x"}})
    assert {own for [own] in owners(PAIRS, files).values()} == {"bobray_102", "caichen_103"}
    assert "type `annlee_101` in its owner's row" in capsys.readouterr().out
    settled = PAIRS.replace("team", "team,entry").replace("Owls", "Owls,annlee_101", 1)
    assert owners(settled, files)["102"] == ["annlee_101"]


def test_each_week_counts_for_the_teams_of_that_week(here):
    week("1", {"101.py": bot(), "103.py": bot(top="def (")}, PAIRS)
    swapped = PAIRS.replace("Ray,Owls", "Ray,7").replace("Rao,7", "Rao,Owls")
    week("2", {"101.py": bot(), "103.py": bot(top="def (")}, swapped)
    for flags in (
        (),
        ("--roster", "2.csv"),
        ("--roster", write("r.csv", PAIRS.replace("team", "x"))),
    ):
        rows = grades("1", "2", *flags)
        assert [mark["status"] for mark in rows["102"]["runs"]] == ["played", "left out"]
        assert [mark["status"] for mark in rows["104"]["runs"]] == ["left out", "played"]


def test_a_group_is_a_team_only_if_it_hands_in_as_one(here):
    names = [f"Student {letter}" for letter in "ABCDEFGH"]
    rows = [f'{n},{name},"Monday, Pair {n // 2}"' for n, name in enumerate(names)]
    text = "\n".join(["id,name,Groups", *rows])
    assert [person.team for person in roster(text)][1:3] == ["Pair 0", "Pair 1"]
    assert list(owners(text, moodle(work("Student A")))) == ["0", "1"]
    assert len(owners(text, moodle(work("Monday")))) == 8
    assert owners(text, moodle(work(*names))) == {str(n): [name] for n, name in enumerate(names)}
    assert not any(
        person.team for person in roster(text.replace(", Pair", '",#').replace("ps", "ps,"))
    )


@pytest.mark.parametrize("header", ["id,name,x", "Student,ID,Section"])
def test_an_id_that_differs_is_another_person(here, header):
    text = header + ('\n5015,"Lee, Ann",' if header[0] == "i" else '\n"Lee, Ann",5015,A')
    files = {"leeann_5015_9001_bot.py": bot("a"), "leeann_6120_9002_bot.py": bot("b")}
    assert owners(text, files) == {"5015": ["leeann_5015"]}


def test_a_name_never_overrules_an_id(here):
    text = "Student,ID,Section\nAnn Lee,1,A\nBob Ray,2,A\nCai Chen,3,A\n"
    files = {"bobray_1_9001_bot.py": bot(), "caichen_77_9002_bot.py": bot()}
    assert owners(text, files) == {"1": ["bobray_1"]}


def test_brightspaces_hash_is_not_data(here):
    text = "OrgDefinedId,Username,End-of-Line Indicator\n#301,#alee,#\n#302,#bray,#\n"
    assert owners(text, {"alee.py": bot(), "302.py": bot()}) == {"301": ["alee"], "302": ["302"]}


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("May 18, 2025 1224 PM", "May 18, 2025 105 PM"),
        ("May 18, 2025 1224 AM", "May 18, 2025 900 AM"),
        ("Sept 30, 2025 1100 PM", "Oct 1, 2025 100 AM"),
        ("31 March 2025 2359", "1 April 2025 0005"),
        ("30 juin 2025 23 h 59", "1 juillet 2025 8 h 05"),
        ("2025-09-30 2359", "2025-10-01 0005"),
    ],
)
@pytest.mark.parametrize("joint", ["/", " - "])
def test_the_latest_of_brightspaces_attempts_plays(here, earlier, later, joint):
    files = {f"15271-35176 - Ann Lee - {t}{joint}bot.py": bot(t) for t in (earlier, later)}
    [entry] = entries(files | {"index.html": b""})
    choice = entry.find_bot(None, print)
    assert (entry.name, choice.files[choice.entry].head()) == ("Ann Lee", bot(later))


def test_a_second_repository_is_its_owners_unless_it_is_another_login(here):
    files = github({"annl": {}, "bray": {"bot.py": bot()}})
    files["war-1-submissions/war-1-annl-1/bot.py"] = bot("again")
    ann = entries(files)[0]
    assert (ann.name, ann.find_bot(None, print).files["bot.py"].head()) == ("annl", bot("again"))
    assert owners("login\nannl\n", files) == {"annl": ["annl"]}
    assert owners("login\nannl\nannl-1\n", files) == {}
    del (
        files["war-1-submissions/war-1-annl/README.md"],
        files["war-1-submissions/war-1-annl/.git/HEAD"],
    )
    assert owners("login\nannl\n", files) == {"annl": ["annl-1"]}


def test_a_zip_with_one_late_file_is_a_download(here):
    assert owners(PAIRS, {"Cai Chen.py": bot()}) == {"103": ["Cai Chen"], "104": ["Cai Chen"]}
    assert as_download(OnDisk(save("one.zip", {"bot.py": bot()})), print) is None


@pytest.mark.parametrize("late", ["late.zip", "late/Cai Chen.py"])
def test_a_late_file_beside_the_download_is_its_teams(here, late):
    save(late.partition("/")[0], {"Cai Chen.py": bot()})
    bots = [save("in.zip", canvas(work("Ann Lee"))), late]
    run = play("run", bots, deals=1, isolation="none", roster=write("r.csv", PAIRS))
    assert [bot.name for bot in run.manifest.bots] == ["Owls", "Team 7"]


def test_namesakes_are_settled_once_as_the_message_says(here):
    text = "email,name,entry\na@x.org,Ann Lee,\nb@x.org,Ann Lee,\n"
    week("run", moodle(work("Ann Lee", "Ann Lee#2")), text)
    assert {(row["status"], row["points"]) for row in grades("run").values()} == {
        ("unsettled", None)
    }
    said = " ".join(invoke("grades", "run").stderr.split())
    assert "type `Ann Lee (1002)` in its owner's row, in a column headed `entry`" in said
    rows = grades("run", "--roster", write("r.csv", text.replace(",\n", ",Ann Lee (1002)\n", 1)))
    assert [row["runs"][0]["bot"] for row in rows.values()] == ["Ann Lee (1002)", "Ann Lee (1001)"]


def test_a_settlement_holds_next_week_and_never_for_the_namesake(here):
    text = "id,name,entry\n1,Ann Lee,Ann Lee (15001)\n2,Ann Lee,\n"
    assert owners(text, brightspace(work("Ann Lee"), week=2)) == {"1": ["Ann Lee"]}
    assert owners(text, brightspace({"-": {}} | work("Ann Lee"), week=2)) == {}


def test_two_people_of_one_name_are_not_both_the_rosters_one(here):
    files = moodle(work("Ann Lee", "Ann Lee#2"))
    assert owners("id,name\n1,Ann Lee\n", files) == {}
    assert owners("id,name,entry\n1,Ann Lee,none\n", moodle(work("Ann Lee"))) == {}


def test_lateness_is_a_column_and_staff_are_not_graded(here):
    late = {"Ann Lee": [{}, {"bot.py": bot()}]} | work("Bob Ray", "Tom Tutor")
    week("run", canvas(late), "id,name,role\n101,Ann Lee,\n102,Bob Ray,\n103,Tom Tutor,assistant")
    sheet = csv.DictReader(io.StringIO(invoke("grades", "run", "--format", "csv").stdout))
    assert [(row["name"], row["late"]) for row in sheet] == [("Ann Lee", "late"), ("Bob Ray", "")]


def test_a_swiss_is_graded_on_its_milestones_and_not_on_its_scores(here):
    files = {f"{n}.py": bot(str(n)) for n in range(101, 107)}
    goals = [
        {"beat": "random", "score": 0.2, "points": 4},
        {"beat": "random", "score": 0.9, "points": 6},
    ]
    text = "id\n" + "\n".join(map(str, range(101, 108)))
    week("run", files, text, format="swiss", milestones=goals, variants=["smf-small"])
    rows = grades("run")
    assert [row["points"] for row in rows.values()] == [4] * 6 + [0]
    assert {(row["out_of"], row["score"], row["place"]) for row in rows.values()} == {
        (10, None, None)
    }
    assert rows["101"]["runs"][0]["met"][0] in invoke("grades", "run").stdout
    assert "paired with" in invoke("grades", "run", "--points", 5).stderr


def test_a_class_stays_the_same_people_whatever_is_loaded_first_or_again():
    download = [
        Person("leeann_5015", "leeann_5015", ids={"canvas": "5015"}),
        Person("Bob Ray", "Bob Ray", ids={"moodle": "7"}),
        Person("cchen", "cchen"),
    ]
    by_id = roster("id,name,login,team\n5015,Ann Lee,al,A\n2,Bob Ray,br,A\n3,Cai Chen,cchen,B\n")
    by_email = roster('email,name\nc@x.org,"Chen, Cai"\nb@x.org,Bob Ray\na@x.org,Ann Lee\n')
    assert merge_into(download, by_id) == [0, 1, 2]
    assert merge_into(download, by_email) == [2, 1, 0]
    assert merge_into(download, by_id) == [0, 1, 2]
    assert (download[0].team, download[0].email) == ("A", "a@x.org")
    another_class = roster("id,name\n7,Ann Lee\n8,Dev Rao\n9,Eve Fox\n")
    assert merge_into(download, another_class) == [3, 4, 5]


def test_a_team_is_one_however_its_name_is_typed_and_no_two_become_one(here):
    typed = ["Owls", "owls.", "7", "team 7", "T 1.12", "T 11.2", "🦉", "🦊"]
    text = "id,team\n" + "".join(f"{id},{team}\n" for id, team in enumerate(typed, 1))
    assert [one.team for one in roster(text)] == [*["Owls"] * 2, *["Team 7"] * 2, *typed[4:]]
    assert owners(text, moodle(work("T 1.12", "🦊"))) == {"5": ["T 1.12"], "8": ["🦊"]}


def test_canvass_export_may_be_sorted_and_have_a_team_column_put_first():
    [ann] = roster(
        "team,Student,ID,Section,War (7)\n"
        'Owls,"Lee, Ann",5015,A,\n,"Student, Test",9,A,\n,    Points Possible,,,10\n'
    )
    assert (ann.team, ann.ids, ann.items) == ("Owls", {"canvas": "5015"}, {"War (7)": 10})


def test_moodles_group_folders_go_by_the_worksheets_group_and_not_by_its_numbers(here):
    text = "Identifier,Full name,Group\n" + "".join(
        f"Participant {500 + n},Student {n},Team {1 + n // 2}\n" for n in range(4)
    )
    files = {f"Team {n}_{504 - n}_assignsubmission_file/bot.py": bot(n) for n in (1, 2)}
    assert list(owners(text, files).values()) == [["Team 1"]] * 2 + [["Team 2"]] * 2


@pytest.mark.parametrize(
    "name", ["2002_Ann Lee", "bob.ray@example.org", "bray_bot", "Ann Lee 2002"]
)
def test_an_id_login_or_address_in_a_files_name_goes_before_a_name(here, name):
    text = "id,name,login,email\n2001,Ann Lee,alee,\n2002,Bob Ray,bray,bob.ray@example.org\n"
    assert owners(text, {f"{name}.py": bot()}) == {"2002": [name]}


def test_what_is_settled_or_teamed_after_a_run_counts_for_the_whole_team(here):
    files = {"101.py": bot("a"), "mystery.py": bot("b")}
    week("alone", files, "id,name\n101,Ann Lee\n")
    week("teams", files, PAIRS)
    later = PAIRS.replace("team", "team,entry").replace("Chen,7", "Chen,7,mystery")
    for run in "alone", "teams":
        rows = grades(run, "--roster", write("later.csv", later)).values()
        bots = [row["runs"][0]["bot"] for row in rows]
        assert bots[0] == bots[1] != "" and bots[2:] == ["mystery"] * 2
    moved = invoke(
        "grades", "teams", "--roster", write("m.csv", PAIRS.replace("Rao,7", "Rao,Owls"))
    )
    assert "not the roster's, for Dev Rao" in moved.stderr
    assert moved.stdout.count("no entry") == 1
