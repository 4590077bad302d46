"""A small neural network on numpy, and what it sees of a position."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from arena.config.shipped import BOTS_FOLDER
from arena.lab.solver.positions import (
    BURIED,
    HAND,
    LAST_FLIP,
    RESERVE,
    STAGE,
    STAKED,
    Floats,
    Positions,
    compiled,
    final_scores,
    mirrored,
)

Reals = NDArray[np.float32]

SEAT_INPUTS = 70
INPUTS = 2 * SEAT_INPUTS + 4
MEMORY_INPUTS = 24


@compiled
def encode(positions: Positions, memory: bool) -> Reals:
    """For each seat: the count of each rank in its hand and its reserve, as four thresholds; the
    size of its hand; and how many cards it has. Then the stage, and perhaps the memory."""
    inputs = np.zeros((len(positions), INPUTS + MEMORY_INPUTS * memory), np.float32)
    for n in range(len(positions)):
        row, out = positions[n], inputs[n]
        for seat in range(2):
            at, size = SEAT_INPUTS * seat, 0
            for pile in (HAND, RESERVE):
                for rank in range(6):
                    copies = row[2 * seat + pile] >> 4 * rank & 15
                    size += copies
                    for k in range(copies):
                        out[at + 24 * pile + 4 * rank + min(k, 3)] += 1
                out[at + 47 + 11 * pile + max(1, min(size, 11))] = 1
        out[2 * SEAT_INPUTS + max(row[STAGE], 0)] = 1
        if memory:
            for rank in range(6):
                out[INPUTS + rank] = row[STAKED] >> 4 * rank & 15
                out[INPUTS + 6 + rank] = row[BURIED] >> 4 * rank & 15
            if row[LAST_FLIP] >= 0:
                out[INPUTS + 12 + row[LAST_FLIP] // 6] = 1
                out[INPUTS + 18 + row[LAST_FLIP] % 6] = 1
    return inputs


def sigmoid(logits: Reals) -> Reals:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * logits), np.float32)


class Network:
    """Dense layers with ReLU between them. The last row of each layer is its bias."""

    def __init__(self, layers: Sequence[Reals]) -> None:
        self.layers = list(layers)

    @classmethod
    def fresh(cls, widths: Sequence[int], rng: np.random.Generator) -> "Network":
        layers = [
            np.vstack([rng.normal(0, inputs**-0.5, (inputs, outputs)), np.zeros(outputs)])
            for inputs, outputs in pairwise(widths)
        ]
        layers[-1] *= 0.1
        return cls([layer.astype(np.float32) for layer in layers])

    @classmethod
    def load(cls, path: Path) -> "Network":
        with np.load(path) as file:
            return cls([file[name] for name in file.files])

    def save(self, path: Path) -> None:
        np.savez_compressed(path, *self.layers)

    @property
    def remembers(self) -> bool:
        return len(self.layers[0]) - 1 > INPUTS

    def with_memory(self) -> "Network":
        """A copy that has the memory among its inputs, and as yet ignores it."""
        first = np.insert(self.layers[0], [INPUTS] * MEMORY_INPUTS, 0, axis=0)
        return Network([first, *[layer.copy() for layer in self.layers[1:]]])

    def __call__(self, positions: Positions) -> Reals:
        """The outputs, worked out in pieces that fit the processor's cache."""
        pieces = range(0, max(1, len(positions)), 512)
        return np.concatenate([self.forward(positions[at : at + 512])[-1] for at in pieces])

    def forward(self, positions: Positions) -> list[Reals]:
        """The inputs, and each layer's outputs."""
        signals = [encode(positions, self.remembers)]
        for layer in self.layers:
            signal = signals[-1] @ layer[:-1]
            signal += layer[-1]
            if layer is not self.layers[-1]:
                np.maximum(signal, _zeros(signal.shape[1]), out=signal)
            signals.append(signal)
        return signals

    def gradients(self, signals: list[Reals], errors: Floats) -> list[Reals]:
        """Backpropagation of the mean loss, whose `errors` are at the outputs of `forward`."""
        error = (errors / len(errors)).astype(np.float32)
        gradients = []
        for depth in reversed(range(len(self.layers))):
            gradients.append(np.vstack([signals[depth].T @ error, error.sum(axis=0)]))
            if depth:
                error = error @ self.layers[depth][:-1].T
                error *= signals[depth] > 0
        return gradients[::-1]


@cache
def _zeros(width: int) -> Reals:
    """numpy's maximum is several times faster against a row than against a scalar."""
    return np.zeros(width, np.float32)


class Optimiser:
    """Adam in the eigenbasis of the gradients: SOAP, by Vyas and others (2024).

    A training target costs far more than a step, and this needs fewer of them than plain Adam.
    """

    def __init__(self, network: Network) -> None:
        self.layers = network.layers
        self.steps = 0
        self.means = [np.zeros_like(layer) for layer in self.layers]
        self.squares = [np.zeros_like(layer) for layer in self.layers]
        self.spreads = [[np.zeros((n, n), np.float32) for n in w.shape] for w in self.layers]
        self.bases = [[np.eye(n, dtype=np.float32) for n in w.shape] for w in self.layers]

    def step(self, gradients: list[Reals], rate: float) -> None:
        self.steps += 1
        rate *= min(1, self.steps / 50) * (1 - 0.99**self.steps) ** 0.5
        for layer, gradient, mean, square, spreads, bases in zip(
            self.layers, gradients, self.means, self.squares, self.spreads, self.bases
        ):
            for spread, g in zip(spreads, (gradient, gradient.T)):
                spread += 0.01 * (g @ g.T - spread)
            if self.steps in (1, 10) or self.steps % 40 == 0:
                bases[:] = [np.linalg.eigh(spread)[1] for spread in spreads]
            left, right = bases
            mean += 0.1 * (gradient - mean)
            square += 0.01 * ((left.T @ gradient @ right) ** 2 - square)
            turned = (left.T @ mean @ right) / (np.sqrt(square) + 1e-8)
            layer -= rate * (left @ turned.clip(-1, 1) @ right.T)


def nash_network() -> Network:
    """The network that the bot `nash` plays by."""
    return Network.load(BOTS_FOLDER / "nash" / "network.npz")


def estimate(network: Network, positions: Positions, *, both_ways: bool = False) -> Floats:
    """The first seat's scores. `both_ways` also asks from the other seat, and so is fair."""
    scores = final_scores(positions)
    going = positions[:, STAGE] >= 0
    logits = network(positions[going])
    if both_ways:
        logits = (logits - network(mirrored(positions[going]))) / 2
    scores[going] = sigmoid(logits[:, 0])
    return scores


def learn(
    network: Network, optimiser: Optimiser, positions: Positions, scores: Floats, rate: float
) -> None:
    """One step down the cross-entropy between the network's estimates and `scores`."""
    signals = network.forward(positions)
    error = sigmoid(signals[-1]) - scores[:, None]
    optimiser.step(network.gradients(signals, error), rate)
