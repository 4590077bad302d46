"""The commands for trying bots and games: `new`, `check`, `duel`, `play`, `bots`, `variants`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from msgspec import structs

from arena.errors import InputError
from arena.formats.duel import BUDGET, MAX_MARGIN, Duel
from arena.reports.tables import Style, TextTable, render
from arena.results.log import MAX_DEALS
from arena.terminal import (
    FormatFlag,
    IsolationFlag,
    LimitFlag,
    MatchFlag,
    OutFlag,
    ParamFlag,
    PluginFlag,
    RuleFlag,
    SeedFlag,
    VariantFlag,
    WorkersFlag,
    argument,
    option,
    playing,
    print_and_go_on,
    say,
    showing_progress,
    warn,
)
from arena.text import for_shell, in_turn, keyword, shorten

if TYPE_CHECKING:
    from arena.config.plugins import Entrant


_LONGEST_PARAMS = 40


def new(
    name: Annotated[str, argument("NAME", "What the bot is called.")],
    game: Annotated[str, option("--game NAME", "The game, as `arena variants` names it.")] = "smf",
    package: Annotated[
        bool, option("--package", "Write an installable plugin with a test, in ./NAME.")
    ] = False,
    rule: RuleFlag = None,
    plugin: PluginFlag = None,
) -> None:
    """Write a working bot to start from, as bots/NAME.py."""
    from arena.cli.scaffold import Names, bot_source, package_files, write_new
    from arena.config.catalog import Catalog
    from arena.config.plan import variant_from

    names = Names.of(name)
    catalog = Catalog(plugin)
    variant = variant_from(catalog, game, rule)
    rules = variant.rules
    for other in catalog.bots.values():
        if keyword(other.name) == keyword(names.bot):
            raise InputError(
                f"there is already a bot called {other.name} ({other.source}); choose another name"
            )

    if package and variant.origin.text is not None:
        raise InputError(
            f"a package's test can find only installed games, and {rules.game} comes from "
            f"{variant.origin.label}; leave out --package, or install that plugin"
        )
    if package and rule:
        raise InputError("a package's test uses a game's default options; leave out --package")
    if package:
        target, files = Path(names.bot), package_files(names, rules)
        folder = target
        next_step = in_turn(f"cd {names.bot}", "pip install -e '.[test]'", "pytest")
    else:
        target = Path("bots", f"{names.bot}.py")
        folder, files = target.parent, {target.name: bot_source(names, rules)}
        flags = [word for path in plugin or [] for word in ("--plugin", str(path))]
        if rule:
            flags += ["--variant", game, *(word for one in rule for word in ("--rule", one))]
        next_step = for_shell("arena", "check", target.as_posix(), *flags)
    if os.path.lexists(target):
        raise InputError(f"{target} already exists; choose another name")
    for path in write_new(folder, files):
        say(f"wrote {path}")
    others = (variant_from(catalog, v, rule).rules for v in (rules.game, *rules.variants))
    if not (rules.has_choices or any(other.has_choices for other in others)):
        warn(f"nobody has a choice in {rules.game}, so a bot is never asked for a move")
    say(f"Next: {next_step}")


def check(
    path: Annotated[
        str, argument("PATH", "A submission, a folder or download of them, or a bot's name.")
    ],
    variants: Annotated[
        list[str] | None,
        option(
            "--variant NAME", "A game to try it in; by default each that the bot plays. Repeatable."
        ),
    ] = None,
    rules: RuleFlag = None,
    match_length: MatchFlag = None,
    plugins: PluginFlag = None,
    param: ParamFlag = None,
    limit: LimitFlag = None,
    deals: Annotated[int, option("--deals N", "Deals for each variant.", min=2, max=100_000)] = 20,
    config: Annotated[
        Path | None, option("--config FILE", "Use this contest's variants, limits and plugins.")
    ] = None,
    milestones: Annotated[
        bool, option("--milestones", "Also try the bot at the milestones of --config.")
    ] = False,
    isolation: IsolationFlag = None,
    style: FormatFlag = Style.TABLE,
) -> None:
    """Test that a bot, or every bot of a class, plays without a fault.

    Each plays against random, in the sandbox. The exit code is 1 if any fails.
    """
    from arena.config.catalog import Catalog
    from arena.config.entries import find_bots
    from arena.config.plan import limits_from, params_from, read_plan, variant_from
    from arena.engine.check import check_all
    from arena.engine.milestones import judge_at_home
    from arena.reports.milestones import own_table, with_verdicts
    from arena.reports.summaries import render_checks
    from arena.submissions.people import match, roster_remarks

    if rules and not variants:
        raise InputError("--rule needs a --variant to apply to")
    plan = read_plan(config) if config else None
    params, limits = params_from(param), limits_from(limit, plan.limits if plan else None)
    catalog = Catalog([*(plugins or ()), *(plan.plugins if plan else ())])
    chosen = [variant_from(catalog, name, rules) for name in variants or ()]
    listings, many = find_bots(catalog, path, Path.cwd(), warn)
    if not listings:
        raise InputError(f"{path} holds no submission")
    if milestones and not (plan and plan.milestones):
        raise InputError("--milestones needs a --config that has some")
    if milestones and many:
        raise InputError(f"--milestones is for one bot; `arena run` judges all those of {path}")
    if plan and plan.roster and many:
        matched = match(plan.roster, {listing.name: listing.people for listing in listings})
        for remark in roster_remarks(plan.roster, matched):
            warn(remark)
    checks = []
    with playing(isolation, "Checking", limits) as (runner, progress):
        tried = chosen or (plan.variants if plan else ())
        deals = max(deals, match_length or max((variant.match for variant in tried), default=1))
        for done in check_all(
            runner, catalog, listings, tried, deals, config, warn, params, match_length
        ):
            checks.append(done)
            progress(len(checks), len(listings))
        text = render_checks(checks, style)
        if plan and milestones and checks[0].passed:
            bot = listings[0].enter(params=params, without=config)
            verdicts = judge_at_home(structs.replace(plan, limits=limits), runner, bot, progress)
            table = own_table(list(plan.milestones), verdicts)
            text = with_verdicts(text, style, {bot.name: verdicts}, table)
    print_and_go_on(text)
    if plan and plan.milestones and not (milestones or many):
        say("To see which milestones it meets, add --milestones")
    if not all(done.passed for done in checks):
        raise typer.Exit(1)


def duel(
    a: Annotated[str, argument("A", "The bot on trial: a name or a path.")],
    b: Annotated[str, argument("B", "The bot to beat: a name or a path.")],
    variant: VariantFlag = "smf",
    rule: RuleFlag = None,
    match: MatchFlag = None,
    plugin: PluginFlag = None,
    param: ParamFlag = None,
    rival_param: Annotated[
        list[str] | None,
        option("--rival-param NAME=VALUE", "An argument for B's __init__. Repeatable."),
    ] = None,
    limit: LimitFlag = None,
    margin: Annotated[
        float | None,
        option(
            "--margin ELO",
            "Ask if A is better by this much: Elo, or a game's points if it is ranked by them. "
            "Below 0: no worse than that.",
        ),
    ] = None,
    budget: Annotated[
        int,
        option(
            "--budget DEALS",
            "The most deals to play. Each is played once from each seat.",
            min=1,
            max=MAX_DEALS,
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
    from arena.config.plan import entrant_from, limits_from, params_from, plan_from, variant_from
    from arena.engine.tournament import run_plan
    from arena.reports.summaries import duel_result, first_row, render_duel

    if margin is not None and not abs(margin) <= MAX_MARGIN:
        raise InputError(f"--margin must be from -{MAX_MARGIN} to {MAX_MARGIN}, not {margin:g}")
    catalog = Catalog(plugin)
    chosen = variant_from(catalog, variant, rule, match=match or 1)
    if chosen.rules.seats != 2:
        raise InputError(f"a duel needs a game of two seats, and this one has {chosen.rules.seats}")
    entrants = [
        entrant_from(catalog, a, params=params_from(param)),
        entrant_from(catalog, b, params=params_from(rival_param, "--rival-param")),
    ]
    if entrants[0].name == entrants[1].name and a != b:  # as for new/mine.py and old/mine.py
        entrants = list(map(_named_with_folder, entrants, (a, b)))
    entrants = list(map(_named_with_params, entrants, (param, rival_param)))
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
    with showing_progress(plan.isolation, workers) as progress:
        run = run_plan(plan, out=out, workers=workers, progress=progress, warn=warn)
    print_and_go_on(render_duel(run.standings, run.path, style))
    say(f"The games are in {run.path}")
    result = duel_result(run.standings)
    if result.verdict != "better":
        raise typer.Exit(1)
    if first_row(run.standings, result).is_broken:  # two broken bots draw, which can meet a margin
        say(f"{result.bots[0]} forfeited every game, so this is a failure all the same.")
        raise typer.Exit(1)


def _named_with_folder(bot: "Entrant", path: str) -> "Entrant":
    folder = Path(path).parent.name
    return structs.replace(bot, name=f"{folder}/{bot.name}") if folder else bot


def _named_with_params(bot: "Entrant", flags: list[str] | None) -> "Entrant":
    """Add a bot's params to its name, so that every table and verdict says who had which."""
    shown = shorten(", ".join(flags or ()), _LONGEST_PARAMS)
    return structs.replace(bot, name=f"{bot.name}({shown})") if flags else bot


