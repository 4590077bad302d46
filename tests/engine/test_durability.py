"""Whatever stops a run, `--resume` finishes it with the same games, and no process stays behind."""

import os
import resource
import signal
import subprocess
import sys

import psutil
import pytest
from support import (
    ARENA,
    command,
    games,
    invoke,
    is_alive,
    lines,
    needs_linux,
    play,
    read_json,
    wait_for,
    write,
    write_bot,
)

import arena
from arena.results import folder as writer

pytestmark = pytest.mark.slow

CONFIG = "seed: 5\ndeals: 300\nvariants: [smf]\nbots: [random, sniper, {use: random, name: twin}]"


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    config = write(folder / "long.yaml", CONFIG)
    return config, arena.run(config, out=folder / "run", workers=1)


def start(config, out, *flags, **options):
    arguments = [*ARENA, "run", str(config), "--out", str(out), *flags]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(arguments, start_new_session=True, **pipes, **options)


def wait_for_games(out):
    wait_for(lambda: (out / "games.jsonl").exists() and (out / "games.jsonl").stat().st_size)


def assert_same(run, other):
    assert lines(run) == lines(other)
    assert read_json(run, "standings.json") == read_json(other, "standings.json")


@needs_linux
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_resume_after_a_signal_gives_the_same_games_and_standings(whole, tmp_path, stop):
    config, expected = whole
    runner = start(config, tmp_path / "run", "--workers", "2")
    wait_for_games(tmp_path / "run")
    os.killpg(runner.pid, stop)
    _, said = runner.communicate()
    if stop == signal.SIGINT:
        assert runner.returncode == 130 and "--resume" in said and "Traceback" not in said
    assert len(lines(tmp_path / "run")) < len(lines(expected))
    assert invoke("standings", tmp_path / "run").exit_code == 0
    assert_same(arena.run(config, out=tmp_path / "run", workers=3, resume=True), expected)


@needs_linux
def test_a_dead_worker_is_replaced(whole, tmp_path):
    config, expected = whole
    runner = start(config, tmp_path / "run", "--workers", "2")
    wait_for_games(tmp_path / "run")
    psutil.Process(runner.pid).children()[0].kill()
    runner.communicate()
    assert runner.returncode == 0
    assert_same(tmp_path / "run", expected)


@needs_linux
def test_a_full_disk_stops_the_run_with_its_cause_and_loses_nothing(whole, tmp_path):
    config, expected = whole

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, resource.RLIM_INFINITY))

    flags = "--out", tmp_path / "run", "--workers", 1
    full = command("run", config, *flags, preexec_fn=small_disk)
    assert full.returncode == 1 and "File too large" in full.stderr and "--resume" in full.stderr
    assert not (tmp_path / "run/games.jsonl").read_bytes().endswith(b"\n")
    assert_same(arena.run(config, out=tmp_path / "run", workers=1, resume=True), expected)


@needs_linux
@pytest.mark.parametrize(
    ("stop", "workers", "launcher"),
    [
        (signal.SIGKILL, 1, "fork server"),
        (signal.SIGKILL, 2, "fork server"),
        (signal.SIGINT, 1, "fork server"),
        (signal.SIGINT, 2, "fork server"),
        (signal.SIGKILL, 1, "spawner"),
    ],
)
def test_no_process_or_file_outlives_a_run(tmp_path, stop, workers, launcher):
    helper = "[sys.executable, '-S', '-c', 'import time; time.sleep(60)']"
    stubborn = f"""
        import signal, subprocess
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        subprocess.Popen({helper}, start_new_session=True)
        open({str(tmp_path / "thinking")!r}, 'w').close()
        time.sleep(60)
    """
    write_bot(tmp_path / "stubborn.py", stubborn)
    config = "variants: smf\nbots: [random, stubborn.py]\nisolation: process\n"
    write(tmp_path / "c.yaml", config + "limits: {move_seconds: 60, game_seconds: 60}")
    (temporary := tmp_path / "tmp").mkdir()
    script = "import arena.cli, arena.engine.hosts as r, arena.sandbox.spawned as s\n"
    script += "r.new_launcher = s.Spawner\n" * (launcher == "spawner") + "arena.cli.main()"
    runner = subprocess.Popen(
        [sys.executable, "-P", "-c", script, "run", "c.yaml", "--workers", str(workers)],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(temporary)},
    )
    wait_for((tmp_path / "thinking").exists)
    family = psutil.Process(runner.pid).children(recursive=True)
    assert len(family) >= 3
    runner.send_signal(stop)
    assert runner.wait(30) == (130 if stop == signal.SIGINT else -signal.SIGKILL)
    wait_for(lambda: not any(map(is_alive, family)) and not os.listdir(temporary), seconds=30)


