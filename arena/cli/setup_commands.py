"""The commands that help one begin: `new`, `init`, `bots`, `variants` and `schema`."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from arena.errors import InputError
from arena.reports.tables import Style, Table, render, to_json
from arena.terminal import FormatFlag, PluginFlag, say, warn
from arena.text import keyword


def new(
    name: Annotated[str, typer.Argument(metavar="NAME", help="What the bot is called.")],
    game: Annotated[
        str, typer.Option("--game", metavar="NAME", help="The game, as `arena variants` names it.")
    ] = "smf",
    package: Annotated[
        bool, typer.Option("--package", help="Write an installable plugin with a test, in ./NAME.")
    ] = False,
    plugin: PluginFlag = None,
) -> None:
    """Write a working bot to start from, as bots/NAME.py."""
    from arena.cli.scaffold import Names, bot_source, package_files, write_new
    from arena.config.catalog import Catalog
    from arena.config.flags import variant_from

    names = Names.of(name)
    catalog = Catalog(plugin)
    variant = variant_from(catalog, game, [])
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
    if package:
        target, files = Path(names.bot), package_files(names, rules)
        folder = target
        next_step = f"cd {names.bot} && pip install -e '.[test]' && pytest"
    else:
        target = Path("bots", f"{names.bot}.py")
        folder, files = target.parent, {target.name: bot_source(names, rules)}
        flags = [word for path in plugin or [] for word in ("--plugin", str(path))]
        next_step = shlex.join(["arena", "check", target.as_posix(), *flags])
    if os.path.lexists(target):
        raise InputError(f"{target} already exists; choose another name")
    for path in write_new(folder, files):
        say(f"wrote {path}")
    if not any(variant_from(catalog, v).rules.has_choices for v in (rules.game, *rules.variants)):
        warn(f"nobody has a choice in {rules.game}, so a bot is never asked for a move")
    say(f"Next: {next_step}")


def init(
    folder: Annotated[
        Path, typer.Argument(metavar="FOLDER", help="Where to put it; by default, here.")
    ] = Path(),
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
    go_there = "" if folder.samefile(".") else f"cd {shlex.quote(str(folder))} && "
    say(f"Next: {go_there}arena run contest.yaml")


def bots(plugins: PluginFlag = None, style: FormatFlag = Style.TABLE) -> None:
    """List the bots that you can name, and the games that each plays."""
    from arena.config.catalog import Catalog
    from arena.config.flags import variant_from
    from arena.engine.runner import Runner
    from arena.engine.workers import Probed
    from arena.submissions.finding import Unusable

    catalog = Catalog(plugins)
    for failure in catalog.failures:
        warn(str(failure))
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
    print(render([Table(["Bot", "Games", "From", "About"], rows, left=range(4))], style, found))


def variants(plugins: PluginFlag = None, style: FormatFlag = Style.TABLE) -> None:
    """List the games and their named variants, with their options."""
    from arena.config.catalog import Catalog
    from arena.config.flags import variant_from

    catalog = Catalog(plugins)
    for failure in catalog.failures:
        warn(str(failure))
    found, rows = [], []
    for name, named in catalog.variants.items():
        variant = variant_from(catalog, name)
        about = " ".join((named.game.__doc__ or "").split("\n\n")[0].split())
        source, seats = named.origin.label, variant.rules.seats
        found.append(
            {"name": name, "game": variant.game, "seats": seats, "source": source}
            | {"about": about, "rules": variant.options}
        )
        shown = named.options or variant.options
        options = ", ".join(f"{key}={_typed(value)}" for key, value in shown.items())
        text = f"{variant.game} with {options}" if named.options else f"{about} Options: {options}"
        rows.append([name, source, text])
    print(render([Table(["Variant", "From", "About"], rows, left=range(3))], style, found))


def _typed(value: object) -> str:
    """An option's value as `--rule` takes it."""
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_typed, value))}]"
    return str(value).lower() if isinstance(value, bool | None) else str(value)


def schema(plugins: PluginFlag = None) -> None:
    """Print a config's JSON Schema, for an editor to check it by."""
    from arena.config.catalog import Catalog
    from arena.config.schema import config_schema

    print(to_json(config_schema(Catalog(plugins))))
