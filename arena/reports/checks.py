"""What `arena check` prints."""

from collections.abc import Sequence

from msgspec import Struct

from arena.reports.tables import Cell, Style, Table, render
from arena.runs.lines import Fault
from arena.text import duration, quoted, shorten

_HEADERS = (
    "Bot",
    "Variant",
    "Result",
    "Faults",
    "v random",
    "A move",
    "Slowest",
    "Repeats",
    "Leaks",
)
_ANSWERS = {True: "yes", False: "no", None: ""}
_MOST_LINES = 10


class VariantCheck(Struct):
    variant: str
    games: int = 0
    score: float | None = None
    """Against `random`, a draw counting half."""
    move_seconds: float = 0.0
    slowest_move_seconds: float = 0.0
    faults: list[Fault] = []
    repeats: bool | None = None
    """Whether one seed gives the same moves twice; None if it could not be tried."""
    leaks: bool | None = None
    """Whether its moves depend on the games that it played before."""
    one_by_one: str = ""
    by_the_clock: bool = False
    """Whether it searches until its time is up, so that its games need not repeat."""
    asks_the_time: bool = False


class BotCheck(Struct):
    bot: str
    source: str
    passed: bool = False
    problems: list[str] = []
    variants: list[VariantCheck] = []
    output: str = ""
    """The first of what it printed."""


def _printed(check: BotCheck) -> list[str]:
    """What came before the first fault of each kind, or else the first of its output."""
    faults = [fault for variant in check.variants for fault in variant.faults if fault.output]
    notes = []
    for fault in {(f.kind, f.where): f for f in faults[::-1]}.values():
        place = f"at {fault.where}" if fault.where else f"({fault.kind})"
        lines = quoted(fault.output)
        notes += [f"The end of what it printed in the first game that it forfeited {place}:"]
        notes += ["| ..."] * (len(lines) > _MOST_LINES) + lines[-_MOST_LINES:]
    if check.output and not notes:
        lines = [shorten(line, 100) for line in quoted(check.output)]
        notes = ["It printed:", *lines[:_MOST_LINES]] + ["| ..."] * (len(lines) > _MOST_LINES)
    return notes


def render_checks(checks: Sequence[BotCheck], style: Style) -> str:
    rows: list[list[Cell]] = []
    notes = []
    for check in checks:
        verdict = "pass" if check.passed else "FAIL"
        if not check.variants:
            rows.append([check.bot, None, verdict, *[None] * 6])
        for v in check.variants:
            times = duration(v.move_seconds), duration(v.slowest_move_seconds)
            figures = f"{len(v.faults)}/{v.games}", f"{v.score or 0:.0%}", *times
            rows.append(
                [check.bot, v.variant, verdict, *figures, *map(_ANSWERS.get, (v.repeats, v.leaks))]
            )
        notes += [f"{check.bot}: {problem}" for problem in check.problems]
        if why := next((v.one_by_one for v in check.variants if v.one_by_one and v.repeats), ""):
            notes.append(f"{check.bot} gets its games one by one, which is slower: {why}")
        if any(v.by_the_clock and v.asks_the_time for v in check.variants):
            notes.append(
                f"{check.bot} goes by the clock, so its games will not repeat. That is allowed."
            )
        elif any(v.by_the_clock for v in check.variants):
            notes.append(
                f"{check.bot} seems to go by the clock, so its games will not repeat. That is "
                "allowed. If it reads no clock, take all chance from self.rng."
            )
        if len(checks) == 1:
            notes += _printed(check)
    failed = sum(not check.passed for check in checks)
    notes.append(f"{len(checks) - failed} of {len(checks)} passed.")
    data = {"passed": not failed, "bots": checks}
    return render([Table(_HEADERS, rows, notes=notes, left=(0, 1, 2))], style, data)
