"""The submission check: does a bot load, keep the rules and the limits, and repeat itself?"""

import inspect
import warnings
from collections.abc import Iterator, Sequence
from os import PathLike, fspath
from pathlib import Path

from arena.bot import Bot, Limits
from arena.config.entries import find_bots
from arena.config.flags import variant_from
from arena.errors import unknown
from arena.isolation.loading import Description
from arena.plugins.catalog import Catalog
from arena.plugins.entrant import Entrant, Packaged
from arena.plugins.listing import Listing
from arena.plugins.origin import Variant, bot_name
from arena.ratings.scale import score
from arena.referee.probe import against_dummies, probe, same_play
from arena.referee.referee import Played, Referee, choose_isolation
from arena.reports.checks import BotCheck, VariantCheck
from arena.submissions.reading import Unusable
from arena.text import count, keyword

DEALS = 20
_SEED = "check"
_REPEATED_DEALS = 6


def check_bot(
    bot: type[Bot] | str | PathLike[str],
    *,
    variants: Sequence[str] | None = None,
    deals: int = DEALS,
    limits: Limits | None = None,
    isolation: str | None = None,
) -> list[BotCheck]:
    """`arena check` for a test: raises AssertionError, with the causes, unless all is well.

    `bot` is a class, a name, or the path of a submission or of a folder of them.
    """
    catalog = Catalog()
    listings = _listings(catalog, bot)
    names = [variants] if isinstance(variants, str) else variants or ()
    chosen = [variant_from(catalog, name) for name in names]
    with Referee(choose_isolation(isolation, warnings.warn), limits) as referee:
        checks = list(check_all(referee, catalog, listings, chosen, deals))
    if problems := [f"{check.bot}: {problem}" for check in checks for problem in check.problems]:
        raise AssertionError("\n".join(problems))
    if not checks:
        raise AssertionError(f"{bot} holds no bot")
    return checks


def _listings(catalog: Catalog, bot: type[Bot] | str | PathLike[str]) -> list[Listing]:
    if isinstance(bot, type):
        listing = catalog.bots.get(bot_name(bot))
        package = bot.__module__.partition(".")[0]
        if (
            listing
            and isinstance(listing.code, Packaged)
            and listing.code.origin.package == package
        ):
            return [listing]
        file = Path(inspect.getfile(bot))
        bot = file.parent if file.name == "bot.py" else file
    return find_bots(catalog, fspath(bot), Path.cwd())[0]


def check_all(
    referee: Referee,
    catalog: Catalog,
    listings: Sequence[Listing],
    variants: Sequence[Variant],
    deals: int,
) -> Iterator[BotCheck]:
    """With no `variants`, a bot is tried in the first variant of each game that it plays."""
    candidates = list(variants) or [variant_from(catalog, name) for name in catalog.variants]
    for listing in listings:
        check = BotCheck(listing.name, listing.source)
        try:
            entrant = listing.enter()
            description = referee.describe(entrant, candidates)
        except Unusable as cause:
            check.problems.append(f"it did not load: {cause}")
        else:
            played = [variant for variant, plays in zip(candidates, description.plays) if plays]
            check.problems += _declaration_problems(catalog, description, played)
            for variant in played if variants else _one_of_each_game(played):
                _check_variant(check, referee, entrant, variant, deals)
        check.passed = not check.problems
        yield check


def _declaration_problems(catalog: Catalog, bot: Description, played: list[Variant]) -> list[str]:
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
    check: BotCheck, referee: Referee, entrant: Entrant, variant: Variant, deals: int
) -> None:
    trial = probe(referee, entrant, variant)
    result = VariantCheck(variant.name, one_by_one=trial.finding.one_by_one)
    check.variants.append(result)
    if trial.finding.retired:
        deals = 1  # enough to show the fault

    def play(numbers: Sequence[int], seat: int = 0) -> Played:
        return against_dummies(
            referee, entrant, variant, numbers, seat=seat, one_by_one=True, seed=_SEED
        )

    by_seat = [play(range(deals), seat) for seat in range(variant.rules.seats)]
    games = [game for played in by_seat for game in played.games]
    usage = [played.usage[seat] for seat, played in enumerate(by_seat)]
    moves = sum(len(game.moves[game.rotation]) for game in games if game.moves)
    result.games = len(games)
    result.score = sum(score(game.places, game.rotation) for game in games) / len(games)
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
    again = range(min(deals, _REPEATED_DEALS))
    result.repeats = same_play(by_seat[0].games, play(again).games)
    if not result.repeats:
        check.problems.append(
            f"{variant.name}: one seed gave two different games; take all chance from self.rng, "
            "and do not read the clock"
        )
        return
    result.leaks = not same_play(by_seat[0].games, play(again[::-1]).games)
    if result.leaks:
        check.problems.append(
            f"{variant.name}: its moves depend on the games that it played before; "
            "keep a game's notes on self, set in __init__"
        )
