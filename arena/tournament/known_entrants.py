"""On a resume, entrants keep the names that the run knows, and unchanged ones their hashes too."""

from collections import defaultdict
from contextlib import suppress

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
    left_out, warnings = list(plan.left_out), list(plan.warnings)
    from_folders, written_at = dict(plan.from_folders), dict(plan.written_at)
    for entrant in plan.entrants:
        listing = plan.from_folders.get(entrant.name)
        if listing is None or known.hashes.get(entrant.name) == entrant.hash:
            entrants.append(entrant)
            continue
        kept, out = known.as_first_read(listing, entrant)
        if kept and [bot.hash for bot in kept] != [entrant.hash]:
            warnings.append(
                f"{entrant.name} stays as this run first read it: {some([b.name for b in kept])}"
            )
        elif not kept and out and plan.format.adaptive:
            warnings.append(f"{entrant.name} stays out, as {plan.format.name} cannot add a bot")
        elif not kept:
            name, aliases = known.name_of(entrant, listing), (entrant.name, *entrant.aliases)
            kept, out = [structs.replace(entrant, name=name, aliases=aliases)], []
        entrants += kept
        left_out += out
        del from_folders[entrant.name]
        for name in [*(bot.name for bot in kept), *(entry.bot for entry in out)]:
            from_folders[name] = listing
            written_at["bot", name] = plan.place_of("bot", entrant.name)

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
        self, listing: Listing, entrant: Entrant
    ) -> tuple[list[Entrant], list[LeftOut]]:
        """What the run made of these very files. Nothing, if any of them is new or changed."""
        kept, out = [], []
        for former in listing.former():
            file = file_of(former.source)
            if same := self._unchanged(former, entrant, self._bots[file]):
                kept.append(same)
            elif (entry := self._left_out.get(file)) and self._is_free(entry.bot, entrant):
                out.append(entry)
            else:
                return [], []
        self._taken.update(bot.name for bot in kept)
        return kept, out

    def name_of(self, entrant: Entrant, listing: Listing) -> str:
        """Of one that has changed."""
        by_people = self._by_people.get(str(listing.people))
        for name in entrant.name, by_people, self._by_source.get(entrant.name), *entrant.aliases:
            if name and name in self.hashes and self._is_free(name, entrant):
                self._taken.add(name)
                return name
        return entrant.name

    def _unchanged(self, former: Listing, now: Entrant, bots: list[BotEntry]) -> Entrant | None:
        for bot in bots:
            with suppress(Unusable):
                if self._is_free(bot.name, now):
                    then = former.enter(bot.name, now.params, self._config)
                    if then.hash == bot.hash:
                        return structs.replace(then, aliases=(now.name,))
        return None

    def _is_free(self, name: str, entrant: Entrant) -> bool:
        return name == entrant.name or name not in self._taken
