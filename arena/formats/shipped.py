"""The formats that come with the arena."""

from arena.formats.base import Format
from arena.formats.duel import Duel
from arena.formats.knockout import Knockout
from arena.formats.ladder import Ladder
from arena.formats.round_robin import Gauntlet, RoundRobin
from arena.formats.swiss import Swiss

FORMATS: list[type[Format]] = [RoundRobin, Ladder, Gauntlet, Swiss, Knockout, Duel]
