"""The default sentence for each kind of event."""

from collections.abc import Callable, Iterable, Sequence

from arena.games.cards import UNSEEN, show_card
from arena.games.core import Event
from arena.text import count, listed, printable

Names = Sequence[str]

_CARDS_NAMED = 16
_VERBS = {"fight", "surrender"}
_ACTIONS = ("play", "lead", "follow", "draw", "discard", "show", "pass", "bid", "call", "fold")
_WHY_OUT = {
    "all_cards": "with no cards left",
    "short_war": "with too few cards to finish the war",
    "forfeit": "by forfeit",
}


def describe(event: Event, names: Names) -> str:
    """Tell an event in one sentence. A seat named `you` is spoken to."""
    return _TELLERS.get(event.kind, _anything)(event, names)


def show_cards(cards: Iterable[str | None]) -> str:
    return " ".join(show_card(str(card)) for card in cards if card is not None)


def sentence(text: str) -> str:
    """Capitalise an opening "you". A bot's name keeps its case, since that is how it is typed."""
    return printable("Y" + text[1:] if text.startswith(("you ", "your ")) else text)


def _name(names: Names, seat: int) -> str:
    return names[seat] if 0 <= seat < len(names) else f"seat {seat}"


def does(name: str, verb: str) -> str:
    """A subject with its verb: "north plays", or "you play"."""
    if name.lower() == "you":
        return f"{name} {verb}"
    return f"{name} {verb}{'es' if verb.endswith('s') else 's'}"


def whose(name: str) -> str:
    return f"{name}r" if name.lower() == "you" else f"{name}'s"


def _cards_by_seat(event: Event) -> dict[int, str]:
    return {seat: show_card(str(card)) for seat, card in enumerate(event.cards) if card}


def _moves_by_seat(event: Event) -> dict[int, str]:
    return {seat: str(move) for seat, move in enumerate(event.moves) if move}


def _moves(event: Event) -> str:
    return " ".join(_moves_by_seat(event).values())


def _flip(event: Event, names: Names) -> str:
    moves = _moves_by_seat(event)
    cards = {
        seat: f"{whose(_name(names, seat))} {card}{_manner(card, moves.get(seat))}"
        for seat, card in _cards_by_seat(event).items()
    }
    if not cards or (event.seat is not None and event.seat not in cards):
        return _anything(event, names)
    if event.note == "destroy":
        return f"The flip is destroyed, and with it {listed(list(cards.values()))}."
    aside = f" ({event.note})" if event.note not in ("", "upset") else ""
    if event.seat is None:
        first, *others = cards.values()
        if len(others) == 1:
            return f"{first} ties with {others[0]}{aside}: war!"
        return f"No card wins among {listed(list(cards.values()))}{aside}: war!"
    best = cards.pop(event.seat)
    verdict = f"beats {listed(list(cards.values()))}" if cards else "wins unopposed"
    return f"{best} {verdict}{aside}" + (": an upset!" if event.note == "upset" else ".")


def _manner(card: str, move: str | None) -> str:
    if move in (None, "top", card):
        return ""
    return " from the bottom" if move == "bottom" else f" ({move})"


def stakes(events: Sequence[Event], names: Names) -> str:
    """Tell several `stake` events in one sentence."""
    laid: dict[int, list[str]] = {}
    for event in events:
        for seat, card in _cards_by_seat(event).items():
            laid.setdefault(seat, []).append(card)
    if not laid:
        return _anything(events[0], names)

    def pile(cards: list[str]) -> str:
        hidden = set(cards) == {UNSEEN}
        return f"{count(len(cards), 'card')} face down" if hidden else " ".join(cards)

    piles = {seat: pile(cards) for seat, cards in laid.items()}
    if len(piles) == 2 and len(set(piles.values())) == 1:
        return f"Both stake {piles.popitem()[1]}."
    return listed([f"{does(_name(names, s), 'stake')} {text}" for s, text in piles.items()]) + "."


def _choice(event: Event, names: Names) -> str:
    moves = _moves_by_seat(event)
    if not moves:
        return _anything(event, names)
    if len(moves) == 2 and len(set(moves.values())) == 1:
        move = moves.popitem()[1]
        return f"Both {move}." if move in _VERBS else f"Both choose {move}."
    said = [
        does(_name(names, seat), move)
        if move in _VERBS
        else f"{does(_name(names, seat), 'choose')} {move}"
        for seat, move in moves.items()
    ]
    return listed(said) + "."


def _coin(event: Event, names: Names) -> str:
    owner = "The" if event.seat is None else whose(_name(names, event.seat))
    return f"{owner} coin falls {event.note}."


def _take(event: Event, names: Names) -> str:
    cards = count(len(event.cards), "card")
    if len(event.cards) <= _CARDS_NAMED and set(event.cards) - {UNSEEN}:
        cards += f" ({show_cards(event.cards)})"
    if event.seat is None:
        return f"Nobody is left to win the war, and the game loses {cards}."
    return f"{does(_name(names, event.seat), 'win')} the war, taking {cards}."


def _pickup(event: Event, names: Names) -> str:
    if event.seat is None:
        return _anything(event, names)
    return f"{does(_name(names, event.seat), 'pick')} up the cards won so far."


def _out(event: Event, names: Names) -> str:
    if event.seat is None:
        return _anything(event, names)
    name = _name(names, event.seat)
    why = _WHY_OUT.get(event.note, f"({event.note.replace('_', ' ')})" if event.note else "")
    return f"{name} {'are' if name.lower() == 'you' else 'is'} out {why}".rstrip() + "."


def _action(event: Event, names: Names) -> str:
    if event.seat is None:
        return _anything(event, names)
    hidden = set(event.cards) == {UNSEEN}
    cards = count(len(event.cards), "card") if hidden else show_cards(event.cards)
    words = [does(_name(names, event.seat), event.kind), cards, _moves(event)]
    return " ".join(filter(None, [*words, event.note and f"({event.note})"])) + "."


def _trick(event: Event, names: Names) -> str:
    taker = "Nobody" if event.seat is None else _name(names, event.seat)
    details = "; ".join(filter(None, [show_cards(event.cards), event.note]))
    return f"{does(taker, 'take')} the {event.kind}{details and f' ({details})'}."


def _anything(event: Event, names: Names) -> str:
    """A kind of a plugin's own: everything that it holds, with no meaning read into it."""
    subject = event.kind.replace("_", " ").capitalize()
    if event.seat is not None:
        subject += f" for {_name(names, event.seat)}"
    facts = [
        event.note,
        event.cards and f"cards {show_cards(event.cards)}",
        event.moves and f"moves {_moves(event)}",
    ]
    details = "; ".join(str(fact) for fact in facts if fact)
    return f"{subject}: {details}." if details else f"{subject}."


_TELLERS: dict[str, Callable[[Event, Names], str]] = {
    "flip": _flip,
    "stake": lambda event, names: stakes([event], names),
    "choice": _choice,
    "coin": _coin,
    "take": _take,
    "pickup": _pickup,
    "out": _out,
    "trick": _trick,
    **dict.fromkeys(_ACTIONS, _action),
}
