"""Playing bots against the targets of milestones, until each has its verdicts."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from msgspec import structs

from arena.config.milestones import Milestone
from arena.config.plan import Plan, new_seed
from arena.config.plugins import Entrant, Packaged, Variant
from arena.engine.admission import one_table_manifest
from arena.engine.probe import ProbeResult
from arena.engine.runner import Runner
from arena.engine.workers import Chunk, PlayedChunk, Probed
from arena.errors import InputError, Warn
from arena.formats.base import in_whole_matches
from arena.formats.round_robin import RoundRobin
from arena.games.chance import derive
from arena.games.core import GameRules
from arena.results.folder import RunWriter, games_to_keep, locked, write_json
from arena.results.log import Result
from arena.results.manifest import Manifest
from arena.results.milestones import (
    ENTRY,
    MILESTONES,
    VERDICTS,
    Scores,
    Status,
    Verdict,
    Verdicts,
    attempt_seed,
    is_target,
    spoilt_remarks,
)
from arena.submissions.folders import unused_name
from arena.text import count, duration

_CHUNK_SECONDS, _MOST_DEALS = 2.0, 500

Contender = tuple[Entrant, ProbeResult]
"""A bot, and what the probe found in the variant at hand."""


def probe_targets(plan: Plan, runner: Runner) -> dict[Milestone, Contender]:
    """Probe the bots to beat. It is an error if one cannot play."""
    targets = {}
    for milestone, target in plan.milestones.items():
        variant = _variant(plan, milestone)
        probed = runner.probe([target], [variant])[target.name]
        found, place = probed.results.get(variant.name), plan.place_of("milestone", milestone.name)
        if probed.cause:
            raise place.error(f"{target.name} did not load: {probed.cause}")
        if found is None:
            raise place.error(f"{target.name} does not play {variant.name} under these rules")
        if found.finding.retired:
            raise place.error(f"{target.name} forfeits every game: {found.finding.retired}")
        targets[milestone] = target, found
    return targets


class Attempt:
    """One bot's games against one target. All but the bot's code is the same for every bot."""

    def __init__(
        self, judge: "Judge", variant: Variant, seed: str, entry: Contender, target: Contender
    ) -> None:
        self.variant, self._seed, self._keep_moves = variant, seed, judge.plan.log == "moves"
        table = {ENTRY: entry}
        for _ in range(variant.rules.seats - 1):
            table[unused_name(target[0].name, table)] = target
        self._players = [_seated(bot, name) for name, (bot, _) in table.items()]
        self._found = {name: found for name, (_, found) in table.items()}
        self.key = variant.name, frozenset((bot.name, bot.hash) for bot in self._players)
        """How its games are known when they come back."""
        self._manifest = self._build_manifest(judge)
        terms = sorted(self.key[1]), variant.options, variant.rules.version, judge.plan.limits
        self.path = judge.path / derive(seed, msgspec.json.encode(terms)).hex()[:12]
        self.milestones: list[Milestone] = []
        self._wanted: int | None = None
        games = games_to_keep(self.path, self._manifest)
        self.scores = Scores(len(table), games, variant.match, judge.isolation)
        self.deal_seconds = len(table) * sum(found.game_seconds for found in self._found.values())

    def _build_manifest(self, judge: "Judge") -> Manifest:
        plan = Plan(
            name=judge.plan.name,
            format=RoundRobin(),
            variants=[self.variant],
            entrants=self._players,
            deals=1,
            limits=judge.plan.limits,
            log=judge.plan.log,
            plugins=judge.plan.plugins,
            closed=True,
            file=judge.plan.file,
        )
        return one_table_manifest(plan, self._found, self._seed, judge.isolation)

    @property
    def wanted(self) -> int:
        """How many deals its next test needs. 0 once every milestone has its verdict."""
        if self._wanted is None:
            self._wanted = self.scores.wanted(self.milestones)
        return self._wanted

    def add(self, milestone: Milestone) -> None:
        if milestone not in self.milestones:
            self.milestones.append(milestone)
            self._wanted = None

    def chunks(self) -> Iterator[Chunk[Entrant]]:
        """The games that its next test lacks. No match is split between chunks."""
        size = max(1, min(_MOST_DEALS, int(_CHUNK_SECONDS / max(self.deal_seconds, 1e-6))))
        size = in_whole_matches(size, self.variant.match)
        findings = {name: found.finding for name, found in self._found.items()}
        lacking = sorted(set(chain(*self.scores.missing(range(self.wanted)))))
        for start in range(0, len(lacking), size):
            block = lacking[start : start + size]
            deals = self.scores.missing(range(block[0], block[-1] + 1))
            yield Chunk(
                *(self.variant, self._players, self._seed, deals, self._keep_moves),
                findings=findings,
            )

    def keep(self, played: PlayedChunk, results: Sequence[Result]) -> None:
        if self.path.is_symlink():
            raise InputError(f"{self.path} is a link, so writing there could change other files")
        self.path.mkdir(parents=True, exist_ok=True)
        with locked(self.path), closing(RunWriter(self.path, self._manifest)) as log:
            log.append(played.lines, played.outputs)
        self.scores.add(results)
        self._wanted = None
        if thinking := sum(seat.usage.seconds for seat in played.seats):
            self.deal_seconds = thinking * len(self._players) / len(results)


class Judge:
    """Gives bots their verdicts. It goes on from the games that are in the folder `path`."""

    def __init__(self, plan: Plan, runner: Runner, secret: str, path: Path) -> None:
        self.plan, self.path, self.isolation = plan, path, runner.isolation
        self._secret = secret
        self._runner, self._targets = runner, probe_targets(plan, runner)
        self.attempts: dict[object, Attempt] = {}
        self._entered: dict[str, dict[Milestone, Attempt]] = {}

    def enter(self, bot: Entrant, found: Mapping[str, ProbeResult]) -> None:
        """`found` has each variant that it plays. Bots with the same code share their attempts."""
        own = self._entered[bot.name] = {}
        made: dict[str, Attempt] = {}
        for milestone, target in self._targets.items():
            if (variant := _variant(self.plan, milestone)).name not in found:
                continue
            if (seed := attempt_seed(self._secret, milestone)) not in made:
                attempt = Attempt(self, variant, seed, (bot, found[variant.name]), target)
                made[seed] = self.attempts.setdefault(attempt.key, attempt)
            own[milestone] = made[seed]
            made[seed].add(milestone)

    def waiting(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts.values() if attempt.wanted]

    def play_all(self, progress: Callable[[int, int | None], None]) -> Verdicts:
        games = 0
        while waiting := self.waiting():
            for played in play_on(self._runner, waiting):
                progress(games := games + played, None)
        return {bot: self.verdicts(bot) for bot in self._entered}

    def verdicts(self, bot: str) -> list[Verdict]:
        found = {m: Verdict(m.name, Status.ABSENT) for m in self.plan.milestones}
        for attempt in set(self._entered[bot].values()):
            verdicts = attempt.scores.verdicts(attempt.milestones, attempt.path.name)
            found.update(zip(attempt.milestones, verdicts))
        return list(found.values())


def play_on(runner: Runner, attempts: Sequence[Attempt], most: int | None = None) -> Iterator[int]:
    """Play each attempt up to its next test, or for at `most` so many chunks.

    It yields the number of games in each chunk, once that is stored.
    """
    by_key = {attempt.key: attempt for attempt in attempts}
    chunks = (chunk for attempt in by_key.values() for chunk in islice(attempt.chunks(), most))
    for played in runner.play(chunks):
        results = played.results()
        key = played.variant, frozenset(zip(results[0].bots, results[0].hashes))
        by_key[key].keep(played, results)
        yield len(results)


def judge_run(
    plan: Plan,
    runner: Runner,
    manifest: Manifest,
    probed: Mapping[str, Probed],
    path: Path,
    progress: Callable[[int, int | None], None],
    warn: Warn,
) -> None:
    """Judge the bots of the run in the folder `path`, and write their verdicts there."""
    verdicts = _judge_of(plan, runner, manifest.seed, probed, path).play_all(progress)
    write_json(path / VERDICTS, verdicts)
    for remark in spoilt_remarks(manifest.milestones, verdicts):
        warn(remark)


def judge_at_home(
    plan: Plan, runner: Runner, bot: Entrant, progress: Callable[[int, int | None], None]
) -> list[Verdict]:
    """Judge one bot on deals that are not the contest's, and keep no games."""
    with TemporaryDirectory() as folder:
        judge = Judge(structs.replace(plan, log="results"), runner, "check", Path(folder))
        judge.enter(bot, runner.probe([bot], plan.variants)[bot.name].results)
        return judge.play_all(progress)[bot.name]


