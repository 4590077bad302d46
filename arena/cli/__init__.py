"""The `arena` command: the list of its commands, and their help pages.

Each command parses, calls and prints, and imports what it needs late.
"""

import atexit
import gc
import io
import os
import sys
from collections import defaultdict
from collections.abc import Callable
from enum import StrEnum
from typing import Annotated, Any, get_args, get_type_hints

import typer
from typer.core import TyperCommand, TyperGroup

from arena.cli.bot_commands import bots, check, duel, new, play, variants
from arena.cli.contest_commands import demo, init, run, schema
from arena.cli.league_commands import backup, final, invite, serve, submit
from arena.cli.result_commands import grades, log, replay, report, standings, verify
from arena.compiled import why_uncompiled
from arena.errors import ArenaError, InputError
from arena.lab.evolve import evolve
from arena.lab.review import review
from arena.lab.solver import exploit, solve
from arena.lab.study import study
from arena.lab.tune import tune
from arena.terminal import discard_output, option, say
from arena.text import listed, shorten
from arena.version import __version__

_ORGANISER = "To run a class, a contest or a league"
_COMMANDS: dict[str, list[Callable[..., None]]] = {
    "To begin": [demo, play],
    "To write a bot": [new, check, duel, review, tune, exploit, bots, submit],
    _ORGANISER: [init, run, standings, log, replay, verify, report, grades, evolve, schema],
    "To design a game": [variants, study, solve],
}

# A line is never wrapped, so that it can be copied. In this order, they can be typed one by one.
EXAMPLES = {
    "demo": ["arena demo"],
    "init": ["arena init"],
    "new": ["arena new mine", "arena new my-starr-bot --game starr"],
    "check": ["arena check mine", "arena check submissions --config contest.yaml"],
    "duel": ["arena duel mine random", "arena duel mine highest --seed 1 --out match"],
    "review": ["arena review match --bot mine"],
    "tune": ["arena tune mcts --param steps=10:500 --against sniper --budget 200"],
    "exploit": ["arena exploit mine"],
    "bots": ["arena bots"],
    "run": ["arena run contest.yaml --dry-run", "arena run contest.yaml --out week-1"],
    "standings": ["arena standings week-1", "arena standings week-1 --format csv"],
    "log": ["arena log week-1 --bot mine --outcome loss"],
    "replay": ["arena replay week-1 GAME_ID", "arena replay week-1 GAME_ID --round 1"],
    "verify": ["arena verify week-1"],
    "report": ["arena report week-1", "arena report week-1 --each pages"],
    "grades": ["arena grades week-1 --format csv"],
    "evolve": ["arena evolve week-1", "arena evolve week-1 --invader mine --plot shares.png"],
    "schema": ["arena schema > schema.json"],
    "league serve": ["arena league serve contest.yaml --data league"],
    "league invite": ['arena league invite "Student A" --data league'],
    "submit": ["arena submit bots/mine.py --link LINK"],
    "league final": ["arena league final --data league"],
    "league backup": ["arena league backup backups/monday --data league"],
    "variants": ["arena variants"],
    "study": [
        "arena study smf",
        "arena study war --sweep face_down=1,3 --deals 100 --plot war.png",
    ],
    "play": ["arena play smf", "arena play starr --against random"],
    "solve": ["arena solve smf", "arena solve smf-small --position TJQKA/9A,9TJQK/"],
}


