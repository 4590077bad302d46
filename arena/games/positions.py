"""Reading a position as people write it."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain

from arena.errors import InputError, unknown
from arena.games.chance import Chance

_DEALS_SEARCHED = 500


def read_deal(
    text: str, seats: int, deal: Callable[[Chance], Sequence[Sequence[str]]]
) -> Sequence[Sequence[str]]:
    """`text` in the shape that `deal` gives. A stock that is left out gets the other cards."""
    chance = Chance(b"position")
    usual = deal(chance)
    one_letter = all(len(card) == 1 for card in chain(*usual))
    piles = [list("".join(p.split())) if one_letter else p.split() for p in text.split(",")]
    if not min(seats, len(usual)) <= len(piles) <= len(usual):
        example = ", ".join(" ".join(cards[:2]) for cards in usual[:seats])
        raise InputError(
            f"position: write each seat's cards, with commas between the seats, like {example!r}, "
            f"not {text[:80]!r}"
        )

    # One deal may leave cards out, so others are searched before a card is called unknown.
    written, known = set(chain(*piles)), set(chain(*usual))
    for _ in range(_DEALS_SEARCHED):
        if written <= known:
            break
        known.update(*deal(chance))
    else:
        raise InputError(f"position: {unknown('card', min(written - known), known)}")

    rest = list((Counter(chain(*usual)) - Counter(chain(*piles))).elements())
    for stock in usual[len(piles) :]:
        size = len(rest) if len(piles) == len(usual) - 1 else len(stock)
        piles.append(rest[:size])
        del rest[:size]
    return ["".join(new) if isinstance(old, str) else new for old, new in zip(usual, piles)]
