"""Bots' processes on any system: each a new interpreter, with threads to mind its pipes."""

import os
import queue
import select
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO

import psutil

from arena.sandbox.messages import MARK_BYTES, MARK_FILE
from arena.sandbox.process import (
    PIPE_BYTES,
    Launch,
    Output,
    Reading,
    environment,
    has_running_thread,
    own_variables,
    python_command,
)
from arena.sandbox.reaper import DETACHED, kill_tree, remove

_OPEN_FILES = 4096


class Spawner:
    """A `Launcher` that starts each process afresh, and has `reaper.py` clean up after it."""

    def __init__(self) -> None:
        if sys.platform != "win32":
            import resource

            # Each process takes three files, and macOS starts with room for 256.
            now, most = resource.getrlimit(resource.RLIMIT_NOFILE)
            wanted = _OPEN_FILES if most == resource.RLIM_INFINITY else min(_OPEN_FILES, most)
            if 0 <= now < wanted:
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))
        self.folder = os.path.realpath(tempfile.mkdtemp(prefix="arena-"))
        self._reaper = subprocess.Popen(
            python_command("arena.sandbox.reaper", self.folder),
            stdin=subprocess.PIPE,
            bufsize=0,
            env=environment(),
            **DETACHED,
        )

    def start(self, launch: Launch) -> "SpawnedProcess":
        return SpawnedProcess(self, launch)

    def tell_reaper(self, change: str) -> None:
        assert self._reaper.stdin is not None
        self._reaper.stdin.write(f"{change}\n".encode())

    def close(self) -> None:
        self._reaper.communicate()


class SpawnedProcess:
    """A `Process` that is a child of the referee's."""

    def __init__(self, spawner: Spawner, launch: Launch) -> None:
        self._spawner = spawner
        self.scratch = tempfile.mkdtemp(prefix="scratch-", dir=spawner.folder)
        self._mark = Path(self.scratch, MARK_FILE)
        self._mark.write_bytes(bytes(MARK_BYTES))
        command, variables = self._command(launch)
        self._child = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            cwd=os.fsdecode(launch.folder) or self.scratch,
            env=variables | own_variables(launch, self.scratch),
            **DETACHED,
        )
        self.pid = self._child.pid
        spawner.tell_reaper(f"+{self.pid}")
        self.output = Output()
        self._handles: list[psutil.Process] = []
        self._heard = self._found_all = False
        self._pipes = self._open_pipes()
        self._printer = _in_thread(lambda: _pump(self._child.stderr, self._printed))

    def _command(self, launch: Launch) -> tuple[list[str], dict[str, str]]:
        """What to run, and its environment."""
        host = python_command("arena.sandbox.spawned", str(self._mark))
        return list(map(os.fsdecode, launch.command or ())) or host, environment()

    def _printed(self, data: bytes) -> None:
        self.output.add(data)

    def _open_pipes(self) -> "ThreadedPipes | PolledPipes":
        return ThreadedPipes(self._child)

    def ask(self, data: bytes, timeout: float) -> bytes | None:
        self._pipes.send(data)
        return self.receive(timeout)

    def receive(self, timeout: float) -> bytes | None:
        reply = self._pipes.receive(timeout)
        self._heard |= reply is not None
        return reply

    def drain(self) -> None:
        time.sleep(0.005)  # a thread reads it as it comes

    def has_read(self) -> bool:
        return False

    def mark(self) -> int:
        with suppress(OSError), self._mark.open("rb") as file:
            return int.from_bytes(file.read(MARK_BYTES), sys.byteorder)
        return 0

    def measure(self) -> Reading | None:
        cpu, memory, running = 0.0, 0, False
        try:
            # In a Windows environment, python.exe only launches the real one.
            if not self._handles or (sys.platform == "win32" and not self._found_all):
                main = psutil.Process(self.pid)
                self._handles = [main, *(main.children() if sys.platform == "win32" else ())]
            for handle in self._handles:
                with handle.oneshot():
                    times = handle.cpu_times()
                    cpu += times.user + times.system
                    memory += handle.memory_info().rss
                    running |= handle.status() == psutil.STATUS_RUNNING
                    if not running and sys.platform == "linux" and handle.num_threads() > 1:
                        running = has_running_thread(handle.pid)
        except (psutil.Error, OSError):
            return None
        self._found_all = self._heard
        return Reading(cpu, memory, running)

    def terminate(self) -> None:
        with suppress(psutil.Error):
            self._handles[-1].terminate()

    def run_on(self, cores: set[int]) -> None:
        pass

    def freeze(self) -> bool:
        return False

    def thaw(self) -> None:
        pass

    def stop(self, patience: float = 0) -> int | None:
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(patience)
        status = self._child.poll()
        if status is None:
            kill_tree(self.pid)
            self._child.wait()
        self._spawner.tell_reaper(f"-{self.pid}")
        self._pipes.close()
        self._printer.join(1)
        remove(self.scratch)
        return status


class ThreadedPipes:
    """A child's input and replies, each with a thread that may wait on it for ever."""

    def __init__(self, child: "subprocess.Popen[bytes]") -> None:
        self._unsent: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._replies: queue.Queue[bytes] = queue.Queue(maxsize=64)
        self._is_closed = False
        _in_thread(lambda: self._write(child.stdin))
        _in_thread(lambda: _pump(child.stdout, self._offer))

    def _write(self, pipe: IO[bytes] | None) -> None:
        assert pipe is not None
        with suppress(OSError), pipe:
            while data := self._unsent.get():
                while data:
                    data = data[pipe.write(data) :]

    def _offer(self, data: bytes) -> None:
        while not self._is_closed:
            with suppress(queue.Full):
                self._replies.put(data, timeout=0.1)
                break

    def send(self, data: bytes) -> None:
        self._unsent.put(data)

    def receive(self, timeout: float) -> bytes | None:
        try:
            return self._replies.get(timeout=timeout)
        except queue.Empty:
            return None

    def close(self) -> None:
        self._is_closed = True
        self._unsent.put(None)


class PolledPipes:
    """The same without threads, which cost as much as a message. Windows cannot poll a pipe."""

    def __init__(self, child: "subprocess.Popen[bytes]") -> None:
        assert child.stdin is not None and child.stdout is not None
        self._input, self._replies = child.stdin, child.stdout
        self._unsent = b""
        os.set_blocking(self._input.fileno(), False)

    def send(self, data: bytes) -> None:
        self._unsent += data
        with suppress(BrokenPipeError):
            self._unsent = self._unsent[self._input.write(self._unsent) or 0 :]

    def receive(self, timeout: float) -> bytes | None:
        poll = select.poll()
        poll.register(self._replies, select.POLLIN)
        if self._unsent:
            poll.register(self._input, select.POLLOUT)
        ready = dict(poll.poll(timeout * 1000))
        if self._input.fileno() in ready:
            self.send(b"")
        return self._replies.read(PIPE_BYTES) if self._replies.fileno() in ready else None

    def close(self) -> None:
        self._input.close()
        self._replies.close()


def _in_thread(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread


def _pump(pipe: IO[bytes] | None, deliver: Callable[[bytes], None]) -> None:
    assert pipe is not None
    with suppress(OSError), pipe:
        while data := pipe.read(PIPE_BYTES):
            deliver(data)
    deliver(b"")


if __name__ == "__main__":
    from arena.sandbox.host import serve

    serve(os.open(sys.argv[1], os.O_RDWR))
