"""The inside of a host: one bot, in one seat, answering batches of views."""

import faulthandler
import inspect
import io
import mmap
import os
import signal
import sys
from collections.abc import Callable, Iterable
from functools import cache
from time import monotonic, process_time
from typing import Any, BinaryIO, NoReturn

import msgspec
from msgspec import structs

from arena.compiled import compiled
from arena.config.plugins import SHIPPED, Variant
from arena.games.chance import Chance
from arena.games.core import GameRules, View
from arena.sandbox.faults import Cause, Forfeit, from_exception, illegal, last_printed
from arena.sandbox.loading import (
    Chooser,
    GlobalRandom,
    LoadedBot,
    Unpacked,
    add_to_path,
    origin_root,
)
from arena.sandbox.memory import AsLoaded, SharedState
from arena.sandbox.messages import HEADER, Batch, Reply, Setup, frame, read_frame

_KEPT_BYTES = 4096


class Prints:
    """The end of what each game has printed. In the host's one pipe, its games are mixed."""

    def __init__(self, mark: "memoryview[int]") -> None:
        self.mark = mark
        """Tells the referee, too, which game is being thought about."""
        self.by_game: dict[int, bytes] = {}

    def add(self, data: bytes) -> None:
        game = self.mark[0]
        self.by_game[game] = (self.by_game.get(game, b"") + data)[-_KEPT_BYTES:]

    def added_to(self, cause: Cause, game: int) -> Cause:
        return structs.replace(cause, output=last_printed(self.by_game.get(game, b""), _KEPT_BYTES))


class Answerer:
    __slots__ = (
        *("bot", "choosers", "generators", "mark", "prints", "rules", "seeds", "setup", "shared"),
        "timekeeper",
    )

    def __init__(
        self,
        bot: LoadedBot,
        rules: GameRules,
        setup: Setup,
        generators: GlobalRandom,
        prints: Prints,
    ) -> None:
        self.bot, self.rules, self.setup, self.generators = bot, rules, setup, generators
        self.prints, self.mark = prints, prints.mark
        prints.by_game.clear()
        self.timekeeper = bot.timekeeper
        self.shared = SharedState(bot.root) if setup.probing else None
        self.seeds: dict[int, bytes] = {}
        self.choosers: dict[int, Chooser] = {}

    def serve(
        self, requests: BinaryIO, replies: BinaryIO, decode: Callable[[bytes], Batch[View]]
    ) -> int | None:
        """Returns the turn that ends the sitting, or None if the referee hangs up."""
        while message := read_frame(requests):
            batch = decode(message)
            if not batch.games:
                return batch.turn
            replies.write(frame(self._answer(batch)))
            replies.flush()
        return None

    def _answer(self, batch: Batch[View]) -> Reply:
        for game, seed in batch.seeds:
            self.seeds[game] = seed
        for game in batch.finished:
            self.choosers.pop(game, None)
            self.seeds.pop(game, None)
            self.prints.by_game.pop(game, None)
        games = batch.games
        views: Iterable[View] | bytes = batch.views
        if isinstance(views, bytes):
            views = self.rules.view_type._unpack(self.setup.seat, views)
        answers: list[int] = []
        reply = Reply(batch.turn, answers)
        for position, view in enumerate(views):
            self.mark[0] = game = games[position]
            answers.append(0)
            try:
                choose = self.choosers.get(game)
                if choose is None:
                    choose = self._begin(game)
                move: Any = choose(view)
            except BaseException as error:
                reply.causes[position] = cause = self.bot.cause_of(error)
                if cause.kind == "memory":
                    break
                continue
            if (index := _index(move, view.legal)) < 0:
                reply.causes[position] = illegal(move, view.legal, self.bot.choose_line())
            else:
                answers[position] = index
        for position, cause in reply.causes.items():
            reply.causes[position] = self.prints.added_to(cause, games[position])
        if not self.setup.one_by_one and self.generators.was_used():
            reply.shares = "random"
        elif self.shared and batch.turn.bit_count() < 3 and self.shared.has_changed():
            reply.shares = "notes"  # looked for ever more seldom, as a bot's data can be large
        if self.timekeeper.has_asked:
            reply.asks_the_time = True
            if self.timekeeper.has_untimed_games and not reply.shares:
                reply.shares = "clock"
        return reply

    def _begin(self, game: int) -> Chooser:
        seed = self.seeds[game]
        if self.setup.one_by_one:
            self.generators.seed(seed)
        choose = self.choosers[game] = self.bot.chooser(self.rules, self.setup.seat, seed)
        return choose


def _index(move: object, legal: tuple[str, ...]) -> int:
    """-1 if it is not there."""
    for index, option in enumerate(legal):
        if option is move:  # the usual way, which C finds without comparing
            return index
    return legal.index(move) if isinstance(move, str) and move in legal else -1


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
