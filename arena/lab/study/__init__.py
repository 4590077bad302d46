"""`arena study`: how long, how fair and how skilful a game is."""

from functools import partial
from pathlib import Path
from typing import Annotated

from arena.errors import InputError
from arena.lab.figures import check_target, save
from arena.reports.tables import Style
from arena.terminal import (
    FormatFlag,
    IsolationFlag,
    PluginFlag,
    RuleFlag,
    SeedFlag,
    WorkersFlag,
    argument,
    bot_names,
    option,
    print_and_go_on,
    say,
    showing_progress,
    warn,
)

_MOST_DEALS = 10_000_000


def study(
    variants: Annotated[
        list[str], argument("VARIANT...", "The games, as `arena variants` names them.")
    ],
    sweeps: Annotated[
        list[str] | None,
        option("--sweep KEY=A,B,...", "Compare the values of an option. Repeatable."),
    ] = None,
    bots: Annotated[
        list[str] | None,
        option(
            "--bots BOT,...", "Who plays; by default random. Each plays the variants that it knows."
        ),
    ] = None,
    best: Annotated[
        str | None, option("--best BOT", "A strong bot, whose score shows how much skill matters.")
    ] = None,
    simple: Annotated[
        str | None, option("--simple BOT", "A simple, sensible rival for the best bot.")
    ] = None,
    deals: Annotated[
        int | None,
        option(
            "--deals N",
            "Deals for each variant; by default 1,000, or fewer if games are long.",
            min=1,
            max=_MOST_DEALS,
        ),
    ] = None,
    skill_deals: Annotated[
        int | None,
        option(
            "--skill-deals N",
            "Deals for each match of the best bot, and for each rung; by default up to 100. "
            "0 leaves skill out.",
            min=0,
            max=_MOST_DEALS,
        ),
    ] = None,
    rungs: Annotated[
        int, option("--rungs N", "Strengths of mcts to rate. 1 rates none.", min=1, max=9)
    ] = 7,
    plot: Annotated[Path | None, option("--plot FILE", "Draw it as .png, .svg or .pdf.")] = None,
    rule: RuleFlag = None,
    plugin: PluginFlag = None,
    seed: SeedFlag = None,
    workers: WorkersFlag = None,
    isolation: IsolationFlag = None,
    style: FormatFlag = Style.TABLE,
    match: Annotated[str | None, option("--match N", "", hidden=True)] = None,
) -> None:
    """Measure how long, how fair and how skilful a game is."""
    from arena.config.catalog import Catalog
    from arena.config.plan import new_seed, normal_seed
    from arena.engine.runner import Runner
    from arena.lab.line_up import LineUp
    from arena.lab.study.measure import StudyRequest, columns, entrants_from, run_study
    from arena.lab.study.output import show

    if match is not None:
        raise InputError(
            "--match: a study measures single games. For bots that learn, use arena duel --match"
        )
    catalog = Catalog(plugin)
    compared = columns(catalog, variants, rule or [], sweeps or [])
    players = [name for listed in bots or [] for name in bot_names(listed)]
    entrants = entrants_from(catalog, filter(None, [*players, best, simple]))
    request = StudyRequest(
        [entrants[name] for name in players],
        entrants[best] if best else None,
        entrants[simple] if simple else None,
        deals,
        skill_deals,
        rungs,
        rule or [],
    )
    check_target(plot)
    seed = normal_seed(seed) or new_seed()

    with (
        Runner(isolation, warn, workers=workers) as runner,
        showing_progress(isolation, workers) as progress,
    ):
        line_ups = [LineUp(catalog, runner, variant, seed) for variant in compared]
        found = run_study(line_ups, request, progress)
    print_and_go_on(show(found, style))
    if style is Style.CSV:
        for note in found.notes:
            warn(note)
    if plot is not None:
        from arena.lab.study.plot import draw

        save(partial(draw, found), plot)
        say(f"wrote {plot}")
