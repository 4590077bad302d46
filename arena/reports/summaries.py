"""What `arena check`, `duel`, `log` and `run --dry-run` print."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import msgspec

from arena.engine.check import BotCheck
from arena.engine.forecast import Forecast
from arena.formats.duel import DuelResult
from arena.reports.standings import points_text, troubles
from arena.reports.tables import Cell, Style, TextTable, csv_line, render, to_json
from arena.results.log import Fault, Result
from arena.results.manifest import VariantEntry
from arena.results.standings import Standings, StandingsRow
from arena.text import count, duration, for_shell, quoted, shorten, some_of

_CHECK_HEADERS = (
    "Bot",
    "Variant",
    "Result",
    "Faults",
    "v random",
    "A move",
    "Slowest",
    "Repeats",
    "Leaks",
)
_ANSWERS = {True: "yes", False: "no", None: ""}
_MOST_LINES = 10
PAGE = 50
_FAULT_WIDTH = 120


def _printed(check: BotCheck) -> list[str]:
    """What came before the first fault of each kind, or else the first of its output."""
    faults = [fault for variant in check.variants for fault in variant.faults if fault.output]
    notes = []
    for fault in {(f.kind, f.where): f for f in faults[::-1]}.values():
        place = f"at {fault.where}" if fault.where else f"({fault.kind})"
        lines = quoted(fault.output)
        notes += [f"The end of what it printed in the first game that it forfeited {place}:"]
        notes += ["| ..."] * (len(lines) > _MOST_LINES) + lines[-_MOST_LINES:]
    if check.output and not notes:
        lines = [shorten(line, 100) for line in quoted(check.output)]
        notes = ["It printed:", *lines[:_MOST_LINES]] + ["| ..."] * (len(lines) > _MOST_LINES)
    return notes


def render_checks(checks: Sequence[BotCheck], style: Style) -> str:
    rows: list[list[Cell]] = []
    notes = []
    for check in checks:
        verdict = "pass" if check.passed else "FAIL"
        if not check.variants:
            rows.append([check.bot, None, verdict, *[None] * 6])
        for v in check.variants:
            times = duration(v.move_seconds), duration(v.slowest_move_seconds)
            took = f"{v.score or 0:.0%}" if v.points is None else f"{points_text(v.points)} points"
            figures = f"{len(v.faults)}/{v.games}", took, *times
            rows.append(
                [check.bot, v.variant, verdict, *figures, *map(_ANSWERS.get, (v.repeats, v.leaks))]
            )
        notes += [f"{check.bot}: {problem}" for problem in check.problems]
        if why := next((v.one_by_one for v in check.variants if v.one_by_one and v.repeats), ""):
            notes.append(f"{check.bot} gets its games one by one, which is slower: {why}")
        if any(v.by_the_clock and v.asks_the_time for v in check.variants):
            notes.append(
                f"{check.bot} goes by the clock, so its games will not repeat. That is allowed."
            )
        elif any(v.by_the_clock for v in check.variants):
            notes.append(
                f"{check.bot} seems to go by the clock, so its games will not repeat. That is "
                "allowed. If it reads no clock, take all chance from self.rng."
            )
        if len(checks) == 1:
            notes += _printed(check)
    failed = sum(not check.passed for check in checks)
    notes.append(f"{len(checks) - failed} of {len(checks)} passed.")
    data = {"passed": not failed, "bots": checks}
    return render([TextTable(_CHECK_HEADERS, rows, notes=notes, left=(0, 1, 2))], style, data)


def duel_result(standings: Standings) -> DuelResult:
    [analysis] = standings.analysis.values()
    return msgspec.convert(analysis.outcome.details["duel"], DuelResult)


def first_row(standings: Standings, result: DuelResult) -> StandingsRow:
    """The row of a duel's first bot, which is the one on trial."""
    return next(row for row in standings.overall if row.bot == result.bots[0])


