"""The lists of matches, the league's and the final's, and a match in the viewer."""

import threading
from array import array
from collections.abc import Iterable, Iterator, MutableSequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from flask import Blueprint, Response, abort, request
from msgspec import Struct, field
from msgspec.structs import replace

from arena.errors import ArenaError
from arena.league import entrants
from arena.league.final import finished_final, public_final
from arena.league.pairing import MOST_DEALS
from arena.league.site import access
from arena.league.site.access import (
    Who,
    contest,
    here,
    is_staff,
    live,
    only,
    own_entrant,
    page,
    visitor,
)
from arena.league.site.member import without_server_paths
from arena.league.site.public import unless_unchanged
from arena.league.store import Refused
from arena.reports.html.replays import LONGEST_GAME, NAMED, EmbeddedGames, Pick, packed, replay_data
from arena.results.folder import STANDINGS, read_fault_outputs
from arena.results.log import Game, add_outputs
from arena.results.public_run import PublicRun
from arena.results.replay import seed_of
from arena.results.run import Run
from arena.stats import score
from arena.submissions.folders import unused_name
from arena.text import alphabetical

routes = Blueprint("replays", __name__)

_MATCHES = 30
_LARGEST = 2**62
_NUMBER = "<int(max=999999999999):number>"

_reading = threading.Lock()


class _Seat(Struct):
    """One bot in a match."""

    name: str
    """The public one."""
    entrant: int
    score: float = 0.0
    number: int | None = None
    """Of its version. The final does not show it."""
    forfeits: int = 0
    """Only the final shows them."""
    output: str = ""
    position: int = 0


class _FinalMatch(Struct):
    """Up to a league match's worth of the final's games at one table."""

    variant: str
    seats: list[_Seat]
    offsets: MutableSequence[int] = field(default_factory=lambda: array("q"))
    """Where its games are in the log."""
    id: int = 0

    @property
    def deals(self) -> int:
        return len(self.offsets) // len(self.seats)

    @property
    def names(self) -> list[str]:
        return [seat.name for seat in self.seats]


@contextmanager
def _reading_runs() -> Iterator[None]:
    """The cause of a failure names the server's files, so only the organiser is told it."""
    try:
        yield
    except Refused:
        raise
    except (ArenaError, OSError) as error:
        here().engine.failures.note("showing a replay", error)
        raise Refused("These games cannot be read. The organiser's page tells why.", 410) from None


@routes.get("/matches")
@only(Who.SPECTATOR)
def matches() -> Response:
    """Bots go by their public names here too, since entrants' ids follow the roster's order."""
    league = here().league
    names = entrants.public_names(contest())
    ids = {name: entrant for entrant, name in names.items()}
    asked = [request.args.get(key, "") for key in ("bot", "opponent")]
    wanted = [ids.get(name, 0) for name in asked if name]
    before = max(0, min(request.args.get("before", _LARGEST, type=int), _LARGEST))
    values: list[object] = [contest().id]
    if wanted:
        values = [wanted[0], wanted[-1], _is_own(wanted[0])]
        query = (
            "SELECT matches.* FROM seats JOIN matches ON id = match "
            "WHERE entrant = ?3 AND match < ?1 AND (NOT practice OR ?5) AND EXISTS "
            "(SELECT 1 FROM seats other WHERE other.match = id AND other.entrant = ?4) "
            "ORDER BY match DESC LIMIT ?2"
        )
    else:
        query = (
            "SELECT * FROM matches WHERE contest = ?3 AND id < ?1 AND NOT practice "
            "ORDER BY id DESC LIMIT ?2"
        )
    found = league.sql(query, before, _MATCHES + 1, *values).fetchall()
    entered = league.sql("SELECT DISTINCT entrant FROM versions WHERE player")
    text = page(
        "matches.html",
        of_final=False,
        matches=[(match, _seats(match["id"], names)) for match in found[:_MATCHES]],
        older=found[_MATCHES - 1]["id"] if found[_MATCHES:] else None,
        bots=sorted({names[id] for (id,) in entered if id in names}, key=alphabetical),
        asked=asked,
    )
    return unless_unchanged(text)


def _seats(match: int, names: dict[int, str]) -> list[_Seat]:
    """Read a match's seats, sorted by public name: their positions could tell the real ones."""
    query = (
        "SELECT '' AS name, position, seats.entrant, number, score, output FROM seats "
        "JOIN versions ON id = version WHERE match = ?"
    )
    seats = here().league.read(_Seat, query, match)
    for seat in seats:  # in practice, one house bot may have several seats
        seat.name = unused_name(names[seat.entrant], [other.name for other in seats])
    return sorted(seats, key=lambda seat: seat.name)


@routes.get(f"/matches/{_NUMBER}")
@only(Who.SPECTATOR)
@_reading_runs()
def match(number: int) -> str:
    access.limit("replays", visitor())
    league = here().league
    found = league.sql("SELECT * FROM matches WHERE id = ?", number).fetchall() or abort(404)
    access.choose_contest(found[0]["contest"])
    seats = _seats(number, entrants.public_names(contest()))
    if found[0]["practice"] and not any(_is_own(seat.entrant) for seat in seats):
        abort(404)
    if found[0]["size"] == 0:
        raise Refused("This match is too old to watch. The league has kept only its result.", 410)
    run = Run(league.run_folder(number))
    public = PublicRun(run, {run.manifest.bots[seat.position].name: seat.name for seat in seats})
    return _watch(public, found[0], seats, (game for _, game in run.lines(Game)))


