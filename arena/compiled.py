"""Using the compiled forms of the busiest classes and functions, where they were built.

A module's `.pxd` file gives C types to some of its classes and functions, and the install compiles
those, from the module's own text. The build's folder is named by a digest of that text, so after
any edit it is not found, and the plain Python runs until the next install. It also runs in place of
a build that is damaged.
"""

import ctypes
import os
import re
import sys
import zlib
from functools import cache
from hashlib import blake2b
from importlib import import_module
from importlib.machinery import EXTENSION_SUFFIXES
from itertools import repeat
from operator import attrgetter
from pathlib import Path
from types import CodeType, GetSetDescriptorType
from typing import Any, TypeVar, cast

T = TypeVar("T")

SWITCH = "ARENA_UNCOMPILED"
"""Set this variable to run the plain Python, as a debugger needs."""

PACKAGE = Path(__file__).parent
CHECKSUM = "checksum"
"""The file in the build's folder that says what the install left there."""


def compiled(plain: T) -> T:
    """The compiled form of a class or function; or itself, if there is no build.

    A compiled module imports the rest of the plain one, so that must have been run to its end.
    """
    return cast(T, _compiled(plain))


@cache
def _compiled(plain: Any) -> Any:
    if why_uncompiled():
        return plain
    stem = plain.__module__.rpartition(".")[2]
    module = import_module(f"arena._compiled.{build_folder().name}.{stem}")
    built = getattr(module, plain.__name__)
    is_open = isinstance(plain, type) and "__slots__" not in vars(plain)
    return _joined(built, plain) if is_open else built


def is_compiled(state: object) -> bool:
    """Whether it runs compiled, and so is of no subclass."""
    return type(type(state)) is _Joined


@cache
def why_uncompiled() -> str:
    """Why the plain Python is running; empty if it is not."""
    if os.environ.get(SWITCH):
        return f"{SWITCH} is set"
    if is_whole(build_folder()):
        try:
            ctypes.CDLL(str(built_files(build_folder())[0]))
        except OSError as error:  # they were built for another system, or the disk is `noexec`
            return f"this system cannot load its compiled files: {error}"
        return ""
    if build_folder().is_dir():
        return "its compiled files are damaged; install it again, with --force-reinstall"
    if any(build_folder().parent.glob(build_folder().name.partition("_")[0] + "_*")):
        return "its source has changed since it was compiled; install it again"
    return "to play faster, install a C compiler and Python's headers, and install it again"


def typed_modules() -> list[Path]:
    """The modules that have a `.pxd` file."""
    found = *PACKAGE.glob("*/*.pxd"), *PACKAGE.glob("*/*/*.pxd")
    return [types.with_suffix(".py") for types in sorted(found)]


def compiled_name(module: Path) -> str:
    """The last part of the module's name. All are built in one folder, so no two may be alike."""
    return module.parent.name if module.stem == "__init__" else module.stem


@cache
def build_folder() -> Path:
    """Where the compiled modules of the present text are, or would be."""
    digest = blake2b(EXTENSION_SUFFIXES[0].encode(), digest_size=6)
    for module in typed_modules():
        digest.update(module.read_bytes() + module.with_suffix(".pxd").read_bytes())
    python = str(sys.implementation.cache_tag).replace("-", "")
    return PACKAGE / "_compiled" / f"{python}_{digest.hexdigest()}"


def built_files(folder: Path) -> list[Path]:
    return [folder / (compiled_name(module) + EXTENSION_SUFFIXES[0]) for module in typed_modules()]


def checksum(folder: Path) -> bytes:
    return b" ".join(b"%08x" % zlib.crc32(file.read_bytes()) for file in built_files(folder))


def is_whole(folder: Path) -> bool:
    """Whether the files are as they were built. Loading a damaged one can kill the process."""
    try:
        return (folder / CHECKSUM).read_bytes() == checksum(folder)
    except OSError:
        return False


def blank(plain: Any) -> Any:
    """An empty instance. Pickles name this and the plain class, so that they open anywhere."""
    kind = compiled(plain)
    return kind.__new__(kind)


def as_uncompiled(message: str, raised_in: CodeType) -> str:
    """A TypeError's message, in Python's words if it is about a wrong call of a compiled method."""
    method = re.fullmatch(r"arena\._compiled\.\w+\.\w+\.((\w+)\.(\w+))", raised_in.co_name)
    if not method or not message.startswith(f"{method[3]}() "):
        return message
    if given := re.search(r"\((\d+) given\)$", message):
        name = ".".join(Path(raised_in.co_filename).with_suffix("").parts)
        module = import_module(name.removesuffix(".__init__"))
        try:
            attrgetter(method[1])(module)(None, *[None] * int(given[1]))
        except TypeError as error:
            return str(error)
    return f"{method[2]}.{message}".replace("values for keyword", "values for")


class _Joined(type):
    """The metaclass of the classes that `_joined` makes."""

    def __new__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> Any:
        """A subclass extends the plain class, as C code would not call what it overrides."""
        plain = [base.__bases__[1] if isinstance(base, _Joined) else base for base in bases]
        return type(name, tuple(plain), namespace)


class _Attributes(dict[str, Any]):
    """A compiled object's `__dict__`. It is made afresh each time, so it passes on writes."""

    __slots__ = ("owner",)
    owner: object

    def __setitem__(self, name: str, value: object) -> None:
        setattr(self.owner, name, value)
        super().__setitem__(name, value)

    def update(self, *others: Any, **more: Any) -> None:
        for name, value in dict(*others, **more).items():
            self[name] = value

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (self.copy(),)


def _joined(built: type, plain: type) -> type:
    """A class that is both, and seems to keep its C fields in its `__dict__` with the others."""
    members = [member for base in built.__mro__[:-1] for member in vars(base).items()]
    fields = [name for name, member in members if isinstance(member, GetSetDescriptorType)]
    values = attrgetter(*fields)
    others = next(vars(base)["__dict__"] for base in plain.__mro__ if "__dict__" in vars(base))

    def read(self: object) -> dict[str, Any]:
        attributes = _Attributes(zip(fields, values(self)), **others.__get__(self))
        attributes.owner = self
        return attributes

    def write(self: object, attributes: dict[str, Any]) -> None:
        for name, value in attributes.items():
            setattr(self, name, value)

    def duplicate(self: Any) -> object:
        """Bots that search copy states all the time, and `read` would double the cost."""
        other = self.__new__(type(self))
        list(map(setattr, repeat(other), fields, values(self)))
        others.__get__(other).update(others.__get__(self))
        return other

    namespace = {
        "__module__": plain.__module__,
        "__doc__": plain.__doc__,
        "__dict__": property(read, write),
        "__reduce__": lambda self: (blank, (plain,), read(self).copy()),
        "__setstate__": write,
        "_duplicate": duplicate,
    }
    return type.__new__(_Joined, plain.__name__, (built, plain), namespace)
