"""How OpenSpiel's games are shown: in its own words."""

from collections.abc import Iterable, Sequence
from typing import Any

from arena.games.core import Event
from arena.games.openspiel import OpenSpielRules
from arena.games.presentation import Group, Presentation
from arena.games.wording import does


class OpenSpielPresentation(Presentation[OpenSpielRules]):
    def table(self, view: Any) -> Iterable[Group]:
        yield Group("position", text=view.observation.strip("\n") or "none")
        if view.information_state not in ("", view.observation):
            yield Group("seen so far", text=view.information_state.strip("\n"))

    def open_table(self, state: Any) -> Iterable[Group]:
        yield Group("position", text=str(state.spiel).strip("\n") or "none")

    def points(self, view: Any) -> None:
        return None

    def describe(self, event: Event, names: Sequence[str]) -> str:
        luck = f"Chance: {' '.join(event.note.split())}." if event.note else ""
        if event.kind == "chance":
            return luck or "Chance plays its part."
        if event.kind == "play" and event.seat is not None:
            moves = ", then ".join(map(str, event.moves)) or "a turn"
            return f"{does(names[event.seat], 'play')} {moves}. {luck}".rstrip()
        if event.kind == "choice":
            return f"{super().describe(event, names)} {luck}".rstrip()
        return super().describe(event, names)