def play(
    variant: Annotated[str, argument("VARIANT", "The game, as `arena variants` names it.")],
    against: Annotated[
        list[str] | None,
        option(
            "--against BOT",
            "A name or a path; by default the strongest bot. Repeat it for a larger table.",
        ),
    ] = None,
    seat: Annotated[int, option("--seat N", "Your place at the table, counted from 0.", min=0)] = 0,
    rule: RuleFlag = None,
    plugin: PluginFlag = None,
    seed: SeedFlag = None,
    isolation: IsolationFlag = None,
    out: OutFlag = None,
) -> None:
    """Play a game against a bot yourself."""
    from arena.cli.human_player import play_game
    from arena.config.catalog import Catalog
    from arena.config.plan import entrant_from, new_seed, normal_seed, variant_from
    from arena.engine.runner import Runner
    from arena.lab.line_up import LineUp

    catalog = Catalog(plugin)
    chosen = variant_from(catalog, variant, rule)
    opponents = [entrant_from(catalog, name) for name in against or []]
    with Runner(isolation, warn) as runner:
        line_up = LineUp(catalog, runner, chosen, normal_seed(seed) or new_seed())
        play_game(line_up, opponents, seat, out)


def bots(plugins: PluginFlag = None, style: FormatFlag = Style.TABLE) -> None:
    """List the bots that you can name, and the games that each plays."""
    from arena.config.catalog import Catalog
    from arena.config.plan import variant_from
    from arena.engine.runner import Runner
    from arena.engine.workers import Probed
    from arena.submissions.files import Unusable

    catalog = Catalog(plugins)
    for failure in catalog.failures:
        warn(failure)
    any_variant = [variant_from(catalog, next(iter(catalog.variants)))]
    found, rows = [], []
    with Runner(None, warn) as runner:
        for name, listing in catalog.bots.items():
            try:
                bot = runner.describe(listing.enter(), any_variant)
            except Unusable as cause:
                bot = Probed(name, cause=str(cause))
            except InputError:
                bot = Probed(name, cause="it may be someone else's, and there is no sandbox")
            games, about, error, source = bot.games, bot.about, bot.cause or None, listing.source
            found.append(
                {"name": name, "games": games, "source": source, "about": about, "error": error}
            )
            plays = "" if error else "all" if games is None else ", ".join(games)
            rows.append([name, plays, source, f"Did not load: {error}" if error else about])
    print(render([TextTable(["Bot", "Games", "From", "About"], rows, left=range(4))], style, found))


