import math

import pytest

from arena.stats import betting_evidence, gsprt_evidence, summarise


def test_a_few_level_deals_prove_little():
    match = summarise([0.5] * 10)
    assert (match.deals, match.score) == (10, 0.5)
    assert match.low < 0.4 < 0.6 < match.high


@pytest.mark.parametrize("scores", [[], [1.0], [0.0] * 50, [1.0] * 50])
def test_a_one_sided_match_has_finite_figures(scores):
    match = summarise(scores)
    assert 0 <= match.low <= match.score <= match.high <= 1
    assert match.low < match.high
    assert all(map(math.isfinite, (match.elo, match.elo_low, match.elo_high)))


def test_a_bet_on_a_fair_match_is_worth_its_stake():
    purses = [
        math.comb(12, wins) / 2**12 * math.exp(betting_evidence({1: wins, 0: 12 - wins}, 1))
        for wins in range(13)
    ]
    assert sum(purses) == pytest.approx(1)


def test_the_gsprt_of_a_sweep_is_the_binomial_likelihood_ratio():
    assert gsprt_evidence({1: 30}, 0, 400) == pytest.approx(30 * math.log((10 / 11) / 0.5))
