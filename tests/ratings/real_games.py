"""Calibration on real games: a pool of deals is played once, and tournaments are drawn from it.

The pool stands for all the deals there are, so the ratings fitted to the whole of it are the truth.
"""

from itertools import combinations
from random import Random
from typing import NamedTuple

import numpy as np
from msgspec import structs

from arena.config.catalog import Catalog
from arena.config.flags import entrant_from, variant_from
from arena.engine.referee import Batch, Referee, Seating
from arena.formats.base import Field
from arena.formats.duel import Duel
from arena.results.ratings import allow_for_schedule, bradley_terry, rank, rate
from arena.results.tally import Scorebook, Tally
from arena.stats import ELO_PER_NAT


class Pool(NamedTuple):
    bots: list[str]
    seatings: list[tuple[str, ...]]
    places: list[list[tuple[int, ...]]]
    """By deal and seating."""
    shuffles: bool

    def tally(self, deals, rng=None):
        """The round-robin over `deals`. With `rng` the bots swap names at every deal, which
        leaves copies of one bot exactly equal, whatever luck the pool had.
        """
        book = Scorebook(self.bots, len(self.seatings[0]))
        for number, deal in enumerate(deals):
            name = dict(zip(self.bots, rng.sample(self.bots, len(self.bots)) if rng else self.bots))
            for seating, places in zip(self.seatings, self.places[deal]):
                book.add(number, [name[bot] for bot in seating], places)
        return Tally(book, by_pairing=not self.shuffles)

    def tournament(self, format, rng, deals=1):
        """A two-seat format that pairs by results, with each of its deals drawn from the pool."""
        book, dealt = Scorebook(self.bots, 2), {}
        column = {seating: number for number, seating in enumerate(self.seatings)}

        def places(seating, rotation, deal):  # a format reads each game once
            game = dealt.setdefault(deal, rng.choice(self.places))[column[seating]]
            book.add(deal, seating, game)
            return game

        for _ in format.schedule(Field(self.bots, 2, deals, rng, adaptive=True, places=places)):
            pass
        return Tally(book)

    def draw(self, deals, rng):
        return rng.choices(range(len(self.places)), k=deals)

    def truth(self):
        return bradley_terry(self.tally(range(len(self.places))).points, 0) * ELO_PER_NAT


def play_pool(variant, bots, deals, rules=()):
    """A round-robin of shipped bots."""
    catalog = Catalog()
    variant = variant_from(catalog, variant, rules)
    players = [
        structs.replace(entrant_from(catalog, bot), name=f"{bot}-{i}") for i, bot in enumerate(bots)
    ]
    seatings, columns = [], []
    with Referee("none") as referee:
        for table in combinations(players, variant.rules.seats):
            for turn in range(len(table)):
                seated = table[turn:] + table[:turn]
                seating = Seating(range(len(seated)), "pool", turn, range(deals))
                games = referee.play(Batch(variant, seated, [seating])).games
                assert not any(game.faults for game in games)
                seatings.append(tuple(player.name for player in seated))
                columns.append([game.places for game in games])
    return Pool(
        [player.name for player in players], seatings, list(zip(*columns)), variant.rules.shuffles
    )


def ranking(tally, uneven=False):
    ratings = rate(tally.book.bots, [tally])
    if uneven:
        ratings = allow_for_schedule(ratings, tally.book.bots, [tally])
    return ratings, rank(ratings, ratings.groups[0])


def coverage(pool, deals, trials):
    """How often an interval holds the truth, and its width over the least that would do."""
    rng, truth = Random(deals), pool.truth()
    return fit_of([ranking(pool.tally(pool.draw(deals, rng))) for _ in range(trials)], truth)


def seat_coverage(pool, deals, trials):
    """How often the first seat's interval holds its true score, and how far it reaches."""
    rng, truth = Random(deals), pool.tally(range(len(pool.places))).seat_scores()[0][0]
    runs = [pool.tally(pool.draw(deals, rng)).seat_scores() for _ in range(trials)]
    scores, reaches = np.array(runs)[:, :, 0].T
    return np.mean(abs(scores - truth) <= reaches), reaches.mean()


def fit_of(runs, truth):
    covered = np.mean([(ranks.low <= truth) & (truth <= ranks.high) for _, ranks in runs])
    needed = 2 * np.quantile([abs(ratings.elo - truth) for ratings, _ in runs], 0.95, axis=0)
    width = np.mean([ranks.high - ranks.low for _, ranks in runs], axis=0)
    return covered, np.mean(width / needed)


def false_separations(copies, deals, trials):
    """The share of tournaments in which some copy is ranked surely ahead of another."""
    rng = Random(deals)
    runs = (ranking(copies.tally(copies.draw(deals, rng), rng)) for _ in range(trials))
    return np.mean([ranks.best.max() > 1 for _, ranks in runs])


def duels(pool, trials, *, equals, **options):
    """The results of duels between the pool's first two bots."""
    rng, bots = Random(1), pool.bots[:2]
    results = []
    for _ in range(trials):
        dealt = {}

        def places(seating, rotation, deal, dealt=dealt):
            if deal not in dealt:
                games = rng.choice(pool.places)[:2]
                dealt[deal] = games[::-1] if equals and rng.random() < 0.5 else games
            return dealt[deal][rotation]

        field = Field(bots, 2, 1, rng, adaptive=True, places=places)
        for _ in Duel(**options).schedule(field):
            pass
        results.append(field.outcome.details["duel"])
    return results
