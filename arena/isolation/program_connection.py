"""The protocol of an outside program: a line of JSON each way, for each move."""

import reprlib

import msgspec
from msgspec import structs

from arena.bot import Limits
from arena.games.core import Rules
from arena.isolation.faults import illegal
from arena.isolation.messages import Views
from arena.isolation.protocols import Answers
from arena.isolation.supervisor import Supervisor


def _is_line(data: bytes) -> bool:
    return b"\n" in data.lstrip()


class ProgramConnection:
    """A program gets its games one after another, a line for each move."""

    has_played = asks_the_time = False

    def __init__(
        self, supervisor: Supervisor, rules: Rules, limits: Limits, params: object
    ) -> None:
        self.supervisor = supervisor
        supervisor.is_program = True
        options = {"game": rules.game, **structs.asdict(rules)}
        self._fixed = {"rules": options, "limits": limits, "params": params}
        self._new: dict[int, bytes] = {}

    def open(self, game: int, seed: bytes) -> None:
        self._new[game] = seed

    def close(self, game: int) -> None:
        self._new.pop(game, None)
        self.supervisor.spent.pop(game, None)

    def ask(self, games: list[int], views: Views) -> Answers:
        assert isinstance(views, list)
        [game], [view] = games, views
        request = structs.asdict(view) | {"events": list(map(structs.asdict, view.events))}
        seed = self._new.pop(game, None)
        request["new_game"] = seed and {"seed": seed.hex(), **self._fixed}
        limits = self.supervisor.limits
        left = round(max(0.0, limits.game_seconds - self.supervisor.spent[game]), 4)
        request["move_seconds_left"] = min(limits.move_seconds, left)
        request["game_seconds_left"] = left
        line = self.supervisor.exchange(msgspec.json.encode(request) + b"\n", games, _is_line)
        try:
            move = msgspec.json.decode(line)
        except (ValueError, RecursionError):
            shown = reprlib.repr(line.strip().decode(errors="replace").partition("\n")[0])
            problem = f"wrote {shown}, which is not one line of JSON; print anything else to stderr"
            raise self.supervisor.garbled(problem) from None
        if isinstance(move, dict) and "move" in move:
            move = move["move"]
        if move in view.legal:
            return [view.legal.index(move)], {}
        return [0], {0: illegal(move, view.legal)}
