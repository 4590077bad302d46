"""Judging a contest's entries at its milestones, on deals that a secret of the league fixes."""

import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock
from msgspec import Struct
from msgspec.structs import replace

from arena.config.milestones import Milestone
from arena.config.plan import Plan
from arena.engine.milestones import Attempt, Judge, play_on
from arena.engine.probe import ProbeResult
from arena.engine.runner import Runner
from arena.errors import ArenaError, InputError, Warn
from arena.league import versions
from arena.league.contests import Contest
from arena.league.store import DATABASE, League, as_json
from arena.league.uploads import read_entry, sandboxed_runner
from arena.league.versions import Player
from arena.results.milestones import ENTRY, MILESTONES, RETRY_DEALS, Status, Verdict, spoilt_remarks
from arena.results.run import Plugin, Run
from arena.results.verify import Verified, verdicts_follow, verify

_QUICK_DEAL, _SLOWER = 0.02, 10
"""A bot that is not quick is not played beside one that is many times quicker."""

_Goal = tuple[str, str, float]
"""A milestone's variant, target and score, which outlast a change to its name or its points."""


class Record(Struct, frozen=True):
    """How one player, which is an entrant's code, did."""

    version: int
    """The id of the version that was judged."""
    milestones: list[Milestone]
    retries: list[bool]
    """For each, whether the entrant had missed it before."""
    verdicts: list[Verdict]
    missed: frozenset[_Goal] = frozenset()
    met_at_once: frozenset[_Goal] = frozenset()
    has_games: bool = True

    @property
    def tests(self) -> list[Milestone]:
        """The milestones, with the deals that this player gets for each."""
        pairs = zip(self.milestones, self.retries)
        return [replace(m, deals=m.deals * RETRY_DEALS) if again else m for m, again in pairs]

    def with_verdicts(self, verdicts: list[Verdict]) -> "Record":
        rows = list(zip(map(_goal, self.milestones), self.retries, verdicts))
        missed = {goal for goal, _, verdict in rows if verdict.status is Status.MISSED}
        met = {goal for goal, again, verdict in rows if verdict.is_met and not again}
        return replace(
            self, verdicts=verdicts, missed=self.missed | missed, met_at_once=self.met_at_once | met
        )


def as_stored(plan: Plan, earlier: Sequence[Milestone]) -> list[Milestone]:
    """A plan's milestones, as the league stores them.

    A shipped target keeps its first hash, or an upgrade would judge everyone on new deals.
    """
    first = {(m.beat, m.use, m.params): m.hash for m in earlier}
    return [
        replace(m, hash=first.get((m.beat, m.use, m.params), m.hash)) if target.trusted else m
        for m, target in plan.milestones.items()
    ]


def by_entrant(contest: Contest) -> dict[int, list[Verdict]]:
    """By the id of each entrant that has a bot in, that bot's verdicts."""
    return {p.entrant: _verdicts(record, contest.milestones) for p, record in _entries(contest)}


def by_player(contest: Contest, entrant: int) -> dict[int, list[Verdict]]:
    """By player, the verdicts of each code of an entrant's that has been judged."""
    records = _records_of(contest.league, entrant)
    return {player: _verdicts(record, contest.milestones) for player, record in records.items()}


def unjudged(milestones: Sequence[Milestone]) -> list[Verdict]:
    return [Verdict(milestone.name, Status.WAITING) for milestone in milestones]


def folder_of(league: League, player: int) -> Path:
    """Where a player's attempts are."""
    return league.path / MILESTONES / str(player)


def judge_all(
    contest: Contest, plan: Plan, warn: Warn, go_on: Callable[[], bool] = lambda: True, **where: Any
) -> None:
    """Play until every entry has its verdicts, or no longer `go_on()`. `where` is a `Runner`'s."""
    if not _waiting(contest):
        return
    milestones = contest.milestones
    if milestones != as_stored(plan, milestones):
        raise InputError(f"the milestones in {plan.file} have changed; serve it again first")
    plan = replace(plan, log="moves", milestones=dict(zip(milestones, plan.milestones.values())))
    # The server and `arena league final` may both get here. The second waits for the first.
    lock = FileLock(contest.league.path / f".milestones-{contest.id}.lock")
    with lock, sandboxed_runner(plan, warn, **where) as runner:
        judging = _Judging(contest, plan, runner)
        while go_on() and judging.step():
            pass
    named = {str(entrant): verdicts for entrant, verdicts in by_entrant(contest).items()}
    for remark in spoilt_remarks(milestones, named):
        warn(remark)
    for error in judging.unreadable.values():
        raise error


