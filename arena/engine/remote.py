"""A seat filled by another process, which is replaced when it is lost.

Games that share a process share its time, memory, files and threads. So a failure counts only if
it happens in a new process that has been shown no other game.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from time import monotonic

from msgspec import structs

from arena.config.plugins import Entrant, Variant
from arena.engine.hosts import MOST_BYTES, MOST_HOSTS, Host, Hosts, add_deals
from arena.engine.seats import LiveGame, Seat
from arena.games.core import View
from arena.sandbox.faults import LOAD, Cause, Forfeit, last_printed, tidied_output, without_paths
from arena.sandbox.loading import Chooser
from arena.sandbox.messages import Setup, Views
from arena.sandbox.process import KEPT_OUTPUT
from arena.sandbox.protocols import GLOBAL_RANDOM, UNFITTING, Answers, Connection
from arena.sandbox.supervisor import ProcessLost, Supervisor
from arena.submissions.files import Program

_MOST_FAILED_STARTS = 2
_MUCH_OF_A_GAME = 0.1
_LARGE = 2 * MOST_BYTES // MOST_HOSTS
_FROM_THE_SYSTEM = re.compile(r"\[Errno |\[WinError |new thread|OperationalError")


class RemoteSeat(Seat):
    """The seat of a hosted bot or a program.

    Once a process is lost, the remaining games are played one by one. So a second loss costs one
    new process and nothing else, and it is plain which game it was in.
    """

    is_remote = True

    def __init__(
        self,
        hosts: Hosts,
        entrant: Entrant,
        variant: Variant,
        *,
        one_by_one: bool,
        alone: bool = False,
        traces: bool = False,
    ) -> None:
        """If it is `alone`, each game gets a new process."""
        super().__init__()
        self._hosts, self._entrant, self._variant, self._traces = hosts, entrant, variant, traces
        self.alone = alone
        self.takes_packed = hosts.isolation != "wasm"
        self.one_by_one = one_by_one or alone or isinstance(entrant.code, Program)
        self.neighbours: Sequence[RemoteSeat] = ()
        """All the remote seats of its batch, which share the machine's memory."""
        self.games_before = 0
        """How many games its kept host had played."""
        self.presumed_faults: set[tuple[str, int, int]] = set()
        """The seed, deal and seat of each fault that was not tried alone, as its bug was known."""
        self._key = b""
        self._deals: Mapping[str, range] = {}
        self._kept: Host | None = None
        self._host: Host | None = None
        self._supervisor: Supervisor | None = None
        self._open: set[int] = set()
        """The games that the present process knows."""
        self._failed_starts: list[Cause] = []
        self._bugs: set[tuple[str, ...]] = set()
        """Errors that have happened with a game alone, and need not be tried again."""
        self._needs_own_process: set[int] = set()
        """Games whose next failure is to count."""
        self._spare_seconds = 0.0
        """What may be spent on giving games a process each, to spare a bot that hangs two waits."""

    def use_kept_host(self, key: bytes, deals: Mapping[str, range]) -> bool:
        """Take a host from under `key` that has seen none of `deals`, and leave it there after.

        False if there is none yet.
        """
        self._key, self._deals = key, deals
        self._kept = self._hosts.kept.take(key, deals)
        self.games_before = self._kept.games if self._kept else 0
        return self._kept is not None

    def leave(self, game: LiveGame) -> None:
        self._choosers.pop(game.number, None)
        if self._host is not None and game.number in self._open:
            self._open.remove(game.number)
            self._host.connection.close(game.number)
            if self.one_by_one and (self.alone or self._is_crowding()):
                self._stop()

    def ask(
        self, games: list[LiveGame], new: list[LiveGame], numbers: list[int], views: Views
    ) -> Answers | None:
        if self.one_by_one:
            return None
        try:
            host = self._connected()
            for game in new:
                self._introduce(host, game, game.seats.index(self))
            answers, causes = host.connection.ask(numbers, views)
        except ProcessLost as lost:
            self._give_up(lost)
            return None
        if self._is_crowding():
            self._stop()
            self.one_by_one = True
            return None
        for position, cause in causes.items():
            game, seat = games[position], games[position].seats.index(self)
            if not (confirmed := self._confirm(cause, game, seat, game.state.view(seat))):
                return None
            causes[position] = confirmed
        return answers, causes

    def begin(self, game: LiveGame, seat: int) -> Chooser:
        if self._supervisor and self._spare_seconds > 0:
            self._spare_seconds -= max(self.usage.startup, self._supervisor.startup)
            self._stop()
        elif game.number in self._needs_own_process:
            self._stop()
        return partial(self._choose, game, seat)

    def _choose(self, game: LiveGame, seat: int, view: View) -> str:
        while True:
            try:
                host = self._connected()
                if game.number not in self._open:
                    self._introduce(host, game, seat)
                    for past in game.past_views(seat, len(game.moves[seat])):
                        self._answer(host.connection, game, past)  # its move of then stands
                return self._answer(host.connection, game, view)
            except ProcessLost as lost:
                stands = self._is_alone() or lost.cause.kind == LOAD
                cause = self._with_output(lost.cause) if stands else None
                self._give_up(lost)
                if cause:
                    raise Forfeit(cause) from None
            except Forfeit as forfeit:
                if self._is_alone():
                    self._bugs.add(_signature(forfeit.cause))
                    raise Forfeit(self._with_output(forfeit.cause)) from None
                if confirmed := self._confirm(forfeit.cause, game, seat, view):
                    raise Forfeit(confirmed) from None

    def _is_alone(self) -> bool:
        return self.one_by_one and (self._host is None or self._host.games <= 1)

    def _is_crowding(self) -> bool:
        """Whether its process is a large one, while the batch's together are far too large."""
        if self._supervisor is None or self._supervisor.memory < _LARGE:
            return False
        most = max(2 * MOST_BYTES, self._variant.rules.seats * self._hosts.limits.memory_mb << 20)
        return sum(seat._supervisor.memory for seat in self.neighbours if seat._supervisor) > most

    def makes_again(
        self, game: LiveGame, seat: int, turns: Sequence[tuple[View, str | None]], at_once: int
    ) -> bool:
        """Whether it makes each move of a finished game again, and fails where it has none."""
        try:
            host = self._connected()
            self._introduce(host, game, seat)
            for start in range(0, len(turns), at_once):
                some = turns[start : start + at_once]
                views = [view for view, _ in some]
                answers, causes = host.connection.ask([game.number] * len(some), views)
                made = [None if at in causes else answer for at, answer in enumerate(answers)]
                if made != [None if move is None else v.legal.index(move) for v, move in some]:
                    return False
        except ProcessLost:
            stands = self._is_alone()
            self._stop()
            return not stands and self.makes_again(game, seat, turns, at_once)
        self.leave(game)
        return True

    def _confirm(self, cause: Cause, game: LiveGame, seat: int, view: View) -> Cause | None:
        """How `game` fails in a process of its own. If it does not, this one is given up."""
        if _signature(cause) in self._bugs and not _FROM_THE_SYSTEM.search(cause.message):
            self.presumed_faults.add((game.seed, game.deal, seat))
            return self._with_output(cause)
        who = self._hosts, self._entrant, self._variant
        with closing(RemoteSeat(*who, one_by_one=True, traces=self._traces)) as alone:
            try:
                alone.chooser(game, seat)(view)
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
        self._stop()
        self.one_by_one = True
        self.usage.uses_global_random |= lost.cause == GLOBAL_RANDOM

    def _answer(self, connection: Connection, game: LiveGame, view: View) -> str:
        [answer], causes = connection.ask([game.number], [view])
        if causes:
            raise Forfeit(causes[0])
        if answer >= len(view.legal):
            raise connection.supervisor.garbled(UNFITTING)
        return view.legal[answer]

    def _introduce(self, host: Host, game: LiveGame, seat: int) -> None:
        if self.one_by_one:
            host.connection.supervisor.process.output.tail = b""  # that was an earlier game's
        host.connection.open(game.number, game.seed_for(seat))
        self._open.add(game.number)
        host.games += 1

    def _connected(self) -> Host:
        if self._host is None:
            setup = self._hosts.setup(self._entrant, self.one_by_one, self._traces)
            self._host = self._woken(setup) or self._started(setup)
        return self._host

    def _woken(self, setup: Setup | None) -> Host | None:
        host, self._kept = self._kept, None
        if host is None:
            return None
        supervisor = host.connection.supervisor
        try:
            supervisor.thaw()
            host.connection.resume_play(setup)
        except ProcessLost:  # it has died meanwhile, which is nobody's fault
            supervisor.stop()
            return None
        self._supervisor = supervisor
        return host

    def _started(self, setup: Setup | None) -> Host:
        if len(self._failed_starts) >= _MOST_FAILED_STARTS:
            raise ProcessLost(self._failed_starts[-1])
        began, variants = monotonic(), [self._variant]
        try:
            self._supervisor = self._hosts.start(self._entrant, variants)
            host = self._hosts.connect(self._entrant, variants, self._supervisor, setup)
        except ProcessLost as lost:
            self._failed_starts.append(lost.cause)
            raise
        self._failed_starts.clear()
        self.usage.startup = monotonic() - began
        return host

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

    def end_play(self) -> bool:
        """Leave its host to be kept, if it is fit to be."""
        if (host := self._host) is None:
            return True
        supervisor, is_unchanged = host.connection.supervisor, False
        add_deals(host.deals, self._deals)
        with suppress(ProcessLost):
            is_unchanged = host.connection.end_play() and not supervisor.has_files()
            if self._key and self._hosts.kept.offer(self._key, host):
                self._let_go()
        self._stop()
        return is_unchanged

    def close(self) -> None:
        if self._kept is not None and not self._hosts.kept.offer(self._key, self._kept):
            self._kept.connection.supervisor.stop()
        self._kept = None
        self._stop()

    def _stop(self) -> None:
        if self._supervisor is not None:
            self._supervisor.stop()
        self._let_go()

    def _let_go(self) -> None:
        """Add the present process to `usage`, and forget it."""
        if self._supervisor is not None:
            self._collect_output()
            self.usage.seconds += self._supervisor.waited
            self.usage.thinking += self._supervisor.thinking(less_messages=not self.one_by_one)
            self.usage.slowest = max(self.usage.slowest, self._supervisor.slowest)
            self.usage.memory = max(self.usage.memory, self._supervisor.memory)
        if self._host is not None:
            self.usage.asks_the_time |= self._host.connection.asks_the_time
        self._supervisor = self._host = None
        self._open.clear()


def _signature(cause: Cause) -> tuple[str, ...]:
    """What the faults of one bug have in common. A message starts with the exception's type."""
    return cause.kind, cause.where, cause.message.partition(" ")[0]
