"""A game in words. It knows only the shared kinds of event, so it serves a plugin's game too."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby

from msgspec import Struct

from arena.games.cards import UNSEEN, show_card
from arena.games.core import Event, Scene
from arena.runs.lines import Fault, Result
from arena.text import count, listed, printable

Names = Sequence[str]

_CARDS_NAMED = 16
_VERBS = {"fight", "surrender"}
_WHY_OUT = {
    "all_cards": "with no cards left",
    "short_war": "with too few cards to finish the war",
    "forfeit": "by forfeit",
}


class Round(Struct, frozen=True):
    number: int
    events: tuple[Event, ...]
    held: tuple[int, ...]
    """How many cards each seat is left with."""

    @property
    def has_war(self) -> bool:
        return any(e.kind == "flip" and e.seat is None and e.note != "destroy" for e in self.events)

    @property
    def has_upset(self) -> bool:
        return any(event.note == "upset" for event in self.events)


def rounds_of(story: Iterable[Scene], seat: int | None = None) -> Iterator[Round]:
    """A story round by round: whole, or as `seat` saw it."""
    events: list[Event] = []
    for scene in story:
        if scene.event.kind == "round":
            yield Round(scene.event.round, tuple(events), scene.held)
            events = []
        else:
            events.append(scene.seen[seat] if seat is not None and scene.seen else scene.event)


def describe(event: Event, names: Names) -> str:
    """One event as a sentence that is safe to print. A seat named `you` is spoken to."""
    return _sentence(_TELLERS.get(event.kind, _anything)(event, names))


def with_new_leaders(rounds: Iterable[Round]) -> Iterator[tuple[Round, int | None]]:
    """Each round, and the seat that took the lead in it from another."""
    leader = None
    for played in rounds:
        before, most = leader, max(played.held)
        if played.held.count(most) == 1:
            leader = played.held.index(most)
        yield played, None if before in (None, leader) else leader


def commentary(rounds: Iterable[Round], names: Names) -> Iterator[tuple[Round, list[str]]]:
    """Each round with its sentences."""
    for played, new_leader in with_new_leaders(rounds):
        sentences = []
        for kind, events in groupby(played.events, lambda event: event.kind):
            if kind == "stake":
                sentences.append(_sentence(_stakes(list(events), names)))
            else:
                sentences += [describe(event, names) for event in events]
        if new_leader is not None:
            sentences.append(_sentence(f"{_does(names[new_leader], 'take')} the lead."))
        yield played, sentences or ["Nothing is shown."]


def ending(game: Result) -> str:
    """Who won, when and why."""
    first = [bot for bot, place in zip(game.bots, game.places) if place == min(game.places)]
    rest = sorted((place, bot) for bot, place in zip(game.bots, game.places) if bot not in first)
    verdict = _does(first[0], "win") if len(first) == 1 else f"{listed(first)} draw"
    why = {
        "all_cards": "nobody else has a card" if len(first) == 1 else "nobody has a card",
        "short_war": "a war could not be finished",
        "round_limit": "the round limit was reached",
        "forfeit": f"{listed([game.bots[fault.seat] for fault in game.faults])} forfeited",
    }.get(game.end, game.end.replace("_", " "))
    sentence = f"{verdict} after {count(game.rounds, 'round')}: {why}."
    if len(game.bots) > 2 and rest:
        sentence += f" Then {listed([f'{bot} (place {place})' for place, bot in rest])}."
    return _sentence(sentence)


def forfeit(fault: Fault, names: Names) -> list[str]:
    """Why a seat forfeited, and the line of its code if that is known."""
    who = _does(names[fault.seat], "forfeit")
    lines = [f"{who} in round {fault.round:,} ({fault.kind}): {fault.message}"]
    if fault.where:
        lines.append(f"at {fault.where}" + (f": {fault.code.strip()}" if fault.code else ""))
    return [_sentence(line) for line in lines]


def show_cards(cards: Iterable[str | None]) -> str:
    return " ".join(show_card(str(card)) for card in cards if card is not None)


def _sentence(text: str) -> str:
    """A bot's name keeps its case even at the start, since that is how it is typed."""
    return printable("Y" + text[1:] if text.startswith(("you ", "your ")) else text)


