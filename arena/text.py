"""Words and names as people type or read them."""

import re
import shlex
import sys
import unicodedata
from bisect import bisect
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from contextvars import ContextVar
from itertools import accumulate, takewhile
from operator import eq
from typing import Any, TextIO

_MOST_LISTED = 20
_LONGEST_LIST = 160
# Unicode does not take these letters apart into a plain one and an accent.
_PLAIN_LETTERS = str.maketrans(dict(zip("øłđðħıæœþ", [*"olddhi", "ae", "oe", "th"])))
_PLAIN_WORD = re.compile(r"[\w./\\:=+-]+")
_bars: ContextVar[Any] = ContextVar("bars")


def printable(text: str, *, lines: bool = False) -> str:
    """`text` with every character that could steer a terminal spelled out, as in `\\x1b`."""
    if text.isprintable():
        return text
    kept = "\n\t" if lines else ""
    return "".join(c if c.isprintable() or c in kept else _spelled(c) for c in text)


def _spelled(character: str) -> str:
    """A path's byte that is not UTF-8 is spelled as that byte, as it is in a bot's name."""
    is_byte = "\udc80" <= character <= "\udcff"
    return f"\\x{ord(character) & 0xFF:x}" if is_byte else ascii(character)[1:-1]


class _Printable:
    """A stream that spells out controls, and is otherwise the stream that it wraps."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        self._stream.write(printable(text, lines=True))
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def prints_aside() -> Iterator[None]:
    """Send what bots in this process print to stderr, as plain text. Stdout is for results."""
    aside: Any = sys.stderr and _Printable(sys.stderr)
    with redirect_stdout(aside), redirect_stderr(aside):
        yield


@contextmanager
def progress_bar(label: str, hidden: bool = False) -> Iterator[Callable[[int, int | None], None]]:
    """A bar on a terminal's stderr, and what to call with the steps done and their total.

    One within another joins its display. Two displays would each wait for the other's lock.
    """
    if hidden or not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich import progress
    from rich.console import Console

    with ExitStack() as stack:
        if (bars := _bars.get(None)) is None:
            bars = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.MofNCompleteColumn(),
                progress.TimeElapsedColumn(),
                progress.TimeRemainingColumn(),
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            stack.callback(_bars.reset, _bars.set(stack.enter_context(bars)))
        task = bars.add_task(label, total=None)
        stack.callback(bars.remove_task, task)
        yield lambda done, total: bars.update(task, completed=done, total=total)


def quoted(output: str) -> list[str]:
    """The lines that a bot printed, each behind a bar, so that none passes for the arena's."""
    return [f"| {printable(line.expandtabs(4))}".rstrip() for line in output.splitlines()]


def for_shell(*words: object) -> str:
    """`words` as they must be typed in this system's shell, which on Windows is PowerShell."""
    if sys.platform != "win32":
        return shlex.join(map(str, words))
    doubled = (re.sub("(['\u2018-\u201b])", r"\1\1", str(word)) for word in words)
    return " ".join(word if _PLAIN_WORD.fullmatch(word) else f"'{word}'" for word in doubled)


def in_turn(*commands: str) -> str:
    """One line that runs `commands`. The PowerShell that comes with Windows has no `&&`."""
    return ("; " if sys.platform == "win32" else " && ").join(commands)


def shorten(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def columns(text: str) -> int:
    """How wide `text` is in a terminal, where a wide character takes two columns."""
    import wcwidth

    return wcwidth.wcswidth(text)


def padded(text: str, width: int, *, left: bool = True) -> str:
    """`text` in at least `width` columns, aligned `left` or else right."""
    spaces = " " * (width - columns(text))
    return text + spaces if left else spaces + text


def clipped(text: str, width: int) -> str:
    """`text` in at most `width` columns."""
    if columns(text) <= width:
        return text
    import wcwidth

    return wcwidth.clip(text, 0, width - 1).rstrip() + "…"


def wrap(text: str, width: int, *, at_hyphens: bool = False) -> list[str]:
    """`text` in lines of at most `width` columns."""
    import wcwidth

    return wcwidth.wrap(text, width, break_on_hyphens=at_hyphens, line_break="ascii")


def keyword(text: str) -> str:
    """The one spelling of a word typed freely: `Round Robin` is `round-robin`."""
    return re.sub(r"[\s_-]+", "-", text.strip().lower())


def alphabetical(name: str) -> tuple[str, str]:
    """A key that sorts as a class list does: Çelik among the Cs, and Team 2 before Team 10."""
    letters = unicodedata.normalize("NFKD", name).casefold().translate(_PLAIN_LETTERS)
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return re.sub(r"\d+", lambda number: number[0].zfill(20), plain), name


def duration(seconds: float) -> str:
    for unit, size in ("h", 3600), ("min", 60), ("s", 1), ("ms", 1e-3), ("µs", 1e-6):
        if seconds >= size:
            return f"{seconds / size:.{seconds < 10 * size:d}f} {unit}"
    return "0 s"


def time_left(seconds: float) -> str:
    """As in "3 days and 4 hours". It rounds down, so that nobody counts on more than there is."""
    hours, minutes = divmod(int(seconds // 60), 60)
    days, hours = divmod(hours, 24)
    parts = [(days, "day"), (hours, "hour")] if days else [(hours, "hour"), (minutes, "minute")]
    return listed([count(*part) for part in parts if part[0]]) or "less than a minute"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(words: Sequence[str], last: str = "and", most: int = _MOST_LISTED) -> str:
    """As in "a, b and c". Of a long list, only the first `most` and how many more there are."""
    if len(words) > most + 1:
        words = [*words[:most], f"{len(words) - most:,} more"]
    comma = "; " if any(", " in word for word in words) else ", "  # as in "Lee, Ann"
    return f" {last} ".join(filter(None, [comma.join(words[:-1]), *words[-1:]]))


def some_of(names: Sequence[str], last: str = "and") -> str:
    """`listed`, with as many as fit in two lines."""
    names = [shorten(name, _LONGEST_LIST) for name in names]
    fitting = bisect(list(accumulate(len(name) + 2 for name in names)), _LONGEST_LIST)
    return listed(names, last, max(1, fitting))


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
    """`text` in `width` columns. Another name has its first `alike` characters too."""
    if columns(text) <= width or columns(text[: alike + 1]) < width:
        return clipped(text, width)
    # Go on from the start of the word or number that differs, if that is near.
    word = re.search(r"(\d{0,4}|[^\W\d_]{0,4})$", text[:alike])
    start = word.start() if word else alike
    rest = clipped(text[start:], width * 2 // 3)
    return clipped(text[:start], width - columns(rest)) + rest
