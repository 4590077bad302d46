"""The pages for anyone who may look. They use aliases if the config says so."""

import threading
from typing import Any

from flask import Blueprint, Response, abort, make_response, request
from markupsafe import Markup
from msgspec import structs

from arena.league import members
from arena.league.site import access
from arena.league.site.access import Who, only
from arena.league.site.context import here, visitor
from arena.league.site.rendering import asset, fragment, page
from arena.reports.html.embedded_games import LONGEST_GAME, EmbeddedGames
from arena.reports.html.highlights import NAMED, Pick
from arena.reports.html.public_run import masked_id
from arena.reports.html.replay_data import packed, replay_data
from arena.runs.lines import Game
from arena.runs.run import Run
from arena.runs.standings import Overall, Standings
from arena.submissions.folders import unused_name

routes = Blueprint("public", __name__)

_MATCHES = 30
_OVERALL = "Overall"
_LARGEST = 2**62
_rendering = threading.Lock()


@routes.get("/site.<any(css, js):kind>")
@only(Who.ANYONE)
def assets(kind: str) -> Response:
    kinds = {"css": "text/css", "js": "text/javascript"}
    return _unless_unchanged(Response(asset(kind), mimetype=kinds[kind]))


def _unless_unchanged(content: str | Response) -> Response:
    response = make_response(content)
    response.headers["Cache-Control"] = "private, no-cache"
    response.add_etag()
    response.make_conditional(request)
    return response


@routes.get("/")
@only(Who.SPECTATOR)
def standings() -> Response:
    shown = here().engine.shown
    return _tables("standings", shown.score.standings, shown.rendered)


@routes.get("/crosstable")
@only(Who.SPECTATOR)
def crosstable() -> Response:
    shown = here().engine.shown
    return _tables("crosstable", shown.score.standings, shown.rendered)


@routes.get("/final")
@only(Who.SPECTATOR)
def final() -> Response:
    if not here().league.is_frozen:
        abort(404)
    return _tables("final", *here().engine.final or (None, {}))


def _tables(view: str, standings: Standings | None, rendered: dict[str, str]) -> Response:
    """Each table is rendered once for each new score, however many are watching."""
    tables: dict[str, Overall] = {}
    if standings:
        if len(standings.variants) > 1 and isinstance(standings.overall_ranking, Overall):
            tables[_OVERALL] = standings.overall_ranking
        tables |= {
            v: Overall(rows, standings.analysis[v]) for v, rows in standings.variants.items()
        }
    chosen = request.args.get("variant", "")
    chosen = chosen if chosen in tables else next(iter(tables), "")
    key = f"{view} {chosen}"
    if chosen and key not in rendered:
        with _rendering:
            if key not in rendered:
                rendered[key] = fragment("tables.html", view=view, table=tables[chosen])
    html = Markup(rendered.get(key, ""))
    own = (asker := visitor()) and (asker.alias if here().terms.options.aliases else asker.name)
    text = page("results.html", view=view, tabs=list(tables), chosen=chosen, html=html, own=own)
    return _unless_unchanged(text)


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
        matches=[(match, _seats(match["id"], names)) for match in found[:_MATCHES]],
        older=found[_MATCHES - 1]["id"] if found[_MATCHES:] else None,
        bots=sorted((names[member] for (member,) in entered), key=str.casefold),
        asked=asked,
    )
    return _unless_unchanged(text)


def _seats(match: int, names: dict[int, str]) -> list[dict[str, Any]]:
    """By public name. Their positions follow the real names, so that order is never shown."""
    rows = here().league.sql(
        "SELECT position, seats.member, number, score, output FROM seats "
        "JOIN versions ON id = version WHERE match = ?",
        match,
    )
    seats: list[dict[str, Any]] = []
    for row in rows:  # in practice, one house bot may have several seats
        name = unused_name(names[row["member"]], [seat["name"] for seat in seats])
        seats.append({**row, "name": name})
    return sorted(seats, key=lambda seat: seat["name"])


@routes.get("/matches/<int(max=999999999999):number>")
@only(Who.SPECTATOR)
def match(number: int) -> str:
    """The viewer has one deal's games, and the rest are links."""
    access.limit("replays", visitor())
    league, asker, plan = here().league, visitor(), here().engine.plan
    found = league.sql("SELECT * FROM matches WHERE id = ?", number).fetchall() or abort(404)
    seats = _seats(number, members.public_names(league))
    own = [s for s in seats if asker and (asker.role == "organiser" or asker.id == s["member"])]
    deal = request.args.get("deal", 0, type=int)
    if (found[0]["practice"] and not own) or deal not in range(found[0]["deals"]):
        abort(404)
    seats.sort(key=lambda seat: seat not in own)

    run, allowed = Run(league.run_folder(number)), [seat["name"] for seat in own]
    run.played_with(plan.variants, plan.format)
    games = _public_games(run, seats)
    embedded = EmbeddedGames()
    for game in sorted((g for g in games if g.deal == deal), key=lambda game: not game.faults):
        if game.rounds > LONGEST_GAME:
            embedded.notes.append(f"Game {game.id} is too long for the viewer.")
            continue
        data = replay_data(run.rules(game.variant), run.manifest.seed, game, allowed)
        embedded.data[game.id] = packed(data)
        embedded.picks.append(Pick(0, game, "", NAMED))
    return page(
        "match.html",
        match=found[0],
        seats=seats,
        printed=[(seat["name"], seat["output"]) for seat in own if seat["output"]],
        games=games,
        deal=deal,
        embedded=embedded,
    )


def _public_games(run: Run, seats: list[dict[str, Any]]) -> list[Game]:
    names = [seat["name"] for seat in sorted(seats, key=lambda seat: seat["position"])]
    games = [
        structs.replace(
            game,
            id=masked_id(run, game.id) if here().terms.options.aliases else game.id,
            bots=(*names[game.rotation :], *names[: game.rotation]),
        )
        for _, game in run.lines(Game)
    ]
    return sorted(games, key=lambda game: (game.deal, game.bots.index(seats[0]["name"])))
