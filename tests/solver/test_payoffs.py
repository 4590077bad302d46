"""What a review reads without numba agrees with the solver."""

from random import Random

import numpy as np
import pytest

import arena
from arena.lab.solver.matrix import against, equilibrium, sound_replies, value
from arena.lab.solver.network import estimate, nash_network
from arena.lab.solver.payoffs import shipped_table, solved
from arena.lab.solver.positions import FULL, SMALL, Law, bag, between_rounds
from arena.lab.solver.solutions import answer
from training.guide import war_game


@pytest.mark.slow
def test_the_shipped_scores_are_the_solution(table):
    keys, scores = shipped_table()
    assert (keys == table.keys).all() and abs(scores - table.scores).max() < 1e-7


def scored(state, seat):
    if state.places:
        return (1 + state.places[1 - seat] - state.places[seat]) / 2
    own, other = state.view(seat), state.view(1 - seat)
    piles = own.hand, own.reserve, other.hand, other.reserve
    position = np.array([[*map(bag, piles), -len(own.table) % 3]])
    return estimate(nash_network(), position, both_ways=True)[0]


def test_each_pair_of_moves_leads_where_the_rules_say():
    rules, rng = arena.SmfRules(open_wars=True), Random(0)
    known = solved(rules)
    for _ in range(6):
        state = rules.new_game(rng)
        while state.places is None:
            seat, moves = rng.randrange(2), [rng.choice(legal) for legal in state.choices]
            row, column = (state.choices[s].index(moves[s]) for s in (seat, 1 - seat))
            wanted = known.payoffs(state, seat).scores[row][column]
            state.play(moves)
            assert scored(state, seat) == pytest.approx(wanted, abs=1e-5)


def test_a_war_with_unseen_stakes_is_one_choice():
    state, law = FULL.position("9TJKA/9TJQQKA,9TJQA/9TJQKKA"), Law.of(FULL)
    state.step(["J", "J"])
    position = between_rounds(np.array([list(map(bag, ("9TKA", "9TJQQKA", "9TQA", "9TJQKKA")))]))
    wanted = equilibrium(war_game(nash_network(), law, position[0])[1])[0]
    for stake in "9T":
        scores, plans = solved(FULL).payoffs(state, 0)
        assert value(scores) == pytest.approx(wanted, abs=1e-5)
        assert len(plans) == len(state.legal(0)) and all(plans)
        state.step([stake, stake])


@pytest.mark.parametrize(
    "rules", [FULL, SMALL, pytest.param(arena.SmfRules(copies=1, stakes=0), marks=pytest.mark.slow)]
)
def test_the_opening_moves_score_what_solve_says(rules):
    known, wanted = solved(rules), answer(rules)
    payoffs = known.payoffs(rules.new_game(Random(0)), 1).scores
    scores = against(payoffs, sound_replies(payoffs))
    assert scores == pytest.approx(list(wanted.move_scores.values()), abs=1e-5)
    assert known.exact == wanted.exact


@pytest.mark.parametrize(
    "rules", [{"copies": 3}, {"copies": 1}, {"max_rounds": 50}, {"upsets": ()}]
)
def test_other_house_rules_are_not_covered(rules):
    assert solved(arena.SmfRules(**rules)) is None


def test_the_sound_replies_hold_us_to_the_value_of_the_game():
    rng = np.random.default_rng(0)
    for trial in range(400):
        payoffs = rng.random(rng.integers(1, 7, 2))
        payoffs = payoffs if trial % 2 else (2 * payoffs).round() / 2
        wanted, rows = equilibrium(payoffs)[0], payoffs.tolist()
        assert value(rows) == pytest.approx(wanted, abs=1e-8)
        assert max(against(rows, sound_replies(rows))) == pytest.approx(wanted, abs=2e-4)


def test_a_rival_that_is_lost_still_punishes_a_slip():
    assert sound_replies([[1, 1], [1, 0]]) == [0, 1]
