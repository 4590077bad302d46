"""`arena study`: how long, how fair and how skilful a game is."""

from pathlib import Path
from typing import Annotated

import typer

from arena.reports.tables import Style
from arena.terminal import (
    FormatFlag,
    IsolationFlag,
    PluginFlag,
    RuleFlag,
    SeedFlag,
    bot_names,
    playing,
    say,
    warn,
)

_MOST_DEALS = 10_000_000


def study(
    variants: Annotated[
        list[str],
        typer.Argument(metavar="VARIANT...", help="The games, as `arena variants` names them."),
    ],
    sweeps: Annotated[
        list[str] | None,
        typer.Option(
            "--sweep", metavar="KEY=A,B,...", help="Compare the values of an option. Repeatable."
        ),
    ] = None,
    bots: Annotated[
        list[str] | None,
        typer.Option(
            "--bots",
            metavar="BOT,...",
            help="Who plays; by default random. Each plays the variants that it knows.",
        ),
    ] = None,
    best: Annotated[
        str | None,
        typer.Option(
            "--best", metavar="BOT", help="A strong bot, whose score shows how much skill matters."
        ),
    ] = None,
    simple: Annotated[
        str | None,
        typer.Option("--simple", metavar="BOT", help="A simple, sensible rival for the best bot."),
    ] = None,
    deals: Annotated[
        int | None,
        typer.Option(
            "--deals",
            metavar="N",
            min=1,
            max=_MOST_DEALS,
            help="Deals for each variant; by default 1,000, or fewer if games are long.",
        ),
    ] = None,
    skill_deals: Annotated[
        int | None,
        typer.Option(
            "--skill-deals",
            metavar="N",
            min=0,
            max=_MOST_DEALS,
            help="Deals for each match of the best bot, and for each rung; by default up to 100. "
            "0 leaves skill out.",
        ),
    ] = None,
    rungs: Annotated[
        int,
        typer.Option(
            "--rungs", metavar="N", min=1, max=9, help="Strengths of mcts to rate. 1 rates none."
        ),
    ] = 7,
    plot: Annotated[
        Path | None, typer.Option("--plot", metavar="FILE", help="Draw it as .png, .svg or .pdf.")
    ] = None,
    rule: RuleFlag = None,
    plugin: PluginFlag = None,
    seed: SeedFlag = None,
    isolation: IsolationFlag = None,
    style: FormatFlag = Style.TABLE,
) -> None:
    """Measure how long, how fair and how skilful a game is."""
    from arena.config.catalog import Catalog
    from arena.config.plan import entrant_from, new_seed, normal_seed
    from arena.lab.line_up import LineUp
    from arena.lab.study.measure import Request, columns, run_study
    from arena.lab.study.output import show

    catalog = Catalog(plugin)
    compared = columns(catalog, variants, rule or [], sweeps or [])
    request = Request(
        [entrant_from(catalog, name) for listed in bots or [] for name in bot_names(listed)],
        entrant_from(catalog, best) if best else None,
        entrant_from(catalog, simple) if simple else None,
        deals,
        skill_deals,
        rungs,
        rule or [],
    )
    if plot is not None:
        from arena.lab.figures import check_target
        from arena.lab.study.plot import draw

        check_target(plot)
    seed = normal_seed(seed) or new_seed()

    with playing(isolation) as (runner, progress):
        line_ups = [LineUp(catalog, runner, variant, seed) for variant in compared]
        found = run_study(line_ups, request, progress)
    print(show(found, style))
    if style is Style.CSV:
        for note in found.notes:
            warn(note)
    if plot is not None:
        draw(found, plot)
        say(f"wrote {plot}")
