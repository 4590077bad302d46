"""A match is some deals at one table, on a seed of its own. Each is kept as an ordinary run."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

import msgspec
from msgspec import Struct

from arena.config.plan import Plan
from arena.formats.round_robin import RoundRobin
from arena.league.store import League, as_json
from arena.league.versions import Player
from arena.plugins.entrant import Entrant
from arena.plugins.origin import Variant
from arena.ratings.even import Deal, Sums, leads
from arena.ratings.scale import half_points, score
from arena.referee.probe import Trial
from arena.runs.folder import GAMES, MANIFEST
from arena.runs.lines import Fault, Game, Result
from arena.runs.writer import json_bytes
from arena.text import printable, shorten
from arena.tournament.admission import draw_up
from arena.tournament.tasks import Chunk, PlayedChunk, Probed

_MOST_OUTPUT = 4_000
_MOST_FAULTS = 50

Table = tuple[int, ...]
"""Players' ids, in rising order."""


class Match(Struct, frozen=True):
    """One that is yet to be kept."""

    variant: Variant
    players: Sequence[Player]
    """By position: their seats in the first game of each deal."""
    entrants: Sequence[Entrant]
    seed: str
    deals: int
    practice: int | None = None
    """The id of the request, if the match does not count."""

    def chunk(self) -> Chunk[Entrant]:
        deals = [list(range(self.deals))] * len(self.players)
        return Chunk(self.variant, self.entrants, self.seed, deals)


class Totals(Struct, frozen=True, array_like=True, gc=False):
    """Of a table's matches. The lists are in the order of the table."""

    sums: Sums
    earned: list[int]
    """Half points, of which a forfeited game earns none."""
    faults: list[dict[str, int]]

    @classmethod
    def of(cls, games: Sequence[Result], order: Sequence[int]) -> "Totals":
        """`order` has the positions of the table's players."""
        earned, faults = [0] * len(order), [Counter[str]() for _ in order]
        for game in games:
            kinds = {fault.seat: fault.kind for fault in game.faults}
            for index, position in enumerate(order):
                if (seat := seat_of(game, position)) in kinds:
                    faults[index][kinds[seat]] += 1
                else:
                    earned[index] += half_points(game.places, seat)
        return cls(Sums.of(deals_of(games, order)), earned, list(map(dict, faults)))

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(
            self.sums + other.sums,
            [a + b for a, b in zip(self.earned, other.earned)],
            [dict(Counter(a) + Counter(b)) for a, b in zip(self.faults, other.faults)],
        )


_decode_totals = msgspec.json.Decoder(Totals).decode
_decode_table = msgspec.json.Decoder(Table).decode


def seat_of(game: Result, position: int) -> int:
    return (position - game.rotation) % len(game.bots)


def deals_of(games: Iterable[Result], order: Sequence[int]) -> list[Deal]:
    deals = defaultdict(list)
    for game in games:
        deals[game.deal].append([game.places[seat_of(game, position)] for position in order])
    return [deals[number] for number in sorted(deals)]


def table_of(players: Sequence[int]) -> tuple[Table, list[int]]:
    """The table of these players, who are given by position; and its players' positions."""
    return tuple(sorted(players)), sorted(range(len(players)), key=players.__getitem__)


def tables_among(league: League, players: Iterable[int]) -> Iterator[tuple[str, Table, Totals]]:
    """By variant, the tables at which only `players` sit. No other table is read."""
    wanted = set(players)
    rows = league.sql(
        "SELECT variant, players, sums FROM tables WHERE first IN (SELECT value FROM json_each(?1))"
        " AND +second IN (SELECT value FROM json_each(?1))",
        as_json(list(wanted)),
    )
    for variant, seated, totals in rows:
        if wanted.issuperset(table := _decode_table(seated)):
            yield variant, table, _decode_totals(totals)


def all_tables(league: League) -> dict[tuple[str, Table], Totals]:
    rows = league.sql("SELECT variant, players, sums FROM tables")
    return {(variant, _decode_table(table)): _decode_totals(sums) for variant, table, sums in rows}


def keep(league: League, plan: Plan, match: Match, played: PlayedChunk) -> int:
    """Write the run, and count it, in one transaction."""
    games, variant = played.games(), match.variant.name
    by_deal = list(map(leads, deals_of(games, range(len(match.players)))))
    files = {GAMES: played.lines, MANIFEST: _manifest(plan, match)}
    with league.transaction():
        number = league.insert(
            "matches",
            variant=variant,
            practice=match.practice is not None,
            played=time.time(),
            seed=match.seed,
            deals=match.deals,
            leads=as_json(by_deal),
        )
        for position in range(len(match.players)):
            _keep_seat(league, number, match, position, games, played)
        if match.practice is None:
            _count(league, match, games)
        else:
            query = "UPDATE practices SET status = 'played', match = ? WHERE id = ?"
            league.sql(query, number, match.practice)
        league.write_folder(league.run_folder(number), files)
    return number


def _manifest(plan: Plan, match: Match) -> bytes:
    name = match.variant.name
    probed = {
        entrant.name: Probed(entrant.name, trials={name: Trial(player.variants[name])})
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
    return json_bytes(draw_up(own, probed, match.seed, "sandbox"))


def _count(league: League, match: Match, games: Sequence[Game]) -> None:
    table, order = table_of([player.id for player in match.players])
    totals, key = Totals.of(games, order), (match.variant.name, *table[:2], as_json(table))
    query = "SELECT sums FROM tables WHERE (variant, first, second, players) = (?, ?, ?, ?)"
    if so_far := league.value(query, *key):
        totals += _decode_totals(so_far)
    league.sql("REPLACE INTO tables VALUES (?, ?, ?, ?, ?)", *key, as_json(totals))


def _keep_seat(
    league: League,
    number: int,
    match: Match,
    position: int,
    games: Sequence[Game],
    played: PlayedChunk,
) -> None:
    player, name = match.players[position], match.entrants[position].name
    usage = [seat.usage for seat in played.seats if seat.bot == name]
    seated = [(game, seat_of(game, position)) for game in games]
    faults = [(game, f) for game, seat in seated for f in game.faults if f.seat == seat]
    # From its games in the first seat, so as not to tell whose real name comes first.
    output = next((used.output for used in [usage[position], *usage] if used.output), "")
    league.insert(
        "seats",
        match=number,
        position=position,
        member=player.member,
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
