"""Seats bots at one variant, and knows which of them is the strongest."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import permutations

from arena.config.catalog import Catalog
from arena.config.plugins import SHIPPED, Entrant, Variant
from arena.engine.runner import Runner
from arena.errors import InputError
from arena.games.presentation import presentation_of
from arena.lab.estimates import Estimate, score_of
from arena.results.log import Game
from arena.stats import score
from arena.submissions.files import Unusable

QUALIFYING_DEALS = 20


class LineUp:
    """The bots of one variant, with a runner to try them against each other."""

    def __init__(self, catalog: Catalog, runner: Runner, variant: Variant, seed: str) -> None:
        self.catalog, self.runner, self.variant, self.seed = catalog, runner, variant, seed
        self.random = catalog.bot("random").enter()
        self.forfeits: Counter[str] = Counter()
        self.first_fault: dict[str, str] = {}

    def admits(self, bot: Entrant) -> bool:
        return self.runner.admits(bot, self.variant)

    def play(self, bots: Sequence[Entrant], deals: range) -> Iterator[Sequence[Game]]:
        """Each deal's games: one for each rotation, or one alone if a bot is playing itself."""
        rotations = None if len({(bot.name, bot.hash) for bot in bots}) > 1 else [0]
        for games in self.runner.deals(self.variant, bots, self.seed, deals, rotations):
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
        return self._first(presentation_of(self.variant.rules).simple_bots)

    def strongest(self, others: Sequence[Entrant] = (), first_deal: int = 0) -> Entrant | None:
        """The bot that the game names as its best, or `mcts`. If neither plays, the winner of a
        short round-robin among `others` and the plugins' bots, on deals from `first_deal`."""
        if champion := self._first([*presentation_of(self.variant.rules).best_bots, "mcts"]):
            return champion
        field = {bot.name: bot for bot in others if bot.hash != self.random.hash}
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

    def _first(self, names: Sequence[str]) -> Entrant | None:
        bots = (self.catalog.bot(name).enter() for name in names)
        return next(filter(self.admits, bots), None)
