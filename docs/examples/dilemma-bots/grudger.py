from arena import Bot


class Grudger(Bot):
    """Cooperates until the opponent defects, and never again."""

    games = ("dilemma",)

    def choose(self, view):
        return "D" if "D" in view.opponent_moves else "C"
