"""What honest bots do, and must be allowed to."""

import os
import subprocess
import sys

import pytest
from seated import at_one_table
from support import (
    entrant,
    games,
    lines,
    needs_linux,
    needs_sandbox,
    play,
    variant,
    write,
    write_bot,
)

import arena
from arena.engine.referee import Referee
from arena.sandbox.spawned import Spawner
from arena.submissions.files import Unusable


def faults(run):
    return [fault for game in games(run) for fault in game["faults"]]


def sit(bot, deals, *, one_by_one=False, limits=None):
    with Referee("process", limits) as referee:
        batch = at_one_table(
            variant("smf"), [entrant("random"), entrant(bot)], "s", deals, one_by_one
        )
        return referee.play(batch).games


@needs_sandbox
def test_every_isolation_plays_the_same_games(tmp_path, monkeypatch):
    bots = ["random", write_bot(tmp_path / "mine.py")]
    short = {"game": "more-war", "rules": {"extras": "wheel", "max_rounds": 300}}
    variants = ["smf", {"game": "starr", "rules": {"max_rounds": 60}}, short, "war"]
    runs = [
        lines(play(tmp_path / mode, bots, variants=variants, isolation=mode))
        for mode in ("sandbox", "process", "none")
    ]
    assert runs[0] == runs[1] == runs[2] and len(runs[0]) == 24
    monkeypatch.setattr("arena.engine.hosts.new_launcher", Spawner)
    assert set(lines(play(tmp_path / "spawned", bots, isolation="process"))) < set(runs[0])


def test_printing_megabytes_is_no_fault_and_the_first_part_is_kept(tmp_path, capfd):
    init = "print('first \\x1b[31m')\nprint('x' * 2_000_000)\nos.write(2, b'y' * 2_000_000)"
    run = play(tmp_path / "run", ["random", write_bot(tmp_path / "loud.py", init=init)], deals=1)
    assert not faults(run) and capfd.readouterr() == ("", "")
    kept = (run.path / "output/loud.txt").read_text()
    assert kept.startswith("first \\x1b[31m\nxxx") and len(kept) < 40_000


def test_a_slow_import_is_not_charged_to_a_move(tmp_path):
    slow = write_bot(tmp_path / "slow.py", top="time.sleep(0.4)")
    limits = arena.Limits(move_seconds=0.1, game_seconds=0.2)
    assert not any(game.faults for game in sit(slow, range(2), limits=limits))


def test_a_slow_program_start_is_not_charged_to_a_move(tmp_path):
    write(tmp_path / "p/bot.yaml", "command: [python3, main.py]")
    answer = "print(json.dumps({'move': json.loads(line)['legal'][0]}))"
    script = f"import json, sys, time\ntime.sleep(0.4)\nfor line in sys.stdin: {answer}"
    write(tmp_path / "p/main.py", script)
    limits = arena.Limits(move_seconds=0.1)
    assert not any(game.faults for game in sit(tmp_path / "p", range(2), limits=limits))


@needs_linux
@pytest.mark.parametrize("think", ["think()", "t = Thread(target=think); t.start(); t.join()"])
def test_waiting_for_a_core_is_not_charged(tmp_path, think):
    """The move takes a third of its limit in processor time, on a core shared six ways."""
    core = min(os.sched_getaffinity(0))
    hog = f"import os, time\nos.sched_setaffinity(0, [{core}])\nend = time.time() + 30\n"
    hog += "print(flush=True)\nwhile time.time() < end: pass"
    top = f"""
        from threading import Thread
        os.sched_setaffinity(0, [{core}])
        def think():
            until = time.process_time() + 0.08
            while time.process_time() < until: pass
    """
    bot = write_bot(tmp_path / "a.py", init=think, top=top)
    options = {"stdout": subprocess.PIPE, "start_new_session": True}
    hogs = [subprocess.Popen([sys.executable, "-S", "-c", hog], **options) for _ in range(5)]
    try:
        for process in hogs:
            process.stdout.readline()
        [game] = sit(bot, [0], limits=arena.Limits(move_seconds=0.24))
    finally:
        for process in hogs:
            process.kill()
            process.communicate()
    assert not game.faults


