"""A worker process: does tasks from stdin until that closes, as it does if the runner dies."""

import os
import queue
import sys
import threading
import traceback
from typing import BinaryIO

import msgspec

from arena.bot import Limits
from arena.errors import ArenaError
from arena.isolation.messages import frame, read_frame
from arena.referee.referee import Referee
from arena.text import prints_aside
from arena.tournament.tasks import Done, Failed, Task

_FINISH = msgspec.msgpack.encode(None)

decode_task = msgspec.msgpack.Decoder(Task).decode
decode_done = msgspec.msgpack.Decoder(Done).decode


def perform(message: bytes, referee: Referee) -> Done:
    try:
        done: Done = decode_task(message).perform(referee)
    except (ArenaError, OSError) as error:
        return Failed(str(error))
    except Exception:
        return Failed(traceback.format_exc())
    return done


def main(isolation: str, limits: Limits) -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    tasks: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, tasks), daemon=True).start()
    with Referee(isolation, limits) as referee, prints_aside():
        while (message := tasks.get()) != _FINISH:
            replies.write(frame(perform(message, referee)))
            replies.flush()


def _listen(requests: BinaryIO, tasks: "queue.SimpleQueue[bytes]") -> None:
    while message := read_frame(requests):
        tasks.put(message)
    os._exit(1)  # in mid-task if need be; the template cleans up after it


if __name__ == "__main__":
    try:
        main(sys.argv[1], msgspec.json.decode(sys.argv[2], type=Limits))
    except BrokenPipeError:
        pass
    except BaseException:
        traceback.print_exc()
    os._exit(0)
