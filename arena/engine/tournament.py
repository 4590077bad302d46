"""Playing a tournament from start to finish or from where it stopped."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from math import inf
from os import PathLike
from pathlib import Path

from msgspec import Struct

from arena.config.plan import Plan
from arena.engine.admission import (
    build_manifest,
    check_playable,
    games_planned,
    look_alikes,
    probe_all,
    remarks,
    seed_for,
    with_seeds,
)
from arena.engine.milestones import judge_run, probe_targets
from arena.engine.notes import KEEPS_NOTES
from arena.engine.planner import Planner
from arena.engine.resume import (
    as_begun,
    carry_over,
    changes,
    continuing,
    isolation_for,
    remember_isolation,
    require_resumable,
)
from arena.engine.runner import Runner
from arena.engine.workers import Probed
from arena.errors import ArenaError, InputError, Warn
from arena.results import folder
from arena.results.folder import MANIFEST, STANDINGS, keep_code
from arena.results.log import Ledger
from arena.results.manifest import Manifest
from arena.results.run import Run
from arena.results.schedule import field_of, rounds
from arena.sandbox.choice import CONFINED
from arena.sandbox.readable import is_exposed
from arena.submissions.files import NOT_IN_WASM, as_path
from arena.text import for_shell

RESULTS = Path("results")

OnProgress = Callable[[int, int | None], None]
"""Called with the games played so far, and how many there will be, if that is known."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, once there is a folder to resume."""

    def __init__(self, path: Path) -> None:
        self.path = path


class Prepared(Struct, frozen=True):
    """A run that has passed every check, and has written nothing."""

    plan: Plan
    """With its entrants under the names that the run knows."""
    runner: Runner
    manifest: Manifest
    ledger: Ledger
    probed: Mapping[str, Probed]
    planned: Mapping[str, int | None]
    """For each variant, the most games it will take; None if the format cannot tell."""
    resumed: Path | None
    """The folder of the run that this one continues."""


def run_plan(
    plan: Plan,
    *,
    out: str | PathLike[str] | None = None,
    workers: int | None = None,
    resume: bool = False,
    cluster: str | None = None,
    progress: OnProgress | None = None,
    warn: Warn,
) -> Run:
    """Play a plan into a run folder, or go on with the one there, and write its standings."""
    with ExitStack() as stack:
        ready = stack.enter_context(prepare(plan, out, workers, resume, cluster, warn))
        plan, path = ready.plan, ready.resumed or stack.enter_context(claim(ready.plan, out))
        progress = progress or (lambda done, total: None)
        with resumable(path):
            with closing(folder.RunWriter(path, ready.manifest)) as log:
                _play(ready, log, progress, warn)
            if plan.milestones:
                judge_run(plan, ready.runner, ready.manifest, ready.probed, path, progress, warn)
            ready.runner.close()  # a large class's standings have use for its hosts' memory
            return finish(plan, path)


@contextmanager
def resumable(path: Path, work: str = "run", parts: str = "games") -> Iterator[None]:
    """Turn a failure or Ctrl-C of the `work` in the folder `path` into advice to resume it."""
    try:
        yield
    except KeyboardInterrupt:
        raise Interrupted(path) from None
    except (OSError, ArenaError) as error:
        raise ArenaError(
            f"the {work} could not finish: {error}\n"
            f"The {parts} so far are safe; continue with --resume --out {for_shell(path)}"
        ) from error


def finish(plan: Plan, path: Path) -> Run:
    """Write the standings of the games in `path`."""
    run = Run(path)
    run.played_with(plan.variants, plan.format)
    folder.write_json(path / STANDINGS, run.standings)
    return run


