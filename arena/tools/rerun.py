"""Showing a bot the views of a logged game again, to hear what it prints."""

import io
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from pathlib import Path

import msgspec

from arena.bot import Limits
from arena.config.entries import find_bots
from arena.errors import InputError
from arena.isolation.process import KEPT_OUTPUT
from arena.plugins.entrant import Entrant
from arena.referee.live_game import LiveGame
from arena.referee.referee import Referee, Sitting, choose_isolation
from arena.reports.transcript import Turn
from arena.runs.folder import RunFolder
from arena.runs.lines import Game
from arena.runs.reopen import catalog_of, variant_of
from arena.runs.replay import set_up, turns
from arena.submissions.reading import Unusable
from arena.tournament.admission import Warn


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
    folder: RunFolder,
    game: Game,
    bot: str,
    isolation: str | None,
    plugins: Sequence[Path] | None,
    warn: Warn,
) -> Iterator[Turn]:
    """The game follows the log whatever the bot answers now. `bot` is its name in the run."""
    manifest, variant = folder.manifest, variant_of(folder, game.variant, plugins)
    seat, entrant = _find(folder, game, bot, plugins)
    if entrant.hash != game.hashes[seat]:
        warn(f"{entrant.name} has changed since this game; this is the present version")
    _, state = set_up(variant.rules, manifest.seed, game.variant, game.deal)
    logged_turns = [turn for turn in turns(state, game) if turn[0].seat == seat]

    limits = msgspec.convert(manifest.config.limits, Limits)
    match = LiveGame(1, variant.rules, manifest.seed, game.variant, game.deal, game.bots)
    sitting = Sitting(variant, [entrant] * len(game.bots), manifest.seed, one_by_one=True)
    capture = _Capture()
    with ExitStack() as stack:
        referee = stack.enter_context(Referee(choose_isolation(isolation, warn), limits))
        try:
            with redirect_stdout(capture), redirect_stderr(capture):
                referee.describe(entrant, [variant])
        except Unusable as cause:
            raise InputError(f"{entrant.source} did not load: {cause}") from None
        player = stack.enter_context(referee.seat(sitting, seat))
        for view, logged in logged_turns:
            move = fault = None
            try:
                with redirect_stdout(capture), redirect_stderr(capture):
                    move = view.legal[player.index(player.chooser(match)(view), view.legal)]
            except BaseException as error:
                fault = player.trouble(error).as_fault(seat, view.round)
            yield Turn(view, logged, move, capture.getvalue() + player.printed(), fault)
            if fault:
                return
            capture = _Capture()


def _find(
    folder: RunFolder, game: Game, bot: str, plugins: Sequence[Path] | None
) -> tuple[int, Entrant]:
    """By its name in the run, or by the path where its code is now."""
    catalog = catalog_of(folder, plugins)
    entries = {entry.name: entry for entry in folder.manifest.bots}
    name, use = bot, entries[bot].use if bot in entries else bot
    if bot not in game.bots and Path(bot).exists():
        name = catalog.drop_ins.at(Path(bot), Path.cwd()).name
    if name not in game.bots:
        raise InputError(f"{bot} did not play game {game.id}; its bots are {', '.join(game.bots)}")
    if not use:
        raise InputError(f"{bot} is not a bot that can be run again")
    try:
        listings, many = find_bots(catalog, use, Path.cwd())
        if many:
            raise InputError(f"{use} is a folder of bots")
        params = entries[name].params if name in entries else {}
        return game.bots.index(name), listings[0].enter(name, params)
    except (Unusable, InputError) as cause:
        raise InputError(f"{name} cannot be loaded: {cause}") from None
