"""Any turn-based or simultaneous game of OpenSpiel, which is imported only when one is used."""

import re
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from random import Random
from typing import Any, ClassVar, Literal, Self

from arena.errors import InputError, missing_extra, unknown
from arena.games.chance import Chance
from arena.games.core import Deal, Event, GameRules, GameState, RoundLimit, View

_SEED = "rng_seed"
"""The parameter that seeds a game which rolls its own dice."""
_AT_ONCE = -2
"""OpenSpiel's number for the mover when all move at once."""
_TRIAL_SECONDS = 120
_TRIAL_STEPS = 100
RESAMPLED = ("bargaining", "kuhn_poker", "leduc_poker")
"""The games in which a test shows that OpenSpiel's guess at the hidden state tells nothing. Its
guesses for hearts, euchre and gin_rummy keep cards that the seat has not seen."""


class OpenSpielView(View, frozen=True):
    face_up: ClassVar[tuple[str, ...]] = ("observation", "information_state")

    observation: str
    """What this seat can see now, in OpenSpiel's words."""
    information_state: str
    """In a game that hides something, all that this seat has seen, if OpenSpiel tells that."""
    history: tuple[int, ...]
    """OpenSpiel's actions so far. In a game that hides something they are made up, or left out."""


class OpenSpielRules(GameRules, frozen=True, kw_only=True):
    """A game of OpenSpiel, such as load=tic_tac_toe. It needs the openspiel extra."""

    game: ClassVar[str] = "openspiel"
    view_type: ClassVar[type[View]] = OpenSpielView
    presentation_type: ClassVar[Any] = "arena.games.openspiel_presentation:OpenSpielPresentation"

    load: str
    max_rounds: RoundLimit = 100_000

    @property
    def spiel(self) -> Any:
        """The `pyspiel.Game`."""
        return _loaded(self.load)

    @property
    def seats(self) -> int:
        return int(self.spiel.num_players())

    @property
    def shuffles(self) -> bool:
        return _kind(self.load, "chance_mode") != "DETERMINISTIC"

    @property
    def hides(self) -> bool:
        """Whether a seat may not know all that has happened."""
        return _kind(self.load, "information") == "IMPERFECT_INFORMATION" or self._own_dice

    @property
    def _own_dice(self) -> bool:
        return _kind(self.load, "chance_mode") == "SAMPLED_STOCHASTIC"

    @property
    def has_sample(self) -> bool:
        return not self.hides or self.spiel.get_type().short_name in RESAMPLED

    @property
    def rank_by(self) -> Literal["wins", "points"]:
        return "wins" if _is_won_or_lost(self.load) else "points"

    def require_playable(self) -> None:
        if reason := _refusal(self.load):
            raise InputError(f"OpenSpiel's {self.load[:200]} cannot be played: {reason}")

    def lay_out(self, deal: Deal, chance: Chance) -> "OpenSpielState":
        game = self.spiel
        if self._own_dice:
            seeded = game.get_parameters() | {_SEED: chance.below(2**31)}
            game = _pyspiel(self.load).load_game(game.get_type().short_name, seeded)
        return OpenSpielState(self, chance, game.new_initial_state())

    def sample(self, view: OpenSpielView, rng: Random) -> "OpenSpielState":
        if not self.has_sample:
            raise NotImplementedError(f"OpenSpiel cannot guess what {self.load} hides")
        spiel, actions = self.spiel.new_initial_state(), list(view.history)
        while actions:
            if spiel.is_simultaneous_node():
                spiel.apply_actions([actions.pop(0) for _ in range(self.seats)])
            else:
                spiel.apply_action(actions.pop(0))
        if self.hides:
            spiel = spiel.resample_from_infostate(view.seat, rng.random)
        state = OpenSpielState(self, Chance.from_rng(rng), spiel)
        state.round, state.seen[view.seat] = view.round, list(view.events)
        state.start_round()
        return state


