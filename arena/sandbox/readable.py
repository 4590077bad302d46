"""What a sandboxed bot may read, besides its own submission."""

import mimetypes
import os
import shutil
import site
import sys
import sysconfig
from functools import cache
from pathlib import Path

_SYSTEM = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/nix/store"),
    *("/etc/ld.so.cache", "/etc/localtime", "/usr/share/zoneinfo"),
    *("/dev/random", "/dev/urandom", "/dev/zero", "/sys/devices/system/cpu"),
)
_SYSTEM_FOR_PROGRAMS = ("/bin", "/usr/bin", "/usr/share", "/etc/ssl/openssl.cnf", "/proc/self")


@cache
def for_python() -> tuple[str, ...]:
    """Python, its libraries and the arena.

    Not `sys.path`: an editable install puts a whole checkout there, results and rivals included.
    """
    folders = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    installed = installed_packages()
    own = [os.path.join(sys.base_prefix, "lib"), str(Path(__file__).parents[1])]
    tables = [*(sysconfig.get_config_var("TZPATH") or "").split(os.pathsep), *mimetypes.knownfiles]
    found = [*_SYSTEM, *folders, *site.getsitepackages(), *installed, *own, *filter(None, tables)]
    return tuple(dict.fromkeys(map(str, found)))


def installed_packages() -> list[str]:
    return [path for path in sys.path if Path(path).name in ("site-packages", "dist-packages")]


def for_program(executable: str) -> tuple[str, ...]:
    """What a program may read besides: the system's programs, and the runtime around it."""
    return (*_SYSTEM_FOR_PROGRAMS, *_runtime(executable), *for_runtimes())


@cache
def for_runtimes() -> tuple[str, ...]:
    """Python, Node and Java, as a wrapper script may `exec` any of them."""
    found = filter(None, [sys.executable, shutil.which("node"), shutil.which("java")])
    environment = os.path.join(sys.prefix, "pyvenv.cfg")
    return (environment, *(path for executable in found for path in _runtime(executable)))


@cache
def _runtime(executable: str) -> list[str]:
    real = Path(executable).resolve()
    homes = [real.parents[1]] if real.parent.name == "bin" else []
    homes += [folder for folder in real.parents if (folder / "conda-meta").is_dir()][:1]
    parts = [
        home / part for home in homes for part in ("lib", "libexec", "conf", "ssl/openssl.cnf")
    ]
    if real.name == "java" and homes and (homes[0] / "release").is_file():
        # Debian keeps a JVM's settings in /etc, behind links. `management` may hold passwords.
        inside = (path for part in ("conf", "lib") for path in (homes[0] / part).glob("**/*"))
        links = (path for path in inside if path.is_symlink() and "management" not in path.parts)
        parts += [path for path in links if path.is_file()]
    return [str(real), *map(str, parts)]


def is_exposed(path: Path) -> bool:
    """Whether every sandboxed bot could read `path`."""
    real = path.resolve()
    folders = (*for_python(), *_SYSTEM_FOR_PROGRAMS, *for_runtimes())
    return not {real, *real.parents}.isdisjoint(map(_resolved, folders))


@cache
def _resolved(folder: str) -> Path:
    return Path(folder).resolve()
