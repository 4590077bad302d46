"""The runs that earlier releases stored of a class, and what can still be done with them."""

import json
import shutil
from pathlib import Path

import pytest
from downloads import bot, moodle, save, zipped
from first_release import CLASS, config
from reading_a_class import read
from support import ROOT, games, invoke, needs_sandbox, read_json, write

RUNS = Path(__file__).parent / "first-release"
STORED = ROOT / "tests/stored/0.2.0"


def begun(format):
    """The run as release 0.1.0 left it, as if that had been here."""
    save("in", CLASS)
    write("c.yaml", config(format))
    manifest = shutil.copytree(RUNS / format, Path("run")) / "run.json"
    manifest.write_text(manifest.read_text().replace("/contest", Path.cwd().as_posix()))


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


@pytest.mark.parametrize("format", ["gauntlet", "swiss"])
def test_a_class_of_the_first_release_opens_verifies_and_replays(format):
    run = RUNS / format
    game = games(run)[0]
    assert invoke("standings", run).exit_code == invoke("verify", run).exit_code == 0
    assert game["bots"][0] in invoke("replay", run, game["id"]).stdout


def test_a_run_that_an_earlier_release_left_unfinished_is_refused_and_untouched(here):
    begun("gauntlet")
    before = contents("run")
    result = invoke("run", "c.yaml", "--out", "run", "--resume")
    assert result.exit_code == 2 and contents("run") == before
    assert "unfinished by release 0.1.0" in result.stderr and "start a new run" in result.stderr


def test_a_final_that_an_earlier_release_left_unfinished_is_told_a_way_on(here):
    league = shutil.copytree(STORED / "league", here / "league")
    (league / "final/standings.json").unlink()
    before = contents(league / "final")
    result = invoke("league", "final", "--data", league)
    assert result.exit_code == 2 and contents(league / "final") == before
    assert "move that folder away and play the final again" in " ".join(result.stderr.split())


@needs_sandbox
def test_a_late_entry_joins_a_run_that_an_earlier_release_finished(here):
    run = shutil.copytree(STORED / "runs/results-only", here / "run")
    played, stored = games(run), read_json(run, "run.json")["config"]
    write("late.py", bot("late").decode())
    keys = "variants", "format", "deals", "limits", "log", "isolation"
    config = {key: stored[key] for key in keys} | {"bots": [*stored["bots"], "late.py"]}
    result = invoke("run", write("c.yaml", json.dumps(config)), "--out", run, "--resume")
    assert result.exit_code == 0, result.output
    assert all(game in games(run) for game in played)
    assert any("late" in game["bots"] for game in games(run))
    assert invoke("verify", run).exit_code == 0


def test_entrants_of_the_first_release_are_known_by_the_ids_in_their_files_names(here):
    begun("gauntlet")
    game = next(g for g in games("run") if set(g["bots"]) == {"Student E_14", "submission_2001"})
    for name in game["bots"]:
        again = invoke("replay", "run", game["id"], "--rerun", name)
        assert again.exit_code == 0 and "has changed" not in again.stderr

    Path("in/Student D_13_assignsubmission_file_bot.py").unlink()
    save("in", moodle({"Student D": {"bot.py": bot("next week")}}))
    write("c.yaml", "variants: smf\nbots: in\ndeals: 1\nisolation: none\nformat: gauntlet")
    assert invoke("run", "c.yaml", "--out", "next", "--workers", 1).exit_code == 0
    shown = invoke("standings", "next", "--since", "run", "--format", "json")
    moves = json.loads(shown.stdout)["since"]["overall"]
    followed = {move["bot"] for move in moves if move["place"] and move["earlier_place"]}
    assert followed == {"Student D", "Student E", "studentb_102", "studentg", "plain"}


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
