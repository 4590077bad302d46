"""An entrant is the same from run to run, whatever it is called."""

import json
import shutil

import pytest
from downloads import SYSTEMS, bot, canvas, gradescope, moodle, save
from support import ROOT, games, invoke, play, read_json, write

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

CLASS = {"Student A": {"bot.py": bot("a")}, "Student B": {"bot.py": bot("b")}}
NAMESAKES = {f"{name}#2": {"bot.py": bot("namesake")} for name in CLASS}


def run(*flags, **config):
    config = {"variants": "smf-small", "bots": "in.zip", "deals": 1, "isolation": "none"} | config
    write("c.yaml", json.dumps(config))
    result = invoke("run", "c.yaml", "--out", "run", "--workers", 1, *flags)
    assert result.exit_code == 0, result.output
    return " ".join(result.stderr.split())


def week(out, *bots, **config):
    return play(out, list(bots), deals=1, isolation="none", **config)


def hashes():
    return {entry["name"]: entry["hash"] for entry in read_json("run", "run.json")["bots"]}


def printed(*words):
    result = invoke(*words, "--format", "json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def followed(now, earlier):
    moves = printed("standings", now, "--since", earlier)["since"]["overall"]
    return {move["bot"] for move in moves if move["place"] and move["earlier_place"]}


@pytest.mark.parametrize("system", ["canvas", "moodle", "gradescope"])
def test_a_resubmission_is_a_changed_bot_though_a_namesake_has_arrived(here, system):
    save("in.zip", SYSTEMS[system](CLASS))
    run()
    a, b = before = hashes()
    again = {"Student B": [CLASS["Student B"], {"bot.py": bot("b again")}]}
    save("in.zip", SYSTEMS[system](CLASS | again | NAMESAKES))
    said, after = run("--resume"), hashes()
    assert len(after) == 4 and after[a] == before[a] and after[b] != before[b]
    assert f"{b} has changed" in said and "no longer entered" not in said
    played = games("run")
    assert "changed" not in run("--resume") and games("run") == played


@pytest.mark.parametrize("format", ["swiss", {"use": "gauntlet", "challengers": ["NAME"]}])
def test_someone_whose_name_has_changed_keeps_her_games(here, format):
    def resumed(people, name, *flags):
        save("in.zip", canvas(people))
        return run(*flags, format=json.loads(json.dumps(format).replace("NAME", name)))

    resumed(CLASS, "studenta_101")
    played = games("run")
    married = {"Zed A": CLASS["Student A"], "Student B": CLASS["Student B"]}
    assert "zeda_101 is called studenta_101 in" in resumed(married, "zeda_101", "--resume")
    assert games("run") == played and invoke("verify", "run").exit_code == 0


def test_a_newcomer_does_not_take_the_name_and_the_games_of_a_plain_file(here):
    save("in", {"ann.py": bot("a"), "ben.py": bot("b")})
    run(bots="in")
    before = hashes()
    save("late", {"ann.py": bot("another")})
    assert "changed" not in run("--resume", bots=["late", "in"])
    assert before.items() < hashes().items() and "ann-2" in hashes()


def test_an_entry_that_was_left_out_of_a_swiss_stays_out(here):
    save("in", {"ann.py": bot("a"), "ben.py": bot("b"), "cy.py": b"def ("})
    run(bots="in", format="swiss")
    save("in", {"cy.py": bot("mended")})
    assert "cy stays out" in run("--resume", bots="in", format="swiss")
    assert list(hashes()) == ["ann", "ben"]


def test_the_roster_follows_a_person_from_one_kind_of_file_to_another(here):
    first = write("1.csv", "id,name,login\n7001,Student A,sa\n7002,Student B,sb\n")
    second = write("2.csv", 'login,name\nsa,"A, Student"\nsb,"B, Student"\n')
    save("in", {"7001.py": bot("a"), "7002_bot.py": bot("b")})
    earlier = week("1", "in", "random", roster=first)
    download = save("in.zip", moodle(CLASS))
    week("2", download, "random", roster=second)
    assert followed("2", "1") == {"Student A", "Student B", "random"}

    knockout = {"use": "knockout", "seeding": "1"}
    final = week("3", download, "random", roster=second, format=knockout)
    now = {"7001": "Student A", "7002_bot": "Student B", "random": "random"}
    seeds = final.standings.analysis["smf"].outcome.columns["Seed"]
    assert list(seeds) == [now[row.bot] for row in earlier.standings.overall]


def test_a_name_does_not_join_two_people_whose_ids_differ(here):
    week("1", save("1.zip", gradescope(CLASS)))
    other = {
        k: v.replace(b"010", b"999").replace(b"studenta@", b"x@")
        for k, v in gradescope(CLASS).items()
    }
    week("2", save("2.zip", other))
    assert followed("2", "1") == {"Student B"}
    assert [row["id"] for row in printed("grades", "1", "2")] == ["010", "020", "999"]


def test_moodles_namesakes_are_followed_within_an_assignment_and_never_guessed(here):
    week("1", save("1.zip", moodle(CLASS)))
    for out, assignment in ("late", 1), ("next", 2):
        people = CLASS | {"Student A#2": {"bot.py": bot("namesake")}}
        week(out, save(f"{out}.zip", moodle(people, assignment)))
    assert followed("late", "1") == {"Student A (1001)", "Student B"}
    assert followed("next", "1") == {"Student B"}
    assert len(printed("grades", "1", "late")) == 3


def test_a_bot_is_found_by_its_owners_id_after_a_namesake_has_arrived(here):
    save("in.zip", moodle(CLASS))
    run(roster=str(write("r.csv", "id,name\n7001,Student A\n7002,Student B\n")))
    assert printed("log", "run", "--bot", "7001") == printed("log", "run", "--bot", "Student A")
    save("in.zip", moodle(CLASS | NAMESAKES))
    again = invoke("replay", "run", games("run")[0]["id"], "--rerun", "7001", "--isolation", "none")
    assert again.exit_code == 0 and "changed" not in again.stderr, again.output


def test_a_league_follows_its_members_from_a_run(here):
    shutil.copytree(ROOT / "tests/stored/0.2.0/league", "league")
    roster = write("r.csv", "id,name\n101,Student A\n102,Student B\n")
    week("1", save("in", {"101.py": bot("a"), "102.py": bot("b")}), "highest", roster=roster)
    assert followed("league", "1") == {"Student A", "Student B", "highest"}
