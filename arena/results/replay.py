"""From a seed to a game, and from logged moves back to that game. No bot is needed."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import InitVar, dataclass, field
from typing import Any

from msgspec import structs

from arena.errors import ArenaError, InputError
from arena.games.chance import Chance, derive
from arena.games.core import Deal, GameRules, GameState, Points, View
from arena.results.log import Fault, Game, Result
from arena.results.manifest import Manifest


class ReplayError(ArenaError):
    """The logged moves are not a game under these rules."""


def pairing_seed(seed: str, bots: Iterable[str]) -> str:
    """The seed of the pairing of these bots, however they sit. It tells nothing of any other."""
    return derive(seed, "pairing", *sorted(bots)).hex()


def seed_at(manifest: Manifest, variant: str, bots: Sequence[str], hashes: Sequence[str]) -> str:
    """The seed of a run's games between these bots.

    An entry that has changed is dealt new cards, as its author may have seen the old ones.
    """
    if manifest.dealing_version == 1:
        return manifest.seed
    first = next((entry.first_hashes for entry in manifest.variants if entry.name == variant), {})
    changed = [code for bot, code in zip(bots, hashes) if first.get(bot, code) != code]
    return pairing_seed(manifest.seed, [*bots, *changed])


def seed_of(manifest: Manifest, game: Result) -> str:
    """The seed that a game of this run was dealt from. The game must have its real names."""
    return seed_at(manifest, game.variant, game.bots, game.hashes)


def set_up(
    rules: GameRules, seed: str, variant: str, deal: int, *, record: bool = False
) -> tuple[Deal, GameState[Any]]:
    """The cards of a deal, and its game, from the seed of a pairing."""
    cards = rules.deal(Chance((seed, "deal", variant, deal)))
    return cards, rules.begin(cards, Chance((seed, "chance", variant, deal)), record=record)


def deal_as_left(rules: GameRules, seed: str, variant: str, deal: int) -> Deal:
    """A deal as its game has changed it by the first choice. Releases up to 0.2.0 logged that."""
    cards, _ = set_up(rules, seed, variant, deal)
    rules.lay_out(cards, Chance((seed, "chance", variant, deal)))._go_to_first_choice()
    return cards


def bot_seed(seed: str, variant: str, deal: int, bots: Sequence[str], seat: int) -> bytes:
    """What a bot's random stream starts from. It tells nothing of the deal."""
    return derive(seed, "bot", variant, deal, seat, *bots)


def retrace(
    state: GameState[Any],
    moves: Sequence[Sequence[str]],
    forfeited: Collection[int],
    only: int | None = None,
) -> Iterator[tuple[View, str | None]]:
    """Play `moves` on `state`, yielding each view that a seat, or `only` one, got and its answer.

    A seat in `forfeited` answers None, and forfeits, when it has no moves left.
    """
    scripts = [iter(script) for script in moves]
    while state.places is None:
        step = [""] * len(scripts)
        failing = []
        for seat, legal in enumerate(state.choices):
            if len(legal) < 2:
                continue
            move = next(scripts[seat], None)
            if move is None and seat not in forfeited:
                raise ReplayError(f"seat {seat} has no move for round {state.round}")
            if move is not None and move not in legal:
                raise ReplayError(f"seat {seat} cannot play {move!r} in round {state.round}")
            if only is None or only == seat:
                yield state.view(seat), move
            if move is None:
                failing.append(seat)
            else:
                step[seat] = move
        if failing:
            state.forfeit(failing)
        else:
            state.advance(step)
    for seat, script in enumerate(scripts):
        if next(script, None) is not None:
            raise ReplayError(f"seat {seat} has moves left over when the game ends")


def turns(
    state: GameState[Any], game: Game, only: int | None = None
) -> Iterator[tuple[View, str | None]]:
    """`retrace` for a logged game."""
    if game.moves is None and state.places is None:
        raise InputError(
            f"game {game.id} cannot be replayed: its run kept no moves (`log: results`)"
        )
    moves = [()] * len(game.bots) if game.moves is None else game.moves
    if len(moves) != len(state.choices):
        raise ReplayError(f"it has moves for {len(moves)} seats, not {len(state.choices)}")
    return retrace(state, moves, {fault.seat for fault in game.faults}, only)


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
    seat_points: tuple[int | float, ...]
    """The line's `points`."""
    start: Sequence[str | Sequence[str]] | None = field(repr=False)
    moves: Sequence[Sequence[str]] | None = field(repr=False)
    check: str = field(repr=False)
    seed: InitVar[str]
    rules_of: InitVar[Callable[[str], GameRules]]
    """Called only to replay, so that games can be listed without their plugin."""

    def __post_init__(self, seed: str, rules_of: Callable[[str], GameRules]) -> None:
        self._seed, self._rules_of = seed, rules_of

    @classmethod
    def of(cls, line: Game, seed: str, rules_of: Callable[[str], GameRules]) -> "PlayedGame":
        fields = structs.asdict(line)
        fields["seat_points"] = fields.pop("points")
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

    def _replay(self) -> tuple[GameState[Any], Iterator[tuple[View, str | None]]]:
        line = Game(**{n: getattr(self, n) for n in Game.__struct_fields__ if n != "points"})
        _, state = set_up(self._rules_of(self.variant), self._seed, self.variant, self.deal)
        return state, turns(state, line)
