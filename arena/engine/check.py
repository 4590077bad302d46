"""The submission check: does a bot load, keep the rules and the limits, and repeat itself?"""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct, structs

from arena.clock import BY_THE_CLOCK
from arena.config.catalog import Catalog, Listing
from arena.config.plan import variant_from
from arena.config.plugins import Entrant, Variant, unset_options
from arena.engine.admission import look_alikes
from arena.engine.notes import KEEPS_NOTES
from arena.engine.probe import Dummy, same_play
from arena.engine.runner import Runner
from arena.engine.seats import Guest
from arena.engine.workers import Chunk, PlayedChunk, Probed
from arena.errors import Warn, ignore_warning, unknown
from arena.results.log import Fault
from arena.stats import score
from arena.submissions.files import DropIn, Unusable, as_text
from arena.text import count, keyword

DEALS = 20
_SEED = "check"
_REPEATED_DEALS = 6
_CLOCK_SECONDS = 5.0
"""A bot that goes by the clock gets the deals that fit in this time, and at least one."""


class VariantCheck(Struct):
    """How a bot did in one variant."""

    variant: str
    games: int = 0
    score: float | None = None
    """Against `random`, a draw counting half."""
    points: float | None = None
    """Its mean in those games, if the variant is ranked by points."""
    move_seconds: float = 0.0
    slowest_move_seconds: float = 0.0
    faults: list[Fault] = []
    repeats: bool | None = None
    """Whether one seed gives the same moves twice; None if it could not be tried."""
    leaks: bool | None = None
    """Whether its moves depend on its other games, so that it is loaded afresh for each."""
    one_by_one: str = ""
    by_the_clock: bool = False
    """Whether it searches until its time is up, so that its games need not repeat."""
    asks_the_time: bool = False


class BotCheck(Struct):
    """The verdict on one bot."""

    bot: str
    source: str
    passed: bool = False
    problems: list[str] = []
    variants: list[VariantCheck] = []
    output: str = ""
    """The first of what it printed."""


def check_all(
    runner: Runner,
    catalog: Catalog,
    listings: Sequence[Listing | Entrant],
    variants: Sequence[Variant],
    deals: int,
    config: Path | None = None,
    warn: Warn = ignore_warning,
    params: Mapping[str, Any] | None = None,
    match: int | None = None,
) -> Iterator[BotCheck]:
    """Check each bot. With no `variants`, it is tried in the first of each game that it plays."""
    whole = [name for name, v in catalog.variants.items() if not unset_options(v.game, v.options)]
    candidates = list(variants) or [variant_from(catalog, name) for name in whole]
    candidates = [structs.replace(v, match=match or v.match) for v in candidates]
    handed_in = []
    for listing in listings:
        check = BotCheck(listing.name, listing.source)
        try:
            entrant = (
                listing.enter(params=params, without=config, warn=warn)
                if isinstance(listing, Listing)
                else listing
            )
            found = runner.describe(entrant, candidates)
            if found.cause:
                raise Unusable(found.cause)
        except Unusable as cause:
            check.problems.append(f"it did not load: {cause}")
        else:
            if isinstance(listing, Listing) and listing.folder:
                handed_in.append(entrant)
            played = [variant for variant in candidates if variant.name in found.results]
            check.problems += _declaration_problems(catalog, found, played)
            for variant in played if variants else _one_of_each_game(played):
                _check_variant(check, runner, entrant, variant, deals)
            if isinstance(listing, Listing) and isinstance(entrant.code, DropIn):
                _show_real_paths(check, entrant.code)
        check.passed = not check.problems
        yield check
    for remark in look_alikes(runner, handed_in, candidates):
        warn(remark)


def _show_real_paths(check: BotCheck, code: DropIn) -> None:
    """Give the tracebacks and warnings of a bot on this machine paths that an editor can open."""

    def path_of(found: re.Match[str]) -> str:
        if not code.home or found[0] not in code.files:
            return found[0]
        path = Path(os.fsdecode(code.home), found[0])
        return as_text(path.relative_to(here) if path.is_relative_to(here) else path)

    here = Path.cwd()
    places = re.compile(r'(?<=File ").*(?=", line \d)|^.*?\.py(?=:\d+: )', re.M)
    check.output = places.sub(path_of, check.output)
    for result in check.variants:
        result.faults = [
            structs.replace(f, output=places.sub(path_of, f.output)) for f in result.faults
        ]


