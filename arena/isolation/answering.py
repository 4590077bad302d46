"""A host's busy loop: one sitting's batches of views in, and their moves out."""

from collections.abc import Callable, Iterable
from typing import Any, BinaryIO

from msgspec import structs

from arena.games.core import Rules, View
from arena.isolation.faults import Cause, illegal, last_printed
from arena.isolation.global_random import GlobalRandom
from arena.isolation.loading import Chooser, LoadedBot
from arena.isolation.messages import Batch, Reply, Setup, frame, read_frame
from arena.isolation.shared_state import SharedState

_KEPT_BYTES = 4096


class Prints:
    """The end of what each game has printed. In the host's one pipe, its games are mixed."""

    def __init__(self, mark: "memoryview[int]") -> None:
        self.mark = mark
        """Tells the referee, too, which game is being thought about."""
        self.by_game: dict[int, bytes] = {}

    def add(self, data: bytes) -> None:
        game = self.mark[0]
        self.by_game[game] = (self.by_game.get(game, b"") + data)[-_KEPT_BYTES:]

    def added_to(self, cause: Cause, game: int) -> Cause:
        return structs.replace(cause, output=last_printed(self.by_game.get(game, b""), _KEPT_BYTES))


class Answerer:
    __slots__ = (
        *("bot", "choosers", "generators", "mark", "prints", "rules", "seeds", "setup", "shared"),
        "timekeeper",
    )

    def __init__(
        self,
        bot: LoadedBot,
        rules: Rules,
        setup: Setup,
        generators: GlobalRandom,
        prints: Prints,
    ) -> None:
        self.bot, self.rules, self.setup, self.generators = bot, rules, setup, generators
        self.prints, self.mark = prints, prints.mark
        prints.by_game.clear()
        self.timekeeper = bot.timekeeper
        self.shared = SharedState(bot.root) if setup.probing else None
        self.seeds: dict[int, bytes] = {}
        self.choosers: dict[int, Chooser] = {}

    def serve(
        self, requests: BinaryIO, replies: BinaryIO, decode: Callable[[bytes], Batch[View]]
    ) -> int | None:
        """Returns the turn that ends the sitting, or None if the referee hangs up."""
        while message := read_frame(requests):
            batch = decode(message)
            if not batch.games:
                return batch.turn
            replies.write(frame(self._answer(batch)))
            replies.flush()
        return None

    def _answer(self, batch: Batch[View]) -> Reply:
        for game, seed in batch.seeds:
            self.seeds[game] = seed
        for game in batch.finished:
            self.choosers.pop(game, None)
            self.seeds.pop(game, None)
            self.prints.by_game.pop(game, None)
        games = batch.games
        views: Iterable[View] | bytes = batch.views
        if isinstance(views, bytes):
            views = self.rules.view_type._unpack(self.setup.seat, views)
        answers: list[int] = []
        reply = Reply(batch.turn, answers)
        for position, view in enumerate(views):
            self.mark[0] = game = games[position]
            answers.append(0)
            try:
                choose = self.choosers.get(game)
                if choose is None:
                    choose = self._begin(game)
                move: Any = choose(view)
            except BaseException as error:
                reply.causes[position] = cause = self.bot.cause_of(error)
                if cause.kind == "memory":
                    break
                continue
            if (index := _index(move, view.legal)) < 0:
                reply.causes[position] = illegal(move, view.legal, self.bot.choose_line())
            else:
                answers[position] = index
        for position, cause in reply.causes.items():
            reply.causes[position] = self.prints.added_to(cause, games[position])
        if not self.setup.one_by_one and self.generators.was_used():
            reply.shares = "random"
        elif self.shared and batch.turn.bit_count() < 3 and self.shared.has_changed():
            reply.shares = "notes"  # looked for ever more seldom, as a bot's data can be large
        if self.timekeeper.has_asked:
            reply.asks_the_time = True
            if self.timekeeper.has_untimed_games and not reply.shares:
                reply.shares = "clock"
        return reply

    def _begin(self, game: int) -> Chooser:
        seed = self.seeds[game]
        if self.setup.one_by_one:
            self.generators.seed(seed)
        choose = self.choosers[game] = self.bot.chooser(self.rules, self.setup.seat, seed)
        return choose


def _index(move: object, legal: tuple[str, ...]) -> int:
    """-1 if it is not there."""
    for index, option in enumerate(legal):
        if option is move:  # the usual way, which C finds without comparing
            return index
    return legal.index(move) if isinstance(move, str) and move in legal else -1
