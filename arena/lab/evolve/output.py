"""What `arena evolve` prints and draws."""

from typing import TYPE_CHECKING

from msgspec.structs import astuple

from arena.lab.estimates import Estimate
from arena.lab.evolve.populations import Evolution
from arena.lab.figures import COLOURS
from arena.reports.tables import Cell, Style, TextTable, render
from arena.stats import CONFIDENCE
from arena.text import count, printable, short_names, some_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LONGEST_NAME = 30
_DASHES = ("-", "--", "-.", ":")
_TAKEN_OVER = 0.99
_LEAST_SHOWN = 0.0005
_MARGIN = 1 + 1e-9  # for the noise of the arithmetic


def show(found: Evolution, invader: str | None, style: Style) -> str:
    """The three tables, or for CSV one of plain numbers."""
    if style is Style.CSV:
        return render([_csv_table(found, invader)], style)
    ranges = (
        f"A range holds {CONFIDENCE:.0%} of the answers from {found.resamples} resamples of the "
        "games."
    )
    names = short_names(list(found.shares), _LONGEST_NAME)
    tables = [_shares(found, names), _invasions(found, names, invader), _mixture(found, names)]
    return render([*tables, TextTable([], [], notes=[ranges, *found.notes])], style, found)


def _shares(found: Evolution, names: dict[str, str]) -> TextTable:
    last = len(found.generations) - 1
    earlier = sorted({last // 40, last // 10, last // 2} - {0})
    return TextTable(
        ["Bot", *(f"{found.generations[at]:,}" for at in [*earlier, last]), "95% range", "Largest"],
        [
            [
                names[bot],
                *(f"{shares[at].value:.1%}" for at in earlier),
                *_cells(shares[-1]),
                f"{found.largest[bot]:.0%}",
            ]
            for bot, shares in found.history.items()
        ],
        f"{found.variant}, by {found.rank_by}: shares by generation, from equal shares",
        [_verdict(found), "Largest: in how many of the resamples no bot ends with more."],
    )


def _verdict(found: Evolution) -> str:
    """Say who takes over, or that the shares have not come to rest."""
    first, after = next(iter(found.shares)), count(found.generations[-1], "generation")
    final = found.history[first][-1]
    # A bot that is all but extinct can be on its way back, so look at what it earns.
    earns = {
        bot: sum(row[other] * share for other, share in found.shares.items())
        for bot, row in found.payoffs.items()
    }
    mean = sum(earns[bot] * share for bot, share in found.shares.items())
    slight = max(abs(paid) for row in found.payoffs.values() for paid in row.values()) / 1000
    if rising := [bot for bot in earns if bot != first and earns[bot] > mean + slight]:
        return (
            f"After {after} the shares have not settled: {first} has most, "
            f"but there is more to come for {some_of(rising)}."
        )
    if final.value < _TAKEN_OVER:
        return f"No bot has taken over after {after}."
    if final.is_above(0.5):
        return f"{first} takes over."
    return f"{first} takes over on these games, but they are too few to be sure of it."


def _invasion(found: Evolution, resident: str, invader: str | None) -> tuple[str, Estimate]:
    """The invader to show for a population of `resident`, and its chance."""
    chances = {bot: row[resident] for bot, row in found.fixation.items() if bot != resident}
    invader = invader or max(chances, key=lambda bot: round(chances[bot].value, 12))
    drift = 1 / found.population
    return invader, chances.get(invader, Estimate(drift, drift, drift))


def _invasions(found: Evolution, names: dict[str, str], invader: str | None) -> TextTable:
    drift = 1 / found.population
    rows: list[list[Cell]] = []
    for resident in found.shares:
        bot, chance = _invasion(found, resident, invader)
        threats = [row[resident] for row in found.fixation.values() if resident in row]
        favoured = sum(threat.is_above(drift * _MARGIN) for threat in threats)
        rows.append([names[resident], names[bot], *_cells(chance), favoured])
    return TextTable(
        [
            "Residents",
            "Invader" if invader else "Likeliest invader",
            "Chance",
            "95% range",
            "Threats",
        ],
        rows,
        f"The chance that one invader takes over a population of {found.population:,}",
        [f"By luck alone the chance is {drift:.1%}. Threats: how many bots clearly have more."],
        left=(0, 1),
    )


def _mixture(found: Evolution, names: dict[str, str]) -> TextTable:
    parts = sorted(found.mixture.items(), key=lambda p: (-p[1].value, -found.in_mixture[p[0]]))
    rows = [
        [names[bot], *_cells(part), f"{found.in_mixture[bot]:.0%}"]
        for bot, part in parts
        if not part.is_below(_LEAST_SHOWN)
    ]
    notes = ["In it: in how many of the resamples the bot has a part."]
    if found.rank_by == "points":
        notes.append(
            "No bot takes more points from this mixture than it gives up. That need not earn "
            "much, so an unbeaten bot can die out."
        )
    headers = ["Bot", "Part", "95% range", "In it"]
    return TextTable(headers, rows, "The mixture that no entrant beats", notes)


def _cells(figure: Estimate) -> tuple[str, str]:
    return f"{figure.value:.1%}", f"{figure.low:.1%}–{figure.high:.1%}"


def _csv_table(found: Evolution, invader: str | None) -> TextTable:
    headers = (
        "bot share share_low share_high largest mixture mixture_low mixture_high in_mixture "
        "invader fixation fixation_low fixation_high"
    )
    rows: list[list[Cell]] = []
    for bot, shares in found.history.items():
        by, chance = _invasion(found, bot, invader)
        share = *astuple(shares[-1]), found.largest[bot]
        part = *astuple(found.mixture[bot]), found.in_mixture[bot]
        cells = bot, *share, *part, by, *astuple(chance)
        rows.append([round(cell, 6) if isinstance(cell, float) else cell for cell in cells])
    return TextTable(headers.split(), rows)


def draw(found: Evolution, figure: "Figure") -> None:
    """Name and colour the bots whose shares rise highest, and draw the rest in grey."""
    figure.set_size_inches(10, 5)
    axes = figure.subplots()
    peaks = {bot: max(share.value for share in shares) for bot, shares in found.history.items()}
    highest = sorted(peaks, key=lambda bot: -peaks[bot])[: len(COLOURS)]
    named = [bot for bot in found.shares if bot in highest]
    names = short_names(list(found.shares), _LONGEST_NAME)
    lines, labels, tint = [], [], min(0.15, 0.5 / len(named))
    for index, (bot, colour) in enumerate(zip(named, COLOURS)):
        values, lows, highs = zip(*map(astuple, found.history[bot]))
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
    axes.grid(axis="y")
    axes.locator_params(axis="x", integer=True, steps=[1, 2, 5, 10])
    axes.yaxis.set_major_formatter(lambda y, _: f"{100 * y:g}%")
