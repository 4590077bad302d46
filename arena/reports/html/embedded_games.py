"""The games that go into the page, within a budget of bytes and of work."""

from collections.abc import Callable, Collection, Iterable, Sequence

from msgspec import Struct

from arena.errors import ArenaError, InputError
from arena.games.core import Rules
from arena.reports.html.highlights import NAMED, Pick
from arena.reports.html.public_run import PublicRun
from arena.reports.html.replay_data import packed, replay_data
from arena.runs.lines import Game
from arena.runs.run import Run
from arena.text import count

MOST_PICKS = 900
MOST_ROUNDS = 400_000
"""Of all the games together: replaying is most of the time that a report takes."""
LONGEST_GAME = 100_000
"""A game is held whole while it is packed, so its length decides the memory needed."""
_MARKUP_BYTES = 500
_MOST_NOTES = 5


class EmbeddedGames(Struct):
    """The games in one page's viewer."""

    picks: list[Pick] = []
    data: dict[str, str] = {}
    """By game id."""
    notes: list[str] = []
    """Why a game that a reader would look for is not here."""

    @property
    def playlist(self) -> dict[str, list[Pick]]:
        """The picks, grouped by the bot that they were picked for."""
        by_bot: dict[str, list[Pick]] = {}
        for pick in self.picks:
            by_bot.setdefault(pick.bot, []).append(pick)
        return by_bot

    @property
    def bots(self) -> list[str]:
        return [bot for pick in self.picks for bot in pick.game.bots]


def embed_named(
    public: PublicRun, games: Sequence[Game], faults_of: Collection[str] = ()
) -> EmbeddedGames:
    """Pack the games that the user asked for. Raises if one of them does not replay."""
    run, embedded = public.run, EmbeddedGames()
    for game in map(public.renamed, {game.id: game for game in games}.values()):
        rules = run.rules(game.variant)
        try:
            embedded.data[game.id] = packed(replay_data(rules, run.manifest.seed, game, faults_of))
        except InputError:
            raise
        except ArenaError as error:
            raise ArenaError(f"game {game.id} does not replay: {error}") from None
        embedded.picks.append(Pick(0, game, "", NAMED))
    return embedded


def embed_chosen(
    public: PublicRun,
    wanted: Iterable[Pick],
    room: int,
    warn: Callable[[str], None],
    faults_of: Collection[str] = (),
) -> EmbeddedGames:
    """Pack as many of `wanted` as fit in `room` bytes, skipping any that does not replay."""
    run, embedded, picks = public.run, EmbeddedGames(), list(wanted)

    def note(what: str, cause: ArenaError) -> None:
        """Say on the page what is missing. Only the organiser is told why: it may name a file."""
        if len(embedded.notes) < _MOST_NOTES:
            embedded.notes.append(f"{what}.")
            warn(f"{what}: {cause}")

    rules = _replayable_rules(run, {pick.game.variant for pick in picks}, note)
    picks = [pick for pick in picks if pick.game.variant in rules]
    rounds_left, broken = MOST_ROUNDS, set()
    for pick in picks[:MOST_PICKS]:
        result = pick.game
        if result.id in broken:
            continue
        if result.id not in embedded.data:
            if result.rounds > min(rounds_left, LONGEST_GAME) or room <= 0:
                continue
            rounds_left -= result.rounds
            try:
                game = public.renamed(run.line_at(pick.offset))
                text = packed(replay_data(rules[game.variant], run.manifest.seed, game, faults_of))
            except ArenaError as error:
                broken.add(result.id)
                note(f"Game {result.id} does not replay", error)
                continue
            if len(text) > room:
                continue
            room -= len(text)
            embedded.data[result.id] = text
        room -= _MARKUP_BYTES + len("".join(result.bots).encode())
        embedded.picks.append(pick)
    if len(broken) > _MOST_NOTES:
        embedded.notes.append(f"In all, {len(broken):,} games do not replay.")
        warn(embedded.notes[-1])
    if run.manifest.config.log == "results" and len(rules) < len(run.manifest.variants):
        embedded.notes.append(
            "This run kept no moves (log: results), so games with choices cannot be replayed."
        )
    if crowded_out := len({pick.game.id for pick in picks}.difference(embedded.data, broken)):
        embedded.notes.append(
            f"To keep this file small, {count(crowded_out, 'more game')} had to stay out. "
            "Whoever has the run's folder can embed any game, with arena report RUN --game ID."
        )
    return embedded


def _replayable_rules(
    run: Run, variants: set[str], note: Callable[[str, ArenaError], None]
) -> dict[str, Rules]:
    """Load the rules of those `variants` whose games can be replayed."""
    found = {}
    for variant in sorted(variants):
        try:
            rules = run.rules(variant)
        except ArenaError as error:
            note(f"No replays of {variant}", error)
            continue
        if run.manifest.config.log != "results" or not rules.has_choices:
            found[variant] = rules
    return found
