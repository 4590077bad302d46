"""Where the most points win the contest, the lab goes by points and not by who won each game."""

import json
from pathlib import Path

from support import ROOT, invoke, play, write, write_bot

TRADE = {"CC": 50, "CD": 20, "DC": 40, "DD": 10}
"""C earns 10 more than D against either move, and yet only D can win a game."""


def plugin(payoff):
    """The dilemma, with other points."""
    source = (ROOT / "docs/examples/dilemma.py").read_text(encoding="utf-8")
    return str(write("game.py", f"{source}\nPAYOFF = {payoff}\n"))


def reviewed(payoff, bot, *flags, **variant):
    game = plugin(payoff)
    if not Path("run").exists():
        bots = [str(write_bot(f"only_{move}.py", f"return {move!r}")) for move in "CD"]
        variants = [{"game": "dilemma", "rules": {"max_rounds": 1}, **variant}]
        play("run", bots, variants=variants, plugins=[game], isolation="none")
    done = invoke("review", "run", "--bot", bot, "--budget", 0, "--plugin", game, *flags)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout) if flags else " ".join(done.stdout.split())


def studied(*words):
    flags = "--plugin", plugin(TRADE), "--rule", "max_rounds=4", "--deals", 2, "--rungs", 4
    flags += "--seed", 1, "--workers", 1, "--isolation", "none"
    done = invoke("study", *words, *flags)
    assert done.exit_code == 0, done.output
    return done.stdout


def test_a_move_that_earns_more_points_is_no_mistake(here):
    assert reviewed(TRADE, "only_C", "--format", "json")["by_decision"] == {"move": 0}
    assert reviewed(TRADE, "only_D", "--format", "json")["by_decision"] == {"move": 10}
    told = reviewed(TRADE, "only_D")
    assert "it chose D, and C was better by about 10.0 points." in told
    assert "gives away 10.0 points each time" in told and "hundredth" not in told


def test_a_config_that_ranks_by_wins_is_reviewed_by_wins(here):
    found = reviewed(TRADE, "only_C", "--format", "json", rank_by="wins")
    assert found["by_decision"] == {"move": 0.5}


def test_the_opponent_in_a_review_plays_for_its_own_points_and_not_to_do_harm(here):
    """C is best for both. Only against a D, which gains its player nothing, is D the better."""
    payoff = {"CC": 50, "CD": -90, "DC": -70, "DD": -80}
    assert reviewed(payoff, "only_C", "--format", "json")["by_decision"] == {"move": 0}


def test_thinking_that_earns_more_points_is_skill(here):
    (found,) = json.loads(studied("dilemma", "--skill-deals", 80, "--format", "json"))["variants"]
    assert found["skill"]["low"] > 0
    assert found["skill"]["value"] < 40  # 10 points in each of 4 rounds
    best = found["best_vs_random"]["score"]
    assert best["low"] < 4 * 35 < best["high"]


def test_skill_in_points_is_never_set_against_skill_in_elo(here):
    words = "dilemma", "war", "--skill-deals", 1
    told = studied(*words, "--plot", "out.svg")
    assert "skill, in points" in told and "skill, in Elo" in told and "beyond noise" not in told
    for text in told, Path("out.svg").read_text(encoding="utf-8"):
        assert "the points of mcts over" in text and "the Elo of mcts over" in text
    assert "dilemma,skill_points," in studied(*words, "--format", "csv")
