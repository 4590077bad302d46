"""What `arena duel` prints."""

from pathlib import Path

import msgspec

from arena.formats.duel import DuelResult
from arena.reports.standings import troubles
from arena.reports.tables import Cell, Style, Table, render
from arena.runs.standings import Row, Standings
from arena.text import count


def duel_result(standings: Standings) -> DuelResult:
    [analysis] = standings.analysis.values()
    return msgspec.convert(analysis.outcome.details["duel"], DuelResult)


def first_row(standings: Standings, result: DuelResult) -> Row:
    """That of the bot on trial."""
    return next(row for row in standings.overall if row.bot == result.bots[0])


def _lead_range(result: DuelResult) -> str:
    """A score of 0% or 100% is no number of Elo, so that end of the range is open."""
    low, high = f"{round(result.elo_low):+d}", f"{round(result.elo_high):+d}"
    if result.score_high == 1:
        return f"{low} or more" if result.score_low else "any"
    return f"{low} to {high}" if result.score_low else f"{high} or less"


def render_duel(standings: Standings, run: Path, style: Style) -> str:
    result = duel_result(standings)
    [(variant, analysis)] = standings.analysis.items()
    one, other = result.bots
    row = first_row(standings, result)
    record = {"games": row.games, "wins": row.wins, "draws": row.draws, "losses": row.losses}
    data = {"variant": variant, **msgspec.structs.asdict(result), **record, "run": str(run)}
    if style is Style.CSV:
        flat = {"a": one, "b": other} | {
            k: v for k, v in data.items() if k not in ("bots", "counts")
        }
        return render([Table(list(flat), [list(flat.values())])], style)

    if result.score == 1:
        lead = f"≥{round(result.elo_low):+d}"
    elif result.score == 0:
        lead = f"≤{round(result.elo_high):+d}"
    else:
        lead = f"{round(result.elo):+d} ({_lead_range(result)})"
    cells: list[Cell] = [
        one,
        f"{row.wins}-{row.draws}-{row.losses}",
        f"{result.score:.1%} ({result.score_low:.1%}–{result.score_high:.1%})",
        lead,
    ]
    table = Table(
        ["Bot", "W-D-L", "Score (95% range)", "Elo lead (95% range)"],
        [cells],
        f"{one} against {other} in {variant}: "
        f"{count(row.games, 'game')} on {count(result.deals, 'deal')}",
        [*troubles(analysis), result.sentence],
    )
    return render([table], style, data | {"faults": analysis.faults})
