"""Entries that are worth a look: those with the same code or moves, or a way to a shipped bot."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from arena.clock import BY_THE_CLOCK
from arena.config.plugins import SHIPPED, Entrant, Packaged, Variant, content_hash
from arena.engine import probe
from arena.engine.runner import Runner
from arena.games.presentation import starter_source
from arena.submissions.files import DropIn
from arena.submissions.likeness import shape, shipped_import
from arena.text import listed


def look_alikes(
    runner: Runner,
    bots: Sequence[Entrant],
    variants: Sequence[Variant],
) -> list[str]:
    """A sentence for each finding among `bots`, which people handed in and `runner` probed."""
    files = {bot.name: bot.code.files for bot in bots if not isinstance(bot.code, Packaged)}
    said = [
        f"{name} uses {part}, through which it can play as a shipped bot"
        for name, own in files.items()
        if (part := shipped_import(own))
    ]
    if len(files) < 2:
        return _worded(said)

    starters = {variant.name: _starter(variant) for variant in variants}
    plain = {"", *(own for _, own in starters.values())}
    shapes = {name: own for name in files if (own := shape(files[name])) not in plain}
    entered = set(shapes)
    shapes |= _shipped_shapes(folders=any(len(own) > 1 for own in files.values()))
    groups = _groups(shapes)
    said += [f"{listed(group)} have the same code but for names and comments" for group in groups]

    for variant in variants:
        moves = {
            bot.name: trial.moves
            for bot in bots
            if bot.name in entered
            and (trial := runner.probe_result(bot, variant))
            and trial.moves
            and trial.finding.one_by_one != BY_THE_CLOCK  # unlike even itself
        }
        if not (alike := _groups(moves)):
            continue
        starter, _ = starters[variant.name]
        usual = runner.probe([starter], [variant])[starter.name].results.get(variant.name)
        for group in alike:
            if usual and moves[group[0]] == usual.moves:
                continue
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
    return Entrant("starter", "starter", "", content_hash(files, {}), code, own=True), shape(files)


def _shipped_shapes(*, folders: bool) -> dict[str, str]:
    """Those that are `folders` take long to read, and no entry of one file can be like them."""
    shapes = {}
    for path in SHIPPED.supplied("arena_bots"):
        if folders or path.is_file():
            sources = [path] if path.is_file() else path.rglob("*.py")
            files = {
                file.relative_to(path.parent).as_posix(): file.read_bytes() for file in sources
            }
            shapes[f"the shipped {path.stem}"] = shape(files)
    return shapes
