"""Tables in each output format. Whatever is in a cell stays text."""

import re
from collections.abc import Sequence
from enum import StrEnum
from itertools import product
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from arena.text import columns, printable, wrap

WIDTH = 100
_LEAST_COLUMN = 8
_LEAST_LABEL = 18  # wrapping a label further would be worse than another panel
_NUMERAL = re.compile(r"[+-]?[\d.]+([eE]\d+|%)?")

Cell = str | int | float | None


class Style(StrEnum):
    """An output format, as `--format` names it."""

    TABLE = "table"
    MARKDOWN = "markdown"
    CSV = "csv"
    JSON = "json"


class TextTable(Struct):
    """A table that can be written in any `Style`."""

    headers: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    title: str = ""
    notes: Sequence[str] = ()
    """Sentences under the table. CSV leaves them out, and the title too."""
    left: Sequence[int] = (0,)
    """The columns of words. They are aligned left, and wrapped if the table is too wide."""
    whole: Sequence[int] = ()
    """Those of them that are never wrapped, because people copy them."""
    labels: int = 0
    """How many of the first columns name a row. With any, a table that is too wide for a terminal
    goes on in further panels, each of which repeats them."""
    tight: bool = False
    """In a terminal, one space between the columns and no rule."""


def render(tables: Sequence[TextTable], style: Style, data: object = None) -> str:
    """`tables` as text, or for JSON `data`."""
    if style is Style.JSON:
        return to_json(data)
    show = {Style.TABLE: _plain, Style.MARKDOWN: _markdown, Style.CSV: _csv}[style]
    return "\n\n".join(map(show, tables))


def render_note(note: str, style: Style) -> str:
    """A sentence that stands between tables, or in place of one."""
    return render([TextTable([], [], notes=[note])], style)


def to_json(data: object, *, indent: int = 2) -> str:
    """JSON that is safe to print. With an `indent` of 0, it is on one line."""
    text = msgspec.json.format(msgspec.json.encode(data), indent=indent).decode()
    # JSON lets some terminal controls through raw.
    return re.sub("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]", lambda m: f"\\u{ord(m[0]):04x}", text)


def fits(table: TextTable) -> bool:
    """Whether a terminal has room for it in one panel, with nothing wrapped."""
    return sum(_widths(table)) - _gap(table) <= WIDTH


def markdown_text(text: str) -> str:
    """`text` for a line of its own, where it could also start a list, a heading or a rule."""
    line = _markdown_cell(text).strip()
    return re.sub(
        r"^(?=[#+-])|(?<= )(?=#+$)", r"\\", re.sub(r"^(\d+)([.)](?!\S))", r"\1\\\2", line)
    )


def _markdown_cell(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", printable(text))


def csv_cell(cell: Cell) -> Cell:
    """Keep a spreadsheet from running text as a formula.

    In much of the world it starts a cell at every `;` too, quoted or not.
    """
    if not isinstance(cell, str):
        return cell
    text = printable(cell)
    return text if _NUMERAL.fullmatch(text) else re.sub(r'(^|;)(?=[ "]*[=+@-])', r"\1'", text)


def csv_line(cells: Sequence[Cell]) -> str:
    return ",".join(_csv_field(csv_cell(cell)) for cell in cells)


def _csv_field(cell: Cell) -> str:
    """Write one field. Unlike `csv`, it quotes text like `007`, and text with a `;`."""
    if isinstance(cell, str) and (re.search('[",;]', cell) or _NUMERAL.fullmatch(cell)):
        return '"' + cell.replace('"', '""') + '"'
    return "" if cell is None else str(cell)


def _text(cell: Cell) -> str:
    return "" if cell is None else f"{cell:,}" if isinstance(cell, int) else str(cell)


def _tabulate(table: TextTable, headers: list[str], rows: list[list[str]], layout: Any) -> str:
    from tabulate import tabulate

    align = ["left" if column in table.left else "right" for column in range(len(table.headers))]
    return tabulate(rows, headers, layout, disable_numparse=True, colalign=align if rows else None)


def _widths(table: TextTable) -> list[int]:
    """What each column takes with nothing wrapped, the gap after it included."""
    padding = "" if table.tight else "  "  # as tabulate gives a heading
    down = zip([header + padding for header in table.headers], *table.rows)
    return [_gap(table) + max(columns(printable(_text(c))) for c in cells) for cells in down]


def _gap(table: TextTable) -> int:
    return 1 if table.tight else 2


def _wrappable(table: TextTable) -> list[int]:
    return [i for i in range(len(table.headers)) if i in table.left and i not in table.whole]


def _panels(table: TextTable) -> list[TextTable]:
    """Cut a table into panels that fit a terminal, each with the label columns."""
    if not table.labels:
        return [table]
    labels, widths = list(range(table.labels)), _widths(table)
    for i in set(labels).intersection(_wrappable(table)):
        widths[i] = min(widths[i], _LEAST_LABEL + _gap(table))
    panels = [[*labels, table.labels]]
    for column in range(table.labels + 1, len(widths)):
        if sum(widths[i] for i in [*panels[-1], column]) - _gap(table) > WIDTH:
            panels.append(labels[:])
        panels[-1].append(column)
    return [
        replace(
            table,
            headers=[table.headers[i] for i in panel],
            rows=[[row[i] for i in panel] for row in table.rows],
            title=table.title if panel is panels[0] else "",
            notes=table.notes if panel is panels[-1] else (),
            left=[place for place, i in enumerate(panel) if i in table.left],
            whole=[place for place, i in enumerate(panel) if i in table.whole],
        )
        for panel in panels
    ]


def _plain(table: TextTable) -> str:
    return "\n\n".join(map(_plain_panel, _panels(table)))


def _plain_panel(table: TextTable) -> str:
    """Write a table for a terminal, wrapping the widest columns of words until it fits."""
    from tabulate import simple_separated_format

    widths, gap = _widths(table), _gap(table)
    least = [max(width, _LEAST_COLUMN + gap) for width in _widths(replace(table, rows=[]))]
    wrappable = _wrappable(table)
    while sum(widths) - gap > WIDTH and (wide := [i for i in wrappable if widths[i] > least[i]]):
        widths[max(wide, key=widths.__getitem__)] -= 1
    headers = [printable(header) for header in table.headers]
    rows = [[printable(_text(cell)) for cell in row] for row in table.rows]
    for row, i in product(rows, wrappable):
        row[i] = "\n".join(wrap(row[i], widths[i] - gap, at_hyphens=True))
    lines = wrap(printable(table.title), WIDTH)
    if table.tight:
        lines.append(_tabulate(table, [], [headers, *rows], simple_separated_format(" ")))
    elif headers:
        lines.append(_tabulate(table, headers, rows, "simple"))
    lines += ["\n".join(wrap(printable(note), WIDTH)) for note in table.notes]
    return re.sub(r" +$", "", "\n".join(lines), flags=re.M)


def _markdown(table: TextTable) -> str:
    headers = [_markdown_cell(header) for header in table.headers]
    rows = [[_markdown_cell(_text(cell)) for cell in row] for row in table.rows]
    title = [f"### {markdown_text(table.title)}"] if table.title else []
    body = [_tabulate(table, headers, rows, "pipe")] if headers else []
    return "\n\n".join([*title, *body, *map(markdown_text, table.notes)])


def _csv(table: TextTable) -> str:
    lines: list[Sequence[Cell]] = [table.headers, *table.rows]
    return "\n".join(map(csv_line, lines))
