"""The Swiss system: a few rounds, in which bots on like points meet."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Annotated, ClassVar

from msgspec import Meta

from arena.formats.base import Field, Format, Pairing, drawn, need_two_seats

BYE = ""
"""With an odd number of bots, the opponent of the one that sits a round out."""

Round = list[tuple[str, str]]
Met = set[frozenset[str]]

_ROUNDS_TRIED = 20
_STEPS_BACK = 2000


class Swiss(Format, frozen=True, kw_only=True):
    """Each round pairs bots on like points for a match of `deals` deals."""

    name: ClassVar[str] = "swiss"
    adaptive: ClassVar[bool] = True

    rounds: Annotated[int, Meta(ge=1, le=1000)] | None = None
    """By default two more than a knockout would take, but no more than a round-robin."""

    def check(self, field: Field) -> None:
        need_two_seats(self.name, field)

    def most_deals(self, field: Field) -> int:
        return self._rounds(field) * (len(field.bots) // 2) * field.deals

    def schedule(self, field: Field) -> Iterator[Sequence[Pairing]]:
        results = _Results(drawn(sorted(field.bots), len(field.bots), field.rng))
        rounds = self._rounds(field)
        field.outcome.notes.append(
            "A match won or a bye is 1 point, and a level match half. Ties go by Buchholz (the "
            "opponents' points), then SB (those points, times the result against each), then score."
        )
        played = field.outcome.details["rounds"] = []
        spare: list[Round] = []
        met: Met = set()
        for number in range(rounds):
            order = [BYE] * (len(field.bots) % 2) + results.order()
            if not spare:  # the start, or everyone has met everyone
                met, spare = set(), _circle(order)[: rounds - number]
            pairs, spare = _next_round(order, met, spare)
            met.update(map(frozenset, pairs))
            pairings = [field.pair(pair) for pair in pairs if BYE not in pair]
            yield pairings
            matches = []
            for pairing in pairings:
                points = field.points(pairing)
                results.add_match(points)
                ahead = [bot for bot in points if points[bot] > min(points.values())]
                winner = ahead[0] if ahead else None
                matches.append(
                    {"bots": list(points), "points": list(points.values()), "winner": winner}
                )
            bye = next((one or other for one, other in pairs if BYE in (one, other)), None)
            if bye:
                results.add_bye(bye)
            results.publish(field)
            totals = field.outcome.columns["Points"]
            played.append({"matches": matches, "bye": bye, "match_points": totals})

    def _rounds(self, field: Field) -> int:
        return self.rounds or min((len(field.bots) - 1).bit_length() + 2, _everyone_meets(field))


def _everyone_meets(field: Field) -> int:
    """After how many rounds."""
    return len(field.bots) - 1 + len(field.bots) % 2


class _Results:
    """Each bot's results. Every figure is a sum of quarters, so ties are exact."""

    def __init__(self, bots: Sequence[str]) -> None:
        self._matches: dict[str, list[tuple[str, float]]] = {bot: [] for bot in bots}
        self._shares: dict[str, list[float]] = {bot: [] for bot in bots}

    def add_match(self, points: dict[str, float]) -> None:
        for bot, other in (tuple(points), tuple(points)[::-1]):
            result = ((points[bot] > points[other]) + (points[bot] >= points[other])) / 2
            self._matches[bot].append((other, result))
            self._shares[bot].append(points[bot])

    def add_bye(self, bot: str) -> None:
        # For the tiebreaks a bye is a win over a bot on the same points.
        self._matches[bot].append((bot, 1.0))

    def figures(self) -> dict[str, tuple[float, float, float, float]]:
        points = {bot: sum((r for _, r in own), 0.0) for bot, own in self._matches.items()}
        return {
            bot: (
                points[bot],
                sum(points[other] for other, _ in own),
                sum(points[other] * result for other, result in own),
                sum(self._shares[bot]) / max(len(self._shares[bot]), 1),
            )
            for bot, own in self._matches.items()
        }

    def order(self) -> list[str]:
        """Best first. The opening draw settles what the tiebreaks do not."""
        figures = self.figures()
        return sorted(figures, key=figures.__getitem__, reverse=True)

    def publish(self, field: Field) -> None:
        figures = dict(sorted(self.figures().items()))
        best_first = sorted(figures.values(), reverse=True)
        field.outcome.places = {bot: best_first.index(own) + 1 for bot, own in figures.items()}
        for i, heading in enumerate(("Points", "Buchholz", "SB")):
            field.outcome.columns[heading] = {bot: own[i] for bot, own in figures.items()}


def _next_round(order: list[str], met: Met, spare: list[Round]) -> tuple[Round, list[Round]]:
    """This round, and one way to play the later ones with no rematch.

    The best round for now can leave none for later, so it is taken only once the rest is known to
    be possible. `spare` is such a plan for this round and the rest, to fall back on.
    """
    bots = list(enumerate(order))
    unmet = [
        sum(1 << j for j, other in bots if frozenset((bot, other)) not in met) for bot in order
    ]
    for first in islice(_rounds_among(unmet, order[0] == BYE), _ROUNDS_TRIED):
        plan, left = [first], unmet[:]
        while len(plan) < len(spare):
            for one, other in plan[-1]:
                left[one] &= ~(1 << other)
                left[other] &= ~(1 << one)
            if not (found := next(_rounds_among(left, order[0] == BYE), None)):
                break
            plan.append(found)
        else:
            now, *later = ([(order[a], order[b]) for a, b in pairs] for pairs in plan)
            return now, later
    rank = {bot: index for index, bot in enumerate(order)} | {BYE: len(order)}
    closest = min(spare, key=lambda pairs: sum(abs(rank[a] - rank[b]) for a, b in pairs))
    return closest, [pairs for pairs in spare if pairs is not closest]


def _rounds_among(unmet: list[int], bye: bool) -> Iterator[list[tuple[int, int]]]:
    """Ways to pair everyone, best first: the bye goes to the lowest bot that has had none, and
    then from the top down each bot takes the highest that it has not met.

    Bots go by their place in the order, where any `bye` is 0. A set of them is a number with a
    bit for each, because a Swiss of many rounds takes millions of steps here.
    """
    chosen: list[tuple[int, int, int, int]] = []
    one, left = 0, (1 << len(unmet)) - 2
    choices, steps_back = unmet[0] & left, 0
    while steps_back < _STEPS_BACK:
        if choices:
            other = (choices if bye and not one else choices & -choices).bit_length() - 1
            choices ^= 1 << other
            if rest := left ^ 1 << other:
                chosen.append((one, other, left, choices))
                one = (rest & -rest).bit_length() - 1
                left = rest ^ 1 << one
                choices = unmet[one] & left
            else:
                yield [*(step[:2] for step in chosen), (one, other)]
        elif chosen:
            one, _, left, choices = chosen.pop()
            steps_back += 1
        else:
            return


def _circle(bots: list[str]) -> list[Round]:
    """The rounds of a round-robin: one bot stays put while the others move round it."""
    first, *rest = bots
    circles = ([first, *rest[turn:], *rest[:turn]] for turn in range(len(rest)))
    return [list(zip(circle[: len(bots) // 2], reversed(circle))) for circle in circles]
