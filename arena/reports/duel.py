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


def _lead(result: DuelResult) -> str:
    """A score of 0% or 100% is no number of Elo, so it has only the other end of its range."""
    low, high = f"{round(result.elo_low):+d}", f"{round(result.elo_high):+d}"
    if result.score in (0, 1):
        return f"≥{low}" if result.score else f"≤{high}"
    return f"{round(result.elo):+d} ({low} to {high})"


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

    title = f"{one} against {other} in {variant}: "
    notes = [*troubles(analysis), result.sentence]
    if result.repeated:
        once = "-".join(str(n // result.deals) for n in (row.wins, row.draws, row.losses))
        title += f"2 games, each repeated {result.deals:,} times"
        table = Table(["Bot", "W-D-L"], [[one, once]], title, notes)
    else:
        cells: list[Cell] = [
            one,
            f"{row.wins}-{row.draws}-{row.losses}",
            f"{result.score:.1%} ({result.score_low:.1%}–{result.score_high:.1%})",
            _lead(result),
        ]
        title += f"{count(row.games, 'game')} on {count(result.deals, 'deal')}"
        headers = ["Bot", "W-D-L", "Score (95% range)", "Elo lead (95% range)"]
        table = Table(headers, [cells], title, notes)
    return render([table], style, data | {"faults": analysis.faults})
