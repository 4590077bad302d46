"""What a member's page says of her versions, and what the league keeps of their games."""

import html
import json
import re
import shutil
import sqlite3
import subprocess
import sys
import threading
import zipfile
from io import BytesIO
from random import Random

import pytest
from clubs import BROKEN, HIGH, LOW, RANDOM, RARELY_BROKEN, Club, bot
from support import ROOT, invoke

from arena.league import comparison, store
from arena.league.standings import live_standings

BEATS_HIGHEST = bot("return view.legal[0 if view.round < 3 else -1]")
# As 0.2.0 stored it, on a server whose files have moved since.
OLD_OUTPUT = """/tmp/arena-k2_x8f0q/5ac1117f143a1c6f/bot.py:5: UserWarning: careful
Traceback (most recent call last):
  File "/srv/old venv/lib/python3.11/site-packages/arena/sandbox/host.py", line 96, in answer
    move = choose(view)
           ^^^^^^^^^^^^
  File "/tmp/arena-k2_x8f0q/5ac1117f143a1c6f/lib/mine.py", line 7, in choose
  File "/opt/python/lib/python3.11/random.py", line 373, in choice
IndexError: 1/2 is empty
/opt/python/lib/python3.11/statistics.py:12: RuntimeWarning: overflow
  File "/srv/old ve…"""


@pytest.fixture
def club(tmp_path):
    return Club(tmp_path, bots=["highest"], deals=2)


def words(visitor, path="/me"):
    return " ".join(html.unescape(re.sub("<[^>]*>", "", visitor.text(path))).split())


def verified(club):
    return json.loads(invoke("verify", club.data, "--format", "json").stdout)


def played(club, *sources):
    for source in sources:
        club.enter("Ann", source)
        club.play()


def test_a_new_docstring_or_a_stray_file_gives_no_new_luck(club):
    played(club, RANDOM)
    with zipfile.ZipFile(buffer := BytesIO(), "w") as archive:
        archive.writestr("mine/lucky.py", b'"""Take two."""\r\n' + RANDOM)
        for name in "mine/README.md", "mine/.DS_Store", "__MACOSX/mine/._lucky.py":
            archive.writestr(name, "stray")
    again = club.enter("Ann", buffer.getvalue(), "mine.zip")
    club.play()
    assert (again.number, again.status) == (2, "passed")
    assert verified(club) == {"games": 4, "replayed": 4, "superseded": 0}


def test_code_that_a_stored_league_has_played_is_known_again(tmp_path):
    shutil.copytree(ROOT / "tests/league/schema-1", tmp_path / "league")
    club = Club(tmp_path, bots=["highest"], deals=2, league={"aliases": True})
    with zipfile.ZipFile(tmp_path / "league/entries/2/bot.zip") as archive:
        source = archive.read(archive.namelist()[0])
    assert club.enter("Student A", b'"""Again."""\n' + source).player == 2


def test_going_back_is_free_and_brings_back_the_faults_and_times(tmp_path):
    club = Club(tmp_path, bots=["highest"], deals=2, league={"uploads_per_day": 2})
    played(club, RARELY_BROKEN)
    played(club, HIGH)
    ann = club.visitor("Ann")
    assert "forfeited no game" in words(ann)
    assert "4 games in matches that no longer count" in words(ann, "/me?version=1")
    assert ann.post("/me/versions", back="9").status_code == 404
    assert ann.post("/me/versions", back="1").status_code == 303
    club.play()
    assert (club.rows()["Ann"].version, club.rows()["Ann"].faults) == (3, 4)
    for text in "4 games in the standings.", "private message", "A move takes":
        assert text in words(ann)
    club.contest.set(deadline=1)
    assert ann.post("/me/versions", back="2").status_code == 409


def test_two_versions_get_one_verdict_whichever_plays(monkeypatch):
    class Paper:
        def value(self, *_):
            return None

    rng, verdicts = Random(1), set()
    monkeypatch.setattr(comparison, "scores", lambda _, player, __: deals[player])
    for _ in range(100):  # near the edge of what the games can tell
        deals = {
            player: {other: [float(rng.random() < p) for _ in range(40)] for other in range(8)}
            for player, p in ((1, 0.44), (2, 0.56))
        }
        forth = comparison.compare_players(Paper(), 1, 2, "smf").better
        back = comparison.compare_players(Paper(), 2, 1, "smf").better
        verdicts.add((forth, back))
    assert verdicts == {(None, None), (True, False)}


@pytest.mark.parametrize("stored_by", ["this release", "0.2.0"])
def test_one_game_repeated_settles_nothing(tmp_path, stored_by):
    club = Club(tmp_path, bots=["highest"], deals=30)
    played(club, HIGH, BEATS_HIGHEST)
    if stored_by == "0.2.0":
        club.league.sql("UPDATE matches SET totals = NULL, size = NULL")
        club.league.sql("UPDATE tables SET sums = json_remove(sums, '$[3]')")
        assert verified(club)["games"] == 60
        club.engine.tidy()
    analysis = live_standings(club.contest).standings.analysis["smf"]
    assert analysis.crosstable["Ann"]["highest"].score == 1
    assert (analysis.games, analysis.repeated_games) == (60, 58)
    assert not analysis.verdicts[0].leader
    assert "The games cannot tell whether version 2 is better" in words(club.visitor("Ann"))
    assert verified(club)["games"] == 60


