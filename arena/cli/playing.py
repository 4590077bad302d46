"""What every command that plays has around its games."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from arena.cli.options import warn
from arena.cli.progress import progress_bar
from arena.text import prints_aside

if TYPE_CHECKING:
    from arena.bot import Limits
    from arena.tournament.runner import Runner
    from arena.tournament.tournaments import OnProgress


@contextmanager
def in_view(
    isolation: str | None, workers: int | None = 1, label: str = "Playing"
) -> Iterator["OnProgress"]:
    """A progress bar, with bots' prints kept out of the results."""
    debugging = isolation == "none" and workers in (None, 1)  # a bar would hide the prompt
    with progress_bar(label, hidden=debugging) as progress, prints_aside():
        yield progress


@contextmanager
def playing(
    isolation: str | None, label: str = "Playing", limits: "Limits | None" = None
) -> Iterator[tuple["Runner", "OnProgress"]]:
    from arena.tournament.runner import Runner

    with Runner(isolation, warn, limits) as runner, in_view(isolation, 1, label) as progress:
        yield runner, progress
