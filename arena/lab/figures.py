"""What every plot shares: its look, and how it is saved."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from arena.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SUFFIXES = (".png", ".svg", ".pdf")
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#777777")
"""Okabe and Ito's. Give each a shape too, so that nothing rests on colour vision."""
GREY = "#666666"

_STYLE = {
    "font.size": 9,
    "text.parse_math": False,  # a `$` in a name is just that
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "axes.titlesize": 10,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "ytick.left": False,
    "grid.color": "#e4e4e4",
    "legend.frameon": False,
    "hatch.linewidth": 0.6,
}


def check_target(path: Path | None) -> None:
    """Refuse a file that cannot be drawn, before any game is played."""
    if path and path.suffix.lower() not in SUFFIXES:
        raise InputError(f"--plot {path}: the name must end in {', '.join(SUFFIXES)}")
    if path and not path.parent.is_dir():
        raise InputError(f"--plot {path}: there is no folder {path.parent}")


def save(draw: Callable[["Figure"], None], path: Path) -> None:
    """Have `draw` fill an empty figure, and write it."""
    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(layout="constrained")
        draw(figure)
        try:
            figure.savefig(path, dpi=130)
        except OSError as error:
            raise InputError(f"--plot {path}: {error.strerror}") from None
