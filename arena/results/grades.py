"""Grades: a row for each person over one run or several, whether or not they played."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import product
from statistics import fmean
from typing import Literal

from msgspec import Struct, structs

from arena.errors import InputError, Warn
from arena.formats.duel import Duel
from arena.formats.round_robin import Gauntlet, RoundRobin
from arena.results.log import Result
from arena.results.milestones import VERDICTS, earned, excuse_in, spoilt_remarks
from arena.results.run import Run
from arena.stats import score
from arena.submissions.files import NOT_IN_WASM
from arena.submissions.people import (
    MOODLE,
    Person,
    look_the_same,
    merge_into,
    person_ids,
    roster_remarks,
    same_by_id,
)
from arena.submissions.roster import item_in
from arena.text import count, for_shell, listed, some_of

Status = Literal["played", "left out", "unsettled", "missing"]
_BEST_FIRST: tuple[Status, ...] = ("played", "left out", "unsettled", "missing")
DEFAULT_POINTS = 100.0


class Mark(Struct):
    """One person in one run."""

    run: str
    status: Status = "missing"
    cause: str = "no entry"
    score: float = 0.0
    """The share of opponents outplaced, a tie counting half. A forfeited game earns nothing.
    Where a variant is ranked by points, the share of the best bot's."""
    bot: str = ""
    games: int = 0
    forfeits: int = 0
    team: str = ""
    late: bool = False
    met: list[str] = []
    """The milestones that the bot met."""
    points: float = 0.0
    """What those earn."""
    by_points: bool = False
    """Whether any variant's part of `score` goes by points."""

    def explain(self, sat_out: Sequence[str], faults: Counter[str], retired: str = "") -> None:
        """Set `forfeits` and `cause`, from the variants that it sat out and its faults by kind."""
        self.forfeits = faults.total()
        causes = [f"it does not play {listed(sat_out, 'or')}"] if sat_out else []
        if self.forfeits:
            why = retired or faults.most_common(1)[0][0]
            causes.append(f"forfeited {self.forfeits:,} of {count(self.games, 'game')}: {why}")
        self.cause = "; ".join(causes)


class Grade(Struct):
    """One row of the grade sheet."""

    id: str
    name: str
    status: Status
    cause: str
    """Why they did not play, or else anything that cost them score."""
    place: int | None
    """Among those who played. A team takes one place."""
    score: float | None
    """The mean over the runs. None where it depends on the pairings."""
    runs: list[Mark]
    points: float | None = None
    """The mark for the gradebook. None while an entry that could be theirs is unsettled."""
    out_of: float = 0.0


def grade(
    runs: Sequence[Run],
    roster: Sequence[Person] | None,
    warn: Warn,
    points: float | None = None,
    item: str = "",
) -> tuple[list[Grade], list[Person]]:
    """Grade the people on `roster`, or else on the runs' own rosters, or else all who handed in.

    Raises InputError if marks would rest on scores that cannot be compared.
    """
    everyone = list(roster or ())
    on_own_roster = [[] if roster else _enrol(everyone, run) for run in runs]
    authors = _Authors()
    names = _run_names(runs)
    milestones = [sum(each.points for each in run.manifest.milestones) for run in runs]
    marks, ranked = [], True
    for run, name, indexes, most in zip(runs, names, on_own_roster, milestones):

        def remark(message: str, name: str = name) -> None:
            warn(f"{name}: " * (len(runs) > 1) + message)

        _require_finished(run)
        if indexes:  # names and teams may have changed since, so that week's roster decides
            found = _by_roster(run, name, dict(zip(indexes, run.manifest.roster)), remark)
        elif everyone:
            found = _by_roster(run, name, dict(enumerate(_as_then(everyone, run, remark))), remark)
        else:
            found = authors.marks(run, name, remark)
        marks.append(found[0])
        try:
            _require_same_field(run, found[1])
        except InputError:
            if points or not most:
                raise
            ranked = False
    everyone = everyone or authors.people()
    sheet = grade_sheet(
        everyone, names, marks, milestones=milestones, points=points, item=item, ranked=ranked
    )
    return sheet, everyone


