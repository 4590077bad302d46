"""A plugin's turn-based game gets all that a shipped one does. Chromium's part is in reports/."""

import ast
import json
import re
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest
from support import ROOT, games, invoke, play, write, write_bot
from typer.testing import CliRunner

from arena import InputError, check_game, run
from arena.cli import app
from arena.config.catalog import Catalog
from arena.games.check import lacks
from arena.reports.html.replays import replay_data
from arena.results.replay import seed_of

FIFTEEN = ROOT / "docs/examples/fifteen.py"
TRICKS = ROOT.parent / "shared/cases/tricks.py"
needs_tricks = pytest.mark.skipif(not TRICKS.exists(), reason="the shared cases are not here")
both = pytest.mark.parametrize(
    "plugin", [FIFTEEN, pytest.param(TRICKS, marks=needs_tricks)], ids=lambda path: path.stem
)


def game_of(plugin):
    return Catalog([plugin], None).variant(plugin.stem)[1].game


def altered(plugin, folder, *changes):
    text = plugin.read_text()
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    return game_of(write(folder / plugin.name, text))


@pytest.mark.parametrize("players", [2, 3, 4])
def test_the_example_has_every_property(players):
    rules = game_of(FIFTEEN)(players=players)
    check_game(rules, games=3)
    assert lacks(rules) == ""


@needs_tricks
def test_an_honest_game_with_a_stock_passes():
    check_game(game_of(TRICKS))


@pytest.mark.parametrize(
    "leak", ["self.stock", "self.stock[-1:]", "sorted(self.stock)", "self.hands[seat - 1][:1]"]
)
def test_a_view_that_shows_any_hidden_card_is_caught(tmp_path, leak):
    game = altered(
        FIFTEEN,
        tmp_path,
        ("    stock_size: int\n", "    stock_size: int\n    peek: tuple[str, ...]\n"),
        ("seat=seat,", f"seat=seat, peek=getattr(self, 'told', tuple({leak})),"),
        ("        state.ask()\n", "        state.ask()\n        state.told = view.peek\n"),
    )
    with pytest.raises(AssertionError, match=r"leaks what is hidden.*view\.peek"):
        check_game(game, games=1)


@pytest.mark.parametrize(
    ("change", "lack"),
    [
        (("    view_type: ClassVar = FifteenView\n", ""), "add `view_type = FifteenView`"),
        (("def lay_out", "def other"), "its Rules class has no lay_out()"),
    ],
)
def test_what_a_game_lacks_is_named_with_its_file(tmp_path, change, lack):
    message = lacks(altered(FIFTEEN, tmp_path, change)(players=3))
    assert lack in message and str(tmp_path / "fifteen.py") in message


def test_three_seats_play_on_after_a_forfeit_with_no_withdraw(tmp_path):
    plugin = write(tmp_path / "fifteen.py", FIFTEEN.read_text().replace("def withdraw", "def w"))
    bots = ["random", {"use": "random", "name": "other"}, write_bot(tmp_path / "a.py", "1 / 0")]
    config = {"variants": [{"game": "fifteen", "rules": {"players": 3}}], "deals": 2}
    with pytest.warns(UserWarning, match="a is retired"):
        played = run(
            {"seed": 2**99, "plugins": [plugin], "bots": bots, **config}, out=tmp_path / "run"
        )
    assert {game.places[game.bots.index("a")] for game in played.games()} == {3}
    assert min(game.rounds for game in played.games()) > 1
    assert invoke("verify", played.path, "--plugin", plugin).exit_code == 0


def test_no_game_needs_sample_to_be_played(tmp_path):
    assert lacks(altered(FIFTEEN, tmp_path, ("def sample", "def other"))()) == ""


def test_an_encoding_out_of_range_is_caught(tmp_path):
    with pytest.raises(AssertionError, match="numbers from 0 to 1"):
        check_game(altered(FIFTEEN, tmp_path, (" / TARGET]", "]")), games=1)


