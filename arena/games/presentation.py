"""What a game says of itself beside its rules. Nothing here is needed to play it."""

import pkgutil
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import groupby
from typing import Any, ClassVar, Generic

from arena.errors import InputError
from arena.games import wording
from arena.games.cards import UNSEEN, show_card
from arena.games.core import Event, R, Rules, State, View
from arena.games.layout import Group, Layout
from arena.text import count

_AT_A_GLANCE = 12

_STARTER = '''\
from arena import Bot, View


class $class_name(Bot):
    """Plays any legal move."""

    games = $games

    def choose(self, view: View) -> str:
        # Return one of view.legal. self.rules has the game's options.
$fields
        return self.rng.choice(view.legal)
'''


class Presentation(Generic[R]):
    """How a game is drawn, worded and encoded, and which bots go with it. All have defaults."""

    best_bots: ClassVar[Sequence[str]] = ()
    """Strongest first. The first that plays the variant gives hints and measures skill."""
    simple_bots: ClassVar[Sequence[str]] = ()
    """Plain but sensible rivals for the best bot."""
    starter: ClassVar[str] = _STARTER
    """The bot that `arena new` writes, with `$class_name` and `$games` to be filled in."""
    suits: ClassVar[Mapping[str, str]] = {
        "hearts": "red",
        "diamonds": "red",
        "clubs": "black",
        "spades": "black",
    }
    """The colour of each suit: red, black, green or blue."""

    def __init__(self, rules: R) -> None:
        self.rules = rules

    def table(self, view: Any) -> Iterable[Group]:
        """What a seat sees. By default, a group for each field that the game adds to its view."""
        return self.added_to(View, view)

    def added_to(self, base: type[View], view: View) -> Iterable[Group]:
        """The default groups for those fields of `view` that `base` does not have."""
        fields = view.__struct_fields__[len(base.__struct_fields__) :]
        return self._layout.groups(view, fields) if fields else ()

    def open_table(self, state: Any) -> Iterable[Group]:
        """What an onlooker sees: by default each seat's groups as that seat sees them."""
        for seat in range(self.rules.seats):
            for group in self.table(state.view(seat)):
                if group.seat == seat or (group.seat is None and seat == 0):
                    yield group

    def facts(self, view: Any, names: Sequence[str]) -> Iterable[tuple[str, str]]:
        """The labelled lines that a person reads before a move: by default the `table` in words."""
        groups = sorted(self.table(view), key=lambda g: (g.seat == view.seat, g.seat is None))
        for group in groups:
            if group.played and not group.cards:
                continue
            if group.seat is None:
                yield group.label, in_words(group)
            elif group.cards is None and not group.text:
                yield group.label, names[group.seat]
            else:
                yield f"{wording.whose(names[group.seat])} {group.label}", in_words(group)

    def describe(self, event: Event, names: Sequence[str]) -> str:
        """One event as a sentence. `names` is by seat, and a person's is `you`."""
        return wording.describe(event, names)

    def points(self, view: Any) -> Sequence[float] | None:
        """Each seat's points so far, or None in a game that keeps no score as it goes.

        By default, the field of the view that ends up as the points given to `finish`.
        """
        return self._layout.points(view)

    def actions(self) -> Sequence[str]:
        """Every move of the game, in the order that a learner's actions stand for."""
        raise self._no_encoding("actions()")

    def encode(self, view: Any) -> Sequence[float]:
        """A view as numbers from 0 to 1, always as many."""
        raise self._no_encoding("encode(view)")

    @cached_property
    def _layout(self) -> Layout:
        return Layout(self.rules)

    def _no_encoding(self, method: str) -> InputError:
        return InputError(
            f"arena.rl covers games that give an encoding, not {self.rules.game}: "
            f"its Presentation has no {method}"
        )


def presentation_of(rules: Rules) -> Presentation[Any]:
    try:
        hash(rules)
    except TypeError:  # an option is a list
        return _presentation(rules)
    return _remembered(rules)


def _presentation(rules: Rules) -> Presentation[Any]:
    named = rules.presentation_type or Presentation
    kind = pkgutil.resolve_name(named) if isinstance(named, str) else named
    presentation: Presentation[Any] = kind(rules)
    return presentation


_remembered = lru_cache(64)(_presentation)


def has_views(state: State[Any]) -> bool:
    """Whether every seat's view can be made now. A game need make one only for a seat that is
    asked, and a table is also drawn in the middle of a step."""
    try:
        for seat in range(state.rules.seats):
            state.view(seat)
    except Exception:
        return False
    return True


def cards_in_words(cards: Iterable[str]) -> str:
    """A long run of unseen cards is counted, not spelled out."""
    shown = []
    for card, run in groupby(cards):
        times = len(list(run))
        shown += [f"?×{times}"] if card == UNSEEN and times > 3 else [show_card(card)] * times
    return " ".join(shown) or "empty"


def in_words(group: Group) -> str:
    if group.cards is None:
        return group.text
    cards = cards_in_words(group.cards)
    if group.size is not None:
        return f"{count(group.size, 'card')} from among [{cards}]"
    return cards + f" ({len(group.cards)} cards)" * (len(group.cards) > _AT_A_GLANCE)
