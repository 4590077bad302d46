import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest
from support import ARENA, invoke, lines, needs_sandbox, read_json, wait_for, write, write_bot

import arena
from arena.engine import cluster as cluster_module

distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler and two workers, on loopback, each in an empty folder."""
    processes = []

    def dask(*arguments):
        (home := tmp_path / f"machine-{len(processes)}").mkdir()
        flags = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        command = [sys.executable, "-m", "dask", *arguments, *flags]
        environment = os.environ | {"TMPDIR": str(home)}
        processes.append(subprocess.Popen(command, cwd=home, env=environment, **quiet))

    card = tmp_path / "scheduler.json"
    try:
        dask("scheduler", "--port", "0", "--scheduler-file", str(card))
        for _ in range(2):
            dask("worker", "--scheduler-file", str(card), "--nthreads", "1")
        wait_for(lambda: card.exists() and card.read_text().endswith("}"))
        address = json.loads(card.read_text())["address"]
        with distributed.Client(address) as client:
            client.wait_for_workers(2, timeout=60)
        yield address, processes[1:]
    finally:
        for process in processes:
            kill(process)


def kill(process):
    if process.poll() is None:
        for child in [psutil.Process(process.pid), *psutil.Process(process.pid).children()]:
            with suppress(psutil.NoSuchProcess):
                child.kill()
        process.wait()


@needs_sandbox
@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_plays_the_same_games(tmp_path, cluster):
    address, workers = cluster
    contest = tmp_path / "contest"
    config = write(
        contest / "c.yaml", f"seed: {2**90}\ndeals: 400\nvariants: smf\nbots: [in/, random]"
    )
    confined = f"try: open({str(config)!r})\nexcept PermissionError: pass\nelse: raise Exception"
    write_bot(contest / "in/ann/bot.py", top=f"import utils\n{confined}")
    write(contest / "in/ann/utils.py", "")
    write_bot(contest / "in/bob.py")
    local = arena.run(config, out=tmp_path / "local", workers=1)

    out = tmp_path / "spread"
    runner = subprocess.Popen([*ARENA, "run", config, "--out", out, "--cluster", address])
    wait_for(lambda: (out / "games.jsonl").exists() and (out / "games.jsonl").stat().st_size)
    (contest / "in").rename(contest / "gone")
    kill(workers[0])
    assert len(lines(out)) < len(lines(local)) == 2400

    assert runner.wait(200) == 0
    assert lines(out) == lines(local)
    assert read_json(out, "standings.json") == read_json(local, "standings.json")


@pytest.mark.slow
@pytest.mark.parametrize("fate", ["die", "freeze"])
def test_a_cluster_with_no_worker_left_warns_and_then_stops(here, cluster, monkeypatch, fate):
    address, workers = cluster
    monkeypatch.setattr(cluster_module, "_WARN_SECONDS", 3)
    monkeypatch.setattr(cluster_module, "_WAIT_SECONDS", 8)
    write("c.yaml", "deals: 20000\nvariants: smf\nbots: [highest, random]")

    def lose_them():
        wait_for(lambda: (here / "run/games.jsonl").exists() and lines("run"))
        for worker in workers:
            if fate == "die":
                kill(worker)
            else:
                for process in psutil.Process(worker.pid).children():
                    process.suspend()

    with ThreadPoolExecutor() as threads:
        losing = threads.submit(lose_them)
        result = invoke("run", "c.yaml", "--out", "run", "--cluster", address)
        losing.result()
    assert result.exit_code == 1 and "the run stops if none does within 8 s" in result.stderr
    assert "--resume --out run" in result.stderr.splitlines()[-1]


def test_without_dask_the_flag_names_its_extra(here, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    write("c.yaml", "variants: smf\nbots: [random, highest]")
    result = invoke("run", "c.yaml", "--cluster", "tcp://127.0.0.1:1")
    assert result.exit_code == 2 and "'cluster' extra" in result.stderr
