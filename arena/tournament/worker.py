"""A worker process: does tasks from stdin until that closes, as it does if the runner dies."""

import gc
import os
import queue
import sys
import threading
import traceback
from collections.abc import Callable, Container
from contextlib import suppress
from functools import partial
from typing import BinaryIO

import msgspec
from msgspec import structs

from arena.bot import Limits
from arena.errors import ArenaError
from arena.isolation.messages import frame, read_frame
from arena.plugins.entrant import Entrant, Packaged
from arena.referee.referee import Referee
from arena.text import printable, prints_aside
from arena.tournament.tasks import Done, Failed, Task

_FINISH = msgspec.msgpack.encode(None)

decode_task = msgspec.msgpack.Decoder(Task).decode
decode_done = msgspec.msgpack.Decoder(Done).decode


def packed(task: Task, sent: Container[str] = ()) -> Task:
    """`task` with its bots' files in it, but only the names of those already `sent`."""

    def pack(bot: Entrant) -> Entrant:
        if isinstance(bot.code, Packaged):
            return bot
        files = bot.code.files
        files = dict.fromkeys(files, b"") if bot.files_key in sent else dict(files)
        return structs.replace(bot, code=structs.replace(bot.code, files=files))

    return structs.replace(task, players=tuple(map(pack, task.players)))


def perform(message: bytes, referee: Referee) -> Done:
    try:
        task = decode_task(message)
        for player in task.players:
            referee.keep(player)
        done: Done = task.perform(referee)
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


if __name__ == "__main__":
    try:
        with Referee(sys.argv[1], msgspec.json.decode(sys.argv[2], type=Limits)) as _referee:
            serve(partial(perform, referee=_referee))
    finally:
        os._exit(0)
