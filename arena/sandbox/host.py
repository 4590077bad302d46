"""The inside of a host: one bot, answering the referee's requests."""

import faulthandler
import inspect
import io
import mmap
import os
import signal
import sys
import warnings
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any, BinaryIO, NoReturn

import msgspec
from msgspec import structs

from arena.compiled import compiled
from arena.config.plugins import Variant
from arena.config.shipped import MOST_PLAYED
from arena.games.chance import Chance
from arena.games.core import GameRules, View
from arena.games.objects import index_in, set_number
from arena.sandbox.faults import Cause, Forfeit, from_exception, illegal, last_printed
from arena.sandbox.loading import (
    Chooser,
    GlobalRandom,
    LoadedBot,
    Unpacked,
    add_to_path,
    origin_root,
)
from arena.sandbox.memory import MemorySnapshot, modules_under
from arena.sandbox.messages import (
    HEADER,
    MARK_BYTES,
    OUT_OF_MEMORY,
    Reply,
    Request,
    Setup,
    frame,
    message,
    parts_of,
    read_frame,
    read_message,
    write_message,
)

_KEPT_BYTES = 4096
_decode_variants = msgspec.msgpack.Decoder(list[Variant]).decode
_decode_setup = msgspec.msgpack.Decoder(Setup).decode


class _Prints:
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


def serve(mark_fd: int) -> NoReturn:
    """Speak to the referee on what were stdin and stdout. The bot's own both lead to stderr."""
    leave = os._exit
    try:
        requests, replies = os.fdopen(os.dup(0), "rb"), os.dup(1)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        prints = _Prints(memoryview(mmap.mmap(mark_fd, MARK_BYTES)).cast("I"))
        _open_streams(prints)
        _show_stack_on_death()
        _host_bot(requests, replies, prints)
    except MemoryError:
        leave(OUT_OF_MEMORY)
    except BaseException:
        sys.excepthook(*sys.exc_info())
        leave(1)
    leave(0)


def _host_bot(requests: BinaryIO, replies: int, prints: _Prints) -> None:
    """Set up the game, load the bot, and answer for it until the referee hangs up."""

    def send(reply: Reply, turn: int = 0) -> None:
        write_message(replies, message(turn, [], b"", reply))

    try:
        variants = _decode_variants(read_frame(requests))
        games = list(map(_set_up_rules, variants))
        send(Reply())
        setup = _decode_setup(read_frame(requests))
        sys.argv = [setup.code.script if isinstance(setup.code, Unpacked) else setup.code.name]
        if isinstance(setup.code, Unpacked) and setup.code.has_helpers:
            add_to_path(setup.code.folder)
        generators = GlobalRandom()
        bot = LoadedBot(setup.code, setup.params, setup.limits)
        description = bot.describe(games)
    except Forfeit as forfeit:
        send(Reply(causes={0: forfeit.cause}))
        return
    rules = games[0]
    modules = partial(modules_under, bot.root)
    as_loaded = MemorySnapshot(modules, bot.params, libraries=True) if setup.watched else None
    while True:
        generators.watch()
        bot.traces = setup.traces
        memory: dict[Any, Any] | None = {} if variants[0].match > 1 else None
        answerer = compiled(Answerer)(bot, rules, setup, generators, prints, memory)
        send(Reply(description=description))
        turn = answerer.serve(requests, replies, _request_decoder(rules.view_type))
        if turn is None:
            return
        del answerer  # and its games with it, before the bot's data is looked through
        send(Reply(shares="notes" if as_loaded and not as_loaded.is_unchanged() else ""), turn)
        if not (data := read_frame(requests)):
            return
        setup = _decode_setup(data)
        with warnings.catch_warnings():  # forgets which were shown, as the probe's are not kept
            pass


def _set_up_rules(variant: Variant) -> GameRules:
    try:
        _request_decoder(variant.rules.view_type)
    except Exception as error:
        cause = from_exception(error, origin_root(variant.origin))
        problem = f"the game {variant.game}, of {variant.origin.label}, cannot be set up"
        raise Forfeit(structs.replace(cause, message=f"{problem}: {cause.message}")) from None
    return variant.rules


