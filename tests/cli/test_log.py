import csv
import io
import json
import shutil

import pytest
from rich.cells import cell_len
from typer.testing import CliRunner

import arena
from arena.cli import app

LONG = "=a-bot-with-a-very-long-name-戦争-" * 3
TRIPPER = """
from arena import Bot

class Tripper(Bot):
    games = ("smf",)

    def choose(self, view):
        luck = self.rng.random()
        if luck < 0.03:
            raise ValueError("tripped \\x1b[2J")
        return "joker" if luck < 0.06 else view.legal[0]
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("log")
    (folder / "tripper.py").write_text(TRIPPER)
    config = {
        "seed": 3**50,
        "deals": 8,
        "variants": ["smf", {"game": "war", "rules": {"max_rounds": 5}}],
        "bots": ["random", "sniper", {"use": "random", "name": LONG}, str(folder / "tripper.py")],
    }
    return arena.run(config, out=folder / "run", isolation="none", workers=1).path


def log(run, *words):
    return CliRunner().invoke(app, ["log", str(run), *words])


def listed(run, *words):
    return json.loads(log(run, *words, "--format", "json").stdout)


def faults(game):
    return {(game["bots"][fault["seat"]], fault["kind"]) for fault in game["faults"]}


@pytest.mark.parametrize(
    ("words", "matches"),
    [
        ("", lambda game: True),
        ("--bot Sniper", lambda game: "sniper" in game["bots"]),
        ("--bot sniper --opponent random", lambda game: {*game["bots"]} == {"sniper", "random"}),
        ("--variant war", lambda game: game["variant"] == "war"),
        ("--outcome draw", lambda game: game["winner"] is None),
        ("--bot random --outcome win", lambda game: ("random", 1, 2) in sides(game)),
        ("--bot random --outcome loss", lambda game: ("random", 2, 1) in sides(game)),
        ("--fault", faults),
        ("--opponent sniper --fault", lambda game: "sniper" in game["bots"] and faults(game)),
        ("--bot tripper --fault-kind illegal", lambda game: ("tripper", "illegal") in faults(game)),
    ],
)
def test_a_filter_lists_exactly_the_games_that_match(run, words, matches):
    games = map(json.loads, (run / "games.jsonl").read_text().splitlines())
    wanted = [game["id"] for game in games if matches(game)]
    assert wanted and [game["id"] for game in listed(run, *words.split())] == wanted


def sides(game):
    (first, second), (a, b) = game["bots"], game["places"]
    return (first, a, b), (second, b, a)


def test_an_opponents_fault_is_not_the_bots(run):
    assert listed(run, "--bot", "sniper", "--fault") == []
    assert log(run, "--bot", "sniper", "--fault").stdout == "No game matches.\n"


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("--bot snipr", "did you mean 'sniper'?"),
        ("--opponent randm", "did you mean 'random'?"),
        ("--variant smff", "did you mean 'smf'?"),
        ("--fault-kind ilegal --format json", "did you mean 'illegal'?"),
        ("--fault-kind ilegal --format csv", "did you mean 'illegal'?"),
        ("--outcome lost --bot sniper", "win, draw or loss"),
        ("--outcome win", "needs --bot"),
        ("--bot sniper --opponent sniper", "never plays itself"),
    ],
)
def test_a_filter_that_cannot_match_is_explained(run, words, advice):
    done = log(run, *words.split())
    assert (done.exit_code, done.stdout) == (2, "") and advice in done.stderr


def test_a_table_is_a_page_and_says_how_many_more_there_are(run):
    assert "50 games shown, and 62 more" in log(run).stdout
    assert "3 games shown, and 109 more" in log(run, "--limit", "3").stdout
    assert "\n112 games.\n" in log(run, "--limit", "0").stdout


def test_csv_and_json_list_every_game_unless_limited(run):
    rows = list(csv.DictReader(io.StringIO(log(run, "--format", "csv").stdout)))
    assert [row["id"] for row in rows] == [game["id"] for game in listed(run)]
    assert len(rows) == 112 and len(listed(run, "--limit", "3")) == 3
    assert not any(cell.startswith("=") for row in rows for cell in row.values())


def test_a_table_fits_the_terminal_and_keeps_each_id_whole(run):
    text = log(run, "--limit", "0").stdout
    assert max(map(cell_len, text.splitlines())) <= 100 and "\x1b" not in text
    assert all(game["id"] in text for game in listed(run))


def test_repeated_and_unfinished_lines_are_not_games(run, tmp_path):
    copy = shutil.copytree(run, tmp_path / "copy")
    lines = (copy / "games.jsonl").read_bytes()
    (copy / "games.jsonl").write_bytes(lines + lines + lines[:40])
    assert listed(copy) == listed(run)


def test_a_folder_that_is_no_run_is_bad_input(tmp_path):
    done = log(tmp_path)
    assert done.exit_code == 2 and "is not a run folder" in done.stderr


def test_csv_has_a_column_for_each_seat(tmp_path):
    three = {"game": "more-war", "rules": {"players": 3, "max_rounds": 2}}
    bots = [{"use": "random", "name": name} for name in ("a;b", "007", "c")]
    config = {"deals": 1, "variants": ["smf-small", three], "bots": bots}
    run = arena.run(config, out=tmp_path / "run", isolation="none", workers=1).path
    rows = csv.DictReader(io.StringIO(log(run, "--format", "csv").stdout))
    for row, game in zip(rows, listed(run), strict=True):
        assert [row[f"bot_{seat}"] for seat in range(3)] == [*game["bots"], ""][:3]
        assert [row[f"place_{seat}"] for seat in range(3)] == [*map(str, game["places"]), ""][:3]
