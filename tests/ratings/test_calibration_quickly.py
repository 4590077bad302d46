"""Small, seeded versions of tests/benchmarks/calibration.py."""

from random import Random

import pytest
from real_games import coverage, duels, false_separations, fit_of, play_pool, ranking

from arena.formats.ladder import Ladder
from arena.formats.swiss import Swiss

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def strategies():
    return play_pool("smf", ["sniper", "random", "counter", "thrifty"], 100)


@pytest.fixture(scope="module")
def copies():
    return play_pool("smf", ["random"] * 8, 40)


@pytest.mark.parametrize(("deals", "widest"), [(10, 1.6), (100, 1.15)])
def test_intervals_cover_the_truth_and_are_not_needlessly_wide(strategies, deals, widest):
    covered, width = coverage(strategies, deals, 200)
    assert covered >= 0.93
    assert width <= widest


def test_a_ladders_intervals_cover_a_round_robins_ratings_though_the_bots_go_in_circles(strategies):
    rng = Random(1)
    ladders = [strategies.tournament(Ladder(budget=600), rng) for _ in range(60)]
    covered, _ = fit_of([ranking(tally, uneven=True) for tally in ladders], strategies.truth())
    assert covered >= 0.93


def test_a_swisss_intervals_cover_though_some_bots_stray_more_than_others():
    bots = ["sniper", "random", "highest", "counter", "thrifty", "tracker", "random", "counter"]
    field, rng = play_pool("smf", bots, 40), Random(1)
    swisses = [field.tournament(Swiss(), rng, 100) for _ in range(60)]
    covered, _ = fit_of([ranking(tally, uneven=True) for tally in swisses], field.truth())
    assert covered >= 0.93


def test_a_few_deals_with_no_chance_in_them_give_honest_and_narrow_intervals(copies):
    covered, width = coverage(copies, 5, 200)
    assert covered >= 0.93
    assert width <= 1.3


@pytest.mark.parametrize("deals", [1, 30])
def test_eight_copies_of_one_bot_are_seldom_told_apart(copies, deals):
    assert false_separations(copies, deals, 200) <= 0.07


def test_a_duel_of_equals_seldom_gives_a_verdict(copies):
    results = duels(copies, 100, equals=True, budget=600)
    assert sum(result["verdict"] != "undecided" for result in results) <= 5


def test_a_duel_finds_the_better_bot_well_within_its_budget(strategies):
    results = duels(strategies, 20, equals=False)
    assert {result["verdict"] for result in results} == {"better"}
    assert max(result["deals"] for result in results) < 1000
