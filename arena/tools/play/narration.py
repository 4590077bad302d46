"""What happened since a person last moved, told briefly where that was a long time."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from arena.games.core import Event
from arena.games.presentation import Presentation
from arena.games.wording import Names
from arena.reports.commentary import Round, commentary, describe, figure
from arena.text import count, listed

_TOLD_IN_FULL = 8
_LAST_ROUNDS = 3
_CHECKPOINTS = 6


def narrate(
    presentation: Presentation[Any],
    events: Sequence[Event],
    names: Names,
    closed: Mapping[int, Round] = {},
) -> Iterator[str]:
    """`closed` has the rounds whose outcome is known, by number."""

    def in_full(rounds: Sequence[Round]) -> Iterator[str]:
        for played, sentences in commentary(presentation, rounds, names):
            yield f"Round {played.number:,}: {' '.join(sentences)}"

    def in_brief(rounds: Sequence[Round]) -> Iterator[str]:
        wars = sum(played.has_war for played in rounds)
        aside = f", and {count(wars, 'war')}" if wars else ""
        yield f"Rounds {rounds[0].number:,} to {rounds[-1].number:,} pass with no choice{aside}."
        stride = max(len(rounds) // _CHECKPOINTS, _TOLD_IN_FULL)
        for passed, played in enumerate(rounds, 1):
            for event in played.events:
                if event.kind == "out":
                    yield f"Round {played.number:,}: {describe(presentation, event, names)}"
            if passed % stride == 0 and (after := closed.get(played.number)):
                pairs = zip(names, after.standing)
                counts = [f"{name} {figure(n)}" for name, n in pairs if n or after.points]
                what = "Points" if after.points else "Cards"
                yield f"{what} after round {played.number:,}: {listed(counts)}."

    rounds = [Round(n, tuple(group), (0,)) for n, group in groupby(events, lambda e: e.round)]
    if len(rounds) > _TOLD_IN_FULL:
        # The first round holds the outcome of the person's own move.
        yield from in_full(rounds[:1])
        yield from in_brief(rounds[1:-_LAST_ROUNDS])
        rounds = rounds[-_LAST_ROUNDS:]
    yield from in_full(rounds)
