"""What `tune` and `review` gain by giving two versions of a bot the same deals.

python tests/benchmarks/shared_deals.py

For each change, it prints the variance of the gain on shared deals, as a share of that on separate
ones. That is also the share of the deals that the same range then needs.
"""

import tempfile
import warnings
from collections import defaultdict
from pathlib import Path
from statistics import fmean, variance

from advice import BOTS, FIELDS, scores, written

OTHER_MOVE = "if view.round % {} == 0:\n    move = view.legal[view.round // 7 % len(view.legal)]"
CHANGES = {"every 20th round": OTHER_MOVE.format(20), "every other round": OTHER_MOVE.format(2)}


def compare(before, after):
    """The mean gain, and the ratio of its variances against each opponent apart."""
    by_rival = defaultdict(list)
    for rival, deal in before:
        by_rival[rival].append((before[rival, deal], after[rival, deal]))
    shared = sum(variance([new - old for old, new in own]) for own in by_rival.values())
    separate = sum(variance(side) for own in by_rival.values() for side in zip(*own))
    return fmean(after.values()) - fmean(before.values()), shared / separate


def main(folder):
    warnings.filterwarnings("ignore", "the seed .* is small enough to guess")
    for name in "greedy", "timid":
        variant, usual = BOTS[name]
        before = scores(written(folder / name, usual), variant, folder / name / "run")
        for change, code in CHANGES.items():
            own = folder / f"{name} {change}"
            gain, ratio = compare(before, scores(written(own, usual, code), variant, own / "run"))
            deals = len(FIELDS[variant][0]) * FIELDS[variant][1]
            print(f"{variant}, {change}: gain {gain:+.1%}, variance {ratio:.0%}, {deals} deals")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
