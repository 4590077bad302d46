"""What a tuning found: its JSON, its tables and its plot."""

import json
import re
import textwrap
from collections.abc import Mapping
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter
from msgspec import Struct
from msgspec.structs import astuple

from arena.config.keys import MAX_NAME
from arena.config.plan import params_from
from arena.games.core import RankBy
from arena.lab.estimates import Estimate
from arena.lab.figures import COLOURS, GREY
from arena.reports.tables import Cell, Style, TextTable, render
from arena.text import count, listed, printable, shorten

_SUFFIX = "-tuned"
_MOST_NAMED = 3
_FIT, _BEST = COLOURS[:2]
_ACROSS = 3
_KEY = (
    "Blue: the fitted score with the other params at their best, and its 95% range. "
    "Orange: the candidate. Ticks along the foot: the trials."
)


class Trial(Struct, frozen=True):
    """One set of params that the search tried."""

    params: dict[str, Any]
    score: float


class Level(Struct, frozen=True):
    """The fitted score at one value of a param, with the others at their best."""

    value: Any
    score: float
    low: float
    high: float


class Effect(Struct, frozen=True):
    """How the score changes with one param."""

    param: str
    scale: str
    clear: bool
    verdict: str
    """`matters`, when the effect is `clear`; or else `negligible` or `unknown`, by `at_most`."""
    at_most: float
    """A 95% bound on how far the score differs between its best and its worst value."""
    levels: list[Level]


class Forfeits(Struct, frozen=True):
    who: str
    games: int
    first: str


class Tuning(Struct, frozen=True):
    """What a tuning found, as its JSON has it."""

    bot: str
    variant: str
    against: list[str]
    params: dict[str, Any]
    """Those recommended: only the fixed ones, unless the `candidate` has beaten the defaults."""
    score: float
    low: float | None
    high: float | None
    candidate: dict[str, Any]
    """The best that the search found."""
    candidate_score: Estimate
    defaults: Estimate | None
    """None, as are `gain` and `verdict`, if the bot cannot be made without params."""
    gain: Estimate | None
    verdict: str | None
    line: str
    deals: int
    fresh_deals: int
    seed: str
    forfeits: list[Forfeits]
    effects: list[Effect]
    trials: list[Trial]
    repeated: bool = False
    """Whether the candidate or the defaults only repeated games at a table, which count once."""
    rank_by: RankBy = "wins"
    """With `points`, every score and gain here is in the game's points a game."""

    @property
    def measure(self) -> str:
        return "score" if self.rank_by == "wins" else "points"

    def amount(self, figure: float, digits: int = 1, sign: str = "") -> str:
        """Write out a score, a gain or an effect."""
        return format(figure, f"{sign}.{digits}%" if self.rank_by == "wins" else f"{sign},.2f")


def written(value: Any) -> str:
    """A value as a config has it. PyYAML would leave `1e5` bare, to be read as a number."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{written(k)}: {written(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(written, value))}]"
    if not isinstance(value, str):
        return json.dumps(value)
    if re.fullmatch(r"[\w./][\w./-]*", value) and params_from([f"x=[{value}]"])["x"] == [value]:
        return value
    return json.dumps(value, ensure_ascii=not value.isprintable())


def assigned(params: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={written(value)}" for name, value in params.items())


def config_line(use: str, name: str, params: Mapping[str, Any]) -> str:
    """An item of `bots`. It has a name, so that it can play beside the bot as it was."""
    label = name[: MAX_NAME - len(_SUFFIX)] + _SUFFIX
    return f"- {written({'use': use, 'name': label, 'params': params})}"


def _title(found: Tuning, variant: str) -> str:
    return f"{found.bot} against {listed(found.against, most=_MOST_NAMED)} in {variant}"


def render_tuning(found: Tuning, variant: str, style: Style) -> str:
    """Write out a tuning. `variant` is the game's name for a heading."""
    if style in (Style.JSON, Style.CSV):
        return render([_csv_table(found)], style, found)
    params = TextTable(
        ["Param", "Searched", "Candidate", f"Effect on the {found.measure}"],
        [
            [e.param, _searched(e), written(found.candidate[e.param]), _effect_text(found, e)]
            for e in found.effects
        ],
        f"{_title(found, variant)}: {count(len(found.trials), 'trial')}, "
        f"{count(found.deals, 'deal')} in all",
        _notes(found),
        left=(0, 1, 2, 3),
    )
    rows = [["candidate", _with_range(found, found.candidate_score)]]
    rows += [["defaults", _with_range(found, found.defaults)]] if found.defaults else []
    notes = [
        f"{one.who} forfeited {count(one.games, 'game')}; the first: {one.first}"
        for one in found.forfeits
    ]
    measure = TextTable(
        ["Params", f"{found.measure.title()} (95% range)"],
        rows,
        f"On {count(found.fresh_deals, 'fresh deal')}",
        [*notes, _verdict_text(found)],
    )
    shown = render([params, measure], style)
    if found.verdict not in (None, "better"):
        return shown
    # Outside the tables, which would wrap it or escape it.
    indent = "\n    " if style is Style.MARKDOWN else "  "
    return (
        f"{shown}\n\nTo use these params, put this under bots: in a config.\n{indent}{found.line}"
    )


def _csv_table(found: Tuning) -> TextTable:
    row: dict[str, Cell] = {"bot": found.bot, "variant": found.variant}
    row |= {"params": written(found.params), "score": found.score}
    row |= {"low": found.low, "high": found.high}
    for name, one in ("defaults", found.defaults), ("gain", found.gain):
        figures = astuple(one) if one else (None, None, None)
        row |= dict(zip((name, f"{name}_low", f"{name}_high"), figures))
    row |= {"verdict": found.verdict, "deals": found.deals, "fresh_deals": found.fresh_deals}
    row["candidate"] = written(found.candidate)
    return TextTable(list(row), [list(row.values())])


