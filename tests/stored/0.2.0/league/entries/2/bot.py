import arena
class Mine(arena.Bot):
    def choose(self, view):
        print('thinking')
        return view.legal[1 // (view.round != 3) - 1]
