"""Sporadic Missile Fire: no shuffle, a chosen card every flip, and two upsets."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, lru_cache
from itertools import combinations
from random import Random
from typing import Annotated, Any, ClassVar, Self

from msgspec import Meta, structs

from arena.compiled import compiled
from arena.errors import InputError
from arena.games.cards import UNSEEN, Rules, State, read_cards, show_card
from arena.games.chance import Chance
from arena.games.core import Deal, Event, RoundLimit, View, state_type
from arena.games.objects import joined, letters, made_of_6, made_of_13
from arena.games.smf.sides import (
    DISTINCT,
    RANKS,
    Side,
    bag,
    guessed_side,
    kinds_of,
    own_side,
    size_of,
    spelled,
)


class SmfView(View, frozen=True):
    hand: str
    reserve: str
    opponent_may_hold: str
    """Every card that may be in its hand: exactly that hand, unless unseen stakes leave doubt."""
    opponent_cards: str
    """Its hand, reserve and unseen stakes together."""
    opponent_hand_size: int
    opponent_reserve_size: int
    table: str
    """What this seat has laid this round, in order."""
    opponent_table: str


class SmfRules(Rules, frozen=True, kw_only=True):
    """Sporadic Missile Fire. Choose each card from your hand; 9 beats Ace and 10 beats King."""

    game: ClassVar[str] = "smf"
    view_type: ClassVar[type[View]] = SmfView
    presentation_type: ClassVar[Any] = "arena.games.smf.presentation:SmfPresentation"
    variants: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "smf-small": {"copies": 1, "open_wars": True},
    }

    upsets: tuple[str, ...] = ("9A", "TK")
    stakes: Annotated[int, Meta(ge=0, le=3)] = 2
    copies: Annotated[int, Meta(ge=1, le=4)] = 2
    open_wars: bool = False
    max_rounds: RoundLimit = 1000

    def __post_init__(self) -> None:
        pairs = {read_cards(pair) for pair in self.upsets}
        rising = ["".join(pair) for pair in combinations(RANKS, 2)]
        if wrong := sorted(pairs.difference(rising)):
            raise ValueError(
                f"upsets: {wrong[0]!r} must be two ranks from 9 to A, the lower first, like 9A"
            )
        structs.force_setattr(self, "upsets", tuple(pair for pair in rising if pair in pairs))

    @property
    def shuffles(self) -> bool:
        return False

    def beats(self, a: str, b: str) -> bool:
        return _usual_flips(self.upsets)[a][b][0] == 0

    def deal(self, chance: Chance) -> Deal:
        hand = _full_hand(self.copies)
        return hand, hand

    def lay_out(self, deal: Deal, chance: Chance) -> "SmfState":
        first, second = _dealt("".join(deal[0]), "".join(deal[1]))
        kind = state_type(self, SmfRules, SmfState)
        return kind(self, _Side(first, first), _Side(second, second), chance)

    def position(self, text: str) -> "SmfState":
        """A game between rounds, from each seat's `HAND/RESERVE`, as in `TJQKA/9A,9TJQK/`.

        Every card must be somewhere. A seat with an empty hand picks up its reserve.
        """
        hand, reserve, other_hand, other_reserve = map(bag, _read_piles(text, self.copies))
        sides = _Side(hand, hand, reserve), _Side(other_hand, other_hand, other_reserve)
        state = _State(self, *sides, Chance(b"position"))
        state.start_round()
        return state

    def sample(self, view: SmfView, rng: Random) -> "SmfState":
        own, other = _own_side(view, self.stakes, self.open_wars), _guessed_side(view, rng)
        first, second = (other, own) if view.seat else (own, other)
        state = _State(self, first, second, Chance.from_rng(rng))
        state.round = view.round
        state.seen[view.seat] = list(view.events)
        state.offer(view.decision)
        return state


def _read_piles(text: str, copies: int) -> list[str]:
    seats = [seat.split("/") for seat in text.split(",")]
    if [len(piles) for piles in seats] != [2, 2]:
        hand = _full_hand(copies)
        raise InputError(
            f"position: write HAND/RESERVE,HAND/RESERVE, like {hand}/,{hand}/, not {text[:80]!r}"
        )
    try:
        piles = [read_cards(pile) for seat in seats for pile in seat]
    except ValueError:
        piles = [UNSEEN]
    cards = "".join(piles)
    if not set(cards) <= set(RANKS):
        raise InputError(f"position: the cards are 9, T or 10, J, Q, K and A, not {text[:80]!r}")
    if wrong := [rank for rank in RANKS if cards.count(rank) != 2 * copies]:
        found = ", ".join(f"{cards.count(rank)} of {show_card(rank)}" for rank in wrong)
        raise InputError(
            f"position: the seats must hold {2 * copies} of each rank between them, "
            f"but they have {found}"
        )
    if not (piles[0] + piles[1] and piles[2] + piles[3]):
        raise InputError("position: one seat has every card, so the game is already over")
    return piles


_Flips = dict[str, dict[str, tuple[int | None, tuple[str, str], str]]]
"""For each two cards, the seat that wins, the two, and whether that is an upset."""


def _flips(beats: Callable[[str, str], bool], upsets: tuple[str, ...]) -> _Flips:
    def judge(a: str, b: str) -> tuple[int | None, tuple[str, str], str]:
        if beats(a, b) == beats(b, a):
            return None, (a, b), ""
        winner, pair = (0, a + b) if beats(a, b) else (1, b + a)
        return winner, (a, b), "upset" if pair in upsets else ""

    return {a: {b: judge(a, b) for b in RANKS} for a in RANKS}


@cache
def _usual_flips(upsets: tuple[str, ...]) -> _Flips:
    def beats(a: str, b: str) -> bool:
        return a + b in upsets or (RANKS.index(a) > RANKS.index(b) and b + a not in upsets)

    return _flips(beats, upsets)


@cache
def _full_hand(copies: int) -> str:
    return "".join(rank * copies for rank in RANKS)


@lru_cache(64)
def _dealt(first: str, second: str) -> tuple[int, int]:
    return bag(first), bag(second)


class SmfState(State[SmfRules]):
    def __init__(self, rules: SmfRules, first: Side, second: Side, chance: Chance) -> None:
        super().__init__(rules, chance)
        self.sides = first, second
        usual = type(rules).beats is SmfRules.beats
        self.flips = _usual_flips(rules.upsets) if usual else _flips(rules.beats, rules.upsets)

    def start_round(self) -> None:
        self.offer("flip")

    def offer(self, decision: str) -> None:
        """Each seat may lay any rank in its hand. If that is empty, it picks up its reserve."""
        first, second = self.sides
        if not first.hand:
            self._pick_up(0)
        if not second.hand:
            self._pick_up(1)
        self.decision = decision
        self.choices = DISTINCT[kinds_of(first.hand)], DISTINCT[kinds_of(second.hand)]

    def _pick_up(self, seat: int) -> None:
        side = self.sides[seat]
        side.pick_up()
        self.tell(made_of_6(Event, "pickup", self.round, seat, (), (), ""))

    def play(self, moves: Sequence[str]) -> None:
        """The winner of a flip takes the table, and a tie starts a war."""
        winner, cards, note = self.flips[moves[0]][moves[1]]
        if self.decision != "flip":
            self._stake(cards)
            return
        first, second = self.sides
        self.tell(made_of_6(Event, "flip", self.round, winner, cards, (), note))
        if winner is None or first.table:
            first.lay_face_up(cards[0])
            second.lay_face_up(cards[1])
            if winner is None:
                self._start_war()
                return
            self._take_war(winner)
        else:  # most flips, whose cards need not touch the table
            taker = second if winner else first
            taker.reserve += first.show(cards[0]) + second.show(cards[1])
        self.end_round()

    def _start_war(self) -> None:
        """A seat needs its stakes and one card more, or it loses on the spot."""
        stakes, held = self.rules.stakes, self.held()
        if held[0] <= stakes or held[1] <= stakes:
            self.knock_out([seat for seat in (0, 1) if held[seat] <= stakes], "short_war")
        else:
            self.offer("stake" if stakes else "flip")

    def _stake(self, cards: tuple[str, str]) -> None:
        """Each lays a card face down. After the last of these comes the next flip."""
        first, second = self.sides
        stake = made_of_6(Event, "stake", self.round, None, cards, (), "")
        if self.rules.open_wars:
            first.lay_face_up(cards[0])
            second.lay_face_up(cards[1])
            self.tell(stake)
        else:
            first.lay_face_down(cards[0])
            second.lay_face_down(cards[1])
            seen = (
                made_of_6(Event, "stake", self.round, None, (cards[0], UNSEEN), (), ""),
                made_of_6(Event, "stake", self.round, None, (UNSEEN, cards[1]), (), ""),
            )
            self.tell(stake, seen)
        self.offer("stake" if len(first.table) % (self.rules.stakes + 1) else "flip")

    def _take_war(self, seat: int) -> None:
        """The table goes to the winner's reserve, and it sees the stakes that it captures."""
        winner, loser = self.sides[seat], self.sides[1 - seat]
        loser.show_stakes()
        cards = letters(joined(winner.table, loser.table))
        known = letters(joined(winner.shown, loser.table))
        whole = made_of_6(Event, "take", self.round, seat, cards, (), "")
        partial = made_of_6(Event, "take", self.round, seat, known, (), "")
        self.tell(whole, (partial, whole) if seat else (whole, partial))
        winner.reserve += winner.clear_table() + loser.clear_table()

    def view(self, seat: int) -> SmfView:
        (own, other), events = self.sides, self.seen[seat]
        if seat:
            own, other = other, own
        return made_of_13(
            SmfView,
            seat,
            self.decision,
            self.choices[seat],
            self.round,
            tuple(events),
            spelled(own.hand),
            spelled(own.reserve),
            spelled(other.may_hold),
            spelled(other.hand + other.reserve + other.unseen),
            size_of(other.hand),
            size_of(other.reserve),
            own.table,
            other.shown,
        )

    def held(self) -> Sequence[int]:
        first, second = self.sides
        return size_of(first.hand + first.reserve), size_of(second.hand + second.reserve)

    def cards(self) -> Iterable[str]:
        return "".join([spelled(side.hand + side.reserve) + side.table for side in self.sides])

    def copy(self) -> Self:
        clone = self.shallow_copy()
        clone.sides = self.sides[0].copy(), self.sides[1].copy()
        return clone


_Side, _State = compiled(Side), compiled(SmfState)
_own_side, _guessed_side = compiled(own_side), compiled(guessed_side)
