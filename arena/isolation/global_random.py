"""The global generators of `random` and numpy, for bots that use them in place of `self.rng`."""

import importlib.util
import random
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def seed_generators(seed: bytes, numpy_random: Any) -> None:
    random.seed(b"global" + seed)
    if numpy_random is not None:
        numpy_random.seed(list(seed))


class GlobalRandom:
    """Seeds both generators, numpy's as soon as it is imported, and notices when they are used."""

    def __init__(self) -> None:
        self._numpy: Any = sys.modules.get("numpy.random")
        if self._numpy is None:
            sys.meta_path.insert(0, self)
        self.watch()

    def seed(self, seed: bytes) -> None:
        self._seed = seed
        seed_generators(seed, self._numpy)

    def watch(self) -> None:
        """Start each generator beside a twin. If they later differ, the bot has drawn from it."""
        self.seed(bytes(16))
        self._twin = random.Random(b"global" + self._seed)
        self._numpy_twin = self._numpy and self._numpy.RandomState(list(self._seed))

    def was_used(self) -> bool:
        if self._numpy is not None:
            self._numpy_twin = self._numpy_twin or self._numpy.RandomState(list(self._seed))
            if self._numpy.random_sample() != self._numpy_twin.random_sample():
                return True
        return random.random() != self._twin.random()

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name != "numpy.random":
            return None
        sys.meta_path.remove(self)
        spec = importlib.util.find_spec(name)
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def execute_and_seed(module: ModuleType) -> None:
                execute(module)
                self._numpy = module
                module.seed(list(self._seed))

            spec.loader.exec_module = execute_and_seed  # type: ignore[method-assign]
        return spec
