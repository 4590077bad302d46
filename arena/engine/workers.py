"""The units of work, and the worker processes on this machine that do them."""

import gc
import os
import queue
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from math import inf
from time import monotonic
from typing import Any, BinaryIO, Generic, TypeVar

import msgspec
from msgspec import Struct, structs

from arena.bot import Limits
from arena.config.plugins import Entrant, Packaged, Variant
from arena.engine.batches import Batch, Player, Progress, Seating, SeatUsage
from arena.engine.probe import ProbeResult, probe
from arena.engine.referee import Referee
from arena.errors import ArenaError
from arena.results.log import FaultOutput, Game, Result, add_outputs, encode_line, outputs_of
from arena.results.manifest import Finding
from arena.results.replay import pairing_seed
from arena.sandbox.messages import frame, read_frame
from arena.sandbox.process import import_path, python_command
from arena.sandbox.reaper import DETACHED
from arena.submissions.files import Unusable
from arena.text import printable, prints_aside

MOST_TRIES = 3
_FINISH = msgspec.msgpack.encode(None)

Asked = TypeVar("Asked")
Answer = TypeVar("Answer")

_decode_results = msgspec.json.Decoder(Result).decode_lines
_decode_games = msgspec.json.Decoder(Game).decode_lines


class Probed(Struct, tag=True):
    """What loading a bot, and perhaps probing it, showed."""

    bot: str
    about: str = ""
    games: list[str] | None = None
    results: dict[str, ProbeResult] = {}
    """For each variant that it plays."""
    cause: str = ""
    """Why it did not load."""


class Probe(Struct, tag=True):
    """A task: load one bot, and probe it in each variant that it plays."""

    players: tuple[Entrant]
    variants: Sequence[Variant]
    known: Mapping[str, ProbeResult] = {}
    """By variant. Where there is one, the bot is only loaded."""

    def perform(self, referee: Referee) -> Probed:
        [entrant] = self.players
        try:
            description = referee.describe(entrant, self.variants)
            trials = {
                variant.name: self.known.get(variant.name) or probe(referee, entrant, variant)
                for variant, plays in zip(self.variants, description.plays)
                if plays
            }
        except Unusable as cause:
            return Probed(entrant.name, cause=str(cause))
        return Probed(entrant.name, description.about, description.games, trials)


class PlayedChunk(Struct, tag=True):
    """The games of a `Chunk` or a `Batch`."""

    variant: str
    lines: bytes
    """As they go into games.jsonl, a rotation at a time."""
    seats: list[SeatUsage]
    """As in a `BatchResult`."""
    outputs: list[FaultOutput] = []

    def results(self) -> list[Result]:
        return _decode_results(self.lines)

    def games(self) -> list[Game]:
        """Their faults have their `output`."""
        games = _decode_games(self.lines)
        add_outputs(games, self.outputs)
        return games


class Chunk(Struct, Generic[Player]):
    """Some deals of one variant, for one table of players."""

    variant: Variant
    players: Sequence[Player]
    """By seat in rotation 0. Each later rotation moves them one seat towards seat 0."""
    seed: str
    """The run's. With the players' names, it gives the pairing's own."""
    deals: Sequence[Sequence[int]]
    """For each rotation."""
    keep_moves: bool = True
    one_by_one: bool = False
    """If so, the bots are not probed, and so none is retired."""
    findings: Mapping[str, Finding] = {}
    """The runner probes the players that have none here."""

    def as_batch(self) -> Batch[Player]:
        seed = pairing_seed(self.seed, (player.name for player in self.players))
        seatings = seatings_of(list(range(len(self.players))), seed, self.deals)
        given = self.findings, self.one_by_one, self.keep_moves
        return Batch(self.variant, self.players, seatings, *given)


def seatings_of(table: list[int], seed: str, deals: Sequence[Sequence[int]]) -> list[Seating]:
    """A seating of `table` for each rotation that has `deals`."""
    return [Seating(table[r:] + table[:r], seed, r, own) for r, own in enumerate(deals) if own]


