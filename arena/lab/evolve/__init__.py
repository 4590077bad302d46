"""`arena evolve`: which bots of a round-robin would take over a population."""

from pathlib import Path
from typing import Annotated

import typer

from arena.reports.tables import Style
from arena.terminal import FormatFlag, RunArgument, progress_bar, say, warn


def evolve(
    run: RunArgument,
    variant: Annotated[
        str | None,
        typer.Option(
            "--variant", metavar="NAME", help="Which of the run's variants; by default its first."
        ),
    ] = None,
    generations: Annotated[
        int,
        typer.Option(
            "--generations", metavar="N", min=1, max=10_000, help="How long to follow the shares."
        ),
    ] = 200,
    population: Annotated[
        int,
        typer.Option(
            "--population",
            metavar="N",
            min=2,
            max=1000,
            help="The size of the population that one invader enters.",
        ),
    ] = 100,
    invader: Annotated[
        str | None,
        typer.Option(
            "--invader", metavar="BOT", help="Show this bot's chances, not the likeliest invader's."
        ),
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option("--plot", metavar="FILE", help="Draw the shares as .png, .svg or .pdf."),
    ] = None,
    style: FormatFlag = Style.TABLE,
) -> None:
    """Show which bots of a round-robin would take over a population."""
    from arena.errors import InputError
    from arena.lab.evolve.output import show
    from arena.lab.evolve.payoffs import read_payoffs
    from arena.lab.evolve.populations import evolution_of
    from arena.results.run import Run

    if plot is not None:
        from arena.lab.evolve.plot import draw
        from arena.lab.figures import check_target

        check_target(plot)
    opened = Run(run)
    if invader is not None:
        invader = opened.manifest.entrant_called(invader)
    payoffs = read_payoffs(opened, variant)
    if invader not in (None, *payoffs.bots):
        raise InputError(f"{invader} has played no game of {payoffs.variant} in {run}")
    with progress_bar("Resampling") as progress:
        found = evolution_of(payoffs, generations, population, progress)
    print(show(found, invader, style))
    for note in found.notes if style is Style.CSV else ():
        warn(note)
    if plot is not None:
        draw(found, plot)
        say(f"wrote {plot}")
