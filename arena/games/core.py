"""What every game has: seats, moves, views, events, forfeits, a round limit and a result."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from importlib import import_module
from math import isfinite
from numbers import Real
from operator import attrgetter
from random import Random
from typing import Annotated, Any, ClassVar, Generic, Literal, Self, TypeVar

from msgspec import Meta, Struct

from arena.compiled import compiled, is_compiled
from arena.errors import InputError
from arena.games.chance import Chance
from arena.games.objects import empty, holds, prefetch
from arena.stats import score

Deal = Sequence[Sequence[str]]
"""What luck settles before play: the pieces that each seat gets, and then any that none does."""

Points = tuple[float | None, ...]
RankBy = Literal["wins", "points"]
"""By seat; None for a seat that was out."""

RoundLimit = Annotated[int, Meta(ge=1, le=1_000_000)]


class Event(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """Something that happened in a game. docs/rules/README.md lists the usual kinds."""

    kind: str
    round: int
    seat: int | None = None
    cards: tuple[str | None, ...] = ()
    """The pieces that it concerns, in a game that has any."""
    moves: tuple[str | None, ...] = ()
    note: str = ""


class Scene(Struct, frozen=True, gc=False):
    """An event with nothing hidden, for onlookers."""

    event: Event
    seen: tuple[Event, ...] = ()
    """The event as each seat saw it; empty if all saw it whole."""
    held: tuple[int, ...] = ()
    """In the scene that closes a round, what the state's `held` gave."""

    @property
    def closes_round(self) -> bool:
        return bool(self.held)  # and not by its kind, which a game's own events may have too


class View(Struct, frozen=True, array_like=True, gc=False):
    """What one seat knows when it is asked for a move."""

    face_up: ClassVar[tuple[str, ...]] = ()
    """The fields that show a secret before any event has told of it. `check_game` trusts these."""

    seat: int
    decision: str
    legal: tuple[str, ...]
    round: int
    events: tuple[Event, ...]
    """What this seat has seen since it was last asked."""

    @classmethod
    def _unpacker(cls) -> Any:
        """What turns the bytes that a state's `_packer` wrote into views."""
        return _packing().unpacker_for(cls)


