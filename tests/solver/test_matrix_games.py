import numpy as np
import pytest

from arena.lab.solver.matrix import equilibrium


def games():
    rng = np.random.default_rng(0)
    for _ in range(150):
        shape = rng.integers(1, rng.choice([7, 60]), 2)
        yield rng.random(shape)
        yield rng.integers(3, size=shape) / 2  # full of ties, as endgames are


def test_rock_paper_scissors_is_played_evenly():
    value, ours, theirs = equilibrium(np.array([[0.5, 0, 1], [1, 0.5, 0], [0, 1, 0.5]]))
    assert [value, *ours, *theirs] == pytest.approx([0.5] + [1 / 3] * 6)


def test_neither_side_can_do_better_than_the_value():
    for payoffs in games():
        value, ours, theirs = equilibrium(payoffs)
        assert (sum(ours), sum(theirs)) == pytest.approx((1, 1))
        assert (ours @ payoffs).min() == pytest.approx(value, abs=1e-9)
        assert (payoffs @ theirs).max() == pytest.approx(value, abs=1e-9)


def test_the_bots_own_method_leaves_no_kind_of_opponent_a_better_move(nash):
    rng = np.random.default_rng(1)
    for payoffs in games():
        kinds = np.unique(rng.integers(3, size=payoffs.shape[1]), return_inverse=True)[1]
        odds = rng.dirichlet(np.ones(kinds.max() + 1))
        ours, theirs = nash.matrix_game.solve(payoffs, kinds, odds)
        assert np.bincount(kinds, theirs) == pytest.approx(odds, abs=1e-5)
        assured = sum(p * (ours @ payoffs)[kinds == kind].min() for kind, p in enumerate(odds))
        assert assured == pytest.approx((payoffs @ theirs).max(), abs=1e-5)
