"""One table of standings, from tallies: its rows, and the sentences under them."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from math import isnan

import numpy as np

from arena.games.core import RankBy
from arena.results.points import MeanPoints
from arena.results.ranges import Ranking
from arena.results.ratings import PRIOR_ELO, Ratings, cycles, rate
from arena.results.standings import (
    Analysis,
    Meeting,
    Race,
    StandingsRow,
    Verdict,
)
from arena.results.tally import Counts, Tally
from arena.stats import MEAN, Z
from arena.text import alphabetical, count, listed, some_of

_MOST_CYCLES = 5
_MOST_NAMED = 4
_MOSTLY = 0.5
_GAUNTLET_MISFIT = 0.15  # challengers never meet, so nothing shows how they would fare together


def analyse(
    counts: Sequence[Counts],
    sources: Mapping[str, str],
    uneven: bool,
    closed: bool = False,
    challengers: Collection[str] = (),
    by_points: bool = False,
    adaptive: bool = False,
) -> tuple[list[StandingsRow], Analysis]:
    """Make one table's rows and sentences, from the games of one variant or several.

    The schedule may be `uneven` unless it is a finished round-robin's, and is `adaptive` if it went
    by results. A `closed` contest is not advised to play more deals. `challengers` have all met the
    same opponents. A table goes `by_points` only if every game has them.
    """
    everyone = sorted(sources, key=alphabetical)
    tallies = [tally for tally, _ in counts if tally.bots]
    if not tallies:
        nobody = Verdict(0, "No bot has entered yet.")
        return [], Analysis(0, 0, [nobody], {}, [], {}, sat_out=everyone)
    totals = _Totals(tallies)
    bots = totals.bots
    kinds = {bot: sum((of.faults[bot] for of in counts), Counter[str]()) for bot in bots}
    rows = [totals.unrated_row(i, sources[bot], kinds[bot].total()) for i, bot in enumerate(bots)]
    broken = {row.bot for row in rows if row.is_broken and row.score < 0.5}
    distinct = [tally.distinct for tally in tallies]
    repeats = sorted({table for tally in tallies for table in tally.repeats})
    least = _GAUNTLET_MISFIT if challengers else 0
    ratings = rate(bots, distinct, broken, uneven, least)
    played = [tally for tally in tallies if tally.total_games]
    has_points = all(tally.has_points for tally in played)
    points = MeanPoints.over(bots, played, uneven, adaptive) if has_points else None
    ranked_points = points if by_points else None
    _fill_in(rows, ratings, points, broken, "points" if ranked_points else "wins")
    merits = ranked_points or ratings
    by_schedule = merits.by_schedule > _MOSTLY

    verdicts = []
    groups = sorted(ratings.groups, key=lambda group: (-len(group), -totals.games[group].sum()))
    for number, group in enumerate(groups, 1):
        ranking = merits.rank(
            group[np.argsort([-rows[i].merit.value for i in group], kind="stable")]
        )
        members = [rows[bot] for bot in ranking.bots]
        if challengers:  # they met the same opponents, so only luck stands between them
            alike = np.flatnonzero([row.bot in challengers for row in members])
            pairs = np.ix_(alike, alike)
            as_played = ranked_points.as_played() if ranked_points else rate(bots, distinct, broken)
            ranking.clearness[pairs] = as_played.rank(ranking.bots).clearness[pairs]
        _place(members, number, ranking)
        stuck = [] if ranked_points else repeats
        verdicts.append(_verdict(members, ranking, closed, stuck, by_schedule, bool(challengers)))
    for row in rows:
        if not row.group:
            row.place = int(np.count_nonzero(totals.games)) + 1
    rows.sort(key=lambda row: (not row.group, row.group, row.place, alphabetical(row.bot)))

    evidence = _Totals(distinct) if repeats else totals
    circles = cycles(evidence.met, evidence.net, evidence.net_squares, _MOST_CYCLES)
    analysis = Analysis(
        games=sum(tally.total_games for tally in tallies),
        deals=sum(tally.total_deals for tally in tallies),
        verdicts=verdicts or [Verdict(0, "No game has finished, so no bot can be told apart.")],
        crosstable=totals.crosstable(),
        cycles=[(bots[a], bots[b], bots[c]) for a, b, c in circles],
        faults={bot: dict(sorted(kinds[bot].items())) for bot in bots if kinds[bot]},
        repeats=repeats,
        repeated_games=sum(tally.total_games - tally.distinct.total_games for tally in tallies),
        sat_out=[bot for bot in everyone if bot not in kinds],
    )
    if ranked_points:
        analysis.points_against = {
            bot: {other: _points(mean) for other, mean in zip(bots, row) if not isnan(mean)}
            for bot, row in zip(bots, ranked_points.against.tolist())
        }
    analysis.notes = _notes(rows, analysis)
    if by_points and not points:
        analysis.notes.append("Some games were stored without points, so this table goes by wins.")
    if by_schedule and not challengers:
        analysis.notes.append(
            "The ranges are widened for who met whom, so that they hold what a full round-robin "
            "would give."
        )
    return rows, analysis


def _fill_in(
    rows: Sequence[StandingsRow],
    ratings: Ratings,
    points: MeanPoints | None,
    broken: Collection[str],
    rank_by: RankBy,
) -> None:
    rated = {bot for group in ratings.groups for bot in group.tolist()}
    for bot, (row, *figures) in enumerate(zip(rows, ratings.elo, *ratings.ranges())):
        row.rank_by, row.bound = rank_by, "upper" if row.bot in broken else row.bound
        if bot in rated:
            row.elo, row.elo_low, row.elo_high = map(_elo, figures)
    for row, *figures in zip(rows, points.mean, *points.ranges()) if points else ():
        if row.games:
            row.points, row.points_low, row.points_high = map(_points, figures)


def _place(rows: Sequence[StandingsRow], group: int, ranking: Ranking) -> None:
    """Give one group's rows, which are in order, their places and rank ranges."""
    best, worst = ranking.places()
    for i, row in enumerate(rows):
        is_level = i and rows[i - 1].merit.value == row.merit.value
        row.group, row.place = group, rows[i - 1].place if is_level else i + 1
        row.rank_best, row.rank_worst = int(best[i]), int(worst[i])


