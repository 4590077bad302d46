"""Playing a tournament from start to finish, or from where it stopped."""

import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct, structs

from arena.config.plan import ConfigSource, Plan, new_seed, normal_seed, read_plan
from arena.errors import ArenaError, InputError, unknown
from arena.isolation.readable import is_exposed
from arena.referee.referee import choose_isolation
from arena.runs import writer
from arena.runs.folder import MANIFEST, STANDINGS, RunFolder
from arena.runs.ledger import Ledger
from arena.runs.lines import Result
from arena.runs.manifest import Manifest
from arena.runs.schedule import empty_ledger, field_of, rounds, walk
from arena.tournament.admission import Warn, check_playable, draw_up, probe_all, remarks
from arena.tournament.chunks import chunks
from arena.tournament.pool import Pool, ThisProcess, Workers, cores
from arena.tournament.resume import carry_over, changes
from arena.tournament.tasks import Lines, Probed

if TYPE_CHECKING:
    from arena.runs.standings import Standings

RESULTS = Path("results")
ISOLATIONS = ("sandbox", "process", "none")

OnProgress = Callable[[int, int | None], None]
"""Called with the games played so far, and how many there will be, if that is known."""

_decode_results = msgspec.json.Decoder(Result).decode_lines


class Run(Struct, frozen=True):
    """A finished run."""

    path: Path
    standings: "Standings"

    def __fspath__(self) -> str:
        return str(self.path)


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, once there is a folder to resume."""

    def __init__(self, path: Path) -> None:
        self.path = path


class Prepared(Struct, frozen=True):
    """A run that has passed every check, and has written nothing."""

    pool: Pool
    manifest: Manifest
    ledger: Ledger
    probed: Mapping[str, Probed]
    out: Path | None
    resumed: bool


def run(
    config: ConfigSource,
    *,
    out: str | PathLike[str] | None = None,
    seed: int | str | None = None,
    workers: int | None = None,
    isolation: str | None = None,
    resume: bool = False,
    cluster: str | None = None,
) -> Run:
    """Play the tournament in `config`, a YAML file's path or a dict, as `arena run` does."""
    plan = overridden(read_plan(config), seed, isolation)
    return run_plan(plan, out=out, workers=workers, resume=resume, cluster=cluster)


def overridden(plan: Plan, seed: int | str | None, isolation: str | None) -> Plan:
    if isolation is not None and isolation not in ISOLATIONS:
        raise InputError(unknown("isolation", isolation, ISOLATIONS))
    return structs.replace(
        plan, seed=normal_seed(seed) or plan.seed, isolation=isolation or plan.isolation
    )


def _python_warning(message: str) -> None:
    warnings.warn(message, stacklevel=2)


def run_plan(
    plan: Plan,
    *,
    out: str | PathLike[str] | None = None,
    workers: int | None = None,
    resume: bool = False,
    cluster: str | None = None,
    progress: OnProgress | None = None,
    warn: Warn = _python_warning,
) -> Run:
    from arena.runs.standings import build_standings

    with ExitStack() as stack:
        ready = stack.enter_context(prepare(plan, out, workers, resume, cluster, warn))
        path = (
            ready.out
            if ready.resumed and ready.out
            else stack.enter_context(claim(plan, ready.out))
        )
        try:
            with closing(writer.RunWriter(path, ready.manifest)) as log:
                _play(plan, ready, log, progress or (lambda done, total: None))
            standings = build_standings(RunFolder(path))
            writer.write_json(path / STANDINGS, standings)
        except KeyboardInterrupt:
            raise Interrupted(path) from None
        except (OSError, ArenaError) as error:
            raise ArenaError(
                f"the run could not finish: {error}\n"
                f"The games so far are safe; continue with --resume --out {path}"
            ) from error
    return Run(path, standings)


@contextmanager
def prepare(
    plan: Plan,
    out: str | PathLike[str] | None,
    workers: int | None,
    resume: bool,
    cluster: str | None,
    warn: Warn,
) -> Iterator[Prepared]:
    """Check everything, with the pool started and a folder that is being resumed locked."""
    path = None if out is None else Path(out)
    with ExitStack() as stack:
        earlier = None
        if resume:
            path = path or _latest_run(plan)
            # A run that was killed before it had written anything is simply begun again.
            if not writer.is_unused(path):
                path = RunFolder(path).path
                stack.enter_context(writer.locked(path))
                earlier = RunFolder(path)
            else:
                warn(f"{path} holds no run to resume, so this one starts from the beginning")
        elif path is not None:
            _require_unused(path)
        for message in plan.warnings:
            warn(message)

        old = earlier.manifest if earlier else None
        asked = plan.isolation or (old.isolation if old else None)
        pool = stack.enter_context(closing(_pool(asked, workers, cluster)))
        obstacle = pool.sandbox_obstacle() if asked in (None, "sandbox") else ""
        isolation = choose_isolation(asked, warn, obstacle)
        if isolation == "sandbox":
            _require_hidden(plan.file, path or RESULTS)
        pool.start(isolation, plan.limits)
        probed = probe_all(plan, pool, old)
        manifest = draw_up(plan, probed, plan.seed or (old.seed if old else new_seed()), isolation)
        check_playable(plan, manifest)

        ledger = empty_ledger(plan.format)
        said = remarks(plan, manifest)
        if earlier:
            manifest = structs.replace(manifest, started=earlier.manifest.started)
            ledger = carry_over(earlier, manifest, plan)
            said += changes(earlier.manifest, manifest)
        for message in said:
            warn(message)
        yield Prepared(pool, manifest, ledger, probed, path, resumed=earlier is not None)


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
                "could learn the seed; keep the contest in another folder"
            )


def _latest_run(plan: Plan) -> Path:
    if runs := writer.runs_named(RESULTS, plan.name):
        return runs[-1]
    raise InputError(f"--resume: {RESULTS}/ has no run of {plan.name}; name its folder with --out")


def _pool(isolation: str | None, workers: int | None, cluster: str | None) -> Pool:
    if cluster:
        from arena.tournament.cluster import Cluster

        return Cluster(cluster)
    if workers is not None and workers < 1:
        raise InputError("workers must be at least 1")
    size = workers or (1 if isolation == "none" else cores())  # a debugger needs this process
    return ThisProcess() if size == 1 else Workers(size)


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


def _play(plan: Plan, ready: Prepared, log: writer.RunWriter, progress: OnProgress) -> None:
    manifest, ledger = ready.manifest, ready.ledger
    for name, probed in ready.probed.items():
        for trial in probed.trials.values():
            if trial.finding.retired and trial.output:
                log.keep_output(name, trial.output)
    planned = games_planned(plan, manifest).values()
    total = None if None in planned else sum(filter(None, planned))
    progress(ledger.size, total)
    schedules = {
        variant.name: rounds(plan.format, field_of(manifest, variant, plan.format, ledger))
        for variant in manifest.variants
    }
    # The variants' rounds are played side by side, to keep the workers busy.
    while wave := {n: p for n, s in schedules.items() if (p := next(s, None)) is not None}:
        tasks = (c for name, p in wave.items() for c in chunks(plan, manifest, ledger, name, p))
        for done in ready.pool.run(tasks):
            assert isinstance(done, Lines)
            log.append(done.data)
            for result in _decode_results(done.data):
                ledger.add(result)
            for name, text in done.output.items():
                log.keep_output(name, text)
            progress(ledger.size, total)
