"""Packing games for a page's viewer, within a budget."""

import base64
import gzip
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from arena.errors import ArenaError, InputError, Warn
from arena.games.core import Event, GameRules, GameState, Scene
from arena.games.presentation import Group, has_views, presentation_of
from arena.reports.commentary import Story, as_seen, describe, forfeit, place_in_match, without_text
from arena.results.log import Game, Result
from arena.results.public_run import PublicRun
from arena.results.replay import seed_of
from arena.results.run import Run
from arena.text import count, printable

NAMED = "chosen"
"""The reason for a game that was asked for, and is no bot's best or worst."""
MOST_PICKS = 900
MOST_ROUNDS = 400_000
"""Of all the games together: replaying is most of the time that a report takes."""
LONGEST_GAME = 100_000
"""A game is held whole while it is packed, so its length decides the memory needed."""
_MARKUP_BYTES = 500
_MOST_NOTES = 5

LAYING = ("flip", "stake", "play", "lead", "follow")
"""The kinds of event whose cards the viewer lays on the table."""


class Pick(Struct, frozen=True):
    """A game worth showing, and whose it is."""

    offset: int
    game: Result
    bot: str
    reason: str
    fault_kind: str = ""

    @property
    def seat(self) -> int:
        """Where its bot sat. A game that is nobody's gives the first seat."""
        return self.game.bots.index(self.bot) if self.bot else 0

    @property
    def label(self) -> str:
        return f"{self.reason} ({self.fault_kind})" if self.fault_kind else self.reason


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
    embedded = EmbeddedGames()
    for real in {game.id: game for game in games}.values():
        game = public.renamed(real)
        try:
            embedded.data[game.id] = _packed_game(public, real, faults_of)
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
    warn: Warn,
    faults_of: Collection[str] = (),
) -> EmbeddedGames:
    """Pack as many of `wanted` as fit in `room` bytes, skipping any that does not replay."""
    run, embedded, picks = public.run, EmbeddedGames(), list(wanted)

    def note(what: str, cause: ArenaError) -> None:
        """Say on the page what is missing. Only the organiser is told why: it may name a file."""
        if len(embedded.notes) < _MOST_NOTES:
            embedded.notes.append(f"{what}.")
            warn(f"{what}: {cause}")

    variants = _replayable(run, {pick.game.variant for pick in picks}, note)
    picks = [pick for pick in picks if pick.game.variant in variants]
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
                text = _packed_game(public, run.line_at(pick.offset), faults_of)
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
    if run.manifest.config.log == "results" and len(variants) < len(run.manifest.variants):
        embedded.notes.append(
            "This run kept no moves (log: results), so games with choices cannot be replayed."
        )
    if crowded_out := len({pick.game.id for pick in picks}.difference(embedded.data, broken)):
        embedded.notes.append(
            f"To keep this file small, {count(crowded_out, 'more game')} had to stay out. "
            "Whoever has the run's folder can embed any game, with arena report RUN --game ID."
        )
    return embedded


def _packed_game(public: PublicRun, real: Game, faults_of: Collection[str]) -> str:
    run = public.run
    rules, match = run.rules(real.variant), run.variant(real.variant).match
    seed = seed_of(run.manifest, real)
    return packed(replay_data(rules, seed, public.renamed(real), faults_of, match))


def _replayable(run: Run, variants: set[str], note: Callable[[str, ArenaError], None]) -> set[str]:
    """Those of `variants` whose games can be replayed."""
    found = set()
    for variant in sorted(variants):
        try:
            rules = run.rules(variant)
        except ArenaError as error:
            note(f"No replays of {variant}", error)
            continue
        if run.manifest.config.log != "results" or not rules.has_choices:
            found.add(variant)
    return found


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
        if scene.closes_round:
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
    return told + 1 if told < len(scenes) and scenes[told].closes_round else None


def _without_laid_cards(table: _TableAtStep | None, laid: bool) -> _TableAtStep | None:
    """Drop the groups of played cards if the viewer lays those on the table itself."""
    if table is None:
        return None
    groups = [[group for group in seen if not (laid and group.played)] for seen in table.groups]
    return _TableAtStep(table.held, groups)


def packed(data: object) -> str:
    """Encode as gzipped JSON in base 64, which has no character that HTML could mistake."""
    return base64.b64encode(gzip.compress(msgspec.json.encode(data), 6, mtime=0)).decode()
