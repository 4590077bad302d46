"""A study as tables: side by side for people, and one figure a line for a spreadsheet."""

from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct
from rich.cells import cell_len

from arena.ratings.estimates import Estimate
from arena.reports.study.findings import Findings, SkillScore, Study
from arena.reports.study.histogram import Bin
from arena.reports.tables import WIDTH, Cell, Style, Table, render
from arena.text import shorten

_BAR = 10
_LONGEST_NAME = 24


class _Figure(Struct, frozen=True):
    key: str
    label: str
    estimate: Estimate | None
    is_share: bool = False


def show(study: Study, style: Style) -> str:
    if style is Style.CSV:
        return render([_tidy(study)], style)
    split = _fitted if style is Style.TABLE else lambda table: [table]
    tables = [*split(_figures(study)), *split(_lengths(study))]
    return render(tables, style, study)


def rules_set(study: Study) -> str:
    if not study.rule_flags:
        return ""
    several = len({found.game for found in study.variants}) > 1
    return f"With {', '.join(study.rule_flags)}{', where a game has the option' * several}."


def end_label(end: str) -> str:
    return end.replace("_", " ")


def _figures_of(found: Findings, seats: int) -> Iterator[_Figure]:
    yield _Figure("rounds_median", "median rounds", found.rounds_median)
    yield _Figure("rounds_mean", "mean rounds", found.rounds_mean)
    yield _Figure("rounds_p95", "95th percentile", found.rounds_p95)
    yield _Figure("rounds_ratio", "mean ÷ the first", found.rounds_ratio)
    for end, estimate in found.ends.items():
        yield _Figure(f"end_{end}", f"end: {end_label(end)}", estimate, True)
    yield _Figure("draws", "drawn", found.draws, True)
    yield _Figure("wars", "wars", found.wars)
    yield _Figure("upsets", "upsets", found.upsets)
    yield _Figure("lead_changes", "lead changes", found.lead_changes)
    yield _Figure("choices", "choices a seat", found.choices)
    for seat in range(seats):
        score = found.seat_scores[seat] if seat < len(found.seat_scores) else None
        yield _Figure(f"seat_{seat}_score", f"seat {seat} scores", score, True)
    for seat in range(max(seats, 2)):
        points = found.seat_points[seat] if seat < len(found.seat_points) else None
        yield _Figure(f"seat_{seat}_points", f"seat {seat} points", points)
    for role, match in ("random", found.best_vs_random), ("simple", found.best_vs_simple):
        yield _Figure(f"best_vs_{role}", f"best vs {role}", match.score if match else None, True)


def _figures(study: Study) -> Table:
    variants = study.variants
    seats = max(len(found.seat_scores) for found in variants)

    def words(label: str, word: Callable[[Findings], str]) -> list[Cell]:
        return [label, *(shorten(word(found), _LONGEST_NAME) or "–" for found in variants)]

    rows = [
        words("players", lambda found: ", ".join(dict.fromkeys(found.bots))),
        words("deals", lambda found: f"{found.deals:,}"),
    ]
    # With two seats, the second's score is just the rest.
    for figures in zip(*[_figures_of(found, 1 if seats == 2 else seats) for found in variants]):
        key, estimates = figures[0].key, [figure.estimate for figure in figures]
        if not any(estimates) or (key == "upsets" and not any(e and e.value for e in estimates)):
            continue
        if key == "best_vs_random":
            rows.append(words("best bot", lambda found: _of(found.best_vs_random, "bot")))
            rows.append(words("deals a match", lambda f: _of(f.best_vs_random, "deals")))
        if key == "best_vs_simple":
            rows.append(words("simple bot", lambda found: _of(found.best_vs_simple, "against")))
        rows.append([figures[0].label, *map(_cell, figures)])
    notes = [
        "Amounts are for one game, and brackets hold 95% intervals. An even score is 50%.",
        *study.notes,
        f"--seed {study.seed} plays these games again.",
    ]
    return Table(["", *(found.name for found in variants)], rows, rules_set(study), notes)


def _of(match: SkillScore | None, field: str) -> str:
    value = getattr(match, field, "")
    return f"{value:,}" if isinstance(value, int) else value


def _cell(figure: _Figure) -> str:
    estimate = figure.estimate
    if estimate is None:
        return "–"
    if figure.is_share:
        scale, unit, digits = 100, "%", 1
    else:
        scale, unit = 1, ""
        whole = isinstance(estimate.value, int) or estimate.value >= 100
        digits = 0 if whole else 1 if estimate.value >= 10 else 2

    def number(value: float | None) -> str:
        return "?" if value is None else f"{value * scale:,.{digits}f}"

    value, low, high = map(number, (estimate.value, estimate.low, estimate.high))
    between = " to " if low.startswith("-") else "–"
    return value + unit + ("" if low == high != "?" else f" ({low}{between}{high})")


def _span(bin: Bin) -> str:
    return f"{bin.shortest:,}" + (f"–{bin.longest:,}" if bin.longest > bin.shortest else "")


def _lengths(study: Study) -> Table:
    variants = study.variants
    tallest = max(bin.games / found.games for found in variants for bin in found.histogram)

    def bar(share: float) -> str:
        if not share:
            return ""
        full, eighths = divmod(max(round(share / tallest * _BAR * 8), 1), 8)
        drawn = "█" * full + " ▏▎▍▌▋▊▉"[eighths].strip()
        return f"{drawn} {'<1%' if share < 0.01 else format(share, '.0%')}"

    rows: list[list[Cell]] = [
        [_span(bins[0]), *(bar(bin.games / found.games) for bin, found in zip(bins, variants))]
        for bins in zip(*[found.histogram for found in variants])
    ]
    headers = ["rounds", *(found.name for found in variants)]
    return Table(headers, rows, "Share of games by length", left=range(1, len(headers)))


def _fitted(table: Table) -> Sequence[Table]:
    """As many tables as it takes to fit the columns in a terminal, each with the row labels."""
    widths = [
        max(cell_len(header) + 2, *(cell_len(str(row[i])) for row in table.rows))
        for i, header in enumerate(table.headers)
    ]
    groups = [[0, 1]]
    for column in range(2, len(widths)):
        if sum(widths[i] + 2 for i in groups[-1]) + widths[column] > WIDTH:
            groups.append([0])
        groups[-1].append(column)
    return [
        Table(
            [table.headers[i] for i in group],
            [[row[i] for i in group] for row in table.rows],
            table.title if group is groups[0] else "",
            table.notes if group is groups[-1] else (),
            [place for place, i in enumerate(group) if i in table.left],
        )
        for group in groups
    ]


def _tidy(study: Study) -> Table:
    rows: list[list[Cell]] = []
    for found in study.variants:
        rows.append([found.name, "deals", found.deals, None, None])
        rows.append([found.name, "games", found.games, None, None])
        for figure in _figures_of(found, len(found.seat_scores)):
            if estimate := figure.estimate:
                numbers = estimate.value, estimate.low, estimate.high
                rows.append([found.name, figure.key, *(n and round(n, 5) for n in numbers)])
        for bin in found.histogram:
            key = f"games_of_{bin.shortest}_to_{bin.longest}_rounds"
            rows.append([found.name, key, bin.games, None, None])
    return Table(["variant", "measure", "value", "low", "high"], rows)
