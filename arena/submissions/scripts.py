"""What Python files seem to define, import and open. Their text is searched, and none is run."""

import re

from arena.submissions.files import File, Files, suffix

_BOT_CLASS = re.compile(rb"^(?:\xef\xbb\xbf)?class [A-Za-z]\w*\((?:\w+\.)?Bot\)", re.M)
_CHOOSE = re.compile(rb"^[ \t]+def choose\(", re.M)
_IMPORT = re.compile(rb"\b(?:import|from)\b(.*)")
_TOOLING = re.compile(r"(setup|conftest|noxfile|tests?|test_[^/]*|[^/]*_test)\.py")


def defines_bot(file: File) -> bool:
    return bool(_BOT_CLASS.search(file.head()))


def is_tooling(name: str) -> bool:
    """Such as a test, or setup.py."""
    return bool(_TOOLING.fullmatch(name))


def bots_on_top(files: Files, *, surely: bool = False) -> list[str]:
    """The top .py files that seem to define a bot, and that no other bot needs."""
    bots: list[str] = []
    imports: dict[str, set[str]] = {}
    for name, file in files.items():
        if "/" not in name and suffix(name) == ".py":
            text = file.head()
            if _BOT_CLASS.search(text) or (not surely and _CHOOSE.search(text)):
                bots.append(name)
            imports[name] = {other for other in _imported_by(text) - {name} if other in files}
    # A script that trains or tests a bot imports it too, and does not make a helper of it.
    users = list(imports) if surely else [n for n in [*bots, "bot.py"] if not is_tooling(n)]
    needed: set[str] = set()
    while users:
        more = imports.pop(users.pop(), set())
        needed |= more
        users += more
    own = [name for name in bots if name not in needed]
    if surely:
        return own
    return [name for name in own if not is_tooling(name)] or own or bots


def may_pass_on(script: bytes, bots: list[str]) -> bool:
    """Whether a script could be the bot by extending or importing one of `bots`."""
    modules = {part.encode() for name in bots for part in name.removesuffix(".py").split("/")}
    imported = re.findall(rb"\bfrom \.?(\w+)", script)
    return bool(re.search(rb"\bclass \w+\(", script)) or not modules.isdisjoint(imported)


def _imported_by(source: bytes) -> set[str]:
    lines = b" ".join(_IMPORT.findall(source)).decode(errors="replace")
    return {f"{word}.py" for word in re.findall(r"\w+", lines)}


def named_in(files: Files, names: set[str]) -> set[str]:
    """Those of `names` that the Python among `files` seems to import or to open."""
    found: set[str] = set()
    for name, file in files.items():
        if names and suffix(name) == ".py":
            text = file.head()
            found |= names & _imported_by(text)
            found |= names.intersection(re.split(r"""["'/\n]""", text.decode(errors="replace")))
    return found
