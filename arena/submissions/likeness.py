"""Comparing entries by reading their code, without running it."""

import builtins
import keyword
import re
from collections.abc import Iterator, Mapping
from hashlib import blake2b

from arena.submissions.files import ENTRIES, LANGUAGES, DropIn, Program, suffix

_MOST_BYTES = 1_000_000
"""Of an entry's source code. No more is split into words."""
_REST = (
    r"""|"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?)"""
    r"|(?P<line>\n[ \t]*+)|\w++|\\.|\+\+|--|\S"
)
_PYTHON = re.compile(
    r"""(?P<comment>#[^\n]*+|\\\n)"""
    r"""|(?P<text>[rR]?(?P<quotes>"{3}|'{3})(?:(?!(?P=quotes))\\?.)*+(?P=quotes)?""" + _REST,
    re.S,
)
_BRACES = re.compile(
    r"(?P<comment>//[^\n]*+|/\*.*?(?:\*/|\Z))|(?P<text>`(?:[^`\\]|\\.)*+`?" + _REST, re.S
)
_SYNTAX = {ending: {"#": _PYTHON, "//": _BRACES}[mark] for ending, mark in LANGUAGES.items()}
_SYNTAX[".h"] = _BRACES  # source, though never an entry by itself
_FIXED = {*keyword.kwlist, *dir(builtins), "true", "false", "null", "this", "self"}
_UNREAD = "__unread__"
_MAY_USE_ANY = {_UNREAD, "listdir", "scandir", "walk", "glob", "rglob", "iterdir", "import_module"}
_DOCUMENT = re.compile(
    r"(.*/)?(readme|licen[cs]e)[^/]*|.*(\.(md|rst|txt|pdf|docx?|odt|ipynb|png|jpe?g|log|bak)|~)",
    re.I,
)
_SHIPPED = re.compile(
    r"\barena ?[./] ?(?:config \. )?(shipped|lab \. solver|ask)\b"
    r"|\bfrom arena(?: \. config| \. lab)? import (?:\( )?(?:\w+ , ){0,20}(shipped|solver|ask)\b"
)


def fingerprint(code: DropIn | Program) -> str:
    """A digest that two entries share if they differ only in what cannot change their play.

    That is comments, docstrings, layout, the main file's name, and files that it does not use.
    """
    sources = _sources(code.files)
    entry = code.entry if isinstance(code, DropIn) else None
    parts: dict[str, object] = {}
    for name in _used_files(code, sources):
        content = sources[name] if name in sources else _data_digest(code.files[name])
        parts["" if name == entry else name] = content
    if isinstance(code, Program):
        parts[""] = code.command, code.games
    return _digest(repr(sorted(parts.items())).encode())


def shape(files: Mapping[str, bytes]) -> str:
    """A digest that stays the same when names differ too. Entries that share it may play otherwise.

    Empty for an entry with no source code.
    """
    digests = []
    for source in _sources(files).values():
        words = [word for word in source if word[0] != "\n"]
        own = {
            word
            for i, word in enumerate(words)
            if word.isidentifier() and word not in _FIXED
            # What follows a dot, as in view.hand, is someone else's name unless it is self's.
            if words[i - 1] != "." or words[i - 2] in ("self", "this")
        }
        numbers: dict[str, int] = {}
        plain = [numbers.setdefault(word, len(numbers)) if word in own else word for word in words]
        digests += [_digest(repr(plain).encode())] if plain else []
    return "".join(sorted(digests))


def shipped_import(files: Mapping[str, bytes]) -> str:
    """The part of the arena through which the code reaches a shipped bot, if it does."""
    for words in _sources(files).values():
        if found := _SHIPPED.search(" ".join(words)):
            return "arena.lab.solver" if "solver" in found[0] else f"arena.{found[1] or found[2]}"
    return ""


def _digest(data: bytes) -> str:
    return blake2b(data, digest_size=16).hexdigest()


def _data_digest(data: bytes) -> str:
    """Blind to the line endings of text."""
    return _digest(data if b"\0" in data else data.replace(b"\r\n", b"\n"))


def _sources(files: Mapping[str, bytes]) -> dict[str, list[str]]:
    """The words of each source file. Of what is past the limit there is only a digest."""
    sources, room = {}, _MOST_BYTES
    for name in sorted(files):
        if room and (language := _SYNTAX.get(suffix(name))):
            data = re.sub(rb"\r\n?", b"\n", files[name])
            head, rest = data[:room], data[room:]
            room -= len(head)
            sources[name] = list(_words(head.decode("utf-8-sig", "backslashreplace"), language))
            sources[name] += [_UNREAD, _digest(rest)] if rest else []
    return sources


def _words(text: str, language: re.Pattern[str]) -> Iterator[str]:
    """Without comments and docstrings. A statement starts with a newline and its depth."""
    indents = [0]
    for indent, tokens in _statements(text, language):
        if language is _PYTHON:
            if all(token["text"] for token in tokens) and "__doc__" not in text:
                continue
            while indent < indents[-1]:
                indents.pop()
            indents += [indent] if indent > indents[-1] else []
        yield f"\n{len(indents)}"
        for token in tokens:
            word = token[0]
            yield f'"{word[1:-1]}"' if word[0] == word[-1] == "'" else word


def _statements(text: str, language: re.Pattern[str]) -> Iterator[tuple[int, list[re.Match[str]]]]:
    """Each line's indent and tokens. In Python, a line goes on while a bracket is open."""
    indent = brackets = 0
    tokens: list[re.Match[str]] = []
    for token in language.finditer(text + "\n"):
        if not token["line"]:
            tokens += [] if token["comment"] else [token]
            brackets += (token[0] in ("(", "[", "{")) - (token[0] in (")", "]", "}"))
        elif brackets <= 0 or language is not _PYTHON:
            if tokens:
                yield indent, tokens
            indent, tokens = len(token[0]) - 1, []
    if tokens:
        yield indent, tokens


def _used_files(code: DropIn | Program, sources: Mapping[str, list[str]]) -> set[str]:
    """The files that the entry may read. In doubt, a file counts as used."""
    names = set(code.files)
    all_but_documents = {name for name in names if not _DOCUMENT.fullmatch(name)}
    if isinstance(code, DropIn):
        waiting, said = {code.entry}, set[str]()
    else:
        waiting = all_but_documents - set(ENTRIES[:2])
        said = set(re.findall(r"\w+", " ".join(code.command)))
    # A file may be named by its folder, its stem or, unless it is imported, its ending alone.
    labels = {name: set(re.findall(r"[^\W\d]\w*", name.removesuffix(".py"))) for name in names}
    used: set[str] = set()
    while waiting:
        used |= waiting
        for name in waiting & sources.keys():
            said.update(re.findall(r"\w+", " ".join(sources[name])))
        if said & _MAY_USE_ANY:
            return names
        named = {name for name in names - used if labels[name] & said}
        if used - sources.keys():  # data can name any other file
            named |= all_but_documents
        waiting = named - used - set(ENTRIES[:2])
    return used
