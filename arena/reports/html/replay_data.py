"""One game, packed for the viewer in the page, which knows no rules."""

import base64
import gzip
from collections import Counter
from typing import Any

import msgspec

from arena.games.cards import UNSEEN
from arena.games.core import Event, Rules, Scene, State
from arena.games.piles import PileState, masked, shown
from arena.games.smf import SmfState, SmfView
from arena.reports.commentary import describe, ending, forfeit, rounds_of
from arena.runs.lines import Game
from arena.runs.replay import ReplayError, set_up, turns
from arena.text import printable

Group = str | tuple[str, int]
"""Cards; or the cards that a group may hold, and how many of them it does."""
Holdings = list[list[tuple[Group, ...]]]
"""For an onlooker and then for each seat: every seat's groups of cards, as that viewer has them."""


class _Watched(list[Scene]):
    """A story that also notes what the seats hold as each scene is added."""

    def __init__(self, state: State[Any]) -> None:
        super().__init__(state.story or ())
        self._state = state
        self.holdings: list[Holdings | None] = [None] * len(self)
        self.holdings.append(_holdings(state))

    def append(self, scene: Scene) -> None:
        held = _holdings(self._state)
        if self and self[-1].event.kind == "take" and isinstance(self._state, SmfState):
            self.holdings[-1] = held  # a take is told while its stakes still count as on the table
        super().append(scene)
        self.holdings.append(held)


def _holdings(state: State[Any]) -> Holdings | None:
    if isinstance(state, SmfState):
        first, second = state.view(0), state.view(1)
        own = [(view.hand, view.reserve) for view in (first, second)]
        return [[*own], [own[0], _opponent(first)], [_opponent(second), own[1]]]
    if isinstance(state, PileState) and state.rules.has_choices:
        known: list[tuple[Group, ...]] = [(masked(pile),) for pile in state.piles]
        return [[(shown(pile),) for pile in state.piles], known, known]
    return None


def _opponent(view: SmfView) -> tuple[Group, Group]:
    may_hold, size = view.opponent_may_hold, view.opponent_hand_size
    hand = may_hold[:size] if size in (0, len(may_hold)) else (may_hold, size)
    # What cannot be in the hand is in the reserve, unless a pickup in mid-war has emptied that.
    rest = "".join((Counter(view.opponent_cards) - Counter(may_hold)).elements())
    reserve = view.opponent_reserve_size
    return hand, rest.ljust(reserve, UNSEEN) if reserve else ""


def film(rules: Rules, seed: str, game: Game) -> dict[str, Any]:
    """The game as steps: the deal, each event, and the ending. Raises if it does not replay."""
    deal, state = set_up(rules, seed, game.variant, game.deal, record=True)
    state.story = story = _Watched(state)
    for _ in turns(state, game):
        pass
    if state.places != game.places:
        raise ReplayError(f"its moves give the places {state.places}, not {game.places}")

    def step(event: Event, text: str = "") -> tuple[Any, ...]:
        return (*msgspec.structs.astuple(event), text or describe(event, game.bots))

    steps = [step(Event("start", 0), "The cards are dealt.")]
    holdings = [story.holdings[0]]
    seen: list[dict[int, tuple[Any, ...]]] = [{} for _ in game.bots]
    for scene, held in zip(story, story.holdings[1:]):
        if scene.event.kind == "round":
            continue
        for versions, version in zip(seen, scene.seen):
            if version != scene.event:
                versions[len(steps)] = step(version)
        steps.append(step(scene.event))
        holdings.append(held)
    causes = [line for fault in game.faults for line in forfeit(fault, game.bots)]
    steps.append(step(Event("end", game.rounds, game.winner), "\n".join([ending(game), *causes])))
    holdings.append(story.holdings[-1])

    rounds = list(rounds_of(story))
    return {
        "bots": [printable(bot) for bot in game.bots],
        "steps": steps,
        "seen": seen,
        "groups": ["hand", "reserve"] if isinstance(state, SmfState) else ["pile, top first"],
        "holdings": holdings if any(holdings) else [],
        "held": [[len(cards) for cards in deal], *(played.held for played in rounds)],
        "wars": [played.number for played in rounds if played.has_war],
        "upsets": [played.number for played in rounds if played.has_upset],
    }


def packed(data: object) -> str:
    """JSON, gzipped, in base 64: small, and with no character that HTML could mistake."""
    return base64.b64encode(gzip.compress(msgspec.json.encode(data), 6, mtime=0)).decode()
