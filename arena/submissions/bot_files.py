"""Finding the one bot among an entry's files. Their text is searched, and none of it is run."""

import os
import re
import shlex
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec import Struct

from arena.errors import InputError, Warn
from arena.settings import convert, parse
from arena.submissions.files import (
    ENTRIES,
    LANGUAGES,
    MAX_BYTES,
    DropIn,
    File,
    Files,
    Program,
    Snapshot,
    Store,
    Unusable,
    check_limits,
    suffix,
)
from arena.submissions.notebooks import MAX_CODE, read_notebook
from arena.submissions.zips import unzip
from arena.text import keyword, shorten, some_of

MAX_COMMAND = 4_000
MAX_ZIPS = MAX_NOTEBOOKS = 10
"""The most of each in one entry that are looked into."""

_BOT_CLASS = re.compile(rb"^(?:\xef\xbb\xbf)?class [A-Za-z]\w*\((?:\w+\.)?Bot\)", re.M)
_CHOOSE = re.compile(rb"^[ \t]+def choose\(", re.M)
_IMPORT = re.compile(rb"\b(?:import|from)\b(.*)")
_TOOLING = re.compile(r"(setup|conftest|noxfile|tests?|test_[^/]*|[^/]*_test)\.py")
_TESTS = ("test/", "tests/")

_SAVE_AS_PY = "save the bot as a .py file"
_CURES = {
    **dict.fromkeys((".tar", ".gz", ".tgz", ".rar", ".7z"), "the only archive that opens is .zip"),
    **dict.fromkeys(set(LANGUAGES) - {".py"}, "another language needs a bot.yaml with its command"),
}


class _BotYaml(Struct, forbid_unknown_fields=True):
    command: str | list[str]
    games: list[str] | None = None
    about: str = ""


class BotFiles(Struct, frozen=True):
    """A bot's files, and the one that it starts from."""

    files: Files
    entry: str
    home: Path | None = None

    def snapshot(self, store: Store) -> DropIn | Program:
        """Copy the files to `store`, out of reach of later edits."""
        files = Snapshot(store, {name: file.chunks() for name, file in self.files.items()})
        if suffix(self.entry) == ".py":
            return DropIn(files, self.entry, bytes(self.home or b""))
        return _program(files, self.entry)


def bot_among(files: Files, home: Path | None, warn: Warn, *, unzips: int = 2) -> BotFiles:
    """Find the bot on top of `files`, or else in a folder, or else in a zip. Raises `Unusable`."""
    files = _with_notebooks(files, warn)
    while code := _sources(files):
        zipped = _zipped_bots({name: file for name, file in files.items() if "/" not in name})
        if entry := _entry_on_top(files, code):
            _warn_of_others(entry, [*bots_on_top(files), *_bots_below(code), *zipped], warn)
            return as_script(files, entry, home)
        folder = _folder_with_the_bot(files, code)
        _warn_of_others(folder, [*_bots_below(code, but=folder), *zipped], warn)
        files = {name[len(folder) :]: f for name, f in files.items() if name.startswith(folder)}
        home = home and home / folder

    zips = _zips(files)
    if len(zips) > 1:
        zips = _zipped_bots(files) or zips[:1]
    if not (zips and unzips):
        raise Unusable(_nothing_to_play(files))
    name = _latest(files, zips, "zips of code", "hand in one")
    _warn_of_others(name, zips, warn)
    found = bot_among(unzip(name, files[name]), None, warn, unzips=unzips - 1)
    return BotFiles(_opened_by(found.files, files) | found.files, found.entry)


def as_script(files: Files, entry: str, home: Path | None) -> BotFiles:
    """The bot that starts from `entry`. A notebook or its export is made plain Python first."""
    is_notebook = suffix(entry) == ".ipynb"
    if not (is_notebook or (suffix(entry) == ".py" and files[entry].size <= MAX_CODE)):
        return BotFiles(files, entry, home)
    data = b"".join(files[entry].chunks())
    script, written = read_notebook(entry, data)
    if script == data and not written:
        return BotFiles(files, entry, home)
    folder = entry[: entry.rfind("/") + 1]
    made = {folder + name: content for name, content in written.items()}
    bots = [name for name in made if suffix(name) == ".py" and _BOT_CLASS.search(made[name])]
    name = os.path.splitext(entry)[0] + ".py"
    if bots and not _BOT_CLASS.search(script):
        name = bots[-1]
    else:
        made[name] = script
    upload = files[entry].upload
    files = {other: file for other, file in files.items() if other != entry}
    files |= {n: File(len(text), partial(iter, [text]), upload=upload) for n, text in made.items()}
    return BotFiles(check_limits(files), name)  # with no home, as its lines are in no file there


