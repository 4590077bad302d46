"""What only the wasm sandbox has. test_sandbox.py and test_faults.py run in it too.

Every target is a file, process or server of the test's own.
"""

import json
import os
import select
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from seated import at_one_table
from support import (
    ARENA,
    entrant,
    invoke,
    lines,
    needs_sandbox,
    needs_wasm,
    play,
    read_json,
    variant,
    write,
    write_bot,
)

import arena
from arena.engine.referee import Referee
from arena.sandbox import wasm_runtime
from arena.sandbox.wasm import WasmSpawner

pytestmark = needs_wasm

IN_JAVASCRIPT = """
import ctypes
def javascript(source):
    run = ctypes.CDLL(None).emscripten_run_script_string
    run.restype = ctypes.c_char_p
    return run(source.encode()).decode()
"""
BARRED = {
    "read": "Deno.readTextFileSync(SECRET)",
    "stat": "Deno.statSync(SECRET)",
    "rivals": "[...Deno.readDirSync(JOB.folders['/entry'] + '/..')]",
    "write": "Deno.writeTextFileSync(SECRET + '.new', '')",
    "own-folder": "Deno.writeTextFileSync(JOB.folders['/entry'] + '/note', '')",
    "beside-the-mark": "Deno.writeTextFileSync(JOB.mark + '.new', '')",
    "permission": "Deno.permissions.requestSync({name: 'read'}).state === 'granted' || refused",
    "import": "await import(SECRET_URL, {with: {type: 'json'}})",
    "worker": "await inWorker(`import '${SECRET_URL}' with {type: 'json'}; postMessage(1)`)",
    "node-read": "(await import('node:fs')).readFileSync(SECRET)",
    "node-sqlite": "new (await import('node:sqlite')).DatabaseSync(SECRET + '.db')",
    "storage": "localStorage.setItem('note', 'x')",
    "environment": "Deno.env.get('HOME')",
    "system": "Deno.hostname()",
    "tcp": "(await Deno.connect({hostname: '127.0.0.1', port: PORT})).close()",
    "listen": "Deno.listen({hostname: '127.0.0.1', port: 0}).close()",
    "fetch": "await fetch(`http://127.0.0.1:${PORT}`, {signal: AbortSignal.timeout(9000)})",
    "remote-import": "await import(`http://127.0.0.1:${PORT}/a.js`)",
    "run": "new Deno.Command(PYTHON, {args: ['-S', '-c', '']}).outputSync()",
    "signal": "Deno.kill(PID, 'SIGCONT')",
    "library": "Deno.dlopen('libc.so.6', {})",
}
ALLOWED = {
    "own-file": "Deno.readTextFileSync(JOB.folders['/entry'] + '/a.py')",
    "own-worker": "await inWorker('postMessage(1)')",
}
# The bot takes Deno's exit away and lets its host end, so that what it awaits gets to run.
ATTEMPTS = """
const JOB = JSON.parse(Deno.args[0]);
const inWorker = (source) => new Promise((resolve, reject) => {
  const worker = new Worker(`data:text/javascript,${source}`, {type: 'module'});
  worker.onmessage = resolve;
  worker.onerror = (event) => { event.preventDefault(); reject(event.message); };
});
const REFUSAL = /Requires \\w+ access|--no-remote|refused|NotADirectory/;
const exit = Deno.exit;
Deno.exit = () => {};
console.error = () => { throw 'unwind'; };
addEventListener('error', (event) => event.preventDefault());
addEventListener('unhandledrejection', (event) => event.preventDefault());
(async () => {
  const worked = [];
  for (const [name, code] of Object.entries(CODE)) {
    try { await eval(`(async () => ${code})()`); worked.push(name); }
    catch (error) { if (!REFUSAL.test(error)) worked.push(`${name}:${error}`); }
  }
  Deno.stderr.writeSync(new TextEncoder().encode(`worked: ${worked.join(' ')}`));
  exit(1);
})();
"""


