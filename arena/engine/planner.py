"""Cutting a round's pairings into batches.

A tile is the pairings of as many bots as one referee can keep hosts for. Its games are played
side by side, so that a host serves many opponents, and a batch is a few seconds' worth of them.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from math import ceil, sqrt

from arena.config.plan import Plan
from arena.config.plugins import Entrant, Variant
from arena.engine.batches import BATCH, Batch, Seating, sizes_for
from arena.engine.hosts import MOST_BYTES, MOST_HOSTS, most_hosts
from arena.engine.workers import PlayedChunk, Probed, seatings_of
from arena.formats.base import Pairing
from arena.games.chance import derive
from arena.results.log import Ledger
from arena.results.manifest import Manifest
from arena.results.replay import seed_at

MOST_DEALS = 2000
"""Of one pairing in one batch."""
_FEWEST_DEALS = 25
_SECONDS_PER_LOADING = 10
"""A batch's bots think for at least so many times as long as they take to load."""
_QUICK = 1000
"""Bots are quick if so many of their deals fit in a batch's time."""
_QUICKEST_GAME, _UNKNOWN_GAME = 0.0002, 0.05

_Tile = list[tuple[Pairing, str]]
"""Pairings, each with its seed."""


class Planner:
    """Makes the batches of one variant, of the games that `ledger` lacks."""

    def __init__(
        self,
        plan: Plan,
        manifest: Manifest,
        variant: Variant,
        probed: Mapping[str, Probed],
        ledger: Ledger,
        workers: int,
    ) -> None:
        self._manifest, self._variant, self._ledger = manifest, variant, ledger
        self._workers, self._seats = workers, variant.rules.seats
        self._sizes = sizes_for(manifest.isolation)
        self._keep_moves = plan.log == "moves"
        self._entrants = {entrant.name: entrant for entrant in plan.entrants}
        bots = manifest.variant(variant.name).bots
        self._trials = {bot: probed[bot].results[variant.name] for bot in bots}
        # A resumed run does not probe its bots again.
        self._game_seconds = {b: t.game_seconds or _UNKNOWN_GAME for b, t in self._trials.items()}
        self._weight = {
            b: max(1, t.memory * MOST_HOSTS // MOST_BYTES) for b, t in self._trials.items()
        }
        # A bot has a host for each of its copies, and one that checks them.
        has_copies = variant.rules.shuffles or manifest.config.format.get("self_play")
        hosts_each = 1 + (self._seats if has_copies else 1)
        # Many workers get a tile each.
        share = ceil(sum(self._weight.values()) / sqrt(max(1, workers / 2)))
        hosts = most_hosts(manifest.isolation, workers)
        self._room = max(self._seats, min(hosts // hosts_each, share))
        # If batches differ in their bots, their order is secret, or it would tell whom one plays.
        self._lot = {bot: derive(manifest.seed, "batch", bot) for bot in bots}
        is_tiled = self._room < sum(self._weight.values())
        order = sorted(bots, key=self._lot.__getitem__) if is_tiled else bots
        self._place = dict(zip(order, accumulate((self._weight[b] for b in order), initial=0)))
        # Most of a tile's bots stay for the next, unless that would go to another worker.
        few = self._room // self._seats
        if self._seats == 2 and is_tiled:
            few = min(few, ceil(self._room * workers / 8))
        self._sides = self._room - few * (self._seats - 1), *[few] * (self._seats - 1)

    def note(self, played: PlayedChunk) -> None:
        """Learn how long its bots take."""
        for seat in played.seats:
            if seat.games and seat.bot in self._game_seconds:
                self._game_seconds[seat.bot] = seat.usage.thinking / seat.games

    def batches(self, pairings: Sequence[Pairing]) -> Iterator[Batch[Entrant]]:
        """The games of one round, tile by tile, and in each the early deals first."""
        deals, match = sum(len(pairing.deals) for pairing in pairings), self._variant.match
        # A small round needs several batches to share out, and a large one is quicker in few.
        share = deals // min(16, 4 * self._workers)
        depth = max(_FEWEST_DEALS, min(MOST_DEALS, max(share, int(sqrt(12 * deals)))))
        for tile in self._tiles(pairings):
            # A table with a row for each deal, or match, and a column for each pairing.
            rows, top, left = max(len(pairing.deals) for pairing, _ in tile) // match, 0, 0
            while top < rows:
                in_time = self._deals_in_time(tile)
                cells = ceil(min(in_time, depth * len(tile), ceil(deals / self._workers)) / match)
                if not left:
                    # Quick bots cost mostly messages, which many deals of one pairing fill best.
                    fewest = min(BATCH, cells) if in_time >= _QUICK and match == 1 else 1
                    high = _evenly(rows - top, max(fewest, cells // len(tile)))
                    if cells // high < len(tile):
                        tile.sort(key=lambda one: sorted(self._lot[bot] for bot in one[0].bots))
                wide = _evenly(len(tile) - left, max(1, cells // high))
                own = slice(top * match, (top + high) * match)
                if (batch := self._batch(tile[left : left + wide], own)).seatings:
                    yield batch
                left = (left + wide) % len(tile)
                top += 0 if left else high

    def _tiles(self, pairings: Sequence[Pairing]) -> Iterator[_Tile]:
        tile: _Tile = []
        bots, seeds, filled = set[str](), set[str](), 0
        for pairing in sorted(pairings, key=self._tile_of):
            hashes = [self._entrants[bot].hash for bot in pairing.bots]
            seed = seed_at(self._manifest, self._variant.name, pairing.bots, hashes)
            filled += sum(self._weight[bot] for bot in pairing.bots if bot not in bots)
            # Pairings with one seed could bring a host the same deal twice.
            if tile and (filled > self._room or seed in seeds):
                yield tile
                tile, bots, seeds = [], set(), set()
                filled = sum(self._weight[bot] for bot in pairing.bots)
            tile.append((pairing, seed))
            bots.update(pairing.bots)
            seeds.add(seed)
        if tile:
            yield tile

    def _tile_of(self, pairing: Pairing) -> list[int]:
        places = sorted(self._place[bot] for bot in pairing.bots)
        return [place // side for place, side in zip(places, self._sides)]

    def _deals_in_time(self, tile: _Tile) -> int:
        """How many of the tile's deals make a batch."""
        tables = Counter(bot for pairing, _ in tile for bot in pairing.bots)
        thinking = sum(self._game_seconds[bot] * count for bot, count in tables.items())
        a_deal = self._seats * (thinking / len(tile) + _QUICKEST_GAME)
        loading = self._seats * sum(self._trials[bot].startup_seconds for bot in tables)
        if (match := self._variant.match) > 1:  # its bots are loaded for each
            starts = sum(self._trials[bot].startup_seconds * count for bot, count in tables.items())
            a_deal, loading = a_deal + self._seats * starts / len(tile) / match, 0
        seconds = max(self._sizes.seconds, _SECONDS_PER_LOADING * loading)
        return max(1, min(self._sizes.games // self._seats, int(seconds / a_deal)))

    def _batch(self, tile: _Tile, deals: slice) -> Batch[Entrant]:
        places: dict[str, int] = {}
        seatings: list[Seating] = []
        for pairing, seed in tile:
            if not (block := pairing.deals[deals]):
                continue
            lacking = [
                self._ledger.missing(self._variant.name, pairing.seating(rotation), rotation, block)
                for rotation in pairing.rotations
            ]
            if any(lacking):
                table = [places.setdefault(bot, len(places)) for bot in pairing.bots]
                seatings += seatings_of(table, seed, lacking)
        players = [self._entrants[bot] for bot in places]
        return Batch(self._variant, players, seatings, keep_moves=self._keep_moves)


def _evenly(whole: int, most: int) -> int:
    """The size of the first of the fewest equal parts of `whole` that are no larger than `most`."""
    return ceil(whole / ceil(whole / most))
