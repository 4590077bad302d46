"""The games to watch: the league's matches, the final's, and those lost at a milestone."""

import json
import threading
from array import array
from collections.abc import Iterable, Iterator, MutableSequence
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple

from flask import Response, abort, request
from msgspec import Struct
from msgspec.structs import replace

from arena.errors import ArenaError, ignore_warning
from arena.league import entrants, milestones, versions
from arena.league.live import ShownFinal
from arena.league.pairing import MOST_DEALS
from arena.league.site.access import Routes, Who, limit, only
from arena.league.site.context import (
    choose_contest,
    contest,
    here,
    is_staff,
    live,
    my_entrant,
    own_entrant,
    page,
    unless_unchanged,
    visitor,
    without_server_paths,
)
from arena.league.store import LARGEST_ID, Refused, as_json
from arena.reports.html.page import attempt_losses
from arena.reports.html.replays import LONGEST_GAME, NAMED, EmbeddedGames, Pick, packed, replay_data
from arena.results.folder import read_fault_outputs
from arena.results.log import Game, add_outputs
from arena.results.public_run import PublicRun
from arena.results.replay import seed_of
from arena.results.run import Run
from arena.stats import score
from arena.submissions.folders import unused_name
from arena.text import alphabetical

routes = Routes("replays", Who.SPECTATOR)

_MATCHES, _LOSSES = 30, 10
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
    match: int = 0


class _Match(Struct):
    """One of the league's, or as many of the final's games at one table."""

    variant: str
    id: int = 0
    deals: int = 0
    contest: int = 0
    played: float | None = None
    """None in the final."""
    practice: bool = False
    size: int | None = None


class _FinalMatch(NamedTuple):
    match: _Match
    seats: list[_Seat]
    offsets: MutableSequence[int]
    """Where its games are in the log."""


@contextmanager
def _reading_runs() -> Iterator[None]:
    """Refuse unreadable games. The cause names files, so only the organiser is told it."""
    try:
        yield
    except Refused:
        raise
    except (ArenaError, OSError) as error:
        here().engine.failures.note("showing a replay", error)
        raise Refused("These games cannot be read. The organiser's page tells why.", 410) from None


@routes.get("/matches")
def matches() -> Response:
    """List matches. The address has public names, as entrants' ids follow the roster's order."""
    league, names, (asked, before) = here().league, entrants.public_names(contest()), _asked()
    ids = {name: entrant for entrant, name in names.items()}
    values: list[object] = [contest().id]
    query = "SELECT * FROM matches WHERE contest = ?2 AND id < ?1 AND NOT practice ORDER BY id"
    if wanted := [ids.get(name, 0) for name in asked if name]:
        values = [wanted[0], wanted[-1], _is_own(wanted[0])]
        query = (
            "SELECT matches.* FROM seats JOIN matches ON id = match "
            "WHERE entrant = ?2 AND match < ?1 AND (NOT practice OR ?4) AND EXISTS "
            "(SELECT 1 FROM seats other WHERE other.match = id AND other.entrant = ?3) "
            "ORDER BY match"
        )
    found = league.read(_Match, f"{query} DESC LIMIT {_MATCHES + 1}", before, *values)
    entered = league.value("SELECT json_group_array(DISTINCT entrant) FROM versions WHERE player")
    bots = {names[id] for id in json.loads(entered) if id in names}
    return _list(list(zip(found, _seats(found, names))), bots, of_final=False)


@routes.get("/final/matches")
@_reading_runs()
def final_matches() -> Response:
    limit("replays", visitor())
    (asked, before), (_, found) = _asked(), _final()
    chosen = [
        (match, seats)
        for match, seats, _ in reversed(found)
        if match.id < before and set(asked) <= {"", *(seat.name for seat in seats)}
    ]
    return _list(chosen, {seat.name for each in found for seat in each.seats}, of_final=True)


def _asked() -> tuple[list[str], int]:
    """The two bots whose matches a list is to have, and the number that they come before."""
    before = max(0, min(request.args.get("before", LARGEST_ID, type=int), LARGEST_ID))
    return [request.args.get(key, "") for key in ("bot", "opponent")], before


def _list(found: list[tuple[_Match, list[_Seat]]], bots: set[str], *, of_final: bool) -> Response:
    text = page(
        "matches.html",
        of_final=of_final,
        matches=found[:_MATCHES],
        older=found[_MATCHES - 1][0].id if found[_MATCHES:] else None,
        bots=sorted(bots, key=alphabetical),
        asked=_asked()[0],
    )
    return unless_unchanged(text)