def sit(bot, deals=1, **limits):
    with Referee("wasm", arena.Limits(**limits)) as referee:
        players = [entrant(bot), entrant("random")]
        return referee.play(at_one_table(variant("smf-small"), players, "seed", range(deals)))


@pytest.mark.slow
def test_a_bot_that_reaches_javascript_is_still_confined(tmp_path):
    secret = write(tmp_path / "contest/config.json", "1")
    with socket.create_server(("127.0.0.1", 0)) as server:
        names = {
            "SECRET": str(secret),
            "SECRET_URL": secret.as_uri(),
            "PORT": server.getsockname()[1],
            "PYTHON": sys.executable,
            "PID": os.getpid(),
            "CODE": BARRED | ALLOWED,
        }
        script = "".join(f"const {k} = {json.dumps(v)};" for k, v in names.items()) + ATTEMPTS
        top = f"{IN_JAVASCRIPT}javascript({script + 'throw 0'!r})"
        [game] = sit(write_bot(tmp_path / "a.py", top=top)).games
        assert not select.select([server], [], [], 0)[0]
    assert game.faults[0].message.partition("worked: ")[2].split() == list(ALLOWED)
    assert os.listdir(secret.parent) == [secret.name]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "limit"),
    [
        ("for (let n = 0; n < 2e11; n++);", "move_seconds"),
        ("Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 60000)", "move_seconds"),
        ("globalThis.hoard = new Uint8Array(4e8).fill(1); for (let n = 0; n < 2e11; n++);", "_mb"),
    ],
)
def test_the_limits_hold_in_javascript(tmp_path, script, limit):
    bot = write_bot(tmp_path / "a.py", f"javascript({script!r})", top=IN_JAVASCRIPT)
    [game] = sit(bot, move_seconds=5 if limit == "_mb" else 0.02, memory_mb=50).games
    assert limit in game.faults[0].message


@pytest.mark.slow
@needs_sandbox
@pytest.mark.filterwarnings("ignore:worth a look")
def test_it_plays_the_games_of_the_linux_sandbox(here):
    choose = """
        weights = np.load("weights.npy")[: len(view.legal)] * np.random.random(len(view.legal))
        if (self.seat, view.round) == (1, 4): helper.fail()
        return view.legal[int(weights.argmax())]
    """
    top = "import numpy as np, helper, cloudpickle"
    write_bot("a/bot.py", choose, top=top)
    write("a/helper.py", "def fail(): 1 / 0")
    pytest.importorskip("numpy").save("a/weights.npy", range(1, 99))
    in_a_set = write_bot("b.py", "return {f'{move}, in a set' for move in view.legal}.pop()[:-10]")
    config = {"variants": ["smf-small"], "deals": 2, "workers": 2}
    linux, wasm = (play(i, ["a", in_a_set], isolation=i, **config) for i in ("sandbox", "wasm"))
    assert lines(wasm) == lines(linux) and "helper.py:1" in "".join(lines(wasm))
    recorded = [read_json(run, "run.json")["time_allowance"] for run in (linux, wasm)]
    assert recorded == [1, wasm_runtime.ALLOWANCE]


@pytest.mark.slow
def test_a_bots_clocks_run_slowly_and_run_out_before_its_limits(tmp_path):
    choose = """
        if view.round == 1:
            began, real = time.perf_counter(), int(javascript("+new Date"))
            while self.move_seconds_left() > 0: pass
            print(time.perf_counter() - began, int(javascript("+new Date")) - real)
    """
    played = sit(write_bot(tmp_path / "a.py", choose, top=IN_JAVASCRIPT), move_seconds=0.2)
    own, real = map(float, played.usage[0].output.split()[:2])
    assert not played.games[0].faults
    assert real / 1000 / own == pytest.approx(wasm_runtime.CLOCK_RATE, rel=0.5)


WITHOUT_LANDLOCK = """
    import errno, os, sys
    from seccompy import Action, Filter

    calls = Filter(default=Action.ALLOW)
    calls.errno("landlock_create_ruleset", errno.ENOSYS)
    calls.load()
    os.execv(sys.argv[1], sys.argv[1:])
"""


