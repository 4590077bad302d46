"""What a study found: its JSON and its tables."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from msgspec import Struct

from arena.games.core import RankBy
from arena.lab.estimates import Estimate
from arena.reports.tables import Cell, Style, TextTable, render
from arena.text import shorten

MAX_BINS = 16
_BAR = 10
_LONGEST_NAME = 24

_STEPS = (
    (10, 12, 15, 20, 25, 30, 40, 50, 60, 80),
    (10, 15, 20, 30, 50, 70),
    (10, 20, 50),
    (10, 30),
)


class Bin(Struct, frozen=True):
    shortest: int
    longest: int
    games: int


def bin_edges(shortest: int, longest: int) -> list[int]:
    """The finest round numbers that cover the lengths in at most MAX_BINS bins."""
    for steps in _STEPS:
        marks = sorted({0} | {step * 10**power // 10 for power in range(9) for step in steps})
        edges = marks[bisect_right(marks, shortest) - 1 : bisect_right(marks, longest) + 1]
        if len(edges) - 1 <= MAX_BINS:
            break
    return edges


def binned(lengths: Counter[int], edges: Sequence[int]) -> list[Bin]:
    games = [0] * (len(edges) - 1)
    for length, times in lengths.items():
        games[bisect_right(edges, length) - 1] += times
    return [Bin(low, high - 1, n) for low, high, n in zip(edges, edges[1:], games)]


class Rung(Struct, frozen=True):
    """One strength of `mcts` in a ladder."""

    steps: int
    rating: Estimate
    """In Elo above the foot, or in points a game."""


class SkillScore(Struct, frozen=True):
    bot: str
    against: str
    deals: int
    score: Estimate


class Column(Struct, frozen=True):
    """One column of a study. Amounts are for one game, and shares and scores run from 0 to 1."""

    name: str
    game: str
    rules: dict[str, Any]
    rank_by: RankBy
    """With `points`, the best bot's scores, the ladder and the skill are in points a game."""
    bots: list[str]
    deals: int
    games: int
    rounds_median: Estimate
    rounds_mean: Estimate
    rounds_p95: Estimate
    rounds_ratio: Estimate | None
    """Its mean length over the first column's."""
    histogram: list[Bin]
    ends: dict[str, Estimate]
    draws: Estimate
    wars: Estimate | None
    """None, like the next two, in a game to which it does not apply."""
    upsets: Estimate | None
    lead_changes: Estimate | None
    choices: Estimate
    """For each seat."""
    seat_scores: list[Estimate]
    seat_points: list[Estimate | None]
    """Empty unless games ended on points."""
    best_vs_random: SkillScore | None
    best_vs_simple: SkillScore | None
    ladder: list[Rung]
    skill: Estimate | None
    """The rating of the ladder's top."""
    skill_difference: Estimate | None
    """That, less the first column's."""
    forfeits: dict[str, int]


class Study(Struct, frozen=True):
    seed: str
    rule_flags: list[str]
    variants: list[Column]
    notes: list[str]


class _Row(Struct, frozen=True):
    key: str
    label: str
    estimate: Estimate | None
    is_share: bool = False


def show(study: Study, style: Style) -> str:
    if style is Style.CSV:
        return render([_csv_table(study)], style)
    ladders = [_ladders(*chart) for chart in ladder_charts(study).items()]
    return render([_figures(study), *ladders, _lengths(study)], style, study)


def ladder_charts(study: Study) -> dict[str, list[Column]]:
    """The columns that have a ladder, by the title of its chart. Elo and points stay apart."""
    charts: dict[str, list[Column]] = {}
    for found in study.variants:
        if found.ladder:
            unit = "points" if found.rank_by == "points" else "Elo"
            title = f"What thinking buys: the {unit} of mcts over its weakest"
            charts.setdefault(title, []).append(found)
    return charts


def rules_set(study: Study) -> str:
    """The sentence that names the `--rule` flags, if there were any."""
    if not study.rule_flags:
        return ""
    several = len({found.game for found in study.variants}) > 1
    return f"With {', '.join(study.rule_flags)}{', where a game has the option' * several}."


def end_label(end: str) -> str:
    return end.replace("_", " ")


def _figures_of(found: Column, seats: int) -> Iterator[_Row]:
    yield _Row("rounds_median", "median rounds", found.rounds_median)
    yield _Row("rounds_mean", "mean rounds", found.rounds_mean)
    yield _Row("rounds_p95", "95th percentile", found.rounds_p95)
    yield _Row("rounds_ratio", "mean ÷ the first", found.rounds_ratio)
    for end, estimate in found.ends.items():
        yield _Row(f"end_{end}", f"end: {end_label(end)}", estimate, True)
    yield _Row("draws", "drawn", found.draws, True)
    yield _Row("wars", "wars", found.wars)
    yield _Row("upsets", "upsets", found.upsets)
    yield _Row("lead_changes", "lead changes", found.lead_changes)
    yield _Row("choices", "choices a seat", found.choices)
    for seat in range(seats):
        score = found.seat_scores[seat] if seat < len(found.seat_scores) else None
        yield _Row(f"seat_{seat}_score", f"seat {seat} scores", score, True)
    for seat in range(max(seats, 2)):
        points = found.seat_points[seat] if seat < len(found.seat_points) else None
        yield _Row(f"seat_{seat}_points", f"seat {seat} points", points)

    def by(rank_by: RankBy, estimate: Estimate | None) -> Estimate | None:
        return estimate if found.rank_by == rank_by else None

    for role, match in ("random", found.best_vs_random), ("simple", found.best_vs_simple):
        taken = match.score if match else None
        yield _Row(f"best_vs_{role}", f"best vs {role}", by("wins", taken), True)
        yield _Row(f"best_vs_{role}_points", f"best's points vs {role}", by("points", taken))
    yield _Row("skill", "skill, in Elo", by("wins", found.skill))
    yield _Row("skill_points", "skill, in points", by("points", found.skill))
    yield _Row("skill_difference", "skill − the first", found.skill_difference)


