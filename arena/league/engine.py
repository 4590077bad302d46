"""The threads of a served league, which check uploads, play, keep the score and review."""

import shutil
import sqlite3
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from arena.config.catalog import Catalog
from arena.config.plan import Plan
from arena.engine.runner import Runner
from arena.errors import ArenaError, InputError, Warn, ignore_warning
from arena.league import contests, entrants, matches, milestones, versions
from arena.league.final import finished_final, play_final, want_final_if_due
from arena.league.live import LiveContest
from arena.league.store import Failures, League
from arena.league.tries import Tries
from arena.league.uploads import check, sandboxed_runner
from arena.league.versions import Version

CHECKERS, QUICK_CHECKERS, _QUICK_SECONDS = 10, 2, 5.0
"""A check that is no longer quick makes room for another, so a slow bot holds nobody up."""
RESERVE_BYTES = 200_000_000
"""With less room than this on the disk, games stop, and the rest is left for uploads."""
_IDLE_SECONDS = 1.0
_RETRY_SECONDS = 3.0
_GIVE_WAY_SECONDS = 10.0
_RUNNER_SECONDS = 600.0
_TURN_SECONDS = 8.0
_TIDY_SECONDS = 60.0
_FINAL_RETRY_SECONDS = 30.0
_MOST_FAILED_CHECKS = 3
_SCORING_SHARE = 0.15