def _searched(effect: Effect) -> str:
    values = [written(level.value) for level in effect.levels]
    return ", ".join(values) if effect.scale == "listed" else f"{values[0]} to {values[-1]}"


def _effect_text(found: Tuning, effect: Effect) -> str:
    if effect.verdict == "unknown":
        return "too few games to say"
    if effect.verdict == "negligible":
        return f"little or none: under {found.amount(effect.at_most + 0.005, 0)}"
    scores = [level.score for level in effect.levels]
    return f"from {found.amount(min(scores), 0)} to {found.amount(max(scores), 0)}"


def _notes(found: Tuning) -> list[str]:
    """Say where a wider range or a larger budget may do better."""
    notes = []
    for effect in found.effects:
        if effect.clear and effect.scale != "listed":
            place = [level.value for level in effect.levels].index(found.candidate[effect.param])
            if min(place, len(effect.levels) - 1 - place) <= (len(effect.levels) > 10):
                notes.append(
                    f"The best {effect.param} is near an end of its range, "
                    "so a wider range may do better."
                )
    if unknown := [e for e in found.effects if e.verdict == "unknown"]:
        most = found.amount(max(e.at_most for e in unknown), 0)
        notes.append(
            f"The {found.measure} could still move by {most} with "
            f"{listed([e.param for e in unknown], 'or')}. A larger --budget would tell."
        )
    return notes


def _with_range(found: Tuning, score: Estimate) -> str:
    value, low, high = map(found.amount, astuple(score))
    return f"{value} ({low}{'–' if found.rank_by == 'wins' else ' to '}{high})"


def _verdict_text(found: Tuning) -> str:
    keep = "Keep the defaults. " if found.gain else ""
    if found.repeated and found.verdict in (None, "undecided"):
        every = "In one row or both, every" if found.gain else "Every"
        where = " against some opponent" if len(found.against) > 1 else ""
        return (
            f"{keep}{every} deal{where} repeated the same games, as when neither the bots nor the "
            "game use luck, so those count once. Tune only against bots that use luck, such as "
            "random."
        )
    if not (gain := found.gain):
        return f"No gain was measured, as {found.bot} has no defaults to compare with."
    change = "{} ({} to {})".format(*(found.amount(figure, sign="+") for figure in astuple(gain)))
    if found.verdict == "better":
        return f"Better than the defaults: a gain of {change}."
    if found.verdict == "worse":
        return f"Worse than the defaults: {change}. {keep}Other ranges may do better."
    return f"No clear gain over the defaults: {change}. {keep}A larger --budget would tell more."


def draw(found: Tuning, variant: str, figure: Figure) -> None:
    panels = len(found.effects)
    across = 2 if panels == 4 else min(panels, _ACROSS)
    down, width = -(-panels // across), max(3.8 * across, 6)
    figure.set_size_inches(width, 0.9 + 2.8 * down)
    grid = figure.subplots(down, across, sharey=True, squeeze=False).flatten()
    for axes, effect in zip(grid, found.effects):
        _panel(axes, found, effect)
    for axes in grid[panels:]:
        axes.remove()
    figure.supylabel(found.measure, size=9)
    key = _KEY + (" Dashes: the defaults' score on fresh deals." if found.defaults else "")
    letters = int(13 * width)
    figure.suptitle(textwrap.fill(printable(_title(found, variant)), letters * 3 // 4), size=11)
    figure.supxlabel(textwrap.fill(key, letters), size=9, color=GREY)


def _panel(axes: Axes, found: Tuning, effect: Effect) -> None:
    best, levels = found.candidate[effect.param], effect.levels
    values, scores, lows, highs = map(list, zip(*map(astuple, levels)))
    labels = list(map(written, values))
    chosen = labels.index(written(best))
    if effect.scale == "listed":
        values = list(range(len(levels)))
        axes.vlines(values, lows, highs, color=_FIT, linewidth=1.4)
        axes.plot(values, scores, "o", color=_FIT)
        axes.set_xticks(values, [shorten(label, 14) for label in labels])
        axes.set_xlim(-0.5, len(values) - 0.5)
        if len(labels) * (1 + min(14, max(map(len, labels)))) > 40:
            axes.tick_params(axis="x", labelrotation=90 if len(labels) > 8 else 30)
    else:
        axes.fill_between(values, lows, highs, color=_FIT, alpha=0.18, linewidth=0)
        axes.plot(values, scores, color=_FIT)
        tried = [trial.params[effect.param] for trial in found.trials]
        foot = axes.get_xaxis_transform()
        axes.plot(tried, [0.02] * len(tried), "|", color=GREY, alpha=0.35, transform=foot)
        if effect.scale == "log":
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")
            axes.xaxis.set_minor_formatter(NullFormatter())
        else:
            is_whole = isinstance(best, int)
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=is_whole, steps=[1, 2, 5, 10]))
    axes.plot(values[chosen], scores[chosen], "D", color=_BEST, markersize=7)
    if found.defaults:
        axes.axhline(found.defaults.value, color=GREY, linestyle="--", linewidth=0.9)
    heading = f"{shorten(printable(effect.param), 20)} = {shorten(written(best), 14)}"
    axes.set_title(f"{heading}\n{_effect_text(found, effect)}")
    axes.margins(y=0.1)
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    if found.rank_by == "wins":
        axes.yaxis.set_major_formatter(lambda y, _: f"{100 * y:g}%")
    axes.grid(axis="y")
