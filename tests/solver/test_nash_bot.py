from random import Random

import numpy as np
import pytest
from msgspec import structs
from smf_tables import FULL, SMALL, AnyCard, play, random_states, row_of

from arena import Limits, SmfRules, StarrRules
from arena.bot import new_bot, takes_part
from arena.games.smf.sides import RANKS
from arena.lab.solver.matrix import equilibrium
from arena.lab.solver.network import estimate, nash_network
from arena.lab.solver.positions import Law
from arena.lab.solver.steps import successors
from training.build import save_mixes
from training.guide import war_game

pytestmark = pytest.mark.slow


def test_it_plays_only_the_rules_it_was_made_for(nash):
    assert takes_part(nash.bot, FULL)
    assert takes_part(nash.bot, SMALL)
    assert takes_part(nash.bot, SmfRules(upsets=("TK", "9A"), max_rounds=5000))
    assert not takes_part(nash.bot, StarrRules())
    for options in ({"upsets": ()}, {"stakes": 1}, {"copies": 3}, {"max_rounds": 10}):
        assert not takes_part(nash.bot, structs.replace(FULL, **options))
        assert not takes_part(nash.bot, structs.replace(SMALL, **options))
    assert not takes_part(nash.bot, SmfRules(copies=1))


def test_its_data_is_under_two_megabytes(nash):
    assert 0 < sum(path.stat().st_size for path in nash.folder.glob("*.npz")) < 2_000_000


def test_its_table_is_the_one_that_the_solver_builds(nash, table, tmp_path):
    save_mixes(tmp_path / "small.npz", table)
    with np.load(tmp_path / "small.npz") as built, np.load(nash.folder / "small.npz") as shipped:
        for name in built.files:
            assert np.array_equal(built[name], shipped[name])


def test_it_plays_the_exact_mix_in_the_small_game(nash, table):
    for state in random_states(SMALL, 60):
        for seat in (0, 1):
            row = row_of(state, seat)
            mix = dict(zip(*nash.small_game.mix(state.view(seat), row[0, 4].item())))
            shares = np.array([mix.get(rank, 0) for rank in RANKS]) / sum(mix.values())
            assert shares == pytest.approx(table.mixes[table.rows(row)[0]], abs=2e-7)


def test_its_matrices_are_the_solvers(nash):
    network, law, game, wars = nash_network(), Law.of(FULL), nash.full_game, 0
    for state in random_states(FULL, 12):
        row = row_of(state)
        due = row[0, 4].item()
        own, other = [game.plans((v.hand, v.reserve), due) for v in map(state.view, (0, 1))]
        if due == 0:
            expected = estimate(network, successors(law, row), both_ways=True)
            assert game.payoffs(own, other).ravel() == pytest.approx(expected, abs=1e-5)
        elif due == 2 and len(own.left) * len(other.left) * 3 <= 256:
            wars += 1
            expected = war_game(network, law, row[0])[1]
            assert game.payoffs(own, other).shape == expected.shape
            value = equilibrium(game.payoffs(own, other))[0]
            assert value == pytest.approx(equilibrium(expected)[0], abs=1e-5)
    assert wars > 5


def test_it_can_take_over_a_game_at_any_point(nash):
    for state in random_states(FULL, 6):
        view = state.view(1)
        assert new_bot(nash.bot, {}, FULL, 1, Limits(), Random(0)).choose(view) in view.legal


def test_it_suspects_the_stakes_that_good_play_would_have_laid(nash):
    state = FULL.new_game(Random(0))
    bot = new_bot(nash.bot, {}, FULL, 0, Limits(), Random(0))
    for moves in ("QQ", "JJ", "JJ", "KA"):
        bot.choose(state.view(0))
        state.step(moves)
    view = state.view(0)
    bot.choose(view)
    hands = [bot.guess(view)[0] for _ in range(300)]
    assert {len(hand) for hand in hands} == {view.opponent_hand_size}
    jacks, aces = [np.mean([hand.count(rank) for hand in hands]) for rank in "JA"]
    assert 1 - jacks / 2 > 2 * (1 - aces) > 0  # one Ace was flipped


def test_it_gambles_no_more_than_its_purse(nash):
    side = ("99TTJJQQKKAA", "")
    contest = nash.full_game.Contest(side, ((side, 1.0),), 0)
    random_play = np.full(6, 1 / 6)
    mixes = [contest.bet(purse, random_play) for purse in (0, 0.01, 1)]
    safe, bold, boldest = [(mix @ contest.scores).min() for mix in mixes]
    assert safe > 0.49
    assert boldest < safe - 0.01 <= bold
    assert mixes[2] @ contest.scores @ random_play > mixes[0] @ contest.scores @ random_play


def test_a_mistake_fills_its_purse(nash):
    bot = new_bot(nash.bot, {}, FULL, 0, Limits(), Random(0))
    state, before = FULL.new_game(Random(0)), bot.purse
    bot.choose(state.view(0))
    worst = RANKS[(bot.mix @ bot.contest.scores).argmax()]
    state.step([next(rank for rank in RANKS if rank != worst), worst])
    bot.choose(state.view(0))
    assert bot.purse > before


def test_it_beats_random_play(nash):
    scores = [play(FULL, (nash.bot, {}), (AnyCard, {}), seed)[0] for seed in range(80)]
    assert np.mean(scores) > 0.75
