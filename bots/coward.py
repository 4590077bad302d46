from arena import Bot, StarrRules, StarrView

HEIGHT = {card: height for height, card in enumerate("234567?89TJQKA")}


class Coward(Bot):
    """Flips its higher end, and surrenders any war that it cannot see itself winning."""

    games = ("starr",)

    @classmethod
    def plays(cls, rules: StarrRules) -> bool:
        return type(rules).beats is StarrRules.beats  # it counts on the usual order of the cards

    def choose(self, view: StarrView) -> str:
        if view.decision == "draw":
            return "bottom" if HEIGHT[view.pile[-1]] > HEIGHT[view.pile[0]] else "top"
        if not view.pile or len(view.opponent_pile) < 2:
            return "fight"  # giving up would lose the game, or the opponent cannot finish the war
        own = self.flippable(view.pile, view.may_draw_bottom)
        other = self.flippable(view.opponent_pile, view.opponent_may_draw_bottom)
        if "?" in other or not own.strip("?"):
            return "surrender"
        best = max(HEIGHT[card] for card in own if card != "?")
        return "fight" if all(best > HEIGHT[card] for card in other) else "surrender"

    @staticmethod
    def flippable(pile: str, may_draw_bottom: bool) -> str:
        """The cards that could decide the war, once one more has gone face down."""
        return pile[1:2] + (pile[2:][-1:] if may_draw_bottom else "")
