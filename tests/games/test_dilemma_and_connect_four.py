"""The two example games without cards, against Axelrod's and OpenSpiel's versions of them."""

from pathlib import Path
from random import Random
from runpy import run_path

import pytest
from support import games, invoke, play, write_bot
from typer.testing import CliRunner

import arena
from arena.cli import app

EXAMPLES = Path(__file__).parents[2] / "docs/examples"
DILEMMA, CONNECT_FOUR = EXAMPLES / "dilemma.py", EXAMPLES / "connect_four.py"
(DilemmaRules,) = run_path(str(DILEMMA))["arena_games"]()
(ConnectFourRules,) = run_path(str(CONNECT_FOUR))["arena_games"]()
IN_AXELROD = {
    "alternator": "Alternator",
    "cooperator": "Cooperator",
    "defector": "Defector",
    "grudger": "Grudger",
    "pavlov": "WinStayLoseShift",
    "tit-for-tat": "TitForTat",
    "tit-for-two-tats": "TitFor2Tats",
}


@pytest.mark.parametrize("example", [DILEMMA, CONNECT_FOUR])
def test_an_example_is_under_80_lines(example):
    assert len(example.read_text().splitlines()) < 80


@pytest.mark.parametrize(
    "rules",
    [DilemmaRules(max_rounds=20), DilemmaRules(max_rounds=20, noise=0.2), ConnectFourRules()],
)
def test_an_example_has_every_property_and_can_be_searched(rules):
    assert rules.has_sample
    arena.check_game(rules, games=5)


@pytest.mark.slow
def test_the_dilemma_scores_as_axelrod_does(tmp_path):
    axelrod = pytest.importorskip("axelrod")
    bots = [str(EXAMPLES / f"dilemma-bots/{name}.py") for name in IN_AXELROD]
    run = play(tmp_path / "run", bots, variants=["dilemma"], plugins=[str(DILEMMA)], deals=1)
    assert len(games(run)) == 7 * 6
    for game in games(run):
        match = axelrod.Match([getattr(axelrod, IN_AXELROD[bot])() for bot in game["bots"]], 200)
        match.play()
        assert tuple(game["points"]) == match.final_score(), game["bots"]


def test_noise_turns_that_share_of_moves_and_both_seats_see_what_came_out():
    state = DilemmaRules(noise=0.1, max_rounds=5000).new_game(Random(0))
    while state.places is None:
        state.step(["C", "C"])
    first, second = state.view(0), state.view(1)
    assert (first.moves, first.opponent_moves) == (second.opponent_moves, second.moves)
    assert (first.moves + second.moves).count("D") == pytest.approx(1000, abs=100)


def test_connect_four_plays_as_openspiels_does():
    pyspiel, rng, results = pytest.importorskip("pyspiel"), Random(0), set()
    for _ in range(1000):
        ours = ConnectFourRules().new_game(rng)
        theirs = pyspiel.load_game("connect_four").new_initial_state()
        while not theirs.is_terminal():
            legal, seat = theirs.legal_actions(), theirs.current_player()
            theirs.apply_action(column := rng.choice(legal))
            if len(legal) > 1:
                assert ours.legal(seat) == tuple(str(column + 1) for column in legal)
                ours.step({seat: str(column + 1)})
        assert list(ours.board) == str(theirs).upper().split()
        assert ours.places == {1: (1, 2), 0: (1, 1), -1: (2, 1)}[theirs.returns()[0]]
        results.add(ours.places)
    assert len(results) == 3


def test_a_person_sees_the_board_as_they_play_and_in_the_replay(here):
    bot = write_bot(here / "left.py", "return '1'")
    flags = "--plugin", str(CONNECT_FOUR)
    words = ["play", "connect-four", "--against", str(bot), "--seat", "0", "--out", "run", *flags]
    told = CliRunner().invoke(app, words, input="4\n" * 4, catch_exceptions=False).stdout
    assert "  board  1 2 3 4 5 6 7\n         . . . . . . .\n" in told
    last = "         . . . X . . .\n" + "         O . . X . . .\n" * 3
    assert last in told and "You win after 7 rounds: four in a line." in told
    assert last in invoke("replay", "run", games("run")[0]["id"], *flags).stdout
