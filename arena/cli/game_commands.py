"""The commands for getting to know a game: `play` and `variants`."""

from typing import Annotated

from arena.reports.tables import Style, TextTable, render
from arena.terminal import (
    FormatFlag,
    IsolationFlag,
    OutFlag,
    PluginFlag,
    RuleFlag,
    SeedFlag,
    argument,
    option,
    warn,
)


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


def variants(plugins: PluginFlag = None, style: FormatFlag = Style.TABLE) -> None:
    """List the games and their named variants, with their options."""
    from arena.config.catalog import Catalog
    from arena.config.flags import variant_from
    from arena.config.plugins import unset_options

    catalog = Catalog(plugins)
    for failure in catalog.failures:
        warn(str(failure))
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
