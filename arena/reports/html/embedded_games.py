"""The games that go into the page, within a budget of bytes and of work."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from pathlib import Path

import msgspec
from msgspec import Struct

from arena.errors import ArenaError, InputError
from arena.games.core import Rules
from arena.reports.html.highlights import NAMED, Pick
from arena.reports.html.replay_data import film, packed
from arena.runs.folder import GAMES, DamagedLog, RunFolder
from arena.runs.lines import Game
from arena.runs.reopen import rules_of
from arena.text import count

MOST_PICKS = 900
MOST_ROUNDS = 400_000
"""Of all the games together: replaying is most of the time that a report takes."""
LONGEST_GAME = 100_000
"""A game is held whole while it is packed, so its length decides the memory needed."""
_MARKUP_BYTES = 500


class Reel(Struct):
    picks: list[Pick] = []
    films: dict[str, str] = {}
    """By game id."""
    notes: list[str] = []
    """Why a game that a reader would look for is not here."""


def named_reel(folder: RunFolder, games: Sequence[Game], plugins: Sequence[Path]) -> Reel:
    """The games that the user asked for: all of them, or an error."""
    reel = Reel()
    for game in {game.id: game for game in games}.values():
        rules = rules_of(folder, game.variant, plugins)
        try:
            reel.films[game.id] = packed(film(rules, folder.manifest.seed, game))
        except InputError:
            raise
        except ArenaError as error:
            raise ArenaError(f"game {game.id} does not replay: {error}") from None
        reel.picks.append(Pick(0, game, "", NAMED))
    return reel


def chosen_reel(
    folder: RunFolder,
    wishes: Iterable[Pick],
    room: int,
    plugins: Sequence[Path],
    warn: Callable[[str], None],
) -> Reel:
    """As many of `wishes` as fit in `room` bytes. One that cannot be shown costs only itself."""
    reel, picks = Reel(), list(wishes)
    rules = _rules(folder, {pick.game.variant for pick in picks}, plugins, reel.notes)
    picks = [pick for pick in picks if pick.game.variant in rules]
    offsets = _offsets(folder, {pick.line for pick in picks[:MOST_PICKS]})
    rounds_left, broken = MOST_ROUNDS, set()
    for pick in picks[:MOST_PICKS]:
        result = pick.game
        if result.id in broken:
            continue
        if result.id not in reel.films:
            if result.rounds > min(rounds_left, LONGEST_GAME) or room <= 0:
                continue
            rounds_left -= result.rounds
            try:
                game = _read(folder, offsets[pick.line])
                text = packed(film(rules[game.variant], folder.manifest.seed, game))
            except ArenaError as error:
                broken.add(result.id)
                reel.notes.append(f"Game {result.id} does not replay: {error}.")
                continue
            if len(text) > room:
                continue
            room -= len(text)
            reel.films[result.id] = text
        room -= _MARKUP_BYTES + len("".join(result.bots).encode())
        reel.picks.append(pick)
    if len(reel.notes) > 5:
        reel.notes[5:] = [f"And {len(reel.notes) - 5:,} more like these."]
    for note in reel.notes:
        warn(note)
    if folder.manifest.config.log == "results" and len(rules) < len(folder.manifest.variants):
        reel.notes.append(
            "This run kept no moves (log: results), so games with choices cannot be replayed."
        )
    if crowded_out := len({pick.game.id for pick in picks}.difference(reel.films, broken)):
        reel.notes.append(
            f"To keep this file small, {count(crowded_out, 'more game')} had to stay out. "
            "Whoever has the run's folder can embed any game, with arena report RUN --game ID."
        )
    return reel


def _rules(
    folder: RunFolder, variants: set[str], plugins: Sequence[Path], notes: list[str]
) -> dict[str, Rules]:
    found = {}
    for variant in sorted(variants):
        try:
            rules = rules_of(folder, variant, plugins)
        except ArenaError as error:
            if any(not path.is_file() for path in plugins):
                raise
            notes.append(f"No replays of {variant}: {error}")
            continue
        if folder.manifest.config.log != "results" or not rules.has_choices:
            found[variant] = rules
    return found


def _offsets(folder: RunFolder, lines: set[int]) -> dict[int, int]:
    """Where each of these lines starts, so that one game at a time is in memory."""
    offsets, offset = {}, 0
    if lines:
        with (folder.path / GAMES).open("rb") as file:
            for number, line in enumerate(islice(file, max(lines)), 1):
                if number in lines:
                    offsets[number] = offset
                offset += len(line)
    return offsets


def _read(folder: RunFolder, offset: int) -> Game:
    with (folder.path / GAMES).open("rb") as file:
        file.seek(offset)
        try:
            return msgspec.json.decode(file.readline(), type=Game)
        except (ValueError, RecursionError) as error:
            raise DamagedLog(f"its line is damaged: {error}") from None
