"""The lists of matches, the league's and the final's, and a match in the viewer."""

import threading
from array import array
from collections.abc import Iterable, Iterator, MutableSequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from flask import Blueprint, Response, abort, request
from msgspec import Struct, field, structs

from arena.errors import ArenaError
from arena.league import members
from arena.league.final import finished_final
from arena.league.pairing import MOST_DEALS
from arena.league.site import access
from arena.league.site.access import Who, here, only, page, visitor
from arena.league.site.member import without_server_paths
from arena.league.site.public import unless_unchanged
from arena.league.store import League, Refused
from arena.reports.html.highlights import LONGEST_GAME, NAMED, EmbeddedGames, Pick
from arena.reports.html.public_run import masked_id
from arena.reports.html.replay_data import packed, replay_data
from arena.results.folder import STANDINGS, read_fault_outputs
from arena.results.log import Game, Result, add_outputs
from arena.results.run import Run
from arena.submissions.folders import unused_name
from arena.text import alphabetical

_reading = threading.Lock()


class FinalMatch(Struct):
    variant: str
    names: tuple[str, ...]
    """The public ones, in the order of `seats`."""
    seats: list[dict[str, Any]]
    offsets: MutableSequence[int] = field(default_factory=lambda: array("q"))
    id: int = 0

    @property
    def deals(self) -> int:
        return len(self.offsets) // len(self.seats)


def matches_of(league: League, run: Run) -> list[FinalMatch]:
    """Numbered by their public names, since the order of play follows the real ones."""
    public = members.public_names(league)
    people = tuple((m.name, m.id, public[m.id]) for m in members.everyone(league))
    with _reading:
        return _read(run.path, (run.path / STANDINGS).stat().st_mtime, people)


@lru_cache(1)
def _read(
    path: Path, _written: float, people: tuple[tuple[str, int, str], ...]
) -> list[FinalMatch]:
    seat_of = {bot: {"bot": bot, "member": id, "name": name} for bot, id, name in people}
    names_of = {bot: name for bot, _, name in people}
    found: dict[tuple[tuple[str, ...], str, int], FinalMatch] = {}
    for offset, game in Run(path).counted(Result):
        bots = sorted(game.bots, key=names_of.__getitem__)
        names = tuple(names_of[bot] for bot in bots)
        key = names, game.variant, game.deal // MOST_DEALS
        if key not in found:
            seats = [seat_of[bot] | {"score": 0.0, "forfeits": 0} for bot in bots]
            found[key] = FinalMatch(game.variant, names, seats)
        found[key].offsets.append(offset)
        for seat in found[key].seats:
            at = game.bots.index(seat["bot"])
            own = game.places[at]
            beaten = sum(place > own for place in game.places) + (game.places.count(own) - 1) / 2
            seat["score"] += beaten / (len(bots) - 1)
            seat["forfeits"] += any(fault.seat == at for fault in game.faults)
    matches = [found[key] for key in sorted(found, reverse=True)]
    for number, match in enumerate(matches, 1):
        match.id = number
        for seat in match.seats:
            seat["score"] /= len(match.offsets)
    return matches


routes = Blueprint("replays", __name__)

_MATCHES = 30
_LARGEST = 2**62
_NUMBER = "<int(max=999999999999):number>"

Seat = dict[str, Any]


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
    """Bots go by their public names here too, since members' ids follow the roster's order."""
    league = here().league
    names = members.public_names(league)
    ids = {name: member for member, name in names.items()}
    asked = [request.args.get(key, "") for key in ("bot", "opponent")]
    wanted = [ids.get(name, 0) for name in asked if name]
    before = max(0, min(request.args.get("before", _LARGEST, type=int), _LARGEST))
    if wanted:
        query = (
            "SELECT matches.* FROM seats JOIN matches ON id = match "
            "WHERE member = ?3 AND match < ?1 AND NOT practice AND EXISTS "
            "(SELECT 1 FROM seats other WHERE other.match = id AND other.member = ?4) "
            "ORDER BY match DESC LIMIT ?2"
        )
    else:
        query = "SELECT * FROM matches WHERE id < ? AND NOT practice ORDER BY id DESC LIMIT ?"
    found = league.sql(query, before, _MATCHES + 1, *wanted[:1], *wanted[-1:]).fetchall()
    entered = league.sql("SELECT DISTINCT member FROM versions WHERE player")
    text = page(
        "matches.html",
        of_final=False,
        matches=[(match, _seats(match["id"], names)) for match in found[:_MATCHES]],
        older=found[_MATCHES - 1]["id"] if found[_MATCHES:] else None,
        bots=sorted((names[member] for (member,) in entered), key=alphabetical),
        asked=asked,
    )
    return unless_unchanged(text)


