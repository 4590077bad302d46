"""Entrants' files, unpacked once each where their processes can read them."""

import os
import time
from collections.abc import Callable
from pathlib import Path

from arena.isolation.faults import Forfeit
from arena.isolation.loading import Unpacked
from arena.isolation.paths import from_host
from arena.isolation.programs import command_for
from arena.isolation.supervisor import ProcessLost
from arena.plugins.entrant import Entrant
from arena.submissions.code import DropIn, Program

_YEAR = 365 * 86_400


class Shelf:
    def __init__(self, root: Callable[[], str]) -> None:
        """`root` is not called until a folder is needed."""
        self._root = root
        self._folders: dict[str, str] = {}

    def folder(self, entrant: Entrant, code: DropIn | Program) -> str:
        if entrant.files_key not in self._folders:
            folder = Path(self._root(), entrant.files_key)
            for name, data in code.files.items():
                path = folder / from_host(name)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(data)
                if isinstance(code, Program):
                    path.chmod(0o755)
            # A later host could see when a file was read. Linux leaves a future date alone.
            for path in folder, *folder.rglob("*"):
                os.utime(path, (time.time() + _YEAR, path.stat().st_mtime))
            self._folders[entrant.files_key] = str(folder)
        return self._folders[entrant.files_key]

    def command(self, entrant: Entrant, code: Program) -> list[bytes]:
        try:
            return list(map(os.fsencode, command_for(code, self.folder(entrant, code))))
        except Forfeit as failure:
            raise ProcessLost(failure.cause) from None

    def _read(self, entrant: Entrant, code: DropIn | Program, name: str) -> bytes:
        """One of the entrant's files. A worker is sent their bytes only once, to unpack."""
        folder = self._folders.get(entrant.files_key)
        return Path(folder, from_host(name)).read_bytes() if folder else code.files[name]

    def for_host(self, entrant: Entrant, code: DropIn) -> Unpacked:
        return _unpacked(code, self.folder(entrant, code))

    def for_debugger(self, entrant: Entrant, code: DropIn) -> Unpacked:
        """Breakpoints are set in the real files, so those are used if they have not changed."""
        home = os.fsdecode(code.home)
        try:
            is_at_home = bool(home) and all(
                Path(home, from_host(name)).read_bytes() == self._read(entrant, code, name)
                for name in code.files
            )
        except OSError:
            is_at_home = False
        return _unpacked(code, home) if is_at_home else self.for_host(entrant, code)


def _unpacked(code: DropIn, folder: str) -> Unpacked:
    return Unpacked(os.fsencode(folder), code.entry, len(code.files) > 1)
