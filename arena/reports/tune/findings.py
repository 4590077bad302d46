"""What a tuning found. These are the keys of its JSON."""

from typing import Any

from msgspec import Struct

from arena.ratings.estimates import Estimate


class Trial(Struct, frozen=True):
    params: dict[str, Any]
    score: float


class Level(Struct, frozen=True):
    """The fitted score at one value of a param, with the others at their best."""

    value: Any
    score: float
    low: float
    high: float


class Effect(Struct, frozen=True):
    param: str
    scale: str
    clear: bool
    """Whether the trials show that it matters."""
    levels: list[Level]


class Forfeits(Struct, frozen=True):
    who: str
    games: int
    first: str


class Tuning(Struct, frozen=True):
    bot: str
    variant: str
    against: list[str]
    params: dict[str, Any]
    score: float
    low: float | None
    high: float | None
    defaults: Estimate | None
    """None, as are `gain` and `verdict`, if the bot cannot be made without params."""
    gain: Estimate | None
    verdict: str | None
    line: str
    deals: int
    fresh_deals: int
    seed: str
    forfeits: list[Forfeits]
    effects: list[Effect]
    trials: list[Trial]
    repeated: bool = False
    """Whether the fresh deals only repeated the same games, so that the ranges are of one."""
