"""Seats bots at one variant, and knows which of them is the strongest."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import permutations

from arena.errors import InputError
from arena.plugins.catalog import Catalog
from arena.plugins.entrant import Entrant
from arena.plugins.origin import SHIPPED, Variant
from arena.ratings.estimates import Estimate, score_of
from arena.ratings.scale import score
from arena.referee.referee import Referee, Sitting
from arena.runs.lines import Game
from arena.submissions.reading import Unusable

BATCH = 250
QUALIFYING_DEALS = 20

# For each shipped game, strongest first. `nash` declines rules that it was not solved for.
_CHAMPIONS = {"smf": ("nash", "tracker"), "starr": ("seer",), "more-war": ("wheelwright",)}
_SIMPLEST = {"smf": ("highest",), "starr": ("top",)}


class CardTable:
    """One variant, with a referee to play it."""

    def __init__(self, catalog: Catalog, referee: Referee, variant: Variant, seed: str) -> None:
        self.catalog, self.referee, self.variant, self.seed = catalog, referee, variant, seed
        self.random = catalog.bot("random").enter()
        self.forfeits: Counter[str] = Counter()
        self.first_fault: dict[str, str] = {}

    def admits(self, bot: Entrant) -> bool:
        try:
            return bool(self.referee.describe(bot, [self.variant]).plays[0])
        except Unusable as cause:
            raise InputError(f"{bot.name} cannot be loaded: {cause}") from None

    def play(self, bots: Sequence[Entrant], deals: range) -> Iterator[Sequence[Game]]:
        """Each deal's games: one for each rotation, or one alone if a bot is playing itself."""
        rotations = range(len(bots) if any(bot != bots[0] for bot in bots) else 1)
        for start in range(0, len(deals), BATCH):
            batch = deals[start : start + BATCH]
            sittings = [
                Sitting(self.variant, (*bots[turn:], *bots[:turn]), self.seed, turn)
                for turn in rotations
            ]
            for games in zip(*[self.referee.play(sitting, batch).games for sitting in sittings]):
                for game in games:
                    for fault in game.faults:
                        self.forfeits[game.bots[fault.seat]] += 1
                        self.first_fault.setdefault(game.bots[fault.seat], str(fault))
                yield games

    def match(
        self, bot: Entrant, rival: Entrant, deals: range, tick: Callable[[], None] = lambda: None
    ) -> Estimate:
        """What `bot` scores when `rival` has every other seat."""
        seats = self.variant.rules.seats
        scores: Counter[float] = Counter()
        for games in self.play([bot, *[rival] * (seats - 1)], deals):
            scores[sum(score(g.places, -g.rotation % seats) for g in games) / len(games)] += 1
            tick()
        return score_of(scores)

    def simplest(self) -> Entrant | None:
        return self._first(_SIMPLEST)

    def strongest(self, others: Sequence[Entrant] = (), first_deal: int = 0) -> Entrant | None:
        """A shipped game's champion. For another game, the winner of a short round-robin among
        `others` and the plugins' bots, on deals from `first_deal`."""
        if champion := self._first(_CHAMPIONS):
            return champion
        field = {bot.name: bot for bot in others if bot != self.random}
        for listing in self.catalog.bots.values():
            if listing.trusted and listing.source != SHIPPED.label:
                with suppress(InputError, Unusable):  # nobody asked for this bot
                    if self.admits(bot := listing.enter()):
                        field.setdefault(bot.name, bot)
        points = dict.fromkeys(field, 0.0)
        deals = range(first_deal, first_deal + QUALIFYING_DEALS)
        for name, rival in permutations(field, 2):
            points[name] += self.match(field[name], field[rival], deals).value
        return field[max(points, key=points.__getitem__)] if field else None

    def _first(self, ranked: Mapping[str, Sequence[str]]) -> Entrant | None:
        bots = (self.catalog.bot(name).enter() for name in ranked.get(self.variant.game, ()))
        return next(filter(self.admits, bots), None)
