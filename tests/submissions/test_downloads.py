import json
from pathlib import Path

import pytest
from downloads import SYSTEMS, blackboard, bot, canvas, github, gradescope, moodle, save, zipped
from reading_a_class import causes_of, files_of, read, warned
from support import games, invoke, play, read_json, write

from arena.config.catalog import Catalog
from arena.config.entries import find_bots

OLD, NEW = bot("old"), bot("new")
CLASS = {
    "Student A": [{"bot.py": OLD}, {"bot.py": NEW}],
    "Student B": {"mine.py": bot("b", "open('données.pkl').close()"), "données.pkl": b"1"},
    "Student C": {"main.py": bot("c", "import helper"), "helper.py": b"X = 1"},
    "Student D": {"work.zip": zipped({"work/bot.py": bot("d"), "__MACOSX/work/._bot.py": b""})},
    "Student E": {"bot.docx": b"PK"},
    "Student F": {},
    "Student G": {"bot.py": bot("g")},
    "Student G#2": {"bot.py": bot("another g")},
}
NAMES = {
    "canvas": ["studenta_101", "studentg_107", "studentg_108"],
    "moodle": ["Student A", "Student G (1007)", "Student G (1008)"],
    "blackboard": ["studenta", "studentg", "studentg2"],
    "brightspace": ["Student A", "Student G (15007)", "Student G (15008)"],
    "gradescope": ["Student A", "Student G (070)", "Student G (080)"],
    "github": ["studenta", "studentg", "studentg2"],
}
PLACES = {
    "a folder": ("in", "in"),
    "a zip": ("in.zip", "in.zip"),
    "a zip in the folder": ("in/download.zip", "in"),
    "a folder in the folder": ("in/download", "in"),
}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("system", SYSTEMS)
def test_each_person_is_one_entrant_or_is_left_out_with_a_cause(here, system, place):
    download = SYSTEMS[system](CLASS)
    litter = {f"__MACOSX/{Path(name).parent}/._{Path(name).name}": b"x" for name in download}
    saved, named = PLACES[place]
    save(saved, download | litter | {".DS_Store": b"", "Thumbs.db": b""})
    plan = read(named)

    assert [
        {name: data for name, data in files.items() if name != "README.md"}
        for files in files_of(plan).values()
    ] == [
        {"bot.py": NEW},
        *(CLASS[name] for name in ("Student B", "Student C")),
        {"bot.py": bot("d")},
        *(CLASS[name] for name in ("Student G", "Student G#2")),
    ]
    assert [entrant.code.entry for entrant in plan.entrants[:3]] == ["bot.py", "mine.py", "main.py"]
    names = list(files_of(plan))
    assert [names[0], *names[-2:]] == NAMES[system.partition("-")[0]]
    wrong_kind, nothing = causes_of(plan).values()
    assert "bot.docx" in wrong_kind and ".py file" in wrong_kind
    assert any(words in nothing for words in ("only text", "no files", "only README.md"))
    assert all(entry.people for entry in plan.from_folders.values())
    for entrant in plan.entrants:
        [again], many = find_bots(Catalog(), entrant.use, Path("/"))
        assert not many and again.enter().hash == entrant.hash


@pytest.mark.parametrize("system", SYSTEMS)
def test_next_weeks_download_has_the_same_names_and_only_changed_work_has_changed(here, system):
    people = {name: CLASS[name] for name in ("Student B", "Student C", "Student G")}
    first = read(save("1", SYSTEMS[system](people))).entrants
    people["Student G"] = {"bot.py": NEW}
    second = read(save("2.zip", SYSTEMS[system](people, week=2))).entrants
    assert [entrant.name for entrant in first] == [entrant.name for entrant in second]
    assert [a.hash == b.hash for a, b in zip(first, second)] == [True, True, False]


@pytest.mark.parametrize(
    ("system", "person"),
    [
        ("canvas", {"name": "studenta", "ids": {"canvas": "101"}}),
        ("moodle", {"name": "Student A", "ids": {"moodle": "1001"}}),
        ("blackboard", {"name": "Student A", "ids": {"blackboard": "studenta"}}),
        (
            "gradescope",
            {"name": "Student A", "ids": {"sid": "010", "email": "studenta@example.edu"}},
        ),
        ("github", {"name": "", "ids": {"github": "studenta"}}),
    ],
)
def test_a_run_records_who_handed_in_even_what_is_left_out(here, system, person):
    save("in.zip", SYSTEMS[system]({"Student A": {"bot.py": b"1 / 0"}, "B": {"bot.py": NEW}}))
    with pytest.warns(UserWarning, match="is left out"):
        play("run", ["in.zip", "random"], deals=1, isolation="process")
    manifest = read_json("run", "run.json")
    assert manifest["people"][manifest["left_out"][0]["bot"]] == [person]
    assert len(manifest["people"]) == 2 and "@" not in Path("run/standings.json").read_text()


