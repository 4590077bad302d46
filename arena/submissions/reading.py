"""Drop-ins as people really hand them in: files, folders, zips and course exports."""

import io
import os
import re
import shlex
import unicodedata
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from msgspec import Struct

from arena.errors import InputError
from arena.settings.convert import convert
from arena.settings.reader import parse
from arena.submissions.code import DropIn, Program
from arena.text import keyword, printable

MAX_BYTES = 100_000_000
MAX_FILES = 5_000
MAX_PATH = 250
MAX_COMMAND = 4_000

_ENTRIES = ("bot.yaml", "bot.yml", "bot.py")
_CODE = {
    *(".py", ".ipynb", ".js", ".mjs", ".java", ".c", ".cpp", ".rs", ".go", ".rb"),
    *(".zip", ".tar", ".tgz", ".rar", ".7z"),
}
"""What somebody meant as an entry. If it cannot be used, they must hear of it."""
_COURSE_EXPORT = re.compile(r"(.+)_assignsubmission_file_?(.*)")
_BOT_CLASS = re.compile(rb"^class [A-Za-z]\w*\((arena\.)?Bot\)", re.M)
_LITTER = {"__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini"}


class Unusable(Exception):
    """A submission cannot be read or loaded. The message is the cause."""


class _BotFile(Struct, forbid_unknown_fields=True):
    command: str | list[str]
    games: list[str] | None = None
    about: str = ""


def is_submission(path: Path) -> bool:
    """Whether `path` is one drop-in, as against a folder of them."""
    return (
        not path.is_dir()
        or any((path / entry).is_file() for entry in _ENTRIES)
        or bool(_COURSE_EXPORT.fullmatch(path.name))
    )


def submissions_in(folder: Path) -> list[Path]:
    """The drop-ins in a folder of them. Notes and the like are passed over."""
    return [
        path
        for path in sorted(folder.iterdir())
        if not path.name.startswith((".", "_")) and _has_code(path)
    ]


def strays_in(folder: Path) -> list[str]:
    """What looks like other people's bots in a folder that is itself one bot."""
    paths = [path for path in submissions_in(folder) if path.name not in _ENTRIES]
    texts = {path: path.read_bytes() for path in folder.glob("*.py") if path.is_file()}

    def stands_alone(path: Path) -> bool:
        if path not in texts:
            return path.is_dir() and is_submission(path)
        imported = re.compile(rb"\b(import|from)\b.*\b%s\b" % re.escape(os.fsencode(path.stem)))
        return bool(_BOT_CLASS.search(texts[path])) and not any(
            imported.search(text) for other, text in texts.items() if other != path
        )

    return [path.name for path in paths if stands_alone(path)]


def _has_code(path: Path) -> bool:
    if not path.is_dir():
        return not _CODE.isdisjoint(suffix.lower() for suffix in path.suffixes)
    return is_submission(path) or any(file.suffix.lower() in _CODE for file in _walk(path))


def name_of(path: Path) -> str:
    name = path.name if path.is_dir() else path.stem
    if export := _COURSE_EXPORT.fullmatch(name):
        name = export[1]
    return printable(unicodedata.normalize("NFC", name))


def read_submission(path: Path, without: Path | None = None) -> DropIn | Program:
    """Take a snapshot, so that later edits cannot reach a run. Nothing is imported."""
    try:
        path = path.resolve()
        if path.is_dir():
            left_out = without and without.resolve()
            return _identify(_read_files(path, (p for p in _walk(path) if p != left_out)), path)
        if path.suffix.lower() == ".zip":
            return _identify(_read_files(path.parent, iter([path])), None)
        if path.suffix.lower() != ".py":
            raise Unusable("a bot is a .py file, a .zip, or a folder with a bot.py or a bot.yaml")
        return DropIn(_read_files(path.parent, _with_data(path)), path.name, str(path.parent))
    except OSError as error:
        raise Unusable(f"{Path(error.filename or path).name}: {error.strerror}") from None


def _with_data(path: Path) -> Iterator[Path]:
    """A lone file's folder is shared, so only data of its own name is taken to be its own."""
    yield path
    for other in sorted(path.parent.iterdir()):
        # A config often has the name of the bot that it tries out, and it holds the seed.
        if other.stem == path.stem and other.suffix.lower() not in {*_CODE, ".yaml", ".yml"}:
            yield other


