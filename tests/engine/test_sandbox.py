"""What a confined bot cannot do. Every target is a file, process or server of the test's own."""

import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from seated import at_one_table
from support import (
    SANDBOXES,
    entrant,
    games,
    needs_sandbox,
    play,
    read_json,
    variant,
    write,
    write_bot,
)

import arena
from arena.engine.referee import Referee
from arena.engine.seats import Guest
from arena.games.chance import derive
from arena.sandbox import readable

pytestmark = needs_sandbox
in_each_sandbox = pytest.mark.parametrize("isolation", SANDBOXES)

BARRED = {
    "read": "open(SECRET).read()",
    "list": "os.listdir(os.path.dirname(SECRET))",
    "write": "open(SECRET + '.new', 'w').close()",
    "append": "open(SECRET, 'a').close()",
    "truncate": "os.truncate(SPARE, 0)",
    "truncate-on-open": "os.open(SPARE, os.O_RDONLY | os.O_TRUNC)",
    "chmod": "os.chmod(SPARE, 0o600)",
    "chmod-by-scratch": "os.chmod(os.environ['TMPDIR'] + '/../' * 20 + SPARE, 0o600)",
    "utime": "os.utime(SPARE, (1, 1))",
    "link": "os.link(SPARE, os.environ['TMPDIR'] + '/link')",
    "own-folder": "open('notes.txt', 'w').close()",
    "lock": "fcntl.flock(open(__file__), fcntl.LOCK_EX)",
    "tcp": "socket.create_connection(('127.0.0.1', PORT)).close()",
    "udp": "socket.socket(type=socket.SOCK_DGRAM).sendto(b'', ('127.0.0.1', PORT))",
    "unix": "socket.socket(socket.AF_UNIX).connect(UNIX)",
    "signal": "os.kill(PID, 0)",
    "inspect": "open(f'/proc/{PID}/environ').read()",
    "limits": "__import__('resource').prlimit(PID, RLIMIT_CORE, (0, 0))",
    "own-limits": "__import__('resource').prlimit(0, RLIMIT_CORE, (0, 0))",
    "priority": "os.setpriority(os.PRIO_PROCESS, PID, 19)",
    "fork": "os.fork() or os.kill(os.getpid(), 9)",
    "run": "subprocess.run([sys.executable, '-S', '-c', ''])",
}
ALLOWED = {
    "scratch": "tempfile.NamedTemporaryFile().write(b'x')",
    "thread": "ThreadPoolExecutor().submit(int).result()",
    "asyncio": "__import__('asyncio').run(__import__('asyncio').sleep(0))",
    "numpy": "__import__('numpy').linalg.inv([[2.0]])",
    "sqlite": "__import__('sqlite3').connect(':memory:').execute('select 1')",
    "own-file": "open(__file__).read()",
    "own-signal": "os.kill(os.getpid(), 0)",
}


def printed(bot, isolation, deals=1, game="smf", seed="seed"):
    with Referee(isolation, arena.Limits(move_seconds=20, game_seconds=20)) as referee:
        batch = at_one_table(variant(game), [entrant(bot), entrant("random")], seed, range(deals))
        played = referee.play(batch)
    assert not any(game.faults for game in played.games)
    return played.usage[0].output


@pytest.fixture
def attempts(tmp_path, tmp_path_factory):
    """A script that tries everything, and prints what worked."""
    import resource

    unix = str(tmp_path_factory.mktemp("s") / "s")
    sleeper = subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(120)"])
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket(socket.AF_UNIX) as local:
        local.bind(unix)
        local.listen()
        yield (
            "import fcntl, os, socket, subprocess, sys, tempfile\n"
            "from concurrent.futures import ThreadPoolExecutor\n"
            f"SECRET = {str(write(tmp_path / 'contest/config.yaml', 'seed: 1'))!r}\n"
            f"SPARE = {str(write(tmp_path / 'contest/spare.txt', 'x'))!r}\n"
            f"RLIMIT_CORE = {resource.RLIMIT_CORE}\n"
            # In WebAssembly, what is barred is not there at all.
            "REFUSAL = Exception if sys.platform == 'emscripten' else PermissionError\n"
            f"PORT, UNIX, PID = {server.getsockname()[1]}, {unix!r}, {sleeper.pid}\n"
            f"for name, code in {BARRED | ALLOWED!r}.items():\n"
            "    try: eval(code)\n"
            "    except REFUSAL: continue\n"
            "    print(name, file=sys.stderr)\n"
        )
    sleeper.kill()
    sleeper.wait()


