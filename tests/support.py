"""What the tests of whole runs share."""

import json
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import psutil
import pytest

import arena
from arena.config.catalog import Catalog
from arena.config.plan import entrant_from, variant_from
from arena.results.replay import set_up, turns
from arena.sandbox import choice, wasm_runtime
from arena.sandbox.choice import sandbox_unavailable

ROOT = Path(__file__).parents[1]
ARENA = [sys.executable, "-P", "-m", "arena"]

needs_sandbox = pytest.mark.skipif(bool(sandbox_unavailable()), reason="this system has no sandbox")
needs_wasm = pytest.mark.skipif(not wasm_runtime.is_installed(), reason="it needs the wasm extra")
SANDBOXES = [
    pytest.param("sandbox", marks=needs_sandbox),
    pytest.param("wasm", marks=[needs_wasm, pytest.mark.slow]),
]
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc or sends signals")


def hide_sandboxes(monkeypatch):
    monkeypatch.setattr(choice, "sandbox_unavailable", lambda: "it needs Linux")
    monkeypatch.setattr(wasm_runtime, "is_installed", lambda: False)


def write(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
    return path


def write_bot(path, choose="", *, top="", init="pass"):
    """A drop-in that runs `choose`, which starts on line 4, and then plays as `random` does."""

    def indented(code):
        return textwrap.indent(textwrap.dedent(code).strip("\n") or "pass", " " * 8)

    return write(
        path,
        "import os, sys, time, arena\n"
        "class MyBot(arena.Bot):\n"
        f"    def choose(self, view):\n{indented(choose)}\n"
        "        return self.rng.choice(view.legal)\n"
        f"    def __init__(self):\n{indented(init)}\n"
        f"{textwrap.dedent(top)}\n",
    )


def entrant(name_or_path):
    return entrant_from(Catalog(), str(name_or_path))


def variant(name, *rules):
    return variant_from(Catalog(), name, rules)


def play(out, bots, *, variants=("smf",), workers=1, resume=False, **config):
    """A seeded run from a dict."""
    config = {"seed": 2**100, "deals": 3, "variants": list(variants), "bots": bots, **config}
    return arena.run(config, out=out, workers=workers, resume=resume)


def lines(run):
    return sorted(Path(run, "games.jsonl").read_text(encoding="utf-8").splitlines())


def games(run):
    return [json.loads(line) for line in lines(run)]


def read_json(run, name):
    return json.loads(Path(run, name).read_text(encoding="utf-8"))


def command(*arguments, **options):
    """The real command, in a process of its own."""
    return subprocess.run(
        [*ARENA, *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        timeout=300,
        **options,
    )


def invoke(*arguments):
    """The command, in this process."""
    from typer.testing import CliRunner

    from arena.cli import app

    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def story(rules, seed, game):
    """Every scene of a logged game, from the rules alone."""
    _, state = set_up(rules, seed, game.variant, game.deal, record=True)
    list(turns(state, game))
    return state.story
