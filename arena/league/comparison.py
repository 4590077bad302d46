"""Whether one version is really better than another, by the league's games."""

from collections import Counter, defaultdict
from functools import lru_cache
from itertools import combinations
from random import Random
from statistics import fmean

import msgspec
import numpy as np
from msgspec import Struct

from arena.league.matches import PlayerIds, Totals, totals_of
from arena.league.store import League
from arena.results.points import MeanPoints
from arena.results.tally import EvenTally
from arena.stats import ENOUGH, betting_evidence

Scores = dict[int, list[float]]
"""By opponent: a player's share of each deal, in the order of playing."""
Tables = dict[PlayerIds, tuple[int, Totals]]
"""By the others at a table: a player's index there, and the table's sums."""
_WIDER = 1.5


class Comparison(Struct, frozen=True):
    """Two versions, against the opponents that both have met."""

    opponents: int
    once: int
    """How many of them a version has only one deal against, as when its games repeat."""
    old: float
    new: float
    better: bool | None
    """None until the games can tell."""
    by_points: bool = False


def scores(league: League, player: int, variant: str) -> Scores:
    """Read a player's scores against each opponent.

    No deal counts twice: a table's repeats are left out, and each deal goes to one opponent.
    """
    rows = league.sql(
        "SELECT own.position, leads, deals, (SELECT json_group_object(position, player) FROM seats "
        "WHERE match = own.match) FROM seats own JOIN matches ON matches.id = own.match "
        "WHERE own.player = ? AND variant = ? AND NOT practice ORDER BY own.match",
        player,
        variant,
    )
    found: Scores = defaultdict(list)
    repeated: set[PlayerIds] = set()
    for own, leads, dealt, seats in rows.fetchall():
        seated, deals = msgspec.json.decode(seats, type=dict[int, int]), msgspec.json.decode(leads)
        games = len(seated) * dealt // len(deals)  # in one observation
        if (table := tuple(sorted(seated.values()))) in repeated:
            continue
        if (totals := totals_of(league, variant, table)) and totals.repeats:
            repeated.add(table)
            deals = deals[:1]
        pairs = enumerate(combinations(range(len(seated)), 2))
        meetings = [(i, a + b - own, 1 if a == own else -1) for i, (a, b) in pairs if own in (a, b)]
        for number, deal in enumerate(deals):
            pair, other, sign = meetings[number % len(meetings)]
            found[seated[other]].append(0.5 + sign * deal[pair] / (2 * games))
    return found


def compare_players(
    league: League, old: int, new: int, variant: str, by_points: bool = False
) -> Comparison | None:
    latest = "SELECT max(match) FROM seats WHERE player = ?"
    played = league.value(latest, old), league.value(latest, new)
    return _compared(league, old, new, variant, by_points, played)


@lru_cache(1000)
def _compared(
    league: League, old: int, new: int, variant: str, by_points: bool, _: object
) -> Comparison | None:
    """Compare anew only when the last argument changes: an open page asks every few seconds."""
    if by_points:
        return compare_points(tables_of(league, old, variant), tables_of(league, new, variant))
    return compare(scores(league, old, variant), scores(league, new, variant), old + new)


def compare(old: Scores, new: Scores, seed: int) -> Comparison | None:
    """Compare scores by a betting test, which stays valid however often the page is looked at.

    Each bet is on one deal of each version against an opponent drawn by lot. That weighs every
    opponent alike, and more games only ever add bets at the end. An opponent with only one deal
    gets one bet. `seed` must not depend on which version is new, or going back would draw again.
    """
    opponents = sorted(old.keys() & new.keys())
    if not opponents:
        return None
    once = [other for other in opponents if min(len(old[other]), len(new[other])) == 1]
    gains = [fmean(new[other]) - fmean(old[other]) for other in once]
    rng, pairs = Random(seed), [zip(old[o], new[o]) for o in opponents if o not in once]
    while pairs and (pair := next(pairs[int(rng.random() * len(pairs))], None)):
        gains.append(pair[1] - pair[0])
    bets = Counter((1 + gain) / 2 for gain in gains)
    before, after = (fmean(fmean(version[other]) for other in opponents) for version in (old, new))
    is_clear = after != before and betting_evidence(bets, 1 if after > before else -1) >= ENOUGH
    better = after > before if is_clear else None
    return Comparison(len(opponents), len(once), before, after, better)


def tables_of(league: League, player: int, variant: str) -> Tables:
    rows = league.sql(
        "SELECT DISTINCT (SELECT json_group_array(player) FROM seats WHERE match = own.match) "
        "FROM seats own WHERE own.player = ?",
        player,
    )
    found: Tables = {}
    for table in {tuple(sorted(msgspec.json.decode(seated))) for (seated,) in rows.fetchall()}:
        if (totals := totals_of(league, variant, table)) and totals.sums.points:
            found[tuple(other for other in table if other != player)] = table.index(player), totals
    return found


def compare_points(old: Tables, new: Tables) -> Comparison | None:
    """Compare mean points at the tables that both have had, with the errors of the standings.

    Points have no known bounds to bet within, so a wider gap allows for looking again and again.
    """
    if not (shared := sorted(old.keys() & new.keys())):
        return None
    sums = {}
    for name, tables in ("old", old), ("new", new):
        for others in shared:
            (at, totals), names = tables[others], list(map(str, others))
            sums[*names[:at], name, *names[at:]] = totals.sums
    opponents = {str(other) for others in shared for other in others}
    tally = EvenTally(["old", "new", *sorted(opponents)], len(shared[0]) + 1, sums)
    points = MeanPoints.of(tally, uneven=False).as_played()
    before, after = points.mean[:2].tolist()
    is_clear = abs(points.rank(np.arange(2)).clearness[0, 1]) > _WIDER
    return Comparison(len(opponents), 0, before, after, after > before if is_clear else None, True)
