"""The standings in words and as tables of text. The pages use the same words."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import msgspec

from arena.clock import BY_THE_CLOCK
from arena.formats.duel import Duel
from arena.formats.swiss import Swiss
from arena.reports.bracket import render_bracket
from arena.reports.movement import Move, movement, movement_table, ranking_moves
from arena.reports.tables import Cell, Style, TextTable, fits, render, render_note, to_json
from arena.results.manifest import Timing
from arena.results.standings import (
    Analysis,
    Standings,
    StandingsRow,
    TimedRow,
    Verdict,
    groups_of,
    with_times,
)
from arena.text import count, duration, short_names, shorten, some_of

_GRID_NAME = 28
_TIGHT_NAME = 16  # leaves room for 20 opponents
_MOST_TROUBLES = 3
_MOST_COLUMNS = 40  # of a crosstable in a terminal: two panels


def render_standings(
    standings: Standings,
    style: Style,
    since: Standings | None = None,
    timings: Sequence[Timing] | None = None,
) -> str:
    """Every table of a run and, given an earlier run, how each bot has moved since."""
    if timings is not None:
        standings = with_times(standings, timings)
    moves = movement(standings, since) if since else None
    if style is Style.JSON:
        data = msgspec.structs.asdict(standings)
        return to_json(data | {"since": moves} if moves else data)
    if style is Style.CSV:
        sections = [
            (name, rows, standings.analysis[name]) for name, rows in standings.variants.items()
        ]
        if len(sections) > 1:
            sections.append(("overall", standings.overall, standings.overall_analysis))
        changes = [*moves.variants.values(), moves.overall] if moves else None
        return render([_spreadsheet(sections, changes)], style)

    parts = []
    if not standings.finished:
        note = f"This run is not finished: it has {count(standings.games, 'game')} so far."
        parts.append(render_note(note, style))
    for name, rows in standings.variants.items():
        changed = moves.variants[name] if moves else None
        parts += _section(name, standings.format, rows, standings.analysis[name], changed, style)
    if len(standings.variants) > 1:
        ranking = standings.overall_ranking
        if isinstance(ranking, str):
            parts.append(render_note(ranking, style))
        else:
            changed = ranking_moves(ranking, since) if since else None
            rows, analysis = ranking.rows, ranking.analysis
            parts += _section("Overall", standings.format, rows, analysis, changed, style)
    if standings.left_out:
        cells = [(entry.bot, entry.source, entry.cause) for entry in standings.left_out]
        title = "Submissions that did not load"
        parts.append(
            render([TextTable(["Bot", "Source", "Cause"], cells, title, left=(0, 1, 2))], style)
        )
    return "\n\n".join(parts)


def rank_text(row: StandingsRow) -> str:
    return str(row.rank_best) + (f"–{row.rank_worst}" if row.rank_worst > row.rank_best else "")


def merit_text(row: StandingsRow) -> str:
    """Its rating or its mean points, whichever it is ranked by."""
    if row.rank_by == "points":
        return points_text(row.merit.value)
    return {"lower": "≥", "upper": "≤", None: ""}[row.bound] + f"{row.elo:.0f}"


def points_text(points: float, digits: int = 2) -> str:
    return f"{points:z,.{digits}f}"


def points_cells(table: Mapping[str, Mapping[str, float]]) -> dict[str, dict[str, str]]:
    """Rows of `points_against` in words, with fewer decimals where the points are many."""
    most = max((abs(mean) for own in table.values() for mean in own.values()), default=0)
    digits = (most < 10) + (most < 100)
    return {
        bot: {other: points_text(mean, digits) for other, mean in own.items()}
        for bot, own in table.items()
    }


def interval_text(row: StandingsRow) -> str:
    if row.rank_by == "points":
        low, high = points_text(row.merit.low), points_text(row.merit.high)
        return f"{low} to {high}" if low.startswith("-") else f"{low}–{high}"
    if row.bound:
        return f"≥{row.elo_low:.0f}" if row.bound == "lower" else f"≤{row.elo_high:.0f}"
    return f"{row.elo_low:.0f}–{row.elo_high:.0f}"


def figure_text(figure: float) -> str:
    """One of a format's own figures. One that could be a rating has no comma, like the Elo."""
    return f"{figure:.10g}" if figure % 1 == 0 and abs(figure) < 10_000 else f"{figure:,.10g}"


