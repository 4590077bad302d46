import subprocess
import sys
from hashlib import sha256
from random import Random

import numpy as np
import pytest
from msgspec import structs

from arena import ArenaError, InputError, SmfRules, StarrRules, WarRules
from arena.rl import actions, observe, parallel_env

pytest.importorskip("pettingzoo", reason="needs the rl extra")
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test, seed_test
from pettingzoo.utils import parallel_to_aec

SETTINGS = [
    ("smf", {}),
    ("smf-small", {}),
    ("smf", {"stakes": 0, "copies": 4, "upsets": [], "max_rounds": 40, "at_limit": "most_cards"}),
    ("starr", {}),
    ("starr-open", {"max_rounds": 30}),
    ("starr-free", {"start": ["2345" * 15, "A234" * 15], "max_rounds": 60}),
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("variant", "options"), SETTINGS)
def test_passes_pettingzoos_parallel_tests(variant, options):
    parallel_api_test(parallel_env(variant, **options), num_cycles=300)
    parallel_seed_test(lambda: parallel_env(variant, **options))


@pytest.mark.filterwarnings("ignore::UserWarning")  # it remarks on any dict observation
@pytest.mark.parametrize("variant", ["smf", "starr"])
def test_passes_pettingzoos_turn_based_tests(variant):
    api_test(parallel_to_aec(parallel_env(variant)), num_cycles=100)
    seed_test(lambda: parallel_to_aec(parallel_env(variant)), num_cycles=100)


@pytest.mark.parametrize(("variant", "options"), SETTINGS)
def test_an_episode_is_the_game_that_the_rules_give(variant, options):
    env, rng = parallel_env(variant, **options), Random(1)
    moves = actions(env.rules)
    for seed in range(3):
        seen, _ = env.reset(seed=seed)
        state = env.rules.new_game(Random(seed))
        while env.agents:
            for seat, agent in enumerate(env.agents):
                assert env.view(agent) == state.view(seat)
                assert env.observation_space(agent).contains(seen[agent])
                allowed = [moves[i] for i in np.flatnonzero(seen[agent]["action_mask"])]
                assert tuple(allowed) == state.legal(seat)
            chosen = [rng.choice(state.legal(seat)) for seat in (0, 1)]
            state.step(chosen)
            seen, rewards, over, _, infos = env.step(
                dict(zip(env.agents, map(moves.index, chosen)))
            )
            assert all(over.values()) == (state.places is not None)
        expected = {(1, 2): [1, -1], (2, 1): [-1, 1], (1, 1): [0, 0]}[state.places]
        assert list(rewards.values()) == expected
        assert infos["player_0"] == {"end": state.end, "rounds": state.round, "illegal": False}


@pytest.mark.parametrize("action", [2, 4, -4, None, "top", 0.5, [0], np.array([0, 1]), 10**30])
def test_an_illegal_action_forfeits(action):
    env = parallel_env("starr")
    env.reset(seed=0)
    _, rewards, over, _, infos = env.step({"player_0": action, "player_1": np.array(0)})
    assert rewards == {"player_0": -1, "player_1": 1}
    assert all(over.values())
    assert [(i["end"], i["illegal"]) for i in infos.values()] == [
        ("forfeit", True),
        ("forfeit", False),
    ]
    assert env.step({}) == ({}, {}, {}, {}, {})


def test_two_missing_actions_are_a_draw():
    env = parallel_env("smf")
    env.reset()
    assert env.step({})[1] == {"player_0": 0, "player_1": 0}
    assert env.agents == []


def test_a_seat_with_one_move_cannot_go_wrong():
    env = parallel_env("starr", start=["A23", "456"])
    env.reset()
    seen, *_ = env.step({"player_0": 1, "player_1": 0})
    assert seen["player_0"]["action_mask"].tolist() == [1, 0, 0, 0]
    env.step({"player_0": 3, "player_1": 0})
    assert env.agents


def test_a_seed_fixes_the_later_deals_too():
    def piles(seed):
        env = parallel_env("starr", render_mode="ansi")
        env.reset(seed=seed)
        for _ in range(3):
            env.reset()
            env.step({"player_0": 0, "player_1": 0})
            yield env.render()

    assert list(piles(1)) == list(piles(np.int64(1))) != list(piles(2))
    assert len(set(piles(1))) == 3


def test_an_unseen_stake_does_not_show_in_the_observation():
    def after_staking(rank):
        env = parallel_env("smf")
        env.reset()
        env.step({"player_0": 0, "player_1": 0})
        seen, *_ = env.step({"player_0": 1, "player_1": rank})
        return [seen[agent]["observation"].tolist() for agent in env.agents]

    (mine, theirs), (mine_again, theirs_again) = after_staking(2), after_staking(5)
    assert mine == mine_again
    assert theirs != theirs_again


