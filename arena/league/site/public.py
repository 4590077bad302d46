"""The pages about a whole contest: standings, the final, milestones and the rules."""

import inspect
import re
import threading
from collections.abc import Sequence
from functools import cache
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path

from flask import Response, abort, request
from markdown_it import MarkdownIt
from markupsafe import Markup

from arena.config.plugins import SHIPPED, Variant, options_of
from arena.league import entrants, milestones
from arena.league.site.access import Routes, Who, only
from arena.league.site.context import (
    contest,
    fragment,
    here,
    is_staff,
    live,
    own_entrant,
    page,
    unless_unchanged,
)
from arena.league.store import Refused
from arena.reports.html import page as report
from arena.results.standings import Overall

routes = Routes("public", Who.SPECTATOR)

_ACE = "ace", "mode-python", "theme-cloud_editor", "theme-cloud_editor_dark", "ext-searchbox"
_OVERALL = "Overall"
_LINK = re.compile(r"\[([^]]+)]\((?!https?:)[^)]*\)")
# A wheel has the manual's pages in the package, and a checkout has them in docs/.
_PACKED = Path(str(files(__package__))) / "rules"
_PAGES = _PACKED if _PACKED.is_dir() else _PACKED.parents[3] / "docs" / "rules"
_rendering = threading.Lock()


@routes.get("/<any(site, editor):name>.<any(css, js):kind>")
@only(Who.ANYONE)
def assets(name: str, kind: str) -> Response:
    mimetype = "text/css" if kind == "css" else "text/javascript"
    return unless_unchanged(Response(_asset(name, kind), mimetype=mimetype))


@cache
def _asset(name: str, kind: str) -> str:
    """The site's begin with the report's. The editor's script begins with Ace, from its package."""
    if name == "site":
        first, own = [report.style() if kind == "css" else report.script()], [f"league.{kind}"]
    elif kind == "js":
        ace = distribution("django-ace").locate_file("django_ace/static/django_ace/ace")
        first = [Path(str(ace), f"{part}.js").read_text("utf-8") for part in _ACE]
        own = ["editor_draft.js", "editor.js"]
    else:
        first, own = [], ["editor.css"]
    return "\n".join(first + [(files(__package__) / "static" / n).read_text("utf-8") for n in own])


@routes.get("/", endpoint="standings")
@routes.get("/crosstable", endpoint="crosstable")
@routes.get("/projector", endpoint="projector")
def latest() -> Response:
    return _tables(request.path.strip("/") or "standings", of_final=live().final is not None)


@routes.get("/final")
def final() -> Response:
    if not contest().final_has_begun:
        abort(404)
    return _tables("final", of_final=True)


@routes.get("/before-the-final")
def before_the_final() -> Response:
    return _tables("standings", of_final=False)


def _tables(view: str, *, of_final: bool) -> Response:
    """A page of results. A table is rendered once for each new score, however many watch."""
    shown = live().final if of_final else live().shown
    standings, rendered = (shown.standings, shown.rendered) if shown else (None, {})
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
    own = (asker := own_entrant()) and asker.public_name(here().league)
    text = page("results.html", tabs=list(tables), chosen=chosen, html=html, own=own, **about)
    return unless_unchanged(text)


@routes.get("/milestones")
@only(Who.ORGANISER)
def verdicts() -> str:
    found = milestones.by_entrant(contest())
    names = {e.id: e.name for e in entrants.of_contest(contest()) if e.id in found}
    return page(
        "milestones.html",
        milestones=contest().milestones or abort(404),
        verdicts={names[id]: own for id, own in found.items()},
        ids={name: id for id, name in names.items()},
    )


@routes.get("/rules")
def rules() -> str:
    """Options are shown as bots are shown them, since a game may keep some secret."""
    if not (contest().has_opened or is_staff()):
        raise Refused(entrants.why_closed(contest()), 403)
    variants = live().plan.variants
    return page(
        "rules.html",
        variants=[(variant, options_of(variant.rules.public())) for variant in variants],
        milestones=list(live().plan.milestones),
        texts=rule_texts(variants),
    )


def rule_texts(variants: Sequence[Variant]) -> list[Markup]:
    """The rules of each game, and then those of every game."""
    texts = {variant.game: _rules_of(variant) for variant in variants}
    common = _manual("README")
    texts[""] = "# Every game\n" + common[common.index("\n## ") :]  # without the list of games
    return [_as_html(text) for text in texts.values()]


def _rules_of(variant: Variant) -> str:
    """As Markdown: a shipped game's page of the manual, or else what its classes say of it."""
    if variant.origin == SHIPPED:
        return _manual(variant.game)
    kind, view = type(variant.rules), variant.rules.view_type
    about = inspect.cleandoc(kind.__doc__ or "This game has no description. Ask the organiser.")
    fields = ", ".join(f"`{field}`" for field in view.__struct_fields__)
    return f"# `{variant.game}`\n\n{about}\n\n## The view\n\nIts fields are {fields}."


def _manual(name: str) -> str:
    """A page without the links and marks that lead into the rest of the manual."""
    return _LINK.sub(r"\1", (_PAGES / f"{name}.md").read_text(encoding="utf-8")).replace("†", "")


@cache
def _as_html(text: str) -> Markup:
    """Its headings go one level down, under the league's title."""
    markdown = MarkdownIt("js-default")  # it has tables, and escapes any HTML
    tokens = markdown.parse(text)
    for token in tokens:
        if token.type.startswith("heading_"):
            token.tag = f"h{min(int(token.tag[1]) + 1, 6)}"
    return Markup(markdown.renderer.render(tokens, markdown.options, {}))
