"""A game on the core alone is played, checked, replayed and verified like any other."""

import json
import re
from random import Random

import pytest
from support import games, invoke, play, write, write_bot
from typer.testing import CliRunner

import arena
from arena.cli import app
from arena.config.catalog import Catalog
from arena.games.core import result_points
from arena.games.presentation import in_words, presentation_of
from arena.reports.html.replays import replay_data
from arena.results.replay import seed_of
from arena.stats import score

NIM = '''
from typing import ClassVar

import arena


class NimView(arena.View, frozen=True):
    left: int


class NimRules(arena.GameRules, frozen=True, kw_only=True):
    """Nim. Take one to three stones in turn. Whoever takes the last wins."""

    game: ClassVar = "nim"
    view_type: ClassVar = NimView
    stones: int = 13

    def lay_out(self, deal, chance):
        return NimState(self, chance)


class NimState(arena.GameState):
    def __init__(self, rules, chance):
        super().__init__(rules, chance)
        self.left = rules.stones

    def start_round(self):
        self.turn, moves = (self.round - 1) % 2, tuple("123"[: self.left])
        self.decision, self.choices = "take", ((), moves) if self.turn else (moves, ())

    def play(self, moves):
        self.left -= int(moves[self.turn])
        self.tell(arena.Event("play", self.round, self.turn, moves=(moves[self.turn],)))
        if self.left:
            self.end_round()
        else:
            self.knock_out([1 - self.turn], "last_stone")

    def view(self, seat):
        events = tuple(self.seen[seat])
        return NimView(seat, self.decision, self.legal(seat), self.round, events, self.left)


@arena.hookimpl
def arena_games():
    return [NimRules]
'''


class Pennies(arena.GameRules, frozen=True, kw_only=True):
    """Seat 0 wins two points from seat 1 when the coins match, and else loses one to it."""

    game = "pennies"
    max_rounds: int = 5

    def lay_out(self, deal, chance):
        return PenniesState(self, chance)


class PenniesState(arena.GameState):
    lead = 0

    def start_round(self):
        self.decision, self.choices = "show", (("heads", "tails"),) * 2

    def play(self, moves):
        self.lead += 2 if moves[0] == moves[1] else -1
        self.tell(arena.Event("choice", self.round, moves=tuple(moves)))
        self.end_round()

    def points_so_far(self):
        return self.lead, -self.lead

    def view(self, seat):
        return arena.View(seat, self.decision, self.legal(seat), self.round, tuple(self.seen[seat]))


@pytest.fixture
def plugin(tmp_path):
    return write(tmp_path / "nim.py", NIM)


def rules_in(plugin):
    return Catalog([plugin], None).variant("nim")[1].game()


def test_a_game_with_no_cards_passes_check_game(plugin):
    arena.check_game(rules_in(plugin))
    arena.check_game(Pennies)


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("= rules.stones", "= __import__('random').randint(9, 999)", "another game"),
        ("self.end_round()", "self.left = 9", "does not end"),
        ("def play(", "def other(", r"its State class has no play\(\)"),
    ],
)
def test_check_game_finds_the_bugs_of_a_game_with_no_cards(tmp_path, old, new, problem):
    with pytest.raises(AssertionError, match=problem):
        arena.check_game(rules_in(write(tmp_path / "nim.py", NIM.replace(old, new))))


def test_a_game_with_no_cards_plays_a_tournament_that_replays_and_verifies(plugin, tmp_path):
    perfect = write_bot(tmp_path / "perfect.py", "return str(view.left % 4 or 1)")
    bots = [str(perfect), "random"]
    run = play(tmp_path / "run", bots, variants=["nim"], plugins=[str(plugin)], deals=5)
    logged = games(run)
    first = [game for game in logged if game["bots"][0] == "perfect"]
    assert [(game["places"], game["end"]) for game in first] == [([1, 2], "last_stone")] * 5
    assert [game["points"] for game in first] == [[1, 0]] * 5

    verified = invoke("verify", run.path, "--plugin", plugin, "--format", "json")
    assert json.loads(verified.stdout)["replayed"] == len(logged) == 10
    told = invoke("replay", run.path, first[0]["id"], "--plugin", plugin).stdout
    assert "perfect plays 1." in told and "perfect wins after 7 rounds: last stone." in told
    assert "cards" not in told and "0 v 0" not in told
    rows = invoke("replay", run.path, first[0]["id"], "--plugin", plugin, "--format", "csv").stdout
    assert rows.splitlines()[:2] == ["round,what happened", "1,perfect plays 1."]
    line = run.find(first[0]["id"])
    shown = replay_data(run.rules("nim"), seed_of(run.manifest, line), line)
    assert (shown["steps"][0][-1], shown["cards"]) == ("The game begins.", False)


