"""Whether the games of an earlier run can stand as part of this one."""

from itertools import islice

from arena.config.plan import Plan
from arena.errors import InputError
from arena.formats.base import Format
from arena.plugins import trust
from arena.plugins.origin import SHIPPED
from arena.runs.ledger import Ledger, empty_ledger
from arena.runs.lines import Game, Result
from arena.runs.manifest import Manifest, RunConfig
from arena.runs.run import Run
from arena.runs.schedule import hole_in_log, walk
from arena.runs.verify import game_problem
from arena.text import listed

_SAMPLE = 200


def isolation_for(plan: Plan, earlier: Manifest | None) -> str | None:
    """What the user has asked for, now or when she began this run.

    A run folder may come from anyone, so its own word never takes a bot out of the sandbox.
    """
    if plan.isolation or earlier is None:
        return plan.isolation
    was = earlier.isolation
    harmless = was == "sandbox" or all(bot.trusted for bot in plan.entrants)
    return was if harmless or trust.was_asked(was, _marks(plan, earlier)) else None


def remember_isolation(plan: Plan, manifest: Manifest) -> None:
    """Let the run be resumed without asking again, while no stranger's code is new."""
    if plan.isolation in ("process", "none"):
        trust.remember_asked(plan.isolation, _marks(plan, manifest))


def _marks(plan: Plan, manifest: Manifest) -> list[str]:
    handed_in = sorted(bot.hash for bot in plan.entrants if bot.is_handed_in)
    return [manifest.started, manifest.seed, *handed_in]


def carry_over(earlier: Run, manifest: Manifest, plan: Plan) -> Ledger:
    """The games that still count under `manifest`. Raises InputError if it cannot be merged."""
    format, was_in = plan.format, earlier.manifest.isolation
    if was_in != manifest.isolation:
        raise InputError(
            f"{earlier.path} cannot be resumed: isolation was {was_in} and is now "
            f"{manifest.isolation}. Start a new run, or ask for --isolation {was_in}"
            + ("" if was_in == "sandbox" else " if you trust every bot with all your files")
        )
    if reason := _conflict(earlier.manifest, manifest, format) or _edited_rules(earlier, plan):
        raise _refusal(earlier, reason)
    ledger = empty_ledger(format.adaptive)
    for _, result in Run(earlier.path, manifest=manifest).counted(Result):
        ledger.add(result)
    scheduled = sum(walk(manifest, v, format, ledger).found for v in manifest.variants)
    if scheduled < ledger.size:
        was, now = earlier.manifest.config, manifest.config
        if (was.deals, was.format) == (now.deals, now.format) and (
            hole := hole_in_log(manifest, format, ledger)
        ):
            raise InputError(f"{earlier.path} cannot be resumed: {hole}")
        cause = _why_rescheduled(was, now)
        raise _refusal(earlier, f"{cause}, so {ledger.size - scheduled:,} games would be dropped")
    return ledger


def _why_rescheduled(old: RunConfig, new: RunConfig) -> str:
    if new.deals < old.deals:
        return f"deals went down from {old.deals} to {new.deals}"
    for option, was in old.format.items():
        if was != (now := new.format.get(option)):
            return f"{option} was {was} and is now {now}, which changes the pairings"
    if old.bots == new.bots:
        if old.deals == new.deals:
            return "the format does not schedule some of the games in the log"
        return f"deals was {old.deals} and is now {new.deals}, which changes the pairings"
    return "there are more tables than max_tables, and other bots give another sample of them"


def _edited_rules(earlier: Run, plan: Plan) -> str:
    """A plugin's code can change while its `version` does not, so some old games are replayed."""
    for variant in plan.variants:
        if variant.origin != SHIPPED:
            games = (game for _, game in earlier.counted(Game) if game.variant == variant.name)
            for game in islice(games, _SAMPLE):
                if problem := game_problem(game, earlier.manifest, variant.rules):
                    return f"the rules of {variant.name} have changed (game {game.id}: {problem})"
    return ""


def _refusal(earlier: Run, reason: str) -> InputError:
    return InputError(
        f"{earlier.path} cannot be resumed: {reason}. Undo that change, or start a new run"
    )


def _conflict(old: Manifest, new: Manifest, format: Format) -> str:
    settings = {
        "the seed": (old.seed, new.seed),
        "the format": (old.config.format.get("use"), format.name),
        "log": (old.config.log, new.config.log),
        **{key: (value, new.config.limits.get(key)) for key, value in old.config.limits.items()},
    }
    variants = {variant.name: variant for variant in new.variants}
    for was in old.variants:
        if (now := variants.get(was.name)) is None:
            return f"the variant {was.name} is no longer in the config"
        settings[f"the game of {was.name}"] = was.game, now.game
        settings[f"the version of the rules of {was.name}"] = was.rules_version, now.rules_version
        for option, value in was.rules.items():
            settings[f"in the rules of {was.name}, {option}"] = value, now.rules.get(option)
        if format.adaptive and was.bots != now.bots:
            return f"{format.name} pairs bots by their results, and the bots of {was.name} differ"
    for what, (before, after) in settings.items():
        if before != after:
            return f"{what} was {before} and is now {after}"
    hashes = {bot.name: bot.hash for bot in old.bots}
    for bot in new.bots if format.adaptive else ():
        if hashes.get(bot.name, bot.hash) != bot.hash:
            return f"{format.name} pairs bots by their results, and {bot.name} has changed"
    return ""


def changes(old: Manifest, new: Manifest) -> list[str]:
    """The bots whose earlier games no longer count."""
    hashes = {bot.name: bot.hash for bot in new.bots}
    return [
        f"{bot.name} {'has changed' if bot.name in hashes else 'is no longer entered'}, "
        "so its earlier games no longer count"
        for bot in old.bots
        if hashes.get(bot.name) != bot.hash
    ]


def known_deals(earlier: Run, new: Manifest, plan: Plan) -> list[str]:
    """A warning if a submission is about to play shuffled deals that others have played."""
    before = {(bot.name, bot.hash) for bot in earlier.manifest.bots}
    late = {
        bot.name for bot in plan.entrants if not bot.trusted and (bot.name, bot.hash) not in before
    }
    played = {variant.name for variant in earlier.manifest.variants}
    exposed = {
        v.name: bots
        for v in plan.variants
        if v.rules.shuffles and v.name in played
        if (bots := late.intersection(new.variant(v.name).bots))
    }
    if not exposed or next(earlier.lines(Result), None) is None:
        return []
    return [
        f"{listed(sorted(set().union(*exposed.values())))} will play the same deals of "
        f"{listed(list(exposed))} as the others did. If a report or a replay of this run has been "
        "shared, its cards are known; start a new run instead"
    ]