@contextmanager
def prepare(
    plan: Plan,
    out: str | PathLike[str] | None,
    workers: int | None,
    resume: bool,
    cluster: str | None,
    warn: Warn,
) -> Iterator[Prepared]:
    """Check everything, with the runner started and a folder that is being resumed locked."""
    path = None if out is None else Path(out)
    with ExitStack() as stack:
        earlier = None
        if resume:
            path = path or _latest_run(plan)
            # A run that was killed before it had written anything is simply begun again.
            if not folder.is_unused(path):
                require_resumable(found := Run(path))
                stack.enter_context(folder.locked(path := found.path))
                earlier = Run(path)
            else:
                warn(f"{path} holds no run to resume, so this one starts from the beginning")
        elif path is not None:
            _require_unused(path)
        old = earlier.manifest if earlier else None
        plan = with_seeds(as_begun(plan, old) if old else plan)
        for message in plan.warnings:
            warn(message)

        asked = isolation_for(plan, old)
        runner = Runner(asked, warn, plan.limits, workers=workers, cluster=cluster)
        isolation = stack.enter_context(runner).isolation
        if isolation in CONFINED:
            bots = *plan.entrants, *plan.milestones.values()
            entries = (Path(as_path(b.use)) for b in bots if b.use and not b.trusted)
            _require_hidden(plan.file, path or RESULTS, *entries)
        if not plan.milestones and all(variant.match == 1 for variant in plan.variants):
            runner.begin_here()
        probed = probe_all(plan, runner, old)
        manifest = build_manifest(plan, probed, seed_for(plan, old), isolation)
        if old:
            manifest = continuing(old, manifest, plan)
        check_playable(plan, manifest)
        probe_targets(plan, runner)
        planned = games_planned(plan, manifest)
        seated = sum(
            (planned[variant.name] or inf) * variant.seats for variant in manifest.variants
        )
        runner.expect(seated / len(manifest.bots))

        ledger = manifest.empty_ledger()
        said = remarks(plan, manifest)
        if earlier:
            ledger = carry_over(earlier, manifest, plan)
            said += changes(earlier.manifest, manifest)
        handed_in = [bot for bot in plan.entrants if bot.name in plan.from_folders]
        for message in said + look_alikes(runner, handed_in, plan.variants):
            warn(message)
        yield Prepared(
            plan,
            runner,
            manifest,
            ledger,
            probed,
            planned,
            earlier.path if earlier else None,
        )


@contextmanager
def claim(plan: Plan, out: str | PathLike[str] | None) -> Iterator[Path]:
    """A new, locked run folder."""
    try:
        path = folder.new_folder(RESULTS, plan.name) if out is None else Path(out)
        _require_unused(path)
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{error.filename} cannot be made: {error.strerror}") from None
    with folder.locked(path):
        _require_unused(path)
        yield path


def _require_unused(path: Path) -> None:
    if (path / MANIFEST).exists():
        raise InputError(
            f"{path} already holds a run; choose another --out, or use `arena run --resume`"
        )
    if not folder.is_unused(path):
        raise InputError(f"{path} is not an empty folder; choose another --out")


def _require_hidden(*paths: Path | None) -> None:
    for path in filter(None, paths):
        if is_exposed(path):
            raise InputError(
                f"{os.path.abspath(path)} lies among the libraries that bots may read, so they "
                "could learn the seed or a rival's code; keep the contest in another folder"
            )


def _latest_run(plan: Plan) -> Path:
    if runs := folder.runs_named(RESULTS, plan.name):
        return runs[-1]
    raise InputError(f"--resume: {RESULTS}/ has no run of {plan.name}; name its folder with --out")


def _play(ready: Prepared, log: folder.RunWriter, progress: OnProgress, warn: Warn) -> None:
    plan, manifest, ledger = ready.plan, ready.manifest, ready.ledger
    remember_isolation(plan, manifest)
    for entrant in plan.entrants:
        if not ready.probed[entrant.name].cause:
            keep_code(log.path, entrant)
    for name, probed in ready.probed.items():
        for trial in probed.results.values():
            if trial.finding.retired and trial.output:
                log.keep_output(name, trial.output)
    planned = ready.planned.values()
    total = None if None in planned else sum(filter(None, planned))
    progress(ledger.size, total)
    schedules = {
        variant.name: rounds(plan.format, field_of(manifest, variant, plan.format, ledger))
        for variant in manifest.variants
    }
    planners = {
        variant.name: Planner(plan, manifest, variant, ready.probed, ledger, ready.runner.workers)
        for variant in plan.variants
    }
    caught, lacking = set[str](), set[str]()
    # The variants' rounds are played side by side, to keep the workers busy.
    while wave := {n: p for n, s in schedules.items() if (p := next(s, None)) is not None}:
        batches = (b for name, pairings in wave.items() for b in planners[name].batches(pairings))
        for played in ready.runner.play(
            batches, lambda games: progress(ledger.size + games, total)
        ):
            log.append(played.lines, played.outputs)
            for result in played.results():
                ledger.add(result)
                for fault in result.faults if manifest.isolation == "wasm" else ():
                    bot = result.bots[fault.seat]
                    if NOT_IN_WASM in fault.message and bot not in lacking:
                        lacking.add(bot)
                        warn(f"{bot} forfeits some games, and will get no mark: {fault}")
            planners[played.variant].note(played)
            for seat in played.seats:
                if seat.usage.output:
                    log.keep_output(seat.bot, seat.usage.output)
                if seat.usage.seconds:  # nothing is timed under `isolation: none`
                    log.add_time(seat.bot, played.variant, seat.moves, seat.usage.seconds)
                if seat.usage.keeps_notes and seat.bot not in caught:
                    caught.add(seat.bot)
                    warn(f"{seat.bot} is slower to play: {KEEPS_NOTES}")
            progress(ledger.size, total)