def test_a_person_plays_a_game_with_no_cards(plugin, here):
    words = ["play", "nim", "--plugin", str(plugin), "--isolation", "none", "--seed", "1"]
    told = CliRunner().invoke(app, words, input="1\n" * 13, catch_exceptions=False).stdout
    assert re.search(r"left +\d+", told) and "You play 1." in told and "last stone" in told


def test_a_game_with_no_cards_is_drawn_at_the_round_limit(plugin):
    state = type(rules_in(plugin))(max_rounds=1).new_game(Random(0))
    state.step({0: "1"})
    assert (state.end, state.places, result_points(state)) == ("round_limit", (1, 1), (0.5, 0.5))


def test_a_games_own_points_place_its_seats_at_the_round_limit():
    state = Pennies().new_game(Random(0))
    for _ in range(5):
        state.step(["heads", "tails"])
    assert (state.end, state.places, result_points(state)) == ("round_limit", (2, 1), (-5, 5))


@pytest.mark.parametrize(("seat", "points"), [(1, (2, -2)), (0, (-2, -2))])
def test_a_seat_that_forfeits_gets_the_lowest_points_of_any_seat_or_none(seat, points):
    state = Pennies().new_game(Random(0))
    state.step(["heads", "heads"])
    state.forfeit([seat])
    assert (state.places[seat], result_points(state)) == (2, points)


@pytest.mark.parametrize("players", [2, 3, 5])
@pytest.mark.parametrize("at_limit", ["draw", "most_cards"])
def test_a_game_with_no_points_gives_the_share_of_a_win_that_standings_use(players, at_limit):
    rules, rng = arena.MoreWarRules(players=players, max_rounds=150, at_limit=at_limit), Random(0)
    for state in (rules.new_game(rng) for _ in range(10)):
        assert result_points(state) == tuple(score(state.places, s) for s in range(players))


@pytest.mark.parametrize(("rules", "shown"), [(Pennies(), "T"), (arena.SmfRules(), "10")])
def test_the_move_t_is_a_ten_only_where_it_is_a_card(rules, shown):
    event = arena.Event("choice", 1, moves=("T", "K"))
    told = presentation_of(rules).describe(event, ["you", "bot"])
    assert told == f"you choose {shown} and bot chooses K."


def test_a_move_t_is_offered_and_replayed_as_t(tmp_path):
    letters = NIM.replace('"123"[', '"TUV"[').replace("int(moves[", '" TUV".index(moves[')
    flags = "--plugin", str(write(tmp_path / "nim.py", letters)), "--isolation", "none"
    command = ["play", "nim", "--against", "random", "--out", str(tmp_path / "run"), *flags]
    played = CliRunner().invoke(app, command, input="x\n" + "T\n" * 13).stdout
    assert "(T, U or V)>" in played and "Type T, U or V" in played and "ou play T." in played
    [game] = games(tmp_path / "run")
    told = invoke("replay", tmp_path / "run", game["id"], "--round", 2, *flags[:2]).stdout
    told += invoke("replay", tmp_path / "run", game["id"], "--round", 1, *flags[:2]).stdout
    assert "you, take: T" in told


WIN = 'self.knock_out([1 - self.turn], "last_stone")'
ON_CARDS = (
    NIM.replace("GameRules", "Rules").replace("GameState", "State")
    + """
NimRules.deal = lambda self, chance: [(), ()]
NimRules.sample = lambda self, view, rng: self.new_game(rng)
NimState.held = lambda self: (0, 0)
NimState.cards = lambda self: []
"""
)


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        (ON_CARDS, "ended by accident, as end_round.. puts out a seat that holds no cards"),
        (NIM.replace(WIN, 'self.finish("last_stone")'), "was a draw. Say who wins"),
        (NIM.replace(WIN, f"{WIN}; self.finish('over')"), "the game ended twice"),
        pytest.param(
            NIM.replace("self.left -= ", ""), "ran into the round limit", marks=pytest.mark.slow
        ),
    ],
    ids=["no cards", "no winner", "two endings", "no ending"],
)
def test_check_game_catches_a_game_that_ends_by_accident(tmp_path, source, problem):
    with pytest.raises(AssertionError, match=problem):
        arena.check_game(rules_in(write(tmp_path / "nim.py", source)), games=1)


def test_a_grid_is_drawn_in_line_with_its_labels():
    grid = arena.Grid([["", "象"], [10, " "]], columns="ab", rows=[10, 9])
    assert in_words(arena.Group("board", grid=grid)) == "    a  b\n10  . 象\n 9 10  ."
