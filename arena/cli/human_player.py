"""`arena play`: telling a person the game, asking for their moves, and saving it as a run."""

import inspect
import json
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, redirect_stdout, suppress
from functools import cache
from itertools import cycle, groupby, islice
from pathlib import Path
from typing import Any

from msgspec import structs

from arena.bot import Bot
from arena.config.plan import Plan, plan_from
from arena.config.plugins import Entrant
from arena.engine.admission import one_table_manifest
from arena.engine.probe import ProbeResult
from arena.engine.seats import Guest
from arena.engine.tournament import RESULTS, claim, finish
from arena.engine.workers import Chunk, PlayedChunk
from arena.errors import ArenaError, InputError, unknown
from arena.games.cards import RANKS, show_card
from arena.games.core import Event, GameRules, View
from arena.games.presentation import Presentation, presentation_of
from arena.games.wording import Names
from arena.lab.line_up import LineUp
from arena.reports.commentary import (
    Round,
    Story,
    as_seen,
    commentary,
    describe,
    ending,
    figure,
    forfeit,
)
from arena.reports.tables import WIDTH
from arena.reports.transcript import position_lines
from arena.results.folder import RunWriter, is_unused
from arena.results.log import Game
from arena.results.manifest import BotEntry, Finding
from arena.results.replay import pairing_seed
from arena.sandbox.faults import Resign
from arena.text import count, for_shell, keyword, listed, printable, prints_aside, shorten, wrap

_YOU = "you"

_MOVES_LISTED = 13
_TOLD_IN_FULL = 8
_LAST_ROUNDS = 3
_CHECKPOINTS = 6

_RANK_NAMES = {"10": "T", "ten": "T", "jack": "J", "queen": "Q", "king": "K", "ace": "A"}
_QUIT = ("quit", "exit", "resign")  # never `q`, which is a Queen
_HELP = (
    "Type a move, or enough of its start, in either case. hint asks the strongest bot, moves lists "
    "yours, show repeats the position, and quit or Ctrl-D resigns."
)


def play_game(line_up: LineUp, against: Sequence[Entrant], seat: int, out: Path | None) -> None:
    """Seat the person `against` these bots, or else the strongest, and play one game."""
    variant, runner = line_up.variant, line_up.runner
    if seat >= variant.rules.seats:
        raise InputError(f"--seat {seat}: {variant.name} has seats 0 to {variant.rules.seats - 1}")
    # Qualifying games stay off deal 0, which is the person's.
    strongest = cache(lambda: line_up.strongest(against, first_deal=1))
    with prints_aside():
        opponents = _opponents(line_up, against or [strongest() or line_up.random])
    plan = plan_from(
        line_up.catalog,
        f"play-{variant.name}",
        [variant],
        opponents,
        deals=1,
        seed=line_up.seed,
        isolation=runner.isolation,
    )
    names = [bot.name for bot in plan.entrants]
    names.insert(seat, _YOU)
    talk = _Conversation(variant.rules, names, seat, lambda views: _hint(line_up, strongest, views))
    players: list[Entrant | Guest] = [*plan.entrants]
    players.insert(seat, Guest(_YOU, _HumanPlayer, {"conversation": talk}))

    _check_folder(out)
    _welcome(line_up, names)
    with prints_aside():
        [played] = runner.play([Chunk(variant, players, line_up.seed, [[0]], one_by_one=True)])
    [game] = played.games()
    talk.close(game, Story(variant.rules, pairing_seed(line_up.seed, game.bots), game))
    path = _save(plan, played, out)
    plugins = [word for file in plan.plugins for word in ("--plugin", str(file))]
    _tell("To see it again with nothing hidden:")
    print(printable("  " + for_shell("arena", "replay", str(path), game.id, *plugins)))


def _opponents(line_up: LineUp, bots: Sequence[Entrant]) -> list[Entrant]:
    """One for each other seat. Too few are repeated."""
    variant, room = line_up.variant, line_up.variant.rules.seats - 1
    if len(bots) > room:
        advice = f"; add --rule players={len(bots) + 1}" if "players" in variant.options else ""
        raise InputError(f"{variant.name} has room for {count(room, 'opponent')}{advice}")
    for bot in bots:
        line_up.runner.require_plays(bot, variant)
    named = [structs.replace(b, name="you-bot") if b.name.lower() == _YOU else b for b in bots]
    return list(islice(cycle(named), room))


def _check_folder(out: Path | None) -> None:
    """Refuse now a folder in which the game could not be saved once it is over."""
    if out is not None and not is_unused(out):
        raise InputError(f"{out} is not an empty folder; choose another --out")
    target = out or RESULTS
    nearest = next(folder for folder in (target, *target.parents) if os.path.lexists(folder))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"the game could not be saved in {nearest}; name a folder with --out")


