"""From a plan to a manifest: probing the bots, and what the organiser should hear before play."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from hashlib import blake2b
from itertools import groupby, product

from msgspec import structs

from arena.clock import BY_THE_CLOCK
from arena.config import trust
from arena.config.plan import Plan, new_seed
from arena.config.plugins import SHIPPED, Entrant, Packaged, Variant, content_hash, options_of
from arena.engine.probe import GAMES, ProbeResult
from arena.engine.runner import Runner
from arena.engine.workers import Probed
from arena.errors import InputError
from arena.formats.base import in_whole_matches
from arena.games.chance import derive
from arena.games.presentation import starter_source
from arena.results.log import Ledger
from arena.results.manifest import (
    BY_HAND,
    DEALING_VERSION,
    FORMAT_VERSION,
    BotEntry,
    Finding,
    Manifest,
    RunConfig,
    VariantEntry,
)
from arena.results.run import Run
from arena.results.schedule import field_of, walk
from arena.sandbox.choice import allowance_of
from arena.submissions.files import DropIn, LeftOut, as_text
from arena.submissions.likeness import shape, shipped_import
from arena.submissions.people import roster_remarks, same_by_id
from arena.text import listed
from arena.version import __version__

_SAFE_SEED_LENGTH = 20


def with_seeds(plan: Plan) -> Plan:
    """`plan`, with its knockout seeded by the places in the earlier run that it names, if any."""
    if plan.seeding_run is None:
        return plan
    written = plan.place_of("seeding")
    folder = str(written.value)
    with written.blamed():
        earlier = Run(plan.seeding_run, plan.plugins)
        if not earlier.standings.finished:
            raise InputError(
                f"{folder} is not finished, so its order may change; --resume finishes it"
            )
        names = same_by_id(plan.ids(), earlier.manifest.ids)
        now = {names[bot.name]: bot.name for bot in plan.entrants if bot.name in names}
        seeds = {v.name: tuple(_seeds(earlier, folder, v.name, now)) for v in plan.variants}
    return structs.replace(plan, format=structs.replace(plan.format, seeds=seeds))


def seed_for(plan: Plan, earlier: Manifest | None) -> str:
    """The seed of a run. In a contest, a short one is lengthened with a digest of the bots' code.

    A bot could try short seeds until one gave its own cards or random numbers, and would then know
    its rival's. No bot can read another's code, while the same files always give the same seed.
    """
    if earlier and plan.seed in (None, earlier.seed, _as_typed(earlier.seed)):
        return earlier.seed
    seed = plan.seed or new_seed()
    if len(seed) >= _SAFE_SEED_LENGTH or not any(bot.is_handed_in for bot in plan.entrants):
        return seed
    codes = {
        _digest(bot.code.files.values())
        for bot in plan.entrants
        if not bot.trusted and not isinstance(bot.code, Packaged)
    }
    if len(codes) < 2:  # a bot can read its own
        return seed
    return f"{seed}+{_digest(code.encode() for code in codes)}"


def probe_all(plan: Plan, runner: Runner, earlier: Manifest | None) -> dict[str, Probed]:
    """Probe each bot, in the plan's order. One unchanged since `earlier` keeps its findings."""
    if earlier is not None:
        unchanged = {(bot.name, bot.hash) for bot in earlier.bots}
        entries = {entry.name: entry for entry in earlier.variants}
        for bot, variant in product(plan.entrants, plan.variants):
            entry = entries.get(variant.name)
            if entry and (bot.name, bot.hash) in unchanged and bot.name in entry.bots:
                runner.set_probe_result(bot, variant, entry.probe.get(bot.name, Finding()))
    return runner.probe(plan.entrants, plan.variants)


def build_manifest(plan: Plan, probed: Mapping[str, Probed], seed: str, isolation: str) -> Manifest:
    """Build the run's manifest. It is an error if a bot that the config names did not load."""
    bots, left_out = [], list(plan.left_out)
    for bot in plan.entrants:
        found = probed[bot.name]
        if bot.own:
            trust.remember_own(bot.use)  # so that `replay --rerun` needs no sandbox for it either
        if not found.cause:
            bots.append(BotEntry(bot.name, bot.source, bot.hash, bot.params, found.about, bot.use))
        elif bot.name in plan.from_folders:
            left_out.append(LeftOut(bot.name, bot.source, found.cause))
        else:
            what = bot.name if bot.trusted else bot.source
            raise plan.place_of("bot", bot.name).error(f"{what} did not load: {found.cause}")

    variants = []
    for variant in plan.variants:
        rules = variant.rules
        trials = {
            n: p.results[variant.name] for n, p in probed.items() if variant.name in p.results
        }
        findings = {name: t.finding for name, t in trials.items() if t.finding != Finding()}
        entry = VariantEntry(
            name=variant.name,
            game=variant.game,
            rules=variant.options,
            rules_version=rules.version,
            seats=rules.seats,
            bots=list(trials),
            probe=findings,
            rules_class=type(rules).__name__ if variant.origin.token else "",
            rank_by=variant.rank_by,
            match=variant.match,
            library=variant.library,
        )
        variants.append(entry)

    config = RunConfig(
        name=plan.name,
        format={"use": plan.format.name, **options_of(plan.format)},
        seed=seed,
        deals=plan.deals,
        variants=[
            {
                "game": v.game,
                "name": v.name,
                "rules": v.options,
                "rank_by": v.rank_by,
                "match": v.match,
            }
            for v in plan.variants
        ],
        bots=[{"use": bot.use, "name": bot.name, "params": bot.params} for bot in bots],
        plugins=list(map(as_text, plan.plugins)),
        limits=structs.asdict(plan.limits),
        isolation=isolation,
        log=plan.log,
    )
    started = datetime.now(UTC).isoformat(timespec="seconds")
    return Manifest(
        FORMAT_VERSION,
        __version__,
        started,
        seed,
        isolation,
        config,
        variants,
        bots,
        left_out,
        plan.format.adaptive,
        plan.people,
        plan.roster,
        ids=plan.ids(),
        renamed=plan.renamed,
        pairing_version=plan.format.pairing_version,
        dealing_version=DEALING_VERSION,
        closed=plan.closed,
        milestones=list(plan.milestones),
        time_allowance=allowance_of(isolation),
        config_file=as_text(plan.file.resolve()) if plan.file else "",
    )


