"""More War: two to eight seats and the Heckadeck."""

import inspect
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import chain
from random import Random
from typing import Annotated, Any, ClassVar, Literal, Self

from msgspec import Meta, structs

from arena.compiled import compiled
from arena.games.cards import Rules, State
from arena.games.chance import Chance
from arena.games.core import Deal, Event, GameState, RoundLimit, View, state_type
from arena.games.more_war import heckadeck
from arena.games.more_war.heckadeck import (
    FACE_CARDS,
    FACES,
    LUCKY,
    NAMES,
    NUMBERS,
    RANKED,
    UNLUCKY,
    WHEEL_NAMES,
    number_beats,
)


class MoreWarView(View, frozen=True):
    face_up: ClassVar[tuple[str, ...]] = ("flipped",)

    flipped: tuple[str | None, ...]
    """Each seat's card, or None if the seat is not in this flip."""
    held: tuple[int, ...]
    """How many cards each seat has in its pile and discards."""
    tables: tuple[tuple[str, ...], ...]
    """What each seat has laid this round, this flip included."""


class MoreWarRules(Rules, frozen=True, kw_only=True):
    """More War. Up to eight seats and the 160-card Heckadeck; the one choice is the Wheel."""

    game: ClassVar[str] = "more-war"
    view_type: ClassVar[type[View]] = MoreWarView
    presentation_type: ClassVar[Any] = "arena.games.more_war.presentation:MoreWarPresentation"
    blind: ClassVar[bool] = True
    variants: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "more-war-basic": {"deck": "basic"},
        "more-war-chaos": {"extras": ["wheel", "hi", "destroy"]},
    }

    players: Annotated[int, Meta(ge=2, le=8)] = 2
    deck: Literal["full", "basic"] = "full"
    extras: tuple[Literal["wheel", "hi", "destroy"], ...] = ()
    travelers: Literal["high", "low"] = "high"
    omnihedron_wins_on: Literal["heads", "tails"] = "heads"
    max_rounds: RoundLimit = 50_000

    def __post_init__(self) -> None:
        extras = tuple(card for card in heckadeck.EXTRAS if card in self.extras)
        structs.force_setattr(self, "extras", extras)

    @property
    def seats(self) -> int:
        return self.players

    @property
    def has_choices(self) -> bool:
        return "wheel" in self.extras

    @property
    def cards(self) -> tuple[str, ...]:
        """The deck in play."""
        return (heckadeck.FULL if self.deck == "full" else heckadeck.BASIC) + self.extras

    def beats(self, a: str, b: str, others: Iterable[str | None] = ()) -> bool:
        """Whether `a` is sure to beat `b`, when `others` are in the same flip.

        An Omnihedron's coin could fall either way, so it is sure only against `nothing`.
        """
        if not {"wheel", "destroy"}.isdisjoint((a, b)):
            return False
        ace_high = not FACE_CARDS.isdisjoint((a, b, *others))
        a, b = UNLUCKY if a == "omnihedron" else a, LUCKY if b == "omnihedron" else b
        return heckadeck.beats(a, b, self.travelers, ace_high)

    def deal(self, chance: Chance) -> Deal:
        deck = chance.shuffled(self.cards)
        dealt = len(deck) - len(deck) % self.players
        return [deck[seat : dealt : self.players] for seat in range(self.players)]

    def lay_out(self, deal: Deal, chance: Chance) -> "MoreWarState":
        return state_type(self, MoreWarRules, MoreWarState)(self, deal, chance)

    def sample(self, view: MoreWarView, rng: Random) -> "MoreWarState":
        unseen = list((Counter(self.cards) - Counter(chain(*view.tables))).elements())
        rng.shuffle(unseen)
        piles = [[unseen.pop() for _ in range(held)] for held in view.held]
        state = compiled(MoreWarState)(self, piles, Chance.from_rng(rng))
        state.tables = [[*t[:-1]] if card else [*t] for t, card in zip(view.tables, view.flipped)]
        state.flipped = list(view.flipped)
        state.contenders = [seat for seat, card in enumerate(view.flipped) if card]
        state.out_in = [None if table else 0 for table in view.tables]
        state.playing = state.still_in()
        state.round = view.round
        state.seen[view.seat] = list(view.events)
        state.offer_wheel()
        return state


@cache
def _takes_others(kind: type[MoreWarRules]) -> bool:
    """Whether the class's `beats` takes the other cards of the flip."""
    return len(inspect.signature(kind.beats).parameters) > 3