def variants(plugins: PluginFlag = None, style: FormatFlag = Style.TABLE) -> None:
    """List the games and their named variants, with their options."""
    from arena.config.catalog import Catalog
    from arena.config.plan import variant_from
    from arena.config.plugins import unset_options

    catalog = Catalog(plugins)
    for failure in catalog.failures:
        warn(failure)
    found, rows = [], []
    for name, named in catalog.variants.items():
        about = " ".join((named.game.__doc__ or "").split("\n\n")[0].split())
        source, game = named.origin.label, named.game.game
        if unset := unset_options(named.game, named.options):
            seats, rules = None, dict.fromkeys(unset, "?")
        else:
            variant = variant_from(catalog, name)
            seats, rules = variant.rules.seats, variant.options
        found.append(
            {"name": name, "game": game, "seats": seats, "source": source}
            | {"about": about, "rules": rules}
        )
        shown = named.options or rules
        options = ", ".join(f"{key}={_typed(value)}" for key, value in shown.items())
        text = f"{game} with {options}" if named.options else f"{about} Options: {options}"
        rows.append([name, source, text])
    print(render([TextTable(["Variant", "From", "About"], rows, left=range(3))], style, found))


def _typed(value: object) -> str:
    """An option's value as `--rule` takes it."""
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_typed, value))}]"
    return str(value).lower() if isinstance(value, bool | None) else str(value)