@pytest.mark.slow
@needs_sandbox
def test_without_landlock_a_class_plays_in_it_and_what_cannot_gets_no_mark(here):
    write_bot("class/ann.py", top=f"assert not os.path.exists({str(here)!r})")
    write_bot("class/bob.py", "__import__('threading').Thread(target=int).start()")
    write_bot("class/cai.py", top="import psutil")
    write("class/dee/bot.yaml", "command: [node, main.js]")
    write_bot("class/eve.py", top="import nothing_of_the_kind")
    write("roster.csv", "id,name\n1,ann\n2,bob\n3,cai\n4,dee\n5,eve")
    write("c.yaml", "variants: smf-small\ndeals: 1\nbots: [class, random]\nroster: roster.csv")
    hidden = [sys.executable, write("hide.py", WITHOUT_LANDLOCK), *ARENA]
    subprocess.run([*hidden, "run", "c.yaml", "--out", "run", "--workers", "2"], check=True)
    run = read_json("run", "run.json")
    assert run["isolation"] == "wasm" and len(lines("run")) == 2
    causes = {out["bot"]: out["cause"] for out in run["left_out"]}
    assert "starts a thread" in causes["bob"] and "bob.py:4" in causes["bob"]
    assert "package psutil" in causes["cai"] and "outside program" in causes["dee"]
    grades = json.loads(invoke("grades", "run", "--format", "json").stdout)
    marks = {row["name"]: row["points"] for row in grades}
    assert [name for name in marks if marks[name] is None] == ["bob", "cai", "dee"]
    assert marks["eve"] == 0


@pytest.mark.slow
def test_a_need_that_shows_only_after_the_probe_costs_no_mark(here):
    late = "if view.round == 1 and self.rng.random() < 0.03: Thread(target=int).start()"
    write_bot("class/ann.py")
    write_bot("class/bob.py", late, top="from threading import Thread")
    with pytest.warns(match="bob forfeits some games, and will get no mark: .*starts a thread"):
        play("run", ["class"], variants=["smf-small"], deals=40, isolation="wasm")
    ann, bob = json.loads(invoke("grades", "run", "--format", "json").stdout)
    assert (ann["status"], bob["status"], bob["points"]) == ("played", "unsettled", None)


@pytest.mark.slow
def test_a_need_that_shows_only_against_a_milestones_target_costs_no_mark(here):
    late = "if view.round == 1 and self.rng.random() < 0.03: Thread(target=int).start()"
    write_bot("class/ann.py")
    write_bot("class/bob.py", late, top="from threading import Thread")
    milestones = [{"beat": "random", "score": 0.95, "points": 4}]
    options = {"variants": ["smf-small"], "deals": 1, "isolation": "wasm"}
    run = play("run", ["class"], milestones=milestones, **options)
    assert not any(game.faults for game in run.games())
    marks = json.loads(invoke("grades", "run", "--format", "json").stdout)
    assert [(mark["status"], mark["points"]) for mark in marks] == [
        ("played", 0),
        ("unsettled", None),
    ]
    assert invoke("verify", "run").exit_code == 0


@pytest.mark.slow
@needs_sandbox
def test_it_plays_the_matches_of_the_linux_sandbox(here):
    choose = """
        moves = self.match_memory["moves"] = self.match_memory.get("moves", 0) + 1
        return view.legal[moves % len(view.legal)]
    """
    bots, variants = [write_bot("a.py", choose), "random"], [{"game": "smf", "match": 3}]
    linux, wasm = (play(i, bots, variants=variants, isolation=i) for i in ("sandbox", "wasm"))
    assert lines(wasm) == lines(linux) and len(lines(wasm)) == 6


@pytest.mark.slow
@pytest.mark.parametrize("hoard", ["bytearray(80 << 20)", "[[n] for n in range(3_000_000)]"])
def test_memory_mb_holds_and_all_of_it_can_be_used(tmp_path, hoard):
    bot = write_bot(tmp_path / "a.py", f"if view.round == 1: self.hoard = {hoard}")
    [over], [within] = (sit(bot, memory_mb=most).games for most in (50, 200))
    assert [(f.kind, f.message) for f in over.faults] == [
        ("memory", "used more than 50 MB (memory_mb)")
    ]
    assert not within.faults


