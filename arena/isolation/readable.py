"""What a sandboxed bot may read, besides its own submission."""

import os
import site
import sys
import sysconfig
from functools import cache
from pathlib import Path

_SYSTEM = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/nix/store"),
    *("/etc/ld.so.cache", "/etc/localtime", "/usr/share/zoneinfo"),
    *("/dev/urandom", "/dev/zero", "/sys/devices/system/cpu"),
)
_SYSTEM_FOR_PROGRAMS = ("/bin", "/usr/bin", "/usr/share", "/etc/ssl/openssl.cnf", "/proc/self")


@cache
def for_python() -> tuple[str, ...]:
    """Python, its libraries and the arena.

    Not `sys.path`: an editable install puts a whole checkout there, results and rivals included.
    """
    folders = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    installed = [path for path in sys.path if Path(path).name in ("site-packages", "dist-packages")]
    own = [os.path.join(sys.base_prefix, "lib"), str(Path(__file__).parents[1])]
    return tuple(dict.fromkeys([*_SYSTEM, *folders, *site.getsitepackages(), *installed, *own]))


def for_program(executable: str) -> tuple[str, ...]:
    """What a program may read besides: the system's programs, and the runtime around it."""
    real = Path(executable).resolve()
    prefix = real.parents[1] if real.parent.name == "bin" else None
    runtime = [str(prefix / name) for name in ("lib", "libexec", "conf")] if prefix else []
    environment = os.path.join(sys.prefix, "pyvenv.cfg")
    return (*_SYSTEM_FOR_PROGRAMS, str(real), *runtime, environment)


def is_exposed(path: Path) -> bool:
    """Whether every sandboxed bot could read `path`."""
    real = path.resolve()
    folders = (*for_python(), *_SYSTEM_FOR_PROGRAMS)
    return any(real.is_relative_to(Path(folder).resolve()) for folder in folders)
