"""A run's standings, worked out from its log. `Standings` is the shape of standings.json."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from msgspec import Struct, field
from msgspec.structs import replace

from arena.formats.base import Outcome
from arena.runs.folder import RunFolder
from arena.runs.ledger import FreshLedger
from arena.runs.manifest import LeftOut

if TYPE_CHECKING:
    from arena.ratings.tally import Tally


class Row(Struct):
    bot: str
    source: str
    games: int
    wins: int
    """First place alone."""
    draws: int
    """First place shared."""
    losses: int
    faults: int
    score: float
    """The share of opponents outplaced, a tie counting half."""
    elo: float
    elo_low: float
    elo_high: float
    rank_best: int
    rank_worst: int
    place: int = 1
    """By the format's own rules if it has them, else by rating within the group."""
    group: int = 1
    """Groups never met, so their ratings cannot be compared. 0 is for bots with no games."""
    bound: Literal["lower", "upper"] | None = None
    """After a perfect score `elo` is only a lower bound, and after a score of 0 an upper one."""

    @property
    def is_broken(self) -> bool:
        """Whether it forfeited every game, but for the odd one that ended before it could."""
        return self.faults > 0.99 * self.games


class Meeting(Struct, gc=False):
    games: int
    score: float


class SeatResult(Struct):
    seat: int
    wins: int
    score: float
    score_low: float
    score_high: float


class Race(Struct):
    """Two neighbours that cannot be told apart yet."""

    bots: tuple[str, str]
    more_deals: int | None
    """About how many would settle it if the gap held. None if they are as good as level."""


class Verdict(Struct):
    group: int
    sentence: str
    leader: str | None = None
    """The bot whose rating is clearly the best."""
    race: Race | None = None


class Analysis(Struct):
    """What stands beside one table of rows.

    The `details` of `outcome` hold, for an `elo` ladder, each bot's rating under the classic
    update after so many deals of the whole ladder, from 0 on, at up to 101 points:

        "course": {"deals": [0, 40, ...], "ratings": {BOT: [1500.0, 1512.3, ...]}}

    and for a knockout its rounds so far, each with its matches from the top of the draw down.
    The winners of matches 2n and 2n + 1 meet in match n of the next round:

        "bracket": [{"name": "Semi-finals", "matches": [
            {"bots": [A, B], "seeds": [1, 4], "points": [103.5, 96.5], "deals": 100,
             "winner": A, "decided_by": "points"}]}]

    `decided_by` is "points", "extra deals", "seed" or "bye". A bye has one bot and one seed.
    `points` is empty for a bye, and while a match is on, when `winner` and `decided_by` are null.
    """

    games: int
    deals: int
    verdicts: list[Verdict]
    """One for each group."""
    crosstable: dict[str, dict[str, Meeting]]
    """Each bot's record against each that it met."""
    cycles: list[tuple[str, str, str]]
    """Each clearly beats the next, and the last the first."""
    faults: dict[str, dict[str, int]]
    """By bot and kind."""
    seats: list[SeatResult] = []
    sat_out: list[str] = []
    retired: dict[str, str] = {}
    one_by_one: dict[str, str] = {}
    notes: list[str] = []
    """Sentences on how to read the table: bounds, groups, cycles and who sat out."""
    finished: bool = True
    outcome: Outcome = field(default_factory=Outcome)

    @property
    def verdict(self) -> str:
        return " ".join(verdict.sentence for verdict in self.verdicts)


class Standings(Struct):
    name: str
    format: str
    finished: bool
    games: int
    variants: dict[str, list[Row]]
    """Best first. Where the rating decides, group by group."""
    overall: list[Row]
    analysis: dict[str, Analysis]
    """By variant."""
    overall_analysis: Analysis
    left_out: list[LeftOut]


Faults = defaultdict[str, Counter[str]]


def build_standings(folder: RunFolder) -> Standings:
    """Read the log once. The order of its lines, and any repeated line, make no difference."""
    from arena.ratings.scorebook import Scorebook
    from arena.ratings.tally import Tally
    from arena.runs.analysis import analyse
    from arena.runs.schedule import new_ledger, outcomes

    manifest = folder.manifest
    ledger = new_ledger(folder)
    books = {v.name: Scorebook(sorted(v.bots), v.seats) for v in manifest.variants}
    faults: dict[str, Faults] = {name: defaultdict(Counter) for name in books}
    for game in folder.results():
        if ledger.add(game):
            books[game.variant].add(game.deal, game.bots, game.places)
            for fault in game.faults:
                faults[game.variant][game.bots[fault.seat]][fault.kind] += 1
    progress = outcomes(folder, ledger)
    adaptive = isinstance(ledger, FreshLedger)
    del ledger

    sources = {bot.name: bot.source for bot in manifest.bots}
    tallies = {name: Tally(book) for name, book in books.items()}
    overall, whole = analyse(list(tallies.values()), list(faults.values()), sources, adaptive)
    rows, analyses = {}, {}
    for variant in manifest.variants:
        name = variant.name
        if len(tallies) == 1:  # the same fit; what follows is added to a copy
            rows[name], analysis = list(map(replace, overall)), replace(whole, notes=whole.notes[:])
        else:
            rows[name], analysis = analyse([tallies[name]], [faults[name]], sources, adaptive)
        analysis.finished, analysis.outcome = progress[name].finished, progress[name].outcome
        analysis.seats = _seat_results(tallies[name])
        analysis.sat_out = sorted(set(sources) - set(variant.bots))
        if analysis.sat_out:
            analysis.notes.append(f"Sitting this variant out: {', '.join(analysis.sat_out)}.")
        findings = sorted(variant.probe.items())
        analysis.retired = {bot: found.retired for bot, found in findings if found.retired}
        analysis.one_by_one = {bot: found.one_by_one for bot, found in findings if found.one_by_one}
        _defer_to_format(rows[name], analysis, analysis.outcome)
        analyses[name] = analysis

    whole.finished = all(analysis.finished for analysis in analyses.values())
    whole.sat_out = sorted(set(sources).difference(row.bot for row in overall))
    if len(rows) == 1:
        [only] = analyses.values()
        _defer_to_format(overall, whole, only.outcome)
    elif any(analysis.sat_out for analysis in analyses.values()):
        whole.notes.append(
            "A bot is rated on the variants that it played, allowing for whom it met there and "
            "for how much skill tells in each. Sitting one out is neither a win nor a loss."
        )
    return Standings(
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


def groups_of(rows: Sequence[Row]) -> list[list[Row]]:
    """The rows of each group, in order. Bots with no games come last."""
    numbers = sorted({row.group for row in rows}, key=lambda number: (not number, number))
    return [[row for row in rows if row.group == number] for number in numbers]


def _defer_to_format(rows: list[Row], analysis: Analysis, outcome: Outcome) -> None:
    if outcome.verdict:
        analysis.verdicts = [Verdict(1, outcome.verdict)]
    if places := outcome.places:
        for row in rows:
            row.place = places.get(row.bot, len(places) + 1)
        rows.sort(key=lambda row: row.place)


def _seat_results(tally: "Tally") -> list[SeatResult]:
    scores, reaches = (figures.tolist() for figures in tally.seat_scores())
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
