"""Figures from other projects, and choix's fit."""

import json
from pathlib import Path
from statistics import NormalDist

import numpy as np
import pytest

from arena.results.ranges import chances, max_t, student
from arena.results.ratings import PRIOR, bradley_terry, rate
from arena.results.scorebook import LogTally, Scorebook
from arena.results.tally import Tables, Tally
from arena.stats import (
    CONFIDENCE,
    ELO_PER_NAT,
    Z,
    classic_update,
    elo_lead,
    gsprt_evidence,
    summarise,
)

CASES = Path(__file__).parents[3] / "shared" / "cases" / "ratings.json"
PLACES = {0: (2, 1), 0.5: (1, 1), 1: (1, 2)}
MANY = 10**8  # the references have no padding and no prior, which so many copies of a deal drown


def shares(counts):
    return {quarters / 4: deals for quarters, deals in enumerate(counts)}


def match_summary(counts):
    match = summarise({share: deals * MANY for share, deals in shares(counts).items()})
    error = (match.high - match.low) / 2 * MANY**0.5
    per_spread = 2**0.5 * ELO_PER_NAT * Z / error / sum(counts) ** 0.5
    return {
        "score": match.score,
        "elo": match.elo,
        "elo_err95": (elo_lead(match.score + error) - elo_lead(match.score - error)) / 2,
        "nelo": (match.score - 0.5) * per_spread,
        "nelo_err95": error * per_spread,
        "los_percent": 100 * NormalDist(0.5, error / Z).cdf(match.score),
    }


def gsprt_llr(counts, elo0, elo1, **_):
    return {"llr": gsprt_evidence(shares(counts), elo0, elo1)}


def strengths(wins, penalty):
    theta = bradley_terry(np.array(wins, float), 2 * penalty)
    return {"theta": theta, "strength_geomean1": np.exp(theta)}


def online_elo(games, k, initial):
    ratings = {bot: initial for game in games for bot in game[:2]}
    for one, other, score in games:
        classic_update(ratings, (one, other), PLACES[score], k)
    return {"ratings": ratings}


def cluster_sandwich(pentanomial_for_first_bot, anchor, **_):
    book, deal = Scorebook("012", 2), 0
    for pair, counts in pentanomial_for_first_bot.items():
        for halves, deals in enumerate(counts):
            for _ in range(deals):
                for score in (min(halves / 2, 1), max(halves / 2 - 1, 0)):
                    book.add(deal, pair.split("-"), PLACES[score])
                deal += 1
    once = LogTally("012", 2, lambda: book.blocks("012"), shared=True)
    tally = Tally("012", Tables(once.tables.bots, *(MANY * of for of in once.tables[1:])))
    tally.scatter = lambda expected, weight: (MANY * once.scatter(expected, weight)[0], 0)
    ratings = rate("012", [tally])
    contrast = np.delete(np.eye(3) - np.eye(3)[anchor], anchor, axis=0)
    # The arena never shows the naive error. It is here to check the fitted chances.
    expected = chances(ratings.elo / ELO_PER_NAT)
    weights = once.met * expected * expected.T
    naive = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights, 1e-9) * ELO_PER_NAT**2
    return {
        "elo": contrast @ ratings.elo,
        "se_cluster": np.sqrt(np.diag(contrast @ ratings.covariance @ contrast.T) * MANY),
        "se_naive": np.sqrt(np.diag(contrast @ naive @ contrast.T)),
    }


KINDS = {
    "match_summary": match_summary,
    "gsprt_llr": gsprt_llr,
    "bradley_terry": strengths,
    "online_elo": online_elo,
    "cluster_sandwich": cluster_sandwich,
}


def reference_cases():
    if not CASES.exists():
        return [pytest.param(None, marks=pytest.mark.skip(reason=f"{CASES} is absent"))]
    return [pytest.param(case, id=case["id"]) for case in json.loads(CASES.read_text())["cases"]]


@pytest.mark.parametrize("case", reference_cases())
def test_a_reference_value_is_met(case):
    found = KINDS[case["kind"]](**case["input"])
    for key, expected in case["expected"].items():
        assert found[key] == pytest.approx(expected, abs=case["tolerance"]["abs"]), key


@pytest.mark.parametrize("prior", [PRIOR, 0])
def test_the_fit_agrees_with_choix(prior):
    import choix

    wins = np.random.default_rng(5).integers(0, 9, (7, 7)) * (1 - np.eye(7, dtype=int))
    games = [pair for pair in np.ndindex(7, 7) for _ in range(wins[pair])]
    expected = choix.opt_pairwise(7, games, alpha=prior / 2, tol=1e-10)
    assert bradley_terry(wins.astype(float), prior) == pytest.approx(
        expected - expected.mean(), abs=1e-6
    )


@pytest.mark.parametrize("bots", [2, 3, 8, 40, 200])
def test_the_critical_value_agrees_with_scipys_studentized_range(bots):
    from scipy.stats import studentized_range

    assert studentized_range.cdf(max_t(bots) * 2**0.5, bots, np.inf) == pytest.approx(
        0.95, abs=1e-4
    )


@pytest.mark.parametrize(
    ("normal", "freedom"),
    [(Z, 1), (Z, 1.5), (Z, 2), (Z, 4), (Z, 30), (Z, 1e8), (3, 5), (4.7, 5), (4.7, 1000)],
)
def test_students_t_agrees_with_scipy(normal, freedom):
    from scipy.stats import norm, t

    assert student(normal, freedom) == pytest.approx(t.isf(norm.sf(normal), freedom), rel=1e-4)


def test_z_is_the_normal_quantile_of_the_confidence():
    assert NormalDist().cdf(Z) - NormalDist().cdf(-Z) == pytest.approx(CONFIDENCE, abs=1e-12)
