"""Odd names play on two workers as on one, and a worker's trouble ends the run with a sentence."""

import os
import zipfile
from pathlib import Path

import pytest
from support import command, games, invoke, lines, needs_linux, play, write, write_bot

import arena
from arena.engine import workers as pool

ODD = os.fsdecode(b"M\xfcller")
PLUGIN = """
    import os, arena
    class Rules(arena.SmfRules, frozen=True):
        game = "own"
        def deal(self, chance):
            if os.getppid() == {parent} != os.getpid():
                {in_a_worker}
            return super().deal(chance)
    class Packed(arena.Bot):
        def choose(self, view): return view.legal[0]
    @arena.hookimpl
    def arena_games(): return [Rules]
    @arena.hookimpl
    def arena_bots(): return [Packed]
"""


@needs_linux
@pytest.mark.parametrize("isolation", ["process", "none"])
@pytest.mark.slow
def test_a_name_that_is_not_utf_8_plays_wherever_it_is(here, isolation):
    write_bot(f"{ODD}/in/{ODD}/bot.py", "helper.check(self)", top="import helper")
    write(f"{ODD}/in/{ODD}/helper.py", "def check(bot): assert bot.rng.random() > 0.02")
    write(f"{ODD}/in/{ODD}/{ODD}.txt", "data")
    lone = write_bot(f"{ODD}/in/{ODD}-lone.py", "print(__file__)")
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("M?ller/bot.py", lone.read_text() + "X = 1")
    zipped = Path("a.zip").read_bytes().replace(b"M?ller", b"M\xfcller")
    Path(ODD, "in", f"{ODD}-zip.zip").write_bytes(zipped)
    write(f"{ODD}/own.py", PLUGIN.format(parent=0, in_a_worker="pass"))
    config = "seed: 1\nplugins: [own.py]\nvariants: own\nbots: [in, packed]\ndeals: {}"

    def run(out, workers, deals, *flags):
        write(f"{ODD}/{ODD}.yaml", config.format(deals))
        flags += "--out", out, "--workers", workers, "--isolation", isolation
        done = command("run", f"{ODD}/{ODD}.yaml", *flags)
        assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr

    out = f"{ODD}/{ODD}-run"
    run(out, 2, 1)
    run(out, 2, 2, "--resume")
    run("one", 1, 2)
    assert lines(out) == lines("one") and len(lines(out)) == 6 * 2 * 2
    for reader in ["standings"], ["report"], ["verify"], ["replay", games(out)[0]["id"]]:
        assert invoke(reader[0], out, *reader[1:]).exit_code == 0


@pytest.mark.parametrize("step", ["packed", "decode_done", "python_command"])
def test_an_error_in_a_workers_thread_ends_the_run_with_a_sentence(tmp_path, monkeypatch, step):
    monkeypatch.setattr(pool, step, lambda *_: 1 / 0)
    sentence = r"^a worker failed: ZeroDivisionError: division by zero \(test_workers.py:\d+\)$"
    with pytest.raises(arena.ArenaError, match=sentence):
        play(tmp_path / "run", ["random", "highest"], workers=2)


@needs_linux
@pytest.mark.parametrize(
    ("action", "words"),
    [
        ("os.kill(os.getpid(), 9)", "a worker died 3 times on the same task"),
        ("raise SystemExit('enough')", "a worker failed: SystemExit: enough"),
        ("raise OSError(os.fsdecode(b'M\\xfcller is gone'))", "ller is gone"),
    ],
)
def test_a_worker_that_cannot_do_a_task_ends_the_run_with_a_sentence(tmp_path, action, words):
    plugin = write(tmp_path / "own.py", PLUGIN.format(parent=os.getpid(), in_a_worker=action))
    with pytest.raises(arena.ArenaError, match=words):
        play(tmp_path / "run", ["random", "packed"], variants=["own"], plugins=[plugin], workers=2)