def forecast_milestones(
    plan: Plan,
    runner: Runner,
    probed: Mapping[str, Probed],
    referee_seconds: Callable[[GameRules], float],
) -> str:
    """A sentence on the most that a run's milestones can take. Empty if it has none."""
    if not plan.milestones:
        return ""
    refereeing = {variant.name: referee_seconds(variant.rules) for variant in plan.variants}
    games, seconds = 0, 0.0
    for attempt in _judge_of(plan, runner, new_seed(), probed, Path()).attempts.values():
        deals, variant = max(m.deals for m in attempt.milestones), attempt.variant
        games += (own := deals * variant.rules.seats)
        seconds += deals * attempt.deal_seconds + own * refereeing[variant.name]
    return (
        f"Milestones add at most {count(games, 'game')} and about "
        f"{duration(seconds / runner.workers)}: far less, unless every bot is close to a threshold."
    )


def _judge_of(
    plan: Plan, runner: Runner, seed: str, probed: Mapping[str, Probed], run: Path
) -> Judge:
    """A judge of every entrant that loaded, and that is not itself a bot to beat."""
    judge = Judge(plan, runner, seed, run / MILESTONES)
    for bot in plan.entrants:
        if not probed[bot.name].cause and not is_target(bot.use, bot.hash, plan.milestones):
            judge.enter(bot, probed[bot.name].results)
    return judge


def _variant(plan: Plan, milestone: Milestone) -> Variant:
    return next(variant for variant in plan.variants if variant.name == milestone.variant)


def _seated(bot: Entrant, name: str) -> Entrant:
    """A plugin's bots share its hash, and here they have no names to tell them apart."""
    if isinstance(bot.code, Packaged):
        bot = structs.replace(bot, hash=f"{bot.hash}-{bot.code.name}")
    return structs.replace(bot, name=name)
