"""`arena tune`: the params with which a bot scores best."""

from functools import cache, partial
from pathlib import Path
from typing import Annotated

from arena.lab.figures import check_target, save
from arena.reports.tables import Style
from arena.terminal import (
    ClusterFlag,
    FormatFlag,
    IsolationFlag,
    LimitFlag,
    MatchFlag,
    OutFlag,
    PluginFlag,
    RuleFlag,
    SeedFlag,
    VariantFlag,
    WorkersFlag,
    argument,
    bot_names,
    option,
    print_and_go_on,
    say,
    showing_progress,
    titled,
    warn,
)
from arena.text import for_shell

_MOST_DEALS = 10_000_000


def tune(
    bot: Annotated[str, argument("BOT", "A bot's name or path.")],
    param: Annotated[
        list[str],
        option(
            "--param NAME=LOW:HIGH",
            "An argument, and the values to try: whole numbers (1:5), real ones (0.0:2.5) "
            "or a list (bold,shy). One value holds it fixed. Repeatable.",
        ),
    ],
    against: Annotated[
        list[str] | None,
        option(
            "--against BOT,...",
            "Names, paths or folders of opponents; by default BOT with its defaults.",
        ),
    ] = None,
    variant: VariantFlag = "smf",
    budget: Annotated[
        int,
        option(
            "--budget DEALS",
            "The most deals to play in all. Each is played once from each seat.",
            min=1,
            max=_MOST_DEALS,
        ),
    ] = 5000,
    rule: RuleFlag = None,
    match: MatchFlag = None,
    plugin: PluginFlag = None,
    limit: LimitFlag = None,
    plot: Annotated[
        Path | None,
        option(
            "--plot FILE",
            "Draw the effects as .png, .svg or .pdf; by default effects.png in --out.",
        ),
    ] = None,
    seed: SeedFlag = None,
    out: OutFlag = None,
    resume: Annotated[
        bool, option("--resume", "Go on with the search in --out, or else with this bot's latest.")
    ] = False,
    workers: WorkersFlag = None,
    cluster: ClusterFlag = None,
    isolation: IsolationFlag = None,
    style: FormatFlag = Style.TABLE,
) -> None:
    """Find the settings with which a bot scores best.

    A bot's settings, or params, are the arguments of its __init__.
    """
    from arena.config.catalog import Catalog
    from arena.config.plan import limits_from, normal_seed, variant_from
    from arena.engine.runner import Runner
    from arena.engine.tournament import Interrupted
    from arena.lab.tune.output import draw, render_tuning
    from arena.lab.tune.request import request_from, space_from
    from arena.lab.tune.tuner import run_tuning

    catalog, seed = Catalog(plugin), normal_seed(seed)
    field = [name for listed in against or () for name in bot_names(listed)]
    chosen, space = variant_from(catalog, variant, rule, match=match or 1), space_from(param, warn)
    request = request_from(catalog, bot, chosen, space, field, budget, limits_from(limit), warn)
    check_target(plot)
    once = cache(warn)  # or a remark on the bot's code would come with every trial
    try:
        with (
            Runner(isolation, once, request.limits, workers=workers, cluster=cluster) as runner,
            showing_progress(isolation, workers, "Tuning") as progress,
        ):
            found, folder = run_tuning(
                runner, request, seed=seed, out=out, resume=resume, progress=progress, warn=warn
            )
    except Interrupted as stop:
        flags = for_shell("--resume", "--out", stop.path)
        say(f"Interrupted. The trials so far are safe; continue with {flags}")
        raise
    heading = titled(chosen.name, rule) + f", in matches of {match}" * (chosen.match > 1)
    plot = plot or folder / "effects.png"
    print_and_go_on(render_tuning(found, heading, style))
    save(partial(draw, found, heading), plot)
    say(f"\nEach param's effect is drawn in {plot}")
