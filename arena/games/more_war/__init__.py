"""More War: two to eight seats and the Heckadeck."""

import inspect
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import chain, islice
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
    LUCKY,
    NAMES,
    NUMBERS,
    UNLUCKY,
    WHEEL_NAMES,
    number_beats,
)

_FACES = frozenset(NUMBERS[card] for card in FACE_CARDS)
_OMNIHEDRON = NUMBERS["omnihedron"]
_TIE, _UNKNOWN = 8, 9
"""In place of the place of a flip's winner."""
_Known = list[bytearray]
"""By the numbers of a flip's first two cards, what `_winner` has said of it."""
_NOTHING_KNOWN: _Known = [bytearray([_UNKNOWN]) * len(NAMES)] * len(NAMES)
_PAIRS = [[row[:] for row in _NOTHING_KNOWN] for _ in ("high", "low")]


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
        state.tables = [list(table) for table in view.tables]
        state.flip = tuple(filter(None, view.flipped))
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
        self.piles = [[NUMBERS[card] for card in cards] for cards in deal]
        """Top card first. Here and in the discards, a card goes by its number, which is quicker."""
        self.discards: list[list[int]] = [[] for _ in deal]
        self.tables: list[list[str]] = [[] for _ in deal]
        """What each seat has laid this round, this flip included."""
        self.gone: list[str] = []
        self.playing = self.still_in()
        self.contenders: list[int] = []
        """The seats in this flip."""
        self.flip: tuple[str, ...] = ()
        """Their cards, until it is settled."""
        self.low_travelers = rules.travelers == "low"
        self.usual_order = type(rules).beats is MoreWarRules.beats
        self.has_choices = rules.has_choices
        self.is_plain = {"wheel", "destroy"}.isdisjoint(rules.extras)
        self.no_choices = self.choices

    def start_round(self) -> None:
        self._offer_flip(self.playing)

    def _offer_flip(self, seats: list[int]) -> None:
        self.contenders = seats
        self.decision, self.choices = "flip", self.no_choices

    def offer_wheel(self) -> None:
        self.decision = "wheel"
        self.choices = tuple([WHEEL_NAMES if card == "wheel" else () for card in self._flipped()])

    def play(self, moves: Sequence[str]) -> None:
        if self.decision == "wheel":
            self._judge(moves[self.contenders[self.flip.index("wheel")]])
            return
        if self.is_plain and self.story is None and not any(self.tables):
            self._play_plain_flips()
        for seat in self.contenders:
            if not self.piles[seat]:
                self._reshuffle(seat)
        self.flip = tuple([NAMES[self.piles[seat].pop(0)] for seat in self.contenders])
        for place, seat in enumerate(self.contenders):
            self.tables[seat].append(self.flip[place])
        if self.has_choices and "wheel" in self.flip and "destroy" not in self.flip:
            self.offer_wheel()
        else:
            self._judge(None)

    def _play_plain_flips(self) -> None:
        """Play the coming flips for as long as every seat is in them.

        A game has thousands, so they skip `_judge` and `end_round`. They stop short of anything
        that could need those: a seat's last card, or the round limit.
        """
        seats, known = self.contenders, self._known(len(self.contenders))
        piles = [self.piles[seat] for seat in seats]
        own_cards = [slice(place, None, len(seats)) for place in range(len(seats))]
        discards = [self.discards[seat] for seat in seats]
        tied: list[int] = []  # the cards of this round so far, flip by flip
        while self.contenders is seats and (most := self._safe_flips()):
            flips, ties = islice(zip(*piles), most), 0
            for flip in flips:
                winner = known[flip[0]][flip[1]]
                if winner < _TIE and not tied:
                    discards[winner].extend(flip)
                    continue
                if winner == _UNKNOWN:
                    counted = self._tossed(flip)
                    winner = self._winner(counted)
                    if winner == _TIE and len(still_tied := self._tied(counted)) < len(seats):
                        self.contenders = still_tied
                        most -= len(list(flips))
                tied += flip
                if winner == _TIE:
                    ties += 1
                else:
                    won = discards[winner]
                    for own in own_cards:
                        won += tied[own]
                    tied = []
            for pile in piles:
                del pile[:most]
            self.round += most - ties
        for seat, own in zip(seats, own_cards):
            self.tables[seat] += [NAMES[number] for number in tied[own]]

    def _safe_flips(self) -> int:
        """Reshuffle, and count the flips that the piles allow with no seat laying its last card."""
        most = self.rules.max_rounds - self.round
        for seat in self.contenders:
            if not (pile := self.piles[seat]):
                self._reshuffle(seat)
            cards = len(pile) if self.discards[seat] else len(pile) - 1
            if cards < most:
                most = cards
        return most

    def _is_watched(self) -> bool:
        """Whether anyone will read the events. With no Wheel, only an onlooker does."""
        return self.has_choices or self.story is not None

    def _reshuffle(self, seat: int) -> None:
        """A seat that is to flip from an empty pile makes a new one of its discards."""
        pile, discards = self.piles[seat], self.discards[seat]
        pile += self.chance.shuffled(discards)
        discards.clear()
        if self._is_watched():
            self.tell(Event("pickup", self.round, seat))

    def _judge(self, named: str | None) -> None:
        """Settle the flip, in which the Wheel, if any, counts as `named`."""
        cards, seats = self.flip, self.contenders
        if named:
            cards = tuple([named if card == "wheel" else card for card in cards])
        if "destroy" in cards:
            self._destroy(named)
            return
        counted = self._tossed(tuple([NUMBERS[card] for card in cards]))
        place = self._winner(counted)
        if place == _TIE:
            self._close_flip(None, named, "")
            self._break_tie(self._tied(counted))
        else:
            self._close_flip(seats[place], named, "")
            self._take(seats[place], len(self.tables[seats[place]]) > 1)

    def _known(self, size: int) -> _Known:
        """What is known of flips of `size` cards. Only those of two are few enough to keep."""
        return _PAIRS[self.low_travelers] if size == 2 and self.usual_order else _NOTHING_KNOWN

    def _winner(self, numbers: tuple[int, ...]) -> int:
        """The place in a flip of the card that beats every other, or else `_TIE`."""
        known, places = self._known(len(numbers)), len(numbers)
        if known is not _NOTHING_KNOWN and known[numbers[0]][numbers[1]] != _UNKNOWN:
            return known[numbers[0]][numbers[1]]
        winner, ace_high = _TIE, not _FACES.isdisjoint(numbers)
        for place in range(places):
            for other in range(places):
                if other != place and not self._beats(numbers, place, other, ace_high):
                    break
            else:
                winner = place
                break
        if known is not _NOTHING_KNOWN:
            known[numbers[0]][numbers[1]] = winner
            known[numbers[1]][numbers[0]] = winner if winner == _TIE else 1 - winner
        return winner

    def _tied(self, numbers: tuple[int, ...]) -> list[int]:
        """In a flip with no winner, the fewest seats of which each beats all outside them."""
        places = len(numbers)
        if places == 2:
            return self.contenders
        best, ace_high = list(range(places)), not _FACES.isdisjoint(numbers)
        for place in range(places):
            group = [place]
            for member in group:  # it grows by each place that a member does not beat
                for other in range(places):
                    if other not in group and not self._beats(numbers, member, other, ace_high):
                        group.append(other)
            if len(group) < len(best):
                best = sorted(group)
        return [self.contenders[place] for place in best]

    def _beats(self, numbers: tuple[int, ...], place: int, other: int, ace_high: bool) -> int:
        """Whether the card at one place of a flip beats that at another."""
        if self.usual_order:
            return number_beats(numbers[place], numbers[other], self.low_travelers, ace_high)
        rules, flip = self.rules, [NAMES[number] for number in numbers]
        a, b = flip[place], flip[other]
        if {a, b} & {LUCKY, UNLUCKY}:  # a coin decides, which `rules.beats` cannot know
            return heckadeck.beats(a, b, rules.travelers, ace_high)
        # A subclass may have written `beats` with the two arguments of `Rules.beats`.
        others = [flip] if _takes_others(type(rules)) else []
        return bool(rules.beats(a, b, *others) and not rules.beats(b, a, *others))

    def _tossed(self, numbers: tuple[int, ...]) -> tuple[int, ...]:
        """What a flip's cards count as, once the coin of each Omnihedron has fallen."""
        if _OMNIHEDRON not in numbers:
            return numbers
        counted = list(numbers)
        for place, number in enumerate(numbers):
            if number == _OMNIHEDRON:
                side = "heads" if self.chance.coin() else "tails"
                is_lucky = side == self.rules.omnihedron_wins_on
                counted[place] = NUMBERS[LUCKY if is_lucky else UNLUCKY]
                if self._is_watched():
                    self.tell(Event("coin", self.round, self.contenders[place], note=side))
        return tuple(counted)

    def _close_flip(self, winner: int | None, named: str | None, note: str) -> None:
        if self._is_watched():
            cards = self._flipped()
            moves = [named if card == "wheel" else None for card in cards] if named else []
            self.tell(Event("flip", self.round, winner, cards, tuple(moves), note))
        self.flip = ()

    def _flipped(self) -> tuple[str | None, ...]:
        """The flip by seat."""
        if len(self.flip) == len(self.piles):
            return self.flip
        cards: list[str | None] = [None] * len(self.piles)
        for place, card in enumerate(self.flip):
            cards[self.contenders[place]] = card
        return tuple(cards)

    def _destroy(self, named: str | None) -> None:
        """The flip leaves the game. If earlier cards are on the table, the tie goes on."""
        self._close_flip(None, named, "destroy")
        self.gone += [self.tables[seat].pop() for seat in self.contenders]
        if any(self.tables):
            self._break_tie(self.contenders)
        else:
            self.end_round()

    def _break_tie(self, tied: list[int]) -> None:
        """The flip stays on the table, and the tied seats that still have a card flip again."""
        able = [seat for seat in tied if self.piles[seat] or self.discards[seat]]
        if len(able) > 1:
            self._offer_flip(able)
        else:
            self._take(able[0] if able else None, True)

    def _take(self, taker: int | None, after_war: bool) -> None:
        """End the round. The table goes to the taker's discards, or with None out of the game."""
        won: list[str] = []
        for table in self.tables:
            won += table
            del table[:]
        if taker is None:
            self.gone += won
        else:
            self.discards[taker] += [NUMBERS[card] for card in won]
        if after_war and self._is_watched():
            self.tell(Event("take", self.round, taker, tuple(won)))
        self.end_round()

    def end_round(self) -> None:
        for seat in self.playing:  # which is quicker than `held`
            if not (self.piles[seat] or self.discards[seat]):
                State.end_round(self)
                return
        GameState.end_round(self)

    def knock_out(self, seats: Iterable[int], why: str) -> None:
        GameState.knock_out(self, seats, why)
        self.playing = self.still_in()

    def withdraw(self, seats: Sequence[int]) -> None:
        for seat in seats:
            self.gone += [NAMES[number] for number in self.piles[seat] + self.discards[seat]]
            self.gone += self.tables[seat]
            self.piles[seat], self.discards[seat], self.tables[seat] = [], [], []
        self.contenders = [seat for seat in self.contenders if seat not in seats]
        self.flip = tuple([self.tables[seat][-1] for seat in self.contenders])
        if "wheel" not in self.flip:
            self._judge(None)

    def view(self, seat: int) -> MoreWarView:
        return MoreWarView(
            seat,
            self.decision,
            self.choices[seat],
            self.round,
            tuple(self.seen[seat]),
            self._flipped(),
            tuple(self.held()),
            tuple(map(tuple, self.tables)),
        )

    def held(self) -> Sequence[int]:
        return [len(pile) + len(discards) for pile, discards in zip(self.piles, self.discards)]

    def cards(self) -> Iterable[str]:
        held = [NAMES[number] for number in chain(*self.piles, *self.discards)]
        return chain(held, *self.tables, self.gone)

    def copy(self) -> Self:
        clone = self.shallow_copy()
        clone.piles = [cards[:] for cards in self.piles]
        clone.discards = [cards[:] for cards in self.discards]
        clone.tables = [cards[:] for cards in self.tables]
        clone.gone = self.gone[:]
        return clone