class Engine:
    """Runs a served league's jobs, each on a thread. A test can call them one by one instead."""

    def __init__(
        self,
        league: League,
        plans: Sequence[Plan],
        warn: Warn,
        workers: int | None = None,
        cluster: str | None = None,
    ) -> None:
        self.league, self.failures = league, Failures(league, warn)
        self.contests = {
            contest.id: LiveContest(contest, plan, self.failures)
            for contest, plan in zip(contests.listed(league), plans, strict=True)
        }
        self.tries = Tries(self.failures)
        self._where: dict[str, Any] = {"workers": workers, "cluster": cluster}
        self._catalog = Catalog(plans[0].plugins, drop_ins=None)
        self._lock = threading.Lock()
        self._checking: dict[int, float] = {}
        """By entrant, when the check began."""
        self._failed_checks = Counter[int]()
        """By version, how often the arena has failed to check it."""
        self._stopping = threading.Event()
        self._news = threading.Condition()
        self._threads: list[threading.Thread] = []
        self._steady_until = 0.0

    def new_runner(self, plan: Plan, **options: Any) -> Runner:
        return sandboxed_runner(plan, partial(self.failures.note, "playing games"), **options)

    def start(self) -> None:
        jobs = [("checking an upload", self.check_uploads)] * CHECKERS
        jobs += [("playing games", self.play_games), ("keeping the score", self.keep_score)]
        jobs += [("playing games", self.overtake), ("reading the final", self.read_final)]
        jobs += [("playing a final", self.play_finals)]
        jobs += [("reviewing a bot", self.make_reviews), ("tidying old games", self.tidy)]
        for live in self.contests.values():
            jobs += [("judging milestones", partial(self.judge, live))] * bool(live.plan.milestones)
        for job in jobs:
            self._threads.append(threading.Thread(target=self._repeat, args=job, daemon=True))
            self._threads[-1].start()

    def stop(self, seconds: float = 5.0) -> None:
        """Stop the threads. Whatever is cut short is done again after the next start."""
        self._stopping.set()
        self.tries.close()
        self.wake()
        until = time.monotonic() + seconds
        for thread in self._threads:
            thread.join(max(0, until - time.monotonic()))

    def wake(self) -> None:
        with self._news:
            self._news.notify_all()

    def _repeat(self, doing: str, job: Callable[[], None]) -> None:
        while not self._stopping.is_set():
            try:
                job()
            except BaseException as error:  # a plugin's sys.exit() would end the thread unheard
                if not self._stopping.is_set():
                    self.failures.note(doing, error)
                self._stopping.wait(_RETRY_SECONDS)
            with self._news:
                if not self._stopping.is_set():
                    self._news.wait(_IDLE_SECONDS)
        self.league.close()

    def _rest(self, seconds: float) -> None:
        """Pause a job's thread. A job that is called by itself does not rest."""
        if self._threads:
            self._stopping.wait(seconds)

    def check_uploads(self) -> None:
        """Check uploads until none is waiting: an entrant's one at a time, in order."""
        with ExitStack() as stack:
            runners: dict[LiveContest, Runner] = {}
            while not self._stopping.is_set() and (claimed := self._claim()):
                live, version = claimed
                try:
                    if live not in runners:
                        runners[live] = stack.enter_context(self.new_runner(live.plan))
                    check(self.league, live.plan, self._catalog, runners[live], version)
                except BaseException as error:
                    # No upload is the cause of a full disk, or of a runner that does not start.
                    is_stuck = live not in runners or isinstance(error, sqlite3.Error)
                    if not is_stuck and _has_temporary_space():
                        self._count_failed_check(version)
                    raise
                finally:
                    del self._checking[version.entrant]
            if runners:
                self.wake()

    def _claim(self) -> tuple[LiveContest, Version] | None:
        with self._lock:
            busy = set(self._checking)  # before the query, which could list one that then ends
            if self._quick_checks() < QUICK_CHECKERS:
                for version in versions.waiting(self.league):
                    contest = entrants.with_id(self.league, version.entrant).contest
                    if version.entrant not in busy and contest in self.contests:
                        self._checking[version.entrant] = time.monotonic()
                        return self.contests[contest], version
        return None

    def _quick_checks(self) -> int:
        lately = time.monotonic() - _QUICK_SECONDS
        return sum(began > lately for began in list(self._checking.values()))

    def _count_failed_check(self, version: Version) -> None:
        self._failed_checks[version.id] += 1
        if self._failed_checks[version.id] >= _MOST_FAILED_CHECKS:
            versions.fail(self.league, version, versions.UNCHECKED)

    def play_games(self) -> None:
        """Play until every contest rests. Those that have games to play take turns."""
        while self._has_room() and not self._stopping.is_set():
            if not (busy := [live for live in self.contests.values() if live.games.has_work()]):
                return
            for live in busy:
                self._play_turn(live)

    def judge(self, live: LiveContest) -> None:
        """Play the games for a contest's milestones."""
        go_on = partial(self._may_play, time.monotonic() + _RUNNER_SECONDS)
        if go_on():
            warn = partial(self.failures.note, "judging milestones")
            milestones.judge_all(live.contest, live.plan, warn, go_on, **self._where)

    def _play_turn(self, live: LiveContest) -> None:
        """Play one contest's games for a while, on workers of their own.

        Workers remember every bot, so even a contest that is alone gets new ones at times.
        """
        began, others = time.monotonic(), [c for c in self.contests.values() if c is not live]

        def go_on(*, giving_way: bool = False) -> bool:
            if time.monotonic() > began + _TURN_SECONDS and any(c.games.has_work() for c in others):
                return False
            return self._may_play(began + _RUNNER_SECONDS, giving_way=giving_way)

        with self.new_runner(live.plan, **self._where) as runner:
            began = time.monotonic()
            while live.games.has_work() and go_on():
                self._give_way()
                live.games.play(runner, partial(go_on, giving_way=True))
                self._stopping.wait(0.05)

    def overtake(self) -> None:
        """While `play_games` waits for a slow match, the quick bots play beside it."""
        until = time.monotonic() + _RUNNER_SECONDS

        def go_on() -> bool:
            is_held_up = any(live.games.is_held_up() for live in self.contests.values())
            return is_held_up and self._may_play(until)

        for live in self.contests.values():
            if go_on() and live.games.has_work(overtaking=True):
                with self.new_runner(live.plan, cluster=self._where["cluster"]) as runner:
                    live.games.play(runner, go_on, overtaking=True)

    def _may_play(self, until: float, *, giving_way: bool = False) -> bool:
        now = time.monotonic()
        if giving_way and self._is_anyone_waiting() and now > self._steady_until:
            return False
        return now < until and not self._stopping.is_set() and self._has_room()

    def _is_anyone_waiting(self) -> bool:
        return bool(self._quick_checks() or self.tries.quick())

    def _give_way(self) -> None:
        """Wait for checks and tries to end, but never for more than half of the time."""
        began = time.monotonic()
        if began > self._steady_until:
            while self._is_anyone_waiting() and time.monotonic() < began + _GIVE_WAY_SECONDS:
                if self._stopping.wait(0.05):
                    break
            self._steady_until = 2 * time.monotonic() - began

    def _has_room(self) -> bool:
        if shutil.disk_usage(self.league.path).free >= RESERVE_BYTES:
            return True
        advice = f"the disk has less than {RESERVE_BYTES // 10**6} MB free; make room on it"
        self.failures.note("games are paused", advice)
        return False

    def keep_score(self) -> None:
        """Rate the bots again if anything has changed, in a small share of the time."""
        began = time.monotonic()
        for live in self.contests.values():
            live.keep_score()
        self._rest((time.monotonic() - began) / _SCORING_SHARE)

    def make_reviews(self) -> None:
        """Make the reviews that are wanted, with as long a rest after each."""
        began = time.monotonic()
        while not self._stopping.is_set() and any(
            c.reviews.make_next() for c in self.contests.values()
        ):
            self._rest(time.monotonic() - began)
            began = time.monotonic()

    def tidy(self) -> None:
        for live in self.contests.values():
            live.find_repeats()
        with suppress(InputError), self.league.exclusive_lock("backup", "a backup needs them"):
            matches.free_old_games(self.league)
        self._rest(_TIDY_SECONDS)

    def read_final(self) -> None:
        for live in self.contests.values():
            live.read_final()

    def play_finals(self) -> None:
        """Play each final that is wanted. It stays wanted until it ends, also after a restart."""
        for live in self.contests.values():
            contest = live.contest
            if self.league.settings.options.auto_final:
                want_final_if_due(contest)
            if not contest.get("final_wanted"):
                continue
            try:
                if not finished_final(contest):
                    play_final(contest, live.plan, self._halt, ignore_warning, **self._where)
            except ArenaError as error:
                if not self._stopping.is_set():
                    self.failures.note(f"playing the final of {contest.title}", error)
                if contest.final_has_begun:
                    self._rest(_FINAL_RETRY_SECONDS)
                    continue
            contest.set(final_wanted=False)

    def _halt(self, done: int, total: int | None) -> None:
        """Take a final's progress, and cut it short once the league is stopping."""
        if self._stopping.is_set():
            raise ArenaError("the league is stopping")


def _has_temporary_space() -> bool:
    try:
        with tempfile.TemporaryFile() as file:
            file.write(bytes(1_000_000))
    except OSError:
        return False
    return True
