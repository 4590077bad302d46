"""A game as a program meets it. These are dataclasses, which pandas takes as rows."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import InitVar, dataclass, field
from typing import Any

from msgspec import structs

from arena.games.core import Points, Rules, State, View
from arena.runs.lines import Fault, Game
from arena.runs.replay import set_up, turns


@dataclass
class Decision:
    """What a seat saw when it was asked for a move, and what it chose."""

    game: str
    """The game's id."""
    bot: str
    seat: int
    round: int
    decision: str
    move: str
    view: Any


@dataclass
class PlayedGame:
    """The fields of a line of games.jsonl. Tuples are by seat."""

    id: str
    variant: str
    deal: int
    rotation: int
    bots: tuple[str, ...]
    hashes: tuple[str, ...]
    places: tuple[int, ...]
    winner: int | None
    rounds: int
    end: str
    faults: tuple[Fault, ...]
    start: Sequence[str | Sequence[str]] | None = field(repr=False)
    moves: Sequence[Sequence[str]] | None = field(repr=False)
    check: str = field(repr=False)
    seed: InitVar[str]
    rules_of: InitVar[Callable[[str], Rules]]
    """Called only to replay, so that games can be listed without their plugin."""

    def __post_init__(self, seed: str, rules_of: Callable[[str], Rules]) -> None:
        self._seed, self._rules_of = seed, rules_of

    @classmethod
    def of(cls, line: Game, seed: str, rules_of: Callable[[str], Rules]) -> "PlayedGame":
        fields = structs.asdict(line)
        del fields["points"]  # the method of that name gives only a game's own
        return cls(**fields, seed=seed, rules_of=rules_of)

    def decisions(self) -> Iterator[Decision]:
        """Every move that a seat chose, in order. Forced moves and forfeits are not among them."""
        _, steps = self._replay()
        return (
            Decision(self.id, self.bots[v.seat], v.seat, v.round, v.decision, move, v)
            for v, move in steps
            if move is not None
        )

    def points(self) -> Points | None:
        """Each seat's points, if the game ended on points."""
        state, steps = self._replay()
        deque(steps, 0)
        return state.final_points

    def _replay(self) -> tuple[State[Any], Iterator[tuple[View, str | None]]]:
        line = Game(**{n: getattr(self, n) for n in Game.__struct_fields__ if n != "points"})
        _, state = set_up(self._rules_of(self.variant), self._seed, self.variant, self.deal)
        return state, turns(state, line)
