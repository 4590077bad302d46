"""How a game is drawn, worded and encoded. Nothing here is needed to play it."""

import json
import pkgutil
import textwrap
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import chain, groupby, repeat
from random import Random
from string import Template
from typing import Any, ClassVar, Generic

from msgspec import Struct, structs

from arena.errors import InputError
from arena.games import wording
from arena.games.cards import RANKS, UNSEEN, Rules, show_card
from arena.games.cards.piles import P, PileState, PileView, shown
from arena.games.chance import Chance
from arena.games.core import Event, GameRules, GameState, Points, R, View
from arena.text import count

_AT_A_GLANCE = 12
_DEALS = 100  # one deal may leave cards out
_GAMES = 4
_STEPS = 3000
_STEPS_LOOKED_AT = 60
_ROLES = ("leader", "dealer", "turn")
_OPPONENT = "opponent_"
_PILE = "pile, top first"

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


class Grid(Struct, frozen=True, array_like=True):
    """A board of cells."""

    cells: Sequence[Sequence[str]]
    """Row by row from the top. An empty cell is `.`, a space or no text."""
    columns: Sequence[str] = ()
    """What is written above each column."""
    rows: Sequence[str] = ()
    """What is written beside each row."""
    pieces: Sequence[Sequence[str]] = ()
    """By seat, the cells that are drawn in its colour."""

    def __post_init__(self) -> None:
        # Copied, as they may be the state's own lists and change as it does.
        structs.force_setattr(self, "cells", tuple([tuple(map(str, row)) for row in self.cells]))
        for field in "columns", "rows":
            structs.force_setattr(self, field, tuple(map(str, getattr(self, field))))
        pieces = [(own,) if isinstance(own, str) else tuple(own) for own in self.pieces]
        structs.force_setattr(self, "pieces", tuple(pieces))


class Group(Struct, frozen=True, array_like=True, omit_defaults=True):
    """One labelled thing on the table: some cards, a text or a grid, or with none a badge."""

    label: str
    seat: int | None = None
    """Whose it is; None for the middle of the table."""
    cards: Sequence[str] | None = None
    """With `?` for a card that is not seen."""
    text: str = ""
    size: int | None = None
    """If given, the group has this many cards, from among `cards`."""
    played: bool = False
    """Whether these were laid in this round. The viewer draws those from the events if it can."""
    grid: Grid | None = None


class Presentation(Generic[R]):
    """How a game is drawn, worded and encoded, and which bots go with it. All have defaults."""

    best_bots: ClassVar[Sequence[str]] = ()
    """Strongest first. The first that plays the variant gives hints and measures skill, and
    `mcts` comes after them."""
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
            elif group.cards is None and not (group.text or group.grid):
                yield group.label, names[group.seat]
            else:
                yield f"{wording.whose(names[group.seat])} {group.label}", in_words(group)

    def describe(self, event: Event, names: Sequence[str]) -> str:
        """One event as a sentence. `names` is by seat, and a person's is `you`."""
        if event.moves:
            moves = tuple([move and self.show_move(move) for move in event.moves])
            event = structs.replace(event, moves=moves)
        return wording.describe(event, names)

    def show_move(self, move: str) -> str:
        """A move as people read it: `T` is `10` if it is one of the game's cards."""
        spelled = show_card(move)
        is_card = spelled != move and isinstance(self.rules, Rules) and move in self._deck
        return spelled if is_card else move

    def points(self, view: Any) -> Sequence[float] | None:
        """Each seat's points so far, or None in a game that keeps no score as it goes.

        By default, the field of the view that ends up as the points given to `finish`.
        """
        return self._layout.points(view)

    def habits(self, view: Any) -> Mapping[str, Collection[str]]:
        """What a review may say that a bot does, each with the legal moves that would be doing it.

        By default: making each move; and with cards, playing high or low, and beating or not
        beating those that were just played.
        """
        where = "" if view.decision == "play" else f" to {view.decision}"
        if not (isinstance(self.rules, Rules) and self._deck.issuperset(view.legal)):
            return {f"chooses {move} as its {view.decision}": [move] for move in view.legal}
        habits: dict[str, Collection[str]]
        habits = {f"plays {show_card(move)}{where}": [move] for move in view.legal}
        with suppress(NotImplementedError):
            wins = [(a, b) for a in view.legal for b in view.legal if self.rules.beats(a, b)]
            for side, end in (1, "high"), (0, "low"):
                ruled_out = {pair[side] for pair in wins}
                habits[f"plays {end}{where}"] = [m for m in view.legal if m not in ruled_out]
            plays = [e for e in view.events if e.kind == "play" and e.round == view.round]
            if laid := [card for e in plays for card in e.cards if card in self._deck]:
                over = [m for m in view.legal if all(self.rules.beats(m, card) for card in laid)]
                habits["beats the cards on the table"] = over
                habits["fails to beat the cards on the table"] = set(view.legal) - set(over)
        return habits

    def worth(self, state: Any) -> Sequence[float]:
        """What each seat's cards are worth between rounds, in a game that is won by taking them.

        A search takes a seat's share of two seats' worth as its chance of beating the other.
        """
        held: Sequence[int] = state.held()
        return held

    def actions(self) -> Sequence[str]:
        """Every move of the game, in the order that a learner's actions stand for."""
        raise self._no_encoding("actions()")

    def encode(self, view: Any) -> Sequence[float]:
        """A view as numbers from 0 to 1, always as many."""
        raise self._no_encoding("encode(view)")

    @cached_property
    def _deck(self) -> set[str]:
        chance = Chance(b"deck")
        deals = (self.rules.deal(chance) for _ in range(_DEALS))
        return {card for deal in deals for cards in deal for card in cards}

    @cached_property
    def _layout(self) -> "_Layout":
        return _Layout(self.rules, self._deck)

    def _no_encoding(self, method: str) -> InputError:
        return InputError(
            f"arena.rl covers games that give an encoding, not {self.rules.game}: "
            f"its Presentation has no {method}"
        )


