"""What a member's page says of their versions."""

import re
from collections import Counter, defaultdict
from functools import lru_cache
from itertools import combinations
from random import Random
from statistics import fmean

import msgspec
from msgspec import Struct

from arena.league.matches import COUNTS, Table, totals_of
from arena.league.store import League
from arena.ratings.sequential import ENOUGH, betting_evidence
from arena.runs.lines import Fault
from arena.runs.standings import Row

_BOTS_FOLDER = re.compile(r"""(file://)?(?<![\w/])/(?! )[^"'\n:]{0,200}?/arena-\w{8}(/[\w-]+/?)?""")
_ARENAS_CALL = re.compile(r'^  File "(/.*/)?arena/.*", line .*\n?(    .*\n?)*', re.M)
_OTHER_FOLDER = re.compile(r'(?<=File ")/[^"\n]*(/|…\Z)|^/[^\s:]*(/(?=[^/\s]+\.py:)|…\Z)', re.M)

Scores = dict[int, list[float]]
"""By opponent: a player's share of each deal, in the order of playing."""


class Comparison(Struct, frozen=True):
    """Two versions, against the opponents that both have met."""

    opponents: int
    once: int
    """How many of them a version has only one deal against, as when its games repeat."""
    old: float
    new: float
    better: bool | None
    """None until the games can tell."""


class Trouble(Struct, frozen=True):
    """One kind of fault, and the first game in which it came."""

    fault: Fault
    games: int
    number: int
    """Of the version that played that game, whose lines the fault names."""
    match: int
    deal: int


class Forfeits(Struct, frozen=True):
    """How many games a player has forfeited."""

    current: int
    """Against bots that still play."""
    earlier: int
    practice: int


def rating(league: League, player: int | None, variant: str) -> Row | None:
    text = league.value("SELECT row FROM ratings WHERE (player, variant) = (?, ?)", player, variant)
    return msgspec.json.decode(text, type=Row) if text else None


def move_seconds(league: League, player: int) -> float | None:
    query = "SELECT sum(seconds) / sum(moves) FROM seats WHERE player = ?"
    seconds: float | None = league.value(query, player)
    return seconds


def forfeits(league: League, player: int) -> Forfeits:
    query = f"""
        SELECT total(faults * counts) AS current, total(faults * practice) AS practice,
            total(faults * NOT (counts OR practice)) AS earlier
        FROM (SELECT faults, practice, {COUNTS} AS counts
            FROM seats JOIN matches ON id = match WHERE player = ? AND faults)
    """
    return league.read(Forfeits, query, player)[0]


def troubles(league: League, player: int) -> list[Trouble]:
    """The faults of all the versions that have this player's code, the commonest first."""
    rows = league.sql(
        "SELECT fault, sum(games), number, min(match), deal FROM faults "
        "JOIN versions ON id = version WHERE member = (SELECT member FROM versions WHERE id = ?1) "
        "AND player = ?1 GROUP BY likeness ORDER BY 2 DESC",
        player,
    )
    return [Trouble(msgspec.json.decode(fault, type=Fault), *rest) for fault, *rest in rows]


def scores(league: League, player: int, variant: str) -> Scores:
    """No deal counts twice: a table's repeats are left out, and each deal goes to one opponent."""
    rows = league.sql(
        "SELECT own.position, leads, (SELECT json_group_object(position, player) FROM seats "
        "WHERE match = own.match) FROM seats own JOIN matches ON matches.id = own.match "
        "WHERE own.player = ? AND variant = ? AND NOT practice ORDER BY own.match",
        player,
        variant,
    )
    found: Scores = defaultdict(list)
    repeated: set[Table] = set()
    for own, leads, seats in rows.fetchall():
        seated, deals = msgspec.json.decode(seats, type=dict[int, int]), msgspec.json.decode(leads)
        if (table := tuple(sorted(seated.values()))) in repeated:
            continue
        if (totals := totals_of(league, variant, table)) and totals.repeats:
            repeated.add(table)
            deals = deals[:1]
        pairs = enumerate(combinations(range(len(seated)), 2))
        meetings = [(i, a + b - own, 1 if a == own else -1) for i, (a, b) in pairs if own in (a, b)]
        for number, deal in enumerate(deals):
            pair, other, sign = meetings[number % len(meetings)]
            found[seated[other]].append(0.5 + sign * deal[pair] / (2 * len(seated)))
    return found


def compare_players(league: League, old: int, new: int, variant: str) -> Comparison | None:
    latest = "SELECT max(match) FROM seats WHERE player = ?"
    played = league.value(latest, old), league.value(latest, new)
    return _compared(league, old, new, variant, played)


@lru_cache(1000)
def _compared(league: League, old: int, new: int, variant: str, _: object) -> Comparison | None:
    """A page that is open asks every few seconds, mostly with nothing new."""
    return compare(scores(league, old, variant), scores(league, new, variant), old + new)


def compare(old: Scores, new: Scores, seed: int) -> Comparison | None:
    """By a betting test, which stays valid however often the page is looked at.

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


def without_server_paths(text: str) -> str:
    """A bot's output or error as its author may see it. Version 0.2.0 stored these with paths."""
    text = _BOTS_FOLDER.sub("", text)
    return _OTHER_FOLDER.sub("", _ARENAS_CALL.sub("", text))
