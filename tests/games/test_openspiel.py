"""OpenSpiel's games as variants."""

import json

import pytest
from support import games, invoke, play, write_bot

import arena
from arena import OpenSpielRules

pyspiel = pytest.importorskip("pyspiel")


def variant(load, **rules):
    name = load.partition("(")[0].replace("_", "-")
    return {"name": name, "game": "openspiel", "rules": {"load": load, **rules}}


@pytest.mark.parametrize(
    "load", ["tic_tac_toe", "pig(winscore=10,players=3)", "matrix_rps", "oshi_zumo(coins=6)"]
)
def test_a_game_that_hides_nothing_has_every_property_and_can_be_searched(load):
    assert OpenSpielRules(load=load).has_sample
    arena.check_game(OpenSpielRules(load=load), games=5)


def test_a_bot_gets_its_moves_as_text_and_the_game_replays_and_verifies(tmp_path):
    first = write_bot(tmp_path / "first.py", "return view.legal[0]")
    last = write_bot(tmp_path / "last.py", "return view.legal[-1]")
    run = play(tmp_path / "run", [str(first), str(last)], variants=[variant("tic_tac_toe")])
    assert [game["places"] for game in games(run)] == [[1, 2]] * 6
    assert json.loads(invoke("verify", run.path, "--format", "json").stdout)["replayed"] == 6
    game = next(game for game in games(run) if game["bots"][0] == "first")
    told = invoke("replay", run.path, game["id"]).stdout
    assert "first plays x(0,0)." in told
    assert "  position  xxx\n            ...\n            .oo\n" in told
