"""What every request can reach."""

from collections.abc import Mapping
from typing import Any

from flask import current_app, g
from flask_wtf.csrf import CSRFProtect
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter
from msgspec import Struct, field

from arena.league.engine import Engine
from arena.league.members import Member
from arena.league.store import League, Terms

EXTENSION = "league"


class Answer(Struct, frozen=True):
    """A page that tells what a form did. It may have a link on it, so it is never stored."""

    id: str
    token: str
    """Of the one session that may see it."""
    made: float
    template: str
    values: dict[str, Any]


class Context(Struct, frozen=True):
    league: League
    engine: Engine
    terms: Terms
    starters: Mapping[str, str]
    csrf: CSRFProtect
    limiter: FixedWindowRateLimiter = field(
        default_factory=lambda: FixedWindowRateLimiter(MemoryStorage())
    )
    answers: dict[int, Answer] = {}
    """The latest of each member."""


def here() -> Context:
    context: Context = current_app.extensions[EXTENSION]
    return context


def visitor() -> Member | None:
    """Who is asking; None for a stranger."""
    member: Member | None = g.get("visitor")
    return member


def me() -> Member:
    """In a route that strangers cannot reach."""
    member = visitor()
    assert member
    return member
