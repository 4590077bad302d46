import csv
import io
import json
import re

import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

from arena.reports.tables import WIDTH, Style, TextTable, csv_cell, csv_line, render
from arena.reports.transcript import position_lines
from arena.text import short_names, wrap

CONTROLS = "a\x1b[31m\x07\r\n\x9b\u202e\u2028b"
MARKUP = [
    "a|b",
    r"a\|b",
    "**bold** _it_ ~~gone~~",
    "`code`",
    "<script>alert(1)</script>",
    "[link](page.html) ![picture](x.png)",
    "&amp;",
    "# heading",
    "- item",
    "1. item",
    "1) item",
    "---",
    "> quote",
    "    indented",
    "ends with #",
]


def widest(text):
    return max(map(cell_len, text.splitlines()))


@pytest.mark.parametrize(
    "word", ["x" * 300, "many words " * 30, "戦争" * 80, "🂡🎲 " * 60, "é" * 200]
)
def test_a_table_fits_the_width_and_loses_nothing(word):
    text = render([TextTable(["bot", "n"], [[word, 1234567]], word, [word])], Style.TABLE)
    assert widest(text) <= WIDTH
    assert text.count(word[0]) >= 3 * word.count(word[0])


def test_columns_line_up_after_wide_characters():
    text = render([TextTable(["bot", "n"], [["戦争", 1], ["war", 22]])], Style.TABLE)
    assert len(set(map(cell_len, text.splitlines()))) == 1


def test_a_column_that_people_copy_is_never_wrapped():
    table = TextTable(
        ["id", "a", "b"], [["f" * 40, "a " * 40, "b " * 40]], left=(0, 1, 2), whole=(0,)
    )
    text = render([table], Style.TABLE)
    assert "f" * 40 in text and widest(text) <= WIDTH


def test_a_wide_table_goes_on_in_panels_that_repeat_its_labels():
    figures = [f"figure-{number:02}" for number in range(20)]
    table = TextTable(["bot", *figures], [["ace", *range(100, 120)]], "title", ["note"], labels=1)
    text = render([table], Style.TABLE)
    assert widest(text) <= WIDTH
    assert [text.count(word) for word in ("ace", "title", "note")] == [3, 1, 1]
    assert re.findall(r"1\d\d", text) == [str(number) for number in range(100, 120)]
    assert render([table], Style.MARKDOWN).count("ace") == 1


@pytest.mark.parametrize(
    "pattern", ["{}-and-a-very-long-tail", "a very long start {}", "戦" * 20 + "{}" + "争" * 20]
)
def test_short_names_fit_and_keep_what_tells_them_apart(pattern):
    short = short_names([pattern.format(number) for number in range(120)], 16)
    for number in range(120):
        name = short[pattern.format(number)]
        assert str(number) in name and cell_len(name) <= 16


def test_names_that_cannot_be_told_apart_when_short_stay_whole():
    names = [f"{'x' * 20}{a}{'y' * 20}{b}" for a in "12" for b in "12"]
    assert len(set(short_names(names, 16).values())) == 4


def test_a_name_that_looks_like_a_number_is_left_as_typed():
    text = render([TextTable(["bot", "games"], [["1e3", 12000], ["007", None]])], Style.TABLE)
    assert [line.split() for line in text.splitlines()[2:]] == [["1e3", "12,000"], ["007"]]


@pytest.mark.parametrize("style", Style)
def test_no_control_character_reaches_the_terminal(style):
    text = render([TextTable([CONTROLS], [[CONTROLS]], CONTROLS, [CONTROLS])], style, [CONTROLS])
    assert text.replace("\n", "").isprintable()


def test_json_keeps_the_exact_text():
    assert json.loads(render([], Style.JSON, [CONTROLS])) == [CONTROLS]


@pytest.mark.parametrize("word", MARKUP)
def test_markdown_shows_markup_as_text(word):
    text = render([TextTable([word, "n"], [[word, 1]], word, [word])], Style.MARKDOWN)
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(text)
    blocks = [token.tag for token in tokens if token.nesting == 1]
    assert blocks == ["h3", "table", "thead", "tr", "th", "th", "tbody", "tr", "td", "td", "p"]
    shown = [[(c.type, c.content) for c in t.children] for t in tokens if t.type == "inline"]
    assert shown.count([("text", word.strip())]) == 4


@pytest.mark.parametrize("formula", ["=1+1", "+A1", "-A1", "@SUM(A1)", "  =1+1", "-1+1"])
def test_a_spreadsheet_does_not_run_a_cell(formula):
    assert csv_cell(formula) == "'" + formula


@pytest.mark.parametrize("number", ["-12", "+3.5", "-40%", -7, 0.5])
def test_a_number_stays_a_number(number):
    assert csv_cell(number) == number


def test_csv_has_the_cells_and_nothing_else():
    table = TextTable(["bot", "n"], [['a,"b"', 12000], ["c", None]], "title", ["note"])
    rows = list(csv.reader(io.StringIO(render([table], Style.CSV))))
    assert rows == [["bot", "n"], ['a,"b"', "12000"], ["c", ""]]


@pytest.mark.parametrize("name", ["a;=2+2", "a; @b;+c", 'a;"=2+2', '"=2+2', "a,;-5"])
@pytest.mark.parametrize("delimiter", ",;")
def test_no_formula_starts_a_cell_whichever_mark_parts_the_cells(name, delimiter):
    text = render([TextTable(["n", "bot"], [[1, name]])], Style.CSV)
    cells = [cell for row in csv.reader(io.StringIO(text), delimiter=delimiter) for cell in row]
    assert not any(cell.lstrip(' "').startswith(tuple("=+-@")) for cell in cells)


def test_a_name_like_a_number_is_quoted_and_a_number_is_not():
    assert csv_line(["007", "-5", "1e3", "r2", -5, 0.5, None]) == '"007","-5","1e3",r2,-5,0.5,'


def test_wide_characters_fill_their_lines():
    assert wrap("戦争 " * 5, 14) == ["戦争 戦争 戦争", "戦争 戦争"]
    assert wrap("ab " + "戦" * 9 + " cd", 10) == ["ab 戦戦戦", "戦戦戦戦戦", "戦 cd"]


def test_a_position_keeps_its_column_beside_wide_and_long_labels():
    facts = [("王's hand", "9 10"), ("a label that takes most of a line", "J Q")]
    assert list(position_lines(facts, 2, 30)) == [
        "  王's hand        9 10",
        "  a label that takes most of a line",
        "                   J Q",
    ]
