"""A game that is written in the way that first comes to mind plays rightly, or is refused."""

import json
import runpy
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest
from support import ROOT, invoke, play, write

import arena
from arena.games.check import lacks
from arena.games.core import result_points
from arena.games.presentation import presentation_of
from arena.reports.commentary import Story
from arena.results.log import Game
from arena.results.replay import seed_of
from arena.results.run import GameFilter

FIFTEEN = (ROOT / "docs/examples/fifteen.py").read_text()

DARTS = """
import arena


class DartsView(arena.View, frozen=True):
    points: tuple[int, ...]


class DartsRules(arena.GameRules, frozen=True, kw_only=True):
    game = "darts"
    view_type = DartsView
    rank_by = "points"
    max_rounds: int = 4
    players: int = 3

    @property
    def seats(self):
        return self.players

    def lay_out(self, deal, chance):
        return DartsState(self, chance)


class DartsState(arena.GameState):
    def __init__(self, rules, chance):
        super().__init__(rules, chance)
        self.points = [0] * rules.seats

    def start_round(self):
        self.decision, self.choices = "throw", (("1", "2"),) * self.rules.seats

    def play(self, moves):
        self.tell(arena.Event("choice", self.round, moves=tuple(moves)))
        for seat, move in enumerate(moves):
            self.points[seat] += int(move)
        self.end_round()

    def points_so_far(self):
        return self.points

    def view(self, seat):
        return self.make_view(seat, tuple(int(self.points[s]) for s in range(self.rules.seats)))


@arena.hookimpl
def arena_games():
    return [DartsRules]
"""
SCORE = "    def points_so_far(self):"
POINTS = "        self.points = [0] * rules.seats\n"
STATE = "class DartsState(arena.GameState):\n"
END = "        self.end_round()\n"


@pytest.fixture
def plugin(tmp_path):
    def written(source, *changes):
        for old, new in changes:
            assert old in source
            source = source.replace(old, new)
        return write(tmp_path / "game.py", source)

    return written


@pytest.fixture
def game(plugin):
    return lambda *text: runpy.run_path(str(plugin(*text)))["arena_games"]()[0]


def finished(state):
    while state.places is None:
        state.step([legal[0] if legal else None for legal in state.choices])
    return state


def test_a_state_may_keep_and_change_the_lists_that_it_is_dealt(plugin, game, tmp_path):
    keeps = FIFTEEN, ("list(deal[rules.seats])", "deal.pop()")
    arena.check_game(game(*keeps), games=3)
    path = plugin(*keeps)
    bots = [{"use": "random", "name": name} for name in ("north", "south")]
    run = play(tmp_path / "run", bots, variants=["fifteen"], plugins=[str(path)], deals=1)
    assert {tuple(map(len, played.start)) for played in run.games()} == {(3, 3, 26)}
    assert invoke("verify", run.path, "--plugin", path).exit_code == 0


def test_what_is_one_object_in_a_state_is_one_object_in_its_copy(game):
    state = game(DARTS)().new_game(Random(0))
    state.leader = SimpleNamespace(game=state, dice=state.chance, rules=state.rules)
    state.players, state.phase = [state.leader], state.start_round
    clone = state.copy()
    assert clone.players[0] is clone.leader is not state.leader
    assert clone.leader.game is clone.phase.__self__ is clone
    assert clone.leader.dice is clone.chance and clone.leader.rules is state.rules


def test_a_seat_that_forfeits_is_never_asked_again_whatever_withdraw_does(game):
    rules = game(DARTS, (SCORE, f"    def withdraw(self, seats): pass\n{SCORE}"))()
    state = rules.new_game(Random(0))
    state.forfeit([1])
    assert [len(legal) for legal in state.choices] == [2, 1, 2]
    arena.check_game(rules, games=3)


def test_the_last_seat_of_a_card_game_for_points_plays_on_after_its_rival_withdraws(game):
    rules = game(FIFTEEN, ("    players: A", "    rank_by = 'points'\n    players: A"))()
    state = rules.new_game(Random(0))
    state.forfeit([0])
    assert (finished(state).end, state.places, state.stock) == ("forfeit", (2, 1), [])
    arena.check_game(rules, games=3)


def test_a_forfeit_that_leaves_one_seat_is_the_end_though_another_was_knocked_out(game):
    state = game(DARTS)().new_game(Random(0))
    state.knock_out([0], "missed")
    state.step("111")
    state.forfeit([1])
    assert (finished(state).end, state.places, state.round) == ("forfeit", (3, 2, 1), 4)


def test_chance_moves_alike_for_a_forfeiter_in_whatever_order_a_set_gives_its_moves(game):
    def points(*changes):
        state = game(DARTS, *changes)().new_game(Random(0))
        state.forfeit([0])
        return state.choices[0]

    assert points() == points(('("1", "2")', '("2", "1")'))


@pytest.mark.parametrize("points", ["np.full(3, -9)", "{0: -9, 1: -9, 2: -9}"])
def test_points_may_be_an_array_or_a_dict_by_seat(game, points):
    changes = ("import arena", "import arena, numpy as np"), ("[0] * rules.seats", points)
    state = game(DARTS, *changes)(max_rounds=1).new_game(Random(0))
    state.forfeit([2])
    state.step({0: "1", 1: "2"})
    assert json.dumps([state.places, result_points(state)]) == "[[2, 1, 3], [-8, -7, -8]]"


def test_points_that_the_log_cannot_hold_only_place_the_seats(game):
    state = game(DARTS)().new_game(Random(0))
    state.finish("bust", [1, -np.inf, 2])
    assert (state.places, result_points(state)) == ((2, 3, 1), (0.5, 0, 1))


