"""What a notebook, a test or a training script calls.

A class runs in the calling process unless an isolation is named; then a copy of it is hosted like
any other bot. A bot that is given by its path is always isolated as in a tournament.
"""

import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, structs

from arena.bot import Bot, Limits
from arena.config.catalog import Catalog, Listing
from arena.config.entries import find_bots
from arena.config.keys import BotSpec, VariantSpec
from arena.config.objects import Objects
from arena.config.plan import (
    ConfigSource,
    entrant_from,
    named_apart,
    new_seed,
    normal_seed,
    read_plan,
    read_variant,
)
from arena.config.plugins import Entrant, Packaged, Variant, bot_name
from arena.engine.check import DEALS, BotCheck, check_all
from arena.engine.runner import Runner
from arena.engine.seats import Guest
from arena.engine.tournament import run_plan
from arena.engine.workers import Chunk
from arena.errors import ArenaError, InputError
from arena.games.core import GameRules, GameState
from arena.results.log import MAX_DEALS
from arena.results.replay import PlayedGame, pairing_seed
from arena.results.run import Run
from arena.sandbox.loading import bots_in
from arena.settings import Setting, convert
from arena.text import count, printable, prints_aside

AnyBot = type[Bot] | str | PathLike[str] | Mapping[str, Any]
"""A class, a name, a path, or `{"use": one of those, "name": ..., "params": ...}`."""
AnyVariant = GameRules | type[GameRules] | str | Mapping[str, Any]
AnyLimits = Limits | Mapping[str, Any] | None
Files = Sequence[str | PathLike[str]] | str | PathLike[str]
_DealNumber: Any = Annotated[int, Meta(ge=0, lt=MAX_DEALS)]


def run(
    config: ConfigSource,
    *,
    out: str | PathLike[str] | None = None,
    seed: int | str | None = None,
    workers: int | None = None,
    isolation: str | None = None,
    resume: bool = False,
    cluster: str | None = None,
) -> Run:
    """Play the tournament in `config`, a YAML file's path or a dict, as `arena run` does."""
    spread = bool(cluster) or (workers or 1) > 1
    plan = read_plan(config, seed=seed, isolation=isolation, spread=spread)
    with prints_aside() if plan.isolation == "none" else nullcontext():
        return run_plan(plan, out=out, workers=workers, resume=resume, cluster=cluster, warn=_warn)


def play(
    variant: AnyVariant,
    bots: Sequence[AnyBot],
    *,
    seed: int | str | None = None,
    deal: int = 0,
    limits: AnyLimits = None,
    isolation: str | None = None,
    plugins: Files = (),
) -> PlayedGame:
    """One game, with `bots` by seat. Nothing is written to disk."""
    catalog = Catalog(_each(plugins))
    deal = convert(Setting.of(deal, "deal"), _DealNumber)
    entrants = named_apart([_entrant(catalog, bot, isolation) for bot in _each(bots)])
    chosen = _variant(catalog, variant, entrants, isolation)
    if len(entrants) != chosen.rules.seats:
        seats = chosen.rules.seats
        raise InputError(f"{chosen.name} has {seats} seats, and got {count(len(entrants), 'bot')}")
    stream = normal_seed(seed) or new_seed()
    with _runner(entrants, isolation, _limits(limits)) as runner:
        for entrant in entrants:
            runner.require_plays(entrant, chosen)
        [played] = runner.play([Chunk(chosen, entrants, stream, [[deal]], one_by_one=True)])
    for seat in played.seats:
        _pass_on(seat.usage.output)
    [game] = played.games()
    return PlayedGame.of(
        game, pairing_seed(stream, game.bots), {chosen.name: chosen.rules}.__getitem__
    )


def ask(
    bot: AnyBot,
    state: GameState[Any],
    seat: int = 0,
    *,
    seed: int | str = 0,
    isolation: str | None = None,
    plugins: Files = (),
) -> str:
    """The move that a new instance of `bot` makes for `seat`, as in `rules.position(...)`.

    What a class raises is raised here. Any other fault is an `ArenaError`.
    """
    if not isinstance(state, GameState):
        raise InputError(
            f"ask needs a state, as from rules.position(text), not a {type(state).__name__}"
        )
    if seat not in range(state.rules.seats) or not state.legal(seat):
        raise InputError(f"seat {seat} has no move in this position")
    if len(state.legal(seat)) == 1:
        return state.legal(seat)[0]  # as in a game, the bot is not asked
    catalog = Catalog(_each(plugins))
    entrant = _entrant(catalog, bot, isolation)
    variant = _variant(catalog, state.rules, [entrant], isolation)
    player: Entrant | Guest = entrant
    if entrant.in_process and isinstance(entrant.code, Packaged) and entrant.code.origin.token:
        player = Guest(entrant.name, entrant.code.origin.supplied("arena_bots")[0], entrant.params)
    with _runner([entrant], isolation) as runner:
        runner.require_plays(entrant, variant)
        [answer] = runner.ask(player, variant, [state.view(seat)], str(normal_seed(seed)))
    _pass_on(answer.printed)
    if answer.move is None:
        raise ArenaError(f"{entrant.name} made no move: {answer.fault}")
    return answer.move


