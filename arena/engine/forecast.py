"""Forecasting how many games a run will play, and how long they will take."""

from random import Random
from statistics import fmean
from time import process_time

from msgspec import Struct

from arena.engine.milestones import forecast_milestones
from arena.engine.notes import PLAYED_ALONE
from arena.engine.probe import ProbeResult
from arena.engine.tournament import Prepared
from arena.games.core import GameRules
from arena.submissions.files import LeftOut


class VariantForecast(Struct):
    variant: str
    bots: list[str]
    sitting_out: list[str]
    games: int | None
    """None if the format cannot tell beforehand."""
    seconds: float | None


class BotPace(Struct):
    bot: str
    variant: str
    game_seconds: float
    move_seconds: float
    note: str


class Forecast(Struct):
    games: int | None
    """Still to play; for an adaptive format, the most there can be."""
    played: int
    seconds: float | None
    workers: int
    isolation: str
    variants: list[VariantForecast]
    slowest: list[BotPace]
    left_out: list[LeftOut]
    milestones: str = ""
    """A sentence on what they will take besides."""


def forecast(ready: Prepared) -> Forecast:
    plan, manifest, planned = ready.plan, ready.manifest, ready.planned
    known = None not in planned.values()
    total = sum(filter(None, planned.values()))
    share_left = 1 - ready.ledger.size / total if total else 1
    variants, paces = [], []
    for variant in plan.variants:
        entry, games = manifest.variant(variant.name), planned[variant.name]
        trials = {bot: ready.probed[bot].results[variant.name] for bot in entry.bots}
        for bot, trial in trials.items():
            note = "retired" if trial.finding.retired else trial.finding.one_by_one
            paces.append(BotPace(bot, variant.name, trial.game_seconds, trial.move_seconds, note))
        seconds = None
        if games is not None:
            thinking = fmean(_own_seconds(trial, variant.match) for trial in trials.values())
            a_game = _referee_seconds(variant.rules) + entry.seats * thinking
            seconds = share_left * games * a_game / ready.runner.workers
        others = [bot.name for bot in manifest.bots if bot.name not in entry.bots]
        variants.append(VariantForecast(variant.name, entry.bots, others, games, seconds))
    return Forecast(
        games=total - ready.ledger.size if known else None,
        played=ready.ledger.size,
        seconds=sum(variant.seconds or 0 for variant in variants) if known else None,
        workers=ready.runner.workers,
        isolation=manifest.isolation,
        variants=variants,
        slowest=sorted(paces, key=lambda pace: -pace.game_seconds)[:5],
        left_out=manifest.left_out,
        milestones=forecast_milestones(plan, ready.runner, ready.probed, _referee_seconds),
    )


def _own_seconds(trial: ProbeResult, match: int) -> float:
    """What a bot takes for a game, with its share of any loading."""
    is_loaded_again = match > 1 or trial.finding.one_by_one in PLAYED_ALONE
    return trial.game_seconds + is_loaded_again * trial.startup_seconds / match


def _referee_seconds(rules: GameRules) -> float:
    """The cost of the rules alone, for a game of random moves."""
    rng, games, began = Random(0), 0, process_time()
    while games < 3 or process_time() - began < 0.05:
        state = rules.new_game(rng)
        while state.places is None:
            views = map(state.view, range(rules.seats))
            state.advance([rng.choice(view.legal) if view.legal else "" for view in views])
        games += 1
    return (process_time() - began) / games
