"""`arena review`: changes that gain for a bot, and the habits and moves that cost it most."""

from typing import Annotated

import typer

from arena.errors import InputError
from arena.reports.tables import Style
from arena.terminal import FormatFlag, PluginFlag, RunArgument, progress_bar, warn

DECISIONS = 600
"""How many of a bot's decisions in each variant are judged, unless more are asked for."""
MOST_DECISIONS = 1_000_000
DEALS, SECONDS = 4000, 30
"""For trying the advice of one review."""


def review(
    run: RunArgument,
    bot: Annotated[
        str,
        typer.Option(
            "--bot", metavar="BOT", help="The bot to review. A person's name or id will do too."
        ),
    ],
    variant: Annotated[
        str | None,
        typer.Option("--variant", metavar="NAME", help="Only this one of the run's variants."),
    ] = None,
    decisions: Annotated[
        int,
        typer.Option(
            "--decisions",
            metavar="N",
            min=1,
            max=MOST_DECISIONS,
            help="The most decisions to judge in each variant. More take longer, and find more.",
        ),
    ] = DECISIONS,
    budget: Annotated[
        int,
        typer.Option(
            "--budget",
            metavar="DEALS",
            min=0,
            max=MOST_DECISIONS,
            help="About how many deals to try advice on, in each variant. 0 runs no bot.",
        ),
    ] = DEALS,
    plugins: PluginFlag = None,
    style: FormatFlag = Style.TABLE,
) -> None:
    """Find changes that gain for a bot, and the moves that cost it most."""
    from arena.lab.review.coach import UNREAD, review_run
    from arena.lab.review.findings import show, summary
    from arena.results.run import GameFilter, Run, name_of_bot

    opened = Run(run, plugins or ())
    manifest = opened.manifest
    name = manifest.entrant_called(name_of_bot(manifest, bot) or "")
    wanted = GameFilter(bot=name, variant=variant).checked(manifest).variant
    variants = [entry.name for entry in manifest.variants if wanted in (None, entry.name)]
    trials = budget, SECONDS * max(1, budget / DEALS)
    with progress_bar("Reviewing") as progress:
        reviews = review_run(opened, [name], variants, decisions, trials, progress=progress)[name]
    for variant in (found.variant for found in reviews if found.obstacle == UNREAD):
        try:
            opened.variant(variant)
        except InputError as error:
            warn(str(error))
    if not reviews:
        raise InputError(f"{name} has played no game {f'of {wanted} ' if wanted else ''}in {run}")
    if all(found.obstacle for found in reviews):
        raise InputError("\n".join(line for found in reviews for line in summary(found)))
    flags = [word for plugin in plugins or () for word in ("--plugin", str(plugin))]
    print(show(name, reviews, [str(run), *flags], style))