class Answerer:
    """Answers requests for the games of one batch, with a new bot for each game."""

    __slots__ = (
        *("bot", "choosers", "generators", "mark", "prints", "rules", "seeds", "one_by_one"),
        *("timekeeper", "unpack", "has_drawn", "match_memory"),
    )

    def __init__(
        self,
        bot: LoadedBot,
        rules: GameRules,
        setup: Setup,
        generators: GlobalRandom,
        prints: _Prints,
        match_memory: dict[Any, Any] | None,
    ) -> None:
        """With a `match_memory`, the batch is one match."""
        self.match_memory = match_memory
        self.bot, self.rules, self.one_by_one = bot, rules, setup.one_by_one
        self.generators, self.has_drawn = generators, generators.was_used
        self.prints, self.mark = prints, prints.mark
        prints.by_game.clear()
        self.timekeeper = bot.timekeeper
        self.unpack: Any = None
        self.seeds: dict[int, bytes] = {}
        self.choosers: dict[int, Chooser] = {}

    def serve(
        self, requests: BinaryIO, replies: int, decode: Callable[[bytes], Request[View]]
    ) -> int | None:
        """Answer until the referee ends play, and return that turn; or None if it hangs up."""
        fd = requests.fileno()
        while data := read_message(requests, fd):
            turn, games, packed, rest = parts_of(data)
            if not games:
                return turn
            views = self._take_in(decode(rest)) if rest else None
            answers, causes = self._answer(games, self._unpacked(packed) if packed else views)
            write_message(replies, message(turn, answers, b"", self._reply(games, causes)))
        return None

    def _take_in(self, request: Request[View]) -> list[View]:
        for game, seed in request.seeds:
            self.seeds[game] = seed
        for game in request.finished:
            self.choosers.pop(game, None)
            self.seeds.pop(game, None)
            self.prints.by_game.pop(game, None)
        return request.views

    def _unpacked(self, packed: bytes) -> Iterable[View]:
        if self.unpack is None:
            self.unpack = self.rules.view_type._unpacker()
        views: Iterable[View] = self.unpack(packed)
        return views

    def _answer(self, games: list[int], views: Any) -> tuple[list[int], dict[int, Cause]]:
        answers, causes = [0] * len(games), {}
        for position, view in enumerate(views):
            game = games[position]
            set_number(self.mark, 0, game)
            try:
                choose = self.choosers.get(game)
                if choose is None:
                    choose = self._begin(game, view.seat)
                move: Any = choose(view)
            except BaseException as error:
                causes[position] = cause = self.bot.cause_of(error)
                if cause.kind == "memory":
                    break
                continue
            try:
                answers[position] = index_in(view.legal, move if isinstance(move, str) else None)
            except ValueError:
                if view.legal:  # or it is the end of a game
                    causes[position] = illegal(move, view.legal, self.bot.choose_line())
        return answers, causes

    def _reply(self, games: list[int], causes: dict[int, Cause]) -> Reply | None:
        """What there is to say besides the answers."""
        has_drawn = not self.one_by_one and self.has_drawn()
        if not (causes or has_drawn or self.timekeeper.has_asked):
            return None
        reply = Reply(asks_the_time=self.timekeeper.has_asked)
        for position, cause in causes.items():
            reply.causes[position] = self.prints.added_to(cause, games[position])
        if has_drawn:
            reply.shares = "random"
        elif reply.asks_the_time and self.timekeeper.has_untimed_games:
            reply.shares = "clock"
        return reply

    def _begin(self, game: int, seat: int) -> Chooser:
        seed = self.seeds[game]
        if self.one_by_one:
            self.generators.seed(seed)
        choose = self.choosers[game] = self.bot.chooser(self.rules, seat, seed, self.match_memory)
        return choose


@cache
def _request_decoder(view_type: type[View]) -> Callable[[bytes], Request[View]]:
    return msgspec.msgpack.Decoder(Request[view_type]).decode  # type: ignore[valid-type]


def warm_up() -> None:
    """Fill, in a fork server, the tables and caches that each of its hosts would fill again."""
    for game in MOST_PLAYED:
        [variant] = _decode_variants(frame([Variant.of(game.game, game())])[HEADER:])
        rules = variant.rules
        _request_decoder(rules.view_type)
        if rules.lay_out(rules.deal(Chance(b"")), Chance(b""))._packer():
            rules.view_type._unpacker()
    compiled(Answerer)
    compile("class Example: pass", "", "exec")
    inspect.signature(_set_up_rules).bind(None)


class _NotedStream(io.FileIO):
    """Standard output or error, which also tells `prints` what is written."""

    prints: _Prints

    def write(self, data: Any) -> int:
        self.prints.add(data)
        return super().write(data)


def _open_streams(prints: _Prints) -> None:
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
