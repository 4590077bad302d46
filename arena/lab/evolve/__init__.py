"""`arena evolve`: which bots of a round-robin would take over a population."""

from functools import partial
from pathlib import Path
from typing import Annotated

from arena.errors import InputError
from arena.lab.figures import check_target, save
from arena.reports.tables import Style
from arena.terminal import FormatFlag, RunArgument, option, print_and_go_on, say, warn
from arena.text import progress_bar


def evolve(
    run: RunArgument,
    variant: Annotated[
        str | None, option("--variant NAME", "Which of the run's variants; by default its first.")
    ] = None,
    generations: Annotated[
        int, option("--generations N", "How long to follow the shares.", min=1, max=10_000)
    ] = 200,
    population: Annotated[
        int,
        option(
            "--population N", "The size of the population that one invader enters.", min=2, max=1000
        ),
    ] = 100,
    invader: Annotated[
        str | None, option("--invader BOT", "Show this bot's chances, not the likeliest invader's.")
    ] = None,
    plot: Annotated[
        Path | None, option("--plot FILE", "Draw the shares as .png, .svg or .pdf.")
    ] = None,
    style: FormatFlag = Style.TABLE,
) -> None:
    """Show which bots of a round-robin would take over a population."""
    from arena.lab.evolve.output import draw, show
    from arena.lab.evolve.payoffs import read_payoffs
    from arena.lab.evolve.populations import evolution_of
    from arena.results.run import Run

    check_target(plot)
    opened = Run(run)
    if invader is not None:
        invader = opened.manifest.entrant_called(invader)
    payoffs = read_payoffs(opened, variant)
    if invader not in (None, *payoffs.bots):
        raise InputError(f"{invader} has played no game of {payoffs.variant} in {run}")
    with progress_bar("Resampling") as progress:
        found = evolution_of(payoffs, generations, population, progress)
    print_and_go_on(show(found, invader, style))
    for note in found.notes if style is Style.CSV else ():
        warn(note)
    if plot is not None:
        save(partial(draw, found), plot)
        say(f"wrote {plot}")
