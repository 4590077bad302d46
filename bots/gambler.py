from arena import Bot, StarrRules, StarrView

HEIGHT = {card: height for height, card in enumerate("234567?89TJQKA")}


class Gambler(Bot):
    """Bets on the end the opponent will flip, then goes for a war, a thin win or a cheap loss."""

    games = ("starr",)

    @classmethod
    def plays(cls, rules: StarrRules) -> bool:
        return type(rules).beats is StarrRules.beats  # it counts on the usual order of the cards

    def choose(self, view: StarrView) -> str:
        if view.decision == "war":
            return "fight"
        end = self.rng.choice((0, -1)) if view.opponent_may_draw_bottom else 0
        target = HEIGHT[view.opponent_pile[end]]

        def cost(card: str) -> tuple[bool, int]:
            return HEIGHT[card] < target, HEIGHT[card]

        return "bottom" if cost(view.pile[-1]) < cost(view.pile[0]) else "top"
