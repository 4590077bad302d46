"""Resuming a run: knowing its entrants again, and which of its games still count."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

from msgspec import structs

from arena.config import trust
from arena.config.plan import Plan
from arena.config.plugins import SHIPPED, Packaged
from arena.errors import InputError
from arena.formats.base import Format
from arena.formats.knockout import Knockout
from arena.formats.round_robin import Gauntlet
from arena.results.folder import STANDINGS, games_to_keep
from arena.results.log import Game, Ledger
from arena.results.manifest import Manifest, RunConfig
from arena.results.run import Run
from arena.results.schedule import hole_in_log, walk
from arena.results.verify import game_problem
from arena.sandbox.choice import CONFINED
from arena.submissions.folders import unused_name
from arena.submissions.people import same_by_id
from arena.version import __version__

_SAMPLE = 200
"""How many old games are replayed, to see whether a plugin's rules are as they were."""


def require_resumable(run: Run, way_on: str = "start a new run") -> None:
    """Refuse a run that another release left unfinished, as this one may play it differently."""
    release = run.manifest.arena_version
    if release != __version__ and not (run.path / STANDINGS).exists():
        raise InputError(
            f"{run.path} was left unfinished by release {release}, and this is {__version__}: "
            f"finish it with that release, or {way_on}"
        )


def as_begun(plan: Plan, earlier: Manifest) -> Plan:
    """`plan`, with each entrant under the name that it has in the run, and so with its games."""
    ids = plan.ids()
    names = same_by_id(ids, earlier.ids)
    kept = set(names.values())
    for newcomer in [name for name in ids if name in kept and name not in names]:
        names[newcomer] = unused_name(newcomer, {*ids, *earlier.ids, *names.values()})
    if changed := {name: then for name, then in names.items() if name != then}:
        plan = _renamed(plan, changed, earlier)
    return _without_latecomers(plan, earlier) if plan.format.adaptive else plan


def isolation_for(plan: Plan, earlier: Manifest | None) -> str | None:
    """What the user has asked for, now or when she began this run.

    A run folder may come from anyone, so its own word never takes a bot out of the sandbox.
    """
    if plan.isolation or earlier is None:
        return plan.isolation
    was = earlier.isolation
    harmless = was in CONFINED or all(bot.trusted for bot in plan.entrants)
    return was if harmless or trust.was_asked(was, _marks(plan, earlier)) else None


def remember_isolation(plan: Plan, manifest: Manifest) -> None:
    """Let the run be resumed without asking again, while no stranger's code is new."""
    if plan.isolation in ("process", "none"):
        trust.remember_asked(plan.isolation, _marks(plan, manifest))


def carry_over(earlier: Run, manifest: Manifest, plan: Plan) -> Ledger:
    """The games that still count under `manifest`. Raises InputError if it cannot be merged."""
    format, was_in = plan.format, earlier.manifest.isolation
    if was_in != manifest.isolation:
        raise InputError(
            f"{earlier.path} cannot be resumed: isolation was {was_in} and is now "
            f"{manifest.isolation}. Start a new run, or ask for --isolation {was_in}"
            + ("" if was_in in CONFINED else " if you trust every bot with all your files")
        )
    if reason := (
        _conflict(earlier.manifest, manifest, format)
        or _swapped_bot(earlier.manifest, plan)
        or _edited_rules(earlier, plan)
    ):
        raise _refusal(earlier, reason)
    ledger = manifest.empty_ledger()
    counts = Run(earlier.path, manifest=manifest).counts
    for result in filter(counts, games_to_keep(earlier.path, manifest)):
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


def changes(old: Manifest, new: Manifest) -> list[str]:
    """A sentence for each bot whose earlier games no longer count."""
    hashes = {bot.name: bot.hash for bot in new.bots}
    return [
        f"{bot.name} {'has changed' if bot.name in hashes else 'is no longer entered'}, "
        "so its earlier games no longer count"
        for bot in old.bots
        if hashes.get(bot.name) != bot.hash
    ]


def continuing(old: Manifest, new: Manifest, plan: Plan) -> Manifest:
    """`new`, with what it takes to deal the run's earlier games as `old` did."""
    hashes = {bot.name: bot.hash for bot in old.bots}
    shuffled = {variant.name for variant in plan.variants if variant.rules.shuffles}
    first = {v.name: hashes | v.first_hashes for v in old.variants if v.name in shuffled}
    variants = [structs.replace(v, first_hashes=first.get(v.name, {})) for v in new.variants]
    return structs.replace(
        new, started=old.started, dealing_version=old.dealing_version, variants=variants
    )


