"""Do the ranges hold as often as they claim? These are the figures of docs/reference/ratings.md.

    python tests/benchmarks/calibration.py [PART...] [--seed N] [--trials N]

Real games are played once into banks, and every tournament draws its deals from one. The seed also
makes the made-up fields, so another seed tries other fields. The dilemmas are ranked by points. The
other fields are ranked by wins, and their ranges of points are judged too. The exit code is 1 if a
range or a rank range misses its target. `narrowest.py` has the limits to a range's width.
"""

import argparse
import sys
from functools import cache, partial
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from ratings import banks, paper
from ratings.paper import Entrants

from arena.formats.duel import Duel
from arena.formats.knockout import Knockout
from arena.formats.ladder import Ladder
from arena.formats.round_robin import Gauntlet, RoundRobin
from arena.formats.swiss import Swiss
from arena.league.standings import ENOUGH_OPPONENTS

COVERED, MISRANKED, WIDTH = 0.93, 0.06, 1.15
FOUR_SEATS = ["players=4", "max_rounds=200", "at_limit=most_cards"]
REAL = {
    "smf": ("smf", ["sniper", "random", "thrifty", "highest", "counter", "tracker"], 600),
    "starr": ("starr", ["gambler", "top", "peek", "random", "coward"], 400),
    "more-war": ("more-war-chaos", ["wheelwright", "random"], 120, FOUR_SEATS),
    "smf matches": ("smf", ["scout", "sniper", "random", "highest"], 400, (), 5),
}
COPIES = {"equal smf": ("smf", 1), "equal starr": ("starr", 3), "equal more-war": ("more-war", 1)}
DILEMMAS = {"dilemma": (0.05, None), "quiet dilemma": (0.005, None), "equal dilemma": (0.02, [0])}
MADE_UP = {  # the standard deviation of the ratings, and what else decides a game
    "graded": (150, {"cards": 200, "draws": 100}),
    "lopsided": (450, {}),
    "circles": (100, {"circles": 300, "stray": 100}),
    "equal sweeps": (0, {"skill": 300}),
    "three seats": (150, {"seats": 3, "circles": 200}),
    "company": (150, {"seats": 3, "company": 100, "deals": 50}),
    "matches": (150, {"match": 5, "skill": 200, "circles": 150}),
    "equal matches": (0, {"match": 5, "skill": 200}),
}


@cache
def real_bank(name):
    return banks.real(*REAL[name])


def field(name, size, rng):
    if name in REAL:
        return Entrants.of(real_bank(name), size)
    if name in DILEMMAS:
        noise, kinds = DILEMMAS[name]
        return Entrants.of(banks.dilemma(noise, rng), size, kinds)._replace(rank_by="points")
    if name in COPIES:
        return Entrants.of(real_bank(COPIES[name][0]), size, [COPIES[name][1]])
    spread, options = MADE_UP[name]
    kinds = min(size, 8) if name == "three seats" else size if spread else 1
    return Entrants.of(banks.made_up(rng.normal(0, spread, kinds), rng, **options), size)


def played(format, **options):
    return lambda entrants, deals, rng: paper.tournament(entrants, format, deals, rng, **options)


def against_three(entrants, deals, rng):
    format = Gauntlet(field=tuple(rng.choice(entrants.bots, 3, replace=False).tolist()))
    return paper.tournament(entrants, format, deals, rng)


def cases(size, deals, *names):
    return [(name, size, number) for name in names for number in np.atleast_1d(deals).tolist()]


def usual(deals):
    """Eight bots of each sort that has two seats."""
    names = "smf", "starr", "circles", "lopsided", "equal starr", "dilemma", "matches"
    return cases(8, deals, *names)


def tables(deals):
    return cases(6, deals, "more-war", "three seats") + cases(8, deals, "equal more-war")