def whole_percent(score: float) -> int:
    """Rounded, but to 0 or 100 only for a whitewash."""
    return round(100 * score if score in (0, 1) else min(max(100 * score, 1), 99))


def verdict_text(verdict: Verdict, analysis: Analysis) -> str:
    """A verdict's sentence. Beside a format's own places, it says that it speaks of the ratings."""
    sentence = verdict.sentence
    if analysis.outcome.verdict or not (analysis.outcome.places and verdict.group):
        return sentence
    if not verdict.leader:  # a leader's name opens the sentence, and keeps its case
        sentence = sentence[0].lower() + sentence[1:]
    return f"By rating alone, {sentence}"


def remarks(analysis: Analysis) -> list[str]:
    """The sentences under a table, after its verdict."""
    notes = [*analysis.outcome.notes, *analysis.notes]
    if analysis.seats:
        scores = ", ".join(
            f"seat {seat.seat} {seat.score:.1%} ({seat.score_low:.1%}–{seat.score_high:.1%})"
            for seat in analysis.seats
        )
        notes.append(f"Score by seat: {scores}.")
    return notes + troubles(analysis)


def troubles(analysis: Analysis) -> list[str]:
    """Who forfeited games, and what the probe found. Many of a kind are summed up."""
    faults = [f"Faults of {bot}: {_kinds(kinds)}." for bot, kinds in analysis.faults.items()]
    if len(faults) > _MOST_TROUBLES:
        kinds = _kinds(sum(map(Counter, analysis.faults.values()), Counter[str]()))
        faults = [
            f"Faults of {len(faults)} bots: {kinds}. `arena log RUN --fault` lists the games."
        ]
    retired = _findings(
        analysis.retired,
        "failed every probe game, so it was retired and forfeits",
        "failed every probe game, so they were retired and forfeit",
    )
    timed = [bot for bot, why in analysis.one_by_one.items() if why == BY_THE_CLOCK]
    slow = _findings(
        {bot: why for bot, why in analysis.one_by_one.items() if bot not in timed},
        "plays one game after another, which is slower",
        "play one game after another, which is slower",
    )
    if timed:
        who = f"{some_of(timed)} {'goes' if len(timed) == 1 else 'go'}"
        slow.append(f"{who} by the clock, so the same seed may give other games.")
    return faults + retired + slow


def _kinds(faults: Mapping[str, int]) -> str:
    return ", ".join(f"{games:,} {kind}" for kind, games in sorted(faults.items()))


def _findings(causes: Mapping[str, str], of_one: str, of_many: str) -> list[str]:
    if len(causes) > _MOST_TROUBLES:
        return [f"{some_of(list(causes))} {of_many}. `arena check` gives the causes."]
    return [f"{bot} {of_one}: {cause}" for bot, cause in causes.items()]


