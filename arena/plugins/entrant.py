"""A bot as it enters a run: its code frozen and hashed, and not yet imported."""

from collections.abc import Mapping
from hashlib import blake2b
from typing import Any

import msgspec
from msgspec import Struct

from arena.plugins.origin import Origin
from arena.submissions.code import DropIn, Program


class Packaged(Struct, frozen=True, tag=True):
    """A class that a trusted plugin supplies."""

    origin: Origin
    name: str


Code = DropIn | Program | Packaged


class Entrant(Struct, frozen=True):
    name: str
    source: str
    use: str
    """The name or absolute path by which it can be found again."""
    hash: str
    code: Code
    params: dict[str, Any] = {}
    trusted: bool = False
    """Shipped, or installed by the organiser."""
    own: bool = False
    """The user's own: she named its file, or it is in her `bots` folder."""
    in_process: bool = False
    """It is the caller's own code, and runs in the referee whatever the others' isolation."""
    aliases: tuple[str, ...] = ()
    """Other names by which a config may know it."""
    same_files_as: str = ""
    """The hash of the entrant that this one is, but for its params."""

    @property
    def is_handed_in(self) -> bool:
        """Whether it is a stranger's code, as all is that is not known to be otherwise."""
        return not (self.trusted or self.own)

    @property
    def files_key(self) -> str:
        return self.same_files_as or self.hash


def content_hash(files: Mapping[str, bytes], params: Mapping[str, Any]) -> str:
    content = {name: blake2b(data).hexdigest() for name, data in files.items()}
    encoded = msgspec.json.encode([content, params], order="sorted")
    return blake2b(encoded, digest_size=8).hexdigest()
