"""With no sandbox, one's own bots play, and other people's only if one asks."""

import json
import shutil
from pathlib import Path

import pytest
from support import games, hide_sandboxes, invoke, needs_sandbox, play, read_json, write, write_bot

import arena

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

ONE = "--workers", 1


@pytest.fixture
def no_sandbox(monkeypatch):
    hide_sandboxes(monkeypatch)


@pytest.fixture
def ran(here):
    """The file that a class's bots leave when they run unconfined."""
    mark = f"try: open({str(here / 'ran')!r}, 'w').close()\nexcept OSError: pass"
    for path in "class/ann.py", "submissions/bob.py", "Cai_501_assignsubmission_file/bot.py":
        write_bot(path, top=mark)
    shutil.make_archive("bots/sent", "zip", "Cai_501_assignsubmission_file")
    shutil.copy("class/ann.py", "annlee_5015_77001_mine.py")
    write("roster.csv", "id,name\n1,ann")
    config = "variants: smf\ndeals: 1\nbots: "
    write("class.yaml", config + "[class, random]")
    write("roster.yaml", config + "[class/ann.py, random]\nroster: roster.csv")
    return here / "ran"


def as_another_user(monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(Path("their-state").resolve()))


def is_refusal(result):
    [line] = result.stderr.splitlines()
    return result.exit_code == 2 and ".[wasm]" in line and "--isolation process" in line


def test_ones_own_bots_and_the_shipped_ones_play_with_no_warning(here, no_sandbox):
    invoke("new", "mine")
    write_bot("old/other.py")
    write("c.yaml", "variants: smf\ndeals: 1\nbots: [bots/, old/other.py, random]")
    results = [
        invoke("duel", "mine", "random", "--budget", 2, *ONE),
        invoke("check", "bots", "--deals", 2),
        invoke("run", "c.yaml", "--out", "run", *ONE),
        invoke("run", "c.yaml", "--out", "run", "--resume", *ONE),
    ]
    game = next(game for game in games("run") if "random" not in game["bots"])
    results += [invoke("replay", "run", game["id"], "--rerun", bot) for bot in game["bots"]]
    for result in results:
        assert result.stdout and not any(word in result.stderr for word in ("error", "sandbox"))
    assert read_json("run", "run.json")["isolation"] == "process"


def test_ones_own_class_and_file_play_from_python(here, no_sandbox):
    class First(arena.Bot):
        def choose(self, view):
            return view.legal[0]

    mine = write_bot("mine.py")
    assert not arena.play("smf", [First, mine]).faults
    assert arena.check_bot(First, variants="smf", deals=2)[0].passed
    assert play("run", [First, mine], deals=1).standings.games == 2


@pytest.mark.parametrize(
    "line",
    [
        "run class.yaml --workers 1",
        "run class.yaml --workers 2",
        "run class.yaml --dry-run --workers 1",
        "run roster.yaml --workers 1",
        "check class --deals 2 --variant smf",
        "duel sent random --budget 1 --workers 1",
        "duel class#ann random --budget 1 --workers 1",
        "duel submissions/bob.py random --budget 1 --workers 1",
        "duel annlee_5015_77001_mine.py random --budget 1 --workers 1",
        "duel Cai_501_assignsubmission_file random --budget 1 --workers 1",
        "play smf --against bots/sent.zip",
        "study smf --bots bots/sent.zip --deals 2 --skill-deals 0",
    ],
)
def test_other_peoples_code_runs_only_when_the_user_asks(ran, no_sandbox, line):
    assert is_refusal(invoke(*line.split()))
    assert not ran.exists() and not Path("results").exists()
    invoke(*line.split(), "--isolation", "process")
    assert ran.exists()


@pytest.mark.parametrize(
    "line",
    [
        "exploit bots/sent.zip --games 8 --steps 0 --test-games 2",
        "tune mcts --param steps=1:2 --against class --workers 1",
    ],
)
def test_the_tools_refuse_it_too(ran, no_sandbox, line):
    assert is_refusal(invoke(*line.split())) and not ran.exists()


