"""A league stored under the first schema. It is never made again: every release must open it."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from clubs import Club, Visitor
from support import invoke

from arena.league.store import opened


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).with_name("schema-1"), tmp_path / "league")


def printed(*arguments):
    return json.loads(invoke(*arguments, "--format", "json").stdout)


def test_it_has_its_standings_and_verifies(stored):
    keys = "bot", "version", "wins", "draws", "losses", "faults"
    rows = printed("standings", stored)["variants"]["smf"]
    assert sorted(tuple(row[key] for key in keys) for row in rows) == [
        ("Student A", 2, 2, 2, 4, 4),
        ("Student B", 1, 0, 6, 2, 0),
        ("highest", 1, 4, 4, 0, 0),
    ]
    assert printed("verify", stored) == {"games": 12, "replayed": 12, "superseded": 28}


def test_its_links_work_and_it_goes_on_playing(stored):
    club = Club(stored.parent, bots=["highest"], deals=2, league={"aliases": True})
    member = Visitor(club.site, "/join/the-link-of-student-a")
    page = member.text("/me")
    for text in "Owl", "Version 3 failed", "private message", "Version 2 against highest":
        assert text in page
    assert "Player" in member.text("/matches/1")
    club.play()
    assert club.rows()["Student C"].games == 12
    assert printed("verify", stored)["superseded"] == 28
    club.play_final()
    grades = {grade["id"]: grade["status"] for grade in printed("grades", stored)}
    assert grades == {"101": "played", "102": "played", "103": "played"}


@pytest.mark.parametrize(("old", "new"), [("1800.0", 1859.999), ("1859.0", 1859), ("null", None)])
def test_its_deadline_comes_to_include_its_minute(stored, old, new):
    with closing(sqlite3.connect(stored / "league.db")) as database, database:
        database.execute("REPLACE INTO settings VALUES ('deadline', ?)", [old])
    with opened(stored) as league:
        assert league.deadline == new


def test_a_later_releases_league_is_refused_and_left_alone(stored):
    with closing(sqlite3.connect(stored / "league.db")) as database:
        database.execute("PRAGMA user_version = 99")
    refused = invoke("standings", stored)
    assert (refused.exit_code, "upgrade" in refused.stderr) == (2, True)
