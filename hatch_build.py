"""Lists the files of a wheel or an sdist, and compiles what arena/compiled.py describes.

If the compiling fails, the install goes on.
"""

import ast
import compileall
import os
import re
import runpy
import shutil
import subprocess
import symtable
import tempfile
import tomllib
from collections.abc import Iterator
from contextlib import chdir, suppress
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_DIRECTIVES = {
    "language_level": 3,
    "annotation_typing": False,  # the annotations are for mypy, and say `tuple` of any sequence
    "auto_pickle": False,
    "binding": False,  # Python calls a built-in method faster
    "embedsignature": True,  # for `help` and `inspect`
    "embedsignature.format": "clinic",
}
_DEFINED = re.compile(r"^cp?def (?!inline)(?:class (\w+)|[^(\n]*?(\w+)\()", re.M)
_WRITTEN_OUT = re.compile(r"^cdef inline [^(\n]*?(\w+)\(", re.M)
_METHOD = re.compile(r"^ +cp?def [^(\n]*?(\w+)\(self", re.M)
_CIMPORTED = re.compile(r"^from \S+ cimport (.*)", re.M)
_SUFFIXES = {".py", ".pyi", ".pxd", ".typed", ".npz", ".sql", ".tmpl", ".html", ".css", ".js"}


class Build(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root, self._aside = Path(self.root), tempfile.TemporaryDirectory()
        packed = build_data["force_include"]
        if self.target_name == "sdist":
            packed |= {str(root / name): name for name in ["hatch_build.py", *product_files(root)]}
            return
        # An editable install copies nothing: sandboxed bots can read all of site-packages.
        for name in product_files(root) if version != "editable" else ():
            inside = re.sub("^docs/", "arena/league/site/", name)
            packed[str(root / name)] = re.sub("^bots/", "arena/shipped/", inside)

        compiled = runpy.run_path(str(root / "arena/compiled.py"))
        folder = home = compiled["build_folder"]()
        if version == "editable":  # as pip does for a wheel; bots' processes write no bytecode
            compileall.compile_dir(compiled["PACKAGE"], quiet=2)
        try:
            if not compiled["is_whole"](home):
                if version == "editable":
                    shutil.rmtree(home, ignore_errors=True)
                else:  # a wheel's source may be read-only
                    folder = Path(self._aside.name, home.relative_to(root))
                compile_modules(compiled, folder)
        except (Exception, SystemExit) as error:
            self.app.display_warning(f"war-arena is not compiled, and will play slower: {error}")
            return
        if version != "editable":
            for file in *compiled["built_files"](folder), folder / compiled["CHECKSUM"]:
                packed[str(file)] = (home / file.name).relative_to(root).as_posix()
            build_data.update(pure_python=False, infer_tag=True)

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._aside.cleanup()


def product_files(root: Path) -> list[str]:
    """The arena's code and data, and the shipped bots. A clone may hold its user's files too."""
    settings = tomllib.loads((root / "pyproject.toml").read_text("utf-8"))
    layers = settings["tool"]["importlinter"]["contracts"][0]["layers"]
    parts = {"__init__", "__main__", "py", *re.findall(r"\w+", " ".join(layers))}
    tops = [path for path in (root / "arena").iterdir() if path.stem in parts]
    tops += [root / "bots" / name for name in _shipped_bots(root)]
    files = [path for top in tops for path in (top, *top.rglob("*")) if path.is_file()]
    names = {path.relative_to(root).as_posix() for path in files if path.suffix in _SUFFIXES}
    names |= {f"docs/rules/{page.name}" for page in root.glob("docs/rules/*.md")}  # for the league
    if (root / ".git").exists():
        with suppress(OSError, subprocess.CalledProcessError):  # git is missing, or refuses
            listed = subprocess.check_output(["git", "ls-files", "-z"], cwd=root)
            names &= set(os.fsdecode(listed).split("\0")) or names
    return sorted(names)


def _shipped_bots(root: Path) -> list[str]:
    """The names in `_BOTS`, which is read as the arena cannot be imported before it is built."""
    module = ast.parse((root / "arena/config/shipped.py").read_text("utf-8"))
    [listed] = (node for node in module.body if ast.unparse(node).startswith("_BOTS ="))
    return [str(node.value) for node in ast.walk(listed) if isinstance(node, ast.Constant)]


def compile_modules(compiled: dict[str, Any], folder: Path) -> None:
    """Build each typed module into `folder`. `compiled` has the names of arena/compiled.py."""
    from Cython.Build import cythonize
    from setuptools import Distribution, Extension

    package = Path(*folder.parts[-3:])
    with tempfile.TemporaryDirectory() as work, chdir(work):
        package.mkdir(parents=True)
        extensions = []
        for module in compiled["typed_modules"]():
            source = module.relative_to(compiled["PACKAGE"].parent)  # as tracebacks will show it
            source.parent.mkdir(parents=True, exist_ok=True)
            stem = compiled["compiled_name"](module)
            types = module.with_suffix(".pxd").read_text("utf-8")
            (package / f"{stem}.pxd").write_text(types, "utf-8")
            name = ".".join(source.with_suffix("").parts).removesuffix(".__init__")
            source.write_text(cython_source(name, module.read_text("utf-8"), types), "utf-8")
            extensions.append(
                Extension(
                    ".".join((*package.parts, stem)),
                    [str(source)],
                    extra_compile_args=[] if os.name == "nt" else ["-O3", "-g0", "-fno-plt"],
                )
            )
        extensions = cythonize(extensions, compiler_directives=_DIRECTIVES, quiet=True)
        build = Distribution({"ext_modules": extensions}).get_command_obj("build_ext")
        build.build_lib, build.parallel = "built", True
        build.ensure_finalized()
        build.run()
        built = Path(work, "built", package)
        (built / compiled["CHECKSUM"]).write_bytes(compiled["checksum"](built))
        put_in_place(built, folder)


def put_in_place(built: Path, folder: Path) -> None:
    """Copy `built` to `folder` and drop older builds, by renaming, so that none is half filled."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as aside:
        for stale in set(folder.parent.glob(folder.name.partition("_")[0] + "_*")) - {folder}:
            with suppress(OSError):  # another install has moved it, or Windows has it in use
                stale.rename(Path(aside, stale.name))
        try:
            shutil.copytree(built, Path(aside, folder.name)).rename(folder)
        except OSError:
            if not folder.is_dir():
                raise


def cython_source(module: str, source: str, types: str) -> str:
    """What `types` names, at its own line numbers. All else is imported from `module`."""
    defined = {kind or function for kind, function in _DEFINED.findall(types)}
    methods = set(_METHOD.findall(types))
    cimported = set(re.findall(r"\w+", " ".join(_CIMPORTED.findall(types))))
    cimported.update(_WRITTEN_OUT.findall(types))
    lines = source.splitlines()
    kept = [""] * len(lines)

    def keep(node: ast.stmt) -> None:
        kept[node.lineno - 1 : node.end_lineno] = lines[node.lineno - 1 : node.end_lineno]

    for node in ast.parse(source).body:
        if isinstance(node, ast.FunctionDef) and node.name in defined:
            keep(node)
        elif isinstance(node, ast.ClassDef) and node.name in defined:
            for member in node.body:  # what is left out is found in the plain class, if joined
                if "__slots__" in ast.unparse(node) or getattr(member, "name", "") in methods:
                    keep(member)
            kept[node.lineno - 1] = re.findall(rf"class {node.name}\b.*", types)[0]
    text = "from __future__ import annotations" + "\n".join(kept)
    scope = symtable.symtable(source, module, "exec")
    bound = {s.get_name() for s in scope.get_symbols() if s.is_assigned() or s.is_imported()}
    used = set(_globals(symtable.symtable(text, module, "exec")))
    if needed := sorted(used & bound - defined - cimported):
        text = text.replace("\n", f"; from {module} import {', '.join(needed)}\n", 1)
    return text + "\n"


def _globals(scope: symtable.SymbolTable) -> Iterator[str]:
    yield from (symbol.get_name() for symbol in scope.get_symbols() if symbol.is_global())
    for inner in scope.get_children():
        yield from _globals(inner)
