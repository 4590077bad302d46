"""Are the statistics honest, and what do the ladder and the mirrored deals save?

    python tests/benchmarks/calibration.py [PART...]

The parts are intervals, classroom, copies, duel, mirror, ladder, circles and limits.
Real games are played once into pools, and each trial draws its deals from a pool. The exit code is
1 if a target is missed.
"""

import sys
from functools import cache
from itertools import combinations, combinations_with_replacement, product
from pathlib import Path
from random import Random
from statistics import median

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "ratings"))

from real_games import coverage, duels, false_separations, fit_of, play_pool, ranking, seat_coverage

from arena import Field
from arena.formats.ladder import Ladder
from arena.formats.swiss import Swiss
from arena.results.ratings import bradley_terry
from arena.results.tally import Scorebook, Tally
from arena.stats import ELO_PER_NAT

POOLS = {
    "smf": ("smf", ["sniper", "random", "highest", "counter", "thrifty"], 1000),
    "starr": ("starr", ["gambler", "top", "random", "coward", "peek"], 400),
    "more-war, 4 seats": (
        "more-war-chaos",
        ["wheelwright", *["random"] * 4],
        120,
        ["players=4", "max_rounds=200", "at_limit=most_cards"],
    ),
    "smf circles": (
        "smf",
        ["sniper", "random", "highest", "counter", "thrifty", "tracker", "random", "counter"],
        400,
    ),
    "smf six": ("smf", ["sniper", "random", "highest", "counter", "thrifty", "tracker"], 400),
    "smf class": ("smf", ["sniper", "random", "highest", "counter", "thrifty", "tracker"] * 5, 60),
    "smf class copies": ("smf", ["random"] * 30, 20),
    "smf copies": ("smf", ["random"] * 8, 300),
    "starr copies": ("starr", ["random"] * 8, 100),
}


FIELDS = {"smf": (["random", "tracker"], 1500), "starr": (["random", "coward", "peek"], 600)}


@cache
def pool(name):
    return play_pool(*POOLS[name])


@cache
def strategy_games(variant):
    """For each two strategies by seat, the places by rotation and deal."""
    strategies, deals = FIELDS[variant]
    games = {}
    for a, b in combinations_with_replacement(range(len(strategies)), 2):
        rows = play_pool(variant, [strategies[a], strategies[b]], deals).places
        first, second = zip(*rows)
        # A strategy against itself has two games of each deal, one for each rotation.
        games[a, b], games[b, a] = (first, first), (second, second)
        if a == b:
            games[a, a] = first, second
    return games


class Thirty:
    """Thirty bots graded from the weakest strategy to the strongest. For each game a bot draws one
    of the two strategies nearest its grade, so a few large pools serve all 435 pairings.
    """

    def __init__(self, variant):
        self.games, self.rng = strategy_games(variant), Random(1)
        strategies, self.deals = FIELDS[variant]
        kinds = range(len(strategies))
        self.grades = {f"b{n:02}": n / 29 * kinds[-1] for n in range(30)}
        self.bots = list(self.grades)
        mix = np.array([[max(0, 1 - abs(g - k)) for k in kinds] for g in self.grades.values()])
        first = np.array([[_first_seats(self.games[a, b][0]) for b in kinds] for a in kinds])
        points = mix @ (first + 1 - first.T) @ mix.T * (1 - np.eye(30))
        self.truth = bradley_terry(points, 0) * ELO_PER_NAT

    def _play(self, book, deal, seating, rotation, cards):
        kinds = tuple(int(self.grades[bot] + self.rng.random()) for bot in seating)
        places = self.games[kinds][rotation][cards]
        book.add(deal, seating, places)
        return places

    def round_robin(self, deals):
        book = Scorebook(self.bots, 2)
        for deal, pair in product(range(deals), combinations(self.bots, 2)):
            # One row of the pool for all pairings would repeat the very same games many times.
            cards = self.rng.randrange(self.deals)
            self._play(book, deal, pair, 0, cards)
            self._play(book, deal, pair[::-1], 1, cards)
        return Tally(book)

    def tournament(self, format, deals=1):
        """Of a format that pairs by results."""

        def places(seating, rotation, deal):  # a format reads each game once
            return self._play(book, deal, seating, rotation, cards[deal])

        field = Field(self.bots, 2, deals, self.rng, adaptive=True, places=places)
        book = Scorebook(self.bots, 2)
        cards = self.rng.choices(range(self.deals), k=format.most_deals(field))
        for _ in format.schedule(field):
            pass
        return Tally(book)


