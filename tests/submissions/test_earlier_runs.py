import json
import shutil
from pathlib import Path

import pytest
from downloads import SYSTEMS, bot, moodle, save, zipped
from first_release import CLASS, config
from reading_a_class import read
from support import games, invoke, lines, read_json, write

from arena.config.plan import read_plan

RUNS = Path(__file__).parent / "first-release"


def begun(format):
    """The run as version 0.1.0 left it, as if that had been here."""
    save("in", CLASS)
    write("c.yaml", config(format))
    manifest = shutil.copytree(RUNS / format, Path("run")) / "run.json"
    manifest.write_text(manifest.read_text().replace("/contest", Path.cwd().as_posix()))
    return read_json("run", "run.json")


def run(*flags, out="run"):
    result = invoke("run", "c.yaml", "--out", out, "--workers", 1, *flags)
    assert result.exit_code == 0, result.output
    return result


def hashes(manifest):
    return {entry["name"]: entry["hash"] for entry in manifest["bots"]}


def moves(now, earlier):
    shown = invoke("standings", now, "--since", earlier, "--format", "json")
    return {move["bot"]: move for move in json.loads(shown.stdout)["since"]["overall"]}


def test_a_swiss_of_the_first_release_resumes_again_and_again_with_nothing_played(here):
    before, played = begun("swiss"), lines("run")
    assert "studenta_101 stays as this run first read it" in run("--resume").stderr
    save("in.zip", CLASS)
    write("c.yaml", config("swiss").replace("[in,", "[in.zip,"))
    run("--resume")
    after = read_json("run", "run.json")
    assert hashes(after) == hashes(before) and lines("run") == played
    assert after["people"]["submission_2001"] == [{"name": "Student F", "ids": {}}]
    assert invoke("verify", "run").exit_code == 0


def test_a_gauntlet_of_the_first_release_plays_only_what_is_new_or_changed(here):
    before, played = begun("gauntlet"), games("run")
    Path("in/studentb_102_9002_mine.py").unlink()
    save("in", {"studentb_102_9070_mine-1.py": bot("b again")})
    assert "studentb_102_9002_mine has changed" in run("--resume").stderr
    after = hashes(read_json("run", "run.json"))
    different = {name for name in after if after[name] != hashes(before).get(name)}
    assert different == {"studentb_102_9002_mine", "studentc_103"}
    new = [game for game in games("run") if game not in played]
    assert len(new) == 8 and all(different & set(game["bots"]) for game in new)


def test_a_name_of_the_first_release_finds_its_bot(here):
    before = begun("gauntlet")
    assert read_plan("c.yaml").format.challengers == ("studenta_101", "Student E")
    for entry in before["bots"]:
        if entry["name"] != "plain":  # its zip was misread
            [entrant] = read(entry["use"]).entrants
            assert (entrant.name, entrant.hash) == (entry["name"], entry["hash"])
    game = next(g for g in games("run") if set(g["bots"]) == {"Student E_14", "submission_2001"})
    for name in game["bots"]:
        again = invoke("replay", "run", game["id"], "--rerun", name)
        assert again.exit_code == 0 and "has changed" not in again.stderr

    Path("in/Student D_13_assignsubmission_file_bot.py").unlink()
    save("in", moodle({"Student D": {"bot.py": bot("next week")}}))
    run(out="next")
    since = moves("next", "run")
    assert [name for name, move in since.items() if not move["earlier_place"]] == ["studentc_103"]
    gone = {name for name, move in since.items() if not move["place"]}
    two_bots = {f"War_bot 1_z_attempt_2026-01-01-10-00-00_{file}" for file in "ab"}
    assert gone == {"studenta_101_9001_bot", *two_bots}


def test_an_entry_that_the_first_release_read_rightly_has_the_same_hash(here):
    entries = {
        "ann.py": bot("a"),
        "ann.json": b"{}",
        "ben/bot.py": bot("b"),
        "ben/bot (1).py": bot("b again"),
        "ben/data/w.txt": b"1",
        "cy.zip": zipped({"cy/mine.py": bot("c"), "cy/é.txt": b"", "cy/env/pyvenv.cfg": b""}),
        "Student D_13_assignsubmission_file_/work.zip": zipped({"bot.py": bot("d")}),
        "Student D_13_assignsubmission_file_/essay.pdf": b"",
        "Student E_14_assignsubmission_file_/final (2).py": bot("e"),
        "Student E_14_assignsubmission_file_/notes (1).txt": b"",
        "Student E_14_assignsubmission_onlinetext_/onlinetext.html": b"",
        "fay/bot.yaml": b"command: node bot.js",
    }
    found = [entrant.hash for entrant in read(save("in", entries)).entrants]
    assert found == [
        "685734ee16208bde",
        "f3336d8bbec2297b",
        "f06293959328282d",
        "688c91c3aea06804",
        "9bae6f80dbe435b5",
        "664c7e58beda0eb3",
    ]


@pytest.mark.parametrize("system", ["canvas", "moodle", "gradescope"])
def test_a_resubmission_is_a_changed_bot_though_a_namesake_has_arrived(here, system):
    people = {"Student A": {"bot.py": bot("a")}, "Student B": {"bot.py": bot("b")}}
    save("in.zip", SYSTEMS[system](people))
    write("c.yaml", "variants: smf\nbots: in.zip\ndeals: 1\nisolation: process")
    run()
    before = hashes(read_json("run", "run.json"))
    a, b = before
    people["Student B"] = [people["Student B"], {"bot.py": bot("b again")}]
    people |= {f"{name}#2": {"bot.py": bot("namesake")} for name in people}
    save("in.zip", SYSTEMS[system](people))
    said = run("--resume").stderr
    after = hashes(read_json("run", "run.json"))
    assert len(after) == 4 and after[a] == before[a] and after[b] != before[b]
    assert f"{b} has changed" in said and "no longer entered" not in said