def test_the_points_so_far_count_when_a_seat_wins_outright(game):
    state = game(DARTS)().new_game(Random(0))
    state.step("122")
    state.win(0, "bullseye")
    assert (state.places, result_points(state)) == ((1, 2, 2), (1, 2, 2))


@pytest.mark.parametrize("at_limit", ["draw", "most_cards"])
def test_the_points_so_far_count_at_a_card_games_round_limit(game, at_limit):
    state = game(FIFTEEN)(max_rounds=1, at_limit=at_limit).position("8s 2s As, 7d 3d 4d")
    state.points = [3, 1]  # and so, after the count, as many as the cards held
    state.step({0: "8s"})
    state.step({1: "7d"})
    assert (state.end, result_points(state)) == ("round_limit", (3, 3))


def test_points_given_in_place_of_a_word_are_reported_at_their_line(plugin, tmp_path):
    path = plugin(DARTS, (END, "        self.finish(self.points)\n"))
    bots = [{"use": "random", "name": name} for name in "abc"]
    with pytest.raises(arena.ArenaError, match=r"game\.py:\d+: TypeError: `end` must be a word"):
        play(tmp_path / "run", bots, variants=["darts"], plugins=[str(path)], isolation="none")


def test_a_seat_with_no_part_in_a_step_is_left_out_of_its_sentence(game):
    event = arena.Event("choice", 1, moves=("1", "", "2"))
    assert presentation_of(game(DARTS)()).describe(event, "abc") == "a chooses 1 and c chooses 2."


@pytest.mark.parametrize(
    "change",
    [
        ('Event("choice"', 'Event("round"'),
        ('("1", "2")', '("", "2")'),
        ("[0] * rules.seats", "__import__('numpy').zeros(3)"),
    ],
)
def test_any_kind_any_move_and_an_array_of_points_verify_and_replay(plugin, tmp_path, change):
    path = plugin(DARTS, change, ("int(move)", "int(move or 1)"))
    bots = [{"use": "random", "name": name} for name in "abc"]
    run = play(tmp_path / "run", bots, variants=["darts"], plugins=[str(path)], isolation="none")
    assert invoke("verify", run.path, "--plugin", path).exit_code == 0
    first = next(run.select(Game, GameFilter()))
    story = Story(run.rules("darts"), seed_of(run.manifest, first), first)
    assert [len(played.events) for played in story.rounds()] == [1] * 4


def test_what_each_seat_is_told_may_be_a_dict_but_must_leave_no_seat_out(game):
    def telling(seats):
        seen = f"{{seat: arena.Event('hush', self.round) for seat in range({seats})}}"
        told = ("tuple(moves)))", f"tuple(moves)), {seen})")
        return game(DARTS, told, ("    points: t", "    face_up = ('points',)\n    points: t"))()

    first, *_ = finished(telling(3).new_game(Random(0), record=True)).story
    assert first.seen == (arena.Event("hush", 1),) * 3
    with pytest.raises(AssertionError, match="a version for every seat"):
        arena.check_game(telling(2))


MISTAKES = {
    "in __init__": [(POINTS, ""), (STATE, f"{STATE}    points = [0, 0, 0]\n")],
    "take all luck from": [("int(move)", "__import__('random').randrange(10**9)")],
    r"deal\(\) must give": [
        ("    def lay_out", "    def deal(self, _): return [[6]]\n    def lay_out")
    ],
    "Expected `str`, got `int`": [('("1", "2")', "(1, 2)")],
    "a view must be immutable": [("(seat, tuple(int(", "(seat, self.points or (int(")],
    "each of the 3 seats": [('"2"),) * self.rules.seats', '"2"),) * 2')],
    "seat 0 was put out again": [(END, f"        self.knock_out([0], 'missed')\n{END}")],
}


@pytest.mark.parametrize("problem", MISTAKES)
def test_a_mistake_that_would_spoil_a_run_is_named_before_it(plugin, game, tmp_path, problem):
    with pytest.raises(AssertionError, match=problem):
        arena.check_game(game(DARTS, *MISTAKES[problem]))
    bots, path = [{"use": "random", "name": name} for name in "abc"], str(tmp_path / "game.py")
    with pytest.raises(arena.InputError, match=f"game.py cannot be played: .*{problem}"):
        play(tmp_path / "run", bots, variants=["darts"], plugins=[path], isolation="none")


def test_a_game_without_those_mistakes_passes(game):
    arena.check_game(game(DARTS), games=3)
    assert lacks(game(DARTS)()) == ""


def test_check_game_says_when_a_game_goes_on_after_its_end(game):
    rules = game(DARTS, (END, f"        self.knock_out([0, 1], 'missed')\n{END}"))
    with pytest.raises(AssertionError, match="went on after it had ended"):
        arena.check_game(rules)


def test_check_game_sees_that_points_are_lost_when_every_hand_runs_out(game):
    empties = "            self.withdraw_all()\n            self.end_round()\n"
    withdraw_all = (
        "    def withdraw_all(self):\n"
        "        self.gone += sum(self.hands, [])\n"
        "        self.hands = [[], []]\n"
    )
    changes = ('            self.finish("empty_stock")\n', empties), (SCORE, withdraw_all + SCORE)
    with pytest.raises(AssertionError, match="ended by accident"):
        arena.check_game(game(FIFTEEN, *changes), games=1)


def test_check_game_words_the_last_events_too(game):
    last = "            self.tell(Event('count', self.round))\n            self.finish("
    with pytest.raises(AssertionError, match="while showing the game"):
        arena.check_game(game(FIFTEEN, ("            self.finish(", last)), games=1)
