import arena
class Mine(arena.Bot):
    def choose(self, view):
        return view.legal[0]
