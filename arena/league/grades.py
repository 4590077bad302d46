"""A league's grades: those of its final, or until then those of the standings."""

from collections import Counter, defaultdict
from statistics import fmean

from arena.league import matches, members, versions
from arena.league.final import finished_final
from arena.league.members import Member
from arena.league.store import League
from arena.runs.grades import Grade, Mark, give_places, marks_of, summed

_RUN = "league"


def league_grades(league: League) -> list[Grade]:
    """A row for every member."""
    final = finished_final(league)
    marks = marks_of(final, _RUN) if final else _standing_marks(league)
    grades = [
        summed(member.on_roster, [marks.get(member.name) or _without_games(league, member)])
        for member in members.everyone(league)
        if member.role == "member"
    ]
    give_places(grades)
    return grades


def _standing_marks(league: League) -> dict[str, Mark]:
    """Each opponent weighs the same, and a forfeited game earns nothing."""
    with league.transaction(writes=False):
        players = versions.playing(league)
        names = {player.id: player.name for player in players}
        tables = list(matches.tables_among(league, names))
    marks = {name: Mark(_RUN, "played", "", bot=name) for name in names.values()}
    scores = defaultdict(list)
    faults: dict[str, Counter[str]] = defaultdict(Counter)
    for _, table, totals in tables:
        games = totals.sums.deals * len(table)
        for player, earned, kinds in zip(table, totals.earned, totals.faults):
            marks[names[player]].games += games
            scores[names[player]].append(earned / (2 * (len(table) - 1) * games))
            faults[names[player]].update(kinds)
    variants = league.terms.variants
    for bot in (bot for bot in players if bot.name in scores):
        mark = marks[bot.name]
        mark.score = round(fmean(scores[bot.name]), 6)
        mark.explain([v for v in variants if v not in bot.variants], faults[bot.name])
    return {name: marks[name] for name in scores}


def _without_games(league: League, member: Member) -> Mark:
    if not versions.versions_of(league, member.id, 1):
        return Mark(_RUN)
    cause = versions.why_out(league, member) or "it has played no game"
    return Mark(_RUN, "left out", cause, bot=member.name)
