"""The process that plays a draft against a house bot, and packs a few replays.

None of this is done in the server's own process, where pages would have to wait for it.
"""

import os
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import fmean

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from arena.bot import Limits
from arena.config.plan import new_seed
from arena.config.plugins import Entrant, Packaged, Variant
from arena.engine.runner import Runner
from arena.engine.workers import Chunk, Failed, Processes, serve
from arena.errors import ignore_warning
from arena.league.drafts import as_upload, code_of
from arena.league.store import Refused
from arena.league.uploads import read_upload
from arena.reports.html.replays import LONGEST_GAME, EmbeddedGames, Pick, packed, replay_data
from arena.results.log import Fault, Game
from arena.results.manifest import Finding
from arena.sandbox.choice import choose_sandbox
from arena.stats import HeadToHead, score, summarise
from arena.submissions.files import Unusable
from arena.submissions.folders import unused_name
from arena.text import printable, shorten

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


class Outcome(Struct, tag=True):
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
    replays: EmbeddedGames = msgspec.field(default_factory=EmbeddedGames)


class Worker(Processes[Task, Outcome]):
    """One such process, as the server sees it."""

    def __init__(self) -> None:
        super().__init__(1, msgspec.msgpack.Decoder(Outcome | Failed).decode, __name__)

    def _message(self, task: Task, sent: set[str]) -> Task:
        if isinstance(code := task.house.code, Packaged):
            return task
        # Its files may be on disk, where the worker would not find them.
        return replace(task, house=replace(task.house, code=replace(code, files=dict(code.files))))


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
        self._unpacked += sum(_BLOCK + len(data) for data in code_of(bot).files.values())
        return self._runner


def _perform(runners: _Runners, message: bytes) -> Outcome:
    task = msgspec.msgpack.decode(message, type=Task)
    variant, seed = task.variant, new_seed()
    try:
        own = _as_entrant(task)
    except (Unusable, Refused) as cause:
        return Outcome(f"It did not load: {cause}")
    runner = runners.for_bot(own, task.limits, task.isolation)
    found = runner.describe(own, [variant])
    if found.cause:
        return Outcome(f"It did not load: {found.cause}")
    if not found.results:
        return Outcome(f"It does not play {variant.name}. Look at the `games` that it lists.")

    games, output = _play(runner, task, own, seed)
    seated = [(game, game.bots.index(own.name)) for game in games]
    by_deal = defaultdict(list)
    for game, seat in seated:
        by_deal[game.deal // variant.match].append(score(game.places, seat))
    faults = [fault for game, seat in seated for fault in game.faults if fault.seat == seat]
    return Outcome(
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
    os.nice(5)  # pages come first, and no bot pays for the time that it waits for a core
    try:
        with _Runners() as _runners:
            serve(partial(_perform, _runners))
    finally:
        os._exit(0)  # Python's own exit would wait for the thread that reads stdin