@pytest.mark.parametrize("cut", [1, 2, 40])
def test_a_half_written_last_line_is_mended(tmp_path, cut):
    run = play(tmp_path / "run", ["random", "highest"], isolation="none")
    log, before = run.path / "games.jsonl", lines(run)
    log.write_bytes(log.read_bytes()[:-cut])
    assert lines(play(run, ["random", "highest"], isolation="none", resume=True)) == before


def test_resume_plays_only_what_a_new_bot_a_changed_bot_or_more_deals_need(tmp_path):
    mine = write_bot(tmp_path / "mine.py")
    run = play(tmp_path / "run", ["random", mine], isolation="none")
    first = (run.path / "games.jsonl").read_text()

    play(run, ["highest", "random", mine], deals=5, isolation="none", resume=True)
    assert (run.path / "games.jsonl").read_text().startswith(first) and len(lines(run)) == 30

    write_bot(mine, "return view.legal[0]")
    with pytest.warns(UserWarning, match="mine has changed"):
        play(run, ["highest", "random", mine], deals=5, isolation="none", resume=True)
    fresh = play(tmp_path / "fresh", ["highest", "random", mine], deals=5, isolation="none")
    assert len(lines(run)) == 50 and set(lines(fresh)) < set(lines(run))
    assert read_json(run, "standings.json") == read_json(fresh, "standings.json")
    assert invoke("verify", run.path).exit_code == 0


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"variants": [{"game": "smf", "rules": {"stakes": 1}}]}, "stakes was 2 and is now 1"),
        ({"variants": ["smf-small"]}, "smf is no longer in the config"),
        ({"seed": 8}, "the seed was"),
        ({"deals": 2}, "deals went down from 3 to 2"),
        ({"format": "elo"}, "the format was round-robin"),
        ({"limits": {"move_seconds": 5}}, "move_seconds was 1"),
        ({"log": "results"}, "log was moves"),
    ],
)
def test_a_change_that_cannot_be_merged_is_refused(tmp_path, change, reason):
    run = play(tmp_path / "run", ["random", "highest"], isolation="none")
    before = {path: path.read_bytes() for path in run.path.iterdir()}
    with pytest.raises(arena.InputError, match=reason):
        play(run, ["random", "highest"], isolation="none", resume=True, **change)
    assert {path: path.read_bytes() for path in run.path.iterdir()} == before


def test_a_ladder_cannot_take_a_late_entry(tmp_path):
    ladder = {"format": {"use": "elo", "budget": 20}, "isolation": "none"}
    run = play(tmp_path / "run", ["random", "highest"], **ladder)
    with pytest.raises(arena.InputError, match="pairs bots by their results"):
        play(run, ["random", "highest", "sniper"], resume=True, **ladder)


def test_resume_finds_the_latest_run_and_keeps_its_drawn_seed(here):
    config = {"name": "night", "variants": "smf", "bots": ["random", "highest"], "deals": 1}
    runs = [arena.run(config, isolation="none") for _ in range(3)]
    seeds = [read_json(run, "run.json")["seed"] for run in runs]
    assert len({run.path for run in runs}) == len(set(seeds)) == 3
    resumed = arena.run(config | {"deals": 2}, resume=True)
    assert resumed.path == runs[-1].path and len(games(resumed)) == 4
    assert read_json(resumed, "run.json")["seed"] == seeds[-1]


def test_a_run_never_overwrites_and_two_cannot_share_a_folder(tmp_path):
    run = play(tmp_path / "run", ["random", "highest"], isolation="none")
    with pytest.raises(arena.InputError, match="already holds a run"):
        play(run, ["random", "highest"])
    with pytest.raises(arena.InputError, match="not an empty folder"):
        play(tmp_path, ["random", "highest"])
    with writer.locked(run.path):
        config = write(tmp_path / "c.yaml", "variants: smf\nbots: [random, highest]")
        second = command("run", config, "--out", run.path, "--resume")
    assert second.returncode == 2 and "another run is writing" in second.stderr
