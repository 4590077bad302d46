"""From a run's games to its standings, and the sentences under them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise

import msgspec
import numpy as np
from msgspec.structs import replace

from arena.config.plugins import SHIPPED
from arena.formats.base import Outcome, Seating
from arena.formats.duel import Duel, DuelResult
from arena.results.log import Repeats, Result, empty_ledger
from arena.results.manifest import Manifest, VariantEntry
from arena.results.ratings import PRIOR_ELO, Ranking, allow_for_schedule, cycles, rank, rate
from arena.results.schedule import Walker
from arena.results.standings import (
    Analysis,
    Faults,
    Meeting,
    Overall,
    Race,
    Row,
    SeatResult,
    Standings,
    Verdict,
)
from arena.results.tally import Scorebook, Tally
from arena.stats import MEAN, Z
from arena.text import alphabetical, count, listed, some_of

_MOST_CYCLES = 5
_MOST_NAMED = 4
_MUCH_WIDER = 2  # times the variance


class _Totals:
    """Tallies added up over one list of bots."""

    def __init__(self, tallies: Sequence[Tally]) -> None:
        self.bots = sorted({bot for tally in tallies for bot in tally.book.bots})
        number = {bot: index for index, bot in enumerate(self.bots)}
        size = len(self.bots)
        self.games, self.wins, self.draws, self.points = np.zeros((4, size))
        self.met, self.net, self.net_squares = np.zeros((3, size, size))
        for tally in tallies:
            at = np.array([number[bot] for bot in tally.book.bots], np.int64)
            self.games[at] += tally.games
            self.wins[at] += tally.wins
            self.draws[at] += tally.draws
            self.points[at] += (tally.met + tally.net).sum(axis=1) / (2 * (tally.book.seats - 1))
            here = np.ix_(at, at)
            self.met[here] += tally.met
            self.net[here] += tally.net
            self.net_squares[here] += tally.net_squares

    def unrated_row(self, bot: int, source: str, faults: int) -> Row:
        games, wins, draws = int(self.games[bot]), int(self.wins[bot]), int(self.draws[bot])
        points = float(self.points[bot])
        return Row(
            bot=self.bots[bot],
            source=source,
            games=games,
            wins=wins,
            draws=draws,
            losses=games - wins - draws,
            faults=faults,
            score=points / games if games else 0.5,
            elo=MEAN,
            elo_low=_elo(-Z * PRIOR_ELO),
            elo_high=_elo(Z * PRIOR_ELO),
            rank_best=1,
            rank_worst=len(self.bots),
            group=0,
            bound=None if not games or 0 < points < games else "lower" if points else "upper",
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


def analyse(
    tallies: Sequence[Tally],
    faults: Sequence[Faults],
    sources: Mapping[str, str],
    adaptive: bool,
    closed: bool = False,
) -> tuple[list[Row], Analysis]:
    """A table's rows and sentences. A `closed` contest is given no advice to play more deals."""
    totals = _Totals(tallies)
    bots = totals.bots
    kinds = {bot: sum((of[bot] for of in faults if bot in of), Counter[str]()) for bot in bots}
    rows = [totals.unrated_row(i, sources[bot], kinds[bot].total()) for i, bot in enumerate(bots)]
    broken = {row.bot for row in rows if row.is_broken and row.score < 0.5}
    distinct = [tally.distinct for tally in tallies]
    repeats = sorted({table for tally in tallies for table in tally.repeats})
    as_played = rate(bots, distinct, broken=broken)
    ratings = allow_for_schedule(as_played, bots, distinct, broken) if adaptive else as_played
    for row, elo in zip(rows, ratings.elo):
        row.elo = _elo(elo)
        if row.bot in broken:
            row.bound = "upper"

    verdicts = []
    groups = sorted(ratings.groups, key=lambda group: (-len(group), -totals.games[group].sum()))
    for number, group in enumerate(groups, 1):
        ranking = rank(ratings, group[np.argsort([-rows[i].elo for i in group], kind="stable")])
        members = [rows[bot] for bot in ranking.bots]
        for i, row in enumerate(members):
            row.group = number
            row.place = members[i - 1].place if i and members[i - 1].elo == row.elo else i + 1
            row.elo_low, row.elo_high = _elo(ranking.low[i]), _elo(ranking.high[i])
            row.rank_best, row.rank_worst = int(ranking.best[i]), int(ranking.worst[i])
        verdicts.append(_verdict(members, ranking, closed, repeats))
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
    )
    evened = all(tally.worth is not None for tally in tallies)
    analysis.notes = _notes(rows, analysis, evened)
    if not evened and ratings.covariance.trace() > _MUCH_WIDER * as_played.covariance.trace():
        analysis.notes.append(
            "These bots' results do not follow one order, so the ranges are widened for who met "
            "whom. A round-robin would narrow them more than further deals of this format."
        )
    return rows, analysis


def _elo(above_mean: float) -> float:
    """Rounded well above the noise of the arithmetic, which the bots' order could stir."""
    return round(MEAN + float(above_mean), 3)


