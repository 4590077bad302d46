"""A league stored under the first schema. It is never made again: every release must open it."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import clubs
import pytest
import yaml
from clubs import Club, Visitor
from msgspec.structs import replace
from support import invoke

from arena.config.plan import read_contests
from arena.league import contests, enrolment, entrants, members
from arena.league.final import finished_final, public_final, reopen
from arena.league.store import opened
from arena.submissions.people import Person

RELEASED = Path(__file__).parents[1] / "stored" / "0.2.0"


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


def upgraded(data, monkeypatch, *, edited, **config):
    """Serve it, under a release that has `edited` the shipped bots or has not."""
    with opened(data) as league:
        query = "SELECT name, hash FROM entrants JOIN versions v ON v.id = playing"
        stored = dict(league.sql(query))

    def read(path):
        [plan] = read_contests(path)
        bots = [replace(b, hash="0" * 16 if edited else stored[b.name]) for b in plan.entrants]
        return [replace(plan, entrants=bots)]

    monkeypatch.setattr(clubs, "read_contests", read)
    return Club(data.parent, **config)


@pytest.mark.parametrize(("edited", "counting"), [(False, 12), (True, 4)])
def test_none_of_its_games_is_freed_and_only_an_edited_house_bots_stop_counting(
    stored, monkeypatch, edited, counting
):
    def logs():
        return {log: log.read_bytes() for log in stored.glob("runs/*/*/*")}

    before, config = logs(), {"bots": ["highest"], "deals": 2, "league": {"old_games_mb": 0}}
    upgraded(stored, monkeypatch, edited=edited, **config).engine.tidy()
    assert logs() == before
    found = printed("verify", stored)
    assert found == {"games": counting, "replayed": counting, "superseded": 40 - counting}


@pytest.mark.slow
def test_a_finished_contest_keeps_the_games_of_house_bots_that_are_edited(tmp_path, monkeypatch):
    data = shutil.copytree(RELEASED / "league", tmp_path / "league")
    before = printed("standings", data)["variants"], printed("verify", data)
    config = yaml.safe_load((RELEASED / "league.yaml").read_text(encoding="utf-8"))
    club = upgraded(data, monkeypatch, edited=True, **config)
    club.play()
    assert (printed("standings", data)["variants"], printed("verify", data)) == before
    reopen(club.contest)
    club.play()
    assert {row.version for bot, row in club.rows().items() if bot in config["bots"]} == {2}
    assert printed("verify", data)["superseded"] > before[1]["superseded"]


def test_its_links_work_and_it_goes_on_playing(stored, monkeypatch):
    config = {"bots": ["highest"], "deals": 2, "league": {"aliases": True}}
    club = upgraded(stored, monkeypatch, edited=False, **config)
    member = Visitor(club.site, "/join/the-link-of-student-a")
    page = member.text("/me")
    for text in "Owl", "Version 3 failed", "private message":
        assert text in page
    assert "Player" in member.text("/matches/1")
    club.play()
    assert club.rows()["Student C"].games == 12
    assert printed("verify", stored) == {"games": 24, "replayed": 24, "superseded": 28}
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
    data = shutil.copytree(RELEASED / "league", tmp_path / "league")
    with opened(data) as league:
        enrolment.enrol(league, [Person("101", "Ann", "Heron")])
        [contest] = contests.listed(league)
        names = entrants.public_names(contest)
        standings = public_final(contest, finished_final(contest), names).standings
        name = names[members.named(league, "Ann").id]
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
