"""Bots that use no luck, in a game with no shuffle, play the same games on every deal."""

import json
from random import Random

import pytest
from made_up_runs import round_robin, standings_of
from msgspec.structs import replace
from support import invoke, play, read_json

from arena.reports.movement import movement

CIRCLE = {"rock": "scissors", "scissors": "paper", "paper": "rock"}


def without_luck(bots, deals, beats):
    return [replace(game, rounds=1) for game in round_robin(bots, deals, beats)]


def ranges(standings):
    return [(r.bot, r.elo, r.elo_low, r.elo_high, r.rank_worst) for r in standings.overall]


@pytest.mark.parametrize("log", ["moves", "results"])
def test_thirty_deals_of_the_same_games_show_what_one_does(tmp_path, log):
    once, often = (
        play(tmp_path / str(deals), ["counter", "highest"], deals=deals, log=log, isolation="none")
        for deals in (1, 30)
    )
    assert ranges(often.standings) == ranges(once.standings)
    analysis = read_json(often, "standings.json")["analysis"]["smf"]
    assert (analysis["repeats"], analysis["repeated_games"]) == ([["counter", "highest"]], 58)
    assert analysis["verdicts"][0]["race"]["more_deals"] is None
    assert invoke("report", often.path, "--out", tmp_path / "page.html").exit_code == 0
    for shown in (
        invoke("standings", often.path).stdout,
        (tmp_path / "page.html").read_text("utf-8"),
    ):
        assert "same games were repeated on every deal of counter v highest" in shown
        assert "clearly first" not in shown and "more deals" not in shown
    assert invoke("verify", often.path).exit_code == 0


def test_games_that_come_up_again_by_chance_all_count(tmp_path):
    tiny = {"game": "smf", "rules": {"max_rounds": 1}}
    run = play(tmp_path / "run", ["random", "highest"], variants=[tiny], deals=50, isolation="none")
    assert len({str(game.moves) for game in run.games()}) < 50
    assert run.standings.overall_analysis.repeats == []


def test_the_same_moves_with_other_cards_are_no_repeat(tmp_path):
    games = [
        replace(game, start=[str(game.deal), "x"], moves=[["top"], ["top"]])
        for game in without_luck("ab", 30, lambda a, b: a == "a")
    ]
    assert standings_of(tmp_path, games, played="mine").overall_analysis.verdicts[0].leader == "a"
    same_cards = [replace(game, start=["x", "x"]) for game in games]
    assert standings_of(tmp_path, same_cards, played="mine").overall_analysis.repeats
    unlogged = [replace(game, start=None, moves=None) for game in games]
    assert not standings_of(tmp_path, unlogged, played="starr").overall_analysis.repeats


def test_repeats_prove_no_cycle_and_no_change_since_an_earlier_run(tmp_path):
    circle = without_luck(CIRCLE, 100, lambda a, b: CIRCLE[a] == b)
    assert standings_of(tmp_path, circle).overall_analysis.cycles == []
    now, earlier = (
        standings_of(tmp_path, without_luck("ab", 100, lambda a, b, winner=winner: a == winner))
        for winner in "ab"
    )
    assert not any(move.clear_change for move in movement(now, earlier).overall)


def test_in_a_mixed_field_the_order_stays_and_only_the_repeaters_ranges_widen(tmp_path):
    games = round_robin({"a": 0, "b": 0, "c": 200, "d": -100}, 200)
    for game in games:
        if set(game.bots) == {"a", "b"}:
            game.places = (1, 2) if game.bots[0] == "a" else (2, 1)
    alike = [replace(game, rounds=1) if set(game.bots) == {"a", "b"} else game for game in games]
    varied, repeated = standings_of(tmp_path, games), standings_of(tmp_path, alike)
    assert repeated.overall_analysis.repeats == [("a", "b")]
    for before, after in zip(varied.overall, repeated.overall):
        assert (after.bot, after.score, after.games) == (before.bot, before.score, before.games)
        assert after.elo == pytest.approx(before.elo, abs=1)
        widening = (after.elo_high - after.elo_low) / (before.elo_high - before.elo_low)
        assert widening > 4 if after.bot in "ab" else widening < 2
    shuffled = Random(1).sample(alike, len(alike))
    assert standings_of(tmp_path, shuffled, variants={"smf": list("abcd")}) == repeated


@pytest.mark.parametrize("format", ["swiss", "knockout", "elo"])
def test_no_format_finds_a_clear_leader_in_repeats(tmp_path, format):
    bots = ["counter", "highest"]
    run = play(tmp_path / "run", bots, deals=20, format=format, isolation="none")
    assert run.standings.overall_analysis.repeats == [("counter", "highest")]
    assert {(row.rank_best, row.rank_worst) for row in run.standings.overall} == {(1, 2)}


def test_a_run_stored_before_repeats_were_counted_once_still_verifies(tmp_path):
    run = play(tmp_path / "run", ["counter", "highest"], isolation="none").path
    stored = read_json(run, "standings.json")
    stored["overall"][0]["elo_low"] += 200
    (run / "standings.json").write_text(json.dumps(stored))
    assert invoke("verify", run).exit_code == 1
    older = read_json(run, "run.json") | {"arena_version": "0.2.0"}
    (run / "run.json").write_text(json.dumps(older))
    assert invoke("verify", run).exit_code == 0
