"""What the tests of submissions share."""

import msgspec

from arena.config.plan import read_plan
from arena.engine.workers import Probe, decode_task, packed


def read(*bots, **config):
    """The plan. However odd its entries, each must reach a worker just as it was read."""
    plan = read_plan({"variants": "smf", "bots": list(bots), **config})
    for bot in plan.entrants:
        task = packed(Probe((bot,), plan.variants), sent=[bot.files_key])
        assert decode_task(msgspec.msgpack.encode(task)).players == task.players
    return plan


def files_of(plan):
    return {bot.name: dict(bot.code.files) for bot in plan.entrants}


def causes_of(plan):
    return {entry.bot: entry.cause for entry in plan.left_out}


def warned(plan, *words):
    return any(all(word in warning for word in words) for warning in plan.warnings)
