import arena
class Mine(arena.Bot):
    def choose(self, view):
        return self.rng.choice(view.legal)
