"""The repeated prisoner's dilemma. configs/dilemma.yaml plays it."""

from typing import Annotated, ClassVar

from msgspec import Meta

import arena

PAYOFF = {"CC": 3, "CD": 0, "DC": 5, "DD": 1}  # for the seat whose move is written first


class DilemmaView(arena.View, frozen=True):
    moves: str  # this seat's so far, such as "CCD", as they came out after any noise
    opponent_moves: str
    points: tuple[int, int]  # by seat


class DilemmaRules(arena.GameRules, frozen=True, kw_only=True):
    """The prisoner's dilemma. Each round, cooperate (C) or defect (D). Two Cs get 3 points each,
    and two Ds 1 each. A D against a C gets 5, and the C nothing."""

    game: ClassVar = "dilemma"
    view_type: ClassVar = DilemmaView
    rank_by: ClassVar = "points"

    max_rounds: Annotated[int, Meta(ge=1, le=10_000)] = 200
    noise: Annotated[float, Meta(ge=0, le=1)] = 0.0  # the chance that a move comes out as the other

    @property
    def shuffles(self):
        return self.noise > 0

    def lay_out(self, deal, chance):
        return DilemmaState(self, chance)

    def sample(self, view, rng):
        state = DilemmaState(self, arena.Chance.from_rng(rng))
        both = view.moves, view.opponent_moves
        state.moves, state.points = (both[view.seat], both[1 - view.seat]), view.points
        state.round, state.seen[view.seat] = view.round, list(view.events)
        state.start_round()
        return state


class DilemmaState(arena.GameState):
    moves, points = ("", ""), (0, 0)

    def start_round(self):
        self.decision, self.choices = "move", (("C", "D"), ("C", "D"))

    def play(self, moves):
        noise, other = self.rules.noise * 10**6, {"C": "D", "D": "C"}
        a, b = (other[m] if noise and self.chance.below(10**6) < noise else m for m in moves)
        self.moves = self.moves[0] + a, self.moves[1] + b
        self.points = self.points[0] + PAYOFF[a + b], self.points[1] + PAYOFF[b + a]
        self.tell(arena.Event("choice", self.round, moves=(a, b)))
        if self.round == self.rules.max_rounds:
            self.finish("last_round")
        else:
            self.end_round()

    def points_so_far(self):
        return self.points

    def view(self, seat):
        return self.make_view(seat, self.moves[seat], self.moves[1 - seat], self.points)


@arena.hookimpl
def arena_games():
    return [DilemmaRules]