def check_bot(
    bot: AnyBot,
    *,
    variants: Sequence[AnyVariant] | AnyVariant | None = None,
    deals: int = DEALS,
    limits: AnyLimits = None,
    isolation: str | None = None,
    plugins: Files = (),
) -> list[BotCheck]:
    """`arena check` for a test: raises AssertionError, with the causes, unless all is well.

    `bot` may also be a folder of submissions. A class is checked in the sandbox too.
    """
    catalog = Catalog(_each(plugins))
    with Runner(isolation, _warn, _limits(limits)) as runner:
        found: Sequence[Listing | Entrant]
        if isinstance(bot, type) and (submitted := _as_submitted(catalog, bot)):
            bot = submitted
        if isinstance(bot, str | PathLike):
            found = find_bots(catalog, str(bot), Path.cwd(), _warn)[0]
        else:
            found = [_entrant(catalog, bot, runner.isolation)]
        objects = Objects(catalog, isolation, copied=runner.isolation != "none")
        chosen = [_read_variant(catalog, objects.variant(v)) for v in _each(variants)]
        checks = list(check_all(runner, catalog, found, chosen, deals, warn=_warn))
    if problems := [f"{check.bot}: {problem}" for check in checks for problem in check.problems]:
        raise AssertionError("\n".join(problems))
    if not checks:
        raise AssertionError(f"{bot} holds no bot")
    return checks


def _each(given: Any) -> list[Any]:
    """One thing where several may be given is a list of one."""
    if isinstance(given, list | tuple | Iterator):
        return list(given)
    return [] if given is None else [given]


def _limits(given: AnyLimits) -> Limits | None:
    return convert(Setting.of(given, "limits"), Limits) if isinstance(given, Mapping) else given


def _as_submitted(catalog: Catalog, bot: type[Bot]) -> str | None:
    """The name or path under which this very class would enter a contest, with its data files."""
    listing = catalog.bots.get(bot_name(bot))
    code = listing and listing.code
    if isinstance(code, Packaged) and bot in code.origin.supplied("arena_bots"):
        return code.name
    module = sys.modules.get(bot.__module__)
    if module is None or module.__name__ == "__main__" or not hasattr(module, "__file__"):
        return None
    file = Path(str(module.__file__))
    if bots_in(module) != [bot] or file.match("test_*.py") or file.match("*_test.py"):
        return None
    return str(file.parent if file.name == "bot.py" else file)


def _entrant(catalog: Catalog, bot: AnyBot, isolation: str | None) -> Entrant:
    """The entrant for a class, a name, a path or a mapping."""
    written = Objects(catalog, isolation, copied=isolation != "none").bot(bot)
    spec = convert(
        Setting.of(written if isinstance(written, Mapping) else {"use": written}, "bots"), BotSpec
    )
    entrant = entrant_from(catalog, spec.use, spec.name, spec.params)
    # For one game, starting a host for a shipped bot would take far longer than playing.
    return structs.replace(entrant, in_process=entrant.trusted and isolation is None)


def _variant(
    catalog: Catalog, variant: AnyVariant, bots: Sequence[Entrant], isolation: str | None
) -> Variant:
    hosted = isolation != "none" and not all(bot.in_process for bot in bots)
    return _read_variant(catalog, Objects(catalog, isolation, copied=hosted).variant(variant))


def _read_variant(catalog: Catalog, written: object) -> Variant:
    setting = Setting.of(written if isinstance(written, Mapping) else {"game": written}, "variant")
    return read_variant(catalog, convert(setting, VariantSpec), setting)


def _runner(bots: Sequence[Entrant], isolation: str | None, limits: Limits | None = None) -> Runner:
    """A runner for these bots. If none needs a host, no time is spent on trying the sandbox."""
    return Runner("none" if all(bot.in_process for bot in bots) else isolation, _warn, limits)


def _pass_on(printed: str) -> None:
    """Show what a hosted bot printed."""
    print(printable(printed, lines=True), end="", file=sys.stderr)


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=2)
