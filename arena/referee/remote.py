"""A seat filled by another process, which is replaced when it breaks."""

from collections.abc import Callable
from functools import partial
from time import monotonic

from arena.games.core import View
from arena.isolation.faults import LOAD, Forfeit, Trouble
from arena.isolation.limits import Broken, Watch
from arena.isolation.loading import Chooser
from arena.isolation.process import KEPT_OUTPUT
from arena.isolation.protocols import SHARING, Answers, Link
from arena.referee.live_game import LiveGame
from arena.referee.seats import Seat

_MOST_FAILED_STARTS = 2


class RemoteSeat(Seat):
    """Once a process breaks, the remaining games are played one by one.

    So a second break costs one new process and nothing else, and it is plain which game caused it.
    """

    def __init__(
        self,
        seat: int,
        start: Callable[[], Watch],
        connect: Callable[[Watch, bool], Link],
        *,
        one_by_one: bool,
    ) -> None:
        super().__init__(seat)
        self.one_by_one = one_by_one
        self._start, self._connect = start, connect
        self._watch: Watch | None = None
        self._link: Link | None = None
        self._open: set[int] = set()
        """The games that the present process knows."""
        self._served = 0
        self._arrivals: list[LiveGame] = []
        self._doomed: dict[int, Trouble] = {}
        self._failed_starts: list[Trouble] = []

    def arrive(self, game: LiveGame) -> None:
        self._arrivals.append(game)

    def leave(self, game: LiveGame) -> None:
        super().leave(game)
        if self._link is not None and game.number in self._open:
            self._open.remove(game.number)
            self._link.close(game.number)

    def ask(self, games: list[LiveGame], views: list[View]) -> Answers | None:
        try:
            link = self._connected()
            for game in self._arrivals:
                if game.state.places is None:
                    self._introduce(link, game)
            self._arrivals.clear()
            return link.ask([game.number for game in games], views)
        except Broken as broken:
            self.give_up(broken)
            return None

    def give_up(self, broken: Broken) -> None:
        self.close()
        self.one_by_one = True
        if broken.trouble in SHARING.values():
            self.usage.shares = broken.trouble.message
        if broken.game is not None:
            self._doomed[broken.game] = broken.trouble

    def begin(self, game: LiveGame) -> Chooser:
        return partial(self._choose, game)

    def _choose(self, game: LiveGame, view: View) -> str:
        while game.number not in self._doomed:
            interleaving = not self.one_by_one
            try:
                link = self._connected()
                if game.number not in self._open:
                    self._introduce(link, game)
                    for past in game.past_views(self.seat):
                        self._answer(link, game, past)  # the move that it made then stands
                return self._answer(link, game, view)
            except Broken as broken:
                # Memory, or a garbled reply, may be other games' doing: it must recur alone.
                alone = self._served <= 1 and not interleaving
                self.give_up(broken)
                if alone or broken.trouble.kind == LOAD:
                    self._doomed[game.number] = broken.trouble
        raise Forfeit(self._doomed.pop(game.number))

    def _answer(self, link: Link, game: LiveGame, view: View) -> str:
        [answer], troubles = link.ask([game.number], [view])
        if troubles:
            raise Forfeit(troubles[0])
        if answer >= len(view.legal):
            raise link.watch.garbled("sent a reply that does not fit the question")
        return view.legal[answer]

    def _introduce(self, link: Link, game: LiveGame) -> None:
        link.open(game.number, game.seed_for(self.seat))
        self._open.add(game.number)
        self._served += 1

    def _connected(self) -> Link:
        if self._link is None:
            if len(self._failed_starts) >= _MOST_FAILED_STARTS:
                raise Broken(self._failed_starts[-1])
            began = monotonic()
            try:
                self._watch = self._start()
                self._link = self._connect(self._watch, self.one_by_one)
            except Broken as broken:
                self._failed_starts.append(broken.trouble)
                raise
            self._failed_starts.clear()
            self.usage.startup = monotonic() - began
        return self._link

    def _collect_output(self) -> None:
        if self._watch is not None:
            head = self._watch.process.output.head
            self.usage.output = (self.usage.output + head.decode(errors="replace"))[:KEPT_OUTPUT]
            head.clear()

    def printed(self) -> str:
        if self._watch is not None and not self._watch.stopped:
            self._watch.process.drain()
        self._collect_output()
        text, self.usage.output = self.usage.output, ""
        return text

    def close(self) -> None:
        if self._watch is not None:
            self._watch.stop()
            self._collect_output()
            self.usage.seconds += self._watch.waited
            self.usage.slowest = max(self.usage.slowest, self._watch.slowest)
        self._watch = self._link = None
        self._open.clear()
        self._served = 0
