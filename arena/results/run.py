"""`Run`, the one reader of a run folder: its plugins, its standings and a choice of its games."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from arena.bot import Bot, Limits
from arena.config.catalog import Catalog
from arena.config.plugins import SHIPPED, Entrant, Origin, Variant, bot_name, options_of
from arena.errors import InputError, spelled, unknown
from arena.formats.base import Format, Outcome, turned
from arena.games.core import GameRules
from arena.results.folder import (
    GAMES,
    MANIFEST,
    STANDINGS,
    Line,
    kept_code,
    line_name,
    output_file,
    read_fault_outputs,
    read_lines,
    read_manifest,
    read_outcomes,
    read_timings,
)
from arena.results.log import (
    Game,
    GameOutcome,
    Ledger,
    RawGame,
    Result,
    add_outputs,
    game_id,
    outcome_for,
)
from arena.results.manifest import BY_HAND, Manifest, Timing, VariantEntry
from arena.results.milestones import MILESTONES, Verdicts, read_verdicts
from arena.results.replay import PlayedGame, seed_of
from arena.results.schedule import Walk, walk
from arena.results.standings import Standings
from arena.submissions.files import as_path
from arena.text import for_shell, keyword, listed

Plugin = str | PathLike[str] | type[GameRules] | GameRules
"""A plugin's file, or the rules that a program passed to `arena.run`."""


class MissingPlugin(InputError):
    """The run needs a plugin that is neither installed nor named."""


class RunPlugins:
    """Plugins that the user names are loaded at once, and any other only when it is needed."""

    def __init__(self, manifest: Manifest, plugins: Sequence[Plugin]) -> None:
        self._manifest = manifest
        self._files = [Path(p) for p in plugins if isinstance(p, str | PathLike)]
        given = [p for p in plugins if not isinstance(p, str | PathLike)]
        self._classes = [p if isinstance(p, type) else type(p) for p in given]
        if self._files:
            _ = self.catalog

    @cached_property
    def catalog(self) -> Catalog:
        catalog = Catalog(self._files, drop_ins=None)
        for path in self._manifest.config.plugins:
            catalog.add_if_trusted(Path(as_path(path)))
        return catalog

    def variant(self, entry: VariantEntry) -> Variant:
        game, origin = self._game(entry)
        if game.version != entry.rules_version:
            raise InputError(
                f"this run was played under version {entry.rules_version} of the rules of "
                f"{entry.game}, and version {game.version} is installed"
            )
        try:
            variant = Variant.of(entry.name, msgspec.convert(entry.rules, game), origin)
        except msgspec.ValidationError as error:
            raise InputError(f"this run's rules of {entry.name} do not fit: {error}") from None
        return replace(variant, rank_by=entry.rank_by, match=entry.match)

    def _game(self, entry: VariantEntry) -> tuple[type[GameRules], Origin]:
        def fits(game: type[GameRules]) -> bool:
            return game.game == entry.game and entry.rules_class in ("", game.__name__)

        for game in filter(fits, self._classes if entry.rules_class else ()):
            return game, Origin.of_class(game)
        for game in filter(fits, () if entry.rules_class else SHIPPED.supplied("arena_games")):
            return game, SHIPPED
        for named in self.catalog.variants.values():
            if fits(named.game) and named.origin != SHIPPED:
                return named.game, named.origin
        if entry.rules_class:
            raise MissingPlugin(
                f"the rules of {entry.name} are the class {entry.rules_class} of the program that "
                f"played them; open the run with arena.open_run(RUN, plugins=[{entry.rules_class}])"
            )
        raise self._missing(f"the game {entry.game!r}")

    def format_class(self) -> type[Format] | None:
        name = self._manifest.config.format["use"]
        shipped: dict[str, type[Format]] = {k.name: k for k in SHIPPED.supplied("arena_formats")}
        return shipped.get(name) or self.catalog.formats.get(name)

    def format(self) -> Format | None:
        """None if the run has no schedule, or was paired by another version of its format."""
        options = dict(self._manifest.config.format)
        name = options.pop("use")
        if name == BY_HAND:
            return None
        if (kind := self.format_class()) is None:
            raise self._missing(f"the format {name!r}")
        if kind.pairing_version != self._manifest.pairing_version:
            return None
        try:
            return msgspec.convert(options, kind)
        except msgspec.ValidationError as error:
            raise InputError(f"this run's options of {name} do not fit: {error}") from None

    def _missing(self, what: str) -> MissingPlugin:
        advice = "install it, or name its file with --plugin"
        if files := [for_shell(file) for file in self._manifest.config.plugins[:5]]:
            advice = (
                f"the run used {listed(files)}. A plugin runs with your rights: if you trust it, "
                "name its file with --plugin"
            )
        causes = "".join(f"\nIt may be missing because {f}" for f in self.catalog.failures)
        return MissingPlugin(f"{what} came from a plugin that is not loaded; {advice}{causes}")


