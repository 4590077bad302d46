"""A league stored under the first schema. It is never made again: every release must open it."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from clubs import Club, Visitor
from support import invoke

from arena.league import contests, enrolment, entrants, members
from arena.league.final import finished_final, public_final
from arena.league.store import opened
from arena.submissions.people import Person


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
    for text in "Owl", "Version 3 failed", "private message":
        assert text in page
    assert "Player" in member.text("/matches/1")
    superseded = printed("verify", stored)["superseded"]  # with those of an edited house bot
    club.play()
    assert club.rows()["Student C"].games == 12
    assert printed("verify", stored)["superseded"] == superseded >= 28
    club.play_final()
    grades = {grade["id"]: grade["status"] for grade in printed("grades", stored)}
    assert grades == {"101": "played", "102": "played", "103": "played"}


def test_its_practice_match_is_still_private(stored):
    club = Club(stored.parent, bots=["highest"], deals=2, league={"aliases": True})
    owner = Visitor(club.site, "/join/the-link-of-student-a")
    path = f"/matches/{club.league.value('SELECT id FROM matches WHERE practice')}"
    assert "does not count" in owner.text(path)
    assert f'{path}"' in owner.text("/matches?bot=Owl")
    for visitor in club.visitor(), club.visitor("Student B"):
        assert visitor.get(path).status_code == 404
        assert f'{path}"' not in visitor.text("/matches") + visitor.text("/matches?bot=Owl")


def test_a_final_of_the_last_release_follows_a_member_who_is_renamed(tmp_path):
    data = shutil.copytree(Path(__file__).parents[1] / "stored/0.2.0/league", tmp_path / "league")
    with opened(data) as league:
        enrolment.enrol(league, [Person("101", "Ann", "Heron")])
        [contest] = contests.listed(league)
        standings = public_final(contest, finished_final(contest)).standings
        name = entrants.public_names(contest)[members.named(league, "Ann").id]
    assert {row.bot: row.score for row in standings.overall}[name] == pytest.approx(13 / 24)
    assert "more deal" not in standings.overall_analysis.verdict
    first = printed("grades", data)[0]
    assert (first["name"], first["score"]) == ("Ann", 0.541667)


@pytest.mark.parametrize(("old", "new"), [("1800.0", 1859.999), ("1859.0", 1859), ("null", None)])
def test_its_deadline_comes_to_include_its_minute(stored, old, new):
    with closing(sqlite3.connect(stored / "league.db")) as database, database:
        database.execute("REPLACE INTO settings VALUES ('deadline', ?)", [old])
    with opened(stored) as league:
        assert contests.listed(league)[0].deadline == new


def test_a_later_releases_league_is_refused_and_left_alone(stored):
    with closing(sqlite3.connect(stored / "league.db")) as database:
        database.execute("PRAGMA user_version = 99")
    refused = invoke("standings", stored)
    assert (refused.exit_code, "upgrade" in refused.stderr) == (2, True)
