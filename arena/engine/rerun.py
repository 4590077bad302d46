"""Showing a bot the views of a logged game again, to hear what it prints."""

import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, redirect_stderr, redirect_stdout, suppress
from pathlib import Path

from msgspec import Struct, structs

from arena.clock import BY_THE_CLOCK
from arena.config import trust
from arena.config.catalog import Listing
from arena.config.entries import find_bots, split_within
from arena.config.plugins import Entrant
from arena.engine.runner import Runner
from arena.errors import InputError, Warn
from arena.games.core import View
from arena.results.folder import CODE
from arena.results.log import Fault, Game
from arena.results.milestones import own_hash
from arena.results.replay import seed_of, set_up, turns
from arena.results.run import Run
from arena.sandbox import choice
from arena.sandbox.process import KEPT_OUTPUT
from arena.submissions.files import Unusable, as_path
from arena.submissions.people import entrant_ids, same_by_id
from arena.text import for_shell


class Turn(Struct, frozen=True):
    """One move of a logged game, as the bot makes it now."""

    view: View
    logged: str | None
    """The move in the log; None where the seat forfeited."""
    move: str | None
    printed: str
    fault: Fault | None


class _Capture(io.StringIO):
    """What an unhosted bot prints. Once a debugger is loaded it reaches the terminal too."""

    def write(self, text: str) -> int:
        if "pdb" in sys.modules and sys.__stderr__:
            sys.__stderr__.write(text)
            sys.__stderr__.flush()
            if sys._getframe(1).f_globals.get("__name__") in ("pdb", "cmd"):
                return len(text)
        super().write(text[: max(0, KEPT_OUTPUT - self.tell())])
        return len(text)


def rerun(
    run: Run,
    game: Game,
    bot: str,
    isolation: str | None,
    warn: Warn,
    show_trace: Callable[[str], None] | None = None,
) -> Iterator[Turn]:
    """Ask `bot` for each of its moves again. It is given as `--bot` takes it, or by its path.

    The game follows the log whatever the bot answers now. A traceback goes to `show_trace`, or else
    comes last in what the bot printed.
    """
    manifest, variant = run.manifest, run.variant(game.variant)
    if bot not in game.bots and not os.path.lexists(bot):
        with suppress(InputError):
            bot = manifest.entrant_called(bot)
    with Runner(isolation, warn, run.limits) as runner:
        kept = _kept(run, game, bot, warn) if runner.isolation in choice.CONFINED else None
        entrant = kept or _present(run, game, bot, runner.isolation)
        seat = game.bots.index(entrant.name)
        if entrant.hash != own_hash(game.hashes[seat]):
            warn(f"{entrant.name} has changed since this game; this is the present version")
        finding = manifest.variant(game.variant).probe.get(entrant.name)
        if finding and finding.one_by_one == BY_THE_CLOCK:
            warn(f"{entrant.name} goes by the clock, so it may not make the same moves again")
        seed = seed_of(manifest, game)
        _, state = set_up(variant.rules, seed, game.variant, game.deal)
        logged = list(turns(state, game, seat))
        views = [view for view, _ in logged]
        capture = _Capture()
        with redirect_stdout(capture), redirect_stderr(capture):
            runner.admits(entrant, variant)
        where = seed, game.deal, game.bots, run.earlier_in_match(game)
        with closing(runner.ask(entrant, variant, views, *where)) as answers:
            for view, move in logged:
                with redirect_stdout(capture), redirect_stderr(capture):
                    answer = next(answers)
                printed = capture.getvalue() + answer.printed
                if answer.trace and show_trace:
                    show_trace(answer.trace)
                elif answer.trace:
                    printed = "\n".join(filter(None, [printed.removesuffix("\n"), answer.trace]))
                yield Turn(view, move, answer.move, printed, answer.fault)
                if answer.fault:
                    return
                capture = _Capture()


