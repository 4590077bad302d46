"""Leagues on paper: the real schedule and ratings, with deals drawn from a pool of real games."""

from collections import Counter, defaultdict
from random import Random

import numpy as np

from arena.league.pairing import Matchmaker
from arena.league.site import member
from arena.league.standings import ready
from arena.league.versions import Player
from arena.results.analysis import analyse
from arena.results.ratings import bradley_terry
from arena.results.tally import Counts, EvenTally, Sums
from arena.stats import ELO_PER_NAT, MEAN


def player(number, seconds=0.0, variants=("game",)):
    findings = "{" + ",".join(f'"{variant}":{{}}' for variant in variants) + "}"
    return Player(number, number, f"bot {number}", number, 1, "bot.py", "", findings, seconds)


def bookings(schedule):
    while booking := schedule.next():
        schedule.count(booking.variant, [p.id for p in booking.players], booking.deals)
        yield booking


def rated(bots, seats, tables):
    sources = dict.fromkeys(bots, "")
    return analyse([Counts(EvenTally(bots, seats, tables), defaultdict(Counter))], sources, True)[0]


def league_from(pool, deals, rng, newcomer_matches=None):
    """Its rows at rest; or else when a bot has been replaced, and has had so many matches."""
    seats, players = len(pool.seatings[0]), [player(i) for i in range(len(pool.bots))]
    booked = list(bookings(Matchmaker(players, {"game": seats}, deals, ())))
    if newcomer_matches is not None:
        new = rng.choice(players)
        booked = [booking for booking in booked if new not in booking.players]
        played = [("game", [p.id for p in b.players], b.deals) for b in booked]
        after = bookings(Matchmaker(players, {"game": seats}, deals, played))
        booked += [booking for _, booking in zip(range(newcomer_matches), after)]
    tables, counted = {}, ready([p.id for p in booking.players] for booking in booked)
    for booking in (b for b in booked if counted.issuperset(p.id for p in b.players)):
        table = tuple(pool.bots[id] for id in sorted(p.id for p in booking.players))
        first = pool.seatings.index(table)
        drawn = (rng.choice(pool.places)[first : first + seats] for _ in range(booking.deals))
        sums = Sums.of([[g[-turn:] + g[:-turn] for turn, g in enumerate(deal)] for deal in drawn])
        tables[table] = tables[table] + sums if table in tables else sums
    return rated([pool.bots[id] for id in sorted(counted)], seats, tables)


def coverage(pool, deals, trials, newcomer_matches=None):
    """How often a range holds the truth: over all bots, and for the one with the fewest games.
    Then the ranges' width, over the least that would do."""
    rng, points = Random(deals), pool.tally(range(len(pool.places))).points
    leagues = [league_from(pool, deals, rng, newcomer_matches) for _ in range(trials)]
    truth = {}
    for league in leagues:  # a rating is among the bots that are rated
        at = [pool.bots.index(row.bot) for row in league]
        elos = MEAN + bradley_terry(points[np.ix_(at, at)], 0) * ELO_PER_NAT
        truth.update(zip(map(id, league), elos))

    def holds(row):
        return row.elo_low <= truth[id(row)] <= row.elo_high

    rows = [row for league in leagues for row in league]
    fewest = [min(league, key=lambda row: (row.games, rng.random())) for league in leagues]
    needed = 2 * np.quantile([abs(row.elo - truth[id(row)]) for row in rows], 0.95)
    width = np.mean([row.elo_high - row.elo_low for row in rows]) / needed
    return np.mean(list(map(holds, rows))), np.mean(list(map(holds, fewest))), width


def verdicts(gain, trials, opponents=12, deals=100, looks=10):
    """What is first said of a version that wins `gain` more of its games, by a watchful member."""
    rng, said = Random(1), Counter()
    for trial in range(trials):
        chances = [rng.uniform(0.15, 0.8) for _ in range(opponents)]
        old, new = (
            {
                other: [sum(rng.random() < p + more for _ in "ab") / 2 for _ in range(deals)]
                for other, p in enumerate(chances)
            }
            for more in (0, gain)
        )
        so_far = ({o: s[: deals * n // looks] for o, s in new.items()} for n in range(1, looks + 1))
        found = (member.compare(old, part, trial).better for part in so_far)
        said[next((better for better in found if better is not None), None)] += 1
    return said
