"""The PettingZoo adapter. Every rule is the game's own `State`."""

import operator
from collections.abc import Mapping
from random import Random
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv  # type: ignore[import-untyped]

from arena.config.catalog import Catalog
from arena.config.plugins import options_of
from arena.errors import ArenaError, InputError, unknown
from arena.games.check import lacks
from arena.games.core import GameRules, GameState, View
from arena.games.presentation import in_words, presentation_of
from arena.rl import Observation, actions, observe
from arena.settings import Setting, convert_options
from arena.stats import score

_TRIAL_DEALS = 100

Infos = dict[str, dict[str, Any]]
Step = tuple[dict[str, Observation], dict[str, float], dict[str, bool], dict[str, bool], Infos]


def rules_for(variant: str | GameRules | type[GameRules], options: Mapping[str, Any]) -> GameRules:
    given = Setting.of(options, "parallel_env")
    if isinstance(variant, type) and issubclass(variant, GameRules):
        return convert_options(variant, {}, given)
    if isinstance(variant, GameRules):
        return convert_options(type(variant), options_of(variant), given) if options else variant
    if not isinstance(variant, str):
        raise InputError(f"give a variant's name or a Rules object, not {variant!r}")
    _, named = Catalog(drop_ins=None).variant(variant)
    return convert_options(named.game, named.options, given)


class Environment(ParallelEnv):  # type: ignore[misc]
    """Every seat is an agent at every step, and one with no choice to make is not listened to.

    The reward comes at the end: from 1 for beating every other seat to -1 for losing to them all.
    """

    def __init__(self, rules: GameRules, render_mode: str | None = None) -> None:
        self.metadata = {
            "name": f"{rules.game}_v{rules.version}",
            "render_modes": ["ansi", "human"],
        }
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise InputError(unknown("render_mode", str(render_mode), ("ansi", "human")))
        self.render_mode = render_mode
        self.rules = rules
        self.possible_agents = [f"player_{seat}" for seat in range(rules.seats)]
        self.agents: list[str] = []
        self._moves = actions(rules)
        self._rng = Random()
        self._state: GameState[Any] | None = None

        if missing := lacks(rules):
            raise InputError(missing)
        self._illegal: set[int] = set()
        deals = (rules.new_game(Random(seed)) for seed in range(_TRIAL_DEALS))
        if (trial := next((state for state in deals if state.places is None), None)) is None:
            raise InputError("with these options the game is over before any seat has a choice")
        shape = observe(trial.view(0), rules)["observation"].shape
        self.action_spaces = {a: spaces.Discrete(len(self._moves)) for a in self.possible_agents}
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=spaces.Box(0, 1, shape, np.float32),
                action_mask=spaces.Box(0, 1, (len(self._moves),), np.int8),
            )
            for agent in self.possible_agents
        }

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Observation], Infos]:
        if seed is not None:
            self._rng = Random(operator.index(seed))
        self._state = self.rules.new_game(self._rng)
        self.agents = self.possible_agents[:]
        self._illegal = set()
        return self._observations(), {agent: {} for agent in self.agents}

    def step(self, actions: dict[str, Any]) -> Step:
        state, agents = self._game(), self.agents
        if not agents:
            return {}, {}, {}, {}, {}
        moves = [
            self._move(actions.get(agent)) if legal else ""
            for agent, legal in zip(agents, state.choices)
        ]
        # As at a tournament, a seat with one legal move is not asked, so it cannot go wrong.
        illegal = [
            seat
            for seat, legal in enumerate(state.choices)
            if len(legal) > 1 and moves[seat] not in legal
        ]
        if illegal:
            self._illegal.update(illegal)
            state.forfeit(illegal)
        elif state.places is None:  # a deal can decide a game before anyone has a choice
            state.advance(moves)

        rewards = dict.fromkeys(agents, 0.0)
        infos: Infos = {agent: {} for agent in agents}
        if state.places is not None:
            self.agents = []
            for seat, agent in enumerate(agents):
                rewards[agent] = 2.0 * score(state.places, seat) - 1
                forfeited = seat in self._illegal
                infos[agent] = {"end": state.end, "rounds": state.round, "illegal": forfeited}
        over = dict.fromkeys(agents, state.places is not None)
        return self._observations(), rewards, over, dict.fromkeys(agents, False), infos

    def view(self, agent: str) -> View:
        """The view behind the agent's observation, as a bot in its seat would get it."""
        return self._game().view(self.possible_agents.index(agent))

    def render(self) -> str | None:
        if self.render_mode is None:
            return None
        state = self._game()
        lines = [f"round {state.round}: {state.end or state.decision}"]
        for seat, agent in [*enumerate(self.possible_agents), (None, "table")]:
            groups = presentation_of(self.rules).table(state.view(seat or 0))
            own = [f"{group.label}: {in_words(group)}" for group in groups if group.seat == seat]
            if own or seat is not None:
                lines.append(f"{agent}: {'; '.join(own)}")
        if self.render_mode == "ansi":
            return "\n".join(lines)
        print(*lines, sep="\n")
        return None

    def _game(self) -> GameState[Any]:
        if self._state is None:
            raise ArenaError("call reset() to deal a game first")
        return self._state

    def _move(self, action: Any) -> str:
        """The move that `action` stands for; if it stands for none, one that is never legal."""
        try:
            index = operator.index(action)
        except TypeError:
            return ""
        return self._moves[index] if 0 <= index < len(self._moves) else ""

    def _observations(self) -> dict[str, Observation]:
        if self.render_mode == "human":
            self.render()
        offered = {move for legal in self._game().choices if len(legal) > 1 for move in legal}
        if unlisted := offered.difference(self._moves):
            raise InputError(f"{self.rules.game}: actions() lacks the move {min(unlisted)!r}")
        return {agent: observe(self.view(agent), self.rules) for agent in self.possible_agents}
