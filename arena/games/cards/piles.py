"""Two face-down piles from a standard deck: what `war`, `starr` and games like them share."""

from collections.abc import Iterable, Sequence
from random import Random
from typing import Any, ClassVar, Self, TypeVar

from msgspec import structs

from arena.errors import InputError
from arena.games.cards import DECK, RANKS, UNSEEN, Rules, State, read_cards
from arena.games.chance import Chance
from arena.games.core import Deal, Event, View
from arena.games.objects import all_true, but_first, but_last, joined, letters, made_of_6, prefetch

# Both seats have always seen the same cards, so one string serves for a pile and for what is known
# of it: a card that nobody has seen is a lower-case letter until it is shown.
_BACKS = "abcdefghijklm"
_HIDE = str.maketrans(RANKS, _BACKS)
_SHOW = bytes.maketrans(_BACKS.encode(), RANKS.encode())
_MASK = bytes.maketrans(_BACKS.encode(), UNSEEN.encode() * len(_BACKS))
_FACES = dict(zip(_BACKS, RANKS))
_WORTH = bytes.maketrans((RANKS + _BACKS).encode(), bytes(range(13)) * 2)
_PAIRS = tuple(tuple((first, second) for second in RANKS) for first in RANKS)


def shown(cards: str) -> str:
    """`cards` turned face up. A shown card stays known wherever it goes."""
    return cards.encode().translate(_SHOW).decode()


def masked(cards: str) -> str:
    """`cards` as the seats know them."""
    return cards.encode().translate(_MASK).decode()


def _filled(places: Sequence[str], rng: Random) -> list[str]:
    """`places` with a face-down card from the rest of the deck for each `?`."""
    everything = "".join(places)
    unseen = list("".join([rank * (DECK.count(rank) - everything.count(rank)) for rank in RANKS]))
    while len(unseen) < everything.count(UNSEEN):  # a `start` can be more than one deck
        unseen += DECK
    rng.shuffle(unseen)
    backs = iter("".join(unseen).translate(_HIDE))
    return ["".join([next(backs) if c == UNSEEN else c for c in cards]) for cards in places]


class PileView(View, frozen=True):
    pile: str
    """Top first, with `?` for a card not yet seen."""
    opponent_pile: str
    table: str
    """What this seat has laid this round, in order."""
    opponent_table: str


class PileRules(Rules, frozen=True, kw_only=True):
    """52 cards dealt in turn to two seats, Ace highest."""

    view_type: ClassVar[type[View]] = PileView
    presentation_type: ClassVar[Any] = "arena.games.presentation:PilePresentation"
    blind: ClassVar[bool] = True

    start: tuple[str, str] | None = None

    def __post_init__(self) -> None:
        if self.start is not None:
            piles = tuple(map(read_cards, self.start))
            if not all(piles):
                raise ValueError("start needs at least one card for each seat")
            structs.force_setattr(self, "start", piles)

    def public(self) -> Self:
        return structs.replace(self, start=None)

    def beats(self, a: str, b: str) -> bool:
        return RANKS.index(a) > RANKS.index(b)

    def deal(self, chance: Chance) -> Deal:
        if self.start is not None:
            return self.start
        deck = "".join(chance.shuffled(DECK))
        return deck[0::2], deck[1::2]

    def position(self, text: str) -> "PileState[Any]":
        """A game from its two piles, top first, as in `A??2,K???`.

        Both seats know the cards that are named. A `?` is one that nobody has seen.
        """
        try:
            piles = [UNSEEN.join(map(read_cards, pile.split(UNSEEN))) for pile in text.split(",")]
        except ValueError as error:
            raise InputError(f"position: {error}") from None
        if len(piles) != 2 or not all(piles):
            raise InputError(
                f"position: write two piles, top first, like A??2,K???, not {text[:80]!r}"
            )
        state = self.lay_out(("", ""), Chance(b"position"))
        assert isinstance(state, PileState)
        state.piles = _filled(piles, Random(0))
        state.start_round()
        return state

    def sample(self, view: Any, rng: Random) -> "PileState[Any]":
        filled = _filled((view.pile, view.opponent_pile, view.table, view.opponent_table), rng)
        state = self.lay_out(("", ""), Chance.from_rng(rng))
        assert isinstance(state, PileState)
        for side, seat in enumerate((view.seat, 1 - view.seat)):
            state.piles[seat], state.tables[seat] = filled[side], filled[2 + side]
        state.round = view.round
        state.seen[view.seat] = list(view.events)
        state.restore(view)
        return state


