from arena import Bot


class Alternator(Bot):
    """Cooperates and defects by turns."""

    games = ("dilemma",)

    def choose(self, view):
        return "C" if view.round % 2 else "D"
