"""Each fault costs the guilty bot that game, and nothing else."""

import shutil
from pathlib import Path
from random import Random

import pytest
from seated import at_one_table
from support import entrant, games, lines, needs_wasm, play, read_json, variant, write, write_bot

import arena
from arena.engine.probe import probe
from arena.engine.referee import Referee
from arena.results.replay import bot_seed
from arena.sandbox.choice import choose_isolation
from arena.sandbox.spawned import Spawner

LIMITS = {"move_seconds": 0.2, "game_seconds": 0.5, "startup_seconds": 3, "memory_mb": 100}
SPIN = "until = time.process_time() + 20\nwhile time.process_time() < until: pass"
TO_EVERY_PIPE = """
import stat
for fd in range(3, 12):
    try: stat.S_ISFIFO(os.fstat(fd).st_mode) and os.write(fd, {})
    except OSError: pass
"""

# What the bot does: the kind of fault, a part of the message, and the line that is named.
FAULTS = {
    "exception": ("1 / 0", "exception", "ZeroDivisionError: division by zero", 5),
    "keyboard": ("raise KeyboardInterrupt", "exception", "KeyboardInterrupt", 5),
    "surrogate": ("raise ValueError('\\ud800\\x1b' * 9999)", "exception", "\\ud800\\x1b", 5),
    "sys-exit": ("sys.exit(3)", "exit", "sys.exit(3)", 5),
    "os-exit": ("os._exit(0)", "exit", "status 0", 5),
    "segfault": ("import ctypes; ctypes.string_at(0)", "crash", "SIGSEGV", 5),
    "recursion": ("(f := lambda: f())()", "exception", "RecursionError", 5),
    "illegal": ("return 'Z'", "illegal", "played 'Z'; the legal moves were", 3),
    "none": ("return None", "illegal", "returned None", 3),
    "number": ("return 9", "illegal", "of type int", 3),
    "loop": (SPIN, "timeout", "move_seconds", 6),
    "sleep": ("time.sleep(20)", "timeout", "move_seconds", 5),
    "noisy-sleep": (
        "for _ in range(2000): print('x' * 40_000); time.sleep(0.004)",
        "timeout",
        "move_seconds",
        5,
    ),
    "forged-stack": (
        "print('Stack (most recent call first):')\n"
        "print(f'  File \"{__file__}\\0\", line 1 in x', flush=True)\n"
        "os.kill(os.getpid(), 9)",
        "crash",
        "SIGKILL",
        None,
    ),
    "slow-game": ("self.choose_slowly = True", "timeout", "game_seconds", None),
    "memory": ("hoard = b'x' * 300_000_000", "memory", "memory_mb", 5),
    "shared-memory": (
        "import mmap; m = mmap.mmap(-1, 3 * 10**8); m[::4000] = b'x' * 75000; time.sleep(5)",
        "memory",
        "memory_mb",
        5,
    ),
    "garbled": (TO_EVERY_PIPE.format("b'\\3\\0\\0\\0abc'"), "garbled", "connection", None),
    "huge": (TO_EVERY_PIPE.format("b'x' * 5_000_000"), "garbled", "connection", None),
}


def faulty(path, action):
    """It plays as `random` does, but in about one game in four it does `action` in round 3."""
    body = "".join(f"    {line}\n" for line in action.strip().splitlines())
    return write_bot(
        path,
        f"if self.bad and view.round == 3:\n{body}if self.choose_slowly: time.sleep(0.08)",
        init="self.bad = self.rng.getstate()[1][1] % 4 == 0\nself.choose_slowly = False",
    )


def sit(players, deals=12, isolation=None, kind="timeout"):
    # Filling memory takes time too, so only a test of the clock has a short one.
    limits = arena.Limits(**LIMITS) if kind == "timeout" else arena.Limits(30, 60, memory_mb=100)
    with Referee(choose_isolation(isolation), limits) as referee:
        batch = at_one_table(
            variant("smf"), [entrant(player) for player in players], "faults", range(deals)
        )
        return referee.play(batch).games


