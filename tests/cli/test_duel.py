import csv
import json
from pathlib import Path

import pytest
from support import invoke, read_json, write_bot
from typer.testing import CliRunner

import arena
from arena.cli import app
from arena.stats import summarise


@pytest.fixture
def duel(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    common = ["--seed", "1", "--workers", "1", "--isolation", "none"]
    return lambda *words: CliRunner().invoke(app, ["duel", *words, *common])


def test_a_better_bot_exits_0_and_its_games_are_a_run(duel):
    result = duel("counter", "random", "--out", "run")
    assert result.exit_code == 0
    assert result.stdout.endswith("counter is better than random.\n")
    assert "counter is better than random." in CliRunner().invoke(app, ["standings", "run"]).stdout
    assert CliRunner().invoke(app, ["verify", "run"]).exit_code == 0


def test_a_broken_bot_is_worse_after_one_round_and_the_cause_is_shown(duel, tmp_path):
    (tmp_path / "mine.py").write_text(
        "from arena import Bot\n\nclass Mine(Bot):\n    def choose(self, view):\n        1 / 0\n"
    )
    result = duel("mine.py", "random")
    assert result.exit_code == 1
    assert "40 games on 20 deals" in result.stdout
    assert "ZeroDivisionError" in result.stdout
    assert result.stdout.endswith("mine is worse than random.\n")


def test_a_bot_against_itself_is_undecided_at_the_budget(duel):
    result = duel("random", "random", "--budget", "30", "--format", "json")
    data = json.loads(result.stdout)
    assert result.exit_code == 1
    assert (data["bots"], data["verdict"], data["games"]) == (
        ["random", "random-2"],
        "undecided",
        60,
    )


def test_a_duel_in_which_every_game_is_drawn_ends_early(duel):
    rules = ["--rule", "max_rounds=1", "--rule", "at_limit=draw"]
    result = duel("random", "top", "--variant", "starr", *rules, "--format", "csv")
    [row] = csv.DictReader(result.stdout.splitlines())
    assert result.exit_code == 1
    assert row["draws"] == row["games"]
    assert int(row["deals"]) < 400


@pytest.mark.parametrize(
    ("margin", "code", "claim"),
    [("20", 0, "is better than random by at least 20"), ("600", 1, "is not better than random by")],
)
def test_a_margin_gates_the_exit_code(duel, margin, code, claim):
    result = duel("counter", "random", "--margin", margin)
    assert result.exit_code == code
    assert claim in result.stdout


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["snipr", "random"], "did you mean 'sniper'"),
        (["peek", "random"], "not playing it: peek"),
        (["random", "random", "--margin", "nan"], "--margin must be from"),
        (["random", "random", "--variant", "more-war", "--rule", "players=4"], "two seats"),
    ],
)
def test_bad_input_exits_2_with_the_cause(duel, words, cause):
    result = duel(*words)
    assert result.exit_code == 2
    assert cause in result.stderr


def test_two_versions_of_a_broken_bot_keep_their_folders_names_and_fail_the_gate(duel, tmp_path):
    for folder in "new", "old":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "mine.py").write_text(
            "from arena import Bot\nclass Mine(Bot):\n    def choose(self, view): 1 / 0\n"
        )
    result = duel("new/mine.py", "old/mine.py", "--margin", "-10")
    assert result.exit_code == 1
    assert "new/mine against old/mine" in result.stdout
    assert "new/mine forfeited every game" in result.stderr


def test_a_saved_duel_gives_only_its_own_verdict(duel):
    assert "Undecided" in duel("sniper", "random", "--budget", "40", "--out", "run").stdout
    shown = CliRunner().invoke(app, ["standings", "run"]).stdout
    assert "Undecided" in shown
    assert "clearly first" not in shown


def test_a_stopped_duel_has_one_range_wherever_it_is_shown(duel):
    data = json.loads(duel("sniper", "random", "--out", "run", "--format", "json").stdout)
    counts = {quarters / 4: deals for quarters, deals in enumerate(data["counts"])}
    fixed = summarise(counts)
    assert 0.5 < data["score_low"] < fixed.low and data["score_high"] > fixed.high
    first, second = arena.open_run("run").standings.overall
    assert first.elo_low - second.elo_high == pytest.approx(data["elo_low"], abs=0.01)
    assert first.elo_high - second.elo_low == pytest.approx(data["elo_high"], abs=0.01)
    assert invoke("report", "run", "--out", "page.html").exit_code == 0
    for shown in invoke("standings", "run").stdout, Path("page.html").read_text(encoding="utf-8"):
        assert f"from {data['score_low']:.1%} to {data['score_high']:.1%}" in shown
        assert f"{first.elo_low:.0f}–{first.elo_high:.0f}" in shown


def test_an_interrupted_duel_claims_nothing_yet(duel):
    duel("sniper", "random", "--out", "run")
    log = Path("run/games.jsonl")
    log.write_bytes(b"".join(log.read_bytes().splitlines(keepends=True)[:-1]))
    standings = arena.open_run("run").standings
    assert standings.overall_analysis.verdict == "Undecided so far, after 60 deals."
    assert {(row.rank_best, row.rank_worst) for row in standings.overall} == {(1, 2)}


def test_a_perfect_score_is_only_a_bound(duel, tmp_path):
    write_bot(tmp_path / "broken.py", "1 / 0")
    shown = duel("highest", "broken.py").stdout
    assert "≥+" in shown and "2400" not in shown
    assert shown.endswith("highest is better than broken.\n")


@pytest.mark.parametrize("margin", [[], ["--margin", "-10"]])
def test_bots_that_use_no_luck_have_played_two_games_and_get_no_verdict(duel, margin):
    result = duel("counter", "highest", "--out", "run", *margin)
    assert result.exit_code == 1
    assert "2 games, each repeated 20 times" in result.stdout and " 2-0-0" in result.stdout
    assert "the same 2 games on every deal" in result.stdout and "%" not in result.stdout
    data = read_json("run", "standings.json")["analysis"]["smf"]["outcome"]["details"]["duel"]
    assert (data["verdict"], data["repeated"], data["score_low"]) == ("undecided", True, 0)
    assert "is better than" not in invoke("standings", "run").stdout
    assert invoke("verify", "run").exit_code == 0
