from arena import Bot


class Pavlov(Bot):
    """Keeps a move that won 3 or 5 points, and changes one that did not."""

    games = ("dilemma",)

    def choose(self, view):
        return "C" if view.moves[-1:] == view.opponent_moves[-1:] else "D"
