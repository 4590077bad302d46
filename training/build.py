"""Rebuilds the data of the bot `nash`: `python -m training.build bots/nash --seed 0`.

The network is trained by fitted value iteration: it learns the value of its own one-step games.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from rich.console import Console
from rich.progress import Progress

from arena.lab.solver.network import INPUTS, Network, Optimiser, estimate, learn
from arena.lab.solver.payoffs import SMALL_SCORES, UNIT
from arena.lab.solver.positions import (
    FULL,
    HAND,
    OTHER_HAND,
    SHIFTS,
    SMALL,
    STAGE,
    Law,
    Positions,
    between_rounds,
    counts,
    draw_moves,
    mirrored,
    opening,
    uniform,
)
from arena.lab.solver.solutions import Solution, solution
from arena.lab.solver.steps import equilibria, step, successors

STEPS = 16_000
WIDTHS = (INPUTS, 192, 128, 64, 1)
BATCH = 1024
RATE = 7e-3
EXPLORE = 0.25
ODD_STARTS = 0.15
"""The share of games that start from a random layout, so that any position can be asked about."""


def random_layouts(law: Law, games: int, rng: np.random.Generator) -> Positions:
    """Positions between rounds with the cards scattered, and at least one for each seat."""
    cards = np.repeat(1 << SHIFTS, counts(np.array(law.deck)))
    cards = rng.permuted(np.tile(cards, (games, 1)), axis=1)
    shares = rng.dirichlet(np.full(4, 2.0), games).repeat(cards.shape[1], axis=0)
    piles = draw_moves(shares, rng).reshape(cards.shape)
    piles[:, :2] = HAND, OTHER_HAND
    return between_rounds(np.stack([(cards * (piles == p)).sum(axis=1) for p in range(4)], 1))


def train(
    law: Law,
    steps: int,
    seed: int,
    widths: Sequence[int] = WIDTHS,
    progress: Callable[[int], None] = lambda done: None,
) -> Network:
    """Learn from `BATCH` games of self-play at once, one move of each for every step."""
    rng = np.random.default_rng(seed)
    network = Network.fresh(widths, rng)
    optimiser = Optimiser(network)
    positions = random_layouts(law, BATCH, rng)
    for done in range(steps):
        scores, mixes = equilibria(positions, estimate(network, successors(law, positions)))
        both_seats = np.concatenate([positions, mirrored(positions)])
        rate = RATE * min(1, 1.5 * (1 - done / steps))
        learn(network, optimiser, both_seats, np.concatenate([scores, 1 - scores]), rate)

        mixes += EXPLORE * (uniform(positions[:, [HAND, OTHER_HAND]]) - mixes)
        positions = step(law, positions, draw_moves(mixes[:, 0], rng), draw_moves(mixes[:, 1], rng))
        over = np.flatnonzero(positions[:, STAGE] < 0)
        odd = over[rng.random(len(over)) < ODD_STARTS]
        positions[over] = opening(law)
        positions[odd] = random_layouts(law, len(odd), rng)
        progress(done + 1)
    return network


def save_mixes(path: Path, table: Solution) -> None:
    """The strategy, packed: most positions have one right move, and so need no weights."""
    weights = (table.mixes * 2**24).round().astype(np.uint32)
    played = weights > 0
    mixed = played.sum(axis=1, keepdims=True) > 1
    np.savez_compressed(
        path,
        key_gaps=np.diff(table.keys, prepend=0),
        moves=np.packbits(played, axis=1, bitorder="little")[:, 0],
        weights=weights[played & mixed],
    )


def save_scores(path: Path, table: Solution) -> None:
    np.savez_compressed(path, scores=(table.scores * UNIT).round().astype(np.uint32))


def build(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, writable=True)],
    seed: Annotated[int, typer.Option(min=0)] = 0,
    steps: Annotated[int, typer.Option(min=1, help="Training steps for the network.")] = STEPS,
    scores: Annotated[
        bool, typer.Option("--scores", help="Also rewrite the scores that `arena review` reads.")
    ] = False,
) -> None:
    """Write small.npz, the exact strategy for smf-small, and network.npz, the values of smf."""
    console = Console(stderr=True)
    table = solution(SMALL, say=console.out)
    save_mixes(folder / "small.npz", table)
    if scores:
        save_scores(SMALL_SCORES, table)
    with Progress(console=console) as bar:
        task = bar.add_task("Training", total=steps)
        network = train(
            Law.of(FULL), steps, seed, progress=lambda done: bar.update(task, completed=done)
        )
    np.savez_compressed(folder / "network.npz", *network.layers)


if __name__ == "__main__":
    typer.run(build)
