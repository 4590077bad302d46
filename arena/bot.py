"""The class that every Python bot extends."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from random import Random
from types import MemberDescriptorType
from typing import Annotated, Any, ClassVar

from msgspec import Meta, Struct

from arena.clock import Clock, Timekeeper, UnattendedClock
from arena.games.core import GameRules
from arena.text import keyword

Seconds = Annotated[float, Meta(ge=0.01, le=86_400)]
_CLOCK, _KEEPER = "_arena_clock", "_arena_timekeeper"


class Limits(Struct, frozen=True, forbid_unknown_fields=True):
    """What a bot may use. Going past a limit forfeits that game."""

    move_seconds: Seconds = 1.0
    game_seconds: Seconds = 10.0
    startup_seconds: Seconds = 30.0
    memory_mb: Annotated[int, Meta(ge=16, le=1_048_576)] = 1024


class Bot:
    """A strategy. Each game gets a new instance, made with the config's `params`.

    `rng`, `seat`, `rules`, `limits` and `match_memory` are set before `__init__` runs.
    """

    games: ClassVar[Sequence[str] | None] = None
    """The games it plays; None is all of them."""
    name: ClassVar[str | None] = None
    """A packaged bot's name, if not its class name in kebab case. A drop-in goes by its file."""

    rng: Random
    seat: int
    rules: Any
    limits: Limits

    @cached_property
    def match_memory(self) -> dict[Any, Any]:
        """A dict that lasts through a match. Outside matches, it is new for each game."""
        return {}

    @classmethod
    def plays(cls, rules: Any) -> bool:
        """Whether it takes part under these rules. Asked only about the games in `games`."""
        return True

    def choose(self, view: Any) -> str:
        """One of `view.legal`."""
        raise NotImplementedError(f"{type(self).__name__} needs a choose(self, view) method")

    def on_game_end(self, view: Any) -> None:
        """Called after each game of a match. The last of `view.events` has the winner's `seat`."""

    def move_seconds_left(self) -> float:
        """How much longer this move may take. It is never more than the game has left."""
        return _clock_of(self).move_left()

    def game_seconds_left(self) -> float:
        """How much longer this move and all its later ones in this game may take."""
        return _clock_of(self).game_left()


def _clock_of(bot: Bot) -> Clock:
    if keeper := bot.__dict__.get(_KEEPER):
        keeper.has_asked = True
    clock: Clock | None = bot.__dict__.get(_CLOCK)
    if clock is None:
        given = getattr(bot, "limits", None)
        limits = given if isinstance(given, Limits) else Limits()
        clock = bot.__dict__[_CLOCK] = UnattendedClock(limits.move_seconds, limits.game_seconds)
    return clock


def games_of(bot: type[Bot]) -> list[str] | None:
    """The games that the class says it plays; None is all of them."""
    games = bot.games
    # A dataclass with slots, or a field with a factory, takes the default off the class.
    if field := getattr(bot, "__dataclass_fields__", {}).get("games"):
        if callable(field.default_factory):
            games = field.default_factory()
        elif isinstance(games, MemberDescriptorType):
            games = field.default
    if isinstance(games, str):  # ("smf") lacks its comma
        return [games]
    return None if games is None else [str(game) for game in games]


def takes_part(bot: type[Bot], rules: GameRules) -> bool:
    """Whether the class plays under these rules."""
    games = games_of(bot)
    return (games is None or keyword(rules.game) in map(keyword, games)) and bool(bot.plays(rules))


def new_bot(
    bot: type[Bot],
    params: dict[str, Any],
    rules: GameRules,
    seat: int,
    limits: Limits,
    rng: Random,
    keeper: Timekeeper | None = None,
    clock: Clock | None = None,
    memory: dict[Any, Any] | None = None,
) -> Bot:
    """An instance for one game."""
    create: Any = bot.__new__
    instance: Bot = create(bot, **params) if params and _takes(create, params) else create(bot)
    give = object.__setattr__  # a frozen class refuses its own
    give(instance, "rng", rng)
    give(instance, "seat", seat)
    give(instance, "rules", rules)
    give(instance, "limits", limits)
    give(instance, _KEEPER, keeper)
    if clock:
        give(instance, _CLOCK, clock)
    if memory is not None:
        give(instance, "match_memory", memory)
    if bot.__init__ is not object.__init__:
        bot.__init__(instance, **params)
    return instance


def new_chooser(
    bot: type[Bot],
    params: dict[str, Any],
    rules: GameRules,
    seat: int,
    limits: Limits,
    rng: Random,
    keeper: Timekeeper,
    memory: dict[Any, Any] | None = None,
) -> Callable[[Any], str]:
    """The `choose` of a new instance, with a running clock if `keeper` times this game.

    With the `memory` of a match, it hands a view that has no legal moves to `on_game_end`.
    """
    if memory is None and not keeper.times_next_game():
        return new_bot(bot, params, rules, seat, limits, rng, keeper).choose
    clock = Clock(limits.move_seconds, limits.game_seconds)
    instance = new_bot(bot, params, rules, seat, limits, rng, keeper, clock, memory)
    choose = instance.choose if memory is None else partial(_answer_in_match, instance, memory)
    return clock.timing(choose, keeper)


def _answer_in_match(bot: Bot, memory: dict[Any, Any], view: Any) -> str:
    if view.legal:
        return bot.choose(view)
    bot.on_game_end(view)
    if bot.match_memory is not memory:  # it has assigned another dict, and means that to last
        kept = dict(bot.match_memory)
        memory.clear()
        memory.update(kept)
    return ""


def _takes(create: Any, params: dict[str, Any]) -> bool:
    """Whether a class's own `__new__` names any of `params`."""
    code = getattr(create, "__code__", None)
    named = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount] if code else ()
    return any(name in named for name in params)