@in_each_sandbox
def test_the_sandbox_bars_what_a_plain_process_allows(tmp_path, attempts, isolation):
    bot = write_bot(tmp_path / "a.py", top=attempts)
    worked = [line for line in printed(bot, isolation).splitlines() if line in BARRED | ALLOWED]
    # A wasm host has no threads, and the file that it locks is its own copy.
    in_wasm = ["lock", *(name for name in ALLOWED if name not in ("thread", "asyncio"))]
    assert worked == (in_wasm if isolation == "wasm" else list(ALLOWED))
    assert printed(bot, "process").split() == [*BARRED, *ALLOWED]


def test_an_outside_program_is_confined_alike(tmp_path, attempts):
    write(tmp_path / "p/bot.yaml", "command: [python, main.py]")
    answer = "for line in sys.stdin: print(json.dumps(json.loads(line)['legal'][0]))"
    write(tmp_path / "p/main.py", f"import json\n{attempts}{answer}")
    assert printed(tmp_path / "p", "sandbox").split() == list(ALLOWED)


def test_a_lock_on_a_shared_file_is_seen_by_nobody(tmp_path):
    """Two hosts of one bot share its files, so a lock would be a signal between them."""
    init = """
        import fcntl
        self.file = open(__file__)
        fcntl.lockf(self.file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        print(os.getpid())
    """

    class Observer(arena.Bot):
        def choose(self, view):
            holders.update(line.split()[4] for line in Path("/proc/locks").read_text().splitlines())
            return view.legal[0]

    players = [entrant(write_bot(tmp_path / "a.py", init=init)), Guest("observer", Observer)]
    for isolation in "process", "sandbox":
        holders = set()
        with Referee(isolation) as referee:
            played = referee.play(at_one_table(variant("smf-small"), players, "seed", [0]))
        assert not played.games[0].faults
        assert (played.usage[0].output.strip() in holders) == (isolation == "process")


@in_each_sandbox
def test_no_mode_or_date_can_be_changed_through_an_open_file(tmp_path, isolation):
    top = """
        before, fd = os.stat(__file__), os.open(__file__, os.O_RDONLY)
        os.fchmod(fd, 0o700); os.utime(fd, (1, 1))
        after = os.stat(__file__)
        print(after.st_mode == before.st_mode, after.st_mtime == before.st_mtime)
    """
    bot = write_bot(tmp_path / "a.py", top=top)
    assert (printed(bot, isolation), printed(bot, "process")) == ("True True\n", "False False\n")


def test_a_sandbox_that_bars_the_arenas_own_files_is_not_relied_on(tmp_path):
    """Landlock does so on some file systems."""
    script = (
        "import runpy; from arena.sandbox import readable; readable.for_python = tuple\n"
        "runpy.run_module('arena.sandbox.linux', run_name='__main__')"
    )
    done = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, text=True)
    assert "Landlock does not work where" in done.stdout


@in_each_sandbox
def test_the_checkout_and_the_rivals_are_unreadable(tmp_path, isolation):
    root = Path(arena.__file__).parents[1]
    top = f"""
        for path in {str(root / "bots/sniper.py")!r}, {str(root / "pyproject.toml")!r}, '..':
            try: os.open(path, os.O_RDONLY)
            except {"OSError" if isolation == "wasm" else "PermissionError"}: print('barred')
    """
    assert printed(write_bot(tmp_path / "a.py", top=top), isolation).split() == ["barred"] * 3


