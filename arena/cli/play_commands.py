"""The commands that play games: `demo`, `play`, `run`, `duel` and `check`."""

import os
import shlex
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from msgspec import structs

from arena.errors import InputError
from arena.formats.duel import BUDGET, MAX_MARGIN, Duel
from arena.reports.tables import Style, Table, render
from arena.results.log import MAX_DEALS
from arena.terminal import (
    ClusterFlag,
    FormatFlag,
    IsolationFlag,
    LimitFlag,
    OutFlag,
    ParamFlag,
    PluginFlag,
    RuleFlag,
    SeedFlag,
    VariantFlag,
    WorkersFlag,
    in_view,
    playing,
    say,
    warn,
)
from arena.text import prints_aside, shorten

if TYPE_CHECKING:
    from arena.results.standings import Row


def demo() -> None:
    """Play a small tournament of the bots that come with the arena.

    It takes a few seconds, and keeps its games in a new folder in results/.
    """
    from arena.config.plan import read_plan
    from arena.config.shipped import DEMO, DEMO_TITLES, FIRST_GAME
    from arena.engine.tournament import run_plan

    plan = read_plan(DEMO)
    with in_view(plan.isolation, None) as progress:
        run = run_plan(plan, progress=progress, warn=warn)
    tables = [_table(DEMO_TITLES[name], rows) for name, rows in run.standings.variants.items()]
    print(render(tables, Style.TABLE))
    print(f"\nAll {run.standings.games:,} games are logged in {run.path}. Next, try:")
    print(*(f"  {line}" for line in _next_steps(run.path, FIRST_GAME.game)), sep="\n")


def _table(title: str, rows: list["Row"]) -> Table:
    from arena.reports.standings import elo_text, interval_text

    cells = [
        (row.place, row.bot, f"{row.score:.1%}", elo_text(row), interval_text(row)) for row in rows
    ]
    return Table(["#", "Bot", "Score", "Elo", "95% range"], cells, title, left=(1,))


def _next_steps(run: Path, game: str) -> Iterator[str]:
    activate = Path(sys.prefix, "bin", "activate")
    if not shutil.which("arena") and activate.exists():  # as after `make demo`
        yield shlex.join(["source", os.path.relpath(activate)])
    steps = {
        f"arena standings {run}": "who beat whom",
        f"arena report {run}": "a web page, with replays",
        f"arena play {game}": "play a game yourself",
        "arena new mine": "write your own bot",
    }
    width = max(map(len, steps))
    yield from (f"{command:{width}}  # {why}" for command, why in steps.items())


def play(
    variant: Annotated[
        str, typer.Argument(metavar="VARIANT", help="The game, as `arena variants` names it.")
    ],
    against: Annotated[
        list[str] | None,
        typer.Option(
            "--against",
            metavar="BOT",
            help="A name or a path; by default the strongest bot. Repeat it for a larger table.",
        ),
    ] = None,
    seat: Annotated[
        int,
        typer.Option("--seat", metavar="N", min=0, help="Your place at the table, counted from 0."),
    ] = 0,
    rule: RuleFlag = None,
    plugin: PluginFlag = None,
    seed: SeedFlag = None,
    isolation: IsolationFlag = None,
    out: OutFlag = None,
) -> None:
    """Play a game against a bot yourself."""
    from arena.cli.person import play_game
    from arena.config.catalog import Catalog
    from arena.config.flags import entrant_from, variant_from
    from arena.config.plan import new_seed, normal_seed
    from arena.engine.runner import Runner
    from arena.lab.line_up import LineUp

    catalog = Catalog(plugin)
    chosen = variant_from(catalog, variant, rule)
    opponents = [entrant_from(catalog, name) for name in against or []]
    with Runner(isolation, warn) as runner:
        line_up = LineUp(catalog, runner, chosen, normal_seed(seed) or new_seed())
        play_game(line_up, opponents, seat, out)


def run(
    config: Annotated[
        Path,
        typer.Argument(
            metavar="CONFIG",
            help="A YAML file that names the games and the bots. `arena init` writes one.",
        ),
    ],
    out: OutFlag = None,
    seed: SeedFlag = None,
    workers: WorkersFlag = None,
    isolation: IsolationFlag = None,
    resume: Annotated[
        bool,
        typer.Option(
            "--resume", help="Go on with the run in --out, or else with this config's latest."
        ),
    ] = False,
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="Check everything and estimate the time; play nothing."),
    ] = False,
    cluster: ClusterFlag = None,
    style: FormatFlag = Style.TABLE,
) -> None:
    """Play a tournament and print the standings."""
    from arena.config.plan import read_plan
    from arena.engine import tournament
    from arena.reports.standings import render_standings

    plan = read_plan(config, seed=seed, isolation=isolation and isolation.value)
    if dry_run:
        from arena.engine.tournament import forecast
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
        with in_view(plan.isolation, workers) as progress:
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
        say(f"Interrupted. The games so far are safe; continue with --resume --out {stop.path}")
        raise
    print(render_standings(done.standings, style), flush=True)
    say(f"\nFinished in {time.monotonic() - began:.1f} s. The run is in {done.path}")


_MOST_SHOWN = 40


