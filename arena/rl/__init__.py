"""Any game that gives an encoding, for reinforcement learning.

`observe` and `actions` need numpy alone, so a submission can use them. `parallel_env` needs the
`rl` extra.
"""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from arena.errors import InputError, missing_extra
from arena.games.core import GameRules, View
from arena.games.presentation import presentation_of

if TYPE_CHECKING:
    from arena.rl.environment import Environment

__all__ = ["actions", "observe", "parallel_env"]

Observation = dict[str, NDArray[Any]]


def parallel_env(
    variant: str | GameRules | type[GameRules], *, render_mode: str | None = None, **options: Any
) -> "Environment":
    """A PettingZoo environment for a variant's name or its rules, with `options` changed."""
    try:
        from arena.rl.environment import Environment, rules_for
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in ("pettingzoo", "gymnasium"):
            raise
        raise missing_extra("arena.rl.parallel_env", "rl") from None
    return Environment(rules_for(variant, options), render_mode)


def actions(rules: GameRules) -> tuple[str, ...]:
    """The game's moves. An action is an index into them."""
    return tuple(presentation_of(rules).actions())


def observe(view: View, rules: GameRules) -> Observation:
    """What the environment shows an agent: an `observation` from 0 to 1, and an `action_mask`."""
    presentation = presentation_of(rules)
    mask = np.array([move in view.legal for move in presentation.actions()], np.int8)
    if not isinstance(view, rules.view_type):
        raise InputError(f"a {type(view).__name__} is not a view of {rules.game}")
    return {"observation": np.array(presentation.encode(view), np.float32), "action_mask": mask}
