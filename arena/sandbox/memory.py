"""Watching a bot's memory, for notes that it keeps outside its instance.

Comparing a few games finds such a bot only if its notes happen to matter in them. This looks at the
notes themselves. A harmless cache is taken for notes too, which costs that bot only speed.

`shared_state` passes over what it does not understand. Here, that counts as a change.
"""

import builtins
import dis
import gc
import os
import random
import re
import sys
import types
from array import array
from collections import OrderedDict, defaultdict, deque
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache, partial
from itertools import chain
from operator import is_
from random import Random, SystemRandom
from types import CodeType, FunctionType, ModuleType
from typing import Any
from zlib import crc32

_MOST_VALUES = 100_000


def own_modules(root: str) -> dict[str, ModuleType]:
    """The modules that were loaded from `root`, which is a file or a folder."""
    inside = os.path.join(root, "")
    return {
        name: module
        for name, module in list(sys.modules.items())
        if root
        and (file := getattr(module, "__dict__", {}).get("__file__"))
        and (file == root or str(file).startswith(inside))
    }


class SharedState:
    """The data in a bot's own modules and classes, as it was when the bot had just loaded."""

    def __init__(self, root: str) -> None:
        self._modules = own_modules(root)
        self._assigns_globals = False
        self._start = self._fingerprint()

    def has_changed(self) -> bool:
        return self._assigns_globals or self._fingerprint() != self._start

    def _fingerprint(self) -> list[object]:
        found: list[object] = []
        visited: set[int] = set()
        waiting = deque(v for module in self._modules.values() for v in _attributes(module))
        while waiting and len(found) < _MOST_VALUES:
            value = waiting.popleft()
            if isinstance(value, str | bytes | int | float | None):
                found.append(value)
            elif id(value) not in visited:
                visited.add(id(value))
                parts = list(self._parts(value))
                found.append(len(parts))
                waiting.extend(parts)
        return found

    def _parts(self, value: object) -> Iterator[object]:
        if isinstance(value, dict):
            yield from (*value, *value.values())
        elif isinstance(value, list | tuple | set | deque | bytearray):
            yield from value
        elif isinstance(value, SystemRandom):
            return  # it has no state
        elif isinstance(value, Random):
            yield hash(value.getstate())
        elif type(value).__name__ == "ndarray":
            yield hash(value.tobytes())  # type: ignore[attr-defined]
        elif isinstance(value, classmethod | staticmethod):
            yield value.__func__
        elif type(value).__name__ == "SimpleNamespace" or self._is_own(value):
            yield from _attributes(value)
            if isinstance(value, FunctionType):
                self._assigns_globals |= _assigns_globals(value.__code__)
                yield from (value.__defaults__, value.__kwdefaults__)

    def _is_own(self, value: object) -> bool:
        owner = value if isinstance(value, type | FunctionType) else type(value)
        return owner.__module__ in self._modules


def _attributes(thing: object) -> list[object]:
    named = getattr(thing, "__dict__", {}).items()
    return [value for name, value in named if not (name.startswith("__") and name.endswith("__"))]


def _assigns_globals(code: CodeType) -> bool:
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return dis.opmap["STORE_GLOBAL"] in code.co_code[::2] or any(map(_assigns_globals, inner))


_MOST_SNAPSHOT_VALUES = 2_000_000
_VALUE_SECONDS, _VALUE_BYTES = 10e-6, 1000
"""Several times what a value costs to note, so that noting them takes no bot past a limit."""
_ATOMS = frozenset({str, bytes, int, float, complex, bool, range, type(None)})
_FIXED = (
    *(re.Pattern, types.CodeType, types.GenericAlias, types.UnionType, types.EllipsisType),
    *(types.GetSetDescriptorType, types.MemberDescriptorType, types.MethodDescriptorType),
    *(types.WrapperDescriptorType, types.ClassMethodDescriptorType),
)
_FIXED_NAMES = frozenset({"_abc_data", "_tuplegetter", "Decimal", "ufunc", "Logger"})
_OPEN = frozenset(
    {
        *(object, dict, list, tuple, set, frozenset, deque, defaultdict, OrderedDict, *_ATOMS),
        *(classmethod, staticmethod, property, partial, type(lru_cache(print))),
        *(types.CellType, types.MethodType, types.BuiltinFunctionType, types.FunctionType),
        *(types.SimpleNamespace, types.MappingProxyType),
    }
)
"""Built-in types that show the collector all that can change in them."""
_SIZED = dict, list, set, deque