@pytest.mark.parametrize(
    ("rules", "first_release"),
    [
        (SmfRules(), "71c9c5ee7eb382eefbeac49c9219829f"),
        (StarrRules(max_rounds=300), "0c972f9da933d385d28b407189356c25"),
    ],
)
def test_every_bit_of_an_observation_is_as_in_the_first_release(rules, first_release):
    digest, rng = sha256(), Random(0)
    for _ in range(5):
        state = rules.new_game(rng)
        while state.places is None:
            for seat in 0, 1:
                for numbers in observe(state.view(seat), rules).values():
                    digest.update(numbers.tobytes())
            state.step([rng.choice(legal) for legal in state.choices])
    assert digest.hexdigest()[:32] == first_release


def test_rules_serve_in_place_of_a_name():
    assert parallel_env(SmfRules(copies=1), stakes=1).rules == SmfRules(copies=1, stakes=1)


def test_the_smf_layout_is_as_documented():
    rules = SmfRules()
    state = rules.new_game(Random(0))
    state.step(["9", "9"])
    state.step(["A", "T"])
    numbers = observe(state.view(0), rules)["observation"]
    assert numbers[:7] == pytest.approx([0, 1, 0.001, 0.5, 10 / 24, 0, 1 / 24])
    assert (numbers[7:].reshape(6, 6) * 4).tolist() == [
        [1, 2, 2, 2, 2, 1],
        [0, 0, 0, 0, 0, 0],
        [1, 0, 0, 0, 0, 1],
        [1, 2, 2, 2, 2, 2],
        [1, 2, 2, 2, 2, 2],
        [1, 0, 0, 0, 0, 0],
    ]


def test_the_starr_layout_is_as_documented():
    rules = StarrRules()
    view = rules.new_game(Random(0)).view(0)
    view = structs.replace(view, pile="?A", opponent_pile="2", table="3", may_draw_bottom=False)
    numbers = observe(view, rules)["observation"]
    assert len(numbers) == 461
    assert numbers[:9] == pytest.approx([1, 0, 1 / 5000, 0, 1, 2 / 52, 1 / 52, 1 / 52, 0])
    assert np.argwhere(numbers[9:149].reshape(10, 14)).tolist() == [
        *([0, 13], [1, 12], [4, 12]),
        *([5, 0], [9, 0]),
    ]
    places = {i: round(x * 13) for i, x in enumerate(numbers[149:]) if x}
    assert places == {1: 13, 2: 13, 104: 1, 208: 2}


@pytest.mark.parametrize(
    ("variant", "options", "cause"),
    [
        ("star", {}, "did you mean 'starr'"),
        ("smf", {"stake": 1}, "did you mean 'stakes'"),
        ("smf", {"stakes": 9}, "stakes"),
        ("smf", {"render_mode": "rgb_array"}, "render_mode"),
        ("starr", {"start": ["A", "2"]}, "over before"),
    ],
)
def test_bad_settings_name_their_cause(variant, options, cause):
    with pytest.raises(InputError, match=cause):
        parallel_env(variant, **options)


class Sudden(StarrRules, frozen=True):
    """One deal in two is a single card each, so it is over before anyone has a choice."""

    game = "sudden"
    parity: int = 0

    def deal(self, chance):
        return ("A", "2") if chance.below(2) == self.parity else super().deal(chance)


@pytest.mark.parametrize("parity", [0, 1])
def test_a_deal_that_leaves_no_choice_is_an_episode_of_one_step(parity):
    env, settled = parallel_env(Sudden(parity=parity)), 0
    for seed in range(10):
        seen, _ = env.reset(seed=seed)
        if not seen["player_0"]["action_mask"].any():
            _, rewards, over, _, infos = env.step({})
            assert rewards == {"player_0": 1, "player_1": -1} and all(over.values())
            assert (infos["player_0"]["rounds"], env.agents) == (1, [])
            settled += 1
    assert 0 < settled < 10


def test_misuse_names_its_cause():
    with pytest.raises(ArenaError, match="reset"):
        parallel_env("smf").step({})
    with pytest.raises(InputError, match="not war"):
        actions(WarRules())
    with pytest.raises(InputError, match="not a view of starr"):
        observe(SmfRules().new_game(Random(0)).view(0), StarrRules())


def test_without_the_extra_the_encoding_works_and_the_environment_names_it():
    script = """
import random, sys
sys.modules["pettingzoo"] = sys.modules["gymnasium"] = None
import arena, arena.rl
rules = arena.SmfRules()
print(arena.rl.observe(rules.new_game(random.Random()).view(0), rules)["action_mask"].sum())
try:
    arena.rl.parallel_env("smf")
except arena.InputError as error:
    print(error)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.startswith("6\narena.rl.parallel_env needs the 'rl' extra"), done.stderr


def test_options_may_be_numpys_values():
    options = {"stakes": np.int64(1), "open_wars": np.True_, "upsets": np.array(["9A", "TK"])}
    plain = parallel_env("smf", stakes=1, open_wars=True, upsets=["9A", "TK"])
    assert parallel_env("smf", **options).rules == plain.rules
