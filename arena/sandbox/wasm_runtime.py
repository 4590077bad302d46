"""Python for WebAssembly: fetching it once, making images of its memory, and running it in Deno."""

import hashlib
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from pathlib import Path

import msgspec
import platformdirs

from arena.compiled import PACKAGE, SWITCH
from arena.errors import ArenaError, missing_extra
from arena.sandbox import readable
from arena.sandbox.process import INSTALLED_IN_WASM, environment
from arena.text import progress_bar

ALLOWANCE = 40
"""How many real seconds count as one towards a bot's limits. It covers slow kinds of work."""
CLOCK_RATE = 4
"""The same on the bot's own clocks. In that, a search gets about as far as in a second on Linux."""
PYTHON = "3.14"

_HOST_BYTES = 80 << 20
"""About what a host takes before it has a bot. Unlike a fork, it shares that with no other."""
_PYODIDE = "pyodide@314.0.8"
_PYODIDE_FILES = {
    "pyodide.asm.mjs": "22514b8be6980e28a02c8b1d6387ce8dfe666fc4edf8d547cff5dce29ff4d972",
    "pyodide.asm.wasm": "e14d49ceca9b4a0e274ea918f3a898de2d3880b6e5573a6cfe1a2267ecc70329",
    "python_stdlib.zip": "2bd3394a145bfbbe5bbc9d9d6ab9136abbb986c6fef6c142b3a2962227aa5c28",
}
_PLATFORM = "pyemscripten_2026_0_wasm32"
_WHEELS = {
    "msgspec==0.23.0": "1836f50ad87e7c56600b648a1b75c3bbcce62835cb1f489435fc5fee8d068831",
    "numpy==2.6.0": "25d2d483a1f15de63ea4a840f2ba0995bcf6e752a51394d67d3460632022a7fc",
}
_STDLIB = f"lib/python{PYTHON}"
_SITE = f"{_STDLIB}/site-packages"
_SCRIPT = Path(__file__).with_name("wasm_host.js")
_IMAGES = {
    "plain": "",
    "numpy": "import numpy.fft, numpy.linalg, numpy.random",
}
_WARM_UP = """
import csv, dataclasses, fractions, gc, heapq, importlib, json, logging, operator, statistics, sys
sys.path += {paths!r}
from arena import Bot
from arena.config import shipped
from arena.sandbox import host
{imports}
host.warm_up()
# A call from C enters the interpreter anew. Otherwise play would stay in its unoptimised code.
answer = host.Answerer._answer
host.Answerer._answer = lambda *given, call=operator.call, answer=answer: call(answer, *given)
importlib.invalidate_caches()
gc.collect()
gc.freeze()
"""
_DENO_FLAGS = (
    *("--quiet", "--no-prompt", "--no-config", "--no-lock"),
    *("--no-remote", "--no-npm", "--deny-import"),
)
_V8_FLAGS = "--v8-flags=--no-wasm-inlining,--max-semi-space-size=1"
_OPTIMISED = "--wasm-tiering-budget=1000000000"
"""Only the busiest functions: all that V8 would choose take longer than a host saves by them."""
_UNOPTIMISED = "--no-wasm-dynamic-tiering,--no-wasm-tier-up"
_LINKER = "linker.mjs"
_SHORT_CUTS = {
    # In brackets, it is compiled at once, and so Deno keeps it compiled for the next host.
    "async function _createPyodideModule(": "export default(async function(",
    "export default _createPyodideModule;": ")",
    "pyodide_js_init();": "",  # its API for JavaScript
    # Each of Python's 8,000 symbols is looked up when it is wanted, and not copied beforehand.
    "updateGOT(origExports);": "",
    'mergeLibSymbols(wasmExports,"main");': "Object.setPrototypeOf(wasmImports,wasmExports);",
    "Object.keys(lib.exports).indexOf(symbol)": "symbol in lib.exports?0:-1",
    "wasmExports=Object.assign({},wasmExports);": (
        "const all=wasmExports;wasmExports=new Proxy({},{get:(own,name)=>own[name]??all[name]});"
    ),
}
"""Changes to Pyodide's pinned JavaScript, which would double the time that a host starts in."""


def is_installed() -> bool:
    """Whether the `wasm` extra is."""
    return importlib.util.find_spec("deno") is not None


def hosts_that_fit() -> int:
    """How many all workers may plan for, in two thirds of the machine's memory."""
    import psutil

    return psutil.virtual_memory().total * 2 // 3 // _HOST_BYTES