def _with_notebooks(files: Files, warn: Warn) -> Files:
    """`files`, with the notebooks that define a bot as scripts, unless a script does already."""
    notebooks = [name for name in files if suffix(name) == ".ipynb"][:MAX_NOTEBOOKS]
    if not notebooks:
        return files
    with_bots = [name for name in notebooks if _mentions_a_bot(files[name])]
    scripts = [name for name in files if _is_source(name)]
    if bots := [n for n in scripts if n.rpartition("/")[2] in ENTRIES or _defines_bot(files[n])]:
        _warn_of_others(bots[0], with_bots, warn)
        return files
    for name in with_bots or notebooks[: not (scripts or _zips(files))]:
        files = as_script(files, name, None).files
    return files


def _mentions_a_bot(notebook: File) -> bool:
    return b"def choose(" in b"".join(notebook.chunks())


def has_bot(files: Files) -> bool:
    """Whether there is more here than helpers, data and notes."""
    if any(_mentions_a_bot(file) for name, file in files.items() if suffix(name) == ".ipynb"):
        return True
    below = (name for name in files if "/" in name or name in ENTRIES)
    if any(map(_is_source, below)) or bots_on_top(files):
        return True
    try:
        inside = (inner for name in _zips(files)[:MAX_ZIPS] for inner in unzip(name, files[name]))
        return any(_is_source(name) or suffix(name) in (".zip", ".ipynb") for name in inside)
    except Unusable:
        return True  # so that its owner hears why it does not open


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
    users = list(imports) if surely else [n for n in [*bots, "bot.py"] if not _is_tooling(n)]
    needed: set[str] = set()
    while users:
        more = imports.pop(users.pop(), set())
        needed |= more
        users += more
    own = [name for name in bots if name not in needed]
    if surely:
        return own
    return [name for name in own if not _is_tooling(name)] or own or bots


def named_in(files: Files, names: set[str]) -> set[str]:
    """Those of `names` that the Python among `files` seems to import or to open."""
    found: set[str] = set()
    for name, file in files.items():
        if names and suffix(name) == ".py":
            text = file.head()
            found |= names & _imported_by(text)
            found |= names.intersection(re.split(r"""["'/\n]""", text.decode(errors="replace")))
    return found


def _defines_bot(file: File) -> bool:
    return bool(_BOT_CLASS.search(file.head()))


def _is_tooling(name: str) -> bool:
    """Whether a script is a test, setup.py or the like."""
    return bool(_TOOLING.fullmatch(name))


def _may_pass_on(script: bytes, bots: list[str]) -> bool:
    """Whether a script could be the bot by extending or importing one of `bots`."""
    modules = {part.encode() for name in bots for part in name.removesuffix(".py").split("/")}
    imported = re.findall(rb"\bfrom \.?(\w+)", script)
    return bool(re.search(rb"\bclass \w+\(", script)) or not modules.isdisjoint(imported)


def _imported_by(source: bytes) -> set[str]:
    lines = b" ".join(_IMPORT.findall(source)).decode(errors="replace")
    return {f"{word}.py" for word in re.findall(r"\w+", lines)}


def _zips(files: Files) -> list[str]:
    return [name for name in files if suffix(name) == ".zip"]


def _opened_by(code: Files, others: Files) -> Files:
    """What was uploaded beside a zip, and is needed by the code in it."""
    loose = {name for name in others if suffix(name) != ".zip"}
    loose -= {name.partition("/")[0] for name in code}
    wanted = {name: others[name] for name in sorted(named_in(code, loose))}
    if sum(file.size for file in (wanted | code).values()) > MAX_BYTES:
        return {}
    return wanted


def _is_source(name: str) -> bool:
    return suffix(name) == ".py" or name.rpartition("/")[2] in ENTRIES


