"""Trying a draft against a house bot: the queue, and the worker that plays and packs replays.

A try counts for nothing, and is kept only in memory. It is played outside the server's process,
where pages would have to wait for it.
"""

import os
import secrets
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from statistics import fmean

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from arena.bot import Limits
from arena.config.plan import new_seed
from arena.config.plugins import Entrant, Variant
from arena.engine.runner import Runner
from arena.engine.workers import Chunk, Failed, Processes, serve, with_files
from arena.errors import ignore_warning
from arena.league.drafts import as_upload
from arena.league.store import Failures, Refused
from arena.league.uploads import HOUR, code_of, read_upload
from arena.reports.html.replays import LONGEST_GAME, EmbeddedGames, Pick, packed, replay_data
from arena.results.log import Fault, Game
from arena.results.manifest import Finding
from arena.sandbox.choice import choose_sandbox
from arena.stats import HeadToHead, score, summarise
from arena.submissions.files import Unusable
from arena.submissions.folders import unused_name
from arena.text import duration, printable, shorten

MOST_AN_HOUR = 120
WORKERS, QUICK_WORKERS, _QUICK_SECONDS = 4, 2, 3.0
"""A try that is no longer quick makes room for another, so a slow bot holds nobody up."""
_IDLE_SECONDS = 300
_SLOWED = 4
"""How many times longer a worker, with its low priority, can take on a busy core."""
_DEALS = range(1), range(1, 10)
"""The later deals are played only as far as there is time, and if there has been no error."""
_PLAY_SECONDS = 2.0
_MOST_OUTPUT = 4_000
_MOST_UNPACKED, _BLOCK = 1_000_000, 4_096
_UNPROBED = Finding(one_by_one="it is being tried")


class Task(Struct, frozen=True):
    """A draft, and what it is to play."""

    base: bytes | None
    """The path of the version that it began as."""
    files: dict[str, str]
    variant: Variant
    limits: Limits
    house: Entrant
    finding: Finding
    """What the probe found out about the house bot."""
    isolation: str | None


class TryResult(Struct, tag=True):
    """How a try went."""

    error: str = ""
    """Why the bot did not load, or its first fault. It may end in a place, such as (bot.py:4)."""
    fault: Fault | None = None
    shares: list[float] = []
    """Its score in each game."""
    summary: HeadToHead | None = None
    points: float | None = None
    """Its mean, if the variant is ranked by points."""
    house_forfeits: int = 0
    output: str = ""
    replays: EmbeddedGames = field(default_factory=EmbeddedGames)


class Worker(Processes[Task, TryResult]):
    """A process that plays tries, as the server sees it."""

    def __init__(self) -> None:
        super().__init__(1, msgspec.msgpack.Decoder(TryResult | Failed).decode, __name__)

    def _message(self, task: Task, sent: set[str]) -> Task:
        return replace(task, house=with_files(task.house))


class Try(Struct):
    """A member's latest try."""

    task: Task
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    turn: float = 0.0
    """The earliest is played first."""
    began: float | None = None
    seconds: float = 0.0
    outcome: TryResult | None = None


