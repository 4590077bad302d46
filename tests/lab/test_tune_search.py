"""The search and its sums, on games that are coins of known bias."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arena.config.keys import BotSpec
from arena.errors import InputError
from arena.lab.estimates import paired_gain
from arena.lab.tune.output import config_line
from arena.lab.tune.request import space_from, split_budget
from arena.lab.tune.search import Trials, effects, propose, recommend
from arena.settings import convert, parse


def values(text):
    [param] = space_from([f"x={text}"]).searched
    return param.values


def search(flags, chance, seed, budget=10_000):
    space, plan, rng = space_from(flags), split_budget(budget, 1), np.random.default_rng(seed)
    trials = Trials(space.searched, 2 * plan.trial_deals)
    for size in plan.rounds:
        for point in propose(trials, size, rng):
            trials.points.append(point)
            won = rng.binomial(trials.games, chance(**space.at(point)))
            trials.scores.append(won / trials.games)
    best = recommend(trials, rng)
    return space.at(best), {effect.param: effect for effect in effects(trials, best, rng)}


def test_a_range_is_whole_or_real_by_how_it_is_written():
    assert repr(values("-1:2")) == "[-1, 0, 1, 2]"
    assert values("0:1.0") == [i / 100 for i in range(101)]
    for text, kind, ends in [
        ("0:1_000_000", int, [0, 10**6]),
        ("1e-4:1e-1", float, [1e-4, 0.1]),
        ("0.12345:0.12346", float, [0.12345, 0.12346]),
        ("-3.14159:2", float, [-3.14159, 2]),
    ]:
        found = values(text)
        assert set(map(type, found)) == {kind} and len(found) > 90
        assert [found[0], found[-1]] == ends


def test_a_range_of_many_powers_of_ten_is_searched_by_ratio():
    found = values("0.001:1000.0")
    assert 0.8 < found[len(found) // 2] < 1.25
    assert space_from(["x=1:100"]).searched[0].scale == "linear"


def test_a_list_is_searched_and_one_value_is_fixed():
    space = space_from(["a=1,true,'1',x y,[1,2]", "b=[1,2]", "c='1:5'", "d=3", "e=a:b"])
    assert repr(space.searched[0].values) == "[1, True, '1', 'x y', [1, 2]]"
    assert space.fixed == {"b": [1, 2], "c": "1:5", "d": 3, "e": "a:b"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("5:1", "LOW must be less than HIGH"),
        ("0:1e999", "must lie within"),
        *[(text, "write a range as LOW:HIGH") for text in ("1:", "1:9:2", "1..5", "1-5")],
        ("a,a", "different values"),
        ("[a,b]", "a list with no brackets"),
    ],
)
def test_a_param_that_cannot_be_searched_says_why(text, cause):
    with pytest.raises(InputError, match=cause):
        values(text)


@pytest.mark.parametrize("tables", [1, 3, 40])
def test_the_budget_is_kept_and_nearly_all_spent(tables):
    for budget in *range(20 * tables, 9000, 37), 10**7:
        plan = split_budget(budget, tables)
        spent = tables * (sum(plan.rounds) * plan.trial_deals + 2 * plan.final_deals)
        assert budget - 2 * tables < spent <= budget
        assert min(plan.rounds) > 0 and plan.final_deals >= 0.12 * (budget // tables)


@pytest.mark.parametrize("seed", range(3))
def test_a_planted_top_is_found_and_an_idle_param_is_told_from_the_rest(seed):
    def chance(x, n, kind, idle):
        return 0.7 - 0.4 * abs(x - 0.8) - 0.005 * (n - 3) ** 2 - 0.08 * (kind != "b")

    best, found = search(["x=0.0:1.0", "n=1:8", "kind=a,b,c", "idle=0:99"], chance, seed)
    assert chance(**best) > 0.67
    assert [effect.clear for effect in found.values()] == [True, True, True, False]
    assert [round(level.score, 1) for level in found["kind"].levels] == [0.6, 0.7, 0.6]


@pytest.mark.parametrize("seed", range(4))
def test_the_valley_between_two_equal_hills_is_not_recommended(seed):
    best, _ = search(["x=-1.0:1.0"], lambda x: 0.3 + 0.3 * x * x, seed, 3000)
    assert abs(best["x"]) > 0.7


@pytest.mark.parametrize("seed", range(3))
def test_too_few_games_are_told_from_a_param_that_does_not_matter(seed):
    def verdicts(budget):
        flags = ["worth=0.0:1.0", "idle=0:99"]
        _, found = search(flags, lambda worth, idle: 0.45 + 0.086 * worth, seed, budget)
        return [effect.verdict for effect in found.values()]

    assert verdicts(200) == ["unknown", "unknown"]
    assert verdicts(2000)[0] != "negligible"
    assert verdicts(50_000) == ["matters", "negligible"]


@pytest.mark.parametrize("chance", [0, 1])
def test_a_bot_that_always_wins_or_loses_shows_no_effect(chance):
    _, found = search(["x=0.0:1.0", "y=a,b"], lambda x, y: chance, 1, 500)
    assert not any(effect.clear for effect in found.values())


def test_the_range_of_a_gain_holds_the_truth_and_pairing_narrows_it():
    rng, held = np.random.default_rng(1), 0
    for _ in range(300):
        luck = rng.random((300, 2))
        gain = paired_gain((luck < 0.55).mean(axis=1), (luck < 0.5).mean(axis=1))
        held += gain.low < 0.05 < gain.high
        assert gain.high - gain.low < 0.06  # 0.11 if they were not paired
    assert held >= 0.93 * 300


TEXT = st.text(st.characters(codec="utf-8"), max_size=8)
PLAIN = st.none() | st.booleans() | st.integers(-(2**62), 2**62) | TEXT
VALUE = PLAIN | st.floats(allow_nan=False, allow_infinity=False) | st.lists(PLAIN, max_size=2)
AWKWARD = ["no", "null", "~", "1e5", "007", "1_0", "a, b", "a: b", " #", 'it\'s "x"', "C:\\n", ""]


def reads_back(use, params):
    text = f"bots:\n  {config_line(use, 'mine', params)}\n"
    [spec] = convert(parse(text.encode(), "c.yaml").get("bots"), list[BotSpec])
    return repr(spec) == repr(BotSpec(use, "mine-tuned", params))


def test_a_config_reads_awkward_values_back_exactly():
    words = [*AWKWARD, "<<", ",\xa0", "\u2028😀", "..."]
    assert reads_back("my bots/#1, é.py", {word: word for word in words})
    assert reads_back("no", {"a": 1e-07, "b": 1e22, "c": 2.0, "d": {"on": [".5", 0.5, None]}})


@pytest.mark.slow
@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(TEXT.filter(bool), st.dictionaries(TEXT, VALUE, max_size=3))
def test_a_config_reads_any_line_back_exactly(use, params):
    assert reads_back(use, params)
