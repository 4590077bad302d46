"""A turn-based game with hidden hands, a stock and points. See docs/how-to/write-a-game.md."""

from typing import Annotated, ClassVar

from msgspec import Meta

import arena
from arena import Chance, Event, Group, Presentation, Rules, State, View

RANKS = "A2345678"
DECK = [rank + suit for suit in "shdc" for rank in RANKS]
HAND = 3
TARGET = 15


def total(cards):
    return sum(RANKS.index(card[0]) + 1 for card in cards)


class FifteenView(View, frozen=True):
    hand: tuple[str, ...]
    table: tuple[str, ...]
    gone: tuple[str, ...]
    hand_sizes: tuple[int, ...]
    stock_size: int
    points: tuple[int, ...]


class FifteenPresentation(Presentation):
    """Optional. Without it the game is still drawn, worded and studied, by the defaults."""

    def table(self, view):
        yield from super().table(view)
        yield Group("count", text=str(total(view.table)))

    def describe(self, event, names):
        if event.kind == "count":
            return f"The count is {event.note}, and the cards go to {names[event.seat]}."
        return super().describe(event, names)

    def actions(self):
        return DECK

    def encode(self, view):
        places = view.hand, view.table, view.gone
        return [total(view.table) / TARGET] + [card in place for place in places for card in DECK]


class FifteenRules(Rules, frozen=True, kw_only=True):
    """Fifteen. Play a card in turn, and draw. Make the table add up to 15, and you score its cards.

    An Ace counts 1. If you go over 15, the seat before you scores them. A card is worth a point,
    and the game ends when there is none left to draw.
    """

    game: ClassVar[str] = "fifteen"
    view_type: ClassVar = FifteenView
    presentation_type: ClassVar = FifteenPresentation

    players: Annotated[int, Meta(ge=2, le=4)] = 2

    @property
    def seats(self):
        return self.players

    def deal(self, chance):
        deck = chance.shuffled(DECK)
        hands = [deck[seat * HAND : (seat + 1) * HAND] for seat in range(self.seats)]
        return [*hands, deck[self.seats * HAND :]]

    def lay_out(self, deal, chance):
        return FifteenState(self, deal, chance)

    def sample(self, view, rng):
        unseen = [card for card in DECK if card not in view.hand + view.table + view.gone]
        rng.shuffle(unseen)
        hands = [
            view.hand if seat == view.seat else [unseen.pop() for _ in range(size)]
            for seat, size in enumerate(view.hand_sizes)
        ]
        state = FifteenState(self, [*hands, unseen[: view.stock_size]], Chance.from_rng(rng))
        state.table, state.gone, state.points = [*view.table], [*view.gone], [*view.points]
        state.forfeited = unseen[view.stock_size :]
        state.out_in = [None if size else 0 for size in view.hand_sizes]
        state.round, state.turn = view.round, view.seat
        state.seen[view.seat] = list(view.events)
        state.ask()
        return state


class FifteenState(State):
    def __init__(self, rules, deal, chance):
        super().__init__(rules, chance)
        self.hands = [sorted(hand) for hand in deal[: rules.seats]]
        self.stock = list(deal[rules.seats])
        self.table, self.gone, self.forfeited = [], [], []
        self.points = [0] * rules.seats
        self.turn = 0

    def start_round(self):
        self.ask()

    def ask(self):
        """Only the seat whose turn it is has any moves."""
        self.decision = "play"
        self.choices = tuple(
            tuple(hand) if seat == self.turn else () for seat, hand in enumerate(self.hands)
        )

    def play(self, moves):
        seat, card = self.turn, moves[self.turn]
        self.hands[seat].remove(card)
        self.table.append(card)
        self.tell(Event("play", self.round, seat, (card,)))

        is_counted = total(self.table) >= TARGET
        if is_counted:
            self.score(seat if total(self.table) == TARGET else self.neighbour(seat, -1))
        if not self.stock:
            self.finish("empty_stock")
            return
        self.draw(seat)
        self.turn = self.neighbour(seat, 1)
        if is_counted:
            self.end_round()
        else:
            self.ask()

    def score(self, seat):
        cards, self.table = tuple(self.table), []
        self.points[seat] += len(cards)
        self.gone += cards
        self.tell(Event("count", self.round, seat, cards, note=str(total(cards))))

    def draw(self, seat):
        card = self.stock.pop(0)
        self.hands[seat] = sorted([*self.hands[seat], card])
        shown, hidden = (Event("draw", self.round, seat, (face,)) for face in (card, "?"))
        self.tell(shown, tuple(shown if s == seat else hidden for s in range(self.rules.seats)))

    def neighbour(self, seat, step):
        """The next seat that is still in, going forward (1) or back (-1)."""
        seat = (seat + step) % self.rules.seats
        return seat if seat in self.still_in() else self.neighbour(seat, step)

    def withdraw(self, seats):
        for seat in seats:
            self.forfeited += self.hands[seat]
            self.hands[seat] = []
        self.turn = self.neighbour(self.turn, 1)
        self.ask()

    def view(self, seat):
        return FifteenView(
            seat=seat,
            decision=self.decision,
            legal=self.legal(seat),
            round=self.round,
            events=tuple(self.seen[seat]),
            hand=tuple(self.hands[seat]),
            table=tuple(self.table),
            gone=tuple(self.gone),
            hand_sizes=tuple(self.held()),
            stock_size=len(self.stock),
            points=tuple(self.points),
        )

    def points_so_far(self):
        return self.points

    def held(self):
        return [len(hand) for hand in self.hands]

    def cards(self):
        places = *self.hands, self.stock, self.table, self.gone, self.forfeited
        return [card for place in places for card in place]


@arena.hookimpl
def arena_games():
    return [FifteenRules]
