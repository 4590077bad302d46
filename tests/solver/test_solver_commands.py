import csv
import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from arena.cli import app

pytestmark = pytest.mark.slow

SMALL_BUDGET = ("--games", "24", "--steps", "8", "--test-games", "20", "--seed", "1")


def arena(*words):
    return CliRunner().invoke(app, [str(word) for word in words])


def test_solve_gives_the_score_and_the_mix():
    result = arena("solve", "smf-small", "--position", "9TJQKA/,9TJQKA/", "--format", "json")
    found = json.loads(result.stdout)
    assert (found["score"], found["exact"]) == (pytest.approx(0.5), True)
    assert list(found["mix"]) == list("9TJQKA")
    assert sum(found["mix"].values()) == pytest.approx(1)


def test_an_estimate_says_so_in_every_format():
    for style in ("table", "markdown"):
        assert "is an estimate" in arena("solve", "smf", "--format", style).stdout
    assert json.loads(arena("solve", "smf", "--format", "json").stdout)["estimate"]
    rows = list(csv.DictReader(arena("solve", "smf", "--format", "csv").stdout.splitlines()))
    assert [row["estimate"] for row in rows] == ["1"] * 6


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("solve starr", "not starr"),
        ("solve smf --check", "exact solution"),
        ("solve smf --rule stakes=1", "cannot be solved"),
        ("solve smf-small --position A/,9/", "2 of each rank"),
        ("exploit random --variant war", "not war"),
        ("exploit nash --rule stakes=1", "nash does not play"),
    ],
)
def test_bad_input_is_explained(words, complaint):
    result = arena(*words.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert complaint in result.stderr


def test_without_numba_the_extra_is_named():
    code = "import sys; sys.modules['numba'] = None; from arena.cli import main; main()"
    command = [sys.executable, "-c", code, "solve", "smf-small"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 2
    assert "'solver' extra" in result.stderr


def test_exploit_routs_a_bot_that_plays_its_highest_card():
    result = arena("exploit", "highest", *SMALL_BUDGET, "--format", "json")
    found = json.loads(result.stdout)
    assert found["low"] < found["score"] == found["wins"] / 20 >= 0.95
    assert found["lower_bound"]
    assert "stage 4 of 4" in result.stderr


def test_exploit_reports_forfeits(tmp_path):
    bot = tmp_path / "flaky.py"
    bot.write_text(
        "from arena import Bot\n"
        "class Flaky(Bot):\n"
        "    def choose(self, view):\n"
        "        return 'pass' if self.rng.random() < 0.05 else self.rng.choice(view.legal)\n"
    )
    text = " ".join(arena("exploit", bot, "--variant", "smf-small", *SMALL_BUDGET).stdout.split())
    assert "lower bound" in text
    assert "flaky forfeited" in text
    assert "'pass'" in text


def test_a_result_under_house_rules_says_which():
    assert "smf with open_wars=true," in arena("solve", "smf", "--rule", "open_wars=true").stdout
    result = arena("exploit", "random", "--rule", "max_rounds=2", *SMALL_BUDGET, "--format", "csv")
    [row] = csv.DictReader(result.stdout.splitlines())
    assert row["house_rules"] == "max_rounds=2"
    assert "as if there were no round limit" in result.stderr