def carry_out(
    task: Probe | Batch[Any], referee: Referee, progress: Progress = None
) -> Probed | PlayedChunk:
    """Do a task with this process's referee."""
    if isinstance(task, Probe):
        return task.perform(referee)
    played = referee.play(task, progress)
    for game in () if task.keep_moves else played.games:
        game.start = game.moves = None
    lines = b"".join(map(encode_line, played.games))
    return PlayedChunk(task.variant.name, lines, played.seats, outputs_of(played.games))


class Failed(Struct, tag=True):
    """The task could not be done, through no fault of a bot's."""

    message: str


Task = Probe | Batch[Entrant]
"""What can be sent to a worker."""
Done = Probed | PlayedChunk | Failed

decode_task = msgspec.msgpack.Decoder(Task).decode
decode_done = msgspec.msgpack.Decoder(Done).decode


def with_files(bot: Entrant, sent: Container[str] = ()) -> Entrant:
    """`bot` with its files in it, to be sent; only their names, if they were already `sent`."""
    if isinstance(bot.code, Packaged):
        return bot
    files = bot.code.files
    files = dict.fromkeys(files, b"") if bot.files_key in sent else dict(files)
    return structs.replace(bot, code=structs.replace(bot.code, files=files))


def packed(task: Task, sent: Container[str] = ()) -> Task:
    """`task` with its bots' files in it, but only the names of those already `sent`."""
    return structs.replace(task, players=tuple(with_files(bot, sent) for bot in task.players))


def perform(message: bytes, referee: Referee) -> Done:
    """Do the task in `message`, as a worker does."""
    try:
        task = decode_task(message)
        for player in task.players:
            referee.unpack(player)
        done = carry_out(task, referee)
    except Exception as error:
        return failure(error)
    return done


def failure(error: BaseException) -> Failed:
    """`error` in a sentence. One that nobody foresaw says where it was raised."""
    if isinstance(error, ArenaError | OSError):
        return Failed(printable(str(error), lines=True))
    what = "".join(traceback.format_exception_only(error)).strip()
    for call in traceback.extract_tb(error.__traceback__)[-1:]:
        what += f" ({os.path.basename(call.filename)}:{call.lineno})"
    return Failed(printable(f"a worker failed: {what}"))


