"""The standings as text."""

from collections.abc import Iterator, Sequence

import msgspec

from arena.reports.bracket import draw_bracket
from arena.reports.movement import Move, movement, movement_table
from arena.reports.tables import WIDTH, Cell, Style, Table, render
from arena.runs.standings import Analysis, Overall, Row, Standings, Verdict, groups_of
from arena.text import count, printable, shorten

_CROSS_NAME = 20
_LEAST_NAME = 14


def render_standings(standings: Standings, style: Style, since: Standings | None = None) -> str:
    """Every table of a run and, given an earlier run, how each bot has moved since."""
    moves = movement(standings, since) if since else None
    if style is Style.JSON:
        data = msgspec.structs.asdict(standings)
        return render([], style, data | {"since": moves} if moves else data)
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
        parts.append(render([Table([], [], notes=[note])], style))
    for name, rows in standings.variants.items():
        changed = moves.variants[name] if moves else None
        parts += _section(name, rows, standings.analysis[name], changed, style)
    if len(standings.variants) > 1:
        parts += _overall_section(standings, since, style)
    if standings.left_out:
        cells = [(entry.bot, entry.source, entry.cause) for entry in standings.left_out]
        title = "Submissions that did not load"
        parts.append(
            render([Table(["Bot", "Source", "Cause"], cells, title, left=(0, 1, 2))], style)
        )
    return "\n\n".join(parts)


def rank_text(row: Row) -> str:
    return str(row.rank_best) + (f"–{row.rank_worst}" if row.rank_worst > row.rank_best else "")


def elo_text(row: Row) -> str:
    return {"lower": "≥", "upper": "≤", None: ""}[row.bound] + f"{row.elo:.0f}"


def interval_text(row: Row) -> str:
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
    """Where the format's own rules give the places, it says that it speaks of the ratings."""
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
    """Who forfeited games, and what the probe found."""
    notes = []
    for bot, kinds in analysis.faults.items():
        notes.append(f"Faults of {bot}: {', '.join(f'{n:,} {kind}' for kind, n in kinds.items())}.")
    for bot, cause in analysis.retired.items():
        notes.append(f"{bot} failed every probe game, so it was retired and forfeits: {cause}")
    for bot, cause in analysis.one_by_one.items():
        notes.append(f"{bot} plays one game after another, which is slower: {cause}")
    return notes


def _overall_section(standings: Standings, since: Standings | None, style: Style) -> Iterator[str]:
    overall = standings.overall_ranking
    if isinstance(overall, str):
        yield render([Table([], [], notes=[overall])], style)
    else:
        moves = movement(_as_shown(standings), _as_shown(since)).overall if since else None
        yield from _section("Overall", overall.rows, overall.analysis, moves, style)


def _as_shown(standings: Standings) -> Standings:
    """With no table but the overall ranking, which is empty if there is none."""
    overall = standings.overall_ranking
    if isinstance(overall, str):
        overall = Overall([], standings.overall_analysis)
    return msgspec.structs.replace(
        standings, variants={}, overall=overall.rows, overall_analysis=overall.analysis
    )


def _section(
    name: str, rows: list[Row], analysis: Analysis, moves: list[Move] | None, style: Style
) -> Iterator[str]:
    title = f"{name}: {count(analysis.games, 'game')} on {count(analysis.deals, 'deal')}"
    sentences = {verdict.group: verdict_text(verdict, analysis) for verdict in analysis.verdicts}
    groups = groups_of(rows) or [[]]
    tables = []
    if analysis.outcome.places:  # these are comparable across groups, so there is one table
        notes = [f"Group {n}. " * (len(sentences) > 1) + text for n, text in sentences.items()]
        tables += _standings_tables(title, rows, analysis, notes + remarks(analysis), style)
    else:
        for group in groups:
            number = group[0].group if group else 0
            which = f" (group {number})" if len(sentences) > 1 else ""
            heading = title + which if number or len(groups) == 1 else f"{name}: no games yet"
            notes = [sentences[number]] if number in sentences else []
            if group is groups[-1]:
                notes += remarks(analysis)
            tables += _standings_tables(heading, group, analysis, notes, style)
    yield render(tables, style)
    if bracket := analysis.outcome.details.get("bracket"):
        yield draw_bracket(f"{name}: bracket", bracket, style)
    for group in groups:
        if group and group[0].group:
            yield render(list(_crosstables(name, group, analysis, style)), style)
    if moves is not None:
        yield render([movement_table(name, moves)], style)


