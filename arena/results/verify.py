"""Checking a run against its seed and its rules. No bot is run."""

import math
from collections.abc import Container, Mapping, Sequence
from itertools import zip_longest
from typing import Any

import msgspec
from msgspec import Struct

from arena.config.milestones import Milestone
from arena.errors import ArenaError
from arena.formats.base import Format
from arena.games.core import Deal, GameRules, result_points
from arena.results.folder import STANDINGS, DamagedLog
from arena.results.log import Game, Ledger, Result, game_id, is_intact, winner_of
from arena.results.manifest import Manifest
from arena.results.milestones import (
    MILESTONES,
    VERDICTS,
    Scores,
    Status,
    Verdict,
    attempt_seed,
    is_target,
    own_hash,
)
from arena.results.replay import ReplayError, deal_as_left, seed_of, set_up, turns
from arena.results.run import Run
from arena.results.schedule import hole_in_log, missing_game, walk
from arena.version import __version__

_COUNTS = ("bot", "games", "wins", "draws", "losses", "faults", "score", "points")


class Verified(Struct):
    games: int = 0
    replayed: int = 0
    superseded: int = 0
    """Lines of bots that have since changed or left. They are checked, and do not count."""


def verify(run: Run) -> Verified:
    """Replay every game, draw the pairings again, and compare the stored standings.

    Raises ArenaError, naming the first game that is altered or missing.
    """
    manifest, format = run.manifest, run.format
    rules = {variant.name: run.rules(variant.name) for variant in manifest.variants}
    ledger, verified = manifest.empty_ledger(), Verified()
    try:
        for offset, game in run.lines(Game):
            problem = game_problem(game, manifest, rules.get(game.variant))
            if not problem and run.counts(game) and not ledger.add(game):
                problem = "it is in the log twice"
            if problem:
                problem += _other_library(run, game.variant) if game.variant in rules else ""
                raise ArenaError(f"{run.line_name(offset)}: game {game.id}: {problem}")
            verified.superseded += not run.counts(game)
            verified.replayed += run.counts(game) and game.moves is not None
    except DamagedLog as error:
        raise ArenaError(str(error)) from None
    verified.games = ledger.size
    if format is not None:
        _check_schedule(manifest, format, ledger)
    elif run.format_has_changed and run.stored_standings() is None:
        raise ArenaError(
            f"every game in the log is sound, but some may be missing: the run has no {STANDINGS}, "
            f"and another version of {manifest.config.format['use']} paired it"
        )
    _check_standings(run)
    if manifest.milestones:
        _check_milestones(run, verified)
    return verified


def _other_library(run: Run, variant: str) -> str:
    was, now = run.manifest.variant(variant).library, run.variant(variant).library
    return f". It was played with {was}, and {now} is installed" * (was not in ("", now))


def _check_milestones(run: Run, verified: Verified) -> None:
    manifest, attempts = run.manifest, dict[str, Run]()
    if not (run.path / VERDICTS).exists():
        raise ArenaError(f"{run.path} has no {VERDICTS}. If it was stopped, --resume finishes it")
    for name in sorted({v.attempt for own in run.milestones.values() for v in own} - {""}):
        attempts[name] = run.beside(run.path / MILESTONES / name)
        found = verify(attempts[name])
        verified.games += found.games
        verified.replayed += found.replayed
    for bot in manifest.bots:
        if not is_target(bot.use, bot.hash, manifest.milestones):
            plays = [variant.name for variant in manifest.variants if bot.name in variant.bots]
            stored = run.milestones.get(bot.name, [])
            if not verdicts_follow(
                stored, bot.hash, plays, manifest.milestones, manifest.seed, attempts
            ):
                raise ArenaError(
                    f"{run.path / VERDICTS}: the verdicts of {bot.name} are not those of its games"
                )


def verdicts_follow(
    stored: Sequence[Verdict],
    code: str,
    plays: Container[str],
    milestones: Sequence[Milestone],
    secret: str,
    attempts: Mapping[str, Run],
) -> bool:
    """Whether the bot with the hash `code`, which `plays` those variants, earned these verdicts."""
    derived = {milestone: Verdict(milestone.name, Status.ABSENT) for milestone in milestones}
    for name in {verdict.attempt for verdict in stored} - {""}:
        run = attempts[name]
        own = [m for m in milestones if attempt_seed(secret, m) == run.manifest.seed]
        if not own or own_hash(run.manifest.bots[0].hash) != code:
            return False
        games = (game for _, game in run.counted(Result))
        terms = run.manifest
        scores = Scores(len(terms.bots), games, terms.variants[0].match, terms.isolation)
        derived.update(zip(own, scores.verdicts(own, name)))
    return list(derived.values()) == list(stored) and all(
        (milestone.variant in plays) == bool(verdict.attempt)
        for milestone, verdict in derived.items()
    )


