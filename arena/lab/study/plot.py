"""A study as a picture: a row for each variant, and a panel for each question."""

import textwrap
from collections.abc import Mapping, Sequence
from itertools import cycle

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, PercentFormatter
from msgspec.structs import astuple

from arena.lab.estimates import Estimate
from arena.lab.figures import COLOURS, GREY
from arena.lab.study.output import Column, SkillScore, Study, end_label, ladder_charts, rules_set
from arena.text import printable

_MARKERS = "osD^v<>P"
_HATCHES = ("", "////", "....", "xxxx", "\\\\\\\\", "++")
_OPEN = "open-bound"

Series = Mapping[str, Sequence[Estimate | None]]


def draw(study: Study, figure: Figure) -> None:
    variants, remark = study.variants, printable(rules_set(study))
    ladders = ladder_charts(study)
    heights = [2.8 + 1.3 * len(variants), *[3] * len(ladders)]
    figure.set_size_inches(12, sum(heights))
    figure.get_layout_engine().set(hspace=0.06, wspace=0.05)  # type: ignore[union-attr, call-arg]
    parts = figure.subfigures(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    for part, (title, rated) in zip(parts[1:], ladders.items()):
        _curves(part.subplots(), title, rated)
    panels = parts[0].subplot_mosaic("LLE\nAST", sharey=True)
    names = [textwrap.fill(printable(found.name), 22) for found in variants]
    panels["L"].set_yticks(range(len(variants)), names)
    panels["L"].set_ylim(len(variants) - 0.45, -0.55)
    for axes in panels.values():
        axes.grid(axis="x")

    _lengths(panels["L"], variants)
    _endings(panels["E"], variants)
    amounts: Series = {
        "wars": [found.wars for found in variants],
        "lead changes": [found.lead_changes for found in variants],
        "choices a seat": [found.choices for found in variants],
    }
    _dots(panels["A"], "In one game", {name: row for name, row in amounts.items() if any(row)})
    if max(e.value for row in amounts.values() for e in row if e) > 100:
        panels["A"].set_xscale("symlog", linthresh=1, linscale=0.4)
        panels["A"].xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:,.0f}"))
        panels["A"].set_xlim(-0.3, 1.5 * panels["A"].dataLim.x1)

    seats = max(len(found.seat_scores) for found in variants)
    by_seat = {
        f"seat {seat}": [dict(enumerate(found.seat_scores)).get(seat) for found in variants]
        for seat in range(1 if seats == 2 else seats)
    }
    _dots(panels["S"], "Seat advantage: a seat's score", by_seat)
    skill: Series = {
        "against random": [_score(f, f.best_vs_random) for f in variants],
        "against a simple bot": [_score(f, f.best_vs_simple) for f in variants],
    }
    _dots(panels["T"], "Skill: the best bot's score", skill)
    for row, found in enumerate(variants):
        if _score(found, found.best_vs_random) is None:
            why = "not measured" if found.bots else "no choices"
            why = "played for points" if found.best_vs_random else why
            panels["T"].annotate(f" {why}", (0.5, row), va="center", color=GREY)
    for axes, reach in (panels["S"], (0.4, 0.6)), (panels["T"], (0.45, 1.02)):
        axes.axvline(0.5, color=GREY, linewidth=0.8, zorder=1)
        low, high = axes.get_xlim()
        axes.set_xlim(min(low, reach[0]), max(high, reach[1]))
        axes.locator_params(axis="x", nbins=6, steps=[1, 2, 5, 10])
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    key = "Bands, and lines through the marks, are 95% intervals."
    if any(text.get_gid() == _OPEN for axes in panels.values() for text in axes.texts):
        key += " A dotted line stands for a bound that needs more deals."
    figure.supxlabel(f"{remark} {key}".strip(), size=9, color=GREY)


def _score(found: Column, match: SkillScore | None) -> Estimate | None:
    return match.score if match and found.rank_by == "wins" else None


