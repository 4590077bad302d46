from arena import Bot


class TitForTwoTats(Bot):
    """Defects only when the opponent has just done so twice."""

    games = ("dilemma",)

    def choose(self, view):
        return "D" if view.opponent_moves.endswith("DD") else "C"
