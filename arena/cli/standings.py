"""`arena standings`"""

from pathlib import Path
from typing import Annotated

import typer

from arena.cli.options import FormatFlag, PluginFlag, RunArgument
from arena.reports.tables import Style


def standings(
    run: RunArgument,
    since: Annotated[
        Path | None,
        typer.Option("--since", metavar="EARLIER_RUN", help="Show how each bot has moved."),
    ] = None,
    plugins: PluginFlag = None,
    style: FormatFlag = Style.TABLE,
) -> None:
    """Print a run's standings, also while it is still going."""
    from arena.reports.standings import render_standings
    from arena.runs.run import Run

    now = Run(run, plugins or ())
    earlier = Run(since, plugins or ()).standings if since else None
    print(render_standings(now.standings, style, earlier))
