"""From games to `Standings`, for runs and leagues alike."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from math import hypot

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from arena.config.plugins import SHIPPED
from arena.formats.base import Outcome, Seating
from arena.formats.duel import Duel, DuelResult
from arena.formats.round_robin import Gauntlet, RoundRobin
from arena.games.core import RankBy
from arena.results.analysis import analyse
from arena.results.log import Repeats, Result
from arena.results.manifest import Finding, Manifest, VariantEntry
from arena.results.schedule import Walker
from arena.results.scorebook import LogTally, Scorebook
from arena.results.standings import (
    Analysis,
    Overall,
    Standings,
    StandingsRow,
    Verdict,
)
from arena.results.tally import Counts, Faults, Tally
from arena.stats import MEAN
from arena.submissions.files import LeftOut
from arena.text import some_of


class VariantGames(Struct, frozen=True):
    """What the standings need to know of one variant."""

    bots: Collection[str]
    """Those that play it."""
    count: Callable[[Collection[str]], Counts]
    """Adds up the games at which only the given bots sat."""
    outcome: Outcome
    finished: bool
    probe: Mapping[str, Finding] = {}
    rank_by: RankBy = "wins"


def build_standings(manifest: Manifest, games: Iterable[Result], walk: Walker) -> Standings:
    """Work out a run's standings. Neither the order of `games` nor a repeated one matters.

    Give each as a `RawGame`, so that games which only end alike are not taken for the same.
    """
    ledger = manifest.empty_ledger()
    logs = {variant.name: _VariantLog(variant, manifest) for variant in manifest.variants}
    for game in games:
        if ledger.add(game):
            logs[game.variant].add(game)
    variants = {}
    for entry in manifest.variants:
        walked = walk(entry, ledger)
        variants[entry.name] = VariantGames(
            entry.bots,
            logs[entry.name].count,
            walked.outcome,
            walked.finished,
            entry.probe,
            entry.rank_by,
        )
    del ledger  # the ratings need its memory
    return standings_of(
        manifest.config.name,
        manifest.config.format["use"],
        variants,
        {bot.name: bot.source for bot in manifest.bots},
        closed=manifest.closed,
        adaptive=manifest.adaptive,
        left_out=manifest.left_out,
    )


def standings_of(
    title: str,
    format: str,
    variants: Mapping[str, VariantGames],
    sources: Mapping[str, str],
    *,
    closed: bool = False,
    adaptive: bool = False,
    left_out: Sequence[LeftOut] = (),
) -> Standings:
    """Make every table of a run or a league. `sources` says where each of its bots came from.

    An `adaptive` format has paired the bots by who won, so its tables go by wins too, unless it is
    a duel.
    """
    is_duel = format == Duel.name and all("duel" in v.outcome.details for v in variants.values())
    by_wins = adaptive and not is_duel
    for_points = [name for name, variant in variants.items() if variant.rank_by == "points"]
    finished = all(variant.finished for variant in variants.values())
    analysed = partial(
        analyse,
        sources=sources,
        uneven=not (finished and format == RoundRobin.name),
        closed=closed,
        adaptive=adaptive,
        challengers=_challengers(variants) if finished and format == Gauntlet.name else (),
        by_points=len(for_points) == len(variants) and not by_wins,
    )
    counts = {name: variant.count(variant.bots) for name, variant in variants.items()}
    overall, whole = analysed(list(counts.values()))
    rows, analyses = {}, {}
    for name, variant in variants.items():
        if len(variants) == 1:  # the same fit; what follows is added to a copy
            rows[name], analysis = list(map(replace, overall)), replace(whole, notes=whole.notes[:])
        else:
            by_points = name in for_points and not by_wins
            rows[name], analysis = analysed([counts[name]], by_points=by_points)
        if name in for_points and by_wins:
            analysis.notes.append(_by_wins_note(format, rows[name]))
        _add_variants_own(analysis, variant, counts[name].tally)
        if is_duel:
            _note_duel(rows[name], analysis)
        _defer_to_format(rows[name], analysis, variant.outcome)
        analyses[name] = analysis

    whole.finished = finished
    if is_duel and len(overall) == 2:
        _range_by_duels(overall, whole, analyses)
    if len(variants) == 1:
        [only] = variants.values()
        _defer_to_format(overall, whole, only.outcome)
    elif not whole.points_against and any(analysis.sat_out for analysis in analyses.values()):
        whole.notes.append(
            "A bot is rated on the variants that it played, allowing for whom it met there and "
            "for how much skill tells in each. Sitting one out is neither a win nor a loss."
        )
    mixed = ["Not every variant is ranked by points, so this table goes by wins."]
    mixed *= 0 < len(for_points) < len(variants)
    whole.notes += mixed
    standings = Standings(
        name=title,
        format=format,
        finished=whole.finished,
        games=whole.games,
        variants=rows,
        overall=overall,
        analysis=analyses,
        overall_analysis=whole,
        left_out=list(left_out),
    )
    if 1 < len(bots := set(standings.played_every_variant())) < len(overall):
        among = {name: variant.count(bots) for name, variant in variants.items()}
        standings.overall_ranking = _overall_among(among, analysed, mixed)
    return standings


def _by_wins_note(format: str, rows: Sequence[StandingsRow]) -> str:
    """What to say of a game for points in a format that goes by wins."""
    known = [row for row in rows if row.points is not None]
    best = sorted(known, key=lambda row: -(row.points or 0))
    means = some_of([f"{row.bot} {row.points:z,.2f}" for row in best])
    return (
        f"The format {format} needs a winner, so it goes by games won, and not by the game's "
        "points. A round-robin or a gauntlet ranks by those, and may well give another order."
    ) + f" Mean points here: {means}." * bool(known)


def _challengers(variants: Mapping[str, VariantGames]) -> set[str]:
    """The bots that ran a gauntlet in every variant."""
    each = (set(variant.outcome.details.get("challengers", ())) for variant in variants.values())
    return set.intersection(*each)


class _VariantLog:
    """Collects one variant's games from a run's log, in any order."""

    def __init__(self, variant: VariantEntry, manifest: Manifest) -> None:
        self._adaptive, no_chance = manifest.adaptive, _has_no_chance(variant)
        self._shared = not (manifest.dealing_version > 1 or manifest.adaptive or no_chance)
        self._book = Scorebook(sorted(variant.bots), variant.seats)
        self._repeats = Repeats(no_chance, variant.match)
        self._match = variant.match
        self._forfeits = Counter[tuple[Seating, int, str]]()
        """By the game's seating, the seat at fault, and the kind of fault."""

    def add(self, game: Result) -> None:
        self._repeats.add(game)
        self._book.add(game.deal // self._match, game.bots, game.places, game.points)
        for fault in game.faults:
            self._forfeits[game.bots, fault.seat, fault.kind] += 1

    def count(self, bots: Collection[str]) -> Counts:
        are_among = set(bots).issuperset
        among = [bot for bot in self._book.bots if bot in bots]

        def tally_of(once: Collection[Seating]) -> Tally:
            blocks = partial(self._book.blocks, among, once)
            return LogTally(among, self._book.seats, blocks, self._match, self._shared)

        tally = tally_of(())
        if repeated := list(filter(are_among, self._repeats.seatings())):
            tally.count_once(repeated, tally_of(repeated), keep_weights=not self._adaptive)
        faults: Faults = defaultdict(Counter)
        for (seating, seat, kind), games in self._forfeits.items():
            if are_among(seating):
                faults[seating[seat]][kind] += games
        return Counts(tally, faults)


def _has_no_chance(variant: VariantEntry) -> bool:
    """Whether nothing is shuffled. Only shipped rules are asked, so no plugin is needed."""
    for game in () if variant.rules_class else SHIPPED.supplied("arena_games"):
        if (game.game, game.version) == (variant.game, variant.rules_version):
            with suppress(msgspec.ValidationError):
                return not msgspec.convert(variant.rules, game).shuffles
    return False


def _add_variants_own(analysis: Analysis, variant: VariantGames, tally: Tally) -> None:
    """Fill in what only a single variant's table has."""
    analysis.finished, analysis.outcome = variant.finished, variant.outcome
    analysis.seats = tally.seat_results()
    if tally.match > 1:
        analysis.notes.append(
            f"Played in matches of {tally.match:,} games, through which a bot can learn. "
            "So the ranges go by whole matches."
        )
    if analysis.sat_out:
        analysis.notes.append(f"Sitting this variant out: {some_of(analysis.sat_out)}.")
    findings = sorted(variant.probe.items())
    analysis.retired = {bot: found.retired for bot, found in findings if found.retired}
    if tally.match == 1:  # in a match every bot plays so, and may keep notes
        analysis.one_by_one = {bot: found.one_by_one for bot, found in findings if found.one_by_one}


def _overall_among(
    counts: Mapping[str, Counts],
    analysed: Callable[[list[Counts]], tuple[list[StandingsRow], Analysis]],
    notes: list[str],
) -> Overall | str:
    """Rank the bots that played every variant, on their games with each other; or say why not."""
    for name, (tally, _) in counts.items():
        if not tally.games.all():
            return (
                f"There is no overall ranking: {len(tally.games)} bots have played every variant, "
                f"but in {name} they have too few games among themselves."
            )
    rows, analysis = analysed(list(counts.values()))
    analysis.notes += notes
    analysis.notes.append(
        f"This table has the {len(rows)} bots that played every variant, rated on their games "
        f"with each other. It leaves out {some_of(analysis.sat_out)}."
    )
    return Overall(rows, analysis)


def _defer_to_format(rows: list[StandingsRow], analysis: Analysis, outcome: Outcome) -> None:
    """Let the format's own verdict and places stand in for those of the ratings."""
    if outcome.verdict:
        analysis.verdicts = [Verdict(1, outcome.verdict)]
    if places := outcome.places:
        for row in rows:
            row.place = places.get(row.bot, len(places) + 1)
        rows.sort(key=lambda row: row.place)


def _note_duel(rows: list[StandingsRow], analysis: Analysis) -> None:
    """Put the duel's own range in the rows, or withdraw its verdict if it rests on one deal."""
    outcome = analysis.outcome
    result = msgspec.convert(outcome.details["duel"], DuelResult)
    if analysis.repeats and result.lead is None:  # points that repeat are known exactly
        result.withdraw()
        result.tell(outcome)
    _range_by_duels(rows, analysis, {"": analysis})


def _range_by_duels(
    rows: list[StandingsRow], whole: Analysis, analyses: Mapping[str, Analysis]
) -> None:
    """Give the rows the duels' own range, since the usual one is for a fixed number of deals.

    A lead over several variants lies within the widest of their ranges.
    """
    whole.verdicts = [
        Verdict(1, " ".join(f"{name}: {own.outcome.verdict}" for name, own in analyses.items()))
    ]
    duels = [msgspec.convert(own.outcome.details["duel"], DuelResult) for own in analyses.values()]
    # One that only repeated its games would have been the same whenever it stopped.
    varied = [duel for duel, own in zip(duels, analyses.values()) if not own.repeats]
    for row in (row for row in rows if row.games):
        if leads := [lead for duel in varied for lead in duel.lead_range(row.bot)]:
            if len(varied) < len(duels):
                leads += [2 * (row.elo_low - MEAN), 2 * (row.elo_high - MEAN)]
            if row.bound != "upper":
                row.elo_low = min(round(MEAN + min(leads) / 2, 3), row.elo)
            if row.bound != "lower":
                row.elo_high = max(round(MEAN + max(leads) / 2, 3), row.elo)
        if row.rank_by == "points":
            leads = [lead for duel in duels for lead in duel.lead_range(row.bot, by_points=True)]
            # Half of the lead is each bot's, beside the luck of what they make together.
            mean = row.merit.value
            reach = hypot(row.merit.high - mean, (max(leads) - min(leads)) / 4)
            row.points_low, row.points_high = round(mean - reach, 9), round(mean + reach, 9)
        if leads:
            row.rank_best, row.rank_worst = 1 + (max(leads) < 0), 2 - (min(leads) > 0)
