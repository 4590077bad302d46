"""The threads of a served league, which check uploads, play, keep the score and review."""

import shutil
import sqlite3
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from itertools import islice
from typing import NamedTuple

from msgspec import Struct

from arena.config.catalog import Catalog
from arena.config.plan import Plan
from arena.engine.runner import Runner
from arena.errors import Warn
from arena.lab.review import DECISIONS
from arena.lab.review.choices import SeatedGame, most_games
from arena.lab.review.coach import Job, review_in_subprocess
from arena.lab.review.findings import Review
from arena.league import matches, members, versions
from arena.league.final import finished_final, public_final
from arena.league.games import MatchQueue
from arena.league.standings import LiveStandings, live_standings
from arena.league.store import Failures, League, as_json
from arena.league.uploads import check
from arena.league.versions import Version
from arena.results.folder import STANDINGS
from arena.results.log import Game
from arena.results.run import Run
from arena.results.standings import Standings

CHECKERS, QUICK_CHECKERS, _QUICK_SECONDS = 10, 2, 5.0
"""A check that is no longer quick makes room for another, so a slow bot holds nobody up."""
RESERVE_BYTES = 200_000_000
"""With less room than this on the disk, games stop, and the rest is left for uploads."""
_IDLE_SECONDS = 1.0
_RETRY_SECONDS = 3.0
_GIVE_WAY_SECONDS = 10.0
_RUNNER_SECONDS = 600.0
_TIDY_SECONDS = 60.0
_MOST_TRIES = 3
_SCORING_SHARE = 0.15


_REVIEWED_MATCHES = 60
_GROWTH, _STALE_SECONDS = 1.5, 600
_REVIEW_SECONDS = 120
_SEATS = "FROM seats JOIN matches ON id = match WHERE (player, variant) = (?, ?) AND size IS NOT 0"


class PublicStandings(Struct, frozen=True):
    """The standings under the names that spectators see, and the HTML made from them."""

    live: LiveStandings
    rendered: dict[str, str] = {}


class Engine:
    """Runs a served league's jobs, each on a thread. A test can call them one by one instead."""

    def __init__(
        self,
        league: League,
        plan: Plan,
        warn: Warn,
        workers: int | None = None,
        cluster: str | None = None,
    ) -> None:
        self.league, self.plan = league, plan
        self.failures = Failures(league, warn)
        self.new_runner = partial(Runner, "sandbox", self._warned, plan.limits)
        self._workers, self._cluster = workers, cluster
        self._catalog = Catalog(plan.plugins, drop_ins=None)
        self._games = MatchQueue(league, plan, self.failures)
        self.reviews = Reviews(league, plan)
        self._lock = threading.Lock()
        self._checking: dict[int, float] = {}
        """By member, when the check began."""
        self._tries = Counter[int]()
        self._stopping = threading.Event()
        self._news = threading.Condition()
        self._threads: list[threading.Thread] = []
        self._scored: object = None
        self._final_read: object = None
        self._steady_until = 0.0
        self.final: tuple[Standings, dict[str, str]] | None = None
        """Its standings under the names that spectators see, and what has been rendered."""
        self.shown = PublicStandings(live_standings(league, members.public_names(league)))

    def start(self) -> None:
        jobs = [("checking an upload", self.check_uploads)] * CHECKERS
        jobs += [("playing games", self.play_games), ("keeping the score", self.keep_score)]
        jobs += [("playing games", self.overtake), ("reading the final", self.read_final)]
        jobs += [("reviewing a bot", self.make_reviews), ("tidying old games", self.tidy)]
        for job in jobs:
            self._threads.append(threading.Thread(target=self._repeat, args=job, daemon=True))
            self._threads[-1].start()

    def stop(self, seconds: float = 5.0) -> None:
        """Stop the threads. Whatever is cut short is done again after the next start."""
        self._stopping.set()
        self.wake()
        until = time.monotonic() + seconds
        for thread in self._threads:
            thread.join(max(0, until - time.monotonic()))

    def wake(self) -> None:
        with self._news:
            self._news.notify_all()

    def _warned(self, message: str) -> None:
        self.failures.note("playing games", message)

    def _repeat(self, doing: str, job: Callable[[], None]) -> None:
        while not self._stopping.is_set():
            try:
                job()
            except (
                BaseException
            ) as error:  # a plugin's sys.exit() would end the thread ignore_warning
                if not self._stopping.is_set():
                    self.failures.note(doing, error)
                self._stopping.wait(_RETRY_SECONDS)
            with self._news:
                if not self._stopping.is_set():
                    self._news.wait(_IDLE_SECONDS)
        self.league.close()

    def check_uploads(self) -> None:
        """Check uploads until none is waiting: a member's one at a time, in order."""
        with ExitStack() as stack:
            runner = None
            while not self._stopping.is_set() and (version := self._claim()):
                try:
                    runner = runner or stack.enter_context(self.new_runner())
                    check(self.league, self.plan, self._catalog, runner, version)
                except BaseException as error:
                    # No upload is the cause of a full disk, or of a runner that does not start.
                    if runner and not isinstance(error, sqlite3.Error) and _has_temporary_space():
                        self._count_try(version)
                    raise
                finally:
                    del self._checking[version.member]
            if runner:
                self.wake()

    def _claim(self) -> Version | None:
        with self._lock:
            busy = set(self._checking)  # before the query, which could list one that then ends
            if self._quick_checks() < QUICK_CHECKERS:
                for version in versions.waiting(self.league):
                    if version.member not in busy:
                        self._checking[version.member] = time.monotonic()
                        return version
        return None

    def _quick_checks(self) -> int:
        lately = time.monotonic() - _QUICK_SECONDS
        return sum(began > lately for began in list(self._checking.values()))

    def _count_try(self, version: Version) -> None:
        self._tries[version.id] += 1
        if self._tries[version.id] >= _MOST_TRIES:
            versions.fail(self.league, version, versions.UNCHECKED)

    def play_games(self) -> None:
        """Play until the league rests. Workers remember every bot, so they are renewed at times."""
        while self._games.has_work() and self._has_room() and not self._stopping.is_set():
            until = time.monotonic() + _RUNNER_SECONDS
            with self.new_runner(workers=self._workers, cluster=self._cluster) as runner:
                while self._games.has_work() and self._may_play(until):
                    self._give_way()
                    self._games.play(runner, partial(self._may_play, until, giving_way=True))
                    self._stopping.wait(0.05)

    def overtake(self) -> None:
        """While `play_games` waits for a slow match, the quick bots play beside it."""
        until = time.monotonic() + _RUNNER_SECONDS

        def go_on() -> bool:
            return self._games.is_held_up() and self._may_play(until)

        if go_on() and self._games.has_work(overtaking=True):
            with self.new_runner(cluster=self._cluster) as runner:
                self._games.play(runner, go_on, overtaking=True)

    def _may_play(self, until: float, *, giving_way: bool = False) -> bool:
        now = time.monotonic()
        if giving_way and self._quick_checks() and now > self._steady_until:
            return False
        return now < until and not self._stopping.is_set() and self._has_room()

    def _give_way(self) -> None:
        """Checks come first, but never for more than half of the time."""
        began = time.monotonic()
        if began > self._steady_until:
            while self._quick_checks() and time.monotonic() < began + _GIVE_WAY_SECONDS:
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
        league, began = self.league, time.monotonic()
        state = league.sql(
            "SELECT (SELECT max(id) FROM matches), group_concat(playing || name || alias) "
            "FROM members WHERE playing"
        ).fetchall()
        if state == self._scored:
            return
        self.shown = PublicStandings(now := live_standings(league, members.public_names(league)))
        with league.transaction():
            for variant, rows in now.standings.variants.items():
                for row in rows:
                    if row.games:
                        values = now.players[row.bot].id, variant, as_json(row)
                        league.sql("REPLACE INTO ratings VALUES (?, ?, ?)", *values)
        self._scored = state
        if self._threads:
            self._stopping.wait((time.monotonic() - began) / _SCORING_SHARE)

    def make_reviews(self) -> None:
        """Make the reviews that are wanted, with as long a rest after each."""
        began = time.monotonic()
        while not self._stopping.is_set() and self.reviews.make_next():
            if self._threads:
                self._stopping.wait(time.monotonic() - began)
            began = time.monotonic()

    def tidy(self) -> None:
        if matches.find_repeats(self.league):
            self._scored = None
        matches.free_old_games(self.league)
        if self._threads:
            self._stopping.wait(_TIDY_SECONDS)

    def read_final(self) -> None:
        """Load the final, which another process plays, and again whenever a name changes."""
        run = finished_final(self.league)
        if run is None:
            self.final = self._final_read = None
            return
        public = public_final(self.league, run)
        state = (run.path / STANDINGS).stat().st_mtime, public.aliases
        if state != self._final_read:
            self.final, self._final_read = (public.standings, {}), state


