"""Do the ranges hold as often as they claim? These are the figures of docs/reference/ratings.md.

    python tests/benchmarks/calibration.py [PART...] [--seed N] [--trials N] [--points]

Real games are played once into banks, and every tournament draws its deals from one. The seed also
makes the made-up fields, so another seed tries other fields. The exit code is 1 if a range or a
rank range misses its target.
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
        return Entrants.of(banks.dilemma(DILEMMAS[name][0], rng), size, DILEMMAS[name][1])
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


SMALL = [("smf", 8), ("starr", 5), ("circles", 8), ("lopsided", 8), ("equal starr", 8)]
LARGE = [(name, 40) for name in ("smf", "starr", "graded", "circles", "lopsided", "equal smf")]
TABLES = [("more-war", 6), ("equal more-war", 8), ("three seats", 6), ("three seats", 40)]
FEW = [("starr", 2), ("smf", 3), ("starr", 4), ("equal starr", 3), ("equal sweeps", 8)]
PARTS = {  # how a tournament is played, by which fields, and on how many deals
    "round-robin": (played(RoundRobin()), FEW + SMALL, (3, 10, 100)),
    "large-round-robin": (played(RoundRobin()), LARGE, (3, 10)),
    "tables": (played(RoundRobin()), [*TABLES, ("more-war", 40)], (3, 10, 30)),
    "shared-deals": (
        played(RoundRobin(), shared=True),
        [("starr", 5), ("equal starr", 8), ("more-war", 6)],
        (3, 10, 100),
    ),
    "swiss": (played(Swiss()), SMALL, (3, 10, 100)),
    "large-swiss": (played(Swiss()), LARGE, (3, 30)),
    "ladder": (played(Ladder()), SMALL + TABLES[:3], (10, 100)),
    "large-ladder": (played(Ladder()), LARGE + TABLES[3:], (10, 100)),
    "knockout": (played(Knockout()), SMALL + LARGE, (3, 30)),
    "gauntlet": (against_three, SMALL + LARGE + TABLES, (3, 100)),
    "lone-challenger": (played(Gauntlet()), SMALL, (3, 100)),
    "duel": (played(Duel(budget=1000)), [("smf", 2), ("starr", 2), ("equal starr", 2)], (1,)),
    "league": (paper.league, [*SMALL, *TABLES[:3]], (10, 100)),
    "newcomer": (
        partial(paper.league, newcomer_matches=ENOUGH_OPPONENTS),
        [("smf", 14), ("starr", 14), ("circles", 14), ("equal smf", 14), ("smf", 40)],
        (10,),
    ),
    "newcomer-waits": (partial(paper.league, newcomer_matches=2), [("starr", 5)], (30,)),
}
FOR_POINTS = [
    ("dilemma", 6),
    ("quiet dilemma", 6),
    ("equal dilemma", 8),
    ("smf", 8),
    ("circles", 8),
]
MANY_FOR_POINTS = [("dilemma", 40), ("circles", 40)]
POINTS = {  # the same, ranked by points
    "round-robin": (played(RoundRobin()), [("dilemma", 2), *FOR_POINTS], (3, 10, 100)),
    "self-play": (played(RoundRobin(self_play=True)), FOR_POINTS[:3] + TABLES[2:3], (3, 10)),
    "large-round-robin": (played(RoundRobin()), MANY_FOR_POINTS, (3,)),
    "tables": (played(RoundRobin()), [*TABLES[2:], ("more-war", 40)], (10,)),
    "gauntlet": (against_three, FOR_POINTS + MANY_FOR_POINTS, (10,)),
    "swiss": (played(Swiss(rounds=3)), FOR_POINTS, (10,)),
    "ladder": (played(Ladder()), FOR_POINTS, (30,)),
    "knockout": (played(Knockout()), FOR_POINTS, (10,)),
    "league": (paper.league, FOR_POINTS, (10,)),
    "newcomer": (PARTS["newcomer"][0], [("dilemma", 14), ("circles", 14)], (10,)),
}


def run(part, seed, trials, rank_by):
    """Print each case of a part, and say whether it met the targets."""
    play, fields, numbers_of_deals = (POINTS if rank_by == "points" else PARTS)[part]
    for name, size in fields:
        rng = np.random.default_rng([seed, size, *name.encode()])
        entrants = field(name, size, rng)._replace(rank_by=rank_by)
        for deals in numbers_of_deals:
            found = paper.measure(
                entrants, partial(play, entrants, deals, rng), trials, self_play=part == "self-play"
            )
            covered = found.newest if part == "newcomer" else found.covered
            # Challengers are ranked by how they do against the field, which is another truth.
            ranks_hold = found.misranked <= MISRANKED or (
                part == "gauntlet" and "equal" not in name
            )
            is_met = min(covered, found.covered) >= COVERED and ranks_hold
            is_wide = found.width > WIDTH and (
                "round-robin" in part or part in ("tables", "self-play")
            )
            print(
                f"{part}, {size} {name}, {deals} deals: {covered:.1%} covered, "
                f"{found.misranked:.1%} misranked, ±{found.reach:.3g}, {found.width:.2f} x needed"
                + "  MISSED" * (not is_met)
                + "  WIDE" * is_wide,
                flush=True,
            )
            yield is_met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--trials", type=int, default=400)
    parser.add_argument("--points", action="store_true", help="rank by points")
    asked = parser.parse_args()
    parts, rank_by = (POINTS, "points") if asked.points else (PARTS, "wins")
    met = [
        each
        for part in asked.parts or parts
        for each in run(part, asked.seed, asked.trials, rank_by)
    ]
    sys.exit(0 if all(met) else "a target was missed")
