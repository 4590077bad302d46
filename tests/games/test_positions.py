"""`rules.position(text)`, and rules that are changed by a subclass."""

from random import Random

import pytest
from positions import begin, events, play, random_steps

from arena import InputError, MoreWarRules, SmfRules, StarrRules, WarRules, check_game
from arena.games.check import lacks

WHEEL = MoreWarRules(extras=("wheel",))


def test_an_smf_position_is_each_seats_hand_and_reserve():
    view = SmfRules().position("9TTJJQQKKAA/9A,99TTJJQQKKA/").view(0)
    assert (view.hand, view.reserve, view.opponent_may_hold) == ("9TTJJQQKKAA", "9A", "99TTJJQQKKA")
    assert (view.decision, view.legal) == ("flip", tuple("9TJQKA"))


def test_a_position_stops_at_a_forced_move():
    state = SmfRules(copies=1).position("A/9TJQK,K/9TJQA")
    assert state.choices == (("A",), ("K",))
    assert play(state, "AK").held() == (7, 5)


def test_in_a_pile_the_named_cards_are_known_and_the_others_are_not():
    state = StarrRules().position("a ? ? 10, K???")
    assert (state.view(1).pile, state.view(1).opponent_pile) == ("K???", "A??T")
    assert "?" not in state.cards()
    assert play(WarRules().position("AK,23"), ("top", "top")).places == (1, 2)


def test_a_more_war_position_is_the_piles_by_name():
    view = WHEEL.position("wheel 2-hearts, K-clubs crone").view(0)
    assert (view.decision, view.flipped, view.held) == ("wheel", ("wheel", "K-clubs"), (1, 1))


@pytest.mark.parametrize(
    ("rules", "text", "complaint"),
    [
        (SmfRules(), "A/,9/", "4 of each rank"),
        (StarrRules(), "AK", "two piles"),
        (StarrRules(), "AK,", "two piles"),
        (StarrRules(), "AK,1", "is not a card"),
        (WHEEL, "wheel", "commas between the seats"),
        (WHEEL, "wheel, K-club", "did you mean 'K-clubs'"),
    ],
)
def test_a_bad_position_is_explained(rules, text, complaint):
    with pytest.raises(InputError, match=complaint):
        rules.position(text)


def upside_down(game):
    class Low(game, frozen=True, kw_only=True):
        def beats(self, a, b):
            return game.beats(self, b, a)

    return Low


@pytest.mark.parametrize("game", [WarRules, SmfRules, StarrRules, MoreWarRules])
def test_a_subclass_that_overrides_beats_is_honoured(game):
    rules = upside_down(game)(max_rounds=40)
    recorded, quiet = (rules.new_game(Random(1), record=flag) for flag in (True, False))
    for state in recorded, quiet:
        list(random_steps(state, 1))
    won = [e for e in events(recorded, "flip") if e.seat is not None]
    won = [e for e in won if "omnihedron" not in e.cards]
    assert len(won) > 5 and all(rules.beats(e.cards[e.seat], e.cards[1 - e.seat]) for e in won)
    assert quiet.held() == recorded.held()


def test_unlike_cards_that_tie_in_smf_go_to_war_as_themselves():
    class Level(SmfRules, frozen=True, kw_only=True):
        def beats(self, a, b):
            return {a, b} != {"J", "Q"} and super().beats(a, b)

    view = play(begin(Level()), "JQ").view(0)
    assert (view.decision, view.table, view.opponent_table) == ("stake", "J", "Q")
    check_game(Level, games=3)


@pytest.mark.parametrize(
    "rules",
    [WarRules(), SmfRules(), StarrRules(), MoreWarRules(players=8, extras=("wheel",))],
    ids=lambda rules: rules.game,
)
def test_the_shipped_games_lack_nothing(rules):
    assert lacks(rules) == ""


def test_cards_that_settle_the_round_limit_are_not_points():
    state = play(begin(SmfRules(max_rounds=1, at_limit="most_cards")), "KQ")
    assert (state.places, state.final_points) == ((1, 2), None)
