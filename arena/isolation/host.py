"""The inside of a host: one bot, in one seat, answering batches of views."""

import faulthandler
import inspect
import io
import mmap
import os
import signal
import sys
from collections.abc import Callable
from functools import cache
from time import monotonic, process_time
from typing import Any, BinaryIO, NoReturn

import msgspec

from arena.compiled import compiled
from arena.games.chance import Chance
from arena.games.core import View
from arena.isolation.answering import Answerer, Prints
from arena.isolation.as_loaded import AsLoaded
from arena.isolation.faults import Forfeit, from_exception
from arena.isolation.global_random import GlobalRandom
from arena.isolation.loading import LoadedBot, Unpacked, add_to_path, origin_root
from arena.isolation.messages import HEADER, Batch, Reply, Setup, frame, read_frame
from arena.plugins.origin import SHIPPED, Variant

MARK_BYTES = 4
HOST_FILES = 8
"""How many files a host has open before its bot opens any."""


@cache
def batch_decoder(view_type: type[View]) -> Callable[[bytes], Batch[View]]:
    return msgspec.msgpack.Decoder(Batch[view_type]).decode  # type: ignore[valid-type]


decode_variants = msgspec.msgpack.Decoder(list[Variant]).decode
decode_setup = msgspec.msgpack.Decoder(Setup).decode


def warm_up() -> None:
    """Fill, in a fork server, the tables and caches that each of its hosts would fill again."""
    for game in SHIPPED.supplied("arena_games"):
        [variant] = decode_variants(frame([Variant.of(game.game, game())])[HEADER:])
        rules = variant.rules
        batch_decoder(rules.view_type)
        if rules.lay_out(rules.deal(Chance(b"")), Chance(b""))._packer():
            rules.view_type._unpack(0, b"")
    compiled(Answerer)
    compile("class Example: pass", "", "exec")
    inspect.signature(_Host.run).bind(None)


def serve(mark_fd: int) -> NoReturn:
    """Speak to the referee on what were stdin and stdout. The bot's own both lead to stderr."""
    leave = os._exit
    try:
        requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        prints = Prints(memoryview(mmap.mmap(mark_fd, MARK_BYTES)).cast("I"))
        _open_streams(prints)
        _show_stack_on_death()
        _Host(requests, replies, prints).run()
    except MemoryError:
        leave(OUT_OF_MEMORY)
    except BaseException:
        sys.excepthook(*sys.exc_info())
        leave(1)
    leave(0)


OUT_OF_MEMORY = 213
"""The exit status of a host that has no memory left even to say so."""


class _NotedStream(io.FileIO):
    """Standard output or error, which also tells `prints` what is written."""

    prints: Prints

    def write(self, data: Any) -> int:
        self.prints.add(data)
        return super().write(data)


def _open_streams(prints: Prints) -> None:
    """The inherited ones remember that they led to files, and fail when they try to seek."""
    for fd, name in enumerate(["stdin", "stdout", "stderr"]):
        raw = _NotedStream(fd, "w" if fd else "r", closefd=False)
        raw.name, raw.prints = f"<{name}>", prints
        stream = io.TextIOWrapper(raw, "utf-8", "backslashreplace", write_through=True)
        stream.mode = raw.mode[0]  # type: ignore[misc]
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)


def _show_stack_on_death() -> None:
    """The referee reads the bot's line from these dumps."""
    faulthandler.enable(2, all_threads=False)
    if sys.platform != "win32":
        faulthandler.register(signal.SIGTERM, 2, all_threads=False, chain=True)
    leave = os._exit

    def _exit(status: int) -> NoReturn:
        faulthandler.dump_traceback(2, all_threads=False)
        leave(status)

    os._exit = _exit


class _Host:
    def __init__(self, requests: BinaryIO, replies: BinaryIO, prints: Prints) -> None:
        self.requests, self.replies, self.prints = requests, replies, prints

    def send(self, reply: Reply) -> None:
        self.replies.write(frame(reply))
        self.replies.flush()

    def run(self) -> None:
        variants = []
        for variant in decode_variants(read_frame(self.requests)):
            try:
                variants.append(variant.rules)
                batch_decoder(variant.rules.view_type)
            except Exception as error:
                cause = from_exception(error, origin_root(variant.origin))
                problem = f"the game {variant.game}, of {variant.origin.label}, cannot be set up"
                cause = msgspec.structs.replace(cause, message=f"{problem}: {cause.message}")
                self.send(Reply(0, causes={0: cause}))
                return
        rules = variants[0]
        decode = batch_decoder(rules.view_type)
        self.send(Reply(0))

        setup = decode_setup(read_frame(self.requests))
        sys.argv = [setup.code.script if isinstance(setup.code, Unpacked) else setup.code.name]
        if isinstance(setup.code, Unpacked) and setup.code.has_helpers:
            add_to_path(setup.code.folder)
        began = monotonic()
        generators = GlobalRandom()
        try:
            self.bot = LoadedBot(setup.code, setup.params, setup.limits)
            description = self.bot.describe(variants)
        except Forfeit as forfeit:
            self.send(Reply(0, causes={0: forfeit.cause}))
            return
        as_loaded = self.note_state(setup, began) if setup.lasting else None
        while True:
            generators.watch()
            self.bot.traces = setup.traces
            answerer = compiled(Answerer)(self.bot, rules, setup, generators, self.prints)
            self.send(Reply(0, description=description))
            turn = answerer.serve(self.requests, self.replies, decode)
            if turn is None:
                return
            del answerer  # and its games with it, before the bot's data is looked through
            self.send(Reply(turn, shares="" if as_loaded and as_loaded.holds() else "notes"))
            if not (message := read_frame(self.requests)):
                return
            setup = decode_setup(message)

    def note_state(self, setup: Setup, began: float) -> AsLoaded:
        import resource  # hosts are kept on Linux only

        seconds = setup.limits.startup_seconds - max(monotonic() - began, process_time())
        used = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10
        return AsLoaded(self.bot.root, setup.params, seconds, (setup.limits.memory_mb << 20) - used)