def _verdict(
    rows: Sequence[Row], ranking: Ranking, closed: bool, repeats: Sequence[tuple[str, ...]]
) -> Verdict:
    contenders = [row.bot for row in rows if row.rank_best == 1]
    leader = rows[0].bot if rows[0].rank_worst == 1 else None
    if leader:
        opening = f"{leader} is clearly first"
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


def _notes(rows: Sequence[Row], analysis: Analysis, evened: bool) -> list[str]:
    notes = [_repeats_note(analysis)] if analysis.repeats else []
    if len(analysis.verdicts) > 1:
        notes.append(
            f"These {len(analysis.verdicts)} groups never met, so a rating or rank in one says "
            "nothing of another."
        )
    if any(row.bound for row in rows):
        notes.append(
            "Winning or losing every game gives only a bound on a rating, shown as ≥ or ≤."
        )
    notes += [
        f"Cycle: {a} beats {b}, {b} beats {c}, and {c} beats {a}." for a, b, c in analysis.cycles
    ]
    if analysis.cycles:
        records = analysis.crosstable.values()
        even = all(len(record) == len(rows) - 1 for record in records) and (
            len({meeting.games for record in records for meeting in record.values()}) == 1
        )
        notes.append(
            "With a cycle the order depends on who else entered; read the crosstable."
            if even or evened
            else "With a cycle, an uneven schedule like this one can by itself reverse the order; "
            "read the crosstable, or play a round-robin."
        )
    return notes


FaultAtTable = tuple[tuple[str, ...], int, str]
"""A game's seating, the seat at fault, and the kind of fault."""


def build_standings(
    manifest: Manifest,
    games: Iterable[Result],
    walk: Walker,
    *,
    closed: bool = False,
) -> Standings:
    """Neither the order of `games` nor a repeated one makes a difference. Give each
    as a `RawGame`, so that games which only end alike are not taken for the same.

    A `closed` contest, such as a league's final, is given no advice to play more deals.
    """
    adaptive = manifest.adaptive
    ledger = empty_ledger(adaptive)
    books = {v.name: Scorebook(sorted(v.bots), v.seats) for v in manifest.variants}
    forfeits: dict[str, Counter[FaultAtTable]] = {name: Counter() for name in books}
    no_chance = {v.name: _has_no_chance(v) for v in manifest.variants}
    repeats = {name: Repeats(no_chance[name]) for name in books}
    for game in games:
        if ledger.add(game):
            repeats[game.variant].add(game)
            books[game.variant].add(game.deal, game.bots, game.places)
            for fault in game.faults:
                forfeits[game.variant][game.bots, fault.seat, fault.kind] += 1
    walked = {variant.name: walk(variant, ledger) for variant in manifest.variants}
    is_duel = manifest.config.format["use"] == Duel.name and all(
        "duel" in each.outcome.details for each in walked.values()
    )
    del ledger

    sources = {bot.name: bot.source for bot in manifest.bots}
    faults = {name: _faults(forfeits[name], sources) for name in books}
    tallied = {
        name: partial(_tally, found.seatings(), no_chance[name], adaptive)
        for name, found in repeats.items()
    }
    tallies = {name: tallied[name](book) for name, book in books.items()}
    analysed = partial(analyse, sources=sources, adaptive=adaptive, closed=closed)
    overall, whole = analysed(list(tallies.values()), list(faults.values()))
    rows, analyses = {}, {}
    for variant in manifest.variants:
        name = variant.name
        if len(tallies) == 1:  # the same fit; what follows is added to a copy
            rows[name], analysis = list(map(replace, overall)), replace(whole, notes=whole.notes[:])
        else:
            rows[name], analysis = analysed([tallies[name]], [faults[name]])
        analysis.finished, analysis.outcome = walked[name].finished, walked[name].outcome
        analysis.seats = _seat_results(tallies[name])
        analysis.sat_out = sorted(set(sources) - set(variant.bots), key=alphabetical)
        if analysis.sat_out:
            analysis.notes.append(f"Sitting this variant out: {some_of(analysis.sat_out)}.")
        findings = sorted(variant.probe.items())
        analysis.retired = {bot: found.retired for bot, found in findings if found.retired}
        analysis.one_by_one = {bot: found.one_by_one for bot, found in findings if found.one_by_one}
        if is_duel:
            _note_duel(rows[name], analysis)
        _defer_to_format(rows[name], analysis, analysis.outcome)
        analyses[name] = analysis

    whole.finished = all(analysis.finished for analysis in analyses.values())
    whole.sat_out = sorted(set(sources).difference(row.bot for row in overall), key=alphabetical)
    if is_duel and len(overall) == 2:
        _range_by_duels(overall, whole, analyses)
    if len(rows) == 1:
        [only] = analyses.values()
        _defer_to_format(overall, whole, only.outcome)
    elif any(analysis.sat_out for analysis in analyses.values()):
        whole.notes.append(
            "A bot is rated on the variants that it played, allowing for whom it met there and "
            "for how much skill tells in each. Sitting one out is neither a win nor a loss."
        )
    standings = Standings(
        name=manifest.config.name,
        format=manifest.config.format["use"],
        finished=whole.finished,
        games=whole.games,
        variants=rows,
        overall=overall,
        analysis=analyses,
        overall_analysis=whole,
        left_out=manifest.left_out,
    )
    if 1 < len(bots := set(standings.played_every_variant())) < len(overall):
        among = {name: tallied[name](book.among(bots)) for name, book in books.items()}
        own_faults = [_faults(forfeits[name], bots) for name in books]
        standings.overall_ranking = _overall_among(among, own_faults, sources, analysed)
    return standings