def _lead(result: DuelResult) -> str:
    """The Elo lead and its range. A score of 0% or 100% is no number of Elo, and gives a bound."""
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
    points = {each.bot: each.points or 0 for each in standings.overall}
    if result.lead is None:
        data = {key: value for key, value in data.items() if not key.startswith("lead")}
    else:
        data |= {"points": points[one], "rival_points": points[other]}
    if style is Style.CSV:
        flat = {"a": one, "b": other} | {
            k: v for k, v in data.items() if k not in ("bots", "counts", "match")
        }
        return render([TextTable(list(flat), [list(flat.values())])], style)

    title = f"{one} against {other} in {variant}: "
    notes = [*troubles(analysis), result.sentence]
    if result.repeated:
        times = result.deals // result.match
        once = "-".join(str(n // times) for n in (row.wins, row.draws, row.losses))
        title += f"{2 * result.match:,} games, each repeated {times:,} times"
        table = TextTable(["Bot", "W-D-L"], [[one, once]], title, notes)
    else:
        cells = {"Bot": one, "W-D-L": f"{row.wins}-{row.draws}-{row.losses}"}
        if result.lead is None:
            score = f"{result.score:.1%} ({result.score_low:.1%}–{result.score_high:.1%})"
            cells |= {"Score (95% range)": score, "Elo lead (95% range)": _lead(result)}
        else:
            lead = f"{result.lead:+z,.2f} ({result.lead_low:+z,.2f} to {result.lead_high:+z,.2f})"
            cells |= {"Points": points_text(points[one]), "Rival's": points_text(points[other])}
            cells["Lead (95% range)"] = lead
        title += f"{count(row.games, 'game')} on {count(result.deals, 'deal')}"
        title += f", in matches of {result.match:,}" * (result.match > 1)
        table = TextTable(list(cells), [list(cells.values())], title, notes)
    return render([table], style, data | {"faults": analysis.faults})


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
    notes = [
        total,
        *filter(None, [forecast.milestones]),
        f"Isolation is {forecast.isolation}. Nothing was written.",
    ]
    headers = ["Variant", "Bots", "Games", "Time", "Sitting out"]
    variants = TextTable(headers, rows, "Dry run", notes, left=(0, 4))
    slowest = TextTable(
        ["Bot", "Variant", "A game", "A move", "Note"],
        [
            [p.bot, p.variant, duration(p.game_seconds), duration(p.move_seconds), p.note]
            for p in forecast.slowest
        ],
        "The slowest bots",
        left=(0, 1, 4),
    )
    return render([variants] if style is Style.CSV else [variants, slowest], style, forecast)


def game_list(
    games: Iterator[Result],
    style: Style,
    limit: int | None,
    run: str,
    variants: Sequence[VariantEntry],
) -> Iterator[str]:
    """Lines to print. With no `limit`, people get a page and programs get all; 0 is all."""
    games = chain(list(islice(games, 1)), games)  # a filter's error comes before any heading
    seats = max(variant.seats for variant in variants)
    with_points = any(variant.rank_by == "points" for variant in variants)
    if style is Style.CSV:
        return _games_as_csv(islice(games, limit or None), seats, with_points)
    if style is Style.JSON:
        return _games_as_json(islice(games, limit or None))
    page = list(islice(games, PAGE if limit is None else limit or None))
    return iter([render([_games_as_table(page, sum(1 for _ in games), run, with_points)], style)])


def _games_as_table(page: list[Result], more: int, run: str, with_points: bool) -> TextTable:
    if not page:
        return TextTable([], [], notes=["No game matches."])
    rows: list[list[Cell]] = [
        [
            game.id,
            game.variant,
            " v ".join(game.bots),
            *[" v ".join(f"{points:g}" for points in game.points)] * with_points,
            "(draw)" if game.winner is None else game.bots[game.winner],
            game.rounds,
            "; ".join(_brief(game, fault) for fault in game.faults) or game.end.replace("_", " "),
        ]
        for game in page
    ]
    note = f"{count(len(page), 'game')}."
    if more:
        note = f"{count(len(page), 'game')} shown, and {more:,} more; --limit 0 lists them all."
    headers = [
        "id",
        "variant",
        "bots, by seat",
        *["points"] * with_points,
        "winner",
        "rounds",
        "end",
    ]
    notes = [note, f"To see one: arena replay {for_shell(run)} {page[0].id}"]
    left = [i for i, heading in enumerate(headers) if heading != "rounds"]
    return TextTable(headers, rows, notes=notes, left=left, whole=(0,))


def _brief(game: Result, fault: Fault) -> str:
    return shorten(f"{game.bots[fault.seat]}: {fault}", _FAULT_WIDTH)


def _games_as_csv(games: Iterable[Result], seats: int, with_points: bool) -> Iterator[str]:
    """CSV with a column for each seat, since a name may hold any character that joins a list."""
    columns = ["bot", "place", *["points"] * with_points]
    by_seat = [f"{column}_{seat}" for column in columns for seat in range(seats)]
    yield f"id,variant,deal,rotation,{','.join(by_seat)},winner,rounds,end,faults"
    for game in games:
        vacant = [None] * (seats - len(game.bots))
        yield csv_line(
            [
                game.id,
                game.variant,
                game.deal,
                game.rotation,
                *game.bots,
                *vacant,
                *game.places,
                *vacant,
                *[*game.points, *[None] * (seats - len(game.points))] * with_points,
                None if game.winner is None else game.bots[game.winner],
                game.rounds,
                game.end,
                "; ".join(f"{game.bots[fault.seat]}: {fault}" for fault in game.faults),
            ]
        )


def _games_as_json(games: Iterable[Result]) -> Iterator[str]:
    """One array, with a game a line."""
    held = "["
    for number, game in enumerate(games):
        yield held + "," * bool(number)
        held = "  " + to_json(game, indent=0)
    yield held
    yield "]"
