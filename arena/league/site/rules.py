"""The rules page: the league's variants and limits, and the rules of each of its games."""

import inspect
import re
from importlib.resources import files
from pathlib import Path

from flask import Blueprint
from markdown_it import MarkdownIt
from markupsafe import Markup

from arena.league.site.access import Who, only
from arena.league.site.context import here
from arena.league.site.rendering import page
from arena.plugins.origin import SHIPPED, Variant, options_of

routes = Blueprint("rules", __name__)

# A wheel has the manual's pages in the package, and a checkout has them in docs/.
_PACKED = Path(str(files(__package__))) / "rules"
_PAGES = _PACKED if _PACKED.is_dir() else _PACKED.parents[3] / "docs" / "rules"
_LINK = re.compile(r"\[([^]]+)]\((?!https?:)[^)]*\)")


@routes.get("/rules")
@only(Who.SPECTATOR)
def rules() -> str:
    """Options are shown as bots are shown them, since a game may keep some secret."""
    variants = here().engine.plan.variants
    texts = {variant.game: _rules_of(variant) for variant in variants}
    common = _manual("README")
    texts[""] = "# Every game\n" + common[common.index("\n## ") :]  # without the list of games
    return page(
        "rules.html",
        variants=[(variant, options_of(variant.rules.public())) for variant in variants],
        texts=[_as_html(text) for text in texts.values()],
    )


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


def _as_html(text: str) -> Markup:
    """Its headings go one level down, under the league's title."""
    markdown = MarkdownIt("js-default")  # it has tables, and escapes any HTML
    tokens = markdown.parse(text)
    for token in tokens:
        if token.type.startswith("heading_"):
            token.tag = f"h{min(int(token.tag[1]) + 1, 6)}"
    return Markup(markdown.renderer.render(tokens, markdown.options, {}))