def test_games_that_only_end_alike_are_not_repeats(tmp_path):
    club = Club(tmp_path, bots=["highest"], deals=10)
    played(club, bot("return self.rng.choice(view.legal[:2])"))
    assert live_standings(club.contest).standings.analysis["smf"].repeated_games == 0


def test_a_good_upload_takes_the_red_box_away(club):
    played(club, LOW, BROKEN)
    ann = club.visitor("Ann")
    assert "verdict failed" in ann.text("/me")
    played(club, LOW)
    assert "verdict failed" not in ann.text("/me")


def test_a_file_is_known_by_the_name_that_she_gave_it(club):
    assert "(bot (1).py:4)" in club.enter("Ann", BROKEN, "bot (1).py").check.problems[0]
    for name in "Zoë's bot v1.2.PY", "🂡" * 300 + ".py", "__init__.py", "-\0\n.py":
        assert club.enter("Ann", LOW, name).status == "passed"
    [problem] = club.enter("Ann", LOW, "bot.py.txt").check.problems
    assert problem.endswith("drop the .txt, so that it is bot.py")


def test_output_that_was_stored_with_the_servers_paths_is_shown_without(club):
    played(club, LOW)
    club.league.sql("UPDATE seats SET output = ?", OLD_OUTPUT)
    for path in "/me", "/matches/1":
        assert (
            'bot.py:5: UserWarning: careful Traceback (most recent call last): File "lib/mine.py", '
            'line 7, in choose File "random.py", line 373, in choice IndexError: 1/2 is empty '
            'statistics.py:12: RuntimeWarning: overflow File "'
        ) in (page := words(club.visitor("Ann"), path))
        assert "/srv" not in page


@pytest.mark.parametrize("lost", ["runs/0/1", "runs/0/1/games.jsonl", "entries/2"])
@pytest.mark.slow
def test_a_lost_folder_breaks_no_page_and_shows_no_path(tmp_path, lost, monkeypatch):
    monkeypatch.setattr("arena.league.live._TRIALS", (8, 0))
    club = Club(tmp_path, bots=["random"], deals=2, league={"aliases": True})
    played(club, HIGH)
    ann = club.visitor("Ann")
    (club.data / lost).rename(tmp_path / "aside")
    ann.text("/me")
    club.engine.make_reviews()
    ann.text("/me")
    answer = ann.get("/me/versions/1" if lost == "entries/2" else "/matches/1")
    assert (answer.status_code, str(tmp_path) in answer.text) == (410, False)


@pytest.mark.slow
def test_old_games_are_freed_and_nothing_that_counts_is_lost(tmp_path):
    club = Club(tmp_path, bots=["highest"], deals=2, league={"old_games_mb": 1})
    played(club, RANDOM)
    first = club.rows()["Ann"]
    played(club, LOW, HIGH, RARELY_BROKEN)
    before = live_standings(club.contest).standings

    def kept():
        club.engine.tidy()
        return sorted(int(run.name) for run in club.data.glob("runs/*/*"))

    assert kept() == [1, 2, 3, 4]
    club.league.sql("UPDATE matches SET size = 600000")
    assert kept() == [3, 4]
    club = Club(tmp_path, bots=["highest"], deals=2, league={"old_games_mb": 0})
    assert kept() == [4]
    assert live_standings(club.contest).standings == before
    assert verified(club) == {"games": 4, "replayed": 4, "superseded": 12}
    ann = club.visitor("Ann")
    assert words(ann, "/matches").count("too old to watch") == 3
    assert ann.get("/matches/1").status_code == 410

    ann.post("/me/versions", back="1")
    club.play()
    assert (club.rows()["Ann"].games, club.rows()["Ann"].elo) == (4, first.elo)
    assert verified(club) == {"games": 4, "replayed": 0, "superseded": 12}
    assert "Version 5 passed" in words(ann)
    club.league.sql("UPDATE tables SET sums = json_set(sums, '$[0][3][0]', 99)")
    assert invoke("verify", club.data).exit_code == 1


def test_nobody_else_writes_until_a_commit_and_its_checkpoint_are_over(tmp_path, monkeypatch):
    """SQLite's own lock is let go before the checkpoint, so the league's must be held instead."""
    monkeypatch.setattr(store, "_WAIT_SECONDS", 0.2)
    league, outcomes = store.League(tmp_path, create=True), []
    other_process = (
        "import pathlib, sys\nfrom arena.league import store\nstore._WAIT_SECONDS = 0.2\n"
        "league = store.League(pathlib.Path(sys.argv[1]))\n"
        "print(league.get('by', str))\nleague.set('by', 'a process')"
    )

    def other_thread():
        try:
            league.set("by", "a thread")
        except sqlite3.OperationalError as error:
            outcomes.append(str(error))
        league.close()

    with league.transaction():
        league.set("by", "the first")
        league.sql("COMMIT")  # as far as SQLite knows, anyone may write from here on
        (thread := threading.Thread(target=other_thread)).start()
        thread.join()
        command = [sys.executable, "-c", other_process, tmp_path]
        process = subprocess.run(command, capture_output=True, text=True)
        league.sql("BEGIN")
    assert outcomes == ["database is locked"]
    assert (process.stdout, "database is locked" in process.stderr) == ("the first\n", True)
    assert subprocess.run(command, capture_output=True).returncode == 0
    assert league.get("by", str) == "a process"
    league.close()
