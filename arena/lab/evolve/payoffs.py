"""What each bot of a run earns against each other, and that table again from resampled games."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations, combinations_with_replacement

import numpy as np
from msgspec import Struct

from arena.errors import InputError
from arena.results.folder import STANDINGS
from arena.results.log import RawGame, Repeats, Result
from arena.results.manifest import VariantEntry
from arena.results.ranges import Floats
from arena.results.run import GameFilter, Run
from arena.stats import score
from arena.text import alphabetical, count, some_of

RESAMPLES = 400
_BLOCKS = 200
"""A pairing's observations are added up in this many blocks, which bounds time and memory."""

Pair = tuple[int, int]


class Payoffs(Struct, frozen=True):
    """The mean payoffs in one variant, by bot and opponent."""

    variant: str
    rank_by: str
    bots: list[str]
    tables: Floats
    """The table as it was played, and then each resampled one."""
    floor: float
    """The payoff that leaves no offspring: 0, unless some game paid less."""
    notes: list[str]


class Pairings:
    """Adds up the games of one variant by pairing."""

    def __init__(self, variant: VariantEntry, games: Iterable[Result]) -> None:
        self.bots = sorted(variant.bots, key=alphabetical)
        self.on_points, self.match = variant.rank_by == "points", variant.match
        self.sums: dict[Pair, array[float]] = defaultdict(lambda: array("d", [0] * 3 * _BLOCKS))
        """For each block: the games, the first bot's payoffs, and the second's."""
        number = {bot: index for index, bot in enumerate(self.bots)}
        lows, highs = dict[Pair, float](), dict[Pair, float]()
        repeats = Repeats(has_no_chance=False, match=self.match)
        for game in games:
            paid = game.points if self.on_points else (score(game.places, 0), score(game.places, 1))
            (one, first), (other, second) = sorted(zip(map(number.__getitem__, game.bots), paid))
            for pair, payoff in ((one, other), first), ((other, one), second):
                lows[pair] = min(payoff, lows.get(pair, payoff))
                highs[pair] = max(payoff, highs.get(pair, payoff))
            repeats.add(game)
            if one == other:
                first = second = (first + second) / 2
            sums, at = self.sums[one, other], 3 * (game.deal // variant.match % _BLOCKS)
            sums[at] += 1
            sums[at + 1] += first
            sums[at + 2] += second
        self.least = min(lows.values(), default=0)
        self.swing = max((highs[pair] - lows[pair] for pair in lows), default=0)
        """The most that one bot's payoffs against one opponent differ."""
        self.exact = {(number[one], number[other]) for one, other in repeats.seatings()}
        """The pairings that played the same games on every deal."""

    def needed(self) -> list[Pair]:
        """On wins a bot scores one half against itself, so that need not be played."""
        pairs = combinations_with_replacement if self.on_points else combinations
        return list(pairs(range(len(self.bots)), 2))

    def named(self, pairs: list[Pair]) -> str:
        return some_of([f"{self.bots[one]} v {self.bots[other]}" for one, other in pairs])

    def tables(self, shared_deals: bool) -> Floats:
        """Work out the mean payoffs, and again under random weights (a Bayesian bootstrap).

        With `shared_deals`, the pairings had the same cards, so a deal has one weight in all.
        """
        rng = np.random.default_rng(0)
        tables = np.full((1 + RESAMPLES, len(self.bots), len(self.bots)), 0.5)
        shared = rng.exponential(size=(RESAMPLES, _BLOCKS))
        for one, other in self.needed():
            blocks = np.reshape(self.sums[one, other], (-1, 3))
            totals = np.tile(blocks.sum(axis=0), (1 + RESAMPLES, 1))
            if (one, other) not in self.exact:
                used = blocks[:, 0] > 0
                own = rng.exponential(size=(RESAMPLES, used.sum()))
                weights = shared[:, used] if shared_deals else own
                lent = rng.gamma(0.5, size=(RESAMPLES, 2)) @ self._good_deals(totals[0])
                totals[1:] = weights @ blocks[used] + lent
            tables[:, one, other], tables[:, other, one] = totals[:, 1:].T / totals[:, 0]
        return tables

    def _good_deals(self, total: Floats) -> Floats:
        """Make up a good deal for each bot of a pairing, as a few level deals prove little."""
        centre, swing = (total / total[0], self.swing) if self.on_points else ([1, 0.5, 0.5], 1)
        a_game = np.add(centre, np.outer([1, -1], [0, swing / 2, -swing / 2]))
        return np.asarray(2 * self.match * a_game)


def read_payoffs(run: Run, name: str | None) -> Payoffs:
    """Read the variant of this name, or else the first. Refuses one that lacks a pairing."""
    manifest = run.manifest
    of_two = [variant for variant in manifest.variants if variant.seats == 2]
    variant = manifest.variant(name) if name else (of_two or manifest.variants)[0]
    if variant.seats > 2:
        raise InputError(
            f"{variant.name} has {variant.seats} seats, and the bots of a population meet in "
            "pairs; play a round-robin of a game with two"
        )
    games = Pairings(variant, run.select(RawGame, GameFilter(variant=variant.name)))
    if len(games.bots) < 2:
        raise InputError(f"a population needs two bots, and fewer play {variant.name}")
    finished = (run.path / STANDINGS).exists()
    if missing := [pair for pair in games.needed() if pair not in games.sums]:
        raise InputError(_refusal(run, variant, games, missing, finished))

    notes = []
    if games.least < 0:
        notes.append(f"Offspring go by the points above {games.least:g}, the least in any game.")
    if exact := [pair for pair in games.needed() if pair in games.exact]:
        notes.append(
            f"The same games were repeated on every deal of {games.named(exact)}, "
            "so those results are taken as exact."
        )
    if not finished:
        notes.append("The run is not finished; these are its games so far.")
    if not name and (others := [other.name for other in of_two if other is not variant]):
        notes.append(f"This is {variant.name} alone. For {some_of(others, 'or')}, give --variant.")
    tables = games.tables(manifest.dealing_version == 1 and not manifest.adaptive)
    return Payoffs(variant.name, variant.rank_by, games.bots, tables, min(games.least, 0), notes)


def _refusal(
    run: Run, variant: VariantEntry, games: Pairings, missing: list[Pair], finished: bool
) -> str:
    """Say which pairings are missing, and how to get them."""
    format = run.manifest.config.format
    lack = f"{variant.name} lacks {count(len(missing), 'pairing')}: {games.named(missing)}."
    planned = format["use"] == "round-robin" and (format.get("self_play") or not games.on_points)
    if planned and not finished:
        return f"{lack} The run is not finished; wait for it, or finish it with --resume"
    need, line = "every other", "round-robin"
    if games.on_points:
        need, line = "every other and, on points, itself", "{use: round-robin, self_play: true}"
    return (
        f"{lack} In a population each bot meets {need}. "
        f"Put this line in the config, and run it again:\n  format: {line}"
    )
