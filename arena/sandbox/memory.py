"""Watching a bot's memory, for a sign that its games have left something behind.

A change is no verdict, as it may be a harmless cache. It only has the bot's games checked in full.
"""

import gc
import io
import os
import random
import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from itertools import count, takewhile
from operator import is_, is_not
from types import CodeType, FunctionType, ModuleType
from typing import Any
from zlib import crc32

_MOST_VALUES = 50_000
_ATOMS = frozenset({str, bytes, int, float, complex, bool, range, type(None)})
_IMMUTABLE_TYPE = 1 << 8
_CACHE = type(lru_cache(print))


class MemorySnapshot:
    """The data of the bot's own `modules`, and of the `libraries` that its code names."""

    def __init__(
        self, modules: Callable[[], list[ModuleType]], params: object, *, libraries: bool
    ) -> None:
        self._modules, self._params, self._libraries = modules, params, libraries
        self._values, self._digests, caches = self._take()
        self._caches = {cache: cache.cache_info().misses for cache in caches}

    def has_cached(self) -> bool:
        """Whether a `functools.cache` of the bot's own has been added to."""
        return any(cache.cache_info().misses != misses for cache, misses in self._caches.items())

    def is_unchanged(self) -> bool:
        """Whether all is as it was, apart from what is in a `functools.cache`."""
        values, digests, _ = self._take()
        same = len(values) == len(self._values) and all(map(is_, values, self._values))
        return same and digests == self._digests

    def _take(self) -> tuple[list[object], list[object], list[Any]]:
        """What the bot can reach, nearest first; digests of what changes in place; its caches."""
        own = {module.__name__: module for module in self._modules()}
        values: list[object] = []
        digests: list[object] = []
        caches = []
        waiting: deque[Any] = deque([self._params, *own.values()])
        # `GlobalRandom` watches the global generator, from among the import hooks.
        seen = {id(vars(random)["_inst"]), id(sys.meta_path), id(sys.modules)}
        while waiting:
            if id(value := waiting.popleft()) in seen:
                continue
            seen.add(id(value))
            if type(value) in (dict, list, set, deque, tuple):
                digests.append(len(value))
                if len(values) + len(value) > _MOST_VALUES:
                    continue
            if _is_a(value, ModuleType | type):
                parts = _named(value)
                values += parts
                if _module_of(value) not in own:  # a library's data, but not all that it imports
                    parts = [p for p in parts if not _is_a(p, ModuleType | FunctionType)]
            elif _is_a(value, FunctionType):
                parts = [value.__defaults__, value.__kwdefaults__, value.__closure__, vars(value)]
                if value.__module__ in own:
                    parts += _modules_named_by(value.__code__)
            elif _is_a(value, _CACHE | io.IOBase):
                if type(value) is _CACHE and value.__module__ in own:
                    caches.append(value)
                continue
            else:
                with suppress(Exception):  # one that objects to being looked at
                    digests.append(_digest(value))
                    object.__getattribute__(value, "__dict__")  # it is made when first asked for
                parts = gc.get_referents(value)
                values += parts
            waiting += [part for part in parts if self._is_followed(part, own)]
        return values, digests, caches

    def _is_followed(self, value: Any, own: dict[str, ModuleType]) -> bool:
        if _is_a(value, type) and value.__flags__ & _IMMUTABLE_TYPE:
            return False
        if _is_a(value, ModuleType | type):
            return self._libraries or _module_of(value) in own
        return type(value) not in _ATOMS


def modules_under(root: str) -> list[ModuleType]:
    """The modules that were loaded from `root`, which is a file or a folder.

    None is older than this one. Looking at those would copy the pages that hosts share.
    """
    inside = os.path.join(root, "")
    newer = takewhile(partial(is_not, sys.modules.get(__name__)), reversed(sys.modules.values()))
    return [
        module
        for module in list(newer)
        if root
        and (file := getattr(module, "__dict__", {}).get("__file__"))
        and (file == root or str(file).startswith(inside))
    ]


def _is_a(value: object, kinds: Any) -> bool:
    """`isinstance` would ask a proxy what it stands for, which can raise."""
    return issubclass(type(value), kinds)


def _module_of(value: ModuleType | type) -> object:
    return vars(value).get("__module__" if isinstance(value, type) else "__name__")


def _named(value: ModuleType | type) -> list[object]:
    """Its attributes and bases, less Python's own entries, which change as it is used."""
    names = vars(value).items()
    found = [v for k, v in names if k[:2] != "__" or k[-2:] != "__" or type(v) is FunctionType]
    return [*found, *value.__bases__] if isinstance(value, type) else found


def _modules_named_by(code: CodeType) -> list[object]:
    """Those that a function may import as it runs."""
    return [sys.modules[name] for name in code.co_names if name in sys.modules]


def _digest(value: Any) -> object:
    if isinstance(value, random.Random):
        return random.Random.getstate(value)
    if isinstance(value, count):
        return repr(value)
    with suppress(TypeError), memoryview(value) as numbers:
        return None if numbers.readonly else crc32(numbers)
    return None