def _section(
    name: str,
    format: str,
    rows: list[StandingsRow],
    analysis: Analysis,
    moves: list[Move] | None,
    style: Style,
) -> Iterator[str]:
    """The tables of one variant, or of the overall ranking."""
    title = f"{name}: {count(analysis.games, 'game')} on {count(analysis.deals, 'deal')}"
    sentences = {verdict.group: verdict_text(verdict, analysis) for verdict in analysis.verdicts}
    groups = groups_of(rows) or [[]]
    tables = []
    if analysis.outcome.places:  # these are comparable across groups, so there is one table
        notes = [f"Group {n}. " * (len(sentences) > 1) + text for n, text in sentences.items()]
        tables.append(_standings_table(title, rows, analysis, notes + remarks(analysis), style))
    else:
        for group in groups:
            number = group[0].group if group else 0
            which = f" (group {number})" if len(sentences) > 1 else ""
            heading = title + which if number or len(groups) == 1 else f"{name}: no games yet"
            notes = [sentences[number]] if number in sentences else []
            if group is groups[-1]:
                notes += remarks(analysis)
            tables.append(_standings_table(heading, group, analysis, notes, style))
    yield render(tables, style)
    details = analysis.outcome.details
    if format == Swiss.name and details.get("rounds"):
        yield _render_grid(_swiss_rounds(name, rows, details["rounds"]), style)
    if bracket := details.get("bracket"):  # it has every meeting, so no crosstable is needed
        yield render_bracket(f"{name}: bracket", bracket, style)
    for group in () if bracket or format == Duel.name else groups:
        if group and group[0].group:
            yield _render_crosstable(name, group, analysis, style)
    if moves is not None:
        yield render([movement_table(name, moves)], style)


def _standings_table(
    title: str, rows: Sequence[StandingsRow], analysis: Analysis, notes: list[str], style: Style
) -> TextTable:
    def rated(cells: list[str]) -> list[Cell]:
        return [cell if row.games else None for row, cell in zip(rows, cells)]

    names: dict[str, list[Cell]] = {
        "Place" if analysis.outcome.places else "#": [row.place for row in rows],
        "Bot": [row.bot for row in rows],
    }
    own: dict[str, list[Cell]] = {
        heading: [figure_text(values[row.bot]) if row.bot in values else None for row in rows]
        for heading, values in analysis.outcome.columns.items()
    }
    if len({row.group for row in rows if row.group}) > 1:
        own["Group"] = [row.group or None for row in rows]
    ratings = {
        "Rank": rated([rank_text(row) for row in rows]),
        rows[0].merit.heading if rows else "Elo": rated([merit_text(row) for row in rows]),
        "95% range": rated([interval_text(row) for row in rows]),
        "Score": rated([f"{row.score:.1%}" for row in rows]),
    }
    record: dict[str, list[Cell]] = {
        "Games": [row.games for row in rows],
        "W-D-L": [f"{row.wins}-{row.draws}-{row.losses}" for row in rows],
    }
    if any(row.faults for row in rows):
        record["Faults"] = [row.faults for row in rows]
    if times := [row.move_seconds for row in rows if isinstance(row, TimedRow)]:
        record["A move"] = [None if seconds is None else duration(seconds) for seconds in times]

    def table(cells: dict[str, list[Cell]]) -> TextTable:
        headers = [shorten(heading, 40) for heading in cells]
        return TextTable(headers, list(zip(*cells.values())), title, notes, left=(1,), labels=2)

    # Rather than wrap the names, drop what the score already tells.
    if style is Style.TABLE and not fits(table(names | own | ratings | record)):
        del record["W-D-L"]
    return table(names | own | ratings | record)


def crosstable_sides(
    rows: Sequence[StandingsRow], analyses: Iterable[Analysis]
) -> tuple[list[tuple[int, str]], list[tuple[int, str]]]:
    """The bots down the side of a crosstable and those across its top, each with its number.

    A gauntlet's challengers never meet, so they take one side and the field takes the other. The
    longer side goes down the page.
    """
    bots = list(enumerate((row.bot for row in rows), 1))
    named = {bot for found in analyses for bot in found.outcome.details.get("challengers", ())}
    challengers = [(number, bot) for number, bot in bots if bot in named]
    field = [(number, bot) for number, bot in bots if bot not in named]
    if not (challengers and field):
        return bots, bots
    return (challengers, field) if len(challengers) >= len(field) else (field, challengers)


