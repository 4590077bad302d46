"""The `elo` ladder: a budget of deals, spent where the order is least sure."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, pairwise, permutations
from math import comb, fsum
from typing import Annotated, ClassVar

from msgspec import Meta

from arena.formats.base import (
    Field,
    Format,
    Pairing,
    Places,
    Seating,
    balanced_tables,
    drawn,
    in_whole_matches,
    seated,
)
from arena.stats import MEAN, classic_update, half_points

_ROUNDS = 40
_WORTHWHILE_DEALS = 10  # fewer would spend more on starting the bots than on playing
_WARM_UP_SHARE = 3
_FEW_TABLES = 120  # so few are all played, however briefly, which shows up any circle
_BY_LOT_EVERY = 5
_COURSE_STEPS = 100


class Ladder(Format, frozen=True, kw_only=True):
    """After a balanced warm-up, bots meet their neighbours in rating until the budget is spent."""

    name: ClassVar[str] = "elo"
    adaptive: ClassVar[bool] = True

    budget: Annotated[int, Meta(ge=1, le=100_000_000)] | None = None
    """Deals for each variant. By default the config's `deals` for each bot."""
    k_factor: Annotated[float, Meta(gt=0, le=1000)] = 24.0
    """The most that one game can move a running rating."""

    def most_deals(self, field: Field) -> int:
        return in_whole_matches(self.budget or 0, field.match) or field.deals * len(field.bots)

    def check(self, field: Field) -> None:
        least = min(len(field.bots), comb(len(field.bots), field.seats)) * field.match
        if self.most_deals(field) < least:
            raise ValueError(
                f"a budget of {self.budget} cannot seat {len(field.bots)} bots equally often; "
                f"give it at least {least} deals"
            )

    def schedule(self, field: Field) -> Iterator[Sequence[Pairing]]:
        bots, left = sorted(field.bots), self.most_deals(field)
        at_once = max(2, len(bots) // field.seats)
        step = max(_WORTHWHILE_DEALS, left // (at_once * _ROUNDS))
        step = in_whole_matches(max(1, min(step, left // (2 * len(bots)))), field.match)
        course = _Course(field, self.k_factor, left)
        strengths = _Strengths(bots, field.seats)
        field.outcome.notes.append(
            f"Running is the classic Elo update with K = {self.k_factor:g}, game by game. "
            "Elo is fitted to all the games at once, and decides the order."
        )

        warm_up = left // _WARM_UP_SHARE
        most, possible = max(len(bots), warm_up // step), comb(len(bots), field.seats)
        if possible <= min(warm_up // field.match, _FEW_TABLES):
            most = max(most, possible)
        tables = balanced_tables(bots, field.seats, most, field.rng)
        each = max(1, warm_up // len(tables) // field.match) * field.match
        pairings = [field.pair(seated(table, field.secret), each) for table in tables]
        turn = count(1)
        while pairings:
            yield pairings
            results: Counter[tuple[Seating, Places]] = Counter()
            for pairing in pairings:
                left -= len(pairing.deals)
                for game in field.games(pairing):
                    course.add(*game)
                    results[game] += 1
            course.publish()
            strengths.learn(results)
            pairings = []
            for spent in range(0, min(left, at_once * step), step):
                by_lot = next(turn) % _BY_LOT_EVERY == 0
                table = drawn(bots, field.seats, field.rng) if by_lot else strengths.least_sure()
                strengths.expect(table, step)
                pairings.append(
                    field.pair(seated(tuple(table), field.secret), min(step, left - spent))
                )


class _Course:
    """The running ratings, noted at even steps."""

    def __init__(self, field: Field, k_factor: float, budget: int) -> None:
        self._field = field
        self._k_factor = k_factor
        self._ratings = dict.fromkeys(sorted(field.bots), MEAN)
        self._games = 0
        self._last = budget * field.seats
        self._every = -(-budget // _COURSE_STEPS) * field.seats
        self._deals = [0]
        self._lines = {bot: [MEAN] for bot in self._ratings}
        field.outcome.details["course"] = {"deals": self._deals, "ratings": self._lines}

    def add(self, seating: Seating, places: Places) -> None:
        classic_update(self._ratings, seating, places, self._k_factor)
        self._games += 1
        if self._games % self._every == 0 or self._games == self._last:
            self._deals.append(self._games // self._field.seats)
            for bot, rating in self._ratings.items():
                self._lines[bot].append(round(rating, 1))

    def publish(self) -> None:
        running = {bot: float(round(rating)) for bot, rating in self._ratings.items()}
        self._field.outcome.columns["Running"] = running


class _Strengths:
    """A rough Bradley-Terry fit to pair by, for a running rating is mostly its last few games.

    It uses only the four operations and exact sums, which give the same bits on every machine.
    """

    def __init__(self, bots: Sequence[str], seats: int) -> None:
        self._seats = seats
        self._odds = dict.fromkeys(bots, 1.0)
        self._took: dict[str, dict[str, float]] = {bot: {} for bot in bots}
        self._drawn: defaultdict[tuple[str, str], float] = defaultdict(float)
        self._knowledge = dict.fromkeys(bots, 1.0)
        self._order = list(bots)

    def learn(self, results: Counter[tuple[Seating, Places]]) -> None:
        for (seating, places), times in results.items():
            for (bot, place), (other, rival) in permutations(zip(seating, places), 2):
                points = times * half_points((place, rival), 0) / (2 * (self._seats - 1))
                self._took[bot][other] = self._took[bot].get(other, 0.0) + points
                if place == rival:
                    self._drawn[bot, other] += 2 * points
        odds, took = self._odds, self._took
        for _ in range(4):  # Newman's iteration, carrying on from the last round's fit
            for bot, own in odds.items():
                won = lost = 1 / (own + 1)  # one win and one loss against an average bot
                for other, points in took[bot].items():
                    both = own + odds[other]
                    won += points * odds[other] / both
                    lost += took[other][bot] / both
                odds[bot] = won / lost
        for bot in odds:
            self._knowledge[bot] = 0.25 + fsum(
                (points + took[other][bot]) * self._evenness(bot, other)
                for other, points in took[bot].items()
            )
        self._order.sort(key=odds.__getitem__)

    def least_sure(self) -> list[str]:
        """The run of neighbours whose order is most in doubt."""
        doubts = [self._doubt(bot, other) for bot, other in pairwise(self._order)]
        starts = range(len(self._order) - self._seats + 1)
        start = max(starts, key=lambda i: fsum(doubts[i : i + self._seats - 1]))
        return self._order[start : start + self._seats]

    def expect(self, table: Sequence[str], deals: int) -> None:
        """Count on what a pairing will teach, so that one round does not all go the same way."""
        for bot, other in permutations(table, 2):
            games = deals * self._seats / (self._seats - 1)
            self._knowledge[bot] += games * self._evenness(bot, other)

    def _evenness(self, bot: str, other: str) -> float:
        both = self._odds[bot] + self._odds[other]
        return self._odds[bot] / both * self._odds[other] / both

    def _doubt(self, bot: str, other: str) -> float:
        """Great for a gap that is small beside its error. It fades with the error, so that two
        equal bots cannot take the whole budget, and for games that are all won or all drawn.
        """
        evenness = self._evenness(bot, other)
        squared_gap = max(0.0, 1 / evenness - 4)  # of the log-odds if small, and far more if large
        variance = 1 / self._knowledge[bot] + 1 / self._knowledge[other]
        games = self._took[bot].get(other, 0.0) + self._took[other].get(bot, 0.0)
        decisive = 1 - self._drawn.get((bot, other), 0.0) / (games + 1)
        return evenness * decisive * variance * variance * variance / (variance + squared_gap)
