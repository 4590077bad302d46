"""Does a memory of the match pay, and what do matches cost?

    python tests/benchmarks/matches.py

The exit code is 1 unless `scout` surely beats its forgetful self against the field.
"""

import sys
import tempfile
import time
from collections import defaultdict
from statistics import fmean, median, stdev

import arena
from arena.stats import Z, score

FIELD = ["highest", "thrifty", "sniper", "counter", "tracker"]
FORGETFUL = {"use": "scout", "name": "forgetful", "params": {"remembers": False}}
MATCH, DEALS = 10, 500


def play(folder, match, **config):
    variants = [{"game": "smf", "match": match}]
    return arena.run({"variants": variants, "seed": 2**100, **config}, out=folder, workers=1)


def learning():
    format = {"use": "gauntlet", "field": FIELD}
    bots = ["scout", FORGETFUL, *FIELD]
    with tempfile.TemporaryDirectory() as folder:
        run = play(folder, MATCH, bots=bots, format=format, deals=DEALS, isolation="none")
        games = list(run.games())
    means, variance = {}, 0
    for bot in "scout", "forgetful":
        by_match, by_place = defaultdict(list), defaultdict(list)
        for game in (game for game in games if bot in game.bots):
            scored = score(game.places, game.bots.index(bot))
            by_match[game.deal // MATCH].append(scored)
            by_place[game.deal % MATCH].append(scored)
        shares = list(map(fmean, by_match.values()))
        means[bot] = fmean(shares)
        variance += stdev(shares) ** 2 / len(shares)
        course = " ".join(f"{fmean(by_place[place]):.0%}" for place in range(MATCH))
        print(f"{bot} scores {means[bot]:.1%}; by game of the match: {course}")
    lead, reach = means["scout"] - means["forgetful"], Z * variance**0.5
    print(f"memory is worth {100 * lead:.1f} ± {100 * reach:.1f} points (95%)")
    return lead > reach


def cost():
    def seconds(match):
        with tempfile.TemporaryDirectory() as folder:
            began = time.perf_counter()
            play(folder, match, bots=["sniper", "counter"], deals=5 * DEALS)
            return time.perf_counter() - began

    ratio = median(seconds(MATCH) / seconds(1) for _ in range(3))
    print(f"quick bots take {ratio:.1f} times as long in matches")


if __name__ == "__main__":
    has_learnt = learning()
    cost()
    sys.exit(not has_learnt)
