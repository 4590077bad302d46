"""Writing the files of `arena new` and `arena init`, without replacing anything."""

import keyword
import os
import re
import shlex
import unicodedata
from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from string import Template
from typing import Self

from msgspec import Struct

import arena
from arena.config.shipped import FIRST_GAME
from arena.errors import InputError
from arena.games.core import GameRules
from arena.games.presentation import presentation_of, starter_source
from arena.text import shorten

_LONGEST_NAME = 60

_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)
_TEMPLATES = resources.files(__package__) / "templates"


class Names(Struct, frozen=True):
    """What a new bot, its class and its module are called."""

    bot: str
    """Also its file or folder."""
    words: list[str]

    @classmethod
    def of(cls, typed: str) -> Self:
        text = unicodedata.normalize("NFKC", typed).strip().removesuffix(".py")
        bot = re.sub(r"\s+", "-", text)
        words = [word for word in re.split("[-_]", bot) if word]
        if "/" in bot or "\\" in bot:
            problem = "give a name, not a path"
        elif not all(f"_{word}".isidentifier() for word in words):
            problem = "use only letters, digits, spaces, - and _"
        elif not bot[:1].isalnum():
            problem = "start it with a letter or a digit"
        elif len(bot.encode()) > _LONGEST_NAME:
            problem = f"keep it to {_LONGEST_NAME} plain letters"
        elif _DEVICE.fullmatch(bot):
            problem = "Windows allows no file of that name"
        else:
            return cls(bot, words)
        raise InputError(f"a bot cannot be called {shorten(typed, 80)!r}: {problem}")

    @property
    def class_name(self) -> str:
        name = "".join(word[0].upper() + word[1:] for word in self.words)
        if not name.isidentifier():
            return f"Bot{name}"
        return f"My{name}" if keyword.iskeyword(name) or name in dir(arena) else name

    @property
    def module(self) -> str:
        """Its package's module, with a prefix against keywords, digits and others' modules."""
        if not self.bot.isascii():
            raise InputError(
                f"a package cannot be called {self.bot!r}: Python allows only ASCII in its name"
            )
        return "_".join(["arena", *self.words]).lower()


def contest_files() -> dict[str, str]:
    """The text of each file of a new contest folder, by its path."""
    rules = FIRST_GAME()
    return {
        "contest.yaml": _fill(
            "contest/contest.yaml", game=rules.game, simple=presentation_of(rules).simple_bots[0]
        ),
        "README.md": _fill("contest/README.md", game=rules.game),
        ".gitignore": "results/\n__pycache__/\n",
        "bots/example.py": bot_source(Names.of("example"), rules),
        "submissions/sample.py": _fill("contest/sample.py", game=rules.game),
    }


def bot_source(names: Names, rules: GameRules, *, packaged: bool = False) -> str:
    source = starter_source(rules, names.class_name, names.bot if packaged else None)
    return "import arena\n" + source if packaged else source


def package_files(names: Names, rules: GameRules) -> dict[str, str]:
    """The text of each file of a new bot's package, by its path."""
    module = names.module
    values = {
        "bot": names.bot,
        "class_name": names.class_name,
        "module": module,
        "distribution": module.replace("_", "-"),
        "game": shlex.quote(rules.game),
    }
    hook = _fill("package/hook.py", **values)
    return {
        "pyproject.toml": _fill("package/pyproject.toml", **values),
        "README.md": _fill("package/README.md", **values),
        f"src/{module}/__init__.py": bot_source(names, rules, packaged=True) + "\n\n" + hook,
        f"tests/test_{module}.py": _fill("package/test.py", **values),
    }


def write_new(folder: Path, files: Mapping[str, str]) -> list[Path]:
    """Write those of `files` that are not there yet, and return their paths."""
    written: list[Path] = []
    for name, text in files.items():
        path = folder / name
        if os.path.lexists(path):
            continue
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8") as file:
                file.write(text)
        except OSError as error:
            for done in written:
                done.unlink()  # half a folder would be refused at the next try
            blocker = next((p for p in path.parents if os.path.isfile(p)), None)
            cause = f"{blocker} is a file, not a folder" if blocker else error.strerror
            raise InputError(f"cannot write {path}: {cause}") from None
        written.append(path)
    return written


def _fill(template: str, /, **values: str) -> str:
    text = _TEMPLATES.joinpath(f"{template}.tmpl").read_text(encoding="utf-8")
    return Template(text).substitute(values)
