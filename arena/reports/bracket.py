"""A knockout's bracket: drawn as text, or laid out for a page."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from msgspec import Struct

from arena.formats.knockout import Match
from arena.reports.tables import WIDTH, Cell, Style, TextTable, render
from arena.text import clipped, columns, padded, short_names

_Stage = Mapping[str, Any]
"""One round of the `bracket` in a knockout's details: its `name` and its `matches`."""

_SHORT_NAME = 12
_MARKS = {"extra deals": "+", "seed": "*"}


def render_bracket(title: str, bracket: Sequence[_Stage], style: Style) -> str:
    """As trees of a few rounds each for a terminal, and otherwise as a table of matches."""
    if style is not Style.TABLE:
        return render([_table(title, bracket)], style)
    longest = max(len(bot) for match in bracket[0]["matches"] for bot in match["bots"])
    at_once = 3 if longest <= _SHORT_NAME else 2
    trees = [_tree(bracket[i : i + at_once]) for i in range(0, len(bracket), at_once)]
    ways = {match["decided_by"] for stage in bracket for match in stage["matches"]}
    key = "; ".join(f"{mark} went through on {way}" for way, mark in _MARKS.items() if way in ways)
    heading = render([TextTable([], [], title)], style)
    return "\n".join(filter(None, [heading, "\n\n".join(trees), key]))


def _entries(match: Match, names: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Each side's name, and what it scored."""
    for side, (bot, seed) in enumerate(zip(match["bots"], match["seeds"])):
        points = f" {match['points'][side]:.10g}" if match["points"] else ""
        mark = _MARKS.get(match["decided_by"], "") if bot == match["winner"] else ""
        yield f"({seed}) {names[bot]}", points + mark
    if len(match["bots"]) == 1:
        yield "bye", ""


def _winner(match: Match, names: Mapping[str, str]) -> str:
    labels = dict(zip(match["bots"], (label for label, _ in _entries(match, names))))
    return labels.get(match["winner"], "?")


def _tree(stages: Sequence[_Stage]) -> str:
    """Some rounds side by side, and then who came through the last of them."""
    room = WIDTH // (len(stages) + 1) - 4
    matches = [match for stage in stages for match in stage["matches"]]
    nameless = defaultdict[str, str](str)
    beside = max(
        len(seed + score) for match in matches for seed, score in _entries(match, nameless)
    )
    names = short_names([bot for match in matches for bot in match["bots"]], max(room - beside, 6))
    rounds = [
        [entry for match in stage["matches"] for entry in _entries(match, names)]
        for stage in stages
    ]
    winners = [(_winner(match, names), "") for match in stages[-1]["matches"]]
    headings = [stage["name"] for stage in stages] + ["Winner" if len(winners) == 1 else "Through"]
    lines = [""] * (2 * len(rounds[0]) - 1)
    top = ""
    for depth, (heading, entries) in enumerate(zip(headings, [*rounds, winners])):
        width = min(room, max(len(heading), *(columns(name + tail) for name, tail in entries)))
        top += heading.ljust(width + 4)
        cells = [" " * (width + 4)] * len(lines)
        for index, (name, tail) in enumerate(entries):
            line = (2 * index + 1) * 2**depth - 1
            space = width - len(tail)
            corner = "" if entries is winners else " ┘  " if index % 2 else " ┐  "
            cells[line] = padded(clipped(name, space), space) + tail + corner
            if index % 2 and corner:
                for between in range(line - 2 ** (depth + 1) + 1, line):
                    cells[between] = " " * width + (
                        " ├─ " if between == line - 2**depth else " │  "
                    )
        lines = [line + cell for line, cell in zip(lines, cells)]
    return "\n".join(line.rstrip() for line in [top, *lines])


def _table(title: str, bracket: Sequence[_Stage]) -> TextTable:
    rows: list[list[Cell]] = [
        [
            stage["name"],
            " v ".join(f"({seed}) {bot}" for seed, bot in zip(match["seeds"], match["bots"])),
            "–".join(f"{points:.10g}" for points in match["points"]),
            match["winner"],
            match["decided_by"],
        ]
        for stage in bracket
        for match in stage["matches"]
    ]
    return TextTable(
        ["Round", "Match", "Points", "Winner", "Decided by"], rows, title, left=(0, 1, 3, 4)
    )


class PlacedMatch(Struct):
    """A match, and where a page draws it."""

    match: Match
    after: list["PlacedMatch | None"]
    """For each bot, the match that it won to get here."""
    row: float = 0
    rise: float | None = None
    """How many rows above it the winner's next match is."""
    number: int = 0
    """In the order of showing: round by round, from the top down."""


class BracketLayout(Struct):
    rounds: list[tuple[str, list[PlacedMatch]]]
    rows: int = 0


def lay_out_bracket(bracket: Sequence[_Stage]) -> BracketLayout:
    """Give each match of a bracket, finished or not, its row on a page. Byes get none."""
    layout = BracketLayout([])
    won: dict[str, PlacedMatch] = {}
    for stage in bracket:
        played = [match for match in stage["matches"] if len(match["bots"]) > 1]
        placed = [PlacedMatch(match, [won.get(bot) for bot in match["bots"]]) for match in played]
        won = {one.match["winner"]: one for one in placed}
        layout.rounds.append((stage["name"], placed))

    def place(one: PlacedMatch) -> None:
        earlier = [match for match in one.after if match]
        for match in earlier:
            place(match)
        one.row = sum(match.row for match in earlier) / len(earlier) if earlier else layout.rows
        layout.rows += not earlier
        for match in earlier:
            match.rise = match.row - one.row

    for last in layout.rounds[-1][1]:
        place(last)
    for _, placed in layout.rounds:
        placed.sort(key=lambda one: one.row)
    for number, one in enumerate(one for _, placed in layout.rounds for one in placed):
        one.number = number
    return layout
