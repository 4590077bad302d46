"""What the solver's tests share: the real game, seen as the solver sees it."""

from random import Random

import numpy as np

from arena import Bot, Limits, SmfRules
from arena.bot import new_bot
from arena.lab.solver.positions import LOST, bag, between_rounds

FULL = SmfRules()
SMALL = SmfRules(copies=1, open_wars=True)


class AnyCard(Bot):
    def choose(self, view):
        return self.rng.choice(view.legal)


def position_of(state, seat=0):
    """The four bags and the stage, from the two seats' own views."""
    if state.places:
        return [LOST + 1 + state.places[1 - seat] - state.places[seat]]
    views = state.view(seat), state.view(1 - seat)
    due = -len(views[0].table) % (state.rules.stakes + 1)
    return [bag(pile) for view in views for pile in (view.hand, view.reserve)] + [due]


def row_of(state, seat=0):
    *bags, stage = position_of(state, seat)
    row = between_rounds(np.array([bags]))
    row[0, 4] = stage
    return row


def random_states(rules, games, seed=0):
    """Every state of some games of random play at which a seat has a choice."""
    rng = Random(seed)
    for _ in range(games):
        state = rules.new_game(rng)
        while state.places is None:
            yield state.copy()
            state.step([rng.choice(state.legal(seat)) for seat in (0, 1)])


def play(rules, first, second, seed):
    """One game between two `(bot class, params)`: the first's score, and each one's moves."""
    rng, seat = Random(seed), seed % 2
    state, logs = rules.new_game(rng), ([], [])
    bots = {
        s: new_bot(*bot, rules, s, Limits(), Random(rng.random()))
        for s, bot in ((seat, first), (1 - seat, second))
    }
    while state.places is None:
        moves = {s: bots[s].choose(state.view(s)) for s in (0, 1) if len(state.legal(s)) > 1}
        for s, move in moves.items():
            logs[s != seat].append(move)
        state.step(moves)
    return (1 + state.places[1 - seat] - state.places[seat]) / 2, *logs
