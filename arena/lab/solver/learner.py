"""Finding the best reply to a bot, for `arena exploit`."""

from collections.abc import Callable, Iterator, Sequence
from hashlib import blake2b
from itertools import count, islice
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from arena.bot import Bot
from arena.config.plugins import Entrant, Variant
from arena.engine.runner import Runner
from arena.engine.seats import Guest
from arena.errors import ArenaError
from arena.games.cards import UNSEEN
from arena.games.smf import SmfView
from arena.games.smf.sides import RANKS
from arena.lab.solver.network import (
    INPUTS,
    MEMORY_INPUTS,
    Network,
    Optimiser,
    Reals,
    estimate,
    learn,
    nash_network,
)
from arena.lab.solver.positions import (
    BURIED,
    COLUMNS,
    FULL,
    HAND,
    OTHER_HAND,
    RESERVE,
    STAGE,
    STAKED,
    Floats,
    Indexes,
    Law,
    Positions,
    bag,
    counts,
    draw_moves,
    opening,
    ranks_in,
    uniform,
)
from arena.lab.solver.solutions import smf_rules
from arena.lab.solver.steps import move_scores, step, successors
from arena.results.log import Fault, Game
from arena.stats import score, summarise

WIDTHS = (INPUTS + MEMORY_INPUTS, 128, 64, 6)
MODEL_BATCH = 512
MODEL_RATE = 4e-3
LONGEST = 200
"""How many choices of one game are learned from. A game that goes in a circle repeats itself."""
HELD_OUT = 8
"""One game in this many is kept back, to tell when the model starts to learn noise."""

REPLY_BATCH = 512
REPLY_RATE = 2e-3
EXPLORE = 0.1
HURRY = 0.998
"""Each step pulls a score this much towards a draw, so that a won game gets finished."""
LIKELIEST = 8
"""How many of the positions that fit a view are searched."""

STAGES = 4
"""The reply is learned afresh this many times, so that the bot is seen where the reply leads it."""
HOST_GAMES = 250
"""The most games for one host. It also sets how often progress shows."""


def as_seen(positions: Positions) -> Positions:
    """What the second seat can tell: the first seat's unseen stakes might still be in its hand."""
    seen = positions.copy()
    seen[:, HAND] += positions[:, STAKED] + positions[:, BURIED]
    seen[:, RESERVE] -= positions[:, BURIED]
    seen[:, [STAKED, BURIED]] = counts(positions[:, [STAKED, BURIED]]).sum(axis=2).clip(max=15)
    return seen


def choices(law: Law, first: Sequence[str], second: Sequence[str]) -> list[list[int]]:
    """The second seat's choices in a game with these logged moves: each a position and a move."""
    logs, position = (iter(first), iter(second)), opening(law)
    found: list[list[int]] = []
    while (row := position[0].tolist())[STAGE] >= 0:
        legal = ranks_in(row[HAND]), ranks_in(row[OTHER_HAND])
        cards = [next(log, "") if own[1:] else own[0] for log, own in zip(logs, legal)]
        if not all(cards) or len(found) >= LONGEST:  # the log of a forfeit stops short
            break
        a, b = map(RANKS.index, cards)
        if legal[1][1:]:
            found.append([*row, b])
        position = step(law, position, np.array([a]), np.array([b]))
    return found


