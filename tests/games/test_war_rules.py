import json
from collections import Counter
from pathlib import Path
from random import Random
from statistics import fmean, stdev

import msgspec
import pytest
from positions import begin, events, result

from arena import Chance, StarrRules, WarRules

OUTSIDE_GAMES = Path(__file__).parents[3] / "shared/cases/war.json"
RANKS = "23456789TJQKA"


def war(first, second, **options):
    return begin(WarRules(start=(first, second), **{"pickup": "winner_first", **options}))


def taken(state):
    return "".join(events(state, "take")[0].cards)


@pytest.mark.parametrize("rules", [WarRules(), StarrRules()], ids=lambda rules: rules.game)
def test_52_cards_are_shuffled_and_dealt_in_turn(rules):
    deck = "".join(Chance(b"key").shuffled(RANKS * 4))
    assert tuple(rules.deal(Chance(b"key"))) == (deck[0::2], deck[1::2])
    assert rules.deal(Chance(b"key")) != rules.deal(Chance(b"another"))


def test_defaults():
    rules = WarRules()
    assert (rules.face_down, rules.pickup, rules.short_war) == (3, "shuffled", "lose")
    assert (rules.start, rules.max_rounds, rules.at_limit) == (None, 10_000, "draw")


def test_the_higher_rank_wins_and_the_ace_is_highest():
    for a in RANKS:
        for b in RANKS.replace(a, ""):
            higher = RANKS.index(a) > RANKS.index(b)
            assert WarRules().beats(a, b) == higher
            assert result(war(a, b)) == ((1, 2) if higher else (2, 1), "all_cards", 1)


def test_nobody_is_ever_asked():
    assert not WarRules().has_choices
    assert WarRules().new_game(Random(0)).places is not None


def test_the_table_goes_under_the_pile():
    assert war("K23", "Q45", max_rounds=1).view(0).pile == "??KQ"


@pytest.mark.parametrize("face_down", [0, 1, 3, 10])
def test_after_a_tie_each_seat_lays_face_down_cards_and_flips_again(face_down):
    state = war("5" + "A" * face_down + "2", "5" + "2" * face_down + "3", face_down=face_down)
    assert result(state) == ((2, 1), "all_cards", 1)
    assert len(events(state, "stake")) == face_down


def test_a_second_tie_is_a_second_war_in_the_same_round():
    state = war("5273A", "5474K", face_down=1)
    assert [flip.seat for flip in events(state, "flip")] == [None, None, 0]
    assert result(state) == ((1, 2), "all_cards", 1)


def test_winner_first_picks_up_all_the_winner_laid_and_then_all_the_loser_laid():
    assert taken(war("523", "54K", face_down=1, pickup="winner_first")) == "54K523"


def test_seat_order_picks_up_the_cards_of_seat_0_first():
    assert taken(war("523", "54K", face_down=1, pickup="seat_order")) == "52354K"
    assert war("23", "K4", pickup="seat_order", max_rounds=1).view(1).pile == "?2K"


def test_a_shuffled_pickup_takes_either_order_about_as_often():
    rules = WarRules(start=("K2", "Q3"), max_rounds=1)
    piles = Counter(begin(rules, key=key).view(0).pile for key in range(400))
    assert set(piles) == {"?KQ", "?QK"}
    assert 160 < piles["?KQ"] < 240


@pytest.mark.parametrize(
    ("first", "second", "places"),
    [
        ("5", "52", (2, 1)),
        ("522", "5A", (1, 2)),  # both are short, but seat 1 runs out first
        ("5AAA", "52222", (2, 1)),  # three stakes, and nothing to flip
        ("5", "5", (1, 1)),
        ("5AAA", "5222", (1, 1)),
    ],
)
def test_the_first_seat_with_no_card_to_lay_loses_and_both_together_draw(first, second, places):
    assert result(war(first, second)) == (places, "short_war", 1)


def test_with_short_war_draw_any_seat_running_out_draws_the_game():
    assert result(war("5", "523456", short_war="draw")) == ((1, 1), "short_war", 1)
    assert result(war("4", "523456", short_war="draw")) == ((2, 1), "all_cards", 1)


def test_fixed_play_can_cycle_until_the_round_limit():
    state = war("A2", "3K", pickup="seat_order", max_rounds=500)
    assert result(state) == ((1, 1), "round_limit", 500)


def test_at_the_limit_the_seats_draw_unless_most_cards_is_asked_for():
    assert result(war("K23", "Q45", max_rounds=1)) == ((1, 1), "round_limit", 1)
    assert war("K23", "Q45", max_rounds=1, at_limit="most_cards").places == (1, 2)
    assert war("K23", "Q45", max_rounds=2, at_limit="most_cards").places == (1, 1)


def test_a_seat_with_no_cards_is_out_in_the_last_allowed_round_too():
    assert result(war("AK", "23", max_rounds=2)) == ((1, 2), "all_cards", 2)


def test_people_may_type_10_for_t():
    assert WarRules(start=("10 j", "2,10")).start == ("TJ", "2T")


def test_bots_are_not_shown_the_start():
    assert WarRules(start=("A", "K"), face_down=1).public() == WarRules(face_down=1)


@pytest.mark.parametrize(
    "options",
    [
        {"face_down": -1},
        {"face_down": 11},
        {"pickup": "loser_first"},
        {"short_war": "win"},
        {"start": ["A", ""]},
        {"start": ["A", "1"]},
        {"start": ["A"]},
        {"max_rounds": 0},
        {"at_limit": "coin"},
        {"stakes": 1},
    ],
    ids=str,
)
def test_a_bad_option_is_refused(options):
    with pytest.raises(msgspec.ValidationError):
        msgspec.convert(options, WarRules)


@pytest.mark.skipif(not OUTSIDE_GAMES.exists(), reason="the outside test games are not here")
def test_nine_games_from_another_program_come_out_exactly():
    outside = json.loads(OUTSIDE_GAMES.read_text())
    assert len(outside["cases"]) == 9
    for case in outside["cases"]:
        rules = WarRules(start=tuple(case["start"]), **outside["rules"])
        for record in True, False:
            state = rules.new_game(Random(0), record=record)
            assert state.places == {0: (1, 2), 1: (2, 1), None: (1, 1)}[case["winner"]]
            assert state.end != "round_limit"
            assert state.round == case.get("rounds", state.round)


@pytest.mark.slow
def test_one_card_face_down_takes_about_440_rounds():
    # github.com/tgvoskuilen/War-Simulator reports 440 to 445.
    rng = Random(1)
    rounds = [WarRules(face_down=1).new_game(rng).round for _ in range(1200)]
    margin = 3 * stdev(rounds) / len(rounds) ** 0.5
    assert margin < 35
    assert 440 - margin < fmean(rounds) < 445 + margin
