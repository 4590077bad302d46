"""`arena review`: changes that gain for a bot, and the habits and moves that cost it most."""

from typing import Annotated

from arena.errors import InputError
from arena.reports.tables import Style
from arena.terminal import FormatFlag, PluginFlag, RunArgument, option, warn

DECISIONS = 600
"""How many of a bot's decisions in each variant are judged, unless more are asked for."""
MOST_DECISIONS = 1_000_000
DEALS, SECONDS = 4000, 30
"""For trying the advice of one review."""


def review(
    run: RunArgument,
    bot: Annotated[
        str, option("--bot BOT", "The bot to review. A person's name or id will do too.")
    ],
    variant: Annotated[
        str | None, option("--variant NAME", "Only this one of the run's variants.")
    ] = None,
    decisions: Annotated[
        int,
        option(
            "--decisions N",
            "The most decisions to judge in each variant. More take longer, and find more.",
            min=1,
            max=MOST_DECISIONS,
        ),
    ] = DECISIONS,
    budget: Annotated[
        int,
        option(
            "--budget DEALS",
            "About how many deals to try advice on, in each variant. 0 runs no bot.",
            min=0,
            max=MOST_DECISIONS,
        ),
    ] = DEALS,
    plugins: PluginFlag = None,
    style: FormatFlag = Style.TABLE,
) -> None:
    """Find changes that gain for a bot, and the moves that cost it most."""
    from arena.lab.review.jobs import UNREAD, review_run
    from arena.lab.review.output import show, summary
    from arena.results.run import GameFilter, Run, name_of_bot

    opened = Run(run, plugins or ())
    manifest = opened.manifest
    name = manifest.entrant_called(name_of_bot(manifest, bot) or "")
    wanted = GameFilter(bot=name, variant=variant).checked(manifest).variant
    reviews = review_run(opened, [name], decisions, budget, wanted)[name]
    for unread in (found.variant for found in reviews if found.obstacle == UNREAD):
        try:
            opened.variant(unread)  # for the cause, which a review leaves out
        except InputError as error:
            warn(str(error))
    if not reviews:
        raise InputError(f"{name} has played no game {f'of {wanted} ' if wanted else ''}in {run}")
    if all(found.obstacle for found in reviews):
        raise InputError("\n".join(line for found in reviews for line in summary(found)))
    flags = [word for plugin in plugins or () for word in ("--plugin", str(plugin))]
    print(show(name, reviews, [str(run), *flags], style))
