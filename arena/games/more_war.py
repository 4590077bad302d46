"""More War: two to eight seats and the Heckadeck."""

import inspect
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import chain
from random import Random
from typing import Annotated, Any, ClassVar, Literal, Self

from msgspec import Meta, structs

from arena.games import heckadeck
from arena.games.chance import Chance
from arena.games.core import Deal, Event, RoundLimit, Rules, State, View
from arena.games.heckadeck import FACE_CARDS, LUCKY, UNLUCKY, WHEEL_NAMES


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
    presentation_type: ClassVar[Any] = "arena.games.more_war_presentation:MoreWarPresentation"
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
        return MoreWarState(self, deal, chance)

    def sample(self, view: MoreWarView, rng: Random) -> "MoreWarState":
        unseen = list((Counter(self.cards) - Counter(chain(*view.tables))).elements())
        rng.shuffle(unseen)
        piles = [[unseen.pop() for _ in range(held)] for held in view.held]
        state = MoreWarState(self, piles, Chance.from_rng(rng))
        state.tables = [list(table) for table in view.tables]
        state.flipped = list(view.flipped)
        state.out_in = [None if table else 0 for table in view.tables]
        state.round = view.round
        state.seen[view.seat] = list(view.events)
        state.offer_wheel()
        return state


@cache
def _plain_duels(travelers: str) -> dict[str, dict[str, int | None]]:
    """For two cards alone in a flip, the position of the winner; None for a tie or a coin."""
    cards = (*dict.fromkeys(heckadeck.FULL), *heckadeck.EXTRAS)
    duels: dict[str, dict[str, int | None]] = {a: dict.fromkeys(cards) for a in cards}
    plain = [card for card in cards if card not in ("omnihedron", "wheel", "destroy")]
    for a in plain:
        for b in plain:
            if heckadeck.beats(a, b, travelers, a in FACE_CARDS or b in FACE_CARDS):
                duels[a][b], duels[b][a] = 0, 1
    alike: dict[object, dict[str, int | None]] = {}  # shared rows fit in the processor's cache
    return {card: alike.setdefault(tuple(row.values()), row) for card, row in duels.items()}


