"""What comes with the arena: its bots, games and formats, its demo, and a starter bot."""

import json
import textwrap
from pathlib import Path
from string import Template

from msgspec import structs

from arena.config.plugins import Entrant, hookimpl
from arena.formats.base import Format
from arena.games.core import GameRules
from arena.games.more_war import MoreWarRules
from arena.games.presentation import presentation_of
from arena.games.smf import SmfRules
from arena.games.starr import StarrRules
from arena.games.war import WarRules

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the bots inside the package; a checkout has them beside it.
BOTS_FOLDER = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent / "bots"

# They are listed by name because a checkout's bots/ is also where its user drops in others.
# hatch_build.py reads this list, and packs no other.
_BOTS = (
    "random.py",
    *("highest.py", "sniper.py", "counter.py", "tracker.py", "thrifty.py", "monte-carlo.py"),
    *("clockwatcher.py", "nash"),
    *("top.py", "peek.py", "coward.py", "gambler.py", "seer.py"),
    "wheelwright.py",
)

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

_EARLIER = {("nash", "c5d35c0ea869aa4e"): {"learns": False}}
"""By the hash that a bot had in an earlier release, the params with which it still plays so."""


def as_it_played(bot: Entrant, stored_hash: str | None) -> Entrant:
    """`bot` as a stored run knew it, if a release has changed it since."""
    params = _EARLIER.get((bot.use, stored_hash or "")) if bot.trusted else None
    if params is None or bot.params not in ({}, params):
        return bot
    return structs.replace(bot, hash=stored_hash, params=params, same_files_as=bot.hash)


@hookimpl
def arena_bots() -> list[Path]:
    return [BOTS_FOLDER / name for name in _BOTS]


@hookimpl
def arena_games() -> list[type[GameRules]]:
    return [WarRules, SmfRules, StarrRules, MoreWarRules]


@hookimpl
def arena_formats() -> list[type[Format]]:
    from arena.formats.shipped import FORMATS

    return FORMATS


def starter_source(rules: GameRules, class_name: str, name: str | None = None) -> str:
    """A bot in a package has no file of its own to be named after, so it needs a `name`."""
    fields = ", ".join(rules.view_type.__struct_fields__)
    indent = " " * 8 + "# "
    games = f"({json.dumps(rules.game, ensure_ascii=False)},)"
    return Template(presentation_of(rules).starter).safe_substitute(
        class_name=class_name,
        games=games + (f'\n    name = "{name}"' if name else ""),
        fields=textwrap.fill(
            f"The view has: {fields}.", 88, initial_indent=indent, subsequent_indent=indent
        ),
    )
