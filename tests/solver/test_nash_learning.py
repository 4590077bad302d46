"""What `nash` makes of an opponent's habits in smf."""

from random import Random

import numpy as np
import pytest
from fixed_rules import Fixed
from smf_tables import FULL, AnyCard, play, random_states

from arena import Limits
from arena.bot import new_bot

pytestmark = pytest.mark.slow

START = ("99TTJJQQKKAA", "")


def watching(nash, *rounds):
    """The bot and its view after these pairs of cards, ours first, whatever it would have laid."""
    state, bot = FULL.new_game(Random(0)), new_bot(nash.bot, {}, FULL, 0, Limits(), Random(0))
    for moves in rounds:
        bot.choose(state.view(0))
        state.step(moves)
    bot.choose(state.view(0))
    return bot, state.view(0)


def next_flip(bot, view):
    """The chance of each rank, when the opponent's hand is known."""
    guesses = bot.opponent.weigh(bot.guesses(view, 1))
    return dict(zip(dict.fromkeys(view.opponent_may_hold), bot.opponent.forecast(guesses, 0)))


@pytest.mark.parametrize(
    ("rounds", "expected"),
    [
        (("JA", "JA", "QK", "QK"), "Q"),  # its highest
        (("J9", "J9", "QT", "QT"), "J"),  # its lowest
        (("K9", "TK", "QT", "AQ", "JA"), "J"),  # our last card
        (("QT", "TJ", "JQ", "JK", "KA", "Q9"), "T"),  # the rank above its last
        (("JA", "J9", "QA", "Q9", "9K"), "T"),  # high and low in turn
    ],
)
def test_a_few_flips_give_a_habit_away(nash, rounds, expected):
    assert next_flip(*watching(nash, *rounds))[expected] > 0.7


def test_it_sees_no_habit_in_random_play(nash):
    highest = []
    for seed in range(30):
        rng = Random(seed)
        state, rounds = FULL.new_game(rng), []
        for _ in range(7):
            own = rng.choice(state.legal(0))
            rounds.append((own, rng.choice([card for card in state.legal(1) if card != own])))
            state.step(rounds[-1])
        chances = next_flip(*watching(nash, *rounds))
        highest.append(max(chances.values()) - 1 / len(chances))
    assert np.median(highest) < 0.1


def test_it_drops_a_habit_that_the_opponent_has_dropped(nash):
    feint = "JA", "JA", "QK", "QK"
    assert next_flip(*watching(nash, *feint, "9J", "K9"))["Q"] < 0.5


def test_its_next_flip_tells_what_it_staked_unseen(nash):
    # It flips its highest, so a Queen means that its second King went as a stake.
    bot, _ = watching(nash, "JA", "JA", "KK", "9K", "9Q", "TQ", "TJ")
    sides = bot.opponent.sides
    assert max(sides, key=lambda side: sides[side].sum())[0] == "99TTJ"


def test_it_follows_the_cards_as_the_rules_move_them(nash, monkeypatch):
    model = nash.opponent_model
    monkeypatch.setattr(model, "_likeliest", lambda sides: sides)  # no hand is given up
    doubts, our_hands = 0, []
    for seed in range(25):
        rng, seat, opponent = Random(seed), seed % 2, model.Opponent()
        state, opponent.sides = FULL.new_game(rng), {START: model.MANNERS}
        while state.places is None and len(opponent.sides) < 200:
            view, truth = state.view(seat), state.view(1 - seat)
            if len(view.legal) > 1:
                for event in view.events:
                    opponent.round = event.round
                    opponent.follow(event, seat)
                assert sorted(opponent.cards) == sorted(view.opponent_cards)
                assert sorted(opponent.table) == sorted(view.table + view.opponent_table[::3])
                assert (truth.hand, "".join(sorted(truth.reserve))) in opponent.sides
                for hand, reserve in opponent.sides:
                    assert (len(hand), len(reserve)) == (len(truth.hand), len(truth.reserve))
                    assert all(hand.count(c) <= view.opponent_may_hold.count(c) for c in hand)
                doubts += len(opponent.sides) > 1
                our_hands.append(opponent.our_hand == truth.opponent_may_hold)
            state.step([rng.choice(state.legal(s)) for s in (0, 1)])
    assert doubts > 100 and np.mean(our_hands) > 0.85


def test_it_plays_on_when_shown_views_out_of_order(nash):
    views = [state.view(0) for state in random_states(FULL, 6)]
    views = [view for view in views if view.decision == "flip" and not view.table]
    Random(0).shuffle(views)
    bot = new_bot(nash.bot, {}, FULL, 0, Limits(), Random(0))
    for view in views:
        bot.war, bot.contest = (0, 0), None
        assert bot.choose(view) in view.legal


@pytest.mark.parametrize("purse", [-0.01, 0, 0.005, 0.02, 0.06])
def test_a_sure_forecast_is_backed_with_the_purse_and_no_more(nash, purse):
    contest = nash.full_game.Contest(START, ((START, 1.0),), 0)
    ace = np.eye(6)[5]
    mix = contest.bet(purse, ace)
    assert mix.sum() == pytest.approx(1) and mix.min() >= 0
    assert contest.assured[0] - (mix @ contest.scores).min() <= max(purse, 0) + 1e-9
    assert (mix - contest.safe) @ contest.scores @ ace >= purse


def test_no_bet_in_a_game_risks_more_than_its_share_of_the_purse(nash):
    risks = []

    class Audited(nash.bot):
        def choose(self, view):
            move, contest = super().choose(view), self.contest
            worst = np.minimum.reduceat(self.mix @ contest.scores, contest.starts)
            risks.append(contest.odds @ (contest.assured - worst))
            assert risks[-1] <= 0.6 * max(self.purse, 0) + 1e-9
            return move

    for seed in range(10):
        play(FULL, (Audited, {}), (Fixed, {"rule": "high-low"}), seed)
        play(FULL, (Audited, {}), (AnyCard, {}), seed)
    assert max(risks) > 0.1


def test_a_habit_does_not_change_which_hands_it_fears(nash):
    bot, _ = watching(nash, "JA", "JA", "KK", "9K", "9Q", "TQ", "TJ")
    guesses = ((("99TJQ", "99AAJJJKKKQQTT"), 1.0),)
    *feared, (believed, chance) = bot.opponent.weigh(guesses)
    assert (tuple(feared), believed[0], chance) == (guesses, "99TTJ", 0)


@pytest.mark.parametrize("rule", ["high-low", "copycat", "alternate"])
def test_it_beats_a_fixed_rule(nash, rule):
    scores = [play(FULL, (nash.bot, {}), (Fixed, {"rule": rule}), seed)[0] for seed in range(60)]
    assert np.mean(scores) > 0.85
