"""One logged game, or one round of it, written out for `arena replay`."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, compress, islice, repeat
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec import Struct, structs

from arena.errors import InputError
from arena.games.cards import UNSEEN
from arena.games.core import Event
from arena.games.wording import show_cards
from arena.reports.commentary import (
    Round,
    Story,
    as_seen,
    commentary,
    describe,
    ending,
    figure,
    forfeit,
    place_in_match,
)
from arena.reports.tables import WIDTH, Cell, Style, TextTable, render, to_json
from arena.results.log import Game
from arena.results.replay import ReplayError, seed_of, set_up, turns
from arena.results.run import Run
from arena.text import columns, count, padded, printable, quoted, wrap

if TYPE_CHECKING:  # a plain replay has no use for the engine
    from arena.engine.rerun import Turn

_MOVE_WIDTH = 30


class _Line(NamedTuple):
    round: int | None
    standing: str
    text: str
    printed: str = ""


class _Choice(Struct, omit_defaults=True):
    seat: int
    decision: str
    legal: Sequence[str]
    move: str | None
    position: list[tuple[str, str]]
    rerun: dict[str, str | None] | None = None


class Transcript:
    """A game with nothing hidden, or as `seat` saw it."""

    def __init__(self, run: Run, game: Game, seat: int | None = None) -> None:
        rules, seed = run.rules(game.variant), seed_of(run.manifest, game)
        if seat is not None and not 0 <= seat < len(game.bots):
            seats = ", ".join(f"{number} is {bot}" for number, bot in enumerate(game.bots))
            raise InputError(f"game {game.id} has no seat {seat}: {seats}")
        self.game, self.seat, self._match = game, seat, run.variant(game.variant).match
        self._rules, self._seed = rules, seed
        self._whose = "" if seat is None else f", as {game.bots[seat]} saw it"
        self.faults = [as_seen(fault, seat) for fault in game.faults]
        try:
            self.story = Story(rules, seed, game)
        except ReplayError as error:
            raise ReplayError(f"game {game.id} does not replay: {error}") from None
        except InputError as error:
            if game.moves is not None:
                raise
            known = [line for fault in self.faults for line in forfeit(fault, game.bots)]
            raise InputError("\n".join([str(error), ending(game), *known])) from None
        self.rounds = self.story.rounds(seat)
        self.start = [
            list(cards)
            if seat is None or (seat == own and not rules.blind)
            else [UNSEEN] * len(cards)
            for own, cards in enumerate(self.story.deal)
        ]
        # What says how the seats stand after a round. A game may have neither.
        self._measure = "points" if self.story.first_points else "cards" * self.story.has_cards
        self._asked = self._changed = 0

    def lines(self, style: Style, rerun: Iterable[Turn] | None = None) -> Iterator[str]:
        """The text to print. A table comes a line at a time, so a debugger stops in its place."""
        if rerun is not None:
            rerun = map(self._allowed, rerun)
        if style is Style.JSON:
            yield to_json(self._data(rerun))
            return
        rows = self._told() if rerun is None else self._retold(iter(rerun))
        if style is Style.TABLE:
            first = list(islice(rows, 1))  # a bot that cannot be rerun fails before any heading
            yield from self._plain(chain(first, rows), rerun is not None)
            return
        standing = "cards held" if self._measure == "cards" else self._measure
        headers = ["round", standing, "what happened", "" if rerun is None else "printed"]
        cells: list[Sequence[Cell]] = [list(compress(row, headers)) for row in rows]
        notes = [*self._closing(rerun is not None)]
        left = (2, 3) if standing else (1, 2)
        tables = [TextTable(list(filter(None, headers)), cells, notes=notes, left=left)]
        if style is Style.MARKDOWN:
            tables.insert(0, TextTable([], [], self._title(), self._opening()))
        yield render(tables, style)

    def one_round(self, number: int, style: Style, rerun: Iterable[Turn] | None = None) -> str:
        """Render round `number`: each seat's position and move, and then what happened."""
        game, seat, presentation = self.game, self.seat, self.story.presentation
        played = next((found for found in self.rounds if found.number == number), None)
        if played is None:
            raise InputError(
                f"game {game.id} has no round {number:,}: it lasted {count(game.rounds, 'round')}"
            )
        choices = []
        for view, move in turns(set_up(self._rules, self._seed, game.variant, game.deal)[1], game):
            if view.round > number:
                break
            if view.round == number and seat in (None, view.seat):
                position = list(presentation.facts(view, game.bots))
                choices.append(_Choice(view.seat, view.decision, view.legal, move, position))
        if rerun is not None:
            _add_rerun(choices, map(self._allowed, rerun), number)
        told = [self._describe(event) for event in played.events]
        faults = (fault for fault in self.faults if fault.round == number)
        told += [line for fault in faults for line in forfeit(fault, game.bots)]
        is_last = played is self.rounds[-1]
        if is_last:
            told.append(ending(game, self.story.final_points))

        if style is Style.JSON:
            data: dict[str, Any] = {"id": game.id, "variant": game.variant, "bots": game.bots}
            return to_json(data | {"seat": seat, "round": number, "choices": choices, "told": told})
        title = f"Game {game.id}: {game.variant}, round {number:,} of {game.rounds:,}{self._whose}"
        show = presentation.show_move
        parts = [
            (choice.position, list(_move_lines(choice, game.bots, show))) for choice in choices
        ]
        parts.append((self.story.last_drawings(seat) if is_last else [], told))
        if style is not Style.TABLE:
            texts = [
                row for facts, said in parts for row in (*facts, *(("", line) for line in said))
            ]
            rows = [(label, line) for label, text in texts for line in text.split("\n")]
            return render([TextTable(["what", "text"], rows, title, left=(0, 1))], style)
        blocks = [[_wrapped(title)]]
        blocks += [[*position_lines(facts, 2), *map(_wrapped, said)] for facts, said in parts]
        return "\n\n".join("\n".join(block) for block in blocks if block)

    def _allowed(self, turn: Turn) -> Turn:
        if self.seat not in (None, turn.view.seat):
            raise InputError(
                f"a rerun of {self.game.bots[turn.view.seat]} shows its moves and what it prints, "
                f"which seat {self.seat} did not see; use --seat {turn.view.seat}, or no --seat"
            )
        return turn

    def _title(self) -> str:
        game = self.game
        place = f" ({place_in_match(game, self._match)})" if self._match > 1 else ""
        return f"Game {game.id}: {game.variant}, deal {game.deal}{place}{self._whose}"

    def _opening(self) -> list[str]:
        seats = [f"Seat {seat}, {bot}" for seat, bot in enumerate(self.game.bots)]
        return [
            f"{owner}: {count(len(cards), 'card') if UNSEEN in cards else show_cards(cards)}"
            for owner, cards in zip(chain(seats, repeat("Stock")), self.start)
            if cards
        ]

    def _closing(self, rerun: bool) -> Iterator[str]:
        yield self.story.ending
        for fault in self.faults:
            yield from forfeit(fault, self.game.bots)
            if fault.output and not rerun:
                yield f"The end of what {self.game.bots[fault.seat]} printed in this game:"
                yield from quoted(fault.output)
        if rerun and not self._asked:
            yield "Rerun: the bot was never asked for a move in this game."
        elif rerun and not self._changed:
            yield f"Rerun: {count(self._asked, 'turn')}, with no difference from the log."
        elif rerun:
            yield (
                f"Rerun: {count(self._asked, 'turn')}, {self._changed:,} not as in the log (marked "
                "with !). The game above follows the logged moves."
            )

    def _standing(self, played: Round) -> str:
        figures = played.standing if self._measure else ()
        # A colon or a hyphen would become a time or a date in a spreadsheet.
        return (" v " if len(figures) == 2 else " ").join(map(figure, figures))

    def _describe(self, event: Event) -> str:
        return describe(self.story.presentation, event, self.game.bots)

    def _told(self) -> Iterator[_Line]:
        story, names = self.story, self.game.bots
        for played, sentences in commentary(story.presentation, self.rounds, names, story.has_lead):
            yield _Line(played.number, self._standing(played), sentences[0])
            yield from (_Line(played.number, "", sentence) for sentence in sentences[1:])

    def _retold(self, turns: Iterator[Turn]) -> Iterator[_Line]:
        """Each turn after the events that its view brought, since a seat sees every event once."""
        untold = deque(
            _Line(played.number, self._standing(played) * (number == len(played.events)), text)
            for played in self.rounds
            for number, text in enumerate(map(self._describe, played.events), 1)
        )
        for turn in turns:
            for _ in range(min(len(turn.view.events), len(untold))):
                yield untold.popleft()
            self._asked += 1
            self._changed += _differs(turn)
            move = _move(turn, self.story.presentation.show_move)
            yield _Line(turn.view.round, "", move, turn.printed.rstrip("\n"))
            if turn.fault:
                for line in forfeit(as_seen(turn.fault, self.seat), self.game.bots):
                    yield _Line(turn.view.round, "", f"  {line}")
        yield from untold

    def _plain(self, rows: Iterable[_Line], rerun: bool) -> Iterator[str]:
        yield from map(_wrapped, [self._title(), *self._opening()])
        yield ""
        numbers = max(len("round"), len(f"{self.game.rounds:,}"))
        cards = max(map(len, [self._measure, *map(self._standing, self.rounds)]))
        room = max(WIDTH - numbers - cards - 4, 2 * _MOVE_WIDTH)
        yield f"{'round':>{numbers}}  {self._measure:^{cards}}".rstrip()
        last = None
        for row in rows:
            label = f"{row.round:,}" if row.round != last else ""
            standing = f"{row.standing:^{cards}}  " if cards else ""
            margin, last = f"{label:>{numbers}}  {standing}", row.round
            for line in _beside(row.text, row.printed, room):
                yield margin + line
                margin = " " * len(margin)
        yield ""
        if drawings := self.story.last_drawings(self.seat):
            yield from position_lines(drawings, 2)
            yield ""
        for text in self._closing(rerun):
            yield text if text.startswith("|") else _wrapped(text)

    def _data(self, rerun: Iterable[Turn] | None) -> dict[str, Any]:
        game = self.game
        data = {key: getattr(game, key) for key in ("id", "variant", "deal", "rotation", "bots")}
        data |= {key: getattr(game, key) for key in ("places", "winner", "rounds", "end")}
        data |= {"faults": self.faults, "points": self.story.final_points}
        data |= {"seat": self.seat, "start": self.start, "events": []}
        for played in self.rounds:
            for event in played.events:
                data["events"].append(structs.asdict(event) | {"text": self._describe(event)})
            closing = {"kind": "round", "round": played.number, "held": played.held}
            data["events"].append(closing | ({"points": played.points} if played.points else {}))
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
                    "fault": turn.fault and as_seen(turn.fault, self.seat),
                }
                for turn in rerun
            ]
        return data


