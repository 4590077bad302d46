"""What a table of payoffs means for a population, and how sure that is.

A table is by bot and opponent. A stack of them has the real one first, and then its resamples.
"""

from collections.abc import Callable, Iterator

import numpy as np
from msgspec import Struct

from arena.lab.estimates import Estimate
from arena.lab.evolve.payoffs import Payoffs
from arena.lab.solver.matrix import equilibrium
from arena.results.ranges import Floats
from arena.stats import CONFIDENCE

_MOST_MARKS = 200  # of the generations that are kept
_LEAST_FITNESS = 1e-12  # so that bots which all earn nothing drift
_TIE = 1e-6
_TOLERANCE = 1e-9


class Evolution(Struct, frozen=True):
    """Everything that `arena evolve` finds. Each dict is by bot, the largest final share first."""

    variant: str
    rank_by: str
    population: int
    resamples: int
    payoffs: dict[str, dict[str, float]]
    shares: dict[str, float]
    """In the last generation."""
    largest: dict[str, float]
    """In what part of the resamples no bot ends with a larger share."""
    generations: list[int]
    history: dict[str, list[Estimate]]
    """The share in each of `generations`."""
    fixation: dict[str, dict[str, Estimate]]
    """By invader, and then by the bot that it invades."""
    mixture: dict[str, Estimate]
    in_mixture: dict[str, float]
    """In what part of the resamples the mixture has the bot."""
    notes: list[str]


def replicate(fitness: Floats, generations: int) -> Iterator[Floats]:
    """Yield the shares under each of a stack of tables, from equal ones in generation 0.

    A bot's share grows in proportion to what it earns against the whole population.
    """
    logs = np.zeros(fitness.shape[:2])  # a share too small for a float can still come back
    for _ in range(generations + 1):
        shares = np.exp(logs - logs.max(axis=1, keepdims=True))
        shares /= shares.sum(axis=1, keepdims=True)
        yield shares
        logs += np.log(fitness @ shares[:, :, None])[:, :, 0]


def fixation(fitness: Floats, population: int) -> Floats:
    """Work out the chance that one invader takes over, by invader and resident (Moran's process).

    Each member plays every other. Then one, drawn by what it earned, replaces one drawn evenly.
    """
    invaders = np.arange(1, population)
    residents = population - invaders
    own = fitness.diagonal()
    invader_earns = (invaders - 1) * own[:, None, None] + residents * fitness[:, :, None]
    resident_earns = invaders * fitness.T[:, :, None] + (residents - 1) * own[:, None]
    with np.errstate(over="ignore"):
        setbacks = np.exp(np.log(resident_earns / invader_earns).cumsum(axis=2))
        return np.asarray(1 / (1 + setbacks.sum(axis=2)))


def unbeaten_mixture(leads: Floats) -> Floats:
    """Find a mixture that no bot leads on average. `leads` lie between -1 and 1.

    Few bots have a part in it, so it solves for a few, and adds others while any beats the answer.
    """
    _, first, kind, copies = np.unique(
        leads, axis=0, return_index=True, return_inverse=True, return_counts=True
    )
    leads = leads[np.ix_(first, first)]  # bots with the same results get equal parts
    mixture, tried = np.full(len(leads), 1 / len(leads)), np.zeros(len(leads), bool)
    beaten = leads @ mixture >= -_TOLERANCE
    while beaten.any():
        tried |= beaten
        mixture = np.zeros(len(leads))
        mixture[tried] = equilibrium(((1 + leads[np.ix_(tried, tried)]) / 2).tolist())[1]
        beaten = (leads @ mixture > _TOLERANCE) & ~tried
    return np.asarray((mixture / copies)[kind.ravel()])


def evolution_of(
    payoffs: Payoffs, generations: int, population: int, progress: Callable[[int, int], None]
) -> Evolution:
    """Follow the shares, the invasions and the mixture, for the real table and each resample."""
    tables = payoffs.tables - payoffs.floor
    tables /= tables.max() or 1
    fitness = np.maximum(tables, _LEAST_FITNESS)

    marks = np.unique(np.linspace(0, generations, _MOST_MARKS + 1).round()).astype(int).tolist()
    history: list[Floats] = []
    for generation, shares in enumerate(replicate(fitness, generations)):
        if generation == marks[len(history)]:
            history.append(_ranged(shares))

    rng = np.random.default_rng(0)
    chances, mixtures = np.empty_like(tables), np.empty_like(shares)
    for index, table in enumerate(tables):
        chances[index] = fixation(fitness[index], population)
        if index:  # where exact ties leave several mixtures unbeaten, the ranges should span them
            table = table + _TIE * rng.random(table.shape)
        mixtures[index] = unbeaten_mixture(table - table.T)
        progress(index, len(tables) - 1)

    sizes = np.log(np.maximum(shares[0], np.finfo(float).tiny)).round(9)
    order = {payoffs.bots[i]: i for i in np.argsort(-sizes, kind="stable")}
    largest = (shares[1:] >= shares[1:].max(axis=1, keepdims=True) - _TOLERANCE).mean(axis=0)
    invasions, mixture = _ranged(chances), _ranged(mixtures)
    return Evolution(
        variant=payoffs.variant,
        rank_by=payoffs.rank_by,
        population=population,
        resamples=len(tables) - 1,
        payoffs={
            bot: {other: payoffs.tables.item(0, i, j) for other, j in order.items()}
            for bot, i in order.items()
        },
        shares={bot: shares.item(0, i) for bot, i in order.items()},
        largest={bot: largest.item(i) for bot, i in order.items()},
        generations=marks,
        history={bot: [Estimate(*at[i].tolist()) for at in history] for bot, i in order.items()},
        fixation={
            bot: {
                other: Estimate(*invasions[i, j].tolist()) for other, j in order.items() if i != j
            }
            for bot, i in order.items()
        },
        mixture={bot: Estimate(*mixture[i].tolist()) for bot, i in order.items()},
        in_mixture={bot: float(np.mean(mixtures[1:, i] > 100 * _TIE)) for bot, i in order.items()},
        notes=payoffs.notes,
    )


def _ranged(stack: Floats) -> Floats:
    """Give each figure's value, low and high, along a new last axis."""
    low, high = np.quantile(stack[1:], [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2], axis=0)
    return np.stack([stack[0], np.minimum(low, stack[0]), np.maximum(high, stack[0])], axis=-1)
