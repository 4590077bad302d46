"""Reading a run folder, which may still be growing."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import TypeVar

import msgspec

from arena.errors import InputError
from arena.runs.lines import Game, Result
from arena.runs.manifest import FORMAT_VERSION, Manifest

MANIFEST, GAMES, STANDINGS, OUTPUT = "run.json", "games.jsonl", "standings.json", "output"

Line = TypeVar("Line", bound=Result)


class DamagedLog(InputError):
    """A finished line of games.jsonl is not a game."""


class _Versioned(msgspec.Struct):
    format_version: int
    arena_version: str = "unknown"


class RunFolder:
    def __init__(self, path: str | PathLike[str], manifest: Manifest | None = None) -> None:
        self.path = Path(path)
        if self.path.name in (MANIFEST, GAMES, STANDINGS) and self.path.is_file():
            self.path = self.path.parent
        self.manifest = manifest or _read_manifest(self.path)
        self._hashes = {bot.name: bot.hash for bot in self.manifest.bots}
        self._players = {v.name: (v.seats, set(v.bots)) for v in self.manifest.variants}

    def lines(self, kind: type[Line]) -> Iterator[tuple[int, Line]]:
        """Every finished line with its number, whether or not its game still counts."""
        decode = msgspec.json.Decoder(kind).decode
        path = self.path / GAMES
        if not path.exists():
            return
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):
                try:
                    game = decode(line)
                except (ValueError, RecursionError) as error:
                    # A last line with no end is still being written, or was cut off by a crash.
                    if line.isspace() or not line.endswith(b"\n"):
                        continue
                    raise DamagedLog(f"{path}:{number}: this line is not a game: {error}") from None
                yield number, game

    def counts(self, game: Result) -> bool:
        """False for a game of a bot that has since been changed or withdrawn."""
        seats, players = self._players.get(game.variant, (0, set()))
        return (
            len(game.bots) == seats
            and game.hashes == tuple(map(self._hashes.get, game.bots))
            and players.issuperset(game.bots)
        )

    def results(self) -> Iterator[Result]:
        """The games that count, without their moves."""
        return (game for _, game in self.lines(Result) if self.counts(game))

    def games(self) -> Iterator[Game]:
        """The games that count, whole."""
        return (game for _, game in self.lines(Game) if self.counts(game))

    def find(self, game_id: str) -> Game:
        """The game with this id, or with the only id that starts so."""
        found: dict[str, int] = {}
        for number, game in self.lines(Result):
            if game.id.startswith(game_id):
                found.setdefault(game.id, number)
                if game.id == game_id or len(found) > 1:
                    break
        if len(found) != 1:
            problem = "more than one game id starts with" if found else "no game has the id"
            raise InputError(f"{self.path}: {problem} {game_id!r}; `arena log` lists the games")
        [wanted] = found.values()
        return next(game for number, game in self.lines(Game) if number == wanted)


def _read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    try:
        text = path.read_bytes()
        versions = msgspec.json.decode(text, type=_Versioned)
        if versions.format_version > FORMAT_VERSION:
            raise InputError(
                f"{folder} was written in run format {versions.format_version} by war-arena "
                f"{versions.arena_version}. This release reads up to format {FORMAT_VERSION}; "
                "upgrade war-arena to open it"
            )
        manifest = msgspec.json.decode(text, type=Manifest)
        if any(len(set(variant.bots)) < variant.seats for variant in manifest.variants):
            raise ValueError("a variant has fewer bots than seats")
        return manifest
    except (FileNotFoundError, NotADirectoryError):
        cause = f"it has no {MANIFEST}" if folder.exists() else "it does not exist"
        raise InputError(f"{folder} is not a run folder: {cause}") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {error}") from None
