"""Verdicts on milestones in words, and as a table under a run's standings."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from arena.config.milestones import Milestone
from arena.reports.standings import render_standings, whole_percent
from arena.reports.tables import Cell, Style, TextTable, render, to_json
from arena.results.manifest import Timing
from arena.results.milestones import Status, Verdict, Verdicts, earned, spoilt_remarks
from arena.results.run import Run
from arena.results.standings import Standings
from arena.text import alphabetical, count, for_shell

_WITHOUT_SCORE = {
    Status.ABSENT: "does not play",
    Status.SPOILT: "no verdict",
    Status.WAITING: "waiting",
}
_WORDS = {Status.MET: "met", Status.CLOSE: "met*", Status.MISSED: "not met"}


def render_run(
    run: Run, style: Style, since: Standings | None = None, timings: Sequence[Timing] | None = None
) -> str:
    """A run's standings, and then its milestones."""
    standings = render_standings(run.standings, style, since, timings)
    if not run.milestones:
        return standings
    table = milestone_table(run.manifest.milestones, run.milestones)
    command = f"arena log {for_shell(run.path)} --milestone 1 --bot NAME"
    table.notes = [*table.notes, f"For a bot's games: {command}"]
    return with_verdicts(standings, style, run.milestones, table)


def with_verdicts(text: str, style: Style, verdicts: Verdicts, table: TextTable) -> str:
    """Add milestones to a command's output. CSV has room for one table, and stays as it is."""
    if style is Style.JSON:
        data = msgspec.json.decode(text, type=dict[str, Any])
        return to_json(data | {"milestones": verdicts})
    return text if style is Style.CSV else f"{text}\n\n{render([table], style)}"


def own_table(milestones: Sequence[Milestone], verdicts: Sequence[Verdict]) -> TextTable:
    """One bot's verdicts, as its author gets them at home."""
    rows = [[terms(m), explained(m, verdict)] for m, verdict in zip(milestones, verdicts)]
    notes = ["The contest has deals of its own, so a close verdict may go the other way there."]
    title = f"Milestones: {points_earned(milestones, verdicts)}"
    return TextTable(["Milestone", "Verdict"], rows, title, notes, left=(0, 1))


def milestone_table(
    milestones: Sequence[Milestone], verdicts: Mapping[str, list[Verdict]]
) -> TextTable:
    """A row for each bot, the most points first, and a numbered column for each milestone."""
    order = sorted(verdicts, key=lambda bot: (-earned(verdicts[bot]), alphabetical(bot)))
    rows: list[list[Cell]] = [
        [bot, f"{earned(verdicts[bot]):g}", *map(brief, milestones, verdicts[bot])] for bot in order
    ]
    numbers = [str(number) for number in range(1, len(milestones) + 1)]
    notes = [f"{number}: {terms(milestone)}." for number, milestone in zip(numbers, milestones)]
    if any(verdict.status is Status.CLOSE for own in verdicts.values() for verdict in own):
        notes.append("* Too close to tell, so the bot has the benefit of the doubt.")
    notes += [f"{remark}." for remark in spoilt_remarks(milestones, verdicts)]
    return TextTable(["Bot", "Points", *numbers], rows, "Milestones", notes, labels=2)


def terms(milestone: Milestone) -> str:
    """As in `Warm-up (60% against random), 4 points`."""
    name = milestone.name
    if not name.startswith(milestone.goal):
        name += f" ({milestone.goal} in {milestone.variant})"
    if milestone.game_has_points and not milestone.by_points:
        name += ", by games won and not by the game's points"
    return f"{name}, {milestone.points:g} point{'s' * (milestone.points != 1)}"


def points_earned(milestones: Sequence[Milestone], verdicts: Sequence[Verdict]) -> str:
    return f"{earned(verdicts):g} of {sum(milestone.points for milestone in milestones):g} points"


def next_of(milestones: Sequence[Milestone], verdicts: Sequence[Verdict]) -> Milestone | None:
    """The milestone that a bot misses by least."""
    gaps = {
        m: (m.score - v.score) / (abs(m.score) or 1 if m.by_points else 1)
        for m, v in zip(milestones, verdicts)
        if v.status is Status.MISSED
    }
    return min(gaps, key=gaps.__getitem__, default=None)


def brief(milestone: Milestone, verdict: Verdict) -> str:
    """As in `met 64%`."""
    if verdict.status in _WITHOUT_SCORE:
        return _WITHOUT_SCORE[verdict.status]
    return f"{_WORDS[verdict.status]} {_figure(milestone, verdict.score)}"


def _figure(milestone: Milestone, score: float, digits: int = 3) -> str:
    """A score or a mean of points, with so few digits that it tells little of single deals."""
    if milestone.by_points:
        return f"{float(f'{score:.{digits}g}'):z,.15g}"
    return f"{whole_percent(score)}%"


def explained(milestone: Milestone, verdict: Verdict) -> str:
    """What a bot's author is told."""
    if verdict.status is Status.ABSENT:
        return f"Not met: the bot does not play {milestone.variant}."
    if verdict.status is Status.SPOILT:
        return f"No verdict: {milestone.beat} forfeits too often. The organiser has to mend it."
    if verdict.excuse:
        return f"Not met, but no mark rests on that: {verdict.excuse}"
    if verdict.status is Status.WAITING:
        return "Its games are being played."
    scored, low, high = (_figure(milestone, f) for f in (verdict.score, verdict.low, verdict.high))
    if milestone.by_points:
        figures = f"it took {scored} points a game" + f" (range {low} to {high})" * (low != high)
        gap = _figure(milestone, milestone.score - verdict.score, 2)
    else:
        figures = f"it scored {scored} (95% range {verdict.low:.0%} to {verdict.high:.0%})"
        short = round(100 * milestone.score - whole_percent(verdict.score))
        gap = count(max(1, short), "percentage point")
    if verdict.status is Status.MET:
        text = f"Met: {figures}."
    elif verdict.status is Status.CLOSE:
        text = f"Met, with the benefit of the doubt: {figures}."
    else:
        text = f"Not met: {figures}, about {gap} short."
    return text + " It forfeited games, which score nothing." * bool(verdict.forfeits)
