"""The fields of a game's view, as the editor lists them. They come from the game's own classes."""

import ast
import inspect
import textwrap
from contextlib import suppress
from functools import cache
from itertools import pairwise
from random import Random
from typing import NamedTuple

from arena.games.core import GameRules, View
from arena.text import shorten

_STEPS = 3
_LONGEST_EXAMPLE = 160


class Field(NamedTuple):
    name: str
    about: str
    example: str


def view_fields(rules: GameRules) -> list[Field]:
    """Each field, with its docstring and its value a few moves into a game."""
    view, about = _example(rules), _docstrings(rules.view_type)
    return [
        Field(
            name,
            about.get(name, ""),
            shorten(repr(getattr(view, name)), _LONGEST_EXAMPLE) if view else "",
        )
        for name in rules.view_type.__struct_fields__
    ]


def _example(rules: GameRules) -> View | None:
    rng, view = Random(0), None
    state = rules.new_game(rng) if rules.has_choices else None
    for _ in range(_STEPS):
        if state is None or state.places is not None:
            break
        view = state.view(next(s for s, legal in enumerate(state.choices) if len(legal) > 1))
        state.step([rng.choice(legal) if legal else None for legal in state.choices])
    return view


@cache
def _docstrings(view_type: type[View]) -> dict[str, str]:
    """The text under each field. Python does not keep it, so it is read from the source."""
    found = {}
    for kind in reversed(view_type.__mro__):
        with suppress(OSError, TypeError):  # it has no source
            [defined] = ast.parse(textwrap.dedent(inspect.getsource(kind))).body
            for pair in pairwise(ast.iter_child_nodes(defined)):
                match pair:
                    case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                        found[name] = inspect.cleandoc(text)
    return found
