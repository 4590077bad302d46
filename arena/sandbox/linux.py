"""Confining the calling process on Linux, with no privileges. Other systems never import this.

Landlock limits which files can be opened. It does not cover changing a file's mode or attributes,
or another process's limits, so a seccomp allowlist bars every call that a bot has no need of.

A kernel can have Landlock and still fail on some file systems, such as WSL's /mnt/c.
"""

import ctypes.util
import errno
import fcntl
import os
import resource
import socket
import sys
import termios
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any

from py_landlock import AccessFs, Landlock, LandlockError
from seccompy import Action, ArgCmp, CmpOp, Filter, supported

from arena.sandbox import readable

_MAX_FILE_BYTES = 16_000_000
_MAX_OPEN_FILES = 64

_ALLOWED = """
    read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 lseek close close_range
    dup dup2 dup3 pipe pipe2 eventfd eventfd2 sendto recvfrom sendmsg recvmsg shutdown getsockname
    getsockopt poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait
    epoll_pwait epoll_pwait2 timerfd_create timerfd_settime

    stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink readlinkat
    getdents getdents64 getcwd chdir fchdir umask mkdir mkdirat rmdir unlink unlinkat rename
    renameat renameat2 ftruncate fsync fdatasync fadvise64 sendfile copy_file_range

    brk mmap munmap mremap mprotect madvise msync mincore membarrier pkey_alloc pkey_free
    pkey_mprotect futex set_robust_list set_tid_address rseq arch_prctl sched_yield
    sched_getaffinity getcpu sched_getparam sched_getscheduler sched_get_priority_min
    sched_get_priority_max

    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigsuspend rt_sigtimedwait rt_sigpending sigaltstack
    restart_syscall pause alarm setitimer getitimer timer_create timer_settime timer_delete

    nanosleep clock_nanosleep clock_gettime clock_getres gettimeofday time times getrusage

    getpid gettid getppid getpgrp getuid geteuid getgid getegid getresuid getresgid getgroups capget
    uname sysinfo getrandom getrlimit wait4 exit exit_group
"""
_CLONE_THREAD = 0x10000
_ANY_PID = 0x7A5B3C1D
_READ = AccessFs.READ_FILE | AccessFs.EXECUTE
_WRITE = (
    AccessFs.READ_FILE
    | AccessFs.READ_DIR
    | AccessFs.WRITE_FILE
    | AccessFs.TRUNCATE
    | AccessFs.MAKE_REG
    | AccessFs.MAKE_DIR
    | AccessFs.REMOVE_FILE
    | AccessFs.REMOVE_DIR
    | AccessFs.REFER
)


@cache
def unavailable() -> str:
    """Why this kernel cannot confine a host; empty if it can."""
    # Both bindings look for libc with programs that Alpine lacks. musl too answers to this name.
    search, ctypes.util.find_library = ctypes.util.find_library, lambda name: "libc.so.6"
    try:
        _ = Landlock().abi_version
        return "" if supported() else "seccomp filters are not available"
    except (LandlockError, OSError) as error:
        return f"Landlock is not available ({error})"
    finally:
        ctypes.util.find_library = search


@cache
def allowlist(*, may_exec: bool) -> Filter:
    """The system calls that a bot may make. A fork server compiles it once for all its hosts."""
    calls = Filter(default=Action.ERRNO | errno.EPERM)
    narrowed_in_confine = "kill", "tgkill"
    for name in (*_ALLOWED.split(), *narrowed_in_confine, *(["execve"] if may_exec else [])):
        with suppress(ValueError):  # Arm has no such call
            calls.allow(name)
    if Landlock().abi_version >= 3:  # only since Linux 6.2 does it say which files
        calls.allow("truncate")
    for name, flags in ("open", 1), ("openat", 2):
        with suppress(ValueError):
            # Before Linux 6.2, Landlock lets a file that is opened for reading be truncated.
            truncating = ArgCmp(flags, CmpOp.MASKED_EQ, os.O_TRUNC, os.O_TRUNC | os.O_ACCMODE)
            calls.errno(name, errno.EACCES, args=[truncating])
            calls.errno(name, errno.EACCES, args=[ArgCmp(flags, CmpOp.MASKED_EQ, 3, os.O_ACCMODE)])
            calls.allow(name)
    calls.allow("clone", args=[ArgCmp(0, CmpOp.MASKED_EQ, _CLONE_THREAD, _CLONE_THREAD)])
    calls.errno("clone3", errno.ENOSYS)  # its flags cannot be inspected; libc falls back to clone
    calls.allow("prlimit64", args={0: 0, 2: 0})  # reading its own limits
    calls.allow("prlimit64", args={0: 0, 1: resource.RLIMIT_STACK})  # for deep recursion
    # asyncio needs a stream pair. A datagram pair could send to any socket.
    stream = ArgCmp(1, CmpOp.MASKED_EQ, socket.SOCK_STREAM, 0xF)
    calls.allow("socketpair", args=[ArgCmp(0, CmpOp.EQ, socket.AF_UNIX), stream])
    # No leases or signal owners, through which two hosts could reach each other.
    for command in (
        *(fcntl.F_DUPFD, fcntl.F_DUPFD_CLOEXEC, fcntl.F_GETFD, fcntl.F_SETFD),
        *(fcntl.F_GETFL, fcntl.F_SETFL, fcntl.F_GETLK),
    ):
        calls.allow("fcntl", args={1: command})
    # These succeed and do nothing. SQLite insists on locks, but a real one on a shared file would
    # be a signal between hosts. Copying a file sets its mode and dates, which Landlock cannot bar.
    for command in fcntl.F_SETLK, fcntl.F_SETLKW:
        calls.errno("fcntl", 0, args={1: command})
    calls.errno("fchmod", 0)
    calls.errno("utimensat", 0, args={1: 0})
    for name in "listxattr", "llistxattr", "flistxattr":
        calls.errno(name, errno.ENOTSUP)
    for request in termios.FIONBIO, termios.FIONREAD, termios.FIOCLEX, termios.FIONCLEX:
        calls.allow("ioctl", args={1: request})
    calls.errno("ioctl", errno.ENOTTY)
    _ = calls.program
    return calls


