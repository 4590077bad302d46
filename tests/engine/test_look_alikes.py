"""What an organiser is told of entries that look alike."""

import pytest
from support import ROOT, invoke, write

from arena.submissions.likeness import shape, shipped_import

ORIGINAL = """
from arena import Bot

class Careful(Bot):
    '''Saves its Aces.'''
    def __init__(self):
        self.turns = 0
    def choose(self, view):
        self.turns += 1  # counts
        options = [card for card in view.legal if card != "A"] or view.legal
        return self.rng.choice(options[: 1 + self.turns % 3])
"""
RENAMED = (
    ORIGINAL.replace("Careful", "Mine")
    .replace("turns", "n")
    .replace("options", "xs")
    .replace("card", "c")
    .replace("Saves its Aces.", "All my own work.")
    .replace("# counts", "\n")
    .replace('"A"', "'A'")
)
REWRITTEN = ORIGINAL.replace("self.turns += 1", "self.turns = self.turns + 1")


def same(one, other, name="bot.py"):
    return shape({name: one.encode()}) == shape({f"my-{name}": other.encode()})


def test_names_and_comments_do_not_hide_the_same_code():
    assert same(ORIGINAL, RENAMED)
    assert same("let a = v.legal[0]; // x", "/* y */ let b = v.legal[0];", "bot.js")


@pytest.mark.parametrize(
    ("old", "new"),
    [("% 3", "% 4"), ('"A"', '"K"'), ("in view.legal", "in view.hand"), (" or ", " and ")],
)
def test_a_real_difference_is_not_taken_for_a_name(old, new):
    assert not same(ORIGINAL, ORIGINAL.replace(old, new))


@pytest.mark.parametrize(
    ("code", "found"),
    [
        ("from arena.shipped.tracker import Tracker", "arena.shipped"),
        ("from arena import Bot, ask", "arena.ask"),
        ("importlib.import_module('arena.shipped.seer')", "arena.shipped"),
        ("from arena.config.shipped import BOTS_FOLDER", "arena.shipped"),
        ("from arena import Bot\nask = 1  # unlike arena.shipped", ""),
    ],
)
def test_a_way_to_a_shipped_bot_is_noticed(code, found):
    assert shipped_import({"bot.py": code.encode()}) == found


@pytest.mark.parametrize("command", ["check", "run"])
def test_look_alikes_are_named_and_the_starter_is_not(here, command):
    invoke("new", "starter")
    starter = (here / "bots/starter.py").read_text()
    entries = {
        "a": ORIGINAL,
        "b": RENAMED,
        "c": REWRITTEN,
        "d": ORIGINAL.replace("% 3", "% 4"),
        "e": starter,
        "f": starter.replace("Starter", "Mine"),
        "g": starter + "unused = 1\n",
        "h": (ROOT / "bots/sniper.py").read_text(),
        "i": ORIGINAL.replace("% 3", "% 5") + "def later(): import arena.lab.solver\n",
    }
    for name, text in entries.items():
        write(f"in/{name}.py", text)
    write("c.yaml", "variants: smf\nbots: in/\ndeals: 1")
    words = (
        ("in", "--variant", "smf", "--deals", 2) if command == "check" else ("c.yaml", "--dry-run")
    )
    result = invoke(command, *words)
    assert result.exit_code == 0
    assert [line.partition("worth a look: ")[2] for line in result.stderr.splitlines()] == [
        "i uses arena.lab.solver, through which it can play as a shipped bot",
        "a and b have the same code but for names and comments",
        "h and the shipped sniper have the same code but for names and comments",
        "a, b and c made the same moves throughout 4 games of smf, as simple bots may",
    ]
