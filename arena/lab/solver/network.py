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
    LAST_FLIP,
    STAGE,
    STAKED,
    Floats,
    Positions,
    counts,
    final_scores,
    mirrored,
)

Reals = NDArray[np.float32]

INPUTS, MEMORY_INPUTS = 144, 24

_HALF_BAGS = counts(np.arange(1 << 12))[:, :3]
_THRESHOLDS = (_HALF_BAGS[..., None] - range(4)).clip(0, [1, 1, 1, 15]).astype(np.float32)
_HALF_SIZES = _HALF_BAGS.sum(axis=1)
_SIZES = np.eye(11, dtype=np.float32)[np.arange(49).clip(1, 11) - 1]
_STAGES = np.eye(4, dtype=np.float32)
_FLIPS = np.eye(7, 6, dtype=np.float32)
"""A rank as one of six inputs. The last row is for no flip."""


def encode(positions: Positions, memory: bool) -> Reals:
    """For each seat: the count of each rank in its hand and its reserve, as four thresholds; the
    size of its hand; and how many cards it has. Then the stage, and perhaps the memory."""
    halves = np.dstack([positions[:, :STAGE] & 0xFFF, positions[:, :STAGE] >> 12]).reshape(-1, 2, 4)
    ranks = _THRESHOLDS.take(halves, 0).reshape(-1, 2, 48)
    sizes = _SIZES.take(_HALF_SIZES.take(halves).cumsum(axis=2)[..., 1::2], 0).reshape(-1, 2, 22)
    inputs = [ranks[:, 0], sizes[:, 0], ranks[:, 1], sizes[:, 1]]
    inputs.append(_STAGES.take(positions[:, STAGE], 0, mode="clip"))
    if memory:
        flip = positions[:, LAST_FLIP]
        inputs += counts(positions[:, STAKED]), counts(positions[:, BURIED])
        inputs += _FLIPS[flip // 6], _FLIPS[np.where(flip < 0, flip, flip % 6)]
    return np.concatenate(inputs, axis=1, dtype=np.float32)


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
    if both_ways:
        own, other = np.split(network(np.vstack([positions[going], mirrored(positions[going])])), 2)
        logits = (own - other) / 2
    else:
        logits = network(positions[going])
    scores[going] = sigmoid(logits[:, 0])
    return scores


def learn(
    network: Network, optimiser: Optimiser, positions: Positions, scores: Floats, rate: float
) -> None:
    """One step down the cross-entropy between the network's estimates and `scores`."""
    signals = network.forward(positions)
    error = sigmoid(signals[-1]) - scores[:, None]
    optimiser.step(network.gradients(signals, error), rate)
