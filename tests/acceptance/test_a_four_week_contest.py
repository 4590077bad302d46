"""Four weeks of a class of 40, from downloads to grades and private pages, by commands alone."""

import csv
import io
from itertools import product
from pathlib import Path

import pytest
from downloads import moodle, save
from report_runs import everything_in
from support import command, needs_sandbox, write

pytestmark = [pytest.mark.slow, needs_sandbox]

TAGS = ["aa", *map("".join, product("bcdfg", "hjklmnpr"))]
ABSENT, UNLOADABLE, RAISES, MISSES_A_WEEK = TAGS[:4]


def name(tag):
    return f"Student With A Long Name Zq{tag}"


def entry(tag, week):
    """Every third student resubmits each week. Whatever is private has the mark `secret<tag>`."""
    number = TAGS.index(tag)
    habit = number + week * (number % 3 == 0)
    source = f'''
import arena
{"import secret" + tag + "_module" if tag == UNLOADABLE else ""}
class Mine(arena.Bot):
    """secret{tag} docstring"""
    def __init__(self):
        print("secret{tag} print")
    def choose(self, view):
        assert {tag != RAISES} or view.round < 9, "secret{tag} error"
        return view.legal[({habit} * view.round + self.rng.randrange(2)) % len(view.legal)]
'''
    return {f"secret{tag}_file.py": source.encode()}


def arena(*words):
    done = command(*words)
    assert done.returncode == 0, done.stderr
    return done


def test_a_contest_goes_from_downloads_to_grades_and_private_pages(here):
    rows = [f"Student With A Long Name,Zq{tag},2026{tag},{tag}@example.org" for tag in TAGS]
    write("roster.csv", "\n".join(["First name,Last name,ID number,Email address", *rows]))
    write("class.yaml", "variants: smf\nbots: [download.zip, random]\nroster: roster.csv\ndeals: 1")
    weeks = [f"week-{week}" for week in (1, 2, 3, 4)]
    for week, out in enumerate(weeks, 1):
        away = {ABSENT, MISSES_A_WEEK} if week == 2 else {ABSENT}
        handed_in = {name(tag): entry(tag, week) for tag in TAGS if tag not in away}
        save("download.zip", moodle(handed_in, week))
        isolation = "sandbox" if week == 4 else "none"  # the same games, sooner
        said = arena("run", "class.yaml", "--out", out, "--seed", week, "--isolation", isolation)
        assert f"with no entry: {name(ABSENT)}" in said.stderr

    sheet = arena("grades", *weeks, "--format", "csv").stdout.removeprefix("\ufeff")
    grades = dict(zip(TAGS, csv.DictReader(io.StringIO(sheet)), strict=True))
    assert [row["id"] for row in grades.values()] == [f"2026{tag}" for tag in TAGS]
    assert [row["status"] for row in grades.values()] == ["missing", "left out", *["played"] * 39]
    assert grades[MISSES_A_WEEK]["cause"] == "week-2: no entry"
    assert "forfeited" in grades[RAISES]["cause"] and float(grades[RAISES]["score"]) < 0.25
    assert "new" not in arena("standings", "week-4", "--since", "week-3").stdout.split()

    arena("report", "week-4", "--out", "named.html")
    arena("report", "week-4", "--anonymous", "--out", "anonymous.html")
    arena("report", "week-4", "--anonymous", "--each", "pages", "--budget", "80")
    named, anonymous = (
        everything_in(Path(f"{n}.html").read_bytes()) for n in ("named", "anonymous")
    )
    assert name(RAISES) in named and "secret" not in named
    assert not [word for word in ("secret", "Zq", "2026b", "example.org") if word in anonymous]

    pages = list(Path("pages").iterdir())
    assert len(pages) == 40
    for tag in TAGS[1:]:
        [page] = [everything_in(path.read_bytes()) for path in pages if f"Zq{tag}" in path.name]
        others = [other for other in TAGS if other != tag]
        assert not [o for o in others if f"secret{o}" in page or f"Zq{o}" in page], tag
        own = {UNLOADABLE: f"secret{tag}_module", RAISES: f"secret{tag} error"}
        assert own.get(tag, f"secret{tag} print") in page, tag
