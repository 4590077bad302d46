"""What `arena run --dry-run` prints."""

from arena.names import some_of
from arena.reports.tables import Cell, Style, Table, render
from arena.text import count, duration
from arena.tournament.forecast import Forecast


def render_forecast(forecast: Forecast, style: Style) -> str:
    rows: list[list[Cell]] = [
        [
            variant.variant,
            len(variant.bots),
            "unknown" if variant.games is None else variant.games,
            "unknown" if variant.seconds is None else duration(variant.seconds),
            (", ".join if style is Style.CSV else some_of)(variant.sitting_out),
        ]
        for variant in forecast.variants
    ]
    if forecast.games is None or forecast.seconds is None:
        total = "This format cannot tell beforehand how many games it will play."
    else:
        played = f" ({forecast.played:,} are played already)" if forecast.played else ""
        total = (
            f"{count(forecast.games, 'game')} to play{played}, in about "
            f"{duration(forecast.seconds)} on {count(forecast.workers, 'worker')}."
        )
    notes = [total, f"Isolation is {forecast.isolation}. Nothing was written."]
    headers = ["Variant", "Bots", "Games", "Time", "Sitting out"]
    variants = Table(headers, rows, "Dry run", notes, left=(0, 4))
    slowest = Table(
        ["Bot", "Variant", "A game", "A move", "Note"],
        [
            [p.bot, p.variant, duration(p.game_seconds), duration(p.move_seconds), p.note]
            for p in forecast.slowest
        ],
        "The slowest bots",
        left=(0, 1, 4),
    )
    return render([variants] if style is Style.CSV else [variants, slowest], style, forecast)
