"""What works under `python bot.py` works in a host, and what cannot is given its cure."""

import os
import random
import subprocess
import sys
import warnings

import numpy
import pytest
from msgspec.structs import replace
from seated import at_one_table
from support import entrant, lines, needs_sandbox, play, variant, write, write_bot

import arena
from arena.engine.probe import probe
from arena.engine.referee import Referee
from arena.sandbox.choice import choose_isolation
from arena.sandbox.faults import Cause
from arena.submissions.files import Unusable

PATIENT = arena.Limits(move_seconds=30, game_seconds=60)


@pytest.fixture(scope="module")
def hosted():
    with Referee(choose_isolation(None), PATIENT) as referee:
        yield referee


@pytest.fixture(params=["hosted", "none"])
def referee(request, hosted):
    with Referee("none", PATIENT) as unhosted:
        yield hosted if request.param == "hosted" else unhosted


def sit(referee, *bots, deals=2):
    players = [bot if hasattr(bot, "code") else entrant(bot) for bot in (*bots, "random")[:2]]
    games = referee.play(at_one_table(variant("smf-small"), players, "s", range(deals))).games
    assert [fault for game in games for fault in game.faults] == []
    return games


CHOOSE = "def choose(self, view): return self.rng.choice(view.legal)"
CLASSES = {
    "dataclass": f"@dataclass\nclass A(Bot):\n depth: int\n {CHOOSE}",
    "frozen": f"@dataclass(frozen=True)\nclass A(Bot):\n depth: int\n {CHOOSE}",
    "dataclass-slots": "@dataclass(slots=True, frozen=True)\nclass A(Bot):\n depth: int\n"
    f" games: tuple = ('smf',)\n def __post_init__(self): self.seat\n {CHOOSE}",
    "slots": "class A(Bot):\n __slots__ = 'depth', 'rng'\n"
    f" def __init__(self, depth): self.depth = depth\n {CHOOSE}",
    "abstract": "class Base(Bot, ABC):\n @abstractmethod\n def plan(self): ...\n"
    f" def __init__(self, depth): super().__init__()\n {CHOOSE}\n"
    "class Later(Base): ...\nclass A(Base):\n def plan(self): ...",
    "new": f"class A(Bot):\n def __new__(cls, depth): return super().__new__(cls)\n {CHOOSE}",
    "no-setattr": "class A(Bot):\n def __init__(self, depth): ...\n"
    f" def __setattr__(self, *_): raise TypeError\n {CHOOSE}",
    "factory": "def make():\n class _Made(Bot):\n  def __init__(self, depth): ...\n"
    f"  {CHOOSE}\n return _Made\nA = make()",
    "type": "A = type('A', (Bot, dict), {'choose': lambda self, view: view.legal[0]})",
}


@pytest.mark.parametrize("name", CLASSES)
def test_any_ordinary_class_plays(tmp_path, referee, name):
    top = "from __future__ import annotations\nfrom abc import *\nfrom dataclasses import *\n"
    guard = "\nif __name__ == '__main__': raise SystemExit(input())"
    bot = entrant(write(tmp_path / "a.py", f"{top}from arena import Bot\n{CLASSES[name]}{guard}"))
    bot = replace(bot, params={"depth": 2})
    description = referee.describe(bot, [variant("smf"), variant("starr")])
    assert (description.about, description.plays) == ("", [True, name != "dataclass-slots"])
    sit(referee, bot)


def test_a_bot_has_its_own_arguments_main_module_and_folder(tmp_path, referee):
    top = """
        import argparse, pickle, sqlite3
        parser = argparse.ArgumentParser()
        parser.add_argument("--train", action="store_true")
        class Model: ...
        if parser.parse_args().train:
            pickle.dump(Model(), open("model.pkl", "wb"))
            sqlite3.connect("book.db").executescript("create table t(x); insert into t values (7)")
    """
    choose = """
        assert type(pickle.load(open(os.path.join(sys.path[0], "model.pkl"), "rb"))) is Model
        book = sqlite3.connect(os.path.join(os.path.dirname(sys.argv[0]), "book.db"))
        assert book.execute("select x from t").fetchall() == [(7,)]
        book.close()
    """
    bot = write_bot(tmp_path / "a/bot.py", choose, top=top)
    subprocess.run([sys.executable, "-B", "bot.py", "--train"], cwd=bot.parent, check=True)
    sit(referee, bot.parent)


