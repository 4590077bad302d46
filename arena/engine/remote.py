"""A seat filled by another process, which is replaced when it is lost.

Games that share a process share its time, memory, files and threads. So a failure counts only if
it happens in a new process that has been shown no other game.
"""

import re
from collections.abc import Callable
from contextlib import closing
from functools import partial
from time import monotonic

from msgspec import structs

from arena.engine.seats import LiveGame, Seat
from arena.games.core import View
from arena.sandbox.faults import LOAD, Cause, Forfeit, last_printed, tidied_output, without_paths
from arena.sandbox.loading import Chooser
from arena.sandbox.messages import Views
from arena.sandbox.process import KEPT_OUTPUT
from arena.sandbox.protocols import SHARING, Answers, Connection, HostConnection
from arena.sandbox.supervisor import ProcessLost, Supervisor

_MOST_FAILED_STARTS = 2
_MUCH_OF_A_GAME = 0.1
_FROM_THE_SYSTEM = re.compile(r"\[Errno |\[WinError |new thread|OperationalError")


class RemoteSeat(Seat):
    """The seat of a hosted bot or a program.

    Once a process is lost, the remaining games are played one by one. So a second loss costs one
    new process and nothing else, and it is plain which game it was in.
    """

    is_remote = True

    def __init__(
        self,
        seat: int,
        start: Callable[[], Supervisor],
        connect: Callable[[Supervisor, bool], Connection],
        *,
        one_by_one: bool,
        kept: Callable[[], Connection | None] | None = None,
    ) -> None:
        """`kept` is asked once, for a process to use in place of the first new one."""
        super().__init__(seat)
        self.one_by_one = one_by_one
        self._start, self._connect = start, connect
        self._kept = kept
        self._has_failed = False
        self._supervisor: Supervisor | None = None
        self._connection: Connection | None = None
        self._open: set[int] = set()
        """The games that the present process knows."""
        self._served = 0
        self._arrivals: list[LiveGame] = []
        self._failed_starts: list[Cause] = []
        self._bugs: set[tuple[str, ...]] = set()
        """Errors that have happened with a game alone, and need not be tried again."""
        self._needs_own_process: set[int] = set()
        """Games whose next failure is to count."""
        self._spare_seconds = 0.0
        """What may be spent on giving games a process each, to spare a bot that hangs two waits."""

    def arrive(self, game: LiveGame) -> None:
        self._arrivals.append(game)

    def leave(self, game: LiveGame) -> None:
        super().leave(game)
        if self._connection is not None and game.number in self._open:
            self._open.remove(game.number)
            self._connection.close(game.number)

    def ask(self, games: list[LiveGame], views: Views) -> Answers | None:
        try:
            connection = self._connected()
            for game in self._arrivals:
                if game.state.places is None:
                    self._introduce(connection, game)
            self._arrivals.clear()
            answers, causes = connection.ask([game.number for game in games], views)
        except ProcessLost as lost:
            self._give_up(lost)
            return None
        for position, cause in causes.items():
            game = games[position]
            if not (confirmed := self._confirm(cause, game, game.state.view(self.seat))):
                return None
            causes[position] = confirmed
        return answers, causes

    def begin(self, game: LiveGame) -> Chooser:
        if self._supervisor and self._spare_seconds > 0:
            self._spare_seconds -= max(self.usage.startup, self._supervisor.startup)
            self.close()
        elif game.number in self._needs_own_process:
            self.close()
        return partial(self._choose, game)

    def _choose(self, game: LiveGame, view: View) -> str:
        while True:
            try:
                connection = self._connected()
                if game.number not in self._open:
                    self._introduce(connection, game)
                    for past in game.past_views(self.seat):
                        self._answer(connection, game, past)  # the move that it made then stands
                return self._answer(connection, game, view)
            except ProcessLost as lost:
                stands = self._is_alone() or lost.cause.kind == LOAD
                cause = self._with_output(lost.cause) if stands else None
                self._give_up(lost)
                if cause:
                    raise Forfeit(cause) from None
            except Forfeit as forfeit:
                self._has_failed = True
                if self._is_alone():
                    self._bugs.add(_signature(forfeit.cause))
                    raise Forfeit(self._with_output(forfeit.cause)) from None
                if confirmed := self._confirm(forfeit.cause, game, view):
                    raise Forfeit(confirmed) from None

    def _is_alone(self) -> bool:
        return self.one_by_one and self._served <= 1

    def _confirm(self, cause: Cause, game: LiveGame, view: View) -> Cause | None:
        """How `game` fails in a process of its own. If it does not, this one is given up."""
        self._has_failed = True
        if _signature(cause) in self._bugs and not _FROM_THE_SYSTEM.search(cause.message):
            return self._with_output(cause)
        with closing(RemoteSeat(self.seat, self._start, self._connect, one_by_one=True)) as alone:
            try:
                alone.chooser(game)(view)
            except Forfeit as forfeit:
                self._bugs.add(_signature(forfeit.cause))
                return forfeit.cause
        self._give_up(ProcessLost(cause))
        return None

    def _with_output(self, cause: Cause) -> Cause:
        """`cause` with the end of what its game printed. In a batch, only the host can tell."""
        if (supervisor := self._supervisor) is None:
            return cause
        text = cause.output
        if self.one_by_one:
            self._drain()
            text = last_printed(supervisor.process.output.tail, KEPT_OUTPUT)
        return structs.replace(cause, output=tidied_output(text, *supervisor.folders))

    def _give_up(self, lost: ProcessLost) -> None:
        """Stop the present process, and play one by one from here on."""
        if self._supervisor:
            # A new process starts a game's time afresh, which must not be worth doing twice.
            much = self._supervisor.limits.game_seconds * _MUCH_OF_A_GAME
            self._needs_own_process.update(
                g for g, spent in self._supervisor.spent.items() if spent > much
            )
        if self._supervisor and lost.game is not None:
            self._needs_own_process.add(lost.game)
            if lost.cause.kind == "timeout":
                self._spare_seconds = self._supervisor.spent[lost.game] / 2
        self.close()
        self.one_by_one = self._has_failed = True
        if lost.cause in SHARING.values():
            self.usage.shares = lost.cause.message

    def _answer(self, connection: Connection, game: LiveGame, view: View) -> str:
        [answer], causes = connection.ask([game.number], [view])
        if causes:
            raise Forfeit(causes[0])
        if answer >= len(view.legal):
            raise connection.supervisor.garbled("sent a reply that does not fit the question")
        return view.legal[answer]

    def _introduce(self, connection: Connection, game: LiveGame) -> None:
        if self.one_by_one:
            connection.supervisor.process.output.tail = b""  # that was an earlier game's
        connection.open(game.number, game.seed_for(self.seat))
        self._open.add(game.number)
        self._served += 1

    def _connected(self) -> Connection:
        if self._kept is not None:
            self._connection, self._kept = self._kept(), None
            if self._connection is not None:
                self._supervisor = self._connection.supervisor
                self._served = int(self._connection.has_played)
        if self._connection is None:
            if len(self._failed_starts) >= _MOST_FAILED_STARTS:
                raise ProcessLost(self._failed_starts[-1])
            began = monotonic()
            try:
                self._supervisor = self._start()
                self._connection = self._connect(self._supervisor, self.one_by_one)
            except ProcessLost as lost:
                self._failed_starts.append(lost.cause)
                raise
            self._failed_starts.clear()
            self.usage.startup = monotonic() - began
        return self._connection

    def _collect_output(self) -> None:
        if self._supervisor is not None and (head := self._supervisor.process.output.head):
            text = head.decode(errors="replace")
            if len(head) == KEPT_OUTPUT:  # half a path would not be known for one
                text = re.sub(r"[/\\]\S{0,500}\Z", "", text)
            text = without_paths(text, *self._supervisor.folders)
            self.usage.output = (self.usage.output + text)[:KEPT_OUTPUT]
            head.clear()

    def _drain(self) -> None:
        if self._supervisor is not None and not self._supervisor.stopped:
            self._supervisor.process.drain()

    def printed(self) -> str:
        self._drain()
        self._collect_output()
        text, self.usage.output = self.usage.output, ""
        return text

    def hand_over(self, keep: Callable[[HostConnection], bool]) -> None:
        """Offer its host to `keep`, unless anything has gone wrong in this batch."""
        host = self._connection
        if isinstance(host, HostConnection) and not self._has_failed and keep(host):
            self._let_go()

    def close(self) -> None:
        if self._supervisor is not None:
            self._supervisor.stop()
        self._let_go()

    def _let_go(self) -> None:
        """Add the present process to `usage`, and forget it."""
        if self._supervisor is not None:
            self._collect_output()
            self.usage.seconds += self._supervisor.waited
            self.usage.slowest = max(self.usage.slowest, self._supervisor.slowest)
        if self._connection is not None:
            self.usage.asks_the_time |= self._connection.asks_the_time
        self._supervisor = self._connection = None
        self._open.clear()
        self._served = 0


def _signature(cause: Cause) -> tuple[str, ...]:
    """What the faults of one bug have in common. A message starts with the exception's type."""
    return cause.kind, cause.where, cause.message.partition(" ")[0]
