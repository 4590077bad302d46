"""On a resume, entrants keep the names that the run knows, and unchanged ones their hashes too."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from msgspec import structs

from arena.config.entries import with_names
from arena.config.plan import Plan
from arena.plugins.entrant import Entrant
from arena.plugins.listing import Listing
from arena.runs.manifest import BotEntry, LeftOut, Manifest
from arena.submissions.code import Unusable
from arena.submissions.reading import some
from arena.submissions.renaming import earlier_names, file_of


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
