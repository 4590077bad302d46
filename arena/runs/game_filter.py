"""Choosing among a run's games, for `arena log` and `Run.games`."""

import os
from collections.abc import Iterable, Iterator

import msgspec
from msgspec import Struct

from arena.bot import Bot
from arena.errors import InputError, spelled, unknown
from arena.games.core import Rules
from arena.plugins.origin import bot_name, options_of
from arena.runs.folder import Line
from arena.runs.game_outcome import GameOutcome, outcome_for
from arena.runs.lines import Result
from arena.runs.manifest import Manifest
from arena.text import keyword

WhichBot = str | os.PathLike[str] | type[Bot] | None
WhichVariant = str | Rules | type[Rules] | None


def name_of_bot(manifest: Manifest, bot: WhichBot) -> str | None:
    """What a run calls a bot that is given as it was entered."""
    if bot is None or any(entry.name == bot for entry in manifest.bots):
        return bot if bot is None else str(bot)
    if isinstance(bot, type):
        names = [entry.name for entry in manifest.bots if entry.source == f"class {bot.__name__}"]
        return names[0] if len(names) == 1 else bot_name(bot)
    names = [entry.name for entry in manifest.bots if entry.use == os.path.abspath(bot)]
    return names[0] if len(names) == 1 else os.fspath(bot)


def name_of_variant(manifest: Manifest, variant: WhichVariant) -> str | None:
    rules = variant() if isinstance(variant, type) else variant
    if not isinstance(rules, Rules):
        return rules
    options = options_of(rules)
    alike = [v for v in manifest.variants if (v.game, v.rules) == (rules.game, options)]
    for kind in type(rules).__name__, "":
        for entry in alike:
            if entry.rules_class == kind:
                return entry.name
    return repr(rules)


class GameFilter(Struct, frozen=True, kw_only=True):
    """With a `bot`, the outcome and the fault are that bot's own."""

    bot: str | None = None
    opponent: str | None = None
    variant: str | None = None
    outcome: str | None = None
    fault: bool = False
    fault_kind: str | None = None

    def checked(self, manifest: Manifest) -> "GameFilter":
        """This filter with each name as the run spells it. Raises if it could never match."""
        bots = [bot.name for bot in manifest.bots]
        for left_out in manifest.left_out:
            if left_out.bot in (self.bot, self.opponent) and left_out.bot not in bots:
                raise InputError(f"{left_out.bot} played no games: {left_out.cause}")
        bot, opponent = (name and spelled("bot", name, bots) for name in (self.bot, self.opponent))
        variants = [variant.name for variant in manifest.variants]
        variant = self.variant and spelled("variant", self.variant, variants)
        outcome = self.outcome and spelled("outcome", self.outcome, list(GameOutcome))
        if bot is None and outcome in (GameOutcome.WIN, GameOutcome.LOSS):
            raise InputError(f"--outcome {self.outcome} needs --bot, to say whose {self.outcome}")
        if bot is not None and bot == opponent:
            raise InputError(f"{bot} never plays itself; give --opponent another bot")
        kind = self.fault_kind and keyword(self.fault_kind)
        return msgspec.structs.replace(
            self, bot=bot, opponent=opponent, variant=variant, outcome=outcome, fault_kind=kind
        )

    def apply(self, games: Iterable[Line]) -> Iterator[Line]:
        kinds: set[str] = set()
        for game in games:
            if game.faults:
                kinds.update(fault.kind for fault in game.faults)
            if self._matches(game):
                yield game
        # Kinds are an open set, so a typo shows only once the whole log has been read.
        if kinds and self.fault_kind and self.fault_kind not in map(keyword, kinds):
            raise InputError(f"in this run: {unknown('fault kind', self.fault_kind, kinds)}")

    def _matches(self, game: Result) -> bool:
        if self.variant not in (None, game.variant):
            return False
        if any(bot is not None and bot not in game.bots for bot in (self.bot, self.opponent)):
            return False
        seat = None if self.bot is None else game.bots.index(self.bot)
        judged = game.places.index(min(game.places)) if seat is None else seat
        if self.outcome and self.outcome != outcome_for(game.places, judged):
            return False
        return not (self.fault or self.fault_kind) or any(
            seat in (None, fault.seat) and self.fault_kind in (None, keyword(fault.kind))
            for fault in game.faults
        )
