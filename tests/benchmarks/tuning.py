"""`arena tune`'s search beside Optuna's samplers, on planted optima. See docs/reference/tune.md.

It needs `pip install optuna cmaes`. No cards are played: a game is a coin with a known bias.
"""

import sys
from collections import defaultdict
from statistics import mean, mode, stdev

import numpy as np

from arena.lab.tune.request import space_from, split_budget
from arena.lab.tune.search import Trials, propose, recommend, sigmoid

SEEDS = 8
BUDGETS = 2000, 20_000
OPTUNA_TRIALS = 60, 200
PEAK = 0.6  # in logits: a score of 65%

TWO = ["a=0.0:1.0", "n=1:12"]
SIX = [*TWO, "b=0.0:1.0", "c=0.0:1.0", "m=0:40", "kind=x,y,z"]


def bowl(d):
    return 4 * d["a"] ** 2 + 3 * d["n"] ** 2


def cliff(d):
    """It rises gently to the top and then drops, as when a search runs out of time."""
    return (-0.8 * d["a"] if d["a"] <= 0 else min(8 * d["a"], 1.5)) + abs(d["n"])


def spike(d):
    """Flat, but for one narrow hill."""
    return 1 - np.exp(-(d["a"] ** 2 + d["n"] ** 2) / 0.05)


def slope(d):
    """One param is best at its highest, and the other does nothing."""
    return 1 - d["a_itself"]


def two_hills(d):
    other = (d["a"] % 1 - 0.5) ** 2 + d["n"] ** 2
    return 1 - max(np.exp(-(d["a"] ** 2 + d["n"] ** 2) / 0.06), 0.6 * np.exp(-other / 0.06))


def ridge(d):
    """Two params must move together, and two do nothing."""
    along, across = d["a"] + d["b"], d["a"] - d["b"]
    return 0.5 * along**2 + 4 * across**2 + 2 * d["n"] ** 2 + 0.3 * d["kind"]


def corners(d):
    """Kinks, a threshold, a param that is best at its highest, and one that does nothing."""
    rising = 0.8 * (1 - d["c_itself"] ** 0.5)
    return abs(d["a"]) + 0.6 * abs(d["b"]) + 0.4 * (d["n"] < 0) + rising + 0.2 * d["kind"]


def hill(d):
    """All six matter, far from the top none does, and `kind` moves the best `a`."""
    squares = (d["a"] + 0.3 * d["kind"]) ** 2 + sum(d[name] ** 2 for name in "bcnm")
    return 1.5 * (1 - np.exp(-2 * squares - 0.2 * d["kind"]))


PROBLEMS = dict.fromkeys([bowl, cliff, spike, slope, two_hills], TWO)
PROBLEMS |= dict.fromkeys([ridge, corners, hill], SIX)


class Planted:
    """A loss in logits, as a function of each param's distance from a top that the seed places."""

    def __init__(self, loss, seed):
        self.loss, self.space = loss, space_from(PROBLEMS[loss])
        self.rng = np.random.default_rng(seed)
        sizes = [len(param.values) for param in self.space.searched]
        self.top = self.space.at([int(size * self.rng.uniform(0.1, 0.9)) for size in sizes])

    def chance(self, params):
        distances = {f"{name}_itself": value for name, value in params.items()}
        for param in self.space.searched:
            value, top = params[param.name], self.top[param.name]
            if param.scale == "listed":
                distances[param.name] = value != top
            else:
                distances[param.name] = (value - top) / (param.values[-1] - param.values[0])
        return float(sigmoid(PEAK - self.loss(distances)))

    def play(self, params, games):
        return self.rng.binomial(games, self.chance(params)) / games

    def regret(self, params):
        return 100 * (float(sigmoid(PEAK)) - self.chance(params))


def local_fit(problem, plan):
    space, trials = problem.space, Trials(problem.space.searched, 2 * plan.trial_deals)
    for size in plan.rounds:
        for point in propose(trials, size, problem.rng):
            trials.points.append(point)
            trials.scores.append(problem.play(space.at(point), trials.games))
    return {"local fit": space.at(recommend(trials, problem.rng))}


def with_optuna(problem, plan, kind, trials, seed):
    """One trial at a time, which favours it, and with three ways to recommend a point."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    games = 2 * plan.trial_deals * sum(plan.rounds) // trials

    def suggest(trial, param):
        if param.scale == "listed":
            return trial.suggest_categorical(param.name, param.values)
        ask = trial.suggest_int if isinstance(param.values[0], int) else trial.suggest_float
        return ask(param.name, param.values[0], param.values[-1])

    def objective(trial):
        return problem.play({p.name: suggest(trial, p) for p in problem.space.searched}, games)

    def centre(some):
        found = {}
        for name, first in some[0].params.items():
            values = [trial.params[name] for trial in some]
            middle = mode(values) if isinstance(first, str) else float(np.median(values))
            found[name] = round(middle) if isinstance(first, int) else middle
        return found

    sampler = getattr(optuna.samplers, f"{kind}Sampler")(seed=seed)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    study.optimize(objective, trials)
    done = study.get_trials(deepcopy=False)
    ranked = sorted(done, key=lambda trial: -trial.value)
    return {
        f"{kind}, {trials} trials, best trial": ranked[0].params,
        f"{kind}, {trials} trials, best tenth": centre(ranked[: trials // 10]),
        f"{kind}, {trials} trials, last quarter": centre(done[-trials // 4 :]),
    }


def with_error(groups):
    """The mean over the problems, each of which is a group of regrets."""
    error = sum(stdev(group) ** 2 / len(group) for group in groups) ** 0.5 / len(groups)
    return f"{mean(map(mean, groups)):5.2f} ±{error:4.2f}"


def main(seeds=SEEDS):
    for budget in BUDGETS:
        plan, regrets = split_budget(budget, 1), defaultdict(lambda: defaultdict(list))
        for loss in PROBLEMS:
            for seed in range(seeds):
                problem = Planted(loss, seed)
                found = local_fit(problem, plan)
                for kind in "TPE", "CmaEs", "Random":
                    for trials in OPTUNA_TRIALS:
                        found |= with_optuna(problem, plan, kind, trials, seed)
                for method, params in found.items():
                    regrets[method][loss].append(problem.regret(params))
        print(f"\nRegret in points of score at {budget:,} deals, ± one standard error")
        titles = [*(loss.__name__ for loss in PROBLEMS), "2 params", "6 params"]
        print(" " * 32, *(f"{title:>11}" for title in titles))
        for method, by_loss in regrets.items():
            columns = [[group] for group in by_loss.values()]
            columns += [[by_loss[k] for k in PROBLEMS if PROBLEMS[k] is v] for v in (TWO, SIX)]
            print(f"{method:32}", *map(with_error, columns), flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
