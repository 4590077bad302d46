"""Finding a bot whose moves depend on its other games, by asking another process for them again.

A sample finds notes wherever they are, if they often matter. Where the games have left a trace in
the bot's memory or files, all are asked for, so that notes that seldom matter are found too.
"""

from collections.abc import Sequence
from contextlib import closing

from arena.clock import BY_THE_CLOCK
from arena.compiled import compiled
from arena.config.plugins import Entrant, Variant
from arena.engine.hosts import Hosts, key_of
from arena.engine.remote import RemoteSeat
from arena.engine.seats import LiveGame
from arena.results.log import Game
from arena.results.replay import turns
from arena.submissions.files import Program

KEEPS_NOTES = (
    "its moves change with its other games, so it is loaded afresh for each; "
    "keep a game's notes on self"
)
NEVER_REPEATS = (
    "one seed gives it different games, so it is loaded afresh for each; "
    "take all chance from self.rng"
)
PLAYED_ALONE = KEEPS_NOTES, NEVER_REPEATS, BY_THE_CLOCK
"""The findings that give a bot a process for each game."""

_ONE_IN, _LARGEST_SAMPLE = 8, 2
_STARTING_SECONDS = 0.25
"""What may be spent on giving the games that are asked for a process each."""
_MESSAGE_SECONDS, _MOST_VIEWS = 0.02, 100

DealtGame = tuple[str, Game, int]
"""The seed of a pairing, one of its finished games, and a seat in that."""


def sample_of(games: Sequence[DealtGame], played_before: int) -> Sequence[DealtGame]:
    """The last of a host's `games`, which has had the most to remember, and others evenly."""
    size = (played_before + len(games)) // _ONE_IN - played_before // _ONE_IN
    return games[:: -len(games) // min(size, _LARGEST_SAMPLE)] if size else ()


def moves_stand(
    hosts: Hosts,
    entrant: Entrant,
    variant: Variant,
    played: RemoteSeat,
    games: Sequence[DealtGame],
    *,
    suspect: bool,
) -> bool:
    """Whether another process makes the moves of `played` in `games`, one game after another.

    That process never plays, so it may see any deal. It is kept for the next sample, as it has
    seen too few games to be like one that has played. A `suspect` gets new ones.
    """
    if not games:
        return True
    # A message is timed as one move, so only a quick bot gets many views in one.
    at_once = 1 + min(_MOST_VIEWS, int(_MESSAGE_SECONDS / (played.usage.slowest + 1e-9)))
    at_once = 1 if isinstance(entrant.code, Program) else at_once
    starting = 0.0
    with closing(compiled(RemoteSeat)(hosts, entrant, variant, one_by_one=True)) as witness:
        if not suspect:
            witness.use_kept_host(key_of(entrant, variant) + b"witness", {})
        hosts.kept.make_room(1)
        for number, (seed, game, seat) in enumerate(games, 1):
            if suspect and (starting := starting + witness.usage.startup) < _STARTING_SECONDS:
                witness.close()
            again = LiveGame(number, variant.rules, seed, variant.name, game.deal, game.bots)
            own = list(turns(again.state, game, seat))
            if (seed, game.deal, seat) not in played.presumed_faults:
                own = [(view, move) for view, move in own if move is not None]
            if not witness.makes_again(again, seat, own, at_once):
                return False
        witness.end_play()
    return True
