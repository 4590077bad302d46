from arena import Bot


class Careful(Bot):
    """Wins if it can, and else avoids a move that lets the opponent win at once."""

    games = ("connect-four",)

    def choose(self, view):
        state = self.rules.sample(view, self.rng)
        return max(view.legal, key=lambda move: (self.worth(state, move), self.rng.random()))

    def worth(self, state, move):
        after = state.copy()
        after.step({self.seat: move})
        if after.places:
            return after.places[1 - self.seat] - after.places[self.seat]
        for reply in after.legal(1 - self.seat):
            then = after.copy()
            then.step({1 - self.seat: reply})
            if then.places and then.places[self.seat] == 2:
                return -1
        return 0
