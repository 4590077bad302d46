"""A row for each person, whether or not they played."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from statistics import fmean
from typing import Literal

from msgspec import Struct, structs

from arena.errors import InputError
from arena.formats.duel import Duel
from arena.formats.round_robin import Gauntlet, RoundRobin
from arena.results.log import Result
from arena.results.people import Matched, entries_of, match, merged, roster_remarks
from arena.results.run import Run
from arena.stats import score
from arena.submissions.people import Person
from arena.submissions.roster import Student
from arena.text import count, listed

Status = Literal["played", "left out", "missing"]
_BEST_FIRST: tuple[Status, ...] = ("played", "left out", "missing")


class Mark(Struct):
    """One person in one run."""

    run: str
    status: Status = "missing"
    cause: str = "no entry"
    score: float = 0.0
    """The share of opponents outplaced, a tie counting half. A forfeited game earns nothing."""
    bot: str = ""
    games: int = 0
    forfeits: int = 0

    def explain(self, sat_out: Sequence[str], faults: Counter[str], retired: str = "") -> None:
        """Set `forfeits` and `cause`, from the variants that it sat out and its faults by kind."""
        self.forfeits = faults.total()
        causes = [f"it does not play {listed(sat_out, 'or')}"] if sat_out else []
        if self.forfeits:
            why = retired or faults.most_common(1)[0][0]
            causes.append(f"forfeited {self.forfeits:,} of {count(self.games, 'game')}: {why}")
        self.cause = "; ".join(causes)


class Grade(Struct):
    id: str
    name: str
    status: Status
    cause: str
    """Why they did not play, or else anything that cost them score."""
    place: int | None
    """Among the people who played."""
    score: float
    """The mean over the runs."""
    runs: list[Mark]


def grade(
    runs: Sequence[Run], roster: Sequence[Student] | None, warn: Callable[[str], None]
) -> list[Grade]:
    """By `roster`; or else by the runs' own rosters; or else for everyone who handed in.

    Raises InputError for a run whose scores cannot be compared.
    """
    roster = roster or merged([run.manifest.roster for run in runs])
    names = _run_names(runs)
    students: dict[str, Student] = {student.id: student for student in roster}
    marks: list[dict[str, Mark]] = []
    for run, name in zip(runs, names):
        _require_finished(run)
        prefix = f"{name}: " * (len(runs) > 1)
        if roster:
            matched = match(roster, entries_of(run.manifest))
            present = [student for student in roster if matched.entries[student.id]]
            for remark in roster_remarks(present, matched):
                warn(prefix + remark)
        else:
            if opponents := _gauntlets_opponents(run):
                warn(f"{prefix}not graded, as the others' opponents: {listed(opponents)}")
            matched = _without_roster(run, opponents, students)
        _require_same_field(run, {entry for own in matched.entries.values() for entry in own})
        of_bot = marks_of(run, name)
        marks.append(
            {
                person: min((of_bot[entry] for entry in own), key=_merit)
                for person, own in matched.entries.items()
                if own
            }
        )
    grades = [
        summed(student, [own.get(student.id, Mark(name)) for own, name in zip(marks, names)])
        for student in students.values()
    ]
    give_places(grades)
    return grades


def _require_finished(run: Run) -> None:
    if not run.standings.finished:
        raise InputError(
            f"{run.path} is not finished, so some have played more of their games than others. "
            f"Let it end, or continue it with `arena run CONFIG --resume --out {run.path}`"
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
    """Where both sides of a gauntlet have people's files, those of the smaller side.

    With no roster, only that tells the organiser's own bots from the class's.
    """
    if run.standings.format != Gauntlet.name:
        return []
    entries = entries_of(run.manifest).keys() & {bot.name for bot in run.manifest.bots}
    outcomes = (analysis.outcome for analysis in run.standings.analysis.values())
    challengers = {bot for outcome in outcomes for bot in outcome.details["challengers"]}
    smaller = min(entries - challengers, entries & challengers, key=len)
    return sorted(smaller)


def _run_names(runs: Sequence[Run]) -> list[str]:
    names = [run.path.resolve().name for run in runs]
    return names if len(set(names)) == len(names) else [str(run.path) for run in runs]


def _without_roster(run: Run, ungraded: Collection[str], students: dict[str, Student]) -> Matched:
    """Each person is known by what stays the same from week to week. Adds to `students`."""
    matched = Matched({}, {})
    for entry, people in entries_of(run.manifest).items():
        if entry in ungraded:
            continue
        for person in people or [Person()]:
            name = person.name or entry
            ids = [value for kind, value in person.ids.items() if kind != "moodle"]
            student = Student(next(iter(ids), entry if len(people) < 2 else name), name)
            students.setdefault(student.id, student)
            matched.entries.setdefault(student.id, []).append(entry)
    return matched


def _merit(mark: Mark) -> tuple[int, float]:
    return _BEST_FIRST.index(mark.status), -mark.score


def marks_of(run: Run, name: str) -> dict[str, Mark]:
    """By entry."""
    manifest = run.manifest
    marks = {bot.name: Mark(name, "played", "", bot=bot.name) for bot in manifest.bots}
    faults: dict[str, Counter[str]] = {bot: Counter() for bot in marks}
    for _, game in run.counted(Result):
        forfeited = {fault.seat: fault.kind for fault in game.faults}
        for seat, bot in enumerate(game.bots):
            marks[bot].games += 1
            if seat in forfeited:
                faults[bot][forfeited[seat]] += 1
            else:
                marks[bot].score += score(game.places, seat)
    for bot, mark in marks.items():
        mark.score /= max(mark.games, 1)
        sat_out = [variant.name for variant in manifest.variants if bot not in variant.bots]
        retired = [v.probe[bot].retired for v in manifest.variants if bot in v.probe]
        mark.explain(sat_out, faults[bot], next(filter(None, retired), ""))
        if not mark.games:
            mark.status, mark.cause = "left out", mark.cause or "it has played no game"
    return marks | {e.bot: Mark(name, "left out", e.cause, bot=e.bot) for e in manifest.left_out}


def summed(student: Student, marks: list[Mark]) -> Grade:
    causes = [f"{mark.run}: " * (len(marks) > 1) + mark.cause for mark in marks if mark.cause]
    mean = round(fmean(mark.score for mark in marks), 6)
    status = min(marks, key=_merit).status
    # Only now, or equal means could differ in their last digit, and so in their place.
    marks = [structs.replace(mark, score=round(mark.score, 6)) for mark in marks]
    return Grade(student.id, student.name, status, "; ".join(causes), None, mean, marks)


def give_places(grades: Sequence[Grade]) -> None:
    """By score, among those who played."""
    played = [grade for grade in grades if grade.status == "played"]
    for grade in played:
        grade.place = 1 + sum(other.score > grade.score for other in played)