def _is_litter(name: str) -> bool:
    return name.startswith(".") or name in _LITTER


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        if "pyvenv.cfg" in files or {"run.json", "games.jsonl"} <= set(files):
            folders.clear()  # an author's environment and runs are no part of the bot
            continue
        folders[:] = sorted(name for name in folders if not _is_litter(name))
        yield from (Path(parent, name) for name in sorted(files) if not _is_litter(name))


def _read_files(root: Path, paths: Iterator[Path]) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    size = 0
    for path in paths:
        name = path.relative_to(root).as_posix()
        # A link could carry the config, with its seed, into the bot's sandbox.
        if not path.resolve().is_relative_to(root.resolve()):
            raise Unusable(f"{name} is a link to a file outside the submission")
        if not path.is_file():
            continue
        if printable(name) != name:
            raise Unusable(f"the file name {printable(name)} has characters that are not text")
        size += path.stat().st_size
        _check_size(size, len(files) + 1)
        files[name] = path.read_bytes()
    return files


def _check_size(size: int, count: int) -> None:
    if size > MAX_BYTES:
        raise Unusable(f"it is larger than the limit of {MAX_BYTES // 1_000_000} MB")
    if count > MAX_FILES:
        raise Unusable(f"it has more than the limit of {MAX_FILES:,} files")


def _unzip(name: str, data: bytes) -> dict[str, bytes]:
    files = {}
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = archive.infolist()
            _check_size(sum(member.file_size for member in members), len(members))
            for member in members:
                inside = member.filename.replace("\\", "/")
                parts = PurePosixPath(inside).parts
                if inside.startswith("/") or ".." in parts or ":" in inside:
                    raise Unusable(f"{name} holds {inside!r}, which points outside the zip")
                if parts and not inside.endswith("/") and not any(map(_is_litter, parts)):
                    with archive.open(member) as file:
                        files["/".join(parts)] = file.read(member.file_size)
    except Unusable:
        raise
    except Exception as error:  # each compression method has errors of its own
        raise Unusable(f"{name} cannot be unzipped: {error}") from None
    folders = {str(parent) for inside in files for parent in PurePosixPath(inside).parents}
    for inside in files:
        if inside in folders:
            raise Unusable(f"{name} holds {inside!r} both as a file and as a folder")
        if len(inside.encode()) > MAX_PATH:
            raise Unusable(f"{name} holds a path of more than {MAX_PATH} bytes")
    return files


def _identify(files: dict[str, bytes], home: Path | None, unzips: int = 2) -> DropIn | Program:
    """Find the bot among `files`, looking inside a wrapping folder or zip."""
    entry = next((name for name in _ENTRIES if name in files), None)
    if entry is not None and entry != "bot.py":
        return _program(files, entry)
    code = [name for name in files if Path(name).suffix.lower() == ".py" or name.endswith(_ENTRIES)]
    on_top = [name for name in code if "/" not in name]
    if entry or len(on_top) == 1:
        return DropIn(files, entry or on_top[0], str(home or ""))
    if on_top:
        raise Unusable(f"it has several .py files ({', '.join(on_top)}); name the bot's bot.py")
    if len(wrappers := {name.split("/")[0] for name in code}) == 1:
        prefix = wrappers.pop() + "/"
        inner = {n.removeprefix(prefix): d for n, d in files.items() if n.startswith(prefix)}
        return _identify(inner, home and home / prefix, unzips)
    if wrappers:
        raise Unusable("it holds several folders of code; each bot needs a submission of its own")
    zips = [name for name in files if name.lower().endswith(".zip")]
    if len(zips) == 1 and unzips:
        return _identify(_unzip(zips[0], files[zips[0]]), None, unzips - 1)
    raise Unusable("it has no .py file and no bot.yaml")


def _program(files: dict[str, bytes], entry: str) -> Program:
    try:
        spec = convert(parse(files[entry], entry), _BotFile)
        command = shlex.split(spec.command) if isinstance(spec.command, str) else spec.command
    except InputError as error:
        raise Unusable(str(error)) from None
    except ValueError as error:
        raise Unusable(f"{entry}: command: {error}") from None
    if not command or any("\0" in word for word in command):
        raise Unusable(f"{entry}: command must name a program, as in [node, bot.js]")
    if len(" ".join(command).encode()) > MAX_COMMAND:
        raise Unusable(f"{entry}: command is longer than the limit of {MAX_COMMAND:,} bytes")
    games = None if spec.games is None else [keyword(game) for game in spec.games]
    return Program(files, command, games, spec.about)
