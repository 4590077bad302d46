"""Tournaments on paper: the real formats and standings, with deals drawn from a bank."""

from collections import Counter, defaultdict
from functools import cache
from itertools import combinations
from random import Random
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from ratings.banks import Bank

from arena.formats.base import Field, Outcome
from arena.league.pairing import Matchmaker
from arena.league.standings import ready
from arena.league.versions import Player
from arena.results.ratings import bradley_terry
from arena.results.scorebook import Block, LogTally
from arena.results.scoring import VariantGames, standings_of
from arena.results.tally import Counts, EvenTally, Sums, Tables
from arena.stats import ELO_PER_NAT, MEAN


class Entrants(NamedTuple):
    bank: Bank
    kinds: np.ndarray
    rank_by: str = "wins"

    @classmethod
    def of(cls, bank, size, kinds=None):
        """`size` bots, of each of the kinds in turn."""
        return cls(bank, np.resize(kinds or range(len(bank.tables)), size))

    @property
    def bots(self):
        return [f"b{number:03}" for number in range(len(self.kinds))]

    def truth(self, bots, self_play=False, challengers=()):
        """What an endless round-robin would give, or an endless gauntlet of the `challengers`.

        By wins it is the Elo above the bots' mean.
        """
        kinds, seats = self.kinds[[int(bot[1:]) for bot in bots]], self.bank.seats
        numbers = range(len(bots))
        tables = [*combinations(numbers, seats), *[(bot,) * seats for bot in numbers] * self_play]
        tables = np.array(tables)
        if challengers:
            tables = tables[np.isin(bots, challengers)[tables].sum(axis=1) == 1]
        took, points = self.bank.for_ever(kinds, tables)
        return {"wins": bradley_terry(took * 1e6) * ELO_PER_NAT, "points": points}

    def play(self, tables, rng, cards=None):
        """A deal at each of `tables`: the places and the points, by deal, rotation and bot."""
        points = self.bank.draw(self.kinds[tables], rng, cards)
        return 1 + (points[..., None] < points[..., None, :]).sum(axis=3), points.astype(float)


