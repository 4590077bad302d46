"""Playing a tuning's trials and its last test, from the start or from where it stopped."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean, variance

import msgspec
import numpy as np
from msgspec import Struct

from arena.config.plan import new_seed
from arena.config.plugins import Entrant
from arena.engine.runner import Runner
from arena.engine.tournament import RESULTS, resumable
from arena.engine.workers import Chunk
from arena.errors import InputError, Warn
from arena.games.chance import derive
from arena.lab.estimates import Estimate, mean_of, paired_gain, span_of, total_of
from arena.lab.tune.output import Effect, Forfeits, Level, Trial, Tuning, assigned, config_line
from arena.lab.tune.request import TuneRequest, fit_opponents, split_budget, try_extremes
from arena.lab.tune.search import Trials, effects, propose, recommend
from arena.results.folder import is_unused, locked, new_folder, runs_named, write_json, write_whole
from arena.results.log import Game, Repeats
from arena.results.manifest import Finding
from arena.stats import half_points
from arena.text import listed

FILE, RESULT = "tune.json", "result.json"
_SAVE_SECONDS = 2.0
_CHUNK_DEALS = 100
_MOST_TOSSES = 50
_TRIAL, _BEST, _DEFAULTS = "in the search", "with the best params", "with its defaults"


class ChunkResult(Struct, array_like=True):
    """What one chunk of deals came to."""

    taken: list[float]
    """By the bot from each deal: the game's points if they count, or else half points."""
    forfeits: list[Forfeits]
    repeated: bool = False
    """Whether every deal had the same games. It is not asked of the search's."""


class SavedTuning(Struct):
    """All that a tuning needs to go on from where it stopped."""

    seed: str
    setup: dict[str, str]
    """For each thing that the answer depends on, by its name in a message, a fingerprint."""
    points: list[list[int]] = []
    """Of the trials. They are kept because another numpy might draw others."""
    played: dict[str, ChunkResult] = {}
    """Each finished chunk."""


def _read_saved(folder: Path, setup: dict[str, str], seed: str | None) -> SavedTuning | None:
    """What `folder` holds, which must have been begun in the same way."""
    path = folder / FILE
    if not path.is_file():
        return None
    try:
        saved = msgspec.json.decode(path.read_bytes(), type=SavedTuning)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {error}") from None
    changed = [what for what in setup | saved.setup if setup.get(what) != saved.setup.get(what)]
    changed += ["--seed"] if seed not in (None, saved.seed) else []
    if changed:
        raise InputError(
            f"{folder} cannot be resumed, as {listed(changed)} changed since it began. "
            "Undo that, or start again with no --resume and another --out"
        )
    return saved


def _require_unused(folder: Path) -> None:
    if (folder / FILE).exists():
        raise InputError(f"{folder} already holds a tuning; choose another --out, or add --resume")
    if not (is_unused(folder) or (folder / f".{FILE}.part").exists()):
        raise InputError(f"{folder} is not an empty folder; choose another --out")


