"""What every command shares: its flags, its warnings and its progress bar."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

import typer

from arena.formats.base import MAX_MATCH
from arena.reports.tables import Style
from arena.text import printable, prints_aside, progress_bar

if TYPE_CHECKING:
    from arena.bot import Limits
    from arena.engine.runner import Runner
    from arena.engine.tournament import OnProgress


def argument(name: str, help: str) -> Any:
    """Declare a command's argument, as `--help` shows it."""
    return typer.Argument(metavar=name, help=help)


def option(usage: str, help: str, **more: Any) -> Any:
    """Declare a flag as `--help` shows it: `--seat N`, or `--resume` for a switch."""
    flag, _, value = usage.partition(" ")
    return typer.Option(flag, metavar=value or None, help=help, case_sensitive=False, **more)


class Isolation(StrEnum):
    SANDBOX = "sandbox"
    WASM = "wasm"
    PROCESS = "process"
    NONE = "none"


RunArgument = Annotated[
    Path, argument("RUN", "The folder of results that a tournament or a duel wrote.")
]
RunOrLeagueArgument = Annotated[
    Path, argument("RUN", "The folder of a tournament, a duel or a league.")
]
ContestFlag = Annotated[
    str | None, option("--contest NAME", "Which contest, if the league has several.")
]
FormatFlag = Annotated[
    Style, option("--format FORMAT", "Print as a table, or as markdown, csv or json.")
]
VariantFlag = Annotated[str, option("--variant NAME", "The game, as `arena variants` names it.")]
RuleFlag = Annotated[
    list[str] | None, option("--rule KEY=VALUE", "Set an option of the game. Repeatable.")
]
ParamFlag = Annotated[
    list[str] | None,
    option("--param NAME=VALUE", "An argument for the bot's __init__. Repeatable."),
]
MatchFlag = Annotated[
    int | None,
    option(
        "--match N",
        "Play in matches of N games, through which bots remember.",
        min=1,
        max=MAX_MATCH,
    ),
]
LimitFlag = Annotated[
    list[str] | None,
    option("--limit KEY=VALUE", "Set a limit for every bot, as in move_seconds=0.1. Repeatable."),
]
PluginFlag = Annotated[
    list[Path] | None,
    option(
        "--plugin FILE",
        "A .py file that adds games, bots or formats. "
        "It runs outside the sandbox, so you must trust it. Repeatable.",
    ),
]
SeedFlag = Annotated[str | None, option("--seed N", "Play the same games every time.")]
OutFlag = Annotated[
    Path | None,
    option("--out DIR", "The folder for the results; by default a new one in results/."),
]
WorkersFlag = Annotated[
    int | None,
    option(
        "--workers N", "How many processes play; by default one for each core.", min=1, max=1024
    ),
]
IsolationFlag = Annotated[
    Isolation | None,
    option(
        "--isolation KIND",
        "How bots are kept apart: sandbox (safe for strangers' code, on Linux), "
        "wasm (as safe, on any system), "
        "process (one each, with no sandbox) or none (for a debugger).",
    ),
]
ClusterFlag = Annotated[
    str | None, option("--cluster ADDRESS", "Play on this Dask scheduler's workers.")
]


def print_and_go_on(text: str, stream: TextIO | None = None) -> None:
    """Print for a command that still has work to do, or an exit code to give.

    A plain `print` ends the command as a success if its reader has left, as `head` does.
    """
    try:
        print(text, file=stream, flush=True)
    except BrokenPipeError:
        discard_output(stream or sys.stdout)


def discard_output(stream: TextIO) -> None:
    """Lead a broken pipe nowhere, so that no later write fails, nor the flush at exit."""
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


def say(message: str) -> None:
    """Write progress or a remark to stderr, so that stdout holds only results."""
    print_and_go_on(printable(message, lines=True), sys.stderr)


def warn(message: str) -> None:
    say(f"warning: {message}")


def titled(variant: str, house_rules: list[str] | None) -> str:
    """A variant's name for a heading, so that a result is not taken for the standard game's."""
    return f"{variant} with {' '.join(house_rules)}" if house_rules else variant


def bot_names(listed: str) -> list[str]:
    """The names in a list with commas. A path may have a comma of its own."""
    if listed and os.path.exists(listed):
        return [listed]
    return [name.strip() for name in listed.split(",") if name.strip()]


@contextmanager
def showing_progress(
    isolation: str | None, workers: int | None = 1, label: str = "Playing"
) -> Iterator["OnProgress"]:
    """A progress bar, with bots' prints kept out of the results."""
    debugging = isolation == "none" and workers in (None, 1)  # a bar would hide the prompt
    with progress_bar(label, hidden=debugging) as progress, prints_aside():
        yield progress


@contextmanager
def playing(
    isolation: str | None, label: str = "Playing", limits: "Limits | None" = None
) -> Iterator[tuple["Runner", "OnProgress"]]:
    """A runner in this process, with a progress bar as `showing_progress` gives."""
    from arena.engine.runner import Runner

    with (
        Runner(isolation, warn, limits) as runner,
        showing_progress(isolation, 1, label) as progress,
    ):
        yield runner, progress
