"""A batch of games: how many copies of each bot it takes, and which games are played together."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count
from random import Random
from typing import Any, Generic, Literal, TypeVar

from msgspec import Struct

from arena.compiled import compiled
from arena.config.plugins import Entrant, Variant
from arena.engine.hosts import MOST_HOSTS, add_deals
from arena.engine.loops import play_all
from arena.engine.notes import DealtGame
from arena.engine.seats import Guest, LiveGame, Seat, Usage
from arena.games.chance import derive
from arena.results.log import Game
from arena.results.manifest import Finding

Player = TypeVar("Player", bound=Entrant | Guest, covariant=True)
Checked = Literal["none", "sample", "all"]
Copy = tuple[int, int]
"""A player's place in a batch's list, and which of its copies. Each is loaded apart."""
Progress = Callable[[int], None] | None
"""Told now and then how many games of the present batch have ended."""
_Place = tuple[int, int]
"""A seating's place in its batch, and a deal's in that seating."""

BATCH = 150
"""Games at once in a host. Fewer means more messages, and more overflow the processor's cache."""
_NAMELESS = "probe"


class Seating(Struct, frozen=True, array_like=True):
    """Some deals of one pairing, in one rotation."""

    players: Sequence[int]
    """By seat, their places in the batch's list."""
    seed: str
    """The pairing's own."""
    rotation: int
    deals: Sequence[int]


class Batch(Struct, Generic[Player], frozen=True, tag=True):
    """Games that are played side by side."""

    variant: Variant
    players: Sequence[Player]
    seatings: Sequence[Seating]
    findings: Mapping[str, Finding] = {}
    one_by_one: bool = False
    keep_moves: bool = True
    checked: Checked = "sample"
    """Which games each bot is asked for again, to find notes that it keeps between them."""
    nameless: bool = False
    """Whether all bots get the same random streams, whatever they are called."""


class SeatUsage(Struct, array_like=True):
    """What one copy of a bot used."""

    bot: str
    hash: str
    games: int
    moves: int
    usage: Usage


class BatchResult(Struct, frozen=True):
    """What came of a batch."""

    games: list[Game]
    """In the order of its seatings, or of its matches."""
    seats: list[SeatUsage]
    """For each copy of a bot. They are by seat only if the batch has a single seating."""

    @property
    def usage(self) -> list[Usage]:
        return [seat.usage for seat in self.seats]


class Sizes(Struct, frozen=True):
    """How much is played at once."""

    seconds: float = 5.0
    """A batch's bots think for about so long."""
    games: int = 4000
    """The most in a batch."""
    in_step: int = 16
    """Seats in a group. Fewer need more messages, and more overflow the processor's cache."""
    enough: int = BATCH
    """A group takes no more seats once each has so many games."""


def sizes_for(isolation: str) -> Sizes:
    """Under `wasm` a message costs 25 moves, and a few hosts already overflow the cache."""
    return Sizes(60.0, 10_000, MOST_HOSTS, 1000) if isolation == "wasm" else Sizes()


def in_secret_order(seatings: Sequence[Seating]) -> list[int]:
    """Their places. Rotation 0 goes by the bots' names, so it must not always come first."""
    lots = [derive(seating.seed, "order", seating.rotation) for seating in seatings]
    return sorted(range(len(lots)), key=lots.__getitem__)


def share_out(batch: Batch[Any]) -> tuple[list[list[Copy]], dict[Copy, dict[str, range]]]:
    """Which copy of its player takes each seat of each seating, and the deals that each is shown.

    There are as few as can be, with none twice at a table, and none shown a shuffled deal twice.
    """
    tables: list[list[Copy]] = [[] for _ in batch.seatings]
    spans: dict[Copy, dict[str, range]] = {}
    shown: defaultdict[tuple[Copy, str], set[int]] = defaultdict(set)
    for at in in_secret_order(batch.seatings):
        seating, table = batch.seatings[at], tables[at]
        seed, deals = seating.seed, seating.deals if batch.variant.rules.shuffles else ()
        span = {seed: range(min(deals), max(deals) + 1)} if deals else {}
        for index in seating.players:
            copies = ((index, number) for number in count())
            copy = next(c for c in copies if c not in table and shown[c, seed].isdisjoint(deals))
            table.append(copy)
            shown[copy, seed].update(deals)
            add_deals(spans.setdefault(copy, {}), span)
    return tables, spans


