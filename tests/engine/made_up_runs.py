"""Run folders with whatever results a test needs."""

from itertools import combinations
from random import Random

import msgspec

from arena.config.catalog import Catalog
from arena.results.log import Game, encode_line
from arena.results.manifest import BotEntry, Manifest, RunConfig, VariantEntry
from arena.results.run import Run
from arena.stats import expected_score


def game(bots, places, deal=0, rotation=0, variant="smf", faults=()):
    hashes = ("h",) * len(bots)
    rounds = 1 + deal  # so that no game is taken for a repeat of another
    return Game(
        "id", variant, deal, rotation, tuple(bots), hashes, places, None, rounds, "", faults
    )


def round_robin(bots, deals, chance=None, variant="smf", seed=1):
    """`bots` maps each name to its true rating. `chance(a, b)` overrules the ratings."""
    rng = Random(seed)
    chance = chance or (lambda a, b: expected_score(bots[a] - bots[b]))
    return [
        game(seating, (1, 2) if rng.random() < chance(*seating) else (2, 1), deal, turn, variant)
        for pair in combinations(sorted(bots), 2)
        for turn, seating in enumerate((pair, pair[::-1]))
        for deal in range(deals)
    ]


def write_run(path, games, *, variants=None, played="smf", format=None, probe=None, left_out=()):
    """`variants` maps each name to its bots; by default those that `games` show. All are
    variants of the game `played`.
    """
    seats = {game.variant: len(game.bots) for game in games}
    variants = variants or {
        name: list(dict.fromkeys(bot for g in games if g.variant == name for bot in g.bots))
        for name in sorted(seats)
    }
    deals = max((game.deal for game in games), default=0) + 1
    config = RunConfig(
        "made-up", format or {"use": "round-robin"}, "1", deals, [], [], [], {}, "none", "results"
    )
    entries = [
        VariantEntry(name, played, {}, 1, seats.get(name, 2), bots, probe or {})
        for name, bots in variants.items()
    ]
    names = dict.fromkeys(bot for bots in variants.values() for bot in bots)
    bots = [BotEntry(name, "test", "h") for name in names]
    adaptive = Catalog().format(config.format["use"]).adaptive
    manifest = Manifest(1, "0", "", "1", "none", config, entries, bots, list(left_out), adaptive)
    path.mkdir(exist_ok=True)
    (path / "run.json").write_bytes(msgspec.json.encode(manifest))
    (path / "games.jsonl").write_bytes(b"".join(map(encode_line, games)))
    return path


def standings_of(path, games, **options):
    return Run(write_run(path, games, **options)).standings