@pytest.mark.slow
def test_check_and_run_agree_about_a_download_and_an_entry_can_be_run_again(here):
    save("in/download.zip", canvas(CLASS | {"Student H": {"bot.py": b"def"}}))
    save("in", {"ben.py": NEW, "ben.zip": zipped({"bot.py": OLD}), "marks.xlsx": b""})
    write("c.yaml", "variants: smf\nbots: in\ndeals: 1")
    ran = invoke("run", "c.yaml", "--out", "run", "--workers", 2)
    checked = invoke("check", "in", "--config", "c.yaml", "--deals", 2, "--format", "json")

    manifest, checks = read_json("run", "run.json"), json.loads(checked.stdout)["bots"]
    assert (ran.exit_code, checked.exit_code) == (0, 1)
    assert [c["bot"] for c in checks if c["passed"]] == [b["name"] for b in manifest["bots"]]
    assert {c["bot"]: c["problems"] for c in checks if not c["passed"]} == {
        entry["bot"]: [f"it did not load: {entry['cause']}"] for entry in manifest["left_out"]
    }
    warnings = [line for line in checked.stderr.splitlines() if "arning" in line]
    assert len(warnings) == 5 and sum("worth a look" in line for line in warnings) == 2
    assert all(line in ran.stderr for line in warnings)
    assert len(games("run")) == 42 and not any(game["faults"] for game in games("run"))
    game = next(game for game in games("run") if "studentc_103" in game["bots"])
    again = invoke("replay", "run", game["id"], "--rerun", "studentc_103")
    assert again.exit_code == 0 and "has changed" not in again.stderr


@pytest.mark.parametrize(
    ("download", "names"),
    [
        (
            {"a_101_9001_bot.py": OLD, "a_LATE_101_9050_bot-1.py": NEW},
            ["a_101_9001_bot.py", "a_LATE_101_9050_bot-1.py"],
        ),
        ({"a_101_9001_bot.py": OLD, "a_101_9050_bot-1.py": NEW}, ["bot.py", "bot-1.py"]),
        ({"a_101_99_z.py": OLD, "a_101_100_better.py": NEW}, ["z.py", "better.py"]),
        (
            {"a_101_1_p.zip": zipped({"bot.py": OLD}), "a_101_2_q.zip": zipped({"bot.py": NEW})},
            ["p.zip", "q.zip"],
        ),
        (moodle({"D": {"bot.py": NEW, "old.py": OLD}}, joint="_"), ["bot.py", "old.py"]),
        (moodle({"E": {"bot.py": OLD, "bot (1).py": NEW}}), ["bot.py", "bot (1).py"]),
        (moodle({"E": {"my(9).py": OLD, "my(10).py": NEW}}), ["my(9).py", "my(10).py"]),
        (
            blackboard({"F": [{"bot.py": OLD}, {"p.zip": zipped({"a.py": NEW})}]}, word="poging"),
            ["10-00-00_bot.py", "11-00-00_p.zip"],
        ),
        ({"ben.py": NEW, "ben.zip": zipped({"bot.py": OLD})}, ["ben.py", "ben.zip"]),
        ({"ben/bot.py": NEW, "ben/old/bot.py": OLD}, ["bot.py", "old/bot.py"]),
        (
            {
                "b.zip": zipped(canvas({"A": {"bot.py": OLD}})),
                "a.zip": zipped(canvas({"A": {"bot.py": NEW}}, week=2)),
            },
            ["a.zip/", "b.zip/"],
        ),
    ],
)
def test_a_choice_between_two_candidates_names_both(here, download, names):
    plan = read(save("in", download))
    [entrant] = plan.entrants
    assert entrant.code.files[entrant.code.entry] == NEW and warned(plan, *names)


def test_a_later_attempt_need_not_repeat_every_file(here):
    first = {"bot.py": bot("1", "import helper"), "helper.py": b"open('w.txt')", "w.txt": b"1"}
    fixed = bot("2", "import helper")
    people = {
        "A": [first | {"draft.txt": b""}, {"bot.py": fixed}],
        "B": [first, {"w.txt": b"2"}],
        "C": [first, {}],
    }
    assert files_of(read(save("in", blackboard(people)))) == {
        "a": first | {"bot.py": fixed},
        "b": first | {"w.txt": b"2"},
        "c": first,
    }


def test_a_number_that_belongs_to_a_files_name_stays(here):
    code = bot(top="open('model-2.pkl'), [open(f'layer-{n}.npy') for n in (1, 2)]")
    files = {"bot.py": code, "model-2.pkl": b"", "layer-1.npy": b"1", "layer-2.npy": b"2"}
    assert files_of(read(save("in", canvas({"A": files})))) == {"a_101": files}


