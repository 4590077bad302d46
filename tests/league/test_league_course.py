"""A whole course in a real Chromium: from Canvas's exports, through two contests, and back."""

import csv
import io
import json
from itertools import islice, product

import pytest
from clubs import BROKEN, HIGH, LOW, RANDOM, served, write_config, zipped
from test_league_access_browser import chromium, visit  # noqa: F401
from test_league_browser import CHROMIUM, assert_fits, downloaded, expect, send

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="there is no Chromium")]

IN_TIME = {"timeout": 240_000}
FIRST = [
    "Ann",
    "Bo",
    "Cai",
    "Dmitri",
    "Émile",
    "Fatima",
    "Guðrún",
    "Hiroshi",
    "Zoë",
    "María-Guadalupe",
]
LAST = [
    "Lee",
    "Ng",
    "Chen",
    "O'Neil",
    "Çelik",
    "Young",
    "Müller",
    "Okafor",
    "Kowalska",
    "Singh",
    "Wolfeschlegelstein",
    "Roy",
]
CLASS = [(5000 + n, *name) for n, name in enumerate(islice(product(FIRST, LAST), 119))]
CLASS.append((5119, "Ann", "Lee"))
"""Each with Canvas's id. Neighbours are a pair, and the first and the last are namesakes."""
BROKEN_PAIR, ABSENT_PAIR, EXTENDED_PAIR, MISFILED_PAIR = 2, 3, 4, 5

FOUR_ROUNDS = {"game": "smf", "rules": {"max_rounds": 4, "at_limit": "most_cards"}}
"""LOW upsets HIGH in every round, and a bot draws with itself."""
CONTESTS = [
    {"name": "Week 3", "variants": [FOUR_ROUNDS]},
    {
        "name": "Week 7",
        "variants": ["smf-small"],
        "milestones": [
            {"beat": "random", "score": 0.1, "points": 4, "deals": 200},
            {"beat": "random", "score": 0.9, "points": 6, "deals": 200},
        ],
    },
]


def pair_of(id):
    return (id - 5000) // 2 + 1


