"""Any game that gives an encoding, for reinforcement learning.

`observe` and `actions` need numpy alone, so a submission can use them. `parallel_env` needs the
`rl` extra.
"""

from typing import TYPE_CHECKING, Any

from arena.errors import missing_extra
from arena.games.core import GameRules
from arena.rl.encoding import actions, observe

if TYPE_CHECKING:
    from arena.rl.environment import Environment

__all__ = ["actions", "observe", "parallel_env"]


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
