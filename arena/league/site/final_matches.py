"""The final's one run, cut into matches like the league's own, so that they can be watched."""

import threading
from array import array
from collections.abc import MutableSequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from arena.league import members
from arena.league.pairing import MOST_DEALS
from arena.league.store import League
from arena.runs.folder import STANDINGS
from arena.runs.lines import Result
from arena.runs.run import Run

_reading = threading.Lock()


class FinalMatch(Struct):
    variant: str
    names: tuple[str, ...]
    """The public ones, in the order of `seats`."""
    seats: list[dict[str, Any]]
    offsets: MutableSequence[int] = field(default_factory=lambda: array("q"))
    id: int = 0

    @property
    def deals(self) -> int:
        return len(self.offsets) // len(self.seats)


def matches_of(league: League, run: Run) -> list[FinalMatch]:
    """Numbered by their public names, since the order of play follows the real ones."""
    public = members.public_names(league)
    people = tuple((m.name, m.id, public[m.id]) for m in members.everyone(league))
    with _reading:
        return _read(run.path, (run.path / STANDINGS).stat().st_mtime, people)


@lru_cache(1)
def _read(
    path: Path, _written: float, people: tuple[tuple[str, int, str], ...]
) -> list[FinalMatch]:
    seat_of = {bot: {"bot": bot, "member": id, "name": name} for bot, id, name in people}
    names_of = {bot: name for bot, _, name in people}
    found: dict[tuple[tuple[str, ...], str, int], FinalMatch] = {}
    for offset, game in Run(path).counted(Result):
        bots = sorted(game.bots, key=names_of.__getitem__)
        names = tuple(names_of[bot] for bot in bots)
        key = names, game.variant, game.deal // MOST_DEALS
        if key not in found:
            seats = [seat_of[bot] | {"score": 0.0, "forfeits": 0} for bot in bots]
            found[key] = FinalMatch(game.variant, names, seats)
        found[key].offsets.append(offset)
        for seat in found[key].seats:
            at = game.bots.index(seat["bot"])
            own = game.places[at]
            beaten = sum(place > own for place in game.places) + (game.places.count(own) - 1) / 2
            seat["score"] += beaten / (len(bots) - 1)
            seat["forfeits"] += any(fault.seat == at for fault in game.faults)
    matches = [found[key] for key in sorted(found, reverse=True)]
    for number, match in enumerate(matches, 1):
        match.id = number
        for seat in match.seats:
            seat["score"] /= len(match.offsets)
    return matches
