"""How More War is shown."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from msgspec import structs

from arena.games.core import Event
from arena.games.more_war import MoreWarRules, MoreWarState, MoreWarView
from arena.games.more_war.heckadeck import COLOURS
from arena.games.presentation import Group, Presentation, in_words
from arena.text import count

_STARTER = '''\
from arena import Bot, MoreWarView


class $class_name(Bot):
    """Names the card that beats most of the flip."""

    games = $games

    def choose(self, view: MoreWarView) -> str:
        # You are asked only when you flip the Wheel, as in more-war-chaos.
        # Return one of view.legal: the card that it is to count as.
        rivals = [card for card in view.flipped if card not in (None, "wheel")]

        def wins(name: str) -> int:
            return sum(self.rules.beats(name, card, rivals) for card in rivals)

        return max(view.legal, key=wins)
'''


class MoreWarPresentation(Presentation[MoreWarRules]):
    best_bots = ("wheelwright",)
    starter = _STARTER
    suits = COLOURS

    def open_table(self, state: MoreWarState) -> Iterable[Group]:
        return ()  # the events show every card that matters

    def facts(self, view: MoreWarView, names: Sequence[str]) -> Iterable[tuple[str, str]]:
        for name, card, held, table in zip(names, view.flipped, view.held, view.tables):
            if not table:
                yield name, "out"
                continue
            staked = f", with {count(len(table), 'card')} on the table" if len(table) > 1 else ""
            yield name, f"{card or 'not in this flip'}{staked} ({held} more held)"
        yield (
            "the Wheel",
            "counts, in this flip, as any card that you name: K-hearts, blue arrow, crone",
        )
        yield from ((g.label, in_words(g)) for g in self.added_to(MoreWarView, view))

    def describe(self, event: Event, names: Sequence[str]) -> str:
        if event.kind == "flip" and event.moves:
            event = structs.replace(event, moves=tuple(m and f"as {m}" for m in event.moves))
        return super().describe(event, names)

    def points(self, view: MoreWarView) -> None:
        return None  # the default would play whole games to find that out

    def habits(self, view: MoreWarView) -> Mapping[str, Collection[str]]:
        if view.decision != "wheel" or type(self.rules).beats is not MoreWarRules.beats:
            return super().habits(view)
        rivals = [card for card in view.flipped if card and card != "wheel"]
        unsure = {n for n in view.legal if not all(self.rules.beats(n, c, rivals) for c in rivals)}
        return {"names a card that may not win the flip": unsure}
