from arena import Bot, StarrRules, StarrView

# A card that nobody has seen counts as a middling one that ties with nothing.
HEIGHT = {card: float(height) for height, card in enumerate("23456789TJQKA", 2)} | {"?": 8.5}


class Peek(Bot):
    """Takes whichever end does better against the opponent's top card, and always fights."""

    games = ("starr",)

    @classmethod
    def plays(cls, rules: StarrRules) -> bool:
        return type(rules).beats is StarrRules.beats  # it counts on the usual order of the cards

    def choose(self, view: StarrView) -> str:
        if view.decision == "war":
            return "fight"
        target = HEIGHT[view.opponent_pile[0]]

        def gain(card: str) -> float:
            """A win gains the target, and a loss costs the card itself."""
            own = HEIGHT[card]
            return target if own > target else -own if own < target else 0

        return "bottom" if gain(view.pile[-1]) > gain(view.pile[0]) else "top"