def _first_seats(games):
    return np.mean([(1 + np.sign(second - first)) / 2 for first, second in games])


def intervals():
    for name in ("smf", "starr", "more-war, 4 seats"):
        for deals in (10, 30, 100):
            covered, width = coverage(pool(name), deals, 400)
            print(f"{name}, {deals} deals: {covered:.1%} covered, {width:.2f} x the width needed")
            yield covered >= 0.93


def classroom():
    """Thirty bots on a few deals of a game with no chance, where each pairing's deal counts."""
    for deals in (1, 2, 5, 20):
        covered, width = coverage(pool("smf class"), deals, 200)
        seats, reach = seat_coverage(pool("smf class"), deals, 200)
        share = false_separations(pool("smf class copies"), deals, 300)
        print(
            f"30 bots, {deals} deals: {covered:.1%} covered, {width:.2f} x the width needed; "
            f"a seat's score {seats:.1%} covered, by ±{reach:.1%}; "
            f"30 copies falsely separated in {share:.1%}"
        )
        yield min(covered, seats) >= 0.93 and share <= 0.07


def copies():
    for name in ("smf copies", "starr copies"):
        for deals in (1, 10, 30, 100):
            share = false_separations(pool(name), deals, 500)
            print(f"8 {name}, {deals} deals: falsely separated in {share:.1%}")
            yield share <= 0.07


def duel():
    for name in ("smf copies", "starr copies"):
        for margin, trials in ((None, 200), (0, 50)):
            results = duels(pool(name), trials, equals=True, margin=margin)
            wrong = sum(result["verdict"] != "undecided" for result in results)
            print(f"duel of {name}, margin {margin}: {wrong} false verdicts in {trials}")
            yield wrong <= 0.05 * trials
    for name in ("smf", "starr"):
        results = duels(pool(name), 100, equals=False)
        right = sum(result["verdict"] == "better" for result in results)
        bots = pool(name).bots[:2]
        score = np.mean(_pair_scores(pool(name), 0))
        deals = median(result["deals"] for result in results)
        print(f"duel of {bots} (score {score:.1%}): better in {right} of 100, median {deals} deals")


def _pair_scores(games, pair):
    """By deal and seating, what the first bot of a pair scored."""
    places = np.array([row[2 * pair : 2 * pair + 2] for row in games.places])
    return (1 + np.sign(places[:, :, 1] - places[:, :, 0]) * [1, -1]) / 2


def mirror():
    """Two games on deals of their own would have a mean with the two variances' sum, over 4."""
    pairs = [("starr copies", range(28))] + [("starr", [pair]) for pair in range(10)]
    for name, numbers in pairs:
        scores = [_pair_scores(pool(name), pair) for pair in numbers]
        mirrored = sum(each.mean(axis=1).var() for each in scores)
        apart = sum(each.var(axis=0).sum() / 4 for each in scores)
        bots = pool(name).seatings[2 * numbers[0]]
        print(f"mirrored deals in starr, {bots}: {1 - mirrored / apart:.0%} of the games saved")