def serve(answer: Callable[[bytes], object]) -> None:
    """Reply to each message on stdin, until told to finish. Prints go to stderr."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    gc.set_threshold(20_000)  # as the command does
    tasks: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, tasks), daemon=True).start()
    with prints_aside(), suppress(BrokenPipeError):
        while (message := tasks.get()) != _FINISH:
            try:
                reply = frame(answer(message))
            except BaseException as error:
                reply = frame(failure(error))
            replies.write(reply)
            replies.flush()


def _listen(requests: BinaryIO, tasks: "queue.SimpleQueue[bytes]") -> None:
    try:
        while message := read_frame(requests):
            tasks.put(message)
    finally:
        os._exit(1)  # in mid-task if need be; the fork server cleans up after it


class Processes(Generic[Asked, Answer]):
    """Copies of a module that calls `serve`. Each ends when its pipe to this one closes.

    They are started with `subprocess`. multiprocessing would import a caller's script again, and
    its workers, like loky's, outlive a parent that is killed.
    """

    def __init__(
        self, size: int, decode: Callable[[bytes], Answer | Failed], *module_and_arguments: str
    ) -> None:
        self.size, self._decode, self._arguments = size, decode, module_and_arguments
        self._waiting: queue.SimpleQueue[Asked | None] = queue.SimpleQueue()
        self._finished: queue.SimpleQueue[Answer | Failed] = queue.SimpleQueue()
        self._threads: list[threading.Thread] = []
        self._processes: set[subprocess.Popen[bytes]] = set()
        self._pending = 0
        self._closing = False

    def run(self, tasks: Iterable[Asked], seconds: float = inf) -> Iterator[Answer]:
        """In the order of finishing. A failure, or a wait of `seconds`, is an `ArenaError`."""
        for task in tasks:
            self._waiting.put(task)
            self._pending += 1
            if len(self._threads) < min(self.size, self._pending):
                thread = threading.Thread(target=self._drive, daemon=True)
                thread.start()
                self._threads.append(thread)
            if self._pending >= 2 * self.size:
                yield self._next(seconds)
        while self._pending:
            yield self._next(seconds)

    def _next(self, seconds: float) -> Answer:
        deadline = monotonic() + seconds
        while monotonic() < deadline:
            with suppress(queue.Empty):  # without a timeout, Windows would not see Ctrl-C
                done = self._finished.get(timeout=0.25)
                if isinstance(done, Failed):
                    raise ArenaError(done.message)
                self._pending -= 1
                return done
        raise ArenaError(f"a worker took more than {seconds:.0f} seconds")

    def _message(self, task: Asked, sent: set[str]) -> object:
        """What is sent for `task`. `sent` is for notes on what that worker already has."""
        return task

    def _drive(self) -> None:
        """Feed one worker. Whatever goes wrong is passed on, or `run` would wait for ever."""
        worker: subprocess.Popen[bytes] | None = None
        sent: set[str] = set()
        try:
            while (task := self._waiting.get()) is not None and not self._closing:
                for _ in range(MOST_TRIES):
                    worker = worker or self._spawn()
                    message = frame(self._message(task, sent))
                    if not self._closing and (reply := _exchange(worker, message)):
                        self._finished.put(self._decode(reply))
                        break
                    self._dismiss(worker)
                    worker, sent = None, set()
                    if self._closing:
                        return
                else:
                    raise ArenaError(
                        f"a worker died {MOST_TRIES} times on the same task. If memory is short, "
                        "use fewer --workers"
                    )
        except BaseException as error:
            self._finished.put(failure(error))
        finally:
            if worker is not None:
                _exchange(worker, frame(None))  # it cleans up, and ends without a reply
                self._dismiss(worker)

    def _spawn(self) -> subprocess.Popen[bytes]:
        variables = {"OPENBLAS_NUM_THREADS": "1"} | os.environ | {"PYTHONPATH": import_path()}
        pipe = subprocess.PIPE
        command = python_command(*self._arguments)
        worker = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=variables, **DETACHED)
        self._processes.add(worker)
        return worker

    def _dismiss(self, worker: subprocess.Popen[bytes]) -> None:
        worker.kill()
        worker.wait()
        for pipe in worker.stdin, worker.stdout:
            with suppress(OSError):
                assert pipe is not None
                pipe.close()
        self._processes.discard(worker)

    def close(self) -> None:
        self._closing = True
        if self._pending:
            for worker in list(self._processes):
                worker.kill()
        for _ in self._threads:
            self._waiting.put(None)
        for thread in self._threads:
            thread.join()


class Workers(Processes[Task, Done]):
    """The processes that play a run's games."""

    def __init__(self, size: int, isolation: str, limits: Limits) -> None:
        settings = isolation, msgspec.json.encode(limits).decode()
        super().__init__(size, decode_done, "arena.engine.workers", *settings)

    def _message(self, task: Task, sent: set[str]) -> Task:
        message = packed(task, sent)
        sent.update(player.files_key for player in task.players)
        return message


def _exchange(worker: subprocess.Popen[bytes], message: bytes) -> bytes:
    assert worker.stdin is not None and worker.stdout is not None
    try:
        worker.stdin.write(message)
        worker.stdin.flush()
        return read_frame(worker.stdout)
    except OSError:
        return b""


if __name__ == "__main__":
    try:
        with Referee(sys.argv[1], msgspec.json.decode(sys.argv[2], type=Limits)) as _referee:
            serve(partial(perform, referee=_referee))
    finally:
        os._exit(0)
