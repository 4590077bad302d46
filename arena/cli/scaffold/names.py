"""From the name that someone typed to the names of a file, a class and a package."""

import keyword
import re
import unicodedata
from typing import Self

from msgspec import Struct

import arena
from arena.errors import InputError
from arena.text import shorten

MAX_LENGTH = 60

_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)


class Names(Struct, frozen=True):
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
        elif len(bot.encode()) > MAX_LENGTH:
            problem = f"keep it to {MAX_LENGTH} plain letters"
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
        """The prefix keeps it clear of keywords, leading digits and other people's modules."""
        if not self.bot.isascii():
            raise InputError(
                f"a package cannot be called {self.bot!r}: Python allows only ASCII in its name"
            )
        return "_".join(["arena", *self.words]).lower()