def check_fault(tmp_path, name, isolation=None):
    action, kind, words, line = FAULTS[name]
    honest = sit(["random", write_bot(tmp_path / "honest/bot1.py")], isolation="none")
    played = sit(["random", faulty(tmp_path / "bot1.py", action)], isolation=isolation, kind=kind)
    forfeits = [game for game in played if game.faults]
    assert [game.deal for game in forfeits] == GUILTY_DEALS != []
    for game in forfeits:
        [fault] = game.faults
        assert (fault.seat, fault.kind, game.places, game.end) == (1, kind, (1, 2), "forfeit")
        assert words in fault.message and len(fault.message) <= 500
        assert line is None or fault.where == f"bot1.py:{line}"
    for game, clean in zip(played, honest):
        expected = [m[: len(own)] for m, own in zip(clean.moves, game.moves)]
        assert game.moves == (expected if game.faults else clean.moves)


GUILTY_DEALS = [
    deal
    for deal in range(12)
    if Random(int.from_bytes(bot_seed("faults", "smf", deal, ("random", "bot1"), 1))).getstate()[1][
        1
    ]
    % 4
    == 0
]


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_forfeits_that_game_alone(tmp_path, name):
    check_fault(tmp_path, name)


@pytest.mark.parametrize("name", ["exception", "os-exit", "sleep", "memory-by-watch"])
@pytest.mark.slow
def test_faults_are_caught_by_the_means_of_other_systems(tmp_path, monkeypatch, name):
    monkeypatch.setattr("arena.engine.hosts.new_launcher", Spawner)
    check_fault(tmp_path, name.replace("memory-by-watch", "shared-memory"), "process")


@needs_wasm
@pytest.mark.slow
@pytest.mark.parametrize("name", ["os-exit", "loop", "sleep", "memory"])
def test_faults_are_caught_in_webassembly(tmp_path, monkeypatch, name):
    monkeypatch.setattr("arena.sandbox.wasm_runtime.ALLOWANCE", 4)  # or a hang lasts too long
    check_fault(tmp_path, name, "wasm")


@pytest.mark.parametrize("name", ["exception", "sys-exit", "recursion", "illegal", "none"])
def test_faults_read_the_same_without_isolation(tmp_path, name):
    bot = faulty(tmp_path / "bot1.py", FAULTS[name][0])
    assert sit(["random", bot], isolation="none") == sit(["random", bot])


def test_an_endless_init_forfeits(tmp_path):
    [game] = sit([write_bot(tmp_path / "a.py", init="time.sleep(20)"), "random"], deals=1)
    assert [(f.seat, f.kind, f.where) for f in game.faults] == [(0, "timeout", "a.py:7")]


def test_two_seats_that_fail_at_one_step_draw(tmp_path):
    bots = [write_bot(tmp_path / f"{name}.py", "os._exit(1)") for name in "ab"]
    assert {(g.places, len(g.faults)) for g in sit(bots, deals=3)} == {((1, 1), 2)}


def test_memory_that_only_interleaved_games_add_up_to_is_no_fault(tmp_path):
    hoarder = write_bot(tmp_path / "a.py", init="self.notes = b'x' * 30_000_000")
    assert not any(game.faults for game in sit([hoarder, "random"], deals=8, kind="memory"))


def test_the_opponent_of_a_crash_keeps_its_process(tmp_path):
    """A new process would have to be told its past moves, which this bot could not repeat."""
    forgetful = write_bot(
        tmp_path / "a.py",
        "self.asked += 1\nassert self.asked > 1 or view.round == 1\nassert os.getpid() == self.pid",
        init="self.asked, self.pid = 0, os.getpid()\nprint(self.pid)",
    )
    with Referee("process") as referee:
        players = [entrant(forgetful), entrant(faulty(tmp_path / "bot1.py", "os._exit(1)"))]
        played = referee.play(at_one_table(variant("smf"), players, "faults", range(12)))
    assert {fault.seat for game in played.games for fault in game.faults} == {1}
    assert len(set(played.usage[0].output.split())) == 1