def _check_schedule(manifest: Manifest, format: Format, ledger: Ledger) -> None:
    scheduled = 0
    for variant in manifest.variants:
        walked = walk(manifest, variant, format, ledger)
        scheduled += walked.found
        if walked.missing:
            gap = missing_game(manifest, variant.name, walked)
            raise ArenaError(
                hole_in_log(manifest, format, ledger)
                or f"{gap}. If the run was stopped, --resume finishes it"
            )
    if scheduled < ledger.size:
        raise ArenaError(f"the log has {ledger.size - scheduled:,} games that were never scheduled")


def game_problem(game: Game, manifest: Manifest, rules: GameRules | None) -> str:
    if rules is None:
        return f"the run has no variant {game.variant!r}"
    if len(game.bots) != rules.seats:
        return f"it has {len(game.bots)} bots for {rules.seats} seats"
    if game.id != game_id(game.variant, game.deal, game.rotation, game.bots, game.hashes):
        return "its id does not fit its variant, deal, rotation and bots"
    if game.winner != winner_of(game.places):
        return f"its winner is {game.winner}, but its places are {list(game.places)}"
    if manifest.config.log == "moves" and (game.start is None or game.moves is None):
        return "its cards or moves have been removed"
    if game.moves is not None or not rules.has_choices:
        dealt = rules, seed_of(manifest, game), game.variant, game.deal
        start, state = set_up(*dealt)
        if game.start is not None and not (
            _same_deal(game.start, start)
            or (manifest.dealing_version == 1 and _same_deal(game.start, deal_as_left(*dealt)))
        ):
            return f"its start is not deal {game.deal} of this seed"
        try:
            forfeits = [(v.seat, v.round) for v, move in turns(state, game) if move is None]
        except ReplayError as error:
            return f"its moves do not replay: {error}"
        for what, logged, played in (
            ("places", list(game.places), list(state.places or ())),
            ("points", list(game.points), list(result_points(state) if game.points else ())),
            ("rounds", game.rounds, state.round),
            ("end", game.end, state.end),
            ("forfeits (seat, round)", [(f.seat, f.round) for f in game.faults], forfeits),
        ):
            if logged != played:
                return f"the log has {what} {logged}, but its moves give {played}"
    return "" if is_intact(game) else "the line has been edited: its check does not fit"


def _same_deal(one: Deal, other: Deal) -> bool:
    return list(map(list, one)) == list(map(list, other))


class _Stored(Struct):
    variants: dict[str, list[dict[str, Any]]]
    overall: list[dict[str, Any]]

    def tables(self) -> dict[str, list[dict[str, Any]]]:
        return {**self.variants, "the overall table": self.overall}


def _check_standings(run: Run) -> None:
    path, text = run.path / STANDINGS, run.stored_standings()
    if text is None:
        return
    decode = msgspec.json.Decoder(_Stored).decode
    try:
        stored = decode(text).tables()
    except ValueError as error:
        raise ArenaError(f"{path} is damaged: {error}") from None
    derived = decode(msgspec.json.encode(run.standings)).tables()
    # Another release may estimate ratings in a better way, but it must count alike.
    same_release = run.manifest.arena_version == __version__
    for table in {**derived, **stored}:
        was, now = stored.get(table, []), derived.get(table, [])
        if not same_release:
            was, now = (sorted(rows, key=lambda row: str(row.get("bot"))) for rows in (was, now))
        for old, new in zip_longest(was, now, fillvalue=dict[str, Any]()):
            keys = {**new, **old} if same_release else _COUNTS
            if key := next((k for k in keys if not _agree(old.get(k), new.get(k))), None):
                raise ArenaError(
                    f"{path}: in {table}, the row of {old.get('bot', new.get('bot'))} has {key} "
                    f"{old.get(key)}, but the games give {new.get(key)}"
                )


def _agree(stored: object, derived: object) -> bool:
    if isinstance(stored, float) and isinstance(derived, float):  # machines round differently
        return math.isclose(stored, derived, rel_tol=1e-4)
    return stored == derived