def grade_sheet(
    everyone: Sequence[Person],
    names: Sequence[str],
    marks: Sequence[Mapping[int, Mark]],
    *,
    milestones: Sequence[float] = (),
    points: float | None = None,
    item: str = "",
    ranked: bool = True,
) -> list[Grade]:
    """Sum up each student's marks in the runs of these `names`, and place those who played.

    `milestones` has the most that each run's milestones can earn. The mean score earns up to
    `points` more; by default, with no milestones, those of the gradebook's `item`, or else 100.
    Without `ranked`, scores cannot be compared, so there are none.
    """
    if points is None and any(milestones) and not all(milestones):
        without = [name for name, most in zip(names, milestones) if not most]
        raise InputError(
            f"there are no milestones in {listed(without)}, so nothing says what is earned there. "
            "Grade each by itself, or give the points that the mean score earns"
        )
    if points is None:
        points = 0 if any(milestones) else existing_item(everyone, item)[1] or DEFAULT_POINTS
    grades = [
        _summed(person, [own.get(index, Mark(name)) for own, name in zip(marks, names)], points)
        for index, person in enumerate(everyone)
        if not person.role
    ]
    played = [grade for grade in grades if grade.status == "played"]
    # Those who had the same bot in every run are one team.
    scores = {tuple(mark.bot for mark in one.runs): one.score or 0 for one in played}.values()
    for grade in grades:
        grade.out_of = sum(milestones) + points
        if not ranked:
            grade.score = None
        elif grade.status == "played":
            grade.place = 1 + sum(score > (grade.score or 0) for score in scores)
    return grades


def existing_item(people: Sequence[Person], item: str) -> tuple[str, float]:
    """The whole heading of the gradebook's column of that name, and its points, if it has one."""
    items = {heading: most for person in people for heading, most in person.items.items()}
    found = [
        heading
        for heading in items
        if item == heading or (item_in(heading) or [""])[0].casefold() == item.casefold()
    ]
    if len(found) > 1:
        raise InputError(f"the gradebook has {listed(found)}; name the item by its whole heading")
    return (found[0], items[found[0]]) if found else ("", 0)


def _enrol(everyone: list[Person], run: Run) -> list[int]:
    """Add a run's roster to `everyone`, and return the index that each of its people has there."""
    known = len(everyone)
    indexes = merge_into(everyone, run.manifest.roster, by_name=False)
    gone = [everyone[index] for index in sorted(set(range(known)).difference(indexes))]
    for old, new in product(gone, everyone[known:]):
        if look_the_same(old, new):
            raise InputError(
                f"{new.name} has the id {new.id} on the roster of {run.path}, and {old.id} on an "
                "earlier one, so they could be one person or two. Give the class list to grade "
                "by, with --roster FILE"
            )
    return indexes


def _as_then(roster: Sequence[Person], run: Run, warn: Warn) -> list[Person]:
    """Another roster, with the teams of the run's own, and the entries that it settled."""
    then = [structs.replace(person, entries=()) for person in roster]
    indexes = merge_into(then, run.manifest.roster)
    was = dict(zip(indexes, run.manifest.roster))
    has_teams = any(person.team for person in run.manifest.roster)
    settled_anew = {entry for person in roster for entry in person.entries}
    found = []
    for index, person in enumerate(roster):
        old = was.get(index, Person())
        kept = (entry for entry in old.entries if old.team or entry not in settled_anew)
        person = structs.replace(person, entries=(*person.entries, *kept))
        found.append(structs.replace(person, team=old.team, groups=()) if has_teams else person)
    if moved := [now.name for now, one in zip(roster, found) if now.team not in ("", one.team)]:
        warn(
            f"the teams are those that played, and not the roster's, for {some_of(moved)}. To give "
            "someone another team's entry, type its name in their row, in a column headed `entry`"
        )
    return found


def _by_roster(
    run: Run, name: str, roster: Mapping[int, Person], warn: Warn
) -> tuple[dict[int, Mark], set[str]]:
    """The marks of a roster's people, by their index, and the entries that those rest on."""
    matched = run.manifest.matched(list(roster.values()))
    students = {index: person for index, person in roster.items() if not person.role}
    entries = {i: own for i, person in students.items() if (own := matched.entries[person.id])}
    marks = marks_of(run, name, entries)
    for mark in marks.values():
        mark.team = matched.teams.get(mark.bot, "")
    teams = {person.id: person.team or person.id for person in roster.values()}
    open_for = {teams[id]: entry for entry, ids in matched.strangers.items() for id in ids}
    for index, person in students.items():
        if index not in marks and (entry := open_for.get(teams[person.id])):
            marks[index] = Mark(name, "unsettled", f"{entry} could be theirs", team=person.team)
        marks.setdefault(index, Mark(name, team=person.team))
    for remark in roster_remarks(list(roster.values()), matched, is_news=False):
        warn(remark)
    return marks, {entry for own in entries.values() for entry in own}


