"""The member's side of `arena submit`. It needs no extra."""

import re
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from http.client import HTTPException
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlencode, urlsplit

import msgspec
from msgspec import Struct

from arena.engine.check import BotCheck
from arena.errors import ArenaError, InputError
from arena.league.entrants import local_time
from arena.league.uploads import packed, read_upload
from arena.submissions.files import Unusable
from arena.text import time_left

_TIMEOUT_SECONDS = 60
_PATIENCE_SECONDS = 60
_LINK = re.compile(r"(https?://[!-~]+)/join/(?:#|%23)?([\w-]+)/?", re.ASCII)
_LOOPBACK = ("localhost", "127.0.0.1", "::1")

T = TypeVar("T")


class Welcome(Struct):
    """What the site tells a member before an upload."""

    league: str
    name: str
    upload_mb: int
    deadline: float | None = None
    seconds_left: float = 0.0
    """Until the deadline, by the server's clock."""
    contest: int = 1
    """The id of the contest that the upload will go to."""


class Receipt(Struct):
    """An upload, as the site tells of it."""

    version: int
    status: str
    playing: int | None
    """The number of the version that plays."""
    check: BotCheck | None = None
    same_as: int | None = None
    """An earlier version with the same code, whose games it takes over."""
    is_new: bool = True


class _Problem(Struct):
    error: str


class _Unreachable(InputError):
    pass


class Site:
    """A league's site, as a member's link reaches it."""

    def __init__(self, link: str) -> None:
        found = _LINK.fullmatch(link.strip())
        try:
            host = urlsplit(found[1]).hostname if found else None
        except ValueError:
            host = None
        if not (found and host):
            raise InputError("--link takes your whole personal link: http://HOST/join/#SECRET")
        self.address, self._secret = found.groups()
        proxies = urllib.request.ProxyHandler({} if host in _LOOPBACK else None)
        self._open = urllib.request.build_opener(proxies).open

    def submit(self, path: Path, contest: str | None, say: Callable[[str], None]) -> Receipt:
        """Upload, and wait for the check."""
        file, data = _as_one_file(path)
        which = f"?{urlencode({'name': contest})}" if contest else ""
        welcome = self._ask(f"/api/me{which}", Welcome)
        if welcome.deadline is not None:
            when = local_time(welcome.deadline)
            if welcome.seconds_left < 0:
                raise ArenaError(f"Entries closed on {when}.")
            say(f"Entries close on {when}, in {time_left(welcome.seconds_left)}.")
        if len(data) > welcome.upload_mb * 10**6:
            raise ArenaError(f"{path} is larger than the league's limit of {welcome.upload_mb} MB")
        query = urlencode({"contest": welcome.contest, "file": file})
        sent = self._ask(f"/api/versions?{query}", Receipt, data)
        if sent.is_new:
            say(f"Sent to {welcome.league} as version {sent.version} of {welcome.name}.")
        receipt, heard, pause = sent, time.monotonic(), 0.1
        while receipt.status == "waiting":
            time.sleep(pause := min(1.5 * pause, 1.0))
            try:
                receipt = self._ask(f"/api/versions/{sent.version}?{query}", Receipt)
                heard = time.monotonic()
            except _Unreachable as error:  # it may only be starting again
                if time.monotonic() - heard > _PATIENCE_SECONDS:
                    raise ArenaError(f"{error}. Your upload is kept; see your page later") from None
        receipt.is_new = sent.is_new
        return receipt

    def _ask(self, route: str, kind: type[T], data: bytes | None = None) -> T:
        headers = {"Content-Type": "application/octet-stream"} if data is not None else {}
        request = urllib.request.Request(self.address + route, data, headers)
        request.add_unredirected_header("Authorization", f"Bearer {self._secret}")
        try:
            with self._open(request, timeout=_TIMEOUT_SECONDS) as response:
                return msgspec.json.decode(response.read(), type=kind)
        except urllib.error.HTTPError as error:
            try:
                with error:
                    message = msgspec.json.decode(error.read(), type=_Problem).error
            except (ValueError, OSError, HTTPException):
                raise _Unreachable(f"no league answers at {self.address}: {error}") from None
            raise (InputError if error.code in (401, 403) else ArenaError)(message) from None
        except (OSError, HTTPException, ValueError) as error:
            cause = getattr(error, "reason", error)
            raise _Unreachable(f"no league answers at {self.address}: {cause}") from None


def _as_one_file(path: Path) -> tuple[str, bytes]:
    """The name and bytes to send. A folder is zipped, as is a .py file with data of its name."""
    if not (path.is_file() or path.is_dir()):
        raise InputError(f"there is no file or folder {path}")
    try:
        if path.is_dir() or path.suffix == ".py":
            return packed(read_upload(path.absolute(), "bot"))
        return path.name, path.read_bytes()
    except Unusable as cause:
        raise InputError(f"{path} cannot be sent: {cause}") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
