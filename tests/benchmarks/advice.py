"""Whether a review's first advice gains when the bot's author follows it.

python tests/benchmarks/advice.py [BOT ...]

See docs/reference/review.md. Each bot is written to a file, plays a run and is reviewed. The words
of its first advice are turned into lines of its own code, with nothing taken from the review's.
Both versions then play the same opponents on another seed.
"""

import json
import re
import subprocess
import sys
import tempfile
import warnings
from collections import defaultdict
from pathlib import Path
from statistics import fmean, stdev
from textwrap import indent

import arena
from arena.stats import Z, score

FIELDS = {"smf": (["counter", "sniper", "random"], 500), "starr": (["peek", "top"], 150)}
"""The opponents, and the deals against each in the check."""

BOTS = {
    "lowest": ("smf", "return view.legal[0]"),
    "aimless": ("smf", "return self.rng.choice(view.legal)"),
    "middling": ("smf", "return view.legal[len(view.legal) // 2]"),
    "greedy": (
        "smf",
        "return max(view.legal, key=wins) if view.decision == 'flip' else view.legal[0]",
    ),
    "calculating": (
        "smf",
        "sign = 1 if view.decision == 'flip' else -1\n"
        "return max(view.legal, key=lambda card: sign * odds(card) + 4 * self.rng.random())",
    ),
    "cycling": ("smf", "return view.legal[view.round % len(view.legal)]"),
    "spendthrift": (
        "smf",
        "return view.legal[-1] if view.decision == 'stake' else self.rng.choice(view.legal[-3:])",
    ),
    "quitter": ("starr", "return 'surrender' if view.decision == 'war' else 'top'"),
    "coin": ("starr", "return self.rng.choice(view.legal)"),
    "digger": ("starr", "return 'fight' if view.decision == 'war' else 'bottom'"),
    "meek": ("starr", "return 'fight' if view.decision == 'war' else min(view.legal, key=end)"),
    "timid": (
        "starr",
        "if view.decision == 'war':\n    return 'fight' if len(view.pile) > 30 else 'surrender'\n"
        "return max(view.legal, key=end)",
    ),
}

TEMPLATE = """\
from arena import Bot

HEIGHT = dict(zip("23456789TJQKA", range(13))) | {{"?": 6.5}}


class Mine(Bot):
    def choose(self, view):
        beats = self.rules.beats
        wins = lambda card: sum(beats(card, other) for other in view.opponent_may_hold)
        odds = lambda card: wins(card) - sum(beats(other, card) for other in view.opponent_may_hold)
        end = lambda move: HEIGHT[view.pile[0 if move == "top" else -1]]
        best = lambda key: [m for m in view.legal if key(m) == max(map(key, view.legal))]

        def usual():
{usual}

        move = usual()
{mend}
        return move
"""

CARDS = {"9s": "9", "10s": "T", "Jacks": "J", "Queens": "Q", "Kings": "K", "Aces": "A"}
MEANINGS = {
    "flips the card that beats most of the opponent's hand": ("flip", "best(wins)"),
    "flips the card with the best odds against the opponent's hand": ("flip", "best(odds)"),
    "flips the lowest card that is likely to win": (
        "flip",
        "([card for card in view.legal if odds(card) > 0] or view.legal)[:1]",
    ),
    "flips the top of its pile": ("draw", "['top']"),
    "flips the bottom of its pile": ("draw", "['bottom']"),
    "flips its higher end": ("draw", "best(end)"),
    "flips its lower end": ("draw", "best(lambda m: -end(m))"),
    "flips the end that beats the opponent's top": (
        "draw",
        "[m for m in view.legal if end(m) > HEIGHT[view.opponent_pile[0]]]",
    ),
    "fights wars": ("war", "['fight']"),
    "surrenders wars": ("war", "['surrender']"),
}
for kind in "flip", "stake":
    MEANINGS |= {f"{kind}s {name}": (kind, repr([card])) for name, card in CARDS.items()}
    MEANINGS[f"{kind}s its highest card"] = kind, "view.legal[-1:]"
    MEANINGS[f"{kind}s its lowest card"] = kind, "view.legal[:1]"


def as_code(advice):
    """What an author would write on reading the advice."""
    if found := re.match(r"Change it so that half of its (\w+) decisions", advice):
        test = f"view.decision == {found[1]!r} and self.rng.random() < 0.5"
        return f"if {test}:\n    move = self.rng.choice(view.legal)"
    always = re.match(r"Change it so that it (.+) whenever it can", advice)
    kind, moves = MEANINGS[(always or re.match(r"Whenever it (.+), have it", advice))[1]]
    return (
        f"if view.decision == {kind!r}:\n"
        f"    good = [m for m in view.legal if m {'in' if always else 'not in'} {moves}]\n"
        "    if good and move not in good:\n"
        "        move = self.rng.choice(good)"
    )


def written(folder, usual, mend=""):
    folder.mkdir()
    source = TEMPLATE.format(usual=indent(usual, " " * 12), mend=indent(mend, " " * 8))
    (folder / "mine.py").write_text(source, encoding="utf-8")
    return str(folder / "mine.py")


def scores(bot, variant, out):
    """Its score in each deal against each opponent."""
    field, deals = FIELDS[variant]
    found = defaultdict(float)
    for rival in field:
        config = {"bots": [bot, rival], "variants": [variant], "deals": deals}
        for game in arena.run(config, out=out / rival, seed="check", isolation="none").games():
            found[rival, game.deal] += score(game.places, game.bots.index("mine")) / 2
    return found


def check(name, folder):
    """Print and return the gain from following the first advice, or None if there is none."""
    variant, usual = BOTS[name]
    bot, run = written(folder / "before", usual), folder / "run"
    config = {"bots": [bot, *FIELDS[variant][0]], "variants": [variant], "deals": 20}
    arena.run(config, seed=name, out=run, workers=1)
    words = sys.executable, "-m", "arena", "review", run, "--bot", "mine", "--format", "json"
    advice = json.loads(subprocess.check_output(words))["advice"]
    if not advice:
        print(f"{name} in {variant}: no advice", flush=True)
        return None
    mended = written(folder / "after", usual, as_code(advice[0]["text"]))
    before, after = scores(bot, variant, folder / "a"), scores(mended, variant, folder / "b")
    gains = [after[deal] - before[deal] for deal in before]
    gain, margin = fmean(gains), Z * stdev(gains) / len(gains) ** 0.5
    print(f"{name} in {variant}: {advice[0]['text']}")
    print(f"    In its own code: {gain:+.1%} ±{margin:.1%}", flush=True)
    return gain


def main(names):
    warnings.filterwarnings("ignore", "the seed .* is small enough to guess")
    gains = []
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            gains.append(check(name, Path(folder)))
    advised = [gain for gain in gains if gain is not None]
    gained = sum(gain > 0 for gain in advised)
    print(f"{len(advised)} of {len(gains)} bots got advice, and {gained} gained by it")
    return gained < 0.9 * len(advised) or not advised


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or BOTS))
