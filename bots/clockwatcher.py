from collections.abc import Iterable

from arena import Bot, SmfRules, SmfView

# What each card is worth, from the manual's page on strategy.
WORTH = {"9": 13, "T": 8, "J": 7, "Q": 9, "K": 10, "A": 22}
MARGIN = 0.05  # seconds that it never touches


class Clockwatcher(Bot):
    """Tries each flip against the opponent's likely replies, again and again until time is up."""

    games = ("smf",)

    @classmethod
    def plays(cls, rules: SmfRules) -> bool:
        return type(rules).beats is SmfRules.beats  # it counts on the usual order of the cards

    def __init__(self, seconds: float = 0.02, rounds: int = 2) -> None:
        self.seconds = seconds  # the most that it thinks about one move
        self.rounds = rounds  # how far it looks ahead
        # How often the opponent flipped each card, and how often it could have. We start as if
        # it had flipped each one time in four, so that its first flip does not count for too much.
        self.flips = dict.fromkeys(WORTH, 1)
        self.chances = dict.fromkeys(WORTH, 4)
        self.could_flip = ""

    def choose(self, view: SmfView) -> str:
        self.watch(view)
        if view.decision == "stake":
            return min(view.legal, key=lambda card: WORTH[card])

        # Nobody knows how long the game will be, so spend only a share of what is left.
        budget = min(self.seconds, self.game_seconds_left() / 30)
        stop_at = max(MARGIN, self.move_seconds_left() - budget)

        # These tiny scores break ties, and pick the move if there is no time to think.
        scores = {move: self.rng.random() for move in view.legal}
        while self.move_seconds_left() > stop_at:
            self.try_each_move(view, scores)
        return max(view.legal, key=lambda move: scores[move])

    def watch(self, view: SmfView) -> None:
        """Note which card the opponent flipped at our last move, and which it passed over."""
        for event in view.events[:1]:  # only the first event answers our last move
            if event.kind == "flip":
                for card in set(self.could_flip):
                    self.chances[card] += 1
                    if card == event.cards[1 - self.seat]:
                        self.flips[card] += 1
        self.could_flip = view.opponent_may_hold if view.decision == "flip" else ""

    def try_each_move(self, view: SmfView, scores: dict[str, float]) -> None:
        """Guess the hidden cards and the reply, and add to `scores` how each move then does."""
        me, opponent = self.seat, 1 - self.seat
        world = self.rules.sample(view, self.rng)
        replies = world.legal(opponent)
        # The cube makes a favourite card stand out.
        likings = [(self.flips[card] / self.chances[card]) ** 3 for card in replies]
        [reply] = self.rng.choices(replies, likings)
        for move in view.legal:
            state = world.copy()
            state.step({me: move, opponent: reply})
            while state.places is None and state.round < view.round + self.rounds:
                state.step([self.rng.choice(state.legal(seat)) for seat in (0, 1)])
            if state.places is None:
                then = state.view(me)
                scores[move] += worth(then.hand + then.reserve + then.table)
            else:  # a win is as good as holding every card, and a draw as holding half
                share = (1 + state.places[opponent] - state.places[me]) / 2
                scores[move] += share * worth(state.cards())


def worth(cards: Iterable[str]) -> int:
    return sum(WORTH[card] for card in cards)
