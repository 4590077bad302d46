"""Seats bots at one variant, and knows which of them is the strongest."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import count, islice, permutations
from statistics import fmean

from arena.config.catalog import Catalog
from arena.config.plugins import SHIPPED, Entrant, Variant
from arena.engine.runner import Runner
from arena.engine.workers import Chunk
from arena.errors import InputError
from arena.games.presentation import presentation_of
from arena.lab.estimates import Estimate, mean_of
from arena.results.log import Game, Result
from arena.stats import score
from arena.submissions.files import Unusable

_QUALIFYING_DEALS = 20
_CHUNK_DEALS = 10
"""Few, so that the games of a bot that searches are spread over the workers."""


def taken_from(game: Result, variant: Variant) -> float:
    """What the first bot of a table took from one of its games: its score, or its points."""
    seat = -game.rotation % variant.rules.seats
    return game.points[seat] if variant.rank_by == "points" else score(game.places, seat)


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
            self._count_faults(games)
            yield games

    def scores(
        self,
        pairs: Sequence[tuple[Entrant, Entrant]],
        deals: int,
        first_deal: int = 0,
        tick: Callable[[], None] = lambda: None,
    ) -> list[Estimate]:
        """What each bot scores when its rival has every other seat, or its points a game if the
        variant is ranked by them. No two pairs share a deal."""
        seats, numbers = self.variant.rules.seats, count(first_deal)
        chunks = (
            Chunk(self.variant, [bot, *[rival] * (seats - 1)], self.seed, [block] * seats, False)
            for bot, rival in pairs
            for start in range(0, deals, _CHUNK_DEALS)
            for block in [list(islice(numbers, min(_CHUNK_DEALS, deals - start)))]
        )
        scores: list[list[float]] = [[] for _ in pairs]
        for played in self.runner.play(chunks):
            games, by_deal = played.games(), defaultdict[int, list[float]](list)
            self._count_faults(games)
            for game in games:
                by_deal[game.deal].append(taken_from(game, self.variant))
            for deal, own in by_deal.items():
                scores[(deal - first_deal) // deals].append(fmean(own))
                tick()
        return list(map(mean_of, scores))

    def _count_faults(self, games: Sequence[Game]) -> None:
        for game in games:
            for fault in game.faults:
                self.forfeits[game.bots[fault.seat]] += 1
                self.first_fault.setdefault(game.bots[fault.seat], str(fault))

    def simplest(self) -> Entrant | None:
        """The first of the game's simple bots that plays under these rules."""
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
        pairs, points = list(permutations(field.values(), 2)), dict.fromkeys(field, 0.0)
        for (bot, _), found in zip(pairs, self.scores(pairs, _QUALIFYING_DEALS, first_deal)):
            points[bot.name] += found.value
        return field[max(points, key=points.__getitem__)] if field else None

    def _first(self, names: Sequence[str]) -> Entrant | None:
        bots = (self.catalog.bot(name).enter() for name in names)
        return next(filter(self.admits, bots), None)