class GameRules(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A game with its options. A subclass's fields are the options that a config can set."""

    game: ClassVar[str]
    version: ClassVar[int] = 1
    """Raised when the same moves would give another result."""
    variants: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    """Names for sets of options."""
    view_type: ClassVar[type[View]] = View
    presentation_type: ClassVar[type[Any] | str | None] = None
    """A `Presentation` subclass; or `module:Class`, which keeps it out of bots' processes."""
    blind: ClassVar[bool] = False
    """Whether a seat's own part of the deal is hidden from it."""

    max_rounds: RoundLimit = 10_000

    @property
    def seats(self) -> int:
        return 2

    @property
    def has_choices(self) -> bool:
        """Whether a seat can ever be asked for a move."""
        return True

    @property
    def shuffles(self) -> bool:
        """Whether knowing the seed would tell a bot something hidden."""
        return True

    @property
    def has_sample(self) -> bool:
        """Whether `sample` works, as a bot that searches needs."""
        return type(self).sample is not GameRules.sample

    @property
    def rank_by(self) -> RankBy:
        """What a seat plays for, and so what standings go by unless a config says otherwise."""
        return "wins"

    def require_playable(self) -> None:
        """Raise `InputError` if this machine cannot play them. It may be slow, as it is asked
        when a variant is named and not in each process."""

    def public(self) -> Self:
        """These rules as bots are shown them."""
        return self

    def deal(self, chance: Chance) -> Deal:
        """What luck settles before play; by default, nothing."""
        return ()

    def lay_out(self, deal: Deal, chance: Chance) -> "GameState[Any]":
        """The state before the first round."""
        raise NotImplementedError

    def sample(self, view: Any, rng: Random) -> "GameState[Any]":
        """A state that agrees with `view`, with what is hidden filled in at random."""
        raise NotImplementedError

    def begin(self, deal: Deal, chance: Chance, *, record: bool = False) -> "GameState[Any]":
        """A game, played up to its first choice. With `record`, it keeps its `story`."""
        state = self.lay_out(copy_of(deal), chance)
        if record:
            state.story = []
        state._go_to_first_choice()
        return state

    def new_game(self, rng: Random, *, record: bool = False) -> "GameState[Any]":
        """A freshly dealt game, outside any tournament."""
        return self.begin(self.deal(Chance.from_rng(rng)), Chance.from_rng(rng), record=record)

    def position(self, text: str) -> "GameState[Any]":
        """A game that is written out, in a notation of the game's own. Raises `InputError`."""
        raise InputError(f"position: {self.game} has no notation for positions")


R = TypeVar("R", bound=GameRules)


class GameState(Generic[R]):
    """A game in progress. It rests only where some seat has two or more moves, or at the end.

    A game writes `start_round`, `play` and `view`. The first two either set `decision` and
    `choices` for the next step, or call `end_round`, `knock_out` or `finish`.
    """

    def __init__(self, rules: R, chance: Chance) -> None:
        self.rules = rules
        self.chance = chance
        self.round = 1
        self.decision = ""
        seats = rules.seats
        self.choices: tuple[tuple[str, ...], ...] = ((),) * seats
        self.places: tuple[int, ...] | None = None
        self.end: str | None = None
        self.final_points: Points | None = None
        """The game's own points, if it ended with any."""
        self.out_in: list[int | None] = [None] * seats
        self.seen: list[list[Event]] = [[] for _ in range(seats)]
        self.story: list[Scene] | None = None
        self._absent: tuple[int, ...] = ()
        """The seats that forfeited, and whose moves are left to chance."""
        self._is_walkover = False
        """Whether a forfeit has left just one seat, which plays on for its points."""
        self._lowest_points: float = 0

    # What a game writes.

    def start_round(self) -> None:
        raise NotImplementedError

    def play(self, moves: Sequence[str]) -> None:
        """Carry out one step. `moves` is by seat, and legal for every seat that has `choices`."""
        raise NotImplementedError

    def view(self, seat: int) -> View:
        raise NotImplementedError

    def points_so_far(self) -> Sequence[float] | None:
        """Each seat's points, in a game that keeps a score. They count however the game ends."""
        return None

    def held(self) -> Sequence[int]:
        """How many pieces each seat has, in a game that counts any."""
        return (0,) * len(self.out_in)

    def withdraw(self, seats: Sequence[int]) -> None:
        """Play on without `seats`, which forfeited. Chance makes any moves that they are left."""

    # What a search bot calls.

    def legal(self, seat: int) -> tuple[str, ...]:
        """The seat's moves: one if it is forced, and none if the seat has no part in this step."""
        return self.choices[seat]

    def step(self, moves: Sequence[str | None] | Mapping[int, str | None]) -> None:
        """Play `moves`, a list or dict by seat. A seat with no choice may be None or left out."""
        if self.places is not None:
            raise ValueError("the game is over")
        if isinstance(moves, list) and len(moves) == len(self.choices):
            checked: list[Any] = list(moves)
        else:
            by_seat = moves if hasattr(moves, "get") else dict(enumerate(moves))
            checked = [by_seat.get(seat) for seat in range(len(self.choices))]
        for seat, legal in enumerate(self.choices):
            move = checked[seat]
            if not holds(legal, move) and (move is not None or len(legal) > 1):
                raise ValueError(f"seat {seat} cannot play {move!r}; its moves are {legal}")
        self.advance(checked)

    def copy(self) -> Self:
        """An independent game that plays on alike, chance included."""
        clone = self.shallow_copy()
        # One memo for all, so that attributes which share an object still do.
        copies = {id(self): clone, id(self.rules): self.rules, id(self.chance): clone.chance}
        for name, value in vars(self).items():
            if getattr(clone, name) is value:
                setattr(clone, name, copy.deepcopy(value, copies))
        return clone

    def shallow_copy(self) -> Self:
        """The start of a faster `copy`: the game's own lists are still shared."""
        clone = self._duplicate()
        clone.chance = self.chance.copy()
        clone.out_in = self.out_in[:]
        clone.seen = [events[:] for events in self.seen]
        clone.story = None if self.story is None else self.story[:]
        return clone

    def _duplicate(self) -> Self:
        clone = object.__new__(type(self))
        for name, value in vars(self).items():
            setattr(clone, name, value)
        return clone

    # What the referee calls.

    def advance(self, moves: list[str]) -> None:
        """`step` for moves already known to be legal. Seats with no choice are filled in here.

        The game may keep the list.
        """
        for seat, legal in enumerate(self.choices):
            if len(legal) > 1:
                empty(self.seen[seat])
            else:
                moves[seat] = legal[0] if legal else ""
        self.play(moves)
        if len(self.choices[0]) < 2 or self._absent:
            self.play_forced()

    def _prefetch(self) -> None:
        """Bring what the next step reads into the processor's cache."""
        prefetch(self.seen)

    def _go_to_first_choice(self) -> None:
        self.start_round()
        self.play_forced()

    def _packer(self) -> Any:
        """If views are quicker to pack than to make and send, what to `add` them to."""
        return _packing().packer_for(self) if is_compiled(self) else None

    def play_forced(self) -> None:
        while self.places is None:
            if self._absent:
                self._choose_for_absent()
            for legal in self.choices:
                if len(legal) > 1:
                    return
            self.play([legal[0] if legal else "" for legal in self.choices])

    def _choose_for_absent(self) -> None:
        """Leave each absent seat that has a choice just one move.

        They are sorted, as a game may take them from a set, which each process orders differently.
        """
        choices = list(self.choices)
        for seat in self._absent:
            if len(legal := choices[seat]) > 1:
                choices[seat] = (sorted(legal)[self.chance.below(len(legal))],)
        self.choices = tuple(choices)

    def forfeit(self, seats: Sequence[int]) -> None:
        """Put `seats` out. If the game goes on, any other seat at this step is asked again.

        A game for points goes on with one seat left, which would else lose the points to come.
        """
        for seat, legal in enumerate(self.choices):
            if len(legal) > 1:
                self.seen[seat] = []
        if self.rules.rank_by == "points" and len(self.still_in()) > len(seats):
            self._put_out(seats, "forfeit")
            self._is_walkover = len(self.still_in()) == 1
        else:
            self.knock_out(seats, "forfeit")
        if self.places is None:
            self.withdraw(seats)
            self._absent += tuple(seats)
            self.play_forced()

    # What a game calls.

    def give_turn(self, seat: int, moves: Iterable[str], decision: str = "move") -> None:
        """Set `choices` so that `seat` alone makes the next step, with one of `moves`."""
        choices: list[tuple[str, ...]] = [()] * len(self.out_in)
        choices[seat] = tuple(moves)
        self.decision, self.choices = decision, tuple(choices)

    def make_view(self, seat: int, *fields: Any, **named: Any) -> Any:
        """A view of the rules' `view_type`, from the fields that it adds to `View`."""
        common = seat, self.decision, self.choices[seat], self.round, tuple(self.seen[seat])
        return self.rules.view_type(*common, *fields, **named)

    def tell(self, event: Event, seen: tuple[Event, ...] = ()) -> None:
        """Show `event` to every seat, or to each its own version from `seen`."""
        if seen:
            for seat in range(min(len(seen), len(self.seen))):
                events = self.seen[seat]
                events.append(seen[seat])
        else:
            for events in self.seen:
                events.append(event)
        if self.story is not None:
            versions = [seen[seat] for seat in range(len(seen))] if seen else ()
            self.story.append(Scene(event, tuple(versions)))

    def end_round(self) -> None:
        """Start the next round, or end the game at the round limit."""
        if self.round >= self.rules.max_rounds:
            self._finish_at_limit()
            return
        if self.story is not None:
            self._close_scene()
        self.round += 1
        self.start_round()

    def _finish_at_limit(self) -> None:
        self.finish("round_limit")

    def still_in(self) -> list[int]:
        """The seats that are not out."""
        return [seat for seat, out in enumerate(self.out_in) if out is None]

    def knock_out(self, seats: Iterable[int], why: str) -> None:
        """Put `seats` out together. The game ends as `why` if at most one seat is left."""
        leaving = list(seats)
        self._put_out(leaving, why)
        if len(self.still_in()) < 2 and (leaving or not self._is_walkover):
            self.finish(why)

    def _put_out(self, seats: Iterable[int], why: str) -> None:
        for seat in seats:
            if seat not in self._absent:
                self.out_in[seat] = self.round
                self.tell(Event("out", self.round, seat, note=why))

    def win(self, seat: int, end: str) -> None:
        """End the game with `seat` first, and the others that are still in level behind it."""
        self.finish(end, [other == seat for other in range(len(self.out_in))])
        self._keep_points(self.points_so_far())

    def finish(self, end: str, points: Sequence[float] | None = None) -> None:
        """End the game. Seats still in are placed by `points` or `points_so_far`, or else tie.
        They are all ahead of those that left."""
        if not isinstance(end, str):
            raise TypeError(f"`end` must be a word for why the game ended, not {end!r}")
        if points is None:
            points = self.points_so_far()
        standing = [
            (1, points[seat] if points is not None and len(points) else 0)
            if out is None
            else (0, out)
            for seat, out in enumerate(self.out_in)
        ]
        ahead = [[other for other in standing if other > own] for own in standing]
        self.places = tuple([1 + len(others) for others in ahead])
        if points is not None:
            self._keep_points(points)
        self.end = "forfeit" if self._is_walkover else end
        self.decision = ""
        self.choices = ((),) * len(standing)
        if self.story is not None:
            self._close_scene()

    def _keep_points(self, points: Sequence[float] | None) -> None:
        """Make `points` the final ones, if each seat that is still in has a number."""
        self.final_points = None
        if points is None or not len(points):
            return
        by_seat = points.items() if isinstance(points, Mapping) else enumerate(points)
        scores = {seat: _plain(own) for seat, own in by_seat if _is_number(own)}
        if scores.keys() >= set(self.still_in()):
            final = [scores[seat] if out is None else None for seat, out in enumerate(self.out_in)]
            self.final_points = tuple(final)
            self._lowest_points = min([0, *scores.values()])

    def _close_scene(self) -> None:
        assert self.story is not None
        self.story.append(Scene(Event("round", self.round), held=tuple(self.held())))


def copy_of(deal: Deal) -> Deal:
    """A deal that a state may keep and change."""
    return [cards[:] for cards in deal]


def result_points(state: GameState[Any]) -> tuple[float, ...]:
    """Each seat's points in a finished game: the game's own, or else its share of a win.

    A seat that went out gets 0 of the game's own points, or if less the lowest score of any seat,
    its own included.
    """
    assert state.places is not None
    if state.final_points is None:
        return shares_of_a_win(state.places)
    lowest = state._lowest_points
    return tuple([lowest if points is None else points for points in state.final_points])


@lru_cache(1024)
def shares_of_a_win(places: tuple[int, ...]) -> tuple[float, ...]:
    """Each seat's `score`."""
    return tuple(_plain(score(places, seat)) for seat in range(len(places)))


S = TypeVar("S", bound=GameState[Any])
_setting_up = attrgetter("deal", "lay_out", "begin", "view_type")


def state_type(rules: GameRules, shipped: type[GameRules], plain: type[S]) -> type[S]:
    """The compiled form of `plain`, unless `rules` could alter a state as it is made."""
    is_as_shipped = type(rules) is shipped or _setting_up(type(rules)) == _setting_up(shipped)
    return compiled(plain) if is_as_shipped else plain


def _packing() -> Any:
    """Imported late, as it knows the games that are built on this module."""
    return import_module("arena.games.packing")


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and isfinite(value)


def _plain(number: float) -> float:
    """A number of any library as one that JSON can hold."""
    return int(number) if number % 1 == 0 else float(number)
