"""Playing each variant of a study, and summing up what happened."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations, cycle, islice, product
from math import ceil, comb

import numpy as np
from msgspec import Struct, structs

from arena.config.catalog import Catalog
from arena.config.plan import entrant_from, named_apart, variant_from
from arena.config.plugins import Entrant, Variant
from arena.errors import InputError, unknown
from arena.lab.estimates import Estimate, Mean, quantile, ratio, score_of, share, total_of
from arena.lab.line_up import LineUp
from arena.lab.study.output import Column, Rung, SkillScore, Study, bin_edges, binned
from arena.reports.commentary import Round, Story, with_new_leaders
from arena.results.log import Game
from arena.results.manifest import Finding
from arena.results.ranges import Floats, chances, laplacian
from arena.results.ratings import PRIOR, bradley_terry
from arena.results.replay import pairing_seed
from arena.stats import ELO_PER_NAT, Z, score
from arena.text import count, keyword

MAX_COLUMNS = 24

# The default is an amount of play, not of time, so that one seed always gives one answer.
_GAMES = 1000
_GAMES_OF_NAMED_BOTS = 300  # they may think for a long time
_SKILL_GAMES = 200
_ROUNDS = 200_000
_LEAST_GAMES = 60
_SIZING_DEALS = 5

_FOOT = 8
"""The steps of the weakest in a ladder, which is hardly better than chance."""
_PRIOR = PRIOR / 25
"""Just enough to keep a sweep finite. A ladder may be far longer than a field of entrants."""


def columns(
    catalog: Catalog, names: Sequence[str], rules: Sequence[str], sweeps: Sequence[str]
) -> list[Variant]:
    """Each variant with each mix of swept values. An option goes to the games that have it."""
    games = [catalog.variant(name) for name in names]
    offered = {option for _, named in games for option in named.game.__struct_fields__}
    axes = [_values(sweep) for sweep in sweeps]
    swept = [_key(axis[0]) for axis in axes]
    for flag, written in [("--rule", r) for r in rules] + [("--sweep", s) for s in sweeps]:
        if "=" not in written:
            raise InputError(f"{flag} {written}: write it as KEY=VALUE")
        if _key(written) not in map(keyword, offered):
            raise InputError(f"{flag}: {unknown('option', written.partition('=')[0], offered)}")
    for key in swept:
        if [*swept, *map(_key, rules)].count(key) > 1:
            raise InputError(f"--sweep: {key.replace('-', '_')} is set twice")

    found: dict[str, Variant] = {}
    for name, named in games:
        own = set(map(keyword, named.game.__struct_fields__))
        fixed = [rule for rule in rules if _key(rule) in own]
        for flags in product(*[axis for axis in axes if _key(axis[0]) in own]):
            label = " ".join([name, *flags])
            variant = variant_from(catalog, name, fixed, flags)
            found[label] = structs.replace(variant, name=label)
            if len(found) > MAX_COLUMNS:
                raise InputError(f"a study compares at most {MAX_COLUMNS} sets of rules at once")
    return list(found.values())


def _key(flag: str) -> str:
    return keyword(flag.partition("=")[0])


def _values(sweep: str) -> list[str]:
    """`a=1,[2,3]` as `a=1` and `a=[2,3]`."""
    key, _, listed = sweep.partition("=")
    values = [value.strip() for value in re.split(r",(?![^\[]*\])", listed)]
    if not all(values):
        raise InputError(f"--sweep {sweep}: list the values to compare, as in face_down=1,2,3")
    return [f"{key.strip()}={value}" for value in values]


def entrants_from(catalog: Catalog, names: Iterable[str]) -> dict[str, Entrant]:
    """The bot for each name or path. Different bots get different names, as the referee needs."""
    bots = {name: entrant_from(catalog, name) for name in names}
    distinct = {(bot.name, bot.hash): bot for bot in bots.values()}
    renamed = dict(zip(distinct, named_apart(list(distinct.values()))))
    return {name: renamed[bot.name, bot.hash] for name, bot in bots.items()}


def count_events(rounds: Iterable[Round]) -> dict[str, int]:
    """How many of a game's rounds had a war, had an upset, and ended with a new leader."""
    wars = upsets = lead_changes = 0
    for played, new_leader in with_new_leaders(rounds):
        wars += played.has_war
        upsets += played.has_upset
        lead_changes += new_leader is not None
    return {"wars": wars, "upsets": upsets, "lead_changes": lead_changes}


