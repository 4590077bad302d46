"""A match is some deals at one table, on a seed of its own. Each is kept as an ordinary run."""

import math
import shutil
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from hashlib import blake2b
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from arena.config.plan import Plan
from arena.config.plugins import Entrant, Variant
from arena.engine.admission import build_manifest
from arena.engine.probe import ProbeResult
from arena.engine.workers import Chunk, PlayedChunk, Probed
from arena.errors import ArenaError
from arena.formats.round_robin import RoundRobin
from arena.league import versions
from arena.league.contests import Contest
from arena.league.store import League, as_json
from arena.league.versions import Player
from arena.results.folder import FAULT_OUTPUT, GAMES, MANIFEST, json_bytes
from arena.results.log import Fault, Game, Result
from arena.results.run import Run
from arena.results.tally import EvenTally, Sums, Tally, leads
from arena.sandbox.choice import choose_sandbox
from arena.stats import half_points, score
from arena.text import printable, shorten

_MOST_OUTPUT = 4_000
_MOST_FAULTS = 50
_BLOCK = 4_096
_MOST_FREED = 2_000

COUNTS = """(NOT practice AND NOT EXISTS (
    SELECT 1 FROM seats seated WHERE seated.match = matches.id AND seated.player NOT IN
        (SELECT player FROM entrants JOIN versions ON versions.id = playing)
))"""
"""In SQL, whether a row of `matches` is in the standings."""

PlayerIds = tuple[int, ...]
"""Players' ids, in rising order."""


class BookedMatch(Struct, frozen=True):
    """A match that is booked, and not yet stored."""

    variant: Variant
    players: Sequence[Player]
    """By position: their seats in the first game of each deal."""
    entrants: Sequence[Entrant]
    seed: str
    deals: int

    def chunk(self) -> Chunk[Entrant]:
        deals = [list(range(self.deals))] * len(self.players)
        return Chunk(self.variant, self.entrants, self.seed, deals)


class Totals(Struct, frozen=True, array_like=True, gc=False):
    """What a table's matches add up to. The lists are in the order of its players' ids."""

    sums: Sums
    earned: list[int]
    """Half points, of which a forfeited game earns none."""
    faults: list[dict[str, int]]
    only_deal: str | None = None
    """If every deal had the same games, their digest; if not, empty. None until it is known."""

    @property
    def repeats(self) -> bool:
        return bool(self.only_deal) and self.sums.deals > 1

    @classmethod
    def of(cls, games: Sequence[Game], order: Sequence[int], in_a_row: int = 1) -> "Totals":
        """`order` has the positions of the table's players. `in_a_row` is the variant's `match`."""
        earned, faults = [0] * len(order), [Counter[str]() for _ in order]
        for game in games:
            kinds = {fault.seat: fault.kind for fault in game.faults}
            for index, position in enumerate(order):
                if (seat := seat_of(game, position)) in kinds:
                    faults[index][kinds[seat]] += 1
                else:
                    earned[index] += half_points(game.places, seat)
        points = deals_of(games, order, in_a_row, "points") if all(g.points for g in games) else []
        sums = Sums.of(deals_of(games, order, in_a_row), points)
        return cls(sums, earned, list(map(dict, faults)), _only_deal(games, order, in_a_row))

    def __add__(self, other: "Totals") -> "Totals":
        digests = {self.only_deal, other.only_deal}
        return Totals(
            self.sums + other.sums,
            [a + b for a, b in zip(self.earned, other.earned)],
            [dict(Counter(a) + Counter(b)) for a, b in zip(self.faults, other.faults)],
            None if None in digests else "" if len(digests) > 1 else self.only_deal,
        )


decode_totals = msgspec.json.Decoder(Totals).decode
_decode_table = msgspec.json.Decoder(PlayerIds).decode


def seat_of(game: Result, position: int) -> int:
    """The seat in `game` of the player who had `position` in the deal's first game."""
    return (position - game.rotation) % len(game.bots)


def deals_of(
    games: Iterable[Result],
    order: Sequence[int],
    in_a_row: int,
    what: Literal["places", "points"] = "places",
) -> list[list[list[Any]]]:
    """Group games' places or points by observation, with the players in `order`."""
    deals = defaultdict(list)
    for game in games:
        by_seat = getattr(game, what)
        deals[game.deal // in_a_row].append(
            [by_seat[seat_of(game, position)] for position in order]
        )
    return [deals[number] for number in sorted(deals)]


def _only_deal(games: Sequence[Game], order: Sequence[int], in_a_row: int = 1) -> str:
    """A digest of the games if every deal had the same ones; else empty."""
    if any(fault.kind == "retired" for game in games for fault in game.faults):
        return ""  # it would lose any other game too
    different = set()
    for game in games:
        seats = [seat_of(game, at) for at in order]
        text = as_json([seats, game.start, game.moves, game.places, *game.points])
        different.add((text, game.deal % in_a_row))
    if len(different) > len(order) * in_a_row:
        return ""
    return blake2b(
        "".join(text for text, _ in sorted(different)).encode(), digest_size=8
    ).hexdigest()


