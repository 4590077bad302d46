"""The conversation with a person: tell, show, ask."""

import shutil
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import redirect_stdout, suppress

from msgspec import structs
from rich.cells import cell_len

from arena.bot import Bot
from arena.games.cards import show_card
from arena.games.core import Rules, View
from arena.games.presentation import presentation_of
from arena.referee.seats import Resign
from arena.reports.commentary import Story, as_seen, ending, forfeit
from arena.reports.tables import WIDTH, wrap
from arena.runs.lines import Game
from arena.text import keyword, printable
from arena.tools.play.narration import narrate
from arena.tools.play.typed import MOVES_LISTED, either, families, read_move

_QUIT = ("quit", "exit", "resign")  # never `q`, which is a Queen
_HELP = (
    "Type a move, or enough of its start, in either case. hint asks the strongest bot, moves lists "
    "yours, show repeats the position, and quit or Ctrl-D resigns."
)


def tell(text: str = "", lead: str = "") -> None:
    """Print a paragraph, wrapped to the terminal under its `lead`."""
    width = max(min(shutil.get_terminal_size((WIDTH, 24)).columns - 1, WIDTH), 20)
    indent = min(cell_len(printable(lead)), width // 2)
    lines = wrap(printable(text), width - indent)
    print(printable(lead) + f"\n{' ' * indent}".join(lines), flush=True)


class Conversation:
    """It is handed only its own seat's views until the game is over."""

    def __init__(
        self, rules: Rules, names: Sequence[str], seat: int, hint: Callable[[Sequence[View]], str]
    ) -> None:
        self.names, self.seat, self._hint = names, seat, hint
        self._presentation = presentation_of(rules)
        self._views: list[View] = []
        self.screen = sys.stdout
        if sys.stdin is not None and sys.stdin.isatty():
            with suppress(ImportError):
                import readline  # noqa: F401 (importing it gives `input` line editing)

    def ask(self, view: View) -> str:
        self._views.append(view)
        self._tell_all(narrate(self._presentation, view.events, self.names))
        self._show(view)
        while True:
            typed = self._read(view)
            # A plugin's move may have the name of a command, and then it is the move.
            word = keyword(typed)
            command = None if word in map(keyword, view.legal) else word
            if command in _QUIT:
                raise Resign("quit the game")
            if command == "hint":
                tell(self._hint(self._views))
            elif command in ("help", "?"):
                tell(_HELP)
            elif command == "moves":
                self._list(view.legal)
            elif command == "show":
                self._show(view)
            elif word:
                try:
                    return read_move(typed, view.legal)
                except ValueError as error:
                    tell(str(error))

    def close(self, game: Game, story: Story) -> None:
        """Tell the rest of the game as this seat saw it, and the result."""
        rounds = story.rounds(self.seat)
        seen = [event for played in rounds for event in played.events]
        closed = {played.number: played for played in rounds}
        told = sum(len(view.events) for view in self._views)
        self._tell_all(narrate(self._presentation, seen[told:], self.names, closed))
        tell()
        for fault in game.faults:
            if fault.kind != "resigned":
                self._tell_all(forfeit(as_seen(fault, self.seat), self.names))
        tell(ending(structs.replace(game, bots=tuple(self.names)), story.final_points))

    def _tell_all(self, paragraphs: Iterable[str]) -> None:
        for paragraph in paragraphs:
            tell(paragraph)

    def _list(self, legal: Sequence[str]) -> None:
        if len(legal) > MOVES_LISTED and any("-" in move for move in legal):
            tell("Join a word from a row to the row's ending, with a hyphen or a space.")
            self._tabulate(families(legal))
        else:
            tell(" ".join(map(show_card, legal)))

    def _show(self, view: View) -> None:
        self._tabulate(list(self._presentation.facts(view, self.names)))

    def _tabulate(self, lines: Sequence[tuple[str, str]]) -> None:
        widest = max([cell_len(label) for label, _ in lines], default=0)
        tell()
        for label, text in lines:
            tell(text, f"  {label}{' ' * (widest - cell_len(label))}  ")

    def _read(self, view: View) -> str:
        few = len(view.legal) <= MOVES_LISTED
        options = either(view.legal) if few else f"type moves for all {len(view.legal)}"
        try:
            typed = input(printable(f"Round {view.round:,}, {view.decision} ({options})> "))
        except UnicodeDecodeError:
            return "\ufffd"
        except (EOFError, RuntimeError):  # the second is for a stdin that is closed
            tell()
            raise Resign("quit the game") from None
        if not sys.stdin.isatty():
            tell(typed)  # a terminal would have echoed it
        return typed


class Person(Bot):
    """A person at the terminal."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation

    def choose(self, view: View) -> str:
        with redirect_stdout(self._conversation.screen):  # bots' prints are being led elsewhere
            return self._conversation.ask(view)
