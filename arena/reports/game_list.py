"""A list of games as lines of text. Nothing is held but one page."""

import shlex
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from arena.reports.tables import Cell, Style, Table, csv_line, render, to_json
from arena.runs.lines import Fault, Result
from arena.text import count, shorten

PAGE = 50
_FAULT_WIDTH = 120


def game_list(
    games: Iterator[Result], style: Style, limit: int | None, run: str, seats: int
) -> Iterator[str]:
    """Lines to print. With no `limit`, people get a page and programs get all; 0 is all."""
    games = chain(list(islice(games, 1)), games)  # a filter's error comes before any heading
    if style is Style.CSV:
        return _csv(islice(games, limit or None), seats)
    if style is Style.JSON:
        return _json(islice(games, limit or None))
    page = list(islice(games, PAGE if limit is None else limit or None))
    return iter([render([_table(page, sum(1 for _ in games), run)], style)])


def _table(page: list[Result], more: int, run: str) -> Table:
    if not page:
        return Table([], [], notes=["No game matches."])
    rows: list[list[Cell]] = [
        [
            game.id,
            game.variant,
            " v ".join(game.bots),
            "(draw)" if game.winner is None else game.bots[game.winner],
            game.rounds,
            "; ".join(_brief(game, fault) for fault in game.faults) or game.end.replace("_", " "),
        ]
        for game in page
    ]
    note = f"{count(len(page), 'game')}."
    if more:
        note = f"{count(len(page), 'game')} shown, and {more:,} more; --limit 0 lists them all."
    headers = ["id", "variant", "bots, by seat", "winner", "rounds", "end"]
    notes = [note, f"To see one: arena replay {shlex.quote(run)} {page[0].id}"]
    return Table(headers, rows, notes=notes, left=(0, 1, 2, 3, 5), whole=(0,))


def _brief(game: Result, fault: Fault) -> str:
    return shorten(f"{game.bots[fault.seat]}: {fault}", _FAULT_WIDTH)


def _csv(games: Iterable[Result], seats: int) -> Iterator[str]:
    """A column for each seat, since a name may hold any character that could join a list."""
    by_seat = [f"{column}_{seat}" for column in ("bot", "place") for seat in range(seats)]
    yield f"id,variant,deal,rotation,{','.join(by_seat)},winner,rounds,end,faults"
    for game in games:
        vacant = [None] * (seats - len(game.bots))
        yield csv_line(
            [
                game.id,
                game.variant,
                game.deal,
                game.rotation,
                *game.bots,
                *vacant,
                *game.places,
                *vacant,
                None if game.winner is None else game.bots[game.winner],
                game.rounds,
                game.end,
                "; ".join(f"{game.bots[fault.seat]}: {fault}" for fault in game.faults),
            ]
        )


def _json(games: Iterable[Result]) -> Iterator[str]:
    """One array, with a game a line."""
    held = "["
    for number, game in enumerate(games):
        yield held + "," * bool(number)
        held = "  " + to_json(game, indent=0)
    yield held
    yield "]"