def _has_temporary_space() -> bool:
    try:
        with tempfile.TemporaryFile() as file:
            file.write(bytes(1_000_000))
    except OSError:
        return False
    return True


class _StoredReview(NamedTuple):
    review: Review
    deals: int
    at: float


class Reviews:
    """Reviews of members' bots, made only for a page that is opened, and kept in memory."""

    def __init__(self, league: League, plan: Plan) -> None:
        self._league, self._variants = league, {v.name: v for v in plan.variants}
        self._lock = threading.Lock()
        self._made: dict[tuple[int, str], _StoredReview] = {}
        self._wanted: dict[tuple[int, str], int] = {}

    def ask(self, player: int, variant: str) -> Review | bool:
        """The latest review, or else whether one is on its way. It never waits."""
        key = player, variant
        deals = self._league.value(f"SELECT sum(deals) {_SEATS}", *key) or 0
        with self._lock:
            made = self._made.get(key)
            is_old = made and time.monotonic() > made.at + _STALE_SECONDS
            if deals > (made.deals * (1 if is_old else _GROWTH) if made else 0):
                self._wanted[key] = deals
        return made.review if made else bool(deals)

    def make_next(self) -> bool:
        """Make one review, first ones before renewals. Returns whether any was wanted."""
        with self._lock:
            if not self._wanted:
                return False
            key = min(self._wanted, key=self._made.__contains__)
            deals = self._wanted[key]
        review = Review(key[1], "the arena failed at it, and the organiser's page tells why")
        try:
            [review] = review_in_subprocess(
                [Job(self._variants[key[1]], self._games(*key), DECISIONS)], _REVIEW_SECONDS
            )
        finally:
            with self._lock:
                self._made[key] = _StoredReview(review, deals, time.monotonic())
                del self._wanted[key]
        return True

    def _games(self, player: int, variant: str) -> list[SeatedGame]:
        """Some from each of its latest matches, mixed, as a review may use only the first few."""
        query = f"SELECT match, position {_SEATS} ORDER BY match DESC LIMIT {_REVIEWED_MATCHES}"
        seats = self._league.sql(query, player, variant).fetchall()
        seats = [seat for seat in seats if self._league.run_folder(seat["match"]).is_dir()]
        each, games = most_games(DECISIONS) // max(len(seats), 1), []
        for match, position in seats:
            run = Run(self._league.run_folder(match))
            for _, game in islice(run.lines(Game), each):
                seat = matches.seat_of(game, position)
                games.append(SeatedGame(game, run.manifest.seed, seat, match))
        return sorted(games, key=lambda seated: seated.game.check)