class OpenSpielState(GameState[OpenSpielRules]):
    """A round is one seat's turn, however many moves it has, or one step of moving at once.

    Each is told as one event. Were every move told, their number could give a secret away.
    """

    def __init__(self, rules: OpenSpielRules, chance: Chance, spiel: Any) -> None:
        super().__init__(rules, chance)
        self.spiel = spiel
        """The `pyspiel.State`."""
        self._hides = rules.hides
        self._actions: list[dict[str, int]] = []
        """By seat, what each of its choices stands for."""
        self._turn: tuple[str, ...] = ()
        self._luck: tuple[str, ...] = ()

    def start_round(self) -> None:
        if self.spiel.is_chance_node():  # only before the first move
            self._roll()
            self._tell_of("chance", None, ())
        self._offer()

    def _offer(self) -> None:
        if self.spiel.is_terminal():
            self.finish("game_over")
            return
        mover = self.spiel.current_player()
        seats = range(len(self.seen))
        self._actions = [self._named(seat) if mover in (seat, _AT_ONCE) else {} for seat in seats]
        self.decision, self.choices = "move", tuple(map(tuple, self._actions))

    def _named(self, seat: int) -> dict[str, int]:
        """The seat's actions by their text. One with no text of its own also gets its number."""
        actions, to_text = self.spiel.legal_actions(seat), self.spiel.action_to_string
        texts = [" ".join(to_text(seat, action).split()) for action in actions]
        if len({"", *texts}) <= len(texts):
            texts = [
                text if text and texts.count(text) == 1 else f"{text} #{action}".lstrip()
                for text, action in zip(texts, actions)
            ]
        return dict(zip(texts, actions))

    def play(self, moves: Sequence[str]) -> None:
        spiel, mover = self.spiel, self.spiel.current_player()
        self.choices = ((),) * len(moves)
        if spiel.is_simultaneous_node():
            spiel.apply_actions([own.get(move, 0) for own, move in zip(self._actions, moves)])
            self._roll()
            self._tell_of("choice", None, tuple([move or None for move in moves]))
        else:
            spiel.apply_action(self._actions[mover][moves[mover]])
            self._turn += (moves[mover],)
            self._roll()
            if spiel.current_player() == mover:
                self._offer()
                return
            self._tell_of("play", mover, self._turn)
        if spiel.is_terminal():
            self.finish("game_over")
        else:
            self.end_round()

    def play_at_random(self, draws: Iterator[float], most_steps: int) -> int:
        """Play on for a search, with no moves put in words. Returns how many steps that took."""
        spiel, seats = self.spiel, range(len(self.seen))
        mover, legal_actions, play = spiel.current_player, spiel.legal_actions, spiel.apply_action
        for step, draw in zip(range(most_steps), draws):
            if mover() >= 0:
                actions = legal_actions()
                play(actions[int(draw * len(actions))])
            elif spiel.is_terminal():
                self.finish("game_over")
                return step
            elif spiel.is_chance_node():
                play(_outcome(spiel, draw))
            else:
                options = [spiel.legal_actions(seat) or [0] for seat in seats]
                spiel.apply_actions([own[int(d * len(own))] for own, d in zip(options, draws)])
        return most_steps

    def _roll(self) -> None:
        """Settle each chance step, from the arena's own stream."""
        while self.spiel.is_chance_node():
            action = _outcome(self.spiel, self.chance.below(2**32) / 2**32)
            self._luck += (self.spiel.action_to_string(self.spiel.current_player(), action),)
            self.spiel.apply_action(action)

    def _tell_of(self, kind: str, mover: int | None, moves: tuple[str | None, ...]) -> None:
        """In a game that hides something, a seat is told only its own moves."""
        seen = []
        for seat in range(len(self.seen)) if self._hides else ():
            own = moves if mover == seat else ()
            if kind == "choice":
                own = tuple([move if s == seat else None for s, move in enumerate(moves)])
            seen.append(Event(kind, self.round, mover, (), own))
        event = Event(kind, self.round, mover, (), moves, ", ".join(self._luck))
        self._turn = self._luck = ()
        self.tell(event, tuple(seen))

    def view(self, seat: int) -> View:
        spiel, kind = self.spiel, self.rules.spiel.get_type()
        observation = known = ""
        if kind.provides_observation_string:
            observation = spiel.observation_string(seat)
        if kind.provides_information_state_string and (self._hides or not observation):
            known = spiel.information_state_string(seat)
        if not (observation or known or self._hides):
            observation = str(spiel)
        history = () if self._hides else spiel.history()
        if self._hides and self.choices[seat] and self.rules.has_sample:
            history = spiel.resample_from_infostate(seat, Random(0).random).history()
        view: View = self.make_view(seat, observation or known, known, tuple(history))
        return view

    def points_so_far(self) -> Sequence[float]:
        if self.rules.rank_by == "wins" and len(self.still_in()) < 2:
            return [1 if out is None else -1 for out in self.out_in]
        return list(map(float, self.spiel.returns()))

    def copy(self) -> Self:
        clone = self.shallow_copy()
        clone.spiel = self.spiel.clone()
        return clone


