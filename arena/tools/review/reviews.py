"""Reviewing the bots of a run, here or in other processes. No bot's code is run."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from math import inf

import msgspec
from msgspec import Struct

from arena.errors import InputError
from arena.plugins.origin import Variant
from arena.reports.review.findings import Review
from arena.runs.run import Run
from arena.text import prints_aside
from arena.tools.review.choices import SeatedGame, games_of, most_games
from arena.tools.review.coach import review
from arena.tournament.pool import Processes
from arena.tournament.tasks import Failed
from arena.tournament.worker import serve

UNREAD = "its rules could not be loaded"
_GIVE_WAY = "--give-way"
_FEW = 5
"""So many reviews are not worth starting processes for."""


class Job(Struct, frozen=True):
    variant: Variant
    games: list[SeatedGame]
    decisions: int

    def perform(self) -> Review:
        with prints_aside():
            return review(self.variant.name, self.variant.rules, self.games, self.decisions)


def review_run(
    run: Run,
    bots: Sequence[str],
    variants: Sequence[str],
    decisions: int,
    workers: int = 1,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> dict[str, list[Review]]:
    """For each bot, a review in each of `variants` that it has played."""
    kept, seed = games_of(run, set(bots), most_games(decisions)), run.manifest.seed
    found: dict[str, list[Review]] = {bot: [] for bot in bots}
    wanted = []
    for bot, name in ((bot, name) for bot in bots for name in variants if (bot, name) in kept):
        try:
            wanted.append((bot, run.variant(name)))
        except InputError:  # its message may name a file, and a review may go on a page
            found[bot].append(Review(name, UNREAD))

    def job(bot: str, variant: Variant) -> Job:
        games = [SeatedGame(run.line_at(at), seed, s, at) for at, s in kept[bot, variant.name]]
        return Job(variant, games, decisions)

    progress(0, len(wanted))
    jobs = (job(*one) for one in wanted)
    here = workers == 1 or len(wanted) <= _FEW
    made: dict[int, Review] = {}
    for number, one in enumerate(map(Job.perform, jobs)) if here else _elsewhere(jobs, workers):
        made[number] = one
        progress(len(made), len(wanted))
    for number, (bot, _) in enumerate(wanted):
        found[bot].append(made[number])
    return found


def apart(jobs: Sequence[Job], seconds: float) -> list[Review]:
    """In a process that gives way to others, and is ended if one takes more than `seconds`."""
    return [made for _, made in _elsewhere(jobs, 1, seconds, _GIVE_WAY)]


def _elsewhere(
    jobs: Iterable[Job], workers: int, seconds: float = inf, *flags: str
) -> Iterator[tuple[int, Review]]:
    """Each review as it is finished, with the number of its job."""
    decode = msgspec.msgpack.Decoder(tuple[int, Review] | Failed).decode
    pool = Processes[tuple[int, Job], tuple[int, Review]](workers, decode, __name__, *flags)
    with closing(pool):
        yield from pool.run(enumerate(jobs), seconds)


def _answer(message: bytes) -> tuple[int, Review]:
    number, job = msgspec.msgpack.decode(message, type=tuple[int, Job])
    return number, job.perform()


if __name__ == "__main__":
    if _GIVE_WAY in sys.argv and hasattr(os, "nice"):
        os.nice(5)
    serve(_answer)
    os._exit(0)  # Python's own exit would wait for the thread that reads stdin
