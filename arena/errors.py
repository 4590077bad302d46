"""The errors that a user is meant to read. Each says what went wrong and what to do."""

from collections.abc import Callable, Collection, Iterable

from arena.text import keyword

Warn = Callable[[str], None]
"""Is given each warning, as a sentence."""


class ArenaError(Exception):
    """A check failed, or a run could not finish."""

    exit_code = 1


class InputError(ArenaError):
    """A config, a flag, a submission or a run folder is not usable as given."""

    exit_code = 2


def ignore_warning(message: str) -> None:
    """A `Warn` for a caller that wants no warnings."""


def unknown(what: str, word: str, known: Iterable[str]) -> str:
    """The message for a word that is not among `known`, with the nearest one that is."""
    import difflib

    words = sorted(known)
    by_lower = {name.lower(): name for name in words}
    if nearest := difflib.get_close_matches(word.lower(), by_lower, n=1):
        advice = f"did you mean {by_lower[nearest[0]]!r}?"
    elif words:
        advice = f"choose from {', '.join(words[:20])}{', ...' if len(words) > 20 else ''}"
    else:
        advice = "there are none"
    return f"unknown {what} {word[:80]!r}; {advice}"


def spelled(what: str, word: str, known: Collection[str]) -> str:
    """`word` as it stands in `known`, whatever its case."""
    if word in known:
        return word
    alike = [name for name in known if keyword(name) == keyword(word)]
    if len(alike) != 1:
        raise InputError(unknown(what, word, known))
    return alike[0]


def missing_extra(feature: str, extra: str) -> InputError:
    return InputError(
        f"{feature} needs the '{extra}' extra. Install the arena again with it: in a clone, "
        f'pip install ".[{extra}]"; or pip install "war-arena[{extra}] @ git+URL", with its address'
    )