def as_it_played(run: Run, game: Game, seat: int) -> Entrant:
    """The code that had a seat, if it is at hand and may run here. Raises `InputError` if not."""
    bot, digest, isolation = game.bots[seat], game.hashes[seat], choice.choose_isolation(None)
    kept = run.kept_code(bot, digest) if isolation in choice.CONFINED else None
    entrant = kept or _present(run, game, bot, isolation)
    choice.require_may_run([entrant], None)
    if entrant.hash != digest and not entrant.trusted:
        raise InputError(f"{bot} has changed since it played")
    return entrant


def _kept(run: Run, game: Game, bot: str, warn: Warn) -> Entrant | None:
    """The code that played the game, if the bot is given by its name."""
    kept = run.kept_code(bot, game.hashes[game.bots.index(bot)]) if bot in game.bots else None
    with suppress(InputError):
        if kept and (now := _present(run, game, bot, "sandbox")).hash != kept.hash:
            warn(
                f"{bot} has changed since this game; this is the code that played. For the present "
                f"version, give its path: --rerun {for_shell(now.use)}"
            )
    return kept


def _present(run: Run, game: Game, bot: str, isolation: str) -> Entrant:
    """The bot as it is now, found by its name in the run or by the path of its code."""
    catalog, here = run.catalog, Path.cwd()
    entries = {entry.name: entry for entry in run.manifest.bots if entry.name in game.bots}
    name, use = bot, entries[bot].use if bot in entries else bot
    if bot not in entries:
        named = (e.name for e in entries.values() if e.use == os.path.abspath(bot))
        drop_in = catalog.drop_ins.at(Path(bot), here).name if os.path.lexists(bot) else bot
        name = next(named, drop_in)
    if name not in game.bots:
        raise InputError(f"{bot} did not play game {game.id}; its bots are {', '.join(game.bots)}")
    if not use:
        raise InputError(f"{bot} is not a bot that can be run again")
    config = Path(as_path(run.manifest.config_file)) if run.manifest.config_file else None
    try:
        entrant = _listing(run, name, use).enter(
            name, entries[name].params if name in entries else {}, without=config
        )
    except (Unusable, InputError) as cause:
        if isolation not in choice.CONFINED and bot in entries and (run.path / CODE).is_dir():
            problem = f"{name} cannot be loaded ({cause}), and the run's copy needs the sandbox"
            raise _refusal(problem, "PATH", isolation) from None
        raise InputError(f"{name} cannot be loaded: {cause}") from None
    users_own = trust.were_entered({entry.name: entry.use for entry in run.manifest.bots})
    if not (isolation in choice.CONFINED or entrant.trusted or users_own or bot not in entries):
        problem = f"the run says that {name} is {use}, which would run outside the sandbox"
        raise _refusal(problem, for_shell(use), isolation)
    if bot in entries and not trust.is_own(use):  # the run named this path, and the user did not
        entrant = structs.replace(entrant, own=False)
    return entrant


def _listing(run: Run, name: str, use: str) -> Listing:
    """What is at `use`. In a download, the entrant may since have got another name."""
    here = Path.cwd()
    if within := split_within(use, here):
        found = {listing.name: listing for listing in find_bots(run.catalog, within[0], here)[0]}
        sources = {own: listing.source for own, listing in found.items()}
        ids = entrant_ids(sources, {own: listing.people for own, listing in found.items()}, ())
        if now := same_by_id(run.manifest.ids, ids).get(name):
            return found[now]
    listings, many = find_bots(run.catalog, use, here)
    if many:
        raise InputError(f"{use} is a folder of bots")
    return listings[0]


def _refusal(problem: str, path: str, isolation: str) -> InputError:
    has_one = choice.choose_isolation(None) in choice.CONFINED
    safe_way = "leave out --isolation" if has_one else choice.SANDBOX_ADVICE
    return InputError(
        f"{problem}: {safe_way}, or name a file that you trust with all your own, "
        f"as in --rerun {path} --isolation {isolation}"
    )
