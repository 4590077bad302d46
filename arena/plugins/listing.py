"""Bots that have been found and named, and not yet read."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from arena.plugins.entrant import Entrant, Packaged, content_hash
from arena.plugins.origin import Origin, package_paths
from arena.submissions.reading import name_of, read_submission, submissions_in
from arena.text import keyword, printable


class Listing(Struct, frozen=True):
    """A bot that has been found, and not yet read."""

    name: str
    source: str
    code: Path | Packaged
    trusted: bool = False

    @classmethod
    def supplied_file(cls, path: Path, origin: Origin) -> "Listing":
        return cls(name_of(path), origin.label, path.resolve(), trusted=True)

    def enter(
        self,
        name: str | None = None,
        params: Mapping[str, Any] | None = None,
        without: Path | None = None,
    ) -> Entrant:
        """Snapshot and hash it, `without` a config that lies among its files. Raises `Unusable`."""
        params = dict(params or {})
        code = read_submission(self.code, without) if isinstance(self.code, Path) else self.code
        files = _plugin_files(code.origin) if isinstance(code, Packaged) else code.files
        use = self.name if self.trusted else str(self.code)
        digest = content_hash(files, params)
        return Entrant(name or self.name, self.source, use, digest, code, params, self.trusted)


class DropIns:
    """Names the bots that are found by their path, beside those that plugins supply."""

    def __init__(self, supplied: Collection[Listing]) -> None:
        self._supplied = {bot.code: bot for bot in supplied}
        self._taken = {keyword(bot.name) for bot in supplied}

    def in_folder(self, folder: Path, base: Path) -> list[Listing]:
        return [self.at(path, base) for path in submissions_in(folder)] if folder.is_dir() else []

    def at(self, path: Path, base: Path) -> Listing:
        """The bot at `path`. Its source is shown relative to `base`."""
        path = Path(os.path.abspath(path))
        if supplied := self._supplied.get(path.resolve()):
            return supplied
        name = name_of(path)
        if keyword(name) in self._taken:
            name = f"{printable(path.parent.name)}/{name}"
        shown = path.relative_to(base) if path.is_relative_to(base) else path
        return Listing(name, printable(shown.as_posix()), path)


def _plugin_files(origin: Origin) -> dict[str, bytes]:
    if origin.package is None:
        return {"": (origin.text or "").encode()}
    return {
        path.relative_to(root.parent).as_posix(): path.read_bytes()
        for root in package_paths(origin.package)
        for path in (root.rglob("*") if root.is_dir() else [root])
        if path.is_file() and "__pycache__" not in path.parts
    }
