"""How good `nash` is: the figures of docs/solver.md.

python tests/benchmarks/champions_smf.py matches|hosted|method|exact|exploit [BOT ...]
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from runpy import run_path
from time import process_time

import numpy as np

from arena.config.plan import read_plan
from arena.plugins.shipped import BOTS_FOLDER
from arena.ratings.head_to_head import summarise
from arena.referee.referee import Referee, Sitting
from arena.runs.schedule import blocks
from arena.solver import fitted
from arena.solver.exact import Graph
from arena.solver.positions import HAND, Law, opening, uniform
from arena.tournament.chunks import MOST_DEALS

TESTS = Path(__file__).parents[1]
sys.path += [str(TESTS / "bots"), str(TESTS / "solver"), str(BOTS_FOLDER / "nash")]
from shipped_bots import NAMES, bot_class  # noqa: E402
from smf_tables import FULL, SMALL, play  # noqa: E402


def matches(options):
    """`nash` against each shipped bot, half the games from each seat."""
    thinking = []

    class Timed(run_path(str(BOTS_FOLDER / "nash" / "bot.py"))["Nash"]):
        def choose(self, view):
            started = process_time()
            move = super().choose(view)
            thinking.append(process_time() - started)
            return move

    others = [name for name in NAMES if "smf" in (bot_class(name).games or ("smf",))]
    for variant in options.variant:
        rules = SMALL if variant == "smf-small" else FULL
        for name in options.bots or others:
            thinking.clear()
            pair = (Timed, {}), (bot_class(name), {})
            match = summarise(play(rules, *pair, seed)[0] for seed in range(options.games))
            print(
                f"{variant} {name}: {match.score:.1%} ({match.low:.1%} to {match.high:.1%}), "
                f"{1000 * np.mean(thinking):.2f} ms a move, at most {1000 * max(thinking):.0f}",
                flush=True,
            )


def hosted(options):
    """The time of a move as a tournament sees it: by the clock, in a new host for every chunk."""
    for name in options.bots or ("random", "tracker"):
        plan = read_plan({"variants": "smf", "bots": ["nash", name]})
        sitting, seconds, moves = Sitting(plan.variants[0], plan.entrants, "0"), 0, 0
        with Referee("sandbox") as referee:
            for deals in blocks(range(options.games), MOST_DEALS):
                played = referee.play(sitting, deals)
                seconds += played.usage[0].seconds
                moves += sum(len(game.moves[0]) for game in played.games)
        print(f"smf {name}: {1000 * seconds / moves:.2f} ms a move", flush=True)


def exact(options):
    """The solution of smf-small, and the exact best replies to it and to random play."""
    law, started = Law.of(SMALL), process_time()
    graph = Graph(law, opening(law))
    table, start = graph.solve(), graph.rows(opening(law))[0]
    print(f"{len(table.keys):,} positions in {process_time() - started:.1f} s of CPU")
    shipped = (table.mixes * 2**24).round()
    for name, mixes in (("the solution", table.mixes), ("nash's rounded copy", shipped)):
        gains = graph.best_reply(mixes) - table.scores
        print(f"{name}: a reply gains {gains[start]:.1e}, and anywhere at most {gains.max():.1e}")
    print(
        f"random: a reply scores {graph.best_reply(uniform(graph.positions[:, HAND]))[start]:.1%}"
    )


def method(options):
    """Fitted value iteration on smf-small, where the best reply to it can be found exactly."""
    law = Law.of(SMALL)
    graph = Graph(law, opening(law))
    network = fitted.train(law, options.steps, seed=0)
    parts = np.array_split(graph.positions, 20)
    mixes = np.concatenate([fitted.look_ahead(network, law, part)[1][:, 0] for part in parts])
    score = graph.best_reply(mixes)[graph.rows(opening(law))[0]]
    print(f"after {options.steps:,} steps, the exact best reply scores {score:.2%}")


def exploit(options):
    """`arena exploit` with its usual budget for learning."""
    for variant in options.variant:
        for name in options.bots or ("highest", "random", "nash"):
            flags = f"--variant {variant} --test-games {options.games} --seed 0 --format json"
            command = [sys.executable, "-m", "arena", "exploit", name, *flags.split()]
            found = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
            interval = f"{found['low']:.1%} to {found['high']:.1%}"
            print(f"{variant} {name}: {found['score']:.1%} ({interval})", flush=True)


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (matches, hosted, exact, method, exploit)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("bots", nargs="*")
    variants = ["smf", "smf-small"]
    parser.add_argument("--variant", nargs="+", choices=variants, default=variants)
    parser.add_argument("--games", type=int, default=4000)
    parser.add_argument("--steps", type=int, default=4000)
    arguments = parser.parse_args()
    jobs[arguments.job](arguments)
