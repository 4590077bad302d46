from arena import Bot


class Middle(Bot):
    """Drops its piece as near to the middle as it can."""

    games = ("connect-four",)

    def choose(self, view):
        return min(view.legal, key=lambda move: (abs(int(move) - 4), self.rng.random()))
