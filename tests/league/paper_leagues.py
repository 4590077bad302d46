"""Leagues on paper: ratings from made-up sums, and verdicts on made-up scores."""

from collections import Counter, defaultdict
from random import Random

from arena.league.comparison import compare
from arena.results.analysis import analyse
from arena.results.tally import Counts, EvenTally


def rated(bots, seats, tables):
    sources = dict.fromkeys(bots, "")
    return analyse([Counts(EvenTally(bots, seats, tables), defaultdict(Counter))], sources, True)[0]


def verdicts(gain, trials, opponents=12, deals=100, looks=10):
    """What is first said of a version that wins `gain` more of its games, by a watchful member."""
    rng, said = Random(1), Counter()
    for trial in range(trials):
        chances = [rng.uniform(0.15, 0.8) for _ in range(opponents)]
        old, new = (
            {
                other: [sum(rng.random() < p + more for _ in "ab") / 2 for _ in range(deals)]
                for other, p in enumerate(chances)
            }
            for more in (0, gain)
        )
        so_far = ({o: s[: deals * n // looks] for o, s in new.items()} for n in range(1, looks + 1))
        found = (compare(old, part, trial).better for part in so_far)
        said[next((better for better in found if better is not None), None)] += 1
    return said