def _seats(found: list[_Match], names: dict[int, str]) -> list[list[_Seat]]:
    """Read each match's seats, sorted by public name: their positions could tell the real ones."""
    query = (
        "SELECT '' AS name, 0 AS forfeits, seats.*, number FROM seats JOIN versions "
        "ON id = version WHERE match IN (SELECT value FROM json_each(?)) ORDER BY position"
    )
    seats: dict[int, list[_Seat]] = {match.id: [] for match in found}
    for seat in here().league.read(_Seat, query, as_json(list(seats))):
        # In practice, one house bot may have several seats.
        seat.name = unused_name(names[seat.entrant], [other.name for other in seats[seat.match]])
        seats[seat.match].append(seat)
    return [sorted(own, key=lambda seat: seat.name) for own in seats.values()]


@routes.get(f"/matches/{_NUMBER}")
@_reading_runs()
def match(number: int) -> str:
    limit("replays", visitor())
    league = here().league
    found = league.first(_Match, "SELECT * FROM matches WHERE id = ?", number) or abort(404)
    choose_contest(found.contest)
    [seats] = _seats([found], entrants.public_names(contest()))
    if found.practice and not any(_is_own(seat.entrant) for seat in seats):
        abort(404)
    if found.size == 0:
        raise Refused("This match is too old to watch. The league has kept only its result.", 410)
    run = Run(league.run_folder(number))
    public = PublicRun(run, {run.manifest.bots[seat.position].name: seat.name for seat in seats})
    return _watch(public, found, seats, (game for _, game in run.lines(Game)))


@routes.get(f"/final/matches/{_NUMBER}")
@_reading_runs()
def final_match(number: int) -> str:
    limit("replays", visitor())
    public, found = _final()
    match, seats, offsets = found[number - 1] if 0 < number <= len(found) else abort(404)
    run, bots = public.run, {name: bot for bot, name in public.aliases.items()}
    seats = [replace(seat, output=run.printed(bots.get(seat.name, seat.name))) for seat in seats]
    return _watch(public, match, seats, map(run.line_at, offsets))


def _final() -> tuple[PublicRun, list[_FinalMatch]]:
    final = live().final or abort(404)
    with _reading:
        return final.public, _final_matches(final)


@lru_cache(4)
def _final_matches(final: ShownFinal) -> list[_FinalMatch]:
    """Cut the final into matches, numbered by public names: the order of play tells real ones."""
    found: dict[tuple[tuple[str, ...], str, int], _FinalMatch] = {}
    for offset, game in final.public.games():
        bots = tuple(sorted(game.bots))
        if (key := (bots, game.variant, game.deal // MOST_DEALS)) not in found:
            seats = [_Seat(bot, final.entrants.get(bot, 0)) for bot in bots]
            found[key] = _FinalMatch(_Match(game.variant), seats, array("q"))
        found[key].offsets.append(offset)
        for seat in found[key].seats:
            at = game.bots.index(seat.name)
            seat.score += score(game.places, at)
            seat.forfeits += any(fault.seat == at for fault in game.faults)
    matches = [found[key] for key in sorted(found, reverse=True)]
    for number, (match, seats, offsets) in enumerate(matches, 1):
        match.id, match.deals = number, len(offsets) // len(seats)
        for seat in seats:
            seat.score /= len(offsets)
    return matches


def _is_own(entrant: int) -> bool:
    own = own_entrant()
    return own.id == entrant if own else is_staff()


def _as_shown(public: PublicRun, game: Game) -> Game:
    faults = (replace(f, message=without_server_paths(f.message)) for f in game.faults)
    return replace(public.renamed(game), faults=tuple(faults))


def _watch(public: PublicRun, match: _Match, seats: list[_Seat], played: Iterable[Game]) -> str:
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
        of_final=match.played is None,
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


@routes.get("/milestones/<int(max=999999999):id>/<int(min=1, max=999):number>")
@only(Who.SIGNED_IN)
def losses(id: int, number: int) -> str:
    """Some games that the entrant with this id lost at a milestone."""
    limit("replays", visitor())
    if not is_staff() and id != my_entrant().id:
        raise Refused("These are another member's games.", 403)
    if not (is_staff() or contest().final_has_begun):
        raise Refused("Every version gets these deals, so they are secret until the final.", 403)
    goals, verdicts = contest().milestones, milestones.by_entrant(contest())
    if id not in verdicts or number > len(goals):
        abort(404)
    league, verdict = here().league, verdicts[id][number - 1]
    player = versions.as_player(league, entrants.with_id(league, id).playing or 0)
    folder = milestones.folder_of(league, player.id) / verdict.attempt
    if not (verdict.attempt and folder.is_dir()):
        raise Refused("These games have not been played.", 404)
    attempt = Run(folder)
    attempt.played_with(live().plan.variants, live().plan.format)
    return page(
        "milestone_losses.html",
        milestone=goals[number - 1],
        verdict=verdict,
        player=player,
        folder=folder.relative_to(league.path),
        embedded=attempt_losses(attempt, player.name, _LOSSES, ignore_warning),
    )