def _tally(
    repeated: Collection[Seating], has_no_chance: bool, adaptive: bool, book: Scorebook
) -> Tally:
    by_pairing = has_no_chance and not adaptive  # with fresh deals, a deal has one pairing anyway
    tally = Tally(book, by_pairing)
    if seatings := list(filter(set(book.bots).issuperset, repeated)):
        tally.count_once(seatings, Tally(book.once_each(seatings), by_pairing), not adaptive)
    return tally


def _has_no_chance(variant: VariantEntry) -> bool:
    """Only shipped rules are asked, so that no figure depends on whether a plugin is loaded."""
    for game in () if variant.rules_class else SHIPPED.supplied("arena_games"):
        if (game.game, game.version) == (variant.game, variant.rules_version):
            with suppress(msgspec.ValidationError):
                return not msgspec.convert(variant.rules, game).shuffles
    return False


def _faults(forfeits: Counter[FaultAtTable], bots: Collection[str]) -> Faults:
    """Those in games among `bots`."""
    faults: Faults = defaultdict(Counter)
    for (seating, seat, kind), games in forfeits.items():
        if all(bot in bots for bot in seating):
            faults[seating[seat]][kind] += games
    return faults


def _overall_among(
    tallies: Mapping[str, Tally],
    faults: list[Faults],
    sources: Mapping[str, str],
    analysed: Callable[[list[Tally], list[Faults]], tuple[list[Row], Analysis]],
) -> Overall | str:
    """From the games among the bots that played every variant, which are not all the bots."""
    for name, tally in tallies.items():
        if not tally.games.all():
            return (
                f"There is no overall ranking: {len(tally.games)} bots have played every variant, "
                f"but in {name} they have too few games among themselves."
            )
    rows, analysis = analysed(list(tallies.values()), faults)
    analysis.sat_out = sorted(set(sources).difference(row.bot for row in rows), key=alphabetical)
    analysis.notes.append(
        f"This table has the {len(rows)} bots that played every variant, rated on their games "
        f"with each other. It leaves out {some_of(analysis.sat_out)}."
    )
    return Overall(rows, analysis)


def _defer_to_format(rows: list[Row], analysis: Analysis, outcome: Outcome) -> None:
    if outcome.verdict:
        analysis.verdicts = [Verdict(1, outcome.verdict)]
    if places := outcome.places:
        for row in rows:
            row.place = places.get(row.bot, len(places) + 1)
        rows.sort(key=lambda row: row.place)


def _note_duel(rows: list[Row], analysis: Analysis) -> None:
    """Put the duel's own range in the rows, or withdraw its verdict if it rests on one deal."""
    outcome = analysis.outcome
    result = msgspec.convert(outcome.details["duel"], DuelResult)
    if analysis.repeats:
        result.withdraw()
        result.tell(outcome)
    _range_by_duels(rows, analysis, {"": analysis})


def _range_by_duels(rows: list[Row], whole: Analysis, analyses: Mapping[str, Analysis]) -> None:
    """A rating's usual range is for a number of deals that was fixed beforehand, so the duels'
    own stands in for it. A lead over several variants lies within the widest of theirs.
    """
    whole.verdicts = [
        Verdict(1, " ".join(f"{name}: {own.outcome.verdict}" for name, own in analyses.items()))
    ]
    duels = [
        msgspec.convert(own.outcome.details["duel"], DuelResult)
        for own in analyses.values()
        if not own.repeats  # it would have been the same whenever it stopped
    ]
    for row in rows:
        leads = [lead for duel in duels for lead in duel.lead_range(row.bot)]
        if not (row.games and leads):
            continue
        low, high = min(leads), max(leads)
        if len(duels) < len(analyses):
            low, high = min(low, 2 * (row.elo_low - MEAN)), max(high, 2 * (row.elo_high - MEAN))
        if row.bound != "upper":
            row.elo_low = min(round(MEAN + low / 2, 3), row.elo)
        if row.bound != "lower":
            row.elo_high = max(round(MEAN + high / 2, 3), row.elo)
        row.rank_best, row.rank_worst = 1 + (high < 0), 2 - (low > 0)


def _seat_results(tally: Tally) -> list[SeatResult]:
    scores, reaches = (figures.tolist() for figures in tally.distinct.seat_scores())
    return [
        SeatResult(
            seat,
            int(tally.seat_wins[seat]),
            round(score, 6),
            round(max(score - reach, 0.0), 6),
            round(min(score + reach, 1.0), 6),
        )
        for seat, (score, reach) in enumerate(zip(scores, reaches))
        if tally.total_games
    ]
