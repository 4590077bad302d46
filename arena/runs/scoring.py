"""From a run's games to its standings, in one pass."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from functools import partial

import msgspec
from msgspec.structs import replace

from arena.formats.base import Format, Outcome, Seating
from arena.formats.duel import Duel, DuelResult
from arena.names import alphabetical, some_of
from arena.plugins.origin import SHIPPED
from arena.ratings.scale import MEAN
from arena.ratings.scorebook import Scorebook
from arena.ratings.tally import Tally
from arena.runs.analysis import analyse
from arena.runs.ledger import empty_ledger
from arena.runs.lines import Result
from arena.runs.manifest import Manifest, VariantEntry
from arena.runs.repeats import Repeats
from arena.runs.schedule import Walk, walk
from arena.runs.standings import Analysis, Faults, Overall, Row, SeatResult, Standings, Verdict

FaultAtTable = tuple[tuple[str, ...], int, str]
"""A game's seating, the seat at fault, and the kind of fault."""


def build_standings(
    manifest: Manifest,
    games: Iterable[Result],
    format: Format | None,
    note: str = "",
    finished: bool = True,
    *,
    closed: bool = False,
) -> Standings:
    """Neither the order of `games` nor a repeated one makes a difference. Give each
    as a `RawGame`, so that games which only end alike are not taken for the same.

    Without a `format` to tell them, `note` and `finished` stand for its outcome. A `closed`
    contest, such as a league's final, is given no advice to play more deals.
    """
    adaptive = format.adaptive if format else manifest.adaptive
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
    unscheduled = Walk(Outcome(notes=[note] if note else []), missing=not finished)
    walked = {
        v.name: walk(manifest, v, format, ledger) if format else unscheduled
        for v in manifest.variants
    }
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
        if isinstance(format, Duel):
            _note_duel(rows[name], analysis)
        _defer_to_format(rows[name], analysis, analysis.outcome)
        analyses[name] = analysis

    whole.finished = all(analysis.finished for analysis in analyses.values())
    whole.sat_out = sorted(set(sources).difference(row.bot for row in overall), key=alphabetical)
    if isinstance(format, Duel) and len(overall) == 2:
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
