"""How good `nash` is: the figures of docs/reference/solver.md.

python tests/benchmarks/champions_smf.py JOB [BOT ...]

The jobs are matches, habits, feigned, hosted, method, exact and exploit.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from random import Random
from runpy import run_path
from time import process_time

import numpy as np

from arena import Limits
from arena.bot import new_bot
from arena.config.plan import read_plan
from arena.config.shipped import BOTS_FOLDER
from arena.engine.batches import Batch, Seating
from arena.engine.planner import MOST_DEALS
from arena.engine.referee import Referee
from arena.lab.solver.positions import HAND, Law, opening, uniform
from arena.lab.solver.solutions import Graph
from arena.results.schedule import blocks
from arena.stats import summarise
from training import build
from training.guide import look_ahead

TESTS = Path(__file__).parents[1]
sys.path += [str(TESTS / "bots"), str(TESTS / "solver"), str(BOTS_FOLDER / "nash")]
import full_game  # noqa: E402
from fixed_rules import HELD_OUT, PRACTICE, Fixed  # noqa: E402
from shipped_bots import NAMES, bot_class  # noqa: E402
from smf_tables import FULL, SMALL, play  # noqa: E402

NASH = run_path(str(BOTS_FOLDER / "nash" / "bot.py"))["Nash"]


def show(title, scores):
    match = summarise(scores)
    print(f"{title}: {match.score:.1%} ({match.low:.1%} to {match.high:.1%})", flush=True)


def meet(title, rules, opponent, options):
    """Half the games are from each seat."""
    thinking = []

    class Timed(NASH):
        def choose(self, view):
            started = process_time()
            move = super().choose(view)
            thinking.append(process_time() - started)
            return move

    nash = Timed, {}
    show(title, [play(rules, nash, opponent, seed)[0] for seed in range(options.games)])
    print(f"  {1000 * np.mean(thinking):.2f} ms a move, at most {1000 * max(thinking):.0f}")


def matches(options):
    """`nash` against each shipped bot."""
    others = [name for name in NAMES if "smf" in (bot_class(name).games or ("smf",))]
    for variant in options.variant:
        rules = SMALL if variant == "smf-small" else FULL
        for name in options.bots or others:
            meet(f"{variant} {name}", rules, (bot_class(name), {}), options)


def habits(options):
    """`nash` against each fixed rule."""
    for rule in options.bots or PRACTICE | HELD_OUT:
        meet(f"{rule}{' (held out)' * (rule in HELD_OUT)}", FULL, (Fixed, {"rule": rule}), options)


def feigned(options):
    """What a cheat scores who feigns a habit for some rounds, then sees `nash`'s hand and mix."""
    for rounds in map(int, options.bots or (0, 2, 4)):
        scores = [cheat(rounds, seed) for seed in range(options.games)]
        show(f"after {rounds} rounds of high-low", scores)


def cheat(rounds, seed):
    state, plan = FULL.new_game(Random(seed)), ""
    nash = new_bot(NASH, {}, FULL, 0, Limits(), Random(seed))
    while state.places is None:
        view, own, before = state.view(0), state.view(1), nash.war
        move = nash.choose(view) if len(view.legal) > 1 else view.legal[0]
        if not plan or nash.war != before:
            due = -len(view.table) % 3
            its, ours = (full_game.plans((v.hand, v.reserve), due) for v in (view, own))
            mix = nash.mix if nash.war != before else np.ones(len(its.cards))
            plan = ours.cards[(mix @ full_game.payoffs(its, ours)).argmin()]
        feint = own.legal[-1 if own.decision == "flip" else 0]
        state.step([move, feint if own.round <= rounds else plan[0]])
        # Moves that neither seat had a choice in are made for us.
        laid = len(state.view(1).table) if state.places is None else 0
        plan = plan[1:] if laid == len(own.table) + 1 and own.round > rounds else ""
    return (1 + state.places[0] - state.places[1]) / 2


def hosted(options):
    """The time of a move as a tournament sees it: by the clock."""
    for name in options.bots or ("random", "tracker"):
        plan = read_plan({"variants": "smf", "bots": ["nash", name]})
        seconds, moves = 0, 0
        with Referee("sandbox") as referee:
            for deals in blocks(range(options.games), MOST_DEALS):
                played = referee.play(
                    Batch(plan.variants[0], plan.entrants, [Seating([0, 1], "0", 0, deals)])
                )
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
    network = build.train(law, options.steps, seed=0)
    parts = np.array_split(graph.positions, 20)
    mixes = np.concatenate([look_ahead(network, law, part)[1][:, 0] for part in parts])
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
    jobs = {job.__name__: job for job in (matches, habits, feigned, hosted, exact, method, exploit)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("bots", nargs="*")
    variants = ["smf", "smf-small"]
    parser.add_argument("--variant", nargs="+", choices=variants, default=variants)
    parser.add_argument("--games", type=int, default=4000)
    parser.add_argument("--steps", type=int, default=4000)
    arguments = parser.parse_args()
    jobs[arguments.job](arguments)
