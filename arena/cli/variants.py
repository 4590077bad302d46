from arena.cli.options import FormatFlag, PluginFlag, warn
from arena.reports.tables import Style, Table, render


def variants(plugins: PluginFlag = None, style: FormatFlag = Style.TABLE) -> None:
    """List the games and their named variants, with their options."""
    from arena.config.flags import variant_from
    from arena.plugins.catalog import Catalog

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