@routes.get("/final/matches")
@only(Who.SPECTATOR)
@_reading_runs()
def final_matches() -> str:
    access.limit("replays", visitor())
    _, found = _final()
    asked = [request.args.get(key, "") for key in ("bot", "opponent")]
    wanted, before = set(asked) - {""}, request.args.get("before", _LARGEST, type=int)
    chosen = [m for m in reversed(found) if m.id < before and wanted.issubset(m.names)]
    return page(
        "matches.html",
        of_final=True,
        matches=[(match, match.seats) for match in chosen[:_MATCHES]],
        older=chosen[_MATCHES - 1].id if chosen[_MATCHES:] else None,
        bots=sorted({name for match in found for name in match.names}, key=alphabetical),
        asked=asked,
    )


@routes.get(f"/final/matches/{_NUMBER}")
@only(Who.SPECTATOR)
@_reading_runs()
def final_match(number: int) -> str:
    access.limit("replays", visitor())
    public, found = _final()
    match = found[number - 1] if 0 < number <= len(found) else abort(404)
    run, bots = public.run, {name: bot for bot, name in public.aliases.items()}
    seats = [
        replace(seat, output=run.printed(bots.get(seat.name, seat.name))) for seat in match.seats
    ]
    return _watch(public, match, seats, map(run.line_at, match.offsets))


def _final() -> tuple[PublicRun, list[_FinalMatch]]:
    public = public_final(contest(), finished_final(contest()) or abort(404))
    path, names = public.run.path, entrants.public_names(contest())
    with _reading:
        written = (path / STANDINGS).stat().st_mtime
        found = _final_matches(path, written, tuple(public.aliases.items()), tuple(names.items()))
    return public, found


@lru_cache(4)
def _final_matches(
    path: Path,
    _written: float,
    aliases: tuple[tuple[str, str], ...],
    names: tuple[tuple[int, str], ...],
) -> list[_FinalMatch]:
    """Cut the final into matches, numbered by public names: the order of play tells real ones."""
    entrant_called = {name: entrant for entrant, name in names}
    found: dict[tuple[tuple[str, ...], str, int], _FinalMatch] = {}
    for offset, game in PublicRun(Run(path), dict(aliases)).games():
        bots = tuple(sorted(game.bots))
        if (key := (bots, game.variant, game.deal // MOST_DEALS)) not in found:
            found[key] = _FinalMatch(
                game.variant, [_Seat(b, entrant_called.get(b, 0)) for b in bots]
            )
        found[key].offsets.append(offset)
        for seat in found[key].seats:
            at = game.bots.index(seat.name)
            seat.score += score(game.places, at)
            seat.forfeits += any(fault.seat == at for fault in game.faults)
    matches = [found[key] for key in sorted(found, reverse=True)]
    for number, match in enumerate(matches, 1):
        match.id = number
        for seat in match.seats:
            seat.score /= len(match.offsets)
    return matches


def _is_own(entrant: int) -> bool:
    own = own_entrant()
    return own.id == entrant if own else is_staff()


def _as_shown(public: PublicRun, game: Game) -> Game:
    faults = (replace(f, message=without_server_paths(f.message)) for f in game.faults)
    return replace(public.renamed(game), faults=tuple(faults))


def _watch(public: PublicRun, match: object, seats: list[_Seat], played: Iterable[Game]) -> str:
    """Render a match's page. The viewer has one deal's games, and the rest are links."""
    run, own, plan = public.run, [seat for seat in seats if _is_own(seat.entrant)], live().plan
    bot, at = request.args.get("bot"), request.args.get("seat", type=int)
    seats = sorted(seats, key=lambda seat: (seat.name != bot, seat not in own))
    games = list(played)
    if not games:
        raise ArenaError(f"{run.path} has no games")
    if own:
        add_outputs(games, read_fault_outputs(run.path))
    games = [_as_shown(public, game) for game in games]
    in_a_row = run.manifest.variant(games[0].variant).match

    def order(game: Game) -> tuple[int, int, int]:
        """Games through which the bots remembered stay together."""
        group, before = divmod(game.deal, in_a_row)
        return group, (game.bots.index(seats[0].name) + before) % len(game.bots), before

    games.sort(key=order)
    deal = request.args.get("deal", games[0].deal, type=int)
    dealt = [game for game in games if game.deal == deal] or abort(404)

    run.played_with(plan.variants, plan.format)
    embedded, allowed = EmbeddedGames(), [seat.name for seat in own]
    # The viewer opens on the first: that in which the bot has the seat asked for, or a forfeit.
    dealt.sort(key=lambda game: (game.bots.index(seats[0].name) != at, not game.faults))
    for game in dealt:
        if game.rounds > LONGEST_GAME:
            embedded.notes.append(f"Game {game.id} is too long for the viewer.")
            continue
        rules, seed = run.rules(game.variant), seed_of(run.manifest, game)
        data = replay_data(rules, seed, game, allowed, in_a_row)
        embedded.data[game.id] = packed(data)
        embedded.picks.append(Pick(0, game, "", NAMED))
    return page(
        "match.html",
        of_final=isinstance(match, _FinalMatch),
        match=match,
        seats=seats,
        printed=[(seat.name, without_server_paths(seat.output)) for seat in own],
        last_words=[
            (game, game.bots[fault.seat], fault.output)
            for game in dealt
            for fault in game.faults
            if fault.output and game.bots[fault.seat] in allowed
        ],
        games=games,
        deal=deal,
        embedded=embedded,
    )
