"""Equilibrium play in smf: one flip ahead, then the network that training/build.py trains."""

from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import matrix_game
import numpy as np

from arena import SmfRules

RANKS = "9TJQKA"
LOSE, TIE, WIN = range(3)
RESULTS = np.array(
    [[TIE if a == b else WIN * SmfRules().beats(a, b) for b in RANKS] for a in RANKS]
)
THRESHOLDS = np.tri(5, 4, -1, np.float32)
SIZES = np.eye(11, dtype=np.float32)[np.clip(np.arange(25), 1, 11) - 1]

SLIPS = (1, 0.85, 0.7, 0.5, 0.35, 0.15)
"""How often the opponent is taken to play as we hope, from the boldest play to the safest. The
safest hopes only for random moves, so that of near-equal plans it picks one that punishes them."""
EDGE = 4
"""Against a player with habits our odds of winning are taken to be this many times the network's.
So a sure gain is worth more than a toss-up."""

Side = tuple[str, str]
"""A hand and a reserve."""
Guesses = tuple[tuple[Side, float], ...]
"""Sides that the opponent may have, each with its probability."""


class Plans(NamedTuple):
    cards: list[str]
    """For each plan its stakes, if any, and then the card to flip."""
    ends: list[tuple[Side, str]]
    """For each plan, the side that it leaves and the card that it flips."""
    flips: Any
    leaves: Any
    """For each plan, an index into `left`."""
    left: Any
    """Counts, by distinct outcome, pile and rank."""


@lru_cache(maxsize=20_000)
def plans(side: Side, stakes: int) -> Plans:
    """Every way to lay `stakes` cards and flip one more, but for the order of the stakes."""
    paths = {(side, ""): ""}
    for _ in range(stakes + 1):
        longer = {}
        for ((hand, reserve), _), cards in paths.items():
            if not hand:
                hand, reserve = reserve, ""
            for card in dict.fromkeys(hand):
                longer[(hand.replace(card, "", 1), reserve), card] = cards + card
        paths = longer
    left: dict[Side, int] = {}
    leaves = [left.setdefault(after, len(left)) for after, _ in paths]
    return Plans(
        list(paths.values()),
        list(paths),
        np.array([RANKS.index(flip) for _, flip in paths]),
        np.array(leaves),
        np.array([[counts(hand), counts(reserve)] for hand, reserve in left], np.int8),
    )


@cache
def counts(cards: str) -> list[int]:
    return [cards.count(rank) for rank in RANKS]


@cache
def _layers() -> list[Any]:
    with np.load(Path(__file__).with_name("network.npz")) as file:
        return [file[name] for name in file.files]


def _logits(piles: Any, war: Any) -> Any:
    """The network's opinion of counts by position, seat, pile and rank."""
    n = len(piles)
    signal = np.zeros((n, 144), np.float32)
    seats = signal[:, :140].reshape(n, 2, 70)
    seats[:, :, :48] = THRESHOLDS.take(piles, axis=0).reshape(n, 2, 48)
    seats[:, :, 48:] = SIZES.take(piles.sum(axis=3).cumsum(axis=2), axis=0).reshape(n, 2, 22)
    signal[:, 140], signal[:, 142] = ~war, war
    *hidden, last = _layers()
    for layer in hidden:
        signal = signal @ layer[:-1]
        signal += layer[-1]
        np.maximum(signal, np.zeros_like(layer[-1]), out=signal)
    return signal @ last[:-1, 0] + last[-1, 0]


def _scores(piles: Any, results: Any) -> Any:
    """Our score after flips that left `piles`, with the table still to be taken."""
    table = 4 - piles.sum(axis=(1, 2), dtype=np.int8)
    piles[:, 0, 1] += table * (results == WIN)[:, None]
    piles[:, 1, 1] += table * (results == LOSE)[:, None]
    empty = ~piles[:, :, 0].any(axis=2)
    piles[empty] = piles[empty][:, ::-1]

    war = results == TIE
    if len(piles) <= 256:
        # The two seats' errors partly cancel. In a large war a second look costs too much.
        both = _logits(np.concatenate([piles, piles[:, ::-1]]), np.concatenate([war, war]))
        logits = (both[: len(piles)] - both[len(piles) :]) / 2
    else:
        pieces = [slice(at, at + 512) for at in range(0, len(piles), 512)]
        logits = np.concatenate([_logits(piles[piece], war[piece]) for piece in pieces])
    beaten = piles.sum(axis=(2, 3)) < (1 + 2 * war)[:, None]
    going = np.tanh(logits.astype(float) / 2)
    return 0.5 + 0.5 * np.where(beaten.any(axis=1), 1 * beaten[:, 1] - beaten[:, 0], going)


