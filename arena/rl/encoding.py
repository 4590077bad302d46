"""A view as arrays, by the encoding that its game gives."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from arena.errors import InputError
from arena.games.core import GameRules, View
from arena.games.presentation import presentation_of

Observation = dict[str, NDArray[Any]]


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
