"""From a bot's logged games to the choices that it made in them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from msgspec import Struct

from arena.games.core import GameRules, GameState, View
from arena.results.log import Game
from arena.results.replay import set_up, turns

_STEPS_FOR_A_DECISION = 40
_FEWEST_GAMES = 6


class SeatedGame(Struct, frozen=True):
    """A game, with the seed of its pairing and the seat that is under review."""

    game: Game
    seed: str
    seat: int
    source: int


class Choice(NamedTuple):
    """One move that the bot chose, with what it saw."""

    game: int
    """An index into the games."""
    step: int
    """How many events of the round came before it."""
    view: View
    move: str
    rival_view: View | None
    """That of a seat which chose at the same time. Only the observer may look at it."""
    last_moves: tuple[str, str]
    """The bot's and that seat's, at the last decision of this kind."""


class Choices(NamedTuple):
    by_kind: dict[str, list[Choice]]
    """Shuffled, so that the start of each list is a fair sample."""
    games: int


def most_games(decisions: int) -> int:
    """How many games a review of so many decisions may need."""
    return max(_FEWEST_GAMES, decisions // 2)


def rival_of(state: GameState[GameRules], seat: int) -> int | None:
    """The next seat that has a choice at this step."""
    seats = len(state.choices)
    others = ((seat + step) % seats for step in range(1, seats))
    return next((other for other in others if len(state.choices[other]) > 1), None)


def replayed(
    rules: GameRules, games: Sequence[SeatedGame], decisions: int, last_round: int
) -> Choices:
    """The choices in as many of `games` as suit a review of so many `decisions`."""
    by_kind: dict[str, list[Choice]] = defaultdict(list)
    rounds = played = 0
    for number, seated in enumerate(games):
        if played >= _FEWEST_GAMES and rounds > _STEPS_FOR_A_DECISION * decisions:
            break
        for choice in _choices_in(rules, seated, number):
            if choice.view.round <= last_round:
                by_kind[choice.view.decision].append(choice)
        rounds, played = rounds + seated.game.rounds, played + 1
    for choices in by_kind.values():
        Random(0).shuffle(choices)
    sizes = Counter({kind: len(choices) for kind, choices in by_kind.items()})
    return Choices({kind: by_kind[kind] for kind, _ in sizes.most_common()}, played)


def _choices_in(rules: GameRules, seated: SeatedGame, number: int) -> list[Choice]:
    game, seat = seated.game, seated.seat
    _, state = set_up(rules, seated.seed, game.variant, game.deal)
    choices: list[Choice] = []
    last: dict[tuple[int | None, str], str] = {}
    before, told = last, Counter[int]()
    for view, move in turns(state, game):
        if move is None:
            continue
        if not any(len(legal) > 1 for legal in state.choices[: view.seat]):
            before = last.copy()  # seats are asked in order, and this one opens a step
        last[view.seat, view.decision] = move
        if view.seat == seat:
            rival = rival_of(state, seat)
            for event in view.events:
                told[event.round] += 1
            rival_view = None if rival is None else state.view(rival)
            moves = before.get((seat, view.decision), ""), before.get((rival, view.decision), "")
            choices.append(Choice(number, told[view.round], view, move, rival_view, moves))
    return choices