class _Tally:
    """The running totals of one variant's games."""

    def __init__(self, seats: int) -> None:
        self.deals = 0
        self.draws = 0
        self.has_flips = self.has_lead = False
        self.points = [Mean() for _ in range(seats)]
        """By seat, over the deals with a game that ended on points."""
        self.lengths: Counter[int] = Counter()
        self.ends: Counter[str] = Counter()
        self.means: defaultdict[str, Mean] = defaultdict(Mean)
        self.seats: list[Counter[float]] = [Counter() for _ in range(seats)]

    def add(self, games: Sequence[Game], stories: Iterable[Story]) -> None:
        """One deal: its game for each seating."""
        totals: Counter[str] = Counter()
        points: defaultdict[int, list[float]] = defaultdict(list)
        for game, story in zip(games, stories):
            self.has_flips |= story.has_flips
            self.has_lead |= story.has_lead
            for seat, scored in enumerate(story.final_points or ()):
                if scored is not None:
                    points[seat].append(scored)
            self.lengths[game.rounds] += 1
            self.ends[game.end] += 1
            self.draws += game.winner is None
            totals.update(count_events(story.rounds()), rounds=game.rounds)
            # The log holds a move only where the seat had two or more to choose from.
            totals["choices"] += sum(map(len, game.moves or ()))
        self.deals += 1
        for seat, all_scored in points.items():
            self.points[seat].add(sum(all_scored) / len(all_scored))
        for name, total in totals.items():
            shared_by = len(self.seats) if name == "choices" else 1
            self.means[name].add(total / len(games) / shared_by)
        for seat, scores in enumerate(self.seats):
            scores[sum(score(game.places, seat) for game in games) / len(games)] += 1


class StudyRequest(Struct, frozen=True):
    """Who is to play and how much, as far as the flags say."""

    bots: Sequence[Entrant]
    best: Entrant | None
    simple: Entrant | None
    deals: int | None
    skill_deals: int | None
    rungs: int
    rules: Sequence[str]
    """The `KEY=VALUE` flags, which no column's name shows."""