def as_csv(rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue().encode()


def gradebook():
    headings = "Student,ID,SIS User ID,SIS Login ID,Section,Week 3 (881),Week 7 (882),Current Score"
    people = (
        [f"{last}, {first}", id, f"s{id}", f"u{id}@example.org", "CS 101", "", "", ""]
        for id, first, last in CLASS
    )
    possible = ["    Points Possible", "", "", "", "", "20.00", "10.00", "(read only)"]
    return as_csv([headings.split(","), possible, *people])


def group_set():
    headings = "name,canvas_user_id,user_id,login_id,sections,group_name"
    people = (
        [f"{last}, {first}", id, f"s{id}", f"u{id}@example.org", "CS 101", f"Pair {pair_of(id)}"]
        for id, first, last in reversed(CLASS)
    )
    return as_csv([headings.split(","), *people])


def submissions(sources):
    """Canvas names one member of each pair: here the first of some, and the second of others."""
    files = {}
    for pair, source in sources.items():
        id, first, last = CLASS[2 * pair - 1 - pair % 2]
        name = "".join(filter(str.isalpha, last + first)).lower()
        files[f"{name}_{id}_{9000 + pair}_bot.py"] = source
    return files


def notebook(source):
    cells = [{"cell_type": "code", "source": text} for text in ("%pip install x", source.decode())]
    return json.dumps({"nbformat": 4, "cells": cells}).encode()


def table_in(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def set_deadline(page, when):
    page.get_by_label("last minute").fill(when)
    page.get_by_role("button", name="Set the deadline").click()


def take_in(teacher, files):
    teacher.get_by_role("link", name="Organiser").click()
    send(teacher, "Take it in", "submissions.zip", zipped(files))
    expect(teacher.get_by_role("heading", name="The latest download")).to_be_visible(**IN_TIME)


def marks(teacher, format, item):
    teacher.get_by_role("link", name="Organiser").click()
    teacher.locator("[name=format]").select_option(format)
    teacher.get_by_label("The gradebook's item").fill(item)
    return table_in(downloaded(teacher, teacher.get_by_role("button", name="the marks").click))


def imported(table, heading, possible):
    """By pair, the mark that both of its members get from a file for Canvas."""
    assert table[0] == ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", heading]
    assert table[1] == ["Points Possible", "", "", "", "", possible]
    assert sorted(row[:4] for row in table[2:]) == sorted(
        [f"{last}, {first}", str(id), f"s{id}", f"u{id}@example.org"] for id, first, last in CLASS
    )
    found = {(pair_of(int(row[1])), float(row[-1])) for row in table[2:]}
    assert len(found) == 60
    return dict(found)


def test_a_class_of_120_in_pairs_goes_from_its_gradebook_to_an_import_file(tmp_path, visit):  # noqa: F811
    league = {"title": "CS 101: Bots at War", "auto_final": True, "contests": CONTESTS}
    config = write_config(tmp_path, bots=[], deals=1, league=league)
    with served(config, tmp_path / "league", "--workers", 1) as server:
        teacher = visit(server.organiser_link)
        teacher.set_default_timeout(IN_TIME["timeout"])
        load = "Load, and get the links"
        file = downloaded(teacher, lambda: send(teacher, load, "Grades.csv", gradebook()))
        headings, *rows = table_in(file)
        links = {row[headings.index("email")]: row[headings.index("link")] for row in rows}
        assert len(set(links.values())) == 120
        teacher.reload()
        send(teacher, load, "Pairs.csv", group_set())
        expect(teacher.locator(".members")).to_contain_text("Pair 60", **IN_TIME)
        expect(teacher.locator(".members tbody tr")).to_have_count(120)

        # The first contest. One member has an extension, which holds for her pair.
        teacher.get_by_role("link", name="Müller, Ann").click()
        teacher.get_by_text("Deadline, team, merging").click()
        assert_fits(teacher)
        set_deadline(teacher, "2101-05-17T18:00")
        teacher.get_by_role("link", name="Organiser").click()
        set_deadline(teacher, "2001-05-17T18:00")
        sources = {pair: HIGH if pair <= 30 else LOW for pair in range(1, 61)}
        sources[BROKEN_PAIR] = BROKEN
        del sources[ABSENT_PAIR], sources[MISFILED_PAIR], sources[EXTENDED_PAIR]
        take_in(teacher, submissions(sources) | {"guest_7777_9999_bot.py": HIGH})
        assert_fits(teacher)
        teacher.get_by_label("The owner of").select_option(label="Kowalska, Ann")
        teacher.get_by_role("button", name="Settle").click()
        expect(teacher.locator("#outcomes")).to_contain_text("Passed 57 of 58", **IN_TIME)
        expect(teacher.locator("#outcomes")).to_contain_text("ZeroDivisionError")
        expect(teacher.get_by_text("Not in this download: Pair 3 and Pair 4.")).to_be_visible()
        assert_fits(teacher)

        on_time = visit(links["u5000@example.org"], width=390)
        on_time.get_by_role("link", name="Week 3").click()
        expect(on_time.locator("#upload")).to_contain_text("Entries closed")
        assert_fits(on_time)
        partner = visit(links["u5007@example.org"], width=390)
        expect(partner.locator("#team")).to_contain_text("In Pair 4, with Müller, Ann")
        send(partner, "Upload", "Untitled3.ipynb", notebook(HIGH))
        expect(partner.locator("#status")).to_contain_text("Version 1 passed", **IN_TIME)
        extended = visit(links["u5006@example.org"], width=390)
        expect(extended.locator("#versions")).to_contain_text("by Okafor, Ann")
        assert_fits(extended)

        teacher.get_by_role("link", name="Organiser").click()
        expect(teacher.locator("#the-final")).to_contain_text("last extension runs until 17 May")
        assert_fits(teacher)
        teacher.get_by_role("link", name="Müller, Ann").click()
        teacher.get_by_text("Deadline, team, merging").click()
        set_deadline(teacher, "2001-05-20T18:00")
        teacher.get_by_role("link", name="Organiser").click()
        expect(teacher.locator("#the-final")).to_contain_text("The final is over", **IN_TIME)
        expect(teacher.locator("#the-final")).to_contain_text("have the same code")
        first = imported(marks(teacher, "canvas", "Week 3"), "Week 3 (881)", "20")
        headings, *rows = marks(teacher, "csv", "")
        sheet = {pair_of(int(row[0])): dict(zip(headings, row)) for row in rows}
        assert [sheet[pair]["status"] for pair in range(1, 6)] == [
            *("played", "left out", "missing", "played", "played")
        ]
        high, low = (round(20 * share / 57, 2) for share in (27 / 2, 28 + 29 / 2))
        earned = {pair: high if pair <= 30 else low for pair in range(1, 61)}
        assert first == earned | {BROKEN_PAIR: 0, ABSENT_PAIR: 0}

        # The second has another game and milestones. A namesake's pair misses it.
        teacher.get_by_role("link", name="Week 7").click()
        on_time.get_by_role("link", name="Week 7").click()
        send(on_time, "Upload", "bot.py", RANDOM)
        expect(on_time.locator("#verdicts")).to_contain_text("4 of 10 points", **IN_TIME)
        assert_fits(on_time)
        take_in(teacher, submissions(dict.fromkeys(range(2, 60), RANDOM)))
        teacher.get_by_role("link", name="Organiser").click()
        set_deadline(teacher, "2001-06-14T18:00")
        expect(teacher.locator("#the-final")).to_contain_text("The final is over", **IN_TIME)
        teacher.get_by_role("link", name="Milestones").click()
        expect(teacher.locator("#verdicts tbody a")).to_have_count(2 * 59, **IN_TIME)
        assert_fits(teacher)
        second = imported(marks(teacher, "canvas", "Week 7"), "Week 7 (882)", "10")
        assert second == dict.fromkeys(range(1, 60), 4) | {60: 0}
        expect(teacher.locator("#failures")).to_have_text("")
