"""A bug in a game stops the games with its file and line, and no bot is blamed for it."""

import pytest
from seated import at_one_table
from support import entrant, write, write_bot

from arena.config.plugins import Origin, Variant
from arena.engine.referee import Referee
from arena.errors import ArenaError

GAME = """\
import os, arena

class CoinView(arena.View, frozen=True):
    purse: int

class CoinState(arena.State):
    def start_round(self):
        self.decision, self.choices = "call", (("heads", "tails"),) * 3
    def play(self, moves):
        self.finish("called")
    def view(self, seat):
        return CoinView(seat, "call", self.choices[seat], 1, (), 5)

class CoinRules(arena.Rules, frozen=True):
    game = "coin"
    view_type = CoinView
    seats = 3
    def deal(self, chance):
        return [""] * 3
    def lay_out(self, deal, chance):
        return CoinState(self, chance)

@arena.hookimpl
def arena_games():
    return [CoinRules]
"""


def play(tmp_path, text, choose, isolation="process", one_by_one=False):
    path = write(tmp_path / "coin.py", text)
    variant = Variant("coin", "coin", {}, Origin(path.name, str(path), text))
    players = [entrant(write_bot(tmp_path / "a.py", choose)), *[entrant("random")] * 2]
    with Referee(isolation) as referee:
        return referee.play(at_one_table(variant, players, "s", range(3), one_by_one)).games


def test_the_game_as_written_plays(tmp_path):
    assert not any(game.faults for game in play(tmp_path, GAME, "view.purse"))


@pytest.mark.parametrize("one_by_one", [False, True])
@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ('self.finish("called")', "{}[1]", r"coin\.py:10: KeyError"),
        ("(), 5)", "(), 1 / 0)", r"coin\.py:12: ZeroDivisionError"),
        ('[""] * 3', "os.nothing", r"coin\.py:19: AttributeError"),
        ("(), 5)", "(), 'five')", r"coin\.py:11: its CoinView cannot be sent"),
        ("(), 5)", "(), object())", r"coin\.py:11: its CoinView cannot be sent"),
        ("return CoinView", "CoinView", r"coin\.py:11: view\(\) returned a NoneType"),
        ("self.choices[seat]", "()", r"coin\.py:11: view\(\) gave the moves \(\)"),
        ("view_type = CoinView", "", r"coin\.py:11: .*set view_type = CoinView in CoinRules"),
    ],
)
def test_a_bug_is_named(tmp_path, right, wrong, message, one_by_one):
    with pytest.raises(ArenaError, match=f"the game coin has a bug, at .*{message}"):
        play(tmp_path, GAME.replace(right, wrong), "view.purse", one_by_one=one_by_one)


@pytest.mark.parametrize("isolation", ["process", "none"])
def test_a_game_of_three_goes_on_after_a_forfeit(tmp_path, isolation):
    games = play(tmp_path, GAME, "1 / 0", isolation)
    assert [(game.end, game.places) for game in games] == [("called", (3, 1, 1))] * 3


def test_a_game_that_loads_only_in_the_referee_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("COIN_SETTING", "1")
    with pytest.raises(ArenaError, match=r"cannot be set up: KeyError.*\(coin\.py:26\)"):
        play(tmp_path, GAME + "os.environ['COIN_SETTING']\n", "")
