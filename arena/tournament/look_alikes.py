"""Entries that an organiser may want to look at. None of this is proof of anything."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from hashlib import blake2b

import msgspec
from msgspec import structs

from arena.clock import BY_THE_CLOCK
from arena.plugins.catalog import Catalog
from arena.plugins.entrant import Entrant, Packaged, content_hash
from arena.plugins.origin import SHIPPED, Variant
from arena.plugins.starter import starter_source
from arena.referee import probe
from arena.runs.manifest import Finding
from arena.submissions.code import DropIn
from arena.submissions.likeness import shape, shipped_import
from arena.text import listed
from arena.tournament.runner import Runner
from arena.tournament.tasks import Chunk

_FEWEST_MOVES = 20
"""Any two bots could agree on fewer."""
_NAME = "entry"
"""A bot's random stream depends on its name, so all are compared under one."""


def look_alikes(
    runner: Runner,
    bots: Sequence[Entrant],
    variants: Sequence[Variant],
) -> list[str]:
    """A sentence for each finding among `bots`, which people handed in and `runner` probed."""
    files = _files(bots)
    said = [
        f"{name} uses {part}, through which it can play as a shipped bot"
        for name, own in files.items()
        if (part := shipped_import(own))
    ]
    if len(files) < 2:
        return _worded(said)

    catalog = Catalog(drop_ins=None)
    starters = {variant.name: _starter(variant) for variant in variants}
    plain = {"", *(own for _, own in starters.values())}
    shapes = {name: own for name in files if (own := shape(files[name])) not in plain}
    entered = set(shapes)
    shipped = (bot.enter() for bot in catalog.bots.values() if bot.source == SHIPPED.label)
    shapes |= {f"the shipped {name}": shape(own) for name, own in _files(shipped).items()}
    groups = _groups(shapes)
    said += [f"{listed(group)} have the same code but for names and comments" for group in groups]

    opponent = catalog.bot("random").enter()
    for variant in variants:
        sound = [
            bot
            for bot in bots
            if bot.name in entered
            and (trial := runner.trial(bot, variant))
            and not trial.finding.retired
            and trial.finding.one_by_one != BY_THE_CLOCK  # slow, and unlike even itself
        ]
        if len(sound) < 2 or not variant.rules.has_choices:
            continue
        starter, _ = starters[variant.name]
        moves = _moves(runner, variant, [*sound, starter], opponent)
        usual = "", moves[starter.hash]
        for group in _groups({b.name: moves[b.hash] for b in sound if moves[b.hash] not in usual}):
            if not any(set(group) <= set(other) for other in groups):
                groups.append(group)
                said.append(
                    f"{listed(group)} made the same moves throughout {probe.GAMES} games of "
                    f"{variant.name}, as simple bots may"
                )
    return _worded(said)


def _worded(findings: Iterable[str]) -> list[str]:
    return [f"worth a look: {finding}" for finding in findings]


def _groups(keys: Mapping[str, str]) -> list[list[str]]:
    """The names that share a key."""
    groups = defaultdict(list)
    for name, key in keys.items():
        groups[key].append(name)
    return [names for names in groups.values() if len(names) > 1]


def _starter(variant: Variant) -> tuple[Entrant, str]:
    """The bot that `arena new` writes, and its shape."""
    files = {"bot.py": starter_source(variant.rules, "Starter").encode()}
    code = DropIn(files, "bot.py")
    return Entrant(_NAME, "starter", "", content_hash(files, {}), code, own=True), shape(files)


def _files(bots: Iterable[Entrant]) -> dict[str, Mapping[str, bytes]]:
    return {bot.name: bot.code.files for bot in bots if not isinstance(bot.code, Packaged)}


def _moves(
    runner: Runner, variant: Variant, bots: Sequence[Entrant], opponent: Entrant
) -> dict[str, str]:
    """By hash, a digest of a bot's moves in the probe's deals; empty if they show nothing."""
    others = [opponent] * (variant.rules.seats - 1)
    deals = [list(range(probe.GAMES))]

    def chunk(bot: Entrant) -> Chunk[Entrant]:
        trial = runner.trial(bot, variant)  # the starter has none
        finding = trial.finding if trial else Finding(one_by_one="it has not been probed")
        players = [structs.replace(bot, name=_NAME), *others]
        findings = {_NAME: finding, opponent.name: Finding()}
        return Chunk(variant, players, probe.SEED, deals, findings=findings)

    # Backwards, as the hosts of the last to be probed may still be there.
    chunks = map(chunk, reversed({bot.hash: bot for bot in bots}.values()))
    found = {}
    for played in runner.play(chunks):
        games = played.games()
        moves = [game.moves[0] for game in games if game.moves]
        telling = sum(map(len, moves)) >= _FEWEST_MOVES and not any(game.faults for game in games)
        found[games[0].hashes[0]] = blake2b(msgspec.json.encode(moves)).hexdigest() * telling
    return found
