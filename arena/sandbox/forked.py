"""The referee's end of a fork server and of the processes that it forks (Linux)."""

import fcntl
import os
import resource
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import termios
import time
from contextlib import suppress
from typing import Any

import msgspec

from arena.compiled import compiled
from arena.errors import ArenaError
from arena.sandbox.messages import MARK_BYTES
from arena.sandbox.process import (
    PIPE_BYTES,
    Launch,
    Output,
    Reading,
    environment,
    has_running_thread,
    python_command,
)

_TICKS, _PAGE = os.sysconf("SC_CLK_TCK"), os.sysconf("SC_PAGE_SIZE")
_STATE, _USER_TIME, _SYSTEM_TIME, _THREADS, _PAGES = 0, 11, 12, 17, 21
"""The fields of /proc/PID/stat, counted from after the name."""
_FREEZING_SECONDS = 0.5
_SMALL = 464
"""Bytes enough for most replies, which Python has room for without asking the system."""


class ForkServer:
    """A `Launcher` that runs `fork_server.py`, and asks it to start and stop processes."""

    def __init__(self) -> None:
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)  # each process takes five
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        self.folder = os.path.realpath(tempfile.mkdtemp(prefix="arena-"))
        self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            # A group of its own keeps it alive, to clean up, when the runner's is killed. Linux
            # would take longer over each message to another session.
            self._process = subprocess.Popen(
                python_command("arena.sandbox.fork_server", str(theirs.fileno()), self.folder),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=environment(),
                cwd=self.folder,
                process_group=0,
            )
        self._in_step = True

    def ask(self, request: object, fds: tuple[int, ...] = ()) -> Any:
        reply = b""
        if self._in_step:  # a request that Ctrl-C cut short leaves a reply behind
            self._in_step = False
            with suppress(ConnectionError):
                socket.send_fds(self._control, [msgspec.msgpack.encode(request)], fds)
                reply = self._control.recv(1 << 16)
        if not reply:
            raise ArenaError("the process that starts the bots has died")
        self._in_step = True
        return msgspec.msgpack.decode(reply)

    def start(self, launch: Launch) -> "ForkedProcess":
        return compiled(ForkedProcess)(self, launch)

    def close(self) -> None:
        self._control.close()
        if self._process.wait():
            shutil.rmtree(self.folder, ignore_errors=True)


class ForkedProcess:
    """A `Process` that is a child of the fork server."""

    def __init__(self, server: ForkServer, launch: Launch) -> None:
        self._server = server
        its_input, self._input = os.pipe()
        self._replies, its_replies = os.pipe()
        self._printed, its_printed = os.pipe()
        with tempfile.TemporaryFile(dir=server.folder) as file:  # not every Python has memfd
            self._mark = os.dup(file.fileno())
        os.ftruncate(self._mark, MARK_BYTES)
        try:
            self.pid, scratch = server.ask(
                launch, (its_input, its_replies, its_printed, self._mark)
            )
        finally:
            for fd in its_input, its_replies, its_printed:
                os.close(fd)
        self.scratch = os.fsdecode(scratch)
        self.output = Output()
        self._unsent = b""
        self._stat = os.open(f"/proc/{self.pid}/stat", os.O_RDONLY)
        self._poll = select.poll()
        self._poll.register(self._replies, select.POLLIN)
        self._poll.register(self._printed, select.POLLIN)
        os.set_blocking(self._input, False)
        os.set_blocking(self._printed, False)

    def ask(self, data: bytes, timeout: float) -> bytes | None:
        self._send(self._unsent + data)
        reply = self._receive(timeout, _SMALL)
        if reply and len(reply) == _SMALL:  # or a host that has answered would seem to be asleep
            return reply + (self._receive(0, PIPE_BYTES) or b"")
        return reply

    def _send(self, data: bytes) -> None:
        try:
            sent = os.write(self._input, data)
        except BlockingIOError:
            sent = 0
        except BrokenPipeError:
            sent = len(data)
        if sent == len(data) and not self._unsent:
            return
        left = data[sent:]
        if left and not self._unsent:
            self._poll.register(self._input, select.POLLOUT)
        elif self._unsent and not left:
            self._poll.unregister(self._input)
        self._unsent = left

    def receive(self, timeout: float) -> bytes | None:
        return self._receive(timeout, PIPE_BYTES)

    def _receive(self, timeout: float, most: int) -> bytes | None:
        reply = None
        for fd, _ in self._poll.poll(timeout * 1000):
            if fd == self._replies:
                reply = os.read(fd, most)
            elif fd == self._input:
                self._send(self._unsent)
            elif data := os.read(fd, PIPE_BYTES):
                self.output.add(data)
            else:
                self._poll.unregister(fd)
        return reply

    def drain(self) -> None:
        with suppress(BlockingIOError):
            self.output.add(os.read(self._printed, PIPE_BYTES))

    def has_read(self) -> bool:
        waiting = fcntl.ioctl(self._input, termios.FIONREAD, bytes(4))
        return not self._unsent and not any(waiting)

    def mark(self) -> int:
        # Not mapped here: a bot that shrank the file would crash the referee.
        return int.from_bytes(os.pread(self._mark, MARK_BYTES, 0), sys.byteorder)

    def _fields(self) -> list[bytes]:
        return os.pread(self._stat, 1024, 0).rpartition(b") ")[2].split()

    def measure(self) -> Reading | None:
        try:
            fields = self._fields()
        except OSError:
            return None
        running = fields[_STATE] == b"R" or (
            fields[_THREADS] != b"1" and has_running_thread(self.pid)
        )
        ticks = int(fields[_USER_TIME]) + int(fields[_SYSTEM_TIME])
        return Reading(ticks / _TICKS, int(fields[_PAGES]) * _PAGE, running)

    def terminate(self) -> None:
        self._signal(signal.SIGTERM)

    def run_on(self, cores: set[int]) -> None:
        with suppress(OSError):
            for thread in os.listdir(f"/proc/{self.pid}/task"):
                os.sched_setaffinity(int(thread), cores)

    def freeze(self) -> bool:
        self._signal(signal.SIGSTOP)
        deadline = time.monotonic() + _FREEZING_SECONDS
        try:
            while (state := self._fields()[_STATE]) != b"T":
                # Dead, or held by a debugger.
                if state in b"Zt" or time.monotonic() > deadline:
                    return False
                time.sleep(0.0001)
            with open(f"/proc/{self.pid}/timers", "rb", buffering=0) as timers:
                could_wake = timers.read(1)  # a timer can send SIGCONT
        except OSError:
            return False
        self.drain()
        return not could_wake

    def thaw(self) -> None:
        self._signal(signal.SIGCONT)

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError):
            os.kill(self.pid, number)

    def stop(self, patience: float = 0) -> int | None:
        try:
            self.drain()  # it may need the room to write its last words
            status: int | None = self._server.ask((self.pid, float(patience)))
            self.drain()
            return status
        finally:
            for fd in self._input, self._replies, self._printed, self._mark, self._stat:
                os.close(fd)
