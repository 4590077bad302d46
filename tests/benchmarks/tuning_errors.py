"""How often `arena tune` gives false advice. See docs/reference/tune.md.

No cards are played: a game is a coin whose bias is set by five params.
"""

import sys
from collections import Counter

import numpy as np

from arena.lab.estimates import paired_gain
from arena.lab.tune.request import space_from, split_budget
from arena.lab.tune.search import Trials, effects, propose, recommend
from arena.lab.tune.tuner import verdict_on

SPACE = space_from(["slope=0.0:1.0", "hill=0.0:1.0", "step=1:10", "idle=0:20", "mood=x,y"])
WORTH = {"slope": 0.086, "hill": 0.06, "step": 0.05, "idle": 0, "mood": 0}
DEFAULTS = {"slope": 0.8, "hill": 0.4, "step": 8, "idle": 0, "mood": "x"}


def chance(slope, hill, step, idle, mood):
    parts = {"slope": slope, "hill": -((2 * hill - 1) ** 2), "step": step > 6}
    return 0.45 + sum(WORTH[name] * part for name, part in parts.items())


def tuning(budget, seed):
    """Count what one tuning gets right and wrong."""
    plan, rng = split_budget(budget, 1), np.random.default_rng(seed)
    trials = Trials(SPACE.searched, 2 * plan.trial_deals)
    for size in plan.rounds:
        for point in propose(trials, size, rng):
            trials.points.append(point)
            trials.scores.append(
                rng.binomial(trials.games, chance(**SPACE.at(point))) / trials.games
            )
    best = recommend(trials, rng)
    tuned, plain = chance(**SPACE.at(best)), chance(**DEFAULTS)
    scores = (rng.binomial(2, p, plan.final_deals) / 2 for p in (tuned, plain))
    better = verdict_on(paired_gain(*scores)) == "better"
    counts = Counter({"candidate worse than the defaults": int(tuned < plain)})
    counts[f"candidate recommended, and {'worse' if tuned < plain else 'better'}"] += better
    for effect in effects(trials, best, rng):
        counts[f"{'real' if WORTH[effect.param] else 'idle'} param: {effect.verdict}"] += 1
        counts["effect above its bound"] += WORTH[effect.param] > effect.at_most
    return counts


def main(seeds=100):
    for budget in 200, 2000, 20_000:
        print(f"\n{seeds} tunings of {budget:,} deals")
        for what, times in sorted(
            sum((tuning(budget, s) for s in range(seeds)), Counter()).items()
        ):
            print(f"{times:5}  {what}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
