"""A league's standings, from the sums of its tables. No game is read."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import permutations
from pathlib import Path
from statistics import fmean

from msgspec import Struct, structs

from arena.league import matches, versions
from arena.league.matches import Table, Totals
from arena.league.pairing import Schedule
from arena.league.store import FINAL, League, opened
from arena.league.versions import Player
from arena.reports.standings import render_standings
from arena.reports.tables import Style
from arena.results.scoring import analyse
from arena.results.standings import Analysis, Faults, Overall, Row, Standings, Verdict
from arena.text import alphabetical, some_of

VERSION = "Version"
ENOUGH_OPPONENTS = 8


class LeagueRow(Row):
    version: int = 1


class Score(Struct, frozen=True):
    """The league at one moment."""

    standings: Standings
    players: dict[str, Player]
    """By the names in the standings."""
    deals: int
    wanted: int
    """Deals played by the present pairs, and how many they are to play."""


def score(league: League, names: Mapping[int, str] | None = None) -> Score:
    """`names` are by member, to stand in place of their own."""
    with league.transaction(writes=False):
        terms, players = league.terms, versions.playing(league)
        found = list(matches.tables_among(league, (player.id for player in players)))
    seats = {name: variant["seats"] for name, variant in terms.variants.items()}
    played = ((variant, table, totals.sums.deals) for variant, table, totals in found)
    deals, wanted = Schedule(players, seats, terms.deals, played).progress()
    named = {(names or {}).get(player.member, player.name): player for player in players}
    tables: dict[str, dict[Table, Totals]] = {variant: {} for variant in seats}
    for variant, table, totals in found:
        tables[variant][table] = totals

    def rated(variants: Collection[str], bots: Mapping[str, Player]) -> Overall:
        ranking = _rated({v: (seats[v], tables[v]) for v in variants}, bots)
        ranking.analysis.finished = deals == wanted
        return ranking

    each = {variant: rated([variant], named) for variant in seats}
    whole = rated(seats, named) if len(each) > 1 else next(iter(each.values()))
    standings = Standings(
        name=terms.title,
        format="league",
        finished=deals == wanted,
        games=whole.analysis.games,
        variants={variant: ranking.rows for variant, ranking in each.items()},
        overall=whole.rows,
        analysis={variant: ranking.analysis for variant, ranking in each.items()},
        overall_analysis=whole.analysis,
        left_out=[],
    )
    if 1 < len(everywhere := standings.played_every_variant()) < len(whole.rows):
        among = rated(seats, {name: named[name] for name in everywhere})
        among.analysis.notes.append(
            f"This table has the {len(everywhere)} bots that have played every variant, "
            "rated on their games with each other."
        )
        standings.overall_ranking = among
    return Score(standings, named, deals, wanted)


def ready(tables: Iterable[Table]) -> set[int]:
    """The players whose games count: each has met all of the others, or enough of them.

    Bots beat each other in circles, so a few opponents tell less than any range would allow for.
    """
    met: dict[int, set[int]] = defaultdict(set)
    for table in tables:
        for one, other in permutations(table, 2):
            met[one].add(other)
    while met:
        last = min(met, key=lambda player: (len(met[player]), -player))
        if len(met[last]) >= min(ENOUGH_OPPONENTS, len(met) - 1):
            break
        for other in met.pop(last):
            met[other].remove(last)
    return set(met)


def _rated(
    variants: Mapping[str, tuple[int, Mapping[Table, Totals]]], players: Mapping[str, Player]
) -> Overall:
    name_of = {player.id: name for name, player in players.items()}
    tallies, faults, early = [], [], set[str]()
    for variant, (seats, tables) in variants.items():
        bots = sorted(name for name, player in players.items() if variant in player.variants)
        own: Faults = defaultdict(Counter)
        named, seated = {}, {players[bot].id for bot in bots}
        played = list(filter(seated.issuperset, tables))
        counted = ready(played)
        early.update(name_of[player] for table in played for player in set(table) - counted)
        for table, totals in tables.items():
            if counted.issuperset(table):
                named[tuple(map(name_of.__getitem__, table))] = totals
                for player, kinds in zip(table, totals.faults):
                    if kinds:
                        own[name_of[player]].update(kinds)
        if bots:
            tallies.append(matches.tally_of(bots, seats, named))
            faults.append(own)
    if not tallies:
        return Overall([], Analysis(0, 0, [Verdict(0, "No bot has entered yet.")], {}, [], {}))

    sources = {name: "upload" if p.file else "house" for name, p in players.items()}
    rows, analysis = analyse(tallies, faults, sources, adaptive=True)
    analysis.outcome.columns[VERSION] = {row.bot: players[row.bot].number for row in rows}
    if early:
        analysis.notes.append(
            f"A bot's games count once it has met {ENOUGH_OPPONENTS} opponents, or all of them. "
            f"Not there yet: {some_of(sorted(early, key=alphabetical))}."
        )
    analysis.sat_out = sorted(players.keys() - {row.bot for row in rows}, key=alphabetical)
    return Overall(_with_versions(rows, analysis, players), analysis)


def _with_versions(
    rows: Sequence[Row], analysis: Analysis, players: Mapping[str, Player]
) -> list[Row]:
    for row in rows:
        if meetings := analysis.crosstable[row.bot].values():
            row.score = round(fmean(meeting.score for meeting in meetings), 6)
    return [LeagueRow(**structs.asdict(row), version=players[row.bot].number) for row in rows]


def render_league(path: Path, style: Style, since: Standings | None) -> str:
    with opened(path) as league:
        standings = score(league).standings
        if league.is_frozen:
            for analysis in standings.analysis.values():
                analysis.notes.append(f"This was before the final, which is in {path / FINAL}.")
    if style is Style.CSV:  # its headings are the keys of the JSON
        for analysis in *standings.analysis.values(), standings.overall_analysis:
            if VERSION in analysis.outcome.columns:
                analysis.outcome.columns["version"] = analysis.outcome.columns.pop(VERSION)
    return render_standings(standings, style, since)
