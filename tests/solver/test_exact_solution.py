import numpy as np
import pytest
from smf_tables import FULL, SMALL

from arena import InputError, SmfRules, StarrRules
from arena.lab.solver import solutions
from arena.lab.solver.positions import HAND, Law, opening, uniform
from arena.lab.solver.solutions import (
    Graph,
    Solution,
    answer,
    every_layout,
    read_position,
    smf_rules,
)

pytestmark = pytest.mark.slow

QUICK = SmfRules(copies=1, stakes=0)


def test_the_small_game_has_456070_positions(table):
    assert len(table.keys) == 456_070


def test_the_best_reply_to_the_solved_strategy_scores_a_half():
    assert answer(SMALL, check=True).best_reply == pytest.approx(0.5, abs=1e-6)


def test_the_best_reply_to_a_bot_that_plays_its_highest_card_always_wins():
    law = Law.of(QUICK)
    graph = Graph(law, opening(law))
    legal = uniform(graph.positions[:, HAND]) > 0
    highest = np.eye(6)[5 - legal[:, ::-1].argmax(axis=1)]
    assert graph.best_reply(highest)[graph.rows(opening(law))] == 1


def test_the_opening_is_fair_and_no_move_beats_the_mix():
    start = answer(SMALL)
    assert (start.position, start.exact) == ("9TJQKA/,9TJQKA/", True)
    assert start.score == pytest.approx(0.5, abs=1e-8)
    assert sum(start.mix.values()) == pytest.approx(1)
    for move, share in start.mix.items():
        assert start.move_scores[move] <= 0.5 + 1e-8
        assert not share or start.move_scores[move] == pytest.approx(0.5, abs=1e-8)


def test_exchanging_the_seats_exchanges_the_answer():
    ours, theirs = answer(SMALL, "TJQKA/9A,9TJQK/"), answer(SMALL, "9TJQK/,TJQKA/9A")
    assert ours.score > 0.6
    assert ours.score + theirs.score == pytest.approx(1)
    assert ours.mix == theirs.opponent_mix


def test_a_position_is_read_as_people_type_it():
    typed = read_position("a k 10/ 9 9 j, /qqjtka", SMALL)
    assert typed.tolist() == read_position("TKA/99J,TJQQKA/", SMALL).tolist()


def test_the_layouts_are_all_those_in_which_both_seats_have_cards():
    assert len(every_layout()) == 10**6 - 2 * 3**6


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("9TJQKA,9TJQKA", "HAND/RESERVE"),
        ("9TJQKA/", "HAND/RESERVE"),
        ("9TJQKA/,8TJQKA/", "the cards are"),
        ("9TJQKA/,9TJQK\x1b/", r"the cards are .*\\x1b"),
        ("9TJQKA/,9TJQAA/", "1 of K, 3 of A"),
        ("99TTJJ/QQKKAA,/", "already over"),
    ],
)
def test_an_impossible_position_is_refused(text, complaint):
    with pytest.raises(InputError, match=complaint):
        answer(SMALL, text)


@pytest.mark.parametrize(
    "options", [{"copies": 1}, {"copies": 3}, {"upsets": ()}, {"stakes": 1}, {"max_rounds": 20}]
)
def test_rules_with_no_answer_are_refused(options):
    with pytest.raises(InputError):
        answer(SmfRules(**options))


def test_the_full_game_is_too_large_for_a_table():
    with pytest.raises(ValueError, match="one copy"):
        Graph(Law.of(FULL), opening(Law.of(FULL)))


def test_other_games_are_refused():
    with pytest.raises(InputError, match="not starr"):
        smf_rules(StarrRules(), "solve")


def test_the_full_game_is_estimated():
    start = answer(FULL)
    assert not start.exact
    assert start.score == pytest.approx(0.5, abs=1e-6)
    assert answer(FULL, "AAKK/99TTJJQQKKAA9TJQ,9TJQ/").score > 0.95


class TestCache:
    """With a game of one position in place of the real one."""

    @pytest.fixture(autouse=True)
    def solves(self, monkeypatch, tmp_path):
        solved = []

        class OnePosition:
            def __init__(self, law, roots):
                solved.append(len(roots))

            def solve(self):
                return Solution(np.array([7]), np.array([0.25]), np.eye(6)[:1])

        monkeypatch.setenv("ARENA_CACHE_DIR", str(tmp_path / "cache"))
        monkeypatch.setattr(solutions, "Graph", OnePosition)
        return solved

    def test_a_game_is_solved_once_for_each_set_of_rules(self, solves, tmp_path):
        for rules in (SMALL, QUICK, SMALL, QUICK):
            assert solutions.solution(rules).scores.tolist() == [0.25]
        assert len(solves) == len(list((tmp_path / "cache").iterdir())) == 2

    @pytest.mark.parametrize(
        "damage",
        [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b[:90] + bytes(8) + b[98:]],
        ids=["empty", "cut short", "overwritten"],
    )
    def test_a_damaged_table_is_rebuilt(self, solves, damage):
        solutions.solution(SMALL)
        path, said = solutions.table_path(SMALL), []
        path.write_bytes(damage(path.read_bytes()))
        assert solutions.solution(SMALL, say=said.append).keys.tolist() == [7]
        assert "cannot be read" in said[0]
        solutions.solution(SMALL)
        assert len(solves) == 2

    def test_a_cache_that_cannot_be_written_costs_only_time(self, tmp_path):
        (tmp_path / "cache").write_text("a file, not a folder")
        said = []
        assert solutions.solution(SMALL, say=said.append).keys.tolist() == [7]
        assert "ARENA_CACHE_DIR" in said[-1]
