from arena import Bot, GameRules, View
from arena.games.search import search_for

FULL_MOVES = 20
"""After so many moves it spends less and less on each, so that a long game fits the limits."""


class Mcts(Bot):
    """Plays any game from its rules alone, by Monte Carlo tree search."""

    @classmethod
    def plays(cls, rules: GameRules) -> bool:
        return rules.has_sample

    def __init__(self, steps: int = 2000) -> None:
        if not isinstance(steps, int) or steps < 1:
            raise ValueError(f"steps must be a whole number from 1, not {steps!r}")
        self.steps = steps  # how many steps of the game it plays out for one move
        self.moves = 0
        self.steps_left = 0.0  # below zero if it has overspent, as a playout is never cut short

    def choose(self, view: View) -> str:
        self.moves += 1
        self.steps_left += self.steps * min(1, FULL_MOVES / self.moves)
        search = search_for(self.rules, view)
        move = search.best_move(self.steps_left, self.rng)
        self.steps_left -= search.steps
        return move
