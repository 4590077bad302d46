"""The speed and memory targets, each a ratio of two figures measured in this one run.

    python tests/benchmarks/speed.py [CASE ...]      (the peer needs the `bench` extra)

Times are CPU seconds of whole `arena` commands, child processes included, except for the ratio of
workers, which is by the clock. Each pair is measured in turn three times, and the median is shown;
those that take minutes are measured once.
The last release is built from this repository's history, and run by the same Python.
"""

import compileall
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import psutil
from drop_ins import write_drop_ins
from tabulate import tabulate

import arena
from arena.compiled import SWITCH, why_uncompiled

ARENA = [sys.executable, "-P", "-m", "arena"]
TWO_RANDOM = ["random", {"use": "random", "name": "twin"}]
REPEATS = 3
ROOT = Path(__file__).parents[2]
RELEASE, RELEASE_COMMIT = "0.2.0", "4d44d19"
SMF_DEALS = 25_000


class Cost(NamedTuple):
    cpu: float
    clock: float
    peak_mb: float
    """Of the largest process."""
    processes: int
    all_mb: float
    """Of all processes together, each with its share of what they share."""


def measure(*arguments, watch=False, variables=None):
    """Only a command that is watched has its processes counted, and their memory added up."""
    began, most, memory = time.monotonic(), 0, 0
    process = psutil.Popen(
        [*ARENA, *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ | (variables or {}),
    )
    while not (ended := os.wait4(process.pid, os.WNOHANG if watch else 0))[0]:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            most = max(most, len(family))
            memory = max(memory, sum(one.memory_full_info().pss for one in family))
        time.sleep(0.5)
    _, status, usage = ended
    if status:
        sys.exit(f"arena {arguments} failed")
    cpu, clock = usage.ru_utime + usage.ru_stime, time.monotonic() - began
    return Cost(cpu, clock, usage.ru_maxrss / 1024, most, memory / 2**20)


def run(folder, workers=1, bots=TWO_RANDOM, watch=False, variables=None, **config):
    out = Path(tempfile.mkdtemp(dir=folder))
    file = out.with_suffix(".yaml")
    file.write_text(json.dumps({"seed": 1, "variants": ["smf"], "bots": bots, **config}))
    flags = "--out", out, "--workers", workers
    return measure("run", file, *flags, watch=watch, variables=variables), out


def total(out, figure):
    with (out / "games.jsonl").open() as lines:
        return sum(figure(json.loads(line)) for line in lines)


def decisions(game):
    return sum(map(len, game["moves"]))


def rounds(game):
    return game["rounds"]


def peer_rate(count=1_000_000):
    """OpenSpiel's 13-card goofspiel: random Python bots that look at their observation."""
    import pyspiel

    game, rng, made = pyspiel.load_game("goofspiel", {"num_cards": 13}), random.Random(1), 0

    def bot(state, player):
        state.observation_string(player)
        return rng.choice(state.legal_actions(player))

    began = time.process_time()
    while made < count:
        state = game.new_initial_state()
        while not state.is_terminal():
            if state.is_chance_node():
                state.apply_action(rng.choice(state.chance_outcomes())[0])
            else:
                state.apply_actions([bot(state, 0), bot(state, 1)])
                made += 2
    return made / (time.process_time() - began)


def median_of(pair, repeats=REPEATS):
    return sorted((pair() for _ in range(repeats)), key=lambda p: p[0] / p[1])[repeats // 2]


def against_peer(folder, isolation, target):
    def pair():
        before = peer_rate(500_000)
        cost, out = run(folder, deals=SMF_DEALS, isolation=isolation)
        peer = statistics.harmonic_mean([before, peer_rate(500_000)])
        return total(out, decisions) / cost.cpu, peer

    ours, peer = median_of(pair)
    figures = f"{ours:,.0f} against {peer:,.0f} decisions/s"
    yield f"smf, {isolation}, against the peer", figures, ours / peer, ">=", target


def sandbox(folder):
    return against_peer(folder, "sandbox", 1.2)


def none(folder):
    return against_peer(folder, "none", 2.2)


@cache
def last_release():
    """A temporary folder with that release installed in it, compiled."""
    home = tempfile.TemporaryDirectory()
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target"]
    with tempfile.TemporaryDirectory() as source:
        files = subprocess.check_output(["git", "archive", RELEASE_COMMIT], cwd=ROOT)
        subprocess.run(["tar", "x", "-C", source], input=files, check=True)
        subprocess.run([*install, home.name, source], check=True)
    variables = os.environ | {"PYTHONPATH": home.name}
    version = subprocess.check_output([*ARENA, "--version"], env=variables, text=True)
    assert f"{RELEASE} (compiled)" in version, version
    return home


def against_release(folder, case, target, variables=None, repeats=REPEATS, **config):
    """The same config on both sides. Their games may differ, so the cost is that of a round."""
    now = variables or {}
    then = now | {"PYTHONPATH": last_release().name}

    def pair():
        sides = [run(folder, variables=side, **config) for side in (then, now)]
        return [1e6 * cost.cpu / total(out, rounds) for cost, out in sides]

    old, new = median_of(pair, repeats)
    figures = f"{new:.2f} against {old:.2f} µs a round"
    yield f"{case}, against {RELEASE}", figures, old / new, ">=", target


def drop_ins(folder, game, deals, target, import_seconds=0):
    entries = str(write_drop_ins(Path(folder, "entries"), import_seconds=import_seconds))
    config = {"bots": [entries], "variants": [game], "deals": deals}
    slow = f", {import_seconds} s to import" if import_seconds else ""
    case = f"16 drop-ins, {game}, {deals} deals{slow}"
    return against_release(folder, case, target, repeats=1 if slow else REPEATS, **config)


def class_100(folder):
    return drop_ins(folder, "smf", 100, 1.6)


def class_10(folder):
    return drop_ins(folder, "smf", 10, 1.5)


def class_starr(folder):
    return drop_ins(folder, "starr", 10, 3)


def slow_imports(folder):
    return drop_ins(folder, "starr", 10, 5, import_seconds=0.5)


def large_class(folder):
    """A game should cost no more among 120 entrants than among 16."""
    for game in "smf", "starr":
        costs = {}
        for size in 16, 120:
            entries = str(write_drop_ins(Path(folder, str(size)), size))
            cost, _ = run(folder, 1, [entries], watch=True, variants=[game], deals=10)
            costs[size] = cost.cpu / (10 * size * (size - 1))
        figures = f"{cost.cpu:.0f} s, {cost.all_mb:.0f} MB in {cost.processes} processes"
        yield f"a game of {game}, 120 drop-ins against 16", figures, costs[120] / costs[16], "<=", 1


def two_bots(folder, kind="compiled", variables=None, deals=10_000):
    for game, isolation, share in (
        ("smf", "sandbox", 1),
        ("smf", "none", 1),
        ("more-war", "none", 10),
    ):
        config = {"variants": [game], "deals": deals // share, "isolation": isolation}
        yield from against_release(folder, f"{kind} {game}, {isolation}", 1, variables, **config)


def uncompiled(folder):
    return two_bots(folder, "uncompiled", {SWITCH: "1"}, 5000)


def peer_playouts(count=8000):
    """Decisions a second in goofspiel, whose last card plays itself."""
    import pyspiel

    start = pyspiel.load_game("goofspiel", {"num_cards": 13}).new_initial_state()
    rng, began = random.Random(1), time.process_time()
    for _ in range(count):
        state = start.clone()
        while not state.is_terminal():
            if state.is_chance_node():
                state.apply_action(rng.choice(state.chance_outcomes())[0])
            else:
                moves = [rng.choice(state.legal_actions(0)), rng.choice(state.legal_actions(1))]
                state.apply_actions(moves)
    return count * 2 * 12 / (time.process_time() - began)


def own_playouts(rules, count, *, counting=False):
    """The seconds that they take; or their decisions, which leave out a seat with a lone move."""
    rng, decisions = random.Random(1), 0
    view, began = rules.new_game(rng).view(0), time.process_time()
    for _ in range(count):
        state = rules.sample(view, rng)
        while state.places is None:
            if counting:
                decisions += sum(len(state.legal(seat)) > 1 for seat in (0, 1))
            state.step([rng.choice(state.legal(0)), rng.choice(state.legal(1))])
    return decisions if counting else time.process_time() - began


def playouts(folder):
    for rules, count in (arena.SmfRules(), 4000), (arena.StarrRules(), 400):
        decisions = own_playouts(rules, count, counting=True)

        def pair(rules=rules, count=count, decisions=decisions):
            before, seconds = peer_playouts(), own_playouts(rules, count)
            return decisions / seconds, statistics.harmonic_mean([before, peer_playouts()])

        ours, peer = median_of(pair)
        figures = f"{ours:,.0f} against {peer:,.0f} decisions/s"
        yield f"playouts of {rules.game}, against the peer", figures, ours / peer, ">=", 2


def more_war(folder):
    def choice_seconds(calls=5_000_000):
        cards, began = list(range(6)), time.process_time()
        for _ in range(calls):
            random.choice(cards)
        return (time.process_time() - began) / calls

    def pair():
        before = choice_seconds()
        cost, out = run(folder, deals=4000, variants=["more-war"])
        return cost.cpu / total(out, rounds), (before + choice_seconds()) / 2

    a_round, a_choice = median_of(pair)
    figures = f"{a_round * 1e9:.0f} against {a_choice * 1e9:.0f} ns"
    yield "a round of more-war, against random.choice", figures, a_round / a_choice, "<=", 3


def workers(folder):
    def pair():
        return [run(folder, n, deals=2 * SMF_DEALS, isolation="none")[0].clock for n in (1, 2)]

    one, two = median_of(pair)
    yield "two workers against one", f"{one:.1f} against {two:.1f} s", one / two, ">=", 1.7


def scale(folder):
    costs = {"run": [], "standings": []}
    for deals in 500_000, 50_000:
        cost, out = run(folder, 2, deals=deals, isolation="none")
        costs["run"].append(cost)
        costs["standings"].append(measure("standings", out))
    for name, (large, small) in costs.items():
        case = f"{name}, 1,000,000 games against 100,000"
        times = f"{large.cpu:.1f} against {small.cpu:.1f} s"
        yield f"{case}: time", times, large.cpu / small.cpu, "<=", 11
        sizes = f"{large.peak_mb:.0f} against {small.peak_mb:.0f} MB"
        yield f"{case}: memory", sizes, large.peak_mb / small.peak_mb, "<=", 1.2


def wasm(folder):
    entries = str(write_drop_ins(Path(folder, "entries"), 30))
    run(folder, deals=1, isolation="wasm")  # the first use fetches and prepares it

    def pair():
        sides = (run(folder, 2, [entries], deals=10, isolation=i) for i in ("wasm", "sandbox"))
        return [cost.clock for cost, _ in sides]  # `cpu` lacks the hosts that outlive a worker

    slow, quick = median_of(pair)
    case = "30 drop-ins, smf, 10 deals, wasm against the sandbox, by the clock"
    yield case, f"{slow:.1f} against {quick:.1f} s", slow / quick, "<=", 8


def processes(folder):
    def ladder(size):
        entries = str(write_drop_ins(Path(folder, str(size)), size))
        return run(folder, 1, [entries], watch=True, format={"use": "elo", "budget": 10 * size})[0]

    many, few = ladder(1000), ladder(120)
    case = "a ladder, 1,000 drop-ins against 120"
    counts = f"{many.processes} against {few.processes}"
    yield f"{case}: live processes", counts, many.processes / few.processes, "<=", 1
    sizes = f"{many.all_mb:.0f} against {few.all_mb:.0f} MB"
    yield f"{case}: memory", sizes, many.all_mb / few.all_mb, "<=", 1.2


_CLASSES = class_100, class_10, class_starr, slow_imports, large_class
_SPEEDS = sandbox, none, *_CLASSES, playouts, two_bots, uncompiled
CASES = {case.__name__: case for case in (*_SPEEDS, more_war, workers, scale, processes, wasm)}

if __name__ == "__main__":
    if why_uncompiled():
        sys.exit(f"the arena is uncompiled: {why_uncompiled()}")
    compileall.compile_dir(ROOT / "arena", quiet=1)  # as pip does for the release
    rows = []
    for name in sys.argv[1:] or CASES:
        with tempfile.TemporaryDirectory() as folder:
            for case, figures, ratio, sign, target in CASES[name](folder):
                met = ratio >= target if sign == ">=" else ratio <= target
                rows.append(
                    [case, figures, f"{ratio:.2f}", f"{sign} {target}", "met" if met else "MISSED"]
                )
                print(*rows[-1], sep=" | ", file=sys.stderr)
    print(
        tabulate(rows, ["case", "measured", "ratio", "target", ""], "github", disable_numparse=True)
    )
