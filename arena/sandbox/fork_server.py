"""A process that has seen no bot, seed or deal, and forks the hosts (Linux).

A fork takes a few milliseconds, against over a hundred for a new interpreter. When its socket
closes, for whatever reason, it kills every host and removes its folder.
"""

import gc

if __name__ == "__main__":
    gc.disable()  # until `main`: imports make no garbage, and a tenth of their time goes on looking

import ctypes
import importlib
import os
import resource
import signal
import socket
import sys
import tempfile
import time
from contextlib import suppress
from typing import NoReturn

import msgspec

from arena.config.plugins import package_paths
from arena.sandbox import host, linux, readable
from arena.sandbox.process import Launch, own_variables
from arena.sandbox.reaper import remove

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_MARK_FD = 3
_RUNTIME_MB = 512
"""A runtime such as Node reserves far more than it touches. The referee watches what it touches."""

_prctl = ctypes.CDLL(None).prctl


def main(control: socket.socket, folder: str) -> None:
    """Start a process for each `Launch`, and stop one for each number and patience."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    host.warm_up()
    linux.prepare()
    gc.freeze()
    gc.enable()
    decode = msgspec.msgpack.Decoder(Launch | tuple[int, float]).decode
    scratches: dict[int, str] = {}
    try:
        while True:
            message, fds, *_ = socket.recv_fds(control, 1 << 16, 4)
            if not message:
                break
            request = decode(message)
            if isinstance(request, Launch):
                scratch = tempfile.mkdtemp(prefix="scratch-", dir=folder)
                pid = _fork(request, fds, scratch)
                scratches[pid] = scratch
                reply: object = pid, os.fsencode(scratch)
            else:
                reply = _stop(*request)
                remove(scratches.pop(request[0]))
            control.send(msgspec.msgpack.encode(reply))
    except ConnectionError:
        pass
    finally:
        for pid in scratches:
            _stop(pid, 0)
        _kill_strays()
        remove(folder)


def _fork(launch: Launch, fds: list[int], scratch: str) -> int:
    if launch.uses_numpy:
        importlib.import_module("numpy.random")
    if launch.command and launch.sandbox:
        readable.for_runtimes()  # found once, for all
    gc.freeze()  # or a host's collector would copy every page that it shares with the fork server
    if not (pid := os.fork()):
        try:
            _become(launch, fds, scratch)
        except BaseException as error:
            print(f"could not start: {error}", file=sys.stderr)
        finally:
            os._exit(127)
    for fd in fds:
        os.close(fd)
    return pid


def _become(launch: Launch, fds: list[int], scratch: str) -> NoReturn:
    """In the new process: take its limits, confine it, and run the host or the program."""
    os.setpgid(0, 0)
    _prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL), 0, 0, 0)
    for target, fd in enumerate(fds):
        os.dup2(fd, target)
    os.closerange(_MARK_FD + (launch.command is None), 1 << 16)
    os.chdir(launch.folder or scratch)
    os.environ.update(own_variables(launch, scratch))
    tempfile.tempdir = None

    in_use = _data_bytes()
    # RLIMIT_AS would count address space that is only reserved, and kill Node and OpenBLAS.
    most = (launch.memory_mb << 20) + (_RUNTIME_MB << 20 if launch.command else in_use)
    linux.lower_limit(resource.RLIMIT_DATA, most)

    if launch.sandbox:
        own = [str(path) for name in launch.packages for path in package_paths(name)]
        program = os.fsdecode(launch.command[0]) if launch.command else None
        linux.confine([*own, os.fsdecode(launch.folder)], scratch, program)
    if launch.command:
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        os.execv(launch.command[0], launch.command)
    host.serve(_MARK_FD)


def _data_bytes() -> int:
    statm = os.open("/proc/self/statm", os.O_RDONLY)
    try:
        return int(os.read(statm, 256).split()[5]) * resource.getpagesize()
    finally:
        os.close(statm)


def _stop(pid: int, patience: float) -> int | None:
    """Kill a process. Returns its status if it ended by itself within `patience` seconds."""
    deadline = time.monotonic() + patience
    while not (ended := _has_ended(pid)) and time.monotonic() < deadline:
        time.sleep(0.001)  # not every Python has pidfd_open, to wait on
    os.kill(pid, signal.SIGKILL)
    with suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    return status if ended or status != -signal.SIGKILL else None


def _has_ended(pid: int) -> bool:
    """Whether it has ended. It is not reaped, so that its number stays its own."""
    return os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None


def _kill_strays() -> None:
    """Kill what unconfined bots have started, which this process inherits as a subreaper."""
    while True:
        try:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
        except ChildProcessError:
            return
        import psutil

        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                child.kill()
        time.sleep(0.005)


if __name__ == "__main__":
    _control = socket.socket(fileno=int(sys.argv[1]))
    main(_control, sys.argv[2])
    os._exit(0)
