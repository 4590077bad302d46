"""`mcts` plays from the rules alone. tests/benchmarks/mcts_strength.py has its full strength."""

from random import Random
from runpy import run_path

import pytest
from shipped_bots import FOLDER, bot_class, mirrored, play_game, score, seated
from support import ROOT

import arena
from arena import MoreWarRules, SmfRules, StarrRules
from arena.bot import takes_part
from arena.games import search
from arena.games.presentation import presentation_of
from arena.games.smf import SmfState

EXAMPLES = ROOT / "docs/examples"
ConnectFour = run_path(str(EXAMPLES / "connect_four.py"))["ConnectFourRules"]
Dilemma = run_path(str(EXAMPLES / "dilemma.py"))["DilemmaRules"]
Fifteen = run_path(str(EXAMPLES / "fifteen.py"))["FifteenRules"]


def moves_of(state, seat):
    bots = [seated("mcts", state.rules, seat, seed, steps=2000) for seed in range(5)]
    return {bot.choose(state.view(seat)) for bot in bots}


@pytest.mark.parametrize(("dropped", "wanted"), [("121212", "1"), ("12121", "1"), ("11223", "4")])
def test_it_wins_at_once_or_else_blocks(dropped, wanted):
    state = ConnectFour().new_game(Random(0))
    for turn, column in enumerate(dropped):
        state.step({turn % 2: column})
    assert moves_of(state, len(dropped) % 2) == {wanted}


def test_it_stops_thinking_once_it_has_proved_a_win():
    state = ConnectFour().new_game(Random(0))
    for turn, column in enumerate("3344"):  # a third in the row leaves two ends to block
        state.step({turn % 2: column})
    found = search.search_for(state.rules, state.view(0))
    assert found.best_move(100_000, Random(0)) in "25" and found.steps < 50_000


class Foggy(ConnectFour, frozen=True):
    """The bottom row has to be guessed."""

    def sample(self, view, rng):
        state = super().sample(view, rng)
        state.board = (*view.board[:5], rng.choice(["X......", "......X"]))
        return state


def test_only_a_game_of_turns_with_no_luck_and_no_secret_is_searched_for_proofs():
    def kind(rules):
        return type(search.search_for(rules, rules.new_game(Random(0)).view(0)))

    others = Foggy(), Dilemma(), Fifteen(), SmfRules(), StarrRules()
    assert kind(ConnectFour()) is not search.Search
    assert set(map(kind, others)) == {search.Search}


def test_with_few_steps_for_each_move_it_plays_them_all_out_with_the_same_luck():
    view = ConnectFour().new_game(Random(0)).view(0)
    for seed in range(5):
        both = search.search_for(ConnectFour(), view), search.Search(ConnectFour(), view)
        assert len({(one.best_move(300, Random(seed)), one.steps) for one in both}) == 1


def test_a_game_with_proofs_repeats(monkeypatch):
    monkeypatch.setattr("shipped_bots.MCTS_STEPS", 800)
    first, again = (play_game(ConnectFour(), ["mcts", "mcts"], 1) for _ in range(2))
    assert first.board == again.board


def test_the_card_that_it_picks_follows_the_rules():
    position = "9JK/9TTJQQKAA,A/99TTJJQQKKA"
    assert moves_of(SmfRules().position(position), 0) == {"9"}
    assert moves_of(SmfRules(upsets=("JA",)).position(position), 0) == {"J"}


def test_it_plays_for_points_where_they_rank_the_seats():
    assert moves_of(Dilemma().new_game(Random(0)), 1) == {"D"}


@pytest.mark.parametrize("game", [StarrRules, mirrored(StarrRules)])
def test_even_a_weak_one_beats_random_at_starr_either_way_up(game, monkeypatch):
    monkeypatch.setattr("shipped_bots.MCTS_STEPS", 100)
    assert score(game(), "mcts", "random", deals=4) == 1


def test_a_mirrored_card_is_worth_what_its_image_is():
    worths = [
        presentation_of(rules).worth(rules.position(piles))
        for rules, piles in [(StarrRules(), "AK,23"), (mirrored(StarrRules)(), "23,AK")]
    ]
    assert worths[0] == worths[1] and worths[0][0] > worths[0][1]


@pytest.mark.slow
def test_it_beats_random_at_a_table_of_three_with_hidden_hands():
    rules, wins = Fifteen(players=3), 0
    for seed in range(30):
        state, rng = rules.new_game(Random(seed)), Random(seed)
        bot = seated("mcts", rules, seed % 3, seed, steps=300)
        while state.places is None:
            [seat] = [seat for seat in range(3) if len(state.legal(seat)) > 1]
            view = state.view(seat)
            state.step({seat: bot.choose(view) if seat == bot.seat else rng.choice(view.legal)})
        wins += state.places[bot.seat] == 1
    assert wins >= 18


def test_the_work_of_a_long_game_is_bounded(monkeypatch):
    searches, best_move = [], search.Search.best_move
    monkeypatch.setattr(
        search.Search, "best_move", lambda s, *more: searches.append(s) or best_move(s, *more)
    )
    rules = StarrRules()
    bot, view = seated("mcts", rules, steps=100), rules.new_game(Random(0)).view(0)
    for _ in range(5000):
        bot.choose(view)
    assert sum(done.steps for done in searches) == pytest.approx(130 * 100, rel=0.01)


class Shedding(SmfRules, frozen=True):
    """The first seat to lose its cards wins."""

    def lay_out(self, deal, chance):
        state = super().lay_out(deal, chance)
        state.__class__ = SheddingState
        return state


class SheddingState(SmfState):
    def knock_out(self, seats, why):
        super().knock_out([1 - seat for seat in seats], why)


def test_cards_count_only_in_a_game_that_holding_them_wins():
    assert all(map(search.is_won_by_capture, [SmfRules(), StarrRules(), MoreWarRules()]))
    assert not any(map(search.is_won_by_capture, [Shedding(), Fifteen(), ConnectFour()]))


def test_it_sits_out_a_game_with_no_sample():
    class Closed(arena.GameRules, frozen=True):
        game = "closed"

    assert not takes_part(bot_class("mcts"), Closed())


@pytest.mark.parametrize("steps", [0, 1.5, "many"])
def test_a_strength_that_is_no_count_is_refused(steps):
    with pytest.raises(ValueError, match="whole number from 1"):
        seated("mcts", SmfRules(), steps=steps)


def test_only_the_bots_that_ask_the_rules_play_when_the_lower_card_wins(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER / "nash")
    names = [path.stem for path in FOLDER.glob("*.py")] + ["nash/bot"]
    games = [mirrored(game)() for game in (SmfRules, StarrRules)]
    playing = {name for name in names for rules in games if takes_part(bot_class(name), rules)}
    # The first two never look at a card.
    assert playing == {"random", "top", "counter", "mcts", "scout"}
