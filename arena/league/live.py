"""What a served league keeps in memory for each contest: its queue, tables and reviews."""

import threading
import time
from itertools import islice
from random import Random
from typing import NamedTuple

from msgspec import Struct

from arena.config.plan import Plan
from arena.engine.workers import with_files
from arena.errors import InputError
from arena.lab.review import DEALS, DECISIONS, SECONDS
from arena.lab.review.choices import SeatedGame, most_games
from arena.lab.review.coach import Review
from arena.lab.review.jobs import Job, review_in_subprocess
from arena.lab.review.trials import MOST_OPPONENTS, TrialPlan
from arena.league import entrants, matches, versions
from arena.league.contests import Contest
from arena.league.final import finished_final, public_final
from arena.league.games import MatchQueue
from arena.league.standings import live_standings
from arena.league.store import Failures, as_json
from arena.league.uploads import read_entry
from arena.results.folder import STANDINGS
from arena.results.log import Game
from arena.results.public_run import PublicRun
from arena.results.replay import seed_of
from arena.results.run import Run
from arena.results.standings import Standings

_REVIEWED_MATCHES = 60
_GROWTH, _STALE_SECONDS = 1.5, 600
_REVIEW_SECONDS, _SLOW_GAME = 120, 0.05
_TRIALS = DEALS, SECONDS / 2, _REVIEW_SECONDS * 2 / 3
_SEATS = "FROM seats JOIN matches ON id = match WHERE (player, variant) = (?, ?) AND size IS NOT 0"


class ShownFinal(Struct, frozen=True, eq=False):
    """A finished final, under the names that spectators see."""

    public: PublicRun
    standings: Standings
    entrants: dict[str, int]
    """Their ids, by those names."""
    rendered: dict[str, str] = {}


class LiveContest:
    """A contest while its league is served."""

    def __init__(self, contest: Contest, plan: Plan, failures: Failures) -> None:
        self.contest, self.plan = contest, plan
        self.games = MatchQueue(contest, plan, failures)
        self.reviews = Reviews(contest, plan)
        self.shown = live_standings(contest, entrants.public_names(contest))
        self.final: ShownFinal | None = None
        self._scored: object = None
        self._final_read: object = None

    def keep_score(self) -> None:
        """Rate the bots again if anything has changed."""
        contest, league = self.contest, self.contest.league
        state = league.sql(
            "SELECT (SELECT max(id) FROM matches WHERE contest = ?1), "
            "group_concat(playing || name || alias) FROM entrants WHERE contest = ?1",
            contest.id,
        ).fetchall()
        if state == self._scored:
            return
        self.shown = now = live_standings(contest, entrants.public_names(contest))
        with league.transaction():
            for variant, rows in now.standings.variants.items():
                for row in rows:
                    if row.games:
                        values = now.players[row.bot].id, variant, as_json(row)
                        league.sql("REPLACE INTO ratings VALUES (?, ?, ?)", *values)
        self._scored = state

    def find_repeats(self) -> None:
        if matches.find_repeats(self.contest):
            self._scored = None

    def read_final(self) -> None:
        """Load the final, which another process may play, and again whenever a name changes."""
        written = self.contest.final_folder / STANDINGS
        if not written.exists():
            self.final = self._final_read = None
            return
        names = entrants.public_names(self.contest)
        state = written.stat().st_mtime, names
        if state != self._final_read and (run := finished_final(self.contest)):
            public = public_final(self.contest, run, names)
            ids = {name: id for id, name in names.items()}
            self.final, self._final_read = ShownFinal(public, public.standings, ids), state


class _StoredReview(NamedTuple):
    review: Review
    deals: int
    at: float


class Reviews:
    """Reviews of members' bots, made only for a page that is opened, and kept in memory."""

    def __init__(self, contest: Contest, plan: Plan) -> None:
        self._contest, self._plan = contest, plan
        self._league, self._variants = contest.league, {v.name: v for v in plan.variants}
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
            job = Job(self._variants[key[1]], self._games(*key), DECISIONS, self._trials(*key))
            [review] = review_in_subprocess([job], _REVIEW_SECONDS)
        finally:
            with self._lock:
                self._made[key] = _StoredReview(review, deals, time.monotonic())
                del self._wanted[key]
        return True

    def _trials(self, player: int, variant: str) -> TrialPlan | str:
        """Seat the bot with some that now play, the quick ones for choice."""
        version = self._league.value("SELECT max(id) FROM versions WHERE player = ?", player)
        own, field = versions.as_player(self._league, version), versions.playing(self._contest)
        field = [p for p in field if p.entrant != own.entrant and variant in p.variants]
        Random(player).shuffle(field)
        quick = [p for p in field if p.game_seconds < _SLOW_GAME] or field
        players = [own, *quick[:MOST_OPPONENTS]]
        house = {entrant.name: entrant for entrant in self._plan.entrants}
        try:
            bots = [read_entry(self._league, p) if p.file else house[p.name] for p in players]
        except InputError:
            return "the league could not read an entry's file"
        if not field:
            return "no opponent is playing now"
        findings = {bot.name: p.variants[variant] for bot, p in zip(bots, players)}
        limits = self._plan.limits
        return TrialPlan(list(map(with_files, bots)), findings, limits, *_TRIALS, met=len(field))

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
                games.append(SeatedGame(game, seed_of(run.manifest, game), seat, match))
        return sorted(games, key=lambda seated: seated.game.check)
