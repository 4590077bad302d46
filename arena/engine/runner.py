"""The one way to play games. A runner owns the workers, the isolation and the probe.

It prints nothing, reads no working directory and changes nothing process-wide.
"""

import os
import sys
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, redirect_stderr, redirect_stdout
from io import StringIO
from itertools import groupby
from math import inf
from statistics import fmean
from typing import Any, Self

import msgspec
from msgspec import Struct, structs

from arena.bot import Limits
from arena.config.plugins import SHIPPED, Entrant, Variant
from arena.engine.batches import Batch, Progress
from arena.engine.cluster import Cluster
from arena.engine.local import may_order_a_set
from arena.engine.matches import show_again
from arena.engine.notes import KEEPS_NOTES, PLAYED_ALONE
from arena.engine.probe import ProbeResult
from arena.engine.referee import Referee
from arena.engine.seats import Guest, LiveGame
from arena.engine.workers import Chunk, Done, PlayedChunk, Probe, Probed, Workers, carry_out
from arena.errors import InputError, Warn, unknown
from arena.games.check import lacks
from arena.games.core import View
from arena.results.log import Fault, Game
from arena.results.manifest import Finding
from arena.sandbox import wasm_runtime
from arena.sandbox.choice import choose_isolation, require_may_run
from arena.submissions.files import DropIn

ISOLATIONS = ("sandbox", "wasm", "process", "none")
_DEALS_AT_ONCE = 250
_PROBED_GAMES, _MOST_AHEAD = 10, 4
_SHORT_WORK = 5.0
"""Seconds for each bot, going by its probe, whose cold hosts take several times too long."""
_REFEREES_SHARE = 0.001
"""Seconds for each game."""

Players = Sequence[Entrant | Guest]


class Answer(Struct, frozen=True):
    """A bot's reply to one view: a move, or else a fault."""

    move: str | None
    fault: Fault | None
    printed: str
    trace: str = ""
    """The traceback, if the fault is an exception."""