P = TypeVar("P", bound=PileRules)


class PileState(State[P]):
    """A variant writes `start_round` and `play` from `flip`, `stake` and `take`."""

    _ace_high: P | None = None
    """The rules, if they are known to rank cards as `_WORTH` does, which is quicker than asking."""

    def __init__(self, rules: P, deal: Deal, chance: Chance) -> None:
        super().__init__(rules, chance)
        self.piles = ["".join(cards).translate(_HIDE) for cards in deal]
        self.tables = ["", ""]
        self._ace_high = rules if type(rules).beats is PileRules.beats else None

    def restore(self, view: Any) -> None:
        """Finish a sampled state from `view`. This assumes that both seats have the same moves."""
        self.decision, self.choices = view.decision, (tuple(view.legal),) * 2

    def view(self, seat: int) -> PileView:
        return PileView(*self.view_fields(seat))

    def view_fields(self, seat: int) -> tuple[Any, ...]:
        """The values of a `PileView`, for a view that adds fields of its own."""
        return (
            seat,
            self.decision,
            self.choices[seat],
            self.round,
            tuple(self.seen[seat]),
            masked(self.piles[seat]),
            masked(self.piles[1 - seat]),
            self.tables[seat] and masked(self.tables[seat]),
            self.tables[1 - seat] and masked(self.tables[1 - seat]),
        )

    def _prefetch(self) -> None:
        prefetch(self.seen)
        prefetch(self.piles)
        prefetch(self.tables)

    def held(self) -> Sequence[int]:
        return len(self.piles[0]), len(self.piles[1])

    def cards(self) -> Iterable[str]:
        return shown("".join(self.piles + self.tables))

    def can_lay(self) -> bool:
        """Whether both seats have a card. If not, the game ends as `short_war`."""
        if all_true(self.piles):
            return True
        self.run_out([seat for seat in (0, 1) if not self.piles[seat]])
        return False

    def run_out(self, seats: Sequence[int]) -> None:
        self.knock_out(seats, "short_war")

    def flip(self, ends: Sequence[str] = ()) -> int | None:
        """Flip each top card, or the one at the seat's `ends`. Returns the winner, if any."""
        moves = tuple(ends)
        a, b = self._take_card(0, moves), self._take_card(1, moves)
        if self.rules is self._ace_high:
            first, second = _WORTH[ord(a)], _WORTH[ord(b)]
            cards = _PAIRS[first][second]
            winner = 0 if first > second else 1 if first < second else None
        else:
            cards, beats = (_FACES.get(a, a), _FACES.get(b, b)), self.rules.beats
            winner = 0 if beats(*cards) else 1 if beats(*cards[::-1]) else None
        tables = self.tables
        tables[0], tables[1] = joined(tables[0], cards[0]), joined(tables[1], cards[1])
        self.tell(made_of_6(Event, "flip", self.round, winner, cards, moves, ""))
        return winner

    def _take_card(self, seat: int, ends: tuple[str, ...]) -> str:
        pile = self.piles[seat]
        if ends and ends[seat] == "bottom":
            self.piles[seat] = but_last(pile)
            return pile[-1]
        self.piles[seat] = but_first(pile)
        return pile[0]

    def stake(self, count: int) -> bool:
        """Lay `count` cards each face down, in step. False if a seat ran out and the game ended."""
        for _ in range(count):
            if not self.can_lay():
                return False
            pair = self.piles[0][0] + self.piles[1][0]
            for seat in (0, 1):
                self.tables[seat] = joined(self.tables[seat], pair[seat])
                self.piles[seat] = but_first(self.piles[seat])
            self._tell_of("stake", None, pair)
        return True

    def take(self, seat: int, cards: str | None = None) -> None:
        """End the round: `seat` puts the table under its pile as `cards`, or its own side first."""
        if cards is None:
            cards = joined(self.tables[seat], self.tables[1 - seat])
        self.piles[seat] = joined(self.piles[seat], cards)
        self.tables[0] = self.tables[1] = ""
        if len(cards) > 2:
            self._tell_of("take", seat, cards)
        self.end_round()

    def _tell_of(self, kind: str, seat: int | None, cards: str) -> None:
        """Tell the seats what they know of `cards`, and any onlooker all."""
        seen = made_of_6(Event, kind, self.round, seat, letters(masked(cards)), (), "")
        if self.story is None:
            self.tell(seen)
        else:
            self.tell(Event(kind, self.round, seat, tuple(shown(cards))), (seen, seen))
