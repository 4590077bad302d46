"""The layer for card games: the standard deck, and rules and states that deal and hold cards."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any, Literal, TypeVar

from arena.errors import InputError, unknown
from arena.games.chance import Chance
from arena.games.core import Deal, GameRules, GameState
from arena.games.objects import all_true

RANKS = "23456789TJQKA"
DECK = RANKS * 4
UNSEEN = "?"

_DEALS_SEARCHED = 500


class Rules(GameRules, frozen=True, kw_only=True):
    """A card game with its options. A subclass's fields are the options that a config can set."""

    at_limit: Literal["draw", "most_cards"] = "draw"

    def beats(self, a: str, b: str) -> bool:
        """Whether card `a` beats card `b`."""
        raise NotImplementedError

    def deal(self, chance: Chance) -> Deal:
        """Each seat's cards, top first, as a string of ranks or a list. Any stock follows."""
        raise NotImplementedError

    def lay_out(self, deal: Deal, chance: Chance) -> "State[Any]":
        """The table before the first round."""
        raise NotImplementedError

    def position(self, text: str) -> "State[Any]":
        """A game at its first move, forced or not, from a deal that is written out.

        Commas part the seats and spaces the cards, as in `Ah 9s, Kh Qs`. A stock may follow, or
        else has the other cards. Games may have a notation of their own. Raises `InputError`.
        """
        state = self.lay_out(_read_deal(text, self.seats, self.deal), Chance(b"position"))
        state.start_round()
        while state.places is None and not any(state.choices):
            state.play([""] * self.seats)
        return state


R = TypeVar("R", bound=Rules)


class State(GameState[R]):
    """A card game in progress. It also writes `held` and `cards`, and a seat that ends a round
    with no cards is out."""

    def held(self) -> Sequence[int]:
        """How many cards each seat has, those on the table apart."""
        raise NotImplementedError

    def cards(self) -> Iterable[str]:
        """Every card of the deal, wherever it is now."""
        raise NotImplementedError

    def end_round(self) -> None:
        """Put out the seats with no cards, apply the round limit, and start the next round."""
        held = self.held()
        if not all_true(held):
            self.knock_out([seat for seat in self.still_in() if not held[seat]], "all_cards")
            if self.places is not None:
                return
        GameState.end_round(self)

    def _finish_at_limit(self) -> None:
        held = self.held()
        self.finish("round_limit", held if self.rules.at_limit == "most_cards" else None)
        counts = tuple([None if out else cards for cards, out in zip(held, self.out_in)])
        if self.final_points == counts:  # a count of cards that broke a tie is not a score
            self._keep_points(self.points_so_far())


def read_cards(typed: str) -> str:
    """Cards as a person types them (`10 j q`), as a string of ranks (`TJQ`)."""
    cards = "".join(typed.upper().replace("10", "T").replace(",", " ").split())
    for card in cards:
        if card not in RANKS:
            raise ValueError(f"{card!r} in {typed!r} is not a card; use 2 to 10, J, Q, K or A")
    return cards


def show_card(card: str) -> str:
    """A card or a move as people see it."""
    return "10" if card == "T" else card


def _read_deal(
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