HABITS = {
    "streams": """
        sys.stdout.reconfigure(encoding="utf-8", line_buffering=True)
        sys.stderr.reconfigure(errors="replace")
        sys.stdout.buffer.write(b"x")
        sys.stdout = io.TextIOWrapper(sys.stdout.buffer)
        print("♠", flush=True)
        assert not sys.stdout.isatty() and sys.stdin.read() == sys.stdin.readline() == ""
    """,
    "logging": """
        logging.basicConfig(level=logging.INFO)
        logging.getLogger().addHandler(logging.FileHandler(scratch / "log"))
        logging.info("hello")
    """,
    "sqlite": """
        for mode in "delete", "wal":
            db = sqlite3.connect(scratch / mode)
            db.executescript(f"pragma journal_mode={mode}; create table t(x); vacuum")
            with db: db.execute("insert into t values (1)")
            assert sqlite3.connect(scratch / mode).execute("select * from t").fetchall() == [(1,)]
    """,
    "shelve": """
        with shelve.open(str(scratch / "s")) as notes: notes["a"] = [1]
        with shelve.open(str(scratch / "s")) as notes: assert notes["a"] == [1]
    """,
    "copying": """
        shutil.copy(__file__, scratch / "a")
        shutil.copy2(__file__, scratch / "b")
        shutil.copytree(os.path.dirname(__file__), scratch / "c")
        shutil.move(scratch / "a", scratch / "c/a")
        assert (scratch / "c/a").read_bytes() == Path(__file__).read_bytes()
        shutil.rmtree(scratch / "c")
    """,
    "attributes": """
        (file := scratch / "f").touch()
        file.touch(); file.chmod(0o600); os.utime(file, (1, 1))
        open(file, "wb").truncate(9)
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile(dir=folder) as f:
            fcntl.flock(f, fcntl.LOCK_EX); fcntl.lockf(f, fcntl.LOCK_EX)
    """,
    "the-user": "assert Path.home() == scratch and getpass.getuser() == 'bot'",
    "tables": """
        locale.setlocale(locale.LC_ALL, "")
        zoneinfo.ZoneInfo("Europe/Paris")
        assert mimetypes.guess_type("a.json")[0] == "application/json"
        platform.platform(), uuid.uuid4(), os.cpu_count(), shutil.get_terminal_size()
    """,
    "deep-recursion": """
        resource.setrlimit(resource.RLIMIT_STACK, resource.getrlimit(resource.RLIMIT_STACK))
        sys.setrecursionlimit(10**6)
    """,
}


@needs_sandbox
@pytest.mark.parametrize("name", HABITS)
def test_the_standard_library_works_on_own_and_scratch_files(tmp_path, hosted, name):
    modules = "fcntl getpass io locale logging mimetypes platform resource shelve shutil sqlite3"
    used = [m for m in [*modules.split(), "uuid", "zoneinfo"] if f"{m}." in HABITS[name]]
    top = f"import {', '.join([*used, 'tempfile'])}\nfrom pathlib import Path\n"
    top += "scratch = Path(tempfile.gettempdir())"
    sit(hosted, write_bot(tmp_path / "a.py", init=HABITS[name], top=top), deals=1)


def test_the_probe_takes_a_generator_that_has_no_state(tmp_path, hosted):
    bot = write_bot(tmp_path / "a.py", top="import random\nSPARE = random.SystemRandom()")
    assert not probe(hosted, entrant(bot), variant("smf-small")).finding.one_by_one


@needs_sandbox
@pytest.mark.parametrize(
    ("top", "cure"),
    [
        ("import torch_", r"torch_ is not installed.*If torch_\.py is your own"),
        ("import keras", r"keras is not installed where the games are played[^.]*\(bot"),
        ("import tempfile; open(tempfile.mkdtemp() + '/a')", r"directory: 'tmp…/a' \("),
        ("breakpoint()\nx = 1", "stopped at a breakpoint"),
        ("input('Your move? ')", r"remove input\(\)"),
        ("open('log.txt', 'a')", r"'log\.txt'.*write only in tempfile\.gettempdir\(\)"),
        ("import logging; logging.basicConfig(filename='a.log')", r": 'a\.log'.*use print"),
        ("import sqlite3; sqlite3.connect('new.db')", "copy the database"),
        ("import subprocess; subprocess.run(['true'])", "may not start processes"),
        ("import multiprocessing; multiprocessing.Pool(1)", "may not start processes"),
        ("import socket; socket.socket()", "may not use the network"),
        (
            "import argparse; p = argparse.ArgumentParser(); p.add_argument('x'); p.parse_args()",
            "given no arguments",
        ),
        ("files = [open(__file__) for _ in range(99)]", "Close each file"),
        ("import statistics; statistics.mean(1, 2)", r"Rename statistics\.py"),
    ],
)
def test_what_cannot_work_is_given_its_cure(tmp_path, hosted, top, cure):
    write(tmp_path / "a/statistics.py", "def mean(a, b): ...")
    with pytest.raises(Unusable, match=cure):
        bot = write_bot(tmp_path / "a/bot.py", top=top).parent
        hosted.describe(entrant(bot), [variant("smf")])


