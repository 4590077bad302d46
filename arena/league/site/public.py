"""The pages for anyone who may look. They use aliases if the config says so."""

import threading

from flask import Blueprint, Response, abort, make_response, request
from markupsafe import Markup

from arena.league.site.access import Who, only
from arena.league.site.context import here, visitor
from arena.league.site.rendering import asset, fragment, page
from arena.runs.standings import Overall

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
    return _tables("standings", of_final=here().engine.final is not None)


@routes.get("/crosstable")
@only(Who.SPECTATOR)
def crosstable() -> Response:
    return _tables("crosstable", of_final=here().engine.final is not None)


@routes.get("/projector")
@only(Who.SPECTATOR)
def projector() -> Response:
    return _tables("projector", of_final=here().engine.final is not None)


@routes.get("/final")
@only(Who.SPECTATOR)
def final() -> Response:
    if not here().league.is_frozen:
        abort(404)
    return _tables("final", of_final=True)


@routes.get("/before-the-final")
@only(Who.SPECTATOR)
def before_the_final() -> Response:
    return _tables("standings", of_final=False)


def _tables(view: str, *, of_final: bool) -> Response:
    """Each table is rendered once for each new score, however many are watching."""
    shown = here().engine.shown
    live = shown.score.standings, shown.rendered
    standings, rendered = (here().engine.final or (None, {})) if of_final else live
    tables: dict[str, Overall] = {}
    if standings:
        if len(standings.variants) > 1 and isinstance(standings.overall_ranking, Overall):
            tables[_OVERALL] = standings.overall_ranking
        tables |= {
            v: Overall(rows, standings.analysis[v]) for v, rows in standings.variants.items()
        }
    chosen = request.args.get("variant", "")
    chosen = chosen if chosen in tables else next(iter(tables), "")
    key, about = f"{view} {chosen}", {"view": view, "of_final": of_final}
    if chosen and key not in rendered:
        with _rendering:
            if key not in rendered:
                rendered[key] = fragment("tables.html", table=tables[chosen], **about)
    html = Markup(rendered.get(key, ""))
    own = (asker := visitor()) and (asker.alias if here().terms.options.aliases else asker.name)
    text = page("results.html", tabs=list(tables), chosen=chosen, html=html, own=own, **about)
    return unless_unchanged(text)
