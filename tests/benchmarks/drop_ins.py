"""Sixteen small bots such as a class hands in, for `speed.py`. Each plays any game."""

from itertools import cycle
from pathlib import Path

TEMPLATE = '''\
"""{about}"""

from arena import Bot
{top}

class Entry(Bot):
    def __init__(self):
        self.turns = 0

    def choose(self, view):
        self.turns += 1
        legal = view.legal
        return {move}
'''
MOVES = {
    "Any move.": "self.rng.choice(legal)",
    "The first move.": "legal[0]",
    "The last move.": "legal[-1]",
    "The middle move.": "legal[len(legal) // 2]",
    "Each move in turn.": "legal[self.turns % len(legal)]",
    "Each move in turn, backwards.": "legal[-1 - self.turns % len(legal)]",
    "Goes by the round.": "legal[view.round // 2 % len(legal)]",
    "One of the first two.": "self.rng.choice(legal[:2])",
    "One of the last two.": "self.rng.choice(legal[-2:])",
    "Mostly the first move.": "legal[0] if self.rng.random() < 0.8 else legal[-1]",
    "Mostly the last move.": "legal[-1] if self.rng.random() < 0.7 else self.rng.choice(legal)",
    "Starts low.": "legal[0] if view.round < 6 else self.rng.choice(legal)",
    "Starts high.": "legal[-1] if self.turns < 10 else self.rng.choice(legal)",
    "Every third move is high.": "legal[0] if self.turns % 3 else legal[-1]",
    "The lower of two tries.": "min(self.rng.choice(legal), self.rng.choice(legal))",
    "Goes by what it has just seen.": "legal[(len(view.events) + self.turns // 4) % len(legal)]",
}
SLOW_IMPORT = """import time

done = time.process_time() + {}
while time.process_time() < done:
    pass
"""


def write_drop_ins(folder, size=16, import_seconds=0):
    """Make `folder`, a submissions folder, and return it. No two of its files are the same."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    top = SLOW_IMPORT.format(import_seconds) if import_seconds else ""
    for number, (about, move) in zip(range(1, size + 1), cycle(MOVES.items())):
        source = TEMPLATE.format(about=f"{about} No. {number}.", move=move, top=top)
        (folder / f"student-{number:02}.py").write_text(source)
    return folder