class AsLoaded:
    """All that the bot's modules and `params` lead to, and the names of what they import."""

    def __init__(self, root: str, params: dict[str, Any], seconds: float, memory: int) -> None:
        """`seconds` and `memory` are what the bot has left of its limits."""
        self._most = min(_MOST_SNAPSHOT_VALUES, seconds / _VALUE_SECONDS, memory / _VALUE_BYTES)
        self._modules = own_modules(root)
        self._holders: list[Any] = [sys.modules, vars(builtins)]
        self._sized: list[Any] = []
        self._dicts: list[Any] = []
        self._buffers: list[Any] = []
        self._start: tuple[list[object], list[object]] | None = None
        try:
            if self._modules and self._explore([params, vars(os.environ)["_data"]]):
                self._sized = [one for one in self._holders if isinstance(one, _SIZED)]
                self._dicts = [one for one in self._sized if isinstance(one, dict)]
                self._start = self._contents(), self._digests()
        except Exception:  # out of memory, or an object that objects to being looked at
            self._start = None
        if self._start is None:
            self._holders = self._buffers = self._sized = self._dicts = []

    def holds(self) -> bool:
        if self._start is None:
            return False
        (before, digests), now = self._start, self._contents()
        return len(now) == len(before) and all(map(is_, now, before)) and digests == self._digests()

    def _contents(self) -> list[object]:
        return [*gc.get_referents(*self._holders), *chain.from_iterable(self._dicts)]

    def _digests(self) -> list[object]:
        return [*map(len, self._sized), *map(_digest, self._buffers)]

    def _explore(self, waiting: list[Any]) -> bool:
        """Gather what can change. False if some of it cannot be seen into, or there is too much."""
        waiting += self._modules.values()
        # The global generators are `GlobalRandom`'s to watch.
        seen = {id(random.random.__self__), *map(id, self._holders)}  # type: ignore[attr-defined]
        values = 0
        while waiting:
            if id(value := waiting.pop()) in seen:
                continue
            seen.add(id(value))
            if type(value) in (tuple, frozenset, *_SIZED) and len(value) > self._most:
                return False
            if (parts := self._parts(value)) is None:
                return False
            waiting += [part for part in parts if type(part) not in _ATOMS]
            if (values := values + len(parts)) > self._most:
                return False
        return True

    def _parts(self, value: Any) -> list[object] | None:
        kind: Any = type(value)
        if isinstance(value, types.ModuleType | type):
            [names] = gc.get_referents(vars(value)) if isinstance(value, type) else [vars(value)]
            self._holders.append(names)
            if (value.__module__ if isinstance(value, type) else value.__name__) in self._modules:
                return [*_named(names), *getattr(value, "__bases__", ())]
            return []
        if isinstance(value, _FIXED) or _is_fixed(kind):
            return []
        if _is_open(kind):
            if kind is not tuple and kind is not frozenset:
                getattr(value, "__dict__", None)  # it is made when it is first asked for
                self._holders.append(value)
            parts = gc.get_referents(value)
            if kind is types.FunctionType:
                return [
                    p
                    for p in parts
                    if p is not value.__globals__ and p is not value.__annotations__
                ]
            return parts
        is_numbers = kind.__name__ == "ndarray" and not value.dtype.hasobject
        if is_numbers or kind in (bytearray, array, random.Random):
            self._buffers.append(value)
            return []
        return None


def _named(names: dict[str, object]) -> Iterable[object]:
    """Python's own entries lead to its loaders and libraries. Methods are the bot's."""
    return (v for k, v in names.items() if k[:2] != "__" or k[-2:] != "__" or _is_method(v))


def _is_method(value: object) -> bool:
    return isinstance(value, types.FunctionType | staticmethod | classmethod)


@cache
def _is_fixed(kind: type) -> bool:
    names = {base.__name__ for base in kind.__mro__}
    of_numpy = kind.__module__.startswith("numpy") and not names.isdisjoint({"number", "dtype"})
    frozen = getattr(getattr(kind, "__struct_config__", None), "frozen", False)
    return (
        kind.__name__ in _FIXED_NAMES
        or of_numpy
        or kind.__module__ in ("typing", "__future__")
        or (frozen and kind.__module__.startswith("arena."))
    )


@cache
def _is_open(kind: type) -> bool:
    return all(base in _OPEN or _is_written_in_python(base) for base in kind.__mro__)


def _is_written_in_python(kind: type) -> bool:
    heap_type, immutable_type = 1 << 9, 1 << 8
    has_native_new = isinstance(vars(kind).get("__new__"), types.BuiltinFunctionType)
    return kind.__flags__ & (heap_type | immutable_type) == heap_type and not has_native_new


def _digest(value: Any) -> object:
    if isinstance(value, random.Random):
        return value.getstate()
    return crc32(value if memoryview(value).c_contiguous else value.tobytes())