def test_the_default_position_is_the_deal_and_the_stock_has_the_rest():
    state = game_of(FIFTEEN)().position("8s 7s Ah, 2d 3d 4d")
    assert (state.view(0).legal, state.view(0).stock_size) == (("7s", "8s", "Ah"), 26)
    with pytest.raises(InputError, match="unknown card 'Ks'"):
        game_of(FIFTEEN)().position("Ks, 2d")


@both
def test_a_replay_has_sentences_and_points(plugin, tmp_path):
    bots = [{"use": "random", "name": name} for name in ("north", "south")]
    run = play(tmp_path / "run", bots, variants=[plugin.stem], plugins=[str(plugin)], deals=1)
    game = games(run)[0]
    words = "replay", run.path, game["id"], "--plugin", plugin
    told = " ".join(invoke(*words).stdout.split())
    data = json.loads(invoke(*words, "--format", "json").stdout)
    (first, second), points = game["bots"], data["points"]
    assert f"{first} plays {game['moves'][0][0]}." in told
    assert re.search(r"takes the trick \(\w\w \w\w\)|The count is \d+", told)
    assert told.endswith(f"Points: {first} {points[0]} and {second} {points[1]}.")
    assert data["events"][-1]["points"] == points and sum(points) >= 5
    assert game["places"] == [1 + (other > own) for own, other in (points, points[::-1])]
    as_seen = json.loads(invoke(*words, "--seat", 0, "--format", "json").stdout)
    assert [set(pile) for pile in as_seen["start"][1:]] == [{"?"}, {"?"}]


@both
def test_a_person_plays_it_to_the_end(plugin, here):
    deck = game_of(plugin)().new_game(Random(0)).cards()
    words = ["play", plugin.stem, "--plugin", str(plugin), "--isolation", "none", "--seed", "1"]
    words += "--against", "random"
    done = CliRunner().invoke(app, words, input="\n".join([*deck] * 20), catch_exceptions=False)
    told = " ".join(done.stdout.split())
    assert re.search(r"random's hand \?.* your hand (\w\w ){3}", told)
    assert re.search(r"You play \w\w\..* Points: you \d+ and random \d+\.", told)


@both
def test_a_study_has_its_points_and_no_wars(plugin, tmp_path):
    words = "study", plugin.stem, "--plugin", plugin, "--deals", 20, "--isolation", "none"
    words += "--skill-deals", 0
    table = invoke(*words, "--seed", 1).stdout
    assert "seat 1 points" in table and "lead changes" in table
    assert not re.search("wars|upsets", table)
    [found] = json.loads(invoke(*words, "--seed", 1, "--format", "json").stdout)["variants"]
    total = sum(points["value"] for points in found["seat_points"])
    assert total == pytest.approx(5) if plugin == TRICKS else 20 < total < 28


@pytest.mark.filterwarnings("ignore::UserWarning")  # it remarks on any dict observation
@pytest.mark.parametrize("players", [2, 4])
def test_with_an_encoding_it_is_an_environment(players):
    checks = pytest.importorskip("pettingzoo.test", reason="needs the rl extra")
    from arena.rl import parallel_env

    env = parallel_env(game_of(FIFTEEN)(), players=players)
    checks.parallel_api_test(env, num_cycles=100)
    seen, _ = env.reset(seed=1)
    assert [own["action_mask"].sum() for own in seen.values()] == [3] + [0] * (players - 1)
    seen, rewards, _, _, infos = env.step({})  # the first seat forfeits
    while env.agents:
        moves = {agent: own["action_mask"].argmax() for agent, own in seen.items()}
        seen, rewards, _, _, infos = env.step(moves)
    assert rewards["player_0"] == -1 and sum(rewards.values()) == pytest.approx(0)
    assert [info["illegal"] for info in infos.values()] == [True] + [False] * (players - 1)


def test_an_environment_takes_a_class_and_shows_the_middle_of_the_table():
    pytest.importorskip("pettingzoo", reason="needs the rl extra")
    from arena.rl import parallel_env

    env = parallel_env(game_of(FIFTEEN), render_mode="ansi", players=3)
    env.reset(seed=1)
    *seats, middle = env.render().splitlines()[1:]
    assert len(seats) == 3 and re.match("table: .*stock", middle)