def _render_crosstable(
    name: str, rows: Sequence[StandingsRow], analysis: Analysis, style: Style
) -> str:
    points = points_cells(analysis.points_against)

    def score(bot: str, other: str) -> str:
        if points and other in points[bot]:
            return points[bot][other]
        meeting = analysis.crosstable[bot].get(other)
        return str(whole_percent(meeting.score)) if meeting else "·" if other == bot else ""

    down, across = crosstable_sides(rows, [analysis])
    key = some_of([f"{number} is {bot}" for number, bot in across])
    notes = [] if across == down else [f"Columns: {key}."]
    if style is Style.TABLE and len(across) > _MOST_COLUMNS:
        note = (
            f"{name}: the crosstable of {len(rows):,} bots is too wide for a terminal. "
            "`arena report` shows it, and so does --format markdown or json."
        )
        return render_note(note, style)
    title = f"{name}: each row's score against each column, in %"
    if points:
        title = f"{name}: each row's mean points against each column"
    headers = ["#", "Bot", *(str(number) for number, _ in across)]
    lines = [[str(n), bot, *(score(bot, other) for _, other in across)] for n, bot in down]
    return _render_grid(TextTable(headers, lines, title, notes, left=(1,), labels=2), style)


def swiss_results(
    rounds: Sequence[Mapping[str, Any]],
) -> list[dict[str, tuple[str, str, list[float]]]]:
    """For each round and bot: W, D or L, its opponent, and their points. A bye has no entry."""
    return [
        {
            bot: ({bot: "W", other: "L"}.get(match["winner"], "D"), other, match["points"][::step])
            for match in played["matches"]
            for step in (1, -1)
            for bot, other in [match["bots"][::step]]
        }
        for played in rounds
    ]


def _swiss_rounds(
    name: str, rows: Sequence[StandingsRow], rounds: Sequence[dict[str, Any]]
) -> TextTable:
    numbers = {row.bot: number for number, row in enumerate(rows, 1)}
    cells = [
        {bot: f"{result}{numbers[other]}" for bot, (result, other, _) in played.items()}
        for played in swiss_results(rounds)
    ]
    title = f"{name}: round by round; W3 is a win over number 3, L a loss and D a level match"
    headers = [f"R{number}" for number in range(1, len(rounds) + 1)]
    lines = [[str(n), bot, *(own.get(bot, "bye") for own in cells)] for bot, n in numbers.items()]
    return TextTable(["#", "Bot", *headers], lines, title, left=(1,), labels=2)


def _render_grid(grid: TextTable, style: Style) -> str:
    """Render a row for each bot, shortening the names to fit: the standings have them whole."""
    if style is Style.TABLE:
        names = [str(row[1]) for row in grid.rows]
        for width, tight in (_GRID_NAME, False), (_TIGHT_NAME, False), (_TIGHT_NAME, True):
            if fits(grid):
                break
            short = short_names(names, width)
            rows = [[row[0], short[bot], *row[2:]] for bot, row in zip(names, grid.rows)]
            grid = msgspec.structs.replace(grid, rows=rows, tight=tight)
    return render([grid], style)


def _spreadsheet(
    sections: Sequence[tuple[str, list[StandingsRow], Analysis]],
    changes: Sequence[list[Move]] | None,
) -> TextTable:
    own = list(dict.fromkeys(key for *_, analysis in sections for key in analysis.outcome.columns))
    moved = ["earlier_place", "earlier_elo", "elo_change", "clear_change"] if changes else []
    if changes and any(analysis.points_against for *_, analysis in sections):
        moved += ["earlier_points", "points_change"]
    is_timed = any(isinstance(row, TimedRow) for _, rows, _ in sections for row in rows)
    keys = (TimedRow if is_timed else StandingsRow).__struct_fields__
    cells: list[list[Cell]] = []
    for index, (name, rows, analysis) in enumerate(sections):
        moves = {move.bot: move for move in changes[index]} if changes else {}
        for row in rows:
            figures = [analysis.outcome.columns.get(key, {}).get(row.bot) for key in own]
            change = [getattr(moves.get(row.bot), key, None) for key in moved]
            fields = [getattr(row, key) for key in keys]
            cells.append([name, *fields, *figures, *change])
    return TextTable(["variant", *keys, *own, *moved], cells)
