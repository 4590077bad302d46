from arena.cli.options import FormatFlag, PluginFlag, warn
from arena.errors import InputError
from arena.reports.tables import Style, Table, render


def bots(plugins: PluginFlag = None, style: FormatFlag = Style.TABLE) -> None:
    """List the bots that you can name, and the games that each plays."""
    from arena.config.flags import variant_from
    from arena.plugins.catalog import Catalog
    from arena.submissions.reading import Unusable
    from arena.tournament.runner import Runner
    from arena.tournament.tasks import Probed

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