def _marks(plan: Plan, manifest: Manifest) -> list[str]:
    handed_in = sorted(bot.hash for bot in plan.entrants if bot.is_handed_in)
    return [manifest.started, manifest.seed, *handed_in]


def _renamed(plan: Plan, names: Mapping[str, str], earlier: Manifest) -> Plan:
    def new(name: str) -> str:
        return names.get(name, name)

    from_folders = {new(name): listing for name, listing in plan.from_folders.items()}
    entrants = [structs.replace(bot, name=new(bot.name)) for bot in plan.entrants]
    # A folder's entries are in the order of their names, and a format may go by that order.
    order = {bot.name: place for place, bot in enumerate(earlier.bots)}
    entries = (bot for bot in entrants if bot.name in from_folders)
    in_order = iter(sorted(entries, key=lambda bot: order.get(bot.name, len(order))))
    said = [f"{name} is called {then} in this run" for name, then in names.items()]
    return structs.replace(
        plan,
        format=_with_names(plan.format, {n: then for n, then in names.items() if n not in order}),
        entrants=[next(in_order) if bot.name in from_folders else bot for bot in entrants],
        from_folders=from_folders,
        people={new(name): people for name, people in plan.people.items()},
        renamed={then: name for name, then in names.items()},
        left_out=[structs.replace(entry, bot=new(entry.bot)) for entry in plan.left_out],
        warnings=plan.warnings + said,
        written_at={
            (what, new(name) if what == "bot" else name): setting
            for (what, name), setting in plan.written_at.items()
        },
    )


def _with_names(format: Format, names: Mapping[str, str]) -> Format:
    """`format`, with other names for the bots in its options."""

    def renamed(bots: Any) -> Any:
        if isinstance(bots, dict):
            return {variant: renamed(seeds) for variant, seeds in bots.items()}
        return tuple(names.get(bot, bot) for bot in bots)

    if isinstance(format, Gauntlet):
        sides = {"challengers": renamed(format.challengers), "field": renamed(format.field)}
        return structs.replace(format, **sides)
    if isinstance(format, Knockout):
        return structs.replace(format, seeds=renamed(format.seeds))
    return format


def _without_latecomers(plan: Plan, earlier: Manifest) -> Plan:
    """Keep out the entries that were left out, for a format that pairs by results."""
    entered = plan.from_folders.keys() & {bot.name for bot in plan.entrants}
    late = {entry.bot: entry for entry in earlier.left_out if entry.bot in entered}
    said = [f"{name} stays out, as {plan.format.name} cannot add a bot" for name in late]
    return structs.replace(
        plan,
        entrants=[bot for bot in plan.entrants if bot.name not in late],
        left_out=[*plan.left_out, *late.values()],
        warnings=plan.warnings + said,
    )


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


def _swapped_bot(old: Manifest, plan: Plan) -> str:
    """Which name has gone to another bot of the same plugin, if one has. They share its hash."""
    uses = {(bot.name, bot.hash): bot.use for bot in old.bots}
    for bot in plan.entrants:
        was = uses.get((bot.name, bot.hash))
        if isinstance(bot.code, Packaged) and was and was != bot.use:
            return f"{bot.name} was {was} and is now {bot.use}"
    return ""


def _edited_rules(earlier: Run, plan: Plan) -> str:
    """How a plugin's rules have changed, if they have. Its `version` may not tell."""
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
    """The first change that the earlier games cannot stand, if there is one."""
    settings = {
        "the seed": (old.seed, new.seed),
        "the format": (old.config.format.get("use"), format.name),
        f"the version of the format {format.name}": (old.pairing_version, new.pairing_version),
        "log": (old.config.log, new.config.log),
        **{key: (value, new.config.limits.get(key)) for key, value in old.config.limits.items()},
    }
    variants = {variant.name: variant for variant in new.variants}
    for was in old.variants:
        if (now := variants.get(was.name)) is None:
            return f"the variant {was.name} is no longer in the config"
        settings[f"the game of {was.name}"] = was.game, now.game
        settings[f"the version of the rules of {was.name}"] = was.rules_version, now.rules_version
        settings[f"the library of {was.name}"] = was.library, now.library
        settings[f"in {was.name}, match"] = was.match, now.match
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