class Command(TyperCommand):
    """A command that reports errors in a sentence, and has a plain help page.

    Typer's boxed help gives every switch a type, as if it took a value, and at 80 columns it leaves
    little room for the words.
    """

    def invoke(self, ctx: Any) -> None:
        try:
            super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:  # as in `arena log RUN | head`
            discard_output(sys.stdout)
        except (ArenaError, OSError) as error:
            say(f"error: {error}")
            raise typer.Exit(error.exit_code if isinstance(error, ArenaError) else 1) from None
        except KeyboardInterrupt:
            raise typer.Exit(130) from None

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse a wrong choice or number in a plain sentence, in place of Typer's own."""
        typed = list(args)
        try:
            return super().parse_args(ctx, args)
        except typer.BadParameter as error:
            param: Any = error.param
            value = param and self.make_parser(ctx).parse_args(typed)[0].get(param.name)
            hints = get_type_hints(self.callback, include_extras=True)
            if not (isinstance(value, str) and (allowed := _allowed(hints[param.name]))):
                raise
            say(f"error: {param.opts[0]} must be {allowed}, not {shorten(value, 60)!r}")
            raise typer.Exit(InputError.exit_code) from None

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        """What must be given, then the rest."""
        params: list[Any] = self.params
        arguments = [p.metavar if p.required else f"[{p.metavar}]" for p in _arguments(params)]
        flags = [f"{p.opts[0]} {p.metavar}" for p in _options(params) if p.required]
        return [*arguments, *flags, "[OPTIONS]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        name = ctx.command_path.removeprefix(ctx.find_root().command_path).strip()
        with formatter.section("Examples" if len(EXAMPLES[name]) > 1 else "Example"):
            formatter.write("".join(f"  {line}\n" for line in EXAMPLES[name]))
        _write_params(formatter, self.get_params(ctx))


class CommandList(TyperGroup):
    """Commands whose help page lists them under headings."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["COMMAND", "..."]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections = defaultdict(list)
        commands: dict[str, Any] = dict(self.commands)
        width = max(map(len, commands))
        for name, command in commands.items():
            heading = command.rich_help_panel
            sections[heading].append((name.ljust(width), command.help.partition("\n\n")[0]))
        for heading, rows in sections.items():
            with formatter.section(heading):
                formatter.write_dl(rows)
        _write_params(formatter, self.get_params(ctx))


def _allowed(annotation: Any) -> str:
    """What a choice or a number may be, in words. Empty for any other parameter."""
    kind, option = get_args(annotation)
    kind = next(iter(get_args(kind)), kind)  # without its `| None`
    if issubclass(kind, StrEnum):
        return listed(list(kind), "or")
    if kind not in (int, float):
        return ""
    words = "a whole number" if kind is int else "a number"
    if option.min is None:
        return words if option.max is None else f"{words} up to {option.max}"
    return f"{words} from {option.min} " + ("up" if option.max is None else f"to {option.max}")


def _arguments(params: list[Any]) -> list[Any]:
    return [param for param in params if param.param_type_name == "argument"]


def _options(params: list[Any]) -> list[Any]:
    return [param for param in params if param.param_type_name == "option"]


def _write_params(formatter: Any, params: list[Any]) -> None:
    # Typer 0.18 on click 8.5 loses the help of its arguments.
    arguments = [(param.metavar, param.help or "") for param in _arguments(params)]
    options = [
        (
            param.opts[0] if param.is_flag else f"{param.opts[0]} {param.metavar}",
            _about(param),
        )
        for param in _options(params)
    ]
    for heading, rows in ("Arguments", arguments), ("Options", options):
        if rows:
            with formatter.section(heading):
                formatter.write_dl(rows, col_max=24)


def _about(option: Any) -> str:
    if option.is_flag or option.required or option.default is None:
        return str(option.help)
    return f"{option.help} Default: {option.default}."


app = typer.Typer(
    cls=CommandList, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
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


for _panel, _commands in _COMMANDS.items():
    for _command in _commands:
        app.command(cls=Command, rich_help_panel=_panel)(_command)

_league = typer.Typer(cls=CommandList, no_args_is_help=True, rich_markup_mode=None)
for _command in serve, invite, final, backup:
    _league.command(cls=Command, rich_help_panel="Commands")(_command)
app.add_typer(
    _league,
    name="league",
    help="Run a web site where people upload their own bots.",
    rich_help_panel=_ORGANISER,
)


def main() -> None:
    # The arena's matrices are small, and idle BLAS threads would spin beside the bots.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Games and imports make no cycles, and by default a tenth of the time goes on looking for them.
    # A league's server does make some, which may hold whole uploads.
    gc.set_threshold(20_000 if sys.argv[1:2] == ["league"] else 200_000)
    atexit.register(gc.freeze)  # or Python looks for them in every module as it exits
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A redirected stream on Windows would otherwise be in a code page that lacks most names.
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="replace")
    app(prog_name="arena")