class PilePresentation(Presentation[P]):
    """Draws both piles and both tables, and then what `more` adds."""

    def table(self, view: Any) -> Iterable[Group]:
        if not isinstance(view, PileView):
            yield from super().table(view)
            return
        own, other = view.seat, 1 - view.seat
        yield Group(_PILE, other, view.opponent_pile)
        yield Group("table", other, view.opponent_table, played=True)
        yield Group("table", own, view.table, played=True)
        yield Group(_PILE, own, view.pile)
        yield from self.more(view)

    def more(self, view: Any) -> Iterable[Group]:
        return self.added_to(PileView, view)

    def open_table(self, state: PileState[P]) -> Iterable[Group]:
        for group in super().open_table(state):
            if group.label == _PILE and group.seat is not None:
                yield Group(_PILE, group.seat, shown(state.piles[group.seat]))
            else:
                yield group

    def worth(self, state: PileState[P]) -> Sequence[float]:
        return [sum(map(self._worths.__getitem__, shown(pile))) for pile in state.piles]

    @cached_property
    def _worths(self) -> dict[str, float]:
        return {a: 1 + sum(self.rules.beats(a, b) for b in RANKS) for a in RANKS}


def presentation_of(rules: GameRules) -> Presentation[Any]:
    """The presentation that `rules` name, or the default one."""
    try:
        hash(rules)
    except TypeError:  # an option is a list
        return _presentation(rules)
    return _remembered(rules)


def _presentation(rules: GameRules) -> Presentation[Any]:
    named = rules.presentation_type or Presentation
    kind = pkgutil.resolve_name(named) if isinstance(named, str) else named
    presentation: Presentation[Any] = kind(rules)
    return presentation


_remembered = lru_cache(64)(_presentation)


def has_views(state: GameState[Any]) -> bool:
    """Whether every seat's view can be made now. A game need make one only for a seat that is
    asked, and a table is also drawn in the middle of a step."""
    try:
        for seat in range(state.rules.seats):
            state.view(seat)
    except Exception:
        return False
    return True


def cards_in_words(cards: Iterable[str]) -> str:
    """Cards as people read them. A long run of unseen cards is counted, not spelled out."""
    words = []
    for card, run in groupby(cards):
        times = len(list(run))
        words += [f"?×{times}"] if card == UNSEEN and times > 3 else [show_card(card)] * times
    return " ".join(words) or "empty"


def in_words(group: Group) -> str:
    """What a group holds, as text. A text of several lines is a drawing, not to be wrapped."""
    if group.grid:
        return _drawn(group.grid)
    if group.cards is None:
        return group.text
    cards = cards_in_words(group.cards)
    if group.size is not None:
        return f"{count(group.size, 'card')} from among [{cards}]"
    return cards + f" ({len(group.cards)} cards)" * (len(group.cards) > _AT_A_GLANCE)


def _drawn(grid: Grid) -> str:
    from wcwidth import rjust, width  # late, as a bot's process may load this module

    rows = [[cell.strip() or "." for cell in row] for row in grid.cells]
    labels = list(grid.rows)
    if grid.columns:
        rows, labels = [list(grid.columns), *rows], ["", *labels]
    size = max(map(width, chain(*rows)), default=0)
    margin = max(map(width, labels), default=0)
    lines = [
        [rjust(label, margin)] * bool(margin) + [rjust(cell, size) for cell in row]
        for row, label in zip(rows, chain(labels, repeat("")))
    ]
    return "\n".join(map(" ".join, lines))


