from arena import Bot


class TitForTat(Bot):
    """Cooperates, and then does what the opponent last did."""

    games = ("dilemma",)

    def choose(self, view):
        return view.opponent_moves[-1:] or "C"