def test_an_installed_plugins_game_is_an_environment_by_name(tmp_path, monkeypatch):
    pytest.importorskip("pettingzoo", reason="needs the rl extra")
    from arena.rl import parallel_env

    write(tmp_path / "installed_fifteen.py", FIFTEEN.read_text())
    write(tmp_path / "fifteen-1.dist-info/METADATA", "Name: fifteen\nVersion: 1\n")
    write(tmp_path / "fifteen-1.dist-info/entry_points.txt", "[arena]\nf = installed_fifteen\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert len(parallel_env("fifteen", players=3).possible_agents) == 3


def test_a_game_names_its_starter_and_its_reference_bots(tmp_path, here):
    starter = "import arena\nclass $class_name(arena.Bot):\n    games = $games\n"
    members = f"    best_bots = simple_bots = ['random']\n    starter = {starter!r}\n"
    altered(FIFTEEN, tmp_path, ("    def table(", members + "    def table("))
    plugin = "--plugin", tmp_path / "fifteen.py"
    study = invoke(
        "study", "fifteen", *plugin, "--deals", 2, "--rungs", 2, "--isolation", "none"
    ).stdout
    assert re.search("best bot +random", study) and re.search("simple bot +random", study)
    invoke("new", "mine", "--game", "fifteen", *plugin)
    assert Path("bots/mine.py").read_text().endswith('Mine(arena.Bot):\n    games = ("fifteen",)\n')


def test_nothing_but_the_games_and_the_solver_knows_a_game_by_name():
    names = set(Catalog(drop_ins=None).variants) - {"war"}  # which is also a plain word
    modules = re.compile(r"arena\.games\.(smf|starr|war|more_war|cards\.piles)")
    own = "games/", "lab/solver/", "config/shipped.py"
    found = []
    for path in (ROOT / "arena").rglob("*.py"):
        place = path.relative_to(ROOT / "arena").as_posix()
        nodes = [] if place.startswith(own) else list(ast.walk(ast.parse(path.read_bytes())))
        is_a_command = re.fullmatch(r"cli/.*|lab/\w+/__init__\.py", place)
        defaults = [d for n in nodes if isinstance(n, ast.arguments) for d in n.defaults]
        for node in nodes:
            if isinstance(node, ast.ImportFrom):
                imported = [f"{node.module}.{alias.name}" for alias in node.names]
                found += [(place, name) for name in imported if modules.match(name)]
            elif isinstance(node, ast.Constant) and node.value in names:
                is_a_flags_default = is_a_command and node in defaults
                found += [] if is_a_flags_default else [(place, node.value)]
    for path in (ROOT / "arena").rglob("*"):
        if path.suffix in (".js", ".html", ".css", ".tmpl"):
            found += [(path.name, n) for n in names if n in path.read_text(encoding="utf-8")]
    assert found == []


def test_a_game_with_views_only_for_the_seat_that_is_asked_still_replays(tmp_path):
    fussy = "    def view(self, seat):\n        assert self.legal(seat)\n"
    altered(FIFTEEN, tmp_path, ("    def view(self, seat):\n", fussy))
    bots = [{"use": "random", "name": name} for name in ("north", "south")]
    plugins = [str(tmp_path / "fifteen.py")]
    run = play(tmp_path / "run", bots, variants=["fifteen"], plugins=plugins, deals=1)
    found = replay_data(run.rules("fifteen"), seed_of(run.manifest, run.line_at(0)), run.line_at(0))
    assert "Points: " in found["steps"][-1][-1]


def test_playing_a_shipped_game_loads_no_presentation_and_no_numpy():
    script = (
        "import random, sys, arena.sandbox.host, arena.config.shipped as shipped\n"
        "for game in shipped.arena_games()[:4]: game(max_rounds=5).new_game(random.Random(0))\n"
        "sys.exit(any('presentation' in name or name == 'numpy' for name in sys.modules))"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
