"""Two bots play until it is known which is better."""

from collections import Counter
from collections.abc import Iterator, Sequence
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

    def lead_range(self, bot: str) -> tuple[float, float]:
        """The 95% range of either bot's lead over the other, in Elo."""
        if bot == self.bots[0]:
            return self.elo_low, self.elo_high
        return -self.elo_high, -self.elo_low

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
            outcome.notes.append(
                f"The true score of {self.bots[0]} is from {self.score_low:.1%} to "
                f"{self.score_high:.1%} (95% range). Go by the ranges: a duel stops when one bot "
                "is well ahead, which flatters its score."
            )


class Duel(Format, frozen=True, kw_only=True):
    """Two bots play until the first is shown better or worse, or the budget is spent."""

    name: ClassVar[str] = "duel"
    adaptive: ClassVar[bool] = True

    budget: Annotated[int, Meta(ge=1, le=100_000_000)] = BUDGET
    """The most deals to play."""
    margin: Annotated[float, Meta(ge=-MAX_MARGIN, le=MAX_MARGIN)] | None = None
    """Ask whether the first bot is better by at least this many Elo."""

    def check(self, field: Field) -> None:
        need_two_seats(self.name, field)
        if len(field.bots) != 2:
            raise ValueError(f"a duel is between two bots, not {len(field.bots)}")

    def most_deals(self, field: Field) -> int:
        return in_whole_matches(self.budget, field.match)

    def schedule(self, field: Field) -> Iterator[Sequence[Pairing]]:
        counts: Counter[float] = Counter()  # of deals, or of as many as make a match
        match, largest = field.match, in_whole_matches(_LARGEST_PAIRING, field.match)
        verdict: DuelVerdict = "undecided"
        while verdict == "undecided" and (deals := self._next_round(field, counts)):
            sizes = [min(largest, deals - i) for i in range(0, deals, largest)]
            pairings = [field.pair(field.bots, size) for size in sizes]
            # What a reader is told who finds the run unfinished.
            so_far = f"Undecided so far, after {count(counts.total() * match, 'deal')}."
            self._result(field, counts, verdict, so_far).tell(field.outcome)
            yield pairings
            for pairing in pairings:
                for deal in pairing.deals[::match]:
                    points = field.points(Pairing(pairing.bots, range(deal, deal + match)))
                    counts[points[field.bots[0]] / (2 * match)] += 1
            verdict = self._verdict(counts)
        sentence = self._sentence(field, counts.total() * match, verdict)
        self._result(field, counts, verdict, sentence).tell(field.outcome)

    def _next_round(self, field: Field, counts: Counter[float]) -> int:
        """Rounds grow by a quarter, so little is played beyond what the verdict needed."""
        played = counts.total() * field.match
        # Level deals do in the end settle a margin, unless it is finer than the test can see.
        if abs(self.margin or 0) < min(ELO_STEPS) and counts[0.5] == counts.total() >= _ALL_LEVEL:
            return 0
        deals = min(max(_FIRST_ROUND, played // 4), _LARGEST_ROUND, self.most_deals(field) - played)
        return in_whole_matches(deals, field.match)

    def _verdict(self, counts: Counter[float]) -> DuelVerdict:
        if self.margin is None:
            if betting_evidence(counts, 1) >= ENOUGH:
                return "better"
            return "worse" if betting_evidence(counts, -1) >= ENOUGH else "undecided"
        if margin_evidence(counts, self.margin, 1) >= ENOUGH:
            return "better"
        if margin_evidence(counts, self.margin, -1) < ENOUGH:
            return "undecided"
        worse = self.margin <= 0 or betting_evidence(counts, -1) >= ENOUGH
        return "worse" if worse else "short"

    def _result(
        self, field: Field, counts: Counter[float], verdict: DuelVerdict, sentence: str
    ) -> DuelResult:
        (one, other), most = field.bots, 4 * field.match
        summary = summarise(counts)
        low, high = score_range(counts)
        return DuelResult(
            (one, other),
            verdict,
            sentence,
            self.margin,
            summary.deals * field.match,
            [counts[halves / most] for halves in range(most + 1)],
            score=round(summary.score, 6),
            score_low=round(low, 6),
            score_high=round(high, 6),
            elo=round(summary.elo, 3),
            elo_low=round(elo_lead(low), 3),
            elo_high=round(elo_lead(high), 3),
            match=field.match,
        )

    def _sentence(self, field: Field, played: int, verdict: DuelVerdict) -> str:
        (one, other), margin, deals = field.bots, self.margin or 0, count(played, "deal")
        if margin < 0:
            claim = f"no more than {-margin:g} Elo worse than {other}"
        else:
            claim = f"better than {other}" + (f" by at least {margin:g} Elo" if margin else "")
        if verdict == "better":
            return f"{one} is {claim}."
        if verdict == "short":
            return f"{one} is not {claim}."
        if verdict == "worse":
            by = f" by more than {-margin:g} Elo" if margin < 0 else ""
            return f"{one} is worse than {other}{by}."
        if played < self.budget:
            level = f"Undecided: {one} and {other} came out level on every one of {deals}."
            fine = f" That settles only a margin of {-min(ELO_STEPS)} or below."
            return level + fine * (self.margin is not None)
        return f"Undecided: the budget of {deals} did not show whether {one} is {claim}."
