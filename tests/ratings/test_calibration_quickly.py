"""Small, seeded versions of tests/benchmarks/calibration.py."""

from functools import partial

import numpy as np
import pytest
from ratings import banks, paper

from arena.formats.duel import Duel
from arena.formats.knockout import Knockout
from arena.formats.ladder import Ladder
from arena.formats.round_robin import Gauntlet, RoundRobin
from arena.formats.swiss import Swiss

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def smf():
    return banks.real("smf", ["sniper", "random", "counter", "thrifty"], 100)


def honesty(entrants, format, deals, trials):
    draw = partial(paper.tournament, entrants, format, deals, np.random.default_rng(1))
    return paper.measure(entrants, draw, trials)


@pytest.mark.parametrize("deals", [10, 100])
def test_a_round_robins_ranges_hold_and_are_not_needlessly_wide(smf, deals):
    found = honesty(paper.Entrants.of(smf, 6), RoundRobin(), deals, 200)
    assert found.covered >= 0.93
    assert found.width <= 1.15


@pytest.mark.parametrize(
    "format",
    [Swiss(), Ladder(), Knockout(), Gauntlet(field=("b000", "b001"))],
    ids=lambda format: format.name,
)
def test_other_formats_ranges_hold_a_round_robins_ratings_though_bots_go_in_circles(smf, format):
    assert honesty(paper.Entrants.of(smf, 20), format, 20, 30).covered >= 0.93


@pytest.mark.parametrize("newcomer_matches", [None, 2, 8])
def test_a_leagues_ranges_hold_at_rest_and_while_a_newcomer_has_met_only_some(
    smf, newcomer_matches
):
    entrants = paper.Entrants.of(smf, 12)
    draw = partial(paper.league, entrants, 10, np.random.default_rng(1), newcomer_matches)
    found = paper.measure(entrants, draw, 60)
    assert min(found.covered, found.newest) >= 0.93


@pytest.mark.parametrize("deals", [1, 30])
def test_eight_copies_of_one_bot_are_seldom_told_apart(smf, deals):
    assert honesty(paper.Entrants.of(smf, 8, [1]), RoundRobin(), deals, 200).misranked <= 0.06


def test_a_duel_of_equals_seldom_gives_a_verdict(smf):
    assert honesty(paper.Entrants.of(smf, 2, [1]), Duel(budget=600), 1, 60).misranked <= 0.05


def test_a_duel_finds_the_better_bot_well_within_its_budget(smf):
    rng = np.random.default_rng(1)
    for _ in range(20):
        standings = paper.tournament(paper.Entrants.of(smf, 2), Duel(), 1, rng)
        best = standings.overall[0]
        assert (best.bot, best.rank_worst) == ("b000", 1)
        assert best.games < 2000


@pytest.mark.parametrize("format", [RoundRobin(), Gauntlet(field=("b000", "b001")), Knockout()])
def test_ranges_of_points_hold_a_round_robins_means(format):
    bank = banks.dilemma(0.02, np.random.default_rng(1))
    found = honesty(paper.Entrants.of(bank, 6)._replace(rank_by="points"), format, 10, 400)
    assert found.covered >= 0.93
    assert found.width <= 1.15 or format != RoundRobin()


def test_equal_bots_are_seldom_told_apart_by_points():
    bank = banks.dilemma(0.02, np.random.default_rng(1))
    equals = paper.Entrants.of(bank, 8, [0])._replace(rank_by="points")
    assert honesty(equals, RoundRobin(), 10, 200).misranked <= 0.06


def test_three_deals_that_all_split_do_not_make_two_bots_points_look_certain():
    bank = banks.made_up([30, -30], np.random.default_rng(1), cards=400)
    bank = banks.Bank(2, 2, lambda table: np.sign(bank.points[bank.tables[tuple(table)]]))
    two = paper.Entrants.of(bank, 2)._replace(rank_by="points")
    assert honesty(two, RoundRobin(), 3, 150).covered >= 0.93


def test_a_swiss_that_keeps_cooperators_together_does_not_overrate_their_points():
    entrants = paper.Entrants.of(banks.dilemma(0.05, np.random.default_rng(1)), 16)
    assert honesty(entrants._replace(rank_by="points"), Swiss(), 10, 25).covered >= 0.93


@pytest.mark.parametrize("by", ["wins", "points"])
@pytest.mark.parametrize(("edge", "widest"), [({"company": 100}, 1.15), ({"circles": 200}, 1.3)])
def test_sampled_tables_allow_for_company_but_not_for_pairs_that_even_out(by, edge, widest):
    rng = np.random.default_rng(1)
    bank = banks.made_up(rng.normal(0, 150, 12), rng, seats=3, deals=200, **edge)
    found = honesty(paper.Entrants.of(bank, 12)._replace(rank_by=by), RoundRobin(), 10, 60)
    assert found.covered >= 0.93
    assert found.width <= widest


def test_equal_bots_whose_matches_are_swept_are_seldom_told_apart():
    bank = banks.made_up([0], np.random.default_rng(1), match=5, skill=200)
    found = honesty(paper.Entrants.of(bank, 6), RoundRobin(), 25, 150)
    assert found.covered >= 0.93
    assert found.misranked <= 0.06


def test_matches_whose_games_vary_freely_get_ranges_no_wider_than_they_need():
    rng = np.random.default_rng(1)
    bank = banks.made_up(np.linspace(-300, 300, 8), rng, match=10)
    found = honesty(paper.Entrants.of(bank, 8), RoundRobin(), 30, 200)
    assert found.covered >= 0.93
    assert found.width <= 1.15


def test_a_gauntlets_rank_ranges_hold_the_order_against_its_field(smf):
    gauntlet = Gauntlet(field=("b000", "b001"))
    assert honesty(paper.Entrants.of(smf, 12), gauntlet, 50, 40).misranked <= 0.06