def tournament(entrants, format, deals, rng, *, shared=False):
    """One tournament's standings. With `shared`, all tables have the same cards."""
    bots, seats, match = entrants.bots, entrants.bank.seats, entrants.bank.match
    number, played, rounds = {bot: i for i, bot in enumerate(bots)}, {}, []
    seatings = (np.arange(seats)[:, None] + np.arange(seats)) % seats

    def places(seating, rotation, deal):
        return tuple(played[deal][0][rotation])

    def game_points(rotation, deal):
        return played[deal][1][rotation]

    lots, order = Random(rng.random()), rng.permutation(bots).tolist()
    field = Field(order, seats, deals, lots, adaptive=format.adaptive, places=places, match=match)
    field.game_points = game_points if entrants.rank_by == "points" else None
    for pairings in format.schedule(field):
        tables = [[number[bot] for bot in pairing.bots] for pairing in pairings]
        tables = np.repeat(tables, [len(pairing.deals) for pairing in pairings], axis=0)
        deal = np.concatenate([pairing.deals for pairing in pairings])
        cards = rng.integers(entrants.bank.points.shape[1], size=deals)[deal] if shared else None
        by_bot = entrants.play(tables, rng, cards)
        by_seat, points = (np.take_along_axis(of, seatings[None], axis=2) for of in by_bot)
        if format.adaptive:
            played.update(zip(deal.tolist(), zip(by_seat.tolist(), points.tolist())))
        rounds.append((deal, tables[:, seatings], by_seat, points))
    deal, *columns = map(np.concatenate, zip(*rounds))
    block = Block(deal.repeat(seats) // match, *(of.reshape(-1, seats) for of in columns))
    is_first = np.arange(len(block.deal)) % seats == 0  # a bot meets itself in one rotation only
    block = Block(*(of[is_first | (block.bots[:, 0] != block.bots[:, 1])] for of in block))
    tally = LogTally(bots, seats, lambda: [block], match, shared)
    return _standings(tally, format.name, field.outcome, entrants.rank_by, format.adaptive)


def _standings(tally, format, outcome, rank_by, adaptive=False):
    bots, counts = tally.bots, Counts(tally, defaultdict(Counter))
    variant = VariantGames(bots, lambda _: counts, outcome, finished=True, rank_by=rank_by)
    return standings_of("", format, {"game": variant}, dict.fromkeys(bots, ""), adaptive=adaptive)


def player(number, seconds=0.0, variants=("game",)):
    findings = "{" + ",".join(f'"{variant}":{{}}' for variant in variants) + "}"
    return Player(number, number, f"bot {number}", number, 1, "bot.py", "", findings, seconds)


def bookings(schedule):
    while booking := schedule.next():
        schedule.count(booking.variant, [p.id for p in booking.players], booking.deals)
        yield booking


@cache
def _league_tables(size, seats, match, deals, newcomer_matches):
    """The deals of each table that counts. The schedule never looks at a result."""
    players = [player(number) for number in range(size)]

    def booked(played):
        played = [("game", *each) for each in played]
        schedule = Matchmaker(players, {"game": seats}, deals, played, {"game": match})
        return [(tuple(sorted(p.id for p in b.players)), b.deals) for b in bookings(schedule)]

    matches = booked([])
    if newcomer_matches is not None:
        matches = [match for match in matches if size - 1 not in match[0]]
        matches += booked(matches)[:newcomer_matches]
    tables, counted = Counter(), ready(table for table, _ in matches)
    for table, number in matches:
        tables[table] += number * counted.issuperset(table)
    return +tables


def league(entrants, deals, rng, newcomer_matches=None):
    """A league's standings at rest; or else when one bot is new, and has had so many matches."""
    bots, seats, match = entrants.bots, entrants.bank.seats, entrants.bank.match
    tables = _league_tables(len(bots), seats, match, deals, newcomer_matches)
    who = rng.permutation(len(bots))[list(tables)]
    seated = np.repeat(who, list(tables.values()), axis=0)
    places, points = (of.reshape(-1, seats) for of in entrants.play(seated, rng))
    # A tally of the games has the sums that a league stores, and is far quicker to make.
    observation = np.arange(len(places)) // (seats * match)
    games = Block(observation, seated.repeat(seats, axis=0), places, points)
    summed = Tables.of({}, seats).merged(games.by_table()[0])
    columns = (of.reshape(len(of), -1).tolist() for of in summed[3:])
    sums = {
        tuple(bots[i] for i in at): Sums(number, *own)
        for at, number, *own in zip(summed.bots.tolist(), summed.deals.tolist(), *columns)
    }
    tally = EvenTally(sorted(set().union(*sums)), seats, sums, match)
    return _standings(tally, "league", Outcome(), entrants.rank_by)


class Honesty(NamedTuple):
    covered: float
    """The share of ranges that held the truth."""
    newest: float
    """The same, for the bot with the fewest games."""
    misranked: float
    """The share of tournaments in which a rank range ruled out a bot's true place. Equal bots
    have all of their places, so to tell them apart is to misrank them."""
    width: float
    """Over that of the narrowest margins about each rating that, with hindsight, held 95%."""
    reach: float
    """Half a range's width."""


def measure(entrants, draw, trials, self_play=False):
    """Judge the standings that `draw` gives, so many times over."""
    return judge(entrants, tables_of(draw, trials), entrants.rank_by, self_play)


def tables_of(draw, trials):
    """The rows of so many standings, by name, each with the challengers of its gauntlet."""
    return [
        (
            sorted(standings.variants["game"], key=lambda row: row.bot),
            tuple(standings.analysis["game"].outcome.details.get("challengers", ())),
        )
        for standings in (draw() for _ in range(trials))
    ]


def judge(entrants, tables, by, self_play=False):
    """Judge the ranges of Elo or of points, and the rank ranges if they go `by` the same.

    The truth is a round-robin's, but for a gauntlet's rank ranges: those are against its field.
    """
    truth_of = cache(entrants.truth)
    held, newest, misranked, errors, widths = [], [], [], defaultdict(list), []
    for rows, challengers in tables:
        bots = tuple(row.bot for row in rows)
        merits = [replace(row, rank_by=by).merit for row in rows]
        value, low, high = np.array([(m.value, m.low, m.high) for m in merits]).T
        bound, truth = np.array([m.bound or "" for m in merits]), truth_of(bots, self_play)[by]
        if by == "wins":  # a rating that is only a bound says nothing of where the mean is
            offsets = (value - truth)[bound == ""]
            truth = truth + (offsets.mean() if len(offsets) > 1 else MEAN)
        holds = ((bound == "upper") | (low <= truth)) & ((bound == "lower") | (truth <= high))
        games, best, worst = np.array([(r.games, r.rank_best, r.rank_worst) for r in rows]).T
        held.append(holds.mean())
        newest.append(holds[games == games.min()].mean())
        order = truth_of(bots, self_play, challengers)[by]
        gaps = order - order[:, None]
        wrong = (best > 1 + (gaps > 1e-3).sum(axis=1)) | (worst < (gaps > -1e-3).sum(axis=1))
        misranked.append(rows[0].rank_by == by and wrong.any())
        for i in np.flatnonzero(bound == ""):
            errors[bots[i]].append(abs(value[i] - truth[i]))
            widths.append(high[i] - low[i])
    needed = sum(2 * np.quantile(own, 0.95) * len(own) for own in errors.values())
    figures = np.mean(held), np.mean(newest), np.mean(misranked), sum(widths) / needed
    return Honesty(*map(float, figures), float(np.mean(widths) / 2))
