"""Whether the games of an earlier run can stand as part of this one."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice
from typing import Any

from msgspec import structs

from arena.config import catalog
from arena.config.catalog import Listing
from arena.config.entries import with_names
from arena.config.plan import Plan
from arena.config.plugins import SHIPPED, Entrant
from arena.errors import InputError
from arena.formats.base import Format
from arena.results.log import Game, Ledger, Result, empty_ledger
from arena.results.manifest import BotEntry, LeftOut, Manifest, RunConfig
from arena.results.run import Run
from arena.results.schedule import hole_in_log, walk
from arena.results.verify import game_problem
from arena.submissions.files import Unusable
from arena.submissions.finding import some
from arena.submissions.renaming import earlier_names, file_of
from arena.text import listed


def as_begun(plan: Plan, earlier: Manifest) -> Plan:
    """`plan`, with the entries of its folders as `earlier` had them."""
    known = _Known(plan, earlier)
    entrants: list[Entrant] = []
    left_out: list[LeftOut] = []
    warnings = list(plan.warnings)
    from_folders, written_at = dict(plan.from_folders), dict(plan.written_at)

    def put(name: str, kept: list[Entrant], out: list[LeftOut]) -> None:
        entrants.extend(kept)
        left_out.extend(out)
        listing = from_folders.pop(name)
        for own in [*(bot.name for bot in kept), *(entry.bot for entry in out)]:
            from_folders[own] = listing
            written_at["bot", own] = plan.place_of("bot", name)

    def keep(name: str, kept: list[Entrant], out: list[LeftOut]) -> None:
        warnings.append(f"{name} stays as this run first read it: {some([b.name for b in kept])}")
        put(name, kept, out)

    for entry in plan.left_out:  # such as one person's two bots, which were two entrants
        kept, out = known.as_first_read(entry.bot, from_folders[entry.bot])
        if kept:
            keep(entry.bot, kept, out)
        else:
            left_out.append(entry)
    for entrant in plan.entrants:
        name, listing = entrant.name, plan.from_folders.get(entrant.name)
        if listing is None or known.hashes.get(name) == entrant.hash:
            entrants.append(entrant)
            continue
        kept, out = known.as_first_read(name, listing, entrant.params)
        if kept:
            (put if [bot.hash for bot in kept] == [entrant.hash] else keep)(name, kept, out)
        elif out and plan.format.adaptive:
            warnings.append(f"{name} stays out, as {plan.format.name} cannot add a bot")
            put(name, [], out)
        else:
            then, aliases = known.name_of(entrant, listing), (name, *entrant.aliases)
            put(name, [structs.replace(entrant, name=then, aliases=aliases)], [])

    if list(from_folders) != list(plan.from_folders):  # a format may go by the order
        order = {bot.name: place for place, bot in enumerate(earlier.bots)}
        places = [i for i, bot in enumerate(entrants) if bot.name in from_folders]
        in_order = sorted(
            (entrants[i] for i in places), key=lambda b: order.get(b.name, len(order))
        )
        for place, entrant in zip(places, in_order):
            entrants[place] = entrant
    return structs.replace(
        plan,
        format=with_names(plan.format_as_written or plan.format, entrants),
        entrants=entrants,
        from_folders=from_folders,
        left_out=left_out,
        warnings=warnings,
        written_at=written_at,
    )


class _Known:
    """What an earlier run knew of its entries."""

    def __init__(self, plan: Plan, earlier: Manifest) -> None:
        self.hashes = {bot.name: bot.hash for bot in earlier.bots}
        self._config = plan.file
        self._taken = {*(bot.name for bot in plan.entrants), *plan.from_folders}
        self._bots: defaultdict[str, list[BotEntry]] = defaultdict(list)
        for bot in earlier.bots:
            self._bots[file_of(bot.source)].append(bot)
        self._left_out = {file_of(entry.source): entry for entry in earlier.left_out}
        self._by_people = {str(people): name for name, people in earlier.people.items()}
        self._by_source = earlier_names(
            {bot.name: bot.source for bot in plan.entrants},
            {bot.name: bot.source for bot in earlier.bots},
        )

    def as_first_read(
        self, name: str, listing: Listing, params: Mapping[str, Any] | None = None
    ) -> tuple[list[Entrant], list[LeftOut]]:
        """What the run made of these very files. Nothing, if any of them is new or changed."""
        kept, out = [], []
        for former in listing.former():
            if same := self._unchanged(name, former, params):
                kept.append(same)
            elif (was := self._left_out.get(file_of(former.source))) and self._is_for(
                was.bot, name
            ):
                out.append(was)
            else:
                return [], []
        self._taken.update(bot.name for bot in kept)
        return kept, out

    def name_of(self, entrant: Entrant, listing: Listing) -> str:
        """Of one that has changed."""
        by_people = self._by_people.get(str(listing.people))
        for name in entrant.name, by_people, self._by_source.get(entrant.name), *entrant.aliases:
            if name and name in self.hashes and self._is_for(name, entrant.name):
                self._taken.add(name)
                return name
        return entrant.name

    def _unchanged(
        self, name: str, former: Listing, params: Mapping[str, Any] | None
    ) -> Entrant | None:
        for bot in self._bots[file_of(former.source)]:
            with suppress(Unusable):
                if self._is_for(bot.name, name):
                    given = bot.params if params is None else params
                    if (then := former.enter(bot.name, given, self._config)).hash == bot.hash:
                        return structs.replace(then, aliases=(name,))
        return None

    def _is_for(self, earlier_name: str, name: str) -> bool:
        """Whether the entry now called `name` can have that name, as no other has it."""
        return earlier_name == name or earlier_name not in self._taken


_SAMPLE = 200


def isolation_for(plan: Plan, earlier: Manifest | None) -> str | None:
    """What the user has asked for, now or when she began this run.

    A run folder may come from anyone, so its own word never takes a bot out of the sandbox.
    """
    if plan.isolation or earlier is None:
        return plan.isolation
    was = earlier.isolation
    harmless = was == "sandbox" or all(bot.trusted for bot in plan.entrants)
    return was if harmless or catalog.was_asked(was, _marks(plan, earlier)) else None


def remember_isolation(plan: Plan, manifest: Manifest) -> None:
    """Let the run be resumed without asking again, while no stranger's code is new."""
    if plan.isolation in ("process", "none"):
        catalog.remember_asked(plan.isolation, _marks(plan, manifest))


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
