"""A knockout's bracket as text."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from arena.formats.knockout import Match
from arena.names import short_names
from arena.reports.tables import WIDTH, Cell, Style, Table, render

Stage = dict[str, Any]

_SHORT_NAME = 12
_MARKS = {"extra deals": "+", "seed": "*"}


def draw_bracket(title: str, bracket: Sequence[Stage], style: Style) -> str:
    if style is not Style.TABLE:
        return render([_as_table(title, bracket)], style)
    longest = max(len(bot) for match in bracket[0]["matches"] for bot in match["bots"])
    at_once = 3 if longest <= _SHORT_NAME else 2
    trees = [_tree(bracket[i : i + at_once]) for i in range(0, len(bracket), at_once)]
    ways = {match["decided_by"] for stage in bracket for match in stage["matches"]}
    key = "; ".join(f"{mark} went through on {way}" for way, mark in _MARKS.items() if way in ways)
    heading = render([Table([], [], title)], style)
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


def _tree(stages: Sequence[Stage]) -> str:
    """Some rounds side by side, and then who came through the last of them."""
    from rich.cells import cell_len, set_cell_size

    room = WIDTH // (len(stages) + 1) - 4
    matches = [match for stage in stages for match in stage["matches"]]
    nameless = defaultdict[str, str](str)
    beside = max(
        len(seed + score) for match in matches for seed, score in _entries(match, nameless)
    )
    names = short_names([bot for match in matches for bot in match["bots"]], max(room - beside, 6))
    columns = [
        [entry for match in stage["matches"] for entry in _entries(match, names)]
        for stage in stages
    ]
    winners = [(_winner(match, names), "") for match in stages[-1]["matches"]]
    headings = [stage["name"] for stage in stages] + ["Winner" if len(winners) == 1 else "Through"]
    lines = [""] * (2 * len(columns[0]) - 1)
    top = ""
    for depth, (heading, entries) in enumerate(zip(headings, [*columns, winners])):
        width = min(room, max(len(heading), *(cell_len(name + tail) for name, tail in entries)))
        top += heading.ljust(width + 4)
        cells = [" " * (width + 4)] * len(lines)
        for index, (name, tail) in enumerate(entries):
            line = (2 * index + 1) * 2**depth - 1
            space = width - len(tail)
            fitted = name if cell_len(name) <= space else set_cell_size(name, space - 1) + "…"
            corner = "" if entries is winners else " ┘  " if index % 2 else " ┐  "
            cells[line] = set_cell_size(fitted, space) + tail + corner
            if index % 2 and corner:
                for between in range(line - 2 ** (depth + 1) + 1, line):
                    cells[between] = " " * width + (
                        " ├─ " if between == line - 2**depth else " │  "
                    )
        lines = [line + cell for line, cell in zip(lines, cells)]
    return "\n".join(line.rstrip() for line in [top, *lines])


def _as_table(title: str, bracket: Sequence[Stage]) -> Table:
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
    return Table(
        ["Round", "Match", "Points", "Winner", "Decided by"], rows, title, left=(0, 1, 3, 4)
    )