class _ForThisProcess(Filter):
    """Compiled once, with a stand-in for the number of the process that will load it."""

    @property
    def program(self) -> bytes:
        stand_in, pid = (n.to_bytes(4, sys.byteorder) for n in (_ANY_PID, os.getpid()))
        return super().program.replace(stand_in, pid)


@cache
def _own_signals() -> Filter:
    """A second filter, which lets a process signal only itself. The stricter answer holds."""
    signals = _ForThisProcess(default=Action.ALLOW)
    for name in "kill", "tgkill":
        signals.errno(name, errno.EPERM, args=[ArgCmp(0, CmpOp.NE, _ANY_PID)])
    _ = signals.program
    return signals


@cache
def _shared_files() -> Landlock:
    """The files that every bot may open. Each host adds to its own forked copy."""
    # Seccomp bars signals and sockets on every kernel, and some that claim Landlock's scopes for
    # them, as RHEL 9.7's does, reject them.
    files = Landlock(strict=False).allow_all_scope()
    found = {Path(path).resolve() for path in readable.for_python()}
    _let_read(files, [str(path) for path in found if found.isdisjoint(path.parents)])
    return files.add_path_rule(os.devnull, access=AccessFs.READ_FILE | AccessFs.WRITE_FILE)


def _let_read(files: Landlock, paths: Sequence[str]) -> None:
    for path in paths:
        if os.path.isdir(path):
            files.add_path_rule(path, access=_READ | AccessFs.READ_DIR)
        elif os.path.exists(path):
            files.add_path_rule(path, access=_READ)


def lower_limit(which: int, most: int) -> None:
    """Set one of this process's limits for good. A lower one, from `ulimit`, stands."""
    hard = resource.getrlimit(which)[1]
    most = most if hard == resource.RLIM_INFINITY else min(most, hard)
    resource.setrlimit(which, (most, most))


def prepare() -> None:
    """Do in a fork server the work that every host would repeat."""
    if not unavailable():
        _shared_files()
        allowlist(may_exec=False)
        _own_signals()


def confine(own: Sequence[str], scratch: str, program: str | None) -> None:
    """Keep `own` to read and `scratch` to write, and give up the rest for good.

    Call it before any thread is started. `program` is what the process is about to exec, if any.
    """
    lower_limit(resource.RLIMIT_FSIZE, _MAX_FILE_BYTES)
    lower_limit(resource.RLIMIT_NOFILE, _MAX_OPEN_FILES)

    files = _shared_files()
    _let_read(files, [*own, *(readable.for_program(program) if program else ())])
    files.add_path_rule(scratch, access=_WRITE).apply()

    _own_signals().load()
    allowlist(may_exec=bool(program)).load()
    for module, name in (os, "chmod"), (os, "utime"), (fcntl, "flock"):
        setattr(module, name, _excused_in(scratch, getattr(module, name)))


def _excused_in(scratch: str, call: Callable[..., None]) -> Callable[..., None]:
    """`call`, whose refusal is passed over for scratch files, so that `shutil.copy` works there.

    This grants nothing: seccomp cannot see a path, and refuses the call everywhere.
    """

    @wraps(call)
    def excused(path: Any, *args: Any, **options: Any) -> None:
        try:
            call(path, *args, **options)
        except PermissionError:
            file = path.fileno() if hasattr(path, "fileno") else path
            name = f"/proc/self/fd/{file}" if isinstance(file, int) else os.fsdecode(file)
            # `Path.touch` counts on the error for a missing file. An open one may have no name.
            if not Path(name).resolve(strict=not isinstance(file, int)).is_relative_to(scratch):
                raise

    return excused


def obstacle(scratch: Path) -> str:
    """Confine this process as a trial, and say why that does not work; empty if it does."""
    if missing := unavailable():
        return missing
    try:
        confine([], str(scratch), None)
    except Exception as error:
        return f"a process could not be confined: {error}"
    try:
        for path in os.__file__, __file__:
            Path(path).read_bytes()
        (scratch / "file").touch()
    except PermissionError as error:
        return (
            f"Landlock does not work where {error.filename} is kept; "
            "put Python, the arena and TMPDIR on a Linux file system"
        )
    except FileNotFoundError:
        pass  # this Python's library is not kept as files
    return ""


if __name__ == "__main__":
    print(obstacle(Path(sys.argv[1])), end="", flush=True)
    os._exit(0)
