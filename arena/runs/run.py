"""The one reader of a run folder, which may still be growing."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path

from arena.errors import InputError
from arena.formats.base import Format
from arena.games.core import Rules
from arena.plugins.catalog import Catalog
from arena.plugins.entrant import Entrant
from arena.plugins.origin import Variant
from arena.runs.folder import (
    GAMES,
    MANIFEST,
    STANDINGS,
    Line,
    line_name,
    read_fault_outputs,
    read_lines,
    read_manifest,
    read_timings,
)
from arena.runs.game_filter import GameFilter, WhichBot, WhichVariant, name_of_bot, name_of_variant
from arena.runs.kept_code import kept_code
from arena.runs.ledger import empty_ledger
from arena.runs.lines import Game, Result, add_outputs
from arena.runs.manifest import Manifest, Timing
from arena.runs.played_game import PlayedGame
from arena.runs.repeats import RawGame
from arena.runs.run_plugins import MissingPlugin, Plugin, RunPlugins, shipped_format
from arena.runs.standings import Standings
from arena.runs.writer import output_file

_MOST_PRINTED = 50_000


def open_run(path: str | PathLike[str], *, plugins: Sequence[Plugin] = ()) -> "Run":
    """A stored run. `plugins` are the files, or the `Rules` classes, that it may need."""
    return Run(
        path,
        plugins if isinstance(plugins, Sequence) and not isinstance(plugins, str) else [plugins],
    )


class Run:
    """A run's `path`, `standings` and `games()`. Reading them runs no bot and writes nothing."""

    def __init__(
        self,
        path: str | PathLike[str],
        plugins: Sequence[Plugin] = (),
        manifest: Manifest | None = None,
    ) -> None:
        """A `manifest` stands in for run.json, to see which games would count under it."""
        self.path = Path(path)
        if self.path.name in (MANIFEST, GAMES, STANDINGS) and self.path.is_file():
            self.path = self.path.parent
        self.manifest = manifest or read_manifest(self.path)
        self._plugins = RunPlugins(self.manifest, plugins)
        self._variants: dict[str, Variant] = {}
        self._hashes = {bot.name: bot.hash for bot in self.manifest.bots}
        self._players = {v.name: (v.seats, set(v.bots)) for v in self.manifest.variants}

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    @cached_property
    def standings(self) -> Standings:
        """Worked out from the games, when first asked for."""
        from arena.runs.scoring import build_standings

        try:
            format = self.format
        except MissingPlugin as missing:
            note = f"These are the ratings alone, as {missing}."
            finished = (self.path / STANDINGS).exists()
            return build_standings(self.manifest, self._counting(RawGame), None, note, finished)
        return build_standings(self.manifest, self._counting(RawGame), format)

    def games(
        self,
        *,
        bot: WhichBot = None,
        opponent: WhichBot = None,
        variant: WhichVariant = None,
        outcome: str | None = None,
        fault: bool = False,
        fault_kind: str | None = None,
    ) -> Iterator[PlayedGame]:
        """The games that count, one at a time. The filters are those of `arena log`."""
        wanted = GameFilter(
            bot=name_of_bot(self.manifest, bot),
            opponent=name_of_bot(self.manifest, opponent),
            variant=name_of_variant(self.manifest, variant),
            outcome=outcome,
            fault=fault,
            fault_kind=fault_kind,
        )
        seed = self.manifest.seed
        return (PlayedGame.of(line, seed, self.rules) for line in self.select(Game, wanted))

    def game(self, game_id: str) -> PlayedGame:
        """The game with this id, or with the only id that starts so."""
        return PlayedGame.of(self.find(game_id), self.manifest.seed, self.rules)

    def rules(self, variant: str) -> Rules:
        return self.variant(variant).rules

    # The rest is for the arena's own commands.

    def played_with(self, variants: Sequence[Variant], format: Format) -> None:
        """Take these as they are. Their plugins' files may have been edited since the run began."""
        self._variants |= {variant.name: variant for variant in variants}
        if format.name == self.manifest.config.format["use"]:
            self.format = format

    def variant(self, name: str) -> Variant:
        if name not in self._variants:
            self._variants[name] = self._plugins.variant(self.manifest.variant(name))
        return self._variants[name]

    @cached_property
    def format(self) -> Format | None:
        """None for a run that has no schedule. Raises `MissingPlugin`."""
        return self._plugins.format()

    @property
    def catalog(self) -> Catalog:
        return self._plugins.catalog

    def lines(self, kind: type[Line]) -> Iterator[tuple[int, Line]]:
        """Every finished line with its offset, whether or not its game counts."""
        return read_lines(self.path / GAMES, kind)

    def counts(self, game: Result) -> bool:
        """False for a game of a bot that has since been changed or withdrawn."""
        seats, players = self._players.get(game.variant, (0, set()))
        return (
            len(game.bots) == seats
            and game.hashes == tuple(map(self._hashes.get, game.bots))
            and players.issuperset(game.bots)
        )

    def _counting(self, kind: type[Line]) -> Iterator[Line]:
        return (game for _, game in self.lines(kind) if self.counts(game))

    @property
    def pairs_by_results(self) -> bool:
        shipped = shipped_format(self.manifest.config.format["use"])
        return shipped.adaptive if shipped else self.manifest.adaptive

    def counted(self, kind: type[Line]) -> Iterator[tuple[int, Line]]:
        """The games behind the standings, with their offsets. A repeated line comes once."""
        add = empty_ledger(self.pairs_by_results).add
        return (line for line in self.lines(kind) if self.counts(line[1]) and add(line[1]))

    def select(self, kind: type[Line], wanted: GameFilter) -> Iterator[Line]:
        return wanted.checked(self.manifest).apply(game for _, game in self.counted(kind))

    def line_at(self, offset: int) -> Game:
        return next(read_lines(self.path / GAMES, Game, offset))[1]

    def line_name(self, offset: int) -> str:
        return line_name(self.path / GAMES, offset)

    def find(self, game_id: str) -> Game:
        """The line whose id starts so, whether or not it counts, with its faults' `output`."""
        found: dict[str, int] = {}
        for offset, game in self.lines(Result):
            if game.id.startswith(game_id):
                found.setdefault(game.id, offset)
                if game.id == game_id or len(found) > 1:
                    break
        if len(found) != 1:
            problem = "more than one game id starts with" if found else "no game has the id"
            raise InputError(f"{self.path}: {problem} {game_id!r}; `arena log` lists the games")
        line = self.line_at(*found.values())
        add_outputs([line], read_fault_outputs(self.path))
        return line

    def stored_standings(self) -> bytes | None:
        path = self.path / STANDINGS
        return path.read_bytes() if path.is_file() else None

    def timings(self) -> list[Timing]:
        """Of the bots as they now stand. Empty if the run has not kept any."""
        found = read_timings(self.path)
        return [timing for timing in found if self._hashes.get(timing.bot) == timing.hash]

    def printed(self, bot: str) -> str:
        """The first of what `bot` printed. A link is not followed: it could lead to any file."""
        path = output_file(self.path, bot)
        if path.parent.is_symlink() or path.is_symlink() or not path.is_file():
            return ""
        with path.open(encoding="utf-8", errors="replace") as file:
            return file.read(_MOST_PRINTED)

    def kept_code(self, bot: str, digest: str) -> Entrant | None:
        return kept_code(self.path, bot, digest)