FEW = (3, 10)
PARTS = {  # how a tournament is played; and by which field, of how many bots, on how many deals
    "few-bots": (
        played(RoundRobin()),
        cases(2, (*FEW, 100), "starr", "dilemma", "equal dilemma")
        + cases(3, FEW, "smf", "equal starr")
        + cases(4, FEW, "starr", "quiet dilemma"),
    ),
    "round-robin": (
        played(RoundRobin()),
        cases(6, FEW, "dilemma", "quiet dilemma")
        + cases(8, FEW, "starr", "circles", "lopsided", "equal sweeps", "equal dilemma")
        + cases(8, (*FEW, 100), "smf", "equal starr")
        + cases(8, (15, 50), "smf matches", "matches", "equal matches")
        + cases(40, 3, "smf", "lopsided", "equal smf", "dilemma"),
    ),
    "self-play": (
        played(RoundRobin(self_play=True)),
        cases(6, FEW, "dilemma", "quiet dilemma", "three seats") + cases(8, 3, "equal dilemma"),
    ),
    "tables": (played(RoundRobin()), tables(FEW)),
    "sampled-tables": (
        played(RoundRobin()),
        cases(12, 10, "three seats", "company")
        + cases(40, 10, "more-war", "three seats", "company"),
    ),
    "shared-deals": (
        played(RoundRobin(), shared=True),
        cases(8, (10, 100), "starr", "equal starr") + cases(6, 10, "more-war"),
    ),
    "swiss": (
        played(Swiss()),
        usual(30)
        + cases(8, 3, "circles", "equal starr")
        + cases(40, 20, "smf", "starr", "circles", "equal smf", "dilemma"),
    ),
    "ladder": (
        played(Ladder()),
        usual(20)
        + tables(20)
        + cases(8, 100, "smf")
        + cases(40, 10, "circles", "equal smf", "three seats")
        + cases(40, 60, "smf"),
    ),
    "knockout": (
        played(Knockout()),
        usual(10) + cases(40, 10, "smf", "lopsided", "equal smf", "dilemma"),
    ),
    "gauntlet": (
        against_three,
        usual(30)
        + tables(30)
        + cases(20, 30, "three seats")
        + cases(40, 10, "circles", "equal smf", "dilemma")
        + cases(40, 100, "smf"),
    ),
    "lone-challenger": (played(Gauntlet()), usual(30) + tables(10) + cases(40, 30, "smf")),
    "duel": (
        played(Duel(budget=400)),
        cases(2, 1, "smf", "starr", "equal starr", "smf matches", "equal matches", *DILEMMAS),
    ),
    "league": (
        paper.league,
        usual(10)
        + tables(10)
        + cases(8, 20, "equal matches", "equal dilemma")
        + cases(12, 10, "company")
        + cases(40, 5, "smf", "equal smf", "dilemma", "three seats"),
    ),
    "newcomer": (
        partial(paper.league, newcomer_matches=ENOUGH_OPPONENTS),
        cases(14, 10, "smf", "starr", "circles", "equal smf", "dilemma") + cases(40, 5, "smf"),
    ),
    "newcomer-waits": (partial(paper.league, newcomer_matches=2), cases(5, 30, "starr")),
}
ROUND_ROBINS = list(PARTS)[:6]


def run(part, case, seed, trials):
    """Print one case, and say whether it met the targets."""
    name, size, deals = case
    rng = np.random.default_rng([seed, size, *name.encode()])
    entrants = field(name, size, rng)
    trials *= 4 if size < 5 and part != "duel" else 1  # few ranges each, and they are cheap
    standings = paper.tables_of(partial(PARTS[part][0], entrants, deals, rng), trials)
    # A run from 0.2.0 has no points, and in a duel by wins they are no more than its score again.
    merits = [entrants.rank_by] + ["points"] * (part not in ("shared-deals", "duel"))
    for by in dict.fromkeys(merits):
        found = paper.judge(entrants, standings, by, self_play=part == "self-play")
        covered = min(found.covered, found.newest) if part == "newcomer" else found.covered
        is_met = covered >= COVERED and found.misranked <= MISRANKED
        print(
            f"{part}, {size} {name}, {deals} deals, by {by}: {covered:.1%} covered, "
            + f"{found.misranked:.1%} misranked, " * (standings[0][0][0].rank_by == by)
            + f"±{found.reach:.3g}, {found.width:.2f} x needed"
            + "  MISSED" * (not is_met)
            + "  WIDE" * (found.width > WIDTH and part in ROUND_ROBINS),
            flush=True,
        )
        yield is_met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--trials", type=int, default=400)
    asked = parser.parse_args()
    met = [
        is_met
        for part in asked.parts or PARTS
        for case in PARTS[part][1]
        for is_met in run(part, case, asked.seed, asked.trials)
    ]
    sys.exit(0 if all(met) else "a target was missed")
