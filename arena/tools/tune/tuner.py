"""Plays the trials, and then the best params beside the defaults on fresh deals."""

from collections.abc import Callable, Sequence
from statistics import fmean

import numpy as np

from arena.games.chance import derive
from arena.plugins.entrant import Entrant
from arena.ratings.estimates import Estimate
from arena.ratings.head_to_head import summarise
from arena.ratings.scale import half_points
from arena.reports.tune.findings import Forfeits, Trial, Tuning
from arena.reports.tune.spelling import assigned, config_line
from arena.runs.lines import Game
from arena.runs.manifest import Finding
from arena.runs.repeats import Repeats
from arena.tools.tune.effects import effects
from arena.tools.tune.journal import Journal, Played
from arena.tools.tune.request import Request
from arena.tools.tune.schedule import schedule
from arena.tools.tune.search import Trials, propose, recommend
from arena.tournament.runner import Runner, Warn
from arena.tournament.tasks import Chunk

_CHUNK_DEALS = 100
_TRIAL, _BEST, _DEFAULTS = "in the search", "with the best params", "with its defaults"


class Tuner:
    """Every trial and table has deals of its own, numbered in advance, so order cannot matter."""

    def __init__(
        self,
        runner: Runner,
        request: Request,
        finding: Finding,
        journal: Journal,
        progress: Callable[[int, int], None],
        warn: Warn,
    ) -> None:
        self._runner, self._request, self._finding = runner, request, finding
        self._journal, self._record = journal, journal.record
        self._progress, self._warn = progress, warn
        self._tables, self._seats = request.tables(), request.variant.rules.seats
        self._plan = schedule(request.budget, len(self._tables))
        self._search_deals = sum(self._plan.rounds) * self._plan.trial_deals * len(self._tables)
        self._final_deals = self._plan.final_deals * len(self._tables)
        self._defaults: Entrant | None = request.bot_with(request.space.fixed)
        if not runner.describe(self._defaults, [request.variant]).trials:
            self._defaults = None
        self._total = self._search_deals + self._final_deals * (2 if self._defaults else 1)
        self._done = sum(len(one.half_points) for one in self._record.played.values())
        self._forfeits: dict[str, Forfeits] = {}
        self._has_warned = False

    def run(self) -> Tuning:
        request, space = self._request, self._request.space
        self._progress(self._done, self._total)
        trials = self._search()
        best = recommend(trials, self._rng("best"))
        params = space.at(best)
        tuned = self._measure(_BEST, request.bot_with(params))
        score, baseline, gain = _estimate(self._distinct(tuned, _BEST)), None, None
        roles = [_BEST, _DEFAULTS] if self._defaults else [_BEST]
        if self._defaults:
            plain = self._measure(_DEFAULTS, self._defaults)
            baseline = _estimate(self._distinct(plain, _DEFAULTS))
            gain = paired_gain(self._distinct(tuned, *roles), self._distinct(plain, *roles))
        return Tuning(
            bot=request.bot.name,
            variant=request.variant.name,
            against=[bot.name for bot in request.opponents],
            params=params,
            score=score.value,
            low=score.low,
            high=score.high,
            defaults=baseline,
            gain=gain,
            verdict=_verdict(gain) if gain else None,
            line=config_line(request.use, request.bot.name, params),
            deals=self._total,
            fresh_deals=self._final_deals,
            seed=self._record.seed,
            forfeits=list(self._forfeits.values()),
            effects=effects(trials, best),
            trials=[Trial(space.at(p), s) for p, s in zip(trials.points, trials.scores)],
            repeated=any(map(self._repeats, roles)),
        )

    def _rng(self, *purpose: object) -> np.random.Generator:
        return np.random.default_rng(list(derive(self._record.seed, "tune", *purpose)))

    def _search(self) -> Trials:
        request, points = self._request, self._record.points
        deals = self._plan.trial_deals * len(self._tables)
        trials = Trials(request.space.searched, deals * self._seats)
        for size in self._plan.rounds:
            first = len(trials.points)
            if len(points) == first:
                points += map(list, propose(trials, size, self._rng(first)))
            batch = points[first : first + size]
            bots = [request.bot_with(request.space.at(point)) for point in batch]
            scores = self._play(_TRIAL, bots, first * deals, self._plan.trial_deals)
            trials.points.extend(batch)
            trials.scores.extend(map(fmean, scores))
        return trials

    def _measure(self, role: str, bot: Entrant) -> list[float]:
        [scores] = self._play(role, [bot], self._search_deals, self._plan.final_deals)
        return scores

    def _repeats(self, role: str) -> bool:
        """Whether each table of this measurement played the same games on deal after deal."""
        first, step = self._search_deals, self._plan.final_deals
        starts = range(first, first + self._final_deals, step)
        return all(self._record.played[f"{role} {start}"].repeated for start in starts)

    def _distinct(self, scores: list[float], *roles: str) -> list[float]:
        """Only each table's first deal, if any of these measurements repeats it."""
        return scores[:: self._plan.final_deals] if any(map(self._repeats, roles)) else scores

    def _play(
        self, role: str, bots: Sequence[Entrant], first: int, deals: int
    ) -> list[list[float]]:
        """Each bot's score on each deal, with `deals` at every table. None is played again."""
        record, seats = self._record, self._seats
        starts: list[list[int]] = [[] for _ in bots]
        wanted = {}
        for own, bot in zip(starts, bots):
            self._runner.recall(bot, self._request.variant, self._finding)
            for table in self._tables:
                for start in range(first, first + deals, _CHUNK_DEALS):
                    own.append(start)
                    if f"{role} {start}" not in record.played:
                        block = range(start, min(start + _CHUNK_DEALS, first + deals))
                        wanted[start] = [bot, *table], block
                first += deals
        with_moves = role != _TRIAL  # by which a measurement's repeats are found
        chunks = (
            Chunk(self._request.variant, players, record.seed, [list(block)] * seats, with_moves)
            for players, block in wanted.values()
        )
        for chunk in self._runner.play(chunks):
            games = chunk.games()
            [bot, *_], block = wanted[games[0].deal]
            record.played[f"{role} {block.start}"] = self._summed_up(role, bot, block, games)
            self._journal.save_if_due()
            self._done += len(block)
            self._progress(self._done, self._total)

        played = [[record.played[f"{role} {start}"] for start in own] for own in starts]
        _add(self._forfeits, [f for own in played for one in own for f in one.forfeits])
        most = 2 * (seats - 1) * seats
        return [[taken / most for one in own for taken in one.half_points] for own in played]

    def _summed_up(self, role: str, bot: Entrant, block: range, games: Sequence[Game]) -> Played:
        taken, forfeits = [0] * len(block), dict[str, Forfeits]()
        repeats = Repeats(has_no_chance=False)
        for game in games:
            repeats.add(game)
            seat = -game.rotation % self._seats
            taken[game.deal - block.start] += half_points(game.places, seat)
            for fault in game.faults:
                who, cause = game.bots[fault.seat], str(fault)
                if fault.seat == seat:
                    who = f"{who} {role}"
                if fault.seat == seat and role == _TRIAL:
                    cause = f"with {assigned(bot.params)}: {cause}"
                    if not self._has_warned:
                        self._warn(f"{bot.name} forfeited a game, which counts as a loss, {cause}")
                    self._has_warned = True
                _add(forfeits, [Forfeits(who, 1, cause)])
        return Played(taken, list(forfeits.values()), bool(repeats.seatings()))


def _add(totals: dict[str, Forfeits], more: Sequence[Forfeits]) -> None:
    for one in more:
        total = totals.get(one.who, Forfeits(one.who, 0, one.first))
        totals[one.who] = Forfeits(one.who, total.games + one.games, total.first)


def _estimate(scores: Sequence[float]) -> Estimate:
    summary = summarise(scores)
    return Estimate(summary.score, summary.low, summary.high)


def paired_gain(tuned: Sequence[float], plain: Sequence[float]) -> Estimate:
    """From the difference on each deal, so that the luck of the cards cancels out."""
    summary = summarise((1 + a - b) / 2 for a, b in zip(tuned, plain))
    return Estimate(*(2 * share - 1 for share in (summary.score, summary.low, summary.high)))


def _verdict(gain: Estimate) -> str:
    assert gain.low is not None and gain.high is not None
    return "better" if gain.low > 0 else "worse" if gain.high < 0 else "undecided"
