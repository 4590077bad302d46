"""Connect Four. configs/connect-four.yaml plays it."""

import re
from typing import ClassVar

import arena

COLUMNS, PIECES = "1234567", "XO"
# With the rows joined by spaces, the next cell of a line is 1, 7, 8 or 9 characters further on.
FOUR = re.compile("|".join(rf"{p}(.{{{gap}}}{p}){{3}}" for p in PIECES for gap in (0, 6, 7, 8)))


class ConnectFourView(arena.View, frozen=True):
    board: tuple[str, ...]  # six rows from the top, of X (seat 0), O (seat 1) and "."


class ConnectFourPresentation(arena.Presentation):
    def table(self, view):
        yield arena.Group("board", grid=arena.Grid(view.board, COLUMNS, pieces=PIECES))


class ConnectFourRules(arena.GameRules, frozen=True, kw_only=True):
    """Connect Four. Drop a piece into a column. Four in a line wins. Seat 0 has X, and starts."""

    game: ClassVar = "connect-four"
    view_type: ClassVar = ConnectFourView
    presentation_type: ClassVar = ConnectFourPresentation
    shuffles: ClassVar = False

    def lay_out(self, deal, chance):
        return ConnectFourState(self, chance)

    def sample(self, view, rng):
        state = ConnectFourState(self, arena.Chance.from_rng(rng))
        state.board, state.round, state.seen[view.seat] = view.board, view.round, list(view.events)
        state.start_round()
        return state


class ConnectFourState(arena.GameState):
    board = ("." * 7,) * 6

    def start_round(self):
        self.turn = (self.round - 1) % 2
        self.give_turn(self.turn, [c for c, top in zip(COLUMNS, self.board[0]) if top == "."])

    def play(self, moves):
        x, rows = COLUMNS.index(moves[self.turn]), list(self.board)
        y = max(y for y, row in enumerate(rows) if row[x] == ".")
        rows[y] = rows[y][:x] + PIECES[self.turn] + rows[y][x + 1 :]
        self.board = tuple(rows)
        self.tell(arena.Event("play", self.round, self.turn, moves=(moves[self.turn],)))
        if FOUR.search(" ".join(rows)):
            self.win(self.turn, "four_in_a_line")
        elif "." not in rows[0]:
            self.finish("full_board")
        else:
            self.end_round()

    def view(self, seat):
        return self.make_view(seat, self.board)


@arena.hookimpl
def arena_games():
    return [ConnectFourRules]