class MoreWarState(State[MoreWarRules]):
    def __init__(self, rules: MoreWarRules, deal: Deal, chance: Chance) -> None:
        super().__init__(rules, chance)
        self.piles = [list(cards) for cards in deal]
        self.discards: list[list[str]] = [[] for _ in deal]
        self.tables: list[list[str]] = [[] for _ in deal]
        self.flipped: list[str | None] = [None] * len(deal)
        self.contenders: list[int] = []
        self.gone: list[str] = []
        self.usual_order = type(rules).beats is MoreWarRules.beats
        # With no Wheel nobody is ever asked, so only an onlooker needs events.
        self.plain = self.usual_order and {"wheel", "destroy"}.isdisjoint(rules.extras)

    def start_round(self) -> None:
        self.contenders = self.still_in()
        if len(self.contenders) == 2 and self.plain and self.story is None:
            self._play_quietly(*self.contenders)
        self._offer_flip()

    def _offer_flip(self) -> None:
        self.decision, self.choices = "flip", ((),) * len(self.piles)

    def offer_wheel(self) -> None:
        self.decision = "wheel"
        self.choices = tuple(WHEEL_NAMES if card == "wheel" else () for card in self.flipped)

    def play(self, moves: Sequence[str]) -> None:
        if self.decision == "wheel":
            self._judge(moves[self.flipped.index("wheel")])
            return
        self.flipped = [None] * len(self.piles)
        for seat in self.contenders:
            if not self.piles[seat]:
                self._reshuffle(seat)
                self.tell(Event("pickup", self.round, seat))
            self.flipped[seat] = card = self.piles[seat].pop(0)
            self.tables[seat].append(card)
        if "wheel" in self.flipped and "destroy" not in self.flipped:
            self.offer_wheel()
        else:
            self._judge(None)

    def _reshuffle(self, seat: int) -> None:
        self.piles[seat], self.discards[seat] = self.chance.shuffled(self.discards[seat]), []

    def _judge(self, named: str | None) -> None:
        """Settle the flip, in which the Wheel, if any, counts as `named`."""
        flip = {
            seat: named if named and card == "wheel" else card
            for seat, card in enumerate(self.flipped)
            if card
        }
        moves = tuple(named if card == "wheel" else None for card in self.flipped) if named else ()
        if "destroy" in flip.values():
            self.tell(Event("flip", self.round, None, tuple(self.flipped), moves, "destroy"))
            self.gone += [self.tables[seat].pop() for seat in flip]
            if any(self.tables):
                self._break_tie(list(flip))
            else:
                self.end_round()
            return
        cards = [self._toss(seat) if card == "omnihedron" else card for seat, card in flip.items()]
        seats = list(flip)
        tied = [seats[position] for position in self._best(cards)]
        winner = tied[0] if len(tied) == 1 else None
        self.tell(Event("flip", self.round, winner, tuple(self.flipped), moves))
        if winner is None:
            self._break_tie(tied)
        else:
            self._take(winner, after_war=len(self.tables[winner]) > 1)

    def _best(self, cards: list[str]) -> list[int]:
        rules = self.rules
        if self.usual_order:
            return heckadeck.best(cards, rules.travelers)
        # A subclass may have written `beats` with the two arguments of `Rules.beats`.
        others = [cards] if len(inspect.signature(rules.beats).parameters) > 2 else []

        def beats(a: str, b: str, travelers: str, ace_high: bool) -> bool:
            if {a, b} & {LUCKY, UNLUCKY}:  # a coin decides, which `rules.beats` cannot know
                return heckadeck.beats(a, b, travelers, ace_high)
            return rules.beats(a, b, *others) and not rules.beats(b, a, *others)

        return heckadeck.best(cards, rules.travelers, beats)

    def _toss(self, seat: int) -> str:
        heads = self.chance.coin()
        self.tell(Event("coin", self.round, seat, note="heads" if heads else "tails"))
        return LUCKY if self._is_lucky(heads) else UNLUCKY

    def _is_lucky(self, heads: bool) -> bool:
        return heads == (self.rules.omnihedron_wins_on == "heads")

    def _break_tie(self, tied: list[int]) -> None:
        self.contenders = [seat for seat in tied if self.piles[seat] or self.discards[seat]]
        if len(self.contenders) > 1:
            self._offer_flip()
        else:
            self._take(self.contenders[0] if self.contenders else None, after_war=True)

    def _take(self, seat: int | None, *, after_war: bool) -> None:
        cards = list(chain(*self.tables))
        (self.gone if seat is None else self.discards[seat]).extend(cards)
        self.tables = [[] for _ in self.tables]
        if after_war:
            self.tell(Event("take", self.round, seat, tuple(cards)))
        self.end_round()

    def withdraw(self, seats: Sequence[int]) -> None:
        for seat in seats:
            for cards in self.piles[seat], self.discards[seat], self.tables[seat]:
                self.gone += cards
                cards.clear()
            self.flipped[seat] = None
        if "wheel" not in self.flipped:
            self._judge(None)

    def _play_quietly(self, first: int, second: int) -> None:
        """A shortcut for two seats and no onlooker: play every flip that cannot end the game.

        It must leave the state just as `play` would; a test holds it to that.
        """
        duels, shuffled = _plain_duels(self.rules.travelers), self.chance.shuffled
        pile_a, won_a, table_a = self.piles[first], self.discards[first], self.tables[first]
        pile_b, won_b, table_b = self.piles[second], self.discards[second], self.tables[second]
        rounds_left = self.rules.max_rounds - self.round
        while True:
            if not pile_a:
                pile_a += shuffled(won_a)
                won_a.clear()
            if not pile_b:
                pile_b += shuffled(won_b)
                won_b.clear()
            # Each seat must be left a card, so its last waits unless it has discards.
            flips = min(len(pile_a) - (not won_a), len(pile_b) - (not won_b), rounds_left)
            if not flips:
                break
            rounds_left -= flips
            for a, b in zip(pile_a[:flips], pile_b):
                winner = duels[a][b]
                if winner is None or table_a:
                    table_a.append(a)
                    table_b.append(b)
                    if "omnihedron" in (a, b):
                        winner = int(self._is_lucky(self.chance.coin()) == (b == "omnihedron"))
                    if winner is None:
                        rounds_left += 1
                    else:
                        (won_b if winner else won_a).extend(table_a + table_b)
                        table_a.clear()
                        table_b.clear()
                elif winner:
                    won_b.append(a)
                    won_b.append(b)
                else:
                    won_a.append(a)
                    won_a.append(b)
            del pile_a[:flips], pile_b[:flips]
        self.round = self.rules.max_rounds - rounds_left

    def view(self, seat: int) -> MoreWarView:
        return MoreWarView(
            seat,
            self.decision,
            self.choices[seat],
            self.round,
            tuple(self.seen[seat]),
            tuple(self.flipped),
            tuple(self.held()),
            tuple(map(tuple, self.tables)),
        )

    def held(self) -> Sequence[int]:
        return [len(pile) + len(discards) for pile, discards in zip(self.piles, self.discards)]

    def cards(self) -> Iterable[str]:
        return chain(*self.piles, *self.discards, *self.tables, self.gone)

    def copy(self) -> Self:
        twin = self.shallow_copy()
        twin.piles = [cards[:] for cards in self.piles]
        twin.discards = [cards[:] for cards in self.discards]
        twin.tables = [cards[:] for cards in self.tables]
        twin.flipped, twin.gone = self.flipped[:], self.gone[:]
        return twin
