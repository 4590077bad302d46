from arena import Bot, SmfRules, SmfView


class Thrifty(Bot):
    """Spends the lowest card that is likelier to win than to lose, or else gives up its lowest."""

    games = ("smf",)

    @classmethod
    def plays(cls, rules: SmfRules) -> bool:
        return type(rules).beats is SmfRules.beats  # it counts on the usual order of the cards

    def choose(self, view: SmfView) -> str:
        if view.decision == "flip":
            beats, others = self.rules.beats, view.opponent_may_hold
            for card in view.legal:
                if sum(beats(card, other) - beats(other, card) for other in others) > 0:
                    return card
        return view.legal[0]
