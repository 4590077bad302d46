"""A few fixed games that try a bot before any are scheduled.

They alone can retire a bot, so that no result depends on the order in which games finish.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from hashlib import blake2b
from itertools import count
from time import monotonic

from msgspec import Struct, json, structs

from arena.bot import Bot, Limits
from arena.clock import BY_THE_CLOCK
from arena.config.plugins import Entrant, Variant
from arena.engine.batches import Batch, BatchResult, Checked, Seating
from arena.engine.notes import KEEPS_NOTES, NEVER_REPEATS
from arena.engine.referee import Referee
from arena.engine.seats import Guest
from arena.games.core import View
from arena.results.log import Game
from arena.results.manifest import Finding
from arena.sandbox.faults import Cause
from arena.sandbox.protocols import GLOBAL_RANDOM
from arena.submissions.files import NOT_IN_WASM, Program, Unusable

SEED = "probe"
GAMES = 4
_MOST_FAILURES, _MOST_TIMEOUTS, _MOST_DEALS = 20, 4, 60
_LONG_GAME = 0.25
"""Seconds. A bot that goes by the clock and takes this long is probed with one game."""
_FEWEST_MOVES = 20
"""Any two bots could agree on fewer."""
_QUICKEST_MOVE = 1e-6
_THINKING = 0.002
"""Seconds a move. A quicker bot is not searching by the system's clock."""


class Dummy(Bot):
    """Plays as the shipped `random` does, and needs no host."""

    def choose(self, view: View) -> str:
        return self.rng.choice(view.legal)


class ProbeResult(Struct, frozen=True):
    """What the probe found out about one bot in one variant."""

    finding: Finding
    game_seconds: float = 0.0
    """The bot's own time in an average game."""
    move_seconds: float = 0.0
    startup_seconds: float = 0.0
    output: str = ""
    asks_the_time: bool = False
    may_go_by_the_clock: bool = False
    """Whether it asks the time, or thinks for long enough to be reading a clock of the system's."""
    memory: int = 0
    """The bytes that a host of it has to itself."""
    moves: str = ""
    """A digest of those it made, by which look-alikes are found. Empty if they tell nothing."""


def probe(referee: Referee, entrant: Entrant, variant: Variant) -> ProbeResult:
    """Play a few games to find whether the bot can play, can share a host, and how fast it is.

    Raises `Unusable` if it needs what the wasm sandbox lacks.
    """

    def trial(why: str) -> ProbeResult:
        return _summary(first, why, referee.limits if isinstance(entrant.code, Program) else None)

    def goes_by_the_clock() -> bool:
        """One that never asks the time is known by thinking, and by not repeating its games."""
        found = trial("")
        return found.asks_the_time or (
            found.may_go_by_the_clock
            and not same_play(first.games, _first_game(referee, entrant, variant).games)
        )

    in_matches, variant = variant.match > 1, structs.replace(variant, match=1)
    first = _first_game(referee, entrant, variant)
    [game], usage = first.games, first.usage[0]
    if usage.thinking >= _LONG_GAME and _got_through(game) and goes_by_the_clock():
        return trial(BY_THE_CLOCK)
    if cause := _always_fails(referee, entrant, variant, [game]):
        return ProbeResult(Finding(retired=cause), output=usage.output)
    if not variant.rules.has_choices:
        return trial("")

    # New deals, so that the host that has just played can go on.
    deals = range(_MOST_DEALS, _MOST_DEALS + GAMES)
    in_step = partial(_against_dummies, referee, entrant, variant, deals, seat=1, one_by_one=False)
    together = in_step(checked="all")
    why, used = "", together.usage[1]
    usage.asks_the_time |= used.asks_the_time
    if used.keeps_notes:
        may_vary, why = trial("").may_go_by_the_clock, KEEPS_NOTES
        if not same_play(together.games, in_step(why=why).games):
            why = BY_THE_CLOCK if may_vary else NEVER_REPEATS
        elif may_vary and same_play(together.games, in_step().games):  # so it was not its notes
            why = BY_THE_CLOCK
    elif isinstance(entrant.code, Program):
        why = "it is an outside program"
    elif used.uses_global_random:
        why = GLOBAL_RANDOM.message
    if in_matches and why not in (BY_THE_CLOCK, NEVER_REPEATS):
        why = ""  # every bot plays a match one game at a time, and may keep notes through it
    found = structs.replace(trial(why), moves=_digest_of_moves(together.games))
    if referee.runs_here(entrant):
        return found
    moves = max(1, together.seats[1].moves)
    seconds = max(used.thinking, moves * _QUICKEST_MOVE)
    return structs.replace(found, game_seconds=seconds / GAMES, move_seconds=seconds / moves)