def _welcome(line_up: LineUp, names: Sequence[str]) -> None:
    variant = line_up.variant
    game = type(variant.rules)
    for paragraph in filter(None, inspect.cleandoc(game.__doc__ or "").split("\n\n")):
        _tell(" ".join(paragraph.split()))
    usual = {field.name: field.default for field in structs.fields(game)}
    changed = [
        f"{name}={json.dumps(variant.options[name])}"
        for name, value in structs.asdict(variant.rules.public()).items()
        if value != usual[name] and value is not None
    ]
    if changed:
        _tell(f"Options: {', '.join(changed)}")
    others = listed([name for name in names if name != _YOU])
    asks = variant.rules.has_choices
    advice = "Type help at any turn." if asks else "Nobody has a choice, so it plays itself."
    _tell(f"You have seat {names.index(_YOU)}, against {others}. {advice}")


def _hint(line_up: LineUp, strongest: Callable[[], Entrant | None], views: Sequence[View]) -> str:
    try:
        with prints_aside():
            bot = strongest()
            if bot is None:
                return "There is no hint: no bot but random plays this game."
            *_, answer = line_up.runner.ask(bot, line_up.variant, views, "advice")
    except ArenaError as error:
        return str(error)
    if answer.move is None:
        return f"{bot.name} has no advice: {answer.fault}"
    return f"{bot.name} would play {presentation_of(line_up.variant.rules).show_move(answer.move)}."


def _save(plan: Plan, played: PlayedChunk, out: Path | None) -> Path:
    """Write the game as a run. `plan` has the seed and the isolation that it was played with."""
    assert plan.seed is not None
    trials = {bot.name: ProbeResult(Finding()) for bot in plan.entrants}
    manifest = one_table_manifest(plan, trials, plan.seed, plan.isolation or "sandbox")
    seated = {
        name: digest for game in played.results() for name, digest in zip(game.bots, game.hashes)
    }
    guests = [
        BotEntry(name, "guest", digest) for name, digest in seated.items() if name not in trials
    ]
    bots = [*manifest.bots, *guests]
    manifest = structs.replace(
        manifest,
        bots=bots,
        variants=[structs.replace(v, bots=[bot.name for bot in bots]) for v in manifest.variants],
    )
    with claim(plan, out) as path:
        with closing(RunWriter(path, manifest)) as log:
            log.append(played.lines)
        finish(plan, path)
    return path


class _Conversation:
    """What the person is told and asked. Until the game is over, it has only their views."""

    def __init__(
        self,
        rules: GameRules,
        names: Sequence[str],
        seat: int,
        hint: Callable[[Sequence[View]], str],
    ) -> None:
        self.names, self.seat, self._hint = names, seat, hint
        self._presentation = presentation_of(rules)
        self._views: list[View] = []
        self.screen = sys.stdout
        if sys.stdin is not None and sys.stdin.isatty():
            with suppress(ImportError):
                import readline  # noqa: F401 (importing it gives `input` line editing)

    def ask(self, view: View) -> str:
        self._views.append(view)
        _tell(*_narrate(self._presentation, view.events, self.names))
        self._show(view)
        while True:
            typed = self._read(view)
            # A plugin's move may have the name of a command, and then it is the move.
            word = keyword(typed)
            command = None if word in map(keyword, view.legal) else word
            if command in _QUIT:
                raise Resign("quit the game")
            if command == "hint":
                _tell(self._hint(self._views))
            elif command in ("help", "?"):
                _tell(_HELP)
            elif command == "moves":
                self._list(view.legal)
            elif command == "show":
                self._show(view)
            elif word:
                try:
                    return read_move(typed, view.legal, self._presentation.show_move)
                except ValueError as error:
                    _tell(str(error))

    def close(self, game: Game, story: Story) -> None:
        """Tell the rest of the game as this seat saw it, and the result."""
        rounds = story.rounds(self.seat)
        seen = [event for played in rounds for event in played.events]
        closed = {played.number: played for played in rounds}
        told = sum(len(view.events) for view in self._views)
        _tell(*_narrate(self._presentation, seen[told:], self.names, closed))
        if drawings := story.last_drawings(self.seat):
            _tabulate(drawings)
        _tell("")
        for fault in game.faults:
            if fault.kind != "resigned":
                _tell(*forfeit(as_seen(fault, self.seat), self.names))
        _tell(ending(structs.replace(game, bots=tuple(self.names)), story.final_points))

    def _list(self, legal: Sequence[str]) -> None:
        if len(legal) > _MOVES_LISTED and any("-" in move for move in legal):
            _tell("Join a word from a row to the row's ending, with a hyphen or a space.")
            _tabulate(families(legal))
        else:
            _tell(" ".join(map(self._presentation.show_move, legal)))

    def _show(self, view: View) -> None:
        _tabulate(list(self._presentation.facts(view, self.names)))

    def _read(self, view: View) -> str:
        few = len(view.legal) <= _MOVES_LISTED
        moves = _either(view.legal, self._presentation.show_move)
        options = moves if few else f"type moves for all {len(view.legal)}"
        try:
            typed = input(printable(f"Round {view.round:,}, {view.decision} ({options})> "))
        except UnicodeDecodeError:
            return "\ufffd"
        except (EOFError, RuntimeError):  # the second is for a stdin that is closed
            _tell("")
            raise Resign("quit the game") from None
        if not sys.stdin.isatty():
            _tell(typed)  # a terminal would have echoed it
        return typed


