"""The commands that set up and play a contest: `init`, `run`, `schema` and `demo`."""

import os
import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from arena.errors import InputError
from arena.reports.tables import Style, TextTable, render, to_json
from arena.terminal import (
    ClusterFlag,
    FormatFlag,
    IsolationFlag,
    OutFlag,
    PluginFlag,
    SeedFlag,
    WorkersFlag,
    argument,
    option,
    print_and_go_on,
    say,
    showing_progress,
    warn,
)
from arena.text import for_shell, in_turn, prints_aside

if TYPE_CHECKING:
    from arena.results.standings import StandingsRow


def init(
    folder: Annotated[Path, argument("FOLDER", "Where to put it; by default, here.")] = Path(),
) -> None:
    """Make a contest folder that is ready to run."""
    from arena.cli.scaffold import contest_files, write_new

    if os.path.lexists(folder / "contest.yaml"):
        raise InputError(f"{folder / 'contest.yaml'} already exists; name another folder")
    files = contest_files()
    # A made-up entry must not slip in among real ones.
    for name in [name for name in files if name.endswith(".py")]:
        if any((folder / name).parent.glob("[!._]*")):
            del files[name]
    written = write_new(folder, files)
    for path in map(folder.joinpath, files):
        say(f"wrote {path}" if path in written else f"kept your {path}")
    go_there = [] if folder.samefile(".") else [for_shell("cd", folder)]
    say("Next: " + in_turn(*go_there, "arena run contest.yaml"))


def run(
    config: Annotated[
        Path,
        argument(
            "CONFIG", "A YAML file that names the games and the bots. `arena init` writes one."
        ),
    ],
    out: OutFlag = None,
    seed: SeedFlag = None,
    workers: WorkersFlag = None,
    isolation: IsolationFlag = None,
    resume: Annotated[
        bool, option("--resume", "Go on with the run in --out, or else with this config's latest.")
    ] = False,
    dry_run: Annotated[
        bool, option("--dry-run", "Check everything and estimate the time; play nothing.")
    ] = False,
    cluster: ClusterFlag = None,
    style: FormatFlag = Style.TABLE,
) -> None:
    """Play a tournament and print the standings."""
    from arena.config.plan import read_plan
    from arena.engine import tournament
    from arena.reports.milestones import render_run

    plan = read_plan(config, seed=seed, isolation=isolation and isolation.value)
    if dry_run:
        from arena.engine.forecast import forecast
        from arena.reports.summaries import render_forecast

        with (
            prints_aside(),
            tournament.prepare(plan, out, workers, resume, cluster, warn) as ready,
        ):
            expected = forecast(ready)
        print(render_forecast(expected, style))
        return

    began = time.monotonic()
    try:
        with showing_progress(plan.isolation, workers) as progress:
            done = tournament.run_plan(
                plan,
                out=out,
                workers=workers,
                resume=resume,
                cluster=cluster,
                progress=progress,
                warn=warn,
            )
    except tournament.Interrupted as stop:
        flags = for_shell("--resume", "--out", stop.path)
        say(f"Interrupted. The games so far are safe; continue with {flags}")
        raise
    print_and_go_on(render_run(done, style))
    say(f"\nFinished in {time.monotonic() - began:.1f} s. The run is in {done.path}")


def schema(plugins: PluginFlag = None) -> None:
    """Print a config's JSON Schema, for an editor to check it by."""
    from arena.config.catalog import Catalog
    from arena.config.keys import config_schema

    print(to_json(config_schema(Catalog(plugins))))


def demo() -> None:
    """Play a small tournament of the bots that come with the arena.

    It takes a few seconds, and keeps its games in a new folder in results/.
    """
    from arena.config.plan import read_plan
    from arena.config.shipped import DEMO, DEMO_TITLES, FIRST_GAME
    from arena.engine.tournament import run_plan

    plan = read_plan(DEMO)
    with showing_progress(plan.isolation, None) as progress:
        run = run_plan(plan, progress=progress, warn=warn)
    tables = [_table(DEMO_TITLES[name], rows) for name, rows in run.standings.variants.items()]
    print(render(tables, Style.TABLE))
    print(f"\nAll {run.standings.games:,} games are logged in {run.path}.")
    print("You can see who beat whom, watch replays, play, and start a bot. Next, try:")
    print(*(f"  {line}" for line in _next_steps(run.path, FIRST_GAME.game)), sep="\n")


def _table(title: str, rows: list["StandingsRow"]) -> TextTable:
    from arena.reports.standings import interval_text, merit_text

    cells = [
        (row.place, row.bot, f"{row.score:.1%}", merit_text(row), interval_text(row))
        for row in rows
    ]
    return TextTable(["#", "Bot", "Score", "Elo", "95% range"], cells, title, left=(1,))


def _next_steps(run: Path, game: str) -> Iterator[str]:
    """Lines to paste. They have no comments, which macOS's shell would take for arguments."""
    activate = Path(sys.prefix, "bin", "activate")
    if not shutil.which("arena") and activate.exists():  # as after `make demo`
        yield for_shell("source", os.path.relpath(activate))
    yield for_shell("arena", "standings", run)
    yield for_shell("arena", "report", run)
    yield from (f"arena play {game}", "arena new mine")
