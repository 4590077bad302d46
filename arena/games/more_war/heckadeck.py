"""The Heckadeck: its cards, and which of two beats the other."""

from collections.abc import Sequence
from functools import cache

COLOURS = {
    "hearts": "red",
    "diamonds": "red",
    "clubs": "black",
    "spades": "black",
    "acorns": "green",
    "planets": "green",
    "clouds": "blue",
    "swords": "blue",
}
_PAIRS = ("acorns-clubs", "planets-spades", "clouds-hearts", "diamonds-swords")
_PIPS = ("0", "A", *map(str, range(2, 12)))
_ORDER = {"high": (*_PIPS, *"BTJHQK"), "low": (*_PIPS, *"TBHJQK")}

BASIC = (
    *(f"{rank}-{suit}" for suit in COLOURS for rank in (*_PIPS, *"BJQK")),
    *(f"{rank}-{pair}" for pair in _PAIRS for rank in "TH"),
)
FULL = (
    *BASIC,
    *(
        f"{kind}-{colour}"
        for colour in dict.fromkeys(COLOURS.values())
        for kind in ("joker", "arrow", "arrow", "talisman", "talisman")
    ),
    *("omnihedron", "watcher", "crone", "darkness"),
)
EXTRAS = ("wheel", "hi", "destroy")
WHEEL_NAMES = (*dict.fromkeys(FULL), "hi", "destroy", "nothing")
FACE_CARDS = frozenset(card for card in BASIC if card[0] in "BTJHQK")

# What an Omnihedron counts as once its coin has fallen.
LUCKY, UNLUCKY = "omnihedron-lucky", "omnihedron-unlucky"

# A flip is judged by the cards' numbers here. Last come those that cannot be compared as they are.
UNRANKED = ("omnihedron", "wheel", "destroy")
NAMES = (*(card for card in WHEEL_NAMES if card not in UNRANKED), LUCKY, UNLUCKY, *UNRANKED)
NUMBERS = {name: number for number, name in enumerate(NAMES)}
RANKED = len(NAMES) - len(UNRANKED)

_UNKNOWN = 2
_VERDICTS = bytearray([_UNKNOWN]) * (4 * RANKED**2)
_WATCHERS, _CRONES = ("watcher", "hi"), ("crone", "darkness")
_KIND_BEATS = {"arrow": "joker", "talisman": "arrow", "joker": "talisman"}
_COLOUR_BEATS = {"black": "blue", "blue": "red", "red": "green", "green": "black"}


@cache
def beats(a: str, b: str, travelers: str, ace_high: bool) -> bool:
    """Whether `a` beats `b`, by the first row of the rule book's table that applies."""
    if "nothing" in (a, b):
        return a != "nothing"
    if a in (LUCKY, UNLUCKY) or b in (LUCKY, UNLUCKY):
        return a != b and (a == LUCKY or b == UNLUCKY)
    if a in _WATCHERS:
        return b not in _WATCHERS + _CRONES
    if b in _WATCHERS:
        return a in _CRONES
    if a in _CRONES or b in _CRONES:
        return a not in _CRONES
    (kind_a, *suits_a), (kind_b, *suits_b) = a.split("-"), b.split("-")
    if kind_a in _KIND_BEATS and kind_b in _KIND_BEATS:
        return _KIND_BEATS[kind_a] == kind_b
    if kind_a in _KIND_BEATS or kind_b in _KIND_BEATS:
        # Of a Traveler's or Hunter's two colours, one always ties, so the other one decides.
        return any(_COLOUR_BEATS[colour] in _colours(suits_b) for colour in _colours(suits_a))
    order = (*(rank for rank in _ORDER[travelers] if not (ace_high and rank == "A")), "A")
    return order.index(kind_a) > order.index(kind_b)


def _colours(suits: Sequence[str]) -> list[str]:
    return [COLOURS.get(suit, suit) for suit in suits]


def number_beats(a: int, b: int, low_travelers: bool, ace_high: bool) -> int:
    """`beats` for two cards' numbers, as 1 or 0. Each answer is worked out once."""
    key = ((2 * low_travelers + ace_high) * RANKED + a) * RANKED + b
    if _VERDICTS[key] == _UNKNOWN:
        _VERDICTS[key] = beats(NAMES[a], NAMES[b], "low" if low_travelers else "high", ace_high)
    return _VERDICTS[key]