def play_games(
    batch: Batch[Any],
    tables: Sequence[list[Seat]],
    sizes: Sizes,
    threads: int,
    progress: Progress,
) -> tuple[list[Game], Mapping[Seat, list[DealtGame]]]:
    """The games in the order of the seatings, and each seat's in the order that they began."""
    variant, live_game, seatings = batch.variant, compiled(LiveGame), batch.seatings
    players = [[batch.players[index] for index in seating.players] for seating in seatings]
    names = [tuple(_NAMELESS if batch.nameless else bot.name for bot in own) for own in players]
    hashes = [tuple(bot.hash for bot in own) for own in players]
    order: list[_Place] = []
    finished: dict[_Place, Game] = {}

    def dealt(group: list[_Place]) -> Iterator[LiveGame]:
        for at, place in group:
            order.append((at, place))
            seed, deal = seatings[at].seed, seatings[at].deals[place]
            game = live_game(len(order), variant.rules, seed, variant.name, deal, names[at])
            game.seats = tables[at]
            yield game

    def finish(game: LiveGame) -> None:
        at, place = order[game.number - 1]
        finished[at, place] = game.record(seatings[at].rotation, hashes[at])
        if progress and not len(finished) % BATCH:
            progress(len(finished))

    for group in _groups(batch, tables, sizes):
        busiest = Counter(seat for at, _ in group for seat in tables[at])
        most = BATCH * len(group) // max(busiest.values())
        play_all(dealt(group), list(busiest), most, finish, threads)
    by_seat: defaultdict[Seat, list[DealtGame]] = defaultdict(list)
    for at, place in order:
        for seat, player in enumerate(tables[at]):
            by_seat[player].append((seatings[at].seed, finished[at, place], seat))
    return [finished[key] for key in sorted(finished)], by_seat


def _groups(
    batch: Batch[Any], tables: Sequence[list[Seat]], sizes: Sizes
) -> Iterator[list[_Place]]:
    """The batch's games, in groups that are each played in step by a few seats.

    Who is grouped with whom, and every order, is secret, or a host could tell whom it plays.
    """
    games = {
        at: [(at, place) for place in range(len(deals))]
        for at in in_secret_order(batch.seatings)
        if (deals := batch.seatings[at].deals)
    }
    if len(batch.players) <= batch.variant.rules.seats or not games:
        yield from games.values()
        return
    rng = Random(batch.seatings[0].seed)
    left = {at: (tables[at], len(games[at])) for at in games}
    while left:
        group = [game for at in _take_group(left, sizes) for game in games[at]]
        yield rng.sample(group, len(group))


def _take_group(left: dict[int, tuple[list[Seat], int]], sizes: Sizes) -> list[int]:
    """Take out of `left` the first table, and all others among a few seats that have many games.

    Each table comes with its number of games.
    """
    first, _ = next(iter(left.values()))
    members, joining, group, filled = set[Seat](), first, [], 0
    while True:
        members.update(joining)
        gains: Counter[tuple[Seat, ...]] = Counter()
        for at, (table, size) in [one for one in left.items() if not members.isdisjoint(one[1][0])]:
            if lacking := tuple(seat for seat in table if seat not in members):
                gains[lacking] += size * len(table)
            else:
                del left[at]
                group.append(at)
                filled += size * len(table)
        best = max(gains, key=lambda seats: gains[seats] / len(seats), default=())
        # With one opponent, a host would know that all these games are against the same one.
        is_full = filled >= sizes.enough * len(members) and len(members) > len(first)
        is_fuller = gains[best] * len(members) > filled * len(best)
        if is_full or not is_fuller or len(members) + len(best) > sizes.in_step:
            return group
        joining = list(best)
