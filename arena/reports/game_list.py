"""The games of a run that match a filter, as lines of text. Nothing is held but one page."""

import shlex
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import msgspec
from msgspec import Struct

from arena.errors import InputError, unknown
from arena.reports.tables import Cell, Style, Table, csv_line, render, to_json
from arena.runs.folder import RunFolder
from arena.runs.game_outcome import GameOutcome, outcome_for
from arena.runs.lines import Fault, Result
from arena.runs.schedule import new_ledger
from arena.text import count, keyword, shorten

PAGE = 50
_FAULT_WIDTH = 120


def counted(folder: RunFolder) -> Iterator[Result]:
    """The games behind the standings: a line that was written twice comes once."""
    return filter(new_ledger(folder).add, folder.results())


class Filter(Struct, frozen=True, kw_only=True):
    """With a `bot`, the outcome and the fault are that bot's own."""

    bot: str | None = None
    opponent: str | None = None
    variant: str | None = None
    outcome: GameOutcome | None = None
    fault: bool = False
    fault_kind: str | None = None

    def checked(self, folder: RunFolder) -> "Filter":
        """This filter with each name as the run spells it. Raises if it could never match."""
        bots = [bot.name for bot in folder.manifest.bots]
        for left_out in folder.manifest.left_out:
            if left_out.bot in (self.bot, self.opponent) and left_out.bot not in bots:
                raise InputError(f"{left_out.bot} played no games: {left_out.cause}")
        bot, opponent = spelled("bot", self.bot, bots), spelled("bot", self.opponent, bots)
        variant = spelled("variant", self.variant, [v.name for v in folder.manifest.variants])
        if bot is None and self.outcome in (GameOutcome.WIN, GameOutcome.LOSS):
            raise InputError(f"--outcome {self.outcome} needs --bot, to say whose {self.outcome}")
        if bot is not None and bot == opponent:
            raise InputError(f"{bot} never plays itself; give --opponent another bot")
        kind = self.fault_kind and keyword(self.fault_kind)
        return msgspec.structs.replace(
            self, bot=bot, opponent=opponent, variant=variant, fault_kind=kind
        )

    def games(self, folder: RunFolder) -> Iterator[Result]:
        kinds: set[str] = set()
        for game in counted(folder):
            if game.faults:
                kinds.update(fault.kind for fault in game.faults)
            if self._matches(game):
                yield game
        # Kinds are an open set, so a typo shows only once the whole log has been read.
        if kinds and self.fault_kind and self.fault_kind not in map(keyword, kinds):
            raise InputError(f"in this run: {unknown('fault kind', self.fault_kind, kinds)}")

    def _matches(self, game: Result) -> bool:
        if self.variant not in (None, game.variant):
            return False
        if any(bot is not None and bot not in game.bots for bot in (self.bot, self.opponent)):
            return False
        seat = None if self.bot is None else game.bots.index(self.bot)
        judged = game.places.index(min(game.places)) if seat is None else seat
        if self.outcome and self.outcome != outcome_for(game.places, judged):
            return False
        return not (self.fault or self.fault_kind) or any(
            seat in (None, fault.seat) and self.fault_kind in (None, keyword(fault.kind))
            for fault in game.faults
        )


def spelled(what: str, word: str | None, known: list[str]) -> str | None:
    """`word` as it stands in `known`, whatever its case."""
    if word is None or word in known:
        return word
    alike = [name for name in known if keyword(name) == keyword(word)]
    if len(alike) != 1:
        raise InputError(unknown(what, word, known))
    return alike[0]


def listing(
    games: Iterator[Result], style: Style, limit: int | None, run: str, seats: int
) -> Iterator[str]:
    """Lines to print. With no `limit`, people get a page and programs get all; 0 is all."""
    games = chain(list(islice(games, 1)), games)  # a filter's error comes before any heading
    if style is Style.CSV:
        return _csv(islice(games, limit or None), seats)
    if style is Style.JSON:
        return _json(islice(games, limit or None))
    page = list(islice(games, PAGE if limit is None else limit or None))
    return iter([render([_table(page, sum(1 for _ in games), run)], style)])


def _table(page: list[Result], more: int, run: str) -> Table:
    if not page:
        return Table([], [], notes=["No game matches."])
    rows: list[list[Cell]] = [
        [
            game.id,
            game.variant,
            " v ".join(game.bots),
            "(draw)" if game.winner is None else game.bots[game.winner],
            game.rounds,
            "; ".join(_brief(game, fault) for fault in game.faults) or game.end.replace("_", " "),
        ]
        for game in page
    ]
    note = f"{count(len(page), 'game')}."
    if more:
        note = f"{count(len(page), 'game')} shown, and {more:,} more; --limit 0 lists them all."
    headers = ["id", "variant", "bots, by seat", "winner", "rounds", "end"]
    notes = [note, f"To see one: arena replay {shlex.quote(run)} {page[0].id}"]
    return Table(headers, rows, notes=notes, left=(0, 1, 2, 3, 5), whole=(0,))


def _brief(game: Result, fault: Fault) -> str:
    return shorten(f"{game.bots[fault.seat]}: {fault}", _FAULT_WIDTH)


def _csv(games: Iterable[Result], seats: int) -> Iterator[str]:
    """A column for each seat, since a name may hold any character that could join a list."""
    by_seat = [f"{column}_{seat}" for column in ("bot", "place") for seat in range(seats)]
    yield f"id,variant,deal,rotation,{','.join(by_seat)},winner,rounds,end,faults"
    for game in games:
        vacant = [None] * (seats - len(game.bots))
        yield csv_line(
            [
                game.id,
                game.variant,
                game.deal,
                game.rotation,
                *game.bots,
                *vacant,
                *game.places,
                *vacant,
                None if game.winner is None else game.bots[game.winner],
                game.rounds,
                game.end,
                "; ".join(f"{game.bots[fault.seat]}: {fault}" for fault in game.faults),
            ]
        )


def _json(games: Iterable[Result]) -> Iterator[str]:
    """One array, with a game a line."""
    held = "["
    for number, game in enumerate(games):
        yield held + "," * bool(number)
        held = "  " + to_json(game, indent=0)
    yield held
    yield "]"
