"""A league's standings, from the sums of its tables. No game is read."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import partial
from itertools import permutations
from pathlib import Path
from statistics import fmean

from msgspec import Struct
from msgspec.structs import asdict, replace

from arena.formats.base import Outcome
from arena.league import contests, entrants, matches, milestones, versions
from arena.league.contests import Contest
from arena.league.matches import PlayerIds, Totals
from arena.league.pairing import matchmaker_of
from arena.league.store import opened
from arena.league.versions import Player
from arena.reports.milestones import milestone_table, with_verdicts
from arena.reports.movement import named_as_in
from arena.reports.standings import render_standings
from arena.reports.tables import Style
from arena.results.run import Run
from arena.results.scoring import VariantGames, standings_of
from arena.results.standings import Overall, Standings, StandingsRow
from arena.results.tally import Counts, Faults
from arena.submissions.people import entrant_ids
from arena.text import alphabetical, some_of

_VERSION = "Version"
ENOUGH_OPPONENTS = 8


class LeagueRow(StandingsRow):
    version: int = 1


class LiveStandings(Struct, frozen=True):
    """A contest at one moment."""

    standings: Standings
    players: dict[str, Player]
    """By the names in the standings."""
    deals: int
    wanted: int
    """Deals played by the present pairs, and how many they are to play."""
    rendered: dict[str, str] = {}
    """The HTML that the site has made of it."""


def live_standings(contest: Contest, names: Mapping[int, str] = {}) -> LiveStandings:
    """Rate the versions that play. `names` are by entrant, to stand in place of their own."""
    league = contest.league
    with league.transaction(writes=False):
        players = versions.playing(contest)
        found = list(matches.tables_among(league, (player.id for player in players)))
    seats, in_a_row = contest.seats, contest.in_a_row
    deals, wanted = matchmaker_of(contest, players, found).progress()
    named = {names.get(player.entrant, player.name): player for player in players}
    name_of = {player.id: name for name, player in named.items()}
    tables: dict[str, dict[PlayerIds, Totals]] = {variant: {} for variant in seats}
    for variant, table, totals in found:
        tables[variant][table] = totals

    variants = {
        variant: VariantGames(
            [name for name, player in named.items() if variant in player.variants],
            partial(_count, tables[variant], seats[variant], in_a_row[variant], name_of),
            Outcome(),
            finished=deals == wanted,
            rank_by=contest.variants[variant].get("rank_by", "wins"),
        )
        for variant in seats
    }
    sources = {name: "upload" if player.file else "house" for name, player in named.items()}
    standings = standings_of(contest.title, "league", variants, sources)
    early = {
        variant: {name_of[player] for player in set().union(*own) - ready(own)}
        for variant, own in tables.items()
    }
    standings = standings.with_tables(partial(_with_versions, named, early))
    return LiveStandings(standings, named, deals, wanted)


def ready(tables: Iterable[PlayerIds]) -> set[int]:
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


def _count(
    tables: Mapping[PlayerIds, Totals],
    seats: int,
    in_a_row: int,
    name_of: Mapping[int, str],
    bots: Collection[str],
) -> Counts:
    """Add up the tables at which only `bots` sit, and all are ready."""
    seated = {player for player, name in name_of.items() if name in bots}
    counted = ready(filter(seated.issuperset, tables))
    named: dict[tuple[str, ...], Totals] = {}
    faults: Faults = defaultdict(Counter)
    for table in filter(counted.issuperset, tables):
        names = tuple(map(name_of.__getitem__, table))
        named[names] = tables[table]
        for name, kinds in zip(names, tables[table].faults):
            if kinds:
                faults[name].update(kinds)
    return Counts(matches.tally_of(sorted(bots), seats, named, in_a_row), faults)


def _with_versions(
    players: Mapping[str, Player],
    early: Mapping[str, set[str]],
    table: Overall,
    variants: Collection[str],
) -> Overall:
    """Add each bot's version, and who is not ready. In a score, every opponent weighs alike."""
    rows: list[StandingsRow] = []
    for row in table.rows:
        rows.append(own := LeagueRow(**asdict(row), version=players[row.bot].number))
        if meetings := table.analysis.crosstable[row.bot].values():
            own.score = round(fmean(meeting.score for meeting in meetings), 6)
    numbers: dict[str, float] = {row.bot: players[row.bot].number for row in rows}
    notes = table.analysis.notes[:]
    if waiting := {bot for variant in variants for bot in early[variant]} & numbers.keys():
        notes.append(
            f"A bot's games count once it has met {ENOUGH_OPPONENTS} opponents, or all of them. "
            f"Not there yet: {some_of(sorted(waiting, key=alphabetical))}."
        )
    outcome = Outcome(columns={_VERSION: numbers} if rows else {})
    return Overall(rows, replace(table.analysis, notes=notes, outcome=outcome))


def render_league(path: Path, style: Style, since: Run | None, name: str | None = None) -> str:
    """Write what `arena standings` prints for the contest with this `name`, or the current."""
    with opened(path) as league:
        listed = contests.listed(league)
        contest = contests.called(listed, name) if name else contests.current(listed)
        standings, names = live_standings(contest).standings, entrants.of_contest(contest)
        teams, judged = entrants.teams(contest), milestones.by_entrant(contest)
        if contest.final_has_begun:
            for analysis in standings.analysis.values():
                final = path / contest.final_folder.name
                analysis.notes.append(f"This was before the final, which is in {final}.")
    if style is Style.CSV:  # its headings are the keys of the JSON
        for analysis in *standings.analysis.values(), standings.overall_analysis:
            if _VERSION in analysis.outcome.columns:
                analysis.outcome.columns["version"] = analysis.outcome.columns.pop(_VERSION)
    people = {e.name: [m.on_roster for m in teams[e.id]] for e in names if e.id in teams}
    ids = entrant_ids({row.bot: row.source for row in standings.overall}, people, ())
    text = render_standings(standings, style, named_as_in(ids, since) if since else None)
    if not contest.milestones:
        return text
    verdicts = {entrant.name: judged[entrant.id] for entrant in names if entrant.id in judged}
    return with_verdicts(text, style, verdicts, milestone_table(contest.milestones, verdicts))