def _digest_of_moves(games: Sequence[Game]) -> str:
    moves = [game.moves[game.rotation] for game in games if game.moves]
    if sum(map(len, moves)) < _FEWEST_MOVES or any(game.faults for game in games):
        return ""
    return blake2b(json.encode(moves), digest_size=16).hexdigest()


def _against_dummies(
    referee: Referee,
    entrant: Entrant,
    variant: Variant,
    deals: Iterable[int],
    *,
    seat: int = 0,
    one_by_one: bool,
    checked: Checked = "none",
    why: str = "",
) -> BatchResult:
    players: list[Entrant | Guest] = [Guest("", Dummy)] * variant.rules.seats
    players[seat] = entrant
    batch = Batch(
        variant,
        players,
        [Seating(range(len(players)), SEED, seat, list(deals))],
        {entrant.name: Finding(one_by_one=why)},
        one_by_one=one_by_one,
        checked=checked,
        nameless=True,
    )
    played = referee.play(batch)
    for fault in (fault for game in played.games for fault in game.faults):
        if referee.isolation == "wasm" and fault.message.startswith(NOT_IN_WASM):
            raise Unusable(str(Cause(fault.kind, fault.message, fault.where)))
    return played


def same_play(first: Sequence[Game], second: Sequence[Game]) -> bool:
    """Whether the same deals got the same moves. A game cut short by a limit proves nothing."""
    others = {game.deal: game for game in second}
    pairs = [(game, others[game.deal]) for game in first if game.deal in others]
    return all(a.moves == b.moves for a, b in pairs if not (_hit_limit(a) or _hit_limit(b)))


def _hit_limit(game: Game) -> bool:
    return any(fault.kind in ("timeout", "memory", "startup") for fault in game.faults)


def _first_game(referee: Referee, entrant: Entrant, variant: Variant) -> BatchResult:
    began = monotonic()
    played = _against_dummies(referee, entrant, variant, [0], one_by_one=True)
    if referee.runs_here(entrant):
        played.usage[0].thinking = monotonic() - began
    return played


def _summary(first: BatchResult, one_by_one: str, programs_limits: Limits | None) -> ProbeResult:
    usage = first.usage[0]
    move_seconds = max(usage.thinking / max(first.seats[0].moves, 1), _QUICKEST_MOVE)
    # A program is told its time without asking, and may spend it on a few moves.
    spends = programs_limits is not None and usage.slowest > programs_limits.move_seconds / 4
    return ProbeResult(
        Finding(one_by_one=one_by_one),
        game_seconds=max(usage.thinking, _QUICKEST_MOVE),
        move_seconds=move_seconds,
        startup_seconds=usage.startup,
        output=usage.output,
        memory=usage.memory,
        asks_the_time=usage.asks_the_time,
        may_go_by_the_clock=usage.asks_the_time or spends or move_seconds >= _THINKING,
    )


def _always_fails(referee: Referee, entrant: Entrant, variant: Variant, games: list[Game]) -> str:
    """The first fault, if the bot gets through no game. Quick failures earn it more tries."""
    if not variant.rules.has_choices:
        return ""
    games = list(games)
    for deal in count(1):
        if any(map(_got_through, games)):
            return ""
        faults = [fault for game in games for fault in game.faults]
        slow = sum(fault.kind in ("timeout", "startup") for fault in faults)
        if len(faults) >= _MOST_FAILURES or slow >= _MOST_TIMEOUTS or deal >= _MOST_DEALS:
            break
        seat = deal % variant.rules.seats
        games += _against_dummies(
            referee, entrant, variant, [deal], seat=seat, one_by_one=True
        ).games
    return str(faults[0]) if faults else ""


def _got_through(game: Game) -> bool:
    return not game.faults and bool(game.moves and game.moves[game.rotation])