class _Authors:
    """Whoever handed something in, where there is no roster. They are known again by their ids."""

    def __init__(self) -> None:
        self._people: dict[int, Person] = {}
        self._ids: dict[int, list[str]] = {}

    def marks(self, run: Run, name: str, warn: Warn) -> tuple[dict[int, Mark], set[str]]:
        """Like `_by_roster`."""
        if opponents := _gauntlets_opponents(run):
            warn(f"not graded, as the others' opponents: {listed(opponents)}")
        people: dict[str, Person] = {}
        ids, entries = {}, defaultdict(list)
        for entry, owners in run.manifest.entries.items():
            for owner in () if entry in opponents else owners or [Person()]:
                lasting = (id for kind, id in owner.ids.items() if kind != MOODLE)
                id = next(lasting, entry if len(owners) < 2 else owner.name or entry)
                people.setdefault(id, Person(id, owner.name or entry))
                ids[id] = person_ids(owner) or run.manifest.ids.get(entry, [])
                entries[id].append(entry)
        indexes = same_by_id(ids, self._ids)
        for id, person in people.items():
            index = indexes.setdefault(id, len(self._people))
            self._people[index] = person
            self._ids[index] = [*ids[id], *self._ids.get(index, ())]
        marks = marks_of(run, name, {indexes[id]: own for id, own in entries.items()})
        return marks, {entry for own in entries.values() for entry in own}

    def people(self) -> list[Person]:
        """Files of one name, in two folders and in different weeks, go by their paths."""
        times = Counter(person.id for person in self._people.values())
        found = []
        for person, ids in zip(self._people.values(), self._ids.values()):
            paths = [id.removeprefix("path:") for id in ids if id.startswith("path:")]
            found.append(Person(paths[0], paths[0]) if paths and times[person.id] > 1 else person)
        return found


def _require_finished(run: Run) -> None:
    is_judged = not run.manifest.milestones or (run.path / VERDICTS).exists()
    if not (run.standings.finished and is_judged):
        raise InputError(
            f"{run.path} is not finished, so some have played more of their games than others. "
            "Let it end, or continue it with `arena run CONFIG --resume --out "
            f"{for_shell(run.path)}` in release {run.manifest.arena_version}"
        )


def _require_same_field(run: Run, graded: Collection[str]) -> None:
    """Scores can be compared only if all who are graded met each opponent equally often."""
    format = run.standings.format
    advice = "To give grades, play the same bots with `format: round-robin`"
    if format == Duel.name:
        raise InputError(
            f"{run.path} cannot be graded: a duel stops when one bot is well ahead, which "
            f"flatters its score. {advice}"
        )
    if format == RoundRobin.name:  # even a sample of large tables, which is the fairest there is
        return
    for variant in run.manifest.variants:
        crosstable = run.standings.analysis[variant.name].crosstable
        # Where results choose the pairings, the opponents of even one entrant are no fixed field.
        bots = [bot for bot in variant.bots if bot in graded or run.manifest.adaptive]
        for opponent, met in crosstable.items():
            games = {bot: met[bot].games if bot in met else 0 for bot in bots if bot != opponent}
            if len(set(games.values())) > 1:
                most, least = max(games, key=games.__getitem__), min(games, key=games.__getitem__)
                raise InputError(
                    f"{run.path} cannot be graded: under `format: {format}`, a score depends on "
                    f"whom a bot was paired with. In {variant.name}, {most} played "
                    f"{count(games[most], 'game')} against {opponent}, and {least} played "
                    f"{games[least] or 'none'}. {advice}"
                )


def _gauntlets_opponents(run: Run) -> list[str]:
    """Where both sides of a gauntlet have people's files, those that its `field` names."""
    if run.standings.format != Gauntlet.name:
        return []
    entries = run.manifest.entries.keys() & {bot.name for bot in run.manifest.bots}
    outcomes = (analysis.outcome for analysis in run.standings.analysis.values())
    challengers = {bot for outcome in outcomes for bot in outcome.details["challengers"]}
    if not (entries - challengers and entries & challengers):
        return []
    if not run.manifest.config.format.get("field"):
        raise InputError(
            f"{run.path} has people's bots on both sides of its gauntlet, and nothing says which "
            "side is the class. Give the class list with --roster FILE"
        )
    return sorted(entries - challengers)


