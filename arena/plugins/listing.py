"""Bots that have been found and named, and not yet read."""

import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct, field, structs

from arena.plugins.entrant import Entrant, Packaged, content_hash
from arena.plugins.origin import Origin, package_paths
from arena.submissions.code import Unusable
from arena.submissions.files import Item, OnDisk, as_text, blame
from arena.submissions.folders import drop_ins, submissions_in
from arena.submissions.layout import as_class
from arena.submissions.people import Person
from arena.submissions.reading import Warn, unheard
from arena.submissions.snapshot import Store
from arena.submissions.submission import Submission
from arena.submissions.systems import upload_at
from arena.text import keyword, printable

WITHIN = "#"
"""In `submissions.zip#Student A`, which is one entry of a folder or a download."""


class Listing(Struct, frozen=True):
    """A bot that has been found, and not yet read."""

    name: str
    source: str
    code: Submission | Packaged
    trusted: bool = False
    folder: Path | None = None
    """The folder or zip of many that it was found in."""
    store: Store = field(default_factory=Store)
    own: bool = False

    @classmethod
    def supplied_file(cls, path: Path, origin: Origin) -> "Listing":
        submission = Submission.of(OnDisk(path.resolve()))
        return cls(Submission.of(OnDisk(path)).name, origin.label, submission, trusted=True)

    @property
    def people(self) -> list[Person]:
        return self.code.people if isinstance(self.code, Submission) else []

    @property
    def aliases(self) -> tuple[str, ...]:
        """Other names that an entry in a folder goes by, such as those of version 0.1.0."""
        if not (self.folder and isinstance(self.code, Submission)):
            return ()
        earlier = (alias for upload in self.code.uploads for alias in upload.aliases)
        return (*(former.name for former in self.code.former()), *earlier)

    def former(self) -> "list[Listing]":
        """The entries that version 0.1.0 made of it."""
        if not isinstance(self.code, Submission):
            return []
        folder = self.source.removesuffix(printable(self.code.source))
        return [
            structs.replace(self, name=one.name, source=folder + printable(one.source), code=one)
            for one in self.code.former()
        ]

    def enter(
        self,
        name: str | None = None,
        params: Mapping[str, Any] | None = None,
        without: Path | None = None,
        warn: Warn = unheard,
    ) -> Entrant:
        """Snapshot and hash it, `without` a config that lies among its files. Raises `Unusable`."""
        name, params = name or self.name, dict(params or {})
        if isinstance(self.code, Packaged):
            digest = content_hash(_plugin_files(self.code.origin), params)
            return Entrant(name, self.source, self.name, digest, self.code, params, self.trusted)
        with blame():
            code = self.code.read(self.store, without, lambda m: warn(printable(f"{name}: {m}")))
            digest = content_hash(code.files, params)
        use = self.name if self.trusted else self._use(self.code)
        return Entrant(
            name,
            self.source,
            use,
            digest,
            code,
            params,
            self.trusted,
            self.own,
            aliases=self.aliases,
        )

    def _use(self, submission: Submission) -> str:
        """Its own path, unless that alone would be read as something else."""
        item = submission.item
        with suppress(Unusable), blame():
            if item.path and not (self.folder and (submission.uploads or as_class(item, unheard))):
                return as_text(item.path)
        return f"{as_text(self.folder or '')}{WITHIN}{submission.name}"


class DropIns:
    """Names the bots that are found by their path, beside those that plugins supply."""

    def __init__(self, supplied: Collection[Listing]) -> None:
        self._supplied = {
            bot.code.item.path: bot for bot in supplied if isinstance(bot.code, Submission)
        }
        self._taken = {keyword(bot.name) for bot in supplied}
        self._store = Store()

    def in_folder(self, folder: Path, base: Path) -> list[Listing]:
        """The bots that can be named without a path, because they are in ./bots."""
        folder = Path(os.path.abspath(folder))
        found = drop_ins(folder) if folder.is_dir() else []
        return [self._listing(submission, folder, base) for submission in found]

    def at(self, path: Path, base: Path) -> Listing:
        """The bot at `path`. Its source is shown relative to `base`."""
        path = Path(os.path.abspath(path))
        return self._listing(Submission.of(OnDisk(path)), path.parent, base)

    def of_class(self, path: Path, folder: Item, base: Path, warn: Warn) -> list[Listing]:
        """The entries of the folder or zip at `path`, which has been opened as `folder`."""
        return [
            self._listing(submission, path, base, folder=path)
            for submission in submissions_in(folder, warn)
        ]

    def _listing(
        self, submission: Submission, parent: Path, base: Path, folder: Path | None = None
    ) -> Listing:
        path = submission.item.path
        if path and (supplied := self._supplied.get(Path(os.path.realpath(path)))):
            return supplied
        name = submission.name
        if keyword(name) in self._taken:
            name = qualified(name, parent)
        shown = as_text(
            (parent.relative_to(base) if parent.is_relative_to(base) else parent).as_posix()
        )
        source = submission.source if shown == "." else f"{shown.rstrip('/')}/{submission.source}"
        own = _is_users_own(submission, parent, base, one_of_many=folder is not None)
        return Listing(
            name, printable(source), submission, folder=folder, store=self._store, own=own
        )


def _is_users_own(submission: Submission, parent: Path, base: Path, *, one_of_many: bool) -> bool:
    """Whether a bot is in the user's `bots` folder, or named alone with no sign of being sent."""
    path = submission.item.path
    if path is None or submission.uploads or path.suffix.lower() == ".zip":
        return False
    if any(upload_at(as_text(name)) for name in (path.name, parent.name)):
        return False
    if parent in (base / "bots", Path.cwd() / "bots"):
        return True
    return not one_of_many and "submissions" not in map(str.lower, parent.parts[-2:])


def qualified(name: str, folder: Path) -> str:
    """For a bot whose own name is another's."""
    return f"{printable(as_text(folder.name))}/{name}"


def _plugin_files(origin: Origin) -> dict[str, bytes]:
    if origin.package is None:
        return {"": (origin.text or "").encode()}
    return {
        path.relative_to(root.parent).as_posix(): path.read_bytes()
        for root in package_paths(origin.package)
        for path in (root.rglob("*") if root.is_dir() else [root])
        if path.is_file() and "__pycache__" not in path.parts
    }
