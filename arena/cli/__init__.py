"""The `arena` command. Each module parses, calls and prints, and imports what it needs late."""

import atexit
import functools
import gc
import io
import os
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer

from arena.cli.bot_commands import bots, check, duel, new
from arena.cli.contest_commands import demo, init, run, schema
from arena.cli.game_commands import play, variants
from arena.cli.grades_command import grades
from arena.cli.help_pages import Command, Group
from arena.cli.league_commands import backup, final, invite, serve, submit
from arena.cli.report_command import report
from arena.cli.result_commands import log, replay, standings, verify
from arena.compiled import why_uncompiled
from arena.errors import ArenaError
from arena.lab.evolve import evolve
from arena.lab.review import review
from arena.lab.solver import exploit, solve
from arena.lab.study import study
from arena.lab.tune import tune
from arena.terminal import option, say
from arena.version import __version__

_ORGANISER = "To run a class, a contest or a league"
_COMMANDS: dict[str, list[Callable[..., None]]] = {
    "To begin": [demo, play],
    "To write a bot": [new, check, duel, review, tune, exploit, bots, submit],
    _ORGANISER: [init, run, standings, log, replay, verify, report, grades, evolve, schema],
    "To design a game": [variants, study, solve],
}

app = typer.Typer(
    cls=Group, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)


@app.callback(invoke_without_command=True)
def _root(
    version: Annotated[bool, option("--version", "Show the version and exit.")] = False,
) -> None:
    """Tournaments for bots that play War, Sporadic Missile Fire, Starr and More War.

    `arena COMMAND --help` explains a command, with an example.
    """
    if version:
        why = why_uncompiled()
        print(f"war-arena {__version__}", f"(uncompiled: {why})" if why else "(compiled)")
        raise typer.Exit


def _with_exit_codes(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def guarded(**options: Any) -> None:
        try:
            command(**options)
            sys.stdout.flush()
        except BrokenPipeError:  # as in `arena log RUN | head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except (ArenaError, OSError) as error:
            say(f"error: {error}")
            raise typer.Exit(error.exit_code if isinstance(error, ArenaError) else 1) from None
        except KeyboardInterrupt:
            raise typer.Exit(130) from None

    return guarded


for _panel, _commands in _COMMANDS.items():
    for _command in _commands:
        app.command(cls=Command, rich_help_panel=_panel)(_with_exit_codes(_command))

_league = typer.Typer(cls=Group, no_args_is_help=True, rich_markup_mode=None)
for _command in serve, invite, final, backup:
    _league.command(cls=Command, rich_help_panel="Commands")(_with_exit_codes(_command))
app.add_typer(
    _league,
    name="league",
    help="Run a web site where people upload their own bots.",
    rich_help_panel=_ORGANISER,
)


def main() -> None:
    # The arena's matrices are small, and idle BLAS threads would spin beside the bots.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Games make no cycles, and by default a twentieth of the time goes on looking for them.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)  # or Python looks for them in every module as it exits
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A redirected stream on Windows would otherwise be in a code page that lacks most names.
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="replace")
    app(prog_name="arena")