WhichBot = str | os.PathLike[str] | type[Bot] | None
WhichVariant = str | GameRules | type[GameRules] | None


def name_of_bot(manifest: Manifest, bot: WhichBot) -> str | None:
    """What a run calls a bot that is given as it was entered."""
    if bot is None or any(entry.name == bot for entry in manifest.bots):
        return bot if bot is None else str(bot)
    if isinstance(bot, type):
        names = [entry.name for entry in manifest.bots if entry.source == f"class {bot.__name__}"]
        return names[0] if len(names) == 1 else bot_name(bot)
    names = [entry.name for entry in manifest.bots if entry.use == os.path.abspath(bot)]
    return names[0] if len(names) == 1 else os.fspath(bot)


def name_of_variant(manifest: Manifest, variant: WhichVariant) -> str | None:
    rules = variant() if isinstance(variant, type) else variant
    if not isinstance(rules, GameRules):
        return rules
    options = options_of(rules)
    alike = [v for v in manifest.variants if (v.game, v.rules) == (rules.game, options)]
    for kind in type(rules).__name__, "":
        for entry in alike:
            if entry.rules_class == kind:
                return entry.name
    return repr(rules)


class GameFilter(Struct, frozen=True, kw_only=True):
    """With a `bot`, the outcome and the fault are that bot's own."""

    bot: str | None = None
    opponent: str | None = None
    variant: str | None = None
    outcome: str | None = None
    fault: bool = False
    fault_kind: str | None = None

    def checked(self, manifest: Manifest) -> "GameFilter":
        """This filter with each name as the run spells it. Raises if it could never match."""
        bot, opponent = (w and manifest.entrant_called(w) for w in (self.bot, self.opponent))
        for left_out in manifest.left_out:
            if left_out.bot in (bot, opponent):
                raise InputError(f"{left_out.bot} played no games: {left_out.cause}")
        variants = [variant.name for variant in manifest.variants]
        variant = self.variant and spelled("variant", self.variant, variants)
        outcome = self.outcome and spelled("outcome", self.outcome, list(GameOutcome))
        if bot is None and outcome in (GameOutcome.WIN, GameOutcome.LOSS):
            raise InputError(f"--outcome {self.outcome} needs --bot, to say whose {self.outcome}")
        if bot is not None and bot == opponent and not manifest.config.format.get("self_play"):
            raise InputError(f"{bot} never plays itself; give --opponent another bot")
        kind = self.fault_kind and keyword(self.fault_kind)
        return replace(
            self, bot=bot, opponent=opponent, variant=variant, outcome=outcome, fault_kind=kind
        )

    def apply(self, games: Iterable[Line]) -> Iterator[Line]:
        kinds: set[str] = set()
        for game in games:
            if game.faults:
                kinds.update(fault.kind for fault in game.faults)
            if self._matches(game):
                yield game
        # Kinds are an open set, so a typo shows only once the whole log has been read.
        if kinds and self.fault_kind and self.fault_kind not in map(keyword, kinds):
            raise InputError(f"in this run: {unknown('fault kind', self.fault_kind, kinds)}")

    def _matches(self, game: Result) -> bool:
        if self.variant not in (None, game.variant):
            return False
        if self.bot is None:
            return self.opponent in (None, *game.bots) and self._fits_seat(game, None)
        return any(  # a bot that plays itself has several seats
            self.opponent in (None, *game.bots[:seat], *game.bots[seat + 1 :])
            and self._fits_seat(game, seat)
            for seat, bot in enumerate(game.bots)
            if bot == self.bot
        )

    def _fits_seat(self, game: Result, seat: int | None) -> bool:
        judged = game.places.index(min(game.places)) if seat is None else seat
        if self.outcome and self.outcome != outcome_for(game.places, judged):
            return False
        return not (self.fault or self.fault_kind) or any(
            seat in (None, fault.seat) and self.fault_kind in (None, keyword(fault.kind))
            for fault in game.faults
        )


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
        if self.manifest.arena_version == "0.1.0":  # its run.json has no `adaptive`
            kind = self._plugins.format_class()
            self.manifest = replace(self.manifest, adaptive=bool(kind and kind.adaptive))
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
        from arena.results.scoring import build_standings

        return build_standings(self.manifest, self._counting(RawGame), self.walk)

    @cached_property
    def milestones(self) -> Verdicts:
        """By bot, its verdict on each milestone. Empty until the run is finished."""
        return read_verdicts(self.path)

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
        return map(self._played, self.select(Game, wanted))

    def game(self, game_id: str) -> PlayedGame:
        """The game with this id, or with the only id that starts so."""
        return self._played(self.find(game_id))

    def _played(self, line: Game) -> PlayedGame:
        return PlayedGame.of(line, seed_of(self.manifest, line), self.rules)

    def rules(self, variant: str) -> GameRules:
        return self.variant(variant).rules

    # The rest is for the arena's own commands.

    def attempt(self, bot: str, milestone: str) -> "Run":
        """The games of `bot` for a milestone, which is given by its name or its number."""
        names = [known.name for known in self.manifest.milestones]
        if not self.milestones:
            raise InputError(f"{self.path} has no milestones, or is not finished")
        numbered = {str(number): name for number, name in enumerate(names, 1)}
        name = numbered.get(milestone) or spelled("milestone", milestone, names)
        for verdict in self.milestones.get(bot := self.manifest.entrant_called(bot), ()):
            if verdict.milestone == name and verdict.attempt:
                return self.beside(self.path / MILESTONES / verdict.attempt)
        raise InputError(f"{bot} played no games for {name!r}")

    def beside(self, path: Path) -> "Run":
        """Open another run of the same variants, with this one's plugins."""
        other = Run(path)
        other._variants = {v.name: self.variant(v.name) for v in other.manifest.variants}
        return other

    def played_with(self, variants: Sequence[Variant], format: Format) -> None:
        """Take these as they are. Their plugins' files may have been edited since the run began."""
        self._variants |= {variant.name: variant for variant in variants}
        if format.name == self.manifest.config.format["use"]:
            self.format = format

    def variant(self, name: str) -> Variant:
        if name not in self._variants:
            self._variants[name] = self._plugins.variant(self.manifest.variant(name))
        return self._variants[name]

    @property
    def limits(self) -> Limits:
        try:
            return msgspec.convert(self.manifest.config.limits, Limits)
        except msgspec.ValidationError as error:
            raise InputError(f"this run's limits do not fit: {error}") from None

    @cached_property
    def format(self) -> Format | None:
        """The format that paired the run, if it still pairs so. Raises `MissingPlugin`."""
        return self._plugins.format()

    @property
    def format_has_changed(self) -> bool:
        return self.format is None and self.manifest.config.format["use"] != BY_HAND

    def walk(self, variant: VariantEntry, ledger: Ledger) -> Walk:
        """Work out how far a variant has got, and what its format has to tell.

        If the format has changed since, the outcome is the one that standings.json recorded.
        """
        try:
            format = self.format
        except MissingPlugin as missing:
            outcome = Outcome(notes=[f"These are the ratings alone, as {missing}."])
            return Walk(outcome, missing=not (self.path / STANDINGS).exists())
        if format is not None:
            return walk(self.manifest, variant, format, ledger)
        if not self.format_has_changed:
            return Walk(Outcome())
        recorded = read_outcomes(self.path).get(variant.name)
        return Walk(recorded or Outcome(), missing=recorded is None)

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

    def counted(self, kind: type[Line]) -> Iterator[tuple[int, Line]]:
        """The games behind the standings, with their offsets. A repeated line comes once."""
        add = self.manifest.empty_ledger().add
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

    def earlier_in_match(self, game: Result) -> list[Game]:
        """The games that came before `game` in its match, in order."""
        first = game.deal - game.deal % self.manifest.variant(game.variant).match
        ids = {}
        for deal in range(first, game.deal):
            bots, hashes = (turned(own, deal - game.deal) for own in (game.bots, game.hashes))
            rotation = (game.rotation + deal - game.deal) % len(bots) if len(set(bots)) > 1 else 0
            ids[game_id(game.variant, deal, rotation, bots, hashes)] = deal
        found = {
            line.deal: at for at, line in (self.lines(Result) if ids else ()) if line.id in ids
        }
        if len(found) < len(ids):
            raise InputError(f"the log lacks some of the games before {game.id} in its match")
        return [self.line_at(found[deal]) for deal in ids.values()]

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
