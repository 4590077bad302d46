"""A view as a person reads it. Nothing here is given more than the view."""

from collections.abc import Iterator
from itertools import groupby

from arena.games.cards import UNSEEN, show_card
from arena.games.core import View
from arena.games.more_war import MoreWarView
from arena.games.piles import PileView
from arena.games.smf import SmfView
from arena.games.starr import StarrView
from arena.reports.commentary import Names
from arena.text import count

Fact = tuple[str, str]


def facts(view: View, names: Names) -> Iterator[Fact]:
    """Labelled lines. Whatever fields a plugin's view adds are shown as they are."""
    known: type[View] = View
    if isinstance(view, SmfView):
        known = SmfView
        yield from _smf(view, names[1 - view.seat])
    elif isinstance(view, PileView):
        known = StarrView if isinstance(view, StarrView) else PileView
        yield from _piles(view, names[1 - view.seat])
    elif isinstance(view, MoreWarView):
        known = MoreWarView
        yield from _more_war(view, names)
    for field in view.__struct_fields__[len(known.__struct_fields__) :]:
        yield field.replace("_", " "), _anything(getattr(view, field))


def _cards(cards: str) -> str:
    """A long run of unseen cards is counted, not spelled out."""
    shown = []
    for card, run in groupby(cards):
        times = len(list(run))
        shown += [f"?×{times}"] if card == UNSEEN and times > 3 else [show_card(card)] * times
    return " ".join(shown) or "empty"


def _smf(view: SmfView, other: str) -> Iterator[Fact]:
    certain = len(view.opponent_may_hold) == view.opponent_hand_size
    hand = _cards(view.opponent_may_hold)
    if not certain:
        hand = f"{count(view.opponent_hand_size, 'card')} from among [{hand}]"
    yield f"{other}'s hand", hand
    rest = view.opponent_cards
    for card in view.opponent_may_hold:
        rest = rest.replace(card, "", 1)
    if len(rest) == view.opponent_reserve_size and certain:
        yield f"{other}'s reserve", _cards(rest)
    else:
        yield f"{other}'s reserve", count(view.opponent_reserve_size, "card")
        yield f"all {other} owns", _cards(view.opponent_cards)
    yield from _tables(view, other)
    yield "your reserve", _cards(view.reserve)
    yield "your hand", _cards(view.hand)


def _tables(view: SmfView | PileView, other: str) -> Iterator[Fact]:
    if view.table or view.opponent_table:
        yield f"{other} has laid", _cards(view.opponent_table)
        yield "you have laid", _cards(view.table)


def _piles(view: PileView, other: str) -> Iterator[Fact]:
    def pile(cards: str, free: bool) -> str:
        ban = "" if free else "; must flip the top next"
        return f"top [{_cards(cards)}] bottom, {count(len(cards), 'card')}{ban}"

    own = theirs = True
    if isinstance(view, StarrView):
        own, theirs = view.may_draw_bottom, view.opponent_may_draw_bottom
    yield f"{other}'s pile", pile(view.opponent_pile, theirs)
    yield from _tables(view, other)
    yield "your pile", pile(view.pile, own)


def _more_war(view: MoreWarView, names: Names) -> Iterator[Fact]:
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


def _anything(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, tuple | list):
        return ", ".join(map(_anything, value)) or "none"
    return "none" if value in (None, "") else str(value)