class _Measurer:
    """Measures one variant: `plan` its deals, `play` them, and then read its `findings`."""

    def __init__(self, line_up: LineUp, request: StudyRequest) -> None:
        self.line_up, self.request, rules = line_up, request, line_up.variant.rules
        self.for_points = line_up.variant.rank_by == "points"
        self.tally = _Tally(rules.seats)
        self.matches: dict[str, SkillScore] = {}
        self.ladder: list[Rung] = []
        self.passed_over: list[str] = []
        self.named = list(filter(line_up.admits, request.bots)) if rules.has_choices else []
        if len(self.named) > rules.seats:
            raise InputError(
                f"--bots names {len(self.named)} bots that play {line_up.variant.name}, "
                f"which has {rules.seats} seats"
            )
        self.bots = list(islice(cycle(self.named or [line_up.random]), rules.seats))

    def plan(self) -> int:
        """Choose the deals and the matches, and say how many deals that is in all."""
        line_up, request, rules = self.line_up, self.request, self.line_up.variant.rules
        self.deals = request.deals or self._default_deals()
        usual = min(self.deals, _SKILL_GAMES // rules.seats)
        self.skill_deals = usual if request.skill_deals is None else request.skill_deals
        self.rungs = request.rungs if self.skill_deals and request.rungs > 1 else 0
        self.rung_deals = 0
        """For each match of the ladder."""
        if self.rungs and rules.has_choices and rules.has_sample:
            each = self.skill_deals
            if not (request.deals or request.skill_deals):  # fewer where games are long
                each = min(each, max(self.deals // 10, _LEAST_GAMES // rules.seats))
            self.rung_deals = each if self.for_points else ceil(each / (self.rungs - 1))
        self.best, self.rivals = None, {}
        if rules.has_choices and self.skill_deals:
            self.best = self._if_admitted(request.best) or line_up.strongest(
                self.named, _SIZING_DEALS + self.deals + 2 * self.skill_deals
            )
        if self.best is not None:
            if self.best.name == "mcts" and request.skill_deals is None:  # it is slow
                self.skill_deals = ceil(self.skill_deals / 4)
            self.rivals["random"] = line_up.random
            if simple := self._if_admitted(request.simple) or line_up.simplest():
                self.rivals["simple"] = simple
        line_up.forfeits.clear()  # those of the sizing deals and qualifiers are in no figure
        ladder_deals = self.rung_deals * (self.rungs if self.for_points else comb(self.rungs, 2))
        return self.deals + self.skill_deals * len(self.rivals) + ladder_deals

    def _if_admitted(self, bot: Entrant | None) -> Entrant | None:
        if bot is None or self.line_up.admits(bot):
            return bot
        self.passed_over.append(bot.name)
        return None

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
            seed = pairing_seed(line_up.seed, games[0].bots)
            self.tally.add(games, (Story(line_up.variant.rules, seed, g) for g in games))
            tick()
        if best := self.best:
            pairs = [(best, rival) for rival in self.rivals.values()]
            scores = line_up.scores(pairs, self.skill_deals, tick=tick)
            for (role, rival), found in zip(self.rivals.items(), scores):
                self.matches[role] = SkillScore(best.name, rival.name, self.skill_deals, found)
        if self.rung_deals:
            play_ladder = _ladder_in_points if self.for_points else _ladder_in_elo
            self.ladder = play_ladder(line_up, self.rungs, self.rung_deals, tick)
        elif not line_up.variant.rules.has_choices:  # every bot would play the very same games
            self.ladder = [Rung(_FOOT << n, Estimate(0, 0, 0)) for n in range(self.rungs)]

    def findings(self, edges: Sequence[int], ends: Sequence[str], first: "_Measurer") -> Column:
        tally, variant = self.tally, self.line_up.variant
        games, rounds = tally.lengths.total(), tally.means["rounds"]
        has_choices, upsets = variant.rules.has_choices, tally.means["upsets"].estimate()
        points = list(map(_points, tally.points))
        is_alike = variant.rank_by == first.line_up.variant.rank_by
        compared = self is not first and is_alike and self.ladder and first.ladder
        return Column(
            name=variant.name,
            game=variant.game,
            rules=variant.options,
            rank_by=variant.rank_by,
            bots=[bot.name for bot in self.bots] if has_choices else [],
            deals=tally.deals,
            games=games,
            rounds_median=quantile(tally.lengths, 0.5, tally.deals),
            rounds_mean=rounds.estimate(),
            rounds_p95=quantile(tally.lengths, 0.95, tally.deals),
            rounds_ratio=None if self is first else ratio(rounds, first.tally.means["rounds"]),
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
            ladder=self.ladder,
            skill=self.ladder[-1].rating if self.ladder else None,
            skill_difference=difference(self.ladder, first.ladder) if compared else None,
            forfeits=dict(self.line_up.forfeits),
        )

    def notes(self) -> list[str]:
        line_up, rules, notes = self.line_up, self.line_up.variant.rules, []
        if rules.has_choices and self.request.bots and not self.named:
            notes.append("none of --bots plays it, so random does.")
        for bot in dict.fromkeys(self.passed_over):
            notes.append(f"{bot} does not play it, and was left out.")
        if self.rungs and not self.ladder:
            notes.append("its rules have no sample(), so mcts cannot rate its skill.")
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


def _ladder_bots(line_up: LineUp, rungs: int) -> list[Entrant]:
    """`mcts` at doubling strengths."""
    listing = line_up.catalog.bot("mcts")
    bots = [listing.enter(f"mcts-{_FOOT << n}", {"steps": _FOOT << n}) for n in range(rungs)]
    for bot in bots:  # it is known to play, and its probes would cost as much as a small ladder
        line_up.runner.set_probe_result(bot, line_up.variant, Finding())
    return bots


def _ladder_in_points(
    line_up: LineUp, rungs: int, deals: int, tick: Callable[[], None]
) -> list[Rung]:
    """Each rung's points in so many `deals` against the weakest, less the weakest's own."""
    bots = _ladder_bots(line_up, rungs)
    rival = structs.replace(bots[0], name="mcts")
    pairs = [(bot, rival) for bot in reversed(bots)]  # the slowest first, for the workers
    foot, *others = reversed(line_up.scores(pairs, deals, tick=tick))
    leads = [Estimate(0, 0, 0), *(total_of([(1, own), (-1, foot)]) for own in others)]
    return [Rung(_FOOT << n, lead) for n, lead in enumerate(leads)]


def _ladder_in_elo(line_up: LineUp, rungs: int, deals: int, tick: Callable[[], None]) -> list[Rung]:
    """Rate the rungs, with so many `deals` between each two."""
    bots = _ladder_bots(line_up, rungs)
    points, games = np.zeros((rungs, rungs)), deals * line_up.variant.rules.seats
    pairs = list(combinations(reversed(range(rungs)), 2))  # the slowest first, for the workers
    scores = line_up.scores([(bots[high], bots[low]) for high, low in pairs], deals, tick=tick)
    for (high, low), won in zip(pairs, scores):
        points[high, low], points[low, high] = won.value * games, (1 - won.value) * games
    return rate(points)


def rate(points: Floats) -> list[Rung]:
    """The rungs, from what each took from each. The ranges take every game as a coin."""
    strength = bradley_terry(points, _PRIOR)
    expected, each = chances(strength), np.eye(len(points))
    precision = laplacian((points + points.T) * expected * expected.T) + _PRIOR * each
    leads = each - each[0]
    margins = Z * np.sqrt((leads @ np.linalg.solve(precision, leads.T)).diagonal())
    figures = ELO_PER_NAT * np.column_stack([leads @ strength, margins])
    return [Rung(_FOOT << n, _around(*figure)) for n, figure in enumerate(figures.tolist())]


def difference(ladder: Sequence[Rung], other: Sequence[Rung]) -> Estimate:
    """How much higher the top of one ladder is than that of another."""
    top, other_top = ladder[-1].rating, other[-1].rating
    lead = total_of([(1, top), (-1, other_top)])
    is_whole = isinstance(top.value - other_top.value, int)  # as Elo is
    return Estimate(*map(round, structs.astuple(lead))) if is_whole else lead


def _around(elo: float, margin: float) -> Estimate:
    return Estimate(round(elo), round(elo - margin), round(elo + margin))


def _points(mean: Mean) -> Estimate | None:
    """A mean of points. They may be negative, so their interval is not on the log scale."""
    if mean.deals < 2:
        return Estimate(mean.value, None, None) if mean.deals else None
    return Estimate(mean.value, mean.value - mean.margin(), mean.value + mean.margin())


def run_study(
    line_ups: Sequence[LineUp], request: StudyRequest, progress: Callable[[int, int], None]
) -> Study:
    """Play each variant, and sum them up on common scales."""
    for bot in filter(None, [*request.bots, request.best, request.simple]):
        if not any(line_up.admits(bot) for line_up in line_ups):
            names = " or ".join(line_up.variant.name for line_up in line_ups)
            raise InputError(f"{bot.name} does not play {names}")
    columns = [_Measurer(line_up, request) for line_up in line_ups]
    done, total = 0, sum(column.plan() for column in columns)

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
        [column.findings(edges, ends, columns[0]) for column in columns],
        [note for column in columns for note in column.notes()],
    )