def _figures(study: Study) -> TextTable:
    variants = study.variants
    seats = max(len(found.seat_scores) for found in variants)

    def words(label: str, word: Callable[[Column], str]) -> list[Cell]:
        return [label, *(shorten(word(found), _LONGEST_NAME) or "–" for found in variants)]

    rows = [
        words("players", lambda found: ", ".join(dict.fromkeys(found.bots))),
        words("deals", lambda found: f"{found.deals:,}"),
    ]
    # With two seats, the second's score is just the rest.
    for figures in zip(*[_figures_of(found, 1 if seats == 2 else seats) for found in variants]):
        key, estimates = figures[0].key, [figure.estimate for figure in figures]
        if key == "best_vs_random" and any(found.best_vs_random for found in variants):
            rows.append(words("best bot", lambda found: _field(found.best_vs_random, "bot")))
            rows.append(words("deals a match", lambda f: _field(f.best_vs_random, "deals")))
        if key == "best_vs_simple" and any(found.best_vs_simple for found in variants):
            rows.append(words("simple bot", lambda found: _field(found.best_vs_simple, "against")))
        if not any(estimates) or (key == "upsets" and not any(e and e.value for e in estimates)):
            continue
        rows.append([figures[0].label, *(_cell(e, figures[0].is_share) for e in estimates)])
        if key == "skill_difference":
            rows.append(words("beyond noise?", lambda found: _verdict(found.skill_difference)))
    notes = [
        "Amounts are for one game, and brackets hold 95% intervals. An even score is 50%.",
        *study.notes,
        f"--seed {study.seed} plays these games again.",
    ]
    return TextTable(
        ["", *(found.name for found in variants)],
        rows,
        rules_set(study),
        notes,
        labels=1,
        whole=(0,),
    )


def _verdict(difference: Estimate | None) -> str:
    if difference is None:
        return ""
    more, less = difference.is_above(0), difference.is_below(0)
    return "yes, more skill" if more else "yes, less skill" if less else "no"


def _field(match: SkillScore | None, field: str) -> str:
    value = getattr(match, field, "")
    return f"{value:,}" if isinstance(value, int) else value


def _cell(estimate: Estimate | None, is_share: bool = False) -> str:
    if estimate is None:
        return "–"
    if is_share:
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


def _bar(share: float) -> str:
    full, eighths = divmod(max(round(share * _BAR * 8), 1), 8)
    return "█" * full + " ▏▎▍▌▋▊▉"[eighths].strip()


def _chart(variants: Sequence[Column], title: str, label: str, rows: list[list[Cell]]) -> TextTable:
    headers = [label, *(found.name for found in variants)]
    return TextTable(headers, rows, title, left=range(1, len(headers)), labels=1, whole=(0,))


def _ladders(title: str, variants: Sequence[Column]) -> TextTable:
    least = 1 if variants[0].rank_by == "points" else 100
    highest = max(least, *(rung.rating.value for found in variants for rung in found.ladder))

    def cell(rung: Rung) -> str:
        return f"{_bar(rung.rating.value / highest):{_BAR}} {_cell(rung.rating)}"

    rows: list[list[Cell]] = [
        [f"{rungs[0].steps:,}", *map(cell, rungs)]
        for rungs in zip(*[found.ladder for found in variants])
    ]
    return _chart(variants, title, "steps", rows)


def _lengths(study: Study) -> TextTable:
    variants = study.variants
    tallest = max(bin.games / found.games for found in variants for bin in found.histogram)

    def bar(share: float) -> str:
        figure = "<1%" if share < 0.01 else f"{share:.0%}"
        return f"{_bar(share / tallest)} {figure}" if share else ""

    rows: list[list[Cell]] = [
        [_span(bins[0]), *(bar(bin.games / found.games) for bin, found in zip(bins, variants))]
        for bins in zip(*[found.histogram for found in variants])
    ]
    return _chart(variants, "Share of games by length", "rounds", rows)


def _csv_table(study: Study) -> TextTable:
    rows: list[list[Cell]] = []
    for found in study.variants:
        rows.append([found.name, "deals", found.deals, None, None])
        rows.append([found.name, "games", found.games, None, None])
        unit = "points" if found.rank_by == "points" else "rating"
        rungs = [_Row(f"{unit}_at_{r.steps}_steps", "", r.rating) for r in found.ladder]
        for figure in *_figures_of(found, len(found.seat_scores)), *rungs:
            if estimate := figure.estimate:
                numbers = estimate.value, estimate.low, estimate.high
                rows.append([found.name, figure.key, *(n and round(n, 5) for n in numbers)])
        for bin in found.histogram:
            key = f"games_of_{bin.shortest}_to_{bin.longest}_rounds"
            rows.append([found.name, key, bin.games, None, None])
    return TextTable(["variant", "measure", "value", "low", "high"], rows)
