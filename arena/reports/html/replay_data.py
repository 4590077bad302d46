"""One game, packed for the viewer in the page, which knows no rules."""

import base64
import gzip
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import msgspec

from arena.games.core import Event, GameRules, GameState, Scene
from arena.games.presentation import Group, has_views, presentation_of
from arena.reports.commentary import (
    Story,
    as_seen,
    describe,
    forfeit,
    place_in_match,
    without_text,
)
from arena.results.log import Game
from arena.text import printable

LAYING = ("flip", "stake", "play", "lead", "follow")
"""The kinds of event whose cards the viewer lays on the table."""


class _TableAtStep(NamedTuple):
    held: Sequence[int]
    groups: list[list[Group]]
    """As an onlooker sees them, and then as each seat does."""


def replay_data(
    rules: GameRules, seed: str, game: Game, faults_of: Collection[str] = (), match: int = 1
) -> dict[str, Any]:
    """The game as steps: the deal, each event, and the ending. Raises if it does not replay.

    Only the bots in `faults_of` have the text of a fault included: its message, file and line of
    code. Of any other bot's fault there is just the kind.
    """
    presentation, seats = presentation_of(rules), range(len(game.bots))
    tables: dict[int, _TableAtStep] = {}

    def look(state: GameState[Any], scenes: int) -> None:
        try:
            if not (whole := _copied(presentation.open_table(state))):
                return
            own = [_copied(presentation.table(state.view(seat))) for seat in seats]
        except Exception:
            if has_views(state):
                raise
            return
        table = _TableAtStep(tuple(state.held()), [whole, *own])
        if not tables and state.round == 1 and state.places is None:
            tables.update(dict.fromkeys(range(scenes), table))  # all told before the first choice
        tables[scenes] = table

    def step(event: Event, text: str = "") -> tuple[Any, ...]:
        return (*msgspec.structs.astuple(event), text or describe(presentation, event, game.bots))

    story = Story(rules, seed, game, look)
    faults = [f if game.bots[f.seat] in faults_of else without_text(f) for f in game.faults]

    def last_step(seat: int | None) -> tuple[Any, ...]:
        causes = [line for fault in faults for line in forfeit(as_seen(fault, seat), game.bots)]
        text = "\n".join([story.ending, *causes])
        return step(Event("end", game.rounds, game.winner), text)

    opening = "The cards are dealt." if story.has_cards else "The game begins."
    if match > 1:
        opening += f" This is {place_in_match(game, match)}."
    steps, moments = [step(Event("start", 0), opening)], [0]
    seen: list[dict[int, tuple[Any, ...]]] = [{} for _ in seats]
    settled = [0]
    for number, scene in enumerate(story.scenes, 1):
        if scene.event.kind == "round":
            continue
        for versions, version in zip(seen, scene.seen):
            if version != scene.event:
                versions[len(steps)] = step(version)
        closing = _end_of_round(story.scenes, number)
        steps.append(step(scene.event))
        moments.append(closing or number)
        settled.append(int(bool(closing)))
    for seat in seats:
        if last_step(seat) != last_step(None):
            seen[seat][len(steps)] = last_step(seat)
    steps.append(last_step(None))
    moments.append(len(story.scenes))
    settled.append(1)

    laid = any(scene.event.kind in LAYING for scene in story.scenes)
    rounds = story.rounds()
    dealt = tables[0].held if 0 in tables else [len(cards) for cards in story.deal][: len(seats)]
    return {
        "bots": [printable(bot) for bot in game.bots],
        "suits": dict(presentation.suits),
        "laying": LAYING,
        "steps": steps,
        "seen": seen,
        "settled": settled,
        "tables": [_without_laid_cards(tables.get(moment), laid) for moment in moments]
        if tables
        else [],
        "held": [dealt, *(played.held for played in rounds)],
        "points": [story.points_by_round(seat) for seat in (None, *seats)],
        "cards": story.has_cards,
        "flips": story.has_flips,
    }


def _copied(groups: Iterable[Group]) -> list[Group]:
    """Copy the groups' lists of cards, which may be the state's own and change as it does."""
    return [
        msgspec.structs.replace(g, cards=tuple(g.cards)) if isinstance(g.cards, list) else g
        for g in groups
    ]


def _end_of_round(scenes: Sequence[Scene], told: int) -> int | None:
    """The number of the scene that closes the round, if only seats going out follow `told`.

    A game tells of a win before it moves the cards, so such a step shows that later table.
    """
    while told < len(scenes) and scenes[told].event.kind == "out":
        told += 1
    return told + 1 if told < len(scenes) and scenes[told].event.kind == "round" else None


def _without_laid_cards(table: _TableAtStep | None, laid: bool) -> _TableAtStep | None:
    """Drop the groups of played cards if the viewer lays those on the table itself."""
    if table is None:
        return None
    groups = [[group for group in seen if not (laid and group.played)] for seen in table.groups]
    return _TableAtStep(table.held, groups)


def packed(data: object) -> str:
    """Encode as gzipped JSON in base 64, which has no character that HTML could mistake."""
    return base64.b64encode(gzip.compress(msgspec.json.encode(data), 6, mtime=0)).decode()