def _declaration_problems(catalog: Catalog, bot: Probed, played: list[Variant]) -> list[str]:
    games = {keyword(named.game.game) for named in catalog.variants.values()}
    problems = [
        f"games: {unknown('game', g, games)}" for g in bot.games or () if keyword(g) not in games
    ]
    return problems or ([] if played else ["it plays none of the variants tried"])


def _one_of_each_game(variants: list[Variant]) -> list[Variant]:
    first: dict[str, Variant] = {}
    for variant in [v for v in variants if v.rules.has_choices] or variants:
        first.setdefault(variant.game, variant)
    return list(first.values())


def _check_variant(
    check: BotCheck, runner: Runner, entrant: Entrant, variant: Variant, deals: int
) -> None:
    probed = runner.probe([entrant], [variant])[entrant.name]
    if variant.name not in probed.results:
        check.problems.append(f"it did not load a second time: {probed.cause}")
        return
    trial = probed.results[variant.name]
    result = VariantCheck(variant.name, one_by_one=trial.finding.one_by_one)
    check.variants.append(result)
    if trial.finding.retired:
        deals = 1  # enough to show the fault
    elif trial.asks_the_time or trial.finding.one_by_one == BY_THE_CLOCK:
        deal_seconds = max(trial.game_seconds * variant.rules.seats, 1e-6)
        deals = min(deals, max(1, int(_CLOCK_SECONDS / deal_seconds)))

    def play(numbers: Sequence[int], seat: int = 0) -> PlayedChunk:
        seats = variant.rules.seats
        players: list[Entrant | Guest] = [entrant, *[Guest("random", Dummy)] * (seats - 1)]
        by_rotation = [numbers if turn == -seat % seats else () for turn in range(seats)]
        findings = {entrant.name: structs.replace(trial.finding, retired="")}
        chunk = Chunk(variant, players, _SEED, by_rotation, one_by_one=True, findings=findings)
        [played] = runner.play([chunk])
        return played

    by_seat = [play(range(deals), seat) for seat in range(variant.rules.seats)]
    seated = [(seat, game) for seat, played in enumerate(by_seat) for game in played.games()]
    games = [game for _, game in seated]
    usage = [played.seats[seat].usage for seat, played in enumerate(by_seat)]
    moves = sum(played.seats[seat].moves for seat, played in enumerate(by_seat))
    result.games = len(games)
    result.score = sum(score(game.places, seat) for seat, game in seated) / len(games)
    if variant.rank_by == "points":
        result.points = sum(game.points[seat] for seat, game in seated) / len(games)
    result.move_seconds = sum(used.seconds for used in usage) / max(moves, 1)
    result.slowest_move_seconds = max(used.slowest for used in usage)
    result.faults = [fault for game in games for fault in game.faults]
    check.output = check.output or usage[0].output

    for fault in {(fault.kind, fault.where): fault for fault in result.faults[::-1]}.values():
        alike = sum((f.kind, f.where) == (fault.kind, fault.where) for f in result.faults)
        code = f": {fault.code}" if fault.code else ""
        check.problems.append(f"{variant.name}: forfeited {count(alike, 'game')}. {fault}{code}")
    if trial.finding.retired:
        if not result.faults:
            check.problems.append(f"{variant.name}: {trial.finding.retired}")
        return
    first, may_vary = by_seat[0].games(), trial.may_go_by_the_clock
    is_known = trial.asks_the_time and trial.finding.one_by_one == BY_THE_CLOCK
    again = range(min(len(first), _REPEATED_DEALS))
    result.repeats = not is_known and same_play(first, play(again).games())
    result.by_the_clock = may_vary and not result.repeats
    result.asks_the_time = trial.asks_the_time
    if result.repeats:
        if any(used.keeps_notes for used in usage):
            result.one_by_one = KEEPS_NOTES
        result.leaks = result.one_by_one == KEEPS_NOTES
    elif not result.by_the_clock:
        check.problems.append(
            f"{variant.name}: one seed gave two different games; take all chance from self.rng, "
            "and for the time ask self.move_seconds_left()"
        )