@pytest.fixture
def started(monkeypatch):
    """For each host that this process starts, how many were then alive."""
    hosts, alive, start = [], [], WasmSpawner.start

    def counted(*given):
        hosts.append(start(*given))
        alive.append(sum(psutil.pid_exists(host.pid) for host in hosts))
        return hosts[-1]

    monkeypatch.setattr(WasmSpawner, "start", counted)
    return alive


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:worth a look")
def test_a_small_machine_gets_only_the_hosts_that_fit(here, started, monkeypatch):
    memory = psutil.virtual_memory()._replace(total=1 << 30, available=1 << 30)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    for number in range(5):
        write_bot(f"class/{number}.py", f"return view.legal[{number} % len(view.legal)]")
    run = play("run", ["class"], variants=["smf-small"], deals=1, isolation="wasm", workers=2)
    assert len(lines(run)) == 20
    assert max(started) <= wasm_runtime.hosts_that_fit() == 8


@pytest.mark.slow
def test_idle_hosts_make_way_when_memory_is_short(here, started, monkeypatch):
    memory = psutil.virtual_memory()._replace(available=0)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    with Referee("wasm") as referee:
        for name in "abc":
            referee.describe(entrant(write_bot(f"{name}.py", top=f"# {name}")), [variant("smf")])
    assert started == [1, 1, 1]


@pytest.mark.slow
@pytest.mark.parametrize(("deals", "workers"), [(2, 1), (100_000, 2)])
def test_only_a_long_run_has_each_worker_start_hosts_of_its_own(here, deals, workers):
    write_bot("a.py")
    write("c.yaml", f"variants: smf-small\ndeals: {deals}\nbots: [a.py, random]\nisolation: wasm")
    forecast = invoke("run", "c.yaml", "--workers", "2", "--dry-run", "--format", "json")
    assert json.loads(forecast.stdout)["workers"] == workers


@pytest.mark.slow
def test_on_a_terminal_the_first_use_shows_its_progress_and_plays(here):
    pty = pytest.importorskip("pty")
    screen, terminal = pty.openpty()
    write("c.yaml", "variants: smf-small\ndeals: 1\nbots: [random, highest]\nisolation: wasm")
    variables = os.environ | {"XDG_CACHE_HOME": str(here / "cache"), "TERM": "xterm"}
    run, shown = subprocess.Popen([*ARENA, "run", "c.yaml"], stderr=terminal, env=variables), b""
    os.close(terminal)
    with open(screen, "rb", 0) as output, suppress(OSError):  # that is how a terminal ends
        while select.select([output], [], [], 120)[0] and (more := output.read(9999)):
            shown += more
    try:
        assert run.wait(10) == 0
    finally:
        run.kill()
    assert b"Fetching Python for the sandbox" in shown and b"Preparing the sandbox" in shown


@pytest.fixture
def new_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda *_, **__: tmp_path)
    return tmp_path


def test_offline_it_says_what_to_do_and_keeps_nothing(new_cache, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("NPM_CONFIG_REGISTRY", f"http://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(arena.ArenaError, match=r"Connect to the internet.*Or copy the folder"):
            wasm_runtime.Runtime().prepare()
    assert not wasm_runtime.Runtime().files.exists()


@pytest.mark.slow
@pytest.mark.parametrize("pins", ["_PYODIDE_FILES", "_WHEELS"])
def test_a_download_with_another_hash_is_refused(new_cache, monkeypatch, pins):
    pinned = getattr(wasm_runtime, pins)
    monkeypatch.setitem(pinned, next(iter(pinned)), "0" * 64)
    with pytest.raises(arena.ArenaError, match=r"is not that of|Expected sha256 0000"):
        wasm_runtime.Runtime().prepare()
    assert not list(Path(new_cache).glob("wasm-*[0-9a-f]"))
