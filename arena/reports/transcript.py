"""One logged game written out for `arena replay`, in each output format."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from msgspec import Struct, structs

from arena.errors import InputError
from arena.games.cards import UNSEEN, show_card
from arena.games.core import Rules, View
from arena.reports.commentary import commentary, describe, ending, forfeit, rounds_of, show_cards
from arena.reports.tables import WIDTH, Cell, Style, Table, render, to_json, wrap
from arena.runs.lines import Fault, Game
from arena.runs.replay import set_up, story
from arena.text import count, printable

_MOVE_WIDTH = 30


class Turn(Struct, frozen=True):
    view: View
    logged: str | None
    """The move in the log; None where the seat forfeited."""
    move: str | None
    printed: str
    fault: Fault | None


class _Row(NamedTuple):
    round: int | None
    held: str
    text: str
    printed: str = ""


class Transcript:
    """A game with nothing hidden, or as `seat` saw it."""

    def __init__(self, rules: Rules, seed: str, game: Game, seat: int | None = None) -> None:
        if seat is not None and not 0 <= seat < len(game.bots):
            seats = ", ".join(f"{number} is {bot}" for number, bot in enumerate(game.bots))
            raise InputError(f"game {game.id} has no seat {seat}: {seats}")
        self.game, self.seat = game, seat
        self.rounds = list(rounds_of(story(rules, seed, game), seat))
        self.start = [
            list(cards)
            if seat is None or (seat == own and not rules.blind)
            else [UNSEEN] * len(cards)
            for own, cards in enumerate(set_up(rules, seed, game.variant, game.deal)[0])
        ]
        self._asked = self._changed = 0

    def lines(self, style: Style, rerun: Iterable[Turn] | None = None) -> Iterator[str]:
        """The text to print. A table comes a line at a time, so a debugger stops in its place."""
        if style is Style.JSON:
            yield to_json(self._data(rerun))
            return
        rows = self._told() if rerun is None else self._retold(iter(rerun))
        if style is Style.TABLE:
            first = list(islice(rows, 1))  # a bot that cannot be rerun fails before any heading
            yield from self._plain(chain(first, rows), rerun is not None)
            return
        headers = ["round", "cards held", "what happened", "printed"][: 3 if rerun is None else 4]
        cells: list[Sequence[Cell]] = [row[: len(headers)] for row in rows]
        notes = [*self._closing(rerun is not None)]
        tables = [Table(headers, cells, notes=notes, left=(2, 3))]
        if style is Style.MARKDOWN:
            tables.insert(0, Table([], [], self._title(), self._opening()))
        yield render(tables, style)

    def _title(self) -> str:
        game = self.game
        view = "" if self.seat is None else f", as {game.bots[self.seat]} saw it"
        return f"Game {game.id}: {game.variant}, deal {game.deal}{view}"

    def _opening(self) -> list[str]:
        return [
            f"Seat {seat}, {bot}: "
            + (f"{count(len(cards), 'card')}" if UNSEEN in cards else show_cards(cards))
            for seat, (bot, cards) in enumerate(zip(self.game.bots, self.start))
        ]

    def _closing(self, rerun: bool) -> Iterator[str]:
        yield ending(self.game)
        for fault in self.game.faults:
            yield from forfeit(fault, self.game.bots)
        if rerun and not self._asked:
            yield "Rerun: the bot was never asked for a move in this game."
        elif rerun and not self._changed:
            yield f"Rerun: {count(self._asked, 'turn')}, with no difference from the log."
        elif rerun:
            yield (
                f"Rerun: {count(self._asked, 'turn')}, {self._changed:,} not as in the log (marked "
                "with !). The game above follows the logged moves."
            )

    def _told(self) -> Iterator[_Row]:
        for played, sentences in commentary(self.rounds, self.game.bots):
            yield _Row(played.number, _held(played.held), sentences[0])
            yield from (_Row(played.number, "", sentence) for sentence in sentences[1:])

    def _retold(self, turns: Iterator[Turn]) -> Iterator[_Row]:
        """Each turn after the events that its view brought, since a seat sees every event once."""
        untold = deque(
            _Row(played.number, _held(played.held) * (number == len(played.events)), text)
            for played in self.rounds
            for number, text in enumerate((describe(e, self.game.bots) for e in played.events), 1)
        )
        for turn in turns:
            for _ in range(min(len(turn.view.events), len(untold))):
                yield untold.popleft()
            self._asked += 1
            self._changed += _differs(turn)
            yield _Row(turn.view.round, "", _move(turn), turn.printed.rstrip("\n"))
            if turn.fault:
                for line in forfeit(turn.fault, self.game.bots):
                    yield _Row(turn.view.round, "", f"  {line}")
        yield from untold

    def _plain(self, rows: Iterable[_Row], rerun: bool) -> Iterator[str]:
        for text in self._title(), *self._opening():
            yield "\n    ".join(wrap(printable(text), WIDTH - 4))
        yield ""
        numbers = max(len("round"), len(f"{self.game.rounds:,}"))
        cards = max([len("cards"), *(len(_held(played.held)) for played in self.rounds)])
        room = max(WIDTH - numbers - cards - 4, 2 * _MOVE_WIDTH)
        yield f"{'round':>{numbers}}  {'cards':^{cards}}".rstrip()
        last = None
        for row in rows:
            label = f"{row.round:,}" if row.round != last else ""
            margin, last = f"{label:>{numbers}}  {row.held:^{cards}}  ", row.round
            for line in _beside(row.text, row.printed, room):
                yield margin + line
                margin = " " * len(margin)
        yield ""
        for text in self._closing(rerun):
            yield "\n    ".join(wrap(text, WIDTH - 4))

    def _data(self, rerun: Iterable[Turn] | None) -> dict[str, Any]:
        game = self.game
        data = {key: getattr(game, key) for key in ("id", "variant", "deal", "rotation", "bots")}
        data |= {key: getattr(game, key) for key in ("places", "winner", "rounds", "end", "faults")}
        data |= {"seat": self.seat, "start": self.start, "events": []}
        for played in self.rounds:
            for event in played.events:
                data["events"].append(structs.asdict(event) | {"text": describe(event, game.bots)})
            data["events"].append({"kind": "round", "round": played.number, "held": played.held})
        if rerun is not None:
            data["rerun"] = [
                {
                    "round": turn.view.round,
                    "decision": turn.view.decision,
                    "legal": turn.view.legal,
                    "logged": turn.logged,
                    "move": turn.move,
                    "differs": _differs(turn),
                    "printed": turn.printed,
                    "fault": turn.fault,
                }
                for turn in rerun
            ]
        return data


def _held(held: Sequence[int]) -> str:
    # A colon or a hyphen would become a time or a date in a spreadsheet.
    return " v ".join(map(str, held)) if len(held) == 2 else " ".join(map(str, held))


def _differs(turn: Turn) -> bool:
    return turn.move != turn.logged


def _move(turn: Turn) -> str:
    now = "fault" if turn.move is None else show_card(turn.move)
    then = "a fault" if turn.logged is None else show_card(turn.logged)
    text = f"{turn.view.decision}: {now}"
    return f"! {text} (log: {then})" if _differs(turn) else f"> {text}"


def _beside(text: str, printed: str, room: int) -> list[str]:
    """`text` wrapped to `room`, with what the bot printed in a column to its right."""
    lines = wrap(printable(text), room)
    if not printed:
        return lines
    width = room - _MOVE_WIDTH - 2
    said = [
        f"| {part}".rstrip()
        for line in printed.split("\n")
        for part in wrap(printable(line.expandtabs(4)), width) or [""]
    ]
    first = lines.pop() if len(lines[-1]) < _MOVE_WIDTH else ""
    return lines + [f"{'' if i else first:<{_MOVE_WIDTH}}{line}" for i, line in enumerate(said)]
