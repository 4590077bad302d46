"""Tournaments on paper: the real formats and standings, with deals drawn from a bank."""

from collections import Counter, defaultdict
from functools import cache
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
from arena.results.scoring import VariantGames, standings_of
from arena.results.tally import Block, Counts, EvenTally, Sums, Tally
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

    def truth(self, bots, self_play=False):
        """The points, or the Elo above their mean, that an endless round-robin would give."""
        kinds = self.kinds[[int(bot[1:]) for bot in bots]]
        if self.rank_by == "points":
            return self.bank.mean_points(kinds, self_play)
        return bradley_terry(self.bank.round_robin(kinds), 0) * ELO_PER_NAT

    def play(self, tables, rng, cards=None):
        """A deal at each of `tables`: the places and the points, by deal, rotation and bot."""
        points = self.bank.draw(self.kinds[tables], rng, cards)
        return 1 + (points[..., None] < points[..., None, :]).sum(axis=3), points.astype(float)


class Book(NamedTuple):
    """A `Scorebook` that is already in one block."""

    bots: list[str]
    seats: int
    block: Block

    def blocks(self):
        return [self.block]


def tournament(entrants, format, deals, rng, *, shared=False):
    """One tournament's standings. With `shared`, all tables have the same cards."""
    bots, seats = entrants.bots, entrants.bank.seats
    number, played, rounds = {bot: i for i, bot in enumerate(bots)}, {}, []
    seatings = (np.arange(seats)[:, None] + np.arange(seats)) % seats

    def places(seating, rotation, deal):
        return tuple(played[deal][rotation])

    lots, order = Random(rng.random()), rng.permutation(bots).tolist()
    field = Field(order, seats, deals, lots, adaptive=format.adaptive, places=places)
    for pairings in format.schedule(field):
        tables = [[number[bot] for bot in pairing.bots] for pairing in pairings]
        tables = np.repeat(tables, [len(pairing.deals) for pairing in pairings], axis=0)
        deal = np.concatenate([pairing.deals for pairing in pairings])
        cards = rng.integers(entrants.bank.points.shape[1], size=deals)[deal] if shared else None
        by_bot = entrants.play(tables, rng, cards)
        by_seat, points = (np.take_along_axis(of, seatings[None], axis=2) for of in by_bot)
        if format.adaptive:
            played.update(zip(deal.tolist(), by_seat.tolist()))
        rounds.append((deal, tables[:, seatings], by_seat, points))
    deal, *columns = map(np.concatenate, zip(*rounds))
    block = Block(deal.max() + 1, deal.repeat(seats), *(of.reshape(-1, seats) for of in columns))
    is_first = np.arange(len(block.deal)) % seats == 0  # a bot meets itself in one rotation only
    block = block.only(is_first | (block.bots[:, 0] != block.bots[:, 1]))
    tally = Tally(Book(bots, seats, block), by_pairing=not shared)
    return _standings(tally, format.name, field.outcome, entrants.rank_by, format.adaptive)


def _standings(tally, format, outcome, rank_by, adaptive=False):
    bots, counts = tally.book.bots, Counts(tally, defaultdict(Counter))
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
def _league_tables(size, seats, deals, newcomer_matches):
    """The deals of each table that counts. The schedule never looks at a result."""
    players = [player(number) for number in range(size)]

    def booked(played):
        schedule = Matchmaker(players, {"game": seats}, deals, [("game", *each) for each in played])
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
    bots, seats = entrants.bots, entrants.bank.seats
    tables = _league_tables(len(bots), seats, deals, newcomer_matches)
    who = rng.permutation(len(bots))[list(tables)]
    played = entrants.play(np.repeat(who, list(tables.values()), axis=0), rng)
    by_table = (np.split(of, np.cumsum(list(tables.values()))[:-1]) for of in played)
    sums = {
        tuple(bots[i] for i in at): Sums.of(
            places.tolist(), points.tolist() if entrants.rank_by == "points" else ()
        )
        for at, places, points in zip(who, *by_table)
    }
    tally = EvenTally(sorted(set().union(*sums)), seats, sums)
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
    truth_of = cache(entrants.truth)
    held, newest, misranked, errors, widths = [], [], [], defaultdict(list), defaultdict(list)
    for _ in range(trials):
        rows = sorted(draw().variants["game"], key=lambda row: row.bot)
        truth = truth_of(tuple(row.bot for row in rows), self_play)
        if entrants.rank_by == "wins":
            # A rating that is only a bound says nothing of where the mean is.
            offsets = [row.elo - true for row, true in zip(rows, truth) if not row.bound]
            truth = truth + (np.mean(offsets) if len(offsets) > 1 else MEAN)
        holds, wrong = {}, False
        for row, true in zip(rows, truth):
            merit = replace(row, rank_by=entrants.rank_by).merit
            above = merit.bound == "upper" or merit.low <= true
            holds[row.bot] = above and (merit.bound == "lower" or true <= merit.high)
            if row.rank_by == entrants.rank_by:  # a format that needs a winner ranks by wins
                wrong |= row.rank_best > 1 + (truth > true + 1e-3).sum()
                wrong |= row.rank_worst < (truth > true - 1e-3).sum()
            if not merit.bound:
                errors[row.bot].append(abs(merit.value - true))
                widths[row.bot].append(merit.high - merit.low)
        fewest = min(row.games for row in rows)
        held.append(np.mean(list(holds.values())))
        newest.append(np.mean([holds[row.bot] for row in rows if row.games == fewest]))
        misranked.append(wrong)
    needed = sum(2 * np.quantile(own, 0.95) * len(own) for own in errors.values())
    widths = np.concatenate(list(widths.values()))
    figures = np.mean(held), np.mean(newest), np.mean(misranked), widths.sum() / needed
    return Honesty(*map(float, figures), float(widths.mean() / 2))
