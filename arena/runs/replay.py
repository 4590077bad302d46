"""From a seed to a game, and from logged moves back to that game. No bot is needed."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from arena.errors import ArenaError, InputError
from arena.games.chance import Chance, derive
from arena.games.core import Deal, Rules, State, View
from arena.runs.lines import Game


class ReplayError(ArenaError):
    """The logged moves are not a game under these rules."""


def set_up(
    rules: Rules, seed: str, variant: str, deal: int, *, record: bool = False
) -> tuple[Deal, State[Any]]:
    """The cards of a deal, and its game. Both are the same whoever sits down to it."""
    cards = rules.deal(Chance(derive(seed, "deal", variant, deal)))
    return cards, rules.begin(cards, Chance(derive(seed, "chance", variant, deal)), record=record)


def bot_seed(seed: str, variant: str, deal: int, bots: Sequence[str], seat: int) -> bytes:
    """What a bot's random stream starts from. It tells nothing of the deal."""
    return derive(seed, "bot", variant, deal, seat, *bots)


def retrace(
    state: State[Any], moves: Sequence[Sequence[str]], forfeited: Collection[int]
) -> Iterator[tuple[View, str | None]]:
    """Play `moves` on `state`, yielding each view that a seat was shown, with its answer.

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


def turns(state: State[Any], game: Game) -> Iterator[tuple[View, str | None]]:
    """`retrace` for a logged game."""
    if game.moves is None and state.places is None:
        raise InputError(
            f"game {game.id} cannot be replayed: its run kept no moves (`log: results`)"
        )
    moves = [()] * len(game.bots) if game.moves is None else game.moves
    if len(moves) != len(state.choices):
        raise ReplayError(f"it has moves for {len(moves)} seats, not {len(state.choices)}")
    return retrace(state, moves, {fault.seat for fault in game.faults})