def is_memory_short() -> bool:
    import psutil

    memory = psutil.virtual_memory()
    return memory.available < memory.total // 8


def _deno() -> str:
    from deno import find_deno_bin

    return str(find_deno_bin())


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.blake2b(b"\0".join(parts), digest_size=6).hexdigest()


class Runtime:
    """The fetched files, which suit any system, and the images made of them for this install."""

    def __init__(self) -> None:
        home = platformdirs.user_cache_path("war-arena", appauthor=False).resolve()
        pins = *_PYODIDE_FILES.values(), *_WHEELS.values()
        self.files = home / f"wasm-{_digest(pin.encode() for pin in pins)}"
        installed = list(filter(os.path.isdir, dict.fromkeys(readable.installed_packages())))
        self._paths = {f"{INSTALLED_IN_WASM}/{n}": path for n, path in enumerate(installed)}
        # Each install has a folder, in which a change to the arena's source replaces the images.
        install = home / f"images-{_digest(map(os.fsencode, [str(PACKAGE), *installed]))}"
        sources = _SCRIPT, *sorted(PACKAGE.rglob("*.py"))
        self.images = install / _digest(path.read_bytes() for path in sources)

    def prepare(self) -> None:
        """Fetch and make whatever is missing. A folder appears only once it is whole."""
        if self.files.is_dir() and self.images.is_dir():
            return
        from filelock import FileLock

        try:
            self.images.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self.files.with_name("wasm.lock")):
                _fill(self.files, "Fetching Python for the sandbox", self._pyodide, self._wheels)
                images = (partial(self._make_image, name) for name in _IMAGES)
                _fill(self.images, "Preparing the sandbox", self._write_linker, *images)
                for old in set(self.images.parent.iterdir()) - {self.images}:
                    shutil.rmtree(old, ignore_errors=True)
        except OSError as error:
            raise ArenaError(f"the wasm sandbox cannot be set up: {error}") from None

    def _pyodide(self, folder: Path) -> None:
        with tempfile.TemporaryDirectory(dir=folder) as temporary:
            command = [
                _deno(),
                "cache",
                "--no-config",
                "--node-modules-dir=none",
                f"npm:{_PYODIDE}",
            ]
            variables = {"DENO_DIR": temporary, "DENO_TLS_CA_STORE": "system,mozilla"}
            self._fetch(_PYODIDE, command, temporary, variables)
            for name, pin in _PYODIDE_FILES.items():
                data = b"".join(path.read_bytes() for path in Path(temporary).rglob(name))
                if hashlib.sha256(data).hexdigest() != pin:
                    raise ArenaError(f"the {name} that was fetched is not that of {_PYODIDE}")
                (folder / name).write_bytes(data)
        shutil.unpack_archive(folder / "python_stdlib.zip", folder / _STDLIB)
        (folder / "python_stdlib.zip").unlink()

    def _wheels(self, folder: Path) -> None:
        pins = "".join(f"{wheel} --hash=sha256:{pin}\n" for wheel, pin in _WHEELS.items())
        (folder / "requirements.txt").write_text(pins)
        command = [
            *(sys.executable, "-P", "-m", "pip", "install", "--requirement", "requirements.txt"),
            *("--target", _SITE, "--platform", _PLATFORM, "--python-version", PYTHON),
            *("--only-binary", ":all:", "--no-deps", "--no-compile", "--no-user", "--upgrade"),
            "--ignore-requires-python",  # pip would go by this Python, and not by the one named
        ]
        self._fetch(" and ".join(_WHEELS), command, str(folder), {})

    def _fetch(self, what: str, command: list[str], cwd: str, variables: dict[str, str]) -> None:
        """Deno and pip do the fetching, so that their settings for a proxy or a mirror hold."""
        if problem := _failure(command, {**os.environ, **variables}, cwd):
            raise ArenaError(
                f"{what} could not be fetched for the wasm sandbox ({problem}). Connect to the "
                "internet and try again: it is needed once, for 12 MB. Or copy the folder "
                f"{self.files.name} from a computer that has it into {self.files.parent}"
            )

    def _write_linker(self, folder: Path) -> None:
        """Write Pyodide's JavaScript with `_SHORT_CUTS`, less the variables that nothing reads."""
        source = (self.files / "pyodide.asm.mjs").read_bytes().decode()
        for old, new in _SHORT_CUTS.items():
            source = source.replace(old, new)
        exported = r'([\w$]+)=Module\["\1"\]=wasmExports\["[\w$]+"\](?:\.value>>>0)?;'
        uses = Counter(re.findall(r"[\w$]+", re.sub(exported, "", source) + _SCRIPT.read_text()))
        source = re.sub(exported, lambda found: found[0] * (uses[found[1]] > 1), source)
        (folder / _LINKER).write_bytes(source.encode())

    def _make_image(self, name: str, folder: Path) -> None:
        source = _WARM_UP.format(paths=["/packages", *self._paths], imports=_IMAGES[name])
        command = self.command(folder / name, {}, folder, optimised=True, source=source)
        if problem := _failure(command, deno_variables(str(folder)), str(folder)):
            raise ArenaError(
                f"Python did not start in the wasm sandbox ({problem}). If its files are damaged, "
                f"delete {self.files}, and they will be fetched again"
            )

    def command(
        self,
        image: Path,
        folders: Mapping[str, str],
        writable: Path,
        *,
        optimised: bool,
        **job: object,
    ) -> list[str]:
        """What runs a `job` of wasm_host.js with this `image`.

        Python sees each of `folders` under its key, besides its libraries.
        """
        own = {"/lib": str(self.files / "lib"), "/packages/arena": str(PACKAGE)}
        folders = {**own, **self._paths, **folders}
        variables = {k: v for k, v in environment().items() if k.startswith(("PYTHON", "LANG"))}
        variables |= {"PYTHONHOME": "/", "PYTHONPATH": "", "HOME": "/tmp", "TMPDIR": "/tmp"}
        job = {
            "clockRate": CLOCK_RATE,
            "emscripten": image.with_name(_LINKER).as_uri(),
            "module": str(self.files / "pyodide.asm.wasm"),
            "image": str(image),
            "libraries": _libraries(self.files, image.name == "numpy"),
            "folders": folders,
            "environment": variables | {"USER": "bot", "LOGNAME": "bot", SWITCH: "1"},
            **job,
        }
        read = *map(Path, folders.values()), self.files, image.parent, writable
        return [
            *(_deno(), "run", *_DENO_FLAGS),
            f"{_V8_FLAGS},{_OPTIMISED if optimised else _UNOPTIMISED}",
            *(f"--allow-read={_listed(read)}", f"--allow-write={_listed([writable])}"),
            *(str(_SCRIPT), msgspec.json.encode(job).decode()),
        ]