def _outcome(spiel: Any, draw: float) -> int:
    """What chance does, for a `draw` from 0 to 1."""
    for action, probability in spiel.chance_outcomes():  # noqa: B007
        draw -= probability
        if draw < 0:
            break
    return int(action)


def _pyspiel(load: str) -> Any:
    """The library, ready to load this game."""
    if not find_spec("pyspiel"):
        raise missing_extra("the game openspiel", "openspiel")
    if "python_" in load or "chat_game" in load:
        import_module("open_spiel.python.games")
    return import_module("pyspiel")


@cache
def _loaded(load: str) -> Any:
    return _pyspiel(load).load_game(load)


@cache
def _kind(load: str, trait: str) -> str:
    """The name of one of the game's traits. OpenSpiel takes longer over that than over a move."""
    return str(getattr(_loaded(load).get_type(), trait).name)


@cache
def _is_won_or_lost(load: str) -> bool:
    game = _loaded(load)
    bounds = game.min_utility(), game.max_utility()
    return bounds == (-1, 1) and _kind(load, "utility") == "ZERO_SUM"


@cache
def _refusal(load: str) -> str:
    """Why the game cannot be played, if so. Another process tries it, as it may crash."""
    name, names = load.partition("(")[0], _pyspiel(load).registered_names()
    if name not in names:
        return unknown("game", name, names)
    if re.search(r"file\w*\s*=", load) or name in ("efg_game", "nfg_game"):
        return "it reads a file, which a run does not keep and a bot could not see"
    trial = "import sys, arena.games.openspiel as o; print(o.trial(sys.stdin.read()))"
    try:
        tried = subprocess.run(
            [sys.executable, "-P", "-c", trial],
            input=load,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_TRIAL_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return f"its first {_TRIAL_STEPS} moves take over {_TRIAL_SECONDS} seconds"
    return "it crashes OpenSpiel" if tried.returncode else tried.stdout.splitlines()[-1]


def trial(load: str) -> str:
    """Load the game and play a little. Returns why it cannot be played, or else nothing."""
    rules = OpenSpielRules(load=load)
    try:
        kind = rules.spiel.get_type()
        if kind.dynamics.name == "MEAN_FIELD":
            return "it is a mean-field game, which has a crowd in place of players"
        if rules.seats < 2:
            return "it has one player"
        has_text = kind.provides_observation_string or kind.provides_information_state_string
        if rules.hides and not has_text:
            return "it hides something, and has no observation in text"
        if rules._own_dice and _SEED not in rules.spiel.get_parameters():
            return "its luck cannot be seeded, so its games would not replay"
        played = [list(_opening(rules, seed)) for seed in (0, 1)]
        _loaded.cache_clear()
        if played[1] != list(_opening(rules, 1)):
            return "the same moves do not give the same game, so it would not replay"
        asked = [(view, whole) for steps in played for view, whole in steps if view.round > 1]
        if rules.hides and asked and all(view.observation == whole for view, whole in asked):
            return "its observation is the whole state, with all that it should hide"
    except Exception as error:
        return " ".join(str(error).split())[:300] or repr(error)
    return ""


def _opening(rules: OpenSpielRules, seed: int) -> Iterable[tuple[Any, str]]:
    """The first views of a random game, each with the whole state."""
    rng = Random(seed)
    state: Any = rules.new_game(rng)
    for _ in range(_TRIAL_STEPS):
        if state.places is not None:
            return
        for seat, legal in enumerate(state.choices):
            if legal:
                yield state.view(seat), str(state.spiel)
        state.step([rng.choice(legal) if legal else None for legal in state.choices])