def _points(mean: float) -> float:
    return round(float(mean), 9) + 0.0


def _elo(above_mean: float) -> float:
    """Make a rating, rounded well above the noise of the arithmetic."""
    return round(MEAN + float(above_mean), 3)


def _verdict(
    rows: Sequence[StandingsRow],
    ranking: Ranking,
    closed: bool,
    repeats: Sequence[tuple[str, ...]],
    by_schedule: bool,
    is_gauntlet: bool,
) -> Verdict:
    """Say who is first, and what it would take to settle the closest race."""
    contenders = [row.bot for row in rows if row.rank_best == 1]
    leader = rows[0].bot if rows[0].rank_worst == 1 else None
    if leader:
        opening = f"{leader} is clearly first" + " in this gauntlet" * is_gauntlet
    elif len(contenders) == len(rows):
        opening = "No bot can be told apart from another"
    elif 1 < len(contenders) <= _MOST_NAMED:
        opening = f"No bot is clearly first: it could be {listed(contenders, 'or')}"
    else:
        opening = "No bot is clearly first"

    if leader:
        pairs = list(pairwise(range(len(rows))))
    else:  # the race that matters is the top bot's, with whichever is hardest to shake off
        pairs = [(0, other) for other in range(1, len(rows))]
    unsettled = [pair for pair in pairs if ranking.clearness[pair] <= 1]
    open_races = [pair for pair in unsettled if not all(rows[i].is_broken for i in pair)]
    if not open_races:
        settled = leader and len(rows) > 2 and not unsettled
        ending = ", and every place is settled." if settled else "."
        return Verdict(rows[0].group, opening + ending, leader)
    one, other = min(open_races, key=lambda pair: round(abs(ranking.clearness.item(pair)), 9))
    race = Race((rows[one].bot, rows[other].bot), None)
    if closed:
        outlook = "was too close to call"
    elif any(bot in table for table in repeats for bot in race.bots):
        outlook = "turns on repeated games, so playing longer may never settle it"
    elif by_schedule:
        outlook = "turns on who met whom, so it may take a full round-robin to settle it"
    elif (more := ranking.more_deals(one, other)) is None:
        outlook = "is level so far, and may never be settled"
    else:
        race.more_deals = more
        outlook = f"needs about {count(more, 'more deal')} if the gap holds"
    which = "race" if leader or len(rows) == 2 else "race for first"
    sentence = f"{opening}; the closest {which}, {' against '.join(race.bots)}, {outlook}."
    return Verdict(rows[0].group, sentence, leader, race)


