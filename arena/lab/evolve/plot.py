"""The shares over the generations, as a picture."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from arena.lab.evolve.output import LONGEST_NAME
from arena.lab.evolve.populations import Evolution
from arena.lab.figures import COLOURS, save
from arena.text import count, printable, short_names

_DASHES = ("-", "--", "-.", ":")


def draw(found: Evolution, path: Path) -> None:
    save(lambda: _figure(found), path)


def _figure(found: Evolution) -> Figure:
    """Name and colour the bots whose shares rise highest, and draw the rest in grey."""
    figure = Figure(figsize=(10, 5), layout="constrained")
    axes = figure.subplots()
    peaks = {bot: max(share.value for share in shares) for bot, shares in found.history.items()}
    highest = sorted(peaks, key=lambda bot: -peaks[bot])[: len(COLOURS)]
    named = [bot for bot in found.shares if bot in highest]
    names = short_names(list(found.shares), LONGEST_NAME)
    lines, labels, tint = [], [], min(0.15, 0.5 / len(named))
    for index, (bot, colour) in enumerate(zip(named, COLOURS)):
        values, lows, highs = zip(*((at.value, at.low, at.high) for at in found.history[bot]))
        axes.fill_between(found.generations, lows, highs, color=colour, alpha=tint, linewidth=0)
        lines += axes.plot(found.generations, values, _DASHES[index % 4], color=colour, zorder=3)
        labels.append(f"{names[bot]}  {found.shares[bot]:.0%}")
    if rest := [[at.value for at in found.history[bot]] for bot in peaks if bot not in named]:
        lines += axes.plot(found.generations, list(zip(*rest)), color="#cccccc", linewidth=0.7)[:1]
        labels.append(count(len(rest), "other bot"))
    axes.legend(lines, labels, loc="upper left", bbox_to_anchor=(1, 1), handlelength=3)
    axes.set_title(f"{printable(found.variant)}, by {found.rank_by}: share of the population")
    axes.set_xlabel("Generation. The bands are 95% ranges, from resampling the games.")
    axes.margins(x=0, y=0.02)
    axes.grid(axis="y", color="#e4e4e4")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure
