"""Uploads, their checks, and the games that follow."""

import json
import shutil
import sqlite3
import time
import zipfile
from io import BytesIO

import pytest
from clubs import BROKEN, HIGH, LOW, RANDOM, SHORT_SMF, Club, bot
from support import games, hide_sandboxes, invoke, needs_wasm, read_json

from arena.errors import InputError
from arena.league import engine, enrolment, uploads, versions
from arena.league.standings import live_standings
from arena.league.store import Refused


@pytest.fixture
def club(tmp_path):
    return Club(tmp_path, bots=["random"], deals=2)


def zipped(**files):
    with zipfile.ZipFile(buffer := BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def matches(club):
    return club.league.value("SELECT count(*) FROM matches")


def test_the_latest_version_that_passed_plays_and_a_broken_one_costs_nothing(club):
    club.enter("Student A", LOW)
    club.play()
    before, left = club.rows(), uploads.uploads_left(club.league, club.entrant("Student A").id)
    broken = club.enter("Student A", BROKEN)
    club.play()
    assert "ZeroDivisionError: division by zero (bot.py:4)" in broken.check.problems[0]
    assert club.rows() == before
    assert uploads.uploads_left(club.league, broken.entrant) == left

    club.enter("Student A", zipped(**{"mine/bot.py": HIGH}), "mine.zip")
    assert (club.rows()["Student A"].version, club.rows()["Student A"].games) == (3, 0)
    club.play()
    assert club.rows()["Student A"].games == 4
    found = json.loads(invoke("verify", club.data, "--format", "json").stdout)
    assert found == {"games": 4, "replayed": 4, "superseded": 4}


def test_uploading_the_same_code_again_gives_no_new_games(club):
    first = club.enter("Student A", RANDOM)
    club.play()
    rating = club.rows()["Student A"].elo
    assert club.enter("Student A", RANDOM) == first
    club.enter("Student A", b"# lucky now?\n" + RANDOM.replace(b"    ", b"\t"), "other.py")
    club.play()
    assert (matches(club), club.rows()["Student A"].elo) == (1, rating)
    club.enter("Student A", LOW)
    club.enter("Student A", RANDOM)
    club.play()
    assert (matches(club), club.rows()["Student A"].elo) == (1, rating)
    assert club.rows()["Student A"].version == 4
    assert uploads.uploads_left(club.league, first.entrant) == 18


def test_no_shuffled_deal_is_played_twice_and_each_match_is_an_ordinary_run(tmp_path):
    starr = {"game": "starr", "rules": {"max_rounds": 5}}
    club = Club(tmp_path, variants=[starr], bots=["random", "top"], deals=7, seed=1)
    for source in LOW, HIGH:
        club.enter("Student A", source)
        club.play()
    runs = sorted(club.data.glob("runs/*/*"))
    starts = [str(game["start"]) for run in runs for game in games(run) if not game["rotation"]]
    assert len(set(starts)) == len(starts) == 5 * 7
    assert "a league does not use the config's `seed`" in club.warnings
    assert all(invoke("verify", run).exit_code == 0 for run in runs[:3])


@pytest.mark.slow
def test_tables_of_four_play_and_verify(tmp_path):
    chaos = {"game": "more-war-chaos", "rules": {"max_rounds": 10, "players": 4}}
    house = [{"use": "random", "name": f"house {n}"} for n in "abc"]
    club = Club(tmp_path, variants=[chaos, SHORT_SMF], bots=house, deals=3)
    club.enter("Student A", LOW)
    club.play()  # or every pair might meet without a table of just the four that play both games
    club.enter("Student B", HIGH.replace(b"    def", b"    games = ['more-war']\n    def"))
    club.play()
    standings = live_standings(club.contest).standings
    assert standings.finished
    assert [len(rows) for rows in standings.variants.values()] == [5, 4]
    assert len(standings.overall_ranking.rows) == 4
    assert invoke("verify", club.data).exit_code == 0
    visitor = club.visitor("Student A")
    assert "house " in visitor.text("/matches/1")
    for path in "/", "/?variant=smf", "/crosstable", "/me", "/matches":
        assert "house b" in visitor.text(path)


def test_a_bot_cannot_read_the_leagues_folder(club):
    club.enter("Student A", LOW)
    for path in club.data / "league.db", *club.data.glob("entries/*/bot.py"):
        spy = club.enter("Student B", bot(top=f"open({str(path)!r}, 'rb').read()"))
        assert "PermissionError" in spy.check.problems[0]


def test_an_upload_is_never_imported_or_unpacked_outside_the_sandbox(club, tmp_path):
    mark = tmp_path / "mark"
    assert club.enter("Student A", bot(top=f"open({str(mark)!r}, 'w')")).status == "failed"
    outside = club.enter("Student A", zipped(**{"../../mark": b"", "bot.py": LOW}), "a.zip")
    assert "outside" in outside.check.problems[0]
    assert club.enter("Student A", LOW, "../../../mark").file == "mark"
    assert not mark.exists()
    assert {path.name for path in club.data.glob("entries/*/*")} == {"bot.py", "a.zip", "mark"}


def test_the_limits_on_uploads_say_what_they_are(tmp_path, monkeypatch):
    club = Club(tmp_path, bots=["random"], league={"uploads_per_day": 4, "upload_mb": 1})
    with pytest.raises(Refused, match="limit of 1 MB"):
        club.upload("Student A", b"#" * 1_000_001)
    sent = [club.upload("Student A", b"%d" % n) for n in range(3)]
    with pytest.raises(Refused, match="still being checked"):
        club.upload("Student A", LOW)
    for version in sent:
        versions.admit(club.league, version, "", str(version.id), {})
    last = club.upload("Student A", LOW)
    with pytest.raises(Refused, match="still being checked"):
        club.upload("Student A", HIGH)
    versions.admit(club.league, last, "", "", {})
    with pytest.raises(Refused, match=r"4 new versions in 24 hours\. You can upload again in 24 h"):
        club.upload("Student A", HIGH)
    for n in range(uploads.MOST_TRIES_AN_HOUR):
        versions.fail(club.league, club.upload("Student B", b"%d" % n), None)
    with pytest.raises(Refused, match="30 uploads an hour"):
        club.upload("Student B", LOW)
    monkeypatch.setattr(uploads, "MOST_STORED", 1)
    club.upload("Student C", b"#" * 600_000)
    with pytest.raises(Refused, match="together would pass the limit of 1 MB"):
        club.upload("Student C", b" " * 600_000)
    tomorrow = time.time() + uploads.DAY
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    assert club.upload("Student A", HIGH).number == 5


@pytest.mark.slow
def test_the_deadline_that_was_changed_last_holds(tmp_path):
    club = Club(tmp_path, bots=["random"], league={"deadline": "2001-05-17"})
    with pytest.raises(Refused, match="Entries closed on 17 May 2001, 23:59"):
        club.upload("Student A", LOW)
    club.contest.set(deadline=None)
    assert Club(tmp_path, bots=["random"], league={"deadline": "2001-05-17"}).upload("A", LOW)
    later = Club(tmp_path, bots=["random"], league={"deadline": "2002-01-01 12:00+02:00"})
    assert later.contest.deadline == 1009879259.999


@pytest.mark.slow
def test_house_bots_and_deals_may_change_but_not_the_rules(tmp_path):
    club = Club(tmp_path, deals=2)
    club.enter("Student A", LOW)
    club.play()
    club = Club(tmp_path, bots=["random", {"use": "sniper", "name": "highest"}], deals=3)
    assert {name: (row.version, row.games) for name, row in club.rows().items()} == {
        "Student A": (1, 4),
        "random": (1, 4),
        "highest": (2, 0),
    }
    with pytest.raises(InputError, match="in the rules of smf, max_rounds was 12 and is now"):
        Club(tmp_path, variants=["smf"])


def test_without_a_sandbox_it_refuses_to_start(tmp_path, monkeypatch):
    config = tmp_path / "c.yaml"
    config.write_text("variants: [smf]\nbots: [random]\nisolation: process\n")
    serve = "league", "serve", config, "--data", tmp_path / "league", "--port", 0
    assert "needs the sandbox" in invoke(*serve).stderr
    hide_sandboxes(monkeypatch)
    refused = invoke(*serve)
    assert (refused.exit_code, "no sandbox: add the wasm" in refused.stderr) == (2, True)
    assert not (tmp_path / "league").exists()


@needs_wasm
@pytest.mark.slow
def test_without_landlock_it_runs_on_wasm(tmp_path, monkeypatch):
    monkeypatch.setattr("arena.sandbox.choice.sandbox_unavailable", lambda: "it needs Linux")
    club = Club(tmp_path, bots=["random"], deals=2)
    club.enter("Student A", LOW + b"\nimport sys; assert sys.platform == 'emscripten'")
    club.play()
    assert club.rows()["Student A"].games == 4
    club.play_final()
    runs = {json.loads(path.read_bytes())["isolation"] for path in club.data.rglob("run.json")}
    assert runs == {"wasm"} and invoke("verify", club.data).exit_code == 0


@pytest.mark.slow
def test_a_lost_entry_stops_nobody_else_and_the_organiser_hears_of_it(club):
    lost = club.enter("Student A", LOW)
    club.enter("Student B", HIGH)
    shutil.rmtree(club.league.entry_folder(lost.id))
    club.play()
    assert [row.games for row in club.rows().values()] == [4, 4, 0]
    assert "the entry of Student A" in club.visitor("Teacher", organiser=True).text("/organiser")


def test_a_check_that_the_arena_cannot_do_does_not_stay_in_the_queue(club, monkeypatch):
    monkeypatch.setattr(engine, "check", lambda *_: 1 / 0)
    version = club.upload("Student A", LOW)
    for _ in range(3):
        with pytest.raises(ZeroDivisionError):
            club.engine.check_uploads()
    assert versions.waiting(club.league) == []
    assert uploads.uploads_left(club.league, version.entrant) == 20


def test_games_leave_the_last_of_the_disk_for_uploads(club, monkeypatch):
    monkeypatch.setattr(engine, "RESERVE_BYTES", 10**18)
    assert club.enter("Student A", LOW).status == "passed"
    club.play()
    assert matches(club) == 0
    assert "make room" in club.engine.failures.latest_first()[0].message


def test_verify_names_what_was_altered(club, tmp_path):
    club.enter("Student A", LOW)
    club.play()
    club.league.close()

    def problem_after(alter):
        copy = shutil.copytree(club.data, tmp_path / f"copy-{len(list(tmp_path.iterdir()))}")
        with sqlite3.connect(copy / "league.db") as database:
            alter(copy / "runs/0/1", database)
        result = invoke("verify", copy)
        assert result.exit_code == 1
        return result.stderr

    def drop_a_game(run, _):
        (run / "games.jsonl").write_text((run / "games.jsonl").read_text().partition("\n")[2])

    flatter = "UPDATE tables SET sums = json_set(sums, '$[0][3][0]', 99)"
    assert "is missing" in problem_after(drop_a_game)
    assert "match 1 is damaged or missing" in problem_after(lambda run, _: shutil.rmtree(run))
    assert "totals of random v Student A" in problem_after(lambda _, db: db.execute(flatter))
    assert "not the match" in problem_after(lambda _, db: db.execute("UPDATE matches SET seed = 1"))


@pytest.mark.slow
def test_the_final_freezes_the_entries_and_plays_on_a_new_seed(tmp_path):
    club = Club(tmp_path, bots=["random"], deals=2, seed=5, league={"aliases": True})
    club.enter("Student A", LOW)
    club.play()
    club.upload("Student B", HIGH)  # acknowledged, and not yet checked
    club.enter("Student C", BROKEN)
    club.upload("Student B", RANDOM)
    enrolment.invite(club.league, "Student D")
    final = invoke("league", "final", "--data", club.data, "--workers", 1, "--format", "json")
    assert json.loads(final.stdout)["games"] == 12
    manifest = read_json(club.data / "final", "run.json")
    assert len(manifest["seed"]) > 30
    assert [b["source"] for b in manifest["bots"][1:]] == [
        "Student A, version 1",
        "Student B, version 2",
    ]
    with pytest.raises(Refused, match="the final has begun"):
        club.upload("Student A", HIGH)

    again = invoke("league", "final", "--data", club.data, "--workers", 1, "--format", "json")
    assert again.stdout == final.stdout
    assert invoke("verify", club.data).exit_code == 0
    grades, of_run = (
        json.loads(invoke("grades", folder, "--format", "json").stdout)
        for folder in (club.data, club.data / "final")
    )
    assert [grade["status"] for grade in grades] == ["played", "played", "left out", "missing"]
    for key in "id", "status", "cause", "score":
        assert [grade[key] for grade in grades] == [grade[key] for grade in of_run]
    club.play()
    assert matches(club) == 1
    page = club.visitor().text("/final")
    assert club.member("Student B").alias in page
    assert "Student" not in page


@pytest.mark.slow
def test_a_final_that_cannot_begin_leaves_the_entries_open(club):
    refused = invoke("league", "final", "--data", club.data, "--workers", 1)
    assert (refused.exit_code, "too few bots" in refused.stderr) == (2, True)
    assert club.upload("Student A", LOW)


def test_a_league_with_a_large_table_that_some_sit_out_is_ranked_and_verifies(tmp_path):
    four = {"game": "more-war", "name": "four", "rules": {"players": 4, "max_rounds": 5}}
    bots = ["highest", *({"use": "random", "name": name} for name in "abcd")]
    club = Club(tmp_path, variants=[SHORT_SMF, four], bots=bots, deals=1)
    club.play()
    standings = live_standings(club.contest).standings
    assert standings.analysis["four"].sat_out == ["highest"]
    assert {(row.bot, row.version) for row in standings.overall_ranking.rows} == {
        (name, 1) for name in "abcd"
    }
    assert invoke("verify", club.data).exit_code == 0
