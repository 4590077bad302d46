"""One game with a person in it: seat the bots, play, and save."""

import inspect
import json
import os
import shlex
from collections.abc import Callable, Sequence
from functools import cache
from itertools import cycle, islice
from pathlib import Path

from msgspec import structs

from arena.config.flags import plan_from
from arena.errors import ArenaError, InputError
from arena.games.cards import show_card
from arena.games.core import View
from arena.plugins.entrant import Entrant
from arena.referee.referee import Guest
from arena.reports.commentary import Story
from arena.runs.writer import is_unused
from arena.text import count, listed, printable, prints_aside
from arena.tools.line_up import LineUp
from arena.tools.play.saving import save_games
from arena.tools.play.seat import Conversation, Person, tell
from arena.tournament.tasks import Chunk
from arena.tournament.tournaments import RESULTS

YOU = "you"


def play_game(line_up: LineUp, against: Sequence[Entrant], seat: int, out: Path | None) -> None:
    variant, runner = line_up.variant, line_up.runner
    if seat >= variant.rules.seats:
        raise InputError(f"--seat {seat}: {variant.name} has seats 0 to {variant.rules.seats - 1}")
    # Qualifying games stay off deal 0, which is the person's.
    strongest = cache(lambda: line_up.strongest(against, first_deal=1))
    with prints_aside():
        opponents = _opponents(line_up, against or [strongest() or line_up.random])
    plan = plan_from(
        line_up.catalog,
        f"play-{variant.name}",
        [variant],
        opponents,
        deals=1,
        seed=line_up.seed,
        isolation=runner.isolation,
    )
    names = [bot.name for bot in plan.entrants]
    names.insert(seat, YOU)
    talk = Conversation(variant.rules, names, seat, lambda views: _hint(line_up, strongest, views))
    players: list[Entrant | Guest] = [*plan.entrants]
    players.insert(seat, Guest(YOU, Person, {"conversation": talk}))

    _check_folder(out)
    _welcome(line_up, names)
    with prints_aside():
        [played] = runner.play([Chunk(variant, players, line_up.seed, [[0]], one_by_one=True)])
    [game] = played.games()
    talk.close(game, Story(variant.rules, line_up.seed, game))
    path = save_games(plan, played, out)
    plugins = [word for file in plan.plugins for word in ("--plugin", str(file))]
    tell("To see it again with nothing hidden:")
    print(printable("  " + shlex.join(["arena", "replay", str(path), game.id, *plugins])))


def _opponents(line_up: LineUp, bots: Sequence[Entrant]) -> list[Entrant]:
    """One for each other seat. Too few are repeated."""
    variant, room = line_up.variant, line_up.variant.rules.seats - 1
    if len(bots) > room:
        advice = f"; add --rule players={len(bots) + 1}" if "players" in variant.options else ""
        raise InputError(f"{variant.name} has room for {count(room, 'opponent')}{advice}")
    for bot in bots:
        line_up.runner.require_plays(bot, variant)
    named = [structs.replace(b, name="you-bot") if b.name.lower() == YOU else b for b in bots]
    return list(islice(cycle(named), room))


def _check_folder(out: Path | None) -> None:
    """A game is not to be lost because, once it is over, it has nowhere to go."""
    if out is not None and not is_unused(out):
        raise InputError(f"{out} is not an empty folder; choose another --out")
    target = out or RESULTS
    nearest = next(folder for folder in (target, *target.parents) if os.path.lexists(folder))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"the game could not be saved in {nearest}; name a folder with --out")


def _welcome(line_up: LineUp, names: Sequence[str]) -> None:
    variant = line_up.variant
    game = type(variant.rules)
    for paragraph in filter(None, inspect.cleandoc(game.__doc__ or "").split("\n\n")):
        tell(" ".join(paragraph.split()))
    usual = {field.name: field.default for field in structs.fields(game)}
    changed = [
        f"{name}={json.dumps(variant.options[name])}"
        for name, value in structs.asdict(variant.rules.public()).items()
        if value != usual[name] and value is not None
    ]
    if changed:
        tell(f"Options: {', '.join(changed)}")
    others = listed([name for name in names if name != YOU])
    asks = variant.rules.has_choices
    advice = "Type help at any turn." if asks else "Nobody has a choice, so it plays itself."
    tell(f"You have seat {names.index(YOU)}, against {others}. {advice}")


def _hint(line_up: LineUp, strongest: Callable[[], Entrant | None], views: Sequence[View]) -> str:
    try:
        with prints_aside():
            bot = strongest()
            if bot is None:
                return "There is no hint: no bot but random plays this game."
            *_, answer = line_up.runner.ask(bot, line_up.variant, views, "advice")
    except ArenaError as error:
        return str(error)
    if answer.move is None:
        return f"{bot.name} has no advice: {answer.fault}"
    return f"{bot.name} would play {show_card(answer.move)}."
