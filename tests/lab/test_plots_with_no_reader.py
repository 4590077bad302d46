"""As in `arena study --plot out.svg | head`: the reader leaves, and the plot is saved anyway."""

import os
import subprocess
import sys

import pytest
from support import ARENA, play

HERE = "--seed 1 --workers 1 --isolation none"
TUNE = "tune mcts --param steps=1:2 --against random --rule max_rounds=1 --budget 20"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no broken pipes")
@pytest.mark.parametrize(
    "line",
    [
        f"study smf --deals 2 --skill-deals 0 {HERE}",
        pytest.param("evolve run --generations 2", marks=pytest.mark.slow),
        pytest.param(f"{TUNE} {HERE}", marks=pytest.mark.slow),
    ],
    ids=["study", "evolve", "tune"],
)
def test_the_plot_is_saved_when_the_reader_has_left(line, here):
    play("run", ["random", "highest"], deals=2, isolation="none")
    reader, writer = os.pipe()
    os.close(reader)
    words = *ARENA, *line.split(), "--plot", "out.svg"
    with open(writer, "wb") as pipe:
        env = os.environ | {"PYTHONUNBUFFERED": "1"}
        done = subprocess.run(words, stdout=pipe, stderr=subprocess.PIPE, env=env, timeout=300)
    assert done.returncode == 0, done.stderr
    assert (here / "out.svg").stat().st_size