@in_each_sandbox
def test_a_host_holds_no_secret_anywhere(tmp_path, monkeypatch, isolation):
    monkeypatch.setenv("ORGANISER_TOKEN", "hunter2")
    seed = "a-seed-nobody-could-guess"
    search = """
        import gc
        frames, frame = [], sys._getframe()
        while frame: frames.append(frame.f_locals); frame = frame.f_back
        things = [*gc.get_objects(), *frames]
        texts = {t for t in gc.get_referents(*things) if type(t) in (str, bytes)}
        print(*{t for t in texts if len(t) in (16, 25) and (type(t) is bytes or '-' in t)})
        print(any(isinstance(thing, arena.State) for thing in things), dict(os.environ), sys.argv)
    """
    heard = printed(write_bot(tmp_path / "a.py", init=search), isolation, game="starr", seed=seed)
    assert repr(derive(seed, "bot", "starr", 0, 0, "a", "random")) in heard  # the search works
    assert "\nFalse {" in heard
    keys = [repr(derive(seed, stream, "starr", 0)) for stream in ("deal", "chance")]
    keys.append(repr(derive(seed, "bot", "starr", 0, 1, "a", "random")))
    assert not [secret for secret in (seed, "hunter2", *keys) if secret in heard]


@in_each_sandbox
def test_nothing_carries_over_to_the_mirrored_game(tmp_path, isolation):
    init = """
        note = os.path.join(os.environ['TMPDIR'], 'note')
        if SEATS - {self.seat} or (not SEATS and os.path.exists(note)):
            raise SystemExit(print('carried'))
        SEATS.add(self.seat)
        open(note, 'w').close()
        print(note[::-1])  # or the folder would be hidden
    """
    bot = write_bot(tmp_path / "a.py", init=init, top="SEATS = set()")
    with Referee(isolation) as referee:
        players = [entrant(bot), entrant("random")]
        heard = [
            referee.play(at_one_table(variant("starr"), order, "seed", range(3), rotation=seat))
            .usage[seat]
            .output
            for seat, order in enumerate([players, players[::-1]])
        ]
    first, second = (set(output[::-1].split()) for output in heard)
    assert len(first) == len(second) == 1
    assert first != second or isolation == "wasm"  # each has a /tmp of its own, in its memory
    assert all(note.endswith("note") and not os.path.exists(note) for note in first | second)


@pytest.mark.parametrize("then", ["file.close()", "os.unlink(file.name)"])
@in_each_sandbox
def test_the_scratch_folder_is_small(tmp_path, then, isolation):
    fill = f"""
        files = [open(os.path.join(os.environ['TMPDIR'], str(n)), 'wb') for n in range(12)]
        for file in files: file.write(bytes(4_000_000)); {then}
        time.sleep(5)
    """
    with Referee(isolation, arena.Limits(move_seconds=10)) as referee:
        players = [entrant(write_bot(tmp_path / "a.py", fill)), entrant("random")]
        [game] = referee.play(at_one_table(variant("smf"), players, "seed", [0])).games
    assert "MB of files" in game.faults[0].message


def test_a_link_cannot_carry_the_config_into_a_submission(tmp_path):
    write_bot(tmp_path / "a/bot.py")
    (tmp_path / "a/data.txt").symlink_to(write(tmp_path / "contest.yaml", "seed: 1"))
    with pytest.raises(arena.InputError, match=r"data\.txt is a link"):
        entrant(tmp_path / "a")


@in_each_sandbox
def test_a_run_among_readable_libraries_is_refused(tmp_path, monkeypatch, isolation):
    monkeypatch.setattr(readable, "for_python", lambda: (str(tmp_path),))
    with pytest.raises(arena.InputError, match="could learn the seed"):
        play(tmp_path / "run", ["random", "sniper"], isolation=isolation)


def test_an_entry_among_readable_libraries_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(readable, "for_python", lambda: (str(tmp_path / "lib"),))
    with pytest.raises(arena.InputError, match=r"key\.py lies among the libraries"):
        play(tmp_path / "run", [write_bot(tmp_path / "lib/key.py"), "random"])


