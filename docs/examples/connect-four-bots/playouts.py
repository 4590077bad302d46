from arena import Bot


class Playouts(Bot):
    """Plays ten random games after each move, and picks the move that wins most."""

    games = ("connect-four",)

    def choose(self, view):
        return max(view.legal, key=lambda move: sum(self.lead(view, move) for _ in range(10)))

    def lead(self, view, move):
        state = self.rules.sample(view, self.rng)
        state.step({self.seat: move})
        while state.places is None:
            state.step([self.rng.choice(legal) if legal else None for legal in state.choices])
        return state.places[1 - self.seat] - state.places[self.seat]
