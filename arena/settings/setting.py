"""A value from a config, with the place where it was written."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike, fspath
from typing import Self

from msgspec import Struct

from arena.errors import InputError
from arena.text import keyword

MAX_DEPTH = 20
WITHOUT_COMMA = "write a number without a comma, as in 0.25 or 1000"


class Setting(Struct, frozen=True):
    """Text from a file stays text until its type is known, so a bot can be called `no` or `007`."""

    value: "str | int | float | bool | list[Setting] | dict[str, Setting] | None"
    place: str
    """`file:line`, or a flag."""
    key: str = ""
    bare: bool = False
    """Text with no quotes, which may stand for a number, a truth value or nothing."""

    @classmethod
    def of(cls, value: object, place: str, key: str = "", depth: int = 0) -> Self:
        """Wrap Python data."""
        if depth > MAX_DEPTH:
            raise InputError(f"{place}: nested more than {MAX_DEPTH} deep")
        if hasattr(value, "tolist"):  # numpy's numbers and arrays, as a sweep over options gives
            value = value.tolist()
        if isinstance(value, Mapping):
            items = {str(k): Setting.of(v, place, str(k), depth + 1) for k, v in value.items()}
            return cls(items, place, key)
        if isinstance(value, list | tuple):
            return cls([Setting.of(item, place, key, depth + 1) for item in value], place, key)
        if isinstance(value, PathLike):
            value = fspath(value)
        if value is None or isinstance(value, str | int | float):
            return cls(value, place, key)
        raise cls(None, place, key).error(f"must be text, a number, a list or a dict: {value!r}")

    @property
    def is_empty(self) -> bool:
        return self.value is None or (self.bare and self.value in ("", "~", "null", "Null", "NULL"))

    def get(self, key: str) -> "Setting":
        """What a mapping has under `key`, however that is spelled; else an empty setting."""
        for written, setting in self.value.items() if isinstance(self.value, dict) else ():
            if keyword(written) == keyword(key):
                return setting
        return Setting(None, self.place, key)

    def items(self) -> "list[Setting]":
        """A list's items. One value where a list is expected is a list of one; `a, b` is two."""
        if isinstance(self.value, list):
            return self.value
        if self.bare and isinstance(self.value, str) and ", " in self.value:
            return [Setting(part, self.place, self.key, True) for part in self.value.split(", ")]
        return [] if self.is_empty else [self]

    def error(self, problem: str) -> InputError:
        return InputError(": ".join(filter(None, (self.place, self.key, problem))))

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Put this setting's place in front of any InputError."""
        try:
            yield
        except InputError as error:
            raise self.error(str(error)) from None