def _run_names(runs: Sequence[Run]) -> list[str]:
    names = [run.path.resolve().name for run in runs]
    return names if len(set(names)) == len(names) else [str(run.path) for run in runs]


def _merit(mark: Mark) -> tuple[int, float, float]:
    return _BEST_FIRST.index(mark.status), -mark.points, -mark.score


def _shares_of_points(run: Run) -> dict[str, dict[str, float]]:
    """For each variant that is ranked by points, each bot's mean as a share of the best.

    Shares are counted from 0, or from the worst mean if that is less.
    """
    shares = {}
    for variant in run.manifest.variants:
        rows = run.standings.variants[variant.name] if variant.rank_by == "points" else []
        if means := {r.bot: r.merit.value for r in rows if r.games and r.rank_by == "points"}:
            least = min(0, *means.values())
            span = max(means.values()) - least or 1
            shares[variant.name] = {bot: (mean - least) / span for bot, mean in means.items()}
    return shares


def marks_of(run: Run, name: str, entries: Mapping[int, Sequence[str]]) -> dict[int, Mark]:
    """Each person's best mark, by their index in `entries`. The sheet calls the run `name`."""
    manifest = run.manifest
    shares = _shares_of_points(run)
    marks = {
        bot.name: Mark(name, "played", "", bot=bot.name, by_points=bool(shares))
        for bot in manifest.bots
    }
    faults: dict[str, Counter[str]] = {bot: Counter() for bot in marks}
    lacking: dict[str, str] = {}
    for _, game in run.counted(Result):
        forfeited = {fault.seat: fault.kind for fault in game.faults}
        lacking |= {game.bots[f.seat]: str(f) for f in game.faults if NOT_IN_WASM in f.message}
        for seat, bot in enumerate(game.bots):
            marks[bot].games += 1
            if seat in forfeited:
                faults[bot][forfeited[seat]] += 1
            if game.variant in shares:
                marks[bot].score += shares[game.variant][bot]
            elif seat not in forfeited:
                marks[bot].score += score(game.places, seat)
    graded = {entry for own in entries.values() for entry in own}
    usual_games = {
        variant: max((row.games for row in rows if row.bot in graded), default=0)
        for variant, rows in run.standings.variants.items()
    }
    for bot, mark in marks.items():
        sat_out = [variant.name for variant in manifest.variants if bot not in variant.bots]
        # A variant that it sat out counts as forfeited, or playing only its best would pay.
        mark.score /= max(mark.games + sum(usual_games[variant] for variant in sat_out), 1)
        retired = [v.probe[bot].retired for v in manifest.variants if bot in v.probe]
        mark.explain(sat_out, faults[bot], next(filter(None, retired), ""))
        if not mark.games:
            mark.status, mark.cause = "left out", mark.cause or "it has played no game"
        elif bot in lacking and manifest.isolation == "wasm":
            mark.status, mark.cause = "unsettled", lacking[bot]
    for out in manifest.left_out:
        status: Status = "unsettled" if out.is_excused else "left out"
        marks[out.bot] = Mark(name, status, out.cause, bot=out.bot)
    for bot in graded:
        verdicts = run.milestones.get(bot, [])
        if not all(verdict.is_settled for verdict in verdicts):
            causes = spoilt_remarks(manifest.milestones, run.milestones)
            raise InputError(f"{run.path} cannot be graded: {'; '.join(causes)}")
        marks[bot].met = [verdict.milestone for verdict in verdicts if verdict.is_met]
        marks[bot].points = earned(verdicts)
        if excuse := excuse_in(verdicts):
            marks[bot].status, marks[bot].cause = "unsettled", excuse
        marks[bot].late = any(person.late for person in manifest.people.get(bot, ()))
    return {index: min((marks[e] for e in own), key=_merit) for index, own in entries.items()}


def _summed(person: Person, marks: list[Mark], for_score: float) -> Grade:
    """A person's grade from their mark in each run, as yet without a place."""
    causes = [f"{mark.run}: " * (len(marks) > 1) + mark.cause for mark in marks if mark.cause]
    mean = round(fmean(mark.score for mark in marks), 6)
    status = min(marks, key=_merit).status
    # Only now, or equal means could differ in their last digit, and so in their place.
    marks = [structs.replace(mark, score=round(mark.score, 6)) for mark in marks]
    grade = Grade(person.id, person.name, status, "; ".join(causes), None, mean, marks)
    if all(mark.status != "unsettled" for mark in marks):
        grade.points = round(sum(mark.points for mark in marks) + for_score * mean, 2)
    return grade
