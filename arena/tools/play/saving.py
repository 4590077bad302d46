"""Saving games that were played outside a tournament, as a person's are."""

from contextlib import closing
from os import PathLike
from pathlib import Path

from msgspec import structs

from arena.config.plan import Plan
from arena.referee.probe import Trial
from arena.runs.manifest import BY_HAND, BotEntry, Finding
from arena.runs.writer import RunWriter
from arena.tournament.admission import draw_up
from arena.tournament.tasks import PlayedChunk, Probed
from arena.tournament.tournaments import claim, finish


def save_games(plan: Plan, played: PlayedChunk, out: str | PathLike[str] | None = None) -> Path:
    """`plan` has the seed and the isolation that the games were played with. Guests are added."""
    assert plan.seed is not None
    trials = {variant.name: Trial(Finding()) for variant in plan.variants}
    probed = {bot.name: Probed(bot.name, trials=trials) for bot in plan.entrants}
    manifest = draw_up(plan, probed, plan.seed, plan.isolation or "sandbox")
    seated = {
        name: digest for game in played.results() for name, digest in zip(game.bots, game.hashes)
    }
    guests = [
        BotEntry(name, "guest", digest) for name, digest in seated.items() if name not in probed
    ]
    bots = [*manifest.bots, *guests]
    manifest = structs.replace(
        manifest,
        config=structs.replace(manifest.config, format={"use": BY_HAND}),
        bots=bots,
        variants=[structs.replace(v, bots=[bot.name for bot in bots]) for v in manifest.variants],
    )
    with claim(plan, out) as path:
        with closing(RunWriter(path, manifest)) as log:
            log.append(played.lines)
        finish(plan, path)
    return path
