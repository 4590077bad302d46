"""What can be told of an entry by reading its code, without running it."""

import builtins
import keyword
import re
from collections.abc import Iterator, Mapping
from hashlib import blake2b

_MOST_BYTES = 1_000_000
_REST = r"""|(?P<text>"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?)|(?P<name>[^\W\d]\w*+)|\w++|\S"""
_PYTHON = re.compile(r"""(?P<comment>#[^\n]*+|("{3}|'{3}).*?(?:\2|\Z))""" + _REST, re.S)
_BRACES = re.compile(r"(?P<comment>//[^\n]*+|/\*.*?(?:\*/|\Z))" + _REST, re.S)
_LANGUAGES = {"py": _PYTHON, "rb": _PYTHON} | dict.fromkeys(
    ("js", "mjs", "ts", "java", "c", "cpp", "h", "rs", "go"), _BRACES
)
_FIXED = {*keyword.kwlist, *dir(builtins), "true", "false", "null", "this", "self"}
_SHIPPED = re.compile(
    r"\barena ?[./] ?(?:plugins \. )?(shipped|solver|ask)\b"
    r"|\bfrom arena import (?:\( )?(?:\w+ , ){0,20}(shipped|solver|ask)\b"
)


def _tokens(files: Mapping[str, bytes]) -> Iterator[list[re.Match[str]]]:
    """Of each source file, without its comments and docstrings."""
    room = _MOST_BYTES
    for name in sorted(files):
        if room > 0 and (language := _LANGUAGES.get(name.rpartition(".")[2].lower())):
            text = files[name][:room].decode("utf-8-sig", "replace")
            room -= len(text)
            yield [token for token in language.finditer(text) if not token["comment"]]


def shape(files: Mapping[str, bytes]) -> str:
    """A digest that stays the same when only names, comments and layout differ.

    Empty for an entry with no source code.
    """
    digests = []
    for tokens in _tokens(files):
        words = [token[0] for token in tokens]
        own = {
            token[0]
            for i, token in enumerate(tokens)
            if token["name"] and token[0] not in _FIXED
            # What follows a dot, as in view.hand, is someone else's name unless it is self's.
            if words[i - 1] != "." or words[i - 2] in ("self", "this")
        }
        numbers: dict[str, int] = {}
        plain = [
            numbers.setdefault(word, len(numbers)) if word in own else word.replace("'", '"')
            for word in words
        ]
        digests += [blake2b(repr(plain).encode()).hexdigest()] if plain else []
    return "".join(sorted(digests))


def shipped_import(files: Mapping[str, bytes]) -> str:
    """The part of the arena through which the code reaches a shipped bot, if it does."""
    for tokens in _tokens(files):
        if found := _SHIPPED.search(" ".join(token[0] for token in tokens)):
            return f"arena.{found[1] or found[2]}"
    return ""
