"""What comes with the arena: its bots, games and formats, and its demo."""

from pathlib import Path

from arena.config.plugins import hookimpl
from arena.formats.base import Format
from arena.games.core import GameRules
from arena.games.more_war import MoreWarRules
from arena.games.openspiel import OpenSpielRules
from arena.games.smf import SmfRules
from arena.games.starr import StarrRules
from arena.games.war import WarRules

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the bots inside the package; a checkout has them beside it.
BOTS_FOLDER = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent / "bots"

# They are listed by name because a checkout's bots/ is also where its user drops in others.
# hatch_build.py reads this list, and packs no other.
_BOTS = (
    *("random.py", "mcts.py"),
    *("highest.py", "sniper.py", "counter.py", "tracker.py", "thrifty.py", "clockwatcher.py"),
    *("scout.py", "nash"),
    *("top.py", "peek.py", "coward.py", "gambler.py", "seer.py"),
    "wheelwright.py",
)

MOST_PLAYED = SmfRules, StarrRules, MoreWarRules
"""The games that a host is ready for as soon as it starts."""

FIRST_GAME = SmfRules
"""The game of the contest that `arena init` writes."""

DEMO_TITLES = {
    "smf": "Sporadic Missile Fire (smf)",
    "starr": "Starr (starr)",
    "more-war-chaos": "More War (more-war-chaos)",
}
DEMO = {
    "name": "demo",
    "seed": 1,
    "deals": 30,
    "variants": list(DEMO_TITLES),
    "bots": [
        *("random", "highest", "sniper", "counter", "tracker"),
        *("top", "peek", "coward", "gambler", "wheelwright"),
    ],
}
"""The tournament of configs/quickstart.yaml, which an installed package does not have."""


@hookimpl
def arena_bots() -> list[Path]:
    return [BOTS_FOLDER / name for name in _BOTS]


@hookimpl
def arena_games() -> list[type[GameRules]]:
    return [WarRules, SmfRules, StarrRules, MoreWarRules, OpenSpielRules]


@hookimpl
def arena_formats() -> list[type[Format]]:
    # Late, as a bot's process loads this module too.
    from arena.formats.duel import Duel
    from arena.formats.knockout import Knockout
    from arena.formats.ladder import Ladder
    from arena.formats.round_robin import Gauntlet, RoundRobin
    from arena.formats.swiss import Swiss

    return [RoundRobin, Ladder, Gauntlet, Swiss, Knockout, Duel]
