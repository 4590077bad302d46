"""Where a knockout's matches go in a grid. A bye takes no room."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct


class PlacedMatch(Struct):
    match: Mapping[str, Any]
    after: list["PlacedMatch | None"]
    """For each bot, the match that it won to get here."""
    row: float = 0
    rise: float | None = None
    """How many rows above it the winner's next match is."""
    number: int = 0
    """In the order of showing: round by round, from the top down."""


class BracketLayout(Struct):
    rounds: list[tuple[str, list[PlacedMatch]]]
    rows: int = 0


def lay_out(bracket: Sequence[Mapping[str, Any]]) -> BracketLayout:
    """Place the matches of `bracket`, which is the one in a knockout's details, finished or not."""
    layout = BracketLayout([])
    won: dict[str, PlacedMatch] = {}
    for stage in bracket:
        played = [match for match in stage["matches"] if len(match["bots"]) > 1]
        placed = [PlacedMatch(match, [won.get(bot) for bot in match["bots"]]) for match in played]
        won = {one.match["winner"]: one for one in placed}
        layout.rounds.append((stage["name"], placed))

    def place(one: PlacedMatch) -> None:
        earlier = [match for match in one.after if match]
        for match in earlier:
            place(match)
        one.row = sum(match.row for match in earlier) / len(earlier) if earlier else layout.rows
        layout.rows += not earlier
        for match in earlier:
            match.rise = match.row - one.row

    for last in layout.rounds[-1][1]:
        place(last)
    for _, placed in layout.rounds:
        placed.sort(key=lambda one: one.row)
    for number, one in enumerate(one for _, placed in layout.rounds for one in placed):
        one.number = number
    return layout