def _seats(match: int, names: dict[int, str]) -> list[Seat]:
    """By public name. Their positions follow the real names, so that order is never shown."""
    rows = here().league.sql(
        "SELECT position, seats.member, number, score, output FROM seats "
        "JOIN versions ON id = version WHERE match = ?",
        match,
    )
    seats: list[Seat] = []
    for row in rows:  # in practice, one house bot may have several seats
        name = unused_name(names[row["member"]], [seat["name"] for seat in seats])
        seats.append({**row, "name": name})
    return sorted(seats, key=lambda seat: seat["name"])


@routes.get(f"/matches/{_NUMBER}")
@only(Who.SPECTATOR)
@_reading_runs()
def match(number: int) -> str:
    access.limit("replays", visitor())
    league = here().league
    found = league.sql("SELECT * FROM matches WHERE id = ?", number).fetchall() or abort(404)
    seats = _seats(number, members.public_names(league))
    if found[0]["practice"] and not any(map(_is_own, seats)):
        abort(404)
    if found[0]["size"] == 0:
        raise Refused("This match is too old to watch. The league has kept only its result.", 410)
    names = [seat["name"] for seat in sorted(seats, key=lambda seat: seat["position"])]
    run = Run(league.run_folder(number))
    games = (
        structs.replace(game, bots=(*names[game.rotation :], *names[: game.rotation]))
        for _, game in run.lines(Game)
    )
    return _watch(run, found[0], seats, games)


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
    run, found = _final()
    match = found[number - 1] if 0 < number <= len(found) else abort(404)
    seats = [seat | {"output": run.printed(seat["bot"])} for seat in match.seats]
    names = {seat["bot"]: seat["name"] for seat in seats}
    games = (
        structs.replace(game, bots=tuple(names[bot] for bot in game.bots))
        for game in map(run.line_at, match.offsets)
    )
    return _watch(run, match, seats, games)


def _final() -> tuple[Run, list[FinalMatch]]:
    run = finished_final(here().league) or abort(404)
    return run, matches_of(here().league, run)


def _is_own(seat: Seat) -> bool:
    asker = visitor()
    return asker is not None and (asker.role == "organiser" or asker.id == seat["member"])


def _as_shown(run: Run, game: Game) -> Game:
    faults = (structs.replace(f, message=without_server_paths(f.message)) for f in game.faults)
    id = masked_id(run, game.id) if here().terms.options.aliases else game.id
    return structs.replace(game, id=id, faults=tuple(faults))


def _watch(run: Run, match: object, seats: list[Seat], played: Iterable[Game]) -> str:
    """The viewer has one deal's games, and the rest are links. `played` has the public names."""
    own, plan = list(filter(_is_own, seats)), here().engine.plan
    bot, at = request.args.get("bot"), request.args.get("seat", type=int)
    seats = sorted(seats, key=lambda seat: (seat["name"] != bot, seat not in own))
    games = sorted(played, key=lambda game: (game.deal, game.bots.index(seats[0]["name"])))
    if own:
        add_outputs(games, read_fault_outputs(run.path))
    games = [_as_shown(run, game) for game in games]
    if not games:
        raise ArenaError(f"{run.path} has no games")
    deal = request.args.get("deal", games[0].deal, type=int)
    dealt = [game for game in games if game.deal == deal] or abort(404)

    run.played_with(plan.variants, plan.format)
    embedded, allowed = EmbeddedGames(), [seat["name"] for seat in own]
    # The viewer opens on the first: that in which the bot has the seat asked for, or a forfeit.
    dealt.sort(key=lambda game: (game.bots.index(seats[0]["name"]) != at, not game.faults))
    for game in dealt:
        if game.rounds > LONGEST_GAME:
            embedded.notes.append(f"Game {game.id} is too long for the viewer.")
            continue
        data = replay_data(run.rules(game.variant), run.manifest.seed, game, allowed)
        embedded.data[game.id] = packed(data)
        embedded.picks.append(Pick(0, game, "", NAMED))
    return page(
        "match.html",
        of_final=isinstance(match, FinalMatch),
        match=match,
        seats=seats,
        printed=[(seat["name"], without_server_paths(seat["output"])) for seat in own],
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
