"""A seeded knockout."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, ClassVar, Literal, get_args

from msgspec import Meta

from arena.formats.base import Field, Format, Pairing, drawn, in_whole_matches, need_two_seats
from arena.text import count, some_of

Match = dict[str, Any]
Seeding = Literal["config", "random"]

SEEDINGS = get_args(Seeding)
_STAGES = {2: "Final", 4: "Semi-finals", 8: "Quarter-finals"}


class Knockout(Format, frozen=True, kw_only=True):
    """The winner of each match of `deals` deals goes through. The best seeds get any byes."""

    name: ClassVar[str] = "knockout"
    adaptive: ClassVar[bool] = True

    seeding: Seeding = "config"
    """The config's order, best first, or by lot. A config may name an earlier run instead."""
    seeds: tuple[str, ...] | dict[str, tuple[str, ...]] = ()
    """Names, best first, or such a list for each variant. Other bots follow them by `seeding`."""
    tiebreaks: Annotated[int, Meta(ge=0, le=100)] = 3
    """How often a level match goes on for a quarter as many deals, before the seeds decide it."""

    def check(self, field: Field) -> None:
        need_two_seats(self.name, field)

    def most_deals(self, field: Field) -> int:
        return (len(field.bots) - 1) * (field.deals + self.tiebreaks * _extra_deals(field))

    def schedule(self, field: Field) -> Iterator[Sequence[Pairing]]:
        bots = self._seeded(field)
        seeds = {bot: seed for seed, bot in enumerate(bots, 1)}
        outcome = field.outcome
        outcome.places = dict.fromkeys(bots, 1)
        outcome.columns["Seed"] = {bot: float(seed) for bot, seed in seeds.items()}
        outcome.notes.append(self._tie_rule(field))
        if (named := self._named(field)) and (late := bots[len(named) :]):
            outcome.notes.append(f"Not among the given seeds, so seeded last: {some_of(late)}.")
        bracket = outcome.details["bracket"] = []
        outcome.details["champion"] = None

        draw = [bots[seed - 1] if seed <= len(bots) else None for seed in _seed_order(len(bots))]
        while len(draw) > 1:
            sides = [[bot for bot in draw[i : i + 2] if bot] for i in range(0, len(draw), 2)]
            matches = [_new_match(pair, seeds) for pair in sides]
            name = _STAGES.get(len(draw), f"Round of {len(draw)}")
            bracket.append({"name": name, "matches": matches})
            yield from self._settle(field, matches)
            for match in matches:
                losers = (bot for bot in match["bots"] if bot != match["winner"])
                outcome.places |= dict.fromkeys(losers, len(matches) + 1)
            draw = [match["winner"] for match in matches]
        outcome.details["champion"] = draw[0]
        outcome.notes.insert(0, f"{draw[0]} wins the knockout.")

    def _named(self, field: Field) -> list[str]:
        seeds = self.seeds.get(field.variant, ()) if isinstance(self.seeds, dict) else self.seeds
        return [bot for bot in dict.fromkeys(seeds) if bot in field.bots]

    def _seeded(self, field: Field) -> list[str]:
        named = self._named(field)
        rest = [bot for bot in field.bots if bot not in named]
        if self.seeding == "random":
            rest = drawn(sorted(rest), len(rest), field.rng)
        return named + rest

    def _settle(self, field: Field, matches: list[Match]) -> Iterator[Sequence[Pairing]]:
        level = [match for match in matches if not match["winner"]]
        totals = {bot: 0.0 for match in level for bot in match["bots"]}
        for tiebreak in range(self.tiebreaks + 1):
            deals = _extra_deals(field) if tiebreak else field.deals
            pairings = [field.pair(match["bots"], deals) for match in level]
            yield pairings
            for match, pairing in zip(level, pairings):
                match["deals"] += deals
                for bot, points in field.points(pairing).items():
                    totals[bot] += points
                one, other = pairing.bots
                if totals[one] != totals[other]:
                    winner = max(pairing.bots, key=totals.__getitem__)
                    way = "extra deals" if tiebreak else "points"
                elif tiebreak == self.tiebreaks:
                    winner, way = min(zip(match["seeds"], pairing.bots))[1], "seed"
                else:
                    continue
                match.update(points=[totals[one], totals[other]], winner=winner, decided_by=way)
            level = [match for match in level if not match["winner"]]
            if not level:
                break

    def _tie_rule(self, field: Field) -> str:
        if not self.tiebreaks:
            return "A level match goes to the better seed."
        return (
            f"A level match goes on for up to {count(self.tiebreaks, 'tiebreak')} of "
            f"{count(_extra_deals(field), 'deal')}, and then to the better seed."
        )


def _extra_deals(field: Field) -> int:
    return in_whole_matches(-(-field.deals // 4), field.match)


def _seed_order(bots: int) -> list[int]:
    """The seeds from the top of the draw down, placed so that the best meet last."""
    order = [1]
    while len(order) < bots:
        order = [seed for top in order for seed in (top, 2 * len(order) + 1 - top)]
    return order


def _new_match(bots: list[str], seeds: dict[str, int]) -> Match:
    bye = len(bots) == 1
    return {
        "bots": bots,
        "seeds": [seeds[bot] for bot in bots],
        "points": [],
        "deals": 0,
        "winner": bots[0] if bye else None,
        "decided_by": "bye" if bye else None,
    }
