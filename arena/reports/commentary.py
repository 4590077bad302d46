"""A logged game, played again and put into words by its `Presentation`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from msgspec import Struct

from arena.games import wording
from arena.games.core import Event, GameRules, GameState, Points, Scene
from arena.games.presentation import Presentation, has_views, in_words, presentation_of
from arena.games.wording import Names, does, sentence
from arena.results.log import Fault, Game, Result
from arena.results.replay import ReplayError, set_up, turns
from arena.text import count, listed


class Round(Struct, frozen=True):
    """The events of one round, and how the seats stand after it."""

    number: int
    events: tuple[Event, ...]
    held: tuple[int, ...]
    """How many cards each seat is left with."""
    points: tuple[float, ...] = ()
    """Each seat's points so far, in a game that keeps a score."""

    @property
    def standing(self) -> Sequence[float]:
        return self.points or self.held

    @property
    def has_war(self) -> bool:
        return any(e.kind == "flip" and e.seat is None and e.note != "destroy" for e in self.events)

    @property
    def has_upset(self) -> bool:
        return any(event.note == "upset" for event in self.events)


class _Watched(list[Scene]):
    """A list of scenes that calls `watch` as each is added."""

    watch: Callable[[Scene], None]

    def append(self, scene: Scene) -> None:
        super().append(scene)
        self.watch(scene)


class Story:
    """All that happened in a logged game. Raises `ReplayError` if its moves do not give it.

    `look` is called with the state and the number of scenes so far, from the first choice on.
    """

    def __init__(
        self,
        rules: GameRules,
        seed: str,
        game: Game,
        look: Callable[[GameState[Any], int], None] = lambda state, scenes: None,
    ) -> None:
        self.presentation = presentation = presentation_of(rules)
        self.deal, state = set_up(rules, seed, game.variant, game.deal, record=True)
        state.story = self.scenes = scenes = _Watched(state.story or ())

        # By seat and round, as that seat's view gives them: a game may keep some points secret.
        self._points: list[dict[int, tuple[float, ...]]] = [{} for _ in range(rules.seats)]

        def note_points(number: int) -> None:
            for seat, by_round in enumerate(self._points) if has_views(state) else ():
                if points := presentation.points(state.view(seat)):
                    by_round[number] = tuple(points)

        def watch(scene: Scene) -> None:
            if self.first_points and scene.closes_round:
                note_points(scene.event.round)
            look(state, len(scenes))

        if state.places is None:
            note_points(0)
        self.first_points = self._points[0].get(0, ())
        scenes.watch = watch
        look(state, len(scenes))
        for _ in turns(state, game):
            pass
        if state.places != game.places:
            raise ReplayError(f"its moves give the places {state.places}, not {game.places}")
        self.final_points, self._last = state.final_points, state
        self.has_cards = any(self.deal) or any(any(scene.held) for scene in scenes)
        self.has_flips = any(scene.event.kind == "flip" for scene in scenes)
        self.ending = ending(game, self.final_points)
        if not self.has_flips and any(fault.round < game.rounds for fault in game.faults):
            self.ending += " Chance made any later move of a bot that forfeited."
        # To hold more cards is to be ahead only where flips capture them.
        self.has_lead = bool(self.first_points) or (self.has_flips and not self.final_points)

    def rounds(self, seat: int | None = None) -> list[Round]:
        """The game round by round: whole, or as `seat` saw it."""
        return list(rounds_of(self.scenes, seat, self._points[seat or 0]))

    def last_drawings(self, seat: int | None = None) -> list[tuple[str, str]]:
        """The label and the text of each board as the game left it: whole, or as `seat` saw it."""
        if not has_views(self._last):
            return []
        shown, state = self.presentation, self._last
        groups = shown.open_table(state) if seat is None else shown.table(state.view(seat))
        return [(group.label, text) for group in groups if "\n" in (text := in_words(group))]

    def points_by_round(self, seat: int | None = None) -> list[tuple[float, ...]]:
        """Everyone's points at the deal and after each round. Empty if `seat` sees no score."""
        first = self._points[seat or 0].get(0)
        return [first, *(played.points for played in self.rounds(seat))] if first else []


