"""Matches: games in a row at one table, through which each bot keeps its `match_memory`.

With `match: N`, each N deals make a match, in which the seats turn by one from game to game. The
deals are played once more for each other seat to start in, by bots that start afresh. A bot has
a process for each match, so nothing that it learns outlasts one, wherever it is put.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from msgspec import Struct, structs

from arena.compiled import compiled
from arena.config.plugins import Entrant, Variant
from arena.engine.hosts import Hosts
from arena.engine.loops import play_out
from arena.engine.remote import RemoteSeat
from arena.engine.seats import ForfeitingSeat, LiveGame, Seat
from arena.formats.base import turned
from arena.games.chance import derive
from arena.games.core import Event, View
from arena.results.log import Game, winner_of
from arena.results.replay import turns
from arena.sandbox.faults import Cause, Forfeit
from arena.sandbox.loading import Chooser
from arena.sandbox.supervisor import ProcessLost

_MOST_REMINDERS = 3
"""In one match. Each takes as long as the games before it."""


class Match(Struct, frozen=True):
    """Which match a game is in."""

    seed: str
    """The pairing's own."""
    players: tuple[int, ...]
    """By seat in its first game, their places in the batch's list."""
    first_deal: int

    def turn(self) -> tuple[int, bytes]:
        """When it is played: by its deals, and then by lot, which tells nothing of the names."""
        return self.first_deal, derive(self.seed, "order", *self.players)


def match_of(variant: Variant, seed: str, players: Sequence[int], deal: int, alike: bool) -> Match:
    """The match that has this game. If the players are `alike`, a deal is played only once."""
    before = deal % variant.match
    return Match(seed, turned(players, 0 if alike else -before), deal - before)


def play_match(
    variant: Variant, seed: str, deals: range, players: Sequence[Seat], names: Sequence[str]
) -> Iterator[LiveGame]:
    """Play `deals` in a row. `players` and `names` are by seat in the first game."""
    owed: dict[Seat, Cause | None] = {}
    for number, deal in enumerate(deals, 1):
        order = turned(range(len(players)), number - 1)
        table, bots = [players[at] for at in order], tuple(names[at] for at in order)
        game = compiled(LiveGame)(number, variant.rules, seed, variant.name, deal, bots)
        game.seats = table[:]
        for seat, player in enumerate(table):
            if cause := owed.get(player):
                game.seats[seat] = ForfeitingSeat(cause)
        play_out(game)
        owed = {player: _end_game(player, game, seat) for seat, player in enumerate(table)}
        yield game


def show_again(
    player: Seat, seat: int, variant: Variant, seed: str, games: Sequence[Game]
) -> Cause | None:
    """Show `player` the logged games that came before its present one, in `seat`, of a match.

    Returns the fault for which it forfeits the present one, if `on_game_end` has failed.
    """
    owed = None
    for number, game in enumerate(games, 1):
        then = (seat + len(games) + 1 - number) % len(game.bots)
        again = LiveGame(number, variant.rules, seed, variant.name, game.deal, game.bots)
        again.moves, again.faults = [list(own) for own in game.moves or ()], list(game.faults)
        for view, _ in turns(again.state, game, then):
            if not owed:
                _fault_at(player, again, then, view)
        owed = _end_game(player, again, then)
    return owed


def _end_game(player: Seat, game: LiveGame, seat: int) -> Cause | None:
    """Call `on_game_end`. If it fails, returns the fault for which the next game is forfeited.

    This game's result stands. If the bot has forfeited it, it has paid for one bug already.
    """
    state = game.state
    assert state.places is not None and state.end is not None
    view = state.view(seat)
    end = Event("end", state.round, winner_of(state.places), note=state.end)
    last = structs.replace(view, legal=(), events=(*view.events, end))
    cause = _fault_at(player, game, seat, last)
    player.leave(game)
    if cause is None or any(fault.seat == seat for fault in game.faults):
        return None
    return structs.replace(cause, message=f"{cause.message}, in on_game_end of the game before")


def _fault_at(player: Seat, game: LiveGame, seat: int, view: View) -> Cause | None:
    try:
        player.chooser(game, seat)(view)
    except BaseException as error:
        return player.cause_of(error)
    return None


class _Shown(Struct):
    """What a bot has seen of one game, without losing its process."""

    seat: int
    views: int = 0
    last_view: View | None = None
    """What `on_game_end` was given."""


class RemoteMatchSeat(RemoteSeat):
    """A hosted bot or a program, for one match. As it has the process to itself, a fault counts.

    If the process is lost, a new one is shown the match so far, which gives it its memory back.
    """

    def __init__(self, hosts: Hosts, entrant: Entrant, variant: Variant, *, traces: bool) -> None:
        super().__init__(hosts, entrant, variant, one_by_one=True, traces=traces)
        self._shown: dict[LiveGame, _Shown] = {}
        self._losses = 0

    def begin(self, game: LiveGame, seat: int) -> Chooser:
        return partial(self._choose, game, seat)

    def _choose(self, game: LiveGame, seat: int, view: View) -> str:
        if self._host is None and self._shown:
            self._remind(game)
        try:
            move = self._show(game, seat, view)
        except ProcessLost as lost:
            cause = self._with_output(lost.cause)
            self._stop()
            self._losses += 1
            # A memory that has outgrown the limit would only do so again.
            if cause.kind == "memory" or self._losses > _MOST_REMINDERS:
                self._shown.clear()
            raise Forfeit(cause) from None
        except Forfeit as forfeit:
            self._note(game, seat, view)
            raise Forfeit(self._with_output(forfeit.cause)) from None
        self._note(game, seat, view)
        return move

    def _note(self, game: LiveGame, seat: int, view: View) -> None:
        if (shown := self._shown.get(game)) is None:
            shown = self._shown[game] = _Shown(seat)
        if view.legal:
            shown.views += 1
        else:
            shown.last_view = view

    def _show(self, game: LiveGame, seat: int, view: View) -> str:
        host = self._connected()
        if game.number not in self._open:
            self._introduce(host, game, seat)
        if view.legal:
            return self._answer(host.connection, game, view)
        host.connection.supervisor.spent.pop(game.number, None)  # the game's time may be used up
        _, causes = host.connection.ask([game.number], [view])
        if causes:
            raise Forfeit(causes[0])
        return ""

    def _remind(self, present: LiveGame) -> None:
        """Show a new process all that the lost one saw. If that fails, the bot starts afresh."""
        try:
            for game, shown in self._shown.items():
                supervisor = self._connected().connection.supervisor
                # Twice the time, as the game may have been lost at the very limit.
                supervisor.spent[game.number] = -supervisor.limits.game_seconds
                for view in (*game.past_views(shown.seat, shown.views), shown.last_view):
                    with suppress(Forfeit):  # it has paid for that already
                        if view is not None:
                            self._show(game, shown.seat, view)
                if game is not present:
                    self.leave(game)
        except ProcessLost:
            self._stop()
            self._shown.clear()