class Tuner:
    """Plays the search, and then measures its answer against the defaults.

    Every trial and table has deals of its own, numbered in advance, so order cannot matter.
    Where there are matches, a deal here stands for a whole one.
    """

    def __init__(
        self,
        runner: Runner,
        request: TuneRequest,
        finding: Finding,
        folder: Path,
        saved: SavedTuning,
        progress: Callable[[int, int], None],
        warn: Warn,
    ) -> None:
        self._runner, self._request, self._finding = runner, request, finding
        self._folder, self._saved, self._saved_at = folder, saved, 0.0
        self._progress, self._warn = progress, warn
        self._tables, self._seats = request.tables(), request.variant.rules.seats
        self._on_points = request.variant.rank_by == "points"
        self._match = request.variant.match
        self._split = split_budget(request.budget, len(self._tables), self._match)
        self._search_deals = sum(self._split.rounds) * self._split.trial_deals * len(self._tables)
        self._final_deals = self._split.final_deals * len(self._tables)
        self._defaults: Entrant | None = request.bot_with(request.space.fixed)
        if not runner.describe(self._defaults, [request.variant]).results:
            self._defaults = None
        self._total = self._search_deals + self._final_deals * (2 if self._defaults else 1)
        self._done = sum(len(one.taken) for one in self._saved.played.values())
        self._forfeits: dict[str, Forfeits] = {}
        self._has_warned = False

    def save(self) -> None:
        write_whole(self._folder / FILE, msgspec.json.encode(self._saved))
        self._saved_at = time.monotonic()

    def run(self) -> Tuning:
        request, space = self._request, self._request.space
        self._progress(self._done, self._total)
        taken = self._search()
        trials, span = self._as_trials(taken), span_of([deal for one in taken for deal in one])
        best = recommend(trials, self._rng("best"))
        tuned, repeated = self._measure(_BEST, request.bot_with(space.at(best)))
        found, baseline, gain = self._estimate(mean_of, repeated, tuned), None, None
        params, score, verdict = space.at(best), found, None
        if self._defaults:
            plain, plain_repeated = self._measure(_DEFAULTS, self._defaults)
            baseline = self._estimate(mean_of, plain_repeated, plain)
            repeated |= plain_repeated
            gain = self._estimate(paired_gain, repeated, tuned, plain)
            if (verdict := verdict_on(gain)) != "better":
                params, score = space.fixed, baseline
        return Tuning(
            bot=request.bot.name,
            variant=request.variant.name,
            against=[bot.name for bot in request.opponents],
            params=params,
            score=score.value,
            low=score.low,
            high=score.high,
            candidate=space.at(best),
            candidate_score=found,
            defaults=baseline,
            gain=gain,
            verdict=verdict,
            line=config_line(request.use, request.bot.name, params),
            deals=self._total * self._match,
            fresh_deals=self._final_deals * self._match,
            seed=self._saved.seed,
            forfeits=list(self._forfeits.values()),
            effects=[_in_units(one, *span) for one in effects(trials, best, self._rng("effects"))],
            trials=[Trial(space.at(p), fmean(one)) for p, one in zip(trials.points, taken)],
            repeated=bool(repeated),
            rank_by=request.variant.rank_by,
        )

    def _rng(self, *purpose: object) -> np.random.Generator:
        return np.random.default_rng(list(derive(self._saved.seed, "tune", *purpose)))

    def _search(self) -> list[list[float]]:
        """Play the trials, and give what each took from each of its deals."""
        request, points = self._request, self._saved.points
        deals = self._split.trial_deals * len(self._tables)
        taken: list[list[float]] = []
        for size in self._split.rounds:
            first = len(taken)
            if len(points) == first:
                points += map(list, propose(self._as_trials(taken), size, self._rng(first)))
            bots = [request.bot_with(request.space.at(p)) for p in points[first : first + size]]
            taken += self._play(_TRIAL, bots, first * deals, self._split.trial_deals)
        return taken

    def _as_trials(self, taken: list[list[float]]) -> Trials:
        """Put results on a scale of 0 to 1, where the search takes each game for a coin's toss.

        Points and matches vary less, so a deal counts as the tosses that would vary as much.
        """
        least, width = span_of([deal for trial in taken for deal in trial])
        scores = [(fmean(trial) - least) / width for trial in taken]
        deals, tosses = self._split.trial_deals * len(self._tables), self._seats
        if (self._on_points or self._match > 1) and taken and deals > 1:
            noise, mean = fmean(map(variance, taken)) / width**2, fmean(scores)
            tosses = max(tosses, int(min(_MOST_TOSSES, mean * (1 - mean) / (noise or 1e-9))))
        points = self._saved.points[: len(taken)]
        return Trials(self._request.space.searched, deals * tosses, list(points), scores)

    def _measure(self, role: str, bot: Entrant) -> tuple[list[list[float]], set[int]]:
        """Give each table's scores on the fresh deals, and the tables that only repeated games."""
        first, step = self._search_deals, self._split.final_deals
        [scores] = self._play(role, [bot], first, step)
        starts = range(0, self._final_deals, step)
        chunks = [self._saved.played[f"{role} {first + start}"] for start in starts]
        repeated = {table for table, chunk in enumerate(chunks) if chunk.repeated}
        return [scores[start : start + step] for start in starts], repeated

    def _estimate(
        self, estimator: Callable[..., Estimate], repeated: set[int], *measures: list[list[float]]
    ) -> Estimate:
        """Every table weighs the same, but the range takes a `repeated` one as a single deal."""
        tables = len(self._tables)
        varied = [table for table in range(tables) if table not in repeated]
        parts = []
        if varied:
            deals = [[deal for table in varied for deal in scores[table]] for scores in measures]
            parts.append((len(varied) / tables, estimator(*deals)))
        if repeated:
            means = [[fmean(scores[table]) for table in repeated] for scores in measures]
            parts.append((len(repeated) / tables, estimator(*means)))
        return total_of(parts)

    def _play(
        self, role: str, bots: Sequence[Entrant], first: int, deals: int
    ) -> list[list[float]]:
        """Each bot's score on each deal, with `deals` at every table. None is played again."""
        saved, seats, match = self._saved, self._seats, self._match
        starts: list[list[int]] = [[] for _ in bots]
        wanted = {}
        for own, bot in zip(starts, bots):
            self._runner.set_probe_result(bot, self._request.variant, self._finding)
            for table in self._tables:
                for start in range(first, first + deals, _CHUNK_DEALS):
                    own.append(start)
                    if f"{role} {start}" not in saved.played:
                        block = range(start, min(start + _CHUNK_DEALS, first + deals))
                        wanted[start] = [bot, *table], block
                first += deals
        with_moves = role != _TRIAL  # by which a measurement's repeats are found
        chunks = (
            Chunk(self._request.variant, players, saved.seed, [games] * seats, with_moves)
            for players, block in wanted.values()
            for games in [list(range(match * block.start, match * block.stop))]
        )
        for chunk in self._runner.play(chunks):
            games = chunk.games()
            [bot, *_], block = wanted[min(game.deal for game in games) // match]
            saved.played[f"{role} {block.start}"] = self._summed_up(role, bot, block, games)
            if time.monotonic() - self._saved_at >= _SAVE_SECONDS:
                self.save()
            self._done += len(block)
            self._progress(self._done, self._total)

        played = [[saved.played[f"{role} {start}"] for start in own] for own in starts]
        _add_forfeits(self._forfeits, [f for own in played for one in own for f in one.forfeits])
        most = match * seats * (1 if self._on_points else 2 * (seats - 1))
        return [[taken / most for one in own for taken in one.taken] for own in played]

    def _summed_up(
        self, role: str, bot: Entrant, block: range, games: Sequence[Game]
    ) -> ChunkResult:
        taken, forfeits = [0.0] * len(block), dict[str, Forfeits]()
        repeats = Repeats(has_no_chance=False, match=self._match)
        for game in games:
            repeats.add(game)
            seat = -game.rotation % self._seats
            own = game.points[seat] if self._on_points else half_points(game.places, seat)
            taken[game.deal // self._match - block.start] += own
            for fault in game.faults:
                who, cause = game.bots[fault.seat], str(fault)
                if fault.seat == seat:
                    who = f"{who} {role}"
                if fault.seat == seat and role == _TRIAL:
                    cause = f"with {assigned(bot.params)}: {cause}"
                    if not self._has_warned:
                        self._warn(f"{bot.name} forfeited a game, which counts as a loss, {cause}")
                    self._has_warned = True
                _add_forfeits(forfeits, [Forfeits(who, 1, cause)])
        return ChunkResult(taken, list(forfeits.values()), bool(repeats.seatings()))


def _add_forfeits(totals: dict[str, Forfeits], more: Sequence[Forfeits]) -> None:
    for one in more:
        total = totals.get(one.who, Forfeits(one.who, 0, one.first))
        totals[one.who] = Forfeits(one.who, total.games + one.games, total.first)


def _in_units(effect: Effect, least: float, width: float) -> Effect:
    """Turn an effect on the search's scale of 0 to 1 back into points."""
    levels = [
        Level(level.value, *(least + width * x for x in (level.score, level.low, level.high)))
        for level in effect.levels
    ]
    return msgspec.structs.replace(effect, at_most=width * effect.at_most, levels=levels)


def verdict_on(gain: Estimate) -> str:
    return "better" if gain.is_above(0) else "worse" if gain.is_below(0) else "undecided"


def run_tuning(
    runner: Runner,
    request: TuneRequest,
    *,
    seed: str | None,
    out: Path | None,
    resume: bool,
    progress: Callable[[int, int], None],
    warn: Warn,
) -> tuple[Tuning, Path]:
    """Tune, and give the answer and its folder. Nothing is written until all checks pass."""
    name, saved = f"tune-{request.bot.name}", None
    runner.require_plays(request.bot_with(request.space.middle()), request.variant)
    request = fit_opponents(runner, request, warn)
    split_budget(request.budget, len(request.opponents), request.variant.match)
    finding = try_extremes(runner, request)

    # The folder is looked at last, or another tuning could take it during the probes.
    if resume:
        if not (earlier := [out] if out else runs_named(RESULTS, name, FILE)):
            raise InputError(
                f"--resume: {RESULTS}/ has no tuning of this bot; name its folder with --out"
            )
        out = earlier[-1]
        saved = _read_saved(out, request.fingerprints(), seed)
    if out and not saved:
        _require_unused(out)
        if resume:
            warn(f"{out} holds nothing to resume, so this tuning starts from the beginning")
    folder = out or new_folder(RESULTS, name)
    saved = saved or SavedTuning(seed or new_seed(), request.fingerprints())
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder} cannot be made: {error.strerror}") from None
    with locked(folder), resumable(folder, "tuning", "trials"):
        tuner = Tuner(runner, request, finding, folder, saved, progress, warn)
        tuner.save()
        try:
            found = tuner.run()
        finally:
            tuner.save()
        write_json(folder / RESULT, found)
    return found, folder
