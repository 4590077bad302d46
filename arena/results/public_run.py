"""A run as everyone may see it. What is private is taken out here, before anything is worded."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from arena.config.plugins import SHIPPED
from arena.errors import InputError
from arena.formats.base import Outcome
from arena.formats.duel import Duel
from arena.formats.knockout import Knockout
from arena.games.chance import derive
from arena.results.folder import Line
from arena.results.log import Game, Ledger, RawGame, Result
from arena.results.manifest import BotEntry, Finding, Manifest, VariantEntry
from arena.results.run import MissingPlugin, Run
from arena.results.schedule import Walk, walk
from arena.results.scoring import build_standings
from arena.results.standings import Standings
from arena.submissions.files import LeftOut

_MASKED = "x"
"""What an anonymous page's game ids start with. A real id is hexadecimal."""
_PUBLIC_SOURCES = (SHIPPED.label, "guest")


class PublicRun:
    """A run's `manifest`, `standings` and `games()`, with `aliases` in place of real names."""

    def __init__(self, run: Run, aliases: Mapping[str, str] = {}) -> None:
        self.run, self.aliases = run, aliases
        self._refuse_a_draw_by_name()

    def name(self, bot: str) -> str:
        return self.aliases.get(bot, bot)

    def games(self) -> Iterator[tuple[int, Result]]:
        """The games that count, with their offsets. Their faults still have their text."""
        return ((offset, self.renamed(game)) for offset, game in self.run.counted(Result))

    def renamed(self, game: Line) -> Line:
        """Give a game its aliases, and a masked id: a real id is a digest of the names."""
        if not self.aliases:
            return game
        bots = tuple(map(self.name, game.bots))
        return replace(game, id=masked_id(self.run, game.id), bots=bots)

    def _refuse_a_draw_by_name(self) -> None:
        """Refuse aliases for a knockout seeded in the config's order, which for a folder is A to Z.

        Even with the seeds hidden, the byes and who met whom would give the names back.
        """
        options = self.run.manifest.config.format
        if options["use"] != Knockout.name or options.get("seeding", "config") != "config":
            return
        seeds = options.get("seeds", ())
        for variant in self.run.manifest.variants:
            given = seeds.get(variant.name, ()) if isinstance(seeds, dict) else seeds
            if len(set(variant.bots).intersection(self.aliases).difference(given)) > 1:
                raise InputError(
                    "this knockout was seeded in the config's order, which is alphabetical for a "
                    "folder, so its bracket would tell who is behind each alias; play it again "
                    "with `seeding: random`, or leave out --anonymous"
                )

    @cached_property
    def manifest(self) -> Manifest:
        """Build a manifest from only what may be shown, so that a new key stays out."""
        real, name = self.run.manifest, self.name
        options = {
            key: value
            for key, value in real.config.format.items()
            if key in ("use", "seeding") or isinstance(value, int | float)
        }
        config = replace(real.config, format=options, seed="", variants=[], bots=[], plugins=[])
        variants = [
            replace(
                variant,
                bots=list(map(name, variant.bots)),
                probe={name(bot): Finding("yes") for bot, f in variant.probe.items() if f.retired},
            )
            for variant in real.variants
        ]
        bots = [
            BotEntry(name(bot.name), bot.source, "", about=bot.about)
            if bot.source in _PUBLIC_SOURCES
            else BotEntry(name(bot.name), "", "")
            for bot in real.bots
        ]
        left_out = [LeftOut(bot, "", "") for bot in sorted(name(e.bot) for e in real.left_out)]
        return Manifest(
            format_version=real.format_version,
            arena_version=real.arena_version,
            started=real.started,
            seed="",
            isolation=real.isolation,
            time_allowance=real.time_allowance,
            config=config,
            variants=variants,
            bots=bots,
            left_out=left_out,
            adaptive=self.run.manifest.adaptive,
            dealing_version=real.dealing_version,
            closed=real.closed,
        )

    @cached_property
    def standings(self) -> Standings:
        """Worked out again from the games, so that no sentence or order tells a real name."""
        run, manifest = self.run, replace(self.manifest, seed=self.run.manifest.seed)
        as_played = manifest.empty_ledger()

        def games() -> Iterator[RawGame]:
            for _, game in run.lines(RawGame):
                if run.counts(game) and as_played.add(game):
                    yield replace(game, bots=tuple(map(self.name, game.bots)))

        def walked(variant: VariantEntry, ledger: Ledger) -> Walk:
            real = run.walk(run.manifest.variant(variant.name), as_played)
            try:
                format = run.format
            except MissingPlugin:  # its own note names the organiser's files
                note = "These are the ratings alone, as the format's plugin was not loaded."
                return replace(real, outcome=Outcome(notes=[note]))
            if not self.aliases:
                return real
            if isinstance(format, Duel):  # it goes by its bots' order alone, so by aliases too
                return walk(manifest, variant, format, ledger)
            outcome = _renamed(real.outcome, manifest.config.format["use"], self.aliases)
            return replace(real, outcome=outcome)

        return build_standings(manifest, games(), walked)


def find_game(run: Run, game_id: str) -> Game:
    """Find a game by its id in the log or on an anonymous page, or by the start of either."""
    if game_id.startswith(_MASKED):
        ids = {g.id for _, g in run.lines(Result) if masked_id(run, g.id).startswith(game_id)}
        if len(ids) == 1:
            return run.find(*ids)
    return run.find(game_id)


def masked_id(run: Run, game_id: str) -> str:
    """The id that a game has on an anonymous page."""
    return _MASKED + derive(run.manifest.seed, "masked id", game_id).hex()[:13]


def _renamed(outcome: Outcome, format: str, names: Mapping[str, str]) -> Outcome:
    """Put an outcome under aliases.

    A sentence that names an entrant is dropped, as its order could tell who is who.
    """
    names_someone = _name_search(names)

    def name(bot: Any) -> Any:
        return names.get(bot, bot)

    def by_bot(values: Mapping[str, Any]) -> dict[str, Any]:
        return dict(sorted((name(bot), value) for bot, value in values.items()))

    def match(real: Mapping[str, Any]) -> dict[str, Any]:
        return {**real, "bots": list(map(name, real["bots"])), "winner": name(real["winner"])}

    real, details = outcome.details, dict[str, Any]()
    if format == "elo" and "course" in real:
        details["course"] = real["course"] | {"ratings": by_bot(real["course"]["ratings"])}
    elif format == "swiss":
        details["rounds"] = [{"matches": list(map(match, r["matches"]))} for r in real["rounds"]]
    elif format == "knockout":
        details["bracket"] = [
            stage | {"matches": list(map(match, stage["matches"]))} for stage in real["bracket"]
        ]
        details["champion"] = name(real["champion"])
    elif format == "gauntlet":
        details["challengers"] = sorted(map(name, real["challengers"]))
    return Outcome(
        places=by_bot(outcome.places),
        columns={
            heading: by_bot(values)
            for heading, values in outcome.columns.items()
            if not names_someone(heading)
        },
        verdict="" if names_someone(outcome.verdict) else outcome.verdict,
        notes=[note for note in outcome.notes if not names_someone(note)],
        details=details,
    )


def _name_search(names: Collection[str]) -> Callable[[str], object]:
    """Make a function that looks for any of `names` in a text, as whole words."""
    return re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, names))})(?!\w)", re.I).search