class BotModel:
    """A network that predicts a bot's moves."""

    def __init__(self, law: Law, rng: np.random.Generator) -> None:
        self.law, self.rng = law, rng
        self.network = Network.fresh(WIDTHS, rng)
        self.network.layers[-1][:] = 0  # before it has been watched, a bot is taken to be random
        self.games: list[Positions] = []

    def mixes(self, positions: Positions) -> Floats:
        """How likely the bot is to play each rank."""
        return _softmax(self.network(as_seen(positions)), positions)

    def watch(self, reply_moves: Sequence[str], bot_moves: Sequence[str]) -> None:
        rows = choices(self.law, reply_moves, bot_moves)
        self.games.append(np.array(rows, np.int32).reshape(-1, COLUMNS + 1))

    def fit(self) -> None:
        """Train on the games so far, in ever gentler passes, keeping those that predict better."""
        kept_back = np.concatenate(self.games[::HELD_OUT])
        rows = np.concatenate(
            [kept_back[:0], *[g for n, g in enumerate(self.games) if n % HELD_OUT]]
        )
        if not len(rows) or not len(kept_back):
            return
        best, rate = self._loss(kept_back), MODEL_RATE
        steps = max(min(100, 1 + len(rows) // 16), len(rows) // MODEL_BATCH)
        for _ in range(6):
            before = [layer.copy() for layer in self.network.layers]
            optimiser = Optimiser(self.network)
            for done in range(steps):
                batch = rows[self.rng.integers(len(rows), size=MODEL_BATCH)]
                signals = self.network.forward(as_seen(batch[:, :COLUMNS]))
                error = _softmax(signals[-1], batch)
                error[np.arange(MODEL_BATCH), batch[:, COLUMNS]] -= 1
                gradients = self.network.gradients(signals, error)
                optimiser.step(gradients, rate * min(1, 2 - 2 * done / steps))
            if (loss := self._loss(kept_back)) < best:
                best = loss
            else:
                self.network, rate = Network(before), rate / 3

    def _loss(self, rows: Positions) -> float:
        moves: Indexes = rows[:, COLUMNS].astype(np.int64)
        likelihood = self.mixes(rows[:, :COLUMNS])[np.arange(len(rows)), moves]
        return float(-np.log(likelihood + 1e-6).mean())


def _softmax(logits: Reals, positions: Positions) -> Floats:
    legal = np.where(counts(positions[:, OTHER_HAND]) > 0, logits, -np.inf).astype(np.float64)
    weights: Floats = np.exp(legal - legal.max(axis=1, keepdims=True))
    weights /= weights.sum(axis=1, keepdims=True)
    return weights


class Learner:
    """A model of the bot, and the value of each position to a seat that replies to that model."""

    def __init__(self, law: Law, values: Network, rng: np.random.Generator) -> None:
        self.law, self.rng = law, rng
        self.values = values.with_memory()
        self.model = BotModel(law, rng)

    def scores(self, positions: Positions, against: Floats) -> Floats:
        """What each of the reply's moves scores `against` the bot's mix in each position."""
        payoffs = estimate(self.values, successors(self.law, positions))
        return move_scores(positions, payoffs, against)

    def practise(self, steps: int, progress: Callable[[], None]) -> None:
        """Fitted value iteration against the model."""
        law, rng = self.law, self.rng
        optimiser = Optimiser(self.values)
        positions = opening(law, REPLY_BATCH)
        for done in range(-min(30, steps), steps):  # the first moves only spread the games out
            against = self.model.mixes(positions)
            scores = self.scores(positions, against)
            if done >= 0:
                targets = 0.5 + HURRY * (scores.max(axis=1) - 0.5)
                learn(self.values, optimiser, positions, targets, REPLY_RATE * (1 - done / steps))
                progress()
            trials = draw_moves(uniform(positions[:, HAND]), rng)
            moves = np.where(rng.random(REPLY_BATCH) < EXPLORE, trials, scores.argmax(axis=1))
            positions = step(law, positions, moves, draw_moves(against, rng))
            positions[positions[:, STAGE] < 0] = opening(law)


class LearnedReply(Bot):
    """Keeps every position that fits what it has seen, weighted by the model, and plays the move
    that does best over them."""

    games = ("smf",)

    def __init__(self, learner: Learner, explore: float = 0) -> None:
        self.learner, self.explore = learner, explore
        self.positions, self.weights = opening(learner.law), np.ones(1)

    def choose(self, view: SmfView) -> str:
        for event in view.events:
            if event.kind in ("flip", "stake"):
                self._follow(str(event.cards[view.seat]), str(event.cards[1 - view.seat]))
        # The cards captured in a war show what was staked.
        own = self.positions[:, [HAND, RESERVE]]
        fitting = (own == (bag(view.hand), bag(view.reserve))).all(axis=1)
        self.positions, self.weights = self.positions[fitting], self.weights[fitting]

        if self.rng.random() < self.explore:
            return self.rng.choice(view.legal)
        likeliest = np.argsort(-self.weights, kind="stable")[:LIKELIEST]
        positions = self.positions[likeliest]
        scores = self.learner.scores(positions, self.learner.model.mixes(positions))
        return RANKS[(self.weights[likeliest] @ scores).argmax()]

    def _follow(self, own: str, other: str) -> None:
        move = RANKS.index(own)
        possible = counts(self.positions[:, OTHER_HAND]) > 0
        possible &= counts(self.positions[:, HAND])[:, [move]] > 0
        if other != UNSEEN:
            possible &= np.arange(6) == RANKS.index(other)
        rows, moves = np.argwhere(possible).T.copy()
        weights = self.weights[rows]
        if len(rows) > 1:
            weights *= self.learner.model.mixes(self.positions)[rows, moves] + 1e-4
        after = step(self.learner.law, self.positions[rows], np.full(len(rows), move), moves)
        if len(rows) > 1 and other == UNSEEN:
            after, merged = np.unique(after, axis=0, return_inverse=True)
            weights = np.bincount(merged.ravel(), weights).astype(np.float64)
        self.positions, self.weights = after, weights / weights.sum()


class Budget(NamedTuple):
    games: int
    steps: int
    test_games: int


class Exploited(Struct, frozen=True):
    """The reply's results in the test games. A forfeit by the bot is among the wins."""

    bot: str
    variant: str
    score: float
    low: float
    high: float
    games: int
    wins: int
    draws: int
    losses: int
    forfeits: int
    first_fault: str
    learning_games: int
    steps: int
    seed: str
    lower_bound: bool = True


def exploit(
    runner: Runner,
    bot: Entrant,
    variant: Variant,
    budget: Budget,
    seed: str,
    say: Callable[[str], None],
    progress: Callable[[int, int], None],
) -> Exploited:
    """Learn a reply to `bot` within `budget`, and measure it."""
    law = Law.of(smf_rules(variant.rules, "exploit"))
    _require_playable(runner, bot, variant)
    if variant.rules.max_rounds < FULL.max_rounds:
        say("The reply learns as if there were no round limit, so it may find less than it could.")
    rng = np.random.default_rng(list(blake2b(seed.encode(errors="replace")).digest()))
    # The values of good play are a far better start than none, under any house rules.
    learner = Learner(law, nash_network(), rng)
    deals, ticks = count(), count(1)

    def tick() -> None:
        progress(next(ticks), sum(budget))

    def play(games: int, explore: float) -> Iterator[tuple[Game, int]]:
        """Games on deals not used before, each with the reply's seat."""
        reply = Guest(
            f"reply-to-{bot.name}", LearnedReply, {"learner": learner, "explore": explore}
        )
        for number, size in enumerate(_split_evenly(games, 2 * -(-games // (2 * HOST_GAMES)))):
            seat = number % 2
            block = list(islice(deals, size))
            for [game] in runner.deals(variant, [reply, bot], seed, block, [seat]):
                tick()
                yield game, seat

    stages = zip(_split_evenly(budget.games, STAGES), _split_evenly(budget.steps, STAGES))
    for stage, (games, steps) in enumerate(stages, 1):
        scores = []
        for game, seat in play(games, EXPLORE):
            assert game.moves is not None
            learner.model.watch(game.moves[seat], game.moves[1 - seat])
            scores.append(score(game.places, seat))
        say(f"Learning, stage {stage} of {STAGES}: {np.mean(scores):.0%} in {games:,} trial games.")
        learner.model.fit()
        learner.practise(steps, tick)

    say(f"Measuring the reply on {budget.test_games:,} fresh games.")
    scores = []
    faults: list[Fault] = []
    for game, seat in play(budget.test_games, 0):
        scores.append(score(game.places, seat))
        faults += game.faults
    match = summarise(scores)
    return Exploited(
        bot=bot.name,
        variant=variant.name,
        score=match.score,
        low=match.low,
        high=match.high,
        games=len(scores),
        wins=scores.count(1),
        draws=scores.count(0.5),
        losses=scores.count(0),
        forfeits=len(faults),
        first_fault=str(faults[0]) if faults else "",
        learning_games=budget.games,
        steps=budget.steps,
        seed=seed,
    )


def _require_playable(runner: Runner, bot: Entrant, variant: Variant) -> None:
    runner.require_plays(bot, variant)
    for trial in runner.probe([bot], [variant])[bot.name].results.values():
        if trial.finding.retired:
            raise ArenaError(f"{bot.name} cannot finish a game: {trial.finding.retired}")


def _split_evenly(total: int, parts: int) -> list[int]:
    return [(total + part) // parts for part in range(parts)]
