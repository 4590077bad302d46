"""Playing a tournament from start to finish, or from where it stopped."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from os import PathLike
from pathlib import Path

from msgspec import Struct, structs

from arena.config.plan import Plan
from arena.errors import ArenaError, InputError
from arena.isolation.readable import is_exposed
from arena.plugins.shipped import as_it_played
from arena.runs import writer
from arena.runs.folder import MANIFEST, STANDINGS
from arena.runs.kept_code import keep_code
from arena.runs.ledger import Ledger, empty_ledger
from arena.runs.manifest import Manifest
from arena.runs.run import Run
from arena.runs.schedule import field_of, rounds
from arena.submissions.files import as_path
from arena.tournament.admission import (
    check_playable,
    draw_up,
    games_planned,
    probe_all,
    remarks,
    seed_for,
)
from arena.tournament.chunks import chunks
from arena.tournament.known_entrants import as_begun
from arena.tournament.look_alikes import look_alikes
from arena.tournament.resume import (
    carry_over,
    changes,
    isolation_for,
    known_deals,
    remember_isolation,
)
from arena.tournament.runner import Runner, Warn
from arena.tournament.tasks import Probed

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
    with ExitStack() as stack:
        ready = stack.enter_context(prepare(plan, out, workers, resume, cluster, warn))
        plan, path = ready.plan, ready.resumed or stack.enter_context(claim(ready.plan, out))
        try:
            with closing(writer.RunWriter(path, ready.manifest)) as log:
                _play(ready, log, progress or (lambda done, total: None))
            run = finish(plan, path)
        except KeyboardInterrupt:
            raise Interrupted(path) from None
        except (OSError, ArenaError) as error:
            raise ArenaError(
                f"the run could not finish: {error}\n"
                f"The games so far are safe; continue with --resume --out {path}"
            ) from error
    return run


def finish(plan: Plan, path: Path) -> Run:
    """Write the standings of the games in `path`."""
    run = Run(path)
    run.played_with(plan.variants, plan.format)
    writer.write_json(path / STANDINGS, run.standings)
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
            if not writer.is_unused(path):
                path = Run(path).path
                stack.enter_context(writer.locked(path))
                earlier = Run(path)
            else:
                warn(f"{path} holds no run to resume, so this one starts from the beginning")
        elif path is not None:
            _require_unused(path)
        old = earlier.manifest if earlier else None
        if old:
            plan, hashes = as_begun(plan, old), {bot.name: bot.hash for bot in old.bots}
            entrants = [as_it_played(bot, hashes.get(bot.name)) for bot in plan.entrants]
            plan = structs.replace(plan, entrants=entrants)
        for message in plan.warnings:
            warn(message)

        asked = isolation_for(plan, old)
        runner = Runner(asked, warn, plan.limits, workers=workers, cluster=cluster)
        isolation = stack.enter_context(runner).isolation
        if isolation == "sandbox":
            entries = (Path(as_path(b.use)) for b in plan.entrants if b.use and not b.trusted)
            _require_hidden(plan.file, path or RESULTS, *entries)
        probed = probe_all(plan, runner, old)
        manifest = draw_up(plan, probed, seed_for(plan, old), isolation)
        check_playable(plan, manifest)

        ledger = empty_ledger(plan.format.adaptive)
        said = remarks(plan, manifest)
        if earlier:
            manifest = structs.replace(manifest, started=earlier.manifest.started)
            ledger = carry_over(earlier, manifest, plan)
            said += changes(earlier.manifest, manifest) + known_deals(earlier, manifest, plan)
        handed_in = [bot for bot in plan.entrants if bot.name in plan.from_folders]
        for message in said + look_alikes(runner, handed_in, plan.variants):
            warn(message)
        yield Prepared(
            plan,
            runner,
            manifest,
            ledger,
            probed,
            games_planned(plan, manifest),
            earlier.path if earlier else None,
        )


@contextmanager
def claim(plan: Plan, out: str | PathLike[str] | None) -> Iterator[Path]:
    """A new, locked run folder."""
    try:
        path = writer.new_folder(RESULTS, plan.name) if out is None else Path(out)
        _require_unused(path)
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{error.filename} cannot be made: {error.strerror}") from None
    with writer.locked(path):
        _require_unused(path)
        yield path


def _require_unused(path: Path) -> None:
    if (path / MANIFEST).exists():
        raise InputError(
            f"{path} already holds a run; choose another --out, or use `arena run --resume`"
        )
    if not writer.is_unused(path):
        raise InputError(f"{path} is not an empty folder; choose another --out")


def _require_hidden(*paths: Path | None) -> None:
    for path in filter(None, paths):
        if is_exposed(path):
            raise InputError(
                f"{os.path.abspath(path)} lies among the libraries that bots may read, so they "
                "could learn the seed or a rival's code; keep the contest in another folder"
            )


def _latest_run(plan: Plan) -> Path:
    if runs := writer.runs_named(RESULTS, plan.name):
        return runs[-1]
    raise InputError(f"--resume: {RESULTS}/ has no run of {plan.name}; name its folder with --out")


def _play(ready: Prepared, log: writer.RunWriter, progress: OnProgress) -> None:
    plan, manifest, ledger = ready.plan, ready.manifest, ready.ledger
    remember_isolation(plan, manifest)
    for bot in plan.entrants:
        if not ready.probed[bot.name].cause:
            keep_code(log.path, bot)
    for name, probed in ready.probed.items():
        for trial in probed.trials.values():
            if trial.finding.retired and trial.output:
                log.keep_output(name, trial.output)
    planned = ready.planned.values()
    total = None if None in planned else sum(filter(None, planned))
    progress(ledger.size, total)
    schedules = {
        variant.name: rounds(plan.format, field_of(manifest, variant, plan.format, ledger))
        for variant in manifest.variants
    }
    # The variants' rounds are played side by side, to keep the workers busy.
    while wave := {n: p for n, s in schedules.items() if (p := next(s, None)) is not None}:
        tasks = (c for name, p in wave.items() for c in chunks(plan, manifest, ledger, name, p))
        for played in ready.runner.play(tasks):
            log.append(played.lines, played.outputs)
            for result in played.results():
                ledger.add(result)
            for seat in played.seats:
                if seat.usage.output:
                    log.keep_output(seat.bot, seat.usage.output)
                if seat.usage.seconds:  # nothing is timed under `isolation: none`
                    log.add_time(seat.bot, played.variant, seat.moves, seat.usage.seconds)
            progress(ledger.size, total)