def _repeats_note(analysis: Analysis) -> str:
    tables = some_of([" v ".join(table) for table in analysis.repeats])
    different = analysis.games - analysis.repeated_games
    return (
        f"The same games were repeated on every deal of {tables}, as when neither the bots nor "
        f"the game use luck. The ranges count each once, which leaves {different:,} of the "
        f"{analysis.games:,} games."
    )


def _notes(rows: Sequence[StandingsRow], analysis: Analysis) -> list[str]:
    notes = [_repeats_note(analysis)] if analysis.repeats and not analysis.points_against else []
    if len(analysis.verdicts) > 1:
        notes.append(
            f"These {len(analysis.verdicts)} groups never met, so a rating or rank in one says "
            "nothing of another."
        )
    if analysis.points_against:
        return [*notes, "Bots are ranked by their mean points for a game, whoever won it."]
    if any(row.bound for row in rows):
        notes.append(
            "Winning or losing every game gives only a bound on a rating, shown as ≥ or ≤."
        )
    notes += [
        f"Cycle: {a} beats {b}, {b} beats {c}, and {c} beats {a}." for a, b, c in analysis.cycles
    ]
    if analysis.cycles:
        notes.append("With a cycle the order depends on who else entered; read the crosstable.")
    return notes


class _Totals:
    """Tallies added up over one list of bots."""

    def __init__(self, tallies: Sequence[Tally]) -> None:
        self.bots = sorted({bot for tally in tallies for bot in tally.bots})
        number = {bot: index for index, bot in enumerate(self.bots)}
        size = len(self.bots)
        self.games, self.wins, self.draws, self.points, self.rated = np.zeros((5, size))
        self.met, self.net, self.net_squares = np.zeros((3, size, size))
        for tally in tallies:
            at = np.array([number[bot] for bot in tally.bots], np.int64)
            self.games[at] += tally.games
            self.wins[at] += tally.wins
            self.draws[at] += tally.draws
            self.points[at] += (tally.met + tally.net).sum(axis=1) / (2 * (tally.seats - 1))
            self.rated[at] += tally.met.sum(axis=1) / (tally.seats - 1)
            here = np.ix_(at, at)
            self.met[here] += tally.met
            self.net[here] += tally.net
            self.net_squares[here] += tally.net_squares

    def unrated_row(self, bot: int, source: str, faults: int) -> StandingsRow:
        games, wins, draws = int(self.games[bot]), int(self.wins[bot]), int(self.draws[bot])
        points, rated = float(self.points[bot]), float(self.rated[bot])  # without self-play
        return StandingsRow(
            bot=self.bots[bot],
            source=source,
            games=games,
            wins=wins,
            draws=draws,
            losses=games - wins - draws,
            faults=faults,
            score=(points + (games - rated) / 2) / games if games else 0.5,
            elo=MEAN,
            elo_low=_elo(-Z * PRIOR_ELO),
            elo_high=_elo(Z * PRIOR_ELO),
            rank_best=1,
            rank_worst=len(self.bots),
            group=0,
            bound=None if not rated or 0 < points < rated else "lower" if points else "upper",
        )

    def crosstable(self) -> dict[str, dict[str, Meeting]]:
        scores = np.round(0.5 + self.net / np.maximum(2 * self.met, 1), 6)
        return {
            bot: {
                other: Meeting(int(games), score)
                for other, games, score in zip(self.bots, met.tolist(), row.tolist())
                if games
            }
            for bot, met, row in zip(self.bots, self.met, scores)
        }
