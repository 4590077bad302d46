"""Banks of deals, from which tournaments are drawn without playing a game.

A bank stands for all the deals there are, so what an endless round-robin would show is known.
"""

from itertools import combinations_with_replacement

import numpy as np
from msgspec import structs

from arena.config.catalog import Catalog
from arena.config.plan import entrant_from, variant_from
from arena.engine.batches import Batch, Seating
from arena.engine.referee import Referee
from arena.stats import ELO_PER_NAT


class Bank:
    """Deals for every table of some kinds of bot. The most points win a game.

    With a `match` above 1, so many deals in a row belong together.
    """

    def __init__(self, kinds, seats, deals_at, match=1):
        self.seats, self.match = seats, match
        tables = np.array(list(combinations_with_replacement(range(kinds), seats)))
        self.tables = np.zeros((kinds,) * seats, int)
        """For the kinds at a table, in rising order, its row of `points`."""
        self.tables[tuple(tables.T)] = range(len(tables))
        self.points = np.array([deals_at(table) for table in tables.tolist()], np.float32)
        """By table, deal, rotation and bot."""
        alike = tables[:, :, None] == tables[:, None]
        mixed = alike / alike.sum(axis=2, keepdims=True)  # bots of one kind change places
        leads = [np.sign(own[..., None] - own[..., None, :]).mean((0, 1)) for own in self.points]
        self._scores = (1 + mixed @ np.array(leads, float) @ mixed) / 2 * (1 - np.eye(seats))
        self._means = (mixed @ self.points.mean(axis=(1, 2), dtype=float)[..., None])[..., 0]

    def draw(self, kinds, rng, deals=None):
        """A deal for each row of `kinds`. Bots of one kind change places, so they are equal."""
        matches = len(kinds) // self.match
        order = np.argsort(kinds + rng.random((matches, self.seats)).repeat(self.match, axis=0))
        if deals is None:
            first = rng.integers(self.points.shape[1] // self.match, size=(matches, 1))
            deals = (first * self.match + np.arange(self.match)).ravel()
        points = self.points[self.tables[tuple(np.sort(kinds).T)], deals]
        return np.take_along_axis(points, np.argsort(order)[:, None], axis=2)

    def for_ever(self, kinds, tables):
        """If `tables` played for ever: what each bot would take from each, and its mean points."""
        tables = np.take_along_axis(tables, np.argsort(kinds[tables]), axis=1)
        rows, took = self.tables[tuple(kinds[tables].T)], np.zeros((len(kinds), len(kinds)))
        np.add.at(took, (tables[:, :, None], tables[:, None]), self._scores[rows])
        weight = 1 / (tables[:, :, None] == tables[:, None]).sum(axis=2)
        total, count = (
            np.bincount(tables.ravel(), (weight * of).ravel()) for of in (self._means[rows], 1)
        )
        return took * (1 - np.eye(len(kinds))), total / count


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

    return Bank(len(kinds), 2, deals_at)


def real(variant, bots, deals, rules=(), match=1):
    """Games between shipped bots. Every table has the same cards on the same deal."""
    catalog = Catalog()
    variant = variant_from(catalog, variant, rules, match=match)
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
        return Bank(len(bots), seats, deals_at, match)


def made_up(
    elos,
    rng,
    *,
    seats=2,
    circles=0,
    stray=0,
    company=0,
    cards=0,
    skill=0,
    draws=0,
    deals=1000,
    match=1,
):
    """Games between kinds of bot with these ratings, which they need not follow.

    In Elo: `circles` is how much a bot's style helps against the next style round a ring, and
    `stray` is each pair's own edge, and `company` a bot's edge at one table. A seat's `cards` count
    in each rotation of a deal, so deals split. A deal's `skill` goes with the bot, and lasts a
    whole `match`, so those are swept. `draws` makes results coarse.
    """
    styles = rng.uniform(0, 2 * np.pi, len(elos))
    own = rng.normal(0, stray / 2**0.5, (len(elos), len(elos)))
    edges = circles * np.sin(styles[:, None] - styles) + own - own.T

    def deals_at(table):
        form = np.take(elos, table) + edges[np.ix_(table, table)].sum(axis=1) / 2
        form += rng.normal(0, company, seats)
        held = rng.normal(0, cards, (deals, seats))
        form = form + np.stack([np.roll(held, turn, axis=1) for turn in range(seats)], axis=1)
        form += rng.normal(0, skill, (deals // match, 1, seats)).repeat(match, axis=0)
        form += rng.gumbel(0, ELO_PER_NAT, form.shape)
        form = np.round(form / draws) if draws else form
        return form - form.mean(axis=2, keepdims=True)

    return Bank(len(elos), seats, deals_at, match)
