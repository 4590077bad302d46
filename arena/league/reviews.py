"""Members' reviews. A page only asks for one; a thread of the engine has it made elsewhere."""

import threading
import time
from itertools import islice
from typing import NamedTuple

from arena.config.plan import Plan
from arena.league.store import League
from arena.reports.review.findings import DECISIONS, Review
from arena.runs.lines import Game
from arena.runs.run import Run
from arena.tools.review.choices import SeatedGame, most_games
from arena.tools.review.reviews import Job, apart

_MATCHES = 60
_GROWTH, _STALE_SECONDS = 1.5, 600
_MOST_SECONDS = 120
_SEATS = "FROM seats JOIN matches ON id = match WHERE (player, variant) = (?, ?) AND size IS NOT 0"


class _Made(NamedTuple):
    review: Review
    deals: int
    at: float


class Reviews:
    """They are kept in memory, by player and variant, and made only for a page that is opened."""

    def __init__(self, league: League, plan: Plan) -> None:
        self._league, self._variants = league, {v.name: v for v in plan.variants}
        self._lock = threading.Lock()
        self._made: dict[tuple[int, str], _Made] = {}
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
        """Returns whether one was wanted. A first review goes before any renewal."""
        with self._lock:
            if not self._wanted:
                return False
            key = min(self._wanted, key=self._made.__contains__)
            deals = self._wanted[key]
        review = Review(key[1], "the arena failed at it, and the organiser's page tells why")
        try:
            [review] = apart(
                [Job(self._variants[key[1]], self._games(*key), DECISIONS)], _MOST_SECONDS
            )
        finally:
            with self._lock:
                self._made[key] = _Made(review, deals, time.monotonic())
                del self._wanted[key]
        return True

    def _games(self, player: int, variant: str) -> list[SeatedGame]:
        """Some from each of its latest matches, mixed, as a review may use only the first few."""
        query = f"SELECT match, position {_SEATS} ORDER BY match DESC LIMIT {_MATCHES}"
        seats = self._league.sql(query, player, variant).fetchall()
        seats = [seat for seat in seats if self._league.run_folder(seat["match"]).is_dir()]
        each, games = most_games(DECISIONS) // max(len(seats), 1), []
        for match, position in seats:
            run = Run(self._league.run_folder(match))
            for _, game in islice(run.lines(Game), each):
                seat = (position - game.rotation) % len(game.bots)
                games.append(SeatedGame(game, run.manifest.seed, seat, match))
        return sorted(games, key=lambda seated: seated.game.check)
