"""Banks of deals, from which tournaments are drawn without playing a game.

A bank stands for all the deals there are, so what an endless round-robin would show is known.
"""

from itertools import combinations, combinations_with_replacement, permutations
from typing import NamedTuple

import numpy as np
from msgspec import structs

from arena.config.catalog import Catalog
from arena.config.plan import entrant_from, variant_from
from arena.engine.referee import Batch, Referee, Seating
from arena.stats import ELO_PER_NAT


class Bank(NamedTuple):
    """Deals for every table of some kinds of bot. The most points win a game."""

    tables: np.ndarray
    """For the kinds at a table, in rising order, its row of `points`."""
    points: np.ndarray
    """By table, deal, rotation and bot."""

    @classmethod
    def of(cls, kinds, seats, deals_at):
        tables = list(combinations_with_replacement(range(kinds), seats))
        rows = np.zeros((kinds,) * seats, int)
        rows[tuple(np.transpose(tables))] = range(len(tables))
        return cls(rows, np.array([deals_at(table) for table in tables], np.float32))

    @property
    def seats(self):
        return self.tables.ndim

    def draw(self, kinds, rng, deals=None):
        """A deal for each row of `kinds`. Bots of one kind change places, so they are equal."""
        order = np.argsort(kinds + rng.random(kinds.shape))
        deals = rng.integers(self.points.shape[1], size=len(kinds)) if deals is None else deals
        points = self.points[self.tables[tuple(np.sort(kinds).T)], deals]
        return np.take_along_axis(points, np.argsort(order)[:, None], axis=2)

    def round_robin(self, kinds):
        """What each of these bots would take from each, if every table played for ever."""
        tables = np.array(list(combinations(np.argsort(kinds), self.seats)))
        rows = self.tables[tuple(kinds[tables].T)]
        count = len(self.tables)
        took, met = np.zeros((2, count, count))
        for one, other in permutations(range(self.seats), 2):
            leads = np.sign(self.points[..., one] - self.points[..., other]).mean(axis=(1, 2))
            at = kinds[tables[:, one]], kinds[tables[:, other]]
            np.add.at(took, at, (1 + leads[rows]) / 2)
            np.add.at(met, at, 1)
        return (took / np.maximum(met, 1))[np.ix_(kinds, kinds)] * (1 - np.eye(len(kinds)))

    def mean_points(self, kinds, self_play=False):
        """Each of these bots' mean points, if every table played for ever."""
        tables = list(combinations(np.argsort(kinds), self.seats))
        tables = np.array(tables + [(bot,) * self.seats for bot in range(len(kinds))] * self_play)
        at = kinds[tables]
        means = self.points.mean(axis=(1, 2), dtype=float)[self.tables[tuple(at.T)]]
        alike = at[:, :, None] == at[:, None]  # bots of one kind change places
        means = (alike * means[:, None]).sum(axis=2) / alike.sum(axis=2)
        weight = 1 / (tables[:, :, None] == tables[:, None]).sum(axis=2)
        total, count = (np.bincount(tables.ravel(), (weight * of).ravel()) for of in (means, 1))
        return total / count


def dilemma(noise, rng, rounds=20, deals=2000):
    """The prisoner's dilemma, in which so many moves slip. Rare slips make for skewed points."""
    # The chance of defecting at first, and after CC, CD, DC and DD, with its own move first.
    kinds = {
        "tit for tat": [0, 0, 1, 0, 1],
        "defector": [1, 1, 1, 1, 1],
        "cooperator": [0, 0, 0, 0, 0],
        "grudger": [0, 0, 1, 1, 1],
        "pavlov": [0, 0, 1, 1, 0],
        "random": [0.5] * 5,
    }
    chances = np.array(list(kinds.values())) * (1 - 2 * noise) + noise

    def deals_at(table):
        last, points = np.zeros((2, deals, 2, 2), int)
        for _ in range(rounds):
            defects = rng.random(last.shape) < chances[list(table), last]
            last = 1 + 2 * defects + defects[..., ::-1]
            points += np.array([0, 3, 0, 5, 1])[last]
        return points

    return Bank.of(len(kinds), 2, deals_at)


def real(variant, bots, deals, rules=()):
    """Games between shipped bots. Every table has the same cards on the same deal."""
    catalog = Catalog()
    variant = variant_from(catalog, variant, rules)
    seats = variant.rules.seats

    def deals_at(table):
        players = [
            structs.replace(entrant_from(catalog, bots[kind]), name=f"{bots[kind]}-{i}")
            for i, kind in enumerate(table)
        ]
        rotations = []
        for turn in range(seats):
            seating = Seating(range(seats), "bank", turn, range(deals))
            games = referee.play(Batch(variant, players[turn:] + players[:turn], [seating])).games
            assert not any(game.faults for game in games)
            rotations.append(-np.roll([game.places for game in games], turn, axis=1))
        return np.swapaxes(rotations, 0, 1)

    with Referee("none") as referee:
        return Bank.of(len(bots), seats, deals_at)


def made_up(elos, rng, *, seats=2, circles=0, stray=0, cards=0, skill=0, draws=0, deals=1000):
    """Games between kinds of bot with these ratings, which they need not follow.

    In Elo: `circles` is how much a bot's style helps against the next style round a ring, and
    `stray` is each pair's own edge. A seat's `cards` count in each rotation of a deal, so deals
    split; a deal's `skill` goes with the bot, so deals are swept. `draws` makes results coarse.
    """
    styles = rng.uniform(0, 2 * np.pi, len(elos))
    own = rng.normal(0, stray / 2**0.5, (len(elos), len(elos)))
    edges = circles * np.sin(styles[:, None] - styles) + own - own.T

    def deals_at(table):
        table = list(table)
        form = np.take(elos, table) + edges[np.ix_(table, table)].sum(axis=1) / 2
        held = rng.normal(0, cards, (deals, seats))
        form = form + np.stack([np.roll(held, turn, axis=1) for turn in range(seats)], axis=1)
        form += rng.normal(0, skill, (deals, 1, seats))
        form += rng.gumbel(0, ELO_PER_NAT, form.shape)
        return np.round(form / draws) if draws else form

    return Bank.of(len(elos), seats, deals_at)
