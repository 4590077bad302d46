"""Two bots play until it is known which is better."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product
from math import fsum
from typing import Annotated, ClassVar, Literal

from msgspec import Meta, Struct, to_builtins

from arena.formats.base import Field, Format, Outcome, Pairing, in_whole_matches, need_two_seats
from arena.stats import (
    ELO_STEPS,
    ENOUGH,
    betting_evidence,
    elo_lead,
    margin_evidence,
    score_range,
    summarise,
)
from arena.text import count

DuelVerdict = Literal["better", "worse", "short", "undecided"]

BUDGET = 10_000
MAX_MARGIN = 800

_FIRST_ROUND = 20
_LARGEST_ROUND = 2000
_LARGEST_PAIRING = 250
_ALL_LEVEL = 300  # by now, bots that differ on one deal in 100 have shown it 19 times in 20


class DuelResult(Struct):
    """The `duel` in the outcome's details. Every figure is the first bot's."""

    bots: tuple[str, str]
    verdict: DuelVerdict
    sentence: str
    margin: float | None
    deals: int
    counts: list[int]
    """Deals by its points from the two games: 0, a half, 1, one and a half, 2.

    With `match`, they are pairs of matches, and the list runs on to the points of all their games.
    """
    score: float
    score_low: float
    score_high: float
    elo: float
    elo_low: float
    elo_high: float
    repeated: bool = False
    """Whether every deal gave the same two games."""
    match: int = 1
    lead: float | None = None
    """In a duel by points, its mean for a game less its rival's. The verdict then goes by this."""
    lead_low: float = 0
    lead_high: float = 0

    def lead_range(self, bot: str, by_points: bool = False) -> tuple[float, float]:
        """The 95% range of either bot's lead over the other, in Elo or in points."""
        low, high = (self.lead_low, self.lead_high) if by_points else (self.elo_low, self.elo_high)
        return (low, high) if bot == self.bots[0] else (-high, -low)

    def withdraw(self) -> None:
        """Claim no more than two games show, since every deal was those two again."""
        self.repeated, self.verdict = True, "undecided"
        self.score_low, self.score_high = 0.0, 1.0
        self.elo_low, self.elo_high = round(elo_lead(0), 3), round(elo_lead(1), 3)
        same, two = (
            ("over and over", "2 matches") if self.match > 1 else ("on every deal", "2 games")
        )
        self.sentence = (
            f"Undecided: {' and '.join(self.bots)} played the same {two} {same}, and {two} "
            "cannot show which is better. Duel each against a bot that uses luck, such as random."
        )

    def tell(self, outcome: Outcome) -> None:
        """Put this in `outcome`, in place of any earlier result."""
        outcome.details["duel"] = to_builtins(self)
        outcome.verdict = self.sentence
        outcome.notes = []
        if self.deals and not self.repeated:
            truth = f"score of {self.bots[0]} is from {self.score_low:.1%} to {self.score_high:.1%}"
            if self.lead is not None:
                low, high = f"{self.lead_low:+z,.2f}", f"{self.lead_high:+z,.2f}"
                truth = f"lead of {self.bots[0]} is from {low} to {high} points"
            outcome.notes.append(
                f"The true {truth} (95% range). Go by the ranges: a duel stops when one bot is "
                "well ahead, which flatters its score."
            )


class _Wins:
    """The first bot's results, and what they show. An observation is a deal, or a match's deals."""

    unit = "Elo"

    def __init__(self, field: Field, margin: float | None) -> None:
        self.field, self.margin = field, margin
        self.counts: Counter[float] = Counter()

    @property
    def deals(self) -> int:
        return self.counts.total() * self.field.match

    def add(self, observation: Pairing) -> None:
        points = self.field.points(observation)[observation.bots[0]]
        self.counts[points / (2 * self.field.match)] += 1

    def is_stuck(self) -> bool:
        """Level deals do in the end settle a margin, unless it is finer than the test can see."""
        is_level = self.counts[0.5] == self.counts.total() >= _ALL_LEVEL
        return is_level and abs(self.margin or 0) < min(ELO_STEPS)

    def shows(self, side: int, margin: float | None) -> bool:
        """Whether its lead is surely above the margin (`side` 1), or below it (-1)."""
        if margin is None:
            return betting_evidence(self.counts, side) >= ENOUGH
        return margin_evidence(self.counts, margin, side) >= ENOUGH

    def verdict(self) -> DuelVerdict:
        if self.shows(1, self.margin):
            return "better"
        if not self.shows(-1, self.margin):
            return "undecided"
        return "worse" if (self.margin or 0) <= 0 or self.shows(-1, None) else "short"

    def result(self, verdict: DuelVerdict, sentence: str) -> DuelResult:
        (one, other), most = self.field.bots, 4 * self.field.match
        summary = summarise(self.counts)
        low, high = score_range(self.counts)
        return DuelResult(
            (one, other),
            verdict,
            sentence,
            self.margin,
            self.deals,
            [self.counts[halves / most] for halves in range(most + 1)],
            score=round(summary.score, 6),
            score_low=round(low, 6),
            score_high=round(high, 6),
            elo=round(summary.elo, 3),
            elo_low=round(elo_lead(low), 3),
            elo_high=round(elo_lead(high), 3),
            match=self.field.match,
        )


