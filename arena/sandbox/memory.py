"""Watching a bot's memory, for notes that it keeps outside its instance.

Comparing a few games finds such a bot only if its notes happen to matter in them. This looks at the
notes themselves. Harmless data may be taken for notes too, which costs that bot only speed.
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
from collections.abc import Iterable
from functools import cache, lru_cache, partial
from itertools import chain
from operator import is_
from typing import Any
from zlib import crc32

_MOST_VALUES, _MOST_STRICT_VALUES = 100_000, 2_000_000
_VALUE_SECONDS, _VALUE_BYTES = 10e-6, 1000
"""Several times what a value costs to note, so that noting them takes no bot past a limit."""
_CACHE = type(lru_cache(print))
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
        *(classmethod, staticmethod, property, partial, _CACHE),
        *(types.CellType, types.MethodType, types.BuiltinFunctionType, types.FunctionType),
        *(types.SimpleNamespace, types.MappingProxyType),
    }
)
"""Built-in types that show the collector all that can change in them."""
_SIZED = dict, list, set, deque


def values_within(seconds: float, memory: int) -> float:
    """How many values a snapshot can note in this time and this many bytes."""
    return min(_MOST_STRICT_VALUES, seconds / _VALUE_SECONDS, memory / _VALUE_BYTES)


class MemorySnapshot:
    """All the data that the bot's modules under `root` lead to, as it is at this moment.

    The probe asks whether a bot's games can share a host, and passes over a `functools` cache and
    what cannot be seen into. A host that is to be kept must be sure, so it asks for a `strict`
    snapshot: that counts those as changes, and also watches `params`, the environment and the names
    in each library that the bot imports.
    """

    def __init__(
        self, root: str, *, strict: bool, params: object = None, most: float = _MOST_VALUES
    ) -> None:
        self._strict, self._most = strict, most
        self._modules = _own_modules(root)
        self._holders: list[Any] = [sys.modules, vars(builtins)] if strict else []
        self._namespaces: list[dict[str, object]] = []
        """Those in which Python's own entries may change, as they do when an object is copied."""
        self._sized: list[Any] = []
        self._dicts: list[Any] = []
        self._buffers: list[Any] = []
        self._assigns_globals = False
        self._start: tuple[list[object], list[object]] | None = None
        try:
            roots = [params, vars(os.environ)["_data"]] if strict else []
            if self._modules and self._explore([*roots, *self._modules.values()]):
                self._sized += [one for one in self._holders if isinstance(one, _SIZED)]
                self._dicts = [one for one in self._holders if isinstance(one, dict)]
                self._start = self._contents(), self._digests()
        except Exception:  # out of memory, or an object that objects to being looked at
            self._start = None
        if self._start is None:
            self._holders = self._buffers = self._sized = self._dicts = []

    def is_unchanged(self) -> bool:
        if self._assigns_globals:
            return False
        if self._start is None:
            return not self._strict
        (before, digests), now = self._start, self._contents()
        return len(now) == len(before) and all(map(is_, now, before)) and digests == self._digests()

    def _contents(self) -> list[object]:
        keys_and_names = chain(self._dicts, map(_named, self._namespaces))
        return [*gc.get_referents(*self._holders), *chain.from_iterable(keys_and_names)]

    def _digests(self) -> list[object]:
        return [*map(len, self._sized), *map(_digest, self._buffers)]

    def _explore(self, roots: list[object]) -> bool:
        """Gather what can change, nearest first. False if a strict snapshot would miss any."""
        waiting: deque[Any] = deque(roots)
        # The global generators are `GlobalRandom`'s to watch.
        seen = {id(random.random.__self__), *map(id, self._holders)}  # type: ignore[attr-defined]
        room = self._most
        while waiting:
            if id(value := waiting.popleft()) in seen:
                continue
            seen.add(id(value))
            if type(value) in (tuple, frozenset, *_SIZED) and len(value) > room:
                self._sized.append(value)  # only its length is watched
            elif (parts := self._parts(value)) is not None and len(parts) <= room:
                room -= len(parts)
                waiting += [part for part in parts if type(part) not in _ATOMS]
                continue
            if self._strict:
                return False
        return True

    def _parts(self, value: Any) -> list[object] | None:
        """Start to watch `value`, and return what it leads to. None if it cannot be seen into."""
        kind: Any = type(value)
        if isinstance(value, types.ModuleType | type):
            return self._namespace_parts(value)
        if isinstance(value, _FIXED) or _is_fixed(kind) or (kind is _CACHE and not self._strict):
            return []
        if _is_open(kind):
            if kind is not tuple and kind is not frozenset:
                getattr(value, "__dict__", None)  # it is made when it is first asked for
                self._holders.append(value)
            parts = gc.get_referents(value)
            if kind is not types.FunctionType:
                return parts
            if not self._strict and value.__module__ in self._modules:
                # It may do so only in games that the probe does not happen to play.
                self._assigns_globals |= _assigns_globals(value.__code__)
            passed_over = id(value.__globals__), id(value.__annotations__), id(vars(builtins))
            return [part for part in parts if id(part) not in passed_over]
        is_numbers = kind.__name__ == "ndarray" and not value.dtype.hasobject
        if is_numbers or kind in (bytearray, array, random.Random):
            self._buffers.append(value)
            return []
        return None

    def _namespace_parts(self, value: types.ModuleType | type) -> list[object]:
        [names] = gc.get_referents(vars(value)) if isinstance(value, type) else [vars(value)]
        is_own = (value.__module__ if isinstance(value, type) else value.__name__) in self._modules
        if self._strict:
            self._holders.append(names)
        elif is_own:
            self._namespaces.append(names)
        return [*_named(names), *getattr(value, "__bases__", ())] if is_own else []


def _own_modules(root: str) -> dict[str, types.ModuleType]:
    """The modules that were loaded from `root`, which is a file or a folder."""
    inside = os.path.join(root, "")
    return {
        name: module
        for name, module in list(sys.modules.items())
        if root
        and (file := getattr(module, "__dict__", {}).get("__file__"))
        and (file == root or str(file).startswith(inside))
    }


def _named(names: dict[str, object]) -> Iterable[object]:
    """A namespace's values, less Python's own entries, which lead to its loaders and libraries."""
    return (v for k, v in names.items() if k[:2] != "__" or k[-2:] != "__" or _is_method(v))


def _is_method(value: object) -> bool:
    return isinstance(value, types.FunctionType | staticmethod | classmethod)


def _assigns_globals(code: types.CodeType) -> bool:
    inner = (constant for constant in code.co_consts if isinstance(constant, types.CodeType))
    return dis.opmap["STORE_GLOBAL"] in code.co_code[::2] or any(map(_assigns_globals, inner))


@cache
def _is_fixed(kind: type) -> bool:
    """Whether nothing that a bot does changes an instance of `kind`."""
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
