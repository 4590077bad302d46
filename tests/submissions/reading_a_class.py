"""What the tests of submissions share."""

from arena.config.plan import read_plan


def read(*bots, **config):
    return read_plan({"variants": "smf", "bots": list(bots), **config})


def files_of(plan):
    return {bot.name: dict(bot.code.files) for bot in plan.entrants}


def causes_of(plan):
    return {entry.bot: entry.cause for entry in plan.left_out}


def warned(plan, *words):
    return any(all(word in warning for word in words) for warning in plan.warnings)