def cores() -> int:
    """How many processor cores this process may use."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class Runner:
    """Loads, probes and plays bots, in this process, on workers or on a cluster."""

    def __init__(
        self,
        isolation: str | None,
        warn: Warn,
        limits: Limits | None = None,
        *,
        workers: int | None = 1,
        cluster: str | None = None,
    ) -> None:
        """With one worker, games are played in this process. None is one for each core."""
        if isolation is not None and isolation not in ISOLATIONS:
            raise InputError(unknown("isolation", isolation, ISOLATIONS))
        if workers is not None and workers < 1:
            raise InputError("workers must be at least 1")
        limits = limits or Limits()
        self._warn, self._asked = warn, isolation
        self._pool: Workers | Cluster | None = None
        self._unused_pool: Workers | None = None
        self._probe_results: dict[bytes, ProbeResult] = {}
        self._note_keepers: set[tuple[str, str, str]] = set()
        """The variant, name and hash of each bot that was found out in play."""
        self._checked_games: set[bytes] = set()
        self._checked_for_sets: set[str] = set()
        with ExitStack() as stack:
            dask = stack.enter_context(closing(Cluster(cluster, warn))) if cluster else None
            self._obstacle = dask.sandbox_obstacle() if dask else None
            self.isolation = choose_isolation(isolation, obstacle=self._obstacle)
            if self.isolation == "wasm":
                wasm_runtime.runtime()  # here, and not in each worker
            # This machine may lack the sandbox that a cluster's workers have.
            here = choose_isolation(None) if self.isolation == "sandbox" else self.isolation
            self._referee = stack.enter_context(Referee(here, limits))
            if dask:
                dask.start(self.isolation, limits)
                self._pool = dask
            elif (size := workers or (1 if isolation == "none" else cores())) > 1:
                self._pool = stack.enter_context(closing(Workers(size, self.isolation, limits)))
            self.close = stack.pop_all().close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def workers(self) -> int:
        return self._pool.size if self._pool else 1

    def begin_here(self) -> None:
        """Under `wasm`, do without the workers until the work turns out to be long.

        Each would start its own hosts for every bot, which takes longer than a short run's games.
        """
        if self.isolation == "wasm" and isinstance(self._pool, Workers):
            self._referee.threads = self._pool.size
            self._unused_pool, self._pool = self._pool, None

    def expect(self, games: float) -> None:
        """Use the workers after all, if so many `games` for each probed bot are long work."""
        trials = [trial for trial in self._probe_results.values() if not trial.finding.retired]
        if self._unused_pool and trials and games * fmean(map(_seconds_of, trials)) > _SHORT_WORK:
            self._pool, self._unused_pool = self._unused_pool, None
            self._referee.threads = 1
            self._referee.dismiss_idle_hosts()

    def dismiss_idle_hosts(self) -> None:
        """End the bots' processes that are kept here for more games."""
        self._referee.dismiss_idle_hosts()

    def require_may_run(self, players: Players) -> None:
        """Refuse strangers' code, if it would run outside the sandbox unasked."""
        require_may_run(_entrants(players), self._asked, obstacle=self._obstacle)

    def describe(self, bot: Entrant, variants: Sequence[Variant]) -> Probed:
        """Load a bot, and ask which of `variants` it plays. It is not probed."""
        self.require_may_run([bot])
        self._check_games(variants)
        self._warn_of_sets([bot])
        [done] = self._do(
            [Probe((bot,), variants, {v.name: ProbeResult(Finding()) for v in variants})]
        )
        assert isinstance(done, Probed)
        return done

    def admits(self, bot: Entrant, variant: Variant) -> bool:
        """Whether a bot that the user named plays `variant`. It must load."""
        found = self.describe(bot, [variant])
        if found.cause:
            raise InputError(
                f"{bot.name if bot.trusted else bot.source} did not load: {found.cause}"
            )
        return bool(found.results)

    def require_plays(self, bot: Entrant, variant: Variant) -> None:
        if not self.admits(bot, variant):
            raise InputError(f"{bot.name} does not play {variant.name} under these rules")

    def probe(self, bots: Sequence[Entrant], variants: Sequence[Variant]) -> dict[str, Probed]:
        """Probe each bot, at most once in a variant. The results are by name, in order."""
        self.require_may_run(bots)
        self._check_games(variants)
        self._warn_of_sets(bots)

        def known(bot: Entrant) -> dict[str, ProbeResult]:
            return {v.name: t for v in variants if (t := self.probe_result(bot, v))}

        def tasks() -> Iterator[Probe]:
            for number, bot in enumerate(bots):
                self.expect(_PROBED_GAMES)
                if self._unused_pool:  # a probe takes two hosts
                    self._referee.start_ahead(
                        2 * [*bots[number : number + min(cores(), _MOST_AHEAD)]], variants
                    )
                yield Probe((bot,), variants, known(bot))

        named, found = {bot.name: bot for bot in bots}, {}
        for done in self._do(tasks()):
            assert isinstance(done, Probed)
            found[done.bot] = done
            for variant in variants:
                if trial := done.results.get(variant.name):
                    self._probe_results[_key(variant, named[done.bot])] = trial
        return {bot.name: found[bot.name] for bot in bots}

    def probe_result(self, bot: Entrant, variant: Variant) -> ProbeResult | None:
        """What the probe found, if the bot has been probed in that variant."""
        return self._probe_results.get(_key(variant, bot))

    def set_probe_result(self, bot: Entrant, variant: Variant, finding: Finding) -> None:
        """Use what an earlier run's probe found, in place of probing the bot again."""
        self._probe_results[_key(variant, bot)] = ProbeResult(finding)

    def play(
        self, chunks: Iterable[Chunk[Any] | Batch[Any]], progress: Progress = None
    ) -> Iterator[PlayedChunk]:
        """Play `chunks`, in the order of finishing. They are read only a little ahead.

        Only those that are played in this process report their `progress`.
        """
        batches = (one.as_batch() if isinstance(one, Chunk) else one for one in chunks)
        tasks = (structs.replace(batch, findings=self._findings(batch)) for batch in batches)
        for done in self._do(tasks, progress):
            assert isinstance(done, PlayedChunk)
            caught = (seat for seat in done.seats if seat.usage.keeps_notes)
            self._note_keepers.update((done.variant, seat.bot, seat.hash) for seat in caught)
            yield done

    def deals(
        self,
        variant: Variant,
        players: Players,
        seed: str,
        deals: Sequence[int],
        rotations: Sequence[int] | None = None,
    ) -> Iterator[list[Game]]:
        """Each deal's games as it finishes: one for each of `rotations`, by default all."""
        seats = range(len(players))
        size = _DEALS_AT_ONCE
        chunks = (
            Chunk(variant, players, seed, [block * (r in (rotations or seats)) for r in seats])
            for block in (list(deals[i : i + size]) for i in range(0, len(deals), size))
        )
        for played in self.play(chunks):
            in_order = sorted(played.games(), key=lambda game: game.deal)
            yield from (list(games) for _, games in groupby(in_order, lambda game: game.deal))

    def ask(
        self,
        bot: Entrant | Guest,
        variant: Variant,
        views: Sequence[View],
        seed: str,
        deal: int = 0,
        table: tuple[str, ...] = (),
        earlier: Sequence[Game] = (),
    ) -> Generator[Answer, None, None]:
        """Show one instance of a bot all that a seat saw, until it fails.

        Its random stream is that of this `deal` of a pairing's `seed`, among the bots of `table`.
        The `earlier` games of a match are shown first, and what it prints in them is dropped.
        """
        if not views:
            return
        self._require_may_run_here([bot])
        seat, seats = views[0].seat, variant.rules.seats
        names = table or (bot.name,) * seats
        game = LiveGame(len(earlier) + 1, variant.rules, seed, variant.name, deal, names)
        seated = self._referee.seat(bot, variant, Finding(), one_by_one=True, traces=True)
        with seated as player:
            with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
                owed = show_again(player, seat, variant, seed, earlier)
            player.printed()
            if owed:
                yield Answer(None, owed.as_fault(seat, views[0].round), "", owed.trace)
                return
            for view in views:
                try:
                    choose = player.chooser(game, seat)
                    move = view.legal[player.index(choose(view), view.legal)]
                except BaseException as error:
                    cause = player.cause_of(error)
                    fault = cause.as_fault(seat, view.round)
                    yield Answer(None, fault, player.printed(), cause.trace)
                    return
                yield Answer(move, None, player.printed())

    def _findings(self, batch: Batch[Any]) -> Mapping[str, Finding]:
        """What the probe says of each of the batch's bots, which are probed now if need be."""
        variant, findings = batch.variant, dict(batch.findings)
        self.require_may_run(batch.players)
        self._check_games([variant])
        for bot in () if batch.one_by_one else batch.players:
            if isinstance(bot, Entrant) and bot.name not in batch.findings:
                if (key := _key(variant, bot)) not in self._probe_results:
                    # Here, as the workers may be in the middle of other chunks.
                    self._require_may_run_here([bot])
                    found = Probe((bot,), [variant]).perform(self._referee)
                    self._probe_results[key] = found.results.get(
                        variant.name, ProbeResult(Finding())
                    )
                findings[bot.name] = self._probe_results[key].finding
        for bot in batch.players:
            if (variant.name, bot.name, bot.hash) in self._note_keepers:
                findings[bot.name] = Finding(one_by_one=KEEPS_NOTES)
        return findings

    def _require_may_run_here(self, players: Players) -> None:
        """Refuse strangers' code in this process, which may lack a cluster's sandbox."""
        obstacle = None if self.isolation == "sandbox" else self._obstacle
        require_may_run(_entrants(players), self._asked, obstacle=obstacle)

    def _check_games(self, variants: Sequence[Variant]) -> None:
        """Say what a plugin's game lacks, before a bot can be blamed for it."""
        for variant in variants:
            if variant.origin != SHIPPED and _key(variant) not in self._checked_games:
                if problem := lacks(variant.rules):
                    raise InputError(problem)
                self._checked_games.add(_key(variant))

    def _warn_of_sets(self, bots: Sequence[Entrant]) -> None:
        if self.isolation != "none" or not sys.flags.hash_randomization:
            return
        for bot in bots:
            if bot.trusted or bot.files_key in self._checked_for_sets:
                continue
            self._checked_for_sets.add(bot.files_key)
            if isinstance(bot.code, DropIn) and may_order_a_set(bot.code):
                self._warn(
                    f"{bot.name} uses sets. Without isolation their order changes from run to "
                    "run, and so may its games. Loop over sorted(...), or set PYTHONHASHSEED=0"
                )

    def _do(self, tasks: Iterable[Probe | Batch[Any]], progress: Progress = None) -> Iterator[Done]:
        def needs_this_process(task: Probe | Batch[Any]) -> bool:
            is_local = (isinstance(p, Guest) or p.in_process for p in task.players)
            return self._pool is None or any(is_local)

        for here, group in groupby(tasks, needs_this_process):
            if here or self._pool is None:
                for task in group:
                    self._require_may_run_here(task.players)
                    yield carry_out(task, self._referee, progress)
            else:
                yield from self._pool.run(group)


def _seconds_of(trial: ProbeResult) -> float:
    """What one of a bot's games takes. A resumed run has not timed them."""
    starting = trial.startup_seconds if trial.finding.one_by_one in PLAYED_ALONE else 0
    return (trial.game_seconds or inf) + starting + _REFEREES_SHARE


def _entrants(players: Players) -> list[Entrant]:
    return [player for player in players if isinstance(player, Entrant)]


def _key(variant: Variant, bot: Entrant | None = None) -> bytes:
    rules = variant.name, variant.origin.target, variant.origin.token, variant.options
    return msgspec.msgpack.encode((rules, variant.match, bot and (bot.name, bot.hash)))
