from random import Random

import pytest
from shipped_bots import position, score, seated

from arena import Chance, MoreWarRules, SmfRules, StarrRules, StarrView


def smf_moves(name, own, other, *steps, **options):
    """Every move that the bot makes here, over several seeds."""
    rules = SmfRules(**options)
    state = position(rules, own, other)
    for moves in steps:
        state.step(tuple(moves))
    return {seated(name, rules, seed=seed).choose(state.view(0)) for seed in range(12)}


def starr_moves(name, own, other, tables=("", ""), may_draw_bottom=(True, True), **options):
    at_war = len(tables[0]) % 4 == 3
    asked = ("war", ("fight", "surrender")) if at_war else ("draw", ("top", "bottom"))
    view = StarrView(0, *asked, 30, (), own, other, *tables, *may_draw_bottom)
    return {seated(name, StarrRules(**options), seed=seed).choose(view) for seed in range(12)}


def test_highest_flips_and_stakes_its_highest_card():
    assert smf_moves("highest", "9JK", "9A") == {"K"}
    assert smf_moves("highest", "9TJQK", "9TJQK", "JJ") == {"K"}


def test_sniper_fires_an_upset_only_while_its_target_may_be_held():
    assert smf_moves("sniper", "9TQ", "JA") == {"9"}
    assert smf_moves("sniper", "9TQ", "JK") == {"T"}
    assert smf_moves("sniper", "9TQ", "JQ") == {"9", "T", "Q"}
    assert smf_moves("sniper", "9TQ", "JKA", upsets=("QA",)) == {"Q"}


def test_sniper_keeps_its_upsets_out_of_the_stakes():
    assert smf_moves("sniper", "9TJQK", "JQKA", "JJ") == {"Q"}


def test_counter_flips_the_best_reply_and_stakes_the_worst():
    assert smf_moves("counter", "9QA", "AAJ") == {"9", "A"}
    assert smf_moves("counter", "9QA", "AAAJ") == {"9"}
    assert smf_moves("counter", "9TJA", "JKKQ", "JJ") == {"9"}


def test_thrifty_wins_as_cheaply_as_it_can_and_loses_its_lowest():
    assert smf_moves("thrifty", "9QKA", "TJ") == {"Q"}
    assert smf_moves("thrifty", "9JQ", "KK") == {"9"}


def test_tracker_stops_feeding_aces_to_an_opponent_that_keeps_flipping_nines():
    def aces_lost(name):
        rules = SmfRules(copies=4)
        state, bot = position(rules), seated(name, rules)
        for _ in range(4):
            state.step([bot.choose(state.view(0)), "9"])
        return state.view(1).reserve.count("A")

    assert (aces_lost("tracker"), aces_lost("counter")) == (1, 4)


@pytest.mark.parametrize("name", ["counter", "tracker", "thrifty"])
def test_the_thinking_smf_bots_beat_random(name):
    assert score(SmfRules(), name, "random", deals=20) > 0.6


def test_top_draws_from_the_top_and_fights():
    assert starr_moves("top", "23A", "K45") == {"top"}
    assert starr_moves("top", "222", "AAA", ("7??", "7??")) == {"fight"}


def test_peek_takes_the_end_that_beats_the_top_card_or_else_loses_the_lower():
    assert starr_moves("peek", "23A", "K45") == {"bottom"}
    assert starr_moves("peek", "A32", "K45") == {"top"}
    assert starr_moves("peek", "Q32", "K45") == {"bottom"}


def test_coward_fights_only_a_war_it_sees_itself_winning():
    war = ("7??", "7??")
    assert starr_moves("coward", "2A22", "2K33", war) == {"fight"}
    assert starr_moves("coward", "2A22", "2K3?", war) == {"surrender"}
    assert starr_moves("coward", "2Q22", "2K33", war) == {"surrender"}
    assert starr_moves("coward", "", "2K33", war) == {"fight"}


def test_gambler_bets_on_either_end_and_goes_for_a_war():
    assert starr_moves("gambler", "539", "549") == {"top", "bottom"}
    assert starr_moves("gambler", "A39", "945", may_draw_bottom=(True, False)) == {"bottom"}


def test_seer_saves_a_king_from_an_ace():
    assert starr_moves("seer", "K456782", "A345678", may_draw_bottom=(True, False)) == {"bottom"}


def test_seer_starts_a_war_that_will_capture_an_ace_though_it_could_win_the_flip():
    banned = (True, False)
    assert starr_moves("seer", "9234K5567", "7A2334443", may_draw_bottom=banned) == {"bottom"}


def test_seer_surrenders_a_lost_war_and_fights_a_won_one():
    war = ("7Q3", "7K5")
    assert starr_moves("seer", "KQ3456", "2A345A", war) == {"surrender"}
    assert starr_moves("seer", "2A345A", "KQ3456", war) == {"fight"}


def test_seer_never_surrenders_its_last_cards():
    assert starr_moves("seer", "", "2A345A", ("723", "745")) == {"fight"}


def test_seer_mixes_its_moves_where_any_fixed_one_could_be_answered():
    # Each seat wants its King to meet the Queen; ours is safe from the Ace at only one end.
    assert starr_moves("seer", "K456782", "A34567Q") == {"top", "bottom"}


@pytest.mark.parametrize("options", [{}, {"open_wars": True}, {"free_draw": True}], ids=str)
def test_seer_beats_peek(options):
    assert score(StarrRules(**options), "seer", "peek", deals=8) > 0.75


def wheel_name(*others):
    rules = MoreWarRules(players=1 + len(others), extras=("wheel", "hi"), max_rounds=1)
    state = position(rules, ["wheel"], *([card] for card in others))
    return seated("wheelwright", rules).choose(state.view(0))


def test_wheelwright_names_a_sure_winner_or_else_tosses_a_coin():
    assert wheel_name("K-hearts", "joker-red") == "watcher"
    assert wheel_name("watcher") == wheel_name("hi", "omnihedron") == "crone"
    assert wheel_name("crone", "Q-clubs") in ("K-hearts", "A-hearts")
    assert wheel_name("watcher", "crone") == "omnihedron"


def test_wheelwright_wins_the_flip_whenever_any_name_is_sure_to():
    rng, sure = Random(0), 0
    deck = [*rng.sample(MoreWarRules().cards[:-4], 12), "watcher", "crone", "darkness", "hi"]
    for _ in range(30):
        others = rng.sample(deck, rng.randint(1, 7))
        rules = MoreWarRules(players=1 + len(others), extras=("wheel", "hi"), max_rounds=1)
        state = rules.begin([["wheel"], *([card] for card in others)], Chance(b""))
        winners = []
        for name in set(state.legal(0)) - {"omnihedron"}:
            twin = state.copy()
            twin.step({0: name})
            winners += [name] * (twin.held()[0] > 0)
        assert wheel_name(*others) in (winners or ["omnihedron"]), others
        sure += bool(winners)
    assert 0 < sure < 30