def _differs(turn: Turn) -> bool:
    return turn.move != turn.logged


def _move(turn: Turn, show: Callable[[str], str]) -> str:
    now = "fault" if turn.move is None else show(turn.move)
    then = "a fault" if turn.logged is None else show(turn.logged)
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


def position_lines(
    position: Sequence[tuple[str, str]], indent: int, width: int = WIDTH
) -> Iterator[str]:
    """A presentation's facts, in two columns."""
    labels = [printable(label) for label, _ in position]
    widest = min(max(map(columns, labels), default=0), width // 2)
    for label, (_, text) in zip(labels, position):
        lines = [printable(line) for line in text.expandtabs().split("\n")]
        if len(lines) == 1:  # and so no drawing
            lines = wrap(lines[0], width - indent - widest - 2) or [""]
        if columns(label) > widest:  # it gets a line of its own
            lines.insert(0, "")
        for number, line in enumerate(lines):
            yield f"{'':{indent}}{padded('' if number else label, widest)}  {line}".rstrip()


def _add_rerun(choices: list[_Choice], rerun: Iterable[Turn], number: int) -> None:
    """Add to `choices` what the bot does when it is asked again.

    It is asked from the start of the game, so that it remembers what it did then.
    """
    for turn in rerun:
        if turn.view.round > number:
            break
        if turn.view.round == number:
            waiting = (c for c in choices if c.seat == turn.view.seat and c.rerun is None)
            if choice := next(waiting, None):
                fault = str(turn.fault) if turn.fault else None
                choice.rerun = {"move": turn.move, "printed": turn.printed, "fault": fault}


def _move_lines(choice: _Choice, names: Sequence[str], show: Callable[[str], str]) -> Iterator[str]:
    move = "no move" if choice.move is None else show(choice.move)
    yield f"> {names[choice.seat]}, {choice.decision}: {move}"
    if again := choice.rerun:
        yield f"  rerun: {again['fault'] or show(again['move'] or 'no move')}"
        yield from (f"  {line}" for line in quoted(again["printed"] or ""))


def _wrapped(text: str) -> str:
    return "\n    ".join(wrap(printable(text), WIDTH - 4))
