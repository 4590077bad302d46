"""Play each variant, and sum up what happened."""

from collections.abc import Callable, Sequence
from itertools import cycle, islice

from msgspec import Struct

from arena.errors import InputError
from arena.plugins.entrant import Entrant
from arena.ratings.estimates import Estimate, Mean, quantile, ratio, score_of, share
from arena.ratings.head_to_head import Z
from arena.ratings.student import student
from arena.reports.commentary import Story
from arena.reports.study.findings import Findings, SkillScore, Study
from arena.reports.study.histogram import bin_edges, binned
from arena.text import count
from arena.tools.line_up import LineUp
from arena.tools.study.counts import Counts

# The default is an amount of play, not of time, so that one seed always gives one answer.
_GAMES = 1000
_GAMES_OF_NAMED_BOTS = 300  # they may think for a long time
_SKILL_GAMES = 200
_ROUNDS = 200_000
_LEAST_GAMES = 60
_SIZING_DEALS = 5


class Request(Struct, frozen=True):
    bots: Sequence[Entrant] = ()
    best: Entrant | None = None
    simple: Entrant | None = None
    deals: int | None = None
    skill_deals: int | None = None
    rules: Sequence[str] = ()
    """The `KEY=VALUE` flags, which no column's name shows."""


class _Column:
    """A variant with its players and its number of deals settled."""

    def __init__(self, line_up: LineUp, request: Request) -> None:
        self.line_up, rules = line_up, line_up.variant.rules
        self.tally = Counts(rules.seats)
        self.matches: dict[str, SkillScore] = {}
        self.named = list(filter(line_up.admits, request.bots)) if rules.has_choices else []
        if len(self.named) > rules.seats:
            raise InputError(
                f"--bots names {len(self.named)} bots that play {line_up.variant.name}, "
                f"which has {rules.seats} seats"
            )
        self.bots = list(islice(cycle(self.named or [line_up.random]), rules.seats))

    def plan(self, request: Request) -> int:
        """Choose the deals and the matches, and say how many deals that is in all."""
        line_up, rules = self.line_up, self.line_up.variant.rules
        self.deals = request.deals or self._default_deals()
        self.skill_deals = request.skill_deals
        if self.skill_deals is None:
            self.skill_deals = min(self.deals, _SKILL_GAMES // rules.seats)
        self.best, self.rivals = None, {}
        if rules.has_choices and self.skill_deals:
            self.best = self._if_admitted(request.best) or line_up.strongest(
                self.named, _SIZING_DEALS + self.deals + self.skill_deals
            )
        if self.best is not None:
            self.rivals["random"] = line_up.random
            if simple := self._if_admitted(request.simple) or line_up.simplest():
                self.rivals["simple"] = simple
        line_up.forfeits.clear()  # those of the sizing deals and qualifiers are in no figure
        return self.deals + self.skill_deals * len(self.rivals)

    def _if_admitted(self, bot: Entrant | None) -> Entrant | None:
        return bot if bot is not None and self.line_up.admits(bot) else None

    def _default_deals(self) -> int:
        """Fewer where games are long. The deals that tell how long are not used again."""
        played = list(self.line_up.play(self.bots, range(_SIZING_DEALS)))
        lengths = [game.rounds for games in played for game in games]
        affordable = max(_ROUNDS * len(lengths) // sum(lengths), _LEAST_GAMES)
        games = min(affordable, _GAMES_OF_NAMED_BOTS if self.named else _GAMES)
        return -(-games // (10 * len(played[0]))) * 10

    def play(self, tick: Callable[[], None]) -> None:
        line_up = self.line_up
        for games in line_up.play(self.bots, range(_SIZING_DEALS, _SIZING_DEALS + self.deals)):
            self.tally.add(games, (Story(line_up.variant.rules, line_up.seed, g) for g in games))
            tick()
        for role, rival in self.rivals.items():
            assert self.best is not None and self.skill_deals
            score = line_up.match(self.best, rival, range(self.skill_deals), tick)
            self.matches[role] = SkillScore(self.best.name, rival.name, self.skill_deals, score)

    def findings(self, edges: Sequence[int], ends: Sequence[str], first: Mean) -> Findings:
        tally, variant = self.tally, self.line_up.variant
        games, rounds = tally.lengths.total(), tally.means["rounds"]
        has_choices, upsets = variant.rules.has_choices, tally.means["upsets"].estimate()
        points = list(map(_points, tally.points))
        return Findings(
            name=variant.name,
            game=variant.game,
            rules=variant.options,
            bots=[bot.name for bot in self.bots] if has_choices else [],
            deals=tally.deals,
            games=games,
            rounds_median=quantile(tally.lengths, 0.5, tally.deals),
            rounds_mean=rounds.estimate(),
            rounds_p95=quantile(tally.lengths, 0.95, tally.deals),
            rounds_ratio=None if rounds is first else ratio(rounds, first),
            histogram=binned(tally.lengths, edges),
            ends={end: share(tally.ends[end] / games, tally.deals) for end in ends},
            draws=share(tally.draws / games, tally.deals),
            wars=tally.means["wars"].estimate() if tally.has_flips else None,
            upsets=upsets if tally.has_flips or upsets.value else None,
            lead_changes=tally.means["lead_changes"].estimate() if tally.has_lead else None,
            choices=tally.means["choices"].estimate() if has_choices else Estimate(0, 0, 0),
            seat_scores=list(map(score_of, tally.seats)),
            seat_points=points if any(points) else [],
            best_vs_random=self.matches.get("random"),
            best_vs_simple=self.matches.get("simple"),
            forfeits=dict(self.line_up.forfeits),
        )

    def notes(self, request: Request) -> list[str]:
        line_up, rules, notes = self.line_up, self.line_up.variant.rules, []
        if rules.has_choices and request.bots and not self.named:
            notes.append("none of --bots plays it, so random does.")
        if stopped := self.tally.ends["round_limit"]:
            notes.append(
                f"the limit of {count(rules.max_rounds, 'round')} stopped "
                f"{count(stopped, 'game')}, counted at that length."
            )
        for bot, times in line_up.forfeits.items():
            notes.append(
                f"{bot} forfeited {count(times, 'time')}, which skews the figures "
                f"({line_up.first_fault[bot]})."
            )
        if rules.has_choices and self.skill_deals and self.best is None:
            notes.append("to measure skill, name a bot that plays it with --best.")
        return [f"{line_up.variant.name}: {note}" for note in notes]


def _points(mean: Mean) -> Estimate | None:
    """Points may be negative, so their interval is not on the log scale."""
    if mean.deals < 2:
        return Estimate(mean.value, None, None) if mean.deals else None
    margin = student(Z, mean.deals - 1) * mean.variance**0.5
    return Estimate(mean.value, mean.value - margin, mean.value + margin)


def run_study(
    line_ups: Sequence[LineUp], request: Request, progress: Callable[[int, int], None]
) -> Study:
    for bot in filter(None, [*request.bots, request.best, request.simple]):
        if not any(line_up.admits(bot) for line_up in line_ups):
            names = " or ".join(line_up.variant.name for line_up in line_ups)
            raise InputError(f"{bot.name} does not play {names}")
    columns = [_Column(line_up, request) for line_up in line_ups]
    done, total = 0, sum(column.plan(request) for column in columns)

    def tick() -> None:
        nonlocal done
        done += 1
        progress(done, total)

    for column in columns:
        column.play(tick)
    tallies = [column.tally for column in columns]
    edges = bin_edges(min(min(t.lengths) for t in tallies), max(max(t.lengths) for t in tallies))
    edges[-1] = min(edges[-1], 1 + max(line_up.variant.rules.max_rounds for line_up in line_ups))
    ends = sorted({end for tally in tallies for end in tally.ends})
    return Study(
        line_ups[0].seed,
        list(request.rules),
        [column.findings(edges, ends, tallies[0].means["rounds"]) for column in columns],
        [note for column in columns for note in column.notes(request)],
    )