def rounds_of(
    scenes: Iterable[Scene], seat: int | None = None, points: Mapping[int, tuple[float, ...]] = {}
) -> Iterator[Round]:
    """Scenes round by round: whole, or as `seat` saw them. `points` are by round."""
    events: list[Event] = []
    score = points.get(0, ())
    for scene in scenes:
        if scene.closes_round:
            score = points.get(scene.event.round, score)
            yield Round(scene.event.round, tuple(events), scene.held, score)
            events = []
        else:
            events.append(scene.seen[seat] if seat is not None and scene.seen else scene.event)


def describe(presentation: Presentation[Any], event: Event, names: Names) -> str:
    """One event as a sentence that is safe to print."""
    return sentence(presentation.describe(event, names))


def with_new_leaders(rounds: Iterable[Round]) -> Iterator[tuple[Round, int | None]]:
    """Each round, and the seat that took the lead in it from another."""
    leader = None
    for played in rounds:
        before, most = leader, max(played.standing)
        if played.standing.count(most) == 1:
            leader = played.standing.index(most)
        yield played, None if before in (None, leader) else leader


def commentary(
    presentation: Presentation[Any], rounds: Iterable[Round], names: Names, has_lead: bool = True
) -> Iterator[tuple[Round, list[str]]]:
    """Each round with its sentences."""
    for played, new_leader in with_new_leaders(rounds):
        told = []
        for kind, run in groupby(played.events, lambda event: event.kind):
            events = list(run)
            texts = [presentation.describe(event, names) for event in events]
            if kind == "stake" and texts[0] == wording.describe(events[0], names):
                texts = [wording.stakes(events, names)]
            told += texts
        if has_lead and new_leader is not None:
            told.append(f"{does(names[new_leader], 'take')} the lead.")
        yield played, list(map(sentence, told)) or ["Nothing is shown."]


def figure(number: float) -> str:
    return f"{round(number, 3):.12g}"


def place_in_match(game: Game, match: int) -> str:
    return f"game {game.deal % match + 1} of {match} in its match"


def ending(game: Result, points: Points | None = None) -> str:
    """Who won, when and why."""
    first = [bot for bot, place in zip(game.bots, game.places) if place == min(game.places)]
    rest = sorted((place, bot) for bot, place in zip(game.bots, game.places) if bot not in first)
    verdict = does(first[0], "win") if len(first) == 1 else f"{listed(first)} draw"
    why = {
        "all_cards": "nobody else has a card" if len(first) == 1 else "nobody has a card",
        "short_war": "a war could not be finished",
        "round_limit": "the round limit was reached",
        "forfeit": f"{listed([game.bots[fault.seat] for fault in game.faults])} forfeited",
    }.get(game.end)
    end = game.end.replace("_", " ")
    reason = f" ({end})" if points and not why else f": {why or end}"
    text = f"{verdict} after {count(game.rounds, 'round')}{reason}."
    if len(game.bots) > 2 and rest:
        text += f" Then {listed([f'{bot} (place {place})' for place, bot in rest])}."
    if scored := [f"{bot} {figure(n)}" for bot, n in zip(game.bots, points or ()) if n is not None]:
        text += f" Points: {listed(scored)}."
    return sentence(text)


def as_seen(fault: Fault, seat: int | None) -> Fault:
    """A fault as `seat` may see it. Another's has no text, since an illegal move's lists a hand."""
    return fault if seat in (None, fault.seat) else without_text(fault)


def without_text(fault: Fault) -> Fault:
    """A fault with only its seat, kind and round."""
    return Fault(fault.seat, fault.kind, "", fault.round)


def forfeit(fault: Fault, names: Names) -> list[str]:
    """Why a seat forfeited, and the line of its code if that is known."""
    who = f"{does(names[fault.seat], 'forfeit')} in round {fault.round:,} ({fault.kind})"
    lines = [f"{who}: {fault.message}" if fault.message else f"{who}."]
    if fault.where:
        lines.append(f"at {fault.where}" + (f": {fault.code.strip()}" if fault.code else ""))
    return [sentence(line) for line in lines]
