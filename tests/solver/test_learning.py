from random import Random

import numpy as np
import pytest
from smf_tables import FULL, SMALL, AnyCard, play, position_of, random_states, row_of

from arena import Bot, Limits, SmfRules
from arena.bot import new_bot
from arena.lab.solver.learner import BotModel, LearnedReply, Learner, choices
from arena.lab.solver.network import INPUTS, Network, estimate, nash_network
from arena.lab.solver.positions import Law, opening
from arena.lab.solver.solutions import exact_scores
from training import build

pytestmark = pytest.mark.slow


class Echo(Bot):
    """Plays the card that its opponent flipped last, if it can."""

    def choose(self, view):
        flips = [event.cards[1 - view.seat] for event in view.events if event.kind == "flip"]
        return flips[-1] if flips and flips[-1] in view.legal else view.legal[0]


def test_gradients_are_the_slope_of_the_loss():
    rng = np.random.default_rng(0)
    network = Network([w.astype(float) for w in Network.fresh((INPUTS, 8, 8, 1), rng).layers])
    positions = build.random_layouts(Law.of(FULL), 20, rng)
    gradients = network.gradients(network.forward(positions), np.ones((20, 1)))
    for layer, gradient in zip(network.layers, gradients):
        nudge, before = 1e-7 * rng.normal(size=layer.shape), network(positions).mean()
        layer += nudge
        change = network(positions).mean() - before
        assert change == pytest.approx((gradient * nudge).sum(), rel=1e-2)


def test_training_approaches_the_exact_scores(table, monkeypatch):
    monkeypatch.setattr(build, "BATCH", 256)
    network = build.train(Law.of(SMALL), 400, seed=0, widths=(INPUTS, 32, 1))
    positions = np.concatenate([row_of(state) for state in random_states(SMALL, 100)])
    truth = exact_scores(table, positions)
    error = estimate(network, positions, both_ways=True) - truth
    assert abs(error).mean() < abs(0.5 - truth).mean() / 2


def test_training_depends_on_the_seed_alone():
    a, b, c = [build.train(Law.of(FULL), 2, seed, (INPUTS, 8, 1)).layers[0] for seed in (1, 1, 2)]
    assert np.array_equal(a, b)
    assert not np.array_equal(a, c)


def test_logged_moves_give_back_the_positions_that_the_bot_faced():
    state, logs, faced = FULL.new_game(rng := Random(3)), ([], []), []
    while state.places is None:
        moves = [rng.choice(state.legal(seat)) for seat in (0, 1)]
        for seat in (0, 1):
            if len(state.legal(seat)) > 1:
                logs[seat].append(moves[seat])
        if len(state.legal(1)) > 1:
            faced.append(position_of(state))
        state.step(moves)
    assert [row[:5] for row in choices(Law.of(FULL), *logs)] == faced
    assert len(choices(Law.of(FULL), logs[0], logs[1][:3])) == 3  # as after a forfeit


def test_the_model_learns_a_habit_that_depends_on_the_last_flip():
    law = Law.of(SMALL)
    habits = BotModel(law, np.random.default_rng(0))
    for seed in range(300):
        habits.watch(*play(SMALL, (AnyCard, {}), (Echo, {}), seed)[1:])
    assert habits.mixes(opening(law))[0] == pytest.approx([1 / 6] * 6)
    habits.fit()
    logs = [play(SMALL, (AnyCard, {}), (Echo, {}), seed)[1:] for seed in range(300, 340)]
    rows = np.array([row for log in logs for row in choices(law, *log)], np.int32)
    assert (habits.mixes(rows[:, :-1]).argmax(axis=1) == rows[:, -1]).mean() > 0.9


@pytest.mark.parametrize(
    "rules", [FULL, SmfRules(stakes=3), SmfRules(stakes=1, copies=1), SmfRules(stakes=0)], ids=str
)
def test_the_reply_never_loses_track_of_the_true_position(rules):
    learner = Learner(Law.of(rules), nash_network(), np.random.default_rng(0))
    rng, doubts = Random(0), 0
    for game in range(10):
        state, seat = rules.new_game(rng), game % 2
        reply = new_bot(
            LearnedReply, {"learner": learner, "explore": 0.9}, rules, seat, Limits(), rng
        )
        while state.places is None:
            moves = {1 - seat: rng.choice(state.legal(1 - seat))}
            if len(state.legal(seat)) > 1:
                moves[seat] = reply.choose(state.view(seat))
                assert position_of(state, seat) in reply.positions[:, :5].tolist()
                doubts += len(reply.positions) > 1
            state.step(moves)
    assert bool(doubts) == bool(rules.stakes)
