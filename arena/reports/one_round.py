"""One round of a logged game, for `arena replay --round`: each choice, and what came of them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from msgspec import Struct

from arena.errors import InputError
from arena.games.cards import show_card
from arena.games.core import Rules
from arena.reports.commentary import as_seen, describe, ending, forfeit
from arena.reports.tables import WIDTH, Style, Table, render, to_json, wrap
from arena.reports.transcript import Transcript, Turn
from arena.runs.replay import set_up, turns
from arena.text import count, printable


class _Choice(Struct, omit_defaults=True):
    seat: int
    decision: str
    legal: Sequence[str]
    move: str | None
    position: list[tuple[str, str]]
    rerun: dict[str, str | None] | None = None


def position_lines(position: Sequence[tuple[str, str]], indent: int) -> Iterator[str]:
    """A presentation's facts, in two columns."""
    labels = [printable(label) for label, _ in position]
    width = min(max(map(len, labels), default=0), WIDTH // 2)
    for label, (_, text) in zip(labels, position):
        for number, line in enumerate(wrap(printable(text), WIDTH - indent - width - 2) or [""]):
            yield f"{'':{indent}}{'' if number else label:<{width}}  {line}".rstrip()


def one_round(
    transcript: Transcript,
    rules: Rules,
    seed: str,
    number: int,
    style: Style,
    rerun: Iterable[Turn] | None = None,
) -> str:
    """Render round `number`: each seat's position and move, and then what happened."""
    game, seat, presentation = transcript.game, transcript.seat, transcript.story.presentation
    played = next((found for found in transcript.rounds if found.number == number), None)
    if played is None:
        raise InputError(
            f"game {game.id} has no round {number:,}: it lasted {count(game.rounds, 'round')}"
        )
    choices = []
    for view, move in turns(set_up(rules, seed, game.variant, game.deal)[1], game):
        if view.round > number:
            break
        if view.round == number and seat in (None, view.seat):
            position = list(presentation.facts(view, game.bots))
            choices.append(_Choice(view.seat, view.decision, view.legal, move, position))
    if rerun is not None:
        _add_rerun(choices, rerun, number)
    told = [describe(presentation, event, game.bots) for event in played.events]
    faults = (as_seen(fault, seat) for fault in game.faults if fault.round == number)
    told += [line for fault in faults for line in forfeit(fault, game.bots)]
    if played is transcript.rounds[-1]:
        told.append(ending(game, transcript.story.final_points))

    if style is Style.JSON:
        data: dict[str, Any] = {"id": game.id, "variant": game.variant, "bots": game.bots}
        return to_json(data | {"seat": seat, "round": number, "choices": choices, "told": told})
    whose = "" if seat is None else f", as {game.bots[seat]} saw it"
    title = f"Game {game.id}: {game.variant}, round {number:,} of {game.rounds:,}{whose}"
    parts = [(choice.position, list(_move_lines(choice, game.bots))) for choice in choices]
    parts.append(([], told))
    if style is not Style.TABLE:
        rows = [row for facts, said in parts for row in (*facts, *(("", line) for line in said))]
        return render([Table(["what", "text"], rows, title, left=(0, 1))], style)
    blocks = [_wrapped([title])]
    blocks += [[*position_lines(facts, 2), *_wrapped(said)] for facts, said in parts]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _add_rerun(choices: list[_Choice], rerun: Iterable[Turn], number: int) -> None:
    """Add to `choices` what the bot does when it is asked again.

    It is asked from the start of the game, so that it remembers what it did then.
    """
    for turn in rerun:
        if turn.view.round > number:
            break
        if turn.view.round == number:
            waiting = (c for c in choices if c.seat == turn.view.seat and c.rerun is None)
            for choice in islice(waiting, 1):
                fault = str(turn.fault) if turn.fault else None
                choice.rerun = {"move": turn.move, "printed": turn.printed, "fault": fault}


def _move_lines(choice: _Choice, names: Sequence[str]) -> Iterator[str]:
    move = "no move" if choice.move is None else show_card(choice.move)
    yield f"> {names[choice.seat]}, {choice.decision}: {move}"
    if again := choice.rerun:
        yield f"  rerun: {again['fault'] or show_card(again['move'] or 'no move')}"
        yield from (f"  | {line}" for line in (again["printed"] or "").expandtabs(4).splitlines())


def _wrapped(lines: Iterable[str]) -> list[str]:
    return ["\n    ".join(wrap(printable(line), WIDTH - 4)) for line in lines]