def payoffs(own: Plans, other: Plans) -> Any:
    """Our score for each pair of plans. Many pairs end alike, and are estimated once."""
    shape = len(own.left), len(other.left), 3
    results = RESULTS[own.flips[:, None], other.flips]
    endings = own.leaves[:, None], other.leaves, results
    needed = np.zeros(shape, bool)
    needed[endings] = True
    ours, theirs, results = needed.nonzero()
    scores = np.empty(shape)
    scores[needed] = _scores(np.stack([own.left[ours], other.left[theirs]], axis=1), results)
    return scores[endings]


class Contest:
    """The matrix game of one flip, or of a whole war, against each side in `guesses`."""

    def __init__(self, side: Side, guesses: Guesses, stakes: int) -> None:
        own, each = plans(side, stakes), [plans(guess, stakes) for guess, _ in guesses]
        sizes = np.array([len(kind.cards) for kind in each])
        offsets = np.cumsum([0] + [len(kind.left) for kind in each])
        other = Plans(
            [cards for kind in each for cards in kind.cards],
            [end for kind in each for end in kind.ends],
            np.concatenate([kind.flips for kind in each]),
            np.concatenate([kind.leaves + offset for kind, offset in zip(each, offsets)]),
            np.concatenate([kind.left for kind in each]),
        )
        self.plans, self.other_plans = own.cards, other.cards
        self.scores = payoffs(own, other)
        self.odds = np.array([p for _, p in guesses])
        self.kinds, self.starts = np.arange(len(each)).repeat(sizes), sizes.cumsum() - sizes
        random_play = (self.odds / sizes)[self.kinds]
        self.safe, best_play = self._solve(SLIPS[-1], self.scores @ random_play)
        self.expected = best_play + SLIPS[-1] * (random_play - best_play)
        self.assured = np.minimum.reduceat(self.safe @ self.scores, self.starts)

    def _solve(self, slips: float, hopes: Any) -> tuple[Any, Any]:
        scores = (1 - slips) * self.scores + slips * hopes[:, None]
        return matrix_game.solve(scores, self.kinds, self.odds)

    def _gambles(self, hopes: Any, purse: float) -> Iterator[tuple[Any, float]]:
        """Mixes that chase `hopes` less and less, each with the most that it can lose by that."""
        for slips in SLIPS[:-1] if purse > 1e-3 else ():
            if slips == 1:
                mix = 1.0 * (np.arange(len(self.plans)) == hopes.argmax())
            else:
                mix = self._solve(slips, hopes)[0]
            worst = np.minimum.reduceat(mix @ self.scores, self.starts)
            yield mix, self.odds @ (self.assured - worst)

    def bet(self, purse: float, forecast: Any) -> Any:
        """The mix that gambles most on a `forecast` of the opponent's plans, yet can lose no more
        than `purse` by it."""
        hopes = (EDGE * self.scores / (1 + (EDGE - 1) * self.scores)) @ forecast
        rash, rash_risk = None, 0.0
        for mix, risk in self._gambles(hopes, purse):
            if risk <= purse:
                break
            rash, rash_risk = mix, risk
        else:
            mix, risk = self.safe, 0.0
        # A blend of two mixes risks no more than the same blend of their risks.
        return mix if rash is None else mix + (purse - risk) / (rash_risk - risk) * (rash - mix)

    def gain(self, mix: Any, flipped: str, staked: str | None) -> float:
        """What `mix` made, beyond what was assured, of the opponent's play. Stakes that were not
        seen are taken to be those that suited it best."""
        fits = [
            plan[-1] == flipped and (staked is None or sorted(plan[:-1]) == sorted(staked))
            for plan in self.other_plans
        ]
        worst = np.minimum.reduceat(np.where(fits, mix @ self.scores, np.inf), self.starts)
        possible = worst < np.inf
        odds = self.odds[possible]
        return float(odds @ (worst - self.assured)[possible] / max(odds.sum(), 1e-9))

    def likely_stakes(self, flipped: str) -> dict[str, float]:
        """How many of each rank the opponent is expected to have staked before this flip."""
        fits = [
            (plan, p) for plan, p in zip(self.other_plans, self.expected) if plan[-1] == flipped
        ]
        total = max(sum(p for _, p in fits), 1e-6)
        return {r: sum(p * plan[:-1].count(r) for plan, p in fits) / total for r in RANKS}


contest = lru_cache(maxsize=500)(Contest)