@pytest.mark.parametrize(
    ("source", "cure"),
    [
        ("import arena".encode("utf-16"), r"a\.py is saved as UTF-16.*Save it again as UTF-8"),
        ("name = 'Zoë'".encode("latin-1"), r"a\.py is not saved as UTF-8"),
        (b"class Mine:\n def choose(self, view): ...", r"write class Mine\(arena\.Bot\)"),
        (b"import arena\nif __name__ == '__main__':\n class A(arena.Bot): ...", "top level"),
    ],
)
def test_a_file_that_gives_no_bot_says_why(tmp_path, referee, source, cure):
    (tmp_path / "a.py").write_bytes(source)
    with pytest.raises(Unusable, match=cure):
        referee.describe(entrant(tmp_path / "a.py"), [variant("smf")])


def test_a_windows_path_is_taken_out_of_a_message():
    error = FileNotFoundError(2, "No such file", r"C:\Temp\arena-1\notes.txt")
    tidied = Cause("exception", str(error)).tidied(r"C:\Temp\arena-1")
    assert tidied.message == "[Errno 2] No such file: 'notes.txt'"


def process_state():
    generators = random.getstate(), numpy.random.get_state()[1].tolist()
    bots = [name for name in sys.modules if name.startswith("_arena_bot")]
    return os.getcwd(), sys.path[:], sys.argv[:], sys.modules["__main__"], bots, generators


@pytest.mark.parametrize(
    ("choose", "top"),
    [
        ("return random.choice(view.legal * N)", "import random\nN = random.randint(1, 9)"),
        ("from random import choice\nreturn choice(view.legal)", ""),
        ("return np.random.choice(view.legal)", "import numpy as np"),
    ],
)
def test_global_generators_play_alike_without_isolation_and_are_put_back(
    tmp_path, hosted, choose, top
):
    write(tmp_path / "b/helper.py", "")
    write_bot(tmp_path / "b/bot.py", choose, top=f"{top}\nsys.path.append('lib'); os.chdir('..')")
    bots = write_bot(tmp_path / "a.py", choose, top=top), tmp_path / "b"
    before = process_state()
    with Referee("none") as unhosted:
        games = sit(unhosted, *bots, deals=4)
    assert process_state() == before
    assert games == sit(hosted, *bots, deals=4)


def test_a_bot_that_changes_folder_does_not_take_the_run_with_it(here):
    (here / "elsewhere").mkdir()
    write_bot("a.py", init=f"os.chdir({str(here / 'elsewhere')!r})")
    play("run", ["a.py", "random"], variants=["smf-small"], isolation="none")
    assert os.path.samefile(".", here) and len(lines(here / "run")) == 6


@pytest.mark.parametrize("workers", [1, 2])
def test_the_order_of_a_set_is_warned_of_without_isolation(here, workers):
    write_bot("a.py", "for move in set(view.legal): return move")
    write_bot("b.py", "'A' in set(view.legal), sorted({*view.legal})")
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always")
        play("run", ["a.py", "b.py"], variants=["smf-small"], isolation="none", workers=workers)
    expected = ["a uses sets"] * sys.flags.hash_randomization
    assert [str(warning.message).partition(".")[0] for warning in heard] == expected


def test_an_unpacked_entrants_bytes_are_never_read_again(tmp_path, referee):
    class Names(dict):
        def __getitem__(self, name):
            raise AssertionError(f"{name} was read")

        items = values = __getitem__

    bot = entrant(write_bot(tmp_path / "kept.py"))
    referee.unpack(bot)
    sit(referee, replace(bot, code=replace(bot.code, files=Names.fromkeys(bot.code.files))))
