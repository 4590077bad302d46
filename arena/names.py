"""Bots' names as people read them: in order, and many or long ones in little room."""

import re
import unicodedata
from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, takewhile
from operator import eq

from arena.text import listed, printable

_LONGEST_LIST = 160
# Unicode does not take these letters apart into a plain one and an accent.
_PLAIN_LETTERS = str.maketrans(dict(zip("øłđðħıæœþ", [*"olddhi", "ae", "oe", "th"])))


def alphabetical(name: str) -> tuple[str, str]:
    """A key that sorts as a class list does: Çelik among the Cs, and Team 2 before Team 10."""
    letters = unicodedata.normalize("NFKD", name).casefold().translate(_PLAIN_LETTERS)
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return re.sub(r"\d+", lambda number: number[0].zfill(20), plain), name


def some_of(names: Sequence[str]) -> str:
    """As in "a, b, c and 7 more", where they would all take more than two lines."""
    shown = max(1, bisect(list(accumulate(len(name) + 2 for name in names)), _LONGEST_LIST))
    if len(names) <= shown + 1:
        return listed(names)
    return listed([*names[:shown], f"{len(names) - shown:,} more"])


def short_names(names: Sequence[str], width: int) -> dict[str, str]:
    """Each name in `width` columns, keeping the part that tells it from the others.

    Names that would still look the same stay whole.
    """
    whole = sorted((printable(name), name) for name in set(names))
    short = {}
    for i, (text, name) in enumerate(whole):
        neighbours = (other for other, _ in whole[max(i - 1, 0) : i] + whole[i + 1 : i + 2])
        alike = max((_shared_start(text, other) for other in neighbours), default=0)
        short[name] = _shortened(text, alike, width)
    times = Counter(short.values())
    return {name: short[name] if times[short[name]] == 1 else text for text, name in whole}


def _shared_start(one: str, other: str) -> int:
    return sum(takewhile(bool, map(eq, one, other)))


def _shortened(text: str, alike: int, width: int) -> str:
    """`alike` is how many of its first characters another name has too."""
    from rich.cells import cell_len, set_cell_size

    def cut(part: str, room: int) -> str:
        return part if cell_len(part) <= room else set_cell_size(part, room - 1).rstrip() + "…"

    if cell_len(text) <= width or cell_len(text[: alike + 1]) < width:
        return cut(text, width)
    # Go on from the start of the word or number that differs, if that is near.
    word = re.search(r"(\d{0,4}|[^\W\d_]{0,4})$", text[:alike])
    start = word.start() if word else alike
    rest = cut(text[start:], width * 2 // 3)
    return cut(text[:start], width - cell_len(rest)) + rest
