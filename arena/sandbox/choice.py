"""Which isolation this machine can give, who may run in it, and what starts its processes."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from functools import cache

from arena.config.plugins import Entrant
from arena.errors import InputError
from arena.sandbox import wasm_runtime
from arena.sandbox.process import Launcher, environment, python_command
from arena.sandbox.reaper import DETACHED

CONFINED = "sandbox", "wasm"
"""The isolations that are safe for strangers' code."""
SANDBOX_ADVICE = 'add the wasm sandbox (in a clone of the arena, pip install ".[wasm]")'


@cache
def sandbox_unavailable() -> str:
    """Why Linux's sandbox is missing; empty if it is not. It is found out by trying."""
    if sys.platform != "linux":
        return "it needs Linux"
    with tempfile.TemporaryDirectory(prefix="arena-") as scratch:
        command = python_command("arena.sandbox.linux", os.path.realpath(scratch))
        done = subprocess.run(command, capture_output=True, env=environment(), **DETACHED)
    if done.returncode:
        return f"a confined process failed: {done.stderr.decode(errors='replace')[-200:].strip()}"
    return str(done.stdout.decode(errors="replace"))


def choose_isolation(asked: str | None, *, obstacle: str | None = None) -> str:
    """The isolation to use. `obstacle` is `sandbox_unavailable()` where the games are played.

    Where that is not one of `CONFINED`, each bot must still pass `require_may_run`.
    """
    if asked not in (None, "sandbox"):
        return str(asked)
    obstacle = sandbox_unavailable() if obstacle is None else obstacle
    if obstacle and asked:
        raise InputError(
            f"isolation 'sandbox' was asked for, but there is none ({obstacle}): ask for 'wasm', "
            "which confines bots on any system"
        )
    if not obstacle:
        return "sandbox"
    return "wasm" if wasm_runtime.is_installed() else "process"


def choose_sandbox(asked: str | None) -> str:
    """One of `CONFINED`, whatever was asked for: a league never does without."""
    return "wasm" if asked == "wasm" or sandbox_unavailable() else "sandbox"


def require_may_run(
    bots: Iterable[Entrant], asked: str | None, *, obstacle: str | None = None
) -> None:
    """Refuse strangers' code where there is no sandbox, unless the user `asked` to do without."""
    strangers = list(dict.fromkeys(bot.source for bot in bots if bot.is_handed_in))
    if not strangers or asked not in (None, "sandbox") or wasm_runtime.is_installed():
        return
    if obstacle := sandbox_unavailable() if obstacle is None else obstacle:
        others = f" and {len(strangers) - 1:,} more" if strangers[1:] else ""
        raise InputError(
            f"{strangers[0]}{others} may be other people's code, and there is no sandbox to run "
            f"it in ({obstacle}): {SANDBOX_ADVICE}, or, if you trust it with all your files, add "
            '--isolation process (in Python, isolation="process")'
        )


def allowance_of(isolation: str) -> int:
    """How many real seconds count as one of a bot's."""
    return wasm_runtime.ALLOWANCE if isolation == "wasm" else 1


def new_wasm_launcher() -> Launcher:
    from arena.sandbox.wasm import WasmSpawner  # it is slow to import

    return WasmSpawner()


def new_launcher() -> Launcher:
    """What starts processes of this Python, and outside programs."""
    if sys.platform == "linux":
        from arena.sandbox.forked import ForkServer

        return ForkServer()
    from arena.sandbox.spawned import Spawner

    return Spawner()