def test_data_uploaded_beside_a_zip_reaches_the_bot(here):
    code = bot(top="open('w.txt')")
    files = {"p.zip": zipped({"bot.py": code}), "w.txt": b"1", "essay.pdf": b""}
    assert files_of(read(save("in", moodle({"A": files})))) == {
        "A": {"bot.py": code, "w.txt": b"1"}
    }


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("a--student_late_101_9001_bot.py", "a--student_101"),
        ("_101_9001_bot.py", "101"),
        ("学生甲_101_9001_bot.py", "学生甲_101"),
        ("anon_Ab3De_9001_bot.py", "anon_Ab3De"),
        ("LATE_anon_Ab3De_9001_bot.py", "anon_Ab3De"),
        ("a_101_9001_v_2_3_final.py", "a_101"),
        (". A_13_assignsubmission_file_/bot.py", ". A"),
        ("Default group_assignsubmission_file/bot.py", "Default group"),
        ("A_13_assignsubmission_file_a_1_2_bot.py", "A"),
        ("hw_1_2_a.student_attempt_2026-01-01-10-00-00_bot.py", "a.student"),
        ("final_2024_01_bot.py", "final_2024_01_bot"),
    ],
)
def test_an_unusual_name_is_read(here, file, name):
    assert list(files_of(read(save("in", {file: NEW})))) == [name]


def test_a_blackboard_receipt_tells_where_a_username_starts(here):
    plan = read(save("in", blackboard({"a_x": {"bot.py": OLD}, "b_x": {"bot.py": NEW}})))
    assert list(files_of(plan)) == ["a_x", "b_x"]


def test_a_gradescope_group_is_one_entrant_and_a_damaged_record_costs_only_a_name(here):
    people = {"Student B & Student A": [{}, {"bot.py": NEW}], "C": {"bot.py": OLD}}
    download = gradescope(people | {"D": {"bot.py": bot("d")}})
    name = "assignment_1_export/submission_metadata.yml"
    download[name] = (
        download[name].replace(b":name: C", b':name: "C').replace(b"\nsub", b"\n...\nsub")
    )
    plan = read(save("in.zip", download))
    assert set(files_of(plan)) == {"Student A & Student B", "submission_2002", "D"}
    group = plan.from_folders["Student A & Student B"].people
    assert [person.name for person in group] == ["Student A", "Student B"]


def test_gradescope_metadata_is_read_wherever_its_pieces_end(here, monkeypatch):
    save("in", gradescope({name: {"bot.py": NEW} for name in "ABC"}))
    for size in 1, 7, 64:
        monkeypatch.setattr("arena.submissions.files.CHUNK", size)
        assert list(files_of(read("in"))) == ["A", "B", "C"]


def test_repositories_are_known_by_login_in_a_folder_of_any_name(here):
    people = {"Student A": {"bot.py": OLD}, "Student B": {"bot.py": NEW}}
    save("in", {name.partition("/")[2]: data for name, data in github(people).items()})
    assert list(files_of(read("in"))) == ["studenta", "studentb"]


def test_one_person_can_be_named_within_a_download(here):
    save("in.zip", moodle(CLASS))
    assert files_of(read("in.zip#Student A")) == {"Student A": {"bot.py": NEW}}
    assert "did you mean 'Student A'" in invoke("check", "in.zip#Studnet A").stderr


def test_small_numbers_in_a_bots_name_do_not_make_it_canvass(here):
    plain = {
        "mcts_100_2_fast.py": OLD,
        "mcts_100_2_slow.py": NEW,
        "results_2024_10_final.csv": b"",
        "a/mcts_50_2_deep.py": OLD,
        "b.zip": zipped({"net_64_64_relu.py": NEW}),
    }
    plan = read(save("in", plain))
    assert not plan.left_out
    assert files_of(plan) == {
        "a": {"mcts_50_2_deep.py": OLD},
        "b": {"net_64_64_relu.py": NEW},
        "mcts_100_2_fast": {"mcts_100_2_fast.py": OLD},
        "mcts_100_2_slow": {"mcts_100_2_slow.py": NEW},
    }
    pair = {name: plain[name] for name in ("mcts_100_2_fast.py", "mcts_100_2_slow.py")}
    assert len(read(save("pair", pair)).entrants) == 2
    new_site = {"a_2_12_bot.py": OLD, "b_3_13_mine.py": NEW}
    assert list(files_of(read(save("canvas", new_site)))) == ["a_2", "b_3"]


@pytest.mark.parametrize("system", [canvas, blackboard])
@pytest.mark.parametrize("late", [{"notes.ipynb": b"{}"}, {"data.zip": zipped({"d.txt": b""})}])
def test_a_later_attempt_with_no_bot_does_not_put_the_bot_out(here, system, late):
    plan = read(save("in", system({"A": [{"bot.py": OLD}, late]})))
    assert list(files_of(plan).values()) == [{"bot.py": OLD} | late]
    assert warned(plan, "bot.py plays", *late)


def test_a_later_zip_that_does_not_open_is_not_passed_over(here):
    plan = read(
        save("in", canvas({"A": [{"bot.py": OLD}, {"new.zip": b"PK"}], "B": {"b.py": NEW}}))
    )
    assert "new.zip cannot be unzipped" in causes_of(plan)["a_101"]
