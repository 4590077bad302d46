"""arena report"""

from pathlib import Path
from typing import Annotated

import typer

from arena.cli.options import PluginFlag, RunArgument, warn
from arena.errors import InputError
from arena.text import printable


def report(
    run: RunArgument,
    games: Annotated[
        list[str] | None,
        typer.Option(
            "--game",
            metavar="ID",
            help="Embed this game instead of each bot's best win, loss and fault. Repeatable.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="FILE", help="Where to write; by default RUN/report.html."),
    ] = None,
    plugins: PluginFlag = None,
) -> None:
    """Write a run's standings, charts and replays as one HTML file."""
    from arena.reports.html.page import report_page
    from arena.runs.run import Run
    from arena.runs.writer import write_whole

    opened = Run(run, plugins or ())
    path = out or opened.path
    if path.is_dir():
        path /= "report.html"
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out {path} must be an existing folder, or a name that ends in .html")
    page = report_page(opened, games or (), warn)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, page)
    except OSError as error:
        raise InputError(
            f"{path} cannot be written: {error.strerror}; choose another place with --out"
        ) from None
    print(printable(str(path)))
