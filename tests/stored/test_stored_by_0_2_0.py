"""Runs and a league that release 0.2.0 wrote. They are never made again."""

import json
import shutil
from pathlib import Path

import pytest
from support import games, invoke, needs_sandbox, read_json

STORED = Path(__file__).with_name("0.2.0")
RUNS = [*sorted((STORED / "runs").iterdir()), STORED / "league/final"]
COUNTS = "bot", "place", "games", "wins", "draws", "losses", "faults", "score"
every_run = pytest.mark.parametrize("run", RUNS, ids=lambda path: path.name)


def printed(*arguments):
    done = invoke(*arguments, "--format", "json")
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)


def grades(folder):
    return [(row["id"], row["status"], row["score"]) for row in printed("grades", folder)]


@every_run
def test_a_run_verifies_and_has_the_standings_that_it_had(run):
    assert printed("verify", run)["games"] == len(games(run))
    shown, stored = printed("standings", run), read_json(run, "standings.json")
    assert shown["finished"]
    for variant, rows in stored["variants"].items():
        assert [[row[key] for key in COUNTS] for row in shown["variants"][variant]] == [
            [row[key] for key in COUNTS] for row in rows
        ]
        was, now = (each["analysis"][variant]["outcome"] for each in (stored, shown))
        assert now["columns"] == was["columns"]
        for key in was["details"].keys() - {"duel"}:
            assert now["details"][key] == was["details"][key]


@every_run
def test_a_run_replays_and_has_a_report(run, tmp_path):
    for game in {game["variant"]: game for game in games(run) if "moves" in game}.values():
        assert game["bots"][0] in invoke("replay", run, game["id"]).stdout
    assert invoke("report", run, "--out", tmp_path / "report.html").exit_code == 0


@needs_sandbox
def test_the_code_that_a_run_kept_makes_the_same_moves():
    run = STORED / "runs/class"
    game = next(game for game in games(run) if set(game["bots"]) == {"Student A", "Student B"})
    assert invoke("replay", run, game["id"], "--rerun", "Student B").exit_code == 0


def test_a_class_has_the_grades_that_it_had():
    assert grades(STORED / "runs/class") == [
        ("101", "played", 0.583333),
        ("102", "played", 0.583333),
        ("103", "played", 0),
        ("104", "left out", 0),
        ("105", "missing", 0),
    ]


def test_a_league_verifies_and_has_the_standings_and_grades_that_it_had(tmp_path):
    league = shutil.copytree(STORED / "league", tmp_path / "league")
    assert printed("verify", league) == {"games": 32, "replayed": 32, "superseded": 12}
    assert grades(league) == [
        ("101", "played", 0.541667),
        ("102", "played", 0.458333),
        ("103", "left out", 0),
        ("104", "left out", 0),
        ("105", "missing", 0),
    ]


def test_a_game_that_changed_its_deal_before_the_first_choice_verifies():
    run = STORED / "burn"
    assert len(games(run)[0]["start"][0]) == 25
    assert printed("verify", run, "--plugin", run / "burn.py")["replayed"] == 4
