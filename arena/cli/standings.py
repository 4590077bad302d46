"""`arena standings`"""

from pathlib import Path
from typing import Annotated

import typer

from arena.cli.options import FormatFlag, RunArgument
from arena.reports.tables import Style


def standings(
    run: RunArgument,
    since: Annotated[
        Path | None,
        typer.Option("--since", metavar="EARLIER_RUN", help="Show how each bot has moved."),
    ] = None,
    style: FormatFlag = Style.TABLE,
) -> None:
    """Print a run's standings, also while it is still going."""
    from arena.reports.standings import render_standings
    from arena.runs.folder import RunFolder
    from arena.runs.standings import build_standings

    folder = RunFolder(run)
    earlier = build_standings(RunFolder(since)) if since else None
    print(render_standings(build_standings(folder), style, earlier))