class _Layout:
    """Guesses how to draw each field of a view, from sample games."""

    def __init__(self, rules: GameRules, deck: set[str]) -> None:
        self._seats = rules.seats
        self._deck = {UNSEEN, *deck}
        self._moments: list[tuple[list[View], Sequence[int]]] = []
        self._endings: list[tuple[View, Points]] = []
        if rules.has_choices:
            with suppress(Exception):  # a game need not make a view for a seat that is not asked
                self._watch(rules)
        self._fields = rules.view_type.__struct_fields__[len(View.__struct_fields__) :]
        self._shared = self._where(lambda values, _: values.count(values[0]) == len(values))
        self._by_seat = self._where(
            lambda values, _: all(isinstance(v, tuple) and len(v) == rules.seats for v in values)
        )
        self._cards = self._where(
            lambda values, _: bool(deck) and all(self._cards_in(v) is not None for v in values)
        )
        self._seat_numbers = self._where(lambda values, _: values[0] in range(rules.seats))
        self._sizes = self._where(lambda values, held: bool(deck) and values[0] == tuple(held))
        self._hands = self._where(
            lambda values, held: [len(self._cards_in(v) or ()) for v in values] == list(held)
        )
        self._points = [
            field
            for field in self._shared
            if self._endings and all(_same(getattr(v, field), end) for v, end in self._endings)
        ]

    def _watch(self, rules: GameRules) -> None:
        rng = Random(0)
        for _ in range(_GAMES):
            state = rules.new_game(rng)
            for step in range(_STEPS):
                if state.places is not None:
                    break
                if step < _STEPS_LOOKED_AT:
                    views = list(map(state.view, range(rules.seats)))
                    self._moments.append((views, tuple(state.held())))
                state.step([rng.choice(legal) if legal else None for legal in state.choices])
            if state.final_points:
                self._endings.append((state.view(0), state.final_points))

    def _where(self, holds: Callable[[list[Any], Sequence[int]], bool]) -> list[str]:
        """The fields of which `holds` is always true, given each seat's value and cards held."""
        return [
            field
            for field in (self._fields if self._moments else ())
            if all(holds([getattr(v, field) for v in views], held) for views, held in self._moments)
        ]

    def _cards_in(self, value: object) -> list[str] | None:
        """The cards in `value`, or None if it holds something else."""
        if value is None:
            return []
        if isinstance(value, str):
            return [value] if value in self._deck else [*value] if {*value} <= self._deck else None
        if not isinstance(value, tuple):
            return None
        parts = list(map(self._cards_in, value))
        return None if None in parts else list(chain(*filter(None, parts)))

    def points(self, view: View) -> Sequence[float] | None:
        return getattr(view, self._points[0]) if self._points else None

    def groups(self, view: Any, fields: Sequence[str]) -> Iterator[Group]:
        for field in fields:
            value, label = getattr(view, field), field.replace("_", " ")
            if field.endswith(("board", "grid")) and _is_rows(value) and field not in self._cards:
                yield Group(label, None if field in self._shared else view.seat, grid=Grid(value))
            elif field in self._sizes and self._hands:
                hand = self._hands[0].replace("_", " ")
                for seat, size in enumerate(value):
                    if seat != view.seat:
                        yield Group(hand, seat, UNSEEN * size)
            elif field in self._by_seat and field in self._shared:
                yield from (self._group(field, label, s, part) for s, part in enumerate(value))
            elif field in _ROLES and field in self._seat_numbers and value in range(self._seats):
                yield Group(label, value)
            elif field in self._shared:
                yield self._group(field, label, None, value)
            elif field.startswith(_OPPONENT) and self._seats == 2:
                yield self._group(field, label[len(_OPPONENT) :], 1 - view.seat, value)
            else:
                yield self._group(field, label, view.seat, value)

    def _group(self, field: str, label: str, seat: int | None, value: object) -> Group:
        if field in self._cards and (cards := self._cards_in(value)) is not None:
            return Group(label, seat, cards, played="table" in field)
        return Group(label, seat, text=_as_text(value))


def _is_rows(value: object) -> bool:
    if not (isinstance(value, tuple) and all(isinstance(row, str | tuple) for row in value)):
        return False
    return len(set(map(len, value))) == 1 and len(value[0]) > 1


def _same(value: object, points: Points) -> bool:
    if not (isinstance(value, tuple) and len(value) == len(points)):
        return False
    return all(final in (None, shown) for shown, final in zip(value, points))


def _as_text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, tuple | list):
        return ", ".join(map(_as_text, value)) or "none"
    return "none" if value in (None, "") else str(value)


def starter_source(rules: GameRules, class_name: str, name: str | None = None) -> str:
    """The text of a first bot for these rules. One in a package needs a `name`."""
    fields = ", ".join(rules.view_type.__struct_fields__)
    indent = " " * 8 + "# "
    games = f"({json.dumps(rules.game, ensure_ascii=False)},)"
    return Template(presentation_of(rules).starter).safe_substitute(
        class_name=class_name,
        games=games + (f'\n    name = "{name}"' if name else ""),
        fields=textwrap.fill(
            f"The view has: {fields}.", 88, initial_indent=indent, subsequent_indent=indent
        ),
    )
