"""A league goes on, and loses nothing, when a bot or the arena itself goes wrong."""

import errno
import json
import time

import pytest
from clubs import HIGH, LOW, SHORT_SMF, Club, bot, served, write_config
from support import ROOT, invoke, wait_for

from arena.engine.probe import ProbeResult
from arena.errors import ArenaError
from arena.league import engine, final, games, matches, versions
from arena.league.standings import live_standings
from arena.league.uploads import read_upload
from arena.results import folder
from arena.results.manifest import Finding

pytestmark = pytest.mark.slow


@pytest.fixture
def club(tmp_path):
    return Club(tmp_path, bots=["random"], deals=2)


def give_up_on(club, name, source):
    version = club.upload(name, source)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(engine, "check", lambda *_: 1 / 0)
        for _ in range(3):
            with pytest.raises(ZeroDivisionError):
                club.engine.check_uploads()
    assert not versions.waiting(club.league)
    return version


def play_final(club):
    return invoke("league", "final", "--data", club.data, "--workers", 1, "--format", "json")


def test_an_upload_that_the_arena_failed_to_check_is_tried_at_the_next_start(club, tmp_path):
    kept = give_up_on(club, "Student A", LOW)
    give_up_on(club, "Student B", LOW)
    versions.remove_entry(club.league, club.entrant("Student B"))
    give_up_on(club, "Student C", LOW)
    club.enter("Student C", HIGH)
    assert versions.waiting(Club(tmp_path, bots=["random"], deals=2).league)[0].id == kept.id
    assert len(versions.waiting(club.league)) == 1


def test_the_final_leaves_out_no_upload_that_the_arena_failed_to_check(club, monkeypatch):
    give_up_on(club, "Student A", LOW)
    with monkeypatch.context() as patch:
        patch.setattr(final, "check", lambda *_: 1 / 0)
        assert "failed to check version 1 of Student A" in play_final(club).stderr
    assert not club.contest.final_has_begun
    assert json.loads(play_final(club).stdout)["games"] == 4


def test_a_runner_that_does_not_start_fails_no_upload(club):
    club.upload("Student A", LOW)
    club.engine.new_runner = lambda plan: 1 / 0
    for _ in range(4):
        with pytest.raises(ZeroDivisionError):
            club.engine.check_uploads()
    assert len(versions.waiting(club.league)) == 1


def test_no_error_ends_one_of_the_engines_threads(club, monkeypatch):
    errors = [SystemExit(1), ArenaError("a file named \udcff")]

    def read_final():
        if errors:
            raise errors.pop()
        club.league.set("went on", True)

    monkeypatch.setattr(engine, "_RETRY_SECONDS", 0)
    club.engine.read_final = read_final
    club.engine.start()
    try:
        wait_for(lambda: club.league.get("went on", bool))
    finally:
        club.engine.stop()
    assert len(club.engine.failures.latest_first()) == 2


@pytest.mark.parametrize("step", [(matches, "keep"), (matches.BookedMatch, "chunk")])
def test_a_table_that_the_arena_always_fails_at_stops_no_other(club, monkeypatch, step):
    club.enter("Student A", LOW)
    club.enter("Student B", HIGH)  # the newest, so its tables come first
    real = getattr(*step)

    def failing(*arguments):
        match = next(each for each in arguments if isinstance(each, matches.BookedMatch))
        return 1 / 0 if "Student B" in [p.name for p in match.players] else real(*arguments)

    monkeypatch.setattr(*step, failing)
    for _ in range(3):
        try:
            club.play()
        except ZeroDivisionError as error:
            club.engine.failures.note("playing games", error)
    assert (club.rows()["Student A"].games, club.rows()["Student B"].games) == (4, 0)
    assert "ZeroDivisionError" in club.engine.failures.latest_first()[0].message


def test_a_bot_that_turns_slow_after_its_check_holds_up_no_newcomer(tmp_path):
    # It dawdles against an opponent that opens with both aces, as the check's never does.
    dawdler = bot(
        "self.tops = getattr(self, 'tops', '') + view.opponent_may_hold[-1:]\n"
        "time.sleep(0.9 * self.tops.startswith('AAKKQ'))\n"
        "return view.legal[0]",
        top="import time",
    )
    config = write_config(tmp_path, bots=["highest"], deals=5)
    with served(config, tmp_path / "league", "--workers", 2) as server:
        server.upload(server.invite("Student A"), dawdler)
        wait_for(lambda: not versions.waiting(server.league))
        time.sleep(2)
        server.upload(server.invite("Student B"), LOW)
        wait_for(lambda: live_standings(server.contest).deals == 10, 50)
        assert server.league.value("SELECT max(seconds) FROM seats") < 5  # its match goes on


def test_the_code_that_the_server_holds_is_bounded(club, monkeypatch):
    monkeypatch.setattr(games, "_LOADED_BYTES", 1000)
    for name in "ABCD":
        club.enter(name, LOW + b"#" * 1000)
    club.play()
    assert live_standings(club.contest).standings.finished
    assert len(club.live.games._loaded) == 1


