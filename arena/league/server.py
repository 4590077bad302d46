"""Serving a league: its site, on Waitress, and its games."""

import copy
import logging
import re
import socket
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path
from typing import Any

from flask import Flask
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.server import create_server
from waitress.task import ThreadedTaskDispatcher

from arena.config.plan import Plan
from arena.errors import InputError, Warn
from arena.league import enrolment
from arena.league.engine import Engine
from arena.league.opening import apply_config, require_sandbox
from arena.league.site import create_site, largest_body
from arena.league.store import opened

_THREADS = 8
_LANES = "/me/editor/draft", "/me/editor/tries"
"""A whole class sends these at one moment. Each kind has a thread, so no page waits behind it."""
_GIVE_WAY_SECONDS = 0.05
_CONNECTIONS = 600
_IDLE_SECONDS = 30
_PROXY_IDLE_SECONDS = 150
"""Longer than Caddy's two minutes: a request sent on a connection as it closes gets a 502."""
_SWITCH_SECONDS = 0.0005
"""After each query, a page can wait this long for a busy thread. Python's own is ten times that."""
_ORGANISER = "Organiser"
_LOOPBACK = re.compile(r"localhost|127\..*|::1")


def serve(
    plans: Sequence[Plan],
    data: Path,
    host: str,
    port: int,
    proxy: IPv4Address | IPv6Address | None,
    workers: int | None,
    cluster: str | None,
    starters: Mapping[str, str],
    tell: Callable[[str], None],
    warn: Warn,
) -> None:
    """Serve a league until it is interrupted. `starters` has a bot's source for each game."""
    for plan in plans:
        require_sandbox(plan, data)
    url = plans[0].league.url
    with ExitStack() as stack:
        league = stack.enter_context(opened(data, create=True))
        stack.enter_context(
            league.exclusive_lock("serve", f"{data} is already being served; stop that first")
        )
        apply_config(league, plans, cluster, warn)
        engine = Engine(league, plans, warn, workers, cluster)
        site = create_site(engine, starters)
        listener = stack.enter_context(_listen(host, port))
        address = url or _address(host, listener.getsockname()[1])
        league.set("address", address.rstrip("/"))
        if not (_LOOPBACK.fullmatch(host) or address.startswith("https:")):
            warn("links and code cross the network unencrypted; the manual shows how to add TLS")

        tell(f"The standings of {league.settings.title} are at {address.rstrip('/')}/")
        if not league.get("welcomed", bool):
            with league.transaction():  # a link that was never shown is not kept
                link = enrolment.invite(league, _ORGANISER, "organiser")
                tell(f"The organiser's link, which is shown only this once: {link}")
                league.set("welcomed", True)
        server = http_server(site, listener, proxy, behind_proxy=bool(url or proxy))
        sys.setswitchinterval(_SWITCH_SECONDS)
        engine.start()
        stack.callback(engine.stop)
        server.run()


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        raise InputError(
            f"cannot listen on {host}, port {port}: {error.strerror}; try another --port or --host"
        ) from None


def _address(host: str, port: int) -> str:
    name = socket.gethostname() if host in ("", "0.0.0.0", "::") else host
    return f"http://[{name}]:{port}" if ":" in name else f"http://{name}:{port}"


def http_server(
    site: Flask,
    listener: socket.socket,
    proxy: IPv4Address | IPv6Address | None,
    *,
    behind_proxy: bool,
) -> Any:
    """Set up Waitress. Without `proxy`, any on this machine or a private network is trusted."""
    own, app = ip_address(listener.getsockname()[0]), _pages_first(site)

    def through_proxy(environ: dict[str, Any], start_response: Any) -> Any:
        peer = ip_address(environ["REMOTE_ADDR"])
        if (peer == proxy) if proxy else (peer.is_private or peer == own):
            visitor = environ.get("HTTP_X_FORWARDED_FOR", "").rpartition(",")[2].strip()[:50]
            # With the peer in it, one who poses as a proxy cannot use up another's rate limit.
            environ["REMOTE_ADDR"] = f"{visitor} through {peer}"
        return app(environ, start_response)

    class Parser(HTTPRequestParser):
        """Waitress takes in a whole body before the site sees it, so it is told the limit first."""

        path: str

        def parse_header(self, header_plus: bytes) -> None:
            super().parse_header(header_plus)
            if self.content_length or self.chunked:
                self.adj = copy.copy(self.adj)
                cookies = self.headers.get("COOKIE", "")
                self.adj.max_request_body_size = largest_body(site, self.path, cookies)

    class Channel(HTTPChannel):
        parser_class = Parser

    for log in logging.getLogger("waitress"), site.logger:
        log.addFilter(_without_links)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    server: Any = create_server(
        through_proxy if behind_proxy else app,
        sockets=[listener],
        threads=_THREADS,
        connection_limit=_CONNECTIONS,
        channel_timeout=_PROXY_IDLE_SECONDS if behind_proxy else _IDLE_SECONDS,
        cleanup_interval=5,
        asyncore_use_poll=True,
        max_request_header_size=32_768,
        ident="war-arena",
        clear_untrusted_proxy_headers=False,
    )
    lanes = {path: ThreadedTaskDispatcher() for path in _LANES}
    for lane in lanes.values():
        lane.set_thread_count(1)

    def add_task(channel: Any) -> None:
        path = getattr(channel.requests[0], "path", "")  # a malformed request has none
        lanes.get(_lane_of(path), server.task_dispatcher).add_task(channel)

    server.channel_class, server.add_task = Channel, add_task
    return server


def _lane_of(path: str) -> str:
    return next((lane for lane in _LANES if lane in path), "")


def _pages_first(site: Flask) -> Callable[[dict[str, Any], Any], Any]:
    """Let a lane's request wait a moment for any other, as Python runs one thread at a time."""
    changed, serving = threading.Condition(), 0

    def app(environ: dict[str, Any], start_response: Any) -> Any:
        nonlocal serving
        is_page = not _lane_of(environ["PATH_INFO"])
        with changed:
            changed.wait_for(lambda: is_page or not serving, _GIVE_WAY_SECONDS)
            serving += is_page
        try:
            return site(environ, start_response)
        finally:
            with changed:
                serving -= is_page
                changed.notify_all()

    return app


def _without_links(record: logging.LogRecord) -> bool:
    record.msg, record.args = re.sub(r"/join/\S*", "/join/…", record.getMessage()), ()
    return True