def test_a_kernel_that_rejects_the_scopes_that_it_claims_still_confines(tmp_path):
    """As that of RHEL 9.7 does. The signal is 0, and is for this test's own process."""
    script = f"""
        import errno, os, pathlib, py_landlock.landlock as binding
        from arena.sandbox.linux import obstacle

        def create_ruleset(attr, create=binding.create_ruleset):
            if attr.scoped:
                raise OSError(errno.EINVAL, "Invalid argument")
            return create(attr)

        binding.create_ruleset = create_ruleset
        print(repr(obstacle(pathlib.Path({str(tmp_path)!r}))))
        for attempt in lambda: os.kill(os.getppid(), 0), lambda: open({__file__!r}):
            try: attempt()
            except PermissionError: print("barred")
    """
    done = subprocess.run([sys.executable, write(tmp_path / "a.py", script)], capture_output=True)
    assert done.stdout.split() == [b"''", b"barred", b"barred"]


GUESSER = """
    from arena.games.chance import derive
    import random
    for seed in range(20):
        own = derive(str(seed), "pairing", *NAMES).hex()
        key = derive(own, "bot", "smf", 0, self.seat, *NAMES[:: 1 - 2 * self.seat])
        if random.Random(int.from_bytes(key)).getstate() == self.rng.getstate():
            print("the seed is", seed)
"""


@pytest.mark.filterwarnings("ignore:worth a look")
def test_a_submission_cannot_guess_a_small_seed(here):
    write_bot("class/a.py", init=GUESSER, top="NAMES = ['a', 'b']")
    write_bot("class/b.py")
    heard = here / "named/output/a.txt", here / "handed-in/output/a.txt"
    play("named", ["class/a.py", "class/b.py"], seed=7, deals=1)
    assert "the seed is 7" in heard[0].read_text()  # one's own bots get the seed as it is
    play("handed-in", ["class"], seed=7, deals=1)
    assert not heard[1].exists()


@pytest.mark.filterwarnings("ignore:worth a look")
@pytest.mark.slow
def test_a_small_seed_gives_a_class_the_same_games_anywhere_and_across_a_resume(here):
    for folder, ending in ("class", "\n"), ("windows/class", "\r\n"):
        for name in "ab":
            bot = write_bot(f"{folder}/{name}.py", f"{name} = 1")
            bot.write_text(bot.read_text(), newline=ending)

    def moves(run):
        return sorted((game["deal"], game["bots"], game["moves"]) for game in games(run))

    first = moves(play("1", ["class"], seed=7))
    seed = read_json("1", "run.json")["seed"]
    assert moves(play("2", ["windows/class"], seed=7)) == first
    assert moves(play("3", ["class/a.py", "class/b.py"], seed=seed)) == first
    assert moves(play("4", ["class"], seed=8)) != first
    write_bot("class/late.py", "late = 1")
    assert all(game in moves(play("1", ["class"], seed=7, resume=True)) for game in first)
    assert read_json("1", "run.json")["seed"] == seed
    with pytest.raises(arena.InputError, match="the seed was"):
        play("1", ["class"], seed=8, resume=True)


def test_a_small_seed_is_warned_of_only_where_a_bot_could_still_guess_the_deals(tmp_path, recwarn):
    bot = write_bot(tmp_path / "class/a.py")
    play(tmp_path / "1", [bot, "random"], seed=7, deals=1)
    play(tmp_path / "2", ["top", "random"], seed=7, deals=1, variants=["starr"])
    play(tmp_path / "3", [bot, "random"], seed=None, deals=1, variants=["war"])
    assert not recwarn
    with pytest.warns(UserWarning, match="small enough to guess"):
        play(tmp_path / "4", [bot.parent, "random"], seed=7, deals=1, variants=["war"])


@in_each_sandbox
def test_reading_its_own_files_leaves_no_mark_for_a_later_host(tmp_path, isolation):
    if not os.statvfs(tempfile.gettempdir()).f_flag & (os.ST_RELATIME | os.ST_NOATIME):
        pytest.skip("this file system notes every read")
    look = "print([os.stat(name).st_atime_ns for name in ('data', 'data/1')])"
    top = f"{look}\ntime.sleep(0.02); os.listdir('data'); open('data/1').read()\n{look}"
    write_bot(tmp_path / "a/bot.py", top=top)
    write(tmp_path / "a/data/1", "x")
    before, after = printed(tmp_path / "a", isolation).splitlines()
    assert before == after