def test_a_second_final_is_refused_and_does_not_reopen_the_entries(club):
    (club.data / "final").mkdir()
    with club.league.exclusive_lock("final", ""):
        refused = play_final(club)
    assert (refused.exit_code, "being played already" in refused.stderr) == (2, True)
    assert club.contest.final_has_begun


def test_a_final_on_a_full_disk_says_how_to_go_on(club, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    club.enter("Student A", LOW)
    with monkeypatch.context() as patch:
        patch.setattr(folder.RunWriter, "append", full)
        said = play_final(club).stderr
    assert ("No space" in said, "begin it again" in said, "--resume" in said) == (True, True, False)
    assert play_final(club).exit_code == 0


def test_a_league_with_too_few_for_a_table_waits_for_more(tmp_path):
    three = {"game": "more-war-chaos", "name": "three", "rules": {"max_rounds": 5, "players": 3}}
    club = Club(tmp_path, variants=[three], bots=["random"], deals=2)
    for name in "", "Student A":
        if name:
            club.enter(name, LOW)
        club.play()
        for command in "standings", "verify":
            assert invoke(command, club.data).exit_code == 0
        assert club.visitor(name).text("/")
    club.enter("Student B", HIGH)
    club.play()
    assert [row.games for row in club.rows("three").values()] == [6, 6, 6]


def test_a_grade_says_which_variants_a_bot_sat_out(tmp_path):
    starr = {"game": "starr", "name": "starr", "rules": {"max_rounds": 5}}
    club = Club(
        tmp_path,
        variants=[SHORT_SMF, starr],
        bots=["random", {"use": "random", "name": "again"}],
        deals=2,
    )
    club.enter("Student A", LOW.replace(b"    def", b"    games = ['smf']\n    def"))
    club.play_final()
    [grade] = json.loads(invoke("grades", club.data, "--format", "json").stdout)
    assert grade["cause"] == "it does not play starr"


def test_a_version_that_has_met_only_some_moves_nobody(tmp_path):
    club = Club(tmp_path, bots=["random", "highest", "sniper"], deals=2)
    club.play()
    before, turns = club.rows(), iter([True, True, False])
    club.enter("Student A", LOW)
    with club.engine.new_runner(club.live.plan) as runner:
        club.live.games.play(runner, turns.__next__)
    now = live_standings(club.contest)
    assert now.deals == 10
    assert all(club.rows()[bot].elo == row.elo for bot, row in before.items())
    assert "Not there yet: Student A." in now.standings.analysis["smf"].notes[-1]
    club.play()
    assert club.rows()["Student A"].games == 12


def test_a_plugins_game_has_its_league_and_its_final(tmp_path):
    plugin = ROOT / "docs/examples/peace.py"
    peace = {"game": "peace", "rules": {"max_rounds": 5}}
    club = Club(tmp_path, plugins=[str(plugin)], variants=[peace], bots=["random"], deals=2)
    assert club.enter("Student A", LOW).status == "passed"
    club.play()
    assert club.visitor().text("/matches/1")
    assert play_final(club).exit_code == 0
    club.play()
    assert "Student A" in club.visitor().text("/final")
    assert "Student A" in invoke("grades", club.data).stdout
    found = invoke("verify", club.data, "--plugin", plugin, "--format", "json")
    assert json.loads(found.stdout)["replayed"] == 8


def test_a_bot_that_hangs_at_import_only_after_its_check_is_known_to_be_slow(tmp_path):
    club = Club(tmp_path, bots=["random"], deals=6, limits={"startup_seconds": 2})
    version = club.upload("Student A", bot(top="import time\ntime.sleep(5)"))
    hash = read_upload(versions.path_of(club.league, version.id, version.file), "").hash
    versions.admit(club.league, version, hash, hash, {"smf": ProbeResult(Finding())})
    with club.engine.new_runner(club.live.plan) as runner:
        club.live.games.play(runner, iter([True, False]).__next__)
    assert club.rows()["Student A"].faults == 10
    assert club.live.games.has_work()
    assert not club.live.games.has_work(overtaking=True)


def test_a_league_needs_no_house_bots(tmp_path):
    club = Club(tmp_path, bots=[], deals=2, league={"title": "Members only"})
    pages = "/", "/organiser"
    organiser = club.visitor("Teacher", organiser=True)
    for name, source in ("Student A", LOW), ("Student B", HIGH):
        club.play()
        assert [organiser.get(page).status_code for page in pages] == [200, 200]
        club.enter(name, source)
        assert club.visitor(name).get("/me").status_code == 200
    club.play()
    assert {name: row.games for name, row in club.rows().items()} == {
        "Student A": 4,
        "Student B": 4,
    }
    assert invoke("verify", club.data).exit_code == play_final(club).exit_code == 0