def _lengths(axes: Axes, variants: Sequence[Column]) -> None:
    tallest = max(bin.games / found.games for found in variants for bin in found.histogram)
    for row, found in enumerate(variants):
        bins = [bin for bin in found.histogram if bin.games]
        axes.bar(
            [bin.shortest for bin in bins],
            [-0.52 * bin.games / found.games / tallest for bin in bins],
            [bin.longest + 1 - bin.shortest for bin in bins],
            row + 0.04,
            align="edge",
            color="#a9c8de",
            edgecolor="#5f93b8",
            linewidth=0.5,
        )
    axes.set_xscale("log")
    bins = variants[0].histogram
    decades = bins[-1].longest > 5000 * bins[0].shortest
    axes.xaxis.set_major_locator(LogLocator(subs=(1,) if decades else (1, 2, 5)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:,.0f}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    marks = {
        "median": [found.rounds_median for found in variants],
        "mean": [found.rounds_mean for found in variants],
        "95th percentile": [found.rounds_p95 for found in variants],
    }
    _dots(axes, "Game length in rounds", marks, spread=0.39, below=0.28)


def _curves(axes: Axes, title: str, variants: Sequence[Column]) -> None:
    steps = [rung.steps for rung in variants[0].ladder]
    for found, colour, marker in zip(variants, cycle(COLOURS), cycle(_MARKERS[:-1])):
        rating, low, high = zip(*[astuple(rung.rating) for rung in found.ladder])
        axes.plot(steps, rating, marker=marker, color=colour, label=printable(found.name))
        axes.fill_between(steps, low, high, color=colour, alpha=0.15, linewidth=0)
    axes.set_xscale("log", base=2)
    axes.set_xticks(steps, [f"{n:,}" for n in steps])
    axes.set(title=title, xlabel="steps a move")
    axes.grid(axis="y")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), ncols=1 + len(variants) // 13)


def _endings(axes: Axes, variants: Sequence[Column]) -> None:
    left = [0.0] * len(variants)
    for end, colour, hatch in zip(variants[0].ends, cycle(COLOURS), cycle(_HATCHES)):
        shares = [found.ends[end].value for found in variants]
        label = printable(end_label(end))
        look = {"color": colour, "hatch": hatch, "edgecolor": "white", "linewidth": 0}
        axes.barh(range(len(variants)), shares, 0.5, left, label=label, **look)  # type: ignore[arg-type]
        left = [start + width for start, width in zip(left, shares)]
    axes.set_xlim(0, 1)
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    _caption(axes, "How games end")


def _dots(axes: Axes, title: str, series: Series, spread: float = 0.6, below: float = 0) -> None:
    looks = zip(series.items(), cycle(COLOURS), cycle(_MARKERS))
    for index, ((label, estimates), colour, marker) in enumerate(looks):
        shift = below + spread * ((index + 0.5) / len(series) - 0.5)
        known = [(row + shift, e) for row, e in enumerate(estimates) if e is not None]
        for y, e in known:
            reach = [e.value if bound is None else bound for bound in (e.low, e.high)]
            axes.plot(reach, [y, y], color=colour, linewidth=1.4)
            for edge, bound in enumerate((e.low, e.high)):
                if bound is None:
                    _run_to_edge(axes, (e.value, y), edge, colour)
        if known:
            xs, ys = [e.value for _, e in known], [y for y, _ in known]
            axes.plot(xs, ys, marker, color=colour, markersize=4.5, label=label)
    _caption(axes, title)


def _run_to_edge(axes: Axes, start: tuple[float, float], edge: int, colour: str) -> None:
    """A dotted line to the left (0) or right (1) of the panel, whatever its limits come to be."""
    line = {"arrowstyle": "-", "linestyle": ":", "color": colour, "shrinkB": 0}
    end = edge, start[1]
    axes.annotate("", end, start, axes.get_yaxis_transform(), "data", line, False, gid=_OPEN)


def _caption(axes: Axes, title: str) -> None:
    entries = len(axes.get_legend_handles_labels()[1])
    axes.set_title(title, pad=22 if entries <= 4 else 36)
    if entries:
        spacing = {"borderaxespad": 0, "columnspacing": 1, "handletextpad": 0.4, "handlelength": 1}
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, **spacing)