def tally_of(
    bots: Sequence[str], seats: int, tables: Mapping[tuple[str, ...], Totals], in_a_row: int
) -> Tally:
    """The sums to rate, by the bots' names. A deal that a table only repeats counts once."""
    sums = {table: totals.sums for table, totals in tables.items()}
    tally = EvenTally(bots, seats, sums, in_a_row)
    if once := {table: _one_deal(own.sums) for table, own in tables.items() if own.repeats}:
        tally.count_once(once, EvenTally(bots, seats, sums | once, in_a_row), keep_weights=False)
    return tally


def _one_deal(sums: Sums) -> Sums:
    """Without its points, which are not rated."""
    lists = sums.wins, sums.draws, sums.leads, sums.products
    wins, draws, led, products = ([total // sums.deals for total in totals] for totals in lists)
    return Sums(1, wins, draws, led, products)


def table_of(players: Sequence[int]) -> tuple[PlayerIds, list[int]]:
    """The table of these players, who are given by position; and its players' positions."""
    return tuple(sorted(players)), sorted(range(len(players)), key=players.__getitem__)


def tables_among(league: League, players: Iterable[int]) -> Iterator[tuple[str, PlayerIds, Totals]]:
    """By variant, the tables at which only `players` sit. No other table is read."""
    wanted = set(players)
    rows = league.sql(
        "SELECT variant, players, sums FROM tables WHERE first IN (SELECT value FROM json_each(?1))"
        " AND +second IN (SELECT value FROM json_each(?1))",
        as_json(list(wanted)),
    )
    for variant, seated, totals in rows:
        if wanted.issuperset(table := _decode_table(seated)):
            yield variant, table, decode_totals(totals)


def all_tables(league: League) -> dict[tuple[str, PlayerIds], Totals]:
    rows = league.sql("SELECT variant, players, sums FROM tables")
    return {(variant, _decode_table(table)): decode_totals(sums) for variant, table, sums in rows}


def keep(contest: Contest, plan: Plan, match: BookedMatch, played: PlayedChunk) -> int:
    """Write the run, and count it, in one transaction."""
    league, games, variant = contest.league, played.games(), match.variant.name
    by_deal = list(map(leads, deals_of(games, range(len(match.players)), match.variant.match)))
    files = {GAMES: played.lines, MANIFEST: _manifest(plan, match)}
    if played.outputs:
        files[FAULT_OUTPUT] = msgspec.json.Encoder().encode_lines(played.outputs)
    table, order = table_of([player.id for player in match.players])
    totals = Totals.of(games, order, match.variant.match)
    with league.transaction():
        number = league.insert(
            "matches",
            variant=variant,
            contest=contest.id,
            practice=False,  # as only release 0.2.0 had such matches
            played=time.time(),
            seed=match.seed,
            deals=match.deals,
            leads=as_json(by_deal),
            totals=as_json(totals),
            size=_BLOCK + sum(_BLOCK * math.ceil(len(data) / _BLOCK) for data in files.values()),
        )
        for position in range(len(match.players)):
            _keep_seat(league, number, match, position, games, played)
        _count(league, variant, table, totals)
        league.write_folder(league.run_folder(number), files)
    return number


def free_old_games(league: League) -> None:
    """Delete the oldest runs that do not count, until the rest fit in `old_games_mb`.

    Their results stay, so code that plays again takes up the luck that it had.
    """
    _delete_freed(league)  # in case a crash came between the two steps below
    query = f"""
        SELECT id FROM (
            SELECT id, sum(size) OVER (ORDER BY id DESC) AS newer FROM matches
            WHERE size > 0 AND NOT {COUNTS} AND id NOT IN (
                SELECT match FROM faults JOIN versions ON versions.id = version
                WHERE player IN (SELECT player FROM entrants JOIN versions v ON v.id = playing)
            )
        ) WHERE newer > ? ORDER BY id LIMIT {_MOST_FREED}
    """
    room = league.settings.options.old_games_mb * 10**6
    while True:
        with league.transaction():
            if not (old := [number for (number,) in league.sql(query, room)]):
                return
            league.set("freed", old)
            among = "IN (SELECT value FROM json_each(?))"
            league.sql(f"UPDATE matches SET size = 0 WHERE id {among}", as_json(old))
            league.sql(f"UPDATE seats SET output = '' WHERE match {among}", as_json(old))
        _delete_freed(league)


def _delete_freed(league: League) -> None:
    for number in league.get("freed", list[int]) or ():
        shutil.rmtree(league.run_folder(number), ignore_errors=True)


def _manifest(plan: Plan, match: BookedMatch) -> bytes:
    name = match.variant.name
    probed = {
        entrant.name: Probed(entrant.name, results={name: ProbeResult(player.variants[name])})
        for entrant, player in zip(match.entrants, match.players)
    }
    own = Plan(
        name=plan.name,
        format=RoundRobin(),
        variants=[match.variant],
        entrants=list(match.entrants),
        deals=match.deals,
        limits=plan.limits,
        plugins=plan.plugins,
    )
    return json_bytes(build_manifest(own, probed, match.seed, choose_sandbox(plan.isolation)))


def _count(league: League, variant: str, table: PlayerIds, totals: Totals) -> None:
    so_far = totals_of(league, variant, table)
    _store_totals(league, variant, table, so_far + totals if so_far else totals)


def totals_of(league: League, variant: str, table: PlayerIds) -> Totals | None:
    query = "SELECT sums FROM tables WHERE (variant, first, second, players) = (?, ?, ?, ?)"
    text = league.value(query, variant, *table[:2], as_json(table))
    return decode_totals(text) if text else None


def _store_totals(league: League, variant: str, table: PlayerIds, totals: Totals) -> None:
    row = variant, *table[:2], as_json(table), as_json(totals)
    league.sql("REPLACE INTO tables VALUES (?, ?, ?, ?, ?)", *row)


def find_repeats(contest: Contest) -> bool:
    """Fill in `only_deal` for the standings' tables that lack it. Returns whether any did."""
    league = contest.league
    tables = tables_among(league, (player.id for player in versions.playing(contest)))
    unknown = [(variant, table, own) for variant, table, own in tables if own.only_deal is None]
    for variant, table, totals in unknown:
        sums = totals.sums
        ended_alike = sums.deals * sums.products[0] == sums.leads[0] ** 2
        digests = set(_stored_digests(league, variant, table)) if ended_alike else set()
        only_deal = digests.pop() if len(digests) == 1 else ""
        with league.transaction():
            if totals_of(league, variant, table) == totals:
                _store_totals(league, variant, table, replace(totals, only_deal=only_deal))
    return bool(unknown)


def _stored_digests(league: League, variant: str, table: PlayerIds) -> Iterator[str | None]:
    """The `only_deal` of each of a table's matches."""
    query = (
        "SELECT id, totals FROM matches JOIN seats ON match = id WHERE variant = ? AND NOT practice"
        " AND player IN (SELECT value FROM json_each(?)) GROUP BY id HAVING count(*) = ?"
    )
    for number, totals in league.sql(query, variant, as_json(table), len(table)).fetchall():
        if totals:
            yield decode_totals(totals).only_deal
            continue
        seats = league.sql("SELECT player FROM seats WHERE match = ? ORDER BY position", number)
        _, order = table_of([player for (player,) in seats])
        try:
            yield _only_deal([g for _, g in Run(league.run_folder(number)).lines(Game)], order)
        except (ArenaError, OSError):
            yield ""


def _keep_seat(
    league: League,
    number: int,
    match: BookedMatch,
    position: int,
    games: Sequence[Game],
    played: PlayedChunk,
) -> None:
    player, name = match.players[position], match.entrants[position].name
    usage = [seat.usage for seat in played.seats if seat.bot == name]
    seated = [(game, seat_of(game, position)) for game in games]
    faults = [(game, f) for game, seat in seated for f in game.faults if f.seat == seat]
    output = next((used.output for used in usage if used.output), "")
    league.insert(
        "seats",
        match=number,
        position=position,
        entrant=versions.entrant_of(league, player.version),
        version=player.version,
        player=player.id,
        score=sum(score(game.places, seat) for game, seat in seated) / len(games),
        faults=len(faults),
        moves=sum(seat.moves for seat in played.seats if seat.bot == name),
        seconds=sum(used.seconds for used in usage),
        output=shorten(printable(output, lines=True), _MOST_OUTPUT),
    )
    for game, fault in faults:
        key = player.version, _likeness(fault)
        query = "UPDATE faults SET games = games + 1 WHERE (version, likeness) = (?, ?)"
        if (
            not league.sql(query, *key).rowcount
            and league.value("SELECT count(*) FROM faults WHERE version = ?", player.version)
            < _MOST_FAULTS
        ):
            first = as_json(fault), number, game.deal
            league.sql("INSERT INTO faults VALUES (?, ?, ?, 1, ?, ?)", *key, *first)


def _likeness(fault: Fault) -> str:
    """Faults are alike if they are of one kind, at one line, and with one type of error."""
    error = fault.message.partition(":")[0] if fault.kind == "exception" else ""
    return as_json([fault.kind, fault.where, error])