class _Points(_Wins):
    """The same bets, on its lead in points. Those have no known bounds, so it is allowed that a
    deal to come may be lost by as much as the games so far span, from 0 to the highest points.
    """

    unit = "points"

    def __init__(self, field: Field, margin: float | None) -> None:
        super().__init__(field, margin)
        self._leads: Counter[float] = Counter()
        self._total = self._least = self._most = 0.0

    def add(self, observation: Pairing) -> None:
        super().add(observation)
        assert self.field.game_points
        leads = []
        for deal, seat in product(observation.deals, range(2)):  # its seat is the rotation
            points = self.field.game_points(seat, deal)
            self._least, self._most = min(self._least, *points), max(self._most, *points)
            leads.append(points[seat] - points[1 - seat])
        lead = fsum(leads) / len(leads)
        self._total += lead
        self._leads[float(f"{lead:.3g}")] += 1  # the bets take time for each different lead

    def is_stuck(self) -> bool:
        return self._leads[0] == self._leads.total() >= _ALL_LEVEL and not self.margin

    def shows(self, side: int, margin: float | None) -> bool:
        return betting_evidence(self._shares(), side, self._share(margin or 0)) >= ENOUGH

    def result(self, verdict: DuelVerdict, sentence: str) -> DuelResult:
        result = super().result(verdict, sentence)
        ends = [(2 * share - 1) * self._span for share in score_range(self._shares())]
        result.lead = round(self._total / max(self._leads.total(), 1), 6) + 0.0
        result.lead_low, result.lead_high = (round(end, 6) for end in ends)
        return result

    @property
    def _span(self) -> float:
        return max(self._most - self._least, 2 * abs(self.margin or 0)) or 1

    def _share(self, lead: float) -> float:
        return min(max(0.5 + lead / (2 * self._span), 0), 1)

    def _shares(self) -> Counter[float]:
        shares: Counter[float] = Counter()
        for lead, times in self._leads.items():
            shares[self._share(lead)] += times
        return shares


class Duel(Format, frozen=True, kw_only=True):
    """Two bots play until the first is shown better or worse, or the budget is spent."""

    name: ClassVar[str] = "duel"
    adaptive: ClassVar[bool] = True

    budget: Annotated[int, Meta(ge=1, le=100_000_000)] = BUDGET
    """The most deals to play."""
    margin: Annotated[float, Meta(ge=-MAX_MARGIN, le=MAX_MARGIN)] | None = None
    """Ask whether the first bot is better by at least this many Elo, or else points."""

    def check(self, field: Field) -> None:
        need_two_seats(self.name, field)
        if len(field.bots) != 2:
            raise ValueError(f"a duel is between two bots, not {len(field.bots)}")

    def most_deals(self, field: Field) -> int:
        return in_whole_matches(self.budget, field.match)

    def schedule(self, field: Field) -> Iterator[Sequence[Pairing]]:
        seen = (_Points if field.game_points else _Wins)(field, self.margin)
        match, largest = field.match, in_whole_matches(_LARGEST_PAIRING, field.match)
        verdict: DuelVerdict = "undecided"
        while verdict == "undecided" and not seen.is_stuck():
            # Rounds grow by a quarter, so little is played beyond what the verdict needed.
            left = self.most_deals(field) - seen.deals
            deals = min(max(_FIRST_ROUND, seen.deals // 4), _LARGEST_ROUND, left)
            if not deals:
                break
            sizes = [min(largest, deals - i) for i in range(0, deals, largest)]
            pairings = [field.pair(field.bots, size) for size in sizes]
            # What a reader is told who finds the run unfinished.
            so_far = f"Undecided so far, after {count(seen.deals, 'deal')}."
            seen.result(verdict, so_far).tell(field.outcome)
            yield pairings
            for pairing in pairings:
                for deal in pairing.deals[::match]:
                    seen.add(Pairing(pairing.bots, range(deal, deal + match)))
            verdict = seen.verdict()
        seen.result(verdict, self._sentence(seen, verdict)).tell(field.outcome)

    def _sentence(self, seen: _Wins, verdict: DuelVerdict) -> str:
        (one, other), margin, deals = seen.field.bots, self.margin or 0, count(seen.deals, "deal")
        gap = f"{abs(margin):g} {seen.unit}"
        if margin < 0:
            claim = f"no more than {gap} worse than {other}"
        else:
            claim = f"better than {other}" + (f" by at least {gap}" if margin else "")
        if verdict == "better":
            return f"{one} is {claim}."
        if verdict == "short":
            return f"{one} is not {claim}."
        if verdict == "worse":
            by = f" by more than {gap}" if margin < 0 else ""
            return f"{one} is worse than {other}{by}."
        if seen.deals < self.budget:
            level = f"Undecided: {one} and {other} came out level on every one of {deals}."
            fine = f" That settles only a margin of {-min(ELO_STEPS)} or below."
            return level + fine * (self.margin is not None and seen.unit == "Elo")
        return f"Undecided: the budget of {deals} did not show whether {one} is {claim}."