class MoreWarState(State[MoreWarRules]):
    def __init__(self, rules: MoreWarRules, deal: Deal, chance: Chance) -> None:
        super().__init__(rules, chance)
        self.piles = [list(reversed(cards)) for cards in deal]
        """Each with its top card last."""
        self.discards: list[list[str]] = [[] for _ in deal]
        self.tables: list[list[str]] = [[] for _ in deal]
        """What each seat laid in the earlier flips of this round."""
        self.flipped: list[str | None] = [None] * len(deal)
        self.numbers = [0] * len(deal)
        """While a flip is judged, the number of the card that each seat's counts as."""
        self.ace_high = False
        self.playing = self.still_in()
        self.contenders: list[int] = []
        """The seats in this flip."""
        self.gone: list[str] = []
        self.low_travelers = rules.travelers == "low"
        self.usual_order = type(rules).beats is MoreWarRules.beats
        self.has_choices = rules.has_choices
        self.no_choices = self.choices

    def start_round(self) -> None:
        self._offer_flip(self.playing)

    # A game has thousands of rounds, so these three spare each round the making of a list.

    def play_forced(self) -> None:
        while self.choices is self.no_choices:
            self.play(())
        GameState.play_forced(self)

    def end_round(self) -> None:
        for seat in self.playing:
            if not (self.piles[seat] or self.discards[seat]):
                State.end_round(self)
                return
        GameState.end_round(self)

    def knock_out(self, seats: Iterable[int], why: str) -> None:
        GameState.knock_out(self, seats, why)
        self.playing = self.still_in()

    def _offer_flip(self, seats: list[int]) -> None:
        self.contenders = seats
        self.decision, self.choices = "flip", self.no_choices

    def offer_wheel(self) -> None:
        self.decision = "wheel"
        self.choices = tuple([WHEEL_NAMES if card == "wheel" else () for card in self.flipped])

    def _is_watched(self) -> bool:
        """Whether anyone will read the events. With no Wheel, only an onlooker does."""
        return self.has_choices or self.story is not None

    def play(self, moves: Sequence[str]) -> None:
        if self.decision == "wheel":
            self._judge(moves[self.flipped.index("wheel")])
            return
        for seat in self.contenders:
            pile = self.piles[seat] or self._reshuffle(seat)
            self.flipped[seat] = pile.pop()
        if self.has_choices and "wheel" in self.flipped and "destroy" not in self.flipped:
            self.offer_wheel()
        else:
            self._judge(None)

    def _reshuffle(self, seat: int) -> list[str]:
        """The seat's discards become its pile."""
        pile = self.chance.shuffled(self.discards[seat])
        pile.reverse()
        self.piles[seat], self.discards[seat] = pile, []
        if self._is_watched():
            self.tell(Event("pickup", self.round, seat))
        return pile

    def _judge(self, named: str | None) -> None:
        """Settle the flip, in which the Wheel, if any, counts as `named`."""
        self.ace_high = unranked = False
        for seat in self.contenders:
            card: Any = self.flipped[seat]
            self.numbers[seat] = number = NUMBERS[named if named and card == "wheel" else card]
            self.ace_high |= number < FACES
            unranked |= number >= RANKED
        if unranked:
            if "destroy" in self.flipped or named == "destroy":
                self._destroy(named)
                return
            self._toss_coins()
        winner = self._winner()
        if self._is_watched():
            self._tell_flip(winner, named, "")
        if winner is None:
            self._break_tie(self._best_group())
        else:
            self._take(winner, len(self.tables[winner]) > 0)

    def _winner(self) -> int | None:
        """The seat whose card beats every other, if there is one."""
        for seat in self.contenders:
            for other in self.contenders:
                if other != seat and not self._beats(seat, other):
                    break
            else:
                return seat
        return None

    def _best_group(self) -> list[int]:
        """The seats that tie: the fewest of which each beats every seat outside the group."""
        best = self.contenders
        if len(best) < 3:  # there is no winner, so no smaller group
            return best
        for seat in self.contenders:
            group = [seat]
            for member in group:  # it grows by each seat that a member does not beat
                for other in self.contenders:
                    if other not in group and not self._beats(member, other):
                        group.append(other)
            if len(group) < len(best):
                best = sorted(group)
        return best

    def _beats(self, seat: int, other: int) -> int:
        """Whether one seat's card beats another's in this flip."""
        if not self.usual_order:
            return self._beats_by_subclass(seat, other)
        a, b = self.numbers[seat], self.numbers[other]
        return number_beats(a, b, self.low_travelers, self.ace_high)

    def _beats_by_subclass(self, seat: int, other: int) -> bool:
        rules, a, b = self.rules, NAMES[self.numbers[seat]], NAMES[self.numbers[other]]
        if {a, b} & {LUCKY, UNLUCKY}:  # a coin decides, which `rules.beats` cannot know
            return heckadeck.beats(a, b, rules.travelers, self.ace_high)
        # A subclass may have written `beats` with the two arguments of `Rules.beats`.
        flip = [NAMES[self.numbers[contender]] for contender in self.contenders]
        others = [flip] if _takes_others(type(rules)) else []
        return rules.beats(a, b, *others) and not rules.beats(b, a, *others)

    def _toss_coins(self) -> None:
        """Each Omnihedron's coin says what it counts as."""
        for seat in self.contenders:
            if NAMES[self.numbers[seat]] == "omnihedron":
                side = "heads" if self.chance.coin() else "tails"
                if self._is_watched():
                    self.tell(Event("coin", self.round, seat, note=side))
                is_lucky = side == self.rules.omnihedron_wins_on
                self.numbers[seat] = NUMBERS[LUCKY if is_lucky else UNLUCKY]

    def _tell_flip(self, winner: int | None, named: str | None, note: str) -> None:
        moves = [named if card == "wheel" else None for card in self.flipped] if named else []
        self.tell(Event("flip", self.round, winner, tuple(self.flipped), tuple(moves), note))

    def _destroy(self, named: str | None) -> None:
        """The flip leaves the game. If earlier cards are on the table, the tie goes on."""
        self._tell_flip(None, named, "destroy")
        for seat in self.contenders:
            self._move_flip(seat, self.gone)
        if any(self.tables):
            self._break_tie(self.contenders)
        else:
            self.end_round()

    def _break_tie(self, tied: list[int]) -> None:
        """The flip stays on the table, and the tied seats that still have a card flip again."""
        for seat in self.contenders:
            self._move_flip(seat, self.tables[seat])
        able = [seat for seat in tied if self.piles[seat] or self.discards[seat]]
        if len(able) > 1:
            self._offer_flip(able)
        else:
            self._take(able[0] if able else None, True)

    def _take(self, taker: int | None, after_war: bool) -> None:
        """End the round. The table goes to the taker's discards, or with None out of the game."""
        won = self.gone if taker is None else self.discards[taker]
        before = len(won)
        for seat in range(len(self.tables)):
            if table := self.tables[seat]:
                won += table
                self.tables[seat] = []
            self._move_flip(seat, won)
        if after_war and self._is_watched():
            self.tell(Event("take", self.round, taker, tuple(won[before:])))
        self.end_round()

    def _move_flip(self, seat: int, cards: list[str]) -> None:
        """Add to `cards` the one that the seat has flipped, if any."""
        card = self.flipped[seat]
        if card is not None:
            cards.append(card)
            self.flipped[seat] = None

    def withdraw(self, seats: Sequence[int]) -> None:
        for seat in seats:
            for cards in self.piles[seat], self.discards[seat], self.tables[seat]:
                self.gone += cards
                cards.clear()
            self._move_flip(seat, self.gone)
        self.contenders = [seat for seat in self.contenders if seat not in seats]
        if "wheel" not in self.flipped:
            self._judge(None)

    def _laid(self, seat: int) -> tuple[str, ...]:
        """What the seat has laid this round, this flip included."""
        card = self.flipped[seat]
        return (*self.tables[seat], card) if card else tuple(self.tables[seat])

    def view(self, seat: int) -> MoreWarView:
        return MoreWarView(
            seat,
            self.decision,
            self.choices[seat],
            self.round,
            tuple(self.seen[seat]),
            tuple(self.flipped),
            tuple(self.held()),
            tuple([self._laid(other) for other in range(len(self.tables))]),
        )

    def held(self) -> Sequence[int]:
        return [len(pile) + len(discards) for pile, discards in zip(self.piles, self.discards)]

    def cards(self) -> Iterable[str]:
        return chain(
            *self.piles, *self.discards, *self.tables, filter(None, self.flipped), self.gone
        )

    def copy(self) -> Self:
        twin = self.shallow_copy()
        twin.piles = [cards[:] for cards in self.piles]
        twin.discards = [cards[:] for cards in self.discards]
        twin.tables = [cards[:] for cards in self.tables]
        twin.flipped, twin.numbers, twin.gone = self.flipped[:], self.numbers[:], self.gone[:]
        return twin
