import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from arena.cli import app
from arena.text import for_shell

PEACE = str(Path(__file__).parents[2] / "docs" / "examples" / "peace.py")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")


def arena(*words):
    return CliRunner().invoke(app, words, catch_exceptions=False)


def files():
    return {path: path.read_bytes() for path in Path("..").rglob("*") if path.is_file()}


def scores(bot, variant, *flags):
    """What `bot` takes from random, having made no fault."""
    line = "--deals 10 --rungs 1 --seed 1 --isolation none --format json"
    result = arena("study", variant, "--bots", bot, "--best", bot, *line.split(), *flags)
    assert result.exit_code == 0, result.stderr
    (found,) = json.loads(result.stdout)["variants"]
    assert found["forfeits"] == {}
    assert found["choices"]["value"] > 0
    return found["best_vs_random"]["score"]["value"]


def test_a_new_contest_runs_and_a_new_bot_joins_it(monkeypatch):
    assert "cd 'club night' && arena run" in arena("init", "club night").stderr
    monkeypatch.chdir("club night")
    assert arena("new", "mine").exit_code == 0
    config = Path("contest.yaml")
    config.write_text(config.read_text().replace("deals: 100", "deals: 2"))
    result = arena("run", "contest.yaml", "--workers", "1", "--format", "json")
    assert result.exit_code == 0, result.stderr
    assert "warning" not in result.stderr
    faults = {row["bot"]: row["faults"] for row in json.loads(result.stdout)["overall"]}
    assert faults == dict.fromkeys(["random", "highest", "example", "sample", "mine"], 0)


def test_init_keeps_what_is_there_and_adds_no_entry_to_real_ones():
    Path("README.md").write_text("mine")
    Path("submissions").mkdir()
    Path("submissions/ada.py").touch()
    assert "kept your README.md" in arena("init").stderr
    assert Path("README.md").read_text() == "mine"
    assert os.listdir("submissions") == ["ada.py"]
    before = files()
    again = arena("init")
    assert (again.exit_code, files()) == (2, before)
    assert "contest.yaml already exists" in again.stderr


@pytest.mark.parametrize(("blocker", "folder"), [("club", "club"), ("submissions", ".")])
def test_init_that_cannot_finish_leaves_no_file(blocker, folder):
    Path(blocker).touch()
    before = files()
    result = arena("init", folder)
    assert (result.exit_code, files()) == (2, before)
    assert f"{blocker} is a file" in result.stderr


@pytest.mark.parametrize("game", ["smf", "starr"])
def test_a_new_bot_beats_random(game):
    assert arena("new", "mine", "--game", game).exit_code == 0
    assert scores("mine", game) > 0.6


@pytest.mark.parametrize(
    ("variant", "flags"), [("more-war-chaos", ()), ("peace", ("--plugin", PEACE))]
)
def test_a_new_bot_plays_any_other_game(variant, flags):
    assert arena("new", "mine", "--game", variant, *flags).exit_code == 0
    scores("mine", variant, "--rule", "max_rounds=100", *flags)


def test_a_bot_for_war_comes_with_a_warning():
    assert "never asked" in arena("new", "mine", "--game", "war").stderr
    assert "warning" not in arena("new", "other", "--game", "more-war").stderr


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        *[(name, name) for name in ("007", "class", "none", "bot", "smf-view", "Zoë", "json")],
        ("my bot", "my-bot"),
        ("mine.py", "mine"),
    ],
)
def test_an_odd_name_still_gives_a_working_bot(typed, name):
    assert arena("new", typed).exit_code == 0
    assert os.listdir("bots") == [f"{name}.py"]
    scores(name, "smf-small")


@pytest.mark.parametrize("package", [(), ("--package",)])
@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("../x", "not a path"),
        ("a\\b", "not a path"),
        ("", "start it with"),
        ("_x", "start it with"),
        ("..", "only letters"),
        ('a"b', "only letters"),
        ("x" * 300, "keep it to"),
        ("NUL", "Windows"),
        ("Random", "already a bot called random"),
        ("My_Bot", "already a bot called my-bot"),
    ],
)
def test_an_unusable_name_is_refused_and_nothing_is_written(typed, cause, package):
    Path("bots/my-bot").mkdir(parents=True)
    Path("bots/my-bot/bot.py").touch()
    before = files()
    result = arena("new", typed, *package)
    assert (result.exit_code, files()) == (2, before)
    assert cause in result.stderr


def test_a_package_that_could_not_work_is_refused():
    Path("mine").mkdir()
    assert "already exists" in arena("new", "mine", "--package").stderr
    assert "only ASCII" in arena("new", "Zoë", "--package").stderr
    uninstalled = arena("new", "dove", "--package", "--game", "peace", "--plugin", PEACE)
    assert "only installed games" in uninstalled.stderr
    assert files() == {}


def test_a_new_package_builds_is_found_and_passes_its_own_test(tmp_path):
    pytest.importorskip("hatchling", reason="needs the dev extra")
    assert arena("new", "007 Class", "--package").exit_code == 0
    assert not any(b"install war-arena" in text for text in files().values())
    site = tmp_path / "site"
    environment = os.environ | {"PYTHONPATH": str(site)}

    def python(*words):
        command = [sys.executable, *words]
        done = subprocess.run(command, cwd="007-Class", env=environment, capture_output=True)
        assert done.returncode == 0, (done.stdout + done.stderr).decode()
        return done.stdout.decode()

    python("-m", "hatchling", "build", "--target", "wheel")
    (wheel,) = Path("007-Class/dist").iterdir()
    python("-m", "zipfile", "--extract", str(wheel.resolve()), str(site))
    listed = python("-c", "from arena.config.catalog import Catalog; print(*Catalog().bots)")
    assert "007-Class" in listed.split()
    assert "1 passed" in python("-m", "pytest", "-q")


def test_on_windows_a_hint_is_for_powershell(monkeypatch):
    monkeypatch.setattr("arena.text.sys", SimpleNamespace(platform="win32"))
    assert "Next: cd 'O''Hara (2)'; arena run contest.yaml" in arena("init", "O'Hara (2)").stderr
    assert for_shell("arena", "log", r"results\week-1", "a,b") == r"arena log results\week-1 'a,b'"
