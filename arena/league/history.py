"""What a member's page says of their versions."""

import math
from collections import Counter, defaultdict
from functools import lru_cache
from itertools import combinations
from random import Random
from statistics import fmean

import msgspec
from msgspec import Struct

from arena.league.store import League
from arena.ratings.scale import CONFIDENCE
from arena.ratings.sequential import betting_evidence
from arena.runs.lines import Fault
from arena.runs.standings import Row

Scores = dict[int, list[float]]
"""By opponent: a player's share of each deal, in the order of playing."""


class Comparison(Struct, frozen=True):
    """Two versions, against the opponents that both have met."""

    opponents: int
    old: float
    new: float
    better: bool | None
    """None until the games can tell."""


class Trouble(Struct, frozen=True):
    fault: Fault
    games: int
    match: int
    deal: int
    output: str


def rating(league: League, player: int | None, variant: str) -> Row | None:
    text = league.value("SELECT row FROM ratings WHERE (player, variant) = (?, ?)", player, variant)
    return msgspec.json.decode(text, type=Row) if text else None


def move_seconds(league: League, player: int, version: int) -> float | None:
    query = "SELECT sum(seconds) / sum(moves) FROM seats WHERE player = ? AND version = ?"
    seconds: float | None = league.value(query, player, version)
    return seconds


def troubles(league: League, version: int) -> list[Trouble]:
    rows = league.sql(
        "SELECT fault, games, match, deal, output FROM faults JOIN seats USING (match, version) "
        "WHERE version = ? GROUP BY likeness ORDER BY games DESC",
        version,
    )
    return [Trouble(msgspec.json.decode(fault, type=Fault), *rest) for fault, *rest in rows]


def scores(league: League, player: int, variant: str) -> Scores:
    """At a table of more than two, each deal goes to one opponent, so that none counts twice."""
    rows = league.sql(
        "SELECT own.position, leads, (SELECT json_group_object(position, player) FROM seats "
        "WHERE match = own.match) FROM seats own JOIN matches ON matches.id = own.match "
        "WHERE own.player = ? AND variant = ? AND NOT practice ORDER BY own.match",
        player,
        variant,
    )
    found: Scores = defaultdict(list)
    for own, leads, table in rows:
        seated = msgspec.json.decode(table, type=dict[int, int])
        pairs = enumerate(combinations(range(len(seated)), 2))
        meetings = [(i, a + b - own, 1 if a == own else -1) for i, (a, b) in pairs if own in (a, b)]
        for number, deal in enumerate(msgspec.json.decode(leads)):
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
    return compare(scores(league, old, variant), scores(league, new, variant), new)


def compare(old: Scores, new: Scores, seed: int) -> Comparison | None:
    """By a betting test, which stays valid however often the page is looked at.

    Each bet is on one deal of each version against an opponent drawn by lot. That weighs every
    opponent alike, and more games only ever add bets at the end.
    """
    opponents = sorted(old.keys() & new.keys())
    if not opponents:
        return None
    rng, bets = Random(seed), Counter[float]()
    pairs = [zip(old[opponent], new[opponent]) for opponent in opponents]
    while pair := next(pairs[int(rng.random() * len(pairs))], None):
        bets[(1 + pair[1] - pair[0]) / 2] += 1
    enough = math.log(2 / (1 - CONFIDENCE))
    better = next((side > 0 for side in (1, -1) if betting_evidence(bets, side) >= enough), None)
    means = (fmean(fmean(version[other]) for other in opponents) for version in (old, new))
    return Comparison(len(opponents), next(means), next(means), better)
