from arena import Bot, SmfRules, SmfView


class Sniper(Bot):
    """Fires an upset while the opponent may hold its target, and never stakes one by choice."""

    games = ("smf",)

    @classmethod
    def plays(cls, rules: SmfRules) -> bool:
        return type(rules).beats is SmfRules.beats  # it counts on the usual order of the cards

    def choose(self, view: SmfView) -> str:
        loaded = [
            low
            for low, high in self.rules.upsets
            if low in view.legal and high in view.opponent_may_hold
        ]
        if view.decision == "flip":
            return self.rng.choice(loaded or view.legal)
        return min(view.legal, key=lambda card: card in loaded)
