"""Reviewing the bots of a run from their logged games, here or in other processes."""

import heapq
import os
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from math import inf

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from arena.config.plugins import Variant
from arena.engine.rerun import as_it_played
from arena.engine.runner import cores
from arena.engine.workers import Failed, Processes, serve, with_files
from arena.errors import InputError
from arena.games.chance import derive
from arena.lab.review import DEALS, DECISIONS, SECONDS
from arena.lab.review.choices import SeatedGame, most_games, replayed
from arena.lab.review.coach import Review, review
from arena.lab.review.trials import MOST_OPPONENTS, NO_BUDGET, TrialPlan, TrialResults, try_changes
from arena.results.log import Result
from arena.results.manifest import Finding
from arena.results.replay import seed_of
from arena.results.run import Run
from arena.text import prints_aside, progress_bar

UNREAD = "its rules could not be loaded"
_NOT_AT_HAND = "not in the run's folder or where it was, or needs a sandbox that this machine lacks"
_CHOICES_SEEN = 300
_SLOW_MOVE = 0.002
"""In seconds. A slower opponent plays in the trials only if there is room."""
_GIVE_WAY = "--give-way"
_FULL_REVIEWS, _LEAST_SHARE = 13, 1 / 3
"""A class shares the work of so many reviews, but each bot gets at least that much of one."""
_FEW_REVIEWS = 5
"""So many reviews are not worth starting processes for."""


class Job(Struct, frozen=True):
    """One review to be made, in a form that can be sent to another process."""

    variant: Variant
    games: list[SeatedGame]
    decisions: int
    trials: TrialPlan | str
    """Or else why advice cannot be tried."""

    def perform(self) -> Review:
        variant, games = self.variant, self.games
        with prints_aside():
            found = review(variant.name, variant.rules, games, self.decisions, variant.rank_by)
            if not found.kinds:
                return found
            if isinstance(self.trials, str):
                return replace(found, trials=TrialResults(self.trials))
            made = replayed(variant.rules, games, _CHOICES_SEEN, variant.rules.max_rounds).by_kind
            choices = (choice for some in made.values() for choice in some[:_CHOICES_SEEN])
            seed = derive(games[0].seed, "advice").hex()
            return replace(found, trials=try_changes(variant, self.trials, choices, seed))


def _games_of(
    run: Run, bots: Collection[str], most: int
) -> dict[tuple[str, str], list[tuple[int, int]]]:
    """By bot and variant, the offset and seat of up to `most` games, in one pass over the log.

    They are those with the highest ids. An id is a digest, so this is a fair sample that does not
    depend on the order of the log.
    """
    kept: dict[tuple[str, str], list[tuple[str, int, int]]] = defaultdict(list)
    for offset, game in run.counted(Result):
        for seat, bot in enumerate(game.bots):
            if bot in bots:
                heap = kept[bot, game.variant]
                add = heapq.heappush if len(heap) < most else heapq.heappushpop
                add(heap, (game.id, offset, seat))
    return {key: [entry[1:] for entry in sorted(heap)] for key, heap in kept.items()}


def _trial_plan(
    run: Run, games: Sequence[SeatedGame], deals: int, seconds: float
) -> TrialPlan | str:
    """Gather the code of the bot, and of the first few opponents whose code is at hand."""
    if not deals:
        return NO_BUDGET
    first = games[0].game
    try:
        players = [as_it_played(run, first, games[0].seat)]
    except InputError:  # its message may name a file, and a review may go on a page
        return f"the code that played is {_NOT_AT_HAND}"
    met = {bot: (one.game, seat) for one in games for seat, bot in enumerate(one.game.bots)}
    del met[players[0].name]
    slow = {one.bot for one in run.timings() if one.seconds > _SLOW_MOVE * one.moves}
    for bot in sorted(met, key=slow.__contains__):
        with suppress(InputError):
            players += [as_it_played(run, *met[bot])] if len(players) <= MOST_OPPONENTS else []
    if len(players) == 1:
        return f"its opponents' code is {_NOT_AT_HAND}"
    probe = run.manifest.variant(first.variant).probe
    findings = {bot.name: probe.get(bot.name, Finding()) for bot in players}
    limits = run.limits
    return TrialPlan(list(map(with_files, players)), findings, limits, deals, seconds, met=len(met))


def review_run(
    run: Run, bots: Sequence[str], decisions: int | None, deals: int | None, only: str | None = None
) -> dict[str, list[Review]]:
    """For each bot, a review in each variant that it has played, or in `only` that one.

    Unless `decisions` and `deals` are given, each bot gets fewer of them in a larger class.
    """
    share = max(_LEAST_SHARE, min(1, _FULL_REVIEWS / len(bots)))
    decisions = decisions or round(share * DECISIONS)
    deals = round(share * DEALS) if deals is None else deals
    seconds = SECONDS * max(share, deals / DEALS)
    variants = [entry.name for entry in run.manifest.variants if only in (None, entry.name)]
    kept = _games_of(run, set(bots), most_games(decisions))
    found: dict[str, list[Review]] = {bot: [] for bot in bots}
    wanted = []
    for bot, name in ((bot, name) for bot in bots for name in variants if (bot, name) in kept):
        try:
            wanted.append((bot, run.variant(name)))
        except InputError:  # its message may name a file, and a review may go on a page
            found[bot].append(Review(name, UNREAD))

    def job(bot: str, variant: Variant) -> Job:
        lines = ((run.line_at(at), seat, at) for at, seat in kept[bot, variant.name])
        games = [SeatedGame(game, seed_of(run.manifest, game), s, at) for game, s, at in lines]
        return Job(variant, games, decisions, _trial_plan(run, games, deals, seconds))

    jobs = (job(*one) for one in wanted)
    here = cores() == 1 or len(wanted) <= _FEW_REVIEWS
    finished = enumerate(map(Job.perform, jobs)) if here else _in_processes(jobs, cores())
    made: dict[int, Review] = {}
    with progress_bar("Reviewing") as progress:
        progress(0, len(wanted))
        for number, one in finished:
            made[number] = one
            progress(len(made), len(wanted))
    for number, (bot, _) in enumerate(wanted):
        found[bot].append(made[number])
    return found


def review_in_subprocess(jobs: Sequence[Job], seconds: float) -> list[Review]:
    """Review in a process that gives way to others, and is ended if a job takes over `seconds`."""
    return [made for _, made in _in_processes(jobs, 1, seconds, _GIVE_WAY)]


def _in_processes(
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