class _HumanPlayer(Bot):
    """A person at the terminal."""

    def __init__(self, conversation: _Conversation) -> None:
        self._conversation = conversation

    def choose(self, view: View) -> str:
        with redirect_stdout(self._conversation.screen):  # bots' prints are being led elsewhere
            return self._conversation.ask(view)


def _tell(*paragraphs: str) -> None:
    """Print each paragraph, wrapped to the terminal."""
    for paragraph in paragraphs:
        print(*wrap(printable(paragraph), _width()), sep="\n", flush=True)


def _tabulate(facts: Sequence[tuple[str, str]]) -> None:
    print("", *position_lines(facts, 2, _width()), sep="\n", flush=True)


def _width() -> int:
    return max(min(shutil.get_terminal_size((WIDTH, 24)).columns - 1, WIDTH), 20)


def _narrate(
    presentation: Presentation[Any],
    events: Sequence[Event],
    names: Names,
    closed: Mapping[int, Round] = {},
) -> Iterator[str]:
    """Tell `events` in paragraphs. `closed` has the rounds whose outcome is known, by number."""

    def in_full(rounds: Sequence[Round]) -> Iterator[str]:
        for played, sentences in commentary(presentation, rounds, names):
            yield f"Round {played.number:,}: {' '.join(sentences)}"

    def in_brief(rounds: Sequence[Round]) -> Iterator[str]:
        wars = sum(played.has_war for played in rounds)
        aside = f", and {count(wars, 'war')}" if wars else ""
        yield f"Rounds {rounds[0].number:,} to {rounds[-1].number:,} pass with no choice{aside}."
        stride = max(len(rounds) // _CHECKPOINTS, _TOLD_IN_FULL)
        for passed, played in enumerate(rounds, 1):
            for event in played.events:
                if event.kind == "out":
                    yield f"Round {played.number:,}: {describe(presentation, event, names)}"
            if passed % stride == 0 and (after := closed.get(played.number)):
                pairs = zip(names, after.standing)
                counts = [f"{name} {figure(n)}" for name, n in pairs if n or after.points]
                what = "Points" if after.points else "Cards"
                yield f"{what} after round {played.number:,}: {listed(counts)}."

    rounds = [Round(n, tuple(group), (0,)) for n, group in groupby(events, lambda e: e.round)]
    if len(rounds) > _TOLD_IN_FULL:
        # The first round holds the outcome of the person's own move.
        yield from in_full(rounds[:1])
        yield from in_brief(rounds[1:-_LAST_ROUNDS])
        rounds = rounds[-_LAST_ROUNDS:]
    yield from in_full(rounds)


def read_move(typed: str, legal: Sequence[str], show: Callable[[str], str] = show_card) -> str:
    """The legal move that was typed. Raises ValueError.

    It takes any letter case, `10` for `T`, words in any order, and the start of just one move.
    """
    text, word = typed.strip(), keyword(typed)
    if text in legal:
        return text
    matches = [move for move in legal if keyword(move) == word] or [
        move
        for move in legal
        if word and (_words(move) == _words(word) or keyword(move).startswith(word))
    ]
    if len(matches) == 1:
        return matches[0]
    quoted = repr(shorten(text, 40))
    if matches:
        raise ValueError(f"{quoted} could be {_either(matches, show)}.")
    if len(legal) > _MOVES_LISTED:
        raise ValueError(f"{unknown('move', text, legal)} (moves lists them all)")
    card = _RANK_NAMES.get(word, word.upper())
    if {card, *legal} <= set(RANKS):
        raise ValueError(f"You cannot play {show(card)} now. Type {_either(legal, show)}.")
    raise ValueError(f"{quoted} is not a move. Type {_either(legal, show)}, or help.")


def _words(move: str) -> list[str]:
    words = [word for word in keyword(move).split("-") if word != "of"]
    return sorted(_RANK_NAMES.get(word, word).lower() for word in words)


def families(moves: Sequence[str]) -> list[tuple[str, str]]:
    """Moves by what follows their first hyphen, as in `-hearts` with `J Q K`."""
    starts: dict[str, list[str]] = {}
    for move in moves:
        start, hyphen, ending = move.partition("-")
        starts.setdefault(hyphen + ending or "(alone)", []).append(start)
    return [(ending, " ".join(words)) for ending, words in starts.items()]


def _either(moves: Sequence[str], show: Callable[[str], str]) -> str:
    shown = [show(move) for move in moves]
    if len(shown) > _MOVES_LISTED:
        shown = [*shown[:5], f"one of {len(shown) - 5} more"]
    return listed(shown, "or")
