"""Sporadic Missile Fire: no shuffle, a chosen card every flip, and two upsets."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, lru_cache
from itertools import combinations
from random import Random
from typing import Annotated, Any, ClassVar, Self

from msgspec import Meta, structs

from arena.errors import InputError
from arena.games.bags import DISTINCT, ONE, RANKS, SIZE, SORTED, bag, tabulate
from arena.games.cards import UNSEEN, read_cards, show_card
from arena.games.chance import Chance
from arena.games.core import Deal, Event, RoundLimit, Rules, Scene, State, View
from arena.games.smf_side import NO_DOUBTS, Side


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
    presentation_type: ClassVar[Any] = "arena.games.smf_presentation:SmfPresentation"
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
        return SmfState(self, Side(first, first), Side(second, second), chance)

    def position(self, text: str) -> "SmfState":
        """A game between rounds, from each seat's `HAND/RESERVE`, as in `TJQKA/9A,9TJQK/`.

        Every card must be somewhere. A seat with an empty hand picks up its reserve.
        """
        hand, reserve, other_hand, other_reserve = map(bag, _read_piles(text, self.copies))
        tabulate(2 * self.copies)
        sides = Side(hand, hand, reserve), Side(other_hand, other_hand, other_reserve)
        state = SmfState(self, *sides, Chance(b"position"))
        state.start_round()
        return state

    def sample(self, view: SmfView, rng: Random) -> "SmfState":
        cards_in_play = view.hand + view.reserve + view.table + view.opponent_cards
        tabulate(max(2 * self.copies, *map(cards_in_play.count, RANKS)))
        own = Side(bag(view.hand), bag(view.hand), bag(view.reserve), view.table, view.table)
        if not self.open_wars:
            flip_every = self.stakes + 1
            own.shown = "".join(UNSEEN if i % flip_every else c for i, c in enumerate(view.table))
            own.unseen = bag(view.table) - bag(view.table[::flip_every])
            own.may_hold += own.unseen

        may_hold, cards = bag(view.opponent_may_hold), bag(view.opponent_cards)
        doubtful, others = list(SORTED[may_hold]), list(SORTED[cards - may_hold])
        rng.shuffle(doubtful)
        rng.shuffle(others)
        hand = bag(doubtful[: view.opponent_hand_size])
        not_in_hand = iter(doubtful[view.opponent_hand_size :] + others)
        table = "".join([next(not_in_hand) if c == UNSEEN else c for c in view.opponent_table])
        reserve = bag(not_in_hand)
        other = Side(hand, may_hold, reserve, table, view.opponent_table, cards - hand - reserve)

        first, second = (other, own) if view.seat else (own, other)
        state = SmfState(self, first, second, Chance.from_rng(rng))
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
    tabulate(max(map((first + second).count, RANKS)))
    return bag(first), bag(second)


class SmfState(State[SmfRules]):
    """A tournament spends most of its time here, so the two seats are written out, not looped."""

    def __init__(self, rules: SmfRules, first: Side, second: Side, chance: Chance) -> None:
        super().__init__(rules, chance)
        self.first, self.second = first, second
        usual = type(rules).beats is SmfRules.beats
        self.flips = _usual_flips(rules.upsets) if usual else _flips(rules.beats, rules.upsets)

    def start_round(self) -> None:
        self.offer("flip")

    def offer(self, decision: str) -> None:
        """Both seats must lay a card. One with an empty hand first picks up its reserve."""
        first, second = self.first, self.second
        if not first.hand:
            first.pick_up()
            self.tell(Event("pickup", self.round, 0))
        if not second.hand:
            second.pick_up()
            self.tell(Event("pickup", self.round, 1))
        self.decision = decision
        self.choices = DISTINCT[first.hand], DISTINCT[second.hand]

    def advance(self, moves: list[str]) -> None:
        legal_first, legal_second = self.choices
        if len(legal_first) > 1:
            self.seen[0].clear()
        else:
            moves[0] = legal_first[0]
        if len(legal_second) > 1:
            self.seen[1].clear()
        else:
            moves[1] = legal_second[0]
        self.play(moves)
        legal_first, legal_second = self.choices
        while len(legal_first) == 1 == len(legal_second):
            self.play(legal_first + legal_second)
            legal_first, legal_second = self.choices

    def play(self, moves: Sequence[str]) -> None:
        a, b = moves
        first, second = self.first, self.second
        card_a, card_b = ONE[a], ONE[b]
        first.hand -= card_a
        second.hand -= card_b
        if self.decision == "stake":
            self._stake(a, b)
            return

        if first.doubts or second.doubts:
            first.show(a)
            second.show(b)
        else:
            first.may_hold -= card_a
            second.may_hold -= card_b
        winner, cards, note = self.flips[a][b]
        self.tell(Event("flip", self.round, winner, cards, (), note))
        if winner is None:
            self._tie(a, b)
            return

        if first.table:
            self._win_war(winner, a, b)
        elif winner:
            second.reserve += card_a + card_b
        else:
            first.reserve += card_a + card_b
        if first.hand and second.hand and self.round < self.rules.max_rounds and self.story is None:
            self.round += 1  # all that `end_round` would do
            self.choices = DISTINCT[first.hand], DISTINCT[second.hand]
        else:
            self.end_round()

    def _tie(self, a: str, b: str) -> None:
        for side, card in (self.first, a), (self.second, b):
            side.table += card
            side.shown += card
        stakes, held = self.rules.stakes, self.held()
        if held[0] > stakes < held[1]:
            self.offer("stake" if stakes else "flip")
        else:
            self.knock_out([seat for seat in (0, 1) if held[seat] < stakes + 1], "short_war")

    def _stake(self, a: str, b: str) -> None:
        first, second, round = self.first, self.second, self.round
        first.table += a
        second.table += b
        if self.rules.open_wars:
            first.shown, second.shown = first.table, second.table
            first.show(a)
            second.show(b)
            self.tell(Event("stake", round, None, (a, b)))
        else:
            first.shown += UNSEEN
            second.shown += UNSEEN
            first.unseen += ONE[a]
            second.unseen += ONE[b]
            seen = (
                Event("stake", round, None, (a, UNSEEN)),
                Event("stake", round, None, (UNSEEN, b)),
            )
            self.tell(Event("stake", round, None, (a, b)), seen)
        self.offer("stake" if len(first.table) % (self.rules.stakes + 1) else "flip")

    def _win_war(self, seat: int, a: str, b: str) -> None:
        winner, loser = (self.second, self.first) if seat else (self.first, self.second)
        won_with, lost_with = (b, a) if seat else (a, b)
        captured = loser.table + lost_with
        table = winner.table + won_with + captured
        winner.reserve += bag(table)

        # The winner sees the stakes that it captures. The loser is not shown the winner's.
        if not loser.reserve:
            loser.may_hold, loser.doubts = loser.hand, NO_DOUBTS
        else:
            for card in SORTED[loser.unseen]:
                loser.show(card)
        whole = Event("take", self.round, seat, tuple(table))
        partial = Event("take", self.round, seat, tuple(winner.shown + won_with + captured))
        self.tell(whole, (partial, whole) if seat else (whole, partial))
        winner.table = winner.shown = loser.table = loser.shown = ""
        winner.unseen = loser.unseen = 0

    def tell(self, event: Event, seen: tuple[Event, ...] = ()) -> None:
        by_first, by_second = self.seen
        by_first.append(seen[0] if seen else event)
        by_second.append(seen[1] if seen else event)
        if self.story is not None:
            self.story.append(Scene(event, seen))

    def view(self, seat: int) -> SmfView:
        if seat:
            own, other = self.second, self.first
        else:
            own, other = self.first, self.second
        return SmfView(
            seat,
            self.decision,
            self.choices[seat],
            self.round,
            tuple(self.seen[seat]),
            SORTED[own.hand],
            SORTED[own.reserve],
            SORTED[other.may_hold],
            SORTED[other.hand + other.reserve + other.unseen],
            SIZE[other.hand],
            SIZE[other.reserve],
            own.table,
            other.shown,
        )

    def held(self) -> Sequence[int]:
        first, second = self.first, self.second
        return SIZE[first.hand + first.reserve], SIZE[second.hand + second.reserve]

    def cards(self) -> Iterable[str]:
        sides = self.first, self.second
        return "".join(SORTED[side.hand + side.reserve] + side.table for side in sides)

    def copy(self) -> Self:
        twin = self.shallow_copy()
        twin.first, twin.second = self.first.copy(), self.second.copy()
        return twin
