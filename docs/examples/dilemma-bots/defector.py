from arena import Bot


class Defector(Bot):
    """Always defects."""

    games = ("dilemma",)

    def choose(self, view):
        return "D"