class Tries:
    """The queue of a whole league's tries. Its threads and workers exist only while it is used."""

    def __init__(self, failures: Failures) -> None:
        self._failures = failures
        self._news = threading.Condition()
        self._latest: dict[int, Try] = {}
        self._asked: dict[int, list[float]] = defaultdict(list)
        self._threads = 0
        self._is_closed = False

    def close(self) -> None:
        """Let the workers go, each once it has finished its try."""
        with self._news:
            self._is_closed = True
            self._news.notify_all()

    def add(self, member: int, task: Task) -> Try:
        """Queue a try, or refuse it. One that is still waiting gives up its place to it."""
        with self._news:
            now, last = time.monotonic(), self._latest.get(member)
            if last and last.began is None:
                last.task = task
                return last
            if last and not last.outcome:
                raise Refused("Your last try is still being played; wait for it.", 429)
            if not self.left(member):
                wait = duration(self._asked[member][0] + HOUR - now)
                raise Refused(
                    f"The limit is {MOST_AN_HOUR} tries an hour. You can try again in {wait}.", 429
                )
            self._asked[member].append(now)
            # Whoever kept a worker for long lets others go first, for as long again.
            self._latest[member] = new = Try(task, turn=now + (last.seconds if last else 0))
            unfinished = sum(not each.outcome for each in self._latest.values())
            if self._threads < min(WORKERS, unfinished):
                self._threads += 1
                threading.Thread(target=self._work, daemon=True).start()
            self._news.notify_all()
            return new

    def left(self, member: int) -> int:
        """How many more tries this hour allows."""
        with self._news:
            lately = time.monotonic() - HOUR
            self._asked[member] = [asked for asked in self._asked[member] if asked > lately]
            return MOST_AN_HOUR - len(self._asked[member])

    def latest(self, member: int) -> Try | None:
        return self._latest.get(member)

    def ahead_of(self, own: Try) -> int:
        with self._news:
            return sum(each.turn < own.turn for each in self._waiting()) if not own.began else 0

    def quick(self) -> int:
        """How many are being played, and began only lately."""
        with self._news:
            lately = time.monotonic() - _QUICK_SECONDS
            return sum((t.began or lately) > lately for t in self._latest.values() if not t.outcome)

    def _waiting(self) -> list[Try]:
        return [each for each in self._latest.values() if each.began is None]

    def _claim(self) -> Try | None:
        """Wait for a try that may begin. Gives None, and the thread ends, if none comes."""
        with self._news:
            until = time.monotonic() + _IDLE_SECONDS
            while not self._is_closed:
                now, waiting = time.monotonic(), self._waiting()
                if now > until and not waiting:
                    break
                if waiting and self.quick() < QUICK_WORKERS:
                    first = min(waiting, key=lambda each: each.turn)
                    first.began = now
                    return first
                self._news.wait(0.5 if waiting else until - now)
            self._threads -= 1
            return None

    def _work(self) -> None:
        worker = Worker()
        while claimed := self._claim():
            if not self._play(worker, claimed):
                worker.close()
                worker = Worker()
        worker.close()

    def _play(self, worker: Worker, claimed: Try) -> bool:
        """Give a try its outcome. Returns whether the worker can be used again."""
        task, began = claimed.task, time.monotonic()
        most = task.limits.startup_seconds + 2 * task.variant.rules.seats * task.limits.game_seconds
        most *= _SLOWED
        try:
            [claimed.outcome] = worker.run([task], most)
            return True
        except Exception as error:
            problem = f"The try was stopped after {duration(most)}. Make your bot quicker."
            if time.monotonic() < began + most:
                self._failures.note("trying a bot", error)
                problem = "The arena could not play it, and has told the organiser. Try again."
            claimed.outcome = TryResult(problem)
            return False
        finally:
            claimed.seconds = time.monotonic() - began


class _Runners(ExitStack):
    """A runner takes longer to start than a try takes. So it is kept, until its files pile up."""

    _runner: Runner | None = None
    _limits: Limits | None = None
    _unpacked = 0

    def for_bot(self, bot: Entrant, limits: Limits, isolation: str | None) -> Runner:
        if self._runner is None or limits != self._limits or self._unpacked > _MOST_UNPACKED:
            self.close()
            self._runner = self.enter_context(
                Runner(choose_sandbox(isolation), ignore_warning, limits)
            )
            self._limits, self._unpacked = limits, 0
        self._runner.dismiss_idle_hosts()  # of the last try, which will not play again
        self._unpacked += sum(_BLOCK + len(data) for data in code_of(bot).files.values())
        return self._runner


