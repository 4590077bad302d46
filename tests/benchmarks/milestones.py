"""How often is a milestone's verdict wrong, what does it cost, and does uploading again help?

    python tests/benchmarks/milestones.py [PART...]

The parts are simulated, points, real, uploads and cost. The exit code is 1 if a target is missed.
"""

import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

import arena
from arena.config.catalog import Catalog
from arena.config.keys import FEWEST_FOR_A_VERDICT, MilestoneSpec
from arena.config.plan import entrant_from, variant_from
from arena.engine.runner import Runner
from arena.results.milestones import RETRY_DEALS, looks, mean_reaches
from arena.stats import reaches, score

GAPS = (10, 5, 2, 0, -1, -2, -3, -4, -5, -10)
UPLOADS = 20
MOST_DEALS = MilestoneSpec("random", 0.6).deals
REAL = (("smf", "sniper", "random"), ("smf", "counter", "thrifty"), ("starr", "top", "random"))
SEED = str(2**100)

# Its true score against random rises with `share`, and `skip` changes only its luck.
BOT = """\
import arena
class Mixed(arena.Bot):  # {remark}
    def __init__(self):
        for _ in range({skip}):
            self.rng.random()
    def choose(self, view):
        return view.legal[0] if self.rng.random() < {share} else self.rng.choice(view.legal)
"""


def judged(rng, scores, chances, threshold, most=MOST_DEALS):
    """Whether a bot whose deals have these scores by these chances passes, and after how many."""
    times, played = np.zeros(len(scores), int), 0
    for deals in looks(most):
        times += rng.multinomial(deals - played, chances)
        played = deals
        if (found := reaches(dict(zip(scores, times.tolist())), threshold)) is not None:
            return found, deals
    return True, played


def rates(title, cases, trials):
    """`cases` has the scores, their chances and the threshold, for each gap."""
    rng, passes = np.random.default_rng(1), {}
    print(f"\n{title}\n  gap  passes  after a miss  in {UPLOADS} tries  mean deals")
    for gap, case in zip(GAPS, cases):
        passed, deals = np.mean([judged(rng, *case) for _ in range(trials)], axis=0)
        again = np.mean([judged(rng, *case, RETRY_DEALS * MOST_DEALS)[0] for _ in range(trials)])
        at_last = 1 - (1 - passed) * (1 - again) ** (UPLOADS - 1)  # if each had all new luck
        print(f"{gap:+5} {passed:7.1%} {again:13.1%} {at_last:12.1%} {deals:11,.0f}")
        passes[gap] = min(passed, again), at_last
    return passes[0][0] >= 0.99 and passes[-3][1] <= 0.02


def simulated():
    def two_coins(p):
        return (0, 0.5, 1), ((1 - p) ** 2, 2 * p * (1 - p), p**2), 0.6

    cases = [two_coins(0.6 + gap / 100) for gap in GAPS]
    return rates("Each game a coin toss, threshold 60%", cases, 4000)


def points():
    """Deals' points with a mean of 0 and a standard deviation of 1, in three shapes."""
    rng, ok = np.random.default_rng(1), True

    def prize(chance):
        return lambda size: ((rng.random(size) < chance) - chance) / (chance * (1 - chance)) ** 0.5

    def passes(draw, threshold):
        means = draw(MOST_DEALS).tolist()
        asked = (deals for deals in looks(MOST_DEALS) if deals >= FEWEST_FOR_A_VERDICT)
        found = (mean_reaches(means[:deals], threshold) for deals in asked)
        return next((verdict for verdict in found if verdict is not None), True)

    shapes = {"a bell": rng.standard_normal, "1 in 10": prize(0.1), "1 in 100": prize(0.01)}
    print("\nPoints: the share that passes, at 0, 0.05, 0.1 and 0.2 deviations short")
    for shape, draw in shapes.items():
        found = [np.mean([passes(draw, gap) for _ in range(1000)]) for gap in (0, 0.05, 0.1, 0.2)]
        print(f"{shape:10}" + "".join(f"{share:8.1%}" for share in found))
        ok &= shape == "1 in 100" or (found[0] >= 0.98 and found[2] <= 0.01)
    return ok


def real():
    """Real deals are played once into a pool, and the threshold is set by the pool's score."""
    catalog, ok = Catalog(drop_ins=None), True
    for game, one, other in REAL:
        players = [entrant_from(catalog, name) for name in (one, other)]
        with Runner("none", print) as runner:
            deals = runner.deals(variant_from(catalog, game), players, SEED, range(2000))
            pool = Counter(sum(score(g.places, g.bots.index(one)) for g in d) / 2 for d in deals)
        chances = np.array(list(pool.values())) / pool.total()
        true = float(chances @ list(pool))
        cases = [(list(pool), chances, min(1, true - gap / 100)) for gap in GAPS]
        ok &= rates(f"{one} against {other} in {game}: {true:.1%}", cases, 2000)
    return ok


def play(bots, milestones, **config):
    """Run `bots`, which has each one's source, and return their verdicts and the run's size."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"bot{number}.py") for number in range(len(bots))]
        for path, source in zip(paths, bots):
            path.write_text(source)
        config |= {"variants": ["smf"], "bots": [*paths, "random"], "milestones": milestones}
        one_each = {"use": "gauntlet", "field": ["random"]}
        run = arena.run({"seed": SEED, "deals": 1, "format": one_each, **config}, out=f"{folder}/r")
        size = sum(file.stat().st_size for file in run.path.glob("milestones/*/*"))
        return list(run.milestones.values()), size


def uploads():
    """A bot that plays as random does scores 50%. Can it reach 54% by changing nothing real?"""
    milestones, ok = [{"beat": "random", "score": 0.54}], True
    for title, sources in (
        ("another comment", [BOT.format(remark=n, skip=0, share=0) for n in range(UPLOADS)]),
        ("other random numbers", [BOT.format(remark="", skip=n, share=0) for n in range(UPLOADS)]),
    ):
        verdicts = [verdict for [verdict] in play(sources, milestones)[0]]
        met, scores = sum(v.is_met for v in verdicts), len({v.score for v in verdicts})
        print(f"{UPLOADS} uploads, each with {title}: {met} passed; {scores} different scores")
        ok &= not met
    return ok


def cost():
    """A class of 120, whose scores lie close around two of three thresholds."""
    bots = [BOT.format(remark="", skip=n, share=0.6 + n / 300) for n in range(120)]
    goals = ("random", 0.5), ("random", 0.6), ("thrifty", 0.5)
    began = time.monotonic()
    verdicts, size = play(bots, [{"beat": beat, "score": least} for beat, least in goals])
    deals = sum({v.attempt: v.deals for own in verdicts for v in own}.values())
    print(f"120 bots: {deals:,} deals, {size / 1e6:.0f} MB, {time.monotonic() - began:.0f} s")
    return True


if __name__ == "__main__":
    parts = {part.__name__: part for part in (simulated, points, real, uploads, cost)}
    results = [parts[name]() for name in sys.argv[1:] or parts]
    sys.exit(not all(results))