def _standings_tables(
    title: str, rows: Sequence[Row], analysis: Analysis, notes: list[str], style: Style
) -> list[Table]:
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
        "Elo": rated([elo_text(row) for row in rows]),
        "95% range": rated([interval_text(row) for row in rows]),
        "Score": rated([f"{row.score:.1%}" for row in rows]),
    }
    record: dict[str, list[Cell]] = {
        "Games": [row.games for row in rows],
        "W-D-L": [f"{row.wins}-{row.draws}-{row.losses}" for row in rows],
    }
    if any(row.faults for row in rows):
        record["Faults"] = [row.faults for row in rows]

    # Rather than squeeze the names, drop what the score already tells, then start a second table.
    if (
        style is Style.TABLE
        and _least_width(list((names | own | ratings | record).items())) > WIDTH
    ):
        del record["W-D-L"]
    pages = [list(names.items())]
    for column in [*own.items(), *ratings.items(), *record.items()]:
        if style is Style.TABLE and _least_width([*pages[-1], column]) > WIDTH:
            pages.append(list(names.items()))
        pages[-1].append(column)
    return [
        Table(
            [shorten(heading, 40) for heading, _ in page],
            list(zip(*(cells for _, cells in page))),
            title if page is pages[0] else "",
            notes if page is pages[-1] else (),
            left=(1,),
        )
        for page in pages
    ]


def _least_width(columns: Sequence[tuple[str, list[Cell]]]) -> int:
    widths = [
        max([len(heading) + 2, *(len(f"{c:,}" if isinstance(c, int) else str(c)) for c in cells)])
        for heading, cells in columns
    ]
    widths[1] = min(widths[1], _LEAST_NAME)
    return sum(widths) + 2 * (len(widths) - 1)


def _crosstables(
    name: str, rows: Sequence[Row], analysis: Analysis, style: Style
) -> Iterator[Table]:
    """Opponents go by number, in as many panels as the width needs."""
    digits = len(str(len(rows)))
    labels = [printable(row.bot) for row in rows]
    name_width = min(max(5, *map(len, labels)), _CROSS_NAME)
    fit = (WIDTH - (max(digits, 3) + 2 + name_width)) // (max(digits, 2) + 4)
    panels = -(-len(rows) // fit) if style is Style.TABLE else 1
    step = -(-len(rows) // panels)
    for start in range(0, len(rows), step):
        opponents = rows[start : start + step]
        cells: list[list[Cell]] = []
        for number, row in enumerate(rows, 1):
            record = analysis.crosstable[row.bot]
            scores = [
                str(whole_percent(record[other.bot].score))
                if other.bot in record
                else "·"
                if other is row
                else ""
                for other in opponents
            ]
            cells.append([str(number), row.bot, *scores])
        headers = ["#", "Bot", *(str(start + i + 1) for i in range(len(opponents)))]
        title = f"{name}: each row's score against each column, in %"
        yield Table(headers, cells, title + (" (continued)" if start else ""), left=(1,))


def _spreadsheet(
    sections: Sequence[tuple[str, list[Row], Analysis]], changes: Sequence[list[Move]] | None
) -> Table:
    own = list(dict.fromkeys(key for *_, analysis in sections for key in analysis.outcome.columns))
    moved = ["earlier_place", "earlier_elo", "elo_change", "clear_change"] if changes else []
    cells: list[list[Cell]] = []
    for index, (name, rows, analysis) in enumerate(sections):
        moves = {move.bot: move for move in changes[index]} if changes else {}
        for row in rows:
            figures = [analysis.outcome.columns.get(key, {}).get(row.bot) for key in own]
            change = [getattr(moves.get(row.bot), key, None) for key in moved]
            cells.append([name, *msgspec.structs.astuple(row), *figures, *change])
    return Table(["variant", *Row.__struct_fields__, *own, *moved], cells)