def test_a_bot_that_always_fails_is_retired_and_one_that_often_does_is_not(tmp_path):
    always = write_bot(tmp_path / "always.py", "time.sleep(20)")
    often = write_bot(tmp_path / "often.py", init="assert self.rng.random() < 0.25")
    with Referee("process", arena.Limits(move_seconds=0.05)) as referee:
        assert "move_seconds" in probe(referee, entrant(always), variant("smf")).finding.retired
        assert not probe(referee, entrant(often), variant("smf")).finding.retired


@pytest.mark.slow
def test_bad_submissions_leave_the_honest_games_as_they_were(tmp_path):
    folder = tmp_path / "submissions"
    for name in "ann", "bob":
        write_bot(folder / f"{name}.py")
    clean = play(tmp_path / "clean", [folder, "sniper"], limits=LIMITS, deals=2)
    for name, (action, *_) in FAULTS.items():
        write_bot(folder / f"bad-{name}.py", action, init="self.choose_slowly = False")
    write_bot(folder / "bad-slow-game.py", "time.sleep(0.08)")
    write_bot(folder / "bad-init.py", init="time.sleep(20)")
    faulty(folder / "bad-at-times.py", "os._exit(1)")
    write_bot(folder / "import-loop.py", top=SPIN)
    write(folder / "syntax.py", "import arena\ndef (")
    write(folder / "empty.py", "")
    write(folder / "bad-program/bot.yaml", "command: [python, -c, 'print(\"hello\")']")

    with pytest.warns(UserWarning):
        run = play(tmp_path / "run", [folder, "sniper"], limits=LIMITS, deals=2, workers=2)

    assert [line for line in lines(run) if '"bad-' not in line] == lines(clean)
    blamed = {game["bots"][f["seat"]] for game in games(run) for f in game["faults"]}
    assert blamed == {row.bot for row in run.standings.overall} - {"ann", "bob", "sniper"}
    assert all(bool(row.faults) == (row.bot in blamed) for row in run.standings.overall)
    causes = {out["bot"]: out["cause"] for out in read_json(run, "run.json")["left_out"]}
    assert causes.keys() == {"import-loop", "syntax", "empty"}
    assert "startup_seconds" in causes["import-loop"] and "import-loop.py:" in causes["import-loop"]
    assert "SyntaxError" in causes["syntax"] and "syntax.py:2" in causes["syntax"]
    assert "import-loop" in Path(run, "standings.json").read_text()


def test_a_named_bot_that_does_not_load_is_an_error(tmp_path):
    broken = write(tmp_path / "broken.py", "import nothing_of_the_kind")
    with pytest.raises(arena.InputError, match=r"ModuleNotFoundError.*broken.py:1"):
        play(tmp_path / "run", [broken, "random"])
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("script", "kind"),
    [
        ("print('thinking...')", "garbled"),
        ("print('x' * 3_000_000)", "garbled"),
        ("print('null')", "illegal"),
        ("time.sleep(20)", "timeout"),
        ("sys.exit('gave up')", "exit"),
        ("x = b'x' * 300_000_000; time.sleep(5)", "memory"),
    ],
)
def test_an_outside_program_has_the_same_limits(tmp_path, script, kind):
    write(tmp_path / "p/bot.yaml", "command: python main.py")
    write(tmp_path / "p/main.py", f"import sys, time\nfor line in sys.stdin: {script}")
    played = sit([tmp_path / "p", "random"], deals=2, kind=kind)
    assert [[(f.seat, f.kind) for f in game.faults] for game in played] == [[(0, kind)]] * 2


@pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")
def test_the_javascript_example_plays_and_repeats():
    example = Path(__file__).parents[2] / "docs/examples/javascript"
    [check] = arena.check_bot(example, deals=3)
    assert [(v.variant, v.games, v.repeats) for v in check.variants] == [("smf", 6, True)]
