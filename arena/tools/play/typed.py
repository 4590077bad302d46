"""From what a person typed to a move."""

from collections.abc import Sequence

from arena.errors import unknown
from arena.games.cards import RANKS, show_card
from arena.text import keyword, listed, shorten

MOVES_LISTED = 13

_RANK_NAMES = {"10": "T", "ten": "T", "jack": "J", "queen": "Q", "king": "K", "ace": "A"}


def read_move(typed: str, legal: Sequence[str]) -> str:
    """Any letter case, `10` for `T`, words in any order, and the start of just one move.

    Raises ValueError.
    """
    text, word = typed.strip(), keyword(typed)
    if text in legal:
        return text
    matches = [move for move in legal if keyword(move) == word] or [
        move
        for move in legal
        if word and (_words(move) == _words(word) or keyword(move).startswith(word))
    ]
    if len(matches) == 1:
        return matches[0]
    quoted = repr(shorten(text, 40))
    if matches:
        raise ValueError(f"{quoted} could be {either(matches)}.")
    if len(legal) > MOVES_LISTED:
        raise ValueError(f"{unknown('move', text, legal)} (moves lists them all)")
    card = _RANK_NAMES.get(word, word.upper())
    if {card, *legal} <= set(RANKS):
        raise ValueError(f"You cannot play {show_card(card)} now. Type {either(legal)}.")
    raise ValueError(f"{quoted} is not a move. Type {either(legal)}, or help.")


def _words(move: str) -> list[str]:
    words = [word for word in keyword(move).split("-") if word != "of"]
    return sorted(_RANK_NAMES.get(word, word).lower() for word in words)


def families(moves: Sequence[str]) -> list[tuple[str, str]]:
    """Moves by what follows their first hyphen, as in `-hearts` with `J Q K`."""
    starts: dict[str, list[str]] = {}
    for move in moves:
        start, hyphen, ending = move.partition("-")
        starts.setdefault(hyphen + ending or "(alone)", []).append(start)
    return [(ending, " ".join(words)) for ending, words in starts.items()]


def either(moves: Sequence[str]) -> str:
    shown = [show_card(move) for move in moves]
    if len(shown) > MOVES_LISTED:
        shown = [*shown[:5], f"one of {len(shown) - 5} more"]
    return listed(shown, "or")