def _sources(files: Files) -> list[str]:
    """The files that may be the bot. Scripts such as setup.py count only if nothing else does."""
    code = [name for name in files if _is_source(name)]
    own = [n for n in code if not _is_tooling(n) or _defines_bot(files[n])]
    return own if own or _zips(files) else code


def _entry_on_top(files: Files, code: list[str]) -> str | None:
    on_top = [name for name in code if "/" not in name]
    if entry := next((name for name in ENTRIES if name in files), None):
        return entry
    if not on_top:
        return None
    bots = bots_on_top(files)
    below = [] if bots else _likely_bots_below(files, code)
    if below and (len(on_top) > 1 or not _may_pass_on(files[on_top[0]].head(), below)):
        return None
    if len(on_top) == 1:
        return on_top[0]
    if not bots:
        raise Unusable(f"it has several .py files ({some_of(on_top)}); name the bot's bot.py")
    return _latest(files, bots, ".py files", "name the bot's bot.py")


def _folder_with_the_bot(files: Files, code: list[str]) -> str:
    def folders(names: Iterable[str]) -> list[str]:
        return sorted({name.partition("/")[0] + "/" for name in names if "/" in name})

    found = folders(code)
    if len(found) > 1:
        found = folders(_likely_bots_below(files, code))
    if len(found) != 1:
        raise Unusable(
            f"it holds several folders of code ({some_of(found or folders(code))}); "
            "hand in one bot, with its bot.py on top"
        )
    return found[0]


def _bots_below(code: list[str], but: str | None = None) -> list[str]:
    skipped = (*_TESTS, but) if but else _TESTS
    return [
        name
        for name in code
        if "/" in name and name.rpartition("/")[2] in ENTRIES and not name.startswith(skipped)
    ]


def _likely_bots_below(files: Files, code: list[str]) -> list[str]:
    below = (name for name in code if "/" in name and not name.startswith(_TESTS))
    return _bots_below(code) or [name for name in below if _defines_bot(files[name])]


def _zipped_bots(files: Files) -> list[str]:
    found = []
    for name in _zips(files)[:MAX_ZIPS]:
        with suppress(Unusable):
            if any(map(_is_source, unzip(name, files[name]))):
                found.append(name)
    return found


def _latest(files: Files, names: list[str], what: str, cure: str) -> str:
    """The last of `names` to be uploaded. Raises `Unusable` if nothing tells which that is."""
    last = max(names, key=lambda name: files[name].upload)
    if len(names) > 1 and not files[last].upload:
        raise Unusable(f"it has several {what} ({some_of(names)}); {cure}")
    return last


def _warn_of_others(chosen: str, candidates: list[str], warn: Warn) -> None:
    # The .py files beside a bot.yaml are what its command runs.
    others = [name for name in candidates if name != chosen]
    if others and not chosen.endswith((".yaml", ".yml")):
        warn(f"{chosen} plays, and not {some_of(others, 'or')}")


def _nothing_to_play(files: Files) -> str:
    if not files:
        return "it holds no files"
    if misnamed := [name for name in files if suffix(os.path.splitext(name)[0]) == ".py"]:
        right, ending = (shorten(part, 80) for part in os.path.splitext(misnamed[0]))
        if ending.lower() not in _CURES:
            return f"{right}{ending} is not a .py file; drop the {ending}, so that it is {right}"
    cure = next((_CURES[suffix(name)] for name in files if suffix(name) in _CURES), _SAVE_AS_PY)
    return f"it has no .py file and no bot.yaml, only {some_of(list(files))}; {cure}"


def _program(files: Snapshot, entry: str) -> Program:
    try:
        spec = convert(parse(files[entry], entry), _BotYaml)
        command = shlex.split(spec.command) if isinstance(spec.command, str) else spec.command
        length = len(" ".join(command).encode())
    except InputError as error:
        raise Unusable(str(error)) from None
    except ValueError as error:
        raise Unusable(f"{entry}: command: {error}") from None
    if not command or any("\0" in word for word in command):
        raise Unusable(f"{entry}: command must name a program, as in [node, bot.js]")
    if length > MAX_COMMAND:
        raise Unusable(f"{entry}: command is longer than the limit of {MAX_COMMAND:,} bytes")
    games = None if spec.games is None else [keyword(game) for game in spec.games]
    return Program(files, command, games, spec.about)
