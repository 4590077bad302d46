"""Finding what a game's author left out, before a bot is blamed for it."""

import sys
import traceback
from random import Random
from typing import Any

from arena.games.chance import Chance
from arena.games.core import Rules, State, View


def lacks(rules: Rules, *, forfeits: bool = True) -> str:
    """What a game is missing that would stop a run or be blamed on a bot; empty if nothing.

    It plays one deal as far as the first choice, so it is quick enough to go before every run.
    Without `forfeits`, it passes over what is needed only after a forfeit.
    """
    problem, when = "", ""
    try:
        if rules.has_choices:
            problem = _try_first_choice(rules.new_game(Random(0)), forfeits)
        else:
            rules.lay_out(rules.deal(Chance(b"")), Chance(b"")).held()
    except NotImplementedError as error:
        method = traceback.extract_tb(error.__traceback__)[-1].name
        owner = "Rules" if hasattr(Rules, method) else "State"
        problem = f"its {owner} class has no {method}()"
        if method == "withdraw":
            problem += f", which a game of {rules.seats} seats needs"
            when = " on after a forfeit"
    except Exception:  # a bug rather than a lack, and `check_game` is what finds those
        pass
    file = getattr(sys.modules.get(type(rules).__module__), "__file__", None)
    name = getattr(rules, "game", type(rules).__name__)
    game = f"the game {name} in {file}" if file else f"the game {name}"
    return problem and f"{game} cannot be played{when}: {problem}"


def _try_first_choice(state: State[Any], forfeits: bool) -> str:
    for seat in [seat for seat, legal in enumerate(state.choices) if len(legal) > 1][:1]:
        kind, declared = type(state.view(seat)), state.rules.view_type
        if issubclass(kind, View) and kind.__struct_fields__ != declared.__struct_fields__:
            return (
                f"its views are of class {kind.__name__}, but bots would be sent a "
                f"{declared.__name__}; add `view_type = {kind.__name__}` to its Rules class"
            )
        state.copy().step([legal[0] if legal else None for legal in state.choices])
        if forfeits:
            state.forfeit([seat])
    return ""
