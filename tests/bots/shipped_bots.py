"""The shipped bots, loaded straight from their files and seated without a referee."""

from functools import cache
from pathlib import Path
from random import Random
from runpy import run_path

from arena import Bot, Chance, Limits
from arena.bot import new_bot

FOLDER = Path(__file__).parents[2] / "bots"
NAMES = sorted(path.stem for path in FOLDER.glob("*.py") if path.stem != "clockwatcher")
"""Those whose games repeat."""
MCTS_STEPS = 20
"""Few, which keeps the tests of every bot quick."""


@cache
def bot_class(name):
    found = run_path(str(FOLDER / f"{name}.py")).values()
    (bot,) = [it for it in found if isinstance(it, type) and issubclass(it, Bot) and it is not Bot]
    return bot


def seated(name, rules, seat=0, seed=0, **params):
    if name == "mcts":
        params.setdefault("steps", MCTS_STEPS)
    rng = Random(f"{seed} {seat}")
    return new_bot(bot_class(name), params, rules.public(), seat, Limits(), rng)


def position(rules, *deal):
    return rules.begin(deal or rules.deal(Chance(b"deal")), Chance(b"chance"))


def play_game(rules, names, seed, on_move=lambda bot, view, move: None):
    """The finished state. `step` raises if a bot's move is illegal."""
    state = rules.new_game(Random(seed))
    bots = [seated(name, rules, seat, seed) for seat, name in enumerate(names)]
    while state.places is None:
        views = [state.view(seat) for seat in range(rules.seats) if len(state.legal(seat)) > 1]
        moves = {view.seat: bots[view.seat].choose(view) for view in views}
        for view in views:
            on_move(bots[view.seat], view, moves[view.seat])
        state.step(moves)
    return state


def score(rules, name, opponent, deals):
    """The share of points that `name` takes from both seats of each deal."""
    points = 0
    for seed in range(deals):
        first = play_game(rules, [name, opponent], seed).places
        second = play_game(rules, [opponent, name], seed).places
        points += 2 + first[1] - first[0] + second[0] - second[1]
    return points / (4 * deals)


def mirrored(game):
    """The same game with every flip won by the card that would have lost it."""

    class Mirrored(game, frozen=True):
        def beats(self, a, b):
            return game.beats(self, b, a)

    return Mirrored
