"""The pages for anyone who may look. They use aliases if the config says so."""

import threading

from flask import Blueprint, Response, abort, make_response, request
from markupsafe import Markup

from arena.league.site.access import Who, only
from arena.league.site.context import here, visitor
from arena.league.site.rendering import asset, fragment, page
from arena.runs.standings import Overall, Standings

routes = Blueprint("public", __name__)

_OVERALL = "Overall"
_rendering = threading.Lock()


@routes.get("/site.<any(css, js):kind>")
@only(Who.ANYONE)
def assets(kind: str) -> Response:
    kinds = {"css": "text/css", "js": "text/javascript"}
    return unless_unchanged(Response(asset(kind), mimetype=kinds[kind]))


def unless_unchanged(content: str | Response) -> Response:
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
    return unless_unchanged(text)
