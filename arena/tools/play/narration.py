"""What happened since a person last moved, told briefly where that was a long time."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from arena.games.core import Event
from arena.reports.commentary import Names, Round, commentary, describe
from arena.text import count, listed

_TOLD_IN_FULL = 8
_LAST_ROUNDS = 3
_CHECKPOINTS = 6


def narrate(
    events: Sequence[Event], names: Names, held: Mapping[int, Sequence[int]] | None = None
) -> Iterator[str]:
    """`held` is each seat's number of cards after each round, where that is known."""
    rounds = [Round(n, tuple(group), (0,)) for n, group in groupby(events, lambda e: e.round)]
    if len(rounds) > _TOLD_IN_FULL:
        # The first round holds the outcome of the person's own move.
        yield from _in_full(rounds[:1], names)
        yield from _in_brief(rounds[1:-_LAST_ROUNDS], names, held or {})
        rounds = rounds[-_LAST_ROUNDS:]
    yield from _in_full(rounds, names)


def _in_full(rounds: Sequence[Round], names: Names) -> Iterator[str]:
    for played, sentences in commentary(rounds, names):
        yield f"Round {played.number:,}: {' '.join(sentences)}"


def _in_brief(
    rounds: Sequence[Round], names: Names, held: Mapping[int, Sequence[int]]
) -> Iterator[str]:
    wars = count(sum(played.has_war for played in rounds), "war")
    yield f"Rounds {rounds[0].number:,} to {rounds[-1].number:,} pass with no choice, and {wars}."
    stride = max(len(rounds) // _CHECKPOINTS, _TOLD_IN_FULL)
    for passed, played in enumerate(rounds, 1):
        for event in played.events:
            if event.kind == "out":
                yield f"Round {played.number:,}: {describe(event, names)}"
        if passed % stride == 0 and played.number in held:
            counts = [f"{name} {cards}" for name, cards in zip(names, held[played.number]) if cards]
            yield f"Cards after round {played.number:,}: {listed(counts)}."
