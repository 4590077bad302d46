from arena import Bot


class Cooperator(Bot):
    """Always cooperates."""

    games = ("dilemma",)

    def choose(self, view):
        return "C"
