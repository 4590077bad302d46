"""How `mcts` does against `random`, and against OpenSpiel's Python bots at equal CPU time.

python tests/benchmarks/mcts_strength.py [ROW ...] [--deals N] [--steps N]
"""

import argparse
import sys
from functools import partial
from pathlib import Path
from random import Random
from runpy import run_path
from statistics import fmean, stdev
from time import process_time

from arena import Limits, SmfRules, StarrRules
from arena.bot import new_bot
from arena.games.core import result_points
from arena.games.openspiel import OpenSpielRules
from arena.stats import Z, score, summarise

TESTS = Path(__file__).parents[1]
sys.path.append(str(TESTS / "bots"))
from shipped_bots import bot_class, mirrored  # noqa: E402

CONNECT_FOUR = run_path(str(TESTS.parent / "docs/examples/connect_four.py"))["ConnectFourRules"]


class AtRandom:
    def __init__(self, rules):
        self.rng = Random(0)

    def move(self, state, seat):
        return self.rng.choice(state.legal(seat))

    def keep_level(self, own_seconds, seconds):
        pass


class OpenSpielBot:
    """It searches OpenSpiel's own state, so only `mcts` pays for the adapter."""

    def __init__(self, rules, uct_c):
        import numpy
        from open_spiel.python.algorithms import ismcts, mcts

        luck = numpy.random.RandomState(0)
        kind = ismcts.ISMCTSBot if rules.hides else mcts.MCTSBot
        rollouts = mcts.RandomRolloutEvaluator(1, luck)
        self.make = partial(kind, rules.spiel, evaluator=rollouts, uct_c=uct_c, random_state=luck)
        self.simulations, self.simulated, self.deals = 100.0, 0.0, 0

    def move(self, state, seat):
        action = self.make(max_simulations=round(self.simulations)).step(state.spiel.clone())
        return state.legal(seat)[state.spiel.legal_actions().index(action)]

    def keep_level(self, own_seconds, seconds):
        """Set its simulations to those at which it would have used as much time as `mcts`."""
        self.simulated, self.deals = self.simulated + self.simulations, self.deals + 1
        self.simulations = self.simulated / self.deals * seconds / own_seconds


def against_openspiel(load, uct_c, deals):
    return OpenSpielRules(load=load), partial(OpenSpielBot, uct_c=uct_c), deals


ROWS = {
    "smf": (SmfRules(), AtRandom, 100),
    "smf-mirrored": (mirrored(SmfRules)(), AtRandom, 100),
    "starr": (StarrRules(), AtRandom, 20),
    "starr-mirrored": (mirrored(StarrRules)(), AtRandom, 20),
    "connect-four": (CONNECT_FOUR(), AtRandom, 50),
    # 2 is the `uct_c` of OpenSpiel's examples. The others suit the game's payoffs better.
    "MCTS-2": against_openspiel("connect_four", 2, 50),
    "MCTS-1": against_openspiel("connect_four", 1, 150),
    "ISMCTS-2": against_openspiel("leduc_poker", 2, 250),
    "ISMCTS-13": against_openspiel("leduc_poker", 13, 250),
}


def play(rules, rival, params, deal, seat):
    """The result of `mcts`, its CPU seconds, and its rival's."""
    state, seconds = rules.new_game(Random(deal)), [0.0, 0.0]
    bot = new_bot(bot_class("mcts"), params, rules, seat, Limits(), Random(f"{deal} {seat}"))
    while state.places is None:
        moves = {}
        for mover in (mover for mover in (0, 1) if len(state.legal(mover)) > 1):
            view, started = state.view(mover), process_time()
            moves[mover] = bot.choose(view) if mover == seat else rival.move(state, mover)
            seconds[mover != seat] += process_time() - started
        state.step(moves)
    for_points = rules.rank_by == "points"
    return result_points(state)[seat] if for_points else score(state.places, seat), *seconds


def measure(name, deals, params):
    rules, make_rival, usual_deals = ROWS[name]
    rival, results, own, other = make_rival(rules), [], [], []
    for deal in range(deals or usual_deals):
        pair, seconds, rivals = zip(*[play(rules, rival, params, deal, seat) for seat in (0, 1)])
        results.append(fmean(pair))
        own += seconds
        other += rivals
        rival.keep_level(sum(other), sum(own))
    if rules.rank_by == "points":
        result = f"{fmean(results):+.2f} ± {Z * stdev(results) / len(results) ** 0.5:.2f} points"
    else:
        result = "{0.score:.1%} ({0.low:.1%} to {0.high:.1%})".format(summarise(results))
    return (
        f"{name}: {result} in {len(own)} games. CPU seconds a game: {fmean(own):.2f}, "
        f"at most {max(own):.2f}; its rival {fmean(other):.2f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=ROWS, metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--deals", type=int)
    parser.add_argument("--steps", type=int)
    flags = parser.parse_args()
    for name in flags.rows:
        print(measure(name, flags.deals, {"steps": flags.steps} if flags.steps else {}), flush=True)


if __name__ == "__main__":
    main()