def _perform(runners: _Runners, message: bytes) -> TryResult:
    task = msgspec.msgpack.decode(message, type=Task)
    variant, seed = task.variant, new_seed()
    try:
        own = _as_entrant(task)
    except (Unusable, Refused) as cause:
        return TryResult(f"It did not load: {cause}")
    runner = runners.for_bot(own, task.limits, task.isolation)
    found = runner.describe(own, [variant])
    if found.cause:
        return TryResult(f"It did not load: {found.cause}")
    if not found.results:
        return TryResult(f"It does not play {variant.name}. Look at the `games` that it lists.")

    games, output = _play(runner, task, own, seed)
    seated = [(game, game.bots.index(own.name)) for game in games]
    by_deal = defaultdict(list)
    for game, seat in seated:
        by_deal[game.deal // variant.match].append(score(game.places, seat))
    faults = [fault for game, seat in seated for fault in game.faults if fault.seat == seat]
    return TryResult(
        error=str(faults[0]) if faults else "",
        fault=faults[0] if faults else None,
        shares=[share for shares in by_deal.values() for share in shares],
        summary=summarise(map(fmean, by_deal.values())),
        points=fmean(g.points[seat] for g, seat in seated) if variant.rank_by == "points" else None,
        house_forfeits=sum(len(game.faults) for game in games) - len(faults),
        output=shorten(printable(output, lines=True), _MOST_OUTPUT),
        replays=_replays(variant, seed, seated),
    )


def _as_entrant(task: Task) -> Entrant:
    """Read the draft just as it would be read if it were entered."""
    name, data = as_upload(Path(os.fsdecode(task.base)) if task.base else None, task.files)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_bytes(data)
        return read_upload(Path(folder, name), unused_name("your bot", [task.house.name]))


def _play(runner: Runner, task: Task, own: Entrant, seed: str) -> tuple[list[Game], str]:
    """The games, with the bot in each seat in turn, and the first of what it printed."""
    seats, players = task.variant.rules.seats, [own]
    while len(players) < seats:
        name = unused_name(task.house.name, [player.name for player in players])
        players.append(replace(task.house, name=name))
    findings = {player.name: task.finding for player in players} | {own.name: _UNPROBED}

    games: list[Game] = []
    output, thinking = "", 0.0
    for block in _DEALS:
        # By the bots' own time, so that a busy server gives as many games as an idle one.
        deals = list(block[: int(_PLAY_SECONDS / max(thinking, 1e-6))])
        for turn in range(seats) if deals else ():
            by_rotation = [deals if rotation == turn else [] for rotation in range(seats)]
            chunk = Chunk(task.variant, players, seed, by_rotation, findings=findings)
            [played] = runner.play([chunk])
            games += played.games()
            thinking += sum(seat.usage.seconds for seat in played.seats)
            output = output or next(s.usage.output for s in played.seats if s.bot == own.name)
            if any(g.bots[fault.seat] == own.name for g in games for fault in g.faults):
                return games, output
    return games, output


def _replays(variant: Variant, seed: str, seated: Sequence[tuple[Game, int]]) -> EmbeddedGames:
    """One game of each kind. The viewer opens on that with the most to learn from."""
    kinds: dict[str, tuple[Game, int]] = {}
    for game, seat in sorted(seated, key=lambda each: score(each[0].places, each[1])):
        share, is_forfeit = score(game.places, seat), any(f.seat == seat for f in game.faults)
        kind = "forfeit" if is_forfeit else {0.0: "loss", 1.0: "win"}.get(share, "game")
        kinds.setdefault(kind, (game, seat))
    if "forfeit" in kinds:
        kinds = {"forfeit": kinds["forfeit"]}
    embedded = EmbeddedGames()
    for kind, (game, seat) in kinds.items():
        if game.rounds > LONGEST_GAME:
            embedded.notes.append(f"Its {kind} is too long for the viewer.")
            continue
        own = game.bots[seat]
        embedded.data[game.id] = packed(
            replay_data(variant.rules, seed, game, [own], variant.match)
        )
        embedded.picks.append(Pick(0, replace(game, faults=()), own, kind))
    return embedded


if __name__ == "__main__":
    if sys.platform != "win32":
        os.nice(5)  # pages come first, and no bot pays for the time that it waits for a core
    with suppress(OSError):  # Linux may share the cores by session, and then goes by this alone
        Path("/proc/self/autogroup").write_text("5")
    try:
        with _Runners() as _runners:
            serve(partial(_perform, _runners))
    finally:
        os._exit(0)  # Python's own exit would wait for the thread that reads stdin
