"""The exact strategy for smf-small, read from the table that training/build.py writes."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from arena import SmfView

RANKS = "9TJQKA"


@cache
def _table() -> tuple[Any, Any, Any, Any]:
    with np.load(Path(__file__).with_name("small.npz")) as file:
        keys, moves, weights = file["key_gaps"].cumsum(), file["moves"], file["weights"]
    # A position with one move has no weights stored.
    stored = np.array([bits.bit_count() * (bits.bit_count() > 1) for bits in range(64)], np.int32)
    return keys, moves, stored[moves].cumsum(dtype=np.int32), weights


def _bag(cards: str) -> int:
    return sum([1 << 4 * RANKS.index(card) for card in cards])


def mix(view: SmfView, due: int) -> tuple[list[str], list[int]]:
    """Moves and their weights, with `due` stakes to lay before the next flip."""
    keys, moves, ends, weights = _table()
    other_hand = _bag(view.opponent_may_hold)
    other_reserve = _bag(view.opponent_cards) - other_hand
    key = _bag(view.hand) | _bag(view.reserve) << 2 | other_hand << 24 | other_reserve << 26
    key |= due << 48
    at = min(keys.searchsorted(key), len(keys) - 1)
    if keys[at] != key:  # a position that was set up, and that no game leads to
        return list(view.legal), [1] * len(view.legal)
    played = [rank for bit, rank in enumerate(RANKS) if moves[at] >> bit & 1]
    if len(played) == 1:
        return played, [1]
    return played, weights[ends[at] - len(played) : ends[at]].tolist()