@pytest.mark.parametrize("isolation", [None, "none"])
def test_submissions_may_share_names_and_open_their_own_data(tmp_path, isolation):
    for name, index in ("ann", 0), ("bob", -1):
        write(tmp_path / f"in/{name}/utils.py", f"INDEX = {index}")
        write(tmp_path / f"in/{name}/late.py", f"NAME = {name!r}")
        write(tmp_path / f"in/{name}/data.txt", name)
        choose = (
            f"import late\nassert late.NAME == open('data.txt').read() == BESIDE == {name!r}\n"
            "return view.legal[utils.INDEX]"
        )
        top = "import utils\nBESIDE = open(os.path.dirname(__file__) + '/data.txt').read()"
        write_bot(tmp_path / f"in/{name}/bot.py", choose, top=top)
    write_bot(tmp_path / "in/random.py", top="import random\nassert random.Random")
    write(tmp_path / "in/solo.txt", "mine")
    write_bot(tmp_path / "in/solo.py", top="assert open('solo.txt').read() == 'mine'")

    run = play(tmp_path / "run", [tmp_path / "in", "random"], deals=1, isolation=isolation)

    assert not faults(run)
    openings = {b: m[0] for game in games(run) for b, m in zip(game["bots"], game["moves"])}
    assert openings.keys() == {"ann", "bob", "in/random", "random", "solo"}
    assert (openings["ann"], openings["bob"]) == ("9", "A")
    assert "utils" not in sys.modules and not list(tmp_path.rglob("__pycache__"))


@pytest.mark.parametrize(
    "choose",
    [
        "import random\nreturn random.choice(view.legal)",
        "import numpy\nreturn numpy.random.choice(view.legal)",
        "import random\nif view.round > 20: return random.choice(view.legal)",
        "return next(iter(set(view.legal)))",
    ],
)
def test_a_bot_that_does_not_use_self_rng_still_has_games_that_stand_alone(tmp_path, choose):
    bot = write_bot(tmp_path / "a.py", choose)
    together = sit(bot, range(6))
    assert not any(game.faults for game in together)
    assert together[3:] == sit(bot, [5, 4, 3], one_by_one=True)[::-1]


def test_a_bot_has_its_attributes_and_params_before_init(tmp_path):
    bot = write(
        tmp_path / "a.py",
        """
        from arena import Bot

        class _Helper(Bot): ...

        class A(Bot):
            games = ("starr")
            def __init__(self, end):
                self.end = end
                assert self.seat in (0, 1) and self.rng.random() < 1
                assert self.rules.game == "starr" and self.limits.move_seconds == 7
                assert self.rules.start is None
            def choose(self, view):
                return self.end if self.end in view.legal else view.legal[0]
        """,
    )
    fixed = {"game": "starr", "rules": {"start": ["2345", "6789"]}}
    bots = [{"use": bot, "params": {"end": "bottom"}}, "random"]
    run = play(tmp_path / "run", bots, variants=[fixed], limits={"move_seconds": 7}, deals=1)
    assert not faults(run)
    assert {game["moves"][game["bots"].index("a")][0] for game in games(run)} == {"bottom"}


@pytest.mark.parametrize("isolation", ["process", "none"])
def test_a_mistake_in_handing_in_comes_with_advice(tmp_path, isolation):
    write(tmp_path / "a/secrets.py", "PLAN = 1")
    write_bot(tmp_path / "a/bot.py", top="from secrets import PLAN")
    write_bot(tmp_path / "b.py", top="open('weights.json')")
    with Referee(isolation) as referee:
        for bot, advice in ("a", r"Rename secrets\.py"), ("b.py", r"only data called b\.\*"):
            with pytest.raises(Unusable, match=advice):
                referee.describe(entrant(tmp_path / bot), [variant("smf")])