class _Judging:
    """The entries that are being judged. Each step is for those that have had the least time."""

    def __init__(self, contest: Contest, plan: Plan, runner: Runner) -> None:
        self._contest, self._league = contest, contest.league
        self._plan, self._runner = plan, runner
        self._begun: dict[int, tuple[Judge, Record]] = {}
        self._seconds = defaultdict[int, float](float)
        """By entrant, so that uploading again does not jump the queue."""
        self.unreadable: dict[int, InputError] = {}

    def step(self) -> bool:
        """Play a little. False if nothing is left."""
        waiting = [player for player in _waiting(self._contest) if player.id not in self.unreadable]
        waiting.sort(key=lambda player: self._seconds[player.entrant])
        self._begun = {p.id: self._begun[p.id] for p in waiting if p.id in self._begun}
        players = [p for p in waiting[: self._runner.workers] if self._begin(p)]
        attempts: dict[Player, Attempt] = {
            player: min(own, key=lambda attempt: attempt.wanted)
            for player in players
            if (own := self._begun[player.id][0].waiting())
        }
        pace = max(_QUICK_DEAL, _SLOWER * next((a.deal_seconds for a in attempts.values()), 0))
        attempts = {player: a for player, a in attempts.items() if a.deal_seconds <= pace}
        began = time.monotonic()
        for _ in play_on(self._runner, list(attempts.values()), 1):
            pass
        for player in attempts:
            self._seconds[player.entrant] += time.monotonic() - began
        for player in players:
            judge, record = self._begun[player.id]
            if (judged := record.with_verdicts(judge.verdicts(ENTRY))) != record:
                _keep(self._league, player.id, judged)
                self._begun[player.id] = judge, judged
        return bool(waiting)

    def _begin(self, player: Player) -> bool:
        """Make a player's judge, if it has none. False if its code cannot be read."""
        if player.id in self._begun:
            return True
        league, records = self._league, _records_of(self._league, player.entrant)
        record = _fresh_record(player, records, list(self._plan.milestones))
        judged = versions.as_player(league, record.version)
        try:
            bot = replace(read_entry(league, judged), name=ENTRY)
        except InputError as error:
            self.unreadable[player.id] = error
            return False
        _keep(league, player.id, record)
        for other in records.keys() - {player.id}:
            if records[other].has_games:
                _keep(league, other, replace(records[other], has_games=False))
            shutil.rmtree(folder_of(league, other), ignore_errors=True)
        targets = dict(zip(record.tests, self._plan.milestones.values()))
        plan, folder = replace(self._plan, milestones=targets), folder_of(league, player.id)
        judge = Judge(plan, self._runner, _secret(self._contest), folder)
        judge.enter(
            bot, {v: ProbeResult(f, judged.game_seconds) for v, f in judged.variants.items()}
        )
        self._begun[player.id] = judge, record
        return True


def _fresh_record(
    player: Player, records: dict[int, Record], milestones: list[Milestone]
) -> Record:
    """Make a record with no verdicts yet, in which a milestone that was missed is a retry.

    Code that met a milestone before the entrant had missed it keeps that first test.
    """
    own = records.get(player.id) or Record(player.version, [], [], [])
    missed = {goal for record in records.values() for goal in record.missed} - own.met_at_once
    retries = [_goal(milestone) in missed for milestone in milestones]
    verdicts = unjudged(milestones)
    return replace(own, milestones=milestones, retries=retries, verdicts=verdicts, has_games=True)


def verify_verdicts(contest: Contest, plugins: Sequence[Plugin]) -> Iterator[Verified]:
    """Verify the games of each entry that has its verdicts, and that they give those verdicts."""
    league, milestones = contest.league, contest.milestones
    for player, record in _entries(contest):
        if record is None or _is_waiting(record, milestones):
            continue
        judged, folder = versions.as_player(league, record.version), folder_of(league, player.id)
        try:
            names = {verdict.attempt for verdict in record.verdicts} - {""}
            runs = {name: Run(folder / name, plugins) for name in names}
            found = [verify(run) for run in runs.values()]
            terms = judged.hash, judged.variants, record.tests, _secret(contest)
            if not verdicts_follow(record.verdicts, *terms, runs):
                where = league.path / DATABASE
                raise ArenaError(
                    f"{where}: the verdicts of {player.name} are not those of its games"
                )
        except (ArenaError, OSError):
            # A league that is served may have freed these games meanwhile.
            if _records_of(league, player.entrant)[player.id] == record:
                raise
        else:
            yield from found


def _goal(milestone: Milestone) -> _Goal:
    return milestone.variant, milestone.beat, milestone.score


def _secret(contest: Contest) -> str:
    return f"{contest.league.get('secret', str)} {contest.id}"


def _verdicts(record: Record | None, milestones: list[Milestone]) -> list[Verdict]:
    return record.verdicts if record and record.milestones == milestones else unjudged(milestones)


def _is_waiting(record: Record | None, milestones: list[Milestone]) -> bool:
    statuses = [verdict.status for verdict in _verdicts(record, milestones)]
    return Status.WAITING in statuses or not (record and record.has_games)


def _waiting(contest: Contest) -> list[Player]:
    return [player for player, own in _entries(contest) if _is_waiting(own, contest.milestones)]


def _entries(contest: Contest) -> list[tuple[Player, Record | None]]:
    """The members' bots that are in, each with its record. None, without milestones."""
    if not contest.milestones:
        return []
    with contest.league.transaction(writes=False):
        players = [player for player in versions.playing(contest) if player.file]
        query = "player IN (SELECT value FROM json_each(?))"
        records = _records(contest.league, query, as_json([player.id for player in players]))
    return [(player, records.get(player.id)) for player in players]


def _records_of(league: League, entrant: int) -> dict[int, Record]:
    return _records(league, "player IN (SELECT player FROM versions WHERE entrant = ?)", entrant)


def _records(league: League, where: str, value: object) -> dict[int, Record]:
    rows = league.sql(f"SELECT player, record FROM verdicts WHERE {where}", value)
    return {player: msgspec.json.decode(text, type=Record) for player, text in rows}


def _keep(league: League, player: int, record: Record) -> None:
    league.sql("REPLACE INTO verdicts VALUES (?, ?)", player, as_json(record))
