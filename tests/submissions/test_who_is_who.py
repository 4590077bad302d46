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


def scores(*runs):
    """By each row's id, its status in each run."""
    return {row["id"]: [mark["status"] for mark in row["runs"]] for row in printed("grades", *runs)}


def test_a_file_renamed_to_its_owners_id_is_graded_after_a_resume(here):
    save("in", {"bob_ray.py": bot("b"), "ann_lee.py": bot("a")})
    write("roster.csv", "id,name\n1001,Ann Lee\n1002,Bob Ray\n")
    run(bots="in", roster="roster.csv")
    write("roster.csv", "id,name\n1001,Ann Lee\n1002,Bob Ray\n1003,Bob Ray\n")
    save("in", {"1003.py": bot("namesake")})
    (here / "in/bob_ray.py").rename(here / "in/1002.py")
    for _ in range(2):
        said = run("--resume", bots="in", roster="roster.csv")
        assert "could be" not in said and "no longer entered" not in said
        assert scores("run") == {id: ["played"] for id in ("1001", "1002", "1003")}


def test_each_week_is_graded_by_its_own_roster(here):
    weeks = {
        "one": {"1001": "Ann Lee", "1002": "Bob Ray"},
        "two": {"1001": "Ann Park", "1002": "Bob Ray", "1003": "Bob Ray"},
    }
    save("in-one", {"Ann Lee.py": bot("a"), "Bob Ray.py": bot("b")})
    save("in-two", {"Ann Park.py": bot("a"), "1002.py": bot("b"), "1003.py": bot("c")})
    for name, people in weeks.items():
        write("roster.csv", "id,name\n" + "\n".join(map(",".join, people.items())))
        week(name, f"in-{name}", roster="roster.csv")
    both = {"1001": ["played"] * 2, "1002": ["played"] * 2}
    assert scores("one", "two") == both | {"1003": ["missing", "played"]}
    assert scores("two", "one") == both | {"1003": ["played", "missing"]}


def test_rosters_with_no_id_in_common_are_put_to_the_organiser(here):
    save("in", {"Ann Lee.py": bot("a"), "Bob Ray.py": bot("b")})
    week("one", "in", roster=write("one.csv", "id,name\n1,Ann Lee\n2,Bob Ray\n"))
    week("two", "in", roster=write("two.csv", "email,name\na@x.org,Ann Lee\nb@x.org,Bob Ray\n"))
    refused = invoke("grades", "one", "two")
    assert refused.exit_code == 2 and "--roster" in refused.stderr
    assert scores("one", "two", "--roster", "one.csv") == {id: ["played"] * 2 for id in "12"}


def test_files_of_one_name_in_two_folders_keep_their_own_grades(here):
    save("a", {"ann.py": bot("a"), "bob.py": bot("b")})
    save("b", {"ann.py": bot("c")})
    week("one", "a", "b")
    (here / "a/ann.py").unlink()
    week("two", "a", "b")
    assert scores("one", "two") == {
        "a/ann.py": ["played", "missing"],
        "b/ann.py": ["played", "played"],
        "bob": ["played", "played"],
    }


def test_one_entry_of_a_download_is_still_its_owners(here):
    save("in.zip", canvas(CLASS))
    week("all", "in.zip")
    week("one", "in.zip#studenta_101", "random")
    assert scores("all", "one") == {"101": ["played", "played"], "102": ["played", "missing"]}


def test_another_letter_case_is_the_same_file(here):
    week("one", save("in-one", {"Ann_Lee.py": bot("a")}), "random")
    week("two", save("in-two", {"ann_lee.py": bot("a")}), "random")
    assert followed("two", "one") == {"ann_lee", "random"}


def test_bots_that_shared_a_place_are_not_seeded_by_the_alphabet(here):
    bots = [{"use": "highest", "name": name} for name in "abcdef"]
    assert {row.place for row in week("level", *bots).standings.overall} == {1}
    week("cup", *bots, format={"use": "knockout", "seeding": "level", "tiebreaks": 0})
    seeds = read_json("cup", "run.json")["config"]["format"]["seeds"]["smf"]
    assert sorted(seeds) == list("abcdef") != seeds


def test_a_variant_that_a_bot_sits_out_earns_nothing(here):
    picky = bot("picky").replace(b"    def", b"    games = ('smf',)\n    def")
    save("in", {"picky.py": picky, "plain.py": bot("plain")})
    variants = ["smf", {"game": "starr", "rules": {"max_rounds": 5}}]
    done = play("run", ["in", "random"], variants=variants, isolation="none")
    [row] = [row for row in done.standings.variants["smf"] if row.bot == "picky"]
    grades = {grade["id"]: grade["score"] for grade in printed("grades", "run")}
    share = row.games / (row.games + done.standings.variants["starr"][0].games)
    assert grades["picky"] == pytest.approx(row.score * share, abs=1e-6) and row.score > 0