def one_table_manifest(
    plan: Plan, trials: Mapping[str, ProbeResult], seed: str, isolation: str
) -> Manifest:
    """That of a run of one variant that no format pairs. `trials` are by entrant."""
    [variant] = plan.variants
    probed = {bot: Probed(bot, results={variant.name: trial}) for bot, trial in trials.items()}
    manifest = build_manifest(plan, probed, seed, isolation)
    config = structs.replace(manifest.config, format={"use": BY_HAND})
    return structs.replace(manifest, config=config)


def games_planned(plan: Plan, manifest: Manifest) -> dict[str, int | None]:
    """For each variant, the most games it will take; None if the format cannot tell."""
    planned: dict[str, int | None] = {}
    for variant in manifest.variants:
        if plan.format.adaptive:
            deals = plan.format.most_deals(field_of(manifest, variant, plan.format, Ledger()))
            planned[variant.name] = deals and deals * variant.seats
        else:
            planned[variant.name] = walk(manifest, variant, plan.format, Ledger()).missing
    return planned


def check_playable(plan: Plan, manifest: Manifest) -> None:
    """Refuse a run that has too few bots for a variant, or that its format cannot play."""
    for variant in manifest.variants:
        place = plan.place_of("variant", variant.name)
        if len(variant.bots) < variant.seats:
            others = [bot.name for bot in manifest.bots if bot.name not in variant.bots]
            raise place.error(
                f"too few bots for {variant.name}: it needs {variant.seats}, and has "
                + (", ".join(variant.bots) or "none")
                + (f"; not playing it: {', '.join(others[:20])}" if others else "")
                + "".join(f"\n{o.source} did not load: {o.cause}" for o in manifest.left_out)
            )
        try:
            plan.format.check(field_of(manifest, variant, plan.format, Ledger()))
        except ValueError as error:
            raise place.error(f"{plan.format.name} cannot run {variant.name}: {error}") from None


def remarks(plan: Plan, manifest: Manifest) -> list[str]:
    """What the organiser should hear before the games begin."""
    is_duel = plan.format.name == "duel"
    said = [f"{o.source} is left out: {o.cause}" for o in manifest.left_out]
    for bot in manifest.bots:
        if not any(bot.name in variant.bots for variant in manifest.variants):
            said.append(f"{bot.name} plays none of these variants")
    for variant in manifest.variants:
        if (deals := in_whole_matches(plan.deals, variant.match)) > plan.deals and not is_duel:
            said.append(
                f"{variant.name} has {deals:,} deals, to make whole matches of {variant.match}"
            )
        for name, finding in variant.probe.items():
            if finding.retired:
                said.append(f"{name} is retired from {variant.name}: {finding.retired}")
    if plan.roster:
        matched = manifest.matched()
        for name in matched.strangers.keys() - plan.from_folders:
            del matched.strangers[name]  # the organiser named it, as a bot to beat
        said += roster_remarks(plan.roster, matched)
    named_in_a_contest = not is_duel and any(bot.own for bot in plan.entrants)
    strangers = named_in_a_contest or any(bot.is_handed_in for bot in plan.entrants)
    shuffled = [variant.name for variant in plan.variants if variant.rules.shuffles]
    if strangers and shuffled and len(manifest.seed) < _SAFE_SEED_LENGTH:
        said.append(
            f"the seed {manifest.seed} is small enough to guess, so a submission could work out "
            f"the deals of {', '.join(shuffled)}. For a contest, leave the seed out"
        )
    return said


def _digest(files: Iterable[bytes]) -> str:
    """Their order and white space do not count, so another system's line endings change nothing."""
    each = sorted(blake2b(data.translate(None, b" \t\r\n")).digest() for data in files)
    return blake2b(b"".join(each), digest_size=16).hexdigest()


def _as_typed(seed: str) -> str:
    return re.sub(r"\+[0-9a-f]{32}$", "", seed)


def _seeds(run: Run, folder: str, variant: str, now: Mapping[str, str]) -> list[str]:
    """The order in `variant`, or else overall. `now` has each bot's name by the one it had then.

    Bots that share a place draw lots, or the alphabet would decide level matches.
    """
    standings, seed = run.standings, run.manifest.seed
    rows = standings.variants.get(variant)
    if rows is None:
        overall = standings.overall_ranking
        if isinstance(overall, str):
            played = listed(list(standings.variants))
            raise InputError(f"{folder} has {played}, but not {variant}. {overall}")
        rows = overall.rows
    places = (tied for _, tied in groupby(rows, lambda row: (row.group, row.place)))
    rows = [
        row for tied in places for row in sorted(tied, key=lambda r: derive(seed, "lot", r.bot))
    ]
    if not (seeds := [now[row.bot] for row in rows if row.games and row.bot in now]):
        raise InputError(f"none of these bots has a place in {folder}")
    return seeds


def look_alikes(runner: Runner, bots: Sequence[Entrant], variants: Sequence[Variant]) -> list[str]:
    """A sentence for each of the probed `bots` that is like another, or reaches a shipped bot."""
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
                    f"{listed(group)} made the same moves throughout {GAMES} games of "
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