def duel(
    a: Annotated[str, typer.Argument(metavar="A", help="The bot on trial: a name or a path.")],
    b: Annotated[str, typer.Argument(metavar="B", help="The bot to beat: a name or a path.")],
    variant: VariantFlag = "smf",
    rule: RuleFlag = None,
    plugin: PluginFlag = None,
    param: ParamFlag = None,
    rival_param: Annotated[
        list[str] | None,
        typer.Option(
            "--rival-param", metavar="NAME=VALUE", help="An argument for B's __init__. Repeatable."
        ),
    ] = None,
    limit: LimitFlag = None,
    margin: Annotated[
        float | None,
        typer.Option(
            "--margin",
            metavar="ELO",
            help="Ask if A is better by this many Elo points. Below 0: no worse than that.",
        ),
    ] = None,
    budget: Annotated[
        int,
        typer.Option(
            "--budget",
            metavar="DEALS",
            min=1,
            max=MAX_DEALS,
            help="The most deals to play. Each is played once from each seat.",
        ),
    ] = BUDGET,
    seed: SeedFlag = None,
    out: OutFlag = None,
    workers: WorkersFlag = None,
    isolation: IsolationFlag = None,
    style: FormatFlag = Style.TABLE,
) -> None:
    """Play two bots until it is clear which is better.

    The exit code is 0 only if A is the better one. --param goes to A.
    """
    from arena.config.catalog import Catalog
    from arena.config.flags import entrant_from, limits_from, params_from, plan_from, variant_from
    from arena.engine.tournament import run_plan
    from arena.reports.summaries import duel_result, first_row, render_duel
    from arena.terminal import in_view

    if margin is not None and not abs(margin) <= MAX_MARGIN:
        raise InputError(f"--margin must be from -{MAX_MARGIN} to {MAX_MARGIN} Elo, not {margin:g}")
    catalog = Catalog(plugin)
    chosen = variant_from(catalog, variant, rule)
    if chosen.rules.seats != 2:
        raise InputError(f"a duel needs a game of two seats, and this one has {chosen.rules.seats}")
    entrants = [
        entrant_from(catalog, a, params=params_from(param)),
        entrant_from(catalog, b, params=params_from(rival_param, "--rival-param")),
    ]
    if entrants[0].name == entrants[1].name:  # as for new/mine.py and old/mine.py
        entrants = [
            structs.replace(entrant, name=f"{folder}/{entrant.name}")
            if (folder := Path(given).parent.name) and a != b
            else entrant
            for entrant, given in zip(entrants, (a, b))
        ]
    entrants = [  # so that every table and verdict says who had which
        structs.replace(bot, name=f"{bot.name}({shorten(', '.join(flags), _MOST_SHOWN)})")
        if flags
        else bot
        for bot, flags in zip(entrants, (param, rival_param))
    ]
    plan = plan_from(
        catalog,
        "duel",
        [chosen],
        entrants,
        format=Duel(budget=budget, margin=margin),
        seed=seed,
        isolation=isolation,
        limits=limits_from(limit),
    )
    with in_view(plan.isolation, workers) as progress:
        run = run_plan(plan, out=out, workers=workers, progress=progress, warn=warn)
    with suppress(BrokenPipeError):  # the exit code gates a change, whether or not anyone reads
        print(render_duel(run.standings, run.path, style))
    say(f"The games are in {run.path}")
    result = duel_result(run.standings)
    if result.verdict != "better":
        raise typer.Exit(1)
    if first_row(run.standings, result).is_broken:  # two broken bots draw, which can meet a margin
        say(f"{result.bots[0]} forfeited every game, so this is a failure all the same.")
        raise typer.Exit(1)


def check(
    path: Annotated[
        str,
        typer.Argument(
            metavar="PATH", help="A submission, a folder or download of them, or a bot's name."
        ),
    ],
    variants: Annotated[
        list[str] | None,
        typer.Option(
            "--variant",
            metavar="NAME",
            help="A game to try it in; by default each that the bot plays. Repeatable.",
        ),
    ] = None,
    rules: RuleFlag = None,
    plugins: PluginFlag = None,
    param: ParamFlag = None,
    limit: LimitFlag = None,
    deals: Annotated[
        int, typer.Option(metavar="N", min=2, max=100_000, help="Deals for each variant.")
    ] = 20,
    config: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Use this contest's variants, limits and plugins."),
    ] = None,
    isolation: IsolationFlag = None,
    style: FormatFlag = Style.TABLE,
) -> None:
    """Test that a bot, or every bot of a class, plays without a fault.

    Each plays against random, in the sandbox. The exit code is 1 if any fails.
    """
    from arena.config.catalog import Catalog
    from arena.config.entries import find_bots
    from arena.config.flags import limits_from, params_from, variant_from
    from arena.config.plan import read_plan
    from arena.engine.check import check_all
    from arena.reports.summaries import render_checks
    from arena.results.people import match, roster_remarks

    if rules and not variants:
        raise InputError("--rule needs a --variant to apply to")
    plan = read_plan(config) if config else None
    params, limits = params_from(param), limits_from(limit, plan.limits if plan else None)
    catalog = Catalog([*(plugins or ()), *(plan.plugins if plan else ())])
    chosen = [variant_from(catalog, name, rules) for name in variants or ()]
    listings, many = find_bots(catalog, path, Path.cwd(), warn)
    if not listings:
        raise InputError(f"{path} holds no submission")
    if plan and plan.roster and many:
        matched = match(plan.roster, {listing.name: listing.people for listing in listings})
        for remark in roster_remarks(plan.roster, matched):
            warn(remark)
    checks = []
    with playing(isolation, "Checking", limits) as (runner, progress):
        tried = chosen or (plan.variants if plan else ())
        for done in check_all(runner, catalog, listings, tried, deals, config, warn, params):
            checks.append(done)
            progress(len(checks), len(listings))
    print(render_checks(checks, style))
    if not all(done.passed for done in checks):
        raise typer.Exit(1)