@pytest.mark.parametrize(
    "call",
    [
        lambda: arena.play("smf", ["bots/sent.zip", "random"]),
        lambda: arena.ask(
            "bots/sent.zip", arena.SmfRules().position("99TTJJ/QQKKAA,99TTJJQQKKAA/")
        ),
        lambda: arena.check_bot("class"),
        lambda: arena.run("class.yaml", workers=1),
    ],
)
def test_python_refuses_it_too(ran, no_sandbox, call):
    with pytest.raises(arena.InputError, match='isolation="process"'):
        call()
    assert not ran.exists()


def test_the_list_of_bots_does_not_load_a_zip(ran, no_sandbox):
    listed = {bot["name"]: bot for bot in json.loads(invoke("bots", "--format", "json").stdout)}
    assert "no sandbox" in listed["sent"]["error"] and not ran.exists()
    assert listed["random"]["about"]


def test_a_request_for_the_sandbox_is_refused_with_advice_that_works(here, no_sandbox):
    with pytest.raises(arena.InputError, match=r"it needs Linux.*ask for 'wasm'"):
        play("run", ["random", "sniper"], isolation="sandbox")


def test_what_was_asked_for_holds_for_a_resume_until_there_is_new_code(ran, no_sandbox):
    run = "run", "class.yaml", "--out", "run", *ONE
    invoke(*run, "--isolation", "process")
    assert invoke(*run, "--resume").exit_code == 0
    write_bot("class/late.py")
    assert is_refusal(invoke(*run, "--resume"))


def test_a_submission_in_ones_own_run_is_not_rerun_unasked(ran, no_sandbox):
    invoke("run", "class.yaml", "--out", "run", "--isolation", "process", *ONE)
    ran.unlink()
    rerun = "replay", "run", games("run")[0]["id"], "--rerun", "ann"
    assert is_refusal(invoke(*rerun)) and not ran.exists()
    assert invoke(*rerun, "--isolation", "process").exit_code == 0


def test_a_received_run_does_not_ask_for_the_user(ran, no_sandbox, monkeypatch):
    run = "run", "class.yaml", "--out", "run", *ONE
    invoke(*run, "--isolation", "process")
    ran.unlink()
    as_another_user(monkeypatch)
    rerun = "replay", "run", games("run")[0]["id"], "--rerun", "ann"
    assert is_refusal(invoke(*run, "--resume")) and is_refusal(invoke(*rerun))
    shutil.rmtree("class")
    assert is_refusal(invoke(*rerun))
    readers = ["review", "run", "--bot", "ann", "--decisions", 5], ["verify", "run"]
    assert [invoke(*words).exit_code for words in readers] == [0, 0]
    assert not ran.exists()


@needs_sandbox
def test_a_received_run_does_not_take_bots_out_of_the_sandbox(ran, monkeypatch):
    run = "run", "class.yaml", "--out", "run", *ONE
    invoke(*run, "--isolation", "process")
    ran.unlink()
    as_another_user(monkeypatch)
    refused = invoke(*run, "--resume")
    assert refused.exit_code == 2 and "--isolation process" in refused.stderr
    assert not ran.exists()
    assert invoke(*run, "--resume", "--isolation", "process").exit_code == 0


@pytest.mark.slow
@needs_sandbox
def test_a_cluster_lends_its_sandbox_but_not_to_this_machine(ran, no_sandbox, monkeypatch):
    distributed = pytest.importorskip("distributed")

    class First(arena.Bot):
        def choose(self, view):
            return view.legal[0]

    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=1, **options) as cluster:
        address = cluster.scheduler_address
        assert arena.run("class.yaml", cluster=address).standings.games == 2
        with pytest.raises(arena.ArenaError, match="no sandbox"):  # a class plays in this process
            arena.run({"variants": "smf", "bots": ["class", First], "deals": 1}, cluster=address)
        monkeypatch.setattr("arena.engine.cluster.Cluster.sandbox_obstacle", lambda _: "none")
        with pytest.raises(arena.InputError, match="no sandbox"):
            arena.run("class.yaml", cluster=address)
    assert not ran.exists()
