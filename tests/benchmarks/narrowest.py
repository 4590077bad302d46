"""How narrow can a valid range be, where `calibration.py` finds one WIDE?

    python tests/benchmarks/narrowest.py

Its widths are beside margins that are chosen with hindsight. A real range must also hold 93% of the
time in every other field that the same games could have come from. The widths here are alike.
"""

from functools import partial
from itertools import combinations, combinations_with_replacement
from math import factorial, prod

import numpy as np
from calibration import COVERED, PARTS, WIDTH, field, paper
from scipy.stats import chi, t

from arena.results.ratings import bradley_terry
from arena.stats import ELO_PER_NAT, Z, elo_lead

SHARES = np.arange(5) / 4


def any_range_of_elo(rng, deals=3, steps=40):
    """If some field gives a result over 7% of the time, its range must hold that field's rating."""
    cuts = np.array(list(combinations_with_replacement(range(steps + 1), 4)))
    fields = np.diff(cuts, prepend=0, append=steps) / steps  # the chances of each share of a deal
    points = field("starr", 2, rng).bank.draw(np.tile([0, 1], (100_000, 1)), rng)
    real = np.bincount(2 + np.sign(points[..., 0] - points[..., 1]).sum(axis=1).astype(int)) / 1e5
    found = []
    for result in combinations_with_replacement(range(5), deals):
        counts, won = np.bincount(result, minlength=5), sum(result) / 2
        ways = factorial(deals) / prod(map(factorial, counts))
        held = fields[ways * (fields**counts).prod(axis=1) > 1 - COVERED] @ SHARES
        if 0 < won < 2 * deals:  # else the rating is only a bound
            elo = bradley_terry(np.array([[0, won], [2 * deals - won, 0]]))[0] * ELO_PER_NAT
            error = abs(elo - elo_lead(real @ SHARES) / 2)
            width = (elo_lead(held.max()) - elo_lead(held.min())) / 2
            found.append((error, width, ways * (real**counts).prod()))
    errors, widths, chances = np.array(sorted(found)).T
    needed = 2 * errors[np.searchsorted(chances.cumsum() / chances.sum(), 0.95)]
    least = np.average(widths, weights=chances) / needed
    print(f"2 starr, {deals} deals, by wins: any range is {least:.2f} or more")


def students_range(rng, size, deals, skewed, trials=20_000):
    """Student's t is the narrowest range that is right for normal points of any mean and spread."""
    freedom, case = (size - 1) * (deals - 1), f"{size} bots, {deals} deals"
    exact = t.ppf((1 + COVERED) / 2, freedom) * chi.mean(freedom) / freedom**0.5 / Z
    print(f"{case}, normal points: Student's t at {COVERED:.0%} is {exact:.2f}")
    pairs, multiple = np.array(list(combinations(range(size), 2))), 0
    share = (pairs[..., None] == np.arange(size)) / (size - 1)  # by pair, seat and bot
    for name in skewed, "dilemma":
        points = field(name, size, rng).play(np.tile(pairs, (trials * deals, 1)), rng)[1]
        samples = points.mean(axis=1).reshape(trials, deals, -1, 2)
        means = np.tensordot(samples.mean(axis=1), share)
        errors = abs(means - means.mean(axis=0))
        standard = np.sqrt(np.tensordot(samples.var(axis=1, ddof=1), share**2) / deals + 1e-12)
        covered = (errors <= t.ppf(0.975, freedom) * standard).mean()
        multiple = max(multiple, np.quantile(errors / standard, COVERED))
        width = multiple * standard.mean() / np.quantile(errors, 0.95, axis=0).mean()
        print(f"{case}, {name}: t holds {covered:.1%}; widened to hold in {skewed}, {width:.2f}")


def sampled_tables(rng, trials=100):
    """No two of 40 bots meet twice, so an edge over an opponent looks like an edge at a table."""

    def judged(name, share=1):
        entrants = field(name, 40, rng)
        tables = paper.tables_of(partial(PARTS["tables"][0], entrants, 10, rng), trials)
        for row in (row for rows, _ in tables for row in rows):
            row.elo_low += (1 - share) * (row.elo - row.elo_low)
            row.elo_high -= (1 - share) * (row.elo_high - row.elo)
        return paper.judge(entrants, tables, "wins")

    covered = judged("company", WIDTH / judged("three seats").width).covered
    print(f"40 company: ranges that are {WIDTH} for 40 three seats hold {covered:.1%}")


if __name__ == "__main__":
    rng = np.random.default_rng(1)
    any_range_of_elo(rng)
    for size, deals in (2, 3), (2, 10), (3, 3):
        students_range(rng, size, deals, "equal dilemma")
    for deals in 3, 10:
        students_range(rng, 4, deals, "quiet dilemma")
    sampled_tables(rng)