def _errors(tallies, truth, uneven=False):
    """Places off, Elo off (root mean square), and how often the intervals cover."""
    figures = []
    for tally in tallies:
        ratings, ranks = ranking(tally, uneven)
        places = abs(ratings.elo.argsort().argsort() - truth.argsort().argsort()).mean()
        covered = (ranks.low <= truth) & (truth <= ranks.high)
        figures.append((places, np.sqrt(np.mean((ratings.elo - truth) ** 2)), covered.mean()))
    return np.mean(figures, axis=0)


def ladder():
    pairs, trials, sizes = 435, 60, [5, 15, 60]
    for variant in FIELDS:
        field = Thirty(variant)
        curve = np.array(
            [_errors((field.round_robin(n) for _ in range(trials)), field.truth) for n in sizes]
        )
        print(f"30 bots in {variant}, spread over {np.ptp(field.truth):.0f} Elo")
        for deals in (10, 30):
            ladders = (field.tournament(Ladder(budget=deals * pairs)) for _ in range(trials))
            errors = _errors(ladders, field.truth, uneven=True)
            print(f"  ladder of {2 * deals * pairs:,} games: {errors[2]:.1%} covered")
            for i, what in enumerate(("places", "Elo")):
                same = np.exp(np.interp(-np.log(errors[i]), -np.log(curve[:, i]), np.log(sizes)))
                beyond = " (the end of the range tried)" * (
                    not curve[-1, i] < errors[i] < curve[0, i]
                )
                print(
                    f"    off by {errors[i]:.2f} {what}; a round-robin needs "
                    f"{2 * pairs * same:,.0f} games{beyond}, "
                    f"so the ladder saves {1 - deals / same:.0%}"
                )
            yield errors[2] >= 0.93


def circles():
    """Formats that pair by results, among bots that beat each other in circles."""
    eight, six, rng = pool("smf circles"), pool("smf six"), Random(1)
    cases = {f"ladder of {n:,} deals": (eight, Ladder(budget=n), 1) for n in (200, 1000, 5000)}
    cases |= {f"Swiss of {n} deals a match": (eight, Swiss(), n) for n in (10, 100)}
    cases["Swiss of 6 bots, 4 rounds"] = six, Swiss(rounds=4), 100
    for name, (field, format, deals) in cases.items():
        tallies = [field.tournament(format, rng, deals) for _ in range(200)]
        truth = field.truth()
        covered, _ = fit_of([ranking(tally, uneven=True) for tally in tallies], truth)
        plain, _ = fit_of([ranking(tally) for tally in tallies], truth)
        print(f"{name}: {covered:.1%} covered, and {plain:.1%} with no allowance for the schedule")
        yield covered >= 0.93


def limits():
    """Schedules in which few of the pairs meet. The notes under their tables warn that the ranges
    can miss, so these have no target.
    """
    for variant, deals in product(FIELDS, (10, 100)):
        field = Thirty(variant)
        tallies = (field.tournament(Swiss(), deals) for _ in range(60))
        covered = _errors(tallies, field.truth, uneven=True)[2]
        print(f"Swiss of 30 graded bots in {variant}, {deals} deals a match: {covered:.1%} covered")
    cases = {
        "Swiss of 5 bots in starr, 3 rounds": (pool("starr"), Swiss(rounds=3), 100),
        "Swiss of 30 bots in circles": (pool("smf class"), Swiss(), 30),
        "ladder of 30 bots in circles, 3,000 deals": (pool("smf class"), Ladder(budget=3000), 1),
    }
    for name, (field, format, deals) in cases.items():
        rng = Random(1)
        tallies = [field.tournament(format, rng, deals) for _ in range(200)]
        covered, _ = fit_of([ranking(tally, uneven=True) for tally in tallies], field.truth())
        print(f"{name}: {covered:.1%} covered")


if __name__ == "__main__":
    cases = intervals, classroom, copies, duel, mirror, ladder, circles, limits
    parts = {part.__name__: part for part in cases}
    met = [target for name in sys.argv[1:] or parts for target in parts[name]() or ()]
    sys.exit(0 if all(met) else "a target was missed")