def _name(names: Names, seat: int) -> str:
    return names[seat] if 0 <= seat < len(names) else f"seat {seat}"


def _does(name: str, verb: str) -> str:
    return f"{name} {verb}" if name.lower() == "you" else f"{name} {verb}s"


def whose(name: str) -> str:
    return f"{name}r" if name.lower() == "you" else f"{name}'s"


def _by_seat(values: Sequence[str | None]) -> dict[int, str]:
    return {seat: show_card(str(value)) for seat, value in enumerate(values) if value is not None}


def _flip(event: Event, names: Names) -> str:
    moves = _by_seat(event.moves)
    cards = {
        seat: f"{whose(_name(names, seat))} {card}{_manner(card, moves.get(seat))}"
        for seat, card in _by_seat(event.cards).items()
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
    if move == "bottom":
        return " from the bottom"
    return f" (as {move})" if card == "wheel" else f" ({move})"


def _stakes(events: Sequence[Event], names: Names) -> str:
    laid: dict[int, list[str]] = {}
    for event in events:
        for seat, card in _by_seat(event.cards).items():
            laid.setdefault(seat, []).append(card)
    if not laid:
        return _anything(events[0], names)

    def pile(cards: list[str]) -> str:
        hidden = set(cards) == {UNSEEN}
        return f"{count(len(cards), 'card')} face down" if hidden else " ".join(cards)

    piles = {seat: pile(cards) for seat, cards in laid.items()}
    if len(piles) == 2 and len(set(piles.values())) == 1:
        return f"Both stake {piles.popitem()[1]}."
    return listed([f"{_does(_name(names, s), 'stake')} {text}" for s, text in piles.items()]) + "."


def _choice(event: Event, names: Names) -> str:
    moves = _by_seat(event.moves)
    if not moves:
        return _anything(event, names)
    if len(moves) == 2 and len(set(moves.values())) == 1:
        move = moves.popitem()[1]
        return f"Both {move}." if move in _VERBS else f"Both choose {move}."
    said = [
        _does(_name(names, seat), move)
        if move in _VERBS
        else f"{_does(_name(names, seat), 'choose')} {move}"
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
    return f"{_does(_name(names, event.seat), 'win')} the war, taking {cards}."


def _pickup(event: Event, names: Names) -> str:
    if event.seat is None:
        return _anything(event, names)
    return f"{_does(_name(names, event.seat), 'pick')} up the cards won so far."


def _out(event: Event, names: Names) -> str:
    if event.seat is None:
        return _anything(event, names)
    name = _name(names, event.seat)
    why = _WHY_OUT.get(event.note, f"({event.note.replace('_', ' ')})" if event.note else "")
    return f"{name} {'are' if name.lower() == 'you' else 'is'} out {why}".rstrip() + "."


def _anything(event: Event, names: Names) -> str:
    """A kind of a plugin's own: everything that it holds, with no meaning read into it."""
    subject = event.kind.replace("_", " ").capitalize()
    if event.seat is not None:
        subject += f" for {_name(names, event.seat)}"
    facts = [
        event.note,
        event.cards and f"cards {show_cards(event.cards)}",
        event.moves and f"moves {show_cards(event.moves)}",
    ]
    details = "; ".join(str(fact) for fact in facts if fact)
    return f"{subject}: {details}." if details else f"{subject}."


_TELLERS: dict[str, Callable[[Event, Names], str]] = {
    "flip": _flip,
    "stake": lambda event, names: _stakes([event], names),
    "choice": _choice,
    "coin": _coin,
    "take": _take,
    "pickup": _pickup,
    "out": _out,
}