@cache
def runtime() -> Runtime:
    """The runtime, ready for use."""
    if not is_installed():
        raise missing_extra("isolation 'wasm'", "wasm")
    ready = Runtime()
    ready.prepare()
    return ready


def deno_variables(folder: str) -> dict[str, str]:
    """Deno's environment. It keeps its own cache in `folder`."""
    # A script needs no permission to store notes in a folder of this name, so a file takes it.
    cache = Path(folder, "deno")
    cache.mkdir(exist_ok=True)
    (cache / "location_data").touch()
    system = {key: value for key, value in os.environ.items() if key == "SYSTEMROOT"}
    switches = "DENO_NO_UPDATE_CHECK", "DENO_NO_PACKAGE_JSON", "DENO_DISABLE_NODE_SHIM", "NO_COLOR"
    fixed = dict.fromkeys(switches, "1")
    return system | fixed | {"DENO_DIR": str(cache)}


@cache
def _libraries(files: Path, with_numpy: bool) -> list[str]:
    """The compiled modules that an image has."""
    found = (files / _SITE).glob("**/*.so" if with_numpy else "msgspec/*.so")
    names = (f"/{path.relative_to(files).as_posix()}" for path in found)
    return sorted(name for name in names if "_tests" not in name and "_simd" not in name)


def _listed(paths: Iterable[Path]) -> str:
    return ",".join(str(path).replace(",", ",,") for path in paths)


def _failure(command: list[str], variables: Mapping[str, str], cwd: str) -> str:
    """Run a command. If it fails, the end of what it said."""
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, env=variables, cwd=cwd
    )
    if not done.returncode:
        return ""
    said = " ".join(done.stderr.decode(errors="replace").split())
    return said[-400:] or f"status {done.returncode}"


def _fill(folder: Path, label: str, *steps: Callable[[Path], None]) -> None:
    """Make `folder` by `steps`, with a progress bar, unless it is there."""
    if folder.is_dir():
        return
    unfinished = folder.with_suffix(".part")
    shutil.rmtree(unfinished, ignore_errors=True)
    unfinished.mkdir()
    with progress_bar(label) as progress:
        for done, step in enumerate(steps):
            progress(done, len(steps))
            step(unfinished)
    unfinished.rename(folder)
