"""The params to search and the values of each, as read from `--param`."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import Struct

from arena.config.plan import assignments, params_from
from arena.errors import InputError, Warn, ignore_warning

MOST_PARAMS, MOST_CHOICES = 16, 20
_MOST_LEVELS = 200  # no budget could tell closer values apart
_LOG_RATIO = 500  # so that 1:100 is searched evenly
_LARGEST = 1e15
_NUMBER = r"([+-]?(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?)"
_RANGE = re.compile(rf"{_NUMBER} *: *{_NUMBER}", re.ASCII)
_MEANT_AS_RANGE = re.compile(rf"[\d.+ -]*:.*|{_NUMBER} *(-|\.\.+|to) *{_NUMBER}", re.ASCII)
_SWITCHES = {"yes": True, "on": True, "no": False, "off": False}

Point = Sequence[int]
"""For each param, the index of one of its values."""


class Param(Struct, frozen=True):
    """One argument of a bot, with the values to try."""

    name: str
    values: list[Any]
    scale: str
    """`linear` or `log` for a range, whose values are in order; or else `listed`."""

    def places(self) -> np.ndarray:
        """Where each value of a range lies in it, from -1 to 1."""
        along = np.log(self.values) if self.scale == "log" else np.array(self.values, float)
        return np.asarray(2 * (along - along[0]) / (along[-1] - along[0]) - 1)


class Space(Struct, frozen=True):
    """The params that are searched, and those that are held fixed."""

    searched: list[Param]
    fixed: dict[str, Any]

    def at(self, point: Point) -> dict[str, Any]:
        return self.fixed | {p.name: p.values[i] for p, i in zip(self.searched, point)}

    def middle(self) -> dict[str, Any]:
        return self.at([len(param.values) // 2 for param in self.searched])


def space_from(written: Sequence[str], warn: Warn = ignore_warning) -> Space:
    space = Space([], {})
    for name, text in assignments("--param", written, "depth=1:5").items():
        _point_out_switches(name, text, warn)
        if ends := _RANGE.fullmatch(text):
            space.searched.append(_range(name, *ends.groups()))
            if ends.groups() == ("0", "1"):
                warn(f"{name}=0:1 tries only 0 and 1. For the numbers between, write 0.0:1.0")
        elif _MEANT_AS_RANGE.fullmatch(text):
            raise InputError(
                f"--param {name}={text}: write a range as LOW:HIGH, as in 1:5 or 0.0:2.5, "
                "or put text in quotes"
            )
        elif len(values := params_from([f"{name}=[{text}]"])[name]) > 1:
            space.searched.append(_listed(name, values))
        else:
            space.fixed.update(params_from([f"{name}={text}"]))
    if not space.searched:
        raise InputError(
            "there is nothing to search. Give a --param a range, as in depth=1:5, "
            "or a list with no brackets, as in style=bold,shy"
        )
    if len(space.searched) > MOST_PARAMS:
        raise InputError(f"search at most {MOST_PARAMS} params at once, and fix the others")
    return space


def _point_out_switches(name: str, text: str, warn: Warn) -> None:
    """YAML takes `no` for false, which a bot that compares it with "no" would never report."""
    unquoted = re.sub(r"'[^']*'|\"[^\"]*\"", "", text)
    for word in map(str.strip, unquoted.split(",")):
        if word.lower() in _SWITCHES and word in (word.lower(), word.title(), word.upper()):
            read = str(_SWITCHES[word.lower()]).lower()
            cure = f"For the word itself, quote it, as in --param \"{name}='{word}'\""
            warn(f"{name}={text}: {word} is read as {read}. {cure}")
            return


def _listed(name: str, values: list[Any]) -> Param:
    values = list({repr(value): value for value in values}.values())
    if not 2 <= len(values) <= MOST_CHOICES:
        raise InputError(f"--param {name}: list from 2 to {MOST_CHOICES} different values")
    return Param(name, values, "listed")


def _range(name: str, *ends: str) -> Param:
    low, high = (float(end.replace("_", "")) for end in ends)
    if not low < high:
        raise InputError(f"--param {name}={':'.join(ends)}: LOW must be less than HIGH")
    if max(-low, high) > _LARGEST:
        raise InputError(f"--param {name}: a range must lie within ±{_LARGEST:g}")
    is_log = low > 0 and high >= _LOG_RATIO * low
    steps = (np.geomspace if is_log else np.linspace)(low, high, _MOST_LEVELS + 1).tolist()
    values: list[float]
    if not re.search("[.eE]", "".join(ends)):
        is_short = high - low <= _MOST_LEVELS
        values = list(range(int(low), int(high) + 1) if is_short else map(round, steps))
    elif is_log:
        values = [low, *(float(f"{step:.2g}") for step in steps), high]
    else:  # with no more digits than the step needs, as the answer is for a person to read
        digits = 2 - math.floor(math.log10(high - low))
        values = [low, *(round(step, digits) + 0.0 for step in steps), high]
    inside = sorted({value for value in values if low <= value <= high})
    return Param(name, inside, "log" if is_log else "linear")
